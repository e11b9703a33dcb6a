"""Small inputs, which reach every rule about windows, watermarks and late rows."""

from dataclasses import replace

import pytest

from tables import assert_same_rows

from . import one_in, random_examples
from .axis import random_axis
from .expressions import CONDITIONS, Aggregate, random_aggregate, where
from .queries import BOUNDS, Query, function_call, random_query
from .sources import random_source
from .streams import random_shape
from .trial import STDOUT, Trial, random_settings, rows_of_json_lines
from .watermarks import random_watermark
from .windows import KINDS, ON_ANY_AXIS, Fixed, Window, random_window


def give_time(rng, source):
    for stream in source.streams:
        stream.watermarks = {"t": random_watermark(rng, source.axis, "t")}


def start(weir, database, rng, kind, grouped=True, ordered=False):
    axis, window = random_window(rng, kind)
    source = random_source(rng, axis, random_shape(rng))
    if kind == "rows" and not source.is_one_partition:
        give_time(rng, source)  # without one, the order of several partitions does not repeat
    query = random_query(rng, source, window, grouped)
    if ordered:
        query.sort(rng)
    trial = Trial(weir, database, source)
    trial.judge(query)
    return trial, query


@pytest.mark.parametrize("kind", KINDS)
@random_examples
def test_aggregates(weir, database, kind, rng):
    trial, query = start(weir, database, rng, kind)
    trial.expect(query.duckdb())
    trial.run(query.weir(), random_settings(rng))


@pytest.mark.parametrize("kind", [*ON_ANY_AXIS, "days"])
@random_examples
def test_rows_of_each_window(weir, database, kind, rng):
    trial, query = start(weir, database, rng, kind, grouped=False)
    trial.expect(query.duckdb())
    trial.run(query.weir(), random_settings(rng))


@pytest.mark.parametrize("kind", ["hop", "cumulate", "session", "rows"])
@random_examples
def test_order_by_and_limit(weir, database, kind, rng):
    trial, query = start(weir, database, rng, kind, grouped=not one_in(rng, 4), ordered=True)
    if one_in(rng, 2):
        query.ending += f" LIMIT {rng.randint(0, 12)}"
        trial.rejects = None  # a satisfied LIMIT ends the query
    trial.expect(query.duckdb(), ordered=True)
    trial.run(query.weir(), random_settings(rng))


@random_examples
def test_sorting_a_stream_by_its_time(weir, database, rng):
    axis = random_axis(rng)
    source = random_source(rng, axis, random_shape(rng))
    conditions = [rng.choice(CONDITIONS)] * one_in(rng, 3)
    trial = Trial(weir, database, source)
    query = Query(Window(), axis, source.name, [], [], own_conditions=conditions)
    trial.judge(replace(query, uses_time=source.has_watermark))
    second = rng.choice(["id", "k NULLS LAST, id DESC", *[""] * source.is_one_partition])
    batch = f"SELECT t, id, k FROM events{where([*conditions, 'verdict IS NULL'])}"
    trial.expect(f"{batch} ORDER BY t NULLS LAST, {second or 'rank'}", ordered=True)
    order = f"t, {second}" if second else "t"
    sql = f"SELECT t, id, k FROM {source.name}{where(conditions)} ORDER BY {order}"
    trial.run(sql, random_settings(rng))


@random_examples
def test_grouping_by_time(weir, database, rng):
    axis, size = random_axis(rng), rng.randint(1, 10)
    source = random_source(rng, axis, random_shape(rng))
    buckets = {f"time_bucket({axis.interval(size)}, t)": size * axis.unit, "t": 1}
    if axis.type == "TIMESTAMP":
        buckets[f"date_trunc('{axis.unit_name.lower()}', t)"] = axis.unit
    bucket = rng.choice(list(buckets))
    width = buckets[bucket]
    origin = -3 if axis.type == "DATE" and width % 7 == 0 else 0  # weeks start on a Monday
    window = Fixed(size=width, slide=width, offset=origin)
    conditions = [rng.choice(CONDITIONS)] * one_in(rng, 3)
    trial = Trial(weir, database, source)
    query = Query(window, axis, source.name, [], [], own_conditions=conditions)
    trial.judge(replace(query, uses_time=source.has_watermark))

    key, total = rng.choice(["k", "g"]), random_aggregate(rng, CONDITIONS, [], set())
    start_of_bucket = axis.typed(f"tick - ((tick - {origin}) % {width} + {width}) % {width}")
    trial.expect(f"""SELECT {start_of_bucket} AS bucket, {key}, {total.duckdb} AS total
        FROM events{where([*conditions, "verdict IS NULL"])} GROUP BY 1, 2""")
    sql = f"""SELECT {bucket} AS bucket, {key}, {total.weir} AS total
        FROM {source.name}{where(conditions)}
        GROUP BY {rng.choice(["bucket", "1", bucket])}, {key}"""
    trial.run(sql, random_settings(rng))


@random_examples
def test_grouping_with_no_time_refuses_nothing(weir, database, rng):
    source = random_source(rng, random_axis(rng), random_shape(rng))
    trial = Trial(weir, database, source)
    source.load(database, weir.folder, lambda time, watermark: None)
    orders = {"arrival"} if source.is_one_partition else set()
    totals = [random_aggregate(rng, CONDITIONS, [], orders) for _ in range(3)]
    key = rng.choice(["k", "g", ""])

    def select(calls, table):
        columns = [f"{call} AS c{n}" for n, call in enumerate(calls)] + [key] * bool(key)
        return f"SELECT {', '.join(columns)} FROM {table}" + f" GROUP BY {key}" * bool(key)

    trial.expect(select([x.duckdb for x in totals], "events"))
    trial.run(select([x.weir for x in totals], source.name), random_settings(rng))


@pytest.mark.parametrize("kind", ["tumble", "hop", "cumulate", "landmark", "session", "by_tuple"])
@random_examples
def test_stacked_windows(weir, database, kind, rng):
    """The lower window's results are never late for the upper one."""
    trial, lower = start(weir, database, rng, kind)
    axis = lower.axis
    lower.bounds, lower.columns = BOUNDS, list(dict.fromkeys(["k", *lower.window.partition]))
    lower.aggregates = [Aggregate("count(*)", "count(*)")]
    time = rng.choice(["window_time", "window_end", *["window_start"] * lower.window.has_start])
    renamed = f"SELECT {time} AS t, c0 AS k, c{len(lower.columns)} AS n FROM"

    window = ON_ANY_AXIS[rng.choice(["tumble", "hop", "gaps", "cumulate", "session"])](
        rng, axis, 20
    )
    window = replace(window, partition=window.partition[:1] and ("k",))
    relation = f"lower [{window.bracket} WATTR t]"
    if window.function:
        relation = function_call(rng, window, "lower", "t")
    totals = [Aggregate(x, x) for x in ("sum(n)", "max(n)", "count(DISTINCT t)")]
    upper = Query(window, axis, relation, BOUNDS[:2], ["k"] * one_in(rng, 2), totals)

    ticks = {"BIGINT": "t", "DATE": "t - DATE '1970-01-01'", "TIMESTAMP": "epoch_us(t)"}[axis.type]
    database.execute(f"""CREATE OR REPLACE TABLE results AS
        SELECT *, {ticks} AS tick, NULL AS verdict FROM ({renamed} ({lower.duckdb()}))""")
    trial.expect(upper.duckdb("results"))
    view = f"CREATE VIEW lower AS {renamed} ({lower.weir()});\n"
    trial.run(view + upper.weir(), random_settings(rng))


@pytest.mark.threaded
@random_examples
def test_two_windows_over_one_source_each_refuse_their_own_rows(weir, database, rng):
    axis = random_axis(rng)
    source = random_source(rng, axis, random_shape(rng))
    trial, script = Trial(weir, database, source), ""
    kinds = rng.sample(["tumble", "hop", "cumulate", "landmark", "session"], 2)
    for kind, path in zip(kinds, ["one.csv", "two.jsonl"], strict=True):
        query = random_query(rng, source, ON_ANY_AXIS[kind](rng, axis, 10), grouped=True)
        trial.judge(query)
        trial.expect(query.duckdb(), path=path)
        script += f"CREATE SINK {path[:3]} WITH (path = '{path}') AS {query.weir()};\n"
    trial.run(script, random_settings(rng))


@pytest.mark.threaded
@random_examples
def test_a_windowed_view_with_two_readers_refuses_rows_once(weir, database, rng):
    trial, query = start(weir, database, rng, rng.choice(KINDS))
    some = "SELECT window_end, c0 FROM {} WHERE c0 IS NOT NULL"
    trial.expect(query.duckdb(), path="all.csv")
    trial.expect(some.format(f"({query.duckdb()})"))
    script = f"""CREATE VIEW shared AS {query.weir()};
        CREATE SINK everything WITH (path = 'all.csv') AS SELECT * FROM shared;
        {some.format("shared")}"""
    trial.run(script, random_settings(rng))


@pytest.mark.parametrize("kind", ["hop", "cumulate", "landmark", "session", "days"])
@random_examples
def test_a_window_comes_out_once_the_watermark_reaches_its_end(weir, database, kind, rng):
    axis, window = random_window(rng, kind)
    source = random_source(rng, axis, replace(random_shape(rng), rows=30), one_partition=True)
    give_time(rng, source)
    stream = source.streams[0]
    stream.piped = True
    query = random_query(rng, source, window, grouped=True)
    trial = Trial(weir, database, source)
    trial.judge(query)
    *_, level = (query.slack or stream.watermarks["t"]).levels(x["t"] for x in stream.partitions[0])
    is_final = "false" if level is None else f"window_end <= {axis.typed(str(level))}"
    trial.expect(f"FROM ({query.duckdb()}) WHERE {is_final}", path="early")
    trial.expect(f"FROM ({query.duckdb()}) WHERE NOT {is_final}")
    early, rest = (trial.answers[name].table[1:] for name in ("early", STDOUT))

    text, piece = trial.files["-"].encode(), rng.choice([4096, 100, 7])
    with weir.live(source.declarations() + query.weir(), "-f", "jsonl") as live:
        for at in range(0, len(text), piece):
            live.process.stdin.write(text[at : at + piece])
        assert_same_rows(rows_of_json_lines(live.receive(len(early))), early)
        assert_same_rows(rows_of_json_lines(live.finish().stdout.split("\n")[:-1]), rest)
