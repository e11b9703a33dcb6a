"""Joins to tables and ASOF joins: when rows come out, what is kept, and what is refused."""

import json
import os
import time

import pytest

from harness import PATIENCE_S

COLUMNS = "t BIGINT, k TEXT, v BIGINT"
NAMES = "CREATE TABLE names WITH (path = 'names.csv');"
RELOADED = "CREATE TABLE names WITH (path = 'names.csv', reload = '10 milliseconds');"
ASOF = "SELECT a.t, b.v FROM a ASOF LEFT JOIN b ON a.k = b.k AND a.t {} b.t"


def stream(name, path=None, slack=0, clauses="", options=""):
    watermark = "" if slack is None else f", WATERMARK FOR t SLACK {slack}"
    options = f"path = '{path or name + '.csv'}', format = 'csv'{options}"
    return f"CREATE STREAM {name} ({COLUMNS}{watermark}{clauses}) WITH ({options});"


A, B = stream("a"), stream("b")

# Both inputs on one pipe, so that a test decides the order in which their rows arrive.
BOTH = (
    stream("s", "-", slack=2)
    + "CREATE VIEW a AS SELECT * FROM s WHERE v = 0; CREATE VIEW b AS SELECT * FROM s WHERE v > 0;"
)


@pytest.fixture(autouse=True)
def inputs(weir):
    weir.write("a.csv", "t,k,v\n1,p,1\n12,q,2\n3,p,3\n14,r,0\n")
    weir.write("b.csv", "t,k,v\n1,p,10\n2,p,20\n12,q,30\n")
    weir.write("names.csv", "k,name\np,Pine\nq,Quince\nq,Quercus\nz,Zelkova\n")


def stats_of(weir, sql):
    weir.run(sql, "--stats", "stats.json", "--threads", 2, "--memory-limit", "16MB")
    return json.loads(weir.read("stats.json"))


def write_rows(weir, name, count, key):
    weir.write(name, "t,k,v\n" + "".join(f"{t},{key(t)},{t}\n" for t in range(count)))


# ---- Tables


def test_a_row_is_joined_as_it_arrives_and_windows_close_behind_it(weir):
    sql = "SELECT window_end, name, count(*) FROM a [RANGE 10 SLIDE 10] JOIN names USING (k)"
    with weir.live(stream("a", "-") + NAMES + sql + " GROUP BY name") as live:
        live.send("t,k,v", "1,p,0", "2,p,0", "10,nobody,0")
        assert live.receive(2)[1:] == ["10,Pine,2"]
        live.send("9,p,0")
        (late,) = live.finish().rejects
    assert (late["reason"], late["line"]) == ("late", 5)


def test_a_stream_waits_for_a_table_on_a_pipe(weir):
    table = "CREATE TABLE names (k TEXT, name TEXT) WITH (path = '-', format = 'csv');"
    with weir.live(A + table + "SELECT t, name FROM a LEFT JOIN names USING (k)") as live:
        live.send("k,name", "p,Pine")
        assert live.receive() == ["t,name"]
        assert live.is_silent(0.1)
        live.send("r,Rowan")
        assert live.finish().stdout == "1,Pine\n12,\n3,Pine\n14,Rowan\n"


def test_a_tables_unmatched_rows_come_at_the_end(weir):
    sql = "SELECT k, name, t FROM names FULL JOIN a USING (k)"
    with weir.live(stream("a", "-") + NAMES + sql) as live:
        live.send("t,k,v", "1,q,0", "2,r,0")
        assert live.receive(4)[1:] == ["q,Quince,1", "q,Quercus,1", "r,,2"]
        assert live.finish().stdout == "p,Pine,\nz,Zelkova,\n"


def test_a_table_may_be_read_in_several_ways_at_once(weir):
    script = f"""{A} {NAMES}
        CREATE SINK copied WITH (path = 'copy.csv') AS SELECT * FROM names;
        SELECT k, name FROM (SELECT k FROM a UNION ALL SELECT k FROM names WHERE k = 'z') u
        JOIN names USING (k) WHERE k <> 'q'"""
    assert sorted(weir.rows(script)) == [("p", "Pine"), ("p", "Pine"), ("z", "Zelkova")]
    assert weir.read("copy.csv") == weir.read("names.csv")


def test_a_pair_whose_condition_fails_names_the_line_of_its_row(weir):
    sql = A + NAMES + "SELECT t FROM a LEFT JOIN names n ON length(name) / v = 7"
    assert "'a.csv', line 5" in weir.run(sql, status=1).stderr
    skipping = weir.run(sql, "--on-error", "skip")
    assert skipping.rows == [("1",), ("1",), ("12",), ("3",)]
    assert [reject["line"] for reject in skipping.rejects] == [5] * 4


@pytest.mark.parametrize(("step", "high"), [(1, "high"), (-1, "high"), (-1, "low + 2")])
def test_ranges_are_searched_and_not_scanned(weir, step, high):
    count = 60_000  # all pairs would take minutes
    write_rows(weir, "a.csv", count, str)
    weir.write(
        "r.csv", "low,high\n" + "".join(f"{3 * i},{3 * i + 2}\n" for i in range(count)[::step])
    )
    sql = f"SELECT count(*), max(v - low) FROM a JOIN r ON v >= low AND v < {high}"
    assert weir.rows(A + "CREATE TABLE r WITH (path = 'r.csv');" + sql) == [("40000", "1")]


@pytest.mark.parametrize("condition", ["n < 6 / v", "6 / v > n", "n >= 6 / v", "v > 6 / (n - 1)"])
def test_a_limit_that_fails_is_an_error(weir, condition):
    sql = f"SELECT t FROM a JOIN (VALUES (1), (4)) r(n) ON {condition}"
    assert "division by zero" in weir.run(A + sql, status=1).stderr


def test_a_table_as_of_now_is_the_table(weir):
    sql = A + NAMES + "SELECT t, name FROM a LEFT JOIN names {} USING (k)"
    assert weir.rows(sql.format("FOR SYSTEM_TIME AS OF PROCTIME()")) == weir.rows(sql.format(""))


def test_asof_finds_the_tier_of_an_amount(weir):
    tiers = "(VALUES (2.5, 'high'), (-1, 'wrong'), (-1, 'low'), (NULL, 'no')) r(least, tier)"
    for amount in ("v", "v::DOUBLE"):
        rows = weir.rows(A + f"SELECT tier FROM a ASOF JOIN {tiers} ON {amount} >= least")
        assert rows == [("low",), ("low",), ("high",), ("low",)]


def test_a_table_has_one_version_for_all_time(weir):
    sql = "SELECT t, name FROM a JOIN names FOR SYSTEM_TIME AS OF a.t AS n ON a.k = n.k"
    result = weir.run(A + NAMES + sql)
    assert result.rows == [("1", "Pine"), ("12", "Quince"), ("12", "Quercus"), ("3", "Pine")]
    assert result.reasons == {}


def replace_names(weir, live, text):
    """Returns once the query has gone from Pine to Poplar."""
    live.send("t,k,v", "1,p,0")
    deadline, seen = time.monotonic() + PATIENCE_S, live.receive()
    assert seen == ["Pine"]
    os.replace(weir.write("new.csv", text), weir.folder / "names.csv")
    while seen == ["Pine"] and time.monotonic() < deadline:
        live.send("1,p,0")
        seen = live.receive()
    assert seen == ["Poplar"]


@pytest.mark.threaded
def test_a_running_query_takes_up_a_new_table(weir):
    with weir.live(stream("a", "-") + RELOADED + "SELECT name FROM a JOIN names USING (k)") as live:
        assert live.receive() == ["name"]
        replace_names(weir, live, "k,name\np,Poplar\n")
        assert live.finish().stderr == ""


def test_rows_that_a_reload_skips_are_counted(weir):
    script = stream("a", "-") + RELOADED + "SELECT name FROM a JOIN names USING (k)"
    with weir.live(script, "--on-error", "skip") as live:
        assert live.receive() == ["name"]
        replace_names(weir, live, "k,name\np,Poplar\nq,too,many\n")
        rejects = live.finish().rejects
    assert {(row["source"], row["line"]) for row in rejects} == {("names.csv", 3)}


# ---- ASOF


def test_a_row_comes_out_once_the_watermark_has_passed_it(weir):
    with weir.live(BOTH + ASOF.format(">=")) as live:
        live.send("t,k,v", "1,p,1", "5,p,0", "7,q,9")
        assert live.receive() == ["t,v"]
        assert live.is_silent(0.1)
        live.send("5,p,2", "5,p,3", "8,q,9")
        assert live.receive() == ["5,3"]


def test_a_row_that_looks_ahead_waits_for_the_next_of_its_key(weir):
    with weir.live(BOTH + ASOF.format("<")) as live:
        live.send("t,k,v", "1,p,0", "2,q,0", "20,p,1", "19,p,2", "22,r,9")
        assert live.receive(2) == ["t,v", "1,2"]
        assert live.finish().stdout == "2,\n"


def test_windows_stack_on_an_asof_join(weir):
    sql = f"SELECT window_end, sum(v) FROM ({ASOF.format('>=')}) [RANGE 10 SLIDE 10]"
    with weir.live(BOTH + sql) as live:
        live.send("t,k,v", "1,p,4", "5,p,0", "9,p,0", "12,q,9")
        assert live.receive(2)[1:] == ["10,8"]


def test_a_time_that_is_shifted_for_the_join_keeps_its_watermark(weir):
    joined = "SELECT a.t, b.v FROM a ASOF JOIN b ON a.t + 5 >= b.t"
    with weir.live(BOTH + f"SELECT sum(v) FROM ({joined}) [RANGE 10 SLIDE 10]") as live:
        live.send("t,k,v", "1,p,1", "2,p,0", "9,p,0", "14,p,10", "16,p,100")
        assert live.receive() == ["sum"]
        assert live.is_silent(0.1)
        live.send("17,p,100")
        assert live.receive() == ["11"]


def test_where_tests_the_row_that_was_found(weir):
    found = f"SELECT * FROM ({ASOF.format('>=')}) WHERE v <> 20".replace("LEFT ", "")
    for sql in (found, ASOF.format(">=") + " WHERE b.v <> 20"):
        assert sorted(weir.rows(stream("a", slack=10) + B + sql)) == [("1", "10"), ("12", "30")]


def test_the_last_name_in_using_is_the_time(weir):
    result = weir.run(stream("a", slack=10) + B + "SELECT * FROM a ASOF JOIN b USING (k, t)")
    assert result.header[:2] == ("k", "t")
    assert sorted(result.rows) == [
        ("p", "1", "1", "10"),
        ("p", "3", "3", "20"),
        ("q", "12", "2", "30"),
    ]


def test_of_equal_times_in_two_files_the_later_file_wins(weir):
    weir.write("b-1.csv", "t,k,v\n0,x,0\n1,p,1\n12,q,1\n")
    weir.write("b-2.csv", "t,k,v\n1,p,2\n")
    both = "(SELECT * FROM b UNION ALL SELECT t, k, v * 10 FROM b) b"
    sql = A + stream("b", "b-*.csv") + "SELECT b.v FROM a ASOF JOIN {} USING (k, t)"
    assert sorted(weir.rows(sql.format("b"))) == [("1",), ("2",)]
    assert sorted(weir.rows(sql.format(both))) == [("10",), ("20",)]


def test_times_at_the_ends_of_their_type(weir):
    least, most = -(2**63), 2**63 - 1
    weir.write("a.csv", f"t,k,v\n{least},p,0\n{most},p,0\n")
    weir.write("b.csv", f"t,k,v\n{least},p,1\n{least},p,2\n{most},p,3\n")
    answers = {">=": ["2", "3"], ">": [None, "2"], "<=": ["2", "3"], "<": ["3", None]}
    for right in (B, f"CREATE TABLE b ({COLUMNS}) WITH (path = 'b.csv');"):
        for comparison, want in answers.items():
            rows = weir.rows(A + right + ASOF.format(comparison), "--batch-rows", 1)
            assert [v for _, v in sorted(rows)] == want


def test_a_hot_key_behind_a_stalled_input_is_not_quadratic(weir):
    write_rows(weir, "a.csv", 100_000, lambda _: "p")
    sql = f"SELECT count(*), max(t - v) FROM ({ASOF.format('>')})"
    assert weir.rows(stream("a", slack=None) + stream("b", "a.csv") + sql) == [("100000", "1")]


def test_an_input_with_no_watermark_is_waited_for(weir):
    with weir.live(A + stream("b", "-", slack=None) + ASOF.format(">=")) as live:
        live.send("t,k,v", "12,q,1", "0,p,2")
        result = live.finish()
    assert sorted(result.rows) == [("1", "2"), ("12", "1"), ("14", None)]
    assert "'t' has no watermark, so ASOF matches come out only when the input" in result.stderr


# ---- State

KEYLESS = "SELECT b.v FROM a ASOF JOIN b ON a.t >= b.t"


@pytest.mark.threaded
@pytest.mark.parametrize(
    ("script", "verdict"),
    [
        (A + NAMES + "SELECT name FROM a JOIN names USING (k)", "bounded"),
        (A + NAMES + "SELECT name FROM a FULL JOIN names USING (k)", "bounded"),
        (A + NAMES + "SELECT name FROM names SEMI JOIN a USING (k)", "bounded"),
        (A + B + KEYLESS, "bounded"),
        (A + B + ASOF.format(">="), "bounded per key"),
    ],
)
def test_state_is_flat(weir, script, verdict):
    assert weir.explain(script).endswith(f"state: {verdict}\n")
    peaks = []
    for count in (30_000, 120_000):
        write_rows(weir, "a.csv", count, lambda t: "pqr"[t % 3])
        weir.write("b.csv", weir.read("a.csv"))
        peaks.append(stats_of(weir, script)["peak_state_bytes"])
    assert 0 < peaks[1] <= peaks[0] * 1.5


@pytest.mark.parametrize(
    "script",
    [
        stream("a", slack=None) + B + KEYLESS,
        A + stream("b", slack=None) + KEYLESS,
        A + stream("b", slack=None) + "SET state_ttl = 5;" + ASOF.format(">="),
        A + B + ASOF.format("<="),
    ],
)
def test_what_cannot_be_freed_is_called_unbounded(weir, script):
    assert weir.explain(script).endswith("state: unbounded\n")


@pytest.mark.parametrize("comparison", [">", "<"])
def test_state_ttl_evicts_keys_that_have_passed(weir, comparison):
    for name in ("a.csv", "b.csv"):
        write_rows(weir, name, 8000, lambda t: f"a-long-key-number-{t // 4}")
    query = A + B + "{}" + ASOF.format(comparison)
    evicting = query.format("SET state_ttl = 50;")
    assert sorted(weir.rows(evicting)) == sorted(weir.rows(query.format("")))
    assert stats_of(weir, evicting)["evicted"] > 0
    verdict = "bounded" if comparison == ">" else "unbounded"  # one key can have any rows waiting
    assert weir.explain(evicting).endswith(f"state: {verdict}\n")


# ---- Refusals

JOINED = "SELECT name FROM a JOIN names USING (k)"
KEYED = stream("b", clauses=", PRIMARY KEY (k)")
PIPED = "CREATE TABLE more (k TEXT) WITH (path = '-', format = 'csv'{});"


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (stream("a", options=", reload = '1 minute'") + NAMES + JOINED, "a stream is read once"),
        (A + RELOADED.replace("10 milliseconds", "1 month") + JOINED, "reload cannot be '1 month'"),
        (
            PIPED.format(", reload = '1 hour'") + "SELECT k FROM more",
            "only files can be read again",
        ),
        (A + RELOADED + JOINED.replace("JOIN", "RIGHT JOIN"), "the table cannot be reloaded"),
        (A + RELOADED + "SELECT k FROM names ANTI JOIN a USING (k)", "table cannot be reloaded"),
        (KEYED + RELOADED + "SELECT name FROM b JOIN names USING (k)", "rows can be taken back"),
        (
            A + RELOADED + "SELECT n FROM (SELECT k, count(*) AS n FROM a GROUP BY k) g "
            "JOIN names USING (k) EMIT CHANGES",
            "rows can be taken back",
        ),
        (
            A + RELOADED + PIPED.format("") + "SELECT name FROM a JOIN (SELECT * FROM names "
            "JOIN more USING (k)) n USING (k)",
            "would mean reading table 'more' again",
        ),
        (A + B + "SELECT 1 FROM a ASOF JOIN b ON a.k = b.k", "needs a comparison of a time"),
        (A + B + KEYLESS + " AND a.v < b.v", "only equalities, one comparison"),
        (A + B + "SELECT 1 FROM a ASOF JOIN b ON a.k >= b.k", "but not by TEXT"),
        (A + KEYED + KEYLESS, "does not say which 'k' is meant"),
        (KEYED + A + "SELECT 1 FROM b ASOF JOIN a USING (t)", "needs input that only grows"),
        (
            A
            + stream("b", slack=None)
            + "SELECT 1 FROM a JOIN b FOR SYSTEM_TIME AS OF a.t ON true",
            "needs the right input's time",
        ),
        (A + stream("b", slack=None, options=", follow = true") + KEYLESS, "never does"),
    ],
)
def test_refusals(weir, script, message):
    errors = weir.run(script, status=2).stderr
    assert message in errors
    assert "^" in errors
