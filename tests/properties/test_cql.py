"""CQL equals recomputation: DuckDB answers the query afresh at every instant."""

from collections import Counter
from dataclasses import dataclass

from tables import as_weir_writes, assert_same_rows

from . import one_in, random_examples
from .trial import random_settings

KEYS = ["a", "b", "c", "a key that is not inline", None]
TABLE = [("a", 1), ("a", 2), ("b", 3), ("z", 4), (None, 5)]

# {0} and {1} stand for streams with their windows.
OF_ONE = [
    "SELECT k, v FROM {0} x",
    "SELECT t, v + 1 AS w FROM {0} x WHERE v > 1 OR k = 'a'",
    "SELECT DISTINCT k FROM {0} x",
    "SELECT count(*) AS n, sum(v) AS s, min(k) AS least FROM {0} x",
    "SELECT count(*) AS n, max(v) AS top FROM {0} x WHERE v > 2",
    "SELECT k, count(v) AS n, max(v) AS top, avg(v) AS mean FROM {0} x GROUP BY k",
    "SELECT k, count(DISTINCT v) AS n FROM {0} x GROUP BY k HAVING count(*) > 1",
    "SELECT v % 2 AS odd, sum(v) FILTER (WHERE k = 'a') AS s FROM {0} x GROUP BY 1",
    "SELECT n, count(*) AS keys FROM (SELECT count(*) AS n FROM {0} x GROUP BY k) g GROUP BY n",
    "SELECT k, v FROM {0} x ORDER BY v DESC, k LIMIT 2",
    "SELECT k, v FROM {0} x QUALIFY rank() OVER (PARTITION BY k ORDER BY v) = 1",
    "SELECT x.k, v, w FROM {0} x JOIN c ON x.k = c.k",
    "SELECT c.k, w, count(v) AS n FROM c LEFT JOIN {0} x ON x.k = c.k GROUP BY c.k, w",
    "SELECT x.k, v, w FROM {0} x FULL JOIN c ON x.k = c.k",
    "SELECT k FROM c EXCEPT ALL SELECT k FROM {0} x",
    "SELECT k, v FROM {0} x UNION ALL SELECT k, w FROM c",
    "SELECT k FROM c WHERE NOT EXISTS (SELECT 1 FROM {0} x WHERE x.k = c.k)",
]
OF_TWO = [
    "SELECT x.k, x.v, y.v AS w FROM {0} x JOIN {1} y ON x.k = y.k",
    "SELECT x.k, y.k AS other FROM {0} x, {1} y WHERE x.v < y.v AND x.k <> 'b'",
    "SELECT x.k, x.v, y.v AS w FROM {0} x LEFT JOIN {1} y ON x.k = y.k AND x.v <= y.v",
    "SELECT x.k, y.k AS other FROM {0} x FULL JOIN {1} y ON x.k = y.k",
    "SELECT count(*) AS n, sum(x.v * y.v) AS s FROM {0} x JOIN {1} y USING (k)",
    "SELECT x.k, max(y.v) AS top FROM {0} x JOIN {1} y ON y.t BETWEEN x.t AND x.t + 2 GROUP BY 1",
    "SELECT x.v, n FROM {0} x, (SELECT count(*) AS n FROM {1} y) g",
    "SELECT k, v FROM {0} x UNION ALL SELECT k, v FROM {1} y",
    "SELECT k FROM {0} x UNION SELECT k FROM {1} y",
    "SELECT k FROM {0} x INTERSECT ALL SELECT k FROM {1} y",
    "SELECT k FROM {0} x EXCEPT SELECT k FROM {1} y",
    "SELECT count(*) AS n FROM {0} x UNION ALL SELECT sum(v) FROM {1} y",
    "SELECT k, v FROM {0} x WHERE k IN (SELECT k FROM {1} y)",
    "SELECT k, v FROM {0} x WHERE v NOT IN (SELECT v FROM {1} y)",
    "SELECT k, v FROM {0} x WHERE v >= (SELECT avg(v) FROM {1} y)",
    "SELECT k, (SELECT count(*) FROM {1} y WHERE y.k = x.k) AS n FROM {0} x",
]


@dataclass
class Stream:
    name: str
    slack: int | None
    rows: list[tuple]

    def declaration(self) -> str:
        watermark = "" if self.slack is None else f", WATERMARK FOR t SLACK {self.slack}"
        columns = f"t BIGINT, k TEXT, v BIGINT{watermark}"
        return f"CREATE STREAM {self.name} ({columns}) WITH (path = '{self.name}.csv');\n"

    def accepted(self) -> list[tuple]:
        """The rows that have a time and are not late, each with its place."""
        kept, largest = [], None
        for place, row in enumerate(self.rows):
            if row[0] is None:
                continue
            if self.slack is None or largest is None or row[0] >= largest - self.slack:
                kept.append((*row, place))
            largest = row[0] if largest is None else max(largest, row[0])
        return kept


@dataclass
class Window:
    stream: Stream
    bracket: str
    condition: str = "true"  # on the rows up to the instant
    expires_after: int = 0

    def weir(self) -> str:
        wattr = " WATTR t" if self.stream.slack is None else ""
        return f"{self.stream.name} [{self.bracket}{wattr}]" if self.bracket else self.stream.name

    def duckdb(self) -> str:
        clause = "QUALIFY" if "OVER" in self.condition else "AND"
        return f"(SELECT t, k, v FROM {self.stream.name} WHERE t <= $1 {clause} {self.condition})"


def random_stream(rng, name):
    time, rows = rng.randint(-6, 6), []
    for _ in range(rng.randint(0, 16)):
        time += rng.choice([0, 0, 1, 1, 2, 6])
        t = None if one_in(rng, 15) else time - rng.choice([0, 0, 0, 1, 2, 4])
        rows.append((t, rng.choice(KEYS), rng.choice([0, 1, 2, 3, 4, None])))
    return Stream(name, rng.choice([0, 1, 3, 3, None]), rows)


def random_window(rng, stream):
    size = rng.randint(1, 5)
    latest = f"row_number() OVER ({{}} ORDER BY t DESC, place DESC) <= {size}"
    return rng.choice(
        [
            Window(stream, f"RANGE {size}", f"t > $1 - {size}", size),
            Window(stream, "NOW", "t = $1", 1),
            Window(stream, "RANGE UNBOUNDED"),
            Window(stream, f"ROWS {size}", latest.format("")),
            Window(stream, f"PARTITION BY k ROWS {size}", latest.format("PARTITION BY k")),
        ]
    )


def csv(header, rows):
    lines = [",".join("" if cell is None else str(cell) for cell in row) for row in rows]
    return "".join(f"{line}\n" for line in [header, *lines])


def load(database, name, columns, rows):
    database.execute(f"CREATE OR REPLACE TEMP TABLE {name} ({columns})")
    if rows:
        marks = ", ".join([f"({', '.join('?' * len(rows[0]))})"] * len(rows))
        database.execute(f"INSERT INTO {name} VALUES {marks}", [x for row in rows for x in row])


def recompute(database, query, windows):
    """The instants at which rows arrive, and the relation at each at which it can change."""
    arrivals = {row[0] for window in windows for row in window.stream.accepted()}
    expiries = {row[0] + w.expires_after for w in windows for row in w.stream.accepted()}
    batch = query.replace("v DESC", "v DESC NULLS FIRST").format(*(w.duckdb() for w in windows))
    states = {}
    for instant in sorted(arrivals | expiries):
        rows = database.execute(batch, [instant]).fetchall()
        states[instant] = Counter(tuple(map(as_weir_writes, row)) for row in rows)
    return sorted(arrivals), states


def differences(states):
    before = Counter()
    for instant, state in states.items():
        yield from ((str(instant), "-", *row) for row in (before - state).elements())
        yield from ((str(instant), "+", *row) for row in (state - before).elements())
        before = state


def contents(states, instants):
    for instant in instants:
        state = states[max(changed for changed in states if changed <= instant)]
        yield from ((str(instant), *row) for row in state.elements())


def observations(rng, arrivals, states):
    """Each way to write the query, with the rows that it gives."""
    changes, period = list(differences(states)), rng.randint(1, 4)
    span = range(arrivals[0], arrivals[-1] + 1) if arrivals else []
    return {
        "{}": changes,
        "ISTREAM({})": [(time, *row) for time, op, *row in changes if op == "+"],
        "DSTREAM({})": [(time, *row) for time, op, *row in changes if op == "-"],
        "RSTREAM({})": list(contents(states, arrivals)),
        f"RSTREAM({{}}) EVERY {period}": list(
            contents(states, [t for t in span if t % period == 0])
        ),
    }


def check(weir, database, rng, query, windows):
    script = "CREATE TABLE c (k TEXT, w BIGINT) WITH (path = 'c.csv');\n"
    weir.write("c.csv", csv("k,w", TABLE))
    load(database, "c", "k TEXT, w BIGINT", TABLE)
    for stream in {window.stream.name: window.stream for window in windows}.values():
        script += stream.declaration()
        weir.write(f"{stream.name}.csv", csv("t,k,v", stream.rows))
        load(database, stream.name, "t BIGINT, k TEXT, v BIGINT, place BIGINT", stream.accepted())

    expected = observations(rng, *recompute(database, query, windows))
    for setting in random_settings(rng):
        form = rng.choice(list(expected))
        sql = script + form.format(query.format(*(window.weir() for window in windows)))
        try:
            rows = weir.rows(sql, *setting)
            assert_same_rows(rows, expected[form])
            places = [(int(row[0]), form == "{}" and row[1] == "+") for row in rows]
            assert places == sorted(places), "not in order of time, and - before +"
        except AssertionError as failure:
            raise AssertionError(f"{failure}\n\n{sql}\n\n{weir.folder}: {setting}") from None


@random_examples
def test_one_window(weir, database, rng):
    check(weir, database, rng, rng.choice(OF_ONE), [random_window(rng, random_stream(rng, "a"))])


@random_examples
def test_two_windows(weir, database, rng):
    first = random_stream(rng, "a")
    second = first if one_in(rng, 3) else random_stream(rng, "b")
    windows = [random_window(rng, first), random_window(rng, second)]
    query = rng.choice(OF_TWO)
    if second.slack is not None and "(SELECT" not in query and "sum(v)" not in query:
        windows[1] = Window(second, "") if one_in(rng, 5) else windows[1]
    check(weir, database, rng, query, windows)
