"""Output files across runs with one state folder: every row once, whatever happens in between."""

import gzip
import json
import os
import shutil
import subprocess

import pytest

from harness import PATIENCE_S, PROGRAM
from restarts import contents
from terminal import Terminal

ROWS = 30
SOURCE = "CREATE STREAM s (n BIGINT, word TEXT) WITH (path = 'in.csv');"
WORDS = ["東京", "a", "hello there"]


def script(path="out.csv", options="", query="SELECT * FROM s"):
    return f"{SOURCE} CREATE SINK k WITH (path = '{path}'{options}) AS {query};"


def lines(first, end):
    return "".join(f"{n},{WORDS[n % 3]}\n" for n in range(first, end))


def table(first=0, end=ROWS):
    return "n,word\n" + lines(first, end)


@pytest.fixture(autouse=True)
def _input(weir):
    weir.write("in.csv", table())


def run(weir, sql, *args, rows=None, **options):
    stop = [] if rows is None else ["--stop-after", rows]
    return weir.command("run", "-c", sql, "--state", "state", *stop, *args, **options)


def crash(weir, sql, *args):
    """Leaves a checkpoint after 10 rows, and outputs with 15: a bad row allows no last one."""
    weir.write("in.csv", table(0, 15) + "x,y\n")
    run(weir, sql, "--checkpoint-every", "10 rows", *args, status=1)
    weir.write("in.csv", table())


def snapshot(weir):
    files = (path for path in weir.folder.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


FORMATS = [
    ("out.csv", ", excel = true"),
    ("out.csv", ", encoding = 'utf-16'"),
    ("out.tsv.zst", ", encoding = 'utf-16le', excel = true"),
    ("out.jsonl.gz", ""),
    ("out.json", ""),
    ("out.json", ", encoding = 'utf-32'"),
    ("out.json.gz", ", encoding = 'utf-16'"),
    ("out.json.zst", ""),
    ("out.csv", ", encoding = 'iso-2022-jp'"),
]


@pytest.mark.parametrize(("path", "options"), FORMATS)
def test_each_run_leaves_the_file_that_one_run_would(weir, path, options):
    sql, read = script(path, options), 0
    for rows in (0, 7, 0, 11):
        run(weir, sql, "--checkpoint-every", "4 rows", rows=rows)
        read += rows
        weir.command("run", "-c", script(f"one.{path}", options), "--stop-after", read)
        assert contents(weir.folder / path) == contents(weir.folder / f"one.{path}")


@pytest.mark.parametrize(("path", "options"), FORMATS)
def test_what_follows_the_checkpoint_is_cut_off(weir, path, options):
    crash(weir, script(path, options))
    with (weir.folder / path).open("ab") as file:
        file.write(b"half a ro")
    assert "warning" not in run(weir, script(path, options)).stderr
    weir.command("run", "-c", script(f"one.{path}", options))
    assert contents(weir.folder / path) == contents(weir.folder / f"one.{path}")


def test_a_table_goes_on_under_its_heading_with_its_widths(weir):
    sql = script("out.txt", ", format = 'table'", "SELECT word, n FROM s WHERE n IN (2, 4)")
    for rows in (1, 2, None):
        run(weir, sql, rows=rows)
    assert (
        weir.read("out.txt") == "word         n\n───────────  ─\nhello there  2\na            4\n"
    )


def test_an_encoding_that_shifts_is_settled_at_a_checkpoint(weir):
    sql = script("out.json", ", encoding = 'utf-7'")
    crash(weir, sql)
    run(weir, sql)
    rows = json.loads((weir.folder / "out.json").read_bytes().decode("utf-7"))
    assert rows == [{"n": n, "word": WORDS[n % 3]} for n in range(ROWS)]


def test_an_archive_grows_only_with_its_rows(weir):
    sql = script("out.csv.gz", query="SELECT * FROM s WHERE n < 2")
    run(weir, sql, rows=2)
    before = (weir.folder / "out.csv.gz").read_bytes()
    run(weir, sql, "--checkpoint-every", "1 row")
    assert (weir.folder / "out.csv.gz").read_bytes() == before


@pytest.mark.parametrize("query", ["SELECT * FROM s", "SELECT * FROM s WHERE n < 0"])
def test_a_finished_job_touches_no_file(weir, query):
    sql, rejects = script("out.json.gz", query=query), ["--rejects", "bad.jsonl.gz"]
    run(weir, sql, *rejects)
    before = snapshot(weir)
    run(weir, sql, *rejects)
    assert snapshot(weir) == before
    for name in ("out.json.gz", "bad.jsonl.gz"):
        (weir.folder / name).unlink()
    before = snapshot(weir)
    run(weir, sql, *rejects)
    assert snapshot(weir) == before


def test_nor_does_a_sink_that_ended_early(weir):
    sql = script() + "CREATE SINK few WITH (path = 'few.json') AS SELECT n FROM s LIMIT 2;"
    crash(weir, sql)
    (weir.folder / "few.json").rename(weir.folder / "moved.json")
    run(weir, sql)
    assert json.loads(weir.read("moved.json")) == [{"n": 0}, {"n": 1}]
    assert not (weir.folder / "few.json").exists()
    assert weir.read("out.csv") == table()


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda path: path.unlink(), "is missing"),
        (lambda path: os.truncate(path, 20), "has 20 bytes"),
        (lambda path: os.truncate(path, 0), "has 0 bytes"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b"7", b"8")), "no longer holds"),
    ],
)
def test_a_spoilt_output_is_refused_until_it_is_reset(weir, spoil, complaint):
    sql = script("other.csv").replace("SINK k", "SINK j") + script().removeprefix(SOURCE)
    crash(weir, sql)
    spoil(weir.folder / "out.csv")
    before = snapshot(weir)
    message = run(weir, sql, status=1).stderr
    assert f"'out.csv' {complaint}" in message
    assert "--reset-changed" in message
    assert snapshot(weir) == before
    assert complaint in run(weir, sql, "--reset-changed").stderr
    assert (weir.read("out.csv"), weir.read("other.csv")) == (table(10), table())


@pytest.mark.parametrize("place", [10, 60_000, -60_000, -10])
def test_a_large_file_is_known_by_both_its_ends(weir, place):
    weir.write("in.csv", table(0, 20_001))
    run(weir, script(), rows=20_000)
    data = bytearray((weir.folder / "out.csv").read_bytes())
    data[place] ^= 1
    weir.write("out.csv", bytes(data))
    assert "no longer holds" in run(weir, script(), status=1).stderr


def test_a_copy_of_the_whole_folder_goes_on(weir, tmp_path_factory):
    crash(weir, script())
    weir.folder = shutil.copytree(weir.folder, tmp_path_factory.mktemp("copy") / "job")
    run(weir, script())
    assert weir.read("out.csv") == table()


@pytest.mark.parametrize("leaves_empty_file", [False, True])
def test_an_output_may_be_moved_away_between_clean_runs(weir, leaves_empty_file):
    run(weir, script(), rows=10)
    (weir.folder / "out.csv").rename(weir.folder / "monday.csv")
    if leaves_empty_file:
        weir.write("out.csv", "")
    assert "'out.csv' has gone" in run(weir, script()).stderr
    assert (weir.read("monday.csv"), weir.read("out.csv")) == (table(0, 10), table(10))


def test_an_output_that_was_away_for_one_run_is_not_emptied(weir):
    path, away = weir.folder / "out.csv", weir.folder / "away.csv"
    run(weir, script(), "--at-end", "hold")
    path.rename(away)
    run(weir, script(), "--at-end", "hold")
    away.replace(path)
    before = snapshot(weir)
    assert "no longer holds what was written" in run(weir, script(), status=1).stderr
    assert snapshot(weir) == before
    run(weir, script(), "--reset-changed")
    assert weir.read("out.csv") == table(0, 0)


@pytest.mark.parametrize(("path", "options"), [*FORMATS, ("out.txt", ", format = 'table'")])
def test_a_copy_of_an_output_with_no_rows_goes_on(weir, path, options):
    query, rejects = "SELECT * FROM s WHERE n > 20", ("--rejects", "r.gz")
    sql = script(path, options, query)
    run(weir, sql, *rejects, rows=10)
    for name in (path, "r.gz"):
        shutil.copy(weir.folder / name, weir.folder / "copy").replace(weir.folder / name)
    run(weir, sql, *rejects)
    weir.run(script(f"whole-{path}", options, query), "--state", "other")
    assert contents(weir.folder / path) == contents(weir.folder / f"whole-{path}")


def test_an_output_may_not_go_once_a_later_run_has_broken_off(weir):
    run(weir, script(), rows=10)
    crash(weir, script())
    (weir.folder / "out.csv").unlink()
    assert "is missing" in run(weir, script(), status=1).stderr


def test_what_another_program_appends_is_cut_off_with_a_warning(weir):
    run(weir, script(), rows=10)
    weir.write("out.csv", table(0, 10) + "total\n")
    assert "'out.csv' has grown by 6 bytes" in run(weir, script()).stderr
    assert weir.read("out.csv") == table()


def test_a_file_is_found_under_another_path(weir):
    run(weir, script(), rows=10)
    run(weir, script(weir.folder / "out.csv"), rows=5)
    (weir.folder / "out.csv").rename(weir.folder / "new.csv")
    run(weir, script("new.csv"))
    assert weir.read("new.csv") == table()


def test_each_day_may_have_a_file_of_its_own(weir):
    sql = script().replace("'out.csv'", "${OUT}")
    crash(weir, sql, "--set", "OUT=1.json.gz")
    run(weir, sql, "--set", "OUT=2.csv", rows=5)
    run(weir, sql, "--set", "OUT=3.csv", rows=5)
    first = json.loads(gzip.decompress((weir.folder / "1.json.gz").read_bytes()))
    assert [row["n"] for row in first] == list(range(10))
    run(weir, sql, "--set", "OUT=2.csv")
    assert weir.read("2.csv") == table(10, 15) + lines(20, ROWS)
    assert weir.read("3.csv") == table(15, 20)


def test_a_file_that_has_left_a_clean_job_is_left_alone(weir):
    run(weir, script(), rows=10)
    weir.write("out.csv", table(0, 10) + "total\n")
    run(weir, script("new.csv"), rows=5)
    assert weir.read("out.csv") == table(0, 10) + "total\n"


def test_as_is_one_that_holds_something_else_by_now(weir):
    crash(weir, script())
    weir.write("out.csv", "mine\n" * 100)
    assert "'out.csv' has gone or changed" in run(weir, script("new.csv")).stderr
    assert weir.read("out.csv") == "mine\n" * 100


@pytest.mark.parametrize(
    ("options", "query", "anew"),
    [
        ("", "SELECT word, n FROM s", "word,n\n"),
        (", delimiter = ';'", "SELECT * FROM s", "n;word\n"),
        (", format = 'jsonl'", "SELECT * FROM s", '{"n":10,'),
    ],
)
def test_rows_of_another_shape_are_not_appended(weir, options, query, anew):
    run(weir, script(), rows=10)
    before, edited = snapshot(weir), script(options=options, query=query)
    assert "'out.csv' holds 'csv (n, word)'" in run(weir, edited, status=2).stderr
    assert snapshot(weir) == before
    run(weir, edited, "--reset-changed")
    assert weir.read("out.csv").startswith(anew)


def test_spelling_out_a_default_changes_nothing(weir):
    run(weir, script(), rows=10)
    options = ", format = 'csv', header = true, delimiter = ',', encoding = 'UTF-8'"
    run(weir, script(options=options + ", time_zone = 'UTC'"))
    assert weir.read("out.csv") == table()


def test_a_new_type_brings_a_warning(weir):
    run(weir, script(), rows=10)
    result = run(weir, script(query="SELECT n::TEXT AS n, word FROM s"))
    assert "had the types 'BIGINT, TEXT', and now have 'TEXT, TEXT'" in result.stderr
    assert weir.read("out.csv") == table()


REFUSING = script(query="SELECT 6 / (n % 5) AS x FROM s")
SKIP = ["--on-error", "skip"]


def refused_lines(weir):
    return [json.loads(line)["line"] for line in weir.read("bad.jsonl").splitlines()]


def test_rejects_and_their_counts_cover_the_whole_job(weir):
    args = [*SKIP, "--rejects", "bad.jsonl"]
    assert "Refused 2 rows (2 error) in all. They" in run(weir, REFUSING, *args, rows=7).stderr
    assert not run(weir, REFUSING, *args, "-q", rows=2).stderr
    messages = run(weir, REFUSING, *args).stderr
    assert "Refused a row (error): 'in.csv', line 12" in messages
    assert "Refused 6 rows (6 error) in all. This run refused 4 of them." in messages
    assert refused_lines(weir) == [2, 7, 12, 17, 22, 27]


def test_rejects_are_kept_while_they_are_not_asked_for(weir):
    run(weir, REFUSING, *SKIP, "--rejects", "bad.jsonl", rows=10)
    run(weir, REFUSING, *SKIP, rows=10)
    run(weir, REFUSING, *SKIP, "--rejects", "bad.jsonl")
    assert refused_lines(weir) == [2, 7, 22, 27]


@pytest.mark.parametrize("rows", [1, 6, 8])
def test_the_stream_of_rejects_misses_none(weir, rows):
    sql = REFUSING + "CREATE SINK r WITH (path = 'bad.jsonl') AS SELECT line FROM weir.rejects;"
    run(weir, sql, *SKIP, rows=rows)
    run(weir, sql, *SKIP, "--checkpoint-every", "5 rows", rows=10)
    run(weir, sql, *SKIP)
    assert refused_lines(weir) == [2, 7, 12, 17, 22, 27]


@pytest.mark.parametrize("name", ["checkpoint", "next.weir", "log-7.weir"])
def test_no_output_may_be_one_of_the_state_files(weir, name):
    run(weir, script(), rows=10)
    (weir.folder / "link").symlink_to("state")
    before = snapshot(weir)
    assert "state folder" in run(weir, script(f"link/{name}"), status=2).stderr
    assert "state folder" in run(weir, script(), "--rejects", f"state/{name}", status=2).stderr
    assert snapshot(weir) == before


def test_standard_output_has_a_header_in_each_run(weir):
    sql = SOURCE + "SELECT * FROM s"
    assert run(weir, sql, rows=10).stdout == table(0, 10)
    assert run(weir, sql).stdout == table(10)


def run_into(weir, sql, output):
    command = [PROGRAM, "run", "-c", sql, "--state", "state", "--checkpoint-every", "5 rows"]
    options = {"cwd": weir.folder, "timeout": PATIENCE_S, "stderr": subprocess.PIPE}
    done = subprocess.run(command, stdout=output, check=False, **options)
    weir.check_sanitizer(done.stderr)
    return done.returncode


@pytest.mark.parametrize("sinks", [SOURCE, script()])
def test_rows_that_a_closed_pipe_did_not_take_come_again(weir, sinks):
    sql = sinks + "SELECT * FROM s"
    run(weir, sql, rows=10)
    reader, writer = os.pipe()
    os.close(reader)
    assert run_into(weir, sql, writer) == 0
    os.close(writer)
    assert run(weir, sql).stdout == table(10)
    assert sinks == SOURCE or weir.read("out.csv") == table()


def test_as_do_those_that_a_full_device_did_not(weir):
    sql = script() + "SELECT * FROM s"
    run(weir, sql, "-f", "jsonl", rows=10)
    with open("/dev/full", "wb") as full:
        assert run_into(weir, sql, full) == 1
    assert run(weir, sql).stdout == table(10)
    assert weir.read("out.csv") == table()


def test_a_live_table_says_that_it_lacks_earlier_rows(weir):
    sql = SOURCE + "SELECT word, count(*) AS n FROM s GROUP BY word EMIT CHANGES"
    run(weir, sql, rows=10)
    with Terminal(weir, "run", "-c", sql, "--state", "state") as terminal:
        assert "not the whole result" in terminal.rest()
