"""When checkpoints are taken, and what a resumed run says. restarts.py checks the rows."""

import json
import signal
import time

import pytest

from harness import PATIENCE_S, Weir

SUMS = "SELECT window_start, sum(v) FROM {} [RANGE 10 SLIDE 10 WATTR t SLACK 0]"
STATE = ["--state", "state", "--stats", "stats.json"]


@pytest.fixture
def rows(weir):
    weir.write("in.csv", "t,v\n" + "".join(f"{t},1\n" for t in range(25)) + "3,1\n")
    return SUMS.format("'in.csv'")


def stats(weir):
    return json.loads(weir.read("stats.json"))


def files_of(weir):
    return {
        x.name: (x.read_bytes(), x.stat().st_mtime_ns) for x in (weir.folder / "state").iterdir()
    }


def rows_saved(weir):
    shown = weir.command("state", "state", "-f", "json", status=None)
    nodes = json.loads(shown.stdout)["operators"] if shown.status == 0 else []
    return sum(node["rows_in"] for node in nodes if node["role"] == "source")


def wait_until_saved(weir, count):
    deadline = time.monotonic() + PATIENCE_S
    while rows_saved(weir) != count:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_stop_after_reads_exactly_that_many_and_counts_cover_the_job(weir, rows):
    assert weir.rows(rows, *STATE, "--stop-after", 10) == []
    assert weir.rows(rows, *STATE, "--stop-after", 1) == [("0", "10")]
    last = weir.run(rows, *STATE)
    assert last.rows == [("10", "10"), ("20", "5")]
    assert "after 11 rows" in last.stderr
    assert [stats(weir)[key] for key in ("rows_in", "rows_out")] == [26, 3]
    assert stats(weir)["rejected"]["late"] == 1


def test_stop_after_needs_no_state(weir, rows):
    assert weir.rows(rows, "--stop-after", 15) == [("0", "10")]


def test_checkpoints_by_rows(weir, rows):
    weir.run(rows, *STATE, "--checkpoint-every", "5 rows", "--stop-after", 22)
    assert stats(weir)["checkpoints"]["count"] == 6  # at 0, 5, 10, 15, 20 and 22


def test_a_finished_job_adds_nothing_and_leaves_its_folder_alone(weir, rows):
    assert len(weir.rows(rows, *STATE)) == 3
    before = files_of(weir)
    again = weir.run(rows, *STATE)
    assert again.rows == []
    assert "nothing to add" in again.stderr
    assert files_of(weir) == before


def test_a_bad_row_leaves_the_last_checkpoint_good(weir):
    weir.write("in.csv", "t,v\n1,1\n2,1\n3,x\n4,1\n")
    sql = "CREATE STREAM s (t BIGINT, v BIGINT) WITH (path = 'in.csv');" + SUMS.format("s")
    for _ in range(2):
        assert "line 4" in weir.run(sql, *STATE, "--checkpoint-every", "1 row", status=1).stderr
    assert weir.rows(sql, *STATE, "--on-error", "skip") == [("0", "3")]


@pytest.mark.parametrize("script", ["SELECT nothing FROM 'in.csv'", "CREATE VIEW v AS SELECT 1"])
def test_a_script_that_runs_nothing_makes_no_folder(weir, rows, script):
    weir.run(script, *STATE, status=None)
    weir.explain(rows, "--state", "state")
    assert not (weir.folder / "state").exists()


@pytest.mark.threaded
def test_rows_before_a_silence_are_checkpointed_in_it(weir: Weir):
    with weir.live(SUMS.format("stdin"), *STATE, "--checkpoint-every", "50ms") as live:
        live.send("t,v", "1,5", "2,6")
        wait_until_saved(weir, 2)
        live.signal(signal.SIGKILL)
        live.wait(-signal.SIGKILL)
    assert weir.rows(SUMS.format("stdin"), *STATE, stdin="t,v\n3,7\n") == [("0", "18")]


@pytest.mark.threaded
def test_a_signal_takes_a_checkpoint(weir: Weir):
    with weir.live(SUMS.format("stdin"), *STATE, "--checkpoint-every", "1h") as live:
        live.send("t,v", "1,5", "12,6")
        assert live.receive(2)[1] == "0,5"
        live.signal(signal.SIGTERM)
        assert live.wait(143).stdout == ""
    assert weir.rows(SUMS.format("stdin"), *STATE, stdin="t,v\n13,7\n") == [("10", "13")]


@pytest.mark.parametrize("threads", [1, 3])
def test_state_ttl_remembers_when_keys_were_seen(weir, threads):
    weir.write("in.csv", "t,k\n0,old\n50,young\n120,other\n130,old\n130,young\n")
    sql = """SET state_ttl = 100;
        CREATE STREAM s (t BIGINT, k TEXT, WATERMARK FOR t AS t) WITH (path = 'in.csv');
        SELECT k FROM s QUALIFY row_number() OVER (PARTITION BY k ORDER BY t) = 1"""
    each_row = [*STATE, "--checkpoint-every", "1 row"]
    got = weir.rows(sql, *each_row, "--stop-after", 2, "--threads", 2)
    got += weir.rows(sql, *each_row, "--threads", threads)
    assert sorted(got) == [("old",), ("old",), ("other",), ("young",)]
