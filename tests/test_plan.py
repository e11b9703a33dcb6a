"""What queries mean: names, groupings, windows, watermarks and arrival order."""

import pytest

TUNINGS = [(), ("--threads", 1, "--batch-rows", 1), ("--threads", 2, "--batch-rows", 3)]

FILES = {
    "s.csv": "t,k,v\n1,a,1\n4,b,2\n3,a,4\n11,a,8\n12,b,16\n25,b,32\n",
    "late.csv": "t,k,v\n1,a,1\n12,a,2\n9,a,4\n,a,8\n13,a,16\n",
    "part-1.csv": "t,k,v\n2,a,1\n4,a,2\n6,a,4\n",
    "part-2.csv": "t,k,v\n1,a,8\n4,a,16\n5,a,32\n",
    "days.csv": "d,v\n2024-01-01,1\n2024-01-07,2\n2024-01-08,4\n2024-02-29,8\n2024-04-01,16\n",
    "hours.csv": "ts,v\n2024-01-07 04:00,1\n2024-01-07 06:00,2\n2024-01-07 23:30,4\n",
    "j.jsonl": (
        '{"id":1,"req":{"route":"/a","n":5,"tags":["x","y"]},"id.host":"h1"}\n'
        '{"id":2,"req":{"route":"/a","n":10,"tags":[]},"id.host":"h2"}\n'
        '{"id":3,"req":{"route":"/b","n":10,"tags":["z"]},"id.host":"h2"}\n'
    ),
}

STREAMS = """
CREATE STREAM s (t BIGINT, k TEXT, v BIGINT, WATERMARK FOR t SLACK 2) WITH (path = 's.csv');
CREATE STREAM late (t BIGINT, k TEXT, v BIGINT, WATERMARK FOR t AS t) WITH (path = 'late.csv');
CREATE STREAM parts (t BIGINT, k TEXT, v BIGINT, WATERMARK FOR t AS t) WITH (path = 'part-*.csv');
"""
PIPED = "CREATE STREAM s (t BIGINT, k TEXT, v BIGINT, WATERMARK FOR t AS t) WITH (path = '-');"
TENS = "[RANGE 10 SLIDE 10]"


@pytest.fixture
def weir(weir):
    for name, text in FILES.items():
        weir.write(name, text)
    return weir


def check(weir, sql, expected, rejects=None, ordered=False, args=()):
    """`expected` has a word for each row. The result must not depend on threads or batches."""
    for tuning in TUNINGS:
        result = weir.run(STREAMS + sql, *tuning, *args)
        rows = [",".join(cell or "" for cell in row) for row in result.rows]
        assert (rows if ordered else sorted(rows)) == (
            expected.split() if ordered else sorted(expected.split())
        )
        assert result.reasons == (rejects or {})


@pytest.mark.parametrize(
    ("select", "header"),
    [
        ("T, s.k, v + 1, ABS(v), v::TEXT, '1'::BIGINT FROM s", "t k ?column? abs v bigint"),
        ('count(*), CASE WHEN true THEN 1 END, 1 AS "Big" FROM s', "count case Big"),
        ("req.route, (req).n, id.host FROM 'j.jsonl'", "route n id.host"),
        (f"* FROM s {TENS}", "t k v"),
        ("* FROM TUMBLE(s, t, 10)", "t k v window_start window_end window_time"),
        ("x.*, 1 AS one FROM s AS x(a, b)", "a b v one"),
        ("* FROM (VALUES (1, 2))", "column1 column2"),
        ("* FROM UNNEST('[1]') WITH ORDINALITY", "unnest ordinality"),
    ],
)
def test_column_names(weir, select, header):
    assert weir.run(f"{STREAMS} SELECT {select}").header == tuple(header.split())


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT 1, NULL, 'x'", "1,,x"),
        ("SELECT 1 WHERE false", ""),
        ("SELECT count(*)", "1"),
        ("SELECT count(*) FROM s", "6"),
        ("SELECT count(*), sum(v) FROM s WHERE false", "0,"),
        ("SELECT count(*) FROM s WHERE false GROUP BY 'x'", ""),
        ("SELECT 1 FROM s HAVING count(*) = 6", "1"),
        ("VALUES (1, 'a'), (2.5, NULL)", "1.0,a 2.5,"),
        ("SELECT k AS g, sum(v) FROM s GROUP BY g", "a,13 b,50"),
        ("SELECT sum(v), upper(k) FROM s GROUP BY 2", "13,A 50,B"),
        ("SELECT upper(k), sum(v) FROM s GROUP BY ALL", "A,13 B,50"),
        ("SELECT v % 2 + 10, count(*) FROM s GROUP BY v % 2", "10,5 11,1"),
        ("SELECT v % 2 AS v, count(*) FROM s WHERE v < 5 GROUP BY v", "1,1 0,1 0,1"),
        ("SELECT k, sum(v) AS total FROM s GROUP BY k HAVING total > 20", "b,50"),
        ("SELECT k, sum(v) AS v FROM s GROUP BY k HAVING v > 20 AND max(v) = 32", "b,50"),
        ("SELECT NULL AS n, count(*) FROM s GROUP BY n", ",6"),
        ("SELECT DISTINCT k FROM s", "a b"),
        ("SELECT DISTINCT count(*) FROM s GROUP BY k", "3"),
        ("SELECT sum(8 / (v - 1)) FILTER (WHERE v <> 1), sum(v) FROM s", "11,63"),
        ("SELECT percentile_cont(0.2) WITHIN GROUP (ORDER BY v DESC)::BIGINT FROM s", "16"),
        ("SELECT r FROM (SELECT v, 8 / (v - 1) AS r FROM s) WHERE v <> 1 AND r > 1", "8 2"),
        ("SELECT bool_and(a = b) FROM (SELECT r a, r b FROM (SELECT random() r FROM s))", "true"),
        ("WITH a(x) AS (SELECT v FROM s), s AS (SELECT max(x) m FROM a) SELECT m FROM s", "32"),
        ("SELECT NULL, 'a' UNION ALL SELECT 1, NULL UNION ALL SELECT '2', 'b'", ",a 1, 2,b"),
        ("SELECT count(*) FROM (SELECT v FROM s UNION ALL SELECT 0.5)", "7"),
        ("SELECT req.route, sum(req.n)::BIGINT FROM 'j.jsonl' GROUP BY route", "/a,15 /b,10"),
        ("SELECT req.n, count(*) FROM 'j.jsonl' GROUP BY req.n HAVING req.n > 7", "10,2"),
        ("SELECT j.req.route, j.id.host, id FROM 'j.jsonl' j WHERE id = 3", "/b,h2,3"),
        (
            "SELECT id, tag::TEXT, n FROM 'j.jsonl' "
            "CROSS JOIN UNNEST(req.tags) WITH ORDINALITY AS u(tag, n)",
            "1,x,1 1,y,2 3,z,1",
        ),
        (
            "SELECT id, count(tag) FROM 'j.jsonl' LEFT JOIN UNNEST(req.tags) AS tag ON true "
            "GROUP BY id",
            "1,2 2,0 3,1",
        ),
        (
            "CREATE FUNCTION twice(x) AS x + x; CREATE FUNCTION total(x) AS sum(twice(x));"
            "SELECT twice(total(v)) FROM s",
            "252",
        ),
        ("CREATE FUNCTION route(r) AS r.route; SELECT route(req) FROM 'j.jsonl'", "/a /a /b"),
        (
            "CREATE STREAM c (a AS v + 1, v BIGINT, b AS a * 2, n AS row_seq()) "
            "WITH (path = 's.csv'); SELECT * FROM c WHERE n < 2",
            "2,1,4,0 3,2,6,1",
        ),
    ],
)
def test_queries_without_windows(weir, sql, expected):
    check(weir, sql, expected)


def test_parameters_take_the_type_of_their_place(weir):
    sql = "SELECT window_end, sum(v) FROM s [RANGE ${r} SLIDE ${r}] WHERE v > ${v} LIMIT ${n}"
    check(weir, sql, "10,6 20,24", args=("--set", "r=10", "--set", "v=1", "--set", "n=2"))


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        # No aggregate, or a bound where aggregates alone cannot take it.
        ("SELECT window_end, v FROM s [RANGE 20 SLIDE 10] WHERE v > 10", "20,16 30,16 30,32 40,32"),
        (f"SELECT window_end FROM s {TENS} WHERE k = 'a'", "10 10 20"),
        (f"SELECT window_end, sum(v) FROM s {TENS} WHERE t - window_start < 3", "10,1 20,24"),
        (f"SELECT window_end, max(t - window_start) FROM s {TENS}", "10,4 20,2 30,5"),
        (
            f"SELECT window_end, t - window_start < 2 AS early, sum(v) FROM s {TENS} GROUP BY 2",
            "10,true,1 10,false,6 20,true,8 20,false,16 30,false,32",
        ),
        (f"SELECT window_end / 10 AS w, sum(v) FROM s {TENS} GROUP BY w", "1,7 2,24 3,32"),
        (f"SELECT DISTINCT k FROM s {TENS}", "a b a b b"),
        (f"SELECT DISTINCT count(*) > 0 FROM s {TENS} GROUP BY k", "true true true"),
        (f"SELECT first(v), last(v) FROM s {TENS} WHERE window_end = 10", "1,2"),
        ("SELECT k, sum(v) FROM s [PARTITION BY k RANGE 20 SLIDE 20]", "a,13 b,18 b,32"),
        ("SELECT window_end, v FROM s [RANGE UNBOUNDED SLIDE 20] WHERE v > 8", "20,16 40,16 40,32"),
        ("SELECT window_end, v FROM s [RANGE 2 SLIDE 1 ROW] WHERE t > 9", "11,8 12,8 12,16 25,32"),
        # Sessions.
        ("SELECT window_start, v FROM s [SESSION 5] WHERE k = 'b'", "4,2 12,16 25,32"),
        ("SELECT k, max(t - window_start) FROM s [SESSION 9] GROUP BY k", "a,10 b,8 b,0"),
        ("SELECT window_start, sum(v) FROM s [SESSION 8] WHERE k = 'a'", "1,5 11,8"),
        (
            "SELECT window_start, sum(v) FROM SESSION(s, t, 8) WHERE k = 'a' GROUP BY window_start",
            "1,13",
        ),
        (
            "SELECT k, window_end, sum(v) FROM SESSION(s PARTITION BY k, t, 9) "
            "GROUP BY k, window_end",
            "a,20,13 b,21,18 b,34,32",
        ),
        (
            "SELECT k, window_start, sum(v) FROM SESSION(s, t, 8) GROUP BY window_start, k",
            "a,1,13 b,1,18 b,25,32",
        ),
        (
            "SELECT k, count(DISTINCT window_start) FROM SESSION(s PARTITION BY k, t, 9) "
            "GROUP BY k",
            "a,1 b,2",
        ),
        # Row windows form before WHERE.
        ("SELECT window_start, sum(v) FROM s [ROWS 2 SLIDE 2] WHERE k = 'a'", "0,1 2,12"),
        ("SELECT sum(8 / (v - 1)) FROM s [ROWS 2 SLIDE 2] WHERE v <> 1", "8 3 0"),
        ("SELECT count(*) FILTER (WHERE v > 4) FROM s [ROWS 2 SLIDE 2] WHERE k = 'a'", "0 1"),
        ("SELECT window_end, k, sum(v) FROM s [ROWS 4 SLIDE 4] GROUP BY k", "4,a,13 4,b,2"),
        ("SELECT window_end, v FROM s [PARTITION BY k ROWS 2 SLIDE 2]", "2,1 2,4 2,2 2,16"),
        ("SELECT upper(k), sum(v) FROM s [PARTITION BY upper(k) ROWS 3 SLIDE 3]", "A,13 B,50"),
        # Table functions group only as the query says.
        ("SELECT window_start, v FROM HOP(s, t, 10, 20) WHERE v > 16", "10,32 20,32"),
        ("SELECT k, sum(v) FROM HOP(s, t, 10, 20) GROUP BY k", "a,26 b,100"),
        ("SELECT window_start, sum(v) FROM CUMULATE(s, t, 10, 20) GROUP BY 1", "0,38 20,64"),
        (
            "SELECT window_end, sum(v) FROM TUMBLE(s, t, 10) WHERE window_start > 0 GROUP BY 1",
            "20,24 30,32",
        ),
        (
            "SELECT window_end, sum(v) FROM (SELECT * FROM TUMBLE(s, t, 10)) GROUP BY window_end",
            "10,7 20,24 30,32",
        ),
        # Windows stack by window_time, even if it is not selected.
        (
            f"SELECT window_end, max(n) FROM (SELECT window_end, sum(v) AS n FROM s {TENS}) "
            "[RANGE 20 SLIDE 20]",
            "20,24 40,32",
        ),
        (
            f"SELECT max(m.window_end) FROM (SELECT window_end FROM s {TENS} GROUP BY k) m "
            "[RANGE 20 SLIDE 20]",
            "20 30",
        ),
        (
            f"CREATE VIEW n AS SELECT sum(v) AS n FROM s {TENS};"
            "SELECT sum(n) FROM (SELECT * FROM n UNION ALL SELECT * FROM n) [RANGE 20 SLIDE 20]",
            "62 64",
        ),
        (
            "SELECT window_end, count(*) FROM 'j.jsonl' [RANGE 2 SLIDE 2 WATTR id] "
            "CROSS JOIN UNNEST(req.tags) AS tag",
            "2,2 4,1",
        ),
        (
            "SELECT count(*) FROM 'j.jsonl' [ROWS 2 SLIDE 1] CROSS JOIN UNNEST(req.tags) AS tag",
            "2 1",
        ),
    ],
)
def test_windows(weir, sql, expected):
    check(weir, sql, expected)


@pytest.mark.parametrize(
    ("bracket", "expected"),
    [
        ("RANGE 1 MONTH SLIDE 1 MONTH", "2024-01-01,7 2024-02-01,8 2024-04-01,16"),
        ("RANGE 1 QUARTER SLIDE 3 MONTHS OFFSET 1 MONTH", "2023-11-01,7 2024-02-01,24"),
        ("RANGE 1 WEEK SLIDE 1 WEEK", "2023-12-28,1 2024-01-04,6 2024-02-29,8 2024-03-28,16"),
        (
            "RANGE 1 WEEK SLIDE 1 WEEK TIME ZONE 'UTC'",
            "2024-01-01,3 2024-01-08,4 2024-02-26,8 2024-04-01,16",
        ),
        ("RANGE 7 SLIDE 7 OFFSET -3", "2024-01-01,3 2024-01-08,4 2024-02-26,8 2024-04-01,16"),
    ],
)
def test_windows_on_dates(weir, bracket, expected):
    check(weir, f"SELECT window_start, sum(v) FROM 'days.csv' [{bracket} WATTR d]", expected)


@pytest.mark.parametrize(
    ("bracket", "expected"),
    [
        ("RANGE 1 WEEK SLIDE 1 WEEK", "2023-12-31T23:00:00Z,3 2024-01-07T23:00:00Z,4"),
        ("RANGE 1 DAY SLIDE 1 DAY OFFSET 6 HOURS", "2024-01-06T05:00:00Z,1 2024-01-07T05:00:00Z,6"),
        ("RANGE 1 YEAR SLIDE 1 YEAR", "2023-12-31T23:00:00Z,7"),
    ],
)
def test_windows_in_a_zone(weir, bracket, expected):
    bracket += " TIME ZONE 'Europe/Berlin' WATTR ts"
    check(weir, f"SELECT window_start, sum(v) FROM 'hours.csv' [{bracket}]", expected)


BOTH = {"late": 1, "no_time": 1}


@pytest.mark.parametrize(
    ("sql", "expected", "rejects"),
    [
        ("SELECT k, sum(v) FROM late GROUP BY k", "a,31", {}),
        ("SELECT time_bucket(10, t) AS b, sum(v) FROM late GROUP BY b", "0,1 10,18", BOTH),
        ("SELECT time_bucket(20, t) AS b, sum(v) FROM late GROUP BY b", "0,23", {"no_time": 1}),
        ("SELECT time_bucket(10, t) AS b, sum(v) FROM 'late.csv' GROUP BY b", "0,5 10,18 ,8", {}),
        (f"SELECT sum(4 / (v - 4)) FROM late {TENS}", "-1 -2", BOTH),
        (f"SELECT v FROM late {TENS}", "1 2 16", BOTH),
        (f"SELECT sum(v) FROM late {TENS} WHERE v NOT IN (4, 8)", "1 18", {}),
        ("SELECT v FROM TUMBLE(late, t, 10)", "1 2 4 16", {"no_time": 1}),
        ("SELECT sum(v) FROM HOP(late, t, 5, 10) GROUP BY window_end", "1 1 18 18", BOTH),
        (
            "SELECT sum(v) FROM (SELECT * FROM HOP(late, t, 5, 10)) GROUP BY window_end",
            "1 1 18 18",
            BOTH,
        ),
        ("SELECT sum(v) FROM SESSION(late, t, 5) WHERE v < 3 GROUP BY window_end", "1 2", BOTH),
        ("SELECT v FROM late ORDER BY t", "1 2 16", BOTH),
        ("SELECT v FROM late ORDER BY t DESC", "1 2 4 8 16", {}),
        ("SELECT sum(v) FROM late [ROWS 5 SLIDE 5]", "31", {}),
        (
            "CREATE STREAM c (t BIGINT, v BIGINT, b AS time_bucket(10, t), WATERMARK FOR t AS t) "
            "WITH (path = 'late.csv'); SELECT b, sum(v) FROM c GROUP BY b",
            "0,1 10,18",
            BOTH,
        ),
        # A bracket's SLACK holds for that use alone, wherever its column comes from.
        ("SELECT sum(v) FROM late [RANGE 10 SLIDE 10 SLACK 3]", "5 18", {"no_time": 1}),
        (
            f"SELECT sum(v) FROM late [RANGE 10 SLIDE 10 SLACK 3] UNION ALL "
            f"SELECT -sum(v) FROM late {TENS}",
            "5 18 -1 -18",
            {"late": 1, "no_time": 2},
        ),
        (
            "SELECT sum(v) FROM (SELECT t + 100 AS u, v FROM 'late.csv' WHERE v <> 2) "
            "[RANGE 10 SLIDE 10 WATTR u SLACK 0]",
            "1 16",
            BOTH,
        ),
        (
            "SELECT sum(v) FROM (SELECT to_timestamp(t) AS ts, v FROM 'late.csv') "
            "[RANGE 10 SECONDS SLIDE 10 SECONDS WATTR ts SLACK 2 SECONDS]",
            "1 18",
            BOTH,
        ),
        (
            "SELECT sum(v) FROM (SELECT * FROM 'late.csv' UNION ALL SELECT * FROM 's.csv') "
            "[RANGE 10 SLIDE 10 WATTR t SLACK 2]",
            "8 42 32",
            BOTH,
        ),
        (
            "SELECT count(*) FROM (SELECT req.n::BIGINT AS n FROM 'j.jsonl', UNNEST(req.tags) u) "
            "[RANGE 10 SLIDE 10 WATTR n SLACK 0]",
            "2 1",
            {},
        ),
    ],
)
def test_late_rows(weir, sql, expected, rejects):
    check(weir, sql, expected, rejects)


def test_a_traced_time_fails_only_for_rows_that_reach_the_window(weir):
    weir.write("text.csv", "t,v\n1,1\nx,2\n12,4\n")
    sql = (
        "SELECT sum(v) FROM (SELECT t::BIGINT AS n, v FROM 'text.csv' WHERE v <> {}) "
        "[RANGE 10 SLIDE 10 WATTR n SLACK 0]"
    )
    check(weir, sql.format(2), "1 4")
    check(weir, sql.format(0), "1 4", {"error": 1}, args=("--on-error", "skip"))


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT v FROM s LIMIT 2 OFFSET 1", "2 4"),
        ("SELECT v FROM s OFFSET 4", "16 32"),
        ("SELECT v FROM s LIMIT 0", ""),
        ("SELECT v FROM s ORDER BY k DESC", "2 16 32 1 4 8"),
        ("SELECT -v AS t FROM s ORDER BY t LIMIT 2 OFFSET 1", "-16 -8"),
        ("SELECT -v AS t FROM s ORDER BY s.t LIMIT 3", "-1 -4 -2"),
        ("SELECT k FROM s GROUP BY k ORDER BY sum(v) DESC", "b a"),
        ("SELECT DISTINCT upper(k) FROM s ORDER BY upper(k) DESC", "B A"),
        ("SELECT v FROM 'late.csv' ORDER BY t NULLS FIRST LIMIT 2", "8 1"),
        ("SELECT 2 AS n UNION ALL SELECT 1 UNION ALL SELECT 3 ORDER BY -n LIMIT 2", "3 2"),
        ("SELECT 2 UNION ALL SELECT 1 UNION ALL SELECT 3 LIMIT 2", "2 1"),
        ("SELECT v FROM parts LIMIT 4", "8 1 2 16"),
        ("SELECT sum(v) FROM parts [ROWS 3 SLIDE 3]", "11 52"),
        ("SELECT first(v), last(v), string_agg(v::TEXT, '-') FROM parts", "8,4,8-1-2-16-32-4"),
        ("SELECT string_agg(v::TEXT, '-') FROM s", "1-2-4-8-16-32"),
        ("SELECT string_agg(v::TEXT, '-' ORDER BY k DESC) FROM s", "2-16-32-1-4-8"),
        ("SELECT string_agg(v::TEXT, '-') FROM (SELECT v FROM s ORDER BY v DESC)", "32-16-8-4-2-1"),
        ("SELECT last(v) FROM s WHERE t < 5", "2"),
        ("SELECT last(v) FROM (SELECT v FROM s WHERE t < 5)", "4"),
        ("SELECT string_agg(k, '-') FROM (SELECT k FROM s GROUP BY k)", "a-b"),
        ("SELECT v % 5 AS r FROM s GROUP BY r LIMIT 3", "1 2 3"),
        (f"SELECT window_end, k FROM s {TENS} GROUP BY k LIMIT 3", "10,a 10,b 20,a"),
        (
            "SELECT v FROM (SELECT t, v FROM s UNION ALL SELECT t, -v FROM s) LIMIT 4",
            "1 -1 4 -4",
        ),
        (
            "SELECT string_agg(tag::TEXT, '') FROM 'j.jsonl' CROSS JOIN UNNEST(req.tags) AS tag",
            "xyz",
        ),
    ],
)
def test_order(weir, sql, expected):
    check(weir, sql, expected, ordered=True)


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT DISTINCT k FROM s", ["a", "b"]),
        (f"SELECT v FROM s {TENS}", ["1", "2"]),
        (f"SELECT max(t - window_start) FROM s {TENS}", ["2"]),
        (f"SELECT DISTINCT count(*) FROM s {TENS} GROUP BY k", ["1"]),
        ("SELECT sum(v) FROM (SELECT * FROM TUMBLE(s, t, 10)) GROUP BY window_start", ["3"]),
        ("SELECT sum(v) FROM SESSION(s PARTITION BY k, t, 5) GROUP BY window_end", ["1", "2"]),
        ("SELECT sum(v) FROM s [ROWS 2 SLIDE 2] GROUP BY k", ["1", "2"]),
        (f"SELECT k FROM s {TENS} GROUP BY k ORDER BY window_end, k DESC", ["a", "b"]),
        (
            "SELECT sum(v) FROM (SELECT t * 1 % 1000 AS u, v FROM s) [SESSION 5 WATTR u SLACK 0]",
            ["3"],
        ),
        (f"SELECT sum(n) FROM (SELECT count(*) n FROM s [RANGE 5 SLIDE 5]) {TENS}", ["2"]),
    ],
)
def test_results_come_before_the_end(weir, sql, expected):
    with weir.live(PIPED + sql) as live:
        live.send("t,k,v", "1,a,1", "2,b,2", "30,a,4")
        assert sorted(live.receive(1 + len(expected))[1:]) == expected
        assert live.finish().stderr == ""


def test_a_bad_value_spoils_a_row_only_for_those_who_read_it(weir):
    weir.write("bad.csv", "a,b,c\n1,1,1\n2,x,1\nx,3,1\n4,4,0\n5,5,x\n")
    script = """
        CREATE STREAM bad (a BIGINT, b BIGINT, c BIGINT, q AS a / c) WITH (path = 'bad.csv');
        CREATE VIEW every AS SELECT * FROM bad WHERE true;
        CREATE SINK a WITH (path = 'a.csv') AS SELECT a FROM every;
        CREATE SINK b WITH (path = 'b.csv') AS SELECT count(*) AS n FROM every GROUP BY b > 0;
        CREATE SINK q WITH (path = 'q.csv') AS SELECT q FROM bad;
        SELECT count(*) FROM bad"""
    for tuning in TUNINGS:
        result = weir.run(script, "--on-error", "skip", *tuning)
        assert result.rows == [("5",)]
        assert weir.read("a.csv") == "a\n1\n2\n4\n5\n"
        assert weir.read("b.csv") == "n\n4\n"
        assert weir.read("q.csv") == "q\n1\n2\n"
        assert result.reasons == {"malformed": 3, "error": 1}


def test_an_error_in_a_view_reaches_only_those_who_read_its_column(weir):
    script = f"""{STREAMS}
        CREATE VIEW ratios AS SELECT v, 8 / (v - 1) AS r FROM s;
        CREATE VIEW r AS SELECT * FROM ratios WHERE v % 7 <> 1 OR v < 5;
        CREATE SINK rs WITH (path = 'r.csv') AS SELECT r FROM r WHERE v < 5;
        CREATE SINK again WITH (path = 'again.csv') AS SELECT r + 1 FROM r;
        SELECT v FROM r WHERE v < 5"""
    result = weir.run(script, "--on-error", "skip")
    assert result.rows == [("1",), ("2",), ("4",)]
    assert weir.read("r.csv") == "r\n8\n2\n"
    assert result.reasons == {"error": 1}


def test_an_unread_watermark_matters_only_with_max_ahead(weir):
    weir.write("ahead.csv", "ts,v\n2024-01-01,1\n9000-01-01,2\n")
    sql = (
        "CREATE STREAM a (ts TIMESTAMP, v BIGINT, WATERMARK FOR ts AS ts {}) "
        "WITH (path = 'ahead.csv'); SELECT v FROM a"
    )
    check(weir, sql.format(""), "1 2")
    check(weir, sql.format("MAX AHEAD 1 DAY"), "1", {"future": 1})


def test_distinct_on_a_pipe_goes_by_each_keys_first_row(weir):
    for tuning in TUNINGS:
        for rest, expected in ("", "a b"), ("LIMIT 1", "b"), ("ORDER BY 1 LIMIT 1", "a"):
            sql = f"SELECT DISTINCT k FROM stdin {rest}"
            rows = weir.rows(sql, *tuning, stdin="k\nb\nb\na\nb\na\n")
            assert sorted(k for (k,) in rows) == expected.split()


def test_row_seq_closes_a_window_with_its_last_row(weir):
    sql = "CREATE STREAM s (v BIGINT, n AS row_seq()) WITH (path = '-');"
    with weir.live(sql + "SELECT sum(v) FROM s [RANGE 2 SLIDE 2]") as live:
        live.send("v", "1", "2")
        assert live.receive(2) == ["sum", "3"]


def test_arrival_time_closes_windows_by_the_clock(weir):
    sql = "CREATE STREAM s (v BIGINT, t AS arrival_time()) WITH (path = '-');"
    with weir.live(sql + "SELECT v FROM s [RANGE 50 MILLISECONDS SLIDE 50 MILLISECONDS]") as live:
        live.send("v", "7")
        assert live.receive(2) == ["v", "7"]


def test_an_unused_definition_does_not_wait_for_its_pipe(weir):
    with weir.live("CREATE VIEW unused AS SELECT x FROM stdin; SELECT 1 AS one") as live:
        assert live.wait().rows == [("1",)]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT count(*) FROM stdin [RANGE 5 SLIDE 5 WATTR t]", "add SLACK 10 inside the bracket"),
        ("SELECT count(*) FROM TUMBLE(stdin, t, 5) GROUP BY window_end", "WATERMARK FOR t SLACK"),
        ("SELECT t, count(*) FROM stdin GROUP BY t", "only when the input ends"),
        ("SELECT t FROM stdin ORDER BY t", "Start ORDER BY with a column that has a watermark"),
    ],
)
def test_results_that_wait_for_the_end_of_a_pipe_say_so(weir, sql, message):
    assert weir.run(sql, stdin="t\n1\n").stderr.count(message) == 1
    assert weir.run(sql.replace("stdin", "'s.csv'")).stderr == ""


# ---- explain


@pytest.mark.parametrize(
    ("sql", "verdict"),
    [
        ("SELECT v FROM s", "bounded"),
        ("SELECT count(*) FROM s", "bounded"),
        ("SELECT median(v) FROM s", "unbounded"),
        ("SELECT k, sum(v) FROM s GROUP BY k", "bounded per key"),
        ("SELECT k, sum(v) FROM s GROUP BY k ORDER BY 2", "bounded per key"),
        ("SELECT k, count(DISTINCT v) FROM s GROUP BY k", "unbounded"),
        ("SELECT median(v) FROM s GROUP BY k, time_bucket(5, t)", "bounded"),
        (f"SELECT k, median(v) FROM s {TENS} GROUP BY k", "bounded"),
        (f"SELECT * FROM s {TENS}", "bounded"),
        ("SELECT sum(v) FROM s [RANGE 10 SLIDE 10 WATTR v]", "unbounded"),
        ("SELECT sum(v) FROM s [SESSION 10] GROUP BY k", "bounded"),
        ("SELECT sum(v) FROM s [RANGE UNBOUNDED SLIDE 10]", "bounded"),
        ("SELECT sum(v) FROM s [RANGE UNBOUNDED SLIDE 10] GROUP BY k", "bounded per key"),
        ("SELECT median(v) FROM s [RANGE UNBOUNDED SLIDE 10]", "unbounded"),
        ("SELECT v FROM s [RANGE UNBOUNDED SLIDE 10]", "unbounded"),
        ("SELECT sum(v) FROM s [ROWS 5 SLIDE 1] GROUP BY k", "bounded"),
        ("SELECT sum(v) FROM s [PARTITION BY k ROWS 5 SLIDE 1]", "bounded per key"),
        ("SELECT v FROM s ORDER BY t", "bounded"),
        ("SELECT v FROM s ORDER BY v", "unbounded"),
        ("SELECT v FROM s ORDER BY v LIMIT 5", "bounded"),
        ("SELECT median(v) FROM (SELECT v FROM s LIMIT 5)", "bounded"),
        ("CREATE TABLE c WITH (path = 's.csv'); SELECT v FROM c ORDER BY v", "bounded"),
    ],
)
def test_state_verdict(weir, sql, verdict):
    text = weir.explain(STREAMS + sql)
    assert text.splitlines()[-1] == f"state: {verdict}"
    assert ("to bound it: " in text) == (verdict != "bounded")


EXPLAINED = """\
  1  stream 's'
     reads 's.csv'
     columns: t, k, v
     watermarks: t (SLACK 2)
  2  filter <- 1
     v > 1
     columns: t, k, v
     watermarks: t
  3  judge <- 2
     refuses rows that are late or have no time, by [RANGE 10 SLIDE 10 WATTR t]
     columns: t, k, v
     watermarks: t
  4  project <- 3
     v * 2
     columns: k, t, v * 2
     watermarks: t
  5  combine <- 4
     columns: k, t, v * 2
     watermarks: t
  6  window aggregate by k <- 5
     sum(v * 2) [RANGE 10 SLIDE 10 WATTR t] GROUP BY k
     columns: k, sum(v * 2), window_start, window_end, window_time
     watermarks: window_start, window_end, window_time
     holds: the groups of each open window (bounded)
     freed by: the watermark on 't'
  7  project <- 6
     columns: k, sum(v * 2)
  8  select <- 7
     writes the result
     columns: k, total
state: bounded
"""


def test_explain_shows_the_network(weir):
    sql = f"SELECT k, sum(v * 2) AS total FROM s {TENS} WHERE v > 1 GROUP BY k"
    assert weir.explain(STREAMS + sql) == EXPLAINED


def operators(text):
    return [line[5:].split(" <-")[0] for line in text.splitlines() if line[:3].strip().isdigit()]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT window_end, k, sum(v) FROM HOP(s, t, 5, 10) GROUP BY window_start, window_end, k",
        "SELECT window_end, k, sum(v) FROM CUMULATE(s, t, 5, 10) GROUP BY window_end, k",
    ],
)
def test_a_grouped_table_function_does_not_repeat_rows(weir, sql):
    names = operators(weir.explain(STREAMS + sql))
    assert "window aggregate by k" in names
    assert "expand windows" not in names


def test_inputs_and_views_are_computed_once_and_pruned(weir):
    text = weir.explain(
        "CREATE VIEW n AS SELECT k, count(*) AS n FROM 's.csv' GROUP BY k;"
        "SELECT n FROM n UNION ALL SELECT n FROM n UNION ALL SELECT length(k) FROM 's.csv'"
    )
    assert operators(text).count("'s.csv'") == operators(text).count("aggregate by k") == 1
    assert text.splitlines()[2] == "     columns: k"


def test_explain_says_when_order_does_not_repeat(weir):
    assert "does not repeat" in weir.explain("SELECT v FROM 'part-*.csv' LIMIT 1")
    assert "does not repeat" not in weir.explain(STREAMS + "SELECT v FROM parts LIMIT 1")
