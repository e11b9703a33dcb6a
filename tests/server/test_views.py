"""Materialized views, and standing queries over tables."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

TOTALS = """
    CREATE STREAM s (k TEXT, v BIGINT);
    CREATE MATERIALIZED VIEW totals AS SELECT k, sum(v) AS total FROM s GROUP BY k;"""

TIMED = "CREATE STREAM s (ts TIMESTAMP, v BIGINT, WATERMARK FOR ts SLACK 0 SECONDS);"

PRICES = """
    CREATE STREAM sales (id BIGINT, item TEXT) WITH (retain = '1 hour');
    CREATE TABLE prices (item TEXT PRIMARY KEY, price BIGINT);
    INSERT INTO prices VALUES ('a', 0);"""


@pytest.fixture
def files(tmp_path):
    (tmp_path / "files").mkdir()
    return tmp_path / "files"


def changes(events, count):
    return [tuple(row.values()) for row in events.take(count)]


def at_minutes(*minutes):
    return [{"ts": f"2024-01-01 00:{minute:02}:30", "v": 1} for minute in minutes]


def test_a_select_sees_each_write_through_views_of_views(server):
    server.sql(TOTALS)
    server.sql("""
        CREATE VIEW large AS SELECT * FROM totals WHERE total > 2;
        CREATE MATERIALIZED VIEW summary AS SELECT count(*) AS n, max(total) AS most FROM large""")
    assert server.rows("SELECT * FROM summary") == [(0, None)]
    draw, totals = random.Random(1), Counter()
    for _ in range(30):
        key, value = draw.choice("abc"), draw.randrange(-4, 6)
        totals[key] += value
        server.append("s", [{"k": key, "v": value}])
        large = [total for total in totals.values() if total > 2]
        assert server.rows("SELECT * FROM summary") == [(len(large), max(large, default=None))]
        assert dict(server.rows("SELECT * FROM totals")) == totals


def test_a_subscriber_starts_from_the_contents(server):
    server.sql(TOTALS + "INSERT INTO s VALUES ('a', 1), ('a', 2)")
    with (
        server.subscribe("SUBSCRIBE totals") as whole,
        server.subscribe("SUBSCRIBE totals WITH (snapshot = false)") as later,
        server.subscribe("SELECT max(total) FROM totals EMIT CHANGES") as derived,
    ):
        assert whole.take(1) == [{"_op": "+", "k": "a", "total": 3}]
        server.sql("INSERT INTO s VALUES ('a', 4)")
        assert changes(whole, 2) == changes(later, 2) == [("-", "a", 3), ("+", "a", 7)]
        while changes(derived, 1) != [("+", 7)]:
            pass


@pytest.mark.threaded
def test_nobody_sees_half_of_a_request(server):
    server.sql(TOTALS + "CREATE MATERIALIZED VIEW copy AS SELECT * FROM totals")
    transfer = [{"k": str(n % 3000), "v": 1 if n % 3000 < 1500 else -1} for n in range(3000)]

    def write_and_look(_):
        server.append("s", transfer)
        return server.rows("SELECT count(*), sum(total) FROM copy")

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(write_and_look, range(9))) == [[(3000, 0)]] * 9


def test_crashes_neither_lose_nor_repeat_a_change(serve, files):
    server = serve("--files", files)
    server.sql(TOTALS)
    server.sql("""
        CREATE MATERIALIZED VIEW everything AS SELECT * FROM s;
        CREATE MATERIALIZED VIEW grand AS SELECT sum(total) FROM totals;
        CREATE SINK out WITH (path = 'out.csv') AS
        SELECT total FROM totals WHERE k = '0' EMIT CHANGES""")
    for life in range(1, 6):
        server.append("s", [{"k": str(n), "v": 1} for n in range(2500)])
        assert server.rows("SELECT * FROM grand") == [(2500 * life,)]
        if life % 2 == 0:
            server.sql("CHECKPOINT")
        server.kill()
        server.restart()
        assert server.rows("SELECT count(*), min(total), max(total) FROM totals") == [
            (2500, life, life)
        ]
        assert server.rows("SELECT count(*) FROM everything") == [(2500 * life,)]
    server.sql("CHECKPOINT")
    lines = (files / "out.csv").read_text().split()[1:]
    assert len(lines) == len(set(lines))
    assert lines[-5:] == ["+,3", "-,3", "+,4", "-,4", "+,5"][-len(lines) :]


def test_a_time_from_the_far_future_trims_nothing(server):
    server.sql(
        f"{TIMED} CREATE MATERIALIZED VIEW recent WITH (retain = '1 hour') AS SELECT * FROM s"
    )
    for v, ts in enumerate(["2020-01-01 10:00", "9000-01-01 00:00", "2020-01-01 10:30"]):
        server.sql(f"INSERT INTO s VALUES ('{ts}', {v})")
        assert server.rows("SELECT count(*) FROM recent") == [(v + 1,)]
    server.restart()
    server.sql("INSERT INTO s VALUES ('2020-01-01 11:15', 3)")
    assert server.rows("SELECT v FROM recent ORDER BY v") == [(1,), (2,), (3,)]


def test_a_query_that_fails_after_a_write_says_that_the_write_stays(server):
    server.sql(TOTALS)
    error = server.error("INSERT INTO s VALUES ('a', 0); SELECT 1 / total FROM totals")
    assert "has been applied" in error["hint"]
    assert server.rows("SELECT * FROM totals") == [("a", 0)]
    assert "has been applied" not in str(server.error("SELECT 1 / total FROM totals"))


def test_open_windows_show_and_retain_trims_old_ones(server):
    server.sql(f"""{TIMED}
        CREATE MATERIALIZED VIEW counts WITH (retain = '2 minutes') AS
        SELECT window_end, count(*) AS n FROM TUMBLE(s, ts, 1 MINUTE) GROUP BY window_end;
        CREATE MATERIALIZED VIEW kept AS SELECT sum(n) FROM counts""")
    by_minute = "SELECT date_part('minute', window_end), n FROM counts ORDER BY 1"
    server.append("s", at_minutes(0, 1, 1))
    assert server.rows(by_minute) == [(1, 1), (2, 2)]
    server.sql("CHECKPOINT")
    server.append("s", at_minutes(1, 2, 3, 4, 4))
    for _ in range(2):
        assert server.rows(by_minute) == [(3, 1), (4, 1), (5, 2)]
        assert server.rows("SELECT * FROM kept") == [(4,)]
        server.kill()
        server.restart()
    timeless = "CREATE MATERIALIZED VIEW m WITH (retain = '1 hour') AS SELECT count(*) FROM s"
    assert "no time column" in server.error(timeless)["message"]
    windowed = (
        "CREATE MATERIALIZED VIEW m AS SELECT count(*) FROM TUMBLE(counts, window_end, 1 DAY)"
    )
    assert "follows the changes of 'counts'" in server.error(windowed)["hint"]


def test_replacing_keeps_the_contents_only_with_the_state(server):
    server.sql(TOTALS + "INSERT INTO s VALUES ('a', 1), ('b', 5)")
    replace = (
        "CREATE OR REPLACE MATERIALIZED VIEW totals AS SELECT k, {} AS total FROM s GROUP BY k"
    )
    server.sql(replace.format("SUM( v )"))
    server.sql("INSERT INTO s VALUES ('a', 1)")
    assert sorted(server.rows("SELECT * FROM totals")) == [("a", 2), ("b", 5)]
    with server.subscribe("SUBSCRIBE totals WITH (snapshot = false)") as events:
        server.sql(replace.format("count(*)"))
        kind, data = events.next()
        assert (kind, "rebuilt" in str(data)) == ("error", True)
    server.sql("INSERT INTO s VALUES ('a', 7)")
    assert server.rows("SELECT * FROM totals") == [("a", 1)]


def test_a_view_that_grows_without_end_stops_alone(serve):
    server = serve("--memory-limit", "48MB")
    server.sql(TOTALS)
    server.sql("CREATE MATERIALIZED VIEW hoard AS SELECT v, repeat('x', 10000) FROM s")
    for start in range(0, 6000, 100):
        server.append("s", [{"k": "a", "v": v} for v in range(start, start + 100)])
        if server.post_sql("SELECT count(*) FROM hoard").status != 200:
            break
    assert "may grow no more" in server.error("SELECT count(*) FROM hoard")["message"]
    assert server.rows("SELECT total FROM totals") == [(sum(range(start + 100)),)]


def test_views_and_subscribers_follow_tables(server):
    server.sql("""
        CREATE TABLE a (k BIGINT PRIMARY KEY, v BIGINT); CREATE TABLE b (k BIGINT);
        INSERT INTO a VALUES (1, 10), (2, 20); INSERT INTO b VALUES (1), (1);
        CREATE MATERIALIZED VIEW m AS SELECT sum(v) FROM a JOIN b USING (k)""")
    assert server.rows("SELECT * FROM m") == [(20,)]
    with server.subscribe("SUBSCRIBE a") as events:
        assert changes(events, 2) == [("+", 1, 10), ("+", 2, 20)]
        server.sql("UPDATE a SET v = 11 WHERE k = 1; INSERT INTO b VALUES (2)")
        assert changes(events, 2) == [("-", 1, 10), ("+", 1, 11)]
    assert server.rows("SELECT * FROM m") == [(42,)]
    server.kill()
    server.restart()
    server.sql("DELETE FROM b WHERE k = 1")
    assert server.rows("SELECT * FROM m") == [(20,)]


def test_a_table_that_only_other_tables_look_up_is_followed(server):
    server.sql("""
        CREATE TABLE t (k BIGINT);
        CREATE MATERIALIZED VIEW scalar AS SELECT (SELECT count(*) FROM t) AS n;
        CREATE MATERIALIZED VIEW named AS
        SELECT name FROM (VALUES (1, 'one'), (2, 'two')) AS names(k, name) JOIN t USING (k)""")
    assert server.rows("SELECT * FROM scalar") == [(0,)]
    server.sql("INSERT INTO t VALUES (2)")
    assert server.rows("SELECT * FROM scalar, named") == [(1, "two")]


def test_a_write_cannot_read_a_view_that_has_not_started(server):
    server.sql("CREATE TABLE t (k BIGINT); INSERT INTO t VALUES (1)")
    create, fill = "CREATE MATERIALIZED VIEW m AS SELECT * FROM t", "INSERT INTO t SELECT * FROM m"
    assert server.error(f"{create}; {fill}")["code"] == "55000"
    server.sql(f"{create}; COMMIT; {fill}")
    assert server.rows("SELECT * FROM m") == [(1,), (1,)]


def test_a_table_is_followed_with_its_computed_columns_but_no_op_of_its_own(server):
    server.sql("""
        CREATE TABLE t (n BIGINT, twice AS n * 2, s TEXT); CREATE TABLE odd (n BIGINT, _op TEXT);
        CREATE MATERIALIZED VIEW m AS SELECT * FROM t;
        INSERT INTO t VALUES (1, 'a'); INSERT INTO odd VALUES (1, '-')""")
    server.sql("UPDATE t SET n = twice")
    assert server.rows("SELECT * FROM m") == [(2, 4, "a")]
    assert server.error("CREATE MATERIALIZED VIEW o AS SELECT n FROM odd")["code"] == "42701"
    assert server.rows("SELECT * FROM odd") == [(1, "-")]


def test_each_row_meets_the_table_of_its_moment_also_on_replay(server):
    joined = "SELECT id, price FROM sales LEFT JOIN prices USING (item)"
    server.sql(f"{PRICES} CREATE MATERIALIZED VIEW priced AS {joined}")
    with server.subscribe(joined) as events:
        for n in range(20):
            server.sql(f"INSERT INTO sales VALUES ({n}, 'a')")
            server.sql(f"UPDATE prices SET price = {n + 1}")
        server.sql("DELETE FROM prices; INSERT INTO sales VALUES (20, 'a')")
        expected = [(n, n) for n in range(20)] + [(20, None)]
        assert changes(events, 21) == expected
    for _ in range(2):
        assert server.rows("SELECT * FROM priced ORDER BY id") == expected
        server.kill()
        server.restart()


def test_history_meets_the_table_as_the_query_found_it(server):
    server.sql(PRICES + "INSERT INTO sales VALUES (1, 'a')")
    server.sql("UPDATE prices SET price = 5")
    server.sql(
        "CREATE MATERIALIZED VIEW m AS SELECT sum(price) FROM sales JOIN prices USING (item)"
    )
    server.sql("UPDATE prices SET price = 7")
    for _ in range(2):
        assert server.rows("SELECT * FROM m") == [(5,)]
        server.kill()
        server.restart()


def test_rows_that_change_follow_the_table_that_they_join(server):
    server.sql(f"""{PRICES}
        CREATE MATERIALIZED VIEW worth AS
        SELECT n * price FROM (SELECT item, count(*) AS n FROM sales GROUP BY item)
        JOIN prices USING (item);
        INSERT INTO sales VALUES (1, 'a'), (2, 'a')""")
    assert server.rows("SELECT * FROM worth") == [(0,)]
    server.sql("UPDATE prices SET price = 3")
    assert server.rows("SELECT * FROM worth") == [(6,)]


def test_a_followed_file_meets_the_latest_table(serve, files):
    path = files / "sales.csv"
    path.write_text("item\na\n")
    server = serve("--files", files)
    server.sql(PRICES + "CREATE STREAM f (item TEXT) WITH (path = 'sales.csv', follow = true)")
    with server.subscribe("SELECT price FROM f JOIN prices USING (item)") as events:
        assert changes(events, 1) == [(0,)]
        server.sql("UPDATE prices SET price = 3")
        with path.open("a") as file:
            file.write("a\n")
        assert changes(events, 1) == [(3,)]
