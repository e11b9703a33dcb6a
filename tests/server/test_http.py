"""The routes, and HTTP itself."""

import gzip
import http.client
import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from harness import ROOT

STREAM = "CREATE STREAM s (k TEXT, v BIGINT) WITH (retain = '1 hour')"
HOST = "Host: localhost\r\n"


def curl(server, path, *args):
    command = ["curl", "--silent", "--noproxy", "*", *args, server.url + path]
    return subprocess.run(command, cwd=server.folder, capture_output=True, text=True, check=False)


def test_statements_give_json_lines(server):
    reply = server.post("/v1/sql", "SELECT 1 AS a, 'é' AS b; SELECT NULL::TEXT AS c")
    assert reply.headers["Content-Type"] == "application/x-ndjson"
    assert reply.objects == [{"a": 1, "b": "é"}, {"c": None}]
    reply = server.post("/v1/sql", f"{STREAM}; INSERT INTO s VALUES ('a', 1), ('b', 2)")
    assert (reply.status, reply.body, reply.headers["Weir-Tag"]) == (200, b"", "INSERT 0 2")
    copy = "COPY (SELECT * FROM s) TO STDOUT (FORMAT csv, HEADER)"
    assert server.post("/v1/sql", copy).body == b"k,v\na,1\nb,2\n"


def test_errors(server):
    server.sql(STREAM)
    error = server.error("SELECT 1; SELECT vv FROM s")
    assert (error["code"], error["position"]) == ("42703", 18)
    assert "vv" in error["message"]
    assert "Did you mean" in error["hint"]
    for sql, status, code in [
        ("INSERT INTO s VALUES ('a', 1); SELEC", 400, "42601"),
        ("INSERT INTO s VALUES ('a', 1); INSERT INTO t VALUES (1)", 400, "42P01"),
        ("-- nothing", 400, "42601"),
        (STREAM, 409, "42P07"),
        ("/* rows */ COPY s FROM STDIN", 400, "0A000"),
        ('{"sql": "SELECT 1"', 400, "22P02"),
        ('{"sql": "SELECT 1", "params": []}', 400, "08P01"),
        ('{"sql": "INSERT INTO s VALUES ($1, 1)", "parameters": ["a", 2]}', 400, "08P01"),
    ]:
        reply = server.post("/v1/sql", sql)
        assert (reply.status, reply.error["code"]) == (status, code), sql
    assert server.rows("SELECT * FROM s") == []


def test_parameters(server):
    server.sql(STREAM)
    server.sql("INSERT INTO s VALUES ($1, $2), ($3, $2 + 1), ($4, 0)", "'); --\n", 7, None, "")
    assert server.rows("SELECT * FROM s") == [("'); --\n", 7), (None, 8), ("", 0)]
    reply = server.post("/v1/sql?parameter=7&parameter=a+%26", "SELECT $2 FROM s WHERE v = $1")
    assert [list(row.values()) for row in reply.objects] == [["a &"]]
    assert server.post_sql("SELECT v FROM s WHERE v = $2", 1).status == 400


def test_an_error_after_the_first_rows_cannot_pass_for_success(server):
    server.sql(STREAM)
    server.append("s", [{"k": "x" * 100, "v": v} for v in range(2000)])
    assert [row["v"] for row in server.sql("SELECT * FROM s")] == list(range(2000))
    sql = "SELECT * FROM s; SELECT 1 / (v - v) FROM s"
    with pytest.raises(http.client.IncompleteRead) as cut:
        server.post("/v1/sql", sql)
    assert json.loads(cut.value.partial.splitlines()[-1])["error"]["code"] == "22012"
    assert curl(server, "/v1/sql", "-d", sql).returncode == 18


def test_bodies_of_rows(server):
    server.sql(STREAM)
    lines, table = '{"k": "a", "v": 1}\n{"v": 2, "k": "b"}\n', "v,k\r\n1,a\r\n2,b"
    rows = [{"k": "a", "v": 1}, {"k": "b", "v": 2}]
    zipped = {"Content-Encoding": "gzip"}
    bodies = [
        (lines, {}),
        (lines, {"Content-Type": "application/x-ndjson"}),
        (lines, {"Content-Type": "application/json"}),
        ("\ufeff" + lines, {"Content-Type": "text/plain; charset=utf-8"}),
        (json.dumps(rows, indent=2), {"Content-Type": "application/json"}),
        (table, {}),
        (table, {"Content-Type": "Text/CSV; header=present"}),
        (gzip.compress(table.encode()), zipped),
        (gzip.compress(lines[:9].encode()) + gzip.compress(lines[9:].encode()), zipped),
    ]
    for body, headers in bodies:
        assert server.append("s", body, headers) == 2, body
    assert server.append("s", "") == 0
    assert server.sql("SELECT * FROM s") == rows * len(bodies)


def test_a_bad_body_adds_nothing(server):
    server.sql(STREAM)
    good, zipped = b'{"v": 1}\n', {"Content-Encoding": "gzip"}
    for name, body, headers, status in [
        ("s", good + b'{"v": "x"}', {}, 400),
        ("s", good + b"{", {}, 400),
        ("s", b'[{"v": 1}, {"v": 2}', {}, 400),
        ("s", gzip.compress(good)[:-4], zipped, 400),
        ("s", good, zipped, 400),
        ("s", gzip.compress(good), {}, 415),
        ("s", good, {"Content-Encoding": "br"}, 415),
        ("s", good, {"Content-Type": "application/xml"}, 415),
        ("s", good, {"Idempotency-Key": "k" * 256}, 400),
        ("s%00", good, {}, 400),
        ("t", good, {}, 404),
    ]:
        reply = server.post(f"/v1/streams/{name}", body, headers)
        assert (reply.status, bool(reply.error["message"])) == (status, True), body
    assert server.rows("SELECT * FROM s") == []


@pytest.mark.threaded
def test_a_retried_append_counts_once(server):
    def append(key):
        return server.append("s", [{"v": 1}, {"v": 2}], {"Idempotency-Key": key})

    server.sql(STREAM)
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(append, "aaabbb")) == [2] * 6
    server.kill()
    server.restart()
    assert append("a") == 2
    assert server.rows("SELECT count(*) FROM s") == [(4,)]


def test_curl_with_its_defaults(server):
    (server.folder / "rows.jsonl").write_text('{"k": "a", "v": 1}\n{"k": "b", "v": 2}\n')
    (server.folder / "rows.csv").write_text("k,v\n" + ("c" * 1000 + ",1\n") * 1100)  # so it Expects
    assert curl(server, "/v1/sql", "-d", STREAM).stdout == ""
    assert curl(server, "/v1/streams/s", "-d", "@rows.jsonl").stdout == '{"rows":2}\n'
    assert curl(server, "/v1/streams/s", "--data-binary", "@rows.csv").stdout == '{"rows":1100}\n'
    assert "--data-binary" in curl(server, "/v1/streams/s", "-d", "@rows.csv").stdout
    total = curl(server, "/v1/sql", "-d", "SELECT sum(v) + 0 AS n FROM s")
    assert json.loads(total.stdout) == {"n": 1103}


@pytest.mark.threaded
def test_subscribing(server):
    server.sql("CREATE STREAM s (k TEXT, v BIGINT)")
    with (
        server.subscribe("s") as named,
        server.subscribe("SELECT k FROM s WHERE v > $1", 1) as query,
        server.subscribe("-- all\nsubscribe SELECT v FROM s;") as statement,
    ):
        rows = [{"k": "a", "v": 1}, {"k": "two\nlines", "v": 2}]
        server.append("s", rows)
        assert named.take(2) == rows
        assert query.take(1) == [{"k": "two\nlines"}]
        assert statement.take(2) == [{"v": 1}, {"v": 2}]


def test_subscribing_by_post(server):
    server.sql("CREATE STREAM s (v BIGINT)")
    connection = server.send("POST", "/v1/sql", "SUBSCRIBE SELECT v FROM s")
    with connection.getresponse() as response:
        server.append("s", [{"v": 5}])
        assert json.loads(response.readline()) == {"v": 5}
    connection.close()


def test_heartbeats_and_failures_of_a_subscription(serve):
    server = serve("--heartbeat-every", "10ms")
    server.sql("CREATE STREAM s (v BIGINT)")
    with server.subscribe("SELECT v FROM s") as events:
        assert events.response.read(26) == b": heartbeat\n\n" * 2
        server.sql("DROP STREAM s CASCADE")
        assert events.next()[0] == "error"
        with pytest.raises(http.client.IncompleteRead):
            events.response.read()


def test_a_get_changes_nothing(server):
    server.sql(STREAM)
    for sql in ["DROP STREAM s", "INSERT INTO s VALUES ('a', 1)", "SUBSCRIBE s; DROP STREAM s"]:
        assert server.get(f"/v1/subscribe?sql={quote(sql)}").error["code"] == "25006"
    assert server.get(f"/v1/subscribe?sql={quote('s; DROP STREAM s')}").error["code"] == "25006"
    assert server.get("/v1/subscribe?sql=SELECT+vv+FROM+s").error["position"] == 8
    assert server.get("/v1/subscribe").status == server.get("/v1/subscribe?sql=%2").status == 400
    assert server.rows("SELECT * FROM s") == []


def test_the_openapi_document_describes_the_routes(server):
    text = server.get("/openapi.json").body.decode()
    document = json.loads(text)
    for reference in re.findall(r'"\$ref":"#/components/(\w+)/(\w+)"', text):
        assert reference[1] in document["components"][reference[0]]
    source = (ROOT / "src" / "server" / "http_routes.c").read_text()
    routes = set(re.findall(r'\{"(GET|POST)", "([^"]+)"', source.replace('/*"', '/{name}"')))
    assert routes == {(m.upper(), path) for path, item in document["paths"].items() for m in item}

    server.sql(STREAM)
    bodies = {"/v1/sql": "SELECT 1", "/v1/streams/{name}": '{"v": 1}'}
    for method, path in routes:
        url = path.format(name="s") + ("?sql=s" if "subscribe" in path else "")
        reply = server.request("HEAD" if method == "GET" else method, url, bodies.get(path))
        described = document["paths"][path][method.lower()]["responses"]["200"]["content"]
        assert (reply.status, [reply.headers.get_content_type()]) == (200, list(described)), path
        other = server.request("DELETE", url)
        assert (other.status, method in other.headers["Allow"]) == (405, True)
    schema = document["components"]["responses"]["error"]["content"]["application/json"]["schema"]
    missing = server.get("/v1/nothing")
    assert missing.status == 404
    assert list(missing.error) == schema["properties"]["error"]["required"]


def test_one_connection_serves_requests_however_they_are_cut(server):
    post = f"POST /v1/sql HTTP/1.1\r\n{HOST}"
    requests = (
        f"{post}Content-Length: 13\r\n\r\nSELECT 1 AS a\r\n"
        f"{post}Transfer-Encoding: chunked\r\n\r\n"
        "3;x=y\r\nSEL\r\nA\r\nECT 2 AS a\r\n0\r\nTrailer: 1\r\n\r\n"
        f"{post}Content-Length: 3\r\n\r\nBAD"
        "GET /healthz HTTP/1.1\nhost:localhost\n\n"
    )
    with server.wire() as wire:
        for pieces in [requests], requests:
            for piece in pieces:
                wire.send(piece)
            assert [wire.reply().objects for _ in range(2)] == [[{"a": 1}], [{"a": 2}]]
            assert wire.reply().status == 400
            assert wire.reply().objects == [{"status": "ok"}]
        wire.send(f"HEAD /healthz HTTP/1.1\r\n{HOST}Connection: TE, Close\r\n\r\n")
        assert wire.rest().endswith(b"Connection: close\r\nContent-Length: 16\r\n\r\n")
    with server.wire() as wire:
        wire.send("GET /healthz HTTP/1.0\r\n\r\n")
        assert wire.rest().endswith(b'{"status":"ok"}\n')


def test_requests_that_are_not_http(server):
    post = f"POST /v1/sql HTTP/1.1\r\n{HOST}"
    chunked = f"{post}Transfer-Encoding: chunked\r\n"
    for request, status in [
        ("hello\r\n\r\n", 400),
        ("\r\n\r\n", 400),
        ("\x16\x03\x01", 400),
        ("GET / HTTP/1.1\r\n\r\n", 400),
        (f"GET / HTTP/2.0\r\n{HOST}\r\n", 505),
        (f"GET /\0 HTTP/1.1\r\n{HOST}\r\n", 400),
        (f"{post}{HOST}\r\n", 400),
        (f"{post} folded: 1\r\n\r\n", 400),
        (f"{post}Content-Length : 1\r\n\r\n", 400),
        (f"{post}Content-Length: -1\r\n\r\n", 400),
        (f"{post}Content-Length: 1\r\nContent-Length: 2\r\n\r\n", 400),
        (f"{post}Content-Length: {2**64 + 1}\r\n\r\n", 413),
        (f"{post}Content-Length: 1\r\nExpect: more\r\n\r\n", 417),
        (f"{post}Transfer-Encoding: gzip\r\n\r\n", 501),
        (f"{chunked}Content-Length: 1\r\n\r\n", 400),
        (f"{chunked}\r\nzz\r\n", 400),
        (f"{chunked}\r\n1\nx\n", 400),
        (f"{chunked}\r\n1\r\nxy\r\n", 400),
        (f"{chunked}\r\n{2**64 + 1:x}\r\n", 413),
        (f"GET /nothing HTTP/1.1\r\n{HOST}Content-Length: 18\r\n\r\nGET / HTTP/1.0\r\n\r\n", 404),
    ]:
        with server.wire() as wire:
            wire.send(request)
            reply = wire.reply()
            assert (reply.status, bool(reply.error["message"])) == (status, True), request
            assert wire.rest() == b""
