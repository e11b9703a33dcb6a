"""FOR loops, against a model written from the manual. WEIR_LOOP_TRIALS=2000 tries more of them."""

import itertools
import math
import os
import random
from collections import defaultdict
from datetime import date, datetime, timedelta

import pytest

TRIALS = int(os.environ.get("WEIR_LOOP_TRIALS", "45"))
STREAM = "CREATE STREAM s (n BIGINT, v BIGINT, WATERMARK FOR n SLACK 0) WITH (path = '{}');"


class Axis:
    """Whole numbers as one of the three types. A TIMESTAMP counts its ticks, microseconds."""

    def __init__(self, kind):
        self.kind = kind
        self.unit = {"BIGINT": "", "DATE": " DAYS", "TIMESTAMP": " MICROSECONDS"}[kind]

    def text(self, n):
        if n is None or self.kind == "BIGINT":
            return "" if n is None else str(n)
        if self.kind == "DATE":
            return str(date(2024, 3, 1) + timedelta(days=n))
        return str(datetime(2024, 3, 1) + timedelta(microseconds=n))

    def number(self, text):
        if self.kind == "BIGINT":
            return int(text)
        since = datetime.fromisoformat(text.removesuffix("Z")) - datetime(2024, 3, 1)
        return since // timedelta(**{self.unit.strip().lower(): 1})

    def term(self, term):
        base, n = term
        if base:
            return f"{base} {'-' if n < 0 else '+'} {abs(n)}{self.unit}" if n else base
        return str(n) if self.kind == "BIGINT" else f"'{self.text(n)}'"


def random_loop(rng):
    def fixed(low, high):
        return (rng.choice(["", "ST"]), rng.randint(low, high))

    shape = rng.choice(["slides", "slides", "grows", "grows", "shrinks", "stands"])
    low = ("t", rng.randint(-12, 2)) if shape in ("slides", "shrinks") else fixed(-5, 20)
    high = ("t", low[1] + rng.randint(0, 14)) if shape == "slides" else ("t", rng.randint(-3, 3))
    if shape in ("shrinks", "stands"):
        high = fixed(20, 70)
    to = fixed(15, 120) if shape == "stands" or rng.random() < 0.5 else None
    return fixed(-10, 15), to, rng.randint(1, 9), low, high


def windows_of(loop, start):
    """Enough of them to pass every row."""
    first, to, step, low, high = loop

    def value(term, t=None):
        return {"": 0, "ST": start, "t": t}[term[0]] + term[1]

    last = value(to) if to else 200
    return [(value(low, t), value(high, t)) for t in range(value(first), last + 1, step)]


def model(rows, loop, slack):
    """Each window with its rows, and how many rows are late."""
    timed = [row for row in rows if row[0] is not None]
    windows = windows_of(loop, timed[0][0])
    watermark, kept, late = -math.inf, [], 0
    for n, k, v in timed:
        ends = [high for low, high in windows if low <= n <= high]
        if ends and v % 7:  # as WHERE says
            if ends[0] < watermark:
                late += 1
            else:
                kept.append((n, k, v))
        watermark = max(watermark, n - slack)
    if not loop[1] and loop[3][0] != "t":
        latest = max((n for n, _, _ in kept), default=-math.inf)
        windows = windows[: 1 + sum(high < latest for _, high in windows)]
    return [((low, high), [r for r in kept if low <= r[0] <= high]) for low, high in windows], late


@pytest.mark.parametrize("seed", range(TRIALS))
def test_random_loops(weir, seed):
    rng = random.Random(seed)
    axis, loop, slack = (
        Axis(rng.choice(["BIGINT", "DATE", "TIMESTAMP"])),
        random_loop(rng),
        seed % 6,
    )
    clock = itertools.accumulate(rng.choice([0] * 20 + [1] * 9 + [9]) for _ in range(120))
    rows = [
        (None if rng.random() < 0.03 else min(n, 150) - rng.randint(0, 8), rng.randrange(4), v)
        for v, n in enumerate(clock)
    ]
    weir.write("in.csv", "n,k,v\n" + "".join(f"{axis.text(n)},{k},{v}\n" for n, k, v in rows))
    first, to, step, low, high = loop
    until = f"TO {axis.term(to)}" if to else ""
    bracket = (
        f"[FOR t FROM {axis.term(first)} {until} STEP {step}{axis.unit}"
        f" WINDOW ({axis.term(low)}, {axis.term(high)}) WATTR n SLACK {slack}{axis.unit}]"
    )
    items = rng.choice(["sum(v)", "sum(DISTINCT v)", "v"])
    result = weir.run(
        f"CREATE STREAM s (n {axis.kind}, k BIGINT, v BIGINT) WITH (path = 'in.csv');"
        f" SELECT window_start, window_end, k, {items} FROM s {bracket} WHERE v % 7 > 0"
        + ("" if items == "v" else " GROUP BY k"),
        *("--threads", rng.randint(1, 3), "--batch-rows", rng.choice([1, 5, 2048])),
    )
    windows, late = model(rows, loop, slack)
    expected = []
    for bounds, held in windows:
        sums = defaultdict(int)
        for _, k, v in held:
            sums[k] += v
        expected += [
            (*bounds, *r) for r in ([r[1:] for r in held] if items == "v" else sums.items())
        ]
    got = [(axis.number(a), axis.number(b), int(k), int(v)) for a, b, k, v in result.rows]
    assert sorted(got) == sorted(expected), bracket
    assert result.reasons.get("late", 0) == late


@pytest.mark.parametrize("seed", range(TRIALS // 3))
def test_random_loops_joined_window_by_window(weir, seed):
    rng = random.Random(seed)
    axis, slack, loop = Axis(rng.choice(["BIGINT", "DATE", "TIMESTAMP"])), seed % 6, None
    while not loop or (loop[3][0], loop[4][0]) != ("t", "t"):
        loop = random_loop(rng)
    first, to, step, low, high = loop
    inputs = [
        [(n - rng.randint(0, 8), rng.randrange(3), v) for v, n in enumerate(range(0, 90, 2))]
        for _ in "ab"
    ]
    if "ST" in (first[0], to and to[0]):
        inputs[1] = inputs[0]
    sql, other = "", "a" if inputs[1] is inputs[0] else "b"
    for name, rows in zip("ab", inputs, strict=True):
        weir.write(
            f"{name}.csv", "n,k,v\n" + "".join(f"{axis.text(n)},{k},{v}\n" for n, k, v in rows)
        )
        sql += f"""CREATE STREAM {name} (n {axis.kind}, k BIGINT, v BIGINT,
            WATERMARK FOR n SLACK {slack}{axis.unit}) WITH (path = '{name}.csv');"""
    bracket = (
        f"[FOR t FROM {axis.term(first)} {f'TO {axis.term(to)}' if to else ''}"
        f" STEP {step}{axis.unit} WINDOW ({axis.term(low)}, {axis.term(high)})]"
    )
    (left, left_late), (right, right_late) = (model(rows, loop, slack) for rows in inputs)
    matches = [
        (*bounds, v, [w for _, j, w in others if j == k and w != v])
        for (bounds, held), (_, others) in zip(left, right, strict=True)
        for _, k, v in held
    ]
    x, y, on = f"a x {bracket}", f"{other} y {bracket}", "x.k = y.k AND x.v <> y.v AND y.v % 7 > 0"
    query, expected = [
        (
            f"x.v, y.v FROM {x} JOIN {y} ON {on} WHERE x.v % 7 > 0",
            [(a, b, v, w) for a, b, v, ws in matches for w in ws],
        ),
        (
            f"x.v, count(y.v) FROM {x} LEFT JOIN {y} ON {on} WHERE x.v % 7 > 0 GROUP BY x.v",
            [(a, b, v, len(ws)) for a, b, v, ws in matches],
        ),
        (
            f"x.v, 0 FROM {x} WHERE x.v % 7 > 0 AND NOT EXISTS (SELECT 1 FROM {y} WHERE {on})",
            [(a, b, v, 0) for a, b, v, ws in matches if not ws],
        ),
    ][seed % 3]
    result = weir.run(
        f"{sql} SELECT window_start, window_end, {query}",
        *("--threads", rng.randint(1, 3), "--batch-rows", rng.choice([1, 5, 2048])),
    )
    got = [(axis.number(a), axis.number(b), int(v), int(w)) for a, b, v, w in result.rows]
    assert sorted(got) == sorted(expected), query
    assert result.reasons.get("late", 0) == left_late + right_late


def test_st_cannot_depend_on_an_outer_row(weir):
    weir.write("in.csv", "n,v\n")
    rows = "(SELECT * FROM s WHERE v = o.v) [FOR t FROM ST STEP 2 WINDOW (t, t + 1)]"
    sql = f"SELECT (SELECT max(c) FROM (SELECT count(*) AS c FROM {rows})) FROM s o"
    assert "outer query's columns" in weir.run(STREAM.format("in.csv") + sql, status=2).stderr


def test_set_operations_and_subqueries_go_window_by_window(weir):
    weir.write("in.csv", "n,v\n1,5\n2,7\n3,5\n4,2\n")
    stream, rows = STREAM.format("in.csv"), "s [FOR t FROM ST STEP 2 WINDOW (t, t + 1)]"
    rest = f"SELECT v FROM {rows} EXCEPT SELECT v FROM {rows} WHERE n = 1"
    assert sorted(weir.rows(stream + rest)) == [("2",), ("5",), ("7",)]
    top = f"SELECT n FROM {rows} WHERE v = (SELECT max(v) FROM {rows})"
    assert sorted(weir.rows(stream + top)) == [("2",), ("3",)]
    assert weir.explain(stream + top).endswith("state: bounded\n")


@pytest.mark.parametrize(
    ("left", "right", "message"),
    [
        ("FROM ST STEP 1 WINDOW (t, t)", "", "each input's own first row"),
        ("FROM 0 STEP 1 WINDOW (0, t)", "", "both ends move"),
        ("FROM 0 STEP 1 WINDOW (t, t)", "FROM 0 STEP 2 WINDOW (t, t)", "different windows"),
    ],
)
def test_loops_that_may_differ_are_not_joined(weir, left, right, message):
    weir.write("in.csv", "n,v\n")
    sql = f"SELECT 1 FROM s [FOR t {left}], (SELECT * FROM s WHERE v > 0) [FOR t {right or left}]"
    assert message in weir.run(STREAM.format("in.csv") + sql, status=2).stderr


def test_a_window_comes_once_the_watermark_is_past_its_end(weir):
    query = "SELECT window_end, sum(v) FROM s [FOR t FROM ST STEP 2 WINDOW (t, t + 1)]"
    with weir.live(STREAM.format("-") + query) as live:
        live.send("n,v", "3,1", "4,2")
        assert live.receive() == ["window_end,sum"]
        live.send("4,4", "5,8")
        assert live.receive() == ["4,7"]
        assert live.finish().stdout == "6,8\n"


def test_st_is_the_earliest_time_of_a_glob(weir):
    weir.write("a.csv", "n,v\n7,1\n9,2\n")
    weir.write("b.csv", "n,v\n4,4\n8,8\n")
    query = "SELECT window_start, sum(v) FROM s [FOR t FROM ST STEP 4 WINDOW (t, t + 3)]"
    assert weir.rows(STREAM.format("*.csv") + query) == [("4", "5"), ("8", "10")]


def test_equal_loops_each_find_their_start_and_windows_stack_on_them(weir):
    weir.write("in.csv", "n,v\n" + "".join(f"{n},{n}\n" for n in range(5, 25)))
    loop = "SELECT {}(v) AS x FROM s [FOR t FROM ST STEP 5 WINDOW (t, t + 4)]"
    both = " UNION ALL ".join(loop.format(call) for call in ["min", "max", "min"])
    assert sorted(int(x) for (x,) in weir.rows(STREAM.format("in.csv") + both)) == sorted(
        [5, 10, 15, 20] * 2 + [9, 14, 19, 24]
    )
    stacked = f"SELECT window_end, sum(x) FROM ({loop.format('min')}) [RANGE 10 SLIDE 10]"
    assert weir.rows(STREAM.format("in.csv") + stacked) == [("10", "5"), ("20", "25"), ("30", "20")]


@pytest.mark.parametrize(
    ("loop", "verdict"),
    [
        ("FOR t FROM ST + 1 STEP 2 WINDOW (t - 9, t)", "bounded"),
        ("FOR t FROM 0 TO 50 STEP 2 WINDOW (ST, t)", "bounded"),
        ("FOR t FROM ST STEP 2 WINDOW (ST, t)", "bounded per key"),
    ],
)
def test_explain(weir, loop, verdict):
    weir.write("in.csv", "n,v\n")
    plan = weir.explain(STREAM.format("in.csv") + f"SELECT v, count(*) FROM s [{loop}] GROUP BY v")
    assert f"[{loop} WATTR n]" in plan
    assert plan.endswith(f"state: {verdict}\n")


@pytest.mark.parametrize(
    ("loop", "message"),
    [
        ("FOR t FROM 0 WINDOW (t, t)", "STEP"),
        ("FOR t FROM 9 TO 0 STEP -1 WINDOW (t, t)", "only moves forward"),
        ("FOR t FROM 9 TO 0 STEP 1 WINDOW (t, t)", "loop ends before it starts"),
        ("FOR t FROM 0 STEP 1 WINDOW (t, t - 1)", "window ends before it starts"),
        ("FOR t FROM 0 STEP 1 WINDOW (1, 5)", "same window for ever"),
        ("FOR t FROM t STEP 1 WINDOW (t, t)", "own variable"),
        ("FOR t FROM 0 STEP 1 WINDOW (t, 2 * t)", "plus or minus"),
        ("FOR t FROM 0 STEP 1 WINDOW (ST - t, t)", "plus or minus"),
        ("FOR st FROM 0 STEP 1 WINDOW (st, st)", "first row"),
        ("FOR t FROM 0.5 STEP 1 WINDOW (t, t)", "needs a BIGINT"),
        ("FOR t FROM 0 STEP 1 WINDOW (t - 1 SECOND, t)", "plain whole number"),
        ("FOR t FROM 0 STEP 1 WINDOW (t - 999999999, t)", "max_windows_per_row"),
        ("FOR t FROM 0 STEP 1 WINDOW (t, t) OFFSET 1", "OFFSET"),
        ("FOR t FROM 0 STEP 1 WINDOW (t, t) SLIDE 1", "SLIDE"),
    ],
)
def test_a_bad_loop_is_refused(weir, loop, message):
    weir.write("in.csv", "n,v\n")
    sql = STREAM.format("in.csv") + f"SELECT count(*) FROM s [{loop}]"
    assert message in weir.run(sql, status=2).stderr.replace(loop, "")
