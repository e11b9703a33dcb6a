"""What `retain` keeps, and the windows that a query gives when it has missed rows."""

import pytest

from serving import eventually

TENS = (
    "SELECT window_start AS start, count(*) AS n FROM {} [RANGE 10 SLIDE 10] GROUP BY window_start"
)


def declare(server, options=""):
    server.sql(f"CREATE STREAM s (t BIGINT, WATERMARK FOR t SLACK 0) {options}")


def insert_each(server, *times):
    for time in times:
        server.sql(f"INSERT INTO s VALUES ({time})")


def times(server, name="s"):
    return [time for (time,) in server.rows(f"SELECT t FROM {name}")]


def test_history_goes_by_the_streams_time(server):
    declare(server, "WITH (retain = 100)")
    insert_each(server, 1, 50, 120, 149, 150)
    assert times(server) == [50, 120, 149, 150]
    server.sql("INSERT INTO s VALUES (240), (241)")
    assert times(server) == [149, 150, 240, 241]
    server.kill()
    server.restart()
    server.sql(
        "CREATE OR REPLACE STREAM s (t BIGINT, v TEXT, WATERMARK FOR t SLACK 0) WITH (retain = 100)"
    )
    assert server.rows("SELECT t, v FROM s") == [(t, None) for t in (149, 150, 240, 241)]


@pytest.mark.parametrize("name", ["s", "copied"])
def test_history_is_cut_within_a_write(server, name):
    declare(server, "WITH (retain = 20)")
    server.sql("CREATE VIEW copied WITH (retain = 20) AS SELECT t FROM s")
    server.append("s", [{"t": t} for t in [*range(100), 99]])
    assert times(server, name) == [*range(79, 100), 99]
    assert server.rows(TENS.format(name)) == [(80, 10), (90, 11)]
    server.kill()
    server.restart()
    server.sql("INSERT INTO s VALUES (105), (105)")
    assert times(server, name) == [*range(85, 100), 99, 105, 105]


def test_history_is_at_most_a_slice_too_long(server):
    declare(server, "WITH (retain = 640)")
    server.append("s", [{"t": t} for t in range(5000)])
    for latest in 5003, 5217, 5555:
        server.sql(f"INSERT INTO s VALUES ({latest}), ({latest})")
        assert latest - 650 < times(server)[0] <= latest - 640


def test_one_wild_time_neither_erases_history_nor_makes_it_endless(server):
    server.sql(
        "CREATE STREAM s (t BIGINT, WATERMARK FOR t SLACK 0 MAX JUMP 1000) WITH (retain = 100)"
    )
    insert_each(server, 1, 2, 10**12)
    assert times(server) == [1, 2, 10**12]
    server.sql(f"INSERT INTO s VALUES (3), ({10**13}), (4)")
    insert_each(server, 5)
    assert len(times(server)) == 7
    insert_each(server, 200, 201)
    assert times(server) == [200, 201]
    assert server.rows(TENS.format("s")) == [(200, 2)]


def test_history_goes_by_arrival_without_a_time(server):
    server.sql("CREATE STREAM s (t BIGINT) WITH (retain = '50 milliseconds')")
    server.append("s", [{"t": n * n} for n in range(20000)])
    eventually(lambda: not times(server))


def test_old_history_leaves_the_disk(server):
    server.sql("CREATE STREAM s (t BIGINT, pad TEXT, WATERMARK FOR t SLACK 0) WITH (retain = 10)")

    def size():
        return sum(path.stat().st_size for path in (server.state / "journal").glob("*.log"))

    server.append("s", [{"t": 1, "pad": "x" * 1_000_000}] * 20)
    assert size() > 20_000_000
    server.sql("INSERT INTO s VALUES (100), (101)")
    eventually(lambda: size() < 10_000_000)
    server.restart()
    assert times(server) == [100, 101]
    assert server.rows(TENS.format("s")) == [(100, 2)]


def test_retain_must_suit_the_time(server, weir):
    for columns, retain, said in [
        ("t BIGINT, WATERMARK FOR t SLACK 0", "'1 hour'", "plain number"),
        ("t TIMESTAMP, WATERMARK FOR t SLACK 0 SECONDS", "60", "'1 hour'"),
        ("t BIGINT", "60", "'1 hour'"),
    ]:
        error = server.error(f"CREATE STREAM s ({columns}) WITH (retain = {retain})")
        assert said in error["hint"], error
    script = "CREATE STREAM s (t BIGINT) WITH (path = '-', retain = '1 hour'); SELECT * FROM s"
    assert "weir serve" in weir.run(script, status=2).stderr


def test_a_window_that_has_lost_rows_is_left_out(server):
    declare(server, "WITH (retain = 20)")
    insert_each(server, 11, 12, 17, 21, 29, 35, 36)
    assert times(server) == [17, 21, 29, 35, 36]
    assert server.rows(TENS.format("s")) == [(20, 2), (30, 2)]
    with server.subscribe(TENS.format("s")) as events:
        insert_each(server, 37, 40)
        assert events.take(2) == [{"start": 20, "n": 2}, {"start": 30, "n": 3}]


@pytest.mark.parametrize("stop", ["kill", "stop"])
def test_a_view_made_in_mid_window_skips_it_even_after_a_restart(server, stop):
    declare(server)
    insert_each(server, 5, 12)
    server.sql(f"CREATE MATERIALIZED VIEW tens AS {TENS.format('s')}")
    insert_each(server, 13)
    assert server.rows("SELECT * FROM tens") == []
    getattr(server, stop)()
    server.restart()
    insert_each(server, 14, 20, 21, 30)
    assert server.rows("SELECT * FROM tens ORDER BY start") == [(20, 2), (30, 1)]


def test_counted_rows_and_a_wild_time_that_was_missed(server):
    server.sql(
        """CREATE STREAM s (t TIMESTAMP, n AS row_seq(),
                           WATERMARK FOR t SLACK 0 SECONDS MAX JUMP 1 DAY);
        INSERT INTO s VALUES ('2024-01-01 00:00:10'), ('9000-01-01'), ('2024-01-01 00:00:20')"""
    )
    insert_each(server, "'2024-01-01 00:00:30'", "'2024-01-01 00:00:31'")
    server.sql(
        """CREATE MATERIALIZED VIEW minutes AS
          SELECT count(*) FROM s [RANGE 1 MINUTE SLIDE 1 MINUTE] GROUP BY window_start;
        CREATE MATERIALIZED VIEW pairs AS
          SELECT window_start, count(*) FROM s [RANGE 2 SLIDE 2 WATTR n] GROUP BY window_start"""
    )
    insert_each(server, "'2024-01-01 00:00:40'", "'2024-01-01 00:01:00'", "'2024-01-01 00:01:01'")
    assert server.rows("SELECT * FROM minutes") == [(2,)]
    assert server.rows("SELECT * FROM pairs") == [(6, 2)]


def test_a_view_retains_its_own_rows(server):
    declare(server)
    server.sql("CREATE VIEW odd WITH (retain = 20) AS SELECT t FROM s WHERE t % 2 = 1")
    for time in 11, 13, 14, 17, 21, 35, 37:
        insert_each(server, time)
        times(server, "odd")
    server.kill()
    server.restart()
    assert times(server, "odd") == [17, 21, 35, 37]
    with server.subscribe(TENS.format("odd")) as events:
        insert_each(server, 40)  # which the view drops, but for its watermark
        assert events.take(2) == [{"start": 20, "n": 1}, {"start": 30, "n": 2}]


def test_a_stream_with_a_path_retains_too(serve, tmp_path):
    (tmp_path / "in").mkdir()
    log = tmp_path / "in" / "s.csv"
    log.write_text("t\n1\n2\n")
    server = serve("--files", "in")
    declare(server, "WITH (path = 's.csv', follow = true, retain = 100)")
    eventually(lambda: times(server) == [1, 2])
    server.restart()
    with server.subscribe(TENS.format("s")) as events, log.open("a", buffering=1) as file:
        file.write("3\n10\n")
        assert events.take(1) == [{"start": 0, "n": 3}]


def test_a_view_that_retains_passes_on_what_it_missed(server):
    declare(server)
    insert_each(server, 5, 12)
    server.sql("CREATE VIEW shifted WITH (retain = 100) AS SELECT t + 10 AS t FROM s")
    insert_each(server, 13, 20, 21)
    assert times(server, "shifted") == [23, 30, 31]
    assert server.rows(TENS.format("shifted")) == [(30, 2)]
    server.kill()
    server.restart()
    assert server.rows(TENS.format("shifted")) == [(30, 2)]


def test_other_operators_leave_out_what_they_saw_in_part(server):
    declare(server, "WITH (retain = 20)")
    insert_each(server, 11, 12, 14, 17, 21, 29, 33, 34)
    assert times(server) == [14, 17, 21, 29, 33, 34]
    for query, expected in [
        ("SELECT time_bucket(10, t), count(*) FROM s GROUP BY 1", [(20, 2), (30, 2)]),
        ("SELECT window_start FROM s [RANGE 20 SLIDE 10] GROUP BY 1", [(20,), (30,)]),
        ("SELECT min(t) FROM SESSION(s, t, 5) GROUP BY window_start", [(29,)]),
        (
            "SELECT t, count(*) OVER (ORDER BY t RANGE 8 PRECEDING) FROM s",
            [(21, 3), (29, 2), (33, 2), (34, 3)],
        ),
    ]:
        assert sorted(server.rows(query)) == expected, query


def test_windows_by_arrival_start_after_the_last_row_that_was_missed(server):
    server.sql("CREATE STREAM s (t BIGINT, at AS arrival_time())")
    century = "SELECT count(*) FROM s [RANGE 36500 DAYS SLIDE 36500 DAYS] GROUP BY window_start"
    server.sql(f"CREATE MATERIALIZED VIEW before AS {century}")
    insert_each(server, 1)
    server.sql(f"CREATE MATERIALIZED VIEW after AS {century}")
    insert_each(server, 2)
    assert server.rows("SELECT * FROM before") == [(2,)]
    assert server.rows("SELECT * FROM after") == []


def test_late_rows_bring_no_advice_that_a_server_cannot_take(server):
    declare(server)
    server.sql(f"CREATE MATERIALIZED VIEW tens AS {TENS.format('s')}")
    insert_each(server, 25, 3)
    assert server.rows("SELECT * FROM tens") == [(20, 1)]
    server.stop()
    assert "Refused 1 row (1 late) in all" in server.log
    assert "--rejects" not in server.log
