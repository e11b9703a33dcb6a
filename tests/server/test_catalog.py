"""The catalog, as people's own queries, psql, the drivers and Grafana read it."""

import os
import subprocess
from pathlib import Path

import pytest
from psycopg.types import TypeInfo

from harness import PATIENCE_S
from wire import ENVIRONMENT, connect, psql_command

DEFINITIONS = """
CREATE STREAM Trades (ts timestamptz NOT NULL, symbol varchar(8), price float8, epoch int8,
    twice AS price * 2, WATERMARK FOR ts SLACK 1 HOUR) WITH (retain = '1 day');
CREATE TABLE stock (item text, shop int4, cost numeric(10,2) NOT NULL DEFAULT 1.5,
    CONSTRAINT stock_pkey PRIMARY KEY (shop, item));
CREATE VIEW "Dear Things" AS SELECT item FROM public.stock WHERE cost > 10;
CREATE MATERIALIZED VIEW totals AS SELECT symbol, count(*) AS n FROM trades GROUP BY symbol;
CREATE FUNCTION half(x DOUBLE) RETURNS DOUBLE AS x / 2
"""


@pytest.fixture
def server(serve):
    server = serve()
    server.sql(DEFINITIONS)
    return server


def test_own_queries(server):
    assert server.rows("""SELECT table_name, table_type FROM information_schema.tables
        WHERE table_schema = current_schema ORDER BY 1""") == [
        *(("Dear Things", "VIEW"), ("stock", "BASE TABLE")),
        *(("totals", "VIEW"), ("trades", "BASE TABLE")),
    ]
    columns = """SELECT column_name, data_type, is_nullable, column_default, numeric_scale
        FROM information_schema.columns WHERE table_name = $1 ORDER BY ordinal_position"""
    assert server.rows(columns, "stock") == [
        ("item", "text", "NO", None, None),
        ("shop", "bigint", "NO", None, 0),
        ("cost", "numeric", "NO", "1.5", 2),
    ]
    assert server.rows("""SELECT k.column_name FROM information_schema.table_constraints
        JOIN information_schema.key_column_usage k USING (constraint_name)
        WHERE constraint_type = 'PRIMARY KEY' ORDER BY ordinal_position""") == [
        ("shop",),
        ("item",),
    ]
    assert server.rows("""SELECT attrelid::regclass, format_type(atttypid, atttypmod)
        FROM pg_attribute WHERE attrelid = 'public.Stock'::regclass AND attnum = 3""") == [
        ("stock", "numeric(10,2)")
    ]
    assert server.rows("""SELECT pg_catalog.pg_class.relname FROM pg_catalog.pg_class
        WHERE relkind = ANY (ARRAY['m', 'i']) ORDER BY 1""") == [("stock_pkey",), ("totals",)]

    server.sql("DROP MATERIALIZED VIEW totals")
    assert server.rows("SELECT to_regclass('totals'), count(*) FROM pg_matviews") == [(None, 0)]
    assert server.error("SELECT 'totals'::regclass")["code"] == "42P01"
    assert "pg_class" in server.error("SELECT * FROM pg_catalog.pg_clas")["hint"]
    assert server.error("DELETE FROM pg_catalog.pg_class")["code"] == "3F000"
    standing = "CREATE MATERIALIZED VIEW m AS SELECT * FROM information_schema.tables"
    assert "standing query" in server.error(standing)["message"]


def test_every_system_table_has_the_columns_that_are_listed(server):
    listed = server.rows("""SELECT table_schema || '.' || table_name, count(*)
        FROM information_schema.columns WHERE table_schema LIKE '%\\_%' GROUP BY 1""")
    assert len(listed) > 30
    with connect(server, autocommit=True) as connection:
        for name, count in listed:
            assert len(connection.execute(f"SELECT * FROM {name}").description) == count


def test_only_an_administrator_sees_other_users(server):
    token = server.sql("""CREATE USER boss ROLE admin; CREATE USER ann ROLE read;
        CREATE TOKEN a FOR ann; CREATE TOKEN b FOR boss""")
    roles = "SELECT rolname, rolsuper FROM pg_roles ORDER BY 1"
    server.token = token[0]["token"]
    assert server.rows(roles) == [("ann", False)]
    server.token = token[1]["token"]
    assert server.rows(roles) == [("ann", False), ("boss", True)]


DESCRIPTIONS = {
    r"\d": [
        *("public|Dear Things|view|weir", "public|stock|table|weir"),
        *("public|totals|materialized view|weir", "public|trades|table|weir"),
    ],
    r"\dt+ public.Tr*": ["public|trades|table|weir|permanent|||stream"],
    r"\dv": ["public|Dear Things|view|weir"],
    r"\dm": ["public|totals|materialized view|weir"],
    r"\di": ["public|stock_pkey|index|weir|stock"],
    r"\dn p*c": ["public|weir"],
    r"\df": ["public|half|double precision|x double precision|func"],
    r"\d stock": [
        "item|text||not null|",
        "shop|bigint||not null|",
        "cost|numeric(10,2)||not null|1.5",
    ],
    r"\d totals": ["symbol|text|||", "n|bigint|||"],
    r"\d stock_pkey": ["shop|bigint|yes|shop", "item|text|yes|item"],
}


# WEIR_PSQL names more programs to try, with colons between them.
@pytest.mark.parametrize("program", os.environ.get("WEIR_PSQL", "psql").split(":"))
def test_psql(server, program):
    def run(commands, *options):
        command = [program, *psql_command(server, *options)[1:]]
        script = "\n".join(commands)
        result = subprocess.run(
            command,
            input=script,
            env=ENVIRONMENT,
            capture_output=True,
            text=True,
            check=True,
            timeout=PATIENCE_S,
        )
        assert not result.stderr
        return result.stdout

    lines = [line for expected in DESCRIPTIONS.values() for line in expected]
    assert run(DESCRIPTIONS, "-At").splitlines() == lines
    shown = run(
        [
            r"\d+ stock",
            r'\d+ "Dear Things"',
            r"\d trades",
            r"\du+",
            r"\l+",
            r"\df+",
            r"\dn+",
            r"\dp",
        ]
    )
    assert '"stock_pkey" PRIMARY KEY, btree (shop, item)' in shown
    assert "View definition:\nSELECT item FROM public.stock WHERE cost > 10" in shown
    assert "generated always as (price * 2) stored" in shown
    assert "Superuser" in shown
    assert "UTF8" in shown


def test_jdbc(server):
    command = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    command += ["-cp", "/usr/share/java/postgresql.jar"]
    command += [Path(__file__).with_name("clients") / "Catalog.java", str(server.pg_port)]
    result = subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)
    assert result.returncode == 0, result.stderr
    found = {k: v.split(" ")[1:] for k, v in (x.split(":") for x in result.stdout.splitlines())}
    assert {"int8", "numeric", "timestamptz"} <= set(found.pop("types"))
    assert {title: " ".join(rows) for title, rows in found.items()} == {
        "schemas": "pg_catalog public",
        "tables": "totals/MATERIALIZED VIEW stock/TABLE trades/TABLE Dear Things/VIEW",
        "columns": "item/text/0/NO/null shop/int8/0/NO/null cost/numeric/2/NO/1.5",
        "key": "shop/1 item/2",
        "index": "shop item",
        "foreign": "",
        "functions": "half",
        "keywords": "",
        "object": "1",
    }


def test_what_sqlalchemy_asks_on_connecting(server):
    with connect(server) as connection:
        assert (
            connection.execute("select pg_catalog.version()")
            .fetchone()[0]
            .startswith("PostgreSQL 15.")
        )
        assert connection.execute("select current_schema()").fetchall() == [("public",)]
        assert connection.execute("show transaction isolation level").fetchone()
        assert TypeInfo.fetch(connection, "hstore") is None  # in a savepoint
        found = TypeInfo.fetch(connection, "bigint")
        assert (found.name, found.oid, found.regtype) == ("int8", 20, "bigint")
        connection.rollback()


def test_the_shapes_of_sqlalchemys_key_and_pgbenchs_partitions(server):
    assert server.rows("""SELECT attnum, ord FROM (
        SELECT unnest(pg_catalog.pg_index.indkey) AS attnum,
        generate_subscripts(pg_index.indkey, 1) AS ord, conname FROM pg_constraint
        JOIN pg_index ON conindid = indexrelid LEFT OUTER JOIN pg_description ON objoid = oid
        WHERE conrelid = 'stock'::regclass) ORDER BY ord""") == [(2, 1), (1, 2)]
    assert server.rows("""select o.n, p.partstrat, pg_catalog.count(i.inhparent)
        from pg_catalog.pg_class as c cross join lateral (select 1) as o(n)
        left join pg_catalog.pg_partitioned_table as p on (p.partrelid = c.oid)
        where c.relname = 'stock' and o.n is not null group by 1, 2""") == [(1, None, 0)]


ON_SEARCH_PATH = """quote_ident(table_schema) IN (
    SELECT CASE WHEN trim(s[i]) = '"$user"' THEN user ELSE trim(s[i]) END
    FROM generate_series(array_lower(string_to_array(current_setting('search_path'),','),1),
        array_upper(string_to_array(current_setting('search_path'),','),1)) as i,
        string_to_array(current_setting('search_path'),',') s)"""


def test_grafana_finds_tables_and_columns(server):
    version = "SELECT current_setting('server_version_num')::int/100 as version"
    assert server.sql(version) == [{"version": 1500}]
    assert server.sql("SELECT extversion FROM pg_extension WHERE extname = 'timescaledb'") == []
    tables = server.rows(f"""SELECT CASE WHEN {ON_SEARCH_PATH} THEN quote_ident(table_name)
        ELSE quote_ident(table_schema) || '.' || quote_ident(table_name) END AS "table"
        FROM information_schema.tables
        WHERE quote_ident(table_schema) NOT IN ('information_schema', 'pg_catalog')
        ORDER BY CASE WHEN {ON_SEARCH_PATH} THEN 0 ELSE 1 END, 1""")
    assert tables[:4] == [('"Dear Things"',), ("stock",), ("totals",), ("trades",)]
    for name in ("'totals'", "'public.totals'"):
        assert server.rows(f"""SELECT quote_ident(column_name) AS "column", data_type AS "type"
            FROM information_schema.columns WHERE CASE WHEN array_length(parse_ident({name}),1) = 2
            THEN quote_ident(table_schema) = (parse_ident({name}))[1]
                AND quote_ident(table_name) = (parse_ident({name}))[2]
            ELSE quote_ident(table_name) = {name} AND {ON_SEARCH_PATH} END""") == [
            ("symbol", "text"),
            ("n", "bigint"),
        ]


def test_grafanas_time_macros(server):
    noon = 1709294400
    server.sql(f"""INSERT INTO trades (ts, symbol, price, epoch) VALUES
        ('2024-03-01 12:00:00', 'a', 1, {noon}), ('2024-03-01 12:00:30.25', 'a', 2, {noon + 30}),
        ('2024-03-01 12:01:10', 'a', 3, {noon + 70}), ('2024-03-01 12:02:00', 'a', 5, {noon + 120})
    """)
    start, end = "'2024-03-01T12:00:00.123456789Z'", "'2024-03-01T12:02:00Z'"
    with connect(server, autocommit=True) as connection:

        def series(time, where):
            cursor = connection.execute(f"""SELECT {time} AS "time", avg(price) AS value
                FROM trades WHERE {where} GROUP BY 1 ORDER BY 1""")
            assert [column.name for column in cursor.description] == ["time", "value"]
            return cursor.fetchall()

        def since_noon(time, where):
            return [(float(at) - noon, value) for at, value in series(time, where)]

        in_range = f"ts BETWEEN {start} AND {end}"
        epoch = "extract(epoch from ts)"
        assert series("ts", in_range)[0][0].timestamp() == noon + 30.25
        assert since_noon(epoch, f"ts > {start} AND ts < {end}") == [(30.25, 2), (70, 3)]
        assert since_noon(f"floor({epoch}/60)*60", in_range) == [(0, 2), (60, 3), (120, 5)]
        assert since_noon(f"floor({epoch}/0.2)*0.2", in_range)[0] == (pytest.approx(30.2), 2)
        month = "2.592e+06"  # as Go prints 30 days
        assert series(f"floor({epoch}/{month})*{month}", "true") == [(noon - noon % 2592000, 2.75)]
        in_epochs = f"epoch >= {noon} AND epoch <= {noon + 70}"
        assert since_noon("floor((epoch)/60)*60", in_epochs) == [(0, 1.5), (60, 3)]
        assert connection.execute("-- ping").description is None
