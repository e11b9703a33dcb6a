"""The state folder: `weir state`, and what a run refuses. tests/unit/test_folder.c damages every
byte; here a sample shows what a user sees."""

import ctypes
import ctypes.util
import json
import os
import random
import shutil

import pytest

from harness import ROOT

STREAM = "CREATE STREAM s (ts BIGINT, k TEXT, WATERMARK FOR ts SLACK 2) WITH ({});"
SINK = """CREATE SINK counts WITH (path = 'out.csv') AS
    SELECT window_end, k, count(*) AS n FROM s [RANGE 10 SLIDE 10] GROUP BY k"""
JOB = STREAM.format("path = 'in.csv'") + SINK
ROWS = "ts,k\n" + "".join(f"{ts},{'abc'[ts % 3]}\n" for ts in [*range(14), 1, *range(14, 30)])


def run(weir, *args, sql=JOB, state="st", **options):
    return weir.command("run", "-c", sql, "--state", state, *args, **options)


def shown(weir):
    return json.loads(weir.command("state", "st", "-f", "json").stdout)


def snapshot(weir):
    files = (path for path in weir.folder.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def refusal(weir):
    """What both commands say. Neither may touch the folder or the output."""
    before = snapshot(weir)
    message = weir.command("state", "st", status=1).stderr
    assert run(weir, status=1).stderr == message
    assert snapshot(weir) == before
    return message


def with_checksum(data):
    xxh3 = ctypes.CDLL(ctypes.util.find_library("xxhash")).XXH3_64bits
    xxh3.restype = ctypes.c_uint64
    return data + xxh3(data, ctypes.c_size_t(len(data))).to_bytes(8, "little")


@pytest.fixture
def stopped(weir):
    """The folder of a job that broke off, with output past its checkpoint that a run would cut."""
    weir.write("in.csv", ROWS)
    run(weir, "--checkpoint-every", "6 rows", "--stop-after", 17)
    weir.write("out.csv", weir.read("out.csv") + "20,a,")
    return weir.folder / "st"


def test_state_shows_each_node(weir, stopped):
    state = shown(weir)
    assert (state["format_version"], state["run"]) == (1, "stopped")
    assert weir.command("--version").stdout == f"weir {state['written_by']}\n"
    assert state["checkpoint"] >= 3
    assert state["file_bytes"] == sum(path.stat().st_size for path in stopped.iterdir())
    nodes = {node["role"]: node for node in state["operators"]}
    assert nodes["source"]["rows_in"] == 17
    assert "in.csv" in nodes["source"]["position"]
    assert nodes["stateful"]["entries"] == 3
    assert nodes["sink"]["position"] == f"'out.csv': {len(weir.read('out.csv')) - 5} bytes"
    assert nodes["rejects"]["rejected"]["late"] == 1
    planned = json.loads(weir.explain(JOB, "-f", "json"))["operators"]
    assert [node["id"] for node in state["operators"][:-1]] == [node["id"] for node in planned]

    text = weir.command("state", "st").stdout
    for part in ["can be resumed", "Format version 1", "3 entries", "1 late", "'out.csv'"]:
        assert part in text
    run(weir)
    assert shown(weir)["run"] == "finished"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "needs a folder"),
        ("nowhere", "'nowhere': No such file"),
        ("file", "'file': Not a directory"),
        (".", "there is no checkpoint in '.'"),
        (". -f csv", "text or json"),
        (". more", "one argument too many"),
    ],
)
def test_state_needs_a_checkpoint(weir, words, message):
    weir.write("file", "")
    assert message in weir.command("state", *words.split(), status=2).stderr
    assert [path.name for path in weir.folder.iterdir()] == ["file"]


@pytest.mark.parametrize("name", ["checkpoint", "log-1.weir"])
def test_a_changed_short_or_missing_file_is_damage(weir, stopped, name):
    path = stopped / name
    sound = path.read_bytes()
    places = [0, 8, len(sound) - 1, *random.Random(1).sample(range(len(sound)), 3)]
    flipped = [sound[:at] + bytes([sound[at] ^ 4]) + sound[at + 1 :] for at in places]
    for data in [*flipped, b"", sound[:9], sound[:-1]]:
        path.write_bytes(data)
        assert f"the state in 'st' is damaged: '{name}'" in refusal(weir)
    path.unlink()
    assert f"is damaged: '{name}' is missing" in refusal(weir)


def test_a_vast_manifest_is_not_blamed_on_the_memory_limit(weir, stopped):
    os.truncate(stopped / "checkpoint", 1 << 32)
    message = run(weir, "--memory-limit", "64MiB", status=1).stderr
    assert "is damaged: 'checkpoint' is far too large" in message


def test_the_log_of_another_job_is_damage(weir, stopped):
    weir.write("in.csv", ROWS.replace("a", "z"))
    (weir.folder / "out.csv").unlink()
    run(weir, "--checkpoint-every", "6 rows", "--stop-after", 17, state="other")
    shutil.copy(weir.folder / "other" / "log-1.weir", stopped)
    assert "belongs to another checkpoint" in refusal(weir)


def test_a_newer_format_is_not_called_damage(weir, stopped):
    future = b"WEIRCKPT" + (7).to_bytes(8, "little") + b"\x0b9.1.0" + b"whatever it may hold"
    (stopped / "checkpoint").write_bytes(with_checksum(future))
    message = refusal(weir)
    assert "format version 7, which is newer than this Weir's version 1" in message
    assert "9.1.0" in message
    assert "damaged" not in message


def test_a_running_job_locks_its_folder_but_can_be_looked_at(weir):
    sql = STREAM.format("path = '-'") + "SELECT ts FROM s"
    with weir.start("run", "-c", sql, "--state", "st", "--checkpoint-every", "1 row") as live:
        live.send("ts,k", "1,a")
        assert live.receive(2) == ["ts", "1"]
        assert "'st' is locked" in run(weir, sql=sql, stdin=ROWS, status=1).stderr
        assert shown(weir)["run"] == "unfinished"
    assert run(weir, sql=sql, stdin="ts,k\n2,b\n").rows == [("2",)]


def test_a_crashs_debris_is_ignored_and_then_cleared(weir, stopped):
    with (stopped / "log-1.weir").open("ab") as log:
        log.write(b"torn" * 1000)
    for name in ["next.weir", "log-2.weir"]:
        (stopped / name).write_bytes(b"torn" * 1000)
    before = snapshot(weir)
    assert shown(weir)["run"] == "stopped"
    assert snapshot(weir) == before
    run(weir)
    assert shown(weir)["file_bytes"] == sum(path.stat().st_size for path in stopped.iterdir())
    assert weir.read("out.csv").count("\n") == 1 + 9


def test_other_files_in_the_folder_are_left_alone(weir):
    weir.write("in.csv", ROWS)
    for name in ["log-1", "checkpoint.tmp", "notes/today"]:
        weir.write(f"s[t]/{name}", name)
    before = snapshot(weir)
    run(weir, state="s[t]")
    assert before.items() <= snapshot(weir).items()
    (weir.folder / "s[t]" / "checkpoint").unlink()
    assert "'checkpoint' is missing" in run(weir, state="s[t]", status=1).stderr

    weir.write("st/checkpoint", 'model_checkpoint_path: "model"\n')
    assert "does not start as Weir's checkpoints do" in refusal(weir)


def test_a_link_among_the_debris_is_not_written_through(weir, stopped):
    weir.write("precious", "kept")
    for name in ["next.weir", "log-2.weir"]:
        (stopped / name).symlink_to("../precious")
    run(weir)
    assert weir.read("precious") == "kept"
    assert sorted(path.name for path in stopped.iterdir()) == ["checkpoint", "log-1.weir"]


def test_a_folder_that_cannot_be_written_is_refused_before_any_output_is_replaced(weir):
    weir.write("in.csv", ROWS)
    weir.write("out.csv", "yesterday's")
    (weir.folder / "st" / "next.weir").mkdir(parents=True)  # permissions would not stop root
    assert "'st/next.weir'" in run(weir, status=1).stderr
    assert (
        "the state folder 'in.csv': Not a directory" in run(weir, state="in.csv", status=1).stderr
    )
    assert weir.read("out.csv") == "yesterday's"


def test_the_folder_is_made_with_those_above_it(weir):
    weir.write("in.csv", ROWS)
    run(weir, state="jobs/counts/state/")
    assert "Its run finished" in weir.command("state", "jobs/counts/state").stdout


def test_the_format_page_links_every_operators_page():
    page = (ROOT / "docs" / "state-format.md").read_text()
    for path in (ROOT / "docs" / "state-format").iterdir():
        assert f"(state-format/{path.name})" in page
