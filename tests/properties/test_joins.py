"""Joins of disordered streams and of changing tables, compared with DuckDB's batch answer."""

import pytest

from harness import parse_csv
from tables import assert_same_rows, duckdb_table, fold

from . import changing, one_in, random_examples
from .axis import random_axis
from .joins import (
    PAIRING_FORMS,
    Condition,
    asking,
    columns_of,
    in_time_order,
    never_refuses,
    random_inputs,
    random_interval,
    random_match,
    refusing,
    start_trial,
)
from .trial import STDOUT, random_settings
from .windows import Fixed, floor_div

ASKING_FORMS = ["SEMI", "ANTI", "MARK"]


def joining(form, left, right, condition, columns=None):
    if form in ASKING_FORMS:
        return asking(form, right, condition, columns or columns_of("a"), left)
    return f"SELECT {columns or columns_of('ab')} FROM {left} {form} JOIN {right} ON {condition}"


def check(trial, rng, query, batch):
    """Runs the query one way or another, as it is or with every change."""
    trial.expect(batch)
    setting = rng.choice(random_settings(rng))
    if not one_in(rng, 3):
        trial.run(query, [setting])
        return
    script = f"{trial.source.declarations()}{query} EMIT CHANGES"
    result = trial.weir.run(script, *setting, stdin=trial.files.get("-", ""))
    assert_same_rows(fold(parse_csv(result.stdout))[1:], trial.answers.pop(STDOUT).table[1:])
    trial.check(result)


@pytest.mark.parametrize("kind", ["plain", "interval"])
@random_examples
def test_two_inputs(weir, database, kind, rng):
    axis, form = random_axis(rng), rng.choice(PAIRING_FORMS + ASKING_FORMS)
    watermarked = not one_in(rng, 5)
    a, b = inputs = random_inputs(rng, axis, "ab", watermarked)
    condition = random_match(rng)
    if kind == "interval":
        condition += random_interval(rng, axis)
    judge = in_time_order if kind == "interval" and watermarked else never_refuses
    trial = start_trial(weir, database, inputs, [judge, judge])
    ours, theirs = condition.between("a", "b")
    check(trial, rng, joining(form, a.named(), b.named(), ours), joining(form, "a", "b", theirs))


@random_examples
def test_three_inputs(weir, database, rng):
    axis = random_axis(rng)
    a, b, c = inputs = random_inputs(rng, axis, "abc")
    first, second = rng.choice(PAIRING_FORMS), rng.choice(PAIRING_FORMS)
    anchor = {"INNER": rng.choice("ab"), "LEFT": "a", "RIGHT": "b"}.get(first)  # is never padded
    ours, theirs = (random_match(rng) + random_interval(rng, axis, closed=True)).between("a", "b")
    further = random_match(rng)
    if anchor:
        further += random_interval(rng, axis)
    judges = [in_time_order, in_time_order, in_time_order if anchor else never_refuses]
    trial = start_trial(weir, database, inputs, judges)
    our_next, their_next = further.between(anchor or "b", "c")
    chain = (
        f"SELECT {columns_of('abc')} FROM {{}} {first} JOIN {{}} ON {{}} {second} JOIN {{}} ON {{}}"
    )
    query = chain.format(a.named(), b.named(), ours, c.named(), our_next)
    check(trial, rng, query, chain.format("a", "b", theirs, "c", their_next))


@random_examples
def test_a_window_on_a_join(weir, database, rng):
    """It would lose rows or split groups if the join's watermark ever ran ahead of its rows."""
    axis, form = random_axis(rng), rng.choice(["INNER", "LEFT", "RIGHT", *ASKING_FORMS])
    a, b = inputs = random_inputs(rng, axis, "ab")
    side = {"INNER": rng.choice("ab"), "RIGHT": "b"}.get(form, "a")
    within = rng.randint(0, 5) if form in PAIRING_FORMS and one_in(rng, 3) else None
    condition, right = random_match(rng), b.named()
    if within is None:
        condition += random_interval(rng, axis, closed=True)
    else:
        condition += Condition([], [f"abs(a.tick - b.tick) <= {within * axis.unit}"])
        right += f" WITHIN {axis.duration(within, rng)}"
    trial = start_trial(weir, database, inputs, [in_time_order, in_time_order])
    ours, theirs = condition.between("a", "b")
    size, totals = rng.randint(1, 5), "count(*) AS n, sum(id) AS ids"
    pairs = joining(form, a.named(), right, ours, f"{side}.t, a.id")
    bracket = f"[RANGE {axis.duration(size, rng)} SLIDE {axis.duration(size, rng)} WATTR t]"
    query = f"SELECT window_start, {totals} FROM ({pairs}) {bracket}"
    start = axis.typed(f"{floor_div('tick', size * axis.unit)} * {size * axis.unit}")
    pairs = joining(form, "a", "b", theirs, f"{side}.tick, a.id")
    check(trial, rng, query, f"SELECT {start} AS window_start, {totals} FROM ({pairs}) GROUP BY 1")
    assert weir.explain(trial.source.declarations() + query).endswith("state: bounded\n")


@random_examples
def test_equal_windows(weir, database, rng):
    axis, form = random_axis(rng), rng.choice(PAIRING_FORMS)
    a, b = inputs = random_inputs(rng, axis, "ab")
    size = rng.randint(1, 8)
    slide = rng.choice([size, rng.randint(1, 8)])
    window = Fixed(size=size * axis.unit, slide=slide * axis.unit)
    bracket = f"[RANGE {axis.duration(size, rng)} SLIDE {axis.duration(slide, rng)}]"
    trial = start_trial(weir, database, inputs, [refusing(window.is_late)] * 2)
    ours, theirs = (random_match(rng) + Condition([], ["a.lo = b.lo"])).between("a", "b")
    members = [f"({window.members([]).replace('accepted', name)}) {name}" for name in "ab"]
    columns = "count(*) AS n, sum(a.id) AS a_ids, sum(b.id) AS b_ids"
    grouped = one_in(rng, 2)
    columns = f"{{}} AS opening, {columns if grouped else columns_of('ab')}"
    query = joining(form, a.named(bracket), b.named(bracket), ours, columns.format("window_start"))
    batch = joining(form, *members, theirs, columns.format(axis.typed("coalesce(a.lo, b.lo)")))
    check(trial, rng, query, batch + " GROUP BY 1" * grouped)


TABLES = [changing.delta, changing.upserts, changing.keyed_delta, changing.growing]
TABLE_CONDITIONS = ["a.id = b.id", "a.k = b.k", "a.k IS NOT DISTINCT FROM b.k AND a.v <= b.v"]
TABLE_CONDITIONS += ["a.v = b.id AND a.x <> b.x", "a.v > b.v", "a.x = b.x AND a.id = b.v"]


def declare_table(weir, database, name, rows):
    rows.load(database, weir)
    database.execute(f"CREATE OR REPLACE TEMP TABLE {name} AS FROM s")
    weir.write(f"{name}.txt", rows.text)
    columns = changing.DECLARED + rows.constraint
    return f"CREATE STREAM {name} ({columns}) WITH (path = '{name}.txt'{rows.options});"


@random_examples
def test_changing_inputs(weir, database, rng):
    tables = [rng.choice(TABLES)(rng, rng.randint(1, 30)) for _ in "ab"]
    script = "".join(map(declare_table, [weir] * 2, [database] * 2, "ab", tables))
    form = rng.choice(PAIRING_FORMS + ASKING_FORMS)
    columns = rng.choice(["a.id, a.k, a.x", "a.v"]) + ", b.k AS other" * (form in PAIRING_FORMS)
    right = "a AS b" if one_in(rng, 5) else "b"
    query = joining(form, "a", right, rng.choice(TABLE_CONDITIONS), columns)
    changes = not one_in(rng, 4)
    script += query + " EMIT CHANGES" * changes
    result = weir.run(script, *rng.choice(random_settings(rng)))
    table = parse_csv(result.stdout)
    assert_same_rows((fold(table) if changes else table)[1:], duckdb_table(database, query)[1:])
    assert result.rejects == []
