"""CREATE, CREATE OR REPLACE, DROP and SHOW, and what a restart makes of them."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from serving import eventually

pytestmark = pytest.mark.threaded

KINDS = ("STREAMS", "TABLES", "VIEWS", "MATERIALIZED VIEWS", "SINKS", "FUNCTIONS")
EVERYTHING = """
    CREATE STREAM s (k TEXT, v BIGINT);
    CREATE TABLE t (k TEXT PRIMARY KEY, n BIGINT);
    CREATE FUNCTION twice(x) AS x * 2;
    CREATE VIEW doubled AS SELECT k, twice(v) AS v FROM s;
    CREATE MATERIALIZED VIEW totals AS SELECT k, sum(v) AS total FROM doubled GROUP BY k;
    CREATE SINK out WITH (path = 'out.csv') AS SELECT v FROM doubled
"""


@pytest.fixture
def server(serve, tmp_path):
    (tmp_path / "files").mkdir()
    return serve("--files", "files")


def names(server):
    return [name for kind in KINDS for (name,) in server.rows(f"SHOW {kind}")]


def written(server, name="out.csv"):
    server.sql("CHECKPOINT")
    return (server.folder / "files" / name).read_text().split()


def disk_bytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def test_every_kind_outlives_a_kill(server):
    server.sql(EVERYTHING + "; INSERT INTO s VALUES ('a', 1); INSERT INTO t VALUES ('a', 7)")
    server.kill()
    server.restart()
    assert names(server) == ["s", "t", "doubled", "totals", "out", "twice"]
    assert server.rows("SHOW CREATE twice") == [("twice", "CREATE FUNCTION twice(x) AS x * 2")]
    server.sql("INSERT INTO s VALUES ('a', 2)")
    assert server.rows("SELECT * FROM totals JOIN t USING (k)") == [("a", 6, 7)]
    assert written(server) == ["v", "2", "4"]


def test_refusals_change_nothing(server):
    server.sql(EVERYTHING + "; INSERT INTO s VALUES ('a', 1)")
    for sql, code in {
        "CREATE STREAM S (v BIGINT)": "42P07",
        "CREATE VIEW t AS SELECT 1": "42P07",
        "CREATE FUNCTION twice(x) AS x": "42723",
        "CREATE SINK out WITH (path = 'b.csv') AS SELECT v FROM s": "42710",
        "CREATE VIEW w AS SELECT * FROM missing": "42P01",
        "CREATE VIEW w AS SELECT missing FROM s": "42703",
        "CREATE VIEW w AS SELECT missing(v) FROM s": "42883",
        "CREATE FUNCTION f(x) AS y": "42703",
        "CREATE STREAM w": "42P16",
        "CREATE STREAM w (v BIGINT) WITH (retain = '1 month')": "22023",
        "CREATE TABLE w (v BIGINT) WITH (retain = '1 hour')": "22023",
        "CREATE VIEW w WITH (path = 'a') AS SELECT 1": "22023",
        "CREATE STREAM w (v BIGINT NOT NULL) WITH (path = 'out.csv')": "0A000",
        "CREATE VIEW w AS SELECT ${HOME}": "42501",
        "CREATE OR REPLACE TABLE s (k TEXT, v BIGINT)": "42809",
        "CREATE OR REPLACE STREAM s (k TEXT)": "42P16",
        "CREATE OR REPLACE STREAM s (k TEXT, v DOUBLE)": "42P16",
        "CREATE OR REPLACE STREAM s (k TEXT NOT NULL, v BIGINT)": "42P16",
        "CREATE OR REPLACE TABLE t (k TEXT PRIMARY KEY, n BIGINT, m BIGINT)": "42P16",
        "CREATE OR REPLACE TABLE t (k TEXT, n BIGINT PRIMARY KEY)": "42P16",
        "CREATE OR REPLACE VIEW doubled AS SELECT k, total AS v FROM totals": "42P17",
        "CREATE OR REPLACE VIEW doubled AS SELECT v FROM s": "42703",
        "DROP STREAM s": "2BP01",
        "DROP FUNCTION twice": "2BP01",
        "DROP VIEW totals": "42809",
        "DROP TABLE IF EXISTS s": "42809",
        "DROP TABLE t, missing": "42P01",
        "DROP SINK missing": "42704",
        "DROP TABLE t; CREATE STREAM w (v BIGINT); INSERT INTO w VALUES ('x')": "22P02",
        "SHOW CREATE missing": "42P01",
    }.items():
        assert (sql, server.error(sql)["code"]) == (sql, code)
    server.sql("CREATE STREAM IF NOT EXISTS s (other TEXT); DROP VIEW IF EXISTS missing")
    server.restart()
    assert names(server) == ["s", "t", "doubled", "totals", "out", "twice"]
    assert server.rows("SELECT * FROM totals") == [("a", 2)]


def test_an_error_points_into_the_request(server):
    sql = "CREATE STREAM s (v BIGINT);\nCREATE VIEW w AS SELECT nope FROM s"
    assert server.error(sql)["position"] == sql.index("nope") + 1


def test_what_depends_on_what(server):
    server.sql("""
        CREATE TABLE a (x BIGINT); CREATE TABLE b (x BIGINT); CREATE FUNCTION f(x) AS x + 1;
        CREATE VIEW hides AS WITH a AS (SELECT x FROM b) SELECT x FROM a;
        CREATE VIEW nests AS SELECT x FROM b WHERE x IN (SELECT x FROM a);
        CREATE STREAM computes (x BIGINT, y AS f(x));
        ROUTE computes WHEN y > 1 THEN high ELSE low
    """)
    server.sql("DROP TABLE a CASCADE; DROP VIEW high")
    server.restart()
    assert names(server) == ["computes", "b", "hides", "low", "f"]
    with server.subscribe("SELECT y FROM low") as events:
        server.sql("INSERT INTO computes VALUES (5), (0)")
        assert events.take(1) == [{"y": 1}]
    server.sql("DROP FUNCTION f CASCADE")
    assert names(server) == ["b", "hides"]


def test_a_drop_ends_subscribers_and_frees_the_disk(server):
    server.sql(EVERYTHING + "; INSERT INTO s VALUES ('a', 1); CHECKPOINT")
    with server.subscribe("SELECT v FROM doubled") as events:
        server.sql("DROP STREAM s CASCADE")
        kind, error = events.next()
        assert (kind, error.get("error", error)["code"]) == ("error", "42P01")
    assert names(server) == ["t", "twice"]
    assert os.listdir(server.state / "queries") == []
    server.sql("CREATE STREAM s (k TEXT, v BIGINT) WITH (retain = '1 day')")
    assert server.rows("SELECT count(*) FROM s") == [(0,)]


def test_what_is_made_and_dropped_at_once_leaves_nothing(server):
    server.sql("CREATE TABLE kept (v BIGINT)")
    before = sorted(server.state.rglob("*"))
    server.sql("CREATE TABLE t (v BIGINT); INSERT INTO t VALUES (1); DROP TABLE t")
    eventually(lambda: sorted(server.state.rglob("*")) == before)


def test_replacing_keeps_rows_and_state(server):
    server.sql(EVERYTHING + "; INSERT INTO s VALUES ('a', 1); INSERT INTO t VALUES ('a', 7)")
    with server.subscribe("SELECT v FROM s") as events:
        server.sql(EVERYTHING.replace("CREATE", "create /* again */ OR REPLACE"))
        assert server.rows("SHOW CREATE twice")[0][1].startswith("CREATE FUNCTION")
        server.sql("""
            INSERT INTO s VALUES ('a', 2);
            CREATE OR REPLACE STREAM s (k TEXT, v BIGINT, note TEXT) WITH (retain = '1 day');
            CREATE OR REPLACE TABLE t (k TEXT PRIMARY KEY, n BIGINT DEFAULT 8);
            INSERT INTO s VALUES ('a', 3, 'new'); INSERT INTO t (k) VALUES ('b')
        """)
        assert events.take(2) == [{"v": 2}, {"v": 3}]
    for _ in range(2):
        assert server.rows("SELECT * FROM totals") == [("a", 12)]
        assert server.rows("SELECT n FROM t ORDER BY n") == [(7,), (8,)]
        assert server.rows("SELECT v, note FROM s WHERE v > 1") == [(2, None), (3, "new")]
        assert written(server) == ["v", "2", "4", "6"]
        server.restart()


def test_replacing_reaches_what_depends_on_it(server):
    server.sql(EVERYTHING.replace("v BIGINT)", "v BIGINT) WITH (retain = '1 day')"))
    server.sql("INSERT INTO s VALUES ('a', 1); CHECKPOINT")
    server.sql("""
        CREATE FUNCTION newer(x) AS x * 10;
        CREATE OR REPLACE FUNCTION twice(x) AS newer(x);
        INSERT INTO s VALUES ('a', 2)
    """)
    for _ in range(2):
        assert server.rows("SELECT * FROM totals") == [("a", 30)]
        assert written(server) == ["v", "2", "20"]
        server.restart()


def test_a_missing_file_fails_only_what_reads_it(server):
    path = server.folder / "files" / "in.csv"
    path.write_text("v\n1\n")
    server.sql("""
        CREATE TABLE f WITH (path = 'in.csv'); CREATE STREAM s (v BIGINT);
        CREATE SINK out WITH (path = 'out.csv') AS SELECT v FROM s JOIN f USING (v)
    """)
    server.stop()
    path.rename(path.with_name("away"))
    server.restart()
    assert server.error("SELECT * FROM f")["code"] == "58P01"
    server.sql("INSERT INTO s VALUES (1); CHECKPOINT")
    path.with_name("away").rename(path)
    server.restart()
    assert written(server) == ["v", "1"]


def test_a_definition_keeps_its_values_and_its_trust(serve, tmp_path):
    (tmp_path / "in.csv").write_text("v\n1\n2\n")
    (tmp_path / "init.sql").write_text(
        "CREATE VIEW big AS SELECT v FROM 'in.csv' WHERE v > ${least}::BIGINT"
    )
    server = serve("--init", "init.sql", "--set", "least=1")
    server.restart("--quiet")
    assert server.rows("SELECT * FROM big") == [(2,)]
    assert server.error("SELECT * FROM 'in.csv'")["code"] == "42501"


def test_a_definition_keeps_its_state_ttl(server):
    server.sql("""
        CREATE STREAM s (t BIGINT, k TEXT, WATERMARK FOR t AS t);
        CREATE VIEW lasting AS SELECT DISTINCT k FROM s;
        SET state_ttl = 10;
        CREATE VIEW fleeting AS SELECT DISTINCT k FROM s
    """)
    server.restart()
    assert "state_ttl" in str(server.rows("EXPLAIN SUBSCRIBE fleeting"))
    assert str(server.rows("EXPLAIN SUBSCRIBE fleeting")) != str(
        server.rows("EXPLAIN SUBSCRIBE lasting")
    )


def test_old_definitions_do_not_pile_up(server):
    server.sql("CREATE TABLE t (v BIGINT); INSERT INTO t VALUES (1)")
    for i in range(40):
        server.sql(f"CREATE OR REPLACE VIEW w AS SELECT v + {i}, '{'x' * 200_000}' FROM t")
    eventually(lambda: disk_bytes(server.state) < 4_000_000)
    server.kill()
    server.restart()
    assert server.rows("SELECT * FROM w")[0][0] == 40


def test_no_row_is_lost_while_definitions_change(server):
    server.sql(EVERYTHING)
    changes = [
        "CREATE OR REPLACE STREAM s (k TEXT, v BIGINT DEFAULT {})",
        "CREATE OR REPLACE VIEW doubled AS SELECT k, twice(v) AS v, {} AS unused FROM s",
        "CREATE MATERIALIZED VIEW m AS SELECT {} + v FROM s; COMMIT; DROP MATERIALIZED VIEW m",
    ]

    def write():
        for v in range(60):
            server.append("s", [{"k": "a", "v": v}])

    with ThreadPoolExecutor() as threads:
        writing = threads.submit(write)
        for i in range(9):
            server.sql(changes[i % 3].format(i))
        writing.result()
    assert written(server) == ["v", *(str(2 * v) for v in range(60))]
    assert server.rows("SELECT * FROM totals") == [("a", 59 * 60)]


def test_a_view_that_cannot_be_planned_keeps_its_place(server):
    path = server.folder / "files" / "in.csv"
    path.write_text("v\n1\n")
    view = "CREATE OR REPLACE MATERIALIZED VIEW m AS SELECT count(*) FROM s JOIN f USING (v)"
    server.sql(f"CREATE TABLE f WITH (path = 'in.csv'); CREATE STREAM s (v BIGINT); {view}")
    server.sql("INSERT INTO s VALUES (1); CHECKPOINT")
    server.restart("--quiet")  # with no --files
    assert "'m'" in server.error("SELECT * FROM m")["message"]
    server.sql("INSERT INTO s VALUES (1); CHECKPOINT")
    server.restart("--files", "files")
    assert server.rows("SELECT * FROM m") == [(2,)]


def test_dropping_a_plain_view_ends_its_subscribers(server):
    server.sql("CREATE STREAM s (v BIGINT); CREATE VIEW w AS SELECT v FROM s")
    with server.subscribe("SELECT v FROM w") as events:
        server.sql("DROP VIEW w")
        assert events.next()[0] == "error"
