"""Sorts, top-N, live aggregates and OVER across restarts, with state that is large or hot."""

import json
import random
from collections import Counter

import pytest

from restarts import add_up

STREAM = """CREATE STREAM s (t BIGINT, k TEXT, v BIGINT, x DOUBLE, w TEXT, WATERMARK FOR t SLACK 20)
    WITH (path = 'in.csv');"""
BY_TIME = "PARTITION BY k ORDER BY t"
ROWS = 3000


def write_hot_keys(weir):
    """A few keys have most rows. Times tie and are out of order, and sums of x round."""
    rng, lines = random.Random(5), []
    for i in range(ROWS):
        key = rng.choice(["a", "a", "a", "a-key-that-is-long", "", f"k{i // 100}"])
        value = "" if rng.random() < 0.3 else rng.randrange(50)
        real = rng.uniform(-1, 1) * 10 ** rng.randrange(12)
        word = "word" * rng.randrange(6) + str(rng.randrange(30))
        lines.append(f"{i // 2 + rng.randrange(20)},{key},{value},{real!r},{word}\n")
    weir.write("in.csv", "t,k,v,x,w\n" + "".join(lines))


def run_in_legs(weir, script, legs):
    """Stops after each of those counts of rows, and then runs to the end."""
    rows = []
    for number, leg in enumerate([*legs, None]):
        stop = ["--stop-after", leg, "--checkpoint-every", f"{leg // 3 + 1} rows"] if leg else []
        rows += weir.rows(script, "--state", "state", "--threads", [2, 5, 1][number % 3], *stop)
    return rows


def over(calls, window):
    results = ", ".join(f"{call} OVER f" for call in calls)
    return f"SELECT t, k, w, {results} FROM s WINDOW f AS ({window})"


AGGREGATES = ["sum(x)", "stddev(x)", "max(w)", "count(*) FILTER (WHERE v > 9)", "count(DISTINCT w)"]
AGGREGATES += ["median(v) FILTER (WHERE v > 9)", "first_value(w)", "nth_value(v, 40 IGNORE NULLS)"]
RANKS = ["row_number()", "rank()", "dense_rank()"]
SHIFTS = ["lag(w, 300)", "lag(v, 30 IGNORE NULLS)", "lead(w, 40, k)", "lead(v IGNORE NULLS)"]
TOP = "SELECT t, k, v, w FROM s QUALIFY"
QUERIES = [
    over(AGGREGATES, f"{BY_TIME} ROWS 300 PRECEDING"),
    over(AGGREGATES, f"{BY_TIME} RANGE BETWEEN 100 PRECEDING AND 40 FOLLOWING"),
    over(AGGREGATES, f"{BY_TIME}, v GROUPS BETWEEN 30 FOLLOWING AND 70 FOLLOWING"),
    over(AGGREGATES + RANKS, BY_TIME),
    over(SHIFTS + RANKS, f"{BY_TIME}, w"),
    over(AGGREGATES + SHIFTS[:2], "PARTITION BY k ROWS 100 PRECEDING"),
    over(AGGREGATES, "PARTITION BY k"),
    over([*RANKS, "ntile(7)", "cume_dist()"], "PARTITION BY time_bucket(400, t) ORDER BY v DESC"),
    over(["sum(v)", "percent_rank()"], "PARTITION BY k ORDER BY x DESC RANGE 5.5 PRECEDING"),
    f"{TOP} row_number() OVER (PARTITION BY k, v ORDER BY t) = 1",
    f"{TOP} row_number() OVER (PARTITION BY k, time_bucket(100, t) ORDER BY v DESC) = 1",
    f"{TOP} row_number() OVER (PARTITION BY k ORDER BY v) BETWEEN 5 AND 200",
    "SELECT k, v, rank() OVER (PARTITION BY k ORDER BY v) AS r FROM s QUALIFY r < 90 EMIT CHANGES",
    """SELECT k, n, dense_rank() OVER (PARTITION BY k ORDER BY n DESC) AS r
       FROM (SELECT k, w, count(*) AS n FROM s GROUP BY ALL) QUALIFY r < 4 EMIT CHANGES""",
    "SELECT window_end, k, sum(v) FROM s [RANGE 300 SLIDE 100] GROUP BY k EMIT CHANGES",
]


@pytest.mark.threaded
@pytest.mark.parametrize("query", QUERIES)
def test_many_restarts_change_not_even_a_rounding(weir, query):
    write_hot_keys(weir)
    got, want = run_in_legs(weir, STREAM + query, [700, 1, 90, 1500]), weir.rows(STREAM + query)
    if "EMIT CHANGES" in query:
        got, want = (add_up([(row[0], row[1:]) for row in rows]) for rows in (got, want))
    assert len(want) > 10
    assert Counter(got) == Counter(want)


@pytest.mark.parametrize(
    "order", ["k", "v DESC LIMIT 700 OFFSET 100", "t, k", "t LIMIT 1500 OFFSET 800"]
)
def test_ties_keep_their_order(weir, order):
    write_hot_keys(weir)
    script = f"{STREAM} SELECT * FROM s ORDER BY {order}"
    assert run_in_legs(weir, script, [700, 1, 1500]) == weir.rows(script)


def test_the_row_of_an_aggregate_without_keys_is_given_once(weir):
    weir.write("in.csv", "t,k,v,x,w\n1,a,2,,\n2,a,3,,\n")
    script = f"{STREAM} SELECT sum(v) FROM s EMIT CHANGES"
    legs = [weir.rows(script, "--state", "state", "--stop-after", rows) for rows in (0, 0, 1, 1)]
    assert legs == [[("+", None)], [], [("-", None), ("+", "2")], [("-", "2"), ("+", "5")]]


def bytes_saved(weir, script, rows, threads):
    options = ["--stop-after", rows, "--checkpoint-every", "1h", "--threads", threads]
    weir.run(script, "--state", "state", "--stats", "stats.json", *options)
    return json.loads(weir.read("stats.json"))["checkpoints"]["last_bytes"]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM s ORDER BY v",
        "SELECT v, count(*) FROM s GROUP BY v EMIT CHANGES",
        f"{TOP} row_number() OVER (PARTITION BY v ORDER BY t) = 1",
        f"{TOP} row_number() OVER (ORDER BY t DESC) < 1000000 EMIT CHANGES",
        f"{TOP} rank() OVER (ORDER BY k) = 1",
        over(["sum(x)", "median(v)", "lag(v, 100000)"], "ORDER BY t ROWS 15000 PRECEDING"),
        over(["sum(x)", "lag(v)"], "PARTITION BY v ORDER BY t"),
        over(["count(DISTINCT v)", "median(x)"], "ORDER BY t"),
        over(["sum(x)"], "PARTITION BY k"),
        over(["sum(x)"], "ORDER BY v"),
    ],
)
def test_a_checkpoint_costs_what_has_changed(weir, query):
    lines = (f"{i},a,{i * 7919 % 100003},{i / 7},w\n" for i in range(20_010))
    weir.write("in.csv", "t,k,v,x,w\n" + "".join(lines))
    whole = bytes_saved(weir, STREAM + query, 20_000, threads=2)
    assert whole > 100_000
    assert bytes_saved(weir, STREAM + query, 5, threads=3) < 3000


def test_rows_that_lose_do_not_have_their_partitions_saved_again(weir):
    lines = (f"{i // 10_000 * 10_000},a,{i % 5000},{i},w\n" for i in range(15_001))
    weir.write("in.csv", "t,k,v,x,w\n" + "".join(lines))
    script = f"{STREAM} {TOP} row_number() OVER (PARTITION BY v ORDER BY x) = 1"
    assert bytes_saved(weir, script, 5000, threads=1) > 100_000
    assert bytes_saved(weir, script, 10_000, threads=2) < 3000


@pytest.mark.parametrize(
    "query",
    [
        over(["sum(v)", "lead(v)"], BY_TIME),
        over(["sum(v)"], "PARTITION BY k ROWS 50 PRECEDING"),
        f"{TOP} row_number() OVER (PARTITION BY k ORDER BY t) = 1",
        f"{TOP} row_number() OVER (PARTITION BY k ORDER BY v) <= 2",
    ],
)
def test_evicted_keys_leave_the_state(weir, query):
    """With a time to live that is shorter than the slack, keys go while their rows still wait."""
    lines = (f"{i // 4},key-number-{i // 8},{i % 7},,\n" for i in range(ROWS))
    weir.write("in.csv", "t,k,v,x,w\n" + "".join(lines))
    script = f"{STREAM} SET state_ttl = 5; {query}"
    got = run_in_legs(weir, script, [701, 3, 450, 1200])
    assert Counter(got) == Counter(weir.rows(STREAM + query))
