"""Files that are read while they are written, rotated and truncated."""

import gzip
import os
import resource
import shutil
import signal
import threading
import time

import pytest

from harness import PATIENCE_S

TIMED = "ts BIGINT, WATERMARK FOR ts SLACK 0"


def follow(path, columns="n BIGINT", select="SELECT n FROM s", options=""):
    declared = f"({columns})" if columns else ""
    return f"CREATE STREAM s {declared} WITH (path = '{path}', follow = true{options}); {select}"


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def numbers(first, end):
    return "".join(f'{{"n":{n}}}\n' for n in range(first, end))


def receive_numbers(live, count):
    return [int(line) for line in live.receive(count)]


def stop(live):
    live.signal(signal.SIGTERM)
    return live.wait(128 + signal.SIGTERM)


def wait_for_message(live, text):
    deadline = time.monotonic() + PATIENCE_S
    while text not in live.stderr:
        assert time.monotonic() < deadline, live.stderr
        time.sleep(0.01)


class Paused:
    """Keeps Weir from looking, as a slow sink or a busy machine would."""

    def __init__(self, live):
        self.live = live

    def __enter__(self):
        self.live.signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.live.process.pid, os.WSTOPPED)

    def __exit__(self, *exception):
        self.live.signal(signal.SIGCONT)


def shift(log):
    """Renames log.2 to log.3, log.1 to log.2 and log to log.1, as logrotate does."""
    count = len(list(log.parent.glob(log.name + ".*")))
    for n in range(count, 0, -1):
        os.rename(f"{log}.{n}", f"{log}.{n + 1}")
    os.rename(log, f"{log}.1")


def test_reads_what_is_there_and_then_what_comes(weir):
    log = weir.write("a.csv", "n\n1\n2\n")
    with weir.live(follow("a.csv")) as live:
        assert live.receive(3) == ["n", "1", "2"]
        append(log, "3\n")
        assert live.receive() == ["3"]
        assert stop(live).stdout == ""


def test_waits_for_a_half_written_line(weir):
    log = weir.write("a.csv", "n,note\n1,a\n12")
    with weir.live(follow("a.csv", "n BIGINT, note TEXT", "SELECT n, length(note) FROM s")) as live:
        assert live.receive(2)[1] == "1,1"
        append(log, '3,"two\n')
        assert live.is_silent()
        append(log, 'lines"\n4')
        assert live.receive() == ["123,9"]
        result = stop(live)
        assert (result.stdout, result.rejects) == ("", [])


@pytest.mark.threaded
@pytest.mark.parametrize("path", ["app.log", "app.log*", "*.log"])
@pytest.mark.parametrize("pause_s", [0, 0.003])
def test_finds_each_line_once_through_100_rotations(weir, path, pause_s):
    log = weir.write("app.log", numbers(0, 1))
    total = 1 + 101 * 50

    def write():
        for first in range(1, total, 50):
            with log.open("a", buffering=1) as file:
                file.write(numbers(first, first + 25))
                if first + 50 < total:
                    shift(log)
                    log.touch()
                time.sleep(pause_s)
                for n in range(first + 25, first + 50):  # the writer has not been told yet
                    file.write(numbers(n, n + 1))

    with weir.live(follow(path)) as live:
        assert live.receive(2) == ["n", "0"]
        writer = threading.Thread(target=write)
        writer.start()
        received = receive_numbers(live, total - 1)
        writer.join()
        assert received == list(range(1, total))
        assert len(list(weir.folder.glob("app.log.*"))) == 100
        assert live.is_silent()
        assert stop(live).stderr == ""


@pytest.mark.parametrize("rotations", [3, 400])
def test_finds_files_that_were_rotated_while_it_was_not_looking(weir, rotations):
    log = weir.write("app.csv", "n\n0\n")
    with weir.live(follow("app.csv")) as live:
        assert live.receive(2) == ["n", "0"]
        with Paused(live):
            for n in range(1, rotations + 1):
                log.rename(weir.folder / f"old-{n}")
                log.write_text(f"n\n{n}\n")
        assert receive_numbers(live, rotations) == list(range(1, rotations + 1))
        assert stop(live).stderr == ""


def test_says_so_when_a_file_was_gone_before_it_could_be_opened(weir):
    log = weir.write("app.csv", "n\n0\n")
    with weir.live(follow("app.csv")) as live:
        assert live.receive(2) == ["n", "0"]
        with Paused(live):
            for n in 1, 2, 3:
                log.replace(weir.folder / "old")
                log.write_text(f"n\n{n}\n")
        assert live.receive(2) == ["2", "3"]
        assert stop(live).stderr.count("before Weir could open it") == 1


def test_reads_a_rotated_file_on_while_its_writer_lags(weir):
    log = weir.write("app.log", numbers(0, 1))
    with weir.live(follow("app.log")) as live, log.open("a", buffering=1) as old:
        assert live.receive(2) == ["n", "0"]
        shift(log)
        log.write_text(numbers(1, 2))
        assert live.receive() == ["1"]
        old.write(numbers(2, 3))
        assert live.receive() == ["2"]


def test_a_rotated_file_ends_as_a_finished_one_does(weir):
    log = weir.write("app.csv", "n\n1\n2")
    with weir.live(follow("app.csv")) as live:
        assert live.receive(2) == ["n", "1"]
        shift(log)
        log.write_text("n\n3\n")
        assert live.receive(2) == ["3", "2"]
        open_files = os.listdir(f"/proc/{live.process.pid}/fd")
        held = [os.path.realpath(f"/proc/{live.process.pid}/fd/{n}") for n in open_files]
        assert f"{log}.1" not in held


def test_the_watermark_and_row_numbers_go_on_across_a_rotation(weir):
    log = weir.write("a.csv", "ts\n10\n25\n")
    sql = follow(
        "a.csv",
        f"i AS row_seq(), {TIMED}",
        "SELECT window_start, max(i) FROM s [RANGE 10 SLIDE 10 WATTR ts]",
    )
    with weir.live(sql) as live:
        assert live.receive(2)[1] == "10,0"
        shift(log)
        log.write_text("ts\n11\n26\n30\n")
        assert live.receive() == ["20,3"]
        [late] = stop(live).rejects
        assert (late["source"], late["line"], late["reason"]) == ("a.csv", 2, "late")


@pytest.mark.parametrize(
    ("text", "note"), [("a,b\n3,4\n", ""), ("b,a\n4,3\n", ""), ("3,4\n", "without a header")]
)
@pytest.mark.parametrize("columns", ["a BIGINT, b BIGINT", ""])
def test_a_new_file_may_repeat_change_or_lack_the_header(weir, text, note, columns):
    log = weir.write("a.csv", "a,b\n1,2\n")
    with weir.live(follow("a.csv", columns, "SELECT a, b FROM s")) as live:
        assert live.receive(2)[1] == "1,2"
        shift(log)
        log.write_text(text)
        assert live.receive() == ["3,4"]
        stderr = stop(live).stderr
        assert note in stderr
        assert bool(note) == bool(stderr)


@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [("BIGINT", "a,b\n1,2\n", "x,y\n3,4\n"), ("TEXT", "a,b\nx,y\n", "b,c\nq,r\n")],
)
def test_a_new_file_with_other_columns_stops_the_run(weir, kind, old, new):
    log = weir.write("a.csv", old)
    with weir.live(follow("a.csv", f"a {kind}, b {kind}", "SELECT a, b FROM s")) as live:
        live.receive(2)
        shift(log)
        log.write_text(new)
        assert "has no column 'a'" in live.wait(1).stderr


@pytest.mark.parametrize("refill", [0, 1, 50])
def test_starts_again_after_a_truncation(weir, refill):
    log = weir.write("a.log", numbers(10, 20))
    with weir.live(follow("a.log")) as live:
        live.receive(11)
        with Paused(live):
            log.write_text(numbers(20, 20 + refill))
        assert receive_numbers(live, refill) == list(range(20, 20 + refill))
        wait_for_message(live, "was truncated")
        append(log, numbers(99, 100))
        assert live.receive() == ["99"]
        assert stop(live).rejects == []


@pytest.mark.parametrize("path", ["a.csv", "a.csv*"])
def test_takes_the_unread_rows_from_the_copy(weir, path):
    log = weir.write("a.csv", "n\n1\n2")
    with weir.live(follow(path)) as live:
        assert live.receive(2) == ["n", "1"]
        with Paused(live):
            append(log, "2\n3\n")
            shutil.copy(log, f"{log}.1")
            log.write_text("4\n")
        assert live.receive(3) == ["22", "3", "4"]
        assert live.is_silent()


def test_a_line_cut_by_a_truncation_is_refused(weir):
    log = weir.write("a.csv", "n\n1\n12")
    with weir.live(follow("a.csv")) as live:
        assert live.receive(2) == ["n", "1"]
        log.write_text("n\n5\n")
        assert live.receive() == ["5"]
        [cut] = stop(live).rejects
        assert (cut["line"], cut["reason"], cut["row"]) == (3, "malformed", {"n": "12"})


def test_passes_the_hole_left_by_a_writer_that_does_not_append(weir):
    log = weir.write("a.log", "")
    with log.open("w", buffering=1) as writer, weir.live(follow("a.log")) as live:
        writer.write(numbers(0, 2000))
        live.receive(2001)
        os.truncate(log, 0)
        writer.write(numbers(2000, 2001))
        assert live.receive() == ["2000"]
        assert stop(live).rejects == []


def test_does_not_read_the_archive_of_a_rotated_file(weir):
    log = weir.write("a.log", numbers(0, 500))
    with weir.live(follow("a.log*")) as live:
        live.receive(501)
        shift(log)
        log.write_text(numbers(500, 501))
        assert live.receive() == ["500"]
        weir.write("a.log.2.gz", gzip.compress(numbers(0, 500).encode()))
        wait_for_message(live, "'a.log.2.gz' is a copy")
        weir.write("a.log.other", numbers(501, 502))
        assert live.receive() == ["501"]


def test_copies_may_come_and_go_at_the_name_of_an_older_file(weir):
    older = weir.write("a.log.1", numbers(0, 1))
    log = weir.write("a.log", numbers(1, 500))
    with weir.live(follow("a.log*")) as live:
        live.receive(501)
        with Paused(live):
            older.unlink()
            shutil.copy(log, older)
            older.unlink()
            append(log, numbers(500, 501))
        assert live.receive() == ["500"]
        assert live.is_silent()
        assert stop(live).stderr == ""


def test_picks_up_new_files_of_a_glob(weir):
    weir.write("in/a.csv", "n\n1\n")
    with weir.live(follow("in/**/*.csv*")) as live:
        assert live.receive(2) == ["n", "1"]
        weir.write("in/b.csv", "n\n1\n")  # the same text is not a copy under such a name
        assert live.receive() == ["1"]
        weir.write("in/c.tmp", "m;n\n0;2\n").rename(weir.folder / "in/c.csv")
        assert live.receive() == ["2"]
        weir.write("in/new/d.csv.gz", gzip.compress(b"n\n3\n"))
        assert live.receive() == ["3"]
        append(weir.folder / "in/a.csv", "4\n")
        assert live.receive() == ["4"]


@pytest.mark.parametrize("path", ["a.csv", "*.csv"])
@pytest.mark.parametrize("columns", ["n BIGINT", ""])
def test_waits_for_a_file_that_is_yet_to_come(weir, path, columns):
    with weir.live(follow(path, columns, "SELECT n + 1 AS m FROM s")) as live:
        wait_for_message(live, "Waiting for")
        weir.write("a.csv", "n\n1\n")
        assert live.receive(2) == ["m", "2"]


def test_outlives_the_deletion_of_its_file(weir):
    log = weir.write("a.csv", "n\n1\n")
    with weir.live(follow("a.csv")) as live:
        live.receive(2)
        log.unlink()
        assert live.is_silent()
        log.write_text("n\n2\n")
        assert live.receive() == ["2"]
        assert stop(live).stderr == ""


def test_follows_a_link_to_wherever_it_points(weir):
    link = weir.folder / "current"
    link.symlink_to(weir.write("logs/1", numbers(1, 2)))
    with weir.live(follow("current")) as live:
        assert live.receive(2) == ["n", "1"]
        (weir.folder / "next").symlink_to(weir.write("logs/2", numbers(2, 3)))
        (weir.folder / "next").replace(link)
        assert live.receive() == ["2"]
        append(link, numbers(3, 4))
        assert live.receive() == ["3"]


WINDOWS = "SELECT window_start, count(*) FROM s [RANGE 10 SLIDE 10]"


def test_a_new_file_starts_at_what_the_source_has_promised(weir):
    first = weir.write("a.csv", "ts\n1\n25\n")
    with weir.live(follow("*.csv", TIMED, WINDOWS)) as live:
        assert live.receive(2)[1] == "0,1"
        second = weir.write("b.csv", "ts\n3\n26\n")
        wait_for_message(live, "late")
        append(first, "45\n")
        assert live.is_silent()  # the second file holds the window open
        append(second, "27\n31\n")
        assert live.receive() == ["20,3"]


def test_an_idle_file_stops_holding_back_the_others(weir):
    weir.write("old.csv", "ts\n1\n")
    weir.write("new.csv", "ts\n2\n15\n")
    with weir.live(follow("*.csv", f"{TIMED} IDLE 100 MILLISECONDS", WINDOWS)) as live:
        assert live.receive(2)[1] == "0,2"


def test_follows_more_files_than_can_be_open(weir):
    count = 600
    for n in range(count):
        weir.write(f"in/{n:03}.csv", f"n\n{n}\n")
    with weir.live(follow("in/*.csv")) as live:
        resource.prlimit(live.process.pid, resource.RLIMIT_NOFILE, (256, 256))
        assert sorted(map(int, live.receive(count + 1)[1:])) == list(range(count))
        for n in range(count):
            append(weir.folder / f"in/{n:03}.csv", f"{n}\n")
        assert sorted(receive_numbers(live, count)) == list(range(count))
        assert stop(live).stderr == ""


@pytest.mark.threaded
def test_catches_up_with_a_large_file(weir):
    weir.write("a.log", numbers(0, 600_000))
    sql = follow("a.log", select="SELECT n FROM s WHERE n % 1000 = 999")
    with weir.live(sql, "--threads", 3) as live:
        assert live.receive(601)[1:] == [str(n) for n in range(999, 600_000, 1000)]


def test_skips_bad_rows_unless_told_to_stop(weir):
    weir.write("a.csv", "n\n1\nx\n0\n2\n")
    sql = follow("a.csv", select="SELECT 2 / n AS q FROM s")
    with weir.live(sql) as live:
        assert live.receive(3) == ["q", "2", "1"]
        assert stop(live).reasons == {"malformed": 1, "error": 1}
    assert "line 3" in weir.run(sql, "--on-error", "stop", status=1).stderr


def test_a_named_pipe_outlives_its_writers(weir):
    pipe = weir.folder / "pipe"
    os.mkfifo(pipe)
    with weir.live(follow("pipe")) as live:
        assert live.receive() == ["n"]
        for n in range(20):
            pipe.write_text(numbers(n, n + 1))
        assert receive_numbers(live, 20) == list(range(20))
        assert stop(live).stderr == ""


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        (follow("a.csv", select="SELECT count(*) FROM s"), "Add a window"),
        (follow("a.csv", select="SELECT n FROM s ORDER BY n LIMIT 3"), "a followed one never does"),
        (follow("a.csv", select="SELECT count(*) FROM s [RANGE 5 SLIDE 5 WATTR n]"), "SLACK"),
        (follow("gone/a.csv"), "'gone/'"),
        (follow("."), "is a folder"),
        (follow("-"), "cannot be followed"),
        (follow("a.csv").replace("STREAM", "TABLE"), "CREATE STREAM"),
        (follow("a.csv").replace("true", "'often'"), "true or false"),
        (follow("*.csv", select="CREATE SINK o WITH (path = 'o.csv') AS SELECT n FROM s"), "input"),
    ],
)
def test_refuses_what_could_not_work(weir, sql, message):
    weir.write("a.csv", "n\n1\n")
    assert message in weir.run(sql, status=2).stderr
    assert not (weir.folder / "o.csv").exists()


@pytest.mark.parametrize("size", [1, 2000])
@pytest.mark.parametrize("form", ["plain", "bom", "crlf", "utf-16", "gzip"])
def test_the_first_row_is_whole_however_the_file_was_saved(weir, form, size):
    text = "n\n" + "12345\n" * size
    crlf = text.replace("\n", "\r\n")
    data = {
        "plain": text,
        "bom": "\ufeff" + crlf,
        "crlf": crlf,
        "utf-16": crlf.encode("utf-16"),
        "gzip": gzip.compress(("\ufeff" + crlf).encode()),
    }[form]
    log = weir.write("a.csv", data)
    with weir.live(follow("a.csv")) as live:
        assert live.receive(size + 1)[1:] == ["12345"] * size
        shift(log)
        weir.write("a.csv", data)
        assert live.receive(size) == ["12345"] * size
        assert stop(live).stderr == ""


@pytest.mark.parametrize("copy", ["a.1.log.gz", "old/a.log-20240301.gz"])
def test_knows_a_copy_under_other_usual_names(weir, copy):
    weir.write("a.log", numbers(0, 500))
    weir.write("old/x", "")
    with weir.live(follow("**/a*")) as live:
        live.receive(501)
        weir.write(copy, gzip.compress(numbers(0, 500).encode()))
        wait_for_message(live, "a copy of a file")
        assert live.is_silent()


def test_a_file_with_the_same_long_header_is_no_copy(weir):
    header = "n," + "x" * 2000 + "\n"
    weir.write("a.csv", header + "1,\n")
    with weir.live(follow("*.csv")) as live:
        live.receive(2)
        weir.write("a-2.csv", header + "2,\n")
        assert live.receive() == ["2"]


def test_does_not_repeat_the_start_of_a_small_file_from_its_archive(weir):
    log = weir.write("a.log", numbers(0, 1))
    with weir.live(follow("a.log*")) as live:
        live.receive(2)
        with Paused(live):
            weir.write("a.log.1.gz", gzip.compress(numbers(0, 2).encode()))
            log.write_text("")
        wait_for_message(live, "truncated away")
        assert live.is_silent()


def test_follows_the_rotations_of_the_file_behind_a_link(weir):
    log = weir.write("pods/0.log", numbers(0, 1))
    (weir.folder / "links").mkdir()
    (weir.folder / "links/app.log").symlink_to(log)
    with weir.live(follow("links/*.log")) as live:
        live.receive(2)
        with Paused(live):
            for n in range(1, 6):
                shift(log)
                log.write_text(numbers(n, n + 1))
        assert receive_numbers(live, 5) == [1, 2, 3, 4, 5]
        assert stop(live).stderr == ""


def test_warns_when_a_file_is_replaced_by_a_longer_one(weir):
    log = weir.write("a.log", numbers(0, 2))
    with weir.live(follow("a.log")) as live:
        live.receive(3)
        weir.write("saved", numbers(0, 3)).replace(log)
        assert receive_numbers(live, 3) == [0, 1, 2]
        assert "read again" in live.stderr


@pytest.mark.parametrize("header_first", [False, True])
def test_a_new_file_of_a_glob_keeps_the_order_of_day_and_month(weir, header_first):
    weir.write("0331.csv", "day\n31/03/2024\n")
    with weir.live(follow("*.csv", "day DATE", "SELECT day FROM s")) as live:
        assert live.receive(2)[1] == "2024-03-31"
        new = weir.write("0401.csv", "day\n" if header_first else "")
        assert live.is_silent()
        append(new, "01/04/2024\n" if header_first else "day\n01/04/2024\n")
        assert live.receive() == ["2024-04-01"]


def test_says_that_a_quote_is_still_open(weir):
    weir.write("a.csv", 'n,v\n1,a\n2,"half\n3,b\n')
    with weir.live(follow("a.csv")) as live:
        assert live.receive(2) == ["n", "1"]
        assert "line 3, opens a quote that has not been closed, so the 2 lines" in stop(live).stderr


def test_a_pause_is_not_silence(weir):
    log = weir.write("a.csv", "ts\n2024-03-01T12:00:00\n")
    columns = "ts TIMESTAMP, WATERMARK FOR ts SLACK 0 SECONDS IDLE 1 SECOND"
    with weir.live(follow("a.csv", columns, "SELECT ts FROM s ORDER BY ts")) as live:
        live.receive()
        append(log, "2024-03-01T12:00:00.1\n")
        live.receive()
        with Paused(live):
            append(log, "2024-03-01T12:00:00.2\n2024-03-01T12:00:09\n")
            time.sleep(1.5)
        assert live.receive(2)[1] == "2024-03-01T12:00:00.200Z"


def test_the_close_of_a_named_pipe_ends_a_line(weir):
    pipe = weir.folder / "pipe"
    os.mkfifo(pipe)
    with weir.live(follow("pipe", "", "SELECT line FROM s", ", format = 'lines'")) as live:
        pipe.write_text("one")
        assert live.receive(2) == ["line", "one"]
        pipe.write_text("two\n")
        assert live.receive() == ["two"]


def test_refuses_a_named_pipe_that_comes_too_late(weir):
    with weir.live(follow("pipe")) as live:
        wait_for_message(live, "Waiting for")
        os.mkfifo(weir.folder / "pipe")
        assert "before starting" in live.wait(1).stderr


def test_a_limit_ends_it(weir):
    weir.write("a.csv", "n\n1\n2\n3\n")
    sql = follow("a.csv", select="SELECT sum(n) FROM (SELECT n FROM s LIMIT 2)")
    assert weir.rows(sql) == [("3",)]
