"""Top-N and deduplication: when rows come out, what changes are told, and what is kept."""

import json

import pytest

from harness import parse_csv
from tables import fold

COLUMNS = "t BIGINT, k TEXT, v BIGINT"
TIMED = f"{COLUMNS}, WATERMARK FOR t SLACK 2"
FILE = f"CREATE STREAM s ({TIMED}) WITH (path = 'in.csv');"
PIPE = f"CREATE STREAM s ({TIMED}) WITH (path = '-', format = 'csv');"
DELTAS = "CREATE STREAM s (v BIGINT) WITH (path = '-', format = 'csv', mode = 'delta');"
FIRST = "SELECT t, k, v FROM s QUALIFY row_number() OVER (PARTITION BY k ORDER BY t) = 1"
BUSIEST = """SELECT window_time AS t, k, sum(v) AS total FROM s [RANGE 10 SLIDE 10] GROUP BY k
    QUALIFY rank() OVER (PARTITION BY window_end ORDER BY total DESC) = 1"""


def top(over, condition="<= 2", function="row_number"):
    return f"SELECT k, v FROM s QUALIFY {function}() OVER ({over}) {condition}"


# ---- When rows come out


def test_a_first_row_comes_once_the_watermark_has_passed_it(weir):
    with weir.live(PIPE + FIRST) as live:
        live.send("t,k,v", "5,a,1", "4,a,2", "4,a,3", "6,b,4")
        assert live.receive() == ["t,k,v"]
        assert live.is_silent()
        live.send("7,a,5")
        assert live.receive() == ["4,a,2"]
        assert live.finish().stdout == "6,b,4\n"


def test_with_emit_changes_it_comes_at_once_and_may_be_replaced(weir):
    with weir.live(f"{PIPE}{FIRST} EMIT CHANGES") as live:
        live.send("t,k,v", "5,a,1")
        assert live.receive(2) == ["_op,t,k,v", "+,5,a,1"]
        live.send("4,a,2")
        assert live.receive(2) == ["-,5,a,1", "+,4,a,2"]
        live.send("9,a,3")
        assert live.finish().stdout == ""


@pytest.mark.parametrize("emit", ["", " EMIT CHANGES"])
def test_keeping_the_last_row_refuses_what_keeping_the_first_does(weir, emit):
    weir.write("in.csv", "t,k,v\n9,a,1\n8,a,2\n3,b,4\n,a,8\n7,c,16\n")
    result = weir.run(FILE + top("PARTITION BY k ORDER BY t DESC", "= 1") + emit)
    table = parse_csv(result.stdout)
    assert sorted((fold(table) if emit else table)[1:]) == [("a", "1"), ("c", "16")]
    assert result.reasons == {"late": 1, "no_time": 1}


@pytest.mark.parametrize("rows", ["s", "(SELECT p AS p, k, v FROM s WHERE v > 0)"])
def test_the_latest_by_arrival_time_is_the_last_to_arrive(weir, rows):
    weir.write("in.csv", "t,k,v\n1,a,1\n1,b,2\n1,a,4\n1,b,8\n")
    stream = f"CREATE STREAM s ({COLUMNS}, p AS arrival_time()) WITH (path = 'in.csv');"
    query = f"SELECT v FROM {rows} QUALIFY row_number() OVER (PARTITION BY k ORDER BY p DESC) = 1"
    assert weir.run(f"{stream}{query} ORDER BY v").stdout == "v\n4\n8\n"


def test_an_endless_limit_is_refused_with_the_top_of_each_window(weir):
    weir.write("in.csv", "t,k,v\n")
    stream = FILE.replace("'in.csv'", "'in.csv', follow = true")
    query = "SELECT k FROM s [RANGE 4 SLIDE 4] GROUP BY k ORDER BY count(*) DESC LIMIT 3"
    result = weir.run(stream + query, status=2)
    assert "QUALIFY row_number() OVER (PARTITION BY window_end" in result.stderr


def test_the_last_row_of_a_key_that_an_outer_join_pads_is_kept(weir):
    weir.write("in.csv", "t,k,v\n1,a,1\n2,a,2\n")
    query = """SELECT keys.k, v FROM (VALUES ('a'), ('b')) AS keys(k) LEFT JOIN s ON s.k = keys.k
        QUALIFY row_number() OVER (PARTITION BY keys.k ORDER BY t DESC) = 1 ORDER BY 1"""
    assert weir.run(FILE + query).stdout == "k,v\na,2\nb,\n"


def test_a_window_stacks_on_the_top_of_each_window(weir):
    query = f"SELECT sum(total) AS total FROM ({BUSIEST}) [RANGE 20 SLIDE 20 WATTR t]"
    with weir.live(PIPE + query) as live:
        live.send("t,k,v", "1,a,1", "2,b,2", "11,a,4", "12,b,4", "22,a,16")
        assert live.receive(2) == ["total", "10"]
        assert live.finish().stdout == "16\n"


@pytest.mark.parametrize("condition", ["<= 3", "IN (1, 2, 3)", "BETWEEN 1 AND 3"])
def test_a_row_that_only_moves_is_not_told_again(weir, condition):
    query = f"SELECT v FROM s QUALIFY row_number() OVER (ORDER BY v DESC) {condition} EMIT CHANGES"
    with weir.live(DELTAS + query) as live:
        live.send("_op,v", "+,3", "+,2", "+,1")
        assert live.receive(4) == ["_op,v", "+,3", "+,2", "+,1"]
        live.send("+,4")
        assert live.receive(2) == ["-,1", "+,4"]
        live.send("-,3")
        assert live.receive(2) == ["-,3", "+,1"]
        assert live.finish().stdout == ""


def test_a_ranking_with_no_limit_follows_changes(weir):
    with weir.live(f"{DELTAS}SELECT v, rank() OVER (ORDER BY v) AS r FROM s EMIT CHANGES") as live:
        live.send("_op,v", "+,1", "+,3")
        assert live.receive(3) == ["_op,v,r", "+,1,1", "+,3,2"]
        live.send("+,1")
        assert live.receive(3) == ["-,3,2", "+,1,1", "+,3,3"]


def test_a_deletion_of_a_row_that_is_not_there_is_refused(weir):
    query = "SELECT v FROM s QUALIFY row_number() OVER (ORDER BY v) = 1 EMIT CHANGES"
    result = weir.run(DELTAS + query, "--on-error", "skip", stdin="_op,v\n+,1\n-,2\n")
    assert (result.rows, result.reasons) == ([("+", "1")], {"error": 1})


def test_an_endless_top_is_refused_with_both_remedies(weir):
    weir.write("in.csv", "t,k,v\n")
    script = FILE.replace("'in.csv'", "'in.csv', follow = true") + top("ORDER BY v")
    message = weir.run(script, status=2).stderr
    assert "window_end" in message
    assert "EMIT CHANGES" in message


# ---- The rewrite


def test_a_view_keeps_what_all_its_uses_want(weir):
    weir.write("in.csv", "t,k,v\n" + "".join(f"1,a,{v}\n" for v in range(9)))
    script = f"""{FILE}
        CREATE VIEW ranked AS SELECT v, row_number() OVER (ORDER BY v DESC) AS n FROM s;
        CREATE SINK third WITH (path = 'third.csv') AS SELECT v FROM ranked WHERE n = 3;
        SELECT v FROM ranked WHERE 2 >= n"""
    assert weir.rows(script) == [("8",), ("7",)]
    assert weir.read("third.csv") == "v\n6\n"
    assert "<= 3" in weir.explain(script)


@pytest.mark.parametrize(
    ("condition", "count"),
    [
        ("= 0", 0),
        ("< -9223372036854775807", 0),
        ("<= 9223372036854775807", 3),
        ("> 9223372036854775807", 0),
        ("BETWEEN 3 AND 2", 0),
        ("IN (0, 2, NULL)", 1),
        ("<> 2", 2),
        ("< 2.5", 2),
    ],
)
def test_odd_bounds(weir, condition, count):
    weir.write("in.csv", "t,k,v\n1,a,1\n1,a,2\n1,a,3\n")
    assert len(weir.rows(FILE + top("ORDER BY v", condition))) == count
    changes = weir.run(f"{FILE}{top('ORDER BY v', condition)} EMIT CHANGES").stdout
    assert len(fold(parse_csv(changes))) == 1 + count


# ---- State


@pytest.mark.parametrize(
    ("query", "verdict"),
    [
        (FIRST, "bounded per key"),
        (top("PARTITION BY k ORDER BY t DESC", "= 1") + " EMIT CHANGES", "bounded per key"),
        (top("ORDER BY v", function="rank"), "unbounded"),
    ],
)
def test_verdicts(weir, query, verdict):
    weir.write("in.csv", "t,k,v\n")
    assert weir.explain(FILE + query).endswith(f"state: {verdict}\n")


def run_on_passing_keys(weir, script, rows):
    """Each key has four rows, close together. Gives the output, and the statistics."""
    lines = (f"{t},a-long-key-number-{t // 20 * 5 + t % 5},{t}\n" for t in range(rows))
    weir.write("in.csv", "t,k,v\n" + "".join(lines))
    limits = ["--threads", 1, "--memory-limit", "8MB"]  # which keeps the rounds small
    result = weir.run(script, *limits, "--stats", "stats.json")
    return result.stdout, json.loads(weir.read("stats.json"))


PER_KEY = [
    FILE + FIRST,
    FILE + top("PARTITION BY k ORDER BY v DESC"),
    FILE + top("PARTITION BY k ORDER BY v DESC", "= 1") + " EMIT CHANGES",
    FILE.replace("'in.csv'", "'in.csv', mode = 'unique'") + "SELECT k FROM s",
    FILE.replace("k TEXT", "k TEXT PRIMARY KEY") + "SELECT k, v FROM s EMIT CHANGES",
]


@pytest.mark.parametrize(
    "script",
    [
        FILE + BUSIEST,
        FILE + top("ORDER BY v DESC"),
        FILE + top("ORDER BY v DESC") + " EMIT CHANGES",
        FILE + top("PARTITION BY k, t ORDER BY t", "= 1"),
        FILE + BUSIEST + " EMIT CHANGES",
        *(f"SET state_ttl = 50; {script}" for script in PER_KEY),
    ],
)
def test_bounded_state_is_flat(weir, script):
    small, large = (run_on_passing_keys(weir, script, rows)[1] for rows in (30_000, 90_000))
    assert weir.explain(script).endswith("state: bounded\n")
    assert large["peak_state_bytes"] <= 1.5 * small["peak_state_bytes"]


@pytest.mark.parametrize("script", PER_KEY)
def test_evicting_keys_that_never_return_changes_no_answer(weir, script):
    def answer(text):
        table = parse_csv(text)
        return sorted(fold(table) if table[0][0] == "_op" else table)

    text, stats = run_on_passing_keys(weir, f"SET state_ttl = 50; {script}", 3000)
    assert stats["evicted"] > 0
    assert answer(text) == answer(run_on_passing_keys(weir, script, 3000)[0])
