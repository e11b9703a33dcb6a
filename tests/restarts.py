"""Repeats each `weir run` of every test through a checkpoint, and requires the same outcome.

The repeat stops at a random row, having taken checkpoints on the way, and resumes on another number
of threads; sometimes it does so twice. Its standard output, sinks and rejects must hold the rows of
the test's own run, whose files are set aside meanwhile. So a new operator is tested across restarts
by its ordinary tests. $WEIR_RESTARTS is the share of runs that are repeated, from 0 to 1.
"""

import contextlib
import gzip
import itertools
import json
import os
import random
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from harness import REJECTS, Live, Outcome, Row, Weir, parse_csv
from tables import assert_same_rows

SHARE = float(os.environ.get("WEIR_RESTARTS", "1"))
SEED = os.environ.get("WEIR_SEED", "0")
QUICK_DISK = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None

# A test of restarts makes its own, and devices and followed files cannot be read twice.
NOT_REPEATED = re.compile(r"--state|--at-end|--stop-after|--help|/dev/|/proc/|\bfollow\s*=", re.I)
# What language.md lets differ from run to run must still get through the restart.
MAY_DIFFER = re.compile(
    r"\b(arrival_time|now|random|current_timestamp|current_date|idle|ahead|reload|state_ttl"
    r"|timeout)\b",
    re.I,
)
HEADER = re.compile(rb'(?:"[^"]*"|[^"\n])*\n?')
NUMBER = re.compile(r"(-?\d+\.\d+(?:e[-+]?\d+)?)")
# Which of these a sink writes depends on its rounds, so tests of them check that each is true.
PUNCTUATION = re.compile(rb'^(?:#punctuation |\{"\$punctuation":).*\n', re.M)
SIGN = re.compile(r'([-+])[,;\t|]|\{"_op":"([-+])"')


def option(args: list[str], *names: str) -> str | None:
    given = [value for name, value in itertools.pairwise(args) if name in names]
    return given[-1] if given else None


def listing(folder: Path) -> dict[Path, tuple[int, int]] | None:
    """Each file's size and time, or None if the folder holds anything that cannot be set aside."""
    found = {}
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            if path.is_symlink() or not path.is_file():
                return None
            found[path] = (path.stat().st_size, path.stat().st_mtime_ns)
    return found


def contents(path: Path) -> bytes:
    data = path.read_bytes()
    if data.startswith(b"\x28\xb5\x2f\xfd"):
        return subprocess.run(["zstd", "-dc"], input=data, capture_output=True, check=True).stdout
    return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data


def rows_of(data: bytes) -> list[Row]:
    """Text of any format as rows that can be compared to rounding, with any changes added up."""
    text = data.decode("utf-16" if data.startswith(b"\xff\xfe") else "latin-1")
    if text.startswith("_op,"):
        header, *changes = parse_csv(text)
        signed = [(change[0], change[1:]) for change in changes]
        return [header, *add_up(signed)]
    lines = [line.removesuffix(",") for line in text.split("\n") if line not in ("[", "]", "[]")]
    signed = []
    for line in lines:
        sign = SIGN.match(line) if "_op" in text[:12] else None
        rest = tuple(NUMBER.split(line[sign.end() :] if sign else line))
        signed.append((sign[1] or sign[2] if sign else "+", rest))
    return add_up(signed) if "_op" in text[:12] else [row for _, row in signed]


def add_up(changes: list[tuple[str, Row]]) -> list[Row]:
    table: Counter[Row] = Counter()
    for sign, row in changes:
        table[row] += 1 if sign == "+" else -1
        assert table[row] >= 0, f"{row} is taken back, but is not there"
    return list(table.elements())


def ends_in_order(script: str) -> bool:
    outermost = re.sub(r"'[^']*'|--.*", "", script)
    for _ in range(20):
        outermost = re.sub(r"\([^()]*\)", "", outermost)
    last = outermost.strip().rstrip(";").split(";")[-1]
    return bool(re.search(r"ORDER\s+BY", last, re.I)) and not re.search("SINK|EMIT", last, re.I)


def error_of(outcome: Outcome) -> bytes:
    return outcome.stderr.partition(b"error:")[2].split(b"\n")[0]


class RestartedWeir(Weir):
    def execute(self, args: list[str], stdin: bytes, env: dict[str, str]) -> Outcome:
        script = self.script_of(args)
        rng = random.Random(f"{SEED} {script} {len(args)} {len(stdin)}")
        wanted = script is not None and not NOT_REPEATED.search(" ".join([script, *args]))
        before = listing(self.folder) if wanted and rng.random() < SHARE else None
        if before is None:
            return super().execute(args, stdin, env)
        with tempfile.TemporaryDirectory(dir=QUICK_DISK) as name:
            stats = self.folder / (option(args, "--stats") or Path(name, "stats"))
            outcome = super().execute([*args, "--stats", str(stats)], stdin, env)
            stopped_by_data = outcome.status == 1 and b", line " in outcome.stderr
            if outcome.status == 0 or (stopped_by_data and stats.is_file()):
                after = listing(self.folder) or {}
                written = [path for path in after if after[path] != before.get(path)]
                repeat = Repeat(self, args, stdin, env, Path(name), rng)
                repeat.check(script, outcome, json.loads(stats.read_text()), written, stats)
        return outcome

    def start(self, *args: object) -> Live:
        return RepeatedLive(self, args)

    def script_of(self, args: list[str]) -> str | None:
        if args[:1] != ["run"] or "--" in args:
            return None
        path = self.folder / next((arg for arg in args if arg.endswith(".sql")), "none")
        if option(args, "-c") is None and path.is_file():
            return path.read_text(errors="replace")
        return option(args, "-c")


class RepeatedLive(Live):
    """What a dialogue sent is afterwards given to a finite run, in a copy of the folder."""

    def __init__(self, weir, args):
        self.args, self.sent = list(map(str, args)), []
        super().__init__(weir, args)

    def send(self, *lines, end="\n"):
        self.sent += [line + end for line in lines]
        super().send(*lines, end=end)

    def __exit__(self, failure, *rest):
        super().__exit__(failure, *rest)
        script = " ".join([self.weir.script_of(self.args) or "--help", *self.args])
        if failure or not (SHARE and self.sent) or NOT_REPEATED.search(script):
            return
        if listing(self.weir.folder) is not None and str(self.weir.folder) not in script:
            with tempfile.TemporaryDirectory(dir=QUICK_DISK) as name:
                copy = shutil.copytree(self.weir.folder, Path(name, "copy"))
                RestartedWeir(copy).execute(self.args, "".join(self.sent).encode(), {})


class Repeat:
    def __init__(self, weir, args, stdin, env, scratch, rng):
        self.weir, self.args, self.env, self.scratch, self.rng = weir, args, env, scratch, rng
        self.stdin = scratch / "stdin"  # a file, since a pipe cannot be read again
        self.stdin.write_bytes(stdin)
        self.story = []

    def check(self, script, first, stats, written, stats_path):
        outputs = {path: contents(path) for path in written if path != stats_path}
        with self.set_aside(written):
            if self.stdin.stat().st_size:
                first, outputs = self.run_undisturbed(outputs)
            runs = self.run(stats["rows_in"])
            try:
                self.compare(script, first, runs, outputs)
            except AssertionError as failure:
                how = "\n".join(self.story)
                raise AssertionError(f"after a restart: {failure}\n{script}\n{how}") from None

    @contextlib.contextmanager
    def set_aside(self, paths):
        kept = {path: path.with_name(f".{path.name}.first") for path in paths}
        for path, aside in kept.items():
            path.rename(aside)
        try:
            yield
        finally:
            for path, aside in kept.items():
                aside.replace(path)

    def execute(self, *more):
        with self.stdin.open("rb") as stdin:
            outcome = Weir.execute(self.weir, [*self.args, *map(str, more)], stdin, self.env)
        self.weir.check_sanitizer(outcome.stderr)
        return outcome

    def run_undisturbed(self, paths):
        """A file is not read quite as a pipe is, so the test's own run cannot be the measure."""
        outcome = self.execute()
        outputs = {path: contents(path) for path in paths if path.exists()}
        for path in outputs:
            path.unlink()
        return outcome, outputs

    def run(self, rows):
        rng, runs = self.rng, []
        stops = [rng.randint(0, rows)] if rng.random() < 0.7 else [rng.randint(0, rows // 2)] * 2
        for threads, stop in zip(rng.sample([1, 2, 3, 5], 3), [*stops, None], strict=False):
            more = ["--state", self.scratch / "state", "--threads", threads]
            more += ["--stats", self.scratch / "stats", "--memory-limit", "4GB"]
            if stop is not None:
                more += ["--stop-after", stop, "--checkpoint-every", f"{stop // 3 + 1} rows"]
            self.story.append(" ".join(map(str, more[2:4] + more[8:])))
            runs.append(self.execute(*more))
            if runs[-1].status:
                break
        return runs

    def compare(self, script, first, runs, outputs):
        last = runs[-1]
        assert last.status == first.status, f"exit status {last.status}: {last.stderr.decode()}"
        if MAY_DIFFER.search(script):
            return
        if first.status:
            assert error_of(last) == error_of(first)
            return
        # How far the input is read before a LIMIT is met depends on the rounds.
        is_cut_off = re.search(r"\bLIMIT\b|\bFETCH\b", script, re.I)
        for path, want in outputs.items():
            if not (is_cut_off and path.name == REJECTS):
                assert_same_output(contents(path), want, ordered=False)
        form = option(self.args, "-f", "--format") or "csv"
        if form == "table" or re.search(r"path\s*=\s*'-'.*\bAS\s+SELECT", script, re.I | re.S):
            return
        header = HEADER.match(runs[0].stdout)[0] if form in ("csv", "tsv") else b""
        rest = b"".join(run.stdout.removeprefix(header) for run in runs[1:])
        assert_same_output(runs[0].stdout + rest, first.stdout, ends_in_order(script))


def sorted_lines(data: bytes) -> list[bytes]:
    return sorted(data.split(b"\n"))


def assert_same_output(got: bytes, want: bytes, ordered: bool) -> None:
    got, want = PUNCTUATION.sub(b"", got), PUNCTUATION.sub(b"", want)
    is_any_order_right = not ordered and b"_op" not in got[:26].replace(b"\0", b"")
    if got != want and not (is_any_order_right and sorted_lines(got) == sorted_lines(want)):
        assert_same_rows(rows_of(got), rows_of(want), ordered)
