"""Subqueries, set operations and RESAMPLE over small inputs with NULLs, ties and disorder."""

from . import one_in, random_examples
from .subqueries import EQUALITIES, INTERVALS, ONE_SIDED, Inputs, Sql, Subqueries

ANY_TIE = ["true", *EQUALITIES, *INTERVALS]


@random_examples
def test_over_streams_and_tables(weir, database, rng):
    inputs = Inputs(weir, database, rng)
    inputs.stream("a")
    inputs.stream("b")
    inputs.table("c")
    query = Subqueries(rng, ["b", "a", "c"], ANY_TIE).query(rng.choice("aac"))
    inputs.check(query.weir, query.duckdb, changes=one_in(rng, 4))


@random_examples
def test_over_rows_that_change(weir, database, rng):
    inputs = Inputs(weir, database, rng)
    inputs.changing("a")
    inputs.changing("b")
    inputs.table("c")
    query = Subqueries(rng, ["b", "a", "c"], ["true", *EQUALITIES]).query(rng.choice("aac"))
    inputs.check(query.weir, query.duckdb, changes=not one_in(rng, 4))


@random_examples
def test_bounds_in_time_bound_the_state_and_refuse_a_late_row_once(weir, database, rng):
    inputs = Inputs(weir, database, rng)
    late = inputs.stream("a", late=True) + inputs.stream("b", late=True)
    ties = [*INTERVALS, *(f"{tie} AND {EQUALITIES[0]}" for tie in INTERVALS)]
    query = Subqueries(rng, ["b"], ties, more=EQUALITIES, nests=False).query("a")
    inputs.check(query.weir, query.duckdb, late=late, verdict="bounded")


def windows_of(source, size, slide):
    return f"""(SELECT *, start + {size} AS window_end
        FROM {source}, range({-20 * slide}, 200, {slide}) AS starts(start)
        WHERE t >= start AND t < start + {size})"""


@random_examples
def test_equal_brackets_work_window_by_window(weir, database, rng):
    inputs = Inputs(weir, database, rng)
    inputs.stream("a")
    inputs.stream("b")
    size, slide = rng.choice([(5, 5), (6, 3), (2, 4)])
    inner, outer = (
        Sql(f"{name} [RANGE {size} SLIDE {slide}]", windows_of(name, size, slide))
        for name in (rng.choice("ab"), "a")
    )
    same_window = "{i}.window_end = {o}.window_end"
    tie = Sql(rng.choice(["true", "true", same_window]), same_window)
    subqueries = Subqueries(rng, [inner], [tie])
    if one_in(rng, 3):
        subqueries.more = ONE_SIDED[::2]
        groups = "SELECT o.window_end, o.x, count(*) FROM {} o GROUP BY o.x, o.window_end HAVING {}"
        query = Sql.of(groups, outer, Sql.of("count(*) >= {}", subqueries.value(["o"])))
    else:
        query = subqueries.query(outer)
    inputs.check(query.weir, query.duckdb, verdict="bounded")


@random_examples
def test_over_relations(weir, database, rng):
    """The changes at each instant are the difference from the answer at the one before."""
    inputs = Inputs(weir, database, rng)
    inputs.stream("a")
    inputs.stream("b")
    inner, outer = (
        Sql(
            f"{name} [RANGE {size}]",
            f"(FROM {name}, range(-9, 200) AS instants(now) WHERE t <= now AND t > now - {size})",
        )
        for name, size in ((rng.choice("ab"), rng.randint(1, 9)), ("a", rng.randint(1, 9)))
    )
    same_instant = "{i}.now = {o}.now"
    ties = [Sql(tie, f"{tie} AND {same_instant}") for tie in ANY_TIE]
    query = Subqueries(rng, [inner], ties).query(outer)
    now, before = (query.duckdb.replace("o.id", f"o.now + {ago}, o.id", 1) for ago in (0, 1))
    inputs.check(f"ISTREAM({query.weir})", f"{now} EXCEPT ALL {before}", verdict="bounded")


OPERATIONS = ["UNION", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL", "UNION ALL"]


@random_examples
def test_set_operations(weir, database, rng):
    inputs = Inputs(weir, database, rng)
    changing = one_in(rng, 3)
    for name in "ab":
        (inputs.changing if changing else inputs.stream)(name)
    inputs.table("c")
    columns = rng.choice(["k", "k, x % 2", "t, k", "x"])
    branches = [
        f"SELECT {columns} FROM {rng.choice('aabc')} WHERE {rng.choice(['true', 'id % 3 > 0'])}"
        for _ in range(rng.randint(2, 4))
    ]
    query = branches[0] + "".join(f" {rng.choice(OPERATIONS)} {other}" for other in branches[1:])
    inputs.check(query, query, changes=one_in(rng, 2))


@random_examples
def test_set_operations_with_a_time(weir, database, rng):
    inputs = Inputs(weir, database, rng)
    late = inputs.stream("a", late=True) + inputs.stream("b", late=True)
    query = f"SELECT k, t FROM a {rng.choice(OPERATIONS[:-1])} SELECT k, t FROM b"
    inputs.check(query, query, late=late, verdict="bounded")


@random_examples
def test_resample(weir, database, rng):
    inputs = Inputs(weir, database, rng)
    late = inputs.stream("a", late=True) + inputs.stream("b", late=True)
    within, on = rng.randint(0, 6), rng.choice(["true", "a.k = b.k", "a.k = b.k AND a.x <> b.x"])
    calls = ["count(*)", "sum(b.x * a.x)", "count(b.k) FILTER (WHERE b.t < a.t)"]
    near = f"FROM b WHERE b.t BETWEEN a.t - {within} AND a.t + {within} AND {on}"
    sample = f"(SELECT [b.t, b.x] {near} AND b.x IS NOT NULL AND b.t {{}} a.t ORDER BY b.t {{}},"
    sample += " b.id DESC LIMIT 1)"
    batch = f"""SELECT a.k, {", ".join(f"(SELECT {call} {near})" for call in calls)},
        (SELECT b.x {near} AND b.x IS NOT NULL ORDER BY b.t DESC, b.id DESC LIMIT 1),
        CASE WHEN p[1] = q[1] THEN p[2] ELSE p[2] + (q[2] - p[2]) * (t - p[1]) / (q[1] - p[1]) END
        FROM (SELECT *, {sample.format("<=", "DESC")} AS p, {sample.format(">=", "")} AS q
              FROM a) a"""
    query = f"""SELECT a.k, {", ".join(calls)}, last(b.x), interpolate(b.x)
        FROM a RESAMPLE JOIN b WITHIN {within} ON {on}"""
    inputs.check(query, batch, late=late, verdict="bounded")
