"""BACKUP TO, and servers that start from what it makes."""

import resource
import shutil

import pytest

from writers import SCHEMA, Writers, check_kept, rows_in, rows_of, send


@pytest.fixture
def server(serve, tmp_path):
    (tmp_path / "files").mkdir()
    return serve("--files", "files")


@pytest.fixture
def restore(serve, tmp_path):
    def start(path):
        return serve("--files", "files", state=shutil.move(tmp_path / "files" / path, tmp_path))

    return start


@pytest.mark.threaded
def test_a_server_starts_from_a_copy_made_under_writers(server, restore):
    server.sql(SCHEMA)
    writers, bounds = Writers(), []
    with writers.writing_to(server):
        for name in "early", "late":
            before = writers.wait_for(60)
            server.sql("BACKUP TO $1", f"backups/{name}")
            bounds.append((name, before, set(writers.sent)))
            server.sql("CHECKPOINT")
        writers.wait_for(20)
    assert check_kept(server) == writers.acknowledged
    server.stop()

    # The sinks' files are now ahead of both copies, and are cut back.
    for name, before, sent in reversed(bounds):
        copy = restore(f"backups/{name}")
        kept = check_kept(copy)
        assert before <= kept <= sent
        send(copy, 9000)
        assert check_kept(copy) == kept | {9000}
        copy.stop()


def test_a_copy_has_earlier_statements_and_users(server, restore):
    server.sql("CREATE TABLE t (k INT PRIMARY KEY); INSERT INTO t VALUES (1); BACKUP TO 'one'")
    server.sql("INSERT INTO t VALUES (2)")
    assert restore("one").rows("SELECT * FROM t") == [(1,)]

    made = server.sql("CREATE USER root ROLE admin; CREATE TOKEN key FOR root")
    server.token = made[0]["token"]
    server.sql("BACKUP TO 'two'")
    copy = restore("two")
    assert copy.post_sql("SELECT 1").status == 401
    copy.token = server.token
    assert copy.rows("SELECT count(*) FROM t") == [(2,)]

    copy.token = copy.sql("CREATE USER w ROLE write; CREATE TOKEN w FOR w")[0]["token"]
    assert copy.error("BACKUP TO 'three'")["code"] == "42501"


def test_a_sink_whose_file_was_not_restored_starts_it_anew(server, restore):
    server.sql(SCHEMA)
    send(server, 3)
    server.sql("CHECKPOINT; BACKUP TO 'copy'")
    server.stop()
    (server.folder / "files/events.jsonl").unlink()
    copy = restore("copy")
    send(copy, 6)
    assert copy.rows("SELECT count(*) FROM sizes") == [(2,)]
    copy.sql("CHECKPOINT")
    assert "events.jsonl' is missing" in copy.log
    assert rows_in(server.folder / "files/events.jsonl") == rows_of([6])


def test_nothing_is_overwritten(server):
    files = server.folder / "files"
    for name in "empty", "used":
        (files / name).mkdir()
    for name in "used/mine", "file":
        (files / name).write_text("mine")
    server.sql("BACKUP TO 'empty'")
    before = sorted(files.rglob("*"))
    for name in "empty", "used", "file":
        assert "already exists" in server.error("BACKUP TO $1", name)["message"]
    assert "needs the path" in server.error("BACKUP TO ''")["message"]
    assert sorted(files.rglob("*")) == before


def test_the_path_is_confined(server):
    (server.folder / "outside").mkdir()
    (server.folder / "files/link").symlink_to("../outside")
    for path in "../outside/b", server.folder / "outside/b", "link/b", "link/b/c":
        assert server.error("BACKUP TO $1", str(path))["code"] == "42501"
    assert not list((server.folder / "outside").iterdir())


def test_it_needs_a_folder_for_files(serve):
    assert "--files" in serve().error("BACKUP TO 'copy'")["hint"]


def test_a_backup_that_fails_is_removed(server):
    server.sql("""
        CREATE STREAM s (t TEXT) WITH (retain = '1 day');
        CREATE MATERIALIZED VIEW v AS SELECT count(*) AS n FROM s;
        INSERT INTO s VALUES (repeat('x', 200000));
        CHECKPOINT""")
    unlimited = resource.RLIM_INFINITY
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (100_000, unlimited))
    assert server.error("BACKUP TO 'copy'")["code"] == "53100"
    assert not (server.folder / "files/copy").exists()
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    server.sql("INSERT INTO s VALUES ('y'); BACKUP TO 'copy'")
