"""SCRAM-SHA-256, against libpq's."""

import base64

import psycopg
import pytest

from wire import Wire, connect, message, query, startup, string, value


def create_users(server, **passwords):
    with connect(server, autocommit=True) as connection:
        statements = [f"CREATE USER {k} PASSWORD '{v}' ROLE admin" for k, v in passwords.items()]
        connection.execute(";".join(statements))


def first_step(text, mechanism="SCRAM-SHA-256"):
    return message("p", string(mechanism) + value(text.encode()))


def test_passwords(server):
    # SASLprep maps the second, and refuses the others, which are then used as they are.
    passwords = {"ann": "secret", "bob": "Ⅸ\u00a0a\u00adb", "cy": "ª\u0627", "di": "ª\U0001f600"}
    create_users(server, **passwords)
    for user, password in [*passwords.items(), ("bob", "IX ab")]:
        connect(server, user=user, password=password).close()
    for user in "ann", "nobody":
        with pytest.raises(psycopg.OperationalError, match=f"authentication failed .* '{user}'"):
            connect(server, user=user, password="wrong")

    with connect(server, password="secret", autocommit=True) as connection:
        verifier = connection.pgconn.encrypt_password(b"new", b"bob", b"scram-sha-256").decode()
        connection.execute(f"ALTER USER bob PASSWORD '{verifier}'")
    server.restart()
    connect(server, user="bob", password="new").close()
    for path in filter(lambda path: path.is_file(), server.state.rglob("*")):
        assert b"secret" not in path.read_bytes()


def test_an_unknown_user_looks_like_a_known_one(server):
    create_users(server, ann="secret")

    def challenge(user):
        with Wire(server, log_in=False) as wire:
            wire.ask(startup(user=user), until="R")
            wire.ask(first_step("n,,n=,r=abc"), until="R")
            nonce, salt, iterations = wire.bodies("R")[0][4:].split(b",")
            proof = base64.b64encode(bytes(32))
            assert wire.ask(message("p", b"c=biws,%b,p=%b" % (nonce, proof))) == "E."
            assert (wire.error["C"], len(salt), iterations) == ("28P01", 26, b"i=4096")
            return salt

    assert challenge("ann") != challenge("bob") == challenge("bob") != challenge("cy")


def test_nothing_else_is_taken_for_a_login(server):
    create_users(server, ann="secret")
    stale = message("p", b"c=biws,r=abc,p=" + base64.b64encode(bytes(32)))
    for code, sent in [
        ("08P01", query("SELECT 1")),
        ("08P01", message("p", string("secret"))),
        ("08P01", message("p", bytes(10001))),
        ("08P01", first_step("n,a=bob,n=,r=abc")),
        ("08P01", first_step("p=tls-server-end-point,,n=,r=abc", "SCRAM-SHA-256-PLUS")),
        ("08P01", first_step("n,,n=,r=abc") + message("p")),
        ("28000", first_step("n,,n=,r=abc") + stale),
    ]:
        with Wire(server, log_in=False) as wire:
            assert wire.ask(startup(user="ann"), sent) in ("RE.", "RRE.")
            assert wire.error["C"] == code


def test_channel_binding(serve, certificate):
    server = serve("--tls-cert", certificate[0], "--tls-key", certificate[1])
    create_users(server, ann="secret")
    trust = {"sslmode": "verify-full", "sslrootcert": certificate[0], "password": "secret"}
    for binding in "require", "disable":
        with connect(server, channel_binding=binding, **trust) as connection:
            assert connection.execute("SELECT 1").fetchall() == [(1,)]

    with Wire(server, log_in=False) as wire:
        wire.start_tls(certificate[0])
        assert wire.ask(startup(user="ann"), first_step("y,,n=,r=abc")) == "RE."
        assert wire.error["C"] == "28000"
