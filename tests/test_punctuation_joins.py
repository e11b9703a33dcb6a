"""Joins, subqueries and set operations that punctuations free, and what they promise in turn.

Random streams must give the rows that they give with nothing declared, and must give those of
finished keys before they end. WEIR_JOIN_TRIALS=50 tries more of them.
"""

import json
import os
import random
import re
from collections import Counter

import pytest

TRIALS = int(os.environ.get("WEIR_JOIN_TRIALS", "1"))
KEYS = 24

# One pipe carries three streams, so a test decides how they interleave. Each has a key of its own,
# which is -1 in the rows of the others.
PROMISES = ", PUNCTUATED ON (ak), PUNCTUATED ON (bk), PUNCTUATED ON (ck)"


def streams(declarations=PROMISES):
    views = "".join(
        f"CREATE VIEW {name} AS SELECT {name}k AS k, v, t FROM s WHERE side = '{name}';"
        for name in "abc"
    )
    return (
        "CREATE STREAM s (side TEXT, ak BIGINT, bk BIGINT, ck BIGINT, v BIGINT, t BIGINT"
        f"{declarations}) WITH (path = '-', format = 'jsonl'); {views}"
        "CREATE VIEW names AS SELECT * FROM "
        "(VALUES (1, 'a'), (2, 'b'), (2, 'c'), (7, 'd')) n (id, name);"
    )


def row(side, k, v=1, t=0):
    return json.dumps({"side": side, "ak": -1, "bk": -1, "ck": -1, f"{side}k": k, "v": v, "t": t})


def promise(side, pattern):
    return json.dumps({"$punctuation": {f"{side}k": pattern}})


def talk(weir, sql, *steps, rest=(), reasons=None):
    """Each step is some lines to send, and the rows that they must bring out."""
    with weir.live(sql) as live:
        header = 1
        for lines, expected in steps:
            live.send(*lines)
            if expected:
                assert sorted(live.receive(header + len(expected))[header:]) == sorted(expected)
                header = 0
        result = live.finish()
    assert sorted(result.stdout.splitlines()[header:]) == sorted(rest)
    assert result.reasons == (reasons or {})


def plan(weir, sql):
    return json.loads(weir.explain(sql, "--format", "json"))


def step(weir, sql, name):
    return next(each for each in plan(weir, sql)["operators"] if each["name"].endswith(name))


# ---- Random streams


def draw_lines(rng):
    """Also returns the keys that each stream has promised."""
    lines, closed = [], {side: set() for side in "abc"}
    for t in range(260):
        side = rng.choice("abc")
        near = min(t // 10 + rng.randrange(-3, 4), KEYS - 1)
        low = max(near - 4, 0)
        choice = rng.random()
        if choice < 0.7:
            key = None if choice < 0.04 else max(near, 0)
            if key not in closed[side]:
                lines.append(row(side, key, rng.randrange(5), t))
        elif choice < 0.71:
            lines.append(promise(side, None))
            closed[side].add(None)
        elif choice < 0.8:
            lines.append(promise(side, {"ge": max(low - 3, 0), "le": low}))
            closed[side].update(range(max(low - 3, 0), low + 1))
        else:
            keys = [low, low + 1][: rng.randrange(1, 3)]
            lines.append(promise(side, keys))
            closed[side].update(keys)
    return lines, closed


def grouped(rows, key="a.k", value="sum(a.v * 7 + b.v)"):
    return f"SELECT {key}, count(*), {value} FROM {rows} GROUP BY 1"


def of_a(rows):
    return grouped(rows, "a.k", "sum(a.v)")


NEAR = "b.t BETWEEN a.t - 20 AND a.t + 9"
NULL_SAFE = "a.k IS NOT DISTINCT FROM b.k"
A, B, C = (f"SELECT k, v FROM {name}" for name in "abc")

# The first column is the key. It is finished once these streams have promised it; but with 0,
# padding can make it NULL, and so that key never is.
QUERIES = {
    "inner": ("ab", grouped("a JOIN b ON a.k = b.k")),
    "right key": ("ab", grouped("a, b WHERE a.k = b.k AND a.v <> b.v", "b.k")),
    "null-safe": ("ab", grouped(f"a JOIN b ON {NULL_SAFE}")),
    "left": ("ab", grouped("a LEFT JOIN b ON a.k = b.k AND a.v < b.v")),
    "padded key": ("ab0", grouped(f"a LEFT JOIN b ON {NULL_SAFE} AND a.v < b.v", "b.k")),
    "right": ("ab", grouped("a RIGHT JOIN b USING (k)", "k")),
    "full": ("ab", grouped("a FULL JOIN b USING (k)", "k")),
    "full, one key": ("ab0", grouped("a FULL JOIN b ON a.k = b.k AND a.v = b.v")),
    "semi": ("ab", of_a("a SEMI JOIN b USING (k)")),
    "anti": ("ab", of_a("a ANTI JOIN b ON a.k = b.k AND a.v < b.v")),
    "mark": (
        "ab",
        grouped("a", value="sum((EXISTS (SELECT * FROM b WHERE b.k = a.k AND v > a.v))::INT)"),
    ),
    "in": ("ab", of_a("a WHERE k IN (SELECT k FROM b)")),
    "scalar": ("ab", grouped("a", value="sum((SELECT max(v) FROM b WHERE b.k = a.k))")),
    "three": ("abc", grouped("a, c, b WHERE a.k = b.k AND b.k = c.k", "c.k")),
    "itself": ("a", grouped("a JOIN a AS b USING (k)")),
    "table": ("a", grouped("a JOIN names ON id = k", "id", "max(name)")),
    "left table": ("a0", grouped("a LEFT JOIN names ON id = k", "id", "max(name)")),
    "anti table": ("a", of_a("a ANTI JOIN names ON id = k")),
    "interval": ("ab", grouped(f"a FULL JOIN b ON a.k = b.k AND {NEAR}", "b.k")),
    "long interval": ("ab", of_a("a ANTI JOIN b ON a.k = b.k AND b.t BETWEEN a.t AND a.t + 999")),
    "half interval": ("ab", grouped("a LEFT JOIN b ON a.k = b.k AND b.t > a.t")),
    "union all": ("abc", of_a(f"({A} UNION ALL {B} UNION ALL {C}) a")),
    "nested unions": (
        "abc",
        of_a(f"({C} UNION ALL SELECT * FROM ({A} UNION ALL {B}) WHERE v > 0) a"),
    ),
    "union with a table": ("ab", of_a(f"({A} UNION ALL SELECT id, 9 FROM names UNION ALL {B}) a")),
    "joined union": ("abc", grouped(f"({A} UNION ALL {C}) a JOIN b USING (k)")),
    "union": ("ab", of_a(f"({A} UNION {B}) a")),
    "intersect": ("ab", of_a(f"({A} INTERSECT {B}) a")),
    "intersect all": ("ab", of_a(f"({A} INTERSECT ALL {B}) a")),
    "except": ("abc", of_a(f"({A} EXCEPT {B} EXCEPT {C}) a")),
    "except all": ("ab", of_a(f"({A} EXCEPT ALL {B}) a")),
}


@pytest.mark.parametrize("name", QUERIES)
def test_finished_keys_come_out_before_the_end(weir, name):
    sides, query = QUERIES[name]
    watermark = ", WATERMARK FOR t SLACK 2" if "interval" in name else ""
    sql = streams(PROMISES + watermark) + query
    assert plan(weir, sql)["state"] == "bounded"
    for trial in range(TRIALS):
        lines, closed = draw_lines(random.Random(f"{name} {trial}"))
        rows = "".join(line + "\n" for line in lines if "$" not in line)
        expected = weir.run(streams(watermark) + query, stdin=rows).stdout.splitlines()[1:]
        finished = set.intersection(*(closed[side] for side in sides.strip("0")))
        keys = {"" if key is None else str(key) for key in finished}
        if "0" in sides or name == "interval":
            keys.discard("")
        early = [line for line in expected if line.split(",")[0] in keys]
        assert early or TRIALS > 1
        talk(weir, sql, (lines, early), rest=(Counter(expected) - Counter(early)).elements())


@pytest.mark.parametrize("name", ["left", "full", "anti", "mark", "inner", "except all"])
def test_changes_add_up_to_the_same_rows(weir, name):
    query = QUERIES[name][1]
    changing = query.replace(" a ", " (SELECT k, max(v) AS v FROM a GROUP BY k) a ", 1)
    changing = changing.replace("JOIN b ", "JOIN (SELECT k, min(v) AS v FROM b GROUP BY k) b ")
    for trial in range(TRIALS):
        lines, _ = draw_lines(random.Random(f"{name} {trial}"))
        rows = "".join(line + "\n" for line in lines if "$" not in line)
        for each in {query, changing}:
            total = Counter()
            for op, *values in weir.rows(
                f"{streams()}{each} EMIT CHANGES", stdin="\n".join(lines) + "\n"
            ):
                total[tuple(values)] += 1 if op.startswith("+") else -1
            assert total == Counter(weir.rows(streams("") + each, stdin=rows))


# ---- One rule at a time


def test_a_promise_passes_the_other_sides_unmatched_rows(weir):
    talk(
        weir,
        streams(", PUNCTUATED ON (bk)") + "SELECT a.k, a.v, b.v FROM a LEFT JOIN b USING (k)",
        ([row("a", 1), row("a", 2), row("a", 3), row("b", 1, 5)], ["1,1,5"]),
        ([promise("b", [1, 2])], ["2,1,"]),
        ([row("a", 1, 6), row("a", 2, 7)], ["1,6,5", "2,7,"]),
        ([row("b", 2), row("b", 3, 8)], ["3,1,8"]),
        reasons={"late": 1},
    )


def test_a_row_whose_condition_failed_is_refused_once_it_is_spent(weir):
    sql = streams() + "SELECT k, count(*) FROM a ANTI JOIN b ON a.k = b.k AND 1 / a.v = b.v "
    lines = [row("b", 1), promise("b", 1), row("a", 1, 0), row("a", 1, 5), promise("a", 1)]
    with weir.live(sql + "GROUP BY k", "--on-error", "skip") as live:
        live.send(*lines)
        assert live.receive(2)[1] == "1,1"
        assert live.finish().reasons == {"error": 1}


def test_an_input_that_has_ended_has_promised_everything(weir):
    weir.write("old.csv", "k,v\n1,10\n2,20\n")
    for rows in ["a JOIN 'old.csv' USING (k)", f"(SELECT * FROM 'old.csv' UNION ALL {A})"]:
        count = "1" if "JOIN" in rows else "2"
        sql = streams() + f"SELECT k, count(*) FROM {rows} GROUP BY k"
        assert plan(weir, sql)["state"] != "bounded"  # a stream is taken to be endless
        lines = [row("a", 1), row("a", 2), promise("a", 1)]
        talk(weir, sql, (lines, [f"1,{count}"]), rest=[f"2,{count}"])


@pytest.mark.parametrize("rows", [f"({A} UNION ALL {B})", "a JOIN names ON id = k"])
def test_lateness_stays_with_a_row(weir, rows):
    lines = [row("a", 1), promise("a", 1), row("a", 1), promise("b", 1)]
    sql = streams() + f"SELECT k, count(*) FROM {rows} GROUP BY k"
    talk(weir, sql, (lines, ["1,1"]), reasons={"late": 1})
    talk(weir, streams() + f"SELECT k FROM {rows}", (lines, ["1", "1"]))


def test_a_key_that_an_outer_query_adds_brings_no_promise(weir):
    pairs = "(SELECT a.k AS x, b.k AS y FROM a JOIN b USING (v))"
    lines = [row("a", 1), promise("b", 1), row("b", 1)]
    talk(weir, streams() + f"SELECT * FROM {pairs} WHERE x = y", (lines, ["1,1"]))


def test_patterns_of_different_shapes_meet(weir):
    sql = (
        "CREATE STREAM s (k TEXT, day BIGINT, k2 TEXT, day2 BIGINT, PUNCTUATED ON (k, day), "
        "PUNCTUATED ON (k2, day2)) WITH (path = '-', format = 'csv');"
        "SELECT k, day, count(*) FROM (SELECT k, day FROM s WHERE k <> '-' UNION ALL "
        "SELECT k2, day2 FROM s WHERE k2 <> '-') GROUP BY k, day"
    )
    long = "a name that is not short"
    talk(
        weir,
        sql,
        (["k,day,k2,day2", f"{long},1,{long},1", f"{long},2,b,1", "b,3,-,9"], []),
        (['#punctuation {"day": {"le": 2}}', f'#punctuation {{"k2": "{long}"}}'], []),
        ([], [f"{long},1,2", f"{long},2,1"]),
        (['#punctuation {"day2": {"lt": 4}}'], ["b,1,1"]),
        rest=["b,3,1"],
    )


def test_a_limit_counts_the_same_groups(weir):
    sums = "SELECT k, sum(v) FROM {} GROUP BY k"
    query = f"{sums.format('a')} UNION ALL {sums.format('b')} LIMIT 2"
    rows = [row("b", 9), row("a", 5), row("a", 3), row("a", 4)]
    lines = [rows[0], promise("b", 9), rows[1], promise("a", 5), *rows[2:]]
    assert weir.rows(streams() + query, stdin="\n".join(lines)) == weir.rows(
        streams("") + query, stdin="\n".join(rows)
    )


# ---- Explaining

WATERMARK = "WATERMARK FOR t SLACK 2"


def files(left, right):
    return "".join(
        f"CREATE STREAM {name} (k BIGINT, t BIGINT, v BIGINT{declared and ', '}{declared}) "
        f"WITH (path = '{name}.csv');"
        for name, declared in [("a", left), ("b", right)]
    )


JOIN = "SELECT * FROM a JOIN b USING (k)"


@pytest.mark.parametrize(
    ("left", "right", "query", "verdict"),
    [
        ("UNIQUE (k)", "PUNCTUATED ON (k)", JOIN, "bounded"),
        ("UNIQUE (k)", "CLUSTERED ON (k) SLACK 5 ROWS", JOIN, "bounded"),
        ("UNIQUE (k)", "", JOIN, "bounded per key"),
        ("PUNCTUATED ON (k)", "", JOIN, "unbounded"),
        ("UNIQUE (k)", "PUNCTUATED ON (k, v)", JOIN, "bounded per key"),
        ("UNIQUE (v)", "UNIQUE (v)", JOIN, "unbounded"),
        ("UNIQUE (k)", "UNIQUE (v)", "SELECT * FROM a JOIN b USING (k, v)", "bounded per key"),
        (
            "UNIQUE (k)",
            "UNIQUE (k)",
            "SELECT * FROM a JOIN b ON a.k::TEXT = b.k::TEXT",
            "unbounded",
        ),
        (
            f"UNIQUE (k), {WATERMARK}",
            WATERMARK,
            "SELECT * FROM a JOIN b WITHIN 5 USING (k)",
            "bounded",
        ),
        ("UNIQUE (k)", "", f"SELECT DISTINCT k FROM ({JOIN})", "bounded per key"),
    ],
)
def test_verdicts(weir, left, right, query, verdict):
    weir.write("a.csv", "k,t,v\n")
    weir.write("b.csv", "k,t,v\n")
    assert plan(weir, files(left, right) + query)["state"] == verdict


def test_explain_names_the_declarations(weir):
    assert step(weir, streams(", UNIQUE (ak), PUNCTUATED ON (bk)") + JOIN, "join")["freed_by"] == (
        "for left rows, the right's PUNCTUATED ON (bk); for right rows, the left's UNIQUE (ak)"
    )
    assert "PUNCTUATED ON" in step(weir, streams("") + JOIN, "join")["would_bound"]


def test_an_outer_join_says_which_rows_arrival_alone_never_settles(weir):
    query, note = "SELECT * FROM a LEFT JOIN b USING (k)", "whose key never comes"
    assert note in weir.run(streams(", UNIQUE (bk)") + query).stderr
    assert "only when" not in weir.run(streams() + query).stderr


def test_a_union_keeps_promises_only_if_they_are_used(weir):
    sql = streams() + f"SELECT {{0}}, count(*) FROM ({A} UNION ALL {B}) GROUP BY {{0}}"
    assert step(weir, sql.format("k"), "union all")["holds"]
    assert not step(weir, sql.format("v"), "union all")["holds"]


# ---- Size


def entries_of_join(weir, sql, rows):
    text = "k,t,v\n" + "".join(f"{i},{i},1\n" for i in range(100_000))
    weir.write("a.csv", text)
    weir.write("b.csv", text)
    weir.command("run", "-c", sql, "--threads", 1, "--state", "state", "--stop-after", rows)
    held = re.search(
        r"join \(.*\n.*\n(?:  holds  ([\d,]+))?", weir.command("state", "state").stdout
    )
    return int((held[1] or "0").replace(",", ""))


def test_files_are_read_side_by_side_and_what_both_promised_is_forgotten(weir):
    sql = files("UNIQUE (k)", "CLUSTERED ON (k) SLACK 0 ROWS") + f"SELECT count(*) FROM ({JOIN})"
    assert entries_of_join(weir, sql, 110_000) < 40_000


def test_an_interval_join_remembers_only_the_latest_promises(weir):
    query = "SELECT count(*) FROM a JOIN a AS b WITHIN 5 ON a.k = b.v"
    entries = entries_of_join(weir, files(f"UNIQUE (k), {WATERMARK}", "") + query, 90_000)
    assert 65_536 <= entries < 65_600


def test_a_growing_range_takes_no_time_for_what_it_has_freed(weir):
    """The promising side's rows stay, so finding their keys again would be 10^9 steps."""
    count = 45_000
    lines = (f'{i},0,1\n#punctuation {{"k": {{"le": {i}}}}}\n' for i in range(count))
    weir.write("a.csv", "k,t,v\n" + "".join(lines))
    weir.write("b.csv", "k,t,v\n")
    sql = files("PUNCTUATED ON (k)", "") + "SELECT count(*) FROM a JOIN a AS b ON a.k = b.v"
    outcome = weir.execute(["run", "-c", sql], b"", {})
    assert outcome.stdout.split()[-1:] == [b"%d" % count], outcome.stderr


# ---- Watermarks for each key

PER = "WATERMARK FOR t SLACK 2 PER (k)"


def two_times(left, right):
    return (
        "CREATE STREAM s (ak BIGINT, ta BIGINT, bk BIGINT, tb BIGINT, v BIGINT, "
        f"WATERMARK FOR ta SLACK {left}, WATERMARK FOR tb SLACK {right}) "
        "WITH (path = '-', format = 'csv');"
        "CREATE VIEW a AS SELECT ak AS k, ta AS t, v FROM s WHERE ak >= 0;"
        "CREATE VIEW b AS SELECT bk AS k, tb AS t, v FROM s WHERE bk >= 0;"
    )


def windows(rows, time="a.t"):
    return f"SELECT a.k, time_bucket(10, {time}), count(*), sum(a.v) FROM {rows} GROUP BY 1, 2"


CLOSE = "a.k = b.k AND b.t BETWEEN a.t - 3 AND a.t + 5"
TIMED = {
    "inner": windows(f"a JOIN b ON {CLOSE}"),
    "right time": windows(f"a JOIN b ON {CLOSE}", "b.t"),
    "left": windows(f"a LEFT JOIN b ON {CLOSE} AND a.v = b.v"),
    "anti": windows(f"a ANTI JOIN b ON {CLOSE}"),
    "distance": windows("a JOIN b ON a.k = b.k AND abs(a.t - b.t) < 4"),
    "equal": windows("a LEFT JOIN b ON a.k = b.k AND a.t = b.t"),
    "full": f"SELECT * FROM a FULL JOIN b ON {CLOSE}",
    "expiry": "SELECT * FROM (SELECT *, t + v * 2 AS last FROM a) a LEFT JOIN b "
    "ON a.k = b.k AND b.t BETWEEN a.t AND a.last",
    "windows": "SELECT a.k, window_end, count(*), count(b.v) FROM a [RANGE 12 SLIDE 4 WATTR t] "
    "LEFT JOIN b [RANGE 12 SLIDE 4 WATTR t] ON a.k = b.k AND a.v = b.v GROUP BY a.k",
    "union": "SELECT k, window_end, sum(v) FROM (SELECT * FROM a UNION ALL SELECT * FROM b) "
    "[RANGE 8 SLIDE 4 WATTR t] GROUP BY k",
}


@pytest.mark.parametrize("name", TIMED)
def test_each_key_goes_by_its_own_time(weir, name):
    sql = two_times("2 PER (ak)", "2 PER (bk)") + TIMED[name]
    assert plan(weir, sql)["state"] == "bounded per key"
    for trial in range(TRIALS):
        rng = random.Random(f"{name} {trial}")
        times, lines = [0, 0, 0], ["ak,ta,bk,tb,v"]
        for at in range(400):
            k, v, behind = rng.randrange(3), rng.randrange(3), rng.randrange(3)
            times[k] += rng.randrange(2 + 2 * k)
            left, right = f"{k},{times[k] - behind},-1,{at // 2}", f"-1,0,{k},{at // 2 - behind}"
            lines.append(f"{rng.choice([left, right])},{v}")
        text = "\n".join(lines) + "\n"
        expected = Counter(weir.rows(two_times(9999, 9999) + TIMED[name], stdin=text))
        for right in ["2 PER (bk)", "2"]:
            sql = two_times("2 PER (ak)", right) + TIMED[name]
            result = weir.run(sql, "--batch-rows", 7, stdin=text)
            assert (Counter(result.rows), result.reasons) == (expected, {})


BOTH = "(SELECT * FROM a UNION ALL SELECT * FROM b)"
SIDES = (
    f"CREATE STREAM s (side TEXT, k BIGINT, t BIGINT, {PER}) WITH (path = '-', format = 'csv');"
    "CREATE VIEW a AS SELECT k, t FROM s WHERE side = 'a';"
    "CREATE VIEW b AS SELECT k, t FROM s WHERE side = 'b';"
)


def test_a_keys_watermark_frees_only_its_rows(weir):
    talk(
        weir,
        SIDES + f"SELECT a.k, a.t, b.t FROM a LEFT JOIN b ON {CLOSE}",
        (["side,k,t", "a,1,10", "a,2,10", "b,1,17", "b,3,900"], []),
        (["b,1,18"], ["1,10,"]),
        (["b,2,15", "a,1,3"], ["2,10,15"]),
        reasons={"late": 1},
    )


@pytest.mark.parametrize(
    ("rows", "closing", "count"),
    [(f"a JOIN b ON {CLOSE}", 17, 1), ("a JOIN b WITHIN 4 USING (k)", 16, 1), (f"{BOTH} a", 12, 2)],
)
def test_the_output_has_a_watermark_for_each_key(weir, rows, closing, count):
    talk(
        weir,
        SIDES + f"SELECT a.k, time_bucket(10, a.t), count(*) FROM {rows} GROUP BY 1, 2",
        (["side,k,t", "a,1,5", "b,1,6", "a,2,5", "b,2,6", f"c,1,{closing}"], [f"1,0,{count}"]),
        (["b,1,7"], []),
        rest=[f"2,0,{count}"],
        reasons={"late": 1},
    )


@pytest.mark.parametrize(
    ("rows", "count"),
    [("a {0} JOIN b {0} USING (k)", 1), (BOTH + " {0}", 2)],
)
def test_a_keys_watermark_closes_its_windows(weir, rows, count):
    rows = rows.format("[RANGE 10 SLIDE 10]")
    talk(
        weir,
        SIDES + f"SELECT k, window_end, count(*) FROM {rows} GROUP BY k",
        (["side,k,t", "a,1,5", "b,1,6", "a,2,5", "b,2,6", "c,1,12"], [f"1,10,{count}"]),
        rest=[f"2,10,{count}"],
    )


def test_a_join_by_time_needs_the_columns_of_per(weir):
    result = weir.run(SIDES + "SELECT * FROM a JOIN b WITHIN 5", status=2)
    assert "a join by time must have the columns of PER in its key" in result.stderr
