"""Joins as they are written: their syntax, the plans that they get, and their refusals."""

import re

import pytest

from tables import assert_same_rows, duckdb_table, open_duckdb

FILES = {
    "a": "t,k,x\n1,1,10\n3,2,20\n12,,30\n14,1,40\n27,3,50\n",
    "b": "t,k,y\n2,1,1\n6,2,0\n13,1,3\n15,,4\n35,4,5\n",
    "c": "t,k,z\n1,1,7\n14,4,8\n16,1,9\n",
}
MOMENTS = ["01-31 00:00:00", "01-31 00:00:04.5", "01-31 00:00:05", "01-31 00:00:05.000001"]
MOMENTS += ["01-31 00:01:02", "02-01 00:00:00", "02-29 00:00:00", "03-01 00:00:00"]
OTHER_FILES = {
    "names": "k,name\n1,one\n2,two\n9,nine\n",
    "p": "ts,d,expires,k,j\n"
    + "".join(f"2024-{at},2024-{at[:5]},2024-{at[:12]}30,1,\n" for at in MOMENTS),
}
STREAMS = "".join(
    f"CREATE STREAM {name} (WATERMARK FOR t SLACK 0) WITH (path = '{name}.csv');\n"
    for name in FILES
)
STREAMS += """CREATE TABLE names (k BIGINT, name TEXT) WITH (path = 'names.csv');
CREATE STREAM p (ts TIMESTAMP, d DATE, expires TIMESTAMP, k BIGINT, j JSON,
  WATERMARK FOR ts SLACK 0, WATERMARK FOR d SLACK 0) WITH (path = 'p.csv');
"""
TENS = "[RANGE 10 SLIDE 10]"
HOPS = "[RANGE 10 SLIDE 5]"


@pytest.fixture
def weir(weir):
    for name, text in (FILES | OTHER_FILES).items():
        weir.write(f"{name}.csv", text)
    return weir


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    """Gives DuckDB's rows for a query."""
    database = open_duckdb()
    for name, text in (FILES | OTHER_FILES).items():
        path = tmp_path_factory.mktemp(name) / "rows.csv"
        path.write_text(text)
        database.execute(f"CREATE TABLE {name} AS FROM '{path}'")
    return lambda sql: duckdb_table(database, sql)[1:]


def verdict(plan):
    return plan.splitlines()[-1].removeprefix("state: ")


# ---- Syntax and names

SAME_AS_BATCH = [
    "SELECT x, y FROM a INNER JOIN b ON a.k = b.k",
    "SELECT x, y FROM a RIGHT OUTER JOIN b ON a.k = b.k AND x > 10",
    "SELECT x, y FROM a CROSS JOIN b",
    "SELECT k, a.k, b.k, x, y FROM a FULL OUTER JOIN b USING (k)",
    "SELECT k, x, y, z FROM a FULL JOIN b USING (k) FULL JOIN c USING (k) WHERE k > 1",
    "SELECT k, x, y FROM a RIGHT JOIN b USING (k)",
    "SELECT x, y FROM a FULL JOIN (SELECT k / 2.0 AS k, y FROM b) h USING (k) WHERE k < 1.5",
    "SELECT b.*, a.* FROM a JOIN b USING (k)",
    "SELECT t, k, x, z FROM a NATURAL FULL JOIN c",
    "SELECT * FROM a SEMI JOIN b USING (k)",
    "SELECT k, x FROM a ANTI JOIN b ON a.k = b.k AND y > 0",
    "SELECT x, y, z FROM a, b RIGHT JOIN c ON b.k = c.k AND y = 3",
    "SELECT x, y, z FROM a LEFT JOIN (b JOIN c ON b.k = c.k) ON a.k = b.k",
    "SELECT j.k, j.y FROM (a JOIN b USING (k)) AS j",
    "SELECT x, y FROM (((SELECT * FROM a) l JOIN ((SELECT * FROM b)) r USING (k)))",
    "SELECT k FROM ((SELECT k FROM a) UNION ALL (SELECT k FROM b)) u JOIN c USING (k)",
    "SELECT l.x, r.x FROM a l JOIN a r ON l.k = r.k AND l.t < r.t",
    "WITH v AS (SELECT x + 1 AS n FROM a) SELECT l.n, r.n FROM v l FULL JOIN v r ON l.n = r.n + 10",
    "SELECT x, y FROM a JOIN b ON a.k IS NOT DISTINCT FROM b.k",
    "SELECT x, y FROM a JOIN b ON a.k = b.k AND a.k = b.y",
    "SELECT name, x FROM names LEFT JOIN a USING (k)",
    "SELECT x, n FROM a JOIN (VALUES (1, 'p'), (3, 'q')) v(k, n) USING (k)",
    "SELECT count(*) FROM a, b, c",
]


@pytest.mark.parametrize("sql", SAME_AS_BATCH)
def test_same_as_batch(weir, batch, sql):
    assert_same_rows(weir.rows(STREAMS + sql), batch(sql))


@pytest.mark.parametrize(
    ("joined", "header"),
    [
        ("a JOIN b ON true", "t k x t_1 k_1 y"),
        ("a FULL JOIN b USING (k)", "k t x t_1 y"),
        ("a NATURAL JOIN b NATURAL JOIN names", "k t x y name"),
        (f"a {TENS} JOIN b {TENS} USING (k)", "k t x t_1 y"),
        ("a LEFT ANTI JOIN b USING (k)", "t k x"),
    ],
)
def test_star_starts_with_the_merged_columns(weir, joined, header):
    assert weir.run(f"{STREAMS}SELECT * FROM {joined}").header == tuple(header.split())


def test_unnest_beside_joins(weir):
    weir.write("j.jsonl", '{"id": 1, "ks": [1, 2, 7]}\n{"id": 2, "ks": []}\n')
    for joined, expected in [
        ("'j.jsonl', UNNEST(ks) e JOIN names ON k = e", "one two"),
        ("'j.jsonl', names, UNNEST(ks) e WHERE k = e AND id = 1", "one two"),
        ("'j.jsonl' JOIN names ON id = k LEFT JOIN UNNEST(ks) e ON true", "one one one two"),
        ("'j.jsonl' JOIN names ON id = k JOIN UNNEST(ks) e ON e > k", "one one"),
    ]:
        rows = weir.rows(f"{STREAMS}SELECT name FROM {joined}")
        assert sorted(name for (name,) in rows) == expected.split(), joined


def test_paths_into_json_are_a_key(weir):
    values = ["1", "1.0", '"1"', '"x"', "-0.0", "0", "9007199254740992", "9007199254740993", "null"]
    weir.write(
        "j.jsonl", "".join(f'{{"n": {n}, "o": {{"v": {v}}}}}\n' for n, v in enumerate(values))
    )
    sql = "SELECT l.n, r.n FROM 'j.jsonl' l, 'j.jsonl' r WHERE "
    by_key, pair_by_pair = sql + "l.o.v = r.o.v", sql + "l.o.v = r.o.v OR l.n < 0"
    assert re.search(r"ON left\..* = right\.", weir.explain(by_key))
    assert_same_rows(weir.rows(by_key), weir.rows(pair_by_pair))


# ---- Bounds

NUMBERS, TIMES = "a l, b r", "p l, p r"
FIVE = "INTERVAL '5' SECOND"
BOUNDS = [
    (NUMBERS, "r.t BETWEEN l.t - 1 AND l.t + 5", "left.t - 1 AND left.t + 5"),
    (NUMBERS, "l.t < r.t AND r.t - 5 < l.t", "left.t + 1 AND left.t + 4"),
    (NUMBERS, "r.t - l.t <= 3 AND 0 >= -r.t + l.t - 2", "left.t - 2 AND left.t + 3"),
    (NUMBERS, "abs(l.t - r.t) < 3", "left.t - 2 AND left.t + 2"),
    (NUMBERS, "NOT r.t > l.t + 2.5 AND NOT l.t >= r.t + 1.5", "left.t - 1 AND left.t + 2"),
    (NUMBERS, "r.t = l.t + 1", "left.t + 1 AND left.t + 1"),
    (NUMBERS, "r.t >= l.t AND r.t <= l.t + 9 AND r.t <= l.t + 3", "left.t AND left.t + 3"),
    (NUMBERS, "r.t BETWEEN l.t + 3 AND l.t", "left.t + 3 AND left.t"),
    (
        TIMES,
        f"r.ts - l.ts BETWEEN -{FIVE} AND {FIVE}",
        "left.ts - 5 SECONDS AND left.ts + 5 SECONDS",
    ),
    (TIMES, f"r.ts >= l.ts AND r.ts < l.ts + {FIVE}", "left.ts AND left.ts + 4999999 MICROSECONDS"),
    (TIMES, "abs(extract(epoch FROM r.ts - l.ts)) <= 4.5", "left.ts - 4500 MILLISECONDS AND"),
    (TIMES, "epoch(r.ts) - epoch(l.ts) BETWEEN 0 AND 5", "left.ts AND left.ts + 5 SECONDS"),
    (TIMES, "date_diff('minute', l.ts, r.ts) BETWEEN 0 AND 1", "left.ts - 1 MINUTE AND"),
    (TIMES, "r.ts BETWEEN l.ts AND l.ts + INTERVAL '1' MONTH", "left.ts AND left.ts + 31 DAYS"),
    (
        NUMBERS,
        "(r.k = l.k AND r.t = l.t + 1) OR abs(r.t - l.t + 1) < 2",
        "left.t - 2 AND left.t + 1",
    ),
    (NUMBERS, "NOT (r.t < l.t OR r.y = 1 OR r.t > l.t + 3)", "left.t AND left.t + 3"),
    (TIMES, "abs(epoch(r.ts - l.ts)) / 60 <= 0.075", "left.ts - 4500 MILLISECONDS AND"),
    (TIMES, "abs(epoch(r.ts - l.ts)) / 3600 <= 0.00138889", "left.ts - 5004 MILLISECONDS AND"),
    (TIMES, "1000 * epoch(r.ts - l.ts) BETWEEN 0 AND 5000", "left.ts AND left.ts + 5 SECONDS"),
    (TIMES, "r.ts BETWEEN l.ts AND l.expires", "left.ts AND left.expires"),
    (TIMES, "r.d - l.d BETWEEN 0 AND 1", "left.d AND left.d + 1 DAY"),
    (TIMES, "r.d > l.d AND r.d < l.d + INTERVAL '36' HOUR", "left.d + 1 DAY AND left.d + 1 DAY"),
    (TIMES, "r.ts >= l.d AND r.ts <= l.d + 1", "left.CAST(d AS TIMESTAMP) AND"),
]


@pytest.mark.parametrize(("inputs", "condition", "interval"), BOUNDS, ids=[b[1] for b in BOUNDS])
def test_any_spelling_of_an_interval(weir, batch, inputs, condition, interval):
    time = "t" if inputs == NUMBERS else "ts"
    sql = f"SELECT l.{time}, r.{time} FROM {inputs} WHERE {condition}"
    plan = weir.explain(STREAMS + sql)
    assert f"BETWEEN {interval}" in plan
    assert verdict(plan) == "bounded"
    assert_same_rows(weir.rows(STREAMS + sql), batch(sql))


@pytest.mark.parametrize("other", ["l.x = 10", "r.y = l.k", "r.t > l.t + 9"])
def test_a_bound_in_one_alternative_frees_nothing(weir, batch, other):
    sql = f"SELECT x, y FROM {NUMBERS} WHERE r.t < l.t - 1 OR {other}"
    assert verdict(weir.explain(STREAMS + sql)) == "unbounded"
    assert_same_rows(weir.rows(STREAMS + sql), batch(sql))


LEFT = "a LEFT JOIN b ON a.k = b.k AND b.t BETWEEN a.t AND a.t + 2"
FULL = LEFT.replace("LEFT", "FULL")
NEXT = "c.t BETWEEN b.t AND b.t + 3"
FIRST = "QUALIFY row_number() OVER (PARTITION BY a.t ORDER BY b.t) = 1"
STACKED = [
    (f"SELECT x, y, z FROM {LEFT} LEFT JOIN c ON {NEXT}", "bounded"),
    (f"SELECT x, y FROM {LEFT} WHERE NOT EXISTS (SELECT 1 FROM c WHERE {NEXT})", "bounded"),
    (f"SELECT x, y, z FROM {LEFT} ASOF LEFT JOIN c ON b.t >= c.t", "bounded"),
    (f"SELECT x, (SELECT count(*) FROM c WHERE {NEXT}) FROM {LEFT}", "unbounded"),
    (f"SELECT DISTINCT a.t, b.t FROM {LEFT}", "bounded"),
    (f"SELECT DISTINCT a.t, b.t FROM {FULL}", "bounded per key"),
    (f"SELECT x, y FROM {LEFT} {FIRST}", "bounded"),
    (f"SELECT x, y FROM {FULL} ORDER BY a.t", "unbounded"),
    (f"SELECT coalesce(a.t, b.t), count(*) FROM {FULL} GROUP BY 1", "bounded"),
    (f"SELECT coalesce(a.t, b.t), x, y FROM {FULL} ORDER BY 1", "bounded"),
    (
        "SELECT r.ts::DATE, count(*) FROM p l JOIN p r ON l.ts::DATE = r.ts::DATE GROUP BY 1",
        "bounded",
    ),
]


@pytest.mark.parametrize(("sql", "state"), STACKED)
def test_what_is_stacked_on_a_join_loses_no_row(weir, batch, sql, state):
    assert verdict(weir.explain(STREAMS + sql)) == state
    assert_same_rows(weir.rows(STREAMS + sql), batch(sql))


@pytest.mark.parametrize(
    ("condition", "nearest"),
    [
        ("b.t BETWEEN a.t - 2 AND a.t", "max"),
        ("a.t >= b.t AND a.t - b.t < 2", "max"),
        ("b.t BETWEEN a.t - 12 AND a.t - 2", "max"),
        ("b.t BETWEEN a.t AND a.t + 3", "min"),
    ],
)
def test_asof_takes_a_limit_on_distance(weir, batch, condition, nearest):
    rows = weir.rows(STREAMS + f"SELECT x, b.t FROM a LEFT ASOF JOIN b ON {condition}")
    assert_same_rows(
        rows, batch(f"SELECT x, (SELECT {nearest}(t) FROM b WHERE {condition}) FROM a")
    )


def test_a_bound_does_not_overflow(weir):
    weir.write("a.csv", f"t,k,x\n{-(2**63)},1,1\n{2**63 - 2},1,2\n")
    weir.write("b.csv", f"t,k,y\n{1 - 2**63},1,3\n{2**63 - 1},1,4\n")
    sql = "SELECT x, y FROM a JOIN b ON b.t BETWEEN a.t - 5 AND a.t + 5"
    assert sorted(weir.rows(STREAMS + sql)) == [("1", "3"), ("2", "4")]


# ---- Windows


def in_windows(name, size, slide):
    """The stream as a batch, with each row repeated for its windows."""
    return f"""(SELECT *, (t // {slide} - i) * {slide} AS window_start
        FROM {name} CROSS JOIN (SELECT range AS i FROM range({size // slide}))) {name}"""


A, B, C = (in_windows(name, 10, 5) for name in "abc")
ON_WINDOW = "USING (k, window_start)"
COUNTS = "(SELECT window_start AS s, window_end AS e, k, count(*) AS n FROM {} GROUP BY k)"
BATCH_COUNTS = "(SELECT t // 10 * 10 AS s, k, count(*) AS n FROM {} GROUP BY ALL)"
WINDOWED = [
    (
        f"SELECT window_start, x, y FROM a {HOPS} {form} JOIN b {HOPS} USING (k)",
        f"SELECT window_start, x, y FROM {A} {form} JOIN {B} {ON_WINDOW}",
    )
    for form in ["INNER", "LEFT", "RIGHT", "FULL"]
] + [
    (
        f"SELECT b.window_start, count(*), sum(y) FROM a {HOPS} FULL JOIN b {HOPS} ON a.k = b.k",
        f"SELECT window_start, count(*), sum(y) FROM {A} FULL JOIN {B} {ON_WINDOW} GROUP BY 1",
    ),
    (
        f"SELECT DISTINCT window_start, z FROM a {HOPS}, b {HOPS}, c {HOPS} WHERE b.k = c.k",
        f"SELECT DISTINCT window_start, z FROM {B} JOIN {C} {ON_WINDOW} "
        f"JOIN {A} USING (window_start)",
    ),
    (
        f"SELECT window_start, x FROM a {HOPS} ANTI JOIN b {HOPS} USING (k) WHERE window_end > 5",
        f"SELECT window_start, x FROM {A} ANTI JOIN {B} {ON_WINDOW} WHERE window_start > -5",
    ),
    (
        f"SELECT window_start, name, sum(x) FROM names JOIN a {HOPS} USING (k) GROUP BY name",
        f"SELECT window_start, name, sum(x) FROM names JOIN {A} USING (k) GROUP BY ALL",
    ),
    (
        f"SELECT window_start, count(*) FROM a {HOPS} JOIN names ON window_end > names.k * 5",
        f"SELECT window_start, count(*) FROM {A} JOIN names ON window_start + 10 > names.k * 5 "
        "GROUP BY 1",
    ),
    (
        "SELECT window_start, count(*) FROM HOP(a, t, 5, 10) a "
        f"FULL JOIN HOP(b, t, 5, 10) b {ON_WINDOW} GROUP BY window_start",
        f"SELECT window_start, count(*) FROM {A} FULL JOIN {B} {ON_WINDOW} GROUP BY 1",
    ),
    (
        f"SELECT l.s, sum(l.n * r.n) FROM {COUNTS.format(f'a {TENS}')} l "
        f"JOIN {COUNTS.format(f'b {TENS}')} r ON l.k = r.k AND l.e = r.e GROUP BY l.s",
        f"SELECT s, sum(l.n * r.n) FROM {BATCH_COUNTS.format('a')} l "
        f"JOIN {BATCH_COUNTS.format('b')} r USING (k, s) GROUP BY s",
    ),
    (
        f"SELECT x, n FROM a JOIN {COUNTS.format(f'b {TENS}')} w ON a.t >= s AND a.t < e",
        f"SELECT x, n FROM a JOIN {BATCH_COUNTS.format('b')} w ON a.t >= s AND a.t < s + 10",
    ),
    (
        "SELECT time_bucket(10, a.t), count(*) FROM a "
        "JOIN b ON time_bucket(10, a.t) = time_bucket(10, b.t) GROUP BY 1",
        "SELECT a.t // 10 * 10, count(*) FROM a JOIN b ON a.t // 10 = b.t // 10 GROUP BY 1",
    ),
    (
        f"SELECT window_start, count(y) FROM (a LEFT JOIN b WITHIN 2) {TENS}",
        "SELECT a.t // 10 * 10, count(y) FROM a LEFT JOIN b ON abs(a.t - b.t) <= 2 GROUP BY 1",
    ),
    (
        f"SELECT window_start, count(*) FROM (a FULL JOIN b WITHIN 2) {TENS}",
        "SELECT coalesce(a.t, b.t) // 10 * 10, count(*) FROM a "
        "FULL JOIN b ON abs(a.t - b.t) <= 2 GROUP BY 1",
    ),
    (
        f"SELECT window_start, sum(x) FROM b JOIN a {TENS} WITHIN 2",
        "SELECT a.t // 10 * 10, sum(x) FROM a JOIN b ON abs(a.t - b.t) <= 2 GROUP BY 1",
    ),
    (
        "SELECT x, y, z FROM a JOIN b WITHIN 3 USING (k) JOIN c ON c.t BETWEEN b.t AND b.t + 3",
        "SELECT x, y, z FROM a JOIN b ON a.k = b.k AND abs(a.t - b.t) <= 3 "
        "JOIN c ON c.t BETWEEN b.t AND b.t + 3",
    ),
]


@pytest.mark.parametrize(("sql", "as_batch"), WINDOWED, ids=[w[0] for w in WINDOWED])
def test_windows_and_joins_stack_in_bounded_state(weir, batch, sql, as_batch):
    assert verdict(weir.explain(STREAMS + sql)) == "bounded"
    result = weir.run(STREAMS + sql, "--batch-rows", 1)
    assert result.reasons == {}
    assert_same_rows(result.rows, batch(as_batch))


def test_windows_of_rows_are_formed_before_a_join(weir):
    joined = "names JOIN a [ROWS 2 SLIDE 2] USING (k)"
    rows = weir.rows(f"{STREAMS}SELECT window_start, sum(x) FROM {joined}")
    assert sorted(rows) == [("0", "30"), ("2", "40")]


def test_slack_reaches_through_a_join_to_a_table(weir):
    joined = "(SELECT t, name FROM 'a.csv' JOIN names USING (k))"
    sql = f"{STREAMS}SELECT count(*) FROM {joined} [RANGE 10 SLIDE 10 WATTR t SLACK 1]"
    assert verdict(weir.explain(sql)) == "bounded"
    assert weir.rows(sql) == [("2",), ("1",)]


SIDES = """CREATE STREAM e (t BIGINT, side TEXT, WATERMARK FOR t SLACK 0) WITH (path = '-');
CREATE VIEW l AS SELECT t FROM e WHERE side = 'l';
CREATE VIEW r AS SELECT t FROM e WHERE side = 'r';
"""


@pytest.mark.parametrize(
    ("sql", "closing"),
    [
        (f"SELECT count(*) AS n FROM l {TENS} FULL JOIN r {TENS} ON true", 10),
        (f"SELECT count(*) AS n FROM (l JOIN r ON r.t BETWEEN l.t AND l.t + 5) {TENS}", 15),
        (
            "SELECT count(*) AS n FROM l JOIN r ON time_bucket(10, l.t) = time_bucket(10, r.t) "
            "GROUP BY time_bucket(10, l.t)",
            10,
        ),
        (
            "SELECT count(*) AS n FROM TUMBLE(l, t, 10) l JOIN TUMBLE(r, t, 10) r "
            "USING (window_end) GROUP BY r.window_start",
            10,
        ),
    ],
)
def test_a_window_after_a_join_closes_as_soon_as_it_can(weir, sql, closing):
    with weir.live(SIDES + sql) as live:
        live.send("t,side", "1,l", "2,r", "9,l", f"{closing - 1},r", f"{closing},neither")
        assert live.receive(2) == ["n", "2" if closing > 10 else "4"]


def test_a_row_that_no_watermark_settles_comes_at_once_as_a_change(weir):
    sql = "SELECT l.t AS l, r.t AS r FROM l LEFT JOIN r ON r.t > l.t EMIT CHANGES"
    with weir.live(SIDES + sql) as live:
        live.send("t,side", "1,l")
        assert live.receive(2) == ["_op,l,r", "+,1,"]
        live.send("5,r")
        assert sorted(live.receive(2)) == ["+,1,5", "-,1,"]
        assert live.finish().stdout == ""


# ---- Late rows and errors


@pytest.mark.parametrize(
    ("joined", "xs", "late"),
    [
        ("a JOIN b USING (k)", "1 2 3", 0),
        ("a JOIN b WITHIN 99", "1", 2),
        ("a JOIN 'b.csv' b ON abs(a.t - b.t) < 99", "1", 2),
        ("a JOIN 'b.csv' b ON a.t < b.t + 99", "1 2 3", 0),
        ("a JOIN b WITHIN 99 WHERE x <> 2", "1", 1),
        ("a JOIN b WITHIN 99 ON x + 1 <> 3", "1", 1),
        ("a LEFT JOIN b WITHIN 99 ON x <> 2", "1", 2),
        ("b LEFT JOIN a WITHIN 99 ON x <> 2", "1", 1),
        ("(SELECT x FROM a JOIN b WITHIN 99) WHERE x <> 2", "1", 2),
        (f"a {TENS} JOIN b {TENS} USING (k)", "1 2", 1),
        (f"a {HOPS} JOIN b {HOPS} USING (k)", "1 1 2 2", 1),
        (f"a {TENS} JOIN names ON window_end > 0 AND name = 'one'", "1 2", 1),
        ("a JOIN b ON time_bucket(10, a.t) = time_bucket(10, b.t)", "1 2", 1),
    ],
)
def test_late_rows(weir, joined, xs, late):
    weir.write("a.csv", "t,k,x\n14,1,1\n11,1,2\n9,1,3\n")
    weir.write("b.csv", "t,k,y\n12,1,1\n")
    result = weir.run(f"{STREAMS}SELECT x FROM {joined}")
    assert sorted(x for (x,) in result.rows) == xs.split()
    assert result.reasons.get("late", 0) == late


@pytest.mark.parametrize(
    ("joined", "count"),
    [
        ("a JOIN b ON a.k = b.k AND x = 10 WHERE 6 / y > 2", 1),
        ("a, b, c WHERE a.k = b.k AND x / y > 0 AND c.k = b.k", 8),
        ("a JOIN b ON a.k = b.k JOIN c ON c.k = b.k AND x / y > 0", 8),
        ("b LEFT JOIN a ON y <> 0 AND 30 / y = x", 5),
        ("b JOIN a ON 30 / y = x AND y <> 0", 2),
    ],
)
def test_a_row_that_another_conjunct_discards_raises_no_error(weir, joined, count):
    assert weir.rows(f"{STREAMS}SELECT count(*) FROM {joined}") == [(str(count),)]


def test_a_row_that_nothing_discards_raises_its_error(weir):
    for joined in ["a JOIN b USING (k) WHERE 6 / y > 2", "a, b, c WHERE a.k = b.k AND x / y > 0"]:
        assert "division by zero" in weir.run(f"{STREAMS}SELECT x FROM {joined}", status=1).stderr


# ---- Plans


def test_listed_inputs_are_joined_as_their_conditions_connect_them(weir):
    where = "a.k = c.k AND c.t BETWEEN a.t AND a.t + 5 AND c.t = b.t AND names.k = b.k"
    plan = weir.explain(f"{STREAMS}SELECT x FROM names, a, b, c WHERE {where}")
    assert "ON true" not in plan
    assert verdict(plan) == "bounded"


def test_an_equality_around_a_join_becomes_its_key(weir, batch):
    sql = "SELECT x, y FROM (SELECT x, y, a.k AS i, b.k AS j FROM a, b) WHERE i = j AND x > y"
    assert "ON left.k = right.k AND x > b.y" in weir.explain(STREAMS + sql)
    assert_same_rows(weir.rows(STREAMS + sql), batch(sql))


@pytest.mark.parametrize("joiner", [" LEFT JOIN (SELECT 1) ON true", ", (SELECT 1)"])
def test_the_deepest_joins_are_planned_or_refused(weir, joiner):
    weir.write("deep.sql", "SELECT 1 FROM 'a.csv'" + joiner * 2040)
    assert "max_nesting" in weir.command("explain", "deep.sql", status=2).stderr.replace("-", "_")
    assert verdict(weir.command("explain", "deep.sql", "--max-nesting", 2048).stdout) == "bounded"


def test_many_inputs(weir):
    inputs = ", ".join(f"c c{i}" for i in range(70))
    where = " AND ".join(f"c{i * 3 % 70}.z = c{(i + 1) * 3 % 70}.z" for i in range(69))
    assert weir.rows(f"{STREAMS}SELECT sum(c69.z) FROM {inputs} WHERE {where}") == [("24",)]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT x FROM a FULL JOIN b USING (k) WHERE y > 0", "filter, left join"),
        ("SELECT x FROM a LEFT JOIN b USING (k) WHERE y IS NOT NULL", "filter, join"),
        ("SELECT x FROM a LEFT JOIN b USING (k) WHERE y IS NULL", "left join, filter"),
        ("SELECT x FROM (SELECT * FROM a JOIN b USING (k)) WHERE y > 0", "filter, join"),
        ("SELECT x FROM (SELECT * FROM a FULL JOIN b USING (k)) WHERE y > 0", "full join, filter"),
        (
            "SELECT k FROM (SELECT k FROM a UNION ALL SELECT k FROM b) WHERE k > 1",
            "filter, filter, union all",
        ),
        (f"SELECT k, count(*) FROM a {TENS} GROUP BY k HAVING k > 1", "judge, filter, window"),
        (
            "SELECT k, count(*) FROM a [RANGE UNBOUNDED SLIDE 10] GROUP BY k HAVING k > 1",
            "judge, window, filter",
        ),
    ],
)
def test_where_filters_go(weir, sql, expected):
    plan = weir.explain(STREAMS + sql)
    steps = re.findall(r"^ *\d+  (filter|judge|union all|window|.*join)", plan, re.MULTILINE)
    assert ", ".join(steps) == expected


def test_only_what_is_read_reaches_a_join(weir):
    plan = weir.explain(f"{STREAMS}SELECT y FROM a JOIN b USING (k) WHERE x > 1")
    assert re.findall("columns: (.*)", plan)[-4:] == ["k, y", "k", "b.y", "y"]


@pytest.mark.parametrize(
    ("joined", "advice"),
    [
        ("a JOIN b USING (k)", "WITHIN"),
        ("a JOIN b ON b.t >= a.t", "how far the right input's 't' can be after the left's 't'"),
        ("a JOIN 'b.csv' b ON b.t BETWEEN a.t AND a.t + 5", "WATERMARK FOR the right input's 't'"),
        (f"a {TENS} JOIN 'b.csv' [RANGE 10 SLIDE 10 WATTR t] ON true", "SLACK inside its bracket"),
    ],
)
def test_explain_says_what_would_bound_a_join(weir, joined, advice):
    plan = weir.explain(f"{STREAMS}SELECT x FROM {joined}")
    assert verdict(plan) == "unbounded"
    assert advice in re.search("to bound it: (.*)", plan)[1]


def test_two_joins_that_differ_are_not_shared(weir, batch):
    joins = ["l.t < r.t", "r.t < l.t", "l.t <= r.t", "l.x = r.x", "l.x = r.x + 10"]
    selects = [f"SELECT {side}.x FROM a l JOIN a r ON {on}" for on in joins for side in "lr"]
    sql = " UNION ALL ".join(f"SELECT {n}, * FROM ({one})" for n, one in enumerate(selects))
    assert_same_rows(weir.rows(STREAMS + sql), batch(sql))


# ---- Refusals. The caret must point to what is between « and ».

FOLLOWED = "CREATE STREAM f (t BIGINT, k BIGINT) WITH (path = 'a.csv', follow = true); "
KEYED = "CREATE STREAM u (PRIMARY KEY (k), WATERMARK FOR t SLACK 0) WITH (path = 'c.csv');\n"
ERRORS = [
    ("SELECT 1 FROM a JOIN b «WHERE» x > 0", "expected ON, USING or WITHIN", "CROSS JOIN"),
    ("SELECT 1 FROM a LEFT «JION» b ON true", "JION", "Did you mean JOIN"),
    ("SELECT 1 FROM («SELCT» k FROM a)", "SELCT", "Did you mean SELECT"),
    ("SELECT 1 FROM a JOIN b USING (k, «K»)", "given twice", ""),
    ("SELECT 1 FROM a RESAMPLE JOIN b ON true«;»", "expected WITHIN", "WITHIN 5 SECONDS"),
    ("SELECT 1 FROM a ASOF JOIN b «WITHIN» 5", "takes no WITHIN", "age in ON"),
    ("SELECT 1 FROM a «FOR SYSTEM_TIME AS OF 1»", "right input of a JOIN", "a JOIN b FOR"),
    ("SELECT 1 FROM p «FULL JOIN» UNNEST(j) ON true", "UNNEST cannot be joined", "LEFT JOIN"),
    ("SELECT «k» FROM a, b", "ambiguous", "Qualify"),
    ("SELECT 1 FROM a JOIN «a» USING (k)", "used twice", "alias"),
    ("SELECT 1 FROM a JOIN b USING («x»)", "right input of this join has no column 'x'", "'y'"),
    ("SELECT 1 FROM a, b JOIN c ON «x» = z", "no column 'x'", ""),
    ("SELECT 1 FROM a, b JOIN c ON «a».k = c.k", "no table 'a'", "its own JOIN"),
    ("SELECT 1 FROM a JOIN names ON a.k = «nams».k", "no table 'nams'", "Did you mean 'names'"),
    ("SELECT x + y AS n FROM a, b WHERE x > 0 AND «n» > 0", "WHERE cannot use 'n'", "Repeat"),
    (
        KEYED + "SELECT 1 FROM a «JOIN» u ON abs(a.t - u.t) < 5",
        "interval join needs",
        "PRIMARY KEY",
    ),
    (KEYED + "SELECT 1 FROM a «JOIN» u WITHIN 5", "only grows", "PRIMARY KEY"),
    ("SELECT «y» FROM a SEMI JOIN b USING (k)", "no column 'y'", ""),
    ("SELECT 1 FROM a JOIN b ON «x»", "ON", ""),
    ("SELECT 1 FROM a JOIN b ON «sum(x)» > 0", "ON", ""),
    ("SELECT 1 FROM a JOIN (SELECT name AS k FROM names) USING («k»)", "TEXT", "CAST"),
    ("SELECT 1 FROM a JOIN 'b.csv' WITHIN «5»", "needs a time on each side", "WATERMARK"),
    ("SELECT 1 FROM a JOIN p WITHIN «5»", "BIGINT and TIMESTAMP", "Convert"),
    ("SELECT 1 FROM p l JOIN p r WITHIN «5»", "needs a duration", "5 SECONDS"),
    ("SELECT 1 FROM a JOIN b WITHIN «-1»", "cannot be negative", ""),
    (f"SELECT 1 FROM a {TENS} «JOIN» b {HOPS} USING (k)", "different windows", "same bracket"),
    ("SELECT 1 FROM a [SESSION 5]«,» b [SESSION 5]", "RANGE and a SLIDE", "WITHIN"),
    (f"SELECT 1 FROM a «LEFT JOIN» b {TENS} USING (k)", "in no window", "on the result"),
    ("SELECT 1 FROM a [SESSION 5] JOIN b ON «b.t = window_end»", "sessions", "SESSION("),
    ("SELECT 1 FROM (a JOIN b WITHIN 1) «[SESSION 5 SLACK 1]»", "through a join", ""),
    (FOLLOWED + "SELECT x FROM a «LEFT JOIN» f USING (k)", "never does", "EMIT CHANGES"),
]


@pytest.mark.parametrize(("marked", "message", "advice"), ERRORS, ids=[e[0] for e in ERRORS])
def test_refusal(weir, marked, message, advice):
    sql = marked.replace("«", "").replace("»", "")
    lines = weir.command("explain", "-c", STREAMS + sql, status=2).stderr.splitlines()
    at = next(i for i, line in enumerate(lines) if re.fullmatch(r" *\^+", line))
    assert lines[at - 1][lines[at].index("^") : len(lines[at])] == re.search("«(.*)»", marked)[1]
    assert message in lines[0]
    assert advice in "\n".join(lines[at + 1 :])


def test_an_endless_input_may_wait_for_one_that_ends(weir):
    assert "left join" in weir.explain(f"{STREAMS}{FOLLOWED}SELECT x FROM f LEFT JOIN a USING (k)")
