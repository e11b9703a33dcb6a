"""The `server` and `serve` fixtures. serving.py describes what a server can do."""

import subprocess
from contextlib import ExitStack

import pytest

pytest.register_assert_rewrite("serving")

from serving import Server  # noqa: E402 (after the line above, which improves its failures)


@pytest.fixture
def serve(tmp_path):
    """Starts a server: serve("--files", "."). Takes `state`, and the options of Popen."""
    with ExitStack() as cleanup:

        def start(*args, **options):
            server = Server(tmp_path, args, **options)
            cleanup.callback(lambda: server.process and server.stop())
            server.start()
            return server

        yield start


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """The paths of a certificate for localhost and 127.0.0.1, and of its key."""
    folder = tmp_path_factory.mktemp("tls")
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
        " -subj /CN=localhost -addext subjectAltName=DNS:localhost,IP:127.0.0.1"
        " -out cert.pem -keyout key.pem"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder / "cert.pem", folder / "key.pem"
