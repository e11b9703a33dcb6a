"""Where sinks write: archives, named pipes, full disks, and files that must be left alone."""

import gzip
import json
import os
import resource
import signal
import subprocess
import time
import zlib

import pytest

from harness import PATIENCE_S, PROGRAM

each_archive = pytest.mark.parametrize("ending", ["gz", "zst"])
LIVE = "CREATE STREAM s (n BIGINT, note TEXT) WITH (path = '-', format = 'csv', header = false);"


def unpack(path, whole=True):
    """Of an archive that is still being written, what can be read so far."""
    tool = "gzip" if path.suffix == ".gz" else "zstd"
    done = subprocess.run([tool, "-dc"], input=path.read_bytes(), capture_output=True, check=whole)
    return done.stdout.decode()


def sink(name, path, query):
    return f"CREATE SINK {name} WITH (path = '{path}') AS {query};"


def line(n):
    return f"{n},the pump in hall {n % 7} reports a pressure of {n * n % 1000} kPa"


def table(count):
    return "n,note\n" + "".join(line(n) + "\n" for n in range(count))


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.mark.threaded
@each_archive
def test_threads_make_an_archive_as_small_as_one_does(weir, ending):
    text = table(90_000)
    weir.write("in.csv", text)
    path, sizes = weir.folder / f"out.csv.{ending}", []
    for threads in (1, 3):
        weir.run(sink("k", path, "SELECT * FROM 'in.csv'"), "--threads", threads)
        assert unpack(path) == text
        sizes.append(path.stat().st_size)
    assert max(sizes) < len(text) / 8
    assert sizes[1] < sizes[0] * 1.2


def test_a_gzip_file_is_one_member(weir):
    weir.write("in.csv", table(30_000))
    weir.run(sink("k", "out.gz", "SELECT * FROM 'in.csv'"), "--threads", 4)
    packed = (weir.folder / "out.gz").read_bytes()
    assert zlib.decompress(packed, wbits=31).decode() == table(30_000)


@each_archive
def test_archives_are_whole_when_empty_and_after_a_failure(weir, ending):
    weir.write("in.csv", "n\n2\n1\n0\n")
    sql = sink("a", f"a.jsonl.{ending}", "SELECT n FROM 'in.csv' WHERE n > 5")
    sql += sink("b", f"b.json.{ending}", "SELECT 2 / n AS q FROM 'in.csv'")
    weir.command("run", "-c", sql, "--rejects", f"r.{ending}", status=1)
    assert unpack(weir.folder / f"a.jsonl.{ending}") == unpack(weir.folder / f"r.{ending}") == ""
    assert json.loads(unpack(weir.folder / f"b.json.{ending}")) == [{"q": 1}, {"q": 2}]


@each_archive
def test_live_rows_can_be_read_at_once_and_a_signal_ends_the_archive(weir, ending):
    rows, rejects = weir.folder / f"out.json.{ending}", weir.folder / f"r.jsonl.{ending}"
    sql = LIVE + sink("k", rows, "SELECT * FROM s") + "SELECT n FROM s"
    with weir.start("run", "-c", sql, "--rejects", rejects, "--on-error", "skip") as live:
        live.receive()
        live.send("no number,x")
        for n in range(300):
            live.send(line(n))
            live.receive()
        wait_for(lambda: unpack(rows, whole=False).count("}") == 300)
        assert "no number" in unpack(rejects, whole=False)
        live.signal(signal.SIGTERM)
        live.wait(143)
    assert [row["n"] for row in json.loads(unpack(rows))] == list(range(300))
    assert json.loads(unpack(rejects))["line"] == 1
    assert rows.stat().st_size < len(unpack(rows)) / 2.5


def test_an_archive_is_whole_at_the_memory_limit(weir):
    weir.write("in.csv", table(200_000))
    sql = sink("a", "a.json.gz", "SELECT n FROM 'in.csv'")
    sql += "SELECT n FROM 'in.csv' ORDER BY note"
    result = weir.run(sql, "--memory-limit", "12MB", "--threads", 1, status=1)
    assert "memory limit" in result.stderr
    numbers = [
        row["n"] for row in json.loads(gzip.decompress((weir.folder / "a.json.gz").read_bytes()))
    ]
    assert numbers == list(range(len(numbers)))


def run_with_outputs(weir, output, path, status):
    """Sends one of the kinds of output to `path`, beside a sink that holds an earlier result."""
    weir.write("in.csv", "n\n1\n0\n")
    weir.write("old.csv", "keep")
    sql = sink("a", "old.csv", "SELECT 1 / n AS q FROM 'in.csv'")
    more = [output, path] if output.startswith("--") else []
    sql += "" if more else sink("b", path, "SELECT 1")
    return weir.command("run", "-c", sql, "--on-error", "skip", *more, status=status).stderr


each_output = pytest.mark.parametrize("output", ["sink", "--rejects", "--stats"])


@each_output
@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("no/out", "No such file"),
        (".", "Is a directory"),
        ("in.csv/out", "Not a directory"),
        ("in.csv", "is an input"),
        ("hard", "is an input"),
        ("soft", "another output"),
    ],
)
def test_a_bad_path_is_refused_before_anything_is_written(weir, output, path, words):
    os.link(weir.write("in.csv", ""), weir.folder / "hard")
    os.symlink("old.csv", weir.folder / "soft")
    assert words in run_with_outputs(weir, output, path, 2)
    assert (weir.read("old.csv"), weir.read("in.csv")) == ("keep", "n\n1\n0\n")


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write any file")
@each_output
def test_an_unwritable_file_is_refused(weir, output):
    weir.write("locked", "keep").chmod(0o444)
    assert "'locked': Permission denied" in run_with_outputs(weir, output, "locked", 2)
    assert weir.read("old.csv") == "keep"


@each_output
@pytest.mark.parametrize("path", ["full", "full.gz"])
def test_a_full_disk_is_a_failure(weir, output, path):
    os.symlink("/dev/full", weir.folder / path)
    assert f"'{path}': No space left" in run_with_outputs(weir, output, path, 1)
    assert weir.read("old.csv") == "q\n1\n"


def test_a_signal_does_not_hide_a_failure_to_end_a_file(weir):
    os.symlink("/dev/full", weir.folder / "full.jsonl.gz")
    with weir.live(
        LIVE + sink("k", "full.jsonl.gz", "SELECT * FROM s") + "SELECT n FROM s"
    ) as live:
        live.receive()
        live.signal(signal.SIGINT)
        assert "No space left" in live.wait(130).stderr


@pytest.mark.parametrize("path", ["out.csv", "-"])
def test_the_limit_on_file_size_is_a_failure_and_not_a_signal(weir, path):
    text = table(20_000)
    weir.write("in.csv", text)
    with (weir.folder / "stdout").open("w") as stdout:
        done = subprocess.run(
            [PROGRAM, "run", "-c", sink("k", path, "SELECT * FROM 'in.csv'")],
            cwd=weir.folder,
            stdout=stdout,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000)),
            check=False,
        )
    assert (done.returncode, b"File too large" in done.stderr) == (1, True)
    if path != "-":
        assert weir.read(path) == table(weir.read(path).count("\n") - 1)


def test_a_refused_script_leaves_a_link_to_a_new_file_as_it_was(weir):
    os.symlink("target.csv", weir.folder / "link.csv")
    sql = sink("a", "link.csv", "SELECT 1") + sink("b", "target.csv", "SELECT 1")
    assert "another output" in weir.command("run", "-c", sql, status=2).stderr
    assert [path.name for path in weir.folder.iterdir()] == ["link.csv"]


@pytest.mark.parametrize("path", ["logs/new.csv", "logs/../logs/new.csv", "link.csv"])
def test_a_sink_is_no_file_that_a_followed_glob_would_read(weir, path):
    weir.write("logs/a.csv", "n\n1\n")
    os.symlink("logs/new.csv", weir.folder / "link.csv")
    sql = "CREATE STREAM s (n BIGINT) WITH (path = 'logs/*.csv', follow = true);"
    assert "input" in weir.run(sql + sink("k", path, "SELECT n FROM s"), status=2).stderr
    assert os.listdir(weir.folder / "logs") == ["a.csv"]


def test_a_sink_does_not_overwrite_what_a_glob_matches(weir):
    weir.write("logs/a.csv", "n\n1\n")
    sql = sink("k", "logs/all.csv", "SELECT n FROM 'logs/*.csv'")
    weir.run(sql)
    assert "is an input" in weir.run(sql, status=2).stderr
    assert weir.read("logs/all.csv") == "n\n1\n"


def test_waiting_for_the_reader_of_a_named_pipe_can_be_interrupted(weir):
    os.mkfifo(weir.folder / "pipe")
    weir.write("old.csv", "keep")
    sql = "".join(sink(path[0], path, "SELECT 1") for path in ("old.csv", "pipe", "new.csv"))
    with weir.live(sql) as live:
        wait_for((weir.folder / "new.csv").exists)
        live.signal(signal.SIGINT)
        assert "error" not in live.wait(130).stderr
    assert weir.read("old.csv") == "keep"
    assert not (weir.folder / "new.csv").exists()


def test_named_pipes_can_be_opened_in_any_order_and_left_early(weir):
    weir.write("in.csv", table(20_000))
    for name in "ab":
        os.mkfifo(weir.folder / name)
    sql = sink("a", "a", "SELECT * FROM 'in.csv'") + sink("b", "b", "SELECT * FROM 'in.csv'")
    with weir.live(sql, "-q") as live, (weir.folder / "b").open() as b:
        with (weir.folder / "a").open():
            pass
        assert b.read() == table(20_000)
        assert live.wait().stderr == ""


def test_a_named_pipe_has_one_end_in_a_script(weir):
    os.mkfifo(weir.folder / "pipe")
    twice = sink("a", "pipe", "SELECT 1") + sink("b", "./pipe", "SELECT 2")
    assert "two outputs" in weir.run(twice, status=2).stderr
    loop = LIVE.replace("'-'", "'pipe'") + sink("a", "pipe", "SELECT * FROM s")
    assert "is an input" in weir.run(loop, status=2).stderr
