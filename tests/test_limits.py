"""Each limit is refused by name, by every route and in little memory; below them, all is well."""

import json

import pytest

from harness import scaled
from shapes import SHAPES, each

SMALL = ("--threads", 2, "--memory-limit", "32MiB")
ROOMY = ("--threads", 2, "--memory-limit", "256MiB")
NESTING_MAX = 2048
ONE = "(VALUES (1)) AS one(n)"


def run_file(weir, script, *args, **options):
    weir.write("job.sql", script)
    return weir.command("run", "job.sql", *args, **options)


def refusal(weir, script, *args, status=2, **options):
    message = run_file(weir, script, *args, status=status, **options).stderr
    assert "memory" not in message
    return message


def chain(first, link, depth, separator=";"):
    return first + separator + each(link, range(1, depth), separator)


# ---- Nesting. Each script gives the one value 1.

NESTED = {
    "parentheses": lambda d: f"SELECT {'(' * d}n{')' * d} FROM {ONE}",
    "products": lambda d: f"SELECT n{' * n' * d} FROM {ONE}",
    "signs": lambda d: f"SELECT {'- - ' * (d // 2)}n FROM {ONE}",
    "negations": lambda d: f"SELECT n FROM {ONE} WHERE {'NOT NOT ' * (d // 2)}n = 1",
    "calls": lambda d: f"SELECT {'abs(' * d}n{')' * d} FROM {ONE}",
    "cases": lambda d: f"SELECT {'CASE WHEN n < 0 THEN 0 ELSE ' * d}n{' END' * d} FROM {ONE}",
    "casts": lambda d: f"SELECT n{'::TEXT::BIGINT' * (d // 2)} FROM {ONE}",
    "lists": lambda d: f"SELECT n FROM {ONE} WHERE {'true IN (' * d}n = 1{')' * d}",
    "paths": lambda d: f"SELECT 1 FROM (SELECT '1'::JSON AS j) WHERE j{'.a' * d} IS NULL",
    "subqueries": lambda d: f"{'SELECT n / 1 AS n FROM (' * d}SELECT 1 AS n{') WHERE n > 0' * d}",
    "withs": lambda d: f"{'WITH w AS (' * d}SELECT 1{') SELECT * FROM w' * d}",
    "groupings": lambda d: (
        "SELECT max(n * n) / 1 AS n FROM (" * d + "SELECT 1 AS n" + ") GROUP BY n / 1" * d
    ),
    "unions": lambda d: (
        f"WITH w AS (SELECT 0 WHERE false) {'SELECT * FROM w UNION ALL (' * d}SELECT 1{')' * d}"
    ),
    "unnests": lambda d: f"SELECT n FROM {ONE}" + " CROSS JOIN UNNEST('[0]')" * d,
    "with chain": lambda d: (
        chain("WITH w0 AS (SELECT 1 n)", "w{i} AS (SELECT n * n n FROM w{before})", d, ",")
        + f"SELECT n FROM w{d - 1}"
    ),
    "view chain": lambda d: (
        chain("CREATE VIEW v0 AS SELECT 1 n", "CREATE VIEW v{i} AS SELECT * FROM v{before}", d)
        + f"; SELECT n FROM v{d - 1}"
    ),
    "function chain": lambda d: (
        chain("CREATE FUNCTION f0(x) AS x", "CREATE FUNCTION f{i}(x) AS f{before}(x)", d)
        + f"; SELECT f{d - 1}(n) FROM {ONE}"
    ),
    "JSON literal": lambda d: f"SELECT json_array_length('{'[' * d}{']' * d}'::JSON)",
}


@pytest.mark.parametrize("route", NESTED)
def test_nesting_is_refused_past_the_limit(weir, route):
    assert run_file(weir, NESTED[route](250), *SMALL).rows == [("1",)]
    for depth in (260, 5000):
        assert "--max-nesting" in refusal(weir, NESTED[route](depth), *SMALL)


@pytest.mark.parametrize("route", NESTED)
def test_the_most_nesting_allowed_fits_on_the_stack(weir, route):
    script = NESTED[route](scaled(NESTING_MAX) - 6)
    assert run_file(weir, script, "--max-nesting", NESTING_MAX).rows == [("1",)]


def test_nesting_cannot_be_raised_past_what_the_stack_holds(weir):
    assert "at most 2048" in refusal(weir, "SELECT 1", "--max-nesting", NESTING_MAX + 1)


def test_rows_of_deeply_nested_unions_have_a_small_rank(weir):
    script = f"{'SELECT 1 AS n UNION ALL (' * 250}SELECT 0{')' * 250} ORDER BY n LIMIT 2"
    assert run_file(weir, script, *SMALL).rows == [("0",), ("1",)]


# ---- Short scripts that expand


def doubling(first, link, use):
    return chain(first, link, 60) + ";" + use


EXPANDING = {
    "functions": (
        doubling(
            "CREATE FUNCTION f0(x) AS x + x",
            "CREATE FUNCTION f{i}(x) AS f{before}(x) + f{before}(x)",
            f"SELECT f59(n) FROM {ONE}",
        ),
        "--max-script-size",
    ),
    "unions": (
        doubling(
            "CREATE VIEW v0 AS SELECT 1",
            "CREATE VIEW v{i} AS SELECT * FROM v{before} UNION ALL SELECT * FROM v{before}",
            "SELECT * FROM v59 LIMIT 1",
        ),
        "--max-script-size",
    ),
    "stars": (
        doubling(
            "CREATE VIEW v0 AS SELECT 1", "CREATE VIEW v{i} AS SELECT *, * FROM v{before}", ""
        ),
        "--max-columns",
    ),
    "text": (
        f"CREATE FUNCTION twice(x) AS x || x; SELECT {'twice(' * 60}'a'{')' * 60}",
        "--max-record-size",
    ),
}


@pytest.mark.parametrize("route", EXPANDING)
def test_a_script_that_doubles_at_each_step_is_refused(weir, route):
    script, option = EXPANDING[route]
    assert option in refusal(weir, script, *ROOMY)


def test_a_larger_script_size_allows_a_larger_plan(weir):
    link = "CREATE FUNCTION f{i}(x) AS f{before}(x) + f{before}(x)"
    script = chain("CREATE FUNCTION f0(x) AS x", link, 17) + "; SELECT f16(1)"
    assert "--max-script-size" in refusal(weir, script)
    assert run_file(weir, script, "--max-script-size", "64MiB").rows == [("65536",)]


@pytest.mark.parametrize(
    "condition",
    [
        each("n + {i} = 2999", 3000, " OR "),
        f"NOT ({each('n + {i} <> 2999', 3000, ' AND ')})",
        f"CASE {each('WHEN n + {i} = 2999 THEN true', 1000, ' ')} ELSE n < 2000 END",
        " + ".join([f"({each('nullif(n, -1)', 50, ' + ')})"] * 60) + " < 3000 * 3000",
    ],
    ids=["or", "and", "case", "sum"],
)
def test_a_huge_condition_does_not_keep_a_vector_for_each_part(weir, condition):
    weir.write("n.csv", "n\n" + each("{i}\n", 4096, ""))
    script = f"SELECT count(*) FROM 'n.csv' WHERE {condition}"
    answer = run_file(weir, script, "--threads", 1, "--memory-limit", "16MiB").rows
    assert answer == [("3000",)]


# ---- Columns

WIDTH = 4097
WIDE_SCRIPTS = {
    "select list": f"SELECT {each('{i} AS c{i}', WIDTH)}",
    "values": f"VALUES ({each('{i}', WIDTH)})",
    "star": f"SELECT *, 4096 FROM (VALUES ({each('{i}', WIDTH - 1)}))",
    "declaration": f"CREATE STREAM s ({each('c{i} BIGINT', WIDTH)}) WITH (path = '-');"
    "SELECT * FROM s",
}
WIDE_INPUTS = {
    "a.csv": each("c{i}", WIDTH) + "\n" + each("{i}", WIDTH) + "\n",
    "a.jsonl": json.dumps({f"c{i}": i for i in range(WIDTH)}) + "\n",
    "a.json": json.dumps([{f"c{i}": i for i in range(WIDTH)}]),
}
WIDE_ROW = tuple(map(str, range(WIDTH)))


@pytest.mark.parametrize("route", WIDE_SCRIPTS)
def test_too_many_columns_in_a_script(weir, route):
    script, stdin = WIDE_SCRIPTS[route], WIDE_INPUTS["a.csv"]
    assert "--max-columns" in refusal(weir, script, *SMALL)
    assert run_file(weir, script, "--max-columns", WIDTH, stdin=stdin).rows == [WIDE_ROW]


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("name", WIDE_INPUTS)
def test_too_many_columns_in_an_input(weir, name, piped):
    weir.write(name, WIDE_INPUTS[name])
    script, stdin = f"SELECT * FROM '{'-' if piped else name}'", WIDE_INPUTS[name] * piped
    assert "--max-columns" in refusal(weir, script, *SMALL, status=1, stdin=stdin)
    assert run_file(weir, script, "--max-columns", WIDTH, stdin=stdin).rows == [WIDE_ROW]


# ---- Records and scripts

LONG_RECORDS = {
    "a.csv": 'a,b\n1,x\n2,"{}"\n',
    "a.jsonl": '{{"b":"x"}}\n{{"b":"{}"}}\n',
    "a.json": '[{{"b":"x"}},\n{{"b":"{}"}}]\n',
}


@pytest.mark.parametrize("name", LONG_RECORDS)
def test_a_record_past_the_limit(weir, name):
    size = (16 << 20) + 1
    weir.write(name, LONG_RECORDS[name].format("x" * size))
    script = f"SELECT max(length(b)) FROM '{name}'"
    assert "--max-record-size" in refusal(weir, script, *ROOMY, "--on-error", "skip", status=1)
    assert run_file(weir, script, *ROOMY, "--max-record-size", "17MiB").rows == [(str(size),)]


@pytest.mark.parametrize(
    ("start", "filler"),
    [
        ('a,b\n1,2\n3,"', "4,5\n"),
        ("", "x"),
        ("a\n1\n", "x"),
        ('{"a":1}\n{"a":', "["),
        ('[{"a":1},\n{"a":[', "1,"),
    ],
    ids=["open quote", "first line", "later line", "JSON line", "JSON array"],
)
def test_a_record_that_never_ends_on_a_pipe(weir, start, filler):
    with weir.live("SELECT count(*) FROM stdin", *SMALL, "--max-record-size", "1MiB") as live:
        live.send(start, end="")
        with pytest.raises(BrokenPipeError):
            send_for_ever(live, filler)
        assert "--max-record-size" in live.wait(status=1).stderr


def send_for_ever(live, filler):
    while True:
        live.send(filler * 65536, end="")


def test_endless_zeros_are_refused(weir):
    assert "/dev/zero" in refusal(weir, "SELECT * FROM '/dev/zero'", *ROOMY, status=1)
    assert "--max-script-size" in weir.command("run", "/dev/zero", *ROOMY, status=2).stderr


def test_a_script_past_the_limit(weir):
    script = "SELECT 1 --".ljust(16 << 20, "x")
    assert run_file(weir, script, *ROOMY).rows == [("1",)]
    assert "--max-script-size" in refusal(weir, script + "x", *ROOMY)
    assert run_file(weir, script + "x", "--max-script-size", "17MiB").rows == [("1",)]


# ---- Windows


@pytest.mark.parametrize(
    "windows",
    [
        f"(SELECT count(*) FROM {ONE} [RANGE 1000001 SLIDE 1 WATTR n])",
        "HOP((SELECT 1 AS n), n, 1, 1000001)",
        "CUMULATE((SELECT 0 AS n), n, 1, 1000001)",
    ],
)
def test_too_many_windows_for_a_row(weir, windows):
    script = f"SELECT count(*) FROM {windows}"
    assert "--max-windows-per-row" in refusal(weir, script, *SMALL)
    raised = run_file(weir, script, *SMALL, "--max-windows-per-row", 1000001)
    assert raised.rows == [("1000001",)]


# ---- Below the limits

AT_FULL_SIZE = ("long-quoted", "columns", "in-")


@pytest.mark.parametrize("name", SHAPES)
def test_large_shapes_give_their_answers_in_bounded_memory(weir, name):
    shape = SHAPES[name]
    job = shape.make(
        shape.full_size if name.startswith(AT_FULL_SIZE) else scaled(shape.full_size // 10)
    )
    for path, text in job.files.items():
        weir.write(path, text)
    result = run_file(weir, job.script, "--threads", 2, "--memory-limit", "128MiB", stdin=job.stdin)
    assert result.stdout.splitlines()[-1] == job.answer


def test_thousands_of_views_and_wide_selects_are_not_too_large_to_plan(weir):
    columns = each("c{i}", 4000)
    script = f"CREATE STREAM s ({each('c{i} BIGINT', 4000)}) WITH (path = '-');"
    script += each("CREATE VIEW v{i} AS SELECT {i} AS n;", 10_000, "")
    script += f"{f'SELECT {columns} FROM (' * 12}SELECT * FROM s{')' * 12}"
    stdin = f"{columns}\n{each('{i}', 4000)}\n"
    assert run_file(weir, script, *ROOMY, stdin=stdin).rows == [WIDE_ROW[:4000]]


def test_names_are_found_after_their_relation_changes(weir):
    weir.write("a.csv", "a.b,window_end,n,É\n1,2,3,4\n")
    script = """CREATE STREAM s (m AS n + 1, n BIGINT) WITH (path = 'a.csv'); SELECT m, n FROM s"""
    assert weir.rows(script) == [("4", "3")]
    script = "SELECT a.b, t.A.B, é, n, window_end FROM TUMBLE('a.csv', n, 5) AS t"
    assert weir.rows(script) == [("1", "1", "4", "3", "5")]
    assert weir.rows("SELECT x, n FROM TUMBLE('a.csv', n, 5) AS t(x)") == [("1", "3")]


def test_repeated_long_names_are_numbered(weir):
    name = "n" * 2000
    header = weir.run(f"SELECT 1 {name}, 2 {name}, 3 {name}_1").header
    assert header == (name, f"{name}_2", f"{name}_1")
