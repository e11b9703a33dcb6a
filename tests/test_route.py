"""ROUTE, against a model that tries the tests in turn."""

import json
import os
import random

import pytest

SEEDS = range(int(os.environ.get("WEIR_AURORA_SEEDS", "4")))
STREAM = "CREATE STREAM s (id BIGINT, x BIGINT) WITH (path = 'in.csv');"
TESTS = {
    "x > 6": lambda x: x is not None and x > 6,
    "x % 2 = 0": lambda x: x is not None and x % 2 == 0,
    "s.x BETWEEN 2 AND 4": lambda x: x is not None and 2 <= x <= 4,
    "x IS NULL": lambda x: x is None,
    "x NOT IN (1, NULL)": lambda x: False,
    "x IN (SELECT * FROM (VALUES (3), (5)))": lambda x: x in (3, 5),
    "NULL": lambda x: False,
}


def write(weir, values):
    lines = (f"{i},{'' if x is None else x}\n" for i, x in enumerate(values))
    weir.write("in.csv", "id,x\n" + "".join(lines))


def gather(*branches):
    return " UNION ALL ".join(f"SELECT id, '{name}' FROM {name}" for name in branches)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_row_takes_its_first_match(weir, seed):
    chance = random.Random(seed)
    values = [chance.choice([None, *range(10)]) for _ in range(300)]
    write(weir, values)
    tests = {f"b{i}": test for i, test in enumerate(chance.sample(sorted(TESTS), 5))}
    otherwise = ["rest"] * (seed % 2)
    route = " ".join(f"WHEN {test} THEN {name}" for name, test in tests.items())
    sql = f"{STREAM} ROUTE s {route} {'ELSE rest' * len(otherwise)}; {gather(*tests, *otherwise)}"
    expected = [
        (str(i), name)
        for i, x in enumerate(values)
        for name in ([name for name, test in tests.items() if TESTS[test](x)] + otherwise)[:1]
    ]
    result = weir.run(sql, "--threads", 1 + seed % 3, "--batch-rows", chance.choice([1, 7, 2048]))
    assert sorted(result.rows) == sorted(expected)
    assert not result.rejects


def test_a_test_fails_only_for_the_rows_that_reach_it_and_once(weir):
    write(weir, [0, 1, 5])
    route = "ROUTE s WHEN x = 0 THEN a WHEN 10 / x > 5 THEN b WHEN 1 / (x - 5) > 0 THEN c ELSE d;"
    assert sorted(weir.rows(STREAM + route + gather("a", "b"))) == [("0", "a"), ("1", "b")]
    everything = STREAM + route + gather("a", "b", "c", "d")
    assert "division by zero" in weir.run(everything, status=1).stderr
    assert weir.run(everything, "--on-error", "skip").reasons == {"error": 1}


@pytest.mark.parametrize(
    "route",
    [
        "ROUTE s WHEN random() < 0.3 THEN a WHEN random() < 0.5 THEN b ELSE c;",
        "ROUTE (SELECT *, random() AS r FROM s) WHEN r < 0.3 THEN a WHEN r < 0.6 THEN b ELSE c;",
        """CREATE FUNCTION coin() AS random() < 0.5;
           ROUTE s WHEN coin() THEN a ELSE other; ROUTE other o WHEN coin() THEN b ELSE c;""",
    ],
)
def test_chance_sends_each_row_to_one_branch(weir, route):
    write(weir, range(2000))
    items = {"a": "id, x", "b": "id, 1 / (x + 1)", "c": "id"}
    sinks = (
        f"CREATE SINK {name} WITH (path = '{name}.csv') AS SELECT {items[name]} FROM {name};"
        for name in items
    )
    weir.run(STREAM + route + "".join(sinks), "--batch-rows", 100)
    branches = [weir.read(f"{name}.csv").split()[1:] for name in items]
    assert min(map(len, branches)) > 300
    assert sorted(int(row.split(",")[0]) for rows in branches for row in rows) == [*range(2000)]


def test_rows_of_other_branches_move_the_watermark(weir):
    write(weir, [1, 20, 2])
    sql = f"""{STREAM} ROUTE s WHEN x < 10 THEN low ELSE high;
        SELECT window_start, count(*) FROM low [RANGE 5 SLIDE 5 WATTR x SLACK 0]"""
    result = weir.run(sql)
    assert (result.rows, result.reasons) == ([("0", "1")], {"late": 1})


def test_a_changed_row_moves_between_branches(weir):
    weir.write("in.csv", "id,x\n1,1\n2,1\n1,9\n")
    sql = """CREATE STREAM s (id BIGINT PRIMARY KEY, x BIGINT) WITH (path = 'in.csv');
        ROUTE s WHEN x > 5 THEN high ELSE low;"""
    assert sorted(weir.rows(sql + gather("high", "low"))) == [("1", "high"), ("2", "low")]


def test_branches_are_views_in_the_shell(weir):
    write(weir, [1, 7])
    route = "ROUTE s WHEN x > 5 THEN high ELSE low;"
    script = f"{STREAM}\n{route}\n\\d\nSELECT x FROM high;\nSELECT x FROM low;\n\\d low\n"
    printed = weir.command(stdin=script).stdout
    assert "high,view\nlow,view\nx\n7\nx\n1\n" + route in printed


def test_a_later_test_is_no_part_of_an_earlier_branch(weir):
    write(weir, [1])

    def plan(rest):
        sql = f"{STREAM} ROUTE s WHEN x > 5 THEN a {rest}; SELECT sum(x) FROM a"
        return json.loads(weir.explain(sql, "--format", "json"))

    assert plan("ELSE b") == plan("WHEN id = 1 THEN b ELSE c")


@pytest.mark.parametrize(
    ("route", "message"),
    [
        ("ROUTE s", "expected WHEN"),
        ("ROUTE s ELSE a", "expected WHEN"),
        ("ROUTE s WHEN x > 1 a", "expected THEN"),
        ("ROUTE s WHEN x > 1 THEN a END", "there is no END"),
        ("ROUTE s WHEN x > 1 THEN a ELSE A", "the branch 'A' is given twice"),
        ("ROUTE s WHEN x > 1 THEN s", "a stream named 's' already exists"),
        ("ROUTE t WHEN x > 1 THEN t", "there is no stream, table or view 't'"),
        ("ROUTE s WHEN x > 1 THEN a WHEN x IN (SELECT x FROM a) THEN b", "there is no stream"),
        ("ROUTE s WHEN x THEN a", "BOOLEAN"),
        ("ROUTE s WHEN y > 1 THEN a", "'y'"),
        ("ROUTE s WHEN sum(x) > 1 THEN a", "a test of ROUTE"),
        ("ROUTE s [ROWS 2 SLIDE 2] WHEN x > 1 THEN a", "Put the window on a branch"),
    ],
)
def test_faults(weir, route, message):
    write(weir, [1])
    assert message in weir.run(f"{STREAM} {route}; SELECT * FROM s", status=2).stderr
