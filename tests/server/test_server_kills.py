"""What is acknowledged outlasts SIGKILL and a full disk. WEIR_KILLS=100 is the long version."""

import os
import random
import resource
from collections import Counter
from contextlib import suppress

import pytest

from serving import eventually
from writers import SCHEMA, Writers, check_kept, rows_of, send

KILLS = int(os.environ.get("WEIR_KILLS", "3"))


@pytest.fixture
def server(serve, tmp_path):
    (tmp_path / "files").mkdir()
    return serve("--files", "files")


@pytest.mark.threaded
def test_every_acknowledged_row_is_there_once(server):
    server.sql(SCHEMA)
    writers, kept, chance = Writers(), set(), random.Random(KILLS)
    for kills_left in reversed(range(KILLS)):
        with writers.writing_to(server):
            writers.wait_for(chance.randrange(1, 150))
            server.kill()
        server.restart()
        # Mostly it is not given time to catch up, so some kills find it recovering.
        if kills_left % 5 == 0:
            earlier, kept = kept, check_kept(server)
            assert earlier | writers.acknowledged <= kept <= writers.sent


def limit_files(server, size):
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


@pytest.mark.parametrize("size", [300_000, 6_000_000])
def test_a_write_that_does_not_fit_fails_alone(server, size):
    server.sql("""
        CREATE STREAM texts (t TEXT) WITH (retain = '1 day');
        CREATE TABLE names (name TEXT PRIMARY KEY);
        CREATE MATERIALIZED VIEW lengths AS SELECT sum(length(t)) AS total FROM texts;
        INSERT INTO texts VALUES ('a')""")
    with server.subscribe("SELECT length(t) AS n FROM texts") as events:
        limit_files(server, 100_000)
        error = server.error(
            f"INSERT INTO names VALUES ('x'); INSERT INTO texts VALUES (repeat('b', {size}))"
        )
        assert error["code"] == "53100"
        assert "File too large" in error["message"]
        assert "Make room" in error["hint"]
        server.sql("INSERT INTO texts VALUES ('cc')")
        assert events.take(2) == [{"n": 1}, {"n": 2}]
    eventually(lambda: not list(server.state.glob("journal/*.draft")))
    for _ in range(2):
        assert server.rows("SELECT * FROM lengths") == [(3,)]
        assert server.rows("SELECT * FROM names") == []
        server.kill()
        server.restart()


def test_a_full_disk_harms_nothing(server):
    server.sql(SCHEMA)
    for request in range(1, 7):
        send(server, request)
    assert check_kept(server) == set(range(1, 7))

    limit_files(server, 1)
    for text in (
        "INSERT INTO events VALUES (7, 0)",
        "CREATE STREAM s (v INT)",
        "DROP SINK note_file",
    ):
        assert server.error(text)["code"] == "53100"
    assert server.post("/v1/streams/notes", '{"request": 8}').error["code"] == "53100"
    assert server.rows("SELECT count(*) FROM sizes") == [(6,)]
    assert server.rows("SELECT count(DISTINCT request) FROM events") == [(6,)]

    limit_files(server, resource.RLIM_INFINITY)
    send(server, 9)
    assert check_kept(server) == {1, 2, 3, 4, 5, 6, 9}
    server.kill()
    server.restart()
    assert check_kept(server) == {1, 2, 3, 4, 5, 6, 9}


@pytest.mark.threaded
def test_standing_queries_go_on_once_there_is_room(server):
    server.sql(SCHEMA + "CREATE VIEW firsts WITH (retain = '1 day') AS SELECT * FROM events")
    send(server, 3)
    server.sql("CHECKPOINT")
    send(server, 6)
    limit_files(server, 1)
    server.post_sql("CHECKPOINT")
    failed = server.rows("SELECT error FROM weir.queries WHERE name = 'event_file'")
    assert "File too large" in failed[0][0]

    limit_files(server, resource.RLIM_INFINITY)
    send(server, 9)
    eventually(
        lambda: not server.rows("CHECKPOINT; SELECT 1 FROM weir.queries WHERE state = 'failed'")
    )
    assert check_kept(server) == {3, 6, 9}
    assert Counter(server.rows("SELECT * FROM firsts")) == rows_of([3, 6, 9])

    send(server, 12)
    limit_files(server, 1)
    server.post_sql("CHECKPOINT")
    server.restart()  # stops them while they wait
    assert check_kept(server) == {3, 6, 9, 12}


def journal_bytes(server):
    with suppress(FileNotFoundError):
        return sum(path.stat().st_size for path in server.state.glob("journal/*"))
    return journal_bytes(server)


def test_the_journal_is_trimmed_after_checkpoints(server):
    server.sql("""
        CREATE STREAM texts (t TEXT);
        CREATE MATERIALIZED VIEW lengths AS SELECT sum(length(t)) AS total FROM texts;
        CREATE SINK sizes WITH (path = 'sizes.csv') AS SELECT length(t) AS n FROM texts;
        INSERT INTO texts VALUES (repeat('a', 1000000));
        CHECKPOINT""")
    eventually(lambda: journal_bytes(server) < 100_000)
    server.kill()
    server.restart()
    server.sql("INSERT INTO texts VALUES ('b'); CHECKPOINT")
    assert server.rows("SELECT * FROM lengths") == [(1_000_001,)]
    assert (server.folder / "files/sizes.csv").read_text() == "n\n1000000\n1\n"
