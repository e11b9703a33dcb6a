"""OVER, WINDOW and QUALIFY. tests/properties/test_over.py compares their answers with DuckDB's."""

import json

import pytest

from tables import assert_same_rows, duckdb_table, open_duckdb

COLUMNS = "t BIGINT, k TEXT, v BIGINT, WATERMARK FOR t SLACK 2"
FILE = f"CREATE STREAM s ({COLUMNS}) WITH (path = 'in.csv');\n"
FOLLOWED = f"CREATE STREAM s ({COLUMNS}) WITH (path = 'in.csv', follow = true);\n"
PIPE = f"CREATE STREAM s ({COLUMNS}) WITH (path = '-', format = 'csv');\n"
BY_KEY = "PARTITION BY k ORDER BY t"
BY_BUCKET = "PARTITION BY time_bucket(10, t)"
LARGEST = 2**63 - 1


def write(weir, rows):
    weir.write("in.csv", "t,k,v\n" + "".join(f"{t},{k},{v}\n" for t, k, v in rows))


def numbers(rows):
    return sorted(tuple(None if x is None else int(x) for x in row) for row in rows)


# ---- When rows come out. Each step sends lines, and gets exactly the lines after them.

DIALOGUES = {
    f"sum(v) OVER ({BY_KEY} RANGE 5 PRECEDING)": [
        ("3,a,1 1,a,2 3,a,4", ""),
        ("5,b,8", "1,2"),
        ("6,b,16", "3,7 3,7"),
    ],
    f"sum(v) OVER ({BY_KEY} RANGE BETWEEN CURRENT ROW AND 4 FOLLOWING)": [
        ("1,a,1 5,a,2 7,b,4", ""),
        ("8,b,8", "1,3"),
    ],
    f"lead(v) OVER ({BY_KEY})": [("1,a,1 2,b,2 9,b,4", ""), ("12,a,8", "2,4"), ("15,c,0", "1,8")],
    f"lead(v) IGNORE NULLS OVER ({BY_KEY})": [("1,a,1 2,a, 6,a,4", ""), ("9,b,0", "1,4 2,4")],
    f"lead(v) OVER ({BY_BUCKET} ORDER BY t)": [("8,a,1 11,a,2", ""), ("12,a,4", "8,")],
    f"rank() OVER ({BY_BUCKET} ORDER BY v DESC)": [
        ("1,a,1 2,a,2 11,a,4", ""),
        ("12,a,0", "2,1 1,2"),
    ],
    "count(*) OVER (ORDER BY t GROUPS BETWEEN CURRENT ROW AND 1 FOLLOWING)": [
        ("1,a,0 4,a,0 4,a,0 6,a,0", ""),
        ("7,a,0", "1,3"),
    ],
    "row_number() OVER (PARTITION BY k)": [("9,a,0", "9,1"), ("1,b,0 2,a,0", "1,1 2,2")],
}


@pytest.mark.parametrize("call", DIALOGUES)
def test_a_row_comes_out_as_soon_as_it_is_final(weir, call):
    with weir.live(f"{PIPE} SELECT t, {call} AS x FROM s") as live:
        live.send("t,k,v")
        expected = ["t,x"]
        for lines, answers in DIALOGUES[call]:
            live.send(*lines.split())
            expected += answers.split()
            if answers:
                assert live.receive(len(expected)) == expected
                expected = []
            else:
                live.read_some(0.05)
                assert live.pending.decode().split() in ([], expected)


@pytest.mark.parametrize(
    ("frame", "closes_at"),
    [("ROWS 1 PRECEDING", 12), ("RANGE BETWEEN 1 PRECEDING AND 3 FOLLOWING", 15)],
)
def test_a_window_stacks_on_a_frame(weir, frame, closes_at):
    sums = f"SELECT t, sum(v) OVER ({BY_KEY} {frame}) AS x FROM s"
    with weir.live(f"{PIPE} SELECT window_end, max(x) FROM ({sums}) [RANGE 10 SLIDE 10]") as live:
        live.send("t,k,v", "9,a,1", "8,a,2", f"{closes_at},b,0")
        assert live.receive(2) == ["window_end,max", "10,3"]


def test_the_bounds_of_a_window_keep_their_watermarks(weir):
    moves = """SELECT window_start AS t, k, sum(v) - lag(sum(v)) OVER (PARTITION BY k
        ORDER BY window_end) AS move FROM s [RANGE 5 SLIDE 5] GROUP BY k"""
    with weir.live(
        f"{PIPE} SELECT time_bucket(10, t) AS b, sum(move) FROM ({moves}) GROUP BY b"
    ) as live:
        live.send("t,k,v", "1,a,1", "6,a,4", "12,a,0")
        assert live.receive(2) == ["b,sum", "0,3"]


def test_windows_on_two_times_both_stream(weir):
    columns = "t BIGINT, u BIGINT, WATERMARK FOR t SLACK 2, WATERMARK FOR u SLACK 2"
    weir.write("in.csv", "t,u\n1,9\n3,8\n2,1\n")
    sql = f"""CREATE STREAM s ({columns}) WITH (path = 'in.csv');
        SELECT t, count(*) OVER (ORDER BY t), count(*) OVER (ORDER BY u) FROM s"""
    result = weir.run(sql)
    assert (numbers(result.rows), result.reasons) == ([(1, 1, 2), (3, 2, 1)], {"late": 1})
    assert weir.explain(sql).endswith("state: bounded\n")


# ---- State


def passing_keys(count):
    return ((t // 2, f"a key that is long {t // 40 * 3 + t % 3}", t % 101) for t in range(count))


def stats_of(weir, query):
    sql = f"{FILE} {query}"
    weir.run(sql, "--threads", 1, "--batch-rows", 64, "--stats", "stats.json")
    return json.loads(weir.read("stats.json"))


@pytest.mark.parametrize(
    "calls",
    [
        f"max(k) OVER ({BY_KEY} RANGE BETWEEN 9 PRECEDING AND 3 FOLLOWING), "
        f"count(DISTINCT k) OVER ({BY_KEY} RANGE 9 PRECEDING), "
        f"first_value(k) OVER ({BY_KEY} RANGE CURRENT ROW)",
        "lag(k) IGNORE NULLS OVER w, sum(v) OVER w, first_value(k) OVER w, rank() OVER w, "
        "median(v) OVER (w ROWS 60 PRECEDING), lead(k, 3) OVER w",
        f"string_agg(k) OVER ({BY_BUCKET}, k), rank() OVER ({BY_BUCKET} ORDER BY k), "
        f"lead(k) OVER ({BY_BUCKET}, k ORDER BY t)",
    ],
)
def test_bounded_state_is_flat(weir, calls):
    query = f"SELECT {calls} FROM s WINDOW w AS (ORDER BY t, k) QUALIFY v < 0"
    peaks = []
    for count in (20_000, 80_000):
        write(weir, passing_keys(count))
        peaks.append(stats_of(weir, query)["peak_state_bytes"])
    assert weir.explain(FILE + query).endswith("state: bounded\n")
    assert 0 < peaks[1] < 1.3 * peaks[0]


def test_lag_keeps_only_the_value_that_a_key_will_need(weir):
    value = "x" * 2000
    rows = "".join(f"{t},{t % 500},{value}\n" for t in range(1500))
    weir.write("long.csv", "t,k,v\n" + rows)
    weir.run(
        "SELECT length(lag(v) OVER (PARTITION BY k)) FROM 'long.csv'",
        *["--stats", "stats.json", "--batch-rows", 10],
    )
    assert 500 * 2000 < json.loads(weir.read("stats.json"))["peak_state_bytes"] < 1.5 * 500 * 2000


@pytest.mark.parametrize(
    ("call", "verdict"),
    [
        (f"sum(v) OVER ({BY_KEY} ROWS 9 PRECEDING)", "bounded per key"),
        (f"sum(v) OVER ({BY_KEY})", "bounded per key"),
        (f"lag(v) OVER ({BY_KEY})", "bounded per key"),
        (f"lead(v) OVER ({BY_KEY})", "bounded per key"),
        (f"lead(v) IGNORE NULLS OVER ({BY_KEY})", "unbounded"),
        ("median(v) OVER (ORDER BY t)", "unbounded"),
        ("count(*) OVER ()", "unbounded"),
        ("row_number() OVER ()", "bounded"),
        ("row_number() OVER (ORDER BY t DESC)", "unbounded"),
    ],
)
def test_verdicts(weir, call, verdict):
    write(weir, [])
    assert weir.explain(f"{FILE} SELECT {call} FROM s").endswith(f"state: {verdict}\n")


@pytest.mark.parametrize(
    ("ttl", "window"), [(30, BY_KEY), (30, "PARTITION BY k"), (1, "PARTITION BY t ^ 1 ORDER BY t")]
)
def test_state_ttl_evicts_keys_that_never_return(weir, ttl, window):
    call = "lead(k)" if "ORDER" in window else "row_number()"
    query = f"SELECT t, v, {call} OVER ({window}) FROM s"
    limited = f"SET state_ttl = {ttl}; {query}"
    peaks = []
    for count in (80_000, 20_000):
        write(weir, passing_keys(count))
        stats = stats_of(weir, limited + " QUALIFY v < 0")
        assert stats["evicted"] > 0
        peaks.append(stats["peak_state_bytes"])
    assert peaks[0] < 1.3 * peaks[1]
    small_rounds = ("--batch-rows", 64)
    got, want = weir.run(FILE + limited, *small_rounds), weir.run(FILE + query)
    assert sorted(got.stdout.split("\n")) == sorted(want.stdout.split("\n"))


def test_huge_frames_and_many_peers_are_not_quadratic(weir):
    count = 60_000
    write(weir, ((t // 20_000, "a", t) for t in range(count)))
    sql = """SELECT max(a), max(b), max(c), max(d), max(e) FROM (SELECT
        count(*) OVER (ORDER BY t RANGE 1 PRECEDING) AS a,
        min(v) OVER (ORDER BY t ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) AS b,
        count(DISTINCT v) OVER (ORDER BY t ROWS 29999 PRECEDING) AS c,
        (2 * median(v) OVER (ORDER BY t ROWS UNBOUNDED PRECEDING))::BIGINT AS d,
        (2 * median(v) OVER (ORDER BY t))::BIGINT AS e FROM s)"""
    assert numbers(weir.rows(FILE + sql)) == [(40_000, count - 1, 30_000, count - 1, count - 1)]


# ---- Refused rows


@pytest.mark.parametrize("call", ["sum(v)", "sum(DISTINCT v)"])
def test_an_overflow_refuses_its_row_alone(weir, call):
    write(weir, [(1, "a", LARGEST), (2, "a", 1), (3, "a", 2)])
    sql = f"{FILE} SELECT t, {call} OVER (ORDER BY t ROWS 1 PRECEDING) FROM s"
    result = weir.run(sql, "--on-error", "skip")
    assert numbers(result.rows) == [(1, LARGEST), (3, 3)]
    assert result.reasons == {"error": 1}
    assert "out of range" in result.stderr


def test_a_row_in_several_windows_is_refused_once(weir):
    write(weir, [(18, "a", 1), (15, "a", 2)])
    ranks = (
        "SELECT t, row_number() OVER (PARTITION BY window_end ORDER BY t) FROM HOP(s, t, 10, 30)"
    )
    result = weir.run(FILE + ranks)
    assert (numbers(result.rows), result.reasons) == ([(18, 1)] * 3, {"late": 1})


def test_arrival_order_leaves_lateness_to_the_next_operator(weir):
    write(weir, [(15, "a", 1), (11, "a", 2), (3, "a", 4), (16, "a", 8)])
    numbered = "SELECT t, row_number() OVER (PARTITION BY k) AS n FROM s"
    result = weir.run(f"{FILE} SELECT window_end, sum(n) FROM ({numbered}) [RANGE 10 SLIDE 10]")
    assert (numbers(result.rows), result.reasons) == ([(20, 1 + 2 + 4)], {"late": 1})


def test_times_at_the_ends_of_their_type(weir):
    least = -LARGEST - 1
    write(weir, [(t, "a", 1) for t in (least, least, least + 2, LARGEST - 1, LARGEST)])
    frame = "RANGE BETWEEN 2 PRECEDING AND 1 FOLLOWING"
    rows = weir.rows(f"{FILE} SELECT t, count(*) OVER (ORDER BY t {frame}) FROM s")
    assert [count for _, count in numbers(rows)] == [2, 2, 3, 2, 2]


# ---- The language


@pytest.mark.parametrize(
    "query",
    [
        "SELECT k, sum(v) AS total, rank() OVER (ORDER BY total DESC) AS r, "
        "sum(sum(v)) OVER () AS everything FROM s GROUP BY k HAVING total > 0 QUALIFY r < 3",
        "SELECT v % 3 AS m, lag(v % 3) OVER (ORDER BY v % 3) AS before FROM s GROUP BY v % 3",
        "SELECT k, count(*) AS n, dense_rank() OVER (ORDER BY count(*)) AS r FROM s GROUP BY ALL",
        "SELECT DISTINCT k, count(*) OVER (PARTITION BY k) AS n FROM s WHERE v > 2",
        "SELECT t FROM s ORDER BY sum(v) OVER (ORDER BY t ROWS 2 PRECEDING), t LIMIT 5",
        "SELECT t, sum(v) OVER (b ROWS 1 PRECEDING) AS x, count(*) OVER a AS y FROM s "
        "WINDOW a AS (PARTITION BY k), b AS (a ORDER BY t)",
        "SELECT t, lag(v, -2, 0) OVER (ORDER BY t) AS x, lead(v, 0) OVER (ORDER BY t) AS y FROM s",
        "SELECT t, sum(v) OVER (ORDER BY DATE '2024-01-15' + (9 * t)::INT "
        "RANGE INTERVAL '1 month' PRECEDING) AS x FROM s",
        "SELECT t, count(*) OVER (ORDER BY TIMESTAMP '2024-01-31' + t * INTERVAL '10 days' DESC "
        "RANGE BETWEEN INTERVAL '1 month 2 days' PRECEDING AND INTERVAL '1 month' FOLLOWING) "
        "AS x FROM s",
        "SELECT t, count(*) OVER (ORDER BY CASE WHEN v < 2 THEN 'NaN'::DOUBLE WHEN v < 4 THEN "
        "'-Infinity'::DOUBLE ELSE v END RANGE BETWEEN 1.5 PRECEDING AND 1 FOLLOWING) AS x FROM s",
        "SELECT t, string_agg(k, '' ORDER BY v DESC, t) OVER (ORDER BY t ROWS 3 PRECEDING) "
        "AS x FROM s",
        "SELECT t, string_agg(DISTINCT k, '' ORDER BY k DESC) FILTER (WHERE v > 3) "
        "OVER (ORDER BY t ROWS 6 PRECEDING) AS x FROM s",
        "SELECT t, median(v) OVER w AS x, avg(DISTINCT v) FILTER (WHERE k <> 'b') OVER w AS y "
        "FROM s WINDOW w AS (ORDER BY t ROWS BETWEEN 55 PRECEDING AND 1 PRECEDING)",
    ],
)
def test_against_duckdb(weir, query):
    write(weir, ((t, "abcd"[t * t % 7 % 4], t * 7 % 11) for t in range(70)))
    with open_duckdb() as database:
        database.execute(f"CREATE VIEW s AS FROM '{weir.folder}/in.csv'")
        assert_same_rows(weir.rows(FILE + query), duckdb_table(database, query)[1:])


def test_first_and_last_go_by_time_where_there_is_no_order(weir):
    write(weir, [(5, "a", 1), (4, "a", 2), (6, "a", "")])
    sql = f"{FILE} SELECT DISTINCT first(v) OVER (), last(v) OVER (), first_value(v) OVER () FROM s"
    assert numbers(weir.rows(sql)) == [(2, 1, 1)]


def test_a_function_may_use_over(weir):
    write(weir, [(1, "a", 1), (2, "a", 4)])
    function = "CREATE FUNCTION rise(x, t) AS x - lag(x, 1, 0) OVER (ORDER BY t);"
    assert numbers(weir.rows(f"{FILE} {function} SELECT rise(v, t), rise(t, t) FROM s")) == [
        (1, 1),
        (3, 1),
    ]


@pytest.mark.parametrize(
    ("query", "message", "advice"),
    [
        ("SELECT t FROM s WHERE «rank() OVER ()» = 1", "WHERE cannot use", "use QUALIFY"),
        ("SELECT sum(«rank() OVER ()») FROM s", "aggregate cannot hold", "subquery"),
        ("SELECT lag(«lag(v) OVER ()») OVER () FROM s", "cannot use 'lag'", "subquery"),
        ("SELECT rank() OVER (ORDER BY «v») FROM s GROUP BY k", "must appear in", "GROUP BY"),
        ("SELECT «rownumber»() OVER () FROM s", "cannot take OVER", "row_number"),
        ("SELECT «rank(v) OVER ()» FROM s", "cannot take 1 argument", "rank() OVER"),
        ("SELECT lag(v, «v») OVER () FROM s", "cannot use the column", "literal"),
        ("SELECT ntile(«0») OVER () FROM s", "more than zero", "larger"),
        ("SELECT sum(v) «IGNORE NULLS» OVER () FROM s", "cannot take IGNORE", "FILTER"),
        ("SELECT sum(v) OVER «weak» FROM s WINDOW week AS ()", "no window", "week"),
        ("SELECT 1 FROM s WINDOW a AS («b»), b AS (a)", "no window", "before any"),
        (
            "SELECT sum(v) OVER «(w ORDER BY v)» FROM s WINDOW w AS (ORDER BY t)",
            "own ORDER BY",
            "whole",
        ),
        ("SELECT sum(v) OVER («ROWS 1 FOLLOWING») FROM s", "ends before it starts", "BETWEEN"),
        ("SELECT sum(v) OVER (RANGE «1 PRECEDING») FROM s", "exactly one term", "Order by"),
        ("SELECT sum(v) OVER (ORDER BY k RANGE «1 PRECEDING») FROM s", "in TEXT", "ROWS"),
        ("SELECT sum(v) OVER (ORDER BY t RANGE «-1» PRECEDING) FROM s", "negative", "Swap"),
        ("SELECT «sum(v) OVER (PARTITION BY k)» FROM s", "whole partition", "time_bucket"),
        ("SELECT «lag(v) OVER (ORDER BY v)» FROM s", "no watermark settles", "Start its ORDER BY"),
        (
            "SELECT lead(v) OVER (ORDER BY t), «lead(v) OVER (ORDER BY t, k)» FROM s",
            "never",
            "looks ahead",
        ),
        ("SELECT «sum(v) OVER (ORDER BY t)» FROM s [RANGE 5]", "only grows", "ISTREAM"),
        ("SELECT «ntile(2) OVER (ORDER BY v)» FROM s [RANGE 5]", "changes with time", "RSTREAM"),
    ],
)
def test_refusals(weir, query, message, advice):
    write(weir, [])
    sql = query.replace("«", "").replace("»", "")
    lines = weir.command("explain", "-c", FOLLOWED + sql, status=2).stderr.splitlines()
    assert message in lines[0]
    assert lines[3].count("^") == query.index("»") - query.index("«") - 1
    assert advice in lines[4]


@pytest.mark.parametrize(
    ("query", "advice"),
    [
        (
            "SELECT sum(x) FROM (SELECT t, lead(t) OVER (ORDER BY t) x FROM s) [RANGE 5 SLIDE 5]",
            "loses the one that it had",
        ),
        (
            "SELECT t FROM s [ROWS 2 SLIDE 2] "
            "QUALIFY rank() OVER (PARTITION BY window_end ORDER BY t) = 1",
            "Use a window of time",
        ),
    ],
)
def test_a_refusal_does_not_advise_what_the_query_has(weir, query, advice):
    weir.write("in.csv", "t\n")
    stream = "(t BIGINT, WATERMARK FOR t SLACK 1) WITH (path = 'in.csv', follow = true)"
    assert advice in weir.run(f"CREATE STREAM s {stream}; {query}", status=2).stderr
