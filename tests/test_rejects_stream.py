"""weir.rejects."""

import json

import pytest

STREAM = "CREATE STREAM s (t BIGINT, v BIGINT, WATERMARK FOR t AS t) WITH (path = '{}');"
WINDOWS = """CREATE SINK sums WITH (path = 'sums.csv') AS
             SELECT window_start, sum(10 / v) AS total FROM s [RANGE 10 SLIDE 10];"""
FILE = STREAM.format("in.csv") + WINDOWS
ROWS = "t,v\n15,1\n3,1\n,1\n16,x\n17,0\n18,2\n"
SKIP = ["--on-error", "skip"]


def test_it_has_the_rows_of_the_rejects_file(weir):
    weir.write("in.csv", ROWS)
    result = weir.run(FILE + "SELECT * FROM weir.rejects", "-f", "jsonl", *SKIP)
    assert result.reasons == {"late": 1, "no_time": 1, "malformed": 1, "error": 1}
    assert list(result.objects[0]) == ["source", "line", "reason", "detail", "row"]
    assert result.objects == [{k: r[k] for k in result.objects[0]} for r in result.rejects]
    assert weir.read("sums.csv") == "window_start,total\n10,15\n"


def test_it_is_queried_like_any_stream_without_a_rejects_file(weir):
    weir.write("in.csv", ROWS)
    query = "SELECT line, \"column\", rejects.row.t FROM Weir.Rejects WHERE reason <> 'error' "
    result = weir.command("run", "-c", FILE + query + "ORDER BY line", *SKIP)
    assert result.rows == [("3", None, "3"), ("4", "t", None), ("5", "v", "16")]
    assert "only when the input ends" not in result.stderr


def test_its_own_rejects_are_counted_but_do_not_come_round_again(weir):
    weir.write("in.csv", ROWS)
    result = weir.run(FILE + "SELECT 12 / (line - 3) FROM weir.rejects ORDER BY 1", *SKIP)
    assert result.rows == [("4",), ("6",), ("12",)]
    assert result.reasons["error"] == 2
    own = [r for r in result.rejects if r["source"] == "weir.rejects"]
    assert [(r["line"], r["row"]["line"]) for r in own] == [(None, 3)]


def test_alone_it_is_empty(weir):
    assert weir.rows("SELECT count(*) FROM weir.rejects") == [("0",)]


def test_a_reject_comes_out_while_the_input_is_open(weir):
    with weir.live(STREAM.format("-") + WINDOWS + "SELECT reason, line FROM weir.rejects") as live:
        live.send("t,v", "15,1", "3,1")
        assert live.receive(2) == ["reason,line", "late,3"]
        assert live.finish().stdout == ""


def test_windows_go_by_the_clock(weir):
    weir.write("in.csv", ROWS)
    counts = "SELECT count(*) FROM weir.rejects [RANGE 1 HOUR SLIDE 1 HOUR]"
    assert sum(int(n) for (n,) in weir.rows(FILE + counts, *SKIP)) == 4
    assert weir.explain(FILE + counts).endswith("state: bounded\n")


def test_it_is_endless_if_an_input_is(weir):
    weir.write("in.csv", ROWS)
    totals = "SELECT reason, count(*) FROM weir.rejects GROUP BY reason;"
    followed = FILE.replace("'in.csv'", "'in.csv', follow = true")
    assert "never does" in weir.run(totals + followed, status=2).stderr


@pytest.mark.threaded
def test_a_flood_of_rejects_does_not_pile_up(weir):
    weir.write("in.csv", "t,v\n99,1\n" + "1,1\n" * 300_000)
    limits = ["--threads", 2, "--memory-limit", "40MB", "--stats", "stats.json"]
    result = weir.command("run", "-c", FILE + "SELECT count(*) FROM weir.rejects", *limits)
    assert result.rows == [("300000",)]
    assert json.loads(weir.read("stats.json"))["rows_in"] == 300_001


def test_explain_says_where_its_rows_come_from(weir):
    assert "takes the rows that the script refuses" in weir.explain("SELECT * FROM weir.rejects")
