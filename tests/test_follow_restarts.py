"""Followed files that are rotated, copied and lost while Weir is not running.

$WEIR_FOLLOW_KILLS sets how often a job is killed during live rotation, and $WEIR_FOLLOW_STORIES how
many random series of writes, rotations and runs are tried.
"""

import gzip
import os
import random
import shutil
import signal
import subprocess
import threading
import time

import pytest

from harness import PATIENCE_S, Weir
from test_follow import Paused

KILLS = int(os.environ.get("WEIR_FOLLOW_KILLS", "4"))
STORIES = int(os.environ.get("WEIR_FOLLOW_STORIES", "6"))


def lines(first, end):
    return "".join(f"{n},row {n}\n" for n in range(first, end))


def compress(path, extension):
    """Leaves the archive with the present time, as a careless script would."""
    data = path.read_bytes()
    if extension == ".zst":
        data = subprocess.run(["zstd"], input=data, capture_output=True, check=True).stdout
    path.with_name(path.name + extension).write_bytes(
        gzip.compress(data) if extension == ".gz" else data
    )
    path.unlink()


class Job:
    """A writer that numbers its rows, and a job that copies them."""

    def __init__(self, folder, path="logs/app.log", header="n,note\n"):
        self.weir, self.header, self.written, self.read, self.days = Weir(folder), header, 0, 0, 0
        self.log = self.weir.write("logs/app.log", header)
        self.sql = f"""
            CREATE STREAM s (n BIGINT, note TEXT)
              WITH (path = '{path}', format = 'csv', follow = true);
            CREATE SINK copy WITH (path = 'out.csv') AS SELECT n, note FROM s"""

    def append(self, text):
        with self.log.open("a") as file:
            file.write(text)

    def write(self, count):
        self.append(lines(self.written, self.written + count))
        self.written += count

    def beside(self, name):
        return self.log.with_name(name)

    def shift(self):
        for old in sorted(self.log.parent.glob("app.log.*"), key=lambda p: -int(p.suffixes[1][1:])):
            count, *rest = old.suffixes[1:]
            old.rename(self.beside(f"app.log.{int(count[1:]) + 1}{''.join(rest)}"))

    def rotate(self, how="rename"):
        self.days += 1
        name = {
            "date": f"app.log-2024{self.days + 300:04}",
            "date-inside": f"app.2024-03-{self.days:02}.log",
            "day-first": f"app.log.{(self.days + 28) % 31 + 1:02}-{3 + (self.days > 2):02}-2024",
            "upwards": f"app-{self.days}.log",
        }.get(how.partition(".")[0])
        if not name:
            self.shift()
        old = self.beside(name or "app.log.1")
        if how.startswith("copytruncate"):
            shutil.copy(self.log, old)
            os.truncate(self.log, 0)
        else:
            self.log.rename(old)
            self.append(self.header)
        if "." in how:
            compress(old, how[how.index(".") :])
        if how == "day-first":  # only their times order these
            time.sleep(0.02)

    def run(self, rows=None, *args, status=0):
        rows = self.written - self.read if rows is None else rows
        self.read += rows if status == 0 else 0
        more = ["--state", "state", "--stop-after", rows, *args]
        return self.weir.run(self.sql, *more, status=status).stderr

    def output(self):
        return self.weir.read("out.csv").removeprefix("n,note\n")

    def finish(self, in_order=True):
        """A row that is written last shows that none comes twice."""
        self.run()
        self.write(1)
        self.run()
        got = self.output().splitlines(keepends=True)
        got = got if in_order else sorted(got, key=lambda line: int(line.split(",")[0]))
        assert "".join(got) == lines(0, self.written)

    def refusal(self):
        def kept():
            files = [*(self.weir.folder / "state").iterdir(), self.weir.folder / "out.csv"]
            return {path: path.read_bytes() for path in files}

        before = kept()
        message = self.run(1, status=1)
        assert kept() == before
        assert "--reset-changed" in message
        return message

    def move(self):
        """As `cp -r` would, so that no file keeps its inode or its time."""
        folder = self.weir.folder
        shutil.copytree(folder / "logs", folder / "new", copy_function=shutil.copy)
        shutil.rmtree(folder / "logs")
        (folder / "new").rename(folder / "logs")


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)


WAYS = ["rename", "rename.gz", "rename.zst", "copytruncate", "copytruncate.gz", "date", "date.gz"]
WAYS += ["date-inside.gz", "day-first", "upwards"]


@pytest.mark.parametrize("how", WAYS)
@pytest.mark.parametrize("path", ["logs/app.log", "logs/app*"])
def test_goes_on_through_rotations(tmp_path, path, how):
    job = Job(tmp_path, path)
    job.write(10)
    job.run(4)
    for rotations, rows in [(1, 13), (4, 9), (2, None)]:
        for _ in range(rotations):
            job.write(3)
            job.rotate(how)
            job.write(5)
        job.run(rows)
    job.finish(in_order="*" not in path)


@pytest.mark.parametrize("how", ["rename", "rename.gz", "copytruncate", "date.gz", "upwards"])
@pytest.mark.parametrize(("rows", "is_moved"), [(0, False), (2, False), (2, True)])
def test_leaves_out_what_was_rotated_before_the_job_began(job, how, rows, is_moved):
    for n in range(2):
        job.append(f"-{n + 1},old\n")
        job.rotate(how)
    job.log.write_text(job.header)
    job.write(rows)
    job.run()
    job.write(3)
    for _ in range(1 + (rows == 0)):
        job.rotate("date" if how == "upwards" and not rows else how)
        job.write(2)
    if is_moved:
        job.move()
    job.finish()


@pytest.mark.parametrize("seed", range(STORIES))
def test_any_series_of_writes_rotations_and_runs(tmp_path, seed):
    chance = random.Random(seed)
    path = chance.choice(["logs/app.log", "logs/*.log", "logs/app*"])
    how = chance.choice([how for how in WAYS if how not in ("day-first", "upwards")])
    job = Job(tmp_path, path)
    job.run(0)
    for step in chance.choices(["write", "rotate", "run", "move"], [7, 6, 6, 1], k=14):
        if step == "write":
            job.write(chance.choice([1, 2, 5, 600]))
        elif step == "rotate":
            job.rotate(how)
        elif step == "run":
            job.run(chance.choice([None, chance.randint(0, job.written - job.read)]))
        else:
            job.move()
    job.finish(in_order=path != "logs/app*")


@pytest.mark.parametrize("how", ["rename", "date-inside.gz", "copytruncate.gz"])
def test_files_without_rows_leave_nothing_to_go_by(tmp_path, how):
    job = Job(tmp_path, "logs/app*")
    job.run(0)
    job.write(3)
    for _ in range(3):
        job.rotate(how)
    job.run()
    job.run(0)
    job.write(2)
    job.rotate(how)
    job.finish(in_order=False)


def test_a_file_that_grew_in_the_middle_of_a_line(job):
    job.write(2)
    job.append("2,ro")
    job.run()
    job.append("w 2\n")
    job.written += 1
    job.move()
    job.finish()


@pytest.mark.parametrize("how", ["rename", "rename.gz", "copytruncate"])
def test_a_half_written_line_is_finished_in_the_rotated_file(job, how):
    job.write(2)
    job.append("2,ro")
    job.run()
    job.append("w 2\n")
    job.written += 1
    job.rotate(how)
    job.write(2)
    job.finish()


@pytest.mark.parametrize("how", ["rename", "rename.gz"])
def test_a_last_line_with_no_line_end_comes_before_the_next_file(job, how):
    job.write(2)
    job.run()
    job.append("2,row 2")
    job.written += 1
    os.utime(job.log, (time.time() - 60,) * 2)
    job.rotate(how)
    job.write(2)
    job.finish()


@pytest.mark.parametrize("how", ["rename.gz", "copytruncate"])
def test_large_files(job, how):
    job.write(40_000)
    job.run(25_000)
    job.rotate(how)
    job.write(20_000)
    job.rotate(how)
    job.write(10)
    job.run(20_000)
    job.finish()


def test_more_rotations_than_files_can_be_open(job):
    job.write(1)
    job.run()
    for day in range(300):
        job.log.rename(job.beside(f"app.log.{1_700_000_000 + day}"))
        job.append(job.header)
        job.write(1)
    job.run(150)
    job.finish()


def test_a_glob_does_not_read_its_many_archives_again(tmp_path):
    job = Job(tmp_path, "logs/*")
    job.write(1)
    job.run()
    for _ in range(80):
        job.rotate("date.gz")
        job.write(1)
    time.sleep(0.05)
    job.finish(in_order=False)


def test_a_file_that_was_not_there_at_the_checkpoint(job):
    job.log.unlink()
    job.run(0)
    job.append(job.header)
    for _ in range(2):
        job.write(2)
        job.rotate("rename.gz")
    job.finish()


def test_a_path_that_is_empty_at_the_restart(job):
    job.write(4)
    job.run(2)
    job.log.rename(job.beside("any other name"))
    job.run()
    job.append(job.header)
    job.write(2)
    job.finish()


def test_new_files_without_a_header(job):
    job.write(2)
    job.run()
    job.header = ""
    for _ in range(2):
        job.rotate()
        job.write(2)
        job.run(1)
    job.finish()


def test_a_writer_that_does_not_append_leaves_a_hole(job):
    job.write(3)
    job.run(2)
    size = job.log.stat().st_size
    job.rotate("copytruncate")
    os.truncate(job.log, size)
    job.write(3)
    job.run(2)
    job.finish()


def test_a_rotation_that_is_half_done(job):
    job.write(2)
    job.run(0)
    shutil.copy(job.log, job.beside("app.log.1"))
    job.run()
    job.beside("app.log.1").unlink()
    for _ in range(2):
        job.rotate()
        job.write(2)
    for name in ("app.log.1", "app.log.2"):
        job.beside(f"{name}.gz").write_bytes(gzip.compress(job.beside(name).read_bytes())[:-9])
    job.finish()


def test_neighbours_are_not_taken_for_rotations(job):
    job.write(2)
    job.run()
    job.rotate()
    for name in ("app-error.log", "app-2.log", "app.log.lock", "app.log2"):
        job.beside(name).write_text("n,note\n-1,other\n")
    job.write(2)
    job.finish()


def test_the_file_behind_a_link(tmp_path):
    job = Job(tmp_path, "current")
    (tmp_path / "current").symlink_to("logs/app.log")
    job.write(3)
    job.run(1)
    for _ in range(2):
        job.rotate("date.gz")
        job.write(2)
    job.finish()


def test_each_path_of_a_glob_is_rotated_by_itself(tmp_path):
    job = Job(tmp_path, "logs/*.log")
    other, new = job.beside("b.log"), job.beside("c.log")
    job.write(2)
    other.write_text(job.header + lines(2, 4))
    job.written = 4
    job.run(3)
    job.rotate("rename.gz")
    other.rename(job.beside("b.log.1"))
    other.write_text(job.header + lines(4, 6))
    job.beside("c.log.1").write_text(job.header + lines(6, 8))
    new.write_text(job.header + lines(8, 10))
    job.written = 10
    job.finish(in_order=False)
    other.unlink()
    job.finish(in_order=False)


def test_files_that_came_meanwhile_are_all_known_before_a_window_closes(weir):
    sql = """CREATE STREAM s (t BIGINT, WATERMARK FOR t SLACK 0)
               WITH (path = 'app.*.csv', follow = true);
             SELECT window_start, count(*) FROM s [RANGE 10 SLIDE 10]"""
    weir.run(sql, "--state", "state", "--stop-after", 0)
    for host in range(5):
        weir.write(f"app.{host}.csv", f"t\n{host}\n{10 + host}\n")
    assert weir.rows(sql, "--state", "state", "--stop-after", 10) == [("0", "5")]


def test_a_file_that_is_truncated_while_it_waits_its_turn_is_read_from_the_copy(job):
    sql = job.sql.replace("follow", "rate = 100, follow").partition(";")[0] + "; SELECT n FROM s"
    job.write(10)
    job.weir.run(sql, "--state", "state", "--stop-after", 1)
    job.rotate()
    job.write(3)
    with job.weir.live(sql, "--state", "state") as live:
        assert live.receive(2) == ["n", "1"]
        with Paused(live):
            job.rotate("copytruncate")
            job.write(5)
        assert live.receive(16) == [str(n) for n in range(2, 18)]


def test_the_watermark_goes_on(weir):
    sql = """CREATE STREAM s (t BIGINT, WATERMARK FOR t SLACK 0)
               WITH (path = 'a.csv', follow = true);
             SELECT window_start, count(*) FROM s [RANGE 10 SLIDE 10]"""
    log = weir.write("a.csv", "t\n1\n12\n")
    assert weir.rows(sql, "--state", "state", "--stop-after", 2) == [("0", "1")]
    log.rename(weir.folder / "a.csv.1")
    weir.write("a.csv", "t\n3\n13\n20\n")
    result = weir.run(sql, "--state", "state", "--stop-after", 3)
    assert (result.rows, result.reasons) == ([("10", "2")], {"late": 1})


@pytest.mark.parametrize("path", ["logs/app.log", "logs/*.log"])
@pytest.mark.parametrize(
    ("loss", "reason", "kept"),
    [
        ("app.log.2", "was read up to line 3, and is gone", lines(4, 8)),
        ("app.log.1", "number 1 is missing", lines(2, 4) + lines(6, 8)),
        (None, "has since been truncated", lines(4, 6)),
    ],
    ids=["oldest", "between", "truncated"],
)
def test_a_gap_is_refused(tmp_path, path, loss, reason, kept):
    job = Job(tmp_path, path)
    job.write(2)
    job.run()
    job.write(2)
    for _ in range(2 if loss else 0):
        job.rotate()
        job.write(2)
    if loss:
        job.beside(loss).unlink()
    else:
        job.log.write_text(job.header + kept)
    message = job.refusal()
    assert "gap in 'logs/app.log'" in message
    assert reason in message
    assert reason in job.run(kept.count("\n"), "--reset-changed")
    assert job.output() == lines(0, 2) + kept
    assert "gap" not in job.run(0)


def test_a_file_that_is_lost_before_its_first_row_is_a_gap(job):
    job.write(5)
    job.run(0)
    job.log.unlink()
    job.append(job.header)
    assert "yet to be read" in job.refusal()


def test_an_edit_of_what_was_read_is_refused(job):
    job.write(2000)
    job.run()
    job.log.write_text(job.log.read_text().replace("row 1000", "cow 1000"))
    assert "truncated or changed" in job.refusal()


def test_a_rotated_file_may_go_once_it_has_been_read(job):
    job.write(2)
    job.run(1)
    job.rotate()
    job.write(2)
    job.run()
    job.beside("app.log.1").unlink()
    job.finish()


@pytest.mark.parametrize("how", ["rename", "date.gz"])
def test_kills_during_live_rotation(job, how):
    chance, is_done = random.Random(how), threading.Event()

    def write():
        while not is_done.wait(0.004):
            job.write(20)
            if job.written % 200 == 0:
                job.rotate(how)

    job.write(20)
    job.run(1)
    args = ["--state", "state", "--checkpoint-every", "5ms"]
    writer = threading.Thread(target=write)
    writer.start()
    try:
        for _ in range(KILLS):
            with job.weir.live(job.sql, *args) as live:
                time.sleep(chance.uniform(0, 0.1))
                live.signal(signal.SIGKILL)
                live.wait(-signal.SIGKILL)
            time.sleep(chance.uniform(0, 0.06))
    finally:
        is_done.set()
        writer.join()
    with job.weir.live(job.sql, *args) as live:
        job.write(1)
        deadline = time.monotonic() + PATIENCE_S
        while not job.output().endswith(f"row {job.written - 1}\n"):
            assert time.monotonic() < deadline, live.stderr
            assert live.process.poll() is None, live.stderr
            time.sleep(0.01)
    assert job.output() == lines(0, job.written)
