"""Inputs of several megabytes, which Weir cuts into chunks and gives to all its threads."""

import re
from collections import Counter
from dataclasses import replace
from random import Random

import pytest

from . import EXAMPLES, SEED
from .axis import random_axis
from .expressions import Aggregate
from .queries import Query, random_query
from .sources import Source, random_source
from .streams import Shape, random_stream
from .trial import Trial
from .watermarks import Watermark
from .windows import Window, random_window, tumble

pytestmark = pytest.mark.threaded

ROWS = 24_000
SETTINGS = [["--threads", 1], ["--threads", 2], ["--threads", 4, "--batch-rows", 300]]
CROWDED = Shape(ROWS, keys=5000, pace=0.002, disorder=6, null_share=0.02, leap_share=0)
FEW_KEYS = replace(CROWDED, keys=12)
SPARSE = replace(FEW_KEYS, pace=1, leap_share=0.0002)
TRIALS = {
    "tumble": ("tumble", CROWDED),
    "tumble-few-keys": ("tumble", FEW_KEYS),
    "tumble-sparse": ("tumble", SPARSE),
    "hop": ("hop", CROWDED),
    "hop-few-keys": ("hop", replace(FEW_KEYS, pace=0.05)),
    "cumulate": ("cumulate", CROWDED),
    "landmark": ("landmark", replace(CROWDED, keys=1000, pace=0.001)),
    "session": ("session", CROWDED),
    "session-sparse": ("session", SPARSE),
    "by-tuple": ("by_tuple", replace(SPARSE, rows=ROWS // 3, pace=3, leap_share=0)),
    "rows": ("rows", replace(CROWDED, keys=500)),
    "days": ("days", replace(CROWDED, pace=0.005)),
}


@pytest.fixture(params=range(max(1, EXAMPLES // 25)))
def rng(request):
    return Random(f"{SEED} {request.node.name}")


@pytest.mark.parametrize("name", TRIALS)
def test_windows(weir, database, name, rng):
    kind, shape = TRIALS[name]
    axis, window = random_window(rng, kind, most=4)
    source = random_source(rng, axis, shape, one_partition=True)
    query = random_query(rng, source, window, grouped=True)
    query.columns = list(dict.fromkeys([*window.partition, "k"]))
    trial = Trial(weir, database, source)
    trial.judge(query)
    trial.expect(query.duckdb())
    trial.run(query.weir(), SETTINGS)


@pytest.mark.parametrize("kind", ["hop", "session", "rows"])
def test_a_glob_and_a_union_feed_two_sinks(weir, database, kind, rng):
    axis, window = random_window(rng, kind, most=4)
    shape = replace(CROWDED, rows=ROWS // 3, keys=300, pace=0.01)
    source = Source(
        [random_stream(rng, axis, shape, n, files) for n, files in enumerate([2, 1])], []
    )
    for stream in source.streams:
        stream.watermarks = {"t": Watermark(f"SLACK {axis.interval(4)}", slack=4 * axis.unit)}
    query = random_query(rng, source, window, grouped=True)
    query.sort(rng)
    trial = Trial(weir, database, source)
    trial.judge(query)
    trial.expect(query.duckdb(), ordered=True)
    some = "SELECT id, t, note FROM {} WHERE v > 40"
    trial.expect(some.format("events"), path="some.jsonl")
    sink = f"CREATE SINK copied WITH (path = 'some.jsonl') AS {some.format('source')};\n"
    trial.run(sink + query.weir(), SETTINGS)


def plain_source(rng, form, piped) -> Source:
    axis = random_axis(rng)
    stream = replace(random_stream(rng, axis, CROWDED), form=form, piped=piped)
    stream.watermarks = {"t": Watermark(f"SLACK {axis.interval(3)}", slack=3 * axis.unit)}
    return Source([stream], [])


def spoil(rng, rows, count) -> list[dict]:
    """Breaks some rows' structure, and others' `v`. They get no time, so move no watermark."""
    spoiled = sorted(rng.sample(rows[len(rows) // 3 :], count), key=lambda row: row["id"])
    for row in spoiled:
        row.update(rng.choice([{"broken": True}, {"v": "12x"}]), malformed=True, t=None)
    return spoiled


inputs = pytest.mark.parametrize(
    ("form", "piped"), [("csv", False), ("csv", True), ("jsonl", False), ("jsonl", True)]
)


@inputs
def test_rows_keep_their_order_and_their_text(weir, database, form, piped, rng):
    source = plain_source(rng, form, piped)
    trial = Trial(weir, database, source)
    trial.judge(Query(Window(), source.axis, source.name, [], [], uses_time=False))
    select = "SELECT id, t, k, note, x FROM {} WHERE id % 5 > 0"
    trial.expect(select.format("events") + " ORDER BY rank", ordered=True)
    trial.run(select.format(source.name), SETTINGS)


@inputs
def test_skipped_rows_are_named_by_their_lines(weir, database, form, piped, rng):
    source = plain_source(rng, form, piped)
    spoiled = spoil(rng, source.streams[0].partitions[0], 60)
    query = random_query(rng, source, tumble(rng, source.axis, 4), grouped=True)
    query.aggregates.append(Aggregate("sum(v)", "sum(v)"))
    query.own_conditions = []
    trial = Trial(weir, database, source)
    trial.judge(query)
    trial.rejects += Counter((row["line"], "malformed") for row in spoiled)
    trial.expect(query.duckdb())
    trial.run(query.weir(), [[*setting, "--on-error", "skip"] for setting in SETTINGS])


@inputs
def test_the_first_bad_row_stops_the_run(weir, database, form, piped, rng):
    source = plain_source(rng, form, piped)
    first, *_ = spoil(rng, source.streams[0].partitions[0], 8)
    stdin = Trial(weir, database, source).files.get("-", "")
    script = source.declarations() + f"SELECT k, sum(v) FROM {source.name} GROUP BY k"
    for setting in SETTINGS:
        result = weir.run(script, *setting, "--on-error", "stop", stdin=stdin, status=1)
        assert re.search(rf"line {first['line']}\b", result.stderr)
        assert result.rows == []
