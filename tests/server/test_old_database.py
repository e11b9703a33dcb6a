"""A database that was killed under format version 1 must open in every later Weir.

WEIR_MAKE_FIXTURE=1 makes it again, which is never done once the version has been released.
"""

import os
import shutil
from base64 import b64encode
from pathlib import Path

FIXTURE = Path(__file__).parent.parent / "fixtures" / "database-v1"

DEFINITIONS = """
    CREATE STREAM s (k TEXT, v BIGINT, t BIGINT, WATERMARK FOR t AS t) WITH (retain = 1000);
    CREATE TABLE names (k TEXT PRIMARY KEY, name TEXT);
    INSERT INTO names VALUES ('a', 'Ada'), ('b', 'Bob');
    CREATE FUNCTION twice(x) AS x * 2;
    CREATE VIEW sums WITH (retain = 1000) AS
        SELECT window_end, sum(v) AS total FROM s [RANGE 10 SLIDE 10];
    CREATE MATERIALIZED VIEW totals AS
        SELECT name, sum(twice(v)) AS total FROM s JOIN names USING (k) GROUP BY name;
    CREATE MATERIALIZED VIEW most AS SELECT max(total) FROM totals;
    CREATE SINK out WITH (path = 'out.csv') AS SELECT * FROM sums
"""


def make(serve, folder):
    """Leaves the logs ahead of the checkpoints, and a window open."""
    (folder / "files").mkdir(exist_ok=True)
    server = serve("--files", "files", "--checkpoint-every", "1 hour")
    server.sql(DEFINITIONS)
    server.sql("INSERT INTO s VALUES ('a', 1, 1), ('b', 2, 11); CHECKPOINT")
    server.sql("INSERT INTO s VALUES ('a', 4, 21); SELECT * FROM most, sums")
    server.sql("CREATE VIEW dropped AS SELECT 1")
    server.sql("DROP VIEW dropped; CREATE USER ada PASSWORD 'fixture'")
    server.kill()
    shutil.rmtree(FIXTURE, ignore_errors=True)
    for name in ("state", "files"):
        shutil.copytree(folder / name, FIXTURE / name)
        shutil.rmtree(folder / name)


def test_it_goes_on_from_where_it_was_killed(serve, tmp_path):
    if os.environ.get("WEIR_MAKE_FIXTURE"):
        make(serve, tmp_path)
    shutil.copytree(FIXTURE, tmp_path, dirs_exist_ok=True)
    server = serve("--files", "files")
    assert server.post_sql("SELECT 1").status == 401
    login = {"Authorization": "Basic " + b64encode(b"ada:fixture").decode()}
    server.token = server.post("/v1/sql", "CREATE TOKEN t FOR ada", login).objects[0]["token"]
    assert server.rows("SHOW VIEWS") == [("sums",)]
    server.sql("INSERT INTO s VALUES ('b', 8, 22), ('a', 16, 31); CHECKPOINT")
    assert server.rows("SELECT * FROM totals ORDER BY name") == [("Ada", 42), ("Bob", 20)]
    assert server.rows("SELECT * FROM most") == [(42,)]
    assert server.rows("SELECT * FROM sums") == [(10, 1), (20, 2), (30, 12)]
    assert (tmp_path / "files/out.csv").read_text() == "window_end,total\n10,1\n20,2\n30,12\n"
    assert "warning" not in server.log
