"""Punctuation and watermarks PER key in OVER, top-N, ASOF joins and changing inputs."""

import json
import os
import random
import shutil
from collections import Counter

import pytest

SEEDS = range(int(os.environ.get("WEIR_ORDERED_SEEDS", "1")))
COLUMNS = "k BIGINT, j BIGINT, t BIGINT, v BIGINT"
PUNCTUATED = "PUNCTUATED ON (k)"
SLACK = "WATERMARK FOR t SLACK 3"
PER = "WATERMARK FOR t SLACK 3 PER (k)"


def stream(name, *clauses, path=None, options=""):
    columns = ", ".join([COLUMNS, *filter(None, clauses)])
    path = path or f"{name}.csv"
    return f"CREATE STREAM {name} ({columns}) WITH (path = '{path}', format = 'csv'{options});"


def done(**pattern):
    return "#punctuation " + json.dumps(pattern)


def write(weir, name, lines, header="k,j,t,v"):
    texts = [line if isinstance(line, str) else ",".join(map(str, line)) for line in lines]
    weir.write(f"{name}.csv", "\n".join([header, *texts, ""]))


def keys_that_end(rng, count=300, own_clocks=False):
    """Rows that SLACK 3 lets through, and true punctuations on k: constants and growing ranges."""
    lines, alive, now = [], [0, 1, 2, 3], Counter()
    for _ in range(count):
        k = rng.choice(alive)
        clock = k if own_clocks else None
        now[clock] += rng.choice([0, 0, 1, 2, 7])
        lines.append((k, rng.randrange(3), now[clock] + rng.randrange(4), rng.randrange(20)))
        if rng.random() < 0.06:
            alive.append(max(alive) + 1)
            alive.remove(k)
            lines.append(done(k=k) if rng.random() < 0.6 else done(k={"lt": min(alive)}))
    return lines


def so_far(weir, script, *args):
    """What comes out before the inputs end."""
    shutil.rmtree(weir.folder / "state", ignore_errors=True)
    return weir.run(script, "--state", "state", "--at-end", "hold", *args).rows


def assert_as_without(weir, inputs, query, *args):
    """`inputs` has each stream's lines and clauses. Returns the script and the result."""
    script = plain = ""
    for name, (lines, *clauses) in inputs.items():
        rows = [line for line in lines if not isinstance(line, str)]
        write(weir, name, lines if PUNCTUATED in clauses else rows)
        write(weir, f"plain_{name}", rows)
        script += stream(name, *clauses)
        keys = [clause for clause in clauses if "KEY" in clause]
        plain += stream(name, *keys, path=f"plain_{name}.csv")
    result = weir.run(script + query, *args)
    expected = Counter(weir.command("run", "-c", plain + query, "--at-end", "close").rows)
    assert expected
    assert Counter(result.rows) == expected
    assert not result.reasons
    return script + query, expected


def verdict(weir, script):
    return weir.explain(script).splitlines()[-1].removeprefix("state: ")


CHECKSUM = "count(*), sum((j + 1) * (t + 3) * (v + 5) * (coalesce(x, -1) + 7) % 9973)"


def regrouped(query):
    """A promise that is passed on too soon would split a group of this."""
    return f"SELECT k, {CHECKSUM} FROM ({query}) GROUP BY k"


def rewindowed(query):
    return f"SELECT k, time_bucket(5, t), {CHECKSUM} FROM ({query}) GROUP BY 1, 2"


def over(call, window, qualify=""):
    return f"SELECT *, {call} OVER (PARTITION BY {window}) AS x FROM s {qualify}"


BY_TIME = [
    over("lag(v)", "k ORDER BY t"),
    over("sum(v)", "k, j ORDER BY t, v"),
    over("sum(v)", "k, j ORDER BY t RANGE 4 PRECEDING"),
    over("sum(v)", "k ORDER BY t RANGE BETWEEN 2 PRECEDING AND 5 FOLLOWING"),
    over("row_number()", "k, j, v ORDER BY t", "QUALIFY x = 1"),
]
BY_BUCKET = [
    over("max(v)", "k, time_bucket(10, t)"),
    over("rank()", "k, time_bucket(10, t) ORDER BY v", "QUALIFY x <= 2"),
    over("row_number()", "k, j, time_bucket(10, t) ORDER BY t", "QUALIFY x = 1"),
]
LOOKING_AHEAD = [
    over("lead(v, 2)", "k ORDER BY t"),
    over("sum(v)", "k, j ORDER BY t GROUPS BETWEEN 1 PRECEDING AND 1 FOLLOWING"),
]
TIMELESS = [
    over("ntile(3)", "j, k ORDER BY v DESC, t"),
    over("lag(v)", "k"),
    over("lead(v)", "k, j"),
    over("row_number()", "k ORDER BY v DESC", "QUALIFY x <= 3"),
    over("row_number()", "k, j ORDER BY v", "QUALIFY x = 1"),
    over("rank() OVER (PARTITION BY k ORDER BY v) + count(*)", "j, k"),
    "SELECT *, lag(v) OVER () AS x FROM s",
]
EVERY_KEY = done(k={"ge": 0})


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("query", "watermark"),
    [(query, SLACK) for query in BY_TIME + BY_BUCKET + LOOKING_AHEAD]
    + [(query, "") for query in TIMELESS],
)
def test_completed_partitions_come_out_and_are_promised(weir, query, watermark, seed):
    lines = [*keys_that_end(random.Random(seed)), EVERY_KEY]
    inputs = {"s": (lines, PUNCTUATED, watermark)}
    script, expected = assert_as_without(weir, inputs, regrouped(query))
    assert Counter(so_far(weir, script, "--batch-rows", 7)) == expected
    assert verdict(weir, script) == "bounded"


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("query", [BY_TIME[2], BY_TIME[4], BY_BUCKET[1]])
def test_the_watermark_stays_true_of_rows_that_come_early(weir, query, seed):
    inputs = {"s": (keys_that_end(random.Random(seed)), PUNCTUATED, SLACK)}
    windows = f"SELECT time_bucket(5, t), {CHECKSUM} FROM ({query}) GROUP BY 1"
    assert_as_without(weir, inputs, windows, "--batch-rows", 5)


def test_only_the_partitions_that_are_named_come_out(weir):
    rows = [(1, 0, 5, 10), (2, 0, 1, 20), (1, 0, 3, 30), (3, 0, 0, 0)]
    write(weir, "s", [*rows, done(j=0), done(k=[1, 3], j=1), done(k=1), (1, 1, 9, 9)])
    script = stream("s", "PUNCTUATED ON (k, j)")
    script += "SELECT k, t, lead(v) OVER (PARTITION BY k ORDER BY t) FROM s"
    assert so_far(weir, script) == [("1", "3", "10"), ("1", "5", None)]
    assert weir.run(script).reasons == {"late": 1}
    assert verdict(weir, script) == "unbounded"


def test_a_row_that_breaks_a_promise_is_gone_from_every_window(weir):
    write(weir, "s", [(1, 0, 0, 1), done(k=1), (1, 0, 1, 10), (2, 0, 2, 100)])
    query = "SELECT sum(v) OVER (ROWS 9 PRECEDING), count(*) OVER (PARTITION BY k) FROM s"
    result = weir.run(stream("s", PUNCTUATED) + query)
    assert (sorted(result.rows), result.reasons) == ([("1", "1"), ("101", "1")], {"late": 1})


def test_an_over_that_holds_nothing_back_leaves_the_judging_to_its_consumer(weir):
    write(weir, "s", [(1, 0, 0, 1), done(k=1), (1, 0, 1, 10), (2, 0, 2, 100), done(k=2)])
    query = "SELECT k, sum(x) FROM (SELECT k, lag(v) OVER (PARTITION BY j) x FROM s) GROUP BY k"
    assert so_far(weir, stream("s", PUNCTUATED) + query) == [("1", None), ("2", "10")]


@pytest.mark.parametrize(
    "query",
    [
        over("row_number()", "k ORDER BY v, t", "QUALIFY x = 2"),
        over("lead(v)", "k ORDER BY v, t"),
        "SELECT a.k FROM s a ASOF JOIN s b ON a.k = b.k AND a.t >= b.t",
    ],
)
def test_state_does_not_grow_with_clustered_keys(weir, query):
    script = stream("s", "CLUSTERED ON (k) SLACK 0 ROWS") + f"SELECT count(*) FROM ({query})"
    peaks = []
    for count in [6_000, 30_000]:
        write(weir, "s", [(n // 3, 0, n, n % 5) for n in range(count)])
        rows = weir.rows(script, "--at-end", "close", "--stats", "stats.json", "--batch-rows", 256)
        assert rows == [(str(count // 3 if "QUALIFY" in query else count),)]
        peaks.append(json.loads(weir.read("stats.json"))["peak_state_bytes"])
    assert peaks[1] <= 1.5 * peaks[0]


# ---- A watermark for each key


def far_ahead(lines):
    """A last row for each key, which takes its watermark past all the others."""
    return [(k, 0, 10**6, 0) for k in sorted({line[0] for line in lines})]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("query", BY_TIME + BY_BUCKET + LOOKING_AHEAD)
def test_rows_come_out_as_their_own_keys_watermark_passes(weir, query, seed):
    lines = keys_that_end(random.Random(seed), own_clocks=True)
    lines = [line for line in lines if not isinstance(line, str)]
    inputs = {"s": (lines + far_ahead(lines), PER)}
    whole = rewindowed(query) if query in BY_TIME else query
    script, expected = assert_as_without(weir, inputs, whole, "--batch-rows", 5)
    if query not in LOOKING_AHEAD:
        passed = Counter({row: count for row, count in expected.items() if "1000000" not in row})
        assert Counter(so_far(weir, script)) == passed


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("query", [BY_TIME[3], BY_TIME[4], LOOKING_AHEAD[1]])
def test_keys_with_their_own_watermarks_can_be_completed_too(weir, query, seed):
    lines = [*keys_that_end(random.Random(seed), own_clocks=True), EVERY_KEY]
    inputs = {"s": (lines, PER, PUNCTUATED)}
    script, expected = assert_as_without(weir, inputs, regrouped(query), "--batch-rows", 5)
    assert Counter(so_far(weir, script)) == expected


@pytest.mark.parametrize("query", [BY_TIME[0], BY_TIME[4]])
def test_a_bucket_that_was_computed_earlier_keeps_each_keys_watermark(weir, query):
    lines = [line for line in keys_that_end(random.Random(0), own_clocks=True) if line[0] != "#"]
    query = query.replace("FROM s", "FROM (SELECT *, time_bucket(5, t) AS bucket FROM s)")
    query = f"SELECT k, bucket, {CHECKSUM} FROM ({query}) GROUP BY k, bucket"
    inputs = {"s": (lines + far_ahead(lines), PER)}
    script, expected = assert_as_without(weir, inputs, query, "--batch-rows", 5)
    assert set(so_far(weir, script)) == {row for row in expected if "1000000" not in row}


def test_explain_claims_nothing_of_a_bucket_whose_punctuations_are_dropped(weir):
    write(weir, "s", [])
    query = LOOKING_AHEAD[0].replace("FROM s", "FROM (SELECT *, time_bucket(5, k) AS fives FROM s)")
    script = stream("s", PUNCTUATED) + f"SELECT count(*) FROM ({query}) GROUP BY "
    assert verdict(weir, script + "fives") == "bounded per key"
    assert verdict(weir, script + "time_bucket(5, k)") == "bounded"


def test_each_keys_windows_arrive_in_the_order_of_its_own_time(weir):
    write(weir, "s", [(1, 0, 900, 1), (2, 0, 0, 2), (2, 0, 10, 3), (1, 0, 990, 4), (2, 0, 50, 5)])
    totals = "SELECT k, window_end, sum(v) AS v FROM s [RANGE 10 SLIDE 10] GROUP BY k"
    query = f"SELECT k, v, lag(v) OVER (PARTITION BY k) FROM ({totals})"
    rows = so_far(weir, stream("s", PER) + query)
    assert sorted(rows) == [("1", "1", None), ("2", "2", None), ("2", "3", "2")]


def test_a_slow_sensor_loses_nothing_and_holds_nobody_back(weir):
    script = stream("s", "WATERMARK FOR t SLACK 0 PER (k)", path="-")
    query = "SELECT k, t, avg(v) OVER (PARTITION BY k ORDER BY t RANGE 10 PRECEDING) x FROM s"
    with weir.live(script + query) as live:
        live.send("k,j,t,v", "1,0,9000,2", "2,0,1,10", "1,0,9005,4")
        assert live.receive(2) == ["k,t,x", "1,9000,2.0"]
        live.send("1,0,9001,99", "2,0,1,20", "2,0,50,7")
        assert live.receive(2) == ["2,1,15.0", "2,1,15.0"]
        result = live.finish()
    assert sorted(result.stdout.split()) == ["1,9005,3.0", "2,50,7.0"]
    assert result.reasons == {"late": 1}


@pytest.mark.parametrize(
    "query",
    [
        over("lag(v)", "j ORDER BY t"),
        over("row_number()", "j ORDER BY t", "QUALIFY x = 1"),
        over("sum(v)", "time_bucket(10, t)"),
        "SELECT lag(v) OVER (ORDER BY t) FROM s",
        "SELECT * FROM s a ASOF JOIN s b ON a.j = b.j AND a.t >= b.t",
    ],
)
def test_a_key_without_the_columns_of_per_is_refused(weir, query):
    write(weir, "s", [])
    assert "must have the columns of PER" in weir.run(stream("s", PER) + query, status=2).stderr


def test_a_sort_by_a_time_of_each_key_says_why_it_waits(weir):
    script = stream("s", PER, path="-") + "SELECT t FROM s ORDER BY t"
    result = weir.run(script, stdin="k,j,t,v\n1,0,90,0\n2,0,5,0\n2,0,1,0\n")
    assert result.rows == [("1",), ("5",), ("90",)]
    assert "gives each key a time of its own" in result.stderr


def test_state_ttl_lets_go_of_a_key_whose_watermark_stands_still(weir):
    script = "SET state_ttl = 100;" + stream("s", PER, "WATERMARK FOR j SLACK 0")
    write(weir, "s", [(1, 0, 0, 7), *((2, t, t, 0) for t in range(3000))])
    assert ("1", "0", "0", "7", None) in so_far(weir, script + BY_TIME[0])


# ---- ASOF joins


def asof(comparison, form="LEFT", keys="a.k = b.k"):
    return f"SELECT a.*, b.v AS x FROM a ASOF {form} JOIN b ON {keys} AND a.t {comparison} b.t"


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("query", "watermark"),
    [
        (asof(">="), ""),
        (asof(">", "", "a.j = b.j AND a.k = b.k"), SLACK),
        (asof("<="), SLACK),
        (asof("<", "LEFT", "a.k = b.k AND a.j = b.j"), ""),
    ],
)
def test_an_asof_join_is_done_with_keys_that_both_inputs_complete(weir, query, watermark, seed):
    rng = random.Random(seed)
    inputs = {name: ([*keys_that_end(rng), EVERY_KEY], PUNCTUATED, watermark) for name in "ab"}
    script, expected = assert_as_without(weir, inputs, regrouped(query), "--batch-rows", 9)
    assert Counter(so_far(weir, script)) == expected
    assert verdict(weir, script) == "bounded"


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("left", [PUNCTUATED, ""])
def test_an_asof_join_with_one_punctuated_input_keeps_its_watermark(weir, left, seed):
    rng = random.Random(seed)
    right = "" if left else PUNCTUATED
    inputs = {"a": (keys_that_end(rng), left, SLACK), "b": (keys_that_end(rng), right, SLACK)}
    script, _ = assert_as_without(weir, inputs, rewindowed(asof(">=")), "--batch-rows", 9)
    assert verdict(weir, script) == "bounded per key"


def test_a_key_that_is_complete_on_the_right_is_answered_at_once(weir):
    write(weir, "a", [(1, 0, 5, 0), (2, 0, 5, 0), (3, 0, 5, 0), ("", 0, 5, 0)])
    write(weir, "b", [(1, 0, 4, 40), (1, 0, 6, 60), (2, 0, 1, 10), done(k=[1, 3])])
    rows = so_far(weir, stream("a") + stream("b", PUNCTUATED) + asof(">="))
    assert {(row[0], row[4]) for row in rows} == {("1", "40"), ("3", None), (None, None)}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("comparison", [">=", ">", "<=", "<"])
def test_an_asof_join_goes_by_the_watermarks_of_each_key(weir, comparison, seed):
    rng = random.Random(seed)
    rows = [[r for r in keys_that_end(rng, own_clocks=True) if r[0] != "#"] for _ in "ab"]
    last = far_ahead(rows[0] + rows[1])
    inputs = {name: (lines + last, PER) for name, lines in zip("ab", rows, strict=True)}
    query = asof(comparison, keys="a.j = b.j AND a.k = b.k")
    looks_back = ">" in comparison
    whole = rewindowed(query) if looks_back else query
    script, expected = assert_as_without(weir, inputs, whole, "--batch-rows", 9)
    if looks_back:
        assert set(so_far(weir, script)) == {row for row in expected if "1000000" not in row}


# ---- Changing inputs


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "query",
    [
        "SELECT v, t FROM s",
        regrouped(over("row_number()", "k ORDER BY v, j", "QUALIFY x <= 2")),
        regrouped(over("percent_rank()", "k ORDER BY v")).replace(
            "coalesce(x, -1)", "(x > 0)::INT"
        ),
    ],
)
def test_the_rows_of_a_key_that_can_change_no_more_are_final(weir, query, seed):
    lines = [*keys_that_end(random.Random(seed)), EVERY_KEY]
    inputs = {"s": (lines, PUNCTUATED, "PRIMARY KEY (j, k)")}
    script, expected = assert_as_without(weir, inputs, query)
    assert Counter(so_far(weir, script)) == expected
    assert verdict(weir, script) == "bounded"


def test_a_promise_on_another_column_does_not_hold_of_replacements(weir):
    write(weir, "s", [(1, 0, 0, 10), done(j=0), (1, 1, 0, 20)])
    script = stream("s", "PUNCTUATED ON (j)", "PRIMARY KEY (k)")
    script += "SELECT j, sum(v) FROM s GROUP BY j"
    assert so_far(weir, script) == []
    assert weir.rows(script) == [("1", "20")]


def test_a_promise_on_any_column_holds_of_deltas(weir):
    changes = ["+,1,0,0,10", "+,1,0,0,10", "+,2,0,0,5", "-,2,0,0,5", "+,3,1,0,7", done(j=0)]
    write(weir, "s", [*changes, "-,1,0,0,10"], header="_op,k,j,t,v")
    script = stream("s", "PUNCTUATED ON (j)", options=", mode = 'delta'") + "SELECT k, v FROM s"
    assert so_far(weir, script) == [("1", "10")] * 2
    result = weir.run(script)
    assert (result.rows[2:], result.reasons) == ([("3", "7")], {"late": 1})


def test_debezium_events_are_final_by_their_key(weir):
    events = [
        {"op": "c", "after": {"k": 1, "v": 1}},
        {"op": "u", "before": {"k": 1}, "after": {"k": 1, "v": 3}},
        {"op": "c", "after": {"k": 3, "v": 3}},
        {"op": "c", "after": {"k": 4, "v": 4}},
        {"op": "d", "before": {"k": 1}},
    ]
    weir.write("s.jsonl", "".join(json.dumps(event) + "\n" for event in events))
    script = """CREATE STREAM s (k BIGINT, v BIGINT, PRIMARY KEY (k), CLUSTERED ON (k) SLACK 1 ROWS)
                WITH (path = 's.jsonl', format = 'debezium'); SELECT * FROM s"""
    assert so_far(weir, script)[0] == ("1", "3")
    result = weir.run(script)
    assert sorted(result.rows) == [("1", "3"), ("3", "3"), ("4", "4")]
    assert result.reasons == {"late": 1}


def test_unique_rows_are_forgotten_and_promised(weir):
    write(weir, "s", [(1, 0, 0, 1), (1, 0, 0, 1), (1, 0, 0, 2), done(k=1), (1, 0, 0, 1)])
    script = stream("s", PUNCTUATED, options=", mode = 'unique'")
    script += "SELECT k, sum(v) FROM s GROUP BY k"
    assert so_far(weir, script) == [("1", "3")]
    assert weir.run(script).reasons == {"late": 1}
    assert verdict(weir, script) == "bounded"
