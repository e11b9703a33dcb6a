"""TABLESAMPLE: how many rows it takes, that it repeats, and what it leaves as it was."""

from collections import Counter
from itertools import pairwise

import pytest

COUNT = 10_000
SOURCES = """CREATE STREAM s (id BIGINT, WATERMARK FOR id AS id) WITH (path = 'in.csv');
    CREATE TABLE t WITH (path = 'in.csv'); CREATE VIEW v AS SELECT id FROM s;"""
THIRD = "TABLESAMPLE BERNOULLI (33.3) REPEATABLE (7)"


@pytest.fixture(autouse=True)
def numbers(weir):
    weir.write("in.csv", "id\n" + "".join(f"{i}\n" for i in range(COUNT)))


def ids(weir, rows, *args):
    return [int(row[0]) for row in weir.rows(f"{SOURCES} SELECT * FROM {rows}", *args)]


def is_about(count, share, of=COUNT):
    return abs(count - share * of) <= 4 * (of * share * (1 - share)) ** 0.5


@pytest.mark.parametrize("percent", [0, 0.5, 50, 100])
def test_each_row_is_taken_by_itself(weir, percent):
    taken = ids(weir, f"s TABLESAMPLE BERNOULLI ({percent})")
    assert is_about(len(taken), percent / 100)
    gaps = Counter(b - a for a, b in pairwise(taken))
    for gap in (1, 2, 3):
        share = percent / 100 * (1 - percent / 100) ** (gap - 1)
        assert is_about(gaps[gap], share, max(len(taken) - 1, 0))


def test_a_seed_chooses_the_same_rows_of_any_input(weir):
    taken = ids(weir, f"s {THIRD}")
    assert taken[:8] == [
        0,
        2,
        5,
        8,
        9,
        10,
        11,
        20,
    ]  # a job that resumes must go on with the same sample
    for rows in (
        f"t {THIRD}",
        f"v AS a {THIRD}",
        f"'in.csv' {THIRD} a",
        f"(SELECT * FROM s) {THIRD}",
    ):
        assert ids(weir, rows, "--threads", 3, "--batch-rows", 37) == taken
    assert set(taken) < set(ids(weir, "s TABLESAMPLE BERNOULLI (50) REPEATABLE (7)"))
    other = ids(weir, "s TABLESAMPLE BERNOULLI (50) REPEATABLE (8)")
    assert is_about(len(set(taken) & set(other)), 0.333 / 2)


@pytest.mark.parametrize(
    "rows",
    [
        "s",
        "(SELECT * FROM s WHERE id < 5000 UNION ALL SELECT * FROM t WHERE id >= 5000)",
        "(SELECT id FROM s GROUP BY id)",
        "(s JOIN t USING (id))",
        "TUMBLE(s, id, 10)",
    ],
)
def test_it_repeats_without_a_seed(weir, rows):
    sample = f"{rows} TABLESAMPLE BERNOULLI (10)"
    taken = sorted(ids(weir, sample, "--threads", 1))
    assert is_about(len(taken), 0.1)
    assert sorted(ids(weir, sample, "--threads", 3, "--batch-rows", 100)) == taken


@pytest.mark.parametrize(
    "rows",
    [
        "s a TABLESAMPLE BERNOULLI (33.3) JOIN s b TABLESAMPLE BERNOULLI (33.3) USING (id)",
        f"(SELECT * FROM s {THIRD}) {THIRD}",
    ],
)
def test_samples_are_independent(weir, rows):
    assert is_about(len(ids(weir, rows)), 0.333**2)


def test_it_comes_before_a_window_and_where(weir):
    taken = ids(weir, f"s {THIRD}")
    counts = sorted(Counter(i // 100 * 100 for i in taken if i % 2).items())
    bracket = "[RANGE 100 SLIDE 100]"
    for rows in (f"s {THIRD} {bracket}", f"s {bracket} a {THIRD}", f"TUMBLE(s {THIRD}, id, 100)"):
        sql = f"{SOURCES} SELECT window_start, count(*) FROM {rows} WHERE id % 2 = 1 GROUP BY 1"
        assert [tuple(map(int, row)) for row in weir.rows(sql)] == counts
    firsts = ids(weir, f"(SELECT min(id) FROM s [ROWS 100 SLIDE 100] {THIRD})")
    assert firsts == taken[: len(taken) // 100 * 100 : 100]


def test_rows_left_out_move_the_watermark(weir):
    left_out = min(set(range(COUNT)) - set(ids(weir, f"s {THIRD}")))
    later = [i for i in ids(weir, f"s {THIRD}") if left_out < i < 100]
    weir.write("late.csv", "t\n" + "".join("99\n" if i == left_out else "1\n" for i in range(100)))
    sql = f"SELECT count(*) FROM 'late.csv' {THIRD} [RANGE 5 SLIDE 5 WATTR t SLACK 0]"
    assert weir.run(sql).reasons == {"late": len(later)}


def test_a_row_is_taken_back_only_if_it_was_taken(weir):
    lines = [f"{op},{i}\n" for op in "+-" for i in range(200)]
    weir.write("delta.csv", "_op,id\n" + "".join(lines[:300]))
    sql = f"""CREATE STREAM d (id BIGINT) WITH (path = 'delta.csv', mode = 'delta');
        SELECT * FROM d {THIRD}"""
    result = weir.run(sql)
    assert is_about(len(result.rows), 0.333, 100)
    assert all(int(row[0]) >= 100 for row in result.rows)
    assert not result.rejects


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        ("SYSTEM (10)", "expected BERNOULLI"),
        ("BERNOULLI 10", "BERNOULLI (10)"),
        ("BERNOULLI (100.5)", "from 0 to 100"),
        ("BERNOULLI (-1)", "from 0 to 100"),
        ("BERNOULLI (NULL)", "not NULL"),
        ("BERNOULLI ('NaN')", "not NaN"),
        ("BERNOULLI (true)", "not BOOLEAN"),
        ("BERNOULLI (id)", "TABLESAMPLE"),
        ("BERNOULLI (random())", "TABLESAMPLE"),
        ("BERNOULLI (1) REPEATABLE (NULL)", "REPEATABLE needs a number"),
        ("BERNOULLI (1) TABLESAMPLE BERNOULLI (1)", "already has a TABLESAMPLE"),
    ],
)
def test_faults(weir, sample, message):
    assert message in weir.run(f"{SOURCES} SELECT * FROM s TABLESAMPLE {sample}", status=2).stderr
