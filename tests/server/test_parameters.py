"""$1 and its kin, and the rest of PostgreSQL's dialect."""

from decimal import Decimal

import psycopg
import pytest

from wire import connect

TABLE = """CREATE TABLE t (id int PRIMARY KEY, x float8, d numeric(10,2), note text,
    ts timestamptz, j jsonb, ok bool DEFAULT true);
INSERT INTO t (id, x, d, note, ts) VALUES (1, 0.5, 1.00, 'one', '2024-03-01 12:00'),
    (2, 1.5, 1.01, 'two', '2024-03-01 13:00'), (3, NULL, NULL, NULL, NULL);
CREATE STREAM s (ts TIMESTAMP, v BIGINT, WATERMARK FOR ts SLACK 0 SECONDS) WITH (retain = '1 day')
"""

# The parameters' types, and the columns'.
DESCRIPTIONS = {
    "SELECT $1": ("text", "text"),
    "SELECT $2::date, $3 IS NULL": ("text date text", "date bool"),
    "SELECT id + $1, $2 * x, note || $3 FROM t": ("int8 float8 text", "int8 float8 text"),
    "SELECT d FROM t WHERE d > $1 AND ts BETWEEN $2 AND now() - $3 AND $4": (
        "numeric timestamptz interval bool",
        "numeric",
    ),
    "SELECT id FROM t WHERE $1 IS NULL OR id IN ($1, $2) LIMIT $3 OFFSET $4": ("int8 " * 4, "int8"),
    "SELECT coalesce(x, $1), CASE WHEN note LIKE $2 THEN id ELSE $3 END FROM t": (
        "float8 text int8",
        "float8 int8",
    ),
    "SELECT date_trunc($1, ts), time_bucket($2, ts), round(x, $3), count(*) FROM t GROUP BY ALL": (
        "text interval int8",
        "timestamptz timestamptz float8 int8",
    ),
    "SELECT extract($1 FROM ts) > 1, ts AT TIME ZONE $2, note ~ $3, j ->> $4 FROM t": (
        "text " * 4,
        "bool timestamptz bool text",
    ),
    "SELECT ts + INTERVAL $1, ts + $2 SECONDS FROM t": ("interval float8", "timestamptz " * 2),
    "SELECT id FROM t UNION ALL SELECT $1": ("int8", "int8"),
    "SELECT (SELECT max(id) FROM t WHERE x < $1), abs($2)": ("float8 float8", "int8 float8"),
    "SELECT sum(v) FROM s [RANGE $1 SLIDE $2]": ("interval interval", "int8"),
    "INSERT INTO t VALUES ($1, $2, $3, $4, $5, $6, DEFAULT)": (
        "int8 float8 numeric text timestamptz json",
        "",
    ),
    "INSERT INTO s (v, ts) SELECT id + $1, $2 FROM t": ("int8 timestamptz", ""),
    "UPDATE t SET ok = $1, x = x + $2 WHERE id = $3": ("bool float8 int8", ""),
    "SELECT to_char(x, $1), date_diff($2, ts, $3) FROM t WHERE id = ANY($4)": (
        "text text timestamptz text",
        "text int8",
    ),
    "SELECT count(*) FROM s [RANGE 1 DAY SLIDE 1 DAY TIME ZONE $1]": ("text", "int8"),
    "SUBSCRIBE SELECT date_trunc($1, ts), sum(v) FROM s GROUP BY 1": ("text", "timestamptz int8"),
    "DELETE FROM t WHERE ts < $1": ("timestamptz", ""),
}


@pytest.fixture
def server(serve):
    server = serve()
    server.sql(TABLE)
    return server


def test_describing_gives_each_parameter_the_type_of_its_place(server):
    def names(oids):
        return [psycopg.postgres.types[oid].name for oid in oids]

    with connect(server, autocommit=True) as connection:
        for sql, (parameters, columns) in DESCRIPTIONS.items():
            assert not connection.pgconn.prepare(b"", sql.encode()).error_message, sql
            shape = connection.pgconn.describe_prepared(b"")
            assert not shape.error_message, sql
            assert names(map(shape.param_type, range(shape.nparams))) == parameters.split(), sql
            assert names(map(shape.ftype, range(shape.nfields))) == columns.split(), sql


def test_a_value_is_never_sql(server):
    text = "one' OR '1' = '1'; DROP TABLE t; -- $2"
    assert server.rows("SELECT $1, count(*) FROM t WHERE note = $1", text) == [(text, 0)]
    assert server.error("SELECT * FROM t WHERE id = $1", "1 OR true")["code"] == "22P02"
    assert server.rows("SELECT -id FROM t ORDER BY $1, id LIMIT $2", "1", "2") == [(-1,), (-2,)]
    assert len(server.rows("SELECT id FROM t LIMIT $1", None)) == 3


def test_a_decimal_keeps_its_digits(server):
    with connect(server, autocommit=True) as connection:
        query = "SELECT id, d * %s FROM t WHERE d >= %s"
        for prepare in (False, True):
            for factor in map(Decimal, ("2", "0.125")):
                rows = connection.execute(query, [factor, Decimal("1.004")], prepare=prepare)
                assert rows.fetchall() == [(2, Decimal("1.01") * factor)]

        # Described first and untyped, as lib/pq and asyncpg do.
        wire = connection.pgconn
        wire.prepare(b"q", b"SELECT d * $1, $1::numeric FROM t WHERE d >= $2")
        wire.describe_prepared(b"q")
        result = wire.exec_prepared(b"q", [b"0.125", b"1.004"])
        assert (result.error_message, result.ntuples) == (b"", 1)
        assert [result.get_value(0, i) for i in (0, 1)] == [b"0.12625", b"0.125"]


def test_a_list_as_one_parameter(server):
    with connect(server, autocommit=True) as connection:

        def ids(test, values):
            rows = connection.execute(f"SELECT id FROM t WHERE {test} ORDER BY id", [values])
            return [row[0] for row in rows]

        assert ids("id = ANY(%s)", [3, 1, None]) == [1, 3]
        assert ids("id = ANY(%s::int8[])", []) == []
        assert ids("id = ANY(%s)", None) == []
        assert ids("id <> ALL(%s)", [2]) == [1, 3]
        assert ids("id <> ALL(%s)", [2, None]) == []
        assert ids("note <> ALL(%s)", []) == [1, 2, 3]
        assert ids("d = ANY(%s::numeric[])", [Decimal("1.01"), Decimal("1.004")]) == [2]
        for odd in ('a,"b"} \\', "NULL", "", " x "):
            query = "SELECT %s = ANY(%s)"
            assert connection.execute(query, [odd, ["é", odd]]).fetchall() == [(True,)]
    for bad in ("1", "{1,}", "{,}", "{{1}}", '{"1}', '{"1"2}', "{x}"):
        assert server.error("SELECT 1 = ANY($1)", bad)["code"] == "22P02", bad


def test_a_declared_type_holds(server):
    with connect(server, autocommit=True) as connection:
        query = "SELECT pg_typeof(%s), %s / 2, %s / 2"
        assert connection.execute(query, [True, 3, 3.0]).fetchall() == [("boolean", 1, 1.5)]
        with pytest.raises(psycopg.Error, match="cannot compare"):
            connection.execute("SELECT * FROM t WHERE ts = %s", [5])


def test_inserting_a_query_checks_its_width(server):
    for query in ("SELECT * FROM t", "SELECT 1", "VALUES (now(), 1, 2)"):
        assert "for 2 columns" in server.error(f"INSERT INTO s (ts, v) {query}")["message"]


def test_the_session_and_spellings(server):
    with connect(server, autocommit=True, application_name="mine") as connection:
        cursor = connection.execute("""SELECT current_user, current_database(),
            pg_catalog.current_setting('Application_Name'), current_setting('none', true),
            pg_backend_pid()""")
        assert cursor.fetchall() == [("ann", "weir", "mine", None, connection.info.backend_pid)]
        assert [column.name for column in cursor.description][:2] == [
            "current_user",
            "current_database",
        ]
        # As a pool of asyncpg does, to a connection that it takes back.
        connection.execute("SELECT pg_advisory_unlock_all(); CLOSE ALL; UNLISTEN *; RESET ALL;")
    assert server.error("SELECT current_setting('none')")["code"] == "42704"
    assert server.rows(r"""SELECT public.t.note COLLATE "C", E'a\tb', $x$;'$$$x$ FROM "public"."t"
        WHERE id OPERATOR(pg_catalog.<) 2 AND id <> ALL (ARRAY[5, 6])""") == [
        ("one", "a\tb", ";'$$")
    ]

    assert len(server.rows("SELECT public.t.* FROM weir.public.t")) == 3
    assert "runs once" in server.error("CREATE MATERIALIZED VIEW v AS SELECT version()")["hint"]

    server.sql("CREATE FUNCTION version() AS 7")
    assert server.rows("SELECT user, version() FROM (SELECT 'column' AS user)") == [("column", 7)]
