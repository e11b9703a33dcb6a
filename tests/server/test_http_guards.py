"""Who may use HTTP, and the limits on those who may."""

import base64
import gzip
import http.client
import resource
import select
import socket
import struct
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness import PATIENCE_S
from serving import eventually

POST = "POST /v1/sql HTTP/1.1\r\nHost: localhost\r\n"
HEALTH = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
STREAM = "CREATE STREAM s (k TEXT) WITH (retain = '1 hour')"


def basic(text):
    return {"Authorization": "Basic " + base64.b64encode(text.encode()).decode()}


def sockets_of(server):
    return {
        path.name for path in Path(f"/proc/{server.process.pid}/fd").iterdir() if path.is_socket()
    }


def make_token(server, user, role):
    sql = f"CREATE USER {user} PASSWORD 'p:é' ROLE {role}; CREATE TOKEN of_{user} FOR {user}"
    return server.sql(sql)[0]["token"]


def test_once_there_is_a_user_requests_must_authenticate(server):
    server.sql(STREAM)
    token = make_token(server, "ann", "admin")
    for method, path in [
        ("POST", "/v1/sql"),
        ("POST", "/v1/streams/s"),
        ("GET", "/v1/subscribe?sql=s"),
        ("GET", "/v1/network"),
        ("GET", "/metrics"),
    ]:
        reply = server.request(method, path)
        assert (reply.status, reply.headers["WWW-Authenticate"]) == (401, 'Bearer realm="weir"')
    assert server.get("/healthz").status == 200
    wrong = [f"Bearer {token[:-1]}", "Bearer", "Basic !", "Basic ====", token]
    logins = map(basic, ["ann:p", "bob:p:é", "ann", "ann:p:é\0x", "a" * 300 + ":p"])
    for headers in [*({"Authorization": text} for text in wrong), *logins]:
        assert server.post("/v1/sql", "SELECT 1", headers).error["code"] == "28P01"
    assert server.post("/v1/sql", "SELECT 1", basic("ann:p:é")).status == 200

    server.restart()
    server.token = token
    server.sql("DROP TOKEN of_ann")
    assert server.post_sql("SELECT 1").status == 401
    files = [path for path in server.state.rglob("*") if path.is_file()]
    assert not any(token.encode() in path.read_bytes() for path in files)


def test_roles(server):
    server.sql(STREAM)
    server.token = make_token(server, "ann", "admin")
    reader, writer = make_token(server, "rob", "read"), make_token(server, "wes", "write")
    for server.token, statuses in [(reader, [200, 403, 403]), (writer, [200, 200, 403])]:
        replies = [
            server.post_sql("SELECT * FROM s"),
            server.post("/v1/streams/s", '{"k": "a"}'),
            server.post_sql("CREATE USER eve ROLE admin"),
        ]
        assert [reply.status for reply in replies] == statuses
    assert server.rows("SELECT * FROM s") == [("a",)]


@pytest.mark.threaded
def test_tls(serve, certificate):
    server = serve("--tls-cert", certificate[0], "--tls-key", certificate[1])
    assert server.url.startswith("https://")
    assert server.post_sql(STREAM).error["message"] == "this server requires TLS"
    with server.wire() as stalled:
        stalled.send("\x16\x03\x01")
        server.certificate = certificate[0]
        server.sql(STREAM)
        rows = [{"k": f"{i:01000}"} for i in range(300)]
        with server.subscribe("s") as events:
            server.append("s", rows)
            assert events.take(300) == rows
        assert server.sql("SELECT * FROM s") == rows


def test_a_name_that_was_pointed_at_loopback(serve):
    server = serve("--allow-host", "weir.test")
    for host in ["localhost", "LOCALHOST:80", "127.0.0.1:1", "[::1]:8480", "weir.test:443"]:
        assert server.get("/healthz", {"Host": host}).status == 200, host
    for host in ["a.test", "localhost.a.test", "127.0.0.1.a.test", "localhost:1@a.test", "[::1]x"]:
        assert server.post("/v1/sql", STREAM, {"Host": host}).status == 403, host
        assert server.get("/", {"Host": host}).status == 403
    assert server.sql("SHOW STREAMS") == []


def test_a_page_of_another_origin(server):
    for headers in [
        {"Origin": "https://a.test"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": server.url + ".a.test"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Referer": "https://a.test/" + server.url},
    ]:
        for method, path in [("POST", "/v1/sql"), ("GET", "/v1/subscribe"), ("OPTIONS", "/v1/sql")]:
            reply = server.request(method, path, STREAM, headers)
            assert reply.status == 403, headers
            assert "Access-Control-Allow-Origin" not in reply.headers
    assert server.sql("SHOW STREAMS") == []
    assert server.get("/", {"Sec-Fetch-Site": "cross-site"}).status == 200
    own = {"Origin": server.url, "Referer": server.url + "/", "Sec-Fetch-Site": "same-origin"}
    assert server.post("/v1/sql", STREAM, own).status == 200
    assert server.get("/healthz", {"Sec-Fetch-Site": "none"}).status == 200


def test_an_origin_can_be_allowed(serve):
    server = serve("--allow-origin", "https://a.test")
    headers = {"Origin": "https://a.test", "Sec-Fetch-Site": "cross-site"}
    for method in "OPTIONS", "POST":
        reply = server.request(method, "/v1/sql", "SELECT 1", headers)
        assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (
            200,
            "https://a.test",
        )
    assert server.post("/v1/sql", "SELECT 1", {"Origin": "https://b.test"}).status == 403


def test_the_limit_on_connections(serve):
    server = serve("--max-connections", "2")
    with server.wire() as first, server.wire() as second:
        for wire in first, second:
            wire.send(HEALTH)
            assert wire.reply().status == 200
        reply = server.post_sql("SELECT 1")
        assert (reply.status, reply.headers["Retry-After"]) == (503, "1")
        assert "--max-connections" in reply.error["hint"]
    eventually(lambda: server.get("/healthz").status == 200)


def test_running_out_of_descriptors(server):
    limit = server.count("fd") + 4
    before = resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (limit, before[1]))
    with ExitStack() as wires:
        for _ in range(20):
            wires.enter_context(server.wire())
        eventually(lambda: "cannot accept a connection" in server.log)
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, before)
    assert server.rows("SELECT 1") == [(1,)]


def test_the_limits_on_size(serve):
    server = serve("--max-body-size", "1kB", "--max-header-size", "1kB")
    fits, zipped = b"SELECT 1".ljust(1000), {"Content-Encoding": "gzip"}
    assert server.post("/v1/sql", fits).status == 200
    assert server.post("/v1/sql", gzip.compress(fits), zipped).status == 200
    for body, headers in [(fits + b" ", {}), (fits * 8000, {}), (gzip.compress(fits * 99), zipped)]:
        reply = server.post("/v1/sql", body, headers)
        assert (reply.status, "--max-body-size" in reply.error["hint"]) == (413, True)
    for request, status in [
        (POST + "Content-Length: 1001\r\nExpect: 100-continue\r\n\r\n", 413),
        (POST + "Transfer-Encoding: chunked\r\n\r\n" + f"64\r\n{' ' * 100}\r\n" * 11, 413),
        (POST + "A: b\r\n" * 200, 431),
        (POST + "A: b\r\n" * 200 + "\r\n", 431),
    ]:
        with server.wire() as wire:
            wire.send(request)
            assert wire.reply().status == status


def test_the_limit_on_all_requests_together(serve):
    server = serve("--max-request-memory", "1MiB")
    body = "SELECT 1".ljust(400_000)
    with ExitStack() as wires:
        held = [wires.enter_context(server.wire()) for _ in range(3)]
        for wire in held:
            wire.send(f"{POST}Content-Length: {len(body)}\r\n\r\n{body[:-1]}")
        refused = select.select([wire.socket for wire in held], [], [], PATIENCE_S)[0][0]
        reply = next(wire for wire in held if wire.socket is refused).reply()
        assert (reply.status, "--max-request-memory" in reply.error["hint"]) == (429, True)
        assert server.get("/healthz").status == 200
    eventually(lambda: server.post("/v1/sql", body).status == 200)


def test_idle_and_slow_clients(serve):
    server = serve("--client-timeout", "300ms", "--idle-timeout", "300ms")
    with server.wire() as silent, server.wire() as idle:
        idle.send(POST + "Content-Length: 8\r\n\r\nSELECT 1\r\n")
        assert idle.reply().status == 200
        with server.wire() as head, server.wire() as body:
            head.send(POST + "A: ")
            body.send(POST + "Content-Length: 9999\r\n\r\n")
            for wire in head, body:
                while not select.select([wire.socket], [], [], 0.02)[0]:
                    wire.send("x")
                reply = wire.reply()
                assert (reply.status, "--client-timeout" in reply.error["hint"]) == (408, True)
        assert silent.rest() == idle.rest() == b""


def test_a_subscriber_that_does_not_read_harms_nobody(serve):
    server = serve("--client-timeout", "500ms")
    unused = sockets_of(server)
    server.sql("CREATE STREAM s (k TEXT)")
    with server.subscribe("SELECT repeat(k, 10000) FROM s") as stuck:
        with server.subscribe("s") as healthy:
            for _ in range(20):
                server.append("s", [{"k": "0123456789"}] * 10)
            assert len(healthy.take(200)) == 200
        eventually(lambda: sockets_of(server) == unused)
        with pytest.raises((http.client.IncompleteRead, ConnectionResetError)):
            stuck.response.read()


@pytest.mark.threaded
def test_clients_that_vanish_are_let_go(serve):
    server = serve("--heartbeat-every", "1d")
    unused = sockets_of(server)
    server.sql("CREATE STREAM s (k TEXT)")
    for resets in False, True:
        for request in [
            "GET /v1/subscribe?sql=s HTTP/1.1\r\nHost: localhost\r\n\r\n",
            POST + "Content-Length: 11\r\n\r\nSUBSCRIBE s",
            POST + "Content-Length: 11\r\nExpect: 100-continue\r\n\r\nSEL",
        ]:
            with server.wire() as wire:
                wire.send(request)
                assert wire.reply().status in (100, 200)
                linger = struct.pack("ii", resets, 0)
                wire.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
    eventually(lambda: sockets_of(server) == unused)


def test_a_runaway_query_ends_with_its_client(server):
    unused = sockets_of(server)
    server.sql("CREATE TABLE t (v BIGINT)")
    server.sql("INSERT INTO t VALUES " + ",".join(f"({v})" for v in range(1000)))
    sql = "SELECT sum(a.v + b.v + c.v + d.v) FROM t a, t b, t c, t d"
    with server.wire() as wire:
        wire.send(f"{POST}Content-Length: {len(sql)}\r\n\r\n{sql}")
        assert server.rows("SELECT count(*) FROM t") == [(1000,)]
        assert not select.select([wire.socket], [], [], 0)[0]
    eventually(lambda: sockets_of(server) == unused)


def test_a_runaway_view_can_be_dropped(server):
    rows = ",".join(f"({v})" for v in range(1000))
    server.sql(
        f"CREATE STREAM s (v BIGINT); CREATE TABLE t (v BIGINT); INSERT INTO t VALUES {rows}"
    )
    query = "SELECT sum(s.v + a.v + b.v + c.v) AS n FROM s, t a, t b, t c"
    server.sql(f"CREATE MATERIALIZED VIEW endless AS {query}")
    server.sql(f"INSERT INTO s VALUES {rows}")
    assert server.error("SET statement_timeout = 100; SELECT * FROM endless")["code"] == "57014"
    server.sql("DROP MATERIALIZED VIEW endless")
    assert "weir: warning" not in server.log
