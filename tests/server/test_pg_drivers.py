"""The real clients, each with its default settings."""

import signal
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import psycopg
import pytest
from psycopg.types.json import Jsonb

from harness import PATIENCE_S
from wire import ENVIRONMENT, connect, psql, psql_command

CLIENTS = Path(__file__).with_name("clients")
STREAM = "CREATE STREAM s (v BIGINT, note TEXT) WITH (retain = '1 hour')"
WIDE = """CREATE STREAM wide (b BOOLEAN, i INTEGER, f DOUBLE PRECISION, n NUMERIC(12,2), t TEXT,
    ts TIMESTAMPTZ, d DATE, iv INTERVAL, j JSONB) WITH (retain = '1 hour')"""


def test_psql(server):
    script = f"""{STREAM};
INSERT INTO s VALUES (1, 'one');
COPY s FROM STDIN;
2\ttab\\there
3\t\\N
\\.
\\copy s FROM STDIN WITH CSV HEADER
v,note
4,"a,""b"
\\.
SELECT sum(v) AS total, count(note) > 2 AS many FROM s;
SELECT 'é', nope FROM s;
\\set FETCH_COUNT 3
SELECT v FROM s ORDER BY v \\g (format=unaligned tuples_only)
\\copy (SELECT * FROM s WHERE v > 1) TO STDOUT CSV
"""
    result = psql(server, input=script)
    assert result.stdout.splitlines() == [
        *("CREATE STREAM", "INSERT 0 1", "COPY 2", "COPY 1"),
        *(" total | many ", "-------+------", "    10 | t", "(1 row)", ""),
        *"1234",
        *("2,tab\there", "3,", '4,"a,""b"'),
    ], result.stderr
    assert "LINE 1: SELECT 'é', nope FROM s;\n                    ^\n" in result.stderr


def test_psql_follows_a_stream_until_it_is_interrupted(server):
    server.sql(f"{STREAM}; INSERT INTO s VALUES (1, 'old')")
    command = ["stdbuf", "-oL", *psql_command(server, "-c", "COPY (SUBSCRIBE s) TO STDOUT")]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=ENVIRONMENT, text=True, **pipes) as client:
        try:
            assert client.stdout.readline() == "1\told\n"
            server.append("s", [{"v": 2, "note": "new"}])
            assert client.stdout.readline() == "2\tnew\n"
            client.send_signal(signal.SIGINT)
            assert "ERROR" in client.communicate(timeout=PATIENCE_S)[1]
        finally:
            client.kill()


def test_psycopg_values(server):
    moment = datetime(2024, 3, 1, 12, 0, 0, 500, timezone.utc)
    row = (
        True,
        7,
        0.5,
        Decimal("-12.30"),
        "é'",
        moment,
        date(2024, 3, 1),
        timedelta(-1, 5),
        {"a": 1},
    )
    given = *row[:-1], Jsonb(row[-1])
    with connect(server) as connection:
        connection.execute(WIDE)
        for mark in "%s", "%t", "%b":
            connection.execute(f"INSERT INTO wide VALUES ({', '.join([mark] * 9)})", given)
        with connection.cursor().copy("COPY wide FROM STDIN") as copy:
            copy.write_row(given)
        with connection.cursor().copy("COPY wide FROM STDIN (FORMAT BINARY)") as copy:
            names = "bool int4 float4 numeric text timestamptz date interval jsonb"
            copy.set_types(names.split())
            copy.write_row(given)
        connection.commit()
        for binary in False, True:
            assert connection.execute("SELECT * FROM wide", binary=binary).fetchall() == [row] * 5
        for kind in "TEXT", "BINARY":
            with connection.cursor().copy(f"COPY wide TO STDOUT (FORMAT {kind})") as copy:
                copy.set_types([16, 20, 701, 1700, 25, 1184, 1082, 1186, 114])
                assert list(copy.rows()) == [row] * 5
        for name, values, count in ("i", [7, None], 5), ("t", ['"\\,', "é'"], 5), ("n", [1], 0):
            found = connection.execute(f"SELECT 1 FROM wide WHERE {name} = ANY(%b)", [values])
            assert found.rowcount == count
        assert connection.execute("SELECT %s * 2", [10**40]).fetchone() == (2e40,)
        key = uuid.uuid4()
        assert connection.execute("SELECT %s, %s", [key, None]).fetchone() == (str(key), None)
        assert connection.execute("SELECT %s + 1", [10**20]).fetchone() == (10**20 + 1,)


def test_psycopg_batches_cursors_and_errors(server):
    insert = "INSERT INTO s VALUES (%s, %s)"
    with connect(server) as connection:
        cursor = connection.execute(STREAM)
        cursor.executemany(insert, [(v, None) for v in range(100)])
        assert cursor.rowcount == 100
        connection.commit()
        with pytest.raises(psycopg.DataError):
            cursor.executemany(insert, [("100", "lost"), ("x", "bad")])
        connection.rollback()

        with connection.pipeline():
            connection.execute(insert, (100, "piped"))
            counts = [
                connection.execute("SELECT count(*) FROM s WHERE v >= %s", [v]) for v in range(8)
            ]
        assert [count.fetchone() for count in counts] == [(101 - v,) for v in range(8)]

        with connection.cursor("named") as cursor:
            cursor.execute("SELECT v FROM s WHERE v < %s ORDER BY v", [5])
            assert cursor.description[0].name == "v"
            assert (cursor.fetchmany(2), cursor.fetchall()) == ([(0,), (1,)], [(2,), (3,), (4,)])
        with pytest.raises(psycopg.errors.UndefinedTable):
            connection.execute("SELECT * FROM nowhere")
        with pytest.raises(psycopg.Error):
            connection.rollback()  # the piped row stays


@pytest.mark.threaded
def test_psycopg_streams_and_cancels(server):
    server.sql(f"{STREAM}; INSERT INTO s VALUES (1, 'old')")
    with connect(server, autocommit=True) as connection, ThreadPoolExecutor() as pool:
        rows = connection.cursor().stream("SUBSCRIBE SELECT v FROM s WHERE v > %s", [0])
        assert next(rows) == (1,)
        server.append("s", [{"v": 2}])
        assert next(rows) == (2,)
        waiting = pool.submit(next, rows)
        connection.cancel()
        assert isinstance(waiting.exception(PATIENCE_S), psycopg.errors.QueryCanceled)
        assert connection.execute("SELECT 1").fetchone() == (1,)


@pytest.mark.parametrize(
    "command",
    [
        ["node", CLIENTS / "client.js"],
        [
            *("java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"),
            *("-cp", "/usr/share/java/postgresql.jar", CLIENTS / "Client.java"),
        ],
    ],
    ids=["node-postgres", "jdbc"],
)
def test_a_program(server, command):
    server.sql(f"{STREAM}; {WIDE}; CREATE USER ann PASSWORD 'secret' ROLE admin")
    result = subprocess.run(
        [*command, str(server.pg_port)],
        env=ENVIRONMENT | {"TZ": "Europe/Berlin"},
        capture_output=True,
        text=True,
        check=False,
        timeout=4 * PATIENCE_S,
    )
    assert (result.returncode, result.stdout) == (0, "done\n"), result.stderr
