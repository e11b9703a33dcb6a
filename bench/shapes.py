"""Inputs and scripts that are large in one way each, made at any size, with their right answers."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field


@dataclass
class Job:
    script: str
    answer: str  # the last line of standard output
    files: dict[str, str] = field(default_factory=dict)
    stdin: str = ""


@dataclass
class Shape:
    full_size: int
    make: Callable[[int], Job]


SHAPES: dict[str, Shape] = {}
ROWS = 20  # of a wide file
NUMBERS = {"n.csv": "n,t\n" + "".join(f"{n},key {n}\n" for n in range(1000))}


def shape(full_size: int) -> Callable[[Callable[[int], Job]], Callable[[int], Job]]:
    def register(make: Callable[[int], Job]) -> Callable[[int], Job]:
        SHAPES[make.__name__.replace("_", "-")] = Shape(full_size, make)
        return make

    return register


def each(template: str, numbers: int | Iterable[int], separator: str = ",") -> str:
    """Fills in the template's {i}, and {before} as one less, for each number."""
    numbers = range(numbers) if isinstance(numbers, int) else numbers
    return separator.join(template.format(i=i, before=i - 1) for i in numbers)


# ---- One long line


@shape(10_000_000)
def long_cell(size: int) -> Job:
    return Job("SELECT length(t) FROM 'a.csv'", str(size), {"a.csv": f"n,t\n1,{'x' * size}\n"})


@shape(10_000_000)
def long_quoted_cell(size: int) -> Job:
    cell = 'a,""b""\n  ' * (size // 10)
    answer = str(size // 10 * 8)
    return Job("SELECT length(t) FROM 'a.csv'", answer, {"a.csv": f'n,t\n1,"{cell}"\n'})


@shape(10_000_000)
def long_json_string(size: int) -> Job:
    line = json.dumps({"t": "a\tb" * (size // 4)}) + "\n"
    return Job("SELECT length(t) FROM 'a.jsonl'", str(size // 4 * 3), {"a.jsonl": line})


@shape(10_000_000)
def long_json_array(size: int) -> Job:
    line = '{"j": [' + ",".join(['{"n":1}'] * (size // 8)) + "]}\n"
    script = "SELECT sum(e.n::BIGINT) FROM 'a.jsonl' CROSS JOIN UNNEST(j) AS t(e)"
    return Job(script, str(size // 8), {"a.jsonl": line})


@shape(10_000_000)
def long_line_on_a_pipe(size: int) -> Job:
    return Job("SELECT length(t) FROM stdin", str(size), stdin=f"n,t\n1,{'x' * size}\n")


# ---- Many columns


def wide_csv(width: int) -> dict[str, str]:
    return {"a.csv": each("c{i}", width) + "\n" + (each("{i}", width) + "\n") * ROWS}


@shape(4000)
def columns_star(width: int) -> Job:
    return Job("SELECT * FROM 'a.csv'", each("{i}", width), wide_csv(width))


@shape(4000)
def columns_declared(width: int) -> Job:
    backwards = range(width - 1, -1, -1)
    script = f"CREATE STREAM s ({each('c{i} BIGINT', backwards)}) WITH (path = 'a.csv');"
    script += f"SELECT {each('c{i}', width)} FROM s"
    return Job(script, each("{i}", width), wide_csv(width))


@shape(4000)
def columns_computed(width: int) -> Job:
    script = f"SELECT {each('s.c{i} - 1 AS d{i}', width)} FROM 'a.csv' s"
    return Job(script, each("{before}", width), wide_csv(width))


@shape(4000)
def columns_grouped(width: int) -> Job:
    script = f"SELECT * FROM 'a.csv' GROUP BY {each('c{i}', width)}"
    return Job(script, each("{i}", width), wide_csv(width))


@shape(4000)
def columns_aggregated(width: int) -> Job:
    script = f"SELECT {each('max(c{i} - 1)', width)} FROM 'a.csv'"
    return Job(script, each("{before}", width), wide_csv(width))


@shape(4000)
def columns_sorted(width: int) -> Job:
    script = f"SELECT DISTINCT * FROM 'a.csv' ORDER BY {each('c{i}', width)}"
    return Job(script, each("{i}", width), wide_csv(width))


@shape(4000)
def columns_json(width: int) -> Job:
    """Each line has its keys in another order."""
    members = [f'"c{i}":{i}' for i in range(width)]
    orders = [members] + [sorted(members, key=lambda m: m[::-1][row % 3 :]) for row in range(ROWS)]
    lines = "".join("{" + ",".join(order) + "}\n" for order in orders)
    return Job("SELECT * FROM 'a.jsonl'", each("{i}", width), {"a.jsonl": lines})


# ---- Long lists in a script


def count_where(condition: str, answer: int) -> Job:
    return Job(f"SELECT count(*) FROM 'n.csv' WHERE {condition}", str(answer), NUMBERS)


@shape(100_000)
def in_numbers(count: int) -> Job:
    return count_where(f"n IN ({each('{i}', range(-count, count, 2))})", 500)


@shape(100_000)
def in_texts(count: int) -> Job:
    texts = each("'key {i}'", range(0, 2 * count, 2))
    return count_where(f"t IN ({texts})", 500)


@shape(100_000)
def not_in(count: int) -> Job:
    return count_where(f"n NOT IN ({each('{i}.0', range(10, count + 10))})", 10)


@shape(100_000)
def or_chain(count: int) -> Job:
    return count_where(each("n = {i}", range(count + 989, 989, -1), " OR "), 10)


@shape(100_000)
def case_branches(count: int) -> Job:
    branches = each("WHEN {i} THEN {before}", range(count, 0, -1), " ")
    return count_where(f"CASE n {branches} END < 10", 10)


@shape(100_000)
def values_rows(count: int) -> Job:
    rows = each("({i}, 'key {i}')", count)
    return Job(f"SELECT count(t), max(n) FROM (VALUES {rows}) v(n, t)", f"{count},{count - 1}")


@shape(10_000_000)
def long_literal(size: int) -> Job:
    return Job(f"SELECT length('{'x' * (size // 2)}') -- {'x' * (size // 2)}", str(size // 2))


@shape(10_000_000)
def long_script(size: int) -> Job:
    """Numbers of six digits and their commas, so that it has as many tokens as is likely."""
    return count_where(f"n IN (7, {each('{i}', range(10**6, 10**6 + size // 8))})", 1)


# ---- Many statements and files

STREAM = "CREATE STREAM s WITH (path = 'n.csv');"


@shape(20_000)
def views(count: int) -> Job:
    script = each("CREATE VIEW v{i} AS SELECT n + {i} AS m FROM s;", count, "\n")
    return Job(f"{STREAM}{script} SELECT min(m) FROM v{count - 1}", str(count - 1), NUMBERS)


@shape(20_000)
def functions(count: int) -> Job:
    script = each("CREATE FUNCTION f{i}(x) AS abs(x) + {i};", count, "\n")
    return Job(f"{script} SELECT f{count - 1}(0)", str(count - 1))


@shape(20_000)
def with_queries(count: int) -> Job:
    script = each("w{i} AS (SELECT n + {i} AS m FROM s)", count)
    return Job(f"{STREAM} WITH {script} SELECT min(m) FROM w7", "7", NUMBERS)


@shape(8000)
def union_branches(count: int) -> Job:
    branches = each("SELECT n FROM s WHERE n = {i} % 1000", count, " UNION ALL ")
    return Job(f"{STREAM} SELECT count(*) FROM ({branches})", str(count), NUMBERS)


@shape(2000)
def sources(count: int) -> Job:
    return Job(f"SELECT count(*) FROM ({each('SELECT {i}', count, ' UNION ALL ')})", str(count))


@shape(1000)
def sinks(count: int) -> Job:
    sink = "CREATE SINK o{i} WITH (path = 'o{i}.csv') AS SELECT count(*) FROM s WHERE n < {i};"
    return Job(f"{STREAM}{each(sink, count, ' ')} SELECT count(*) FROM s", "1000", NUMBERS)


@shape(10_000)
def glob_files(count: int) -> Job:
    files = {f"part-{i}.csv": f"n\n{i}\n" for i in range(count)}
    return Job("SELECT count(*), max(n) FROM 'part-*.csv'", f"{count},{count - 1}", files)
