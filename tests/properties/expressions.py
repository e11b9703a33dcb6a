"""Random conditions and aggregates. Conditions read the same in Weir and in DuckDB."""

from dataclasses import dataclass

from . import one_in

CONDITIONS = [
    "v > 5",
    "k <> 'a'",
    "b",
    "x < 60 OR g = 0",
    "k IS NULL OR k LIKE 'a%'",
    "v % 3 <> 1",
    "g IN (-1, 1)",
    "NOT (d BETWEEN 10 AND 40)",
    "t IS NOT NULL",
    "id % 7 = 3",
]
NUMBERS = ["v", "x", "d", "v * g", "coalesce(x, 1) + v"]
ORDERED = [*NUMBERS, "k", "t", "note"]

# Each function, and the arguments that it is tried with.
PLAIN_AGGREGATES = {
    "count": [*ORDERED, "b"],
    "sum": NUMBERS,
    "min": ORDERED,
    "max": ORDERED,
    "avg": NUMBERS,
    "stddev": NUMBERS,
    "stddev_pop": NUMBERS,
    "variance": NUMBERS,
    "var_pop": NUMBERS,
    "median": ["v", "x"],
    "bool_and": ["b", "v > 0"],
    "bool_or": ["b", "v > 40"],
}
OTHER_AGGREGATES = [
    "count(*)",
    "corr(x, v)",
    "arg_min(id, v * 10000000 + id)",
    "arg_max(coalesce(k, 'none'), id)",
    "percentile_cont(0.9) WITHIN GROUP (ORDER BY x)",
]


@dataclass(frozen=True)
class Aggregate:
    weir: str
    duckdb: str


def random_aggregate(rng, conditions: list[str], times: list[str], orders: set[str]) -> Aggregate:
    """`times` are further arguments for min and max. `orders` has those that the rows have, of
    'arrival' and 'time_order', which are also DuckDB's columns to sort by."""
    tests = [rng.choice(conditions)] if one_in(rng, 4) else []
    family = rng.choice(
        ["plain", "other", "plain", "plain", *sorted(orders), *["time"] * bool(times)]
    )
    batch, batch_tests = None, tests
    if family == "plain":
        name = rng.choice(list(PLAIN_AGGREGATES))
        call = f"{name}({'DISTINCT ' * one_in(rng, 4)}{rng.choice(PLAIN_AGGREGATES[name])})"
    elif family == "other":
        call = rng.choice(OTHER_AGGREGATES)
    elif family == "time":
        call = f"{rng.choice(['min', 'max'])}({rng.choice(times)})"
    elif family == "time_order":
        name, argument = rng.choice(["first", "last"]), rng.choice(ORDERED)
        call, batch = f"{name}({argument})", f"{name}({argument} ORDER BY time_order)"
        batch_tests = [*tests, f"{argument} IS NOT NULL"]
    else:
        start = rng.choice(["string_agg(k, '|'", "array_agg(v"])
        call, batch = f"{start})", f"{start} ORDER BY arrival)"

    batch = filtered(batch or call, batch_tests)
    if call.startswith("corr"):  # where it is undefined, PostgreSQL gives NULL
        batch = f"nullif({batch}, 'NaN')"
    if call.startswith("array_agg"):
        batch = f"to_json({batch})"
    return Aggregate(filtered(call, tests), batch)


def conjunction(conditions: list[str]) -> str:
    return " AND ".join(f"({condition})" for condition in conditions) or "true"


def where(conditions: list[str]) -> str:
    return f" WHERE {conjunction(conditions)}" if conditions else ""


def filtered(call: str, conditions: list[str]) -> str:
    return f"{call} FILTER ({where(conditions).strip()})" if conditions else call
