"""Groupings and windows that punctuations and watermarks PER key close.

Random streams are checked against a model, which also says which rows must have come before the
input ends. WEIR_GROUP_TRIALS=100 tries more of them.
"""

import json
import os
import random
from collections import Counter, defaultdict

import pytest

TRIALS = int(os.environ.get("WEIR_GROUP_TRIALS", "1"))
PER = "WATERMARK FOR t SLACK 3 PER (k)"
WATERMARK = "WATERMARK FOR t SLACK 3"


def stream(declarations, time="BIGINT", path="-"):
    return (
        f"CREATE STREAM s (t {time}, k TEXT, g BIGINT, v BIGINT, {declarations}) "
        f"WITH (path = '{path}', format = 'jsonl');"
    )


def row(t, k="a", g=0, v=1):
    return json.dumps({"t": t, "k": k, "g": g, "v": v})


def promise(**pattern):
    return json.dumps({"$punctuation": pattern})


def talk(weir, sql, *steps, rest=(), late=0):
    """Each step is some lines to send, and the rows that they must bring out, in that order."""
    with weir.live(sql) as live:
        has_header = False
        for lines, expected in steps:
            live.send(*lines)
            if expected:
                assert live.receive(len(expected) + (not has_header))[not has_header :] == expected
                has_header = True
        result = live.finish()
    assert sorted(result.stdout.splitlines()[not has_header :]) == sorted(rest)
    assert result.reasons == ({"late": late} if late else {})


# ---- The model


def fixed(size, slide, offset=0):
    return lambda t: [(s, s + size) for s in range(t - size + 1, t + 1) if s % slide == offset]


def cumulating(step, size):
    return lambda t: [
        (t - t % size, end) for end in range(t + 1, t - t % size + size + 1) if end % step == 0
    ]


BOUNDS = "window_start, window_end"
GROUPED = "SELECT k, g, " + BOUNDS + ", {} FROM {} GROUP BY k, g, " + BOUNDS
BUCKET = "time_bucket(5, t)"
SUM, MEDIAN = "sum(v)", "(sum(v) + 0 * median(v))::BIGINT"
READS_BOUNDS = "sum(v + 0 * window_start)"  # so the windows are formed first
QUERIES = {
    "tumbling": (GROUPED.format(SUM, "s [RANGE 5 SLIDE 5 WATTR t]"), fixed(5, 5)),
    "hopping": (GROUPED.format(SUM, "s [RANGE 11 SLIDE 3 OFFSET 1 WATTR t]"), fixed(11, 3, 1)),
    "growing": (GROUPED.format(MEDIAN, "s [RANGE 8 SLIDE 2 WATTR t]"), fixed(8, 2)),
    "gaps": (GROUPED.format(SUM, "s [RANGE 2 SLIDE 5 WATTR t]"), fixed(2, 5)),
    "cumulating": (GROUPED.format(SUM, "CUMULATE(s, t, 3, 12)"), cumulating(3, 12)),
    "collected": (GROUPED.format(READS_BOUNDS, "s [RANGE 6 SLIDE 3 WATTR t]"), fixed(6, 3)),
    "expanded": (GROUPED.format(READS_BOUNDS, "HOP(s, t, 3, 7)"), fixed(7, 3)),
    "expanded steps": (GROUPED.format(READS_BOUNDS, "CUMULATE(s, t, 2, 8)"), cumulating(2, 8)),
    "bucket": (f"SELECT k, g, {BUCKET}, {BUCKET} + 5, sum(v) FROM s GROUP BY k, g, 3", fixed(5, 5)),
    "sessions": (GROUPED.format(SUM, "s [SESSION 4 WATTR t]"), None),
    "session rows": (GROUPED.format(READS_BOUNDS, "SESSION(s PARTITION BY (k, g), t, 4)"), None),
}
DECLARATIONS = [
    "PUNCTUATED ON (k)",
    "PUNCTUATED ON (k, t)",
    f"PUNCTUATED ON (k), {WATERMARK}",
    f"PUNCTUATED ON (k, t), {WATERMARK}",
    PER,
    f"PUNCTUATED ON (k), {PER}",
]


class Model:
    """Sessions have no `windows`."""

    def __init__(self, declarations, windows):
        self.declarations, self.windows = declarations, windows
        self.lines, self.late = [], 0
        self.kept = defaultdict(list)
        self.latest, self.complete, self.promised = {}, set(), defaultdict(set)

    def clock(self, k):
        return k if PER in self.declarations else None

    def watermark(self, k):
        return self.latest.get(self.clock(k), -999) - 3

    def add_row(self, t, k, g, v):
        self.lines.append(row(t, k, g, v))
        ends = [end for _, end in self.windows(t)] if self.windows else [t + 1]
        promised = t in self.promised[k] or t in self.promised[None]
        if ends and (min(ends) <= self.watermark(k) or k in self.complete or promised):
            self.late += 1
        elif ends:
            self.kept[k, g].append((t, v))
        if "WATERMARK" in self.declarations:
            self.latest[self.clock(k)] = max(t, self.latest.get(self.clock(k), t))

    def add_range(self, keys, low, high):
        named = {"k": keys} if keys else {}
        self.lines.append(promise(**named, t={"ge": low, "lt": high}))
        for k in keys or [None]:
            self.promised[k].update(range(low, high))

    def add_key(self, k):
        self.lines.append(promise(k=k))
        self.complete.add(k)

    def spans(self, times):
        if self.windows:
            return {span for t in times for span in self.windows(t)}
        runs = []
        for t in sorted(times):
            start = runs.pop()[0] if runs and t < runs[-1][1] else t
            runs.append((start, t + 4))
        return runs

    def is_closed(self, k, start, end):
        ranges = [self.promised[k], self.promised[None]] if self.windows else []
        inside = any(ticks >= set(range(start, end)) for ticks in ranges)
        return inside or k in self.complete or end <= self.watermark(k)

    def results(self):
        early, rest = [], []
        for (k, g), rows in self.kept.items():
            for start, end in self.spans([t for t, _ in rows]):
                total = sum(v for t, v in rows if start <= t < end)
                (early if self.is_closed(k, start, end) else rest).append(
                    f"{k},{g},{start},{end},{total}"
                )
        return early, rest


def random_stream(rng, declarations, windows):
    model = Model(declarations, windows)
    spread = 40 if PER in declarations else 0
    times = {k: rng.randint(-20, spread - 20) for k in ["a", "b", "a key of some length", "d"]}
    for step in range(200):
        k, choice = rng.choice(list(times)), rng.random()
        now = times[k] + step // 3
        if choice < 0.01 and step > 60 and "PUNCTUATED" in declarations:
            model.add_key(k)
        elif choice < 0.15 and "(k, t)" in declarations:
            # A range for all keys could move the watermark too, which is the source's affair.
            keys = rng.sample(list(times), rng.randint(WATERMARK in declarations, 2))
            model.add_range(keys, now - rng.randint(5, 25), now - rng.randint(0, 4))
        else:
            model.add_row(now - rng.choice([0, 0, 1, 2, 5, 9]), k, rng.randrange(2), step)
    return model


# Unless more trials are asked for, each query gets every other declaration.
MIXES = [
    (name, declarations)
    for first, name in enumerate(QUERIES)
    for declarations in (DECLARATIONS if TRIALS > 1 else DECLARATIONS[first % 2 :: 2])
]


@pytest.mark.parametrize(("name", "declarations"), MIXES)
def test_rows_come_when_their_windows_are_complete(weir, name, declarations):
    query, windows = QUERIES[name]
    for trial in range(TRIALS):
        model = random_stream(random.Random(f"{name}{declarations}{trial}"), declarations, windows)
        early, rest = model.results()
        with weir.live(stream(declarations) + query) as live:
            live.send(*model.lines)
            if early:
                assert sorted(live.receive(1 + len(early))[1:]) == sorted(early)
            result = live.finish()
        assert sorted(result.stdout.splitlines()[not early :]) == sorted(rest)
        assert result.reasons.get("late", 0) == model.late


@pytest.mark.parametrize("name", ["hopping", "cumulating", "expanded", "bucket", "sessions"])
@pytest.mark.parametrize("declarations", DECLARATIONS[3:])
def test_changes_add_up_to_the_final_rows(weir, name, declarations):
    query, windows = QUERIES[name]
    for trial in range(TRIALS):
        model = random_stream(random.Random(f"{declarations}{name}{trial}"), declarations, windows)
        sql = f"{stream(declarations)}{query} EMIT CHANGES"
        result = weir.run(sql, "--batch-rows", 7, stdin="\n".join(model.lines) + "\n")
        net = Counter()
        for op, *cells in result.rows:
            net[",".join(cells)] += 1 if op == "+" else -1
        assert min(net.values()) >= 0
        early, rest = model.results()
        assert sorted(net.elements()) == sorted(early + rest)
        assert result.reasons.get("late", 0) == model.late


# ---- Plain groups and row windows


def test_groups_close_by_watermark_or_punctuation_and_hold_back_their_other_times(weir):
    groups = "SELECT k, t, g, sum(v) AS v FROM s GROUP BY k, t, g"
    talk(
        weir,
        stream("WATERMARK FOR t SLACK 0, WATERMARK FOR g SLACK 0, PUNCTUATED ON (k)")
        + f"SELECT g, sum(v) FROM ({groups}) GROUP BY g",
        ([row(1, "a", 1), row(1, "b", 1, 2), promise(k="a"), row(1, "b", 2, 4)], []),
        ([row(2, "b", 3, 8)], ["1,3", "2,4"]),
        rest=["3,8"],
    )


def test_groups_that_a_watermark_closes_come_in_its_order(weir):
    talk(
        weir,
        stream("WATERMARK FOR t SLACK 5, PUNCTUATED ON (k)")
        + "SELECT t, k, sum(v) FROM s GROUP BY t, k",
        ([row(3, "a"), row(1, "b"), row(4, "c"), row(2, "d"), promise(k="c")], ["4,c,1"]),
        ([row(20)], ["1,b,1", "2,d,1", "3,a,1"]),
        rest=["20,a,1"],
    )


def test_distinct_gives_a_key_at_once_and_passes_its_punctuation_on(weir):
    talk(
        weir,
        stream("PUNCTUATED ON (k)")
        + "SELECT k, count(*) FROM (SELECT DISTINCT k, g FROM s) GROUP BY k",
        ([row(0, "a", 1), row(0, "a", 1), row(0, "b"), row(0, "a", 2), promise(k="a")], ["a,2"]),
        ([row(0, "a", 3)], []),
        rest=["b,1"],
        late=1,
    )


@pytest.mark.parametrize("total", [SUM, READS_BOUNDS])
def test_row_windows_drop_a_complete_key_and_pass_its_punctuation_on(weir, total):
    windows = f"SELECT k, {total} AS v FROM s [PARTITION BY k ROWS 2 SLIDE 2]"
    talk(
        weir,
        stream("PUNCTUATED ON (k)") + f"SELECT k, sum(v) FROM ({windows}) GROUP BY k",
        ([*(row(0, "a", v=v) for v in (1, 2, 4, 8, 16)), promise(k="a")], ["a,15"]),
        ([row(0, "a"), row(0, "b"), row(0, "b")], []),
        rest=["b,2"],
        late=1,
    )


@pytest.mark.parametrize("calls", ["count(*)", "1"])
def test_null_is_a_key_that_a_punctuation_can_complete(weir, calls):
    talk(
        weir,
        stream("PUNCTUATED ON (k)")
        + f"SELECT k, {calls} FROM s [RANGE 5 SLIDE 5 WATTR t] GROUP BY k",
        ([row(1, None), row(1), promise(k=None)], [",1"]),
        rest=["a,1"],
    )


def test_a_group_of_changing_rows_is_final_once_its_key_is_complete(weir):
    talk(
        weir,
        stream("PRIMARY KEY (k, g), PUNCTUATED ON (k)") + "SELECT k, max(v) FROM s GROUP BY k",
        ([row(0, v=9), row(0, "b"), row(0, g=1, v=3), row(0, v=2), promise(k="a")], ["a,3"]),
        rest=["b,1"],
    )


def test_limit_counts_groups_in_the_order_of_their_keys_whatever_closes_them(weir):
    lines = [row(0, "c"), promise(k="c"), row(0, "b"), promise(k="b"), row(0, "a")]
    sql = stream("PUNCTUATED ON (k)") + "SELECT k, count(*) FROM s GROUP BY k LIMIT 2"
    assert weir.rows(sql, stdin="\n".join(lines) + "\n") == [("a", "1"), ("b", "1")]


# ---- Windows


def test_a_range_closes_the_windows_that_lie_wholly_inside_it(weir):
    def at(time, k):
        return row(f"2004-05-18 {time}", k)

    talk(
        weir,
        stream("PUNCTUATED ON (k, t)", "TIMESTAMP") + "SELECT k, hour(window_start), sum(v) "
        "FROM s [RANGE 1 HOUR SLIDE 1 HOUR WATTR t] GROUP BY k",
        ([at("09:59", "IBM"), at("11:59", "IBM"), at("10:00", "IBM"), at("12:00", "HP")], []),
        ([at("10:30", "SUN")], []),
        (
            [promise(k=["IBM", "HP"], t={"ge": "2004-05-18 10:00", "lt": "2004-05-18 12:00"})],
            ["IBM,10,1", "IBM,11,1"],
        ),
        rest=["IBM,9,1", "HP,12,1", "SUN,10,1"],
    )


@pytest.mark.parametrize("is_keyed", [False, True])
def test_a_day_of_23_hours_closes_at_its_end(weir, is_keyed):
    def until(time):
        if is_keyed:
            return row(time, v=0)
        return promise(k="a", t={"ge": "2024-03-30 23:00", "lt": time})

    talk(
        weir,
        stream(
            "WATERMARK FOR t SLACK 0 PER (k)" if is_keyed else "PUNCTUATED ON (k, t)", "TIMESTAMP"
        )
        + "SELECT k, sum(v) FROM s [RANGE 1 DAY SLIDE 1 DAY TIME ZONE 'Europe/Berlin' WATTR t] "
        "GROUP BY k HAVING sum(v) > 0",
        ([row("2024-03-30 23:00"), until("2024-03-31 21:59"), row("2024-03-31 21:59")], []),
        ([until("2024-03-31 22:00")], ["a,2"]),
    )


@pytest.mark.parametrize("window", ["RANGE 2 SLIDE 2", "RANGE 4 SLIDE 2"])
def test_ranges_may_reach_the_ends_of_bigint(weir, window):
    far, least, most = 2**62 - 7, -(2**63), 2**63 - 1
    copies = 1 + ("4" in window)
    talk(
        weir,
        stream("PUNCTUATED ON (k, t)") + f"SELECT sum(v) FROM s [{window} WATTR t] GROUP BY k",
        ([row(-far), row(far, v=2), promise(k="a", t={"ge": least, "le": least})], []),
        ([promise(k="a", t={"ge": most}), promise(k="a", t={"gt": 0, "le": most})], ["2"] * copies),
        ([promise(k="a", t={"ge": least, "lt": -5})], ["1"] * copies),
    )


STACKED = [
    "SELECT k, window_time AS at, sum(v) AS v FROM s [RANGE 5 SLIDE 5 WATTR t] GROUP BY k",
    "SELECT k, window_start AS at, sum(v) AS v FROM TUMBLE(s, t, 5) GROUP BY k, window_start",
    f"SELECT k, window_time AS at, {READS_BOUNDS} AS v FROM s [RANGE 5 SLIDE 5 WATTR t] GROUP BY k",
    f"SELECT k, {BUCKET} AS at, sum(v) AS v FROM s GROUP BY k, 2",
]


@pytest.mark.parametrize("inner", STACKED)
def test_windows_stack_under_ranges(weir, inner):
    talk(
        weir,
        stream("PUNCTUATED ON (k, t)")
        + f"SELECT k, window_start, sum(v) FROM ({inner}) [RANGE 20 SLIDE 20 WATTR at] GROUP BY k",
        ([row(19), row(20, v=2), row(21, "b"), promise(k="a", t={"ge": 20, "lt": 39})], []),
        ([row(39, v=4), promise(k="a", t={"ge": 39, "lt": 40})], ["a,20,6"]),
        rest=["a,0,1", "b,20,1"],
    )


@pytest.mark.parametrize(
    "inner", [*STACKED, "SELECT k, window_time AS at, sum(v) AS v FROM s [SESSION 1] GROUP BY k"]
)
def test_windows_stack_per_key(weir, inner):
    talk(
        weir,
        stream(PER)
        + f"SELECT k, window_start, sum(v) FROM ({inner}) [RANGE 20 SLIDE 20] GROUP BY k",
        ([row(1), row(900, "b"), row(22, v=2), row(19, v=4)], []),
        ([row(23, v=8)], ["a,0,5"]),
        rest=["a,20,10", "b,900,1"],
    )


def test_a_key_that_follows_the_time_stays_open_as_long_as_its_window(weir):
    talk(
        weir,
        stream(PER) + "SELECT t, sum(v) FROM s [RANGE 20 SLIDE 20] GROUP BY k, t",
        ([row(1), row(15), row(100, "b"), row(200, "b")], ["100,1"]),
        ([row(1), row(23)], ["1,2", "15,1"]),
        rest=["23,1", "200,1"],
    )


@pytest.mark.parametrize("window", ["RANGE 10 SLIDE 10", "SESSION 9"])
def test_a_punctuation_does_not_wait_for_a_timeout(weir, window):
    talk(
        weir,
        stream("PUNCTUATED ON (k)")
        + f"SELECT k, sum(v) FROM s [{window} WATTR t TIMEOUT 1 HOUR] GROUP BY k",
        ([row(1), row(2, "b"), row(3), promise(k="a")], ["a,2"]),
        rest=["b,1"],
    )


def test_a_punctuated_watermark_closes_the_sessions_of_its_key(weir):
    talk(
        weir,
        stream("WATERMARK FOR t PUNCTUATED PER (k)")
        + "SELECT k, sum(v) FROM s [SESSION 5] GROUP BY k",
        ([row(1), row(3), row(8), row(1, "b"), row(20, "b")], []),
        ([promise(k="b", t={"ge": 22, "lt": 90}), promise(k="a", t={"lt": 8})], ["a,2"]),
        ([row(19, "b")], []),
        rest=["a,1", "b,1", "b,2"],
    )


def test_a_landmark_uses_no_punctuation(weir):
    lines = [row(1), promise(k="a"), row(2), row(11, "b")]
    sql = "SELECT k, window_end, sum(v) FROM s [RANGE UNBOUNDED SLIDE 10 WATTR t] GROUP BY k"
    result = weir.run(stream("PUNCTUATED ON (k)") + sql, stdin="\n".join(lines) + "\n")
    assert sorted(result.rows) == [("a", "10", "2"), ("a", "20", "2"), ("b", "20", "1")]


# ---- Sizes at which work for each window of a row, or each key of a pattern, would never end


@pytest.mark.parametrize("declarations", ["PUNCTUATED ON (k)", "PUNCTUATED ON (k, t)", PER])
def test_a_row_is_not_added_to_each_of_its_windows(weir, declarations):
    sql = (
        f"CREATE STREAM s (t BIGINT, k TEXT, {declarations}) WITH (path = 'in.csv');"
        "SELECT count(*), min(n), max(n) FROM "
        "(SELECT count(*) AS n FROM s [RANGE 40000 SLIDE 1 WATTR t] GROUP BY k)"
    )
    weir.write("in.csv", "t,k\n" + "5,a\n" * 200_000)
    assert weir.command("run", "-c", sql, "--threads", 1).rows == [("40000", "200000", "200000")]


# ---- What the planner says

COUNT = "SELECT k, count(*) FROM s {} GROUP BY k"


@pytest.mark.parametrize(
    ("declarations", "query", "verdict"),
    [
        ("PUNCTUATED ON (k)", "SELECT k, median(v) FROM s GROUP BY k", "bounded"),
        ("PUNCTUATED ON (k)", COUNT.format("") + " EMIT CHANGES", "bounded"),
        ("PUNCTUATED ON (k)", "SELECT DISTINCT k, g FROM s", "bounded"),
        ("PUNCTUATED ON (k)", COUNT.format("[PARTITION BY k ROWS 3 SLIDE 1]"), "bounded"),
        ("PUNCTUATED ON (k)", COUNT.format("[SESSION 5 WATTR t]"), "bounded"),
        ("PUNCTUATED ON (k, g)", COUNT.format(""), "bounded per key"),
        ("PUNCTUATED ON (k, t)", COUNT.format("[RANGE 5 SLIDE 1 WATTR t]"), "bounded"),
        ("PUNCTUATED ON (k, t)", COUNT.format("[SESSION 5 WATTR t]"), "unbounded"),
        ("PUNCTUATED ON (t)", "SELECT count(*) FROM s [RANGE 5 SLIDE 5 WATTR t]", "bounded"),
        (PER, COUNT.format("[RANGE 5 SLIDE 1]"), "bounded per key"),
        (PER, COUNT.format("[SESSION 5]"), "bounded per key"),
        (PER, f"SELECT k, median(v) FROM s GROUP BY k, {BUCKET}", "bounded per key"),
    ],
)
def test_explain_names_the_declaration_that_frees_the_state(weir, declarations, query, verdict):
    text = weir.explain(stream(declarations) + query)
    assert text.splitlines()[-1] == f"state: {verdict}"
    named = "PER (k)" if declarations == PER else declarations
    assert any("freed by" in line and named in line for line in text.splitlines()), text


@pytest.mark.parametrize("window", ["", "[SESSION 5 WATTR v]"])
def test_the_advice_for_groups_names_the_declarations(weir, window):
    assert "PUNCTUATED ON or CLUSTERED ON" in weir.explain(stream(WATERMARK) + COUNT.format(window))


def test_state_ttl_leaves_alone_the_groups_that_the_time_of_their_key_closes(weir):
    text = weir.explain(f"SET state_ttl = 9; {stream(PER)}{COUNT.format('')}, {BUCKET}")
    assert "state_ttl" not in text


LACKS_KEY, NEEDS_ONE_TIME = "must have the columns of PER in its key", "needs one time"


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT g, count(*) FROM s [RANGE 5 SLIDE 5] GROUP BY g", f"a window {LACKS_KEY}"),
        ("SELECT count(*) FROM s [SESSION 5]", f"a window {LACKS_KEY}"),
        ("SELECT * FROM s [RANGE 5 SLIDE 5]", f"a window {LACKS_KEY}"),
        (f"SELECT count(*) FROM s GROUP BY {BUCKET}", f"a grouping by time {LACKS_KEY}"),
        (f"SELECT {READS_BOUNDS} FROM TUMBLE(s, t, 5) GROUP BY window_end", LACKS_KEY),
        (COUNT.format("[RANGE UNBOUNDED SLIDE 5]"), f"RANGE UNBOUNDED {NEEDS_ONE_TIME}"),
        (COUNT.format("[RANGE 5 SLIDE 1 ROW]"), f"SLIDE 1 ROW {NEEDS_ONE_TIME}"),
        (COUNT.format("[FOR i FROM 0 STEP 5 WINDOW (i, i + 4)]"), f"FOR {NEEDS_ONE_TIME}"),
        (COUNT.format("[RANGE 5 SLIDE 5 TIMEOUT 1 SECOND]"), f"TIMEOUT {NEEDS_ONE_TIME}"),
        (COUNT.format("[RANGE 5]"), f"without SLIDE {NEEDS_ONE_TIME}"),
    ],
)
def test_what_cannot_go_by_the_time_of_each_key_is_refused(weir, query, message):
    errors = weir.run(stream(PER) + query, status=2).stderr
    assert message in errors
    assert "drop PER" in errors
