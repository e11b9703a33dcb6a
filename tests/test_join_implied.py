"""Bounds and keys that a join's conditions imply, but do not state.

Set JOIN_TREES to try more than a few random funnels.
"""

import os
import random
import re

import pytest

from tables import assert_same_rows, duckdb_table, open_duckdb

COLUMNS = "t BIGINT, k BIGINT, v BIGINT"
SLACK = 2
STREAMS = "".join(
    f"CREATE STREAM {name} ({COLUMNS}, WATERMARK FOR t SLACK {SLACK}) WITH (path = '{name}.csv');"
    for name in "abcd"
)


def fill(weir, rng, late=()):
    """Gives DuckDB the same rows, less the one late row that ends each stream of `late`."""
    database = open_duckdb()
    for name in "abcd":
        times = sorted(rng.sample(range(40), 24), key=lambda t: t + rng.random() * SLACK)
        rows = [f"{t},{rng.choice(['', 0, 0, 1, 1])},{rng.choice(['', 1, 2])}" for t in times]
        path = weir.write(f"{name}.csv", "\n".join(["t,k,v", *rows, ""]))
        database.execute(f"CREATE TABLE {name} ({COLUMNS}); COPY {name} FROM '{path}' (HEADER)")
        if name in late:
            weir.write(f"{name}.csv", "\n".join(["t,k,v", *rows, "9,1,1", ""]))
    return lambda sql: duckdb_table(database, sql)[1:]


AB = "a.k = b.k AND a.t < b.t"
BC = "c.k = b.k AND b.t < c.t"
SOON = "c.t < a.t + 9"
FUNNELS = [
    f"a JOIN b ON {AB} JOIN c ON {BC} AND {SOON}",
    f"a JOIN b ON {AB} JOIN c ON {BC} WHERE c.t - a.t <= 9",
    f"a, b, c WHERE {AB} AND {BC} AND {SOON}",
    f"c, a, b WHERE {AB} AND {BC} AND {SOON}",
    f"a JOIN b USING (k) JOIN c USING (k) WHERE a.t < b.t AND b.t < c.t AND {SOON}",
    f"a JOIN (b JOIN c ON {BC}) ON {AB} AND {SOON}",
    f"a LEFT JOIN (b JOIN c ON {BC}) ON {AB} AND {SOON}",
    f"a JOIN b ON {AB} SEMI JOIN c ON {BC} AND {SOON}",
    "a JOIN b ON a.k = b.k JOIN c ON abs(c.t - a.t) < 3 AND c.t BETWEEN b.t AND b.t + 2",
    f"a JOIN b ON {AB} JOIN c ON {BC} JOIN d ON c.t < d.t AND d.t < a.t + 12",
]


@pytest.mark.parametrize("joins", FUNNELS)
def test_a_funnel_is_bounded(weir, joins):
    batch = fill(weir, random.Random(1), late="abc")
    sql = f"SELECT a.t, b.t FROM {joins}"
    result = weir.run(STREAMS + sql, "--batch-rows", 2)
    assert result.rows
    assert_same_rows(result.rows, batch(sql))
    assert result.reasons == {"late": 3}
    assert weir.explain(STREAMS + sql).endswith("state: bounded\n")


@pytest.mark.parametrize(
    "joins",
    [
        f"a JOIN b ON {AB} LEFT JOIN c ON {BC} AND {SOON}",
        f"a JOIN b ON {AB} ANTI JOIN c ON {BC} AND {SOON}",
        f"a JOIN b ON {AB} JOIN c ON {BC} AND ({SOON} OR c.v = 1)",
        f"a JOIN b ON {AB} JOIN c ON c.k = b.k AND a.t < c.t AND {SOON}",
    ],
)
def test_what_does_not_follow_is_not_assumed(weir, joins):
    batch = fill(weir, random.Random(1))
    sql = f"SELECT a.t, b.t FROM {joins}"
    assert_same_rows(weir.run(STREAMS + sql).rows, batch(sql))
    assert weir.explain(STREAMS + sql).endswith("state: unbounded\n")


NEAR = "abs(a.t - b.t) < 4"


@pytest.mark.parametrize(
    ("condition", "keys", "spelled_out"),
    [
        ("(a.k, a.v) = (b.k, b.v)", "kv", "a.k = b.k AND a.v = b.v"),
        ("(a.k, a.v) <> (b.k, b.v)", "", "a.k <> b.k OR a.v <> b.v"),
        ("NOT (a.k, a.v) = (b.k, 1)", "", "NOT (a.k = b.k AND a.v = 1)"),
        ("(a.k, a.v) IS NOT DISTINCT FROM (b.k, b.v)", "kv", None),
        ("(a.k, a.v) IS DISTINCT FROM (b.k, b.v)", "", None),
        ("(a.k, a.v) IN ((b.k, 1), (b.k, b.v))", "k", "a.k = b.k AND a.v IN (1, b.v)"),
        ("(a.k, a.v) NOT IN ((b.k, 1))", "", "a.k <> b.k OR a.v <> 1"),
        ("(a.k = b.k AND a.v = 1) OR (b.v = 2 AND b.k = a.k)", "k", None),
        ("(a.k = b.k AND a.v = b.v) OR a.k = b.k OR a.v = b.v", "", None),
        ("(a.k = b.k AND a.v = 1) OR a.k IS NOT DISTINCT FROM b.k", "", None),
    ],
)
def test_keys_in_rows_and_branches(weir, condition, keys, spelled_out):
    """DuckDB compares rows as it does structs, so there their NULLs are spelled out."""
    batch = fill(weir, random.Random(2), late="b")
    for query in (
        "SELECT a.t, b.t FROM a LEFT JOIN b ON ({}) AND {}",
        "SELECT t FROM a WHERE EXISTS (SELECT {one} FROM b WHERE ({}) AND {})",
    ):
        sql = STREAMS + query.format(condition, NEAR, one="")
        result = weir.run(sql)
        assert_same_rows(result.rows, batch(query.format(spelled_out or condition, NEAR, one=1)))
        assert result.reasons == {"late": 1}
        plan = weir.explain(sql)
        assert "".join(re.findall(r"left\.(\w) (?:=|IS NOT DISTINCT FROM) right", plan)) == keys
        assert plan.endswith("state: bounded\n")


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT (1, 2) = (1, 2, 3)", "a row of 2 values is compared with one of 3"),
        ("SELECT (1, 2) < (1, 3)", "this use of a row value"),
        ("SELECT (1, 2) = 1", "this use of a row value"),
        ("SELECT (1, 2) = (SELECT 1, 2)", "this use of a row value"),
        ("SELECT 1 IN (SELECT FROM (VALUES (1)))", "expected"),
    ],
)
def test_refusals(weir, sql, message):
    assert message in weir.command("run", "-c", sql, status=2).stderr


def random_bounds(rng, left, right):
    forms = ["{} < {}", "{} < {} + 6", "{} <= {} + 3", "abs({} - {}) < 5", "{} = {} + 1"]
    pairs = [[rng.choice(left), rng.choice(right)] for _ in range(rng.choice([1, 2, 3]))]
    return " AND ".join(
        rng.choice(forms).format(*(f"{name}.t" for name in rng.sample(pair, 2))) for pair in pairs
    )


def random_joins(rng, names):
    if len(names) == 1:
        return names[0]
    split = rng.randrange(1, len(names))
    left, right = names[:split], names[split:]
    form = rng.choice(["", "", "", "", "LEFT", "RIGHT", "FULL"])
    on = random_bounds(rng, left, right)
    return f"({random_joins(rng, left)} {form} JOIN {random_joins(rng, right)} ON {on})"


@pytest.mark.parametrize("seed", range(int(os.environ.get("JOIN_TREES", "1"))))
def test_random_bounds(weir, seed):
    rng = random.Random(seed)
    batch = fill(weir, rng)
    for _ in range(15):
        names = rng.sample("abcd", rng.choice([3, 3, 4]))
        where = rng.choice(["true", random_bounds(rng, names[:1], names[1:])])
        times = " + ".join(f"coalesce({name}.t, 99) * {i + 1}" for i, name in enumerate(names))
        sql = f"SELECT count(*), max({times}) FROM {random_joins(rng, names)} WHERE {where}"
        print(sql)
        result = weir.run(STREAMS + sql, "--batch-rows", rng.choice([1, 3, 1024]))
        assert set(result.reasons) <= {"no_time"}  # of padded rows
        if not result.reasons:
            assert_same_rows(result.rows, batch(sql))
