"""Threads that write to a server until it dies or they are stopped, and a check of what it kept."""

import json
import threading
from collections import Counter
from contextlib import contextmanager
from http.client import HTTPException
from itertools import count

from harness import PATIENCE_S
from serving import eventually

SCHEMA = """
    CREATE STREAM events (request BIGINT, part BIGINT) WITH (retain = '1 day');
    CREATE STREAM notes (request BIGINT, part BIGINT);
    CREATE TABLE requests (request BIGINT PRIMARY KEY);
    CREATE MATERIALIZED VIEW sizes AS
        SELECT request, count(*) AS parts, sum(part) AS total FROM events GROUP BY request;
    CREATE MATERIALIZED VIEW noted AS SELECT count(*) AS parts FROM notes;
    CREATE SINK event_file WITH (path = 'events.jsonl') AS SELECT * FROM events;
    CREATE SINK note_file WITH (path = 'notes.jsonl') AS SELECT * FROM notes;
"""
WRITERS = 4


def parts_of(request):
    return range(300 if request % 50 == 0 else 1 + request % 4)


def is_joint(request):
    """Whether it writes to both streams and the table, and not just to `events`."""
    return request % 3 == 0


def send(server, request):
    if is_joint(request):
        values = ", ".join(f"({request}, {part})" for part in parts_of(request))
        server.sql(
            f"INSERT INTO events VALUES {values}; INSERT INTO requests VALUES ({request});"
            f"INSERT INTO notes VALUES {values}"
        )
    else:
        server.append("events", [{"request": request, "part": p} for p in parts_of(request)])


def rows_of(requests):
    return Counter((request, part) for request in requests for part in parts_of(request))


def rows_in(path):
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return Counter(tuple(json.loads(line).values()) for line in lines)


class Writers:
    def __init__(self):
        self.numbers = count(1)
        self.sent, self.acknowledged = set(), set()
        self.changed = threading.Condition()
        self.failures = []

    def write(self, server, is_over):
        try:
            while not is_over.is_set():
                request = next(self.numbers)
                self.sent.add(request)
                send(server, request)
                with self.changed:
                    self.acknowledged.add(request)
                    self.changed.notify()
                if request % 97 == 0:
                    server.sql("CHECKPOINT")
        except Exception as failure:
            if server.process or not isinstance(failure, OSError | HTTPException):
                with self.changed:
                    self.failures.append(failure)
                    self.changed.notify()

    @contextmanager
    def writing_to(self, server):
        is_over = threading.Event()
        threads = [
            threading.Thread(target=self.write, args=(server, is_over)) for _ in range(WRITERS)
        ]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            is_over.set()
            for thread in threads:
                thread.join()
        assert not self.failures

    def wait_for(self, more):
        """Gives what has been acknowledged by then."""
        with self.changed:
            goal = len(self.acknowledged) + more
            assert self.changed.wait_for(
                lambda: len(self.acknowledged) >= goal or self.failures, PATIENCE_S
            )
            assert not self.failures
            return set(self.acknowledged)


def check_kept(server):
    """Gives the requests in the history. Each is whole and once there, and everywhere else too."""
    history = Counter(server.rows("SELECT request, part FROM events"))
    kept = {request for request, _ in history}
    joint = set(filter(is_joint, kept))
    assert history == rows_of(kept)
    assert sorted(server.rows("SELECT * FROM requests")) == [(r,) for r in sorted(joint)]
    sizes = [(r, len(parts_of(r)), sum(parts_of(r))) for r in sorted(kept)]
    assert sorted(server.rows("SELECT * FROM sizes")) == sizes
    assert sum(parts for (parts,) in server.rows("SELECT * FROM noted")) == rows_of(joint).total()
    server.sql("CHECKPOINT")
    files = server.folder / "files"
    for name, wanted in ("events.jsonl", history), ("notes.jsonl", rows_of(joint)):
        eventually(lambda name=name, wanted=wanted: rows_in(files / name).total() >= wanted.total())
        assert rows_in(files / name) == wanted
    return kept
