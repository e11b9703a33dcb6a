"""Comparisons with a subquery whose value changes."""

import json

import pytest

from harness import parse_csv
from tables import assert_same_rows, duckdb_table, fold

from . import changing, random_examples
from .test_cql import check, random_stream, random_window
from .trial import random_settings

# What is compared, and with what. {1} stands for the subquery's rows.
SIDES = [
    ("v", "(SELECT avg(v) FROM {1} y)"),
    ("v", "(SELECT avg(v) FROM {1} y WHERE y.k = x.k)"),
    ("v", "(SELECT min(v) FROM {1} y WHERE y.k IS NOT DISTINCT FROM x.k)"),
    ("v", "(SELECT count(*) FROM {1} y WHERE y.k = x.k)"),
    ("v + 1", "(SELECT max(v) FROM {1} y HAVING count(*) > 2)"),
    ("v", "0.5 * (SELECT sum(v) FROM {1} y)"),
    ("v", "coalesce((SELECT max(v) FROM {1} y WHERE y.k = x.k), 2)"),
    ("v", "(SELECT v FROM {1} y WHERE v IS NOT NULL ORDER BY v LIMIT 1)"),
    ("k", "(SELECT max(k) FROM {1} y WHERE y.v = x.v)"),
]


def random_query(rng) -> str:
    sides = rng.sample(rng.choice(SIDES), 2)
    condition = f" {rng.choice(['<', '<=', '>', '>='])} ".join(sides)
    return f"SELECT {rng.choice(['k, v', 't', 'count(*) AS n'])} FROM {{0}} x WHERE {condition}"


@random_examples
def test_at_each_instant(weir, database, rng):
    streams = [random_stream(rng, "a"), random_stream(rng, "b")]
    for stream in streams:
        del stream.rows[8:]  # DuckDB is asked at every instant
    windows = [random_window(rng, streams[0]), random_window(rng, rng.choice(streams))]
    check(weir, database, rng, random_query(rng), windows)


@random_examples
def test_sum_of_changes(weir, database, rng):
    source = rng.choice([changing.growing, changing.delta, changing.upserts])(rng, 30)
    query = random_query(rng).format("s", "s")
    script = f"{source.declare(weir)} {query} EMIT CHANGES"
    source.load(database, weir)
    expected = duckdb_table(database, query)[1:]
    for setting in random_settings(rng):
        assert_same_rows(fold(parse_csv(weir.run(script, *setting).stdout))[1:], expected)


STREAM = """CREATE STREAM s (t BIGINT, k BIGINT, v DOUBLE, WATERMARK FOR t SLACK 0)
            WITH (path = 's.csv');"""


@pytest.mark.parametrize(("value", "threshold"), SIDES)
def test_planned_as_a_threshold(weir, value, threshold):
    weir.write("s.csv", "t,k,v\n")
    query = f"SELECT t FROM {{0}} x WHERE {value} > {threshold}".format(*["s [RANGE 9]"] * 2)
    assert " threshold " in weir.explain(STREAM + query)


@pytest.mark.parametrize("batch_rows", [1, 2048])
def test_only_rows_that_cross_are_given(weir, batch_rows):
    weir.write("s.csv", "t,k,v\n" + "".join(f"{t},0,{t}\n" for t in range(400)))
    query = "SELECT v FROM s [RANGE 200] WHERE v > (SELECT avg(v) FROM s [RANGE 200])"
    weir.run(STREAM + query, "--batch-rows", batch_rows, "--stats", "stats.json")
    operators = json.loads(weir.read("stats.json"))["operators"]
    [given] = [op["rows_out"] for op in operators if op["name"] == "threshold"]
    assert given <= 4 * 400


def test_nan_is_greatest_and_zeros_are_equal(weir):
    weir.write("s.csv", "t,k,v\n1,0,-0.0\n2,0,0.0\n3,0,NaN\n4,0,Infinity\n5,0,\n")
    query = STREAM + "ISTREAM(SELECT t FROM s [RANGE UNBOUNDED] WHERE v {} (SELECT {}(v) FROM s))"
    assert weir.rows(query.format(">", "min")) == [("3", "3"), ("4", "4")]
    assert weir.rows(query.format(">=", "max")) == [("1", "1"), ("2", "2"), ("3", "3")]


@pytest.mark.parametrize(
    "condition",
    [
        "1 / (t - 2) > (SELECT min(v) FROM s [NOW] y WHERE y.k = x.k)",
        "v > 1 / (SELECT max(t) - 2 FROM s [NOW] y WHERE y.k = x.k)",
    ],
)
def test_a_value_fails_only_in_a_pair(weir, condition):
    script = f"{STREAM} SELECT t FROM s [NOW] x WHERE {condition}"
    weir.write("s.csv", "t,k,v\n1,0,1\n2,,1\n")
    assert weir.run(script).rejects == []
    weir.write("s.csv", "t,k,v\n1,0,1\n2,0,1\n")
    assert "division by zero" in weir.run(script, status=1).stderr


def test_state_ttl_frees_keys(weir):
    def peak(count):
        weir.write("s.csv", "t,k,v\n" + "".join(f"{t},{t // 4},{t % 4}\n" for t in range(count)))
        query = """SET state_ttl = 100;
            SELECT t FROM s WHERE v > (SELECT avg(v) FROM s y WHERE y.k = s.k) EMIT CHANGES"""
        options = ["--stats", "stats.json", "--threads", 1, "--batch-rows", 16]
        result = weir.run(STREAM + query, *options)
        assert len(fold(parse_csv(result.stdout))[1:]) == count // 2
        return json.loads(weir.read("stats.json"))["peak_state_bytes"]

    assert peak(24_000) < 1.5 * peak(8_000)
