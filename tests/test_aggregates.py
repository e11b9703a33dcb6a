"""Every aggregate against DuckDB, and the rules of docs/aggregates.md that it does not share."""

import json
import random
from datetime import datetime, timedelta

import pytest

from tables import assert_same_rows, duckdb_table, open_duckdb

COLUMNS = """n BIGINT, ts TIMESTAMP, k BIGINT, i BIGINT, x DOUBLE, m DECIMAL(12,2), s TEXT,
    b BOOLEAN, t TIMESTAMP, d DATE"""
STREAM = f"CREATE STREAM s ({COLUMNS}, WATERMARK FOR ts SLACK 1 MINUTE) WITH (path = 'in.csv');"
NUMBERS = ("i", "x", "m")
ALL = (*NUMBERS, "s", "b", "t", "d")
SPREADS = ("stddev", "stddev_samp", "stddev_pop", "variance", "var_samp", "var_pop")


def same(*calls):
    return [(call, call) for call in calls]


def picks(name, columns):
    return [
        (f"{name}({c})", f"{name}({c} ORDER BY ts, n) FILTER (WHERE {c} IS NOT NULL)")
        for c in columns
    ]


# Each call as Weir and as DuckDB spell it.
FAMILIES = {
    "counts": same("count(*)", *(f"count({d}{c})" for c in ALL for d in ("", "DISTINCT "))),
    "sums": same(
        *(f"{f}({d}{c})" for f in ("sum", "avg") for c in NUMBERS for d in ("", "DISTINCT "))
    ),
    "extremes": same(
        "bool_and(b)", "bool_or(b)", *(f"{f}({c})" for f in ("min", "max") for c in ALL)
    ),
    "spreads": [
        *same("stddev(DISTINCT m)", *(f"{f}({c})" for f in SPREADS for c in NUMBERS)),
        ("corr(i, x)", "nullif(corr(i, x), 'nan')"),
    ],
    "quantiles": [
        *same("median(i)", "median(x)", "median(DISTINCT i)", "median(t)"),
        ("median(m)", "median(m::DOUBLE)"),
        *(
            (
                f"percentile_cont({f}) WITHIN GROUP (ORDER BY x {o})",
                f"quantile_cont(x, {q}::DOUBLE)",
            )
            for f, o, q in ((0, "", 0), (0.95, "", 0.95), (1, "", 1), (0.25, "DESC", 0.75))
        ),
    ],
    "picks": [
        *picks("first", ALL),
        *picks("last", ALL),
        (
            "first(s ORDER BY i DESC)",
            "first(s ORDER BY i DESC NULLS FIRST, ts, n) FILTER (WHERE s IS NOT NULL)",
        ),
        *(
            (
                f"{f}({c}, {by})",
                f"first({c} ORDER BY {by} {way}, ts, n) FILTER (WHERE {c} IS NOT NULL"
                f" AND {by} IS NOT NULL)",
            )
            for f, way in (("arg_min", "ASC"), ("arg_max", "DESC"))
            for c, by in (("s", "i"), ("x", "s"), ("i", "m"), ("t", "x"))
        ),
    ],
    "lists": [
        ("string_agg(s, '; ')", "string_agg(s, '; ' ORDER BY n)"),
        ("string_agg(i, '' ORDER BY x)", "string_agg(i, '' ORDER BY x, n)"),
        *same("string_agg(DISTINCT s, ',' ORDER BY s DESC)"),
        *((f"array_agg({c})", f"to_json(array_agg({c} ORDER BY n))") for c in "ixsbd"),
        ("array_agg(DISTINCT i ORDER BY i)", "to_json(array_agg(DISTINCT i ORDER BY i))"),
    ],
    "filters": same(
        "count(*) FILTER (WHERE b)",
        "sum(i) FILTER (WHERE x > 0)",
        "count(DISTINCT s) FILTER (WHERE NOT b)",
        "median(x) FILTER (WHERE i > 1000000)",
    ),
}

# Weir's FROM, DuckDB's FROM, and the keys.
GROUPINGS = {
    "whole": ("s", "s", ""),
    "keys": ("s", "s", "k"),
    "hop": (
        "s [RANGE 30 SECONDS SLIDE 10 SECONDS]",
        """(SELECT *, time_bucket(INTERVAL 10 SECOND, ts) + to_seconds(10 * step) AS window_end
            FROM s, range(1, 4) AS steps(step))""",
        "window_end, k",
    ),
    "session": (
        "s [SESSION 5 SECONDS]",
        """(SELECT *, max(ts) OVER (PARTITION BY k, run) + INTERVAL 5 SECOND AS window_end
            FROM (SELECT *, count_if(starts) OVER (PARTITION BY k ORDER BY ts, n) AS run
                  FROM (SELECT *, ts - lag(ts, 1, TIMESTAMP '2000-01-01')
                            OVER (PARTITION BY k ORDER BY ts, n) >= INTERVAL 5 SECOND AS starts
                        FROM s)))""",
        "window_end, k",
    ),
}


def random_rows(count):
    chance = random.Random(1)
    start = datetime(2024, 3, 1)
    for n in range(count):
        values = [
            chance.randint(-20, 20),
            chance.randint(-500, 500) / 7,
            f"{chance.randint(-9999, 9999) / 100:.2f}",
            chance.choice("aZé") * chance.randint(1, 20),
            str(chance.random() < 0.8).lower(),
            start + timedelta(milliseconds=chance.randrange(10**9)),
            start.date() + timedelta(days=chance.randint(-30, 30)),
        ]
        ts = start + timedelta(seconds=n // 8 + chance.randint(0, 20))
        key = int(chance.expovariate(0.4))
        yield [n, ts, key, *("" if chance.random() < 0.15 else value for value in values)]


@pytest.fixture(scope="module")
def lines():
    return ["n,ts,k,i,x,m,s,b,t,d", *(",".join(map(str, row)) for row in random_rows(1500))]


@pytest.mark.threaded
@pytest.mark.parametrize("grouping", GROUPINGS)
@pytest.mark.parametrize("family", FAMILIES)
def test_results_match_duckdb(weir, lines, family, grouping):
    path = weir.write("in.csv", "\n".join(lines) + "\n")
    *sources, keys = GROUPINGS[grouping]
    form = f"SELECT {keys}, {{}} FROM {{}} GROUP BY {keys}" if keys else "SELECT {} FROM {}"
    ours, theirs = (
        form.format(", ".join(calls), source)
        for calls, source in zip(zip(*FAMILIES[family], strict=True), sources, strict=True)
    )
    database = open_duckdb().execute(f"CREATE TABLE s ({COLUMNS}); COPY s FROM '{path}' (HEADER)")
    expected = duckdb_table(database, theirs)[1:]
    for threads, batch_rows in ((1, 2048), (3, 7)):
        got = weir.rows(STREAM + ours, "--threads", threads, "--batch-rows", batch_rows)
        assert_same_rows(got, expected)


def test_no_rows_give_zero_or_null(weir):
    weir.write("in.csv", "n,ts,k,i,x,m,s,b,t,d\n")
    calls = [call for family in FAMILIES.values() for call, _ in family]
    rows = weir.rows(f"{STREAM} SELECT {', '.join(calls)} FROM s")
    assert rows == [tuple("0" if call.startswith("count") else None for call in calls)]


def test_a_sum_out_of_range_fails_its_own_group(weir):
    most = 2**63 - 1
    weir.write("in.csv", f"k,v\na,{most}\na,{most}\na,-{most}\nb,{most}\nb,1\n")
    sql = "SELECT k, sum(v) FROM 'in.csv' GROUP BY k"
    assert "sum is out of range for BIGINT" in weir.run(sql, status=1).stderr
    skipping = weir.run(sql, "--on-error", "skip")
    assert (skipping.rows, skipping.reasons) == ([("a", str(most))], {"error": 1})


def test_intervals_and_times(weir):
    weir.write("in.csv", "a,b\n2024-01-01,2024-01-02\n2024-01-02,2024-01-04\n")
    rows = weir.rows("""
        CREATE STREAM s (a TIMESTAMP, b TIMESTAMP, took AS b - a) WITH (path = 'in.csv');
        SELECT sum(took), avg(took), median(took), max(took), avg(a) FROM s""")
    half = "1 day 12:00:00"
    assert rows == [("3 days", half, half, "2 days", "2024-01-01T12:00:00Z")]


def test_a_json_path_takes_the_type_that_the_function_needs(weir):
    docs = [{"v": 9, "ok": True}, {"v": 10, "ok": False}, {}]
    weir.write("in.jsonl", "".join(json.dumps({"a": doc}) + "\n" for doc in docs))
    calls = "sum(a.v), median(a.v), max(a.v::BIGINT), bool_or(a.ok), count(a.v), array_agg(a.v)"
    rows = weir.rows(f"SELECT {calls} FROM 'in.jsonl'")
    assert rows == [("19.0", "9.5", "10", "true", "2", '["9","10",null]')]
    for call in ("max(a.v)", "arg_min(1, a.v)"):
        assert "Add a cast" in weir.run(f"SELECT {call} FROM 'in.jsonl'", status=2).stderr


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("sum(s)", "sum needs a number or an INTERVAL, not TEXT"),
        ("stddev(t)", "stddev needs a number, not TIMESTAMP"),
        ("arg_max(i)", "Write arg_max(x, by)"),
        ("percentile_cont(95) WITHIN GROUP (ORDER BY x)", "a constant from 0 to 1"),
        ("percentile_cont(x) WITHIN GROUP (ORDER BY x)", "a constant from 0 to 1"),
        ("approx_quantile(x)", "cannot take 1 argument"),
        ("medain(x)", "median"),
    ],
)
def test_a_bad_call_is_explained(weir, call, message):
    weir.write("in.csv", "n,ts,k,i,x,m,s,b,t,d\n")
    assert message in weir.run(f"{STREAM} SELECT {call} FROM s", status=2).stderr
