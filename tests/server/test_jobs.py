"""Standing queries: sinks and retained views, through crashes and failures."""

import os
import shutil
import signal
import threading

import pytest

from serving import eventually

ROUNDS = int(os.environ.get("WEIR_JOB_CRASHES", "4"))


@pytest.fixture
def files(tmp_path):
    (tmp_path / "files").mkdir()
    return tmp_path / "files"


@pytest.fixture
def server(serve, files):
    return serve("--files", "files")


def numbers(start, end):
    return [{"v": v} for v in range(start, end)]


def written(path):
    return [int(line) for line in path.read_text().split()[1:]]


def folders(server):
    return sorted(path.name for path in (server.state / "queries").iterdir())


def at(second):
    return f"2024-03-01T12:{second // 60:02}:{second % 60:02}Z"


@pytest.mark.threaded
@pytest.mark.parametrize("every", ["1 hour", "700 rows"])
def test_each_row_is_written_once_through_crashes(serve, files, every):
    server = serve("--files", "files", "--checkpoint-every", every)
    server.sql(
        """CREATE STREAM s (v BIGINT);
           CREATE SINK direct WITH (path = 'direct.csv') AS SELECT v FROM s;
           CREATE VIEW kept WITH (retain = '1 hour') AS SELECT v FROM s;
           CREATE SINK chained WITH (path = 'chained.csv') AS SELECT v FROM kept;
           CREATE MATERIALIZED VIEW total AS SELECT count(*), sum(v) FROM kept"""
    )
    end = 0
    for _ in range(ROUNDS):
        for size in (1, 1500, 1, 1):
            end += server.append("s", numbers(end, end + size))
        server.kill()
        server.restart()
    assert server.rows("SELECT * FROM total") == [(end, sum(range(end)))]
    assert server.sql("SELECT * FROM kept") == numbers(0, end)
    server.sql("CHECKPOINT")
    assert written(files / "direct.csv") == written(files / "chained.csv") == list(range(end))


def test_a_job_with_no_checkpoint_starts_where_it_was_created(server, files):
    server.sql("CREATE STREAM s (v BIGINT)")
    os.mkfifo(files / "holder.csv")
    server.sql("CREATE SINK holder WITH (path = 'holder.csv') AS SELECT v FROM s")
    server.append("s", numbers(0, 3))
    server.sql("CREATE SINK out WITH (path = 'out.csv') AS SELECT v FROM s")
    server.append("s", numbers(3, 6))
    server.kill()
    shutil.rmtree(server.state / "queries", ignore_errors=True)
    server.restart()
    server.sql("CHECKPOINT")
    assert written(files / "out.csv") == [3, 4, 5]


def test_a_replaced_sink_goes_on_from_its_place(server, files):
    server.sql(
        "CREATE STREAM s (v BIGINT); CREATE SINK out WITH (path = 'a.csv') AS SELECT v FROM s"
    )
    server.append("s", numbers(0, 3))
    server.sql("CHECKPOINT")
    server.sql("CREATE OR REPLACE SINK out WITH (path = 'a.csv') AS SELECT v FROM s WHERE v <> 4")
    server.append("s", numbers(3, 6))
    server.sql("CHECKPOINT")
    assert written(files / "a.csv") == [0, 1, 2, 3, 5]


@pytest.mark.threaded
def test_a_row_meets_the_definition_that_stood_when_it_was_written(server, files):
    server.sql("CREATE STREAM s (v BIGINT)")
    for n in range(12):
        server.sql(
            f"""CREATE OR REPLACE SINK out WITH (path = 'out.csv') AS SELECT v + {n} AS v FROM s;
                INSERT INTO s VALUES (0)"""
        )
        server.append("s", numbers(100, 101))
    server.sql("DROP SINK out; INSERT INTO s VALUES (1000)")
    assert written(files / "out.csv") == [v + n for n in range(12) for v in (0, 100)]


def test_a_row_that_cannot_be_computed_is_skipped(server, files):
    server.sql(
        """CREATE STREAM s (v BIGINT);
           CREATE SINK out WITH (path = 'out.csv') AS SELECT 6 / v AS v FROM s"""
    )
    server.append("s", [{"v": 1}, {"v": 0}, {"v": 2}])
    server.sql("CHECKPOINT")
    assert written(files / "out.csv") == [6, 3]


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("missing/out.csv", "its folder does not exist"),
        ("taken.csv", "another sink does"),
        ("in.csv", "it is an input"),
        ("folder.csv", "it is a folder"),
    ],
)
def test_a_sink_that_could_not_write_is_refused(server, files, path, message):
    (files / "in.csv").write_text("v\n1\n")
    (files / "folder.csv").mkdir()
    server.sql(
        """CREATE STREAM s (v BIGINT); CREATE TABLE t WITH (path = 'in.csv');
           CREATE SINK first WITH (path = 'taken.csv') AS SELECT v FROM s"""
    )
    error = server.error(f"CREATE SINK out WITH (path = '{path}') AS SELECT v FROM s")
    assert message in error["message"]
    assert (files / "in.csv").read_text() == "v\n1\n"


@pytest.mark.threaded
@pytest.mark.parametrize("has_reader", [False, True])
def test_a_stuck_sink_blocks_nothing(server, files, has_reader):
    readers = []
    server.sql("CREATE STREAM s (v BIGINT); CREATE MATERIALIZED VIEW n AS SELECT count(*) FROM s")
    for name in ("one", "two"):
        os.mkfifo(files / name)
        if has_reader:
            readers.append(os.open(files / name, os.O_RDONLY | os.O_NONBLOCK))
        server.sql(
            f"""CREATE SINK {name} WITH (path = '{name}', format = 'csv')
                AS SELECT repeat('x', 1000) AS x FROM s"""
        )
    server.append("s", numbers(0, 3000))
    assert server.rows("CHECKPOINT; SELECT * FROM n") == [(3000,)]
    server.sql("DROP SINK one")
    server.stop()
    for reader in readers:
        os.close(reader)


@pytest.mark.threaded
def test_a_stuck_sink_gives_up_its_memory(serve, files):
    server = serve("--files", "files", "--memory-limit", "64MiB", "--checkpoint-every", "1 hour")
    os.mkfifo(files / "pipe.csv")
    wide = "repeat('x', 20000) || v::TEXT"
    server.sql(
        f"""CREATE STREAM s (v BIGINT, WATERMARK FOR v AS v) WITH (retain = 1000000);
            CREATE SINK out WITH (path = 'pipe.csv') AS
            SELECT count(DISTINCT {wide})::TEXT AS k FROM s [RANGE 9000 SLIDE 9000]
            UNION ALL SELECT repeat('x', 500000) FROM s WHERE v = 2000"""
    )
    with (files / "pipe.csv").open() as pipe:
        for start in range(0, 1800, 100):
            server.append("s", numbers(start, start + 100))
            eventually(lambda n=start: server.rows("SELECT rows_in FROM weir.queries")[0][0] > n)
        server.append("s", numbers(2000, 2001))
        assert pipe.read(5) == "k\nxxx"
        query = f"SELECT count(DISTINCT {wide}) FROM s WHERE v < 700"
        assert server.rows(query) == [(700,)]
        eventually(lambda: "'out' has failed: the memory limit" in server.log)


def test_a_sink_whose_reader_leaves_fails_and_can_be_tried_again(server, files):
    os.mkfifo(files / "pipe.csv")
    sink = "CREATE OR REPLACE SINK out WITH (path = 'pipe.csv') AS SELECT v FROM s"
    server.sql(f"CREATE STREAM s (v BIGINT); {sink}")
    with (files / "pipe.csv").open() as pipe:
        assert pipe.readline() == "v\n"
    server.append("s", numbers(7, 8))
    eventually(lambda: "the reader of its pipe has left" in server.log)
    server.sql(sink)
    with (files / "pipe.csv").open() as pipe:
        assert pipe.readline() + pipe.readline() == "v\n7\n"


def test_a_failed_job_keeps_its_place_until_a_restart(server, files):
    (files / "sub").mkdir()
    server.sql(
        """CREATE STREAM s (v BIGINT); CREATE MATERIALIZED VIEW n AS SELECT count(*) FROM s;
           CREATE SINK out WITH (path = 'sub/out.csv') AS SELECT v FROM s"""
    )
    server.append("s", numbers(0, 3))
    server.sql("CHECKPOINT")
    server.stop()
    (files / "sub").rename(files / "away")
    (files / "sub").write_text("")
    server.restart()
    eventually(lambda: "'out' has failed" in server.log)
    server.append("s", numbers(3, 6))
    assert server.rows("CHECKPOINT; SELECT * FROM n") == [(6,)]
    server.stop()
    (files / "sub").unlink()
    (files / "away").rename(files / "sub")
    server.restart()
    server.sql("CHECKPOINT")
    assert written(files / "sub/out.csv") == list(range(6))


@pytest.mark.threaded
def test_a_runaway_job_fails_alone(serve):
    server = serve("--memory-limit", "64MiB")
    server.sql(
        """CREATE STREAM s (v BIGINT); CREATE MATERIALIZED VIEW n AS SELECT count(*) FROM s;
           CREATE MATERIALIZED VIEW greedy AS
           SELECT count(DISTINCT repeat('x', 20000) || v::TEXT) FROM s"""
    )
    for start in range(0, 5000, 250):
        server.append("s", numbers(start, start + 250))
    assert "memory" in server.error("SELECT * FROM greedy")["message"]
    assert server.rows("SELECT * FROM n") == [(5000,)]


def test_a_retained_view_passes_on_its_watermark(server):
    server.sql(
        """CREATE STREAM s (v BIGINT, ts TIMESTAMP, WATERMARK FOR ts AS ts);
           CREATE VIEW big WITH (retain = '1 hour') AS SELECT v, ts FROM s WHERE v > 1"""
    )
    server.append("s", [{"v": v, "ts": at(v)} for v in (1, 2, 3)])
    server.restart()
    assert server.rows("SELECT v FROM big") == [(2,), (3,)]
    with server.subscribe("SELECT sum(v) AS v FROM big [RANGE 1 MINUTE SLIDE 1 MINUTE]") as events:
        server.append("s", [{"v": 0, "ts": at(70)}])
        assert events.take(1) == [{"v": 5}]


@pytest.mark.parametrize("columns", ["(v BIGINT, twice AS v * 2)", "(twice AS v * 2)"])
def test_a_followed_file_can_retain(server, files, columns):
    (files / "log.csv").write_text("v\n1\n2\n")
    server.sql(f"CREATE STREAM s {columns} WITH (path = 'log.csv', follow = true, retain = '1h')")
    assert server.rows("SELECT * FROM s") == [(1, 2), (2, 4)]
    server.kill()
    with (files / "log.csv").open("a") as log:
        log.write("3\n")
    server.restart()
    eventually(lambda: server.rows("SELECT * FROM s") == [(1, 2), (2, 4), (3, 6)])


def test_a_view_of_a_file_is_read_whole_and_once(server, files):
    (files / "in.csv").write_text("v\n" + "1\n" * 100000)
    server.sql("CREATE MATERIALIZED VIEW n AS SELECT sum(v) FROM 'in.csv'")
    assert server.rows("SELECT * FROM n") == [(100000,)]
    server.restart()
    assert server.rows("SELECT * FROM n") == [(100000,)]


def test_a_view_of_windows_retains_by_their_end(server):
    server.sql(
        """CREATE STREAM s (t BIGINT, WATERMARK FOR t AS t);
           CREATE VIEW w WITH (retain = 100) AS
           SELECT window_start, window_end, count(*) FROM s [RANGE 10 SLIDE 10]"""
    )
    for t in (1, 500, 511, 522):
        server.append("s", [{"t": t}])
        server.sql("CHECKPOINT")
    assert server.rows("SELECT * FROM w") == [(500, 510, 1), (510, 520, 1)]


def test_a_relation_cannot_retain(server):
    server.sql("CREATE STREAM s (v BIGINT, ts TIMESTAMP, WATERMARK FOR ts AS ts)")
    relation = "SELECT count(*) AS n FROM s [RANGE 10 SECONDS]"
    assert "ISTREAM" in server.error(f"CREATE VIEW r WITH (retain = '1h') AS {relation}")["hint"]
    server.sql(f"CREATE MATERIALIZED VIEW m AS {relation}")
    server.append("s", [{"v": 1, "ts": at(second)} for second in (1, 2, 5)])
    assert server.sql("SELECT * FROM m") == [{"n": 2}]


def test_a_write_cannot_read_a_view_that_has_not_started(server):
    view = "CREATE TABLE t (v BIGINT); CREATE MATERIALIZED VIEW m AS SELECT 1"
    assert "COMMIT" in server.error(f"{view}; INSERT INTO t SELECT * FROM m")["hint"]
    assert server.rows(f"{view}; COMMIT; INSERT INTO t SELECT * FROM m; SELECT * FROM t") == [(1,)]


def test_a_log_is_kept_for_a_job_and_then_freed(server, files):
    def stored():
        return server.rows("SELECT disk_bytes FROM weir.storage")[0][0]

    os.mkfifo(files / "pipe.csv")
    server.sql(
        """CREATE STREAM s (v BIGINT, filler TEXT);
           CREATE SINK out WITH (path = 'pipe.csv') AS SELECT v FROM s"""
    )
    server.append("s", [{"v": v, "filler": "x" * 5000} for v in range(1000)])
    server.restart()
    with (files / "pipe.csv").open() as pipe:
        assert [next(pipe) for _ in range(1001)][1:] == [f"{v}\n" for v in range(1000)]
        eventually(lambda: stored() < 1 << 20)


def test_the_folders_of_dropped_jobs_go(server):
    server.sql("CREATE STREAM s (v BIGINT); CREATE MATERIALIZED VIEW a AS SELECT count(*) FROM s")
    server.sql("CHECKPOINT")
    (kept,) = folders(server)
    server.sql("CREATE MATERIALIZED VIEW b AS SELECT sum(v) FROM s; CHECKPOINT")
    assert len(folders(server)) == 2
    server.sql("DROP MATERIALIZED VIEW b")
    assert folders(server) == [kept]
    server.kill()
    shutil.copytree(server.state / "queries" / kept, server.state / "queries" / "99")
    server.restart()
    assert folders(server) == [kept]


@pytest.mark.threaded
def test_jobs_come_and_go_while_rows_arrive(server):
    server.sql("CREATE STREAM s (v BIGINT) WITH (retain = '1 hour')")
    writer = threading.Thread(
        target=lambda: [server.append("s", numbers(0, 10)) for _ in range(40)]
    )
    writer.start()
    for limit in range(10):
        server.sql(
            f"CREATE OR REPLACE MATERIALIZED VIEW n AS SELECT count(*) FROM s WHERE v <= {limit}"
        )
        assert server.rows("SELECT * FROM n")[0][0] % (limit + 1) == 0
    writer.join()
    assert server.rows("SELECT * FROM n") == [(400,)]
    server.stop(signal.SIGINT)
