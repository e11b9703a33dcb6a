"""Top-N, deduplication and changing inputs, as final rows and as the sum of their changes."""

from random import Random

import pytest

from harness import parse_csv
from tables import assert_same_rows, duckdb_table, fold

from . import changing, one_in, random_examples
from .trial import random_settings

CHANGING = [changing.delta, changing.upserts, changing.keyed_delta, changing.debezium]
CONDITIONS = [
    "{r} = 1",
    "{r} <= {n}",
    "{n} > {r}",
    "{r} = {n}",
    "{r} BETWEEN 2 AND {n}",
    "{r} IN (1, {n})",
    "({r} = 1 OR {r} = {n})",
    "{r} <= {n} AND v > 0",
]


def check(weir, rng, script, table, emits_changes, late=0):
    for setting in random_settings(rng):
        text = script + (" EMIT CHANGES" if emits_changes else "")
        result = weir.run(text, *setting)
        header, *rows = (
            fold(parse_csv(result.stdout)) if emits_changes else parse_csv(result.stdout)
        )
        try:
            assert header == table[0]
            assert_same_rows(rows, table[1:])
            assert result.reasons == ({"late": late} if late else {})
        except AssertionError as failure:
            raise AssertionError(f"{failure}\n\n{text}\n\n{weir.folder}: {setting}") from None


def random_order(rng, columns):
    terms = rng.sample(columns, rng.randint(1, 2))
    return [
        f"{c} {rng.choice(['ASC', 'DESC'])} NULLS {rng.choice(['LAST', 'FIRST'])}" for c in terms
    ]


def random_top(rng, rows, columns, partition, order, ties):
    """The query for Weir, then for DuckDB, whose row_number must be told how to break ties."""
    functions = rng.sample(["row_number", "rank", "dense_rank"], 2 if one_in(rng, 5) else 1)
    shown = rng.sample(columns, rng.randint(1, len(columns))) + functions[rng.randint(0, 1) :]
    condition = rng.choice(CONDITIONS).format(r=functions[0], n=rng.choice([1, 2, 3, 5, 40]))
    window = ("PARTITION BY " + ", ".join(partition) if partition else "") + " ORDER BY "

    def query(rows, tie_terms):
        calls = [
            f"{f}() OVER ({window}{', '.join(order + tie_terms * (f == 'row_number'))}) AS {f}"
            for f in functions
        ]
        inner = f"SELECT *, {', '.join(calls)} FROM {rows}"
        return f"SELECT {', '.join(shown)} FROM ({inner}) WHERE {condition}"

    return query(rows[0], []), query(rows[1], [ties])


def random_size(rng):
    return rng.choice([5, 40, 300])


@random_examples
def test_top_of_a_stream(weir, database, rng):
    source = changing.growing(Random(rng.random()), random_size(rng))
    partition = rng.sample(["k", "id", "t"], rng.randint(0, 2))
    order = random_order(rng, ["v", "x", "k", "t"])
    is_judged = "t" in partition or order[0].startswith("t ")
    ours, batch = random_top(rng, ["s", "s"], list(changing.COLUMNS), partition, order, "place")
    source.load(database, weir, is_judged)
    late = len(source.late) * is_judged
    check(
        weir, rng, source.declare(weir) + ours, duckdb_table(database, batch), one_in(rng, 2), late
    )


@random_examples
def test_deduplication_under_a_window(weir, database, rng):
    source = changing.growing(Random(rng.random()), random_size(rng))
    once = f"SELECT * FROM s QUALIFY row_number() OVER (PARTITION BY {rng.choice(['id', 'id, t'])}"
    ours = (
        f"SELECT window_start, sum(v) AS v FROM ({once} ORDER BY t) = 1) [RANGE 4 SLIDE 4 WATTR t]"
    )
    batch = f"""SELECT floor(t / 4)::BIGINT * 4 AS window_start, sum(v) AS v
        FROM ({once} ORDER BY t, place) = 1) GROUP BY 1"""
    source.load(database, weir, without_late=True)
    table = duckdb_table(database, batch)
    check(weir, rng, source.declare(weir) + ours, table, one_in(rng, 4), len(source.late))


@random_examples
def test_top_of_groups(weir, database, rng):
    source = changing.growing(Random(rng.random()), random_size(rng))
    partition = rng.choice([[], ["t"], ["t", "k"]])
    keys = ", ".join(["t", "k", "id"] if partition else ["k", "id"])
    groups = f"(SELECT {keys}, count(*) AS n, sum(v) AS v FROM s GROUP BY {keys})"
    order = random_order(rng, ["n", "v"])
    ours, batch = random_top(rng, [groups] * 2, ["k", "id", "n", "v"], partition, order, keys)
    source.load(database, weir, bool(partition))
    late = len(source.late) * bool(partition)
    check(
        weir, rng, source.declare(weir) + ours, duckdb_table(database, batch), one_in(rng, 2), late
    )


@random_examples
def test_top_of_changing_rows(weir, database, rng):
    source = rng.choice(CHANGING)(Random(rng.random()), random_size(rng))
    partition = rng.sample(["k", "x"], rng.randint(0, 2))
    order = random_order(rng, ["v", "x", "k"])
    ours, batch = random_top(rng, ["s", "s"], list(changing.COLUMNS), partition, order, source.ties)
    source.load(database, weir)
    check(weir, rng, source.declare(weir) + ours, duckdb_table(database, batch), not one_in(rng, 4))


@pytest.mark.parametrize("kind", ["STREAM", "TABLE"])
@random_examples
def test_an_input_is_the_table_that_it_stands_for(weir, database, kind, rng):
    source = rng.choice([*CHANGING, changing.unique])(Random(rng.random()), random_size(rng))
    shown = ", ".join(rng.sample(list(changing.COLUMNS), rng.randint(1, 5)))
    query = f"SELECT {shown} FROM s" + rng.choice(["", " WHERE v > 0", " WHERE id > 1"])
    source.load(database, weir)
    table = duckdb_table(database, query)
    check(weir, rng, source.declare(weir, kind) + query, table, one_in(rng, 2))


@random_examples
def test_top_of_each_window(weir, database, rng):
    source = changing.growing(Random(rng.random()), random_size(rng))
    size, slide = rng.choice([(4, 4), (6, 2), (2, 5)])
    ours = f"(SELECT *, window_end AS w FROM s [RANGE {size} SLIDE {slide}])"
    starts = f"generate_series(-20, 400, {slide}) AS windows(start)"
    batch = f"(SELECT s.*, start + {size} AS w FROM s, {starts} WHERE start <= t AND t < w)"
    partition, order = rng.choice([["w"], ["k", "w"]]), random_order(rng, ["v", "x", "t"])
    ours, batch = random_top(rng, [ours, batch], ["id", "w", "v"], partition, order, "place")
    source.constraint = ", WATERMARK FOR t SLACK 9"  # so that no row is late
    source.load(database, weir)
    check(weir, rng, source.declare(weir) + ours, duckdb_table(database, batch), one_in(rng, 2))
