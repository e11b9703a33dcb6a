"""INSERT, COPY FROM, appends, PUNCTUATE and idempotency keys."""

import json
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

KEPT = "WITH (retain = '1 hour')"
CSV = {"Content-Type": "text/csv"}


def connect(server):
    return psycopg.connect(host="127.0.0.1", port=server.pg_port, user="me", autocommit=True)


def copy(connection, statement, text, piece=1 << 16):
    data = text if isinstance(text, bytes) else text.encode()
    with connection.cursor() as cursor:
        with cursor.copy(statement) as stream:
            for at in range(0, len(data), piece):
                stream.write(data[at : at + piece])
        return cursor.rowcount


@pytest.mark.parametrize("kind", ["STREAM", "TABLE"])
def test_insert_fills_in_and_converts(server, kind):
    server.sql(
        f"""CREATE FUNCTION twice(x) AS x * 2;
        CREATE {kind} s (n BIGINT NOT NULL, price DECIMAL(6,2) DEFAULT 1 + 1,
                         note TEXT DEFAULT 'none',
                         doubled AS twice(n)) {KEPT if kind == "STREAM" else ""};
        INSERT INTO s VALUES (1, 2.345, 7), (2.5, DEFAULT, NULL), (-3, '4', upper('a' || 'b'));
        INSERT INTO s VALUES (twice(2));
        INSERT INTO s (note, n) VALUES ('listed', (SELECT 5));
        INSERT INTO s (n) SELECT x + 0.25 FROM (VALUES (6), (7)) AS v(x)"""
    )
    server.sql("INSERT INTO s VALUES ($1, $2 + 1.5, $3)", "8", "1", "'); --")
    assert server.rows("SELECT n, price::TEXT, note, doubled FROM s ORDER BY n") == [
        (-3, "4.00", "AB", -6),
        (1, "2.35", "7", 2),
        (3, "2.00", None, 6),
        (4, "2.00", "none", 8),
        (5, "2.00", "listed", 10),
        (6, "2.00", "none", 12),
        (7, "2.00", "none", 14),
        (8, "2.50", "'); --", 16),
    ]


def test_a_bad_insert_says_why_and_adds_nothing(server):
    server.sql(
        f"""CREATE STREAM s (n BIGINT NOT NULL, ts TIMESTAMP, share AS 100 / n,
                             WATERMARK FOR ts SLACK 1 SECOND MAX AHEAD 1 DAY) {KEPT};
        CREATE STREAM d (k BIGINT, PRIMARY KEY (k)) WITH (mode = 'delta');
        CREATE VIEW v AS SELECT * FROM s"""
    )
    for statement, code, said in [
        ("INSERT INTO s VALUES (1), ('x')", "22P02", ["'x'", "row 2, column 'n'"]),
        ("INSERT INTO s VALUES (1), (NULL)", "23502", ["NOT NULL", "row 2, column 'n'"]),
        ("INSERT INTO s DEFAULT VALUES", "23502", ["row 1, column 'n'"]),
        ("INSERT INTO s VALUES (0)", "22012", ["division by zero", "column 'share'"]),
        ("INSERT INTO s SELECT 0", "22012", ["division by zero", "row 1"]),
        ("INSERT INTO s VALUES (1e30)", "22003", ["row 1, column 'n'"]),
        ("INSERT INTO s VALUES (1, '2999-01-01')", "23514", ["2999-01-01", "MAX AHEAD"]),
        ("INSERT INTO s VALUES (true)", "42804", ["BIGINT", "BOOLEAN"]),
        ("INSERT INTO s VALUES (1, NULL, 3)", "42601", ["3 values for 2 columns"]),
        ("INSERT INTO s (n, ts) SELECT 1", "42601", ["1 value for 2 columns"]),
        ("INSERT INTO s (share) VALUES (1)", "428C9", ["computed"]),
        ("INSERT INTO s (tz) VALUES (1)", "42703", ["'tz'"]),
        ("INSERT INTO s VALUES (1) ON CONFLICT DO NOTHING", "42809", ["for tables"]),
        ("INSERT INTO d VALUES ('*', 1)", "23514", ["'*'", "_op"]),
        ("INSERT INTO d VALUES ('+', NULL)", "23502", ["PRIMARY KEY"]),
        ("INSERT INTO v VALUES (1)", "42809", ["view"]),
        ("INSERT INTO nothing VALUES (1)", "42P01", ["'nothing'"]),
        ("PUNCTUATE s '{\"n\": 1}'", "42809", ["PUNCTUATED ON"]),
    ]:
        error = server.error(f"INSERT INTO s VALUES (5); {statement}")
        told = " ".join(map(str, error.values()))
        assert (error["code"], [part for part in said if part not in told]) == (code, []), error
    assert server.rows("SELECT count(*) FROM s") == [(0,)]


def test_copy_reads_as_postgresql_does(server):
    server.sql(f"CREATE STREAM s (n BIGINT, t TEXT DEFAULT 'd', seq AS row_seq()) {KEPT}")
    expected = []
    with connect(server) as connection:
        for clause, text, rows in [
            (
                "FROM STDIN",
                "1\t\\N\n\\N\t\n 3 \t\\\\N\r\n\\.\n",
                [(1, None), (None, ""), (3, "\\N")],
            ),
            ("FROM STDIN", "1\ta\\tb\\n\\101\\x42\\303\\251\\q\\\nz", [(1, "a\tb\nABéq\nz")]),
            ("FROM STDIN (DELIMITER '|', NULL 'x')", "x|a\\|b\n", [(None, "a|b")]),
            ("(t) FROM STDIN", "\nNA\n", [(None, ""), (None, "NA")]),
            ("(n) FROM STDIN CSV", "\n4\n", [(None, "d"), (4, "d")]),
            ("FROM STDIN CSV HEADER", 'a,b\n1,\n,""\n', [(1, None), (None, "")]),
            ("FROM STDIN CSV", '"2","a,""b""\r\nc"\r\n3,\\N', [(2, 'a,"b"\r\nc'), (3, "\\N")]),
            ("FROM STDIN CSV QUOTE '$' ESCAPE '!'", "1,$a!$!!b$\n", [(1, "a$!b")]),
            ("(t) FROM STDIN (FORMAT csv, HEADER MATCH)", 't\n"\\."\n\\.\n', [(None, "\\.")]),
            ("FROM STDIN (FORMAT jsonl)", '{"t":"j"}\n{"n":9}', [(None, "j"), (9, "d")]),
            ("FROM STDIN", "", []),
        ]:
            assert copy(connection, f"COPY s {clause}", text, piece=3) == len(rows), text
            expected += rows
        for clause, text, said in [
            ("", "1\ta\nx\tb\n", "'x' is not a valid BIGINT.*line 2, column 'n'"),
            ("", "1\ta\n\n", "has 1 value, and COPY expects 2.*line 2"),
            ("", "1\ta\tb\n", "has 3 values"),
            ("", "1\ta\rb\n", "carriage return"),
            ("", b"1\t\xff\n", "not UTF-8"),
            ("", "1\t\\377\n", "not UTF-8"),
            ("", "1\ta\n\\.\n2\tb\n", "rows follow.*line 3"),
            ("CSV", '1,"a\nb"\n2,"c\n', "never closed.*line 3"),
            ("(FORMAT csv, HEADER MATCH)", "n,u\n", "has 'u' where COPY expects 't'"),
        ]:
            with pytest.raises(psycopg.DataError, match=f"(?s){said}"):
                copy(connection, f"COPY s FROM STDIN {clause}", text)
        with connection.cursor().copy("COPY s (t, n) FROM STDIN BINARY") as stream:
            stream.set_types(["text", "int8"])
            stream.write_row(("binary", 5))
    assert server.rows("SELECT n, t FROM s ORDER BY seq") == [*expected, (5, "binary")]


def test_long_writes_keep_every_row_and_count_their_lines(serve):
    server = serve("--max-write-size", "1MiB", "--max-record-size", "400KiB")
    server.sql(f"CREATE STREAM s (n BIGINT, t TEXT) {KEPT}")
    count = 30000
    csv = "n,t\n" + "".join(f'{n},"two\nlines {n}"\n' for n in range(count))
    wide = "x" * 300_000
    with connect(server) as connection:
        assert copy(connection, "COPY s FROM STDIN CSV HEADER", csv) == count
        assert copy(connection, "COPY s FROM STDIN", f"0\t{wide}\n0\t{wide}") == 2
        with pytest.raises(psycopg.DataError, match=f"line {2 * count + 2},"):
            copy(connection, "COPY s FROM STDIN CSV HEADER", csv + "x,y\n")
        with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="max_write_size"):
            copy(connection, "COPY s FROM STDIN", f"0\t{wide}\n" * 4)
        with pytest.raises(psycopg.Error, match="max_record_size"):
            copy(connection, "COPY s FROM STDIN", f"0\t{wide}{wide}\n")
    assert server.append("s", csv, CSV) == count
    error = server.post("/v1/streams/s", csv + "x,y\n", CSV).error
    assert f"line {2 * count + 2}, column 'n'" in error["place"]
    assert "'x'" in error["message"]
    assert server.rows(
        "SELECT count(*), sum(n)::BIGINT, count(*) FILTER (WHERE t = 'two\nlines ' || n) FROM s"
    ) == [(2 * count + 2, count * (count - 1), 2 * count)]


def test_appends_follow_the_streams_options(server):
    server.sql(
        """CREATE STREAM s (day TIMESTAMP, who TEXT, n BIGINT DEFAULT 7)
        WITH (retain = '1 hour', time_format = '%d/%m/%Y')"""
    )
    assert server.append("s", "extra;WHO;day\n0;Total;03/04/2024\n", CSV) == 1
    assert server.append("s", [{"day": "04/04/2024", "n": 1}, {"who": "b"}]) == 2
    assert server.append("s", "") == server.append("s", "day,who\n", CSV) == 0
    with connect(server) as connection:
        copy(connection, "COPY s FROM STDIN", "05/04/2024\tc\t2\n")
    assert server.rows("SELECT day::DATE, who, n FROM s") == [
        ("2024-04-03", "Total", 7),
        ("2024-04-04", None, 1),
        (None, "b", 7),
        ("2024-04-05", "c", 2),
    ]
    assert "no column 'who'" in server.post("/v1/streams/s", "day,n\n,1\n", CSV).error["message"]
    assert "line 2" in server.post("/v1/streams/s", '{"n": 1}\n{"n": \n').error["place"]


def test_punctuations_close_groups(server):
    server.sql("CREATE STREAM bids (item BIGINT, price BIGINT, PUNCTUATED ON (item))")
    with server.subscribe("SELECT item, max(price) AS top FROM bids GROUP BY item") as events:
        server.sql("INSERT INTO bids VALUES (1, 5), (2, 6), (1, 7); PUNCTUATE bids '{\"item\": 1}'")
        assert events.take(1) == [{"item": 1, "top": 7}]
        lines = [{"item": 2, "price": 8}, {"$punctuation": {"item": 2}}, {"item": 3, "price": 1}]
        assert server.append("bids", lines) == 2
        assert events.take(1) == [{"item": 2, "top": 8}]
        text = '#punctuation {"item": 3}\nitem,price\n4,2\n#punctuation {"item": 4}\n5,3\n'
        assert server.append("bids", text, CSV) == 2
        assert events.take(2) == [{"item": 3, "top": 1}, {"item": 4, "top": 2}]
        server.sql("PUNCTUATE bids $1", '{"item": {"lt": 9}}')
        assert events.take(1) == [{"item": 5, "top": 3}]
    assert "'itme'" in server.error("PUNCTUATE bids '{\"itme\": 1}'")["message"]


def test_arrival_and_place_belong_to_the_commit(server):
    server.sql(f"CREATE STREAM s (v BIGINT, n AS row_seq(), t AS arrival_time()) {KEPT}")
    server.sql("INSERT INTO s VALUES (1), (2); INSERT INTO s VALUES (3)")
    server.sql("INSERT INTO s VALUES (4)")
    rows = server.rows("SELECT v, n, t FROM s")
    assert [row[:2] for row in rows] == [(1, 0), (2, 1), (3, 2), (4, 3)]
    assert rows[0][2] == rows[2][2] != rows[3][2]
    server.kill()
    server.restart()
    assert server.rows("SELECT v, n, t FROM s") == rows


def test_rows_that_go_nowhere_bring_a_note(server):
    server.sql("CREATE STREAM unread (v BIGINT); CREATE STREAM read (v BIGINT)")
    server.sql("CREATE MATERIALIZED VIEW total AS SELECT sum(v) FROM read")
    notes = []
    with connect(server) as connection:
        connection.add_notice_handler(lambda notice: notes.append(notice.message_primary))
        for name in "read", "unread", "unread":
            connection.execute(f"INSERT INTO {name} VALUES (%s)", [1])
    (note,) = notes
    assert "'unread' and it retains nothing, so its rows go nowhere" in note


@pytest.mark.threaded
def test_a_retried_append_counts_once(server):
    server.sql("CREATE STREAM s (v BIGINT)")
    server.sql("CREATE MATERIALIZED VIEW total AS SELECT count(*) AS n FROM s")

    def send(key, rows=({"v": 1}, {"v": 2})):
        return server.post(
            "/v1/streams/s", "\n".join(map(json.dumps, rows)), {"Idempotency-Key": key}
        )

    assert send("k0", [{"v": "bad"}]).error["code"] == "22P02"
    with ThreadPoolExecutor(8) as threads:
        replies = list(threads.map(send, [f"k{n // 8}" for n in range(80)]))
    assert {reply.objects[0]["rows"] for reply in replies} == {2}
    assert send("k3", [{"v": 3}]).error["code"] == "23505"
    server.sql("CHECKPOINT")
    server.kill()
    server.restart()
    server.sql("CREATE OR REPLACE STREAM s (v BIGINT, added TEXT)")
    assert send("k9").objects[0]["rows"] == 2
    assert send("k9", [{"v": 3}]).error["code"] == "23505"
    assert server.rows("SELECT n FROM total") == [(20,)]

    server.sql(f"DROP STREAM s CASCADE; CREATE STREAM s (v BIGINT) {KEPT}")
    assert send("k9", [{"v": 3}]).status == 200
    assert server.rows("SELECT v FROM s") == [(3,)]


def test_streams_of_changes_take_writes(server):
    server.sql(
        """CREATE STREAM events (id BIGINT, name TEXT NOT NULL, PRIMARY KEY (id))
          WITH (format = 'debezium');
        CREATE STREAM deltas (name TEXT) WITH (mode = 'delta');
        CREATE MATERIALIZED VIEW names AS SELECT name FROM events UNION ALL SELECT * FROM deltas;
        INSERT INTO deltas VALUES ('+', 'x'), ('+', 'y'), ('-', 'x')"""
    )
    events = [
        {"op": "c", "before": None, "after": {"id": 1, "name": "a"}},
        {"op": "c", "before": None, "after": {"id": 2, "name": "b"}},
        {"op": "u", "before": {"id": 1}, "after": {"id": 1, "name": "c"}},
        {"op": "d", "before": {"id": 2}, "after": None},
    ]
    assert server.append("events", events) == 4
    assert server.append("deltas", "name,_op\nz,+\n", CSV) == 1
    assert server.rows("SELECT * FROM names ORDER BY 1") == [("c",), ("y",), ("z",)]
    assert server.error("INSERT INTO events VALUES (3, 'd')")["code"] == "42809"


def test_an_insert_of_many_rows_can_read_its_own_stream(server):
    server.sql(f"CREATE STREAM s (n BIGINT, r DOUBLE DEFAULT random()) {KEPT}")
    values = ", ".join(f"({n})" for n in range(-2500, 2500))
    assert "row 5001" in server.error(f"INSERT INTO s VALUES {values}, ('x')")["place"]
    server.sql(f"INSERT INTO s VALUES {values}")
    server.sql("INSERT INTO s (n) SELECT n + 1 FROM s WHERE n % 2 = 0")
    totals = "SELECT count(*), count(DISTINCT r), min(n), max(n) FROM s"
    assert server.rows(totals) == [(7500, 7500, -2500, 2499)]
