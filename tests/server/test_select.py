"""SELECT, SUBSCRIBE and EXPLAIN over what a database stores."""

import json
import threading
from contextlib import ExitStack, suppress

import pytest

from serving import eventually

EVENTS = """CREATE STREAM events (k TEXT, v BIGINT, ts TIMESTAMP, WATERMARK FOR ts AS ts)
            WITH (retain = '1 hour')"""


def at(second):
    return f"2024-03-01T12:{second // 60:02}:{second % 60:02}Z"


def numbers(start, end):
    return [{"v": v} for v in range(start, end)]


def stored_bytes(server):
    total = 0
    for path in (server.state / "journal").rglob("*"):
        with suppress(FileNotFoundError):
            total += path.stat().st_size
    return total


def test_a_select_reads_history_and_closes_its_windows(server):
    server.sql(EVENTS)
    server.append("events", [{"k": "a", "v": s, "ts": at(s)} for s in (1, 2, 61)])
    query = "SELECT window_end, sum(v) FROM events [RANGE 1 MINUTE SLIDE 1 MINUTE]"
    assert server.rows(query) == [(at(60), 3), (at(120), 61)]
    assert server.rows("SELECT v FROM events LIMIT 1") == [(1,)]


def test_a_select_sees_the_writes_of_its_own_request(server):
    server.sql("CREATE STREAM s (v BIGINT) WITH (retain = '1 hour')")
    assert server.rows("INSERT INTO s VALUES (1), (2); SELECT sum(v) FROM s") == [(3,)]
    server.error("INSERT INTO s VALUES (4); SELECT nothing FROM s")
    assert server.rows("SELECT sum(v) FROM s") == [(3,)]


def test_a_select_must_end(serve, tmp_path):
    (tmp_path / "files").mkdir()
    (tmp_path / "files/log.csv").write_text("v\n1\n")
    server = serve("--files", "files")
    server.sql(
        """CREATE STREAM s (v BIGINT); CREATE VIEW over_s AS SELECT v FROM s;
           CREATE STREAM followed (v BIGINT) WITH (path = 'log.csv', follow = true)"""
    )
    for name in ("s", "over_s", "followed"):
        error = server.error(f"SELECT * FROM {name}")
        assert error["code"] == "55000"
        assert "SUBSCRIBE" in error["hint"]
    assert server.rows("SELECT * FROM 'log.csv'") == [(1,)]
    with server.subscribe("SUBSCRIBE followed") as events:
        assert events.take(1) == [{"v": 1}]


def test_a_row_has_one_number_and_one_arrival_time(server):
    server.sql(
        """CREATE STREAM s (v BIGINT, n AS row_seq(), came AS arrival_time())
           WITH (retain = '1 hour')"""
    )
    server.append("s", numbers(0, 3))
    with server.subscribe("SUBSCRIBE s WITH (snapshot = false)") as events:
        server.append("s", numbers(3, 4))
        server.append("s", numbers(4, 3000))
        live = events.take(2997)
    server.restart()
    stored = server.sql("SELECT * FROM s")
    assert [row["n"] for row in stored] == list(range(3000))
    assert stored[3:] == live


@pytest.mark.threaded
def test_history_goes_on_into_live_rows_with_no_gap_and_no_repeat(server):
    server.sql("CREATE STREAM s (v BIGINT) WITH (retain = '1 hour')")
    server.append("s", numbers(0, 5000))

    def write():
        for v in range(5000, 5100):
            server.append("s", numbers(v, v + 1))

    writer = threading.Thread(target=write)
    writer.start()
    with server.subscribe("SUBSCRIBE s") as events:
        assert events.take(5100) == numbers(0, 5100)
    writer.join()


def test_a_subscriber_to_a_stream_with_no_history_starts_now(server):
    server.sql("CREATE STREAM s (v BIGINT)")
    server.append("s", numbers(0, 3))
    with server.subscribe("SUBSCRIBE SELECT 10 / (v - 4) AS v FROM s") as events:
        server.append("s", numbers(3, 6))
        assert events.take(2) == [{"v": -10}, {"v": 10}]


def test_punctuations_reach_a_subscriber(server):
    server.sql("CREATE STREAM bids (v BIGINT, twice AS v * 2, item BIGINT, PUNCTUATED ON (item))")
    with server.subscribe("SELECT item, sum(v) AS total FROM bids GROUP BY item") as events:
        server.sql(
            """INSERT INTO bids VALUES (5, 1), (6, 2), (7, 1); PUNCTUATE bids '{"item": 1}'"""
        )
        assert events.take(1) == [{"item": 1, "total": 12}]


def test_without_the_snapshot_a_subscriber_gets_only_changes(server):
    server.sql("CREATE TABLE t (v BIGINT); INSERT INTO t VALUES (1), (2)")
    query = "SUBSCRIBE SELECT sum(v) AS total FROM t WITH (snapshot = false)"
    with server.subscribe(query) as events:
        server.sql("DELETE FROM t WHERE v = 1")
        assert events.take(2) == [{"_op": "-", "total": 3}, {"_op": "+", "total": 2}]


def test_dropping_a_stream_ends_its_subscribers(server):
    server.sql("CREATE STREAM s (v BIGINT)")
    with server.subscribe("SUBSCRIBE s") as events:
        server.sql("DROP STREAM s")
        kind, data = events.next()
    assert kind == "error"
    assert "dropped" in json.dumps(data)


def test_a_blocked_subscriber_is_cut_off_and_lets_go_of_the_log(serve):
    server = serve("--max-subscriber-lag", "1MiB")
    server.sql("CREATE STREAM s (v TEXT)")
    body = "\n".join([json.dumps({"v": "x" * 5000})] * 100)
    with server.subscribe("SUBSCRIBE s") as events:
        for _ in range(40):
            server.append("s", body)
        eventually(lambda: stored_bytes(server) < 8 << 20)
        while (event := events.next())[0] == "message":
            pass
    assert event[0] == "error"
    assert "max_subscriber_lag" in json.dumps(event[1])


def test_history_does_not_count_as_lag(serve):
    server = serve("--max-subscriber-lag", "10KiB")
    server.sql("CREATE STREAM s (v BIGINT, w TEXT) WITH (retain = '1 hour')")
    server.append("s", [{"v": v, "w": "x" * 50} for v in range(5000)])
    with server.subscribe("SELECT v FROM s WHERE v = 4999") as events:
        assert events.take(1) == [{"v": 4999}]


@pytest.mark.threaded
def test_subscribers_are_cheap(server):
    server.sql("CREATE STREAM s (v BIGINT)")
    server.append("s", numbers(0, 1))
    files, threads, count = server.count("fd"), server.count("task"), 50
    with ExitStack() as stack:
        everyone = [stack.enter_context(server.subscribe("SUBSCRIBE s")) for _ in range(count)]
        server.append("s", numbers(1, 2))
        assert all(events.take(1) == [{"v": 1}] for events in everyone)
        assert server.count("fd") <= files + 4 * count
        assert server.count("task") <= threads + count + 4
    eventually(lambda: server.count("fd") <= files + 4)


def test_explain(server):
    server.sql(EVENTS)
    windows = "SELECT count(*) FROM events [RANGE 1 MINUTE SLIDE 1 MINUTE]"

    def explain(text):
        return "\n".join(row["QUERY PLAN"] for row in server.sql(f"EXPLAIN {text}"))

    assert "reads its history\n" in explain(windows)
    assert "and then the rows that come" in explain(f"SUBSCRIBE {windows}")
    assert "emit changes" in explain(f"CREATE MATERIALIZED VIEW m AS {windows}")
    assert server.rows("SHOW MATERIALIZED VIEWS") == []
    assert isinstance(json.loads(explain(f"(FORMAT json) {windows}")), dict)
    assert "text, json or dot" in server.error(f"EXPLAIN (FORMAT yaml) {windows}")["message"]
