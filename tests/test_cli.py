"""The command line: options, exit statuses, signals, and statistics."""

import fcntl
import json
import signal
import subprocess
import termios
import time

import pytest

from harness import PATIENCE_S, PROGRAM, ROOT

PIPED = """CREATE STREAM s (t BIGINT, v BIGINT, WATERMARK FOR t AS t)
WITH (path = '-', format = 'csv');
SELECT window_start, sum(v) AS total FROM s [RANGE 10 SLIDE 10]"""
RATIOS = "SELECT 10 / v AS ratio FROM 'in.csv'"


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def unread_bytes(pipe):
    return int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), "little")


@pytest.mark.parametrize(
    ("words", "usage"),
    [
        ("--help", "weir explain"),
        ("help", "weir gen"),
        ("run -h", "--rejects"),
        ("help run", "--max-nesting"),
        ("--help explain", "Usage: weir explain"),
        ("describe -h", "--with"),
        ("help shell", "Ctrl-C"),
        ("help gen", "Usage: weir gen"),
    ],
)
def test_help_has_examples(weir, words, usage):
    result = weir.command(*words.split())
    assert usage in result.stdout
    assert "Examples:" in result.stdout
    assert result.stderr == ""


def test_version_is_the_projects(weir):
    version = weir.command("--version").stdout.removeprefix("weir ").strip()
    assert f"VERSION {version} " in (ROOT / "CMakeLists.txt").read_text()


@pytest.mark.parametrize(
    "words",
    [
        ["run", "q.sql", "-f", "jsonl", "--threads", "1", "--set", "n=1"],
        ["--format=jsonl", "--set=n=1", "run", "--batch-rows=99999", "q.sql"],
        ["run", "-qfjsonl", "--set", "n=2", "--set", "N=1", "--simd", "portable", "--", "q.sql"],
        ["run", "-f=jsonl", "--set", "n=1", "-qc", "-- a comment\nSELECT ${n} + 0 AS n"],
        ["run", "-", "-f", "jsonl", "--set", "n=1", "--memory-limit", "1GiB"],
    ],
)
def test_options_go_anywhere_in_any_spelling(weir, words):
    sql = "SELECT ${n} + 0 AS n"
    weir.write("q.sql", sql)
    assert weir.command(*words, stdin=sql).objects == [{"n": 1}]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-c 1", "weir run -c SQL"),
        ("run q.sql --with header=false", "weir describe"),
        ("rnu q.sql", "Did you mean 'weir run'?"),
        ("q.sql", "weir run FILE.sql"),
        ("run", "needs a script"),
        ("run missing.sql", "'missing.sql': No such file"),
        ("run .", "Is a directory"),
        ("run q.sql in.csv", "'in.csv' is one argument too many"),
        ("run q.sql --treads 2", "Did you mean --threads?"),
        ("run q.sql --batch_rows=2", "Did you mean --batch-rows?"),
        ("run q.sql -threads 2", "Did you mean --threads?"),
        ("run q.sql --threads", "--threads needs a value"),
        ("run q.sql --stats --quiet", "--stats needs a value"),
        ("run q.sql --threads 0", "--threads must be a whole number"),
        ("run q.sql --threads 100000", "--threads can be at most"),
        ("run q.sql --on-error ignore", "--on-error must be stop or skip"),
        ("run q.sql --memory-limit lots", "512MB"),
        ("run q.sql --quiet=yes", "takes no value"),
        ("run q.sql -f xml", "json, lines or table"),
        ("run q.sql --set n", "NAME=VALUE"),
        ("run q.sql --stats no/folder.json", "no/folder.json"),
        ("run q.sql --rejects -", "--rejects cannot be '-'"),
        ("run q.sql --at-end=wait", "--at-end must be close or hold, not 'wait'"),
        ("run q.sql --checkpoint-every 1s", "--checkpoint-every needs --state DIR"),
        ("run q.sql --state s --checkpoint-every soon", "--checkpoint-every must be a duration"),
        ("run q.sql --state s --checkpoint-every=-1s", "--checkpoint-every must be a duration"),
        ("run q.sql --state s --checkpoint-every 500", "such as 500ms"),
        ("run q.sql --state s --reset-changed=yes", "--reset-changed takes no value"),
        ("run q.sql --stop-after=-1", "--stop-after must be a number of rows"),
        ("shell --state s", "--state is an option of 'weir run'"),
        ("explain q.sql -f svg", "text, json and dot"),
        ("run q.sql --max-script-size 4", "--max-script-size"),
        ("run q.sql --max-nesting 1", "--max-nesting"),
        ("run q.sql --max-columns 1", "--max-columns"),
        ("run /dev/zero", "--max-script-size"),
    ],
)
def test_bad_usage(weir, words, message):
    weir.write("q.sql", "SELECT (1), 2")
    result = weir.command(*words.split(), status=2)
    assert message in result.stderr
    assert result.stdout == ""


def test_a_script_error_names_the_file_and_marks_the_place(weir):
    weir.write("q.sql", "SELECT 1\n  FORM t\n")
    assert weir.command("run", "q.sql", status=2).stderr == (
        "weir: error: 'FORM' is not a keyword\n"
        "  at q.sql, line 2, column 3:\n"
        "      FORM t\n"
        "      ^^^^\n"
        "  Did you mean FROM?\n"
    )


def test_a_script_may_come_slowly_through_a_pipe(weir):
    with weir.start("run", "-") as live:
        live.send("SELECT 1")
        wait_for(lambda: unread_bytes(live.process.stdin) == 0)
        live.send("+ 2 AS n")
        assert live.finish().stdout == "n\n3\n"


def test_a_cast_to_bare_numeric_keeps_an_exact_numbers_digits(weir):
    sql = "SELECT 1.5::NUMERIC, CAST(0.1234567890123 AS DECIMAL), 7::NUMERIC, 5e-1::DOUBLE::NUMERIC"
    assert weir.rows(sql) == [("1.5", "0.1234567890123", "7", "0.500000000")]


def test_parameters_come_from_set_then_the_environment(weir):
    sql = "SELECT ${a} AS a, ${WEIR_B} AS b"
    env = {"a": "unused", "WEIR_B": "x' --"}
    assert weir.rows(sql, "--set", "a=1=2", env=env) == [("1=2", "x' --")]
    assert "--set WEIR_B=VALUE" in weir.run(sql, "--set", "a=", status=2).stderr


def test_a_stream_with_no_path_is_refused(weir):
    assert "path" in weir.run("CREATE STREAM s (a INT); SELECT a FROM s", status=2).stderr


def test_quiet_silences_notes_but_not_warnings(weir):
    assert "weir: note:" in weir.run("CREATE VIEW v AS SELECT 1").stderr
    assert weir.run("CREATE VIEW v AS SELECT 1", "-q").stderr == ""
    assert "weir: warning:" in weir.run(PIPED, "-q", stdin="t,v\n20,1\n1,1\n").stderr


def test_explain_writes_no_file(weir):
    plan = weir.explain("CREATE SINK k WITH (path = 'out.csv') AS SELECT 1", "--stats", "s.json")
    assert plan.splitlines()[-1] == "state: bounded"
    assert list(weir.folder.iterdir()) == []


def test_stats(weir):
    weir.write("stats.json", "an older and longer file " * 1000)
    weir.run(PIPED, "--stats", "stats.json", stdin="t,v\n1,1\n20,2\n2,3\n,4\n")
    stats = json.loads(weir.read("stats.json"))
    assert (stats["rows_in"], stats["rows_out"]) == (4, 2)
    assert stats["rejected"] == {"late": 1, "no_time": 1, "future": 0, "malformed": 0, "error": 0}
    assert stats["peak_state_bytes"] > 0
    ids = [operator["id"] for operator in stats["operators"]]
    assert len(set(ids)) == len(ids) >= 3
    assert all(op["name"] and set(op["inputs"]) <= set(ids) for op in stats["operators"])


def test_bad_data_stops_or_is_skipped_and_stats_are_written_either_way(weir):
    weir.write("in.csv", "v\n5\n0\n2\n")
    assert "line 3" in weir.run(RATIOS, "--stats", "stop.json", status=1).stderr
    assert json.loads(weir.read("stop.json"))["operators"]
    assert weir.rows(RATIOS, "--on-error", "skip", "--stats", "skip.json") == [("2",), ("5",)]
    assert json.loads(weir.read("skip.json"))["rejected"]["error"] == 1


@pytest.mark.parametrize("option", ["--stats", "--rejects"])
@pytest.mark.parametrize("path", ["./in.csv", "q.sql"])
def test_no_output_overwrites_an_input_or_the_script(weir, option, path):
    weir.write("in.csv", "v\n5\n")
    weir.write("q.sql", RATIOS)
    weir.command("run", "q.sql", option, path, status=2)
    assert (weir.read("in.csv"), weir.read("q.sql")) == ("v\n5\n", RATIOS)


def test_a_bad_script_leaves_no_stats(weir):
    weir.run(RATIOS, "--stats", "stats.json", status=2)
    assert not (weir.folder / "stats.json").exists()


def test_the_memory_limit_is_named(weir):
    weir.write("in.csv", "v\n" + "".join(f"{n}\n" for n in range(400_000)))
    sql = "SELECT v, count(*) FROM 'in.csv' GROUP BY v"
    assert "--memory-limit" in weir.run(sql, "--memory-limit", "6MB", status=1).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("closing", [False, True])
def test_a_signal_emits_no_unfinished_window(weir, number, closing):
    with weir.live(PIPED, "--stats", "stats.json") as live:
        live.send("t,v", "1,5", "11,6")
        assert live.receive(2) == ["window_start,total", "0,5"]
        live.signal(number)
        if closing:
            live.close_input()
        assert live.wait(128 + number).stdout == ""
    assert json.loads(weir.read("stats.json"))["rows_in"] == 2


def test_a_signal_ends_the_wait_for_a_pipes_first_row(weir):
    with weir.live("SELECT * FROM stdin", "--stats", "stats.json") as live:
        live.send("half a line", end="")
        wait_for(lambda: unread_bytes(live.process.stdin) == 0)
        live.signal(signal.SIGINT)
        assert live.wait(130).stdout == ""
    assert json.loads(weir.read("stats.json"))["rows_in"] == 0


def test_a_second_signal_exits_while_output_is_blocked(weir):
    weir.write("in.csv", "v\n" + "1234567890\n" * 100_000)
    with weir.live("SELECT v FROM 'in.csv'") as live:
        wait_for(lambda: unread_bytes(live.process.stdout) > 30_000)
        wait_for(lambda: live.signal(signal.SIGTERM) or live.process.poll() is not None)
        assert live.process.returncode == 143


def test_a_closed_pipe_ends_only_that_sink(weir):
    weir.write("in.csv", "v\n" + "1\n" * 500_000)
    sql = """CREATE SINK n WITH (path = 'n.csv') AS SELECT count(*) AS n FROM 'in.csv';
             SELECT v FROM 'in.csv'"""
    with weir.live(sql) as live:
        live.receive()
        live.close_output()
        assert live.wait().stderr == ""
    assert weir.read("n.csv") == "n\n500000\n"


@pytest.mark.parametrize("command", ["run", "explain"])
@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
def test_output_that_cannot_be_written_is_a_failure(command, redirection):
    line = f'exec "$0" {command} -c "SELECT 1" {redirection}'
    done = subprocess.run(["sh", "-c", line, PROGRAM], capture_output=True, check=False)
    assert done.returncode == 1
    assert b"cannot write" in done.stderr
