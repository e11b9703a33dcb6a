"""PostgreSQL's protocol, message by message."""

import struct

import pytest

from serving import eventually
from wire import (
    CANCEL_REQUEST,
    FLUSH,
    GSS_REQUEST,
    SSL_REQUEST,
    SYNC,
    Wire,
    bind,
    close,
    describe,
    execute,
    message,
    parse,
    query,
    request,
    run,
    startup,
    string,
)

STREAM = "CREATE STREAM s (v BIGINT) WITH (retain = '1 hour')"


@pytest.fixture
def wire(server):
    with Wire(server) as opened:
        assert opened.ask(query(STREAM)) == "CZ"
        yield opened


def refusal(server, *parts, log_in=False):
    with Wire(server, log_in) as wire:
        assert wire.ask(*parts, until="").endswith("E.")
        assert wire.error["S"] == "FATAL"
        return wire.error["C"]


def cancel(server, key):
    with Wire(server, log_in=False) as other:
        assert other.ask(request(CANCEL_REQUEST, key)) == "."


def test_start_up(server):
    with Wire(server, log_in=False) as wire, Wire(server) as other:
        for code in GSS_REQUEST, SSL_REQUEST:
            wire.send(request(code))
            assert wire.read(1) == b"N"
        options = r"-c TimeZone=Asia/Tokyo -cIntervalStyle=iso_8601 --application-name=my\ app"
        answer = wire.ask(startup(3 << 16 | 2, user="ann", options=options, **{"_pq_.x": "1"}))
        assert answer.replace("S", "") == "vRKZ"
        assert wire.bodies("v") == [struct.pack("!ii", 3 << 16, 1) + b"_pq_.x\0"]
        settings = dict(body.decode().split("\0")[:2] for body in wire.bodies("S"))
        assert settings.items() >= {
            ("TimeZone", "UTC"),
            ("application_name", "my app"),
            ("client_encoding", "UTF8"),
            ("DateStyle", "ISO, MDY"),
            ("IntervalStyle", "iso_8601"),
            ("integer_datetimes", "on"),
            ("standard_conforming_strings", "on"),
        }
        assert wire.bodies("K")[0][4:] != other.key[4:]
        assert wire.ask(query("SET IntervalStyle = postgres")) == "CSZ"
        assert wire.bodies("S") == [b"IntervalStyle\0postgres\0"]

    assert refusal(server, startup(2 << 16, user="ann")) == "0A000"
    assert refusal(server, startup(database="x")) == "28000"
    assert refusal(server, startup(user="ann", replication="true")) == "0A000"
    assert refusal(server, startup(user="ann", options="-x")) == "42601"
    assert refusal(server, startup(user="ann", client_encoding="LATIN1")) == "22023"
    assert refusal(server, request(3 << 16, b"user\0ann")) == "08P01"
    assert refusal(server, b"GET / HTTP/1.1\r\n\r\n") == "08P01"
    assert refusal(server, b"?\0\0\0\4", log_in=True) == "08P01"
    assert refusal(server, b"Q\0\0\0\3", log_in=True) == "08P01"


def test_no_plain_text_crosses_the_handshake(serve, certificate):
    server = serve("--tls-cert", certificate[0], "--tls-key", certificate[1])
    assert refusal(server, request(SSL_REQUEST), startup(user="ann")) == "08P01"
    with Wire(server, log_in=False) as wire:
        wire.start_tls(certificate[0])
        assert wire.ask(request(SSL_REQUEST)) == "E."


def test_a_query_is_applied_whole_or_not_at_all(server, wire):
    assert wire.ask(query(" -- nothing\n")) == "IZ"
    assert wire.ask(query("INSERT INTO s VALUES (1); SELECT 'é€' FORM 2")) == "EZ"
    assert (wire.error["C"], wire.error["P"]) == ("42601", "39")
    assert wire.ask(query("INSERT INTO s VALUES (2); INSERT INTO s VALUES ('x')")) == "CEZ"
    assert wire.ask(query(b"SELECT '\xff'")) == "EZ"
    assert wire.error["C"] == "22021"
    assert wire.ask(query("INSERT INTO s VALUES (3), (NULL); SELECT v FROM s; -- end")) == "CTDDCZ"
    assert (wire.tags, wire.rows) == (["INSERT 0 2", "SELECT 2"], [[b"3"], [None]])

    assert wire.ask(query("SELECT 1;\nSELECT vv FROM s")) == "TDCEZ"
    assert wire.error.items() >= {("S", "ERROR"), ("C", "42703"), ("P", "18")}
    assert "'v'" in wire.error["H"]
    assert wire.ask(query("DROP STREAM IF EXISTS other")) == "NCZ"
    for sql, status in ("BEGIN", b"T"), ("SELECT", b"T"), ("COMMIT", b"I"):
        wire.ask(query(sql))
        assert wire.bodies("Z") == [status]


def test_statements_and_portals(wire):
    wire.ask(query("INSERT INTO s VALUES (1), (2), (3)"))
    select = parse("SELECT v FROM s WHERE v > $1 ORDER BY v", "q", oids=(0, 23))
    assert wire.ask(select, describe("S", "q"), SYNC) == "1tTZ"
    assert wire.bodies("t") == [struct.pack("!hii", 2, 20, 23)]
    assert wire.bodies("T") == [b"\0\1v\0" + struct.pack("!ihihih", 0, 0, 20, 8, -1, 0)]

    two = (
        bind(b"0", None, name="q", portal="a"),
        bind(b"1", None, name="q", portal="b", results=[1]),
    )
    steps = execute("a", 2), execute("b", 1), close("S", "q"), execute("a", 2), execute("a")
    assert wire.ask(*two, *steps, SYNC) == "22DDsDs3DCCZ"
    assert wire.rows == [[b"1"], [b"2"], [struct.pack("!q", 2)], [b"3"]]
    assert wire.tags == ["SELECT 1", "SELECT 0"]

    assert wire.ask(parse(""), bind(), describe("P"), execute(), SYNC) == "12nIZ"
    assert wire.ask(close("S", "none"), close("P", "none"), SYNC) == "33Z"
    for code, *messages in [
        ("34000", execute("b")),
        ("26000", bind(name="q")),
        ("42P05", parse("SELECT 1", "twice") * 2),
        ("42P03", bind(name="twice", portal="p") * 2),
        ("42601", parse("SELECT 1; SELECT 2")),
        ("08P01", bind(b"1", name="twice")),
        ("08P01", bind(name="twice", results=[0, 1])),
        ("08P01", message("B", b"\0")),
        ("22P03", parse("SELECT $1", oids=[23]), bind(b"\0", formats=[1])),
        ("22021", parse("SELECT $1"), bind(b"a\0b")),
        ("55000", run("INSERT INTO s VALUES (4)"), execute()),
    ]:
        assert wire.ask(*messages, run("SELECT 1"), query("SELECT 1"), SYNC).endswith("EZ")
        assert wire.error["C"] == code


def test_deallocate_and_stale_statements(wire):
    names = "one", 'T"wo', "three"
    assert wire.ask(*(parse("SELECT * FROM s", name) for name in names), SYNC) == "111Z"
    wire.ask(query('DEALLOCATE /* three */ ONE; DEALLOCATE PREPARE "T""wo" -- three'))
    answers = [wire.ask(describe("S", name), SYNC) for name in names]
    assert answers == ["EZ", "EZ", "tTZ"]
    wire.ask(query("DROP STREAM s; CREATE STREAM s (v TEXT) WITH (retain = '1 hour')"))
    assert wire.ask(bind(name="three"), SYNC) == "EZ"
    assert wire.error["C"] == "0A000"
    wire.ask(query("DEALLOCATE ALL"))
    assert wire.ask(parse("SELECT 1", "three"), SYNC) == "1Z"


def test_appends_wait_for_sync_and_other_changes_do_not(server, wire):
    assert wire.ask(run("INSERT INTO s VALUES (1)"), FLUSH, until="C") == "12C"
    assert server.rows("SELECT v FROM s") == []
    assert wire.ask(run("INSERT INTO s VALUES (1 / 0)"), until="E").endswith("E")
    assert wire.ask(SYNC) == "Z"
    assert wire.ask(run("INSERT INTO s VALUES (2)"), SYNC) == "12CZ"
    assert server.rows("SELECT v FROM s") == [(2,)]

    assert wire.ask(run("CREATE TABLE t (k BIGINT)"), FLUSH, until="C") == "12C"
    server.sql("INSERT INTO t VALUES (1)")
    assert wire.ask(run("INSERT INTO t VALUES (2)"), FLUSH, until="C") == "12C"
    assert server.rows("INSERT INTO t VALUES (3); SELECT sum(k) FROM t") == [(6,)]


def test_a_slow_copy_into_a_table_keeps_nobody_waiting(serve):
    server = serve("--max-body-size", "1KiB", "--client-timeout", "500ms")
    server.sql("CREATE TABLE t (k BIGINT)")
    row, done = message("d", b"1\n"), message("c")
    with Wire(server) as wire:
        assert wire.ask(query("COPY t FROM STDIN"), row, until="G") == "G"
        assert server.rows("INSERT INTO t VALUES (10); SELECT sum(k) FROM t") == [(10,)]
        assert (wire.ask(row * 999, done), wire.tags) == ("CZ", ["COPY 1000"])

        assert wire.ask(query("TRUNCATE t; COPY t FROM STDIN"), row, until="G") == "CG"
        assert server.rows("INSERT INTO t VALUES (10); SELECT sum(k) FROM t") == [(1020,)]
        assert (wire.take(), wire.error["C"]) == ("E.", "08006")


@pytest.mark.threaded
def test_paging_through_a_subscription(server, wire):
    server.append("s", [{"v": 1}, {"v": 2}, {"v": 3}])
    assert wire.ask(parse("SUBSCRIBE s"), bind(), execute(limit=2), FLUSH, until="s") == "12DDs"
    assert wire.ask(execute(limit=2), FLUSH, until="D") == "D"
    server.append("s", [{"v": 4}])
    assert (wire.take("s"), wire.rows) == ("Ds", [[b"4"]])
    assert wire.ask(SYNC) == "Z"


@pytest.mark.threaded
def test_cancelling_needs_the_key(server, wire):
    server.append("s", [{"v": 1}])
    assert wire.ask(query("COPY (SUBSCRIBE s) TO STDOUT"), until="d") == "Hd"
    cancel(server, wire.key[:7] + bytes([wire.key[7] ^ 1]))
    server.append("s", [{"v": 2}])
    assert (wire.take("d"), wire.bodies("d")) == ("d", [b"2\n"])
    cancel(server, wire.key)
    assert (wire.take(), wire.error["C"]) == ("EZ", "57014")

    cancel(server, wire.key)  # with nothing running, it is forgotten
    assert wire.ask(query("SELECT 1")) == "TDCZ"


def test_a_copy_that_fails_adds_nothing(server, wire):
    start, done = query("COPY s FROM STDIN"), message("c")
    assert wire.ask(start, message("d", b"1\n"), message("f", string("tired"))) == "GEZ"
    assert wire.error["C"] == "57014"
    assert "tired" in wire.error["M"]
    assert wire.ask(start, message("d", b"1\nx\n"), message("d", b"2\n"), done) == "GEZ"
    assert wire.error["C"] == "22P02"

    header = b"PGCOPY\n\xff\r\n\0" + bytes(8)
    row = struct.pack("!hiq", 1, 8, 7)
    binary = query("COPY s FROM STDIN (FORMAT binary)")
    for data in b"", b"1\n", header + row[:-1], header + b"\0\2", header + b"\xff\xff" + row:
        assert wire.ask(binary, message("d", data), done) == "GEZ"
        assert wire.error["C"] == "22P04"
    assert server.rows("SELECT v FROM s") == []

    pieces = [message("d", bytes([byte])) for byte in header + row + b"\xff\xff"]
    assert wire.ask(binary, *pieces, done) == "GCZ"
    extended = run("COPY s FROM STDIN"), SYNC, message("d", b"1"), message("d", b"2\n"), done, SYNC
    assert (wire.ask(*extended), wire.tags) == ("12GCZ", ["COPY 1"])
    assert wire.ask(start, message("d", b"3\n"), query("SELECT 1")) == "GE."
    assert server.rows("SELECT v FROM s") == [(7,), (12,)]


def test_limits_on_sizes_and_counts(serve):
    server = serve("--max-body-size", "64KiB", "--max-connections", "2")
    with Wire(server) as wire:
        many = [parse("SELECT 1", f"q{number}") for number in range(1025)]
        assert wire.ask(parse("SELECT 1"), *many, SYNC) == "1" * 1025 + "EZ"
        assert wire.error["C"] == "54000"
        portals = [bind(name="q0", portal=f"p{number}") for number in range(65)]
        assert wire.ask(*portals, SYNC) == "2" * 64 + "EZ"
        assert wire.error["C"] == "54000"

        with Wire(server) as second:
            assert refusal(server, startup(user="ann")) == "53300"
            assert second.ask(b"Q" + struct.pack("!i", 65541)) == "E."
            assert "longer than 64 KiB" in second.error["M"]


def test_limits_on_time(serve):
    server = serve("--idle-timeout", "700ms", "--client-timeout", "500ms")
    with Wire(server, log_in=False) as silent, Wire(server) as idle, Wire(server) as halting:
        halting.send(query("SELECT 1")[:-1])
        assert (silent.take(), silent.error["C"]) == ("E.", "08006")
        assert (idle.take(), idle.error["C"]) == ("E.", "57P05")
        assert (halting.take(), halting.error["C"]) == ("E.", "08006")


def is_admitted(server):
    with Wire(server, log_in=False) as wire:
        return wire.ask(startup(user="ann")).endswith("Z")


def test_a_client_that_vanishes_or_does_not_read_frees_its_place(serve):
    server = serve("--max-connections", "1", "--client-timeout", "500ms")
    with Wire(server) as wire:
        assert wire.ask(query(f"{STREAM}; SUBSCRIBE s"), until="T") == "CT"
    eventually(lambda: is_admitted(server))

    server.restart()
    with Wire(server) as wire:
        wire.send(query("SELECT repeat('x', 1000000);" * 100))
        eventually(lambda: is_admitted(server))


def test_stopping_tells_the_clients(server, wire):
    with Wire(server) as idle:
        assert wire.ask(query("SUBSCRIBE s"), until="T") == "T"
        server.stop()
        for client in wire, idle:
            assert (client.take(), client.error["C"]) == ("E.", "57P01")
