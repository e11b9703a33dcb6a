"""Random subqueries, each spelled for Weir and for DuckDB, and the inputs that they read."""

from collections import Counter
from dataclasses import dataclass
from random import Random

from harness import parse_csv
from tables import assert_same_rows, duckdb_table, fold

from . import one_in
from .trial import random_settings

COLUMNS = "id BIGINT, t BIGINT, k TEXT, x BIGINT"
SLACK = 3


def random_rows(rng, late=False):
    """Few keys and values, so that there are ties; with `late`, some rows break the watermark."""
    count, nulls = rng.choice([14, 6, 2, 0, 30]), rng.choice([100, 3, 6])
    rng = Random(rng.getrandbits(32))  # Hypothesis is slow to draw each cell
    rows, now = [], 0
    for number in range(count):
        now += rng.choice([1, 0, 0, 2, 6])
        t = now - rng.randint(0, SLACK + 4 * late)
        k = None if one_in(rng, nulls) else rng.choice(["p", "q", "a key of many letters"])
        rows.append((number, t, k, None if one_in(rng, nulls) else rng.randint(0, 4)))
    return rows


def on_time(rows):
    return [r for at, r in enumerate(rows) if all(r[1] >= seen[1] - SLACK for seen in rows[:at])]


def with_deletions(rng, rows):
    """Records of mode = 'delta', and the rows that they leave."""
    records, present = [], []
    for row in rows:
        for _ in range(1 + one_in(rng, 5)):
            records.append(("+", *row))
            present.append(row)
        if one_in(rng, 3):
            records.append(("-", *present.pop(rng.randrange(len(present)))))
    return records, present


class Inputs:
    """Declares each input to both engines, and compares their answers."""

    def __init__(self, weir, database, rng):
        self.weir, self.database, self.rng = weir, database, rng
        self.script = ""

    def add(self, name, declaration, records, rows, header="id,t,k,x"):
        lines = [",".join("" if cell is None else str(cell) for cell in row) for row in records]
        self.weir.write(f"{name}.csv", "\n".join([header, *lines, ""]))
        self.script += declaration.format(f"WITH (path = '{name}.csv'") + ");\n"
        values = ", ".join(repr(row).replace("None", "NULL") for row in rows)
        insert = f"INSERT INTO {name} VALUES {values}" if rows else ""
        self.database.execute(f"CREATE OR REPLACE TABLE {name} ({COLUMNS}); {insert}")

    def stream(self, name, late=False):
        """Returns how many rows are late."""
        rows = random_rows(self.rng, late)
        declaration = f"CREATE STREAM {name} ({COLUMNS}, WATERMARK FOR t SLACK {SLACK}) {{}}"
        self.add(name, declaration, rows, on_time(rows))
        return len(rows) - len(on_time(rows))

    def table(self, name):
        rows = random_rows(self.rng)
        self.add(name, f"CREATE TABLE {name} ({COLUMNS}) {{}}", rows, rows)

    def changing(self, name):
        records, rows = with_deletions(self.rng, random_rows(self.rng))
        declaration = f"CREATE STREAM {name} ({COLUMNS}) {{}}, mode = 'delta'"
        self.add(name, declaration, records, rows, "_op,id,t,k,x")

    def check(self, query, batch, late=0, changes=False, verdict=None):
        script = self.script + query + " EMIT CHANGES" * changes
        want = duckdb_table(self.database, batch)[1:]
        try:
            result = self.weir.run(script, *self.rng.choice(random_settings(self.rng)))
            table = parse_csv(result.stdout)
            assert_same_rows((fold(table) if changes else table)[1:], want)
            assert Counter(result.reasons) == Counter(late=late)
            if verdict:
                assert self.weir.explain(script).endswith(f"state: {verdict}\n")
        except AssertionError as failure:
            raise AssertionError(f"{failure}\n\n{script}\n\n{batch}\n{self.weir.folder}") from None


@dataclass
class Sql:
    weir: str
    duckdb: str

    def format(self, **names):
        return Sql(self.weir.format(**names), self.duckdb.format(**names))

    @staticmethod
    def of(template, *parts):
        """The parts are Sql, or text that both engines read alike."""
        return Sql(
            template.format(*(getattr(part, "weir", part) for part in parts)),
            template.format(*(getattr(part, "duckdb", part) for part in parts)),
        )


EQUALITIES = ["{i}.k = {o}.k", "{o}.x + 1 = {i}.x", "{i}.k IS NOT DISTINCT FROM {o}.k"]
OTHER_CORRELATIONS = ["{i}.x < {o}.x", "{i}.id <> {o}.id", "({i}.k = {o}.k OR {i}.x = {o}.x)"]
INTERVALS = ["{i}.t BETWEEN {o}.t - 4 AND {o}.t", "{i}.t > {o}.t AND {i}.t <= {o}.t + 5"]
ONE_SIDED = ["{i}.x > 1", "{o}.x <> 2", "{i}.k <> 'p'"]
AGGREGATES = ["count(*)", "count({i}.x) + 1", "max({i}.x)", "coalesce(sum({i}.x), 0) - {o}.x"]
AGGREGATES += ["sum({i}.x * {o}.x)", "count(DISTINCT {i}.k) FILTER (WHERE {i}.x <> {o}.x)"]
COMPARISONS = ["=", "<>", "<", "<=", ">", ">="]
ROWS = [["x"], ["k"], ["k", "x"], ["x", "k", "id % 2"], ["x", "id % 2", "k", "x % 2"]]


@dataclass
class Subqueries:
    """Each reads one of `sources`, and is tied to the outer row by one of `ties` and maybe more."""

    rng: object
    sources: list[str | Sql]
    ties: list[str | Sql]
    more: tuple[str, ...] = (*EQUALITIES, *OTHER_CORRELATIONS, *ONE_SIDED)
    aliases: int = 0
    nests: bool = True

    def start(self, outers):
        """A new alias, and its FROM and WHERE."""
        rng = self.rng
        self.aliases += 1
        inner = f"i{self.aliases}"
        more = rng.sample(self.more, rng.choice([0, 0, 1, 2]))
        conditions = [rng.choice(self.ties).format(i=inner, o=outers[-1])]
        conditions += [text.format(i=inner, o=rng.choice(outers)) for text in more]
        if self.nests and len(outers) < 2 and one_in(rng, 4):
            conditions.append(self.condition([*outers, inner]))
        where = Sql.of(" AND ".join(["{}"] * len(conditions)), *conditions)
        return inner, Sql.of("FROM {} {} WHERE {}", rng.choice(self.sources), inner, where)

    def value(self, outers):
        inner, rows = self.start(outers)
        if one_in(self.rng, 4):
            order = f"{inner}.x {self.rng.choice(['ASC', 'DESC'])} NULLS LAST, {inner}.id"
            offset = self.rng.choice(["", "", " OFFSET 1"])
            return Sql.of("(SELECT {}.id {} ORDER BY {} LIMIT 1{})", inner, rows, order, offset)
        value = self.rng.choice(AGGREGATES).format(i=inner, o=outers[-1])
        having = self.rng.choice(["", "", " HAVING count(*) < 2"])
        return Sql.of("(SELECT {} {}{})", value, rows, having)

    def any(self, outers):
        """DuckDB compares rows otherwise than SQL does, so it gets the definition."""
        rng = self.rng
        inner, rows = self.start(outers)
        comparison = rng.choice(["=", "=", *COMPARISONS])
        columns = rng.choice(ROWS if comparison == "=" else ROWS[:2])
        results = [f"{inner}.{column} AS r{at}" for at, column in enumerate(columns)]
        if columns == ["x"] and one_in(rng, 3):
            results, rows = ["count(*) AS r0"], Sql.of("{}{}", rows, f" GROUP BY {inner}.k")
        query = Sql.of("SELECT {}{} {}", rng.choice(["", "DISTINCT "]), ", ".join(results), rows)
        operands = [f"{outers[-1]}.{column}" for column in columns]
        if columns == ["x"] and one_in(rng, 4):
            operands = [rng.choice(["2", "NULL::BIGINT"])]
        test = " AND ".join(f"{value} {comparison} r{at}" for at, value in enumerate(operands))
        spelling = "IN" if comparison == "=" else f"{comparison} ANY"
        if one_in(rng, 3) and comparison != "=":
            spelling, test = f"{comparison} ALL", f"NOT ({test})"
        some = f"EXISTS (SELECT 1 FROM ({query.duckdb}) WHERE"
        batch = (
            f"CASE WHEN {some} {test}) THEN true WHEN NOT {some} ({test}) IS NULL) THEN false END"
        )
        return Sql(
            f"(({', '.join(operands)}) {spelling} ({query.weir}))",
            f"({'NOT ' * spelling.endswith('ALL')}{batch})",
        )

    def condition(self, outers):
        rng = self.rng
        kind = rng.choice(["exists", "any", "any", "value"])
        if kind == "exists":
            test = Sql.of("EXISTS (SELECT 1 {})", self.start(outers)[1])
        elif kind == "any":
            test = self.any(outers)
        else:
            test = Sql.of("{}.x {} {}", outers[-1], rng.choice(COMPARISONS), self.value(outers))
        return Sql.of(rng.choice(["{}", "NOT {}"]), test)

    def query(self, source):
        rng = self.rng
        place = rng.choice(["where", "where", "or", "test", "value"])
        if place == "value":
            return Sql.of("SELECT o.id, {} FROM {} o", self.value(["o"]), source)
        template = {
            "where": "SELECT o.id, o.k FROM {1} o WHERE {0}",
            "or": "SELECT o.id FROM {1} o WHERE o.x = 1 OR {0}",
            "test": "SELECT o.id, {0} FROM {1} o",
        }[place]
        return Sql.of(template, self.condition(["o"]), source)
