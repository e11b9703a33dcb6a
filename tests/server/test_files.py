"""What a client's SQL can reach: files under --files, and no environment or secret."""

import pytest

from serving import eventually

DENIED = "42501"


@pytest.fixture
def folders(tmp_path):
    for name in ("files/in", "files-too", "private"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "files/in/a.csv").write_text("v\n1\n")
    (tmp_path / "files-too/b.csv").write_text("v\nhidden\n")
    (tmp_path / "private/c.csv").write_text("v\nhidden\n")
    return tmp_path


def test_without_a_folder_no_file_is_reached(folders, server):
    for statement in (
        "SELECT * FROM 'files/in/a.csv'",
        "CREATE TABLE t WITH (path = 'files/in/a.csv')",
        "CREATE SINK k WITH (path = 'out.csv') AS SELECT 1",
    ):
        error = server.error(statement)
        assert error["code"] == DENIED
        assert "--files" in error["hint"]
    assert not (folders / "out.csv").exists()


def test_paths_start_from_the_folder(folders, serve):
    server = serve("--files", "files")
    for path in ("in/a.csv", "./in/a.csv", "**/*.csv", folders / "files/in/a.csv"):
        assert server.rows(f"SELECT * FROM '{path}'") == [(1,)]
    server.sql("CREATE SINK k WITH (path = 'out.csv') AS SELECT v + 1 AS w FROM 'in/a.csv'")
    out = folders / "files/out.csv"
    eventually(lambda: out.exists() and out.read_text() == "w\n2\n")


def test_no_path_leads_out_of_it(folders, serve):
    (folders / "files/door").symlink_to("../private")
    (folders / "files/in/link.csv").symlink_to("../../private/c.csv")
    (folders / "files/nowhere.csv").symlink_to("../private/new.csv")
    server = serve("--files", "files")
    outside = [
        "-",
        "../private/c.csv",
        "in/../../private/c.csv",
        "missing/../../private/c.csv",
        ".*/private/c.csv",
        ".[.]/private/c.csv",
        "{..,in}/private/c.csv",
        "\\.\\./private/c.csv",
        "door/c.csv",
        "door/missing.csv",
        "in/link.csv",
        "nowhere.csv",
        folders / "private/c.csv",
        folders / "files-too/b.csv",
    ]
    for path in [*outside, "in/*.csv", "*/c.csv"]:
        for statement in (f"SELECT * FROM '{path}'", f"CREATE TABLE t WITH (path = '{path}')"):
            assert server.error(statement)["code"] == DENIED, statement
    for path in outside:
        statement = f"CREATE SINK k WITH (path = '{path}') AS SELECT 1"
        assert server.error(statement)["code"] == DENIED, statement
    assert [file.name for file in (folders / "private").iterdir()] == ["c.csv"]
    assert (folders / "private/c.csv").read_text() == "v\nhidden\n"


def test_the_first_script_may_reach_anything_and_clients_only_its_names(folders, serve):
    (folders / "init.sql").write_text(
        "CREATE TABLE t WITH (path = ${place}); CREATE VIEW v AS SELECT * FROM 'private/c.csv';"
    )
    server = serve("--init", "init.sql", "--files", "files", "--set", "place=private/c.csv")
    for _ in range(2):
        assert server.rows("SELECT * FROM t UNION ALL SELECT * FROM v") == [("hidden",)] * 2
        error = server.error("SELECT * FROM v UNION ALL SELECT * FROM 'private/c.csv'")
        assert "files/private/c.csv" in error["message"]
        assert server.error("SELECT ${place}")["code"] == DENIED
        assert server.error("CREATE VIEW w AS SELECT ${PATH}")["code"] == DENIED
        server.restart()


def test_a_client_has_no_secrets(folders, serve):
    server = serve("--files", "files", "--secrets", "private")
    error = server.error("CREATE TABLE t WITH (path = secret('c.csv'))")
    assert error["code"] == DENIED
    assert "hidden" not in str(error)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--state", "files/state"], "overlap the state"),
        (["--state", "state", "--secrets", "files/in"], "overlap the secrets"),
    ],
)
def test_the_folder_holds_neither_state_nor_secrets(folders, weir, options, message):
    listeners = ["--pg", "127.0.0.1:0", "--http", "127.0.0.1:0"]
    result = weir.command("serve", "--files", "files", *listeners, *options, status=2)
    assert message in result.stderr
