"""CQL: what random queries do not reach. Their answers are checked in properties/test_cql.py."""

import json
from collections import Counter

import pytest

S = "CREATE STREAM s (t BIGINT, k TEXT, v BIGINT, WATERMARK FOR t SLACK 0) WITH (path = '{}');"
FILE, PIPE = S.format("in.csv"), S.format("-', format = 'csv")
FOLLOWED = S.format("in.csv', follow = 'true")


def run(weir, query, rows, *args, **options):
    weir.write("in.csv", "t,k,v\n" + "".join(f"{row}\n" for row in rows.split()))
    return weir.run(FILE + query, *args, **options)


def lines(result):
    return " ".join(result.stdout.split())


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT ISTREAM(k, count(*)) FROM s GROUP BY k", "_time,k,count 1,a,1 2,b,1 4,a,2"),
        ("SELECT DSTREAM(DISTINCT k) FROM s [RANGE 3]", "_time,k 5,b 7,a"),
        ("SELECT RSTREAM(max(v)) FROM s [ROWS UNBOUNDED] EVERY 3", "_time,max 3,6"),
        ("SELECT k FROM s [ROWS 1] EMIT CHANGES", "_time,_op,k 1,+,a 2,-,a 2,+,b 4,-,b 4,+,a"),
        ("RSTREAM(SELECT k FROM s [RANGE 9]) ORDER BY k DESC, 1 LIMIT 3", "_time,k 2,b 4,b 1,a"),
        ("RSTREAM(SELECT first(v), last(v) FROM s [RANGE 3]) EVERY 4", "_time,first,last 4,6,7"),
        (
            "SELECT window_end, count(*) FROM DSTREAM(SELECT k FROM s [NOW]) [RANGE 4 SLIDE 4]",
            "window_end,count 4,2 8,1",
        ),
        (
            "WITH gone AS (DSTREAM(SELECT v FROM s [RANGE 2])) ISTREAM(SELECT * FROM gone [NOW])",
            "_time,_time_1,v 3,3,5 4,4,6 6,6,7",
        ),
        (
            "ISTREAM(SELECT v FROM s) UNION ALL DSTREAM(SELECT -v FROM s [NOW]) ORDER BY 1, 2",
            "_time,v 1,5 2,-5 2,6 3,-6 4,7 5,-7",
        ),
        # Two streams with no bracket meet at the later row's time.
        (
            "ISTREAM(SELECT x.v FROM s x, s y, s [ROWS 1] z WHERE x.v + 2 = y.v)",
            "_time,v 4,5",
        ),
        ("DSTREAM(SELECT k FROM s [NOW WATTR v SLACK 1] WHERE k = 'b')", "_time,k 7,b"),
    ],
)
def test_spellings_and_stacking(weir, query, expected):
    assert lines(run(weir, query, "1,a,5 2,b,6 4,a,7")) == expected


def test_where_comes_before_lateness_except_under_rows(weir):
    rows = "5,a,1 1,b,2 ,b,3 2,a,4 6,b,5"
    ranged = run(weir, "RSTREAM(SELECT count(*) FROM s [RANGE 9] WHERE k = 'a')", rows)
    assert (lines(ranged), ranged.reasons) == ("_time,count 5,1 6,1", {"late": 1})
    counted = run(weir, "RSTREAM(SELECT count(*) FROM s [ROWS 1] WHERE k = 'a')", rows)
    assert (lines(counted), counted.reasons) == ("_time,count 5,1 6,0", {"late": 2, "no_time": 1})
    joined = "SELECT 1 FROM s [NOW] x, s [RANGE 2] y WHERE x.k = 'a' AND y.k = 'c'"
    assert run(weir, joined, rows).reasons == {"late": 1}


def test_two_queries_of_one_view_each_start_at_their_own_first_row(weir):
    weir.write("early.csv", "t\n1\n")
    script = """CREATE VIEW n AS SELECT count(*) + 1 AS n FROM s [RANGE 2];
        CREATE SINK own WITH (path = 'own.csv') AS ISTREAM(SELECT n FROM n);
        ISTREAM(SELECT n FROM n, 'early.csv' [RANGE UNBOUNDED WATTR t])"""
    assert lines(run(weir, script, "5,a,1")) == "_time,n 1,1 5,2 7,1"
    assert weir.read("own.csv").split() == ["_time,n", "5,2", "7,1"]


@pytest.mark.parametrize("batch_rows", [1, 2048])
@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT 12 / count(*) FROM s [ROWS 2]", "1,6"),
        ("SELECT 12 / v FROM s [ROWS 1]", "1,4 2,3"),
        ("SELECT 12 / (count(*) - 1) FROM s [ROWS 2] GROUP BY k", "1,12"),
        (
            "SELECT 12 / coalesce(v, 0) FROM (VALUES ('a')) c(k) LEFT JOIN s [ROWS 1] USING (k)",
            "1,4 2,3",
        ),
    ],
)
def test_a_row_that_is_never_in_the_relation_raises_no_error(weir, query, expected, batch_rows):
    result = run(weir, f"ISTREAM({query})", "1,a,0 1,a,3 2,a,0 2,a,4", "--batch-rows", batch_rows)
    assert lines(result) == f"_time,?column? {expected}"


@pytest.mark.parametrize("threads", [1, 3])
def test_the_instants_before_an_error_come_out(weir, threads):
    query = "ISTREAM(SELECT k, 6 / (3 - count(*)) AS x FROM s [RANGE 9] GROUP BY k)"
    result = run(weir, query, "1,a,1 2,b,1 3,a,1 4,a,1 5,b,1", "--threads", threads, status=1)
    assert lines(result) == "_time,k,x 1,a,3 2,b,3 3,a,6"
    assert "division by zero" in result.stderr


def test_a_skipped_row_is_counted_once_and_a_malformed_one_never_arrives(weir):
    query = "RSTREAM(SELECT sum(6 / v) FROM s [RANGE 9])"
    result = run(weir, query, "1,a,x 2,a,2 3,a,0 4,a,3", "--on-error", "skip")
    assert lines(result) == "_time,sum 2,3 3,3 4,5"
    assert result.reasons == {"malformed": 1, "error": 1}


def test_times_at_the_ends_of_their_type(weir):
    least, most = -(2**63), 2**63 - 1
    rows = f"{least},a,1 {most - 1},b,2 {most},c,3"
    assert lines(run(weir, "DSTREAM(SELECT k FROM s [NOW])", rows)) == (
        f"_time,k {least + 1},a {most},b"
    )
    assert lines(run(weir, "RSTREAM(SELECT k FROM s [NOW]) EVERY 1", rows)) == (
        f"_time,k {least},a {most - 1},b {most},c"
    )
    weir.write("days.csv", "d\n9999-12-29\n9999-12-30\n")
    days = weir.rows("DSTREAM(SELECT d FROM 'days.csv' [RANGE 2 DAYS WATTR d])")
    assert days == [("9999-12-31", "9999-12-29")]


def test_many_instants_and_keys_in_one_round(weir):
    data = [(i // 2, f"key number {i * i % 23}", i % 7) for i in range(6000)]
    changes = Counter()
    for t, k, v in data:
        changes[t, k] += v + 1
        changes[t + 40, k] -= v + 1
    sums, expected = Counter(), []
    for (t, k), change in sorted(changes.items()):
        sums[k] += change
        expected += [(str(t), k, str(sums[k]))] if change and sums[k] else []
    weir.write("in.csv", "t,k,v\n" + "".join(f"{t},{k},{v}\n" for t, k, v in data))
    query = "ISTREAM(SELECT k, sum(v + 1) FROM s [RANGE 40] GROUP BY k)"
    for threads in (1, 3):
        rows = weir.rows(FILE + query, "--threads", threads)
        assert Counter(rows) == Counter(expected)
        assert [row[0] for row in rows] == [row[0] for row in expected]


def test_rows_larger_than_a_chunk(weir):
    long = "x" * 5000
    result = run(weir, "DSTREAM(SELECT k FROM s [NOW])", f"1,a,1 2,{long},1 3,b,1 4,{long}y,1")
    assert result.rows == [("2", "a"), ("3", long), ("4", "b"), ("5", f"{long}y")]


# ---- Snapshots


def test_the_output_of_rstream_reads_back(weir):
    written = run(weir, "RSTREAM(SELECT k, v FROM s [ROWS 2])", "1,a,1 2,a,1 3,b,2 7,c,3")
    weir.write("states.csv", written.stdout)
    declared = "CREATE STREAM r WITH (path = 'states.csv', mode = 'snapshots');"
    again = weir.run(declared + "RSTREAM(SELECT * FROM r)")
    assert (again.header, sorted(again.rows)) == (written.header, sorted(written.rows))
    only_a = weir.run(declared + "SELECT k FROM r WHERE k = 'a'")
    assert lines(only_a) == "_time,_op,k 1,+,a 2,+,a 3,-,a 7,-,a"


# ---- As rows come


def test_rstream_every_ticks_up_to_the_latest_row(weir):
    with weir.live(PIPE + "RSTREAM(SELECT count(*) FROM s [RANGE 3]) EVERY 2") as live:
        live.send("t,k,v", "1,a,1", "2,a,1", "6,a,1")
        assert live.receive(3) == ["_time,count", "2,2", "4,1"]
        assert live.finish().stdout == "6,1\n"


def test_a_window_on_a_stream_of_changes_closes_as_rows_come(weir):
    query = "SELECT count(*) FROM ISTREAM(SELECT max(v) FROM s [ROWS 1]) [RANGE 5 SLIDE 5]"
    with weir.live(PIPE + query) as live:
        live.send("t,k,v", "1,a,1", "2,a,1", "3,a,2", "5,a,3")
        assert live.receive(2) == ["count", "2"]
        assert live.finish().stdout == "1\n"


def test_an_idle_stream_lets_its_rows_expire(weir):
    query = (
        "DSTREAM(SELECT k FROM stdin [RANGE 20 MILLISECONDS WATTR t SLACK 0 IDLE 20 MILLISECONDS])"
    )
    with weir.live(query) as live:
        live.send("t,k", "2024-01-01T00:00:00Z,a")
        assert live.receive(2) == ["_time,k", "2024-01-01T00:00:00.020Z,a"]


def test_a_pipe_with_no_watermark_says_that_it_waits(weir):
    result = weir.run("ISTREAM(SELECT count(*) FROM stdin [NOW WATTR t])", stdin="t\n2\n1\n")
    assert lines(result) == "_time,count 1,1 3,0"
    assert result.stderr.count("only when the input ends") == 1
    assert "SLACK 10 inside the bracket" in result.stderr


# ---- State

BOUNDED = [
    "ISTREAM(SELECT v, median(t) FROM s [RANGE 50] GROUP BY v)",
    "RSTREAM(SELECT x.v FROM s [NOW] x JOIN s [ROWS 20] y USING (v))",
    "RSTREAM(SELECT v FROM s [RANGE 50] ORDER BY v LIMIT 2) EVERY 100",
    "ISTREAM(SELECT max(v) FROM s)",
]


@pytest.mark.parametrize(
    ("query", "verdict"),
    [
        *((query, "bounded") for query in BOUNDED),
        ("ISTREAM(SELECT v FROM s [RANGE UNBOUNDED])", "bounded"),
        ("ISTREAM(SELECT k, max(v) FROM s GROUP BY k)", "bounded per key"),
        ("SELECT median(v) FROM s [PARTITION BY k ROWS 2]", "bounded per key"),
        ("RSTREAM(SELECT v FROM s)", "unbounded"),
        ("SELECT 1 FROM s [NOW] x JOIN s y USING (k)", "unbounded"),
        ("SELECT k FROM s [RANGE 5 WATTR v]", "unbounded"),
        ("SELECT DISTINCT k, v FROM ISTREAM(SELECT * FROM s [NOW])", "bounded per key"),
    ],
)
def test_verdicts(weir, query, verdict):
    weir.write("in.csv", "t,k,v\n")
    assert weir.explain(FILE + query).splitlines()[-1] == f"state: {verdict}"


@pytest.mark.parametrize("query", BOUNDED)
def test_bounded_state_is_flat(weir, query):
    def peak(count):
        weir.write("in.csv", "t,k,v\n" + "".join(f"{i},a,{i}\n" for i in range(count)))
        sink = f"CREATE SINK out WITH (path = '/dev/null') AS {query}"
        weir.run(FILE + sink, "--stats", "stats.json", "--threads", 1, "--batch-rows", 16)
        return json.loads(weir.read("stats.json"))["peak_state_bytes"]

    assert peak(60_000) < 1.5 * peak(15_000)


# ---- Refusals


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("ISTREAM(VALUES (1))", "a table has none"),
        ("SELECT 1 FROM s [NOW], 'in.csv'", "these rows have no time"),
        ("SELECT 1 FROM s [NOW] a, s [NOW WATTR to_timestamp(t)] b", "share one time"),
        ("SELECT 1 FROM s [NOW] a, s [RANGE 2 SLIDE 2] b", "cannot be joined to a relation"),
        ("SELECT 1 FROM (SELECT * FROM s [NOW]) [RANGE 2 SLIDE 2]", "ISTREAM"),
        ("SELECT lag(v) OVER (ORDER BY t) FROM s [RANGE 5]", "ISTREAM"),
        ("SELECT random() FROM s [NOW]", "taken back"),
        ("ISTREAM(SELECT 1 FROM s [NOW]) EVERY 2", "only RSTREAM takes EVERY"),
        ("RSTREAM(SELECT 1 FROM s [NOW]) EVERY 0", "more than zero"),
        ("SELECT 1 FROM s [PARTITION BY k RANGE 5]", "PARTITION BY needs ROWS"),
        ("SELECT 1 FROM s [RANGE 5 OFFSET 1]", "OFFSET needs a window with SLIDE"),
        ("SELECT 1 FROM s [NOW SLIDE 1]", "NOW has no SLIDE"),
        ("CREATE STREAM r WITH (path = 'in.csv', mode = 'snapshots')", "needs a time"),
        (
            "CREATE STREAM r (PRIMARY KEY (k)) WITH (path = 'in.csv'); SELECT 1 FROM s [NOW], r",
            "the changes of this input have none",
        ),
    ],
)
def test_refusals(weir, query, message):
    assert message in run(weir, query, "1,a,1", status=2).stderr


@pytest.mark.parametrize(
    "relation",
    [
        "SELECT max(v) AS v FROM s [RANGE 3]",
        "SELECT max(v) AS v FROM s [RANGE 3] GROUP BY k",
        "SELECT v FROM s [RANGE 3] ORDER BY v LIMIT 1",
        "SELECT v FROM s [RANGE 3] QUALIFY rank() OVER (ORDER BY v) = 1",
    ],
)
def test_a_stream_made_of_an_endless_relation_is_endless(weir, relation):
    weir.write("in.csv", "t,k,v\n")
    script = f"{FOLLOWED} SELECT sum(v) FROM ISTREAM({relation})"
    assert "a followed one never does" in weir.command("explain", "-c", script, status=2).stderr
    assert "sum" in weir.explain(f"{script} EMIT CHANGES")
