"""Runs `weir serve` on loopback, with ports that it picks, and talks to it over HTTP.

    def test_sum(server):
        server.sql("CREATE STREAM s (v BIGINT) WITH (retain = '1 hour')")
        with server.subscribe("SELECT v FROM s") as events:
            server.append("s", [{"v": 1}, {"v": 2}])
            assert events.take(2) == [{"v": 1}, {"v": 2}]
        server.kill()
        server.restart()
        assert server.rows("SELECT sum(v) FROM s") == [(3,)]
        assert server.error("SELECT w FROM s")["code"] == "42703"

The working folder is `server.folder`, and the state is in its `state`. A sanitizer's report, a
crash or an unclean stop fails the test.
"""

import http.client
import json
import os
import re
import select
import signal
import socket
import ssl
import subprocess
import time
from typing import NamedTuple
from urllib.parse import quote, urlencode

from harness import PATIENCE_S, PROGRAM, Weir, as_bytes


def eventually(condition):
    """Asks until the answer is true, and gives it."""
    deadline = time.monotonic() + PATIENCE_S
    while not (answer := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.01)
    return answer


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def objects(self):
        return [json.loads(line) for line in self.body.splitlines()]

    @property
    def error(self):
        """Its code, message, place, hint and position."""
        assert self.status >= 400, self.body
        return json.loads(self.body)["error"]


class Wire:
    """A connection for bytes that no HTTP library would send. Use it in a `with` statement."""

    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), PATIENCE_S)
        self.file = self.socket.makefile("rb")

    def send(self, data):
        self.socket.sendall(as_bytes(data))

    def reply(self):
        status = int(self.file.readline().split()[1])
        headers = http.client.parse_headers(self.file)
        return Reply(status, headers, self.file.read(int(headers.get("Content-Length", 0))))

    def rest(self):
        """What comes until the server closes it."""
        return self.file.read()

    def close(self):
        self.file.close()
        self.socket.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class Events:
    """A subscription that has its place. Use it in a `with` statement."""

    def __init__(self, connection):
        self.connection = connection
        self.response = connection.getresponse()
        assert self.response.status == 200, self.response.read()
        assert self.next() == ("ready", None)

    def next(self):
        """The next event's type and data. A row's type is "message"."""
        deadline = time.monotonic() + PATIENCE_S
        fields = {}
        while (line := self.response.readline().decode()) != "\n" or not fields:
            assert line, "the events ended"
            assert time.monotonic() < deadline, "only heartbeats came"
            name, _, value = line.rstrip("\n").partition(": ")
            if name:
                fields[name] = value
        return fields.get("event", "message"), json.loads(fields.get("data", "null"))

    def take(self, count):
        rows = []
        for _ in range(count):
            kind, data = self.next()
            assert kind == "message", data
            rows.append(data)
        return rows

    def close(self):
        self.response.close()
        self.connection.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class Server:
    """Once there is a user, set `token`. With TLS, set `certificate` to the file to trust."""

    def __init__(self, folder, args, state="state", **popen):
        self.folder, self.args, self.state, self.popen = folder, args, folder / state, popen
        self.log_path = folder / f"{self.state.name}.log"
        self.process = self.token = self.certificate = None
        self.pg_port = self.http_port = self.url = None

    @property
    def log(self):
        """Its standard error, over all its starts."""
        return self.log_path.read_text(errors="replace")

    def start(self):
        command = [PROGRAM, "serve", "--state", self.state]
        command += ["--pg", "127.0.0.1:0", "--http", "127.0.0.1:0", *map(str, self.args)]
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                command, cwd=self.folder, stdout=subprocess.PIPE, stderr=log, **self.popen
            )
        with self.process.stdout as output:
            has_spoken = select.select([output], [], [], PATIENCE_S)[0]
            self.ready_line = output.readline().decode() if has_spoken else ""
        if not self.ready_line.startswith("weir is ready"):
            self.end(signal.SIGKILL)
            raise AssertionError(f"the server did not start:\n{self.log}")
        pg = re.search(r"postgresql://\S+:(\d+)", self.ready_line)
        web = re.search(r"https?://\S+:(\d+)", self.ready_line)
        self.pg_port = pg and int(pg[1])
        self.url, self.http_port = (web[0], int(web[1])) if web else (None, None)

    def end(self, number):
        process, self.process = self.process, None
        process.send_signal(number)
        try:
            status = process.wait(PATIENCE_S)
        finally:
            process.kill()
            process.wait()
        Weir.check_sanitizer(self.log_path.read_bytes())
        return status

    def stop(self, number=signal.SIGTERM):
        status = self.end(number)
        assert status == 128 + number, f"exit status {status}:\n{self.log}"

    def kill(self):
        status = self.end(signal.SIGKILL)
        assert status == -signal.SIGKILL, f"exit status {status}:\n{self.log}"

    def restart(self, *args):
        """Stops it if it is running. Any arguments replace the old ones. The ports change."""
        if self.process:
            self.stop()
        self.args = args or self.args
        self.start()

    def count(self, what):
        """Its descriptors, for "fd", or its threads, for "task"."""
        return len(os.listdir(f"/proc/{self.process.pid}/{what}"))

    def wire(self):
        return Wire(self.http_port)

    def connect(self):
        if not self.certificate:
            return http.client.HTTPConnection("127.0.0.1", self.http_port, timeout=PATIENCE_S)
        context = ssl.create_default_context(cafile=self.certificate)
        return http.client.HTTPSConnection(
            "127.0.0.1", self.http_port, timeout=PATIENCE_S, context=context
        )

    def send(self, method, path, body=None, headers=None):
        """Gives the connection, with the answer unread."""
        login = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        connection = self.connect()
        connection.request(method, path, body and as_bytes(body), login | (headers or {}))
        return connection

    def request(self, method, path, body=None, headers=None):
        connection = self.send(method, path, body, headers)
        try:
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, path, headers=None):
        return self.request("GET", path, None, headers)

    def post(self, path, body, headers=None):
        return self.request("POST", path, body, headers)

    def post_sql(self, text, *parameters):
        body = json.dumps({"sql": text, "parameters": parameters}) if parameters else text
        return self.post("/v1/sql", body)

    def sql(self, text, *parameters):
        """Runs statements that must succeed, and gives their rows as dictionaries."""
        reply = self.post_sql(text, *parameters)
        assert reply.status == 200, reply.body.decode()
        return reply.objects

    def rows(self, text, *parameters):
        """The same, as tuples."""
        return [tuple(row.values()) for row in self.sql(text, *parameters)]

    def error(self, text, *parameters):
        """Runs statements that must fail."""
        return self.post_sql(text, *parameters).error

    def append(self, stream, rows, headers=None):
        """Takes dictionaries, or the text of a body. Gives the count that is acknowledged."""
        body = rows if isinstance(rows, str | bytes) else "\n".join(map(json.dumps, rows))
        reply = self.post(f"/v1/streams/{quote(stream)}", body, headers)
        assert reply.status == 200, reply.body.decode()
        return reply.objects[0]["rows"]

    def subscribe(self, text, *parameters):
        query = urlencode({"sql": text, "parameter": parameters}, doseq=True)
        return Events(self.send("GET", f"/v1/subscribe?{query}"))
