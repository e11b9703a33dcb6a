"""SET state_ttl."""

import json

import pytest

COLUMNS = "t BIGINT, k TEXT, v BIGINT, WATERMARK FOR t SLACK 2"
FILE = f"CREATE STREAM s ({COLUMNS}) WITH (path = 'in.csv');"
PIPE = f"CREATE STREAM s ({COLUMNS}) WITH (path = '-', format = 'csv');"
TOTALS = "SELECT k, sum(v) AS total FROM s GROUP BY k"
PER_KEY = [
    TOTALS,
    "SELECT DISTINCT k FROM s",
    "SELECT k, max(k), sum(v) FROM s [PARTITION BY k ROWS 3 SLIDE 2] GROUP BY k",
]


def write_passing_keys(weir, rows):
    """Each key has four rows, close together, and then never comes again."""
    lines = (f"{t},a-long-key-number-{t // 20 * 5 + t % 5},{t % 7}\n" for t in range(rows))
    weir.write("in.csv", "t,k,v\n" + "".join(lines))


def run_with_stats(weir, script):
    limits = ["--threads", 2, "--memory-limit", "16MB"]  # which keeps the rounds small
    rows = weir.rows(script, *limits, "--stats", "stats.json")
    return sorted(rows), json.loads(weir.read("stats.json"))


@pytest.mark.threaded
@pytest.mark.parametrize("query", PER_KEY)
def test_keys_that_never_return_change_no_answer(weir, query):
    write_passing_keys(weir, 4000)
    script = f"{FILE} SET state_ttl = 50; {query}"
    (rows, stats), (want, plain) = run_with_stats(weir, script), run_with_stats(weir, FILE + query)
    assert rows == want
    assert 0 == plain["evicted"] < stats["evicted"] <= 1000
    assert weir.explain(script).endswith("state: bounded\n")
    assert "freed by: state_ttl, once a key is unseen for 50\n" in weir.explain(script)


def test_state_is_flat(weir):
    peaks = []
    for rows in (100_000, 400_000):
        write_passing_keys(weir, rows)
        script = f"{FILE} SET state_ttl = 50; SELECT sum(total) FROM ({TOTALS})"
        total, stats = run_with_stats(weir, script)
        assert total == [(str(sum(t % 7 for t in range(rows))),)]
        peaks.append(stats["peak_state_bytes"])
    assert peaks[1] <= 1.5 * peaks[0]


def test_an_evicted_group_comes_out_and_starts_afresh(weir):
    with weir.live(f"{PIPE} SET state_ttl = 10; {TOTALS}") as live:
        live.send("t,k,v", "2,a,1", "2,a,2", "2,b,4")
        assert live.receive() == ["k,total"]
        assert live.is_silent()
        live.send("11,b,8")
        assert live.is_silent()
        live.send("12,b,16")
        assert live.receive() == ["a,3"]
        live.send("13,a,32")
        result = live.finish()
        assert sorted(result.stdout.split()) == ["a,32", "b,28"]
        assert "state_ttl evicted 1 key." in result.stderr
        assert "only when the input ends" not in result.stderr


def test_changes_take_nothing_back_for_an_evicted_key(weir):
    with weir.live(f"{PIPE} SET state_ttl = 10; {TOTALS} EMIT CHANGES") as live:
        for line, expected in [("t,k,v", "_op,k,total"), ("2,a,1", "+,a,1"), ("50,b,1", "+,b,1")]:
            live.send(line)
            assert live.receive() == [expected]
        live.send("51,a,2")
        assert live.finish().stdout == "+,a,2\n"


def test_it_holds_for_the_statements_after_it(weir):
    weir.write("in.csv", "t,k,v\n")
    view = f"CREATE VIEW totals AS {TOTALS};"
    for script, verdict in [
        (f"{view} SET state_ttl = 5; SELECT * FROM totals", "bounded per key"),
        (f"SET state_ttl TO '5'; {view} SET state_ttl = DEFAULT; SELECT * FROM totals", "bounded"),
        (f"SET state_ttl = 5; SET state_ttl = 0; {TOTALS}", "bounded per key"),
        ("SET state_ttl = 5; SELECT k, median(v) FROM s GROUP BY k", "unbounded"),
        (f"SET state_ttl = 5; {TOTALS} ORDER BY k", "unbounded"),
    ]:
        assert weir.explain(FILE + script).endswith(f"state: {verdict}\n"), script


@pytest.mark.parametrize("kind", ["DATE", "TIMESTAMP"])
@pytest.mark.parametrize("ttl", ["'2 days'", "2 DAYS", "INTERVAL '48 hours'"])
def test_a_duration_goes_by_dates_and_timestamps(weir, kind, ttl):
    stream = f"CREATE STREAM s (t {kind}, k TEXT, WATERMARK FOR t AS t) WITH (path = '-');"
    with weir.live(f"{stream} SET state_ttl = {ttl}; SELECT DISTINCT k FROM s") as live:
        live.send("t,k", "2024-01-01,a")
        assert live.receive(2) == ["k", "a"]
        for line, expected in [("2024-01-03,b", "b"), ("2024-01-04,b\n2024-01-04,a", "a")]:
            live.send(line)
            assert live.receive() == [expected]
        assert live.finish().stdout == ""


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (f"SET state_ttl = '1 day'; {TOTALS}", "no input of this statement has a watermark"),
        ("SET state_ttl = 5; SELECT DISTINCT k FROM 'in.csv'", "state_ttl is a plain number"),
        ("SET state_ttl = '1 month'", "state_ttl cannot be '1 month'"),
        ("SET state_ttl = -1", "state_ttl cannot be '-1'"),
        ("SET state_ttl = 1.5", "state_ttl cannot be '1.5'"),
        ("SET threads = 2", "SET can change only state_ttl"),
    ],
)
def test_one_that_cannot_work_is_refused(weir, script, message):
    weir.write("in.csv", "t,k,v\n1,a,1\n")
    assert message in weir.run(FILE + script, status=2).stderr
