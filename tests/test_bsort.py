"""BSORT and the watermarks on its output, against a model that keeps a list for each key."""

import os
import random
from collections import Counter, defaultdict

import pytest

SEEDS = range(int(os.environ.get("WEIR_AURORA_SEEDS", "6")))
STREAM = "CREATE STREAM s (id BIGINT, k TEXT, t BIGINT{}) WITH (path = 'in*.csv');"
PLAIN = STREAM.format("").replace("*", "")
KEYS = ["a", "b", "a key that is too long to be inline", None]


def make_rows(chance, count=300, first=0):
    def time(i):
        return None if chance.random() < 0.01 else i // 2 - chance.randrange(12)

    return [(first + i, chance.choice(KEYS), time(i)) for i in range(count)]


def write(weir, rows, name="in.csv"):
    lines = (",".join("" if cell is None else str(cell) for cell in row) for row in rows)
    weir.write(name, "id,k,t\n" + "".join(line + "\n" for line in lines))


def as_text(rows):
    return [tuple(None if cell is None else str(cell) for cell in row) for row in rows]


def settings(chance):
    return "--threads", chance.choice([1, 2, 3]), "--batch-rows", chance.choice([1, 7, 2048])


def bsort(rows, kept, by=lambda row: row[2], key=lambda row: None):
    buffers, out = defaultdict(list), []
    for arrival, row in enumerate(rows):
        buffer = buffers[key(row)]
        buffer.append((by(row) is None, by(row), arrival, row))
        if len(buffer) > kept:
            buffer.sort()
            out.append(buffer.pop(0))
    return [held[-1] for held in out + sorted(held for left in buffers.values() for held in left)]


def tumble(rows, slack, wanted=lambda row: True):
    """The count in each window of 5, and how many rows are refused."""
    counts, refused, watermark = Counter(), Counter(), -1000
    for row in rows:
        time = row[2]
        if wanted(row):
            if time is None or time // 5 * 5 + 5 <= watermark:
                refused["no_time" if time is None else "late"] += 1
            else:
                counts[time // 5 * 5] += 1
        if time is not None:
            watermark = max(watermark, time - slack)
    return as_text(sorted(counts.items())), dict(refused)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("arguments", "model"),
    [
        (", t", {}),
        (", k", {"by": lambda row: row[1]}),
        (", -t / 4.0::DOUBLE", {"by": lambda row: row[2] and -row[2]}),
        (" PARTITION BY k, t", {"key": lambda row: row[1]}),
        (" PARTITION BY (k, id % 2), t", {"key": lambda row: (row[1], row[0] % 2)}),
    ],
)
def test_the_least_row_leaves_a_full_buffer(weir, seed, arguments, model):
    chance = random.Random(seed)
    rows, kept = make_rows(chance), [5, 0, 1, 2, 40, 1000][seed % 6]
    write(weir, rows)
    result = weir.run(f"{PLAIN} SELECT * FROM BSORT(s{arguments}, {kept})", *settings(chance))
    assert result.rows == as_text(bsort(rows, kept, **model))
    assert not result.rejects


@pytest.mark.parametrize("seed", SEEDS[:3])
def test_its_order_is_the_arrival_order_of_what_follows(weir, seed):
    chance = random.Random(seed)
    rows = make_rows(chance)
    write(weir, rows)
    ordered = bsort(rows, 3, key=lambda row: row[1])
    ids = [row[0] for row in ordered]
    view = f"{PLAIN} CREATE VIEW v AS SELECT * FROM BSORT(s PARTITION BY k, t, 3);"
    answers = {
        "SELECT id FROM v LIMIT 20 OFFSET 5": [(i,) for i in ids[5:25]],
        "SELECT first(id), last(id) FROM v [ROWS 10 SLIDE 10]": zip(
            ids[::10], ids[9::10], strict=True
        ),
        "SELECT id FROM v ORDER BY id % 3": [(i,) for i in sorted(ids, key=lambda i: i % 3)],
        "SELECT * FROM BSORT(v, t, 4)": bsort(ordered, 4),
        "SELECT id FROM v WHERE k = 'a'": [row[:1] for row in ordered if row[1] == "a"],
    }
    for query, expected in answers.items():
        assert weir.rows(view + query, *settings(chance)) == as_text(expected), query


@pytest.mark.parametrize("seed", SEEDS[:3])
def test_each_bracket_has_its_own_watermark_on_the_output(weir, seed):
    chance = random.Random(seed)
    rows = make_rows(chance)
    write(weir, rows)
    sql = f"{PLAIN} CREATE VIEW v AS SELECT * FROM BSORT(s, t, 8) WHERE k = 'a';"
    slacks = {"none": 0, "some": 3, "same": 3}
    for name, slack in slacks.items():
        sql += f"""CREATE SINK {name} WITH (path = '{name}.csv') AS SELECT window_start, count(*)
            FROM v [RANGE 5 SLIDE 5 SLACK {slack}];"""
    result = weir.run(sql + "SELECT * FROM v", *settings(chance))
    assert result.rows == as_text(row for row in bsort(rows, 8) if row[1] == "a")
    refused = Counter()
    for name, slack in slacks.items():
        counts, reasons = tumble(bsort(rows, 8), slack, lambda row: row[1] == "a")
        assert weir.read(f"{name}.csv").split()[1:] == [",".join(row) for row in counts]
        refused.update(reasons if name != "same" else {})  # which shares the work of another
    assert result.reasons == refused


@pytest.mark.parametrize("slack", ["2 ROWS", "ADAPTIVE 90 PERCENT", "1 MAX JUMP 3"])
@pytest.mark.parametrize("time", ["t", "t + 2", "t * 2"])
def test_a_watermark_is_that_of_a_file_in_the_same_order(weir, slack, time):
    rows = make_rows(random.Random(1))
    write(weir, rows)
    write(weir, bsort(rows, 6), "sorted.csv")
    query = f"SELECT window_start, sum(id) FROM {{}} [RANGE 6 SLIDE 3 WATTR {time} SLACK {slack}]"
    result = weir.run(query.format("BSORT('in.csv', t, 6)"), "--batch-rows", 16)
    expected = weir.run(query.format("'sorted.csv'"))
    assert (result.rows, result.reasons) == (expected.rows, expected.reasons)


@pytest.mark.parametrize("seed", SEEDS[:3])
def test_rows_of_several_files_arrive_by_time_and_none_is_late(weir, seed):
    chance = random.Random(seed)
    turns = []
    for number in range(3):
        rows, watermark = make_rows(chance, 100, number * 100), -1000
        write(weir, rows, f"in{number}.csv")
        for row in rows:
            turns.append((1000 if row[2] is None else max(row[2], watermark), row))
            watermark = max(watermark, -1000 if row[2] is None else row[2] - 3)
    sql = STREAM.format(", WATERMARK FOR t SLACK 3") + "SELECT * FROM BSORT(s, t, 4)"
    result = weir.run(sql, *settings(chance))
    assert result.rows == as_text(bsort([row for _, row in sorted(turns)], 4))
    assert not result.rejects


@pytest.mark.parametrize(
    "rows",
    [
        "SELECT id, lag(id) OVER (PARTITION BY k ORDER BY t) AS v FROM s",
        "SELECT k, sum(id) AS v FROM s [RANGE 5 SLIDE 5] GROUP BY k",
        "SELECT a.t, b.id AS v FROM s a JOIN s b WITHIN 1 USING (k)",
        "SELECT t, id AS v FROM s UNION ALL SELECT t, -id FROM s",
    ],
)
def test_it_repeats_after_parallel_steps(weir, rows):
    write(weir, make_rows(random.Random(1)))
    sql = STREAM.format(", WATERMARK FOR t SLACK 9") + f"SELECT * FROM BSORT(({rows}), v, 3)"
    expected = weir.rows(sql, "--threads", 1)
    assert len(expected) > 50
    assert weir.rows(sql, "--threads", 3, "--batch-rows", 5) == expected


def test_an_edit_keeps_the_buffer_unless_it_changes_it(weir):
    rows = make_rows(random.Random(2))
    sql = f"{PLAIN} CREATE VIEW v AS SELECT * FROM BSORT(s, t, 4); SELECT {{}} FROM v"
    write(weir, rows[:100])
    given = weir.rows(sql.format("id, k"), "--state", "state", "--at-end", "hold")
    write(weir, rows)
    resized = sql.format("id, k").replace("4", "5")
    assert "the rows in its buffer" in weir.run(resized, "--state", "state", status=2).stderr
    windows = "; CREATE SINK w WITH (path = 'w.csv') AS SELECT id FROM v [RANGE 5 SLIDE 5 SLACK 9]"
    given += weir.rows(sql.format("id") + windows, "--state", "state")
    assert [int(row[0]) for row in given] == [row[0] for row in bsort(rows, 4)]


def test_windows_close_while_a_pipe_is_open(weir):
    sql = """CREATE STREAM s (t BIGINT) WITH (path = '-', format = 'csv');
        SELECT window_start, count(*) AS n FROM BSORT(s, t, 1) [RANGE 5 SLIDE 5 SLACK 0]"""
    with weir.live(sql) as run:
        run.send("t", "1", "6", "2", "7")
        assert run.receive(2) == ["window_start,n", "0,2"]


def test_state_ttl_gives_the_rows_of_idle_keys(weir):
    write(weir, [(0, "idle", 1), (1, "idle", 0), *((i, "busy", i) for i in range(2, 3000))])
    stream = STREAM.format(", WATERMARK FOR t AS t").replace("*", "")
    sql = f"SET state_ttl = 10; {stream} SELECT id FROM BSORT(s PARTITION BY k, t, 2)"
    result = weir.run(sql, "--batch-rows", 8)
    ids = [int(row[0]) for row in result.rows]
    assert sorted(ids) == [*range(3000)]
    assert ids.index(1) + 1 == ids.index(0) < 2000
    assert "state_ttl evicted 1 key" in result.stderr


def test_explain_gives_its_verdict(weir):
    write(weir, [])
    write(weir, [], "in2.csv")

    def explain(rows, stream=PLAIN):
        return weir.explain(f"{stream} SELECT count(*) FROM {rows}")

    assert "bounded per key" not in explain("BSORT(s, t, 2)")
    assert "bounded per key" in explain("BSORT(s PARTITION BY k, t, 2)")
    assert "BSORT gives none" in explain("BSORT(s, t, 2) [RANGE 5 SLIDE 5]")
    assert "unbounded" not in explain("BSORT(s, t, 2) [RANGE 5 SLIDE 5 SLACK 1]")
    assert "order" in explain("BSORT(s, t, 2)", STREAM.format(""))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("BSORT(s, t)", "BSORT(stream, column, rows)"),
        ("BSORT(s, k, t, 2)", "BSORT(stream, column, rows)"),
        ("BSORT(s PARTITION BY t, 2)", "BSORT(stream, column, rows)"),
        ("BSORT(s, 't', 2)", "cannot sort by a constant"),
        ("BSORT(s, u, 2)", "'u'"),
        ("BSORT(s, t, -1)", "cannot be negative"),
        ("BSORT(s, t, 1.5)", "needs a whole number"),
        ("BSORT(s, t, id)", "the buffer of BSORT"),
        ("BSORT(s, max(t), 2)", "BSORT"),
        ("BSORT((SELECT * FROM s [RANGE 5 WATTR t]), t, 2)", "needs input that only grows"),
        ("BSORT(s, t, 2) [RANGE 5 SLIDE 5 SLACK 1 IDLE 1 SECOND]", "cannot follow BSORT"),
    ],
)
def test_faults(weir, rows, message):
    write(weir, [])
    assert message in weir.run(f"{PLAIN} SELECT * FROM {rows}", status=2).stderr
