"""Spellings from PostgreSQL, DuckDB and Flink, nested values, and the names of results."""

import json

import pytest

ORDERS = [
    {"id": 1, "tags": ["x", "y"], "sizes": [9, 10], "items": [{"sku": "a", "n": 2}]},
    {"id": 2, "tags": ["x", None], "sizes": [1.5], "items": [{"sku": "a", "n": 3}]},
]
NOON = 1709294400  # 2024-03-01 12:00


@pytest.fixture
def weir(weir):
    weir.write("orders.jsonl", "".join(json.dumps(order) + "\n" for order in ORDERS))
    weir.write("n.csv", "n\n" + "".join(f"{n}\n" for n in range(1, 2001)))
    return weir


def words(weir, sql):
    return [",".join(cell or "" for cell in row) for row in weir.rows(sql)]


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("INTERVAL -5 MINUTE", "-00:05:00"),
        ("TIMESTAMP '2024-03-01' + INTERVAL +2 HOURS", "2024-03-01T02:00:00Z"),
        ("interval -5 FROM (VALUES (7)) t(interval)", "2"),
        ("INTERVAL '100' DAY(3)", "100 days"),
        ("TIMESTAMP(3) '2024-03-01 12:00:00.5'", "2024-03-01T12:00:00.500Z"),
        ("TIMESTAMP(3) WITH TIME ZONE '2024-03-01 12:00+01'", "2024-03-01T11:00:00Z"),
        ("DECIMAL(4, 2) '1.005'", "1.01"),
        ("'1.23456789012'::NUMERIC", "1.23456789012"),
        ("1.5::DOUBLE::NUMERIC", "1.500000000"),
        ("-9223372036854775808 / 2", "-4611686018427387904"),
        ("array_length('[4, 5]')", "2"),
        ("max_by(n, -n) + min_by(n, -n) + argmax(n, n) + argmin(n, n) FROM 'n.csv'", "4002"),
        ("any_value(n) + mean(n) + quantile_cont(n, 0) FROM 'n.csv'", "1002.5"),
        ("every(n > 1) FROM 'n.csv'", "false"),
        ("concat(listagg(n, '-'), list(n), json_agg(n)) FROM 'n.csv' WHERE n < 3", "1-2[1,2][1,2]"),
    ],
)
def test_spellings(weir, expression, value):
    assert weir.rows(f"SELECT {expression}") == [(value,)]


def test_a_range_in_weeks_starts_on_monday(weir):
    sql = """SELECT window_start FROM (VALUES (DATE '2024-03-01')) t(d)
             [RANGE 1 WEEK SLIDE 7 DAYS WATTR d TIME ZONE 'UTC']"""
    assert weir.rows(sql) == [("2024-02-26",)]


def test_repeated_names_are_made_distinct(weir):
    sql = (
        """SELECT count(*), count(n) - 1 AS "COUNT", 3, 4, 5 AS a, 6 AS a, 7 AS a_1 FROM 'n.csv'"""
    )
    names = ("count", "COUNT_1", "?column?", "?column?_1", "a", "a_2", "a_1")
    values = dict(zip(names, (2000, 1999, 3, 4, 5, 6, 7), strict=True))
    assert weir.run(sql, "-f", "jsonl").objects == [values]
    weir.run(f"CREATE SINK o WITH (path = 'o.csv') AS {sql}")
    assert weir.run("SELECT * FROM 'o.csv'", "-f", "jsonl").objects == [values]


def test_the_most_columns_can_all_have_one_name(weir):
    assert len(set(weir.run("SELECT " + ", ".join(["1 AS a"] * 4096)).header)) == 4096


@pytest.mark.parametrize("batch_rows", [1, 1024])
def test_an_argument_is_drawn_once(weir, batch_rows):
    sql = """CREATE FUNCTION zero(r) AS r - r;
        CREATE FUNCTION never(r) AS r < 0.5 AND r >= 0.5;
        CREATE FUNCTION even(r) AS sum(r) - sum(r + 0);
        SELECT max(abs(zero(random()))), even(random()), count(DISTINCT random()),
          count(*) FILTER (WHERE random() = random()), round(avg(random()), 1)
        FROM 'n.csv' WHERE NOT never(random())"""
    assert weir.rows(sql, "--batch-rows", batch_rows) == [("0.0", "0.0", "2000", "0", "0.5")]


TAGS = "'orders.jsonl' CROSS JOIN UNNEST(tags) AS t(x)"
ITEMS = "SELECT x FROM 'orders.jsonl' CROSS JOIN UNNEST(items) AS t(x)"


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (f"SELECT id, x FROM {TAGS}", "1,x 1,y 2,x 2,"),
        (f"SELECT t.*, id FROM {TAGS} WHERE x IS NOT NULL", "x,1 y,1 x,2"),
        (f"SELECT x, count(*) FROM {TAGS} GROUP BY x ORDER BY x::TEXT", "x,2 y,1 ,1"),
        (f"SELECT * FROM (SELECT x::TEXT AS x FROM {TAGS}) ORDER BY x", "x x y "),
        (f"SELECT to_json(x), x::JSON FROM {TAGS} LIMIT 1", '"x","x"'),
        (
            f"SELECT count(*) FROM (SELECT x FROM {TAGS} UNION ALL SELECT chr(120)) WHERE x = 'x'",
            "3",
        ),
        (
            "SELECT sum(x), count(*) FILTER (WHERE x > 9) FROM 'orders.jsonl', UNNEST(sizes) x",
            "20.5,1",
        ),
        (f"SELECT x.sku, sum(x.n) FROM (SELECT * FROM ({ITEMS})) GROUP BY 1", "a,5.0"),
        (f"SELECT sum((x->'n') + 0) FROM ({ITEMS} UNION ALL {ITEMS})", "10.0"),
        ("SELECT y FROM UNNEST('[[1, 2], [3]]') AS x CROSS JOIN UNNEST(x) AS y", "1 2 3"),
    ],
)
def test_an_element_is_read_like_a_path(weir, sql, expected):
    assert words(weir, sql) == expected.split(" ")


def write_events(weir, times):
    weir.write("e.jsonl", "".join(json.dumps({"e": {"t": t}}) + "\n" for t in times))


@pytest.mark.parametrize(
    ("spell", "time"),
    [
        (lambda s: f"2024-03-01T12:{s // 60:02}:{s % 60:02}Z", "e.t"),
        (lambda s: NOON + s + 0.25, "e.t"),
        (lambda s: (NOON + s) * 10**3, "e.t"),
        (lambda s: str((NOON + s) * 10**6), "e.t"),
        (lambda s: (NOON + s) * 10**9, "e.t"),
        (lambda s: s, f"to_timestamp(e.t + {NOON})"),
    ],
)
def test_a_window_takes_its_time_from_a_path_or_an_expression(weir, spell, time):
    write_events(weir, [*map(spell, (0, 59, 70, 30)), None])
    result = weir.run(
        "SELECT minute(window_end), count(*) FROM 'e.jsonl' "
        f"[RANGE 1 MINUTE SLIDE 1 MINUTE WATTR {time} SLACK 5 SECONDS]"
    )
    assert result.rows == [("1", "2"), ("2", "1")]
    assert result.reasons == {"late": 1, "no_time": 1}
    sql = f"SELECT count(*) FROM TUMBLE('e.jsonl', {time}, 1 MINUTE) GROUP BY window_end"
    assert weir.rows(sql) == [("3",), ("1",)]


def test_a_path_is_a_number_if_the_lengths_are(weir):
    write_events(weir, [1, 9, 10])
    sql = "SELECT window_end, count(*) FROM 'e.jsonl' [RANGE {0} SLIDE {0} WATTR e.t]"
    assert words(weir, sql.format(10)) == words(weir, sql.format("'10'")) == ["10,2", "20,1"]
    assert "epoch_ms()" in weir.run(sql.format("1 MINUTE"), status=1).stderr


@pytest.mark.parametrize("slack", ["", "SLACK 0"])
def test_a_discarded_row_needs_no_time(weir, slack):
    write_events(weir, [1, "never", 2])
    sql = f"SELECT count(*) FROM 'e.jsonl' [SESSION 5 WATTR e.t {slack}]"
    assert weir.rows(sql + " WHERE e.t <> 'never'") == [("2",)]
    assert "'never'" in weir.run(sql, status=1).stderr


def test_windows_on_a_path_close_as_the_pipe_runs(weir):
    with weir.live("SELECT count(*) FROM stdin [RANGE 10 SLIDE 10 WATTR e.t SLACK 1]") as live:
        live.send('{"e":{"t":1}}', '{"e":{"t":9}}', '{"e":{"t":11}}')
        assert live.receive(2) == ["count", "2"]


def test_a_limit_on_groups_says_why_it_waits(weir):
    sql = "SELECT k, sum(v) FROM stdin [PARTITION BY k ROWS 1 SLIDE 1] LIMIT 1"
    result = weir.run(sql, stdin="k,v\nb,1\na,2\n")
    assert result.rows == [("a", "2")]
    assert "order of their keys" in result.stderr
