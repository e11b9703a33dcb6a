"""Resumes the state folders that each version of the format has left in tests/fixtures.

A failure here means that users' folders would not open. Fix the program, never the fixture.
tests/unit/test_state_fixtures.c checks that the fixtures hold every kind of operator.
"""

import json
import re
import shutil

import pytest

from harness import ROOT
from restarts import contents, rows_of
from tables import assert_same_rows

FIXTURES = sorted((ROOT / "tests" / "fixtures").glob("state-v*/*/"))
ORDERED = {"sorted.csv", "in_time.csv", "limited.csv"}


def resume(weir, *args):
    weir.command("run", "job.sql", "--state", "state", "--rejects", "out/rejects.jsonl", *args)


def shown(weir):
    return json.loads(weir.command("state", "state", "-f", "json").stdout)


@pytest.mark.parametrize("threads", [[1], [2], pytest.param([5, 3], marks=pytest.mark.threaded)])
@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_an_old_folder_is_resumed(weir, fixture, threads):
    shutil.copytree(fixture, weir.folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    state = shown(weir)
    assert (f"state-v{state['format_version']}", state["run"]) == (fixture.parent.name, "stopped")
    for count in threads[:-1]:  # so that this version saves on top of the old one's entries
        resume(weir, "--threads", count, "--stop-after", 30 if fixture.name == "operators" else 1)
    resume(weir, "--threads", threads[-1])
    assert shown(weir)["run"] == "finished"

    names = sorted(path.name for path in (fixture / "expected").iterdir())
    assert sorted(path.name for path in (weir.folder / "out").iterdir()) == names
    for name in names:
        got, expected = (rows_of(contents(weir.folder / at / name)) for at in ["out", "expected"])
        print(name)  # pytest shows this on a failure
        assert_same_rows(got, expected, ordered=name in ORDERED)


def test_the_format_being_written_has_a_fixture(weir):
    weir.command("run", "-c", "SELECT 1", "--state", "state")
    assert f"state-v{shown(weir)['format_version']}" in [path.parent.name for path in FIXTURES]


def test_the_fixtures_hold_every_aggregate():
    table = (ROOT / "docs" / "aggregates.md").read_text().split("| Function |")[1].split("\n\n")[0]
    cells = [re.sub(r" or `\w+", "", row.split("|")[1]) for row in table.split("\n")[2:]]
    names = set(re.findall(r"`(\w+)\(", " ".join(cells)))
    scripts = "".join((fixture / "job.sql").read_text() for fixture in FIXTURES)
    assert len(names) > 15
    assert {name for name in names if not re.search(rf"\b{name}\(", scripts)} == set()


def test_no_stateful_operator_is_hidden_from_the_list_of_classes():
    """The unit test can name only those that are not static."""
    for path in (ROOT / "src").rglob("*.c"):
        for fields in re.findall(r"static const wr_op_class \w+ = (.*?);", path.read_text(), re.S):
            assert ".save" not in fields, path
