"""`weir serve`: its options, its listeners, --init, and stopping."""

import signal
import socket
import subprocess

import pytest

from harness import PROGRAM, Weir

LOOPBACK = ("--pg", "127.0.0.1:0", "--http", "127.0.0.1:0")
INIT = """-- The network.
CREATE STREAM s (v BIGINT) WITH (retain = '1 hour');
CREATE MATERIALIZED VIEW large AS SELECT count(*) AS n FROM s WHERE v > ${least};
INSERT INTO s VALUES (1), (20);
"""


@pytest.fixture
def refusal(tmp_path):
    def start(*args, status=2):
        command = ["serve", "--state", "state", *LOOPBACK, *args]
        return Weir(tmp_path).command(*command, status=status).stderr

    return start


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--htp", "off"], "Did you mean --http?"),
        (["--rejects", "x"], "'weir serve --help' lists them"),
        (["--init"], "--init needs a value"),
        (["--pg", "off", "--http=off"], "both off"),
        (["--pg", "127.0.0.1"], "--pg must be HOST:PORT or off"),
        (["--http", "127.0.0.1:65536"], "--http must be HOST:PORT or off"),
        (["--tls-key", "k"], "go together"),
        (["--tls-cert", "c", "--tls-key", "k"], "certificate 'c': No such file"),
        (["--max-connections", "0"], "at least 1"),
        (["--max-body-size", "1x"], "must be a size"),
        (["--idle-timeout", "5"], "must be a duration"),
        (["--allow-origin", "*"], "must be like https://"),
        (["--threads", "many"], "--threads must be"),
        (["--init", "missing.sql"], "cannot read 'missing.sql'"),
    ],
)
def test_bad_options(refusal, args, message):
    assert message in refusal(*args)


def test_help_and_the_required_option(tmp_path):
    weir = Weir(tmp_path)
    assert "needs --state DIR" in weir.command("serve", status=2).stderr
    assert weir.command("serve", "-h").stdout == weir.command("help", "serve").stdout
    assert "--max-connections" in weir.command("help", "serve").stdout


def test_the_library_needs_no_network_libraries():
    command = ["readelf", "--dynamic", PROGRAM.with_name("libweir.so")]
    needed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "libzstd" in needed
    assert not any(name in needed for name in ("libssl", "libcrypto", "libevent"))


def test_a_listener_can_be_off(serve):
    server = serve("--pg", "off")
    assert server.ready_line == f"weir is ready: http://127.0.0.1:{server.http_port}\n"
    server.restart("--http", "off")
    assert server.ready_line == f"weir is ready: postgresql://127.0.0.1:{server.pg_port}\n"


def test_an_address_in_use(refusal, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert f"cannot listen on {address}" in refusal("--http", address, status=1)
    assert not (tmp_path / "state").exists()


def test_a_folder_in_use(server, refusal):
    assert "state" in refusal(status=1)
    assert server.rows("SELECT 1") == [(1,)]


@pytest.mark.parametrize("option", ["--pg", "--http"])
def test_only_loopback_until_there_is_a_user(refusal, option):
    assert "is not a loopback address, and there is no user" in refusal(option, "0.0.0.0:0")


@pytest.mark.threaded
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_stopping_with_clients_of_every_kind(server, number):
    server.sql("CREATE STREAM s (v BIGINT) WITH (retain = '1 hour'); INSERT INTO s VALUES (1)")
    with (
        server.wire() as idle,
        server.wire() as sending,
        socket.create_connection(("127.0.0.1", server.pg_port)),
        server.subscribe("SELECT v FROM s WHERE v > 1") as events,
    ):
        sending.send("POST /v1/streams/s HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n")
        sending.send('Expect: 100-continue\r\n\r\n{"v":2}\n')
        assert sending.reply().status == 100
        server.stop(number)
        kind, data = events.next()
        assert (kind, data["error"]["code"]) == ("error", "57P01")
        assert sending.reply().status == 503
        assert idle.rest() == b""
    server.restart("--http", f"127.0.0.1:{server.http_port}")
    assert server.rows("SELECT v FROM s") == [(1,)]


def test_the_same_command_line_always_works(serve, tmp_path):
    script = tmp_path / "init.sql"
    script.write_text(INIT)
    server = serve("--init", script, "--set", "least=10")
    server.sql("INSERT INTO s VALUES (5), (30)")
    server.kill()
    script.write_text(INIT + "CREATE VIEW doubled AS SELECT v * 2 AS w FROM s")
    server.restart()
    assert server.rows("SELECT n FROM large") == [(2,)]
    assert server.rows("SELECT sum(w) FROM doubled") == [(112,)]
    assert "names that exist: 2; statements other than CREATE, not run: 1" in server.log


def test_a_script_that_fails_leaves_the_database_new(refusal, serve, tmp_path):
    script = tmp_path / "init.sql"
    script.write_text(INIT + "CREATE VIEW bad AS SELECT w FROM s")
    assert "init.sql, in the statement at line 5" in refusal("--init", script, "--set", "least=0")
    script.write_text(INIT)
    assert serve("--init", script, "--set", "least=0").rows("SELECT n FROM large") == [(2,)]
