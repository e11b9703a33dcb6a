"""A real process that is killed, or whose disk fills, leaves the rows of an undisturbed run.

$WEIR_KILLS is the number of kills, and $WEIR_SEED chooses their moments.
"""

import gzip
import os
import random
import re
import resource
import signal
import subprocess
import time
from collections import Counter

import pytest

from harness import PATIENCE_S, PROGRAM, Weir

KILLS = int(os.environ.get("WEIR_KILLS", "15"))
KILLS_OF_A_JOB = 15
ROWS = 20_000
OUTPUTS = ("pairs.csv", "visits.jsonl.gz", "rejects.jsonl")
SCRIPT = """
CREATE STREAM views (t BIGINT, who TEXT, page BIGINT, WATERMARK FOR t SLACK 20)
  WITH (path = 'views.csv');
CREATE STREAM clicks (t BIGINT, who TEXT, page BIGINT, WATERMARK FOR t SLACK 20)
  WITH (path = 'clicks.csv');
CREATE SINK pairs WITH (path = 'pairs.csv') AS
  SELECT v.who, v.t AS seen, c.t AS clicked, v.page + c.page AS pages
  FROM views v JOIN clicks c ON v.who = c.who AND c.t BETWEEN v.t AND v.t + 400;
CREATE SINK visits WITH (path = 'visits.jsonl.gz') AS
  SELECT who, window_start, window_end, count(*) AS n, count(DISTINCT page) AS pages
  FROM views [SESSION 500] GROUP BY who;
"""
RUN = ["run", "-c", SCRIPT, "--on-error", "skip", "--rejects", "rejects.jsonl"]


def events(rng):
    yield "t,who,page\n"
    for t in range(ROWS):
        late = rng.randrange(100) if rng.random() < 0.02 else rng.randrange(20)
        yield f"{t - late},u{rng.randrange(300)},{rng.choice('1234567' * 30 + '?')}\n"


class Job:
    def __init__(self, weir: Weir) -> None:
        self.weir, self.number = weir, 0
        for seed, name in enumerate(["views.csv", "clicks.csv"]):
            weir.write(name, "".join(events(random.Random(seed))))
        weir.command(*RUN)
        self.wanted, self.size = self.rows(), self.written()
        assert min(map(len, self.wanted)) > 100
        self.start_over()

    def start_over(self):
        self.number += 1
        for name in OUTPUTS:
            (self.weir.folder / name).unlink()

    def rows(self):
        files = [(self.weir.folder / name).read_bytes() for name in OUTPUTS]
        files[1] = gzip.decompress(files[1])
        return [sorted(data.splitlines(keepends=True)) for data in files]

    def written(self):
        path = self.weir.folder / OUTPUTS[0]
        return path.stat().st_size if path.exists() else 0

    def arguments(self, *more):
        return [*RUN, "--state", f"state{self.number}", *map(str, more)]

    def interrupt(self, number, share, delay_s, *more):
        """Signals that long after that share of the pairs is out. Yields status and notes.

        Unless the share is 0, this run must have changed them, or it might hardly have started.
        """
        before = self.written()
        command = [PROGRAM, *self.arguments(*more)]
        with subprocess.Popen(command, cwd=self.weir.folder, stderr=subprocess.PIPE) as process:
            deadline = time.monotonic() + PATIENCE_S
            while share and process.poll() is None:
                if (size := self.written()) != before and size >= share * self.size:
                    break
                time.sleep(0.0005)
                if time.monotonic() > deadline:
                    process.kill()
                    pytest.fail("the job makes no progress")
            time.sleep(delay_s)
            process.send_signal(number)
            messages = process.communicate()[1]
        self.weir.check_sanitizer(messages)
        return process.returncode, messages.decode()

    def check_cut_back(self):
        """A run that goes on for long would write over what it had failed to cut off."""
        messages = self.weir.command(*self.arguments("--stop-after", 1)).stderr
        refused = re.search(r"Refused (\d+) row", messages)
        assert not refused or int(refused[1]) == len(self.rows()[2])
        for rows, wanted in zip(self.rows(), self.wanted, strict=True):
            assert Counter(rows) <= Counter(wanted)

    def finish(self):
        """Yields the number of rows after which it resumed."""
        result = self.weir.command(*self.arguments())
        assert self.rows() == self.wanted
        assert f"Refused {len(self.wanted[2])} rows" in result.stderr
        self.start_over()
        return resumed_after(result.stderr)


def resumed_after(messages):
    found = re.search(r"Resuming .* after (\d+) row", messages)
    return int(found[1]) if found else None


@pytest.fixture
def job(tmp_path):
    return Job(Weir(tmp_path))


@pytest.mark.threaded
def test_kills_at_any_moment_lose_and_repeat_nothing(job):
    rng = random.Random(os.environ.get("WEIR_SEED", "0"))
    kills, kills_at_work, stages = 0, 0, []
    while kills < KILLS:
        for share in sorted(rng.random() for _ in range(min(KILLS_OF_A_JOB, KILLS - kills))):
            # Some come while the run is still restoring its state, or cutting its files back.
            moment = (0, rng.random() / 50) if rng.random() < 0.25 else (share, rng.random() / 500)
            every = rng.choice(["0s", "2ms", "300 rows", "1500 rows"])
            options = ["--threads", rng.randint(1, 4), "--checkpoint-every", every]
            before = job.written()
            status, messages = job.interrupt(signal.SIGKILL, *moment, *options)
            assert status in (0, -signal.SIGKILL), messages
            stages.append(resumed_after(messages))
            if status == 0:
                break
            kills += 1
            kills_at_work += job.written() != before
            if kills % 3 == 0:
                job.check_cut_back()
        stages.append(job.finish())
    midway = [rows for rows in stages if rows and rows < 2 * ROWS]
    tenths = [sum(rows * 5 // ROWS == tenth for rows in midway) for tenth in range(10)]
    print(f"{kills} kills in {job.number - 1} jobs; resumed in each tenth of the input: {tenths}")
    print(f"{kills_at_work} came after the run had changed its pairs")
    print(f"each job left its {sum(map(len, job.wanted))} lines")
    assert midway
    assert kills_at_work


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_takes_a_checkpoint_and_leaves_whole_files(job, number):
    script = SCRIPT.replace("'views.csv'", "'views.csv', rate = 4000")
    with job.weir.start(*[script if x == SCRIPT else x for x in job.arguments()]) as live:
        while job.written() < 100:
            assert live.process.poll() is None
            time.sleep(0.005)
        live.signal(number)
        live.wait(128 + number)
    for rows, wanted in zip(job.rows(), job.wanted, strict=True):
        assert set(rows) < set(wanted)
    assert 0 < job.finish() < 2 * ROWS


@pytest.mark.parametrize("limit", [0, 300, 30_000, 200_000])
def test_a_full_disk_stops_the_job_until_there_is_room(job, limit):
    full = subprocess.run(
        [PROGRAM, *job.arguments("--checkpoint-every", "2000 rows")],
        cwd=job.weir.folder,
        capture_output=True,
        timeout=PATIENCE_S,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        check=False,
    )
    job.weir.check_sanitizer(full.stderr)
    assert full.returncode == 1
    assert re.search(
        rb"cannot write .*: File too large\n  (Make room|Raise the limit)", full.stderr
    )
    job.finish()
