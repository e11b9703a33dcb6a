"""What a join holds, when its rows come out, and that no input makes it quadratic."""

import json

import pytest

from harness import parse_csv, scaled
from tables import fold

COLUMNS = "t BIGINT, k BIGINT, v BIGINT"
NEAR = "b.t BETWEEN a.t - 20 AND a.t + 30"
SKIPPING = ["--on-error", "skip"]
MANY = scaled(150_000)  # its square is too many steps to wait for


def stream(name, extra=", WATERMARK FOR t SLACK 5", options=""):
    return f"CREATE STREAM {name} ({COLUMNS}{extra}) WITH (path = '{name}.csv'{options});"


def write(weir, name, rows, header="t,k,v"):
    weir.write(f"{name}.csv", header + "\n" + "".join(",".join(map(str, x)) + "\n" for x in rows))


STREAMS = stream("a") + stream("b")
PIPE = (
    f"CREATE STREAM s (side TEXT, {COLUMNS}, WATERMARK FOR t AS t)"
    " WITH (path = '-', format = 'csv');"
    "CREATE VIEW a AS SELECT t, k, v FROM s WHERE side = 'a';"
    "CREATE VIEW b AS SELECT t, k, v FROM s WHERE side = 'b';"
)


# ---- State


@pytest.fixture(scope="module")
def dense_and_sparse(tmp_path_factory):
    """Two folders, one with four times the rows. Keys pass, so none can be kept for free."""
    folders = []
    for count in (25_000, 100_000):
        folder = tmp_path_factory.mktemp("join")
        for name, step in (("a", 1), ("b", 16)):
            lines = (f"{t},{t // 32},{t % 9}\n" for t in range(0, count, step))
            (folder / f"{name}.csv").write_text("t,k,v\n" + "".join(lines))
        folders.append(folder)
    return folders


IN_MILLISECONDS = "(SELECT epoch_ms(t) AS t, k FROM a) a"
LONG_AFTER = "(SELECT epoch_ms(t) + INTERVAL '1' DAY AS t, k FROM b) b"
BOUNDED = [
    f"SELECT a.v, b.v FROM a JOIN b ON a.k = b.k AND {NEAR}",
    f"SELECT a.v, b.v FROM b FULL JOIN a ON a.k = b.k AND a.v < b.v AND {NEAR}",
    "SELECT a.v, b.v FROM a JOIN b WITHIN 3",
    "SELECT a.v FROM a JOIN b ON a.k = b.k AND a.t < b.t JOIN b c ON b.t < c.t AND c.t < a.t + 30",
    "SELECT a.v, x.v FROM a JOIN a x WITHIN 1 ON a.k = x.k",
    f"SELECT a.v FROM a JOIN b ON a.k = b.k AND {NEAR} LEFT JOIN b c ON c.t = a.t",
    f"SELECT v FROM a WHERE EXISTS (SELECT 1 FROM b WHERE a.k = b.k AND {NEAR})",
    f"SELECT v FROM b WHERE NOT EXISTS (SELECT 1 FROM a WHERE a.v = 99 + b.v AND {NEAR})",
    "SELECT a.v, b.v FROM a [RANGE 64 SLIDE 32] LEFT JOIN b [RANGE 64 SLIDE 32] USING (k)",
    "SELECT a.v FROM (SELECT t, t + v AS ends FROM b) b JOIN a ON a.t BETWEEN b.t AND ends",
    f"SELECT a.v, b.v FROM a LEFT JOIN b ON a.k = b.k AND {NEAR} EMIT CHANGES",
    f"SELECT a.k FROM {IN_MILLISECONDS} JOIN {LONG_AFTER} ON b.t = a.t + INTERVAL '1' DAY",
]


def assert_state_is_flat(weir, folders, script):
    peaks = []
    for weir.folder in folders:
        weir.run(script, "--threads", 1, "--batch-rows", 8, "--stats", "stats.json")
        peaks.append(json.loads(weir.read("stats.json"))["peak_state_bytes"])
    assert 0 < peaks[1] < peaks[0] * 1.5


@pytest.mark.parametrize("query", BOUNDED)
def test_state_is_flat(weir, dense_and_sparse, query):
    assert_state_is_flat(weir, dense_and_sparse, STREAMS + query)
    assert weir.explain(STREAMS + query).endswith("state: bounded\n")


@pytest.mark.parametrize("inputs", ["a JOIN c", "c LEFT JOIN a"])
def test_a_plain_join_of_files_holds_only_the_smaller(weir, dense_and_sparse, inputs):
    for weir.folder in dense_and_sparse:
        write(weir, "c", [(10**9, k, 0) for k in range(2000)])
    script = f"{STREAMS}{stream('c')} SELECT a.v, c.v FROM {inputs} USING (k)"
    assert_state_is_flat(weir, dense_and_sparse, script)


def test_eviction_keeps_a_plain_join_flat_while_keys_pass(weir, dense_and_sparse):
    twin = stream("a").replace("STREAM a", "STREAM twin")
    script = f"{STREAMS}{twin} SET state_ttl = 100; SELECT count(*) FROM a FULL JOIN twin USING (t)"
    assert_state_is_flat(weir, dense_and_sparse, script)
    assert weir.rows(script) == [("100000",)]


def test_eviction_pads_the_rows_of_a_key_that_is_forgotten(weir):
    with weir.live(
        f"{PIPE} SET state_ttl = 10; SELECT a.v, b.v FROM a FULL JOIN b USING (k)"
    ) as live:
        live.send("side,t,k,v", "a,1,1,10", "b,1,2,20", "a,1,3,30", "b,1,3,31")
        assert live.receive(2)[1:] == ["30,31"]
        live.send("neither,50,,")
        assert sorted(live.receive(2)) == [",20", "10,"]
        live.send("b,51,1,11")
        assert live.finish().stdout == ",11\n"


# ---- Hot keys

WITH_ENDS = f"(SELECT t, CASE WHEN t = 0 THEN {MANY} ELSE t END AS ends FROM {{a}})"
ORDERS = {
    "rising": lambda i: i,
    "falling": lambda i: MANY - i,
    "scattered": lambda i: i * 7919 % MANY,
}


@pytest.fixture(scope="module")
def hot_key(tmp_path_factory):
    """Every time comes once in each file, and the key is always the same."""
    folder = tmp_path_factory.mktemp("hot")
    for name, order in ORDERS.items():
        lines = (f"{order(i) % MANY},1,{i % 2}\n" for i in range(MANY))
        (folder / f"{name}.csv").write_text("t,k,v\n" + "".join(lines))
    return folder


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ("{a} a JOIN {b} b ON a.k = b.k AND b.t BETWEEN a.t AND a.t + 1", 2 * MANY - 1),
        ("{a} a FULL JOIN {b} b WITHIN 1", 3 * MANY - 2),
        (f"{WITH_ENDS} a JOIN {{b}} b ON b.t BETWEEN a.t AND a.ends", 2 * MANY - 1),
        ("{a} a WHERE EXISTS (SELECT 1 FROM {b} b WHERE a.k = b.k)", MANY),
        ("{a} a WHERE EXISTS (SELECT 1 FROM {b} b WHERE a.k = b.k AND b.t > a.t)", MANY - 1),
        ("{a} a WHERE NOT EXISTS (SELECT 1 FROM {b} b WHERE a.k = b.k AND a.v + b.v = 1)", 0),
    ],
)
def test_a_hot_key_under_a_stalled_watermark(weir, hot_key, query, count):
    weir.folder = hot_key
    streams = "".join(stream(name, f", WATERMARK FOR t SLACK {MANY}") for name in ORDERS)
    script = f"{streams} SELECT count(*) FROM {query.format(a='falling', b='scattered')}"
    assert weir.rows(script) == [(str(count),)]


@pytest.mark.parametrize(
    "rest",
    [
        "JOIN (SELECT DISTINCT k FROM b) b USING (k)",
        "WHERE k IN (SELECT k FROM b)",
        "SEMI JOIN (SELECT * FROM c UNION ALL SELECT * FROM c) c ON a.k = c.k AND a.v <> c.v",
    ],
)
def test_deletions_from_a_hot_key(weir, rest):
    rows = [("+", i, 1, i) for i in range(MANY // 2)]
    rows += [("-", i, 1, i) for i in range(1, MANY // 2)]
    write(weir, "a", rows, header="_op,t,k,v")
    weir.write("b.csv", weir.read("a.csv"))
    streams = "".join(stream(name, "", ", mode = 'delta'") for name in "ab")
    streams += stream("c", "").replace("c.csv", "b.csv")
    assert weir.rows(f"{streams} SELECT count(*), sum(a.v) FROM a {rest}") == [("1", "0")]


def test_one_batch_makes_millions_of_pairs_in_little_memory(weir):
    for name in "ab":
        write(weir, name, [(0, 1, i) for i in range(2000)])
    query = f"{STREAMS} SELECT count(*), sum(a.v * b.v) FROM a JOIN b USING (k)"
    assert weir.rows(query, "--memory-limit", "16MB", "--threads", 1) == [
        ("4000000", str(sum(range(2000)) ** 2))
    ]


# ---- When rows come out


def test_a_row_that_nothing_can_match_is_padded_at_once(weir):
    with weir.live(f"{PIPE} SELECT a.v, b.v FROM a LEFT JOIN b USING (k)") as live:
        live.send("side,t,k,v", "a,1,5,1", "a,1,,2")
        assert live.receive(2)[1:] == ["2,"]
        assert live.finish().stdout == "1,\n"


def test_a_padded_row_is_taken_back_before_its_match_is_given(weir):
    with weir.live(f"{PIPE} SELECT a.v, b.v FROM a LEFT JOIN b USING (k) EMIT CHANGES") as live:
        live.send("side,t,k,v", "a,1,5,1")
        assert live.receive(2)[1:] == ["+,1,"]
        live.send("b,2,5,7", "b,2,5,8")
        assert live.receive(3) == ["-,1,", "+,1,7", "+,1,8"]
        assert live.finish().stdout == ""


def test_replacing_a_match_does_not_pad_its_row_in_between(weir):
    write(weir, "a", [(0, 5, 1)])
    keyed = f"CREATE STREAM b ({COLUMNS}, PRIMARY KEY (k)) WITH (path = '-', format = 'csv');"
    query = "SELECT a.v, b.v FROM a LEFT JOIN b USING (k) EMIT CHANGES"
    with weir.live(stream("a") + keyed + query) as live:
        assert live.receive(2)[1:] == ["+,1,"]
        live.send("t,k,v", "0,5,7")
        assert live.receive(2) == ["-,1,", "+,1,7"]
        live.send("0,5,8")
        assert live.receive(2) == ["-,1,7", "+,1,8"]
        assert live.finish().stdout == ""


# ---- Refusals and limits


def test_a_pair_whose_condition_fails_is_refused(weir):
    write(weir, "a", [(0, 1, 6), (0, 2, 6)])
    write(weir, "b", [(0, 1, 0), (0, 1, 2), (0, 2, 0)])
    query = f"{STREAMS} SELECT a.k, b.v FROM a LEFT JOIN b ON a.k = b.k AND a.v / b.v > 1"
    assert "division by zero" in weir.run(query, status=1).stderr
    result = weir.run(query, *SKIPPING)
    assert sorted(result.rows) == [("1", "2"), ("2", None)]
    assert result.reasons == {"error": 2}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("ending", ["", " EMIT CHANGES"])
def test_a_failure_counts_against_exists_only_if_there_is_no_match(weir, order, ending):
    rows = ["a,0,1,6", "a,0,2,6", "a,0,3,6", "b,0,1,0", "b,0,1,2", "b,0,2,0", "b,0,2,0"][::order]
    found = "EXISTS (SELECT 1 FROM b WHERE a.k = b.k AND a.v / b.v > 1)"
    script = f"{PIPE} SELECT k, {found} AS found FROM a{ending}"
    result = weir.run(
        script, *SKIPPING, "--batch-rows", 1, stdin="\n".join(["side,t,k,v", *rows, ""])
    )
    table = fold(parse_csv(result.stdout))[1:] if ending else result.rows
    assert sorted(table) == [("1", "true"), ("3", "false")]
    assert result.reasons == {"error": 1}


def test_deleting_a_row_that_is_not_there_is_refused(weir):
    write(weir, "a", [("+", 0, 1, 1), ("-", 0, 1, 2)], header="_op,t,k,v")
    write(weir, "b", [(0, 1, 5)])
    streams = stream("a", "", ", mode = 'delta'") + stream("b")
    for inputs in ("a JOIN b", "b JOIN a"):
        query = f"SELECT a.v, b.v FROM {inputs} USING (k) EMIT CHANGES"
        result = weir.run(streams + query, *SKIPPING)
        assert result.rows == [("+", "1", "5")]
        assert result.reasons == {"error": 1}


def test_times_at_the_ends_of_their_type(weir):
    least, most = -(2**63), 2**63 - 1
    for name in "ab":
        write(weir, name, [(t, 1, v) for v, t in enumerate([least, least + 2, most - 2, most])])
    streams = "".join(stream(name, ", WATERMARK FOR t AS t") for name in "ab")
    query = "SELECT a.v, b.v FROM a FULL JOIN b ON b.t BETWEEN a.t + 1 AND a.t + 3"
    assert set(weir.rows(streams + query, "--batch-rows", 1)) == {
        ("0", "1"),
        ("2", "3"),
        ("1", None),
        ("3", None),
        (None, "0"),
        (None, "2"),
    }
