"""What rounds, lanes and commits promise: order, first errors, flat memory and safe outputs."""

import json
import os
import resource
import subprocess

import pytest

from harness import PROGRAM, scaled

pytestmark = pytest.mark.threaded

SETTINGS = [("--threads", 1), ("--threads", 3), ("--threads", 4, "--batch-rows", 50)]
STREAM = (
    "CREATE STREAM s (t BIGINT, k BIGINT, v BIGINT, WATERMARK FOR t SLACK 5) WITH (path = '{}');"
)
S = STREAM.format("in.csv")

each_setting = pytest.mark.parametrize("setting", SETTINGS, ids=str)


def table(count, keys=5000, first=0, v=lambda i: 1):
    rows = (f"{i // 100},{i * 7919 % keys},{v(i)}\n" for i in range(first, first + count))
    return "t,k,v\n" + "".join(rows)


def stats_of(weir, sql, *args):
    weir.run(sql, "--stats", "stats.json", *args)
    return json.loads(weir.read("stats.json"))


@each_setting
@pytest.mark.parametrize("form", ["csv", "table"])
@pytest.mark.parametrize("window", ["RANGE 40 SLIDE 40", "RANGE 60 SLIDE 20", "SESSION 9"])
def test_windows_come_out_in_the_order_of_their_ends(weir, setting, form, window):
    weir.write("in.csv", table(60_000))
    sql = f"{S} SELECT window_end FROM s [{window}] GROUP BY k"
    lines = weir.run(sql, "-f", form, *setting).stdout.split()
    ends = [int(line) for line in lines if line.isdigit()]
    assert len(ends) >= 60_000
    assert ends == sorted(ends)


@each_setting
@pytest.mark.parametrize(("bad", "place"), [("x", "column 'v'"), (0, "division by zero")])
def test_a_bad_row_ends_the_output_exactly_before_it(weir, setting, bad, place):
    weir.write("in.csv", table(120_000, v=lambda i: bad if i in (70_000, 70_003, 99_000) else 1))
    result = weir.run(f"{S} SELECT t, 1 / v FROM s", *setting, status=1)
    assert len(result.rows) == 70_000
    assert "line 70002" in result.stderr
    assert place in result.stderr

    # The watermark stood at 699 - 5, so 69 windows were final.
    sql = f"{S} SELECT window_end, sum(1 / v) FROM s [RANGE 10 SLIDE 10]"
    rows = weir.rows(sql, *setting, status=1)
    assert rows == [(str(end), "1000") for end in range(10, 700, 10)]


@each_setting
def test_a_satisfied_limit_never_meets_a_later_bad_row(weir, setting):
    weir.write("in.csv", table(50, v=lambda i: "x" if i == 20 else i))
    assert len(weir.rows(f"{S} SELECT v FROM s LIMIT 20", *setting)) == 20
    assert len(weir.rows(f"{S} SELECT v FROM s LIMIT 21", *setting, status=1)) == 20


def test_a_satisfied_limit_ends_an_open_pipe(weir):
    with weir.live(STREAM.format("-") + "SELECT v FROM s LIMIT 1") as live:
        live.send("t,k,v", "1,1,7")
        assert live.wait().rows == [("7",)]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT k, count(*) FROM s [RANGE 20 SLIDE 10] GROUP BY k",
        "SELECT k, count(DISTINCT v), median(v) FROM s [RANGE 20 SLIDE 10] GROUP BY k",
        "SELECT count(*) FROM s [RANGE 10 SLIDE 10] GROUP BY 'a long key for group ' || v",
        "SELECT count(*) FROM s [SESSION 3] GROUP BY v",
        "SELECT max(v) FROM s [ROWS 500 SLIDE 3]",
        "SELECT max(v) FROM s [RANGE 9 SLIDE 1 ROW]",
        "SELECT t, v FROM s ORDER BY t",
        "SELECT v FROM s ORDER BY v DESC LIMIT 5",
    ],
)
def test_state_does_not_grow_with_the_rows(weir, query):
    peaks = []
    for count in (40_000, 200_000):
        weir.write("in.csv", table(count, keys=500, v=lambda i: i))
        sql = f"{S} CREATE SINK out WITH (path = '/dev/null') AS {query}"
        peaks.append(stats_of(weir, sql, "--threads", 1, "--batch-rows", 64)["peak_state_bytes"])
    assert 0 < peaks[1] < peaks[0] * 1.5


def test_files_that_overlap_in_time_are_read_side_by_side(weir):
    for name in ("a1", "a2", "b"):
        weir.write(f"{name}.csv", table(200_000))
    sql = (
        STREAM.format("a?.csv")
        + STREAM.format("b.csv").replace(" s ", " b ")
        + "CREATE SINK out WITH (path = '/dev/null') AS SELECT k, count(*) "
        "FROM (SELECT * FROM s UNION ALL SELECT * FROM b) [RANGE 10 SLIDE 10] GROUP BY k"
    )
    options = ("--threads", 1, "--batch-rows", 64)
    streamed = stats_of(weir, sql, *options)
    held = stats_of(weir, sql.replace("SLACK 5", "SLACK 5000"), *options)
    assert streamed["rows_out"] == held["rows_out"] == 200_000
    assert streamed["peak_state_bytes"] * 5 < held["peak_state_bytes"]


def test_a_glob_may_have_more_files_than_can_be_open(weir):
    for number in range(400):  # names and times run opposite ways
        weir.write(f"parts/{999 - number}.csv", table(200, first=number * 200))
    sql = STREAM.format("parts/*.csv") + "SELECT count(*) AS n FROM s [RANGE 100 SLIDE 100]"
    done = subprocess.run(
        [PROGRAM, "run", "-c", sql],
        cwd=weir.folder,
        capture_output=True,
        check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100)),
    )
    assert weir.result(done.returncode, done.stdout, done.stderr, 0).rows == [("10000",)] * 8


def test_a_row_in_many_windows_does_not_fill_the_memory(weir):
    weir.write("in.csv", table(3000))
    sql = f"{S} CREATE SINK out WITH (path = '/dev/null') AS SELECT * FROM HOP(s, t, 1, 1000)"
    assert stats_of(weir, sql, "--threads", 2, "--memory-limit", "48MB")["rows_out"] == 3_000_000


@each_setting
@pytest.mark.parametrize("path", ["in.csv", "-"])
def test_a_record_may_span_many_chunks_up_to_the_limit(weir, setting, path):
    text = 'id,note\n1,a\n2,"' + "9,looks like a row\n" * 50_000 + '"\n3,b\n4\n'
    weir.write("in.csv", text)
    sql = f"""CREATE STREAM s (id BIGINT, note TEXT) WITH (path = '{path}', format = 'csv');
              SELECT id, length(note) FROM s"""
    result = weir.run(sql, "--on-error", "skip", *setting, stdin=text)
    assert result.rows == [("1", "1"), ("2", "950000"), ("3", "1")]
    assert [reject["line"] for reject in result.rejects] == [50_005]

    for limit in ("900KB", "100"):
        result = weir.run(sql, "--max-record-size", limit, *setting, stdin=text, status=1)
        assert result.rows == [("1", "1")]
        assert "line 3" in result.stderr
        assert "max-record-size" in result.stderr


def test_a_late_row_is_recorded_whole_with_the_slack_that_would_keep_it(weir):
    weir.write("in.csv", "t,k,v,unread\n50,1,1,a\n\n12,2,2,b\n31,3,3,c\n")
    result = weir.run(f"{S} SELECT count(*) FROM s [RANGE 10 SLIDE 10]")
    assert [(r["source"], r["line"], r["row"]["unread"]) for r in result.rejects] == [
        ("in.csv", 4, "b"),
        ("in.csv", 5, "c"),
    ]
    assert "SLACK 38 on 't'" in result.stderr
    sql = S.replace("SLACK 5", "SLACK 38") + "SELECT count(*) FROM s [RANGE 10 SLIDE 10]"
    assert weir.run(sql).rejects == []


@pytest.mark.parametrize("second", ["old.csv", "./old.csv", "link.csv", "in.csv", "no/dir.csv"])
def test_no_output_is_touched_unless_all_can_be_opened(weir, second):
    weir.write("in.csv", table(1))
    weir.write("old.csv", "keep")
    os.symlink("old.csv", weir.folder / "link.csv")
    sinks = (
        f"CREATE SINK s{number} WITH (path = '{path}') AS SELECT t FROM s;"
        for number, path in enumerate(["new.csv", "old.csv", second])
    )
    assert second in weir.run(S + "".join(sinks), status=2).stderr
    assert (weir.read("old.csv"), weir.read("in.csv")) == ("keep", table(1))
    assert not (weir.folder / "new.csv").exists()


def test_a_sink_does_not_overwrite_an_input_that_nothing_reads(weir):
    weir.write("in.csv", table(1))
    weir.run(S + "CREATE SINK out WITH (path = 'in.csv') AS SELECT 1", status=2)
    assert weir.read("in.csv") == table(1)


def test_a_named_pipe_is_read_as_it_arrives(weir):
    os.mkfifo(weir.folder / "feed")
    with weir.live(STREAM.format("feed") + "SELECT v FROM s") as live:
        with (weir.folder / "feed").open("w") as feed:
            print("t,k,v\n1,2,3\n4,5", end="", file=feed, flush=True)
            assert live.receive(2) == ["v", "3"]
            print(",6", end="", file=feed)
        assert live.wait().stdout == "6\n"


def test_a_missing_file_suggests_a_near_one(weir):
    weir.write("logs/trades.csv", "a\n1\n")
    assert "'trades.csv'?" in weir.run("SELECT * FROM 'logs/trade.csv'", status=2).stderr
    assert "glob" in weir.run("SELECT * FROM 'logs'", status=2).stderr


@each_setting
def test_an_error_in_a_result_leaves_the_windows_before_it_whole(weir, setting):
    bad = {37_123, 51_000, 51_001, 51_002, 55_555}
    weir.write("in.csv", table(60_000, v=lambda i: int(i not in bad)))
    sql = f"{S} SELECT window_end, 1 / sum(v) FROM s [RANGE 10 SLIDE 10] GROUP BY k"
    result = weir.run(sql, *setting, status=1)
    ends = [int(end) for end, _ in result.rows]
    assert sum(end < 380 for end in ends) == 37_000
    assert max(ends) <= 380
    assert ":380" in result.stderr


@pytest.mark.parametrize(
    "query",
    [
        f"SELECT * FROM HOP((SELECT * FROM s WHERE t > {scaled(900)}), t, 1, 3000) LIMIT 3",
        "SELECT * FROM HOP(s, t, 1, 100000) LIMIT 3",
        "SELECT max(repeat('ab', 999 + v)) FROM s",
        "SELECT repeat('ab', 999 + v) FROM s",
    ],
)
def test_rounds_shrink_when_rows_grow(weir, query):
    weir.write("in.csv", table(scaled(100_000)))
    sql = f"{S} CREATE SINK out WITH (path = '/dev/null') AS {query}"
    limit = f"{scaled(96)}MB"
    assert stats_of(weir, sql, "--threads", 2, "--memory-limit", limit)["rows_out"] > 0


def test_two_stars_match_folders_at_any_depth(weir):
    for number, folder in enumerate(["d", "d/e", "d/e/[f]", "d/g/h/i"]):
        weir.write(f"{folder}/part.csv", f"a\n{number}\n")
    os.symlink("..", weir.folder / "d/e/loop")
    for pattern in ("d/**/*.csv", "**/part.csv", "d/**/**/*.csv", "d/**"):
        assert weir.rows(f"SELECT count(*), sum(a) FROM '{pattern}'") == [("4", "6")]


def test_rejects_can_share_a_redirected_standard_error(weir):
    weir.write("in.csv", "t,k,v\n50,1,1\n12,2,2\n")
    log = weir.write("log", "kept\n")
    sql = f"{S} SELECT count(*) FROM s [RANGE 10 SLIDE 10]"
    with log.open("a") as errors:
        command = [PROGRAM, "run", "-c", sql, "--rejects", "/dev/stderr"]
        subprocess.run(command, cwd=weir.folder, stderr=errors, stdout=subprocess.PIPE, check=True)
    first, *rest = weir.read("log").splitlines()
    assert first == "kept"
    assert [json.loads(line)["line"] for line in rest if not line.startswith("weir:")] == [3]


@pytest.mark.parametrize("window", ["RANGE 10 SLIDE 5", "RANGE 10 SLIDE 1 ROW", "SESSION 10"])
def test_a_time_that_leaves_no_room_for_a_window_is_refused(weir, window):
    weir.write("in.csv", f"t\n1\n{2**63 - 1}\n{-(2**63)}\n{2**62 - 1}\n{1 - 2**62}\n")
    sql = f"SELECT min(t), window_end - window_start FROM 'in.csv' [{window} WATTR t]"
    result = weir.run(sql, "--on-error", "skip")
    assert set(result.rows) == {(str(t), "10") for t in (1, 2**62 - 1, 1 - 2**62)}
    assert result.reasons == {"error": 2}


def test_grouping_by_a_number_made_from_a_time_keeps_late_rows(weir):
    weir.write("in.csv", "t,k,v\n50,1,1\n12,2,2\n")
    sql = f"{S} SELECT t / 10, count(*) FROM s GROUP BY 1 ORDER BY 1"
    assert weir.rows(sql) == [("1", "1"), ("5", "1")]
    assert weir.explain(sql).endswith("state: bounded per key\n")


def test_distinct_with_a_limit_ends_an_open_pipe(weir):
    with weir.live(STREAM.format("-") + "SELECT DISTINCT k FROM s LIMIT 3", "--threads", 3) as live:
        live.send("t,k,v", "1,9,1", "1,9,1", "1,4,1", "1,7,1", "1,2,1")
        assert live.wait().rows == [("9",), ("4",), ("7",)]


def test_a_sort_by_one_bound_holds_back_the_watermarks_of_the_others(weir):
    # The steps of one cumulating window share a start, so the sort keeps them until its last.
    sql = (
        STREAM.format("-")
        + """
        CREATE VIEW steps AS SELECT window_start AS opens, window_end AS closes, sum(v) AS total
          FROM CUMULATE(s, t, 10, 30) GROUP BY window_start, window_end ORDER BY opens;
        SELECT window_end, sum(total) FROM steps [RANGE 20 SLIDE 20 WATTR closes]"""
    )
    with weir.live(sql) as live:
        live.send("t,k,v", "1,1,1", "12,1,2", "26,1,4")
        assert live.receive() == ["window_end,sum"]
        assert live.is_silent()
        live.send("35,1,8")
        assert live.receive(2) == ["20,1", "40,10"]
        assert live.finish().stdout == "60,16\n80,8\n"
