"""What checkpoints of CQL relations and changing inputs cost, and the order that they keep."""

import json

import pytest

ROWS = 6000
COLUMNS = "t BIGINT, k BIGINT, s TEXT, WATERMARK FOR t AS t"
STREAM = f"CREATE STREAM s ({COLUMNS}) WITH (path = 'in.csv');"


def write_rows(weir, rows, header="t,k,s"):
    weir.write("in.csv", header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows))


def run_part(weir, sql, threads, *args):
    """Returns the rows, and the bytes that checkpoints wrote."""
    options = ["--state", "state", "--checkpoint-every", "1h", "--stats", "stats.json"]
    rows = weir.rows(sql, *options, "--threads", threads, *args)
    return rows, json.loads(weir.read("stats.json"))["checkpoints"]["written_bytes"]


@pytest.mark.parametrize(
    "sql",
    [
        STREAM + "SELECT ISTREAM(k, s) FROM s [RANGE 100000]",
        STREAM + "SELECT DSTREAM(k, s) FROM s [ROWS 5000]",
        STREAM + "SELECT DSTREAM(s) FROM s [PARTITION BY k ROWS 100]",
        STREAM + "SELECT RSTREAM(t, s) FROM s [RANGE 100000] EVERY 2500",
        STREAM + "SELECT ISTREAM(s, count(*)) FROM s [RANGE 100000] GROUP BY s",
        "CREATE STREAM s (t BIGINT, s TEXT, PRIMARY KEY (t)) WITH (path = 'in.csv');"
        "SELECT * FROM s EMIT CHANGES",
        "CREATE STREAM s (t BIGINT, s TEXT) WITH (path = 'in.csv', mode = 'unique');"
        "SELECT * FROM s",
        "CREATE STREAM s (t BIGINT, s TEXT) WITH (path = 'in.csv', mode = 'delta');SELECT * FROM s",
    ],
)
def test_a_checkpoint_after_resuming_costs_what_changed(weir, sql):
    rows = [(t, t % 50, f"a text that is too long to be inline {t}", "+") for t in range(ROWS)]
    write_rows(weir, rows, "t,k,s,_op")
    first, whole = run_part(weir, sql, 2, "--stop-after", ROWS - 500)
    second, little = run_part(weir, sql, 3, "--stop-after", 20)
    assert little < whole / 30
    rest, _ = run_part(weir, sql, 1)
    assert sorted(first + second + rest) == sorted(weir.rows(sql))


@pytest.mark.parametrize("declared", [", PRIMARY KEY (t)) WITH (", ") WITH (mode = 'unique', "])
def test_a_row_that_comes_again_is_not_written_again(weir, declared):
    write_rows(weir, [(t % ROWS, 0, f"text number {t % ROWS}") for t in range(2 * ROWS + 1)])
    sql = f"CREATE STREAM s (t BIGINT, s TEXT{declared}path = 'in.csv');"
    sql += "SELECT * FROM s EMIT CHANGES"
    _, whole = run_part(weir, sql, 2, "--stop-after", ROWS)
    again, little = run_part(weir, sql, 3, "--stop-after", ROWS)
    assert not again
    assert little < whole / 30


@pytest.mark.parametrize(
    "query",
    [
        "SELECT DSTREAM(k, s) FROM s [RANGE 7]",
        "SELECT DSTREAM(k, s) FROM s [PARTITION BY k ROWS 3]",
        "SELECT RSTREAM(k, s) FROM s [ROWS 9]",
        "SELECT RSTREAM(k, s) FROM s [RANGE 4] EVERY 3",
    ],
)
def test_one_thread_gives_the_same_order_across_restarts(weir, query):
    write_rows(weir, [(n // 5, n * n % 7, n) for n in range(100)])
    parts = [run_part(weir, STREAM + query, 1, "--stop-after", n)[0] for n in (23, 1, 38, 1000)]
    assert [row for part in parts for row in part] == weir.rows(STREAM + query, "--threads", 1)


def test_ticks_up_to_the_latest_arrival_need_no_further_watermark(weir):
    """They would otherwise come on resuming, when the watermark is told again."""
    write_rows(weir, [(0, 1, "a"), (30, 0, "b"), (29, 1, "c")])
    sql = "CREATE STREAM s (t BIGINT, k BIGINT, s TEXT, WATERMARK FOR t SLACK 5) "
    sql += "WITH (path = 'in.csv');"
    sql += "SELECT RSTREAM(s) FROM (SELECT * FROM s WHERE k = 1) [RANGE 100] EVERY 10"
    held = weir.rows(sql, "--at-end", "hold", "--state", "state", "--checkpoint-every", "1 rows")
    assert held == [("0", "a"), ("10", "a"), ("20", "a")]
    assert weir.rows(sql, "--at-end", "hold", "--state", "state") == []
