"""EMIT CHANGES, and aggregates over rows that can be taken back."""

import json
from collections import Counter
from functools import cache

import pytest

from harness import parse_csv
from tables import fold

ONE_BY_ONE = ("--threads", 1, "--batch-rows", 1)
COLUMNS = "t BIGINT, k TEXT, v BIGINT, WATERMARK FOR t SLACK 2"
FILE = f"CREATE STREAM s ({COLUMNS}) WITH (path = 'in.csv');"
PIPE = f"CREATE STREAM s ({COLUMNS}) WITH (path = '-', format = 'csv', header = false);"


def deltas(columns="k TEXT, v BIGINT", options=""):
    return f"CREATE STREAM s ({columns}) WITH (path = 'in.csv', mode = 'delta'{options});"


def changes_of(weir, columns, rows, query, *args):
    """The lines that the query writes, when it gets these rows one by one."""
    names = ",".join(column.split()[0] for column in columns.split(", "))
    weir.write("in.csv", f"_op,{names}\n" + "".join(f"{row}\n" for row in rows.split()))
    result = weir.run(f"{deltas(columns)} {query} EMIT CHANGES", *ONE_BY_ONE, *args)
    return " ".join(result.stdout.splitlines()[1:])


def values_of(weir, kind, rows, call):
    """Each value that the call has in turn."""
    rows = " ".join(f"{row[0]},{row[1:]}" for row in rows.split())
    changes = changes_of(weir, f"v {kind}", rows, f"SELECT 'x', {call} FROM s GROUP BY 1")
    return [change[4:] for change in changes.split() if change[0] == "+"]


# ---- What comes out


def test_an_update_is_the_old_row_and_then_the_new(weir):
    query = "SELECT k, max(v) FROM s GROUP BY k"
    changes = changes_of(weir, "k TEXT, v BIGINT", "+,a,1 +,a,3 +,a,2 -,a,3 -,a,1 -,a,2", query)
    assert changes == "+,a,1 -,a,1 +,a,3 -,a,3 +,a,2 -,a,2"


def test_except_all_gives_only_the_copies_that_change(weir):
    query = "SELECT k FROM s EXCEPT ALL SELECT 'b' EMIT CHANGES"
    with weir.live(f"{PIPE} {query}") as live:
        live.send("1,a,1")
        assert live.receive(2) == ["_op,k", "+,a"]
        for _ in range(3):
            live.send("1,a,1")
            assert live.receive() == ["+,a"]


@pytest.mark.parametrize(
    "query", ["SELECT k, rank() OVER (ORDER BY v) FROM s", "SELECT * FROM s a JOIN s b USING (k)"]
)
def test_changes_are_added_up_before_a_step_that_multiplies_them(weir, query):
    weir.write("in.csv", "_op,k,v\n")

    def steps(ending):
        plan = json.loads(weir.explain(f"{deltas()} {query} {ending}", "-f", "json"))
        return [step["name"] for step in plan["operators"]]

    final = steps("")
    assert final.count("settle") == 1
    assert {"rank", "join"} & set(final[final.index("settle") :])
    assert "settle" not in steps("EMIT CHANGES")


def test_a_pipe_joins_the_final_rows_of_a_changing_file_as_it_goes(weir):
    weir.write("rates.csv", "k,rate\na,1\na,2\n")
    rates = "CREATE STREAM rates (PRIMARY KEY (k)) WITH (path = 'rates.csv');"
    with weir.live(f"{PIPE} {rates} SELECT v * rate AS paid FROM s JOIN rates USING (k)") as live:
        live.send("1,a,5")
        assert live.receive(2) == ["paid", "10"]


def test_an_update_of_what_is_not_selected_is_left_out(weir):
    with weir.live(f"{PIPE} SELECT k FROM s GROUP BY k HAVING count(*) > 0 EMIT CHANGES") as live:
        live.send("1,a,1")
        assert live.receive(2) == ["_op,k", "+,a"]
        live.send("1,a,1", "1,b,1")
        assert live.finish().stdout == "+,b\n"


def test_an_aggregate_without_keys_always_has_its_row(weir):
    query = "SELECT count(*), sum(v) FROM s"
    assert changes_of(weir, "v BIGINT", "", query) == "+,0,"
    assert changes_of(weir, "v BIGINT", "+,5 -,5", query) == "+,0, -,0, +,1,5 -,1,5 +,0,"


def test_no_rows_yet_is_no_reason_to_fail(weir):
    assert changes_of(weir, "v BIGINT", "+,5", "SELECT 10 / count(*) FROM s") == "+,10"


def test_a_row_that_counts_twice_is_written_twice(weir):
    query = "SELECT a.v FROM s a JOIN s b ON a.v = b.v"
    changes = changes_of(weir, "v BIGINT", "+,1 +,1 +,1 -,1", query, "--batch-rows", 2)
    assert fold(parse_csv("_op,v\n" + changes.replace(" ", "\n") + "\n"))[1:] == [("1",)] * 4


def test_unnest_takes_back_each_element(weir):
    query = "SELECT x FROM s CROSS JOIN UNNEST(('[' || replace(v, '/', ',') || ']')::JSON) AS u(x)"
    assert changes_of(weir, "v TEXT", "+,1/2 -,1/2", query) == "+,1 +,2 -,1 -,2"


def test_a_view_serves_both_kinds_of_sink(weir):
    weir.write("in.csv", "t,k,v\n1,a,5\n2,a,6\n")
    script = f"""{FILE} CREATE VIEW counts AS SELECT k, count(*) + 1 AS n FROM s GROUP BY k;
        CREATE SINK final WITH (path = 'final.csv') AS SELECT * FROM counts;
        CREATE SINK early WITH (path = 'early.csv') AS SELECT * FROM counts EMIT CHANGES"""
    weir.run(script, *ONE_BY_ONE)
    assert weir.read("final.csv") == "k,n\na,3\n"
    assert weir.read("early.csv") == "_op,k,n\n+,a,2\n-,a,2\n+,a,3\n"


def test_a_deleted_row_raises_no_error_in_the_final_result(weir):
    weir.write("in.csv", "_op,k,v\n+,a,0\n+,b,5\n-,a,0\n")
    assert weir.rows(deltas() + "SELECT 10 / v FROM s", *ONE_BY_ONE) == [("2",)]
    assert weir.rows(deltas() + "SELECT 10 / min(v) FROM s", *ONE_BY_ONE) == [("2",)]


# ---- Exactness


@pytest.mark.parametrize(
    ("kind", "rows", "call", "values"),
    [
        ("DOUBLE", "+0.1 +1e300 +-1e-300 -1e300 -0.1", "sum(v)", "0.1 1e+300 0.1 -1e-300"),
        ("DOUBLE", "+5e-324 +5e-324", "sum(v)", "5e-324 1e-323"),
        ("DOUBLE", "+1e308 +1e308 -1e308", "sum(v)", "1e+308 Infinity 1e+308"),
        ("DOUBLE", "+1 +inf +-inf -inf --inf", "avg(v)", "1.0 Infinity NaN -Infinity 1.0"),
        ("DOUBLE", "+1 +nan -nan", "max(v)", "1.0 NaN 1.0"),
        (
            "DOUBLE",
            "+1 +3 +nan -nan +1e150 -1e150",
            "var_pop(v) = 1",
            "false true false true false true",
        ),
        ("DOUBLE", "+0.1 +0.1 +0.7 -0.7", "stddev_pop(v) = 0", "true false true"),
        ("DOUBLE", "+0.0 +-0.0 +1 -0.0 --0.0", "median(DISTINCT v)", "0.0 0.5 1.0"),
        (
            "INTERVAL",
            "+P1D +PT24H +PT1S -P1D -PT24H",
            "epoch(sum(DISTINCT v))",
            "86400.0 86401.0 1.0",
        ),
    ],
)
def test_a_deletion_leaves_no_trace(weir, kind, rows, call, values):
    assert values_of(weir, kind, rows, call) == values.split()


@pytest.mark.parametrize(("kind", "most"), [("BIGINT", 2**63 - 1), ("DECIMAL(38,0)", 10**38 - 1)])
def test_a_sum_that_overflows_is_refused_and_comes_back(weir, kind, most):
    rows = f"+,{most} +,{most} +,{most} +,1 -,{most} -,{most} -,{most}"
    query = "SELECT sum(v) FROM s GROUP BY v > 0"
    changes = changes_of(weir, f"v {kind}", rows, query, "--on-error", "skip")
    assert changes == f"+,{most} -,{most} +,1"


@pytest.mark.parametrize("setting", [ONE_BY_ONE, ("--threads", 3)])
@pytest.mark.parametrize(
    ("query", "lines", "rows"),
    [
        ("SELECT k, sum(v), max(v) FROM s GROUP BY k", [4, 6, 7, 8], "a,15,9 b,1,1"),
        ("SELECT k, sum(v) FROM s GROUP BY k", [6, 7, 8], "a,8 b,1"),
        ("SELECT DISTINCT k, v FROM s", [4, 6, 7, 8], "a,1 a,5 a,9 b,1"),
        ("SELECT k, v FROM s", [4, 6, 7, 8], "a,1 a,5 a,9 b,1"),
    ],
)
def test_deleting_a_row_that_is_not_there_is_refused(weir, setting, query, lines, rows):
    weir.write("in.csv", "_op,k,v\n+,a,5\n+,a,9\n-,a,7\n+,b,1\n-,c,1\n-,b,\n-,b,2\n+,a,1\n")
    result = weir.run(deltas() + query, "--on-error", "skip", *setting)
    assert sorted(reject["line"] for reject in result.rejects) == lines
    assert sorted(result.stdout.splitlines()[1:]) == rows.split()
    assert f"line {lines[0]}," in weir.run(deltas() + query, *setting, status=1).stderr


# ---- When it comes out


@pytest.mark.parametrize(
    ("query", "dialogue"),
    [
        ("SELECT count(*) FROM s", {"": "+,0", "1,a,5": "-,0 +,1"}),
        (
            "SELECT window_end, sum(v) FROM s [RANGE 4 SLIDE 2]",
            {"3,a,5": "+,4,5 +,6,5", "4,a,1": "-,6,5 +,6,6 +,8,1"},
        ),
        (
            "SELECT window_start, window_end FROM s [SESSION 2] GROUP BY k",
            {"1,a,0": "+,1,3", "3,a,0": "+,3,5", "2,a,0": "-,1,3 -,3,5 +,1,5"},
        ),
        ("SELECT v FROM s ORDER BY v DESC LIMIT 1", {"1,a,5": "+,5", "1,a,7": "-,5 +,7"}),
        ("SELECT v FROM s ORDER BY v", {"1,a,7": "+,7", "1,a,5": "+,5"}),
    ],
)
def test_changes_come_at_once(weir, query, dialogue):
    with weir.live(f"{PIPE} {query} EMIT CHANGES") as live:
        live.receive()
        for row, changes in dialogue.items():
            live.send(*row.split())
            assert Counter(live.receive(len(changes.split()))) == Counter(changes.split())
        result = live.finish()
    assert (result.stdout, result.stderr) == ("", "")


def test_a_limit_on_final_rows_still_ends_the_query(weir):
    with weir.live(f"{PIPE} SELECT count(*) FROM s [RANGE 2 SLIDE 2] LIMIT 1 EMIT CHANGES") as live:
        live.send("0,a,0", "1,a,0", "9,a,0")
        assert live.wait().stdout == "_op,count\n+,2\n"


# ---- Refusals and verdicts

FOLLOWED = FILE.replace("'in.csv'", "'in.csv', follow = true")
FOLLOWED_DELTAS = deltas(options=", follow = true")


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (FOLLOWED + "SELECT k, count(*) FROM s GROUP BY k", "Or end the query with EMIT CHANGES"),
        (FOLLOWED + "SELECT * FROM s ORDER BY v LIMIT 1", "Or end the query with EMIT CHANGES"),
        (FOLLOWED + "SELECT * FROM s ORDER BY v", "in ascending order.\n"),
        (FOLLOWED + "SELECT count(*), now() FROM s", "a column with a watermark.\n"),
        (FOLLOWED + "SELECT count(*), now() FROM s EMIT CHANGES", "cannot give them early"),
        (FOLLOWED_DELTAS + "SELECT * FROM s", "End the query with EMIT CHANGES"),
        (FOLLOWED_DELTAS + "SELECT DISTINCT k FROM s", "End the query with EMIT CHANGES"),
        (
            FOLLOWED_DELTAS + "SELECT * FROM s QUALIFY row_number() OVER (ORDER BY v) = 1",
            "End the query with EMIT CHANGES",
        ),
        (deltas() + "SELECT k, random() FROM s EMIT CHANGES", "cannot be used on rows that change"),
        (FILE + "ISTREAM(SELECT now() FROM s [RANGE 5])", "cannot be used on rows that change"),
        ("CREATE VIEW x AS SELECT 1 EMIT CHANGES", "cannot stand in a view"),
        ("SELECT * FROM (SELECT 1 EMIT CHANGES)", "cannot stand in a subquery"),
        ("SELECT 1 EMIT", "expected CHANGES"),
    ],
)
def test_refusals(weir, script, words):
    weir.write("in.csv", "")
    assert words in weir.run(script, status=2).stderr


@cache
def insertions(count):
    return "_op,t,k,v\n" + "".join(f"+,{i},k{i % 7},{i}\n" for i in range(count))


def peak_state(weir, script):
    weir.run(script, "--stats", "stats.json", "--threads", 1, "--batch-rows", 64)
    return json.loads(weir.read("stats.json"))["peak_state_bytes"]


@pytest.mark.parametrize(
    ("source", "query", "verdict"),
    [
        (
            FILE,
            "SELECT median(v), count(DISTINCT v) FROM s [RANGE 20 SLIDE 10] GROUP BY k",
            "bounded",
        ),
        (FILE, "SELECT max(v) FROM s [SESSION 3] GROUP BY k", "bounded"),
        (
            FILE,
            "SELECT b, max(n) FROM (SELECT time_bucket(9, t) AS b, k, sum(v) AS n"
            " FROM s GROUP BY 1, 2) GROUP BY b",
            "bounded",
        ),
        (FILE, "SELECT k, max(v), first(v) FROM s GROUP BY k", "bounded per key"),
        (FILE, "SELECT median(v) FROM s", "unbounded"),
        (deltas(), "SELECT sum(v::DOUBLE), stddev(v), bool_or(v > 9) FROM s", "bounded"),
        (deltas(), "SELECT k, avg(v) FROM s GROUP BY k", "bounded per key"),
        (deltas(), "SELECT max(v) FROM s", "unbounded"),
    ],
)
def test_verdicts_are_true(weir, source, query, verdict):
    script = f"{source} CREATE SINK out WITH (path = '/dev/null') AS {query} EMIT CHANGES"
    peaks = []
    for count in (50_000, 120_000):
        weir.write("in.csv", insertions(count))
        peaks.append(peak_state(weir, script))
    assert weir.explain(script).endswith(f"state: {verdict}\n")
    assert (peaks[1] > 1.5 * peaks[0]) == (verdict == "unbounded")
