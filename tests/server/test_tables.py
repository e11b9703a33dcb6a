"""Tables that take writes."""

import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest


@pytest.fixture
def db(server):
    with psycopg.connect(host="127.0.0.1", port=server.pg_port, autocommit=True) as connection:
        yield connection


def test_statements_give_their_tags_and_outlast_a_crash(server, db):
    db.execute("CREATE TABLE t (k BIGINT, v TEXT, twice AS k * 2)")
    for statement, tag in [
        ("INSERT INTO t VALUES (1, 'a'), (2, 'b'), (1, 'a'), (3, NULL)", "INSERT 0 4"),
        ("UPDATE t SET v = v || '!' WHERE twice = 4", "UPDATE 1"),
        ("UPDATE t SET v = v", "UPDATE 4"),
        ("DELETE FROM t WHERE v IS NULL", "DELETE 1"),
        ("DELETE FROM t WHERE k > 100", "DELETE 0"),
        ("INSERT INTO t SELECT k + 10, v FROM t", "INSERT 0 3"),
        ("DELETE FROM t WHERE k = (SELECT max(k) FROM t)", "DELETE 1"),
    ]:
        assert db.execute(statement).statusmessage == tag
    rows = server.rows("SELECT * FROM t")
    assert sorted(rows) == [(1, "a", 2), (1, "a", 2), (2, "b!", 4), (11, "a", 22), (11, "a", 22)]
    server.kill()
    server.restart()
    assert server.rows("SELECT * FROM t") == rows


def test_rows_keep_their_order(server):
    numbers = [random.Random(n).randrange(9) for n in range(5000)]
    server.sql("CREATE TABLE t (n BIGINT)")
    server.sql("INSERT INTO t VALUES " + ", ".join(f"({n})" for n in numbers))
    for _ in range(2):
        assert server.rows("SELECT n FROM t") == [(n,) for n in numbers]
        server.restart()


def test_emptying(db):
    db.execute("CREATE TABLE a (n BIGINT PRIMARY KEY); CREATE TABLE b (n BIGINT)")
    for emptying, tag in [
        ("TRUNCATE a, b", "TRUNCATE TABLE"),
        ("DELETE FROM a; DELETE FROM b", "DELETE 2"),
    ]:
        db.execute("INSERT INTO a VALUES (1), (2); INSERT INTO b VALUES (1), (1)")
        assert db.execute(emptying).statusmessage == tag
        assert db.execute("SELECT n FROM a UNION ALL SELECT n FROM b").fetchall() == []


def test_a_request_sees_its_own_changes_and_a_failure_undoes_them(server):
    server.sql("CREATE TABLE t (k BIGINT PRIMARY KEY, v BIGINT); INSERT INTO t VALUES (1, 1)")
    changes = "INSERT INTO t VALUES (2, 2); UPDATE t SET v = v * 10; DELETE FROM t WHERE v = 10;"
    assert server.error(changes + "INSERT INTO t VALUES (2, 0)")["code"] == "23505"
    assert server.error("TRUNCATE t; UPDATE t SET w = 1")["code"] == "42703"
    assert server.error("INSERT INTO t VALUES (1, 0)")["code"] == "23505"
    assert server.rows("SELECT * FROM t") == [(1, 1)]
    server.sql(changes)
    assert server.rows("SELECT * FROM t") == [(2, 20)]


def test_refusals(server):
    server.sql("""
        CREATE TABLE t (k BIGINT PRIMARY KEY, v BIGINT NOT NULL, c AS v + 1);
        CREATE TABLE d (x DOUBLE PRIMARY KEY); CREATE TABLE loose (n BIGINT);
        CREATE STREAM s (n BIGINT); CREATE MATERIALIZED VIEW m AS SELECT count(*) FROM s;
        INSERT INTO t VALUES (1, 1), (2, 0)""")
    for statement, code, words in [
        ("INSERT INTO t VALUES (3, 1), (3, 2)", "23505", "k = 3"),
        ("INSERT INTO d VALUES (0.0), ('-0.0')", "23505", "duplicate key"),
        ("UPDATE t SET k = 2 WHERE k = 1", "23505", "k = 2"),
        ("INSERT INTO t VALUES (NULL, 1)", "23502", "cannot be NULL"),
        ("UPDATE t SET v = NULL", "23502", "'v'"),
        ("UPDATE t SET v = 1 / v", "22012", "division by zero"),
        ("UPDATE t SET c = 1", "428C9", "computed"),
        ("DELETE FROM s", "42809", "a stream"),
        ("TRUNCATE m", "42809", "a view"),
        ("DELETE FROM nowhere", "42P01", "nowhere"),
        ("INSERT INTO t VALUES (1, 1) ON CONFLICT (v) DO NOTHING", "42P10", "primary key"),
        ("INSERT INTO loose VALUES (1) ON CONFLICT (n) DO UPDATE SET n = 2", "42P10", "no primary"),
        ("INSERT INTO t VALUES (9, 1) ON CONFLICT (k) DO UPDATE SET v = w", "42703", "'w'"),
    ]:
        error = server.error(statement)
        assert (error["code"], words in error["message"]) == (code, True), (statement, error)
    assert server.rows("SELECT k, v FROM t") == [(1, 1), (2, 0)]


def test_keys_may_move_past_each_other(server):
    server.sql("CREATE TABLE t (k BIGINT PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3)")
    server.sql("UPDATE t SET k = k + 1")
    assert server.rows("SELECT k FROM t ORDER BY k") == [(2,), (3,), (4,)]


def test_an_upsert_keeps_values_of_every_type(db):
    columns = (
        "b BOOLEAN, f DOUBLE, d DECIMAL(30,4), s TEXT, t TIMESTAMP, a DATE, i INTERVAL, j JSON"
    )
    db.execute(f"CREATE TABLE t (k TEXT PRIMARY KEY, n BIGINT, {columns})")
    db.execute("""
        INSERT INTO t VALUES
          ('a', 1, true, 0.1e-300, -1.25, ' it''s  ', '2024-03-01 12:00:00.000001', '2024-02-29',
           '1 month -3 days 5 seconds', '{"a": [1.50, "x"]}'),
          ('b', 1, NULL, 'NaN', NULL, '', NULL, NULL, NULL, '"text"')""")
    rest = "SELECT k, b, f::TEXT, d, s, t, a, i::TEXT, j::TEXT FROM t ORDER BY k"
    before = db.execute(rest).fetchall()
    cursor = db.execute(
        "INSERT INTO t AS old (k, n) VALUES ('a', 1), ('b', 2)"
        " ON CONFLICT (k) DO UPDATE SET n = old.n + excluded.n * %s",
        [10],
    )
    assert cursor.statusmessage == "INSERT 0 2"
    assert db.execute("SELECT n FROM t ORDER BY k").fetchall() == [(11,), (21,)]
    assert db.execute(rest).fetchall() == before


def random_statement(draw):
    key, value = draw.randrange(12), draw.randrange(9)
    rows = ", ".join(f"({draw.randrange(12)}, 'x', {draw.randrange(9)})" for _ in range(4))
    return draw.choice([
        f"INSERT INTO t VALUES ({key}, 'y', {value})",
        f"INSERT INTO t VALUES {rows} ON CONFLICT DO NOTHING",
        f"INSERT INTO t VALUES {rows} ON CONFLICT (k, s) DO UPDATE SET v = t.v + excluded.v",
        f"INSERT INTO t VALUES {rows} ON CONFLICT (s, k) DO UPDATE SET v = 0 WHERE t.v > 4",
        f"UPDATE t SET v = v + 1 WHERE k = {key} AND s = 'x' AND v < 7",
        f"UPDATE t SET v = {value} WHERE k = {key} OR s = 'y'",
        f"DELETE FROM t WHERE 'x' = s AND t.k = {key}",
        f"DELETE FROM t WHERE k IN (SELECT v FROM t WHERE k = {key} AND s = 'x')",
    ])  # fmt: skip


def test_random_statements_agree_with_sqlite(db):
    draw, reference = random.Random(1), sqlite3.connect(":memory:")
    for database in db, reference:
        database.execute("CREATE TABLE t (k BIGINT, s TEXT, v BIGINT, PRIMARY KEY (k, s))")
    for _ in range(150):
        statement = random_statement(draw)
        try:
            count = reference.execute(statement).rowcount
        except sqlite3.IntegrityError:
            with pytest.raises(psycopg.errors.UniqueViolation):
                db.execute(statement)
        else:
            assert db.execute(statement).rowcount == count, statement
        every_row = "SELECT * FROM t ORDER BY k, s"
        assert db.execute(every_row).fetchall() == reference.execute(every_row).fetchall()
    reference.close()


@pytest.mark.threaded
def test_readers_see_whole_requests(server):
    server.sql(
        "CREATE TABLE t (k BIGINT PRIMARY KEY, v BIGINT); INSERT INTO t VALUES (1, 0), (2, 0)"
    )

    def transfer_and_look(_):
        server.sql("UPDATE t SET v = v - 1 WHERE k = 1; UPDATE t SET v = v + 1 WHERE k = 2")
        return server.rows("SELECT count(*), sum(v) FROM t")

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(transfer_and_look, range(40))) == [[(2, 0)]] * 40
    assert server.rows("SELECT v FROM t ORDER BY k") == [(-40,), (40,)]


def test_replacing_keeps_the_rows_and_the_key(server):
    server.sql("CREATE TABLE t (k BIGINT PRIMARY KEY); INSERT INTO t VALUES (1)")
    server.sql("CREATE OR REPLACE TABLE t (k BIGINT PRIMARY KEY, next AS k + 1)")
    assert server.rows("SELECT * FROM t") == [(1, 2)]
    assert "another primary key" in server.error("CREATE OR REPLACE TABLE t (k BIGINT)")["message"]
