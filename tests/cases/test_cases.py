"""Runs every case. README.md beside this file describes their format."""

import codecs
import contextlib
import fcntl
import re
import shlex
import termios
import time
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from harness import PATIENCE_S, REJECTS, Live, Result, Row, Weir, parse_csv
from tables import assert_same_rows, duckdb_table, fold, open_duckdb

SECTION = re.compile(r"^-- (\S+)((?: \S+)*) --\n", re.MULTILINE)
CHECKS = {"args", "exit", "stderr", "rejects", "state", "live", "oracle"}
PATHS = sorted(Path(__file__).parent.glob("*/*.case"))
SETTINGS = [
    pytest.param([], id="defaults"),
    pytest.param(["--threads", 1, "--batch-rows", 1], id="single-rows"),
    pytest.param(["--threads", 2, "--batch-rows", 3], id="threads", marks=pytest.mark.threaded),
]


@dataclass
class Case:
    files: dict[str, bytes] = field(default_factory=dict)
    checks: dict[str, str] = field(default_factory=dict)
    expects: list[tuple[list[str], str]] = field(default_factory=list)


def load(path: Path) -> Case:
    case = Case()
    parts = SECTION.split(path.read_text(encoding="utf-8").removesuffix("\n") + "\n")
    for name, after, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        words = after.split()
        assert name not in case.checks | case.files, f"two {name} sections"
        if name == "expect":
            assert all(word in ("ordered", "folded") or "." in word for word in words), words
            case.expects.append((words, body))
        elif name in CHECKS:
            assert not words
            case.checks[name] = body
        else:
            assert name == "stdin" or "." in name, f"unknown section {name}"
            assert words in ([], ["escaped"])
            data = body.encode()
            case.files[name] = codecs.escape_decode(data.replace(b"\n", b""))[0] if words else data
    assert case.expects or case.checks.keys() & {"exit", "live", "state"}, "it checks nothing"
    return case


def lay_out(path: Path, weir: Weir) -> Case:
    case = load(path)
    for name, data in case.files.items():
        weir.write(name, data)
    return case


def assert_table(got: list[Row], words: list[str], body: str) -> None:
    want = parse_csv(body)
    assert got[:1] == want[:1]
    assert_same_rows(got[1:], want[1:], "ordered" in words)


def wait_until_read(live: Live) -> None:
    """Silence proves nothing while the program has yet to read its input."""
    pipe, deadline = live.process.stdin, time.monotonic() + PATIENCE_S
    while not pipe.closed and any(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4))):
        if live.process.poll() is not None:
            return
        assert time.monotonic() < deadline, "the input was not read"
        time.sleep(0.01)


def converse(live: Live, dialogue: str, status: int) -> Result:
    """Feeds standard input a line at a time, and checks what comes out before it closes."""
    lines: list[str] = []  # starts with the header, which may come at any time before a row
    for step in re.findall(r"(?:< .*\n)+|.+\n", dialogue):
        if step.startswith("> "):
            with contextlib.suppress(BrokenPipeError):  # it may have ended rightly, as after LIMIT
                live.send(step[2:-1])
        elif step.startswith("< "):
            want = parse_csv(re.sub(r"(?m)^< ", "", step))
            lines += live.receive(len(want) + (not lines))
            assert_same_rows(parse_csv("\n".join(lines[-len(want) :]) + "\n"), want)
        elif step == ".\n":
            wait_until_read(live)
            if not lines and not live.is_silent():
                lines += live.receive()
            assert live.is_silent(), f"{live.pending!r} came before it was due"
        else:
            assert step == "close\n"
            live.close_input()
    result = live.finish(status)
    assert result.stdout.count("\n") <= (not lines), f"{result.stdout!r} came at the end"
    result.stdout = "".join(line + "\n" for line in lines) + result.stdout
    return result


def name_of(path: Path) -> str:
    return f"{path.parent.name}/{path.stem}"


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("path", PATHS, ids=name_of)
def test_case(weir, path, setting):
    case = lay_out(path, weir)
    checks = case.checks
    if "state" in checks:
        plan = weir.command("explain", "query.sql").stdout
        assert plan.strip().splitlines()[-1] == f"state: {checks['state'].strip()}"
        if not (case.expects or checks.keys() & {"live", "exit", "stderr", "rejects"}):
            return

    args = ["run", "query.sql", "--rejects", REJECTS, *setting]
    args += shlex.split(checks.get("args", ""))
    status = int(checks.get("exit", "0"))
    if "live" in checks:
        with weir.start(*args) as live:
            result = converse(live, checks["live"], status)
    else:
        result = weir.command(*args, stdin=case.files.get("stdin", b""), status=status)

    for pattern in checks.get("stderr", "").splitlines():
        assert re.search(pattern, result.stderr, re.IGNORECASE)
    for words, body in case.expects:
        name = next((word for word in words if "." in word), None)
        got = parse_csv(weir.read(name) if name else result.stdout)
        assert_table(fold(got) if "folded" in words else got, words, body)
    if status == 0 or "rejects" in checks:
        for reject in result.rejects:
            assert reject.keys() >= {"source", "line", "reason", "detail", "row"}
        pairs = filter(None, map(str.split, checks.get("rejects", "").splitlines()))
        assert result.reasons == {reason: int(count) for reason, count in pairs}


@pytest.mark.parametrize(
    "path", [x for x in PATHS if b"-- oracle --" in x.read_bytes()], ids=name_of
)
def test_expected_rows_are_the_batch_answer(weir, path):
    case = lay_out(path, weir)
    with open_duckdb() as database:
        database.execute("SET file_search_path = ?", [str(weir.folder)])
        assert_table(duckdb_table(database, case.checks["oracle"]), *case.expects[0])
