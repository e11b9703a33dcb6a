"""Runs the program named by $WEIR (default: build/weir) in a folder, as a user would.

    def test_sum(weir):
        weir.write("in.csv", "k,v\\na,1\\na,2\\n")
        assert weir.rows("SELECT k, sum(v) FROM 'in.csv' GROUP BY k") == [("a", "3")]
        assert "Did you mean" in weir.run("SELECT kk FROM 'in.csv'", status=2).stderr

Cells are text as Weir wrote it, and NULL is None. Every run fails the test on a sanitizer report
or an unexpected exit status, and restarts.py repeats it through a checkpoint.
"""

from __future__ import annotations

import json
import os
import re
import select
import subprocess
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

Row = tuple[str | None, ...]

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = Path(os.environ.get("WEIR", ROOT / "build" / "weir")).resolve()
IS_SANITIZED = PROGRAM.is_file() and bool(re.search(rb"__[at]san_init", PROGRAM.read_bytes()))
PATIENCE_S = 60.0  # only a hang takes this long
REJECTS = ".rejects"
CELL = re.compile(r'("[^"]*(?:""[^"]*)*"|[^,\n"]*)([,\n])|(.+)', re.DOTALL)
SANITIZER = re.compile(r"(?:ERROR|WARNING|FATAL): \w+Sanitizer|\.[ch]:\d+:\d+: runtime error")


def scaled(size: int) -> int:
    """For an input that is large only to test size or memory, as the release build does."""
    return size // 4 if IS_SANITIZED else size


def parse_csv(text: str) -> list[Row]:
    """Unlike the csv module, this keeps NULL (an empty cell) apart from empty text."""
    assert text[-1:] in ("", "\n"), f"the last line has no line end: {text[-60:]!r}"
    if '"' not in text:
        lines = (line.split(",") for line in text.split("\n")[:-1])
        return [tuple([x or None for x in cells] if "" in cells else cells) for cells in lines]
    rows: list[Row] = []
    row: list[str | None] = []
    for cell, end, rest in CELL.findall(text):
        assert not rest, f"not CSV at: {rest[:60]!r}"
        row.append(cell[1:-1].replace('""', '"') if '"' in cell else cell or None)
        if end == "\n":
            rows.append(tuple(row))
            row = []
    return rows


def as_bytes(data: str | bytes) -> bytes:
    return data.encode() if isinstance(data, str) else data


class Outcome(NamedTuple):
    status: int
    stdout: bytes
    stderr: bytes


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str
    rejects: list[dict[str, Any]] = field(default_factory=list)

    @property
    def header(self) -> Row:
        return parse_csv(self.stdout)[0]

    @property
    def rows(self) -> list[Row]:
        """Standard output as CSV, without its header."""
        return parse_csv(self.stdout)[1:]

    @property
    def objects(self) -> list[Any]:
        """Standard output as JSON Lines."""
        return [json.loads(line) for line in self.stdout.split("\n")[:-1]]

    @property
    def reasons(self) -> dict[str, int]:
        """How many rows were refused for each reason."""
        return dict(Counter(reject["reason"] for reject in self.rejects))


class Weir:
    """The program and its working folder. `status` is the one expected; None allows any."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def write(self, name: str, data: str | bytes) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(as_bytes(data))
        return path

    def read(self, name: str) -> str:
        return (self.folder / name).read_bytes().decode()

    def command(
        self,
        *args: object,
        stdin: str | bytes = b"",
        status: int | None = 0,
        env: dict[str, str] | None = None,
    ) -> Result:
        """Runs `weir ARGS`, with `stdin` on a pipe and `env` added to the environment."""
        (self.folder / REJECTS).unlink(missing_ok=True)
        return self.result(*self.execute(list(map(str, args)), as_bytes(stdin), env or {}), status)

    def execute(self, args: list[str], stdin: bytes | BinaryIO, env: dict[str, str]) -> Outcome:
        done = subprocess.run(
            [PROGRAM, *args],
            cwd=self.folder,
            capture_output=True,
            timeout=PATIENCE_S,
            env=os.environ | env if env else None,
            check=False,
            **{"input" if isinstance(stdin, bytes) else "stdin": stdin},
        )
        return Outcome(done.returncode, done.stdout, done.stderr)

    def run(self, sql: str, *args: object, **options: Any) -> Result:
        """Runs a script and collects its rejects. Takes the options of command()."""
        return self.command("run", "-c", sql, "--rejects", REJECTS, *args, **options)

    def rows(self, sql: str, *args: object, **options: Any) -> list[Row]:
        return self.run(sql, *args, **options).rows

    def explain(self, sql: str, *args: object, **options: Any) -> str:
        return self.command("explain", "-c", sql, *args, **options).stdout

    def start(self, *args: object) -> Live:
        """Starts `weir ARGS` between pipes. Use it in a `with` statement."""
        return Live(self, args)

    def live(self, sql: str, *args: object) -> Live:
        return self.start("run", "-c", sql, "--rejects", REJECTS, *args)

    @staticmethod
    def check_sanitizer(stderr: bytes) -> None:
        """Their own exit status is 1, or 0, so only the report tells."""
        messages = stderr.decode(errors="replace")
        assert not SANITIZER.search(messages), messages

    def result(self, status: int, stdout: bytes, stderr: bytes, expected: int | None) -> Result:
        messages = stderr.decode(errors="replace")
        self.check_sanitizer(stderr)
        assert expected in (None, status), f"exit status {status}, not {expected}:\n{messages}"
        log = self.folder / REJECTS
        rejects = [json.loads(x) for x in log.read_bytes().splitlines()] if log.exists() else []
        return Result(status, stdout.decode(), messages, rejects)


class Live:
    """A dialogue with a running Weir.

    with weir.live("SELECT v FROM stdin WHERE v > 1") as live:
        live.send("v", "1", "2")
        assert live.receive(2) == ["v", "2"]
        assert live.finish().stdout == ""
    """

    def __init__(self, weir: Weir, args: tuple[object, ...]) -> None:
        self.weir = weir
        self.pending = b""
        self.errors = tempfile.TemporaryFile()  # noqa: SIM115 (closed by __exit__)
        self.process = subprocess.Popen(
            [PROGRAM, *map(str, args)],
            cwd=weir.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.errors,
            bufsize=0,
        )

    def __enter__(self) -> Live:
        return self

    def __exit__(self, *exception: object) -> None:
        with self.errors, self.process:
            self.process.kill()
            self.process.wait()
            assert not SANITIZER.search(self.stderr), self.stderr

    @property
    def stderr(self) -> str:
        return self.read_errors().decode(errors="replace")

    def read_errors(self) -> bytes:
        return os.pread(self.errors.fileno(), 1 << 24, 0)

    def send(self, *lines: str, end: str = "\n") -> None:
        self.process.stdin.write("".join(line + end for line in lines).encode())

    def read_some(self, wait_s: float) -> bool:
        """Says whether any output came in that time."""
        if not select.select([self.process.stdout], [], [], max(wait_s, 0))[0]:
            return False
        data = self.process.stdout.read(1 << 16)
        self.pending += data
        return bool(data)

    def receive(self, count: int = 1) -> list[str]:
        """Waits for the next lines of output. A CSV header is a line too."""
        deadline = time.monotonic() + PATIENCE_S
        while self.pending.count(b"\n") < count:
            came = self.read_some(deadline - time.monotonic())
            assert came, f"expected {count} lines, got {self.pending!r}\n{self.stderr}"
        *lines, self.pending = self.pending.split(b"\n", count)
        return [line.decode() for line in lines]

    def is_silent(self, for_s: float = 0.3) -> bool:
        return not self.pending and not self.read_some(for_s)

    def signal(self, number: int) -> None:
        self.process.send_signal(number)

    def close_input(self) -> None:
        self.process.stdin.close()

    def close_output(self) -> None:
        self.process.stdout.close()

    def wait(self, status: int | None = 0) -> Result:
        """Waits for the exit. The result holds the output that receive() has not taken."""
        while not self.process.stdout.closed and self.read_some(PATIENCE_S):
            pass
        self.process.wait(PATIENCE_S)
        return self.weir.result(self.process.returncode, self.pending, self.read_errors(), status)

    def finish(self, status: int | None = 0) -> Result:
        """Ends the input, then waits."""
        self.close_input()
        return self.wait(status)
