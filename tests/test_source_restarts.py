"""Files, globs and pipes that change between the runs of one job."""

import gzip
import json
import os
import shutil

import pytest

STATE = ("--state", "state")
HOLD = (*STATE, "--at-end", "hold")
WINDOWS = """CREATE STREAM s (t BIGINT, WATERMARK FOR t SLACK 0) WITH (path = '{}');
             SELECT window_start, count(*) FROM s [RANGE 10 SLIDE 10]"""


def table(first, end, header="n,note\n"):
    return header + "".join(f"{n},row {n}\n" for n in range(first, end))


def append(path, data):
    with path.open("ab") as file:
        file.write(data.encode() if isinstance(data, str) else data)


def numbers(weir, path, *args):
    return [int(n) for (n,) in weir.rows(f"SELECT n FROM '{path}'", *args)]


def span(first, end):
    return list(range(first, end))


def refusal(weir, path, *args):
    def folder():
        return {file: file.read_bytes() for file in (weir.folder / "state").iterdir()}

    before = folder()
    result = weir.run(f"SELECT n FROM '{path}'", *args, status=1)
    assert (result.stdout, folder()) == ("", before)
    assert "--reset-changed" in result.stderr
    return result.stderr


# ---- Changed inputs


@pytest.mark.parametrize(
    ("text", "is_replaced", "reason"),
    [
        (table(0, 2000).replace("row 900", "cow 900"), False, "text that was read is different"),
        (table(0, 500), False, "shorter than what was read"),
        (table(5, 2000), True, "replaced by a file that lacks"),
    ],
    ids=["edited", "truncated", "replaced"],
)
def test_a_change_within_what_was_read_is_refused(weir, text, is_replaced, reason):
    path = weir.write("in.csv", table(0, 2000))
    numbers(weir, "in.csv", *STATE, "--stop-after", 1000)
    if is_replaced:
        path.rename(weir.folder / "in.csv.bak")
    weir.write("in.csv", text)
    message = refusal(weir, "in.csv", *STATE)
    assert "'in.csv' has changed" in message
    assert reason in message
    assert len(numbers(weir, "in.csv", *STATE, "--reset-changed")) == text.count("\n") - 1


@pytest.mark.parametrize("end", [7, 10, 20])
def test_a_change_after_what_was_read_is_taken_up(weir, end):
    weir.write("in.csv", table(0, 10))
    assert numbers(weir, "in.csv", *STATE, "--stop-after", 5) == span(0, 5)
    weir.write("copy", table(0, end)).rename(weir.folder / "in.csv")
    assert numbers(weir, "in.csv", *STATE) == span(5, end)


def test_a_file_may_leave_a_glob_only_once_it_has_been_read(weir):
    files = [weir.write(f"in/{n}.csv", table(n * 3, n * 3 + 3)) for n in range(3)]
    assert numbers(weir, "in/*.csv", *STATE, "--stop-after", 4) == span(0, 4)
    files[0].unlink()
    for file in files[1:]:
        file.rename(weir.folder / "aside")
        assert f"'in/{file.name}' had not been read to its end" in refusal(weir, "in/*.csv", *STATE)
        (weir.folder / "aside").rename(file)
    assert numbers(weir, "in/*.csv", *STATE) == span(4, 9)


def test_a_missing_file_that_was_not_read_to_its_end_is_refused(weir):
    path = weir.write("in.csv", table(0, 5))
    numbers(weir, "in.csv", *STATE, "--stop-after", 2)
    path.unlink()
    assert "is gone" in refusal(weir, "in.csv", *STATE)


def test_a_finished_job_adds_nothing_whatever_becomes_of_its_input(weir):
    path = weir.write("in.csv", table(0, 3))
    assert numbers(weir, "in.csv", *STATE) == span(0, 3)
    append(path, "3,more\n")
    result = weir.run("SELECT n FROM 'in.csv'", *STATE)
    assert result.rows == []
    assert "--at-end hold" in result.stderr
    path.unlink()
    assert numbers(weir, "in.csv", *STATE) == []


def test_a_job_does_not_read_its_own_outputs(weir):
    weir.write("a.csv", table(0, 4))
    sql = "CREATE SINK k WITH (path = 'all.csv') AS SELECT * FROM '*.csv'"
    weir.run(sql, *HOLD, "--stop-after", 2)
    weir.write("b.csv", table(4, 6))
    weir.run(sql, *HOLD)
    weir.run(sql, *STATE)
    assert weir.read("all.csv") == table(0, 6)


# ---- A job that runs every day


def test_each_days_file_in_a_glob(weir):
    def day(name, first):
        weir.write(f"in/{name}", table(first, first + 2))
        assert numbers(weir, "in/*", *HOLD) == [first, first + 1]

    day("5.csv", 0)
    day("6.csv", 2)
    day("1.csv", 4)
    assert numbers(weir, "in/*", *HOLD) == []
    old = weir.folder / "in/5.csv"
    weir.write("in/5.csv.gz", gzip.compress(old.read_bytes()))
    old.unlink()
    (weir.folder / "in/6.csv").rename(weir.folder / "in/6.done.csv")
    day("7.csv", 6)
    shutil.copytree(weir.folder / "in", weir.folder / "copy")
    shutil.rmtree(weir.folder / "in")
    (weir.folder / "copy").rename(weir.folder / "in")
    day("8.csv", 8)


def test_an_empty_glob_holds_windows_open(weir):
    sql = WINDOWS.format("in/*.csv")
    assert "no file matches" in weir.run(sql, *HOLD, status=2).stderr
    (weir.folder / "in").mkdir()
    assert "no file matches" in weir.run(sql, *STATE, status=2).stderr
    assert "no file matches" in weir.run("SELECT * FROM 'in/*.csv'", *HOLD, status=2).stderr
    assert weir.rows(sql, *HOLD) == []
    monday = weir.write("in/1.csv", "t\n1\n11\n")
    assert weir.rows(sql, *HOLD) == [("0", "1")]
    monday.unlink()
    assert weir.rows(sql, *HOLD) == []
    weir.write("in/2.csv", "t\n12\n")
    assert weir.rows(sql, *HOLD) == []
    (weir.folder / "in/2.csv").unlink()
    assert weir.rows(sql, *STATE) == [("10", "2")]


def test_finished_files_hold_nothing_back_and_leave_the_highest_watermark(weir):
    sql = WINDOWS.format("*.csv")
    weir.write("a.csv", "t\n1\n2\n")
    weir.write("b.csv", "t\n3\n25\n")
    assert weir.rows(sql, *HOLD) == [("0", "3")]
    weir.write("c.csv", "t\n19\n26\n31\n")
    result = weir.run(sql, *HOLD)
    assert (result.rows, result.reasons) == ([("20", "2")], {"late": 1})


def as_json(first, end):
    return json.dumps([{"n": n} for n in range(first, end)], indent=1)


def as_xml(first, end):
    return "<all>" + "".join(f"<row><n>{n}</n></row>" for n in range(first, end)) + "</all>"


GROWN = {
    "in.csv": lambda end: table(0, end),
    "crlf.csv": lambda end: "\ufeff" + table(0, end).replace("\n", "\r\n"),
    "unended.csv": lambda end: table(0, end)[:-1],
    "unended.jsonl": lambda end: "\n".join(f'{{"n":{n}}}' for n in range(end)),
    "wide.csv": lambda end: table(0, end).encode("utf-16"),
    "latin.csv": lambda end: table(0, end).replace("row 4", "déjà").encode("cp1252"),
    "members.csv.gz": lambda end: b"".join(
        gzip.compress(table(n, n + 3, "" if n else "n,note\n").encode()) for n in range(0, end, 3)
    ),
    "in.xml": lambda end: as_xml(0, end),
}


@pytest.mark.parametrize("name", GROWN)
def test_a_file_that_grows_each_day(weir, name):
    weir.write(name, GROWN[name](3))
    assert numbers(weir, name, *HOLD, "--stop-after", 2) == [0, 1]
    assert numbers(weir, name, *HOLD) == [2]
    for end in (6, 9):
        weir.write(name, GROWN[name](end))
        assert numbers(weir, name, *HOLD) == span(end - 3, end)


def test_a_json_array_may_grow_until_its_end_has_been_read(weir):
    weir.write("in.json", as_json(0, 3))
    assert numbers(weir, "in.json", *HOLD, "--stop-after", 1) == [0]
    weir.write("in.json", as_json(0, 5))
    assert numbers(weir, "in.json", *HOLD) == span(1, 5)
    weir.write("in.json", as_json(0, 6))
    assert "has changed" in refusal(weir, "in.json", *HOLD)


def test_a_last_line_that_was_read_and_then_goes_on_is_refused(weir):
    path = weir.write("in.csv", "n\n1\n2")
    assert numbers(weir, "in.csv", *HOLD) == [1, 2]
    append(path, "3\n")
    assert "its last line, which had no line break" in refusal(weir, "in.csv", *HOLD)


def test_a_path_that_is_overwritten_each_day_needs_leave(weir):
    weir.write("in.csv", table(0, 2))
    numbers(weir, "in.csv", *HOLD)
    weir.write("in.csv", table(2, 4))
    assert "takes it as a new file" in refusal(weir, "in.csv", *HOLD)
    assert numbers(weir, "in.csv", *HOLD, "--reset-changed") == [2, 3]


def test_a_parameter_may_name_another_file_each_day(weir):
    sql = WINDOWS.replace("'{}'", "${day}")
    weir.write("a.csv", "t\n1\n11\n")
    weir.write("b.csv", "t\n12\n20\n")
    assert weir.rows(sql, *HOLD, "--set", "day=a.csv") == [("0", "1")]
    assert weir.rows(sql, *HOLD, "--set", "day=b.csv") == [("10", "2")]
    assert weir.rows(sql, *HOLD, "--set", "day=a.csv") == []
    assert "c.csv" in weir.run(sql, *HOLD, "--set", "day=c.csv", status=2).stderr


@pytest.mark.parametrize("how", ["rename", "gzip", "copytruncate"])
def test_a_path_that_is_rotated_each_day(weir, how):
    path, written = weir.write("in.csv", table(0, 2)), 2
    extension = ".gz" if how == "gzip" else ""

    def rotate():
        nonlocal written
        append(path, table(written, written + 1, ""))
        for n in range(len(list(weir.folder.glob("in.csv.*"))), 0, -1):
            os.rename(f"{path}.{n}{extension}", f"{path}.{n + 1}{extension}")
        if how == "rename":
            path.rename(f"{path}.1")
        else:
            data = path.read_bytes()
            weir.write(f"in.csv.1{extension}", gzip.compress(data) if extension else data)
        path.write_text(table(written + 1, written + 3))
        written += 3

    got = numbers(weir, "in.csv", *HOLD)
    for rotations, stop in [(1, 99), (3, 2), (0, 3), (1, 99), (0, 99), (2, 99)]:
        for _ in range(rotations):
            rotate()
        got += numbers(weir, "in.csv", *HOLD, "--stop-after", stop)
    assert got == span(0, written)
    rotate()
    rotate()
    (weir.folder / f"in.csv.1{extension}").unlink()
    assert "number 1 is missing" in refusal(weir, "in.csv", *HOLD)


def test_inferred_types_and_readings_are_kept(weir):
    sql = "SELECT price / 2, day FROM 'in/*.csv'"
    monday = weir.write("in/1.csv", "price,day\n1.5,31/03/2024\n")
    assert weir.rows(sql, *HOLD) == [("0.75", "2024-03-31")]
    append(monday, "3,01/04/2024\n")
    assert weir.rows(sql, *HOLD) == [("1.5", "2024-04-01")]
    monday.unlink()
    weir.write("in/2.csv", "price,day\n5,13/04/2024\n")
    assert weir.rows(sql, *HOLD) == [("2.5", "2024-04-13")]


@pytest.mark.parametrize("suffix", [".csv", ".csv.gz"])
@pytest.mark.parametrize("path", ["'in/*'", "${file}"])
def test_a_file_that_settles_nothing_is_read_like_the_last(weir, path, suffix):
    def day(number, text, **options):
        data = gzip.compress(text.encode()) if suffix.endswith("gz") else text
        file = weir.write(f"in/{number}{suffix}", data)
        result = weir.run(f"SELECT * FROM {path}", *HOLD, "--set", f"file={file}", **options)
        file.unlink()
        return result

    assert day(1, "day;price\n31/03/2024;1,5\n").rows == [("2024-03-31", "1.5")]
    assert day(2, "day;price\n").rows == []
    result = day(3, "day;price\n01/04/2024;1,234\n")
    assert result.rows == [("2024-04-01", "1.234")]
    assert "read like the file before it" in result.stderr
    assert day(4, "price;day\n2;02/04/2024\n").rows == [("2024-04-02", "2.0")]
    assert day(5, "03/04/2024;2\n04/04/2024;3\n", status=1).rows == []


@pytest.mark.parametrize("path", ["in/*.csv", "-"])
def test_a_header_alone_settles_no_types(weir, path):
    sql = f"CREATE SINK k WITH (path = 'out.csv') AS SELECT k, max(n) FROM '{path}' GROUP BY k"
    for day, text in enumerate(["k,n\n", "", "k,n\n", "k,n\na,9\n", "k,n\na,10\n"]):
        file = weir.write(f"in/{day}.csv", text)
        weir.run(sql, *(STATE if day == 4 else HOLD), stdin=text)
        file.unlink()
    assert weir.read("out.csv") == "k,max\na,10\n"


def test_windows_that_no_held_run_can_close_bring_a_warning(weir):
    weir.write("in.csv", "t\n1\n11\n")
    sql = "SELECT count(*) FROM 'in.csv' [RANGE 10 SLIDE 10 WATTR t{}]"
    result = weir.run(sql.format(""), *HOLD, "-q")
    assert result.rows == []
    assert "in a run without --at-end hold" in result.stderr
    assert "add SLACK" in result.stderr
    assert weir.run(sql.format(" SLACK 0"), "--at-end", "hold").stderr == ""


def test_a_glob_that_has_never_matched_brings_a_warning(weir):
    sql = WINDOWS.format("*.csv")
    for _ in range(2):
        assert "no file at '*.csv'" in weir.run(sql, *HOLD, "-q").stderr
    path = weir.write("1.csv", "t\n1\n")
    weir.run(sql, *HOLD)
    path.unlink()
    assert weir.run(sql, *HOLD, "-q").stderr == ""


@pytest.mark.parametrize(("options", "args"), [("", ()), ("", HOLD), (", follow = true", ())])
def test_a_parameter_in_quotes_is_no_empty_glob(weir, options, args):
    weir.write("1.csv", "t\n1\n")
    sql = f"CREATE STREAM s (t BIGINT) WITH (path = '${{day}}.csv'{options}); SELECT * FROM s"
    result = weir.run(sql, "--set", "day=1", *args, status=2)
    assert "not expanded inside quotes" in result.stderr


def test_another_written_path_says_what_it_costs(weir):
    weir.write("in.csv", table(0, 3))
    numbers(weir, "in.csv", *HOLD)
    sql = "SELECT n FROM 'in*.csv'"
    assert "path = ${file}" in weir.run(sql, *HOLD, status=2).stderr
    assert "are there twice" in weir.run(sql, *HOLD, "--reset-changed").stderr


def test_a_finished_job_does_not_offer_to_read_a_changed_file(weir):
    weir.write("in.csv", table(0, 3))
    numbers(weir, "in.csv", *STATE)
    weir.write("in.csv", table(5, 9))
    assert "another state folder" in refusal(weir, "in.csv", *STATE)
    result = weir.run("SELECT n FROM 'in.csv'", *STATE, "--reset-changed")
    assert result.rows == []
    assert "new file" not in result.stderr


def test_a_pipe_says_what_is_lost(weir):
    sql = "SELECT n FROM stdin"
    first = weir.run(sql, *STATE, "--stop-after", 1, stdin=table(0, 3))
    assert "cannot be read again, so a crash loses" in first.stderr
    second = weir.run(sql, *HOLD, stdin=table(3, 4))
    assert "what came from it after the checkpoint is lost" in second.stderr
    third = weir.run(sql, *HOLD, stdin=table(4, 5))
    assert "lost" not in third.stderr
    assert first.rows + second.rows + third.rows == [("0",), ("3",), ("4",)]
