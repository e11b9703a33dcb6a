"""PostgreSQL's protocol by hand, for what no driver would send or show."""

import os
import socket
import ssl
import struct
import subprocess

import psycopg

from harness import PATIENCE_S

SSL_REQUEST, GSS_REQUEST, CANCEL_REQUEST = 80877103, 80877104, 80877102

# So that a developer's own settings reach no client.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("PG")}


def connect(server, **options):
    options = {"host": "127.0.0.1", "port": server.pg_port, "user": "ann"} | options
    return psycopg.connect(**options)


def psql_command(server, *args):
    return ["psql", "-X", "-h", "127.0.0.1", "-p", str(server.pg_port), "-U", "ann", *args]


def psql(server, *args, input=None, **variables):
    return subprocess.run(
        psql_command(server, *args),
        input=input,
        env=ENVIRONMENT | {"LC_ALL": "C.UTF-8"} | variables,
        capture_output=True,
        text=True,
        check=False,
        timeout=PATIENCE_S,
    )


def string(text):
    return (text.encode() if isinstance(text, str) else text) + b"\0"


def value(data):
    return b"\xff" * 4 if data is None else struct.pack("!i", len(data)) + data


def shorts(numbers):
    return struct.pack(f"!{len(numbers) + 1}h", len(numbers), *numbers)


def message(kind, body=b""):
    return kind.encode() + struct.pack("!i", len(body) + 4) + body


def request(code, body=b""):
    return struct.pack("!ii", len(body) + 8, code) + body


def startup(version=3 << 16, **settings):
    return request(version, b"".join(string(k) + string(v) for k, v in settings.items()) + b"\0")


def query(sql):
    return message("Q", string(sql))


def parse(sql, name="", oids=()):
    types = struct.pack(f"!h{len(oids)}i", len(oids), *oids)
    return message("P", string(name) + string(sql) + types)


def bind(*values, name="", portal="", formats=(), results=()):
    given = struct.pack("!h", len(values)) + b"".join(map(value, values))
    return message("B", string(portal) + string(name) + shorts(formats) + given + shorts(results))


def describe(target, name=""):
    return message("D", target.encode() + string(name))


def close(target, name=""):
    return message("C", target.encode() + string(name))


def execute(portal="", limit=0):
    return message("E", string(portal) + struct.pack("!i", limit))


def run(sql):
    return parse(sql) + bind() + execute()


SYNC, FLUSH = message("S"), message("H")


def fields(body):
    return {part[:1].decode(): part[1:].decode() for part in body.split(b"\0") if part}


def cells(body):
    found, at = [], 2
    while at < len(body):
        (size,) = struct.unpack_from("!i", body, at)
        found.append(None if size < 0 else body[at + 4 : at + 4 + size])
        at += 4 + max(size, 0)
    return found


class Wire:
    """take() gives a letter for each message that came, and bodies() those of one type."""

    def __init__(self, server, log_in=True):
        self.socket = socket.create_connection(("127.0.0.1", server.pg_port), PATIENCE_S)
        self.messages = []
        if log_in:
            assert self.ask(startup(user="ann")).endswith("KZ")
            (self.key,) = self.bodies("K")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def start_tls(self, certificate):
        self.send(request(SSL_REQUEST))
        assert self.read(1) == b"S"
        context = ssl.create_default_context(cafile=certificate)
        self.socket = context.wrap_socket(self.socket, server_hostname="localhost")

    def send(self, *parts):
        self.socket.sendall(b"".join(parts))

    def read(self, size):
        data = b""
        try:
            while len(data) < size and (more := self.socket.recv(size - len(data))):
                data += more
        except ConnectionResetError:
            pass
        return data

    def take(self, until="Z"):
        """Up to a message of one of these types, or to the connection's end, which shows as '.'."""
        self.messages = []
        while not self.messages or self.messages[-1][0] not in until + ".":
            head = self.read(5)
            body = head and self.read(struct.unpack("!i", head[1:])[0] - 4)
            self.messages.append((head[:1].decode() or ".", body))
        return "".join(kind for kind, _ in self.messages)

    def ask(self, *parts, until="Z"):
        self.send(*parts)
        return self.take(until)

    def bodies(self, wanted):
        return [body for kind, body in self.messages if kind == wanted]

    @property
    def rows(self):
        return [cells(body) for body in self.bodies("D")]

    @property
    def tags(self):
        return [body[:-1].decode() for body in self.bodies("C")]

    @property
    def error(self):
        (body,) = self.bodies("E")
        return fields(body)
