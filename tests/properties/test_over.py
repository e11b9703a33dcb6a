"""Random functions with OVER, in each of the ways that their rows can be released."""

from collections import Counter
from random import Random

import pytest

from . import SEED, one_in, random_examples
from .axis import random_axis
from .frames import Over, Term, random_over, random_term
from .sources import random_source
from .streams import Shape, random_shape
from .trial import Trial, random_settings
from .watermarks import random_watermark

OTHER_COLUMNS = ["v", "x", "d", "k", "g", "b"]


def refuse_none(time, watermark):
    return None


def refuse_behind(bucket=lambda time: time):
    def judge(time, watermark):
        if time is None:
            return "no_time"
        return "late" if watermark is not None and bucket(time) < bucket(watermark) else None

    return judge


def timed_source(rng, shape=None):
    source = random_source(rng, random_axis(rng), shape or random_shape(rng))
    for stream in source.streams:
        stream.watermarks = {"t": random_watermark(rng, source.axis, "t")}
    return source


def by_time(rng):
    return [Term("t"), *[random_term(rng, OTHER_COLUMNS)] * one_in(rng, 4)]


def buckets(axis, units):
    """Weir's SQL for a row's bucket, then DuckDB's."""
    origin = "" if axis.type == "BIGINT" else f", {axis.type} '1970-01-01'"
    size = units * axis.unit
    return (
        f"time_bucket({axis.interval(units)}, t{origin})",
        f"tick - (tick % {size} + {size}) % {size}",
    )


def check(weir, database, rng, source, overs: list[Over], judge, bucket=("0", "0"), settings=None):
    trial = Trial(weir, database, source)
    source.load(database, weir.folder, judge)
    refused = "SELECT line, verdict FROM events WHERE verdict IS NOT NULL"
    trial.rejects += Counter(database.execute(refused).fetchall())

    names = [f"w{n}" if one_in(rng, 3) else None for n in range(len(overs))]
    named = [f"{name} AS ({x.clause()})" for name, x in zip(names, overs, strict=True) if name]
    places = [f"row_number() OVER ({x.clause('arrival')}) AS p{n}" for n, x in enumerate(overs)]
    mine = [call for name, x in zip(names, overs, strict=True) for call in x.weir(name)]
    theirs = [call for n, x in enumerate(overs) for call in x.duckdb(f"p{n}")]

    def select(calls):
        return "SELECT id, note, " + ", ".join(f"{call} AS c{n}" for n, call in enumerate(calls))

    accepted = f"SELECT *, {bucket[1]} AS bucket FROM events WHERE verdict IS NULL"
    trial.expect(f"{select(theirs)} FROM (SELECT *, {', '.join(places)} FROM ({accepted}))")
    sql = f"{select(mine)} FROM (SELECT *, {bucket[0]} AS bucket FROM {source.name})"
    trial.run(sql + " WINDOW " * bool(named) + ", ".join(named), settings or random_settings(rng))


@random_examples
def test_in_time_order(weir, database, rng):
    source = timed_source(rng)
    check(
        weir,
        database,
        rng,
        source,
        [random_over(rng, source.axis, by_time(rng), [])],
        refuse_behind(),
    )


@random_examples
def test_in_partitions_that_a_watermark_closes(weir, database, rng):
    source = timed_source(rng)
    axis, units = source.axis, rng.choice([1, 5, 20])
    size = units * axis.unit
    in_time_order = one_in(rng, 2)
    order = by_time(rng) if in_time_order else [random_term(rng, OTHER_COLUMNS)]
    judge = refuse_behind() if in_time_order else refuse_behind(lambda time: time // size)
    check(
        weir,
        database,
        rng,
        source,
        [random_over(rng, axis, order, ["bucket"])],
        judge,
        buckets(axis, units),
    )


@random_examples
def test_in_an_order_that_no_watermark_settles(weir, database, rng):
    source = timed_source(rng)
    latest_first = Term("t", True, one_in(rng, 2))
    first = rng.choice([random_term(rng, [*OTHER_COLUMNS, "u"]), latest_first])
    order = rng.choice([[first], [], [], [first, random_term(rng, OTHER_COLUMNS)]])
    over = random_over(rng, source.axis, order, [])
    arrives_by_time = not (order or source.is_one_partition or any(x.needs_all for x in over.calls))
    goes_by_time = arrives_by_time or latest_first in order
    check(weir, database, rng, source, [over], refuse_behind() if goes_by_time else refuse_none)


@random_examples
def test_windows_of_several_kinds_see_the_same_rows(weir, database, rng):
    source = timed_source(rng)
    other = rng.choice([[], [random_term(rng, OTHER_COLUMNS)], by_time(rng)])
    overs = [
        random_over(rng, source.axis, order, ["bucket"] * one_in(rng, 2))
        for order in (by_time(rng), other)
    ]
    rng.shuffle(overs)
    check(weir, database, rng, source, overs, refuse_behind(), buckets(source.axis, 5))


@pytest.mark.threaded
@pytest.mark.parametrize("keys", [2, 1500])
def test_many_batches(weir, database, keys):
    rng = Random(f"{SEED} {keys}")
    shape = Shape(3000, keys, pace=0.3, disorder=6, null_share=0.02, leap_share=0)
    source = timed_source(rng, shape)
    over = random_over(rng, source.axis, [Term("t")], ["k"])
    over.partition = ["k"]
    over.calls += random_over(rng, source.axis, over.order, []).calls
    over.calls = [x for x in over.calls if "UNBOUNDED" not in x.frame or "list(" not in x.duckdb]
    over.calls = [x for x in over.calls if x.frame or "list(" not in x.duckdb]
    settings = [["--threads", 1], ["--threads", 3, "--batch-rows", 300]]
    check(weir, database, rng, source, [over], refuse_behind(), settings=settings)
