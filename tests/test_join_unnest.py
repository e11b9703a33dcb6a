"""LEFT JOIN UNNEST with a condition, against DuckDB's join to the elements as a table."""

import json
import random

import pytest

from tables import assert_same_rows, duckdb_table, open_duckdb

STREAM = "CREATE STREAM s (id BIGINT, k BIGINT, xs JSON) WITH (path = 's.jsonl');"
UNNEST = "s LEFT JOIN UNNEST(xs) WITH ORDINALITY AS u(x, n) ON"


@pytest.fixture
def batch(weir):
    rng = random.Random(1)
    rows = [
        {"id": i, "k": rng.choice([None, 1, 2]), "xs": rng.choices([None, 0, 1, 2, 3], k=i % 6)}
        for i in range(40)
    ]
    path = weir.write("s.jsonl", "".join(json.dumps(row) + "\n" for row in [*rows, {"id": 40}]))
    database = open_duckdb()
    database.execute(f"CREATE TABLE s AS FROM '{path}'")
    database.execute(
        "CREATE TABLE u AS SELECT id AS owner, unnest(xs) x, generate_subscripts(xs, 1) n FROM s"
    )
    return lambda on: duckdb_table(
        database, f"SELECT id, x, n FROM s LEFT JOIN u ON owner = id AND ({on})"
    )[1:]


def select(on):
    return f"SELECT id, x::BIGINT AS x, n FROM {UNNEST} {on}"


@pytest.mark.parametrize("on", ["x > k", "n = 2 AND x <> 1", "x IS NULL", "k = 1", "false"])
@pytest.mark.parametrize("batch_rows", [1, 4, 1024])
def test_a_row_with_no_match_is_padded_once(weir, batch, on, batch_rows):
    result = weir.run(STREAM + select(on), "--batch-rows", batch_rows)
    assert_same_rows(result.rows, batch(on))
    assert result.reasons == {}
    assert weir.explain(STREAM + select(on)).endswith("state: bounded\n")


def test_an_element_that_fails_is_refused_and_is_no_match(weir, batch):
    result = weir.run(STREAM + select("6 / x::BIGINT > 2"), "--on-error", "skip", status=None)
    assert_same_rows(result.rows, batch("x IN (1, 2)"))
    zeros = weir.read("s.jsonl").count("[0") + weir.read("s.jsonl").count(", 0")
    assert result.reasons == {"error": zeros}


def test_joins_that_differ_only_in_their_conditions_stay_apart(weir, batch):
    conditions = ["x IS NULL", "n IS NULL", "x > 1", "x > 2"]
    sql = " UNION ALL ".join(map(select, conditions))
    assert_same_rows(weir.rows(STREAM + sql), [row for on in conditions for row in batch(on)])


@pytest.mark.usefixtures("batch")
def test_a_subquery_in_the_condition_is_refused(weir):
    result = weir.run(STREAM + select("n IN (SELECT k FROM s)"), status=2)
    assert "cannot hold a subquery" in result.stderr
