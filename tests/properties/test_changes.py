"""The sum of a query's changes is its batch answer, and no change takes back what was not given."""

from itertools import pairwise
from random import Random

from tables import duckdb_table

from . import changing, one_in, random_examples
from .test_ranking import CHANGING, check, random_size
from .test_windows import start
from .trial import random_settings

# In Weir's SQL, then in DuckDB's if that differs, where {ties} is the order of arrival.
NUMBERS = ["v", "x", "v::DECIMAL(30,2) * 1000000000000000000", "v::DOUBLE / 3"]
UNORDERED = [
    *(f"{f}({{d}}{n})" for f in ("count", "sum", "avg", "min", "max") for n in NUMBERS),
    *(f"{f}({{d}}v::DOUBLE / 3)" for f in ("median", "stddev", "var_pop")),
    *(f"{f}({{d}}k)" for f in ("count", "min", "max")),
    *(f"{f}({{d}}v > 0)" for f in ("bool_and", "bool_or")),
    "count(*)",
    "median({d}v)",
    "max({d}to_timestamp(v))",
]
SPELLED = [
    ("percentile_cont({d}v, 0.3)", "quantile_cont({d}v, 0.3)", ""),
    ("corr(v, id)", "corr(v, id)", ""),
    ("sum({d}v * INTERVAL '1' SECOND)", "sum({d}v)", ""),
    ("first(k)", "first(k ORDER BY {ties})", "k IS NOT NULL"),
    ("last(v)", "last(v ORDER BY {ties})", "v IS NOT NULL"),
    ("first(id ORDER BY v DESC)", "first(id ORDER BY v DESC NULLS FIRST, {ties})", ""),
    ("arg_min(k, v)", "first(k ORDER BY v, {ties})", "k IS NOT NULL AND v IS NOT NULL"),
    ("arg_max(v, k)", "first(v ORDER BY k DESC, {ties})", "k IS NOT NULL AND v IS NOT NULL"),
    ("string_agg(k, '/')", "string_agg(k, '/' ORDER BY {ties})", ""),
    ("string_agg(DISTINCT k ORDER BY k DESC)", "string_agg(DISTINCT k ORDER BY k DESC)", ""),
    ("array_agg(v ORDER BY k)", "list(v ORDER BY k, {ties})", ""),
]


def random_call(rng, ties):
    """For Weir, then for DuckDB."""
    ours, theirs, needs = rng.choice(SPELLED) if one_in(rng, 2) else [rng.choice(UNORDERED)] * 3
    chosen = [rng.choice(["v > 0", "k <> 'a'"])] * one_in(rng, 4)
    distinct = "DISTINCT " * one_in(rng, 3)

    def spell(call, conditions):
        call = call.format(d=distinct, ties=ties)
        return call + (f" FILTER (WHERE {' AND '.join(conditions)})" if conditions else "")

    mine = spell(ours, chosen)
    batch = spell(theirs, chosen + [needs] * (needs not in ("", ours)))
    if "INTERVAL" in ours:
        return f"extract(epoch FROM {mine})::BIGINT", batch
    if ours.startswith("corr"):  # DuckDB's is NaN where there is none
        return f"round({mine}, 6)", f"round(nullif({batch}, 'NaN'), 6)"
    if "DECIMAL" in ours:
        return f"{mine}::DOUBLE", f"{batch}::DOUBLE"
    return mine, f"to_json({batch})" if ours.startswith("array") else batch


def random_input(weir, database, rng):
    source = rng.choice([changing.unique, *CHANGING])(Random(rng.random()), random_size(rng))
    source.load(database, weir)
    return source


@random_examples
def test_every_aggregate(weir, database, rng):
    source = random_input(weir, database, rng)
    keys = rng.sample(["k", "x", "id % 3"], rng.randint(0, 2))
    calls = [random_call(rng, source.ties) for _ in range(6)]

    def query(side):
        items = [*keys, *(call[side] for call in calls)]
        named = ", ".join(f"{item} AS c{n}" for n, item in enumerate(items))
        return f"SELECT {named} FROM s" + (f" GROUP BY {', '.join(keys)}" if keys else "")

    table = duckdb_table(database, query(1))
    check(weir, rng, source.declare(weir) + query(0), table, not one_in(rng, 4))


# Each gives k and v, from rows that have them.
STEPS = [
    "SELECT k, sum(v) AS v FROM {} GROUP BY k",
    "SELECT min(k) AS k, count(*) AS v FROM {} GROUP BY v",
    "SELECT max(k) AS k, count(DISTINCT v) AS v FROM {}",
    "SELECT k, max(v) AS v FROM {} GROUP BY k HAVING count(*) % 2 = 1",
    "SELECT DISTINCT k, v % 3 AS v FROM {}",
    "SELECT k, v + 1 AS v FROM {} WHERE v <> 2",
    "SELECT k, v FROM {0} UNION ALL SELECT k, count(v) FROM {0} GROUP BY k",
    "SELECT k, v FROM {} ORDER BY v DESC NULLS LAST, k LIMIT 3",
    "SELECT k, v FROM {} ORDER BY k, v LIMIT 4 OFFSET 1",
    "SELECT k, v FROM {} ORDER BY v",
]


@random_examples
def test_stacked_queries(weir, database, rng):
    source = random_input(weir, database, rng)
    names = ["s", *(f"q{n}" for n in range(rng.randint(1, 4)))]
    steps = [f"{b} AS ({rng.choice(STEPS).format(a)})" for a, b in pairwise(names)]
    query = f"WITH {', '.join(steps)} SELECT k, v FROM {names[-1]}"
    check(
        weir, rng, source.declare(weir) + query, duckdb_table(database, query), not one_in(rng, 4)
    )


@random_examples
def test_windows_end_as_they_would_have(weir, database, rng):
    trial, query = start(
        weir, database, rng, rng.choice(["tumble", "hop", "cumulate", "days", "session", "rows"])
    )
    trial.expect(query.duckdb())
    trial.run(query.weir() + " EMIT CHANGES", random_settings(rng))
