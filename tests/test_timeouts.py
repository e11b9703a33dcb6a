"""TIMEOUT through the command. tests/unit/test_simulation.c checks when it fires."""

import random
import time
from collections import Counter

import pytest

STREAM = "CREATE STREAM s (t BIGINT, k BIGINT, WATERMARK FOR t SLACK 30) WITH (path = 'in.csv'{});"


def write_rows(weir, count):
    rng = random.Random(count)
    rows = [(place - rng.randint(0, 35), rng.randrange(9)) for place in range(count)]
    weir.write("in.csv", "t,k\n" + "".join(f"{t},{k}\n" for t, k in rows))
    return rows


@pytest.mark.parametrize(
    "query",
    [
        "SELECT window_end, k, count(*) FROM s [RANGE 20 SLIDE 5 {}] GROUP BY k",
        "SELECT window_end, k, count(*) FROM s [RANGE UNBOUNDED SLIDE 50 {}] GROUP BY k",
        "SELECT window_start, window_end, k, median(t) FROM s [SESSION 9 {}] GROUP BY k",
        "SELECT window_end, t, k FROM s [RANGE 10 SLIDE 10 {}]"
        " QUALIFY row_number() OVER (PARTITION BY window_end ORDER BY k, t) = 1",
        "SELECT window_end, a.t, b.t FROM s a [RANGE 6 SLIDE 3 {0}]"
        " FULL JOIN s b [RANGE 6 SLIDE 3 {0}] ON a.k = b.k + 1",
        "SELECT window_end, count(*) FROM s a [RANGE 6 SLIDE 3 {}] RIGHT JOIN s b [RANGE 6 SLIDE 3]"
        " ON a.k = b.k + 1",
    ],
)
def test_a_timeout_that_does_not_fire_changes_nothing_even_across_restarts(weir, query):
    write_rows(weir, 600)
    plain = weir.run(STREAM.format("") + query.format(""))
    sink = "CREATE SINK o WITH (path = 'o.csv') AS " + query.format("TIMEOUT 1 DAY")
    for flags in (["--threads", 3, "--stop-after", 333], ["--threads", 2]):
        weir.command("run", "-c", STREAM.format("") + sink, "--state", "state", *flags)
    assert sorted(weir.read("o.csv").splitlines()) == sorted(plain.stdout.splitlines())


@pytest.mark.parametrize(("size", "slide"), [(5, 5), (7, 3), (2, 6), (4, 1)])
def test_row_windows_are_emitted_short_at_the_end(weir, size, slide):
    rows = write_rows(weir, 200)
    sink = (
        "CREATE SINK o WITH (path = 'o.csv') AS SELECT k, window_start, string_agg(t::TEXT, ' ')"
        f" FROM s [PARTITION BY k ROWS {size} SLIDE {slide} TIMEOUT 1 DAY]"
    )
    for flags in (["--threads", 3, "--stop-after", 101], ["--threads", 2]):
        weir.command("run", "-c", STREAM.format("") + sink, "--state", "state", *flags)
    expected = []
    for key in range(9):
        own = [str(t) for t, k in rows if k == key]
        expected += [
            f"{key},{at},{' '.join(own[at : at + size])}" for at in range(0, len(own), slide)
        ]
    assert sorted(weir.read("o.csv").splitlines()[1:]) == sorted(expected)


@pytest.mark.parametrize(
    "window", ["RANGE 200 SLIDE 200", "SESSION 40", "PARTITION BY k ROWS 50 SLIDE 50"]
)
def test_whenever_timeouts_fire_each_row_is_counted_once(weir, window):
    rows = write_rows(weir, 3000)
    query = f"SELECT k, window_end, count(*) FROM s [{window} TIMEOUT 1 MICROSECOND] GROUP BY k"
    result = weir.run(STREAM.format(", rate = 30000") + query, "--threads", 3)
    assert len({row[:2] for row in result.rows}) == len(result.rows)
    seen = Counter(rows[reject["line"] - 2][1] for reject in result.rejects)
    for key, _, count in result.rows:
        seen[int(key)] += int(count)
    assert seen == Counter(k for _, k in rows)
    assert set(result.reasons) <= (set() if "ROWS" in window else {"late"})


@pytest.mark.parametrize("window", ["RANGE 10 SLIDE 10", "SESSION 9"])
def test_a_window_that_timed_out_stays_closed_after_a_restart(weir, window):
    weir.write("in.csv", "t,k\n1,1\n")
    sql = STREAM.format(", follow = true") + (
        f"CREATE SINK o WITH (path = 'o.csv') AS SELECT k, count(*) AS n FROM s [{window}"
        " TIMEOUT 1 MILLISECOND] GROUP BY k"
    )
    for more, expected in [("", "k,n\n1,1\n"), ("2,1\n15,2\n", "k,n\n1,1\n2,1\n")]:
        with (weir.folder / "in.csv").open("a") as file:
            file.write(more)
        with weir.live(sql, "--state", "state") as live:
            give_up = time.monotonic() + 60
            while not (weir.folder / "o.csv").exists() or len(weir.read("o.csv")) < len(expected):
                assert time.monotonic() < give_up
                time.sleep(0.01)
            live.signal(15)
            result = live.wait(None)
        assert weir.read("o.csv") == expected
    assert result.reasons == {"late": 1}


def test_an_evicted_key_gives_its_open_windows(weir):
    query = "SELECT k, count(*) FROM s [PARTITION BY k ROWS 2 SLIDE 2 TIMEOUT 1 DAY]"
    with weir.live(
        "SET state_ttl = 100;" + STREAM.format("").replace("in.csv", "-") + query
    ) as live:
        live.send("t,k", "1,1", "2,2", "3,2")
        assert live.receive(2) == ["k,count", "2,2"]
        live.send("1000,2", "1001,2")
        assert sorted(live.receive(2)) == ["1,1", "2,2"]
        live.send("1002,1")
        assert live.finish().stdout == "1,1\n"


def test_explain_shows_what_frees_the_windows(weir):
    write_rows(weir, 1)
    plan = weir.explain("SELECT count(*) FROM 'in.csv' [RANGE 5 SLIDE 5 WATTR t TIMEOUT 2 SECONDS]")
    assert "[RANGE 5 SLIDE 5 WATTR t TIMEOUT 2 SECONDS]" in plan
    assert plan.endswith("state: bounded\n")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("s [RANGE 5 TIMEOUT 1 SECOND]", "TIMEOUT needs a window with SLIDE"),
        ("s [RANGE 5 SLIDE 5 TIMEOUT 3]", "TIMEOUT needs a duration"),
        ("s [RANGE 5 SLIDE 5 TIMEOUT 0 SECONDS]", "more than zero"),
    ],
)
def test_a_misplaced_timeout_is_refused(weir, source, message):
    write_rows(weir, 1)
    assert (
        message in weir.run(f"{STREAM.format('')} SELECT count(*) FROM {source}", status=2).stderr
    )


def test_the_inputs_of_a_join_time_out(weir):
    rows = "s [RANGE 5 SLIDE 5 WATTR t TIMEOUT 300 MILLISECONDS]"
    sql = f"""CREATE STREAM s (t BIGINT, k BIGINT) WITH (path = '-', format = 'csv');
        SELECT window_end, count(*) FROM {rows} a JOIN {rows} b USING (k)"""
    with weir.live(sql) as live:
        live.send("t,k", "1,7", "2,7")
        assert live.receive(2) == ["window_end,count", "5,4"]


@pytest.mark.parametrize("call", ["min(n), max(n), count(*)", "min(n), max(n), count(DISTINCT n)"])
def test_overlapping_row_windows_that_time_out_hold_runs_of_rows(weir, call):
    weir.write("in.csv", "n\n" + "".join(f"{n}\n" for n in range(600)))
    rows = weir.rows(
        "CREATE STREAM s (n BIGINT) WITH (path = 'in.csv', rate = 6000);"
        f"SELECT window_start, {call} FROM s [ROWS 17 SLIDE 5 TIMEOUT 1 MILLISECOND]"
    )
    covered = 0
    for place, (start, first, last, count) in enumerate(map(int, row) for row in rows):
        assert (start, count) == (5 * place, last - first + 1)
        assert first <= covered
        assert count <= 17
        covered = max(covered, last + 1)
    assert covered == 600
