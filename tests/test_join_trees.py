"""Random FROM clauses against DuckDB: the order of joins, and where their conditions go.

Set JOIN_TREES to try more than a few.
"""

import os
import random

import pytest

from tables import assert_same_rows, duckdb_table, open_duckdb

INPUTS = {"s": "STREAM", "u": "STREAM", "w": "STREAM", "names": "TABLE"}
FORMS = ["JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"]
OWN = [
    "{a}.v > 2",
    "{a}.v IS NULL",
    "{a}.k IS NOT NULL",
    "coalesce({a}.v, 0) < 3",
    "{a}.v + 1 <> 3",
    "({a}.v < 2 OR {a}.k = 1)",
    "{a}.v IS DISTINCT FROM 2",
]
PAIRED = [
    "{a}.k = {b}.k",
    "{a}.k = {b}.k",
    "{a}.k + 1 = {b}.v",
    "{a}.k IS NOT DISTINCT FROM {b}.k",
    "{a}.v < {b}.v",
    "{a}.v * {b}.v <> 4",
    "({a}.v = 1 OR {b}.v = 1)",
    "{a}.v - {b}.v BETWEEN -1 AND 2",
]
TIMED = [
    "{b}.t BETWEEN {a}.t - 2 AND {a}.t + 4",
    "abs({a}.t - {b}.t) < 3",
    "{a}.t = {b}.t + 1",
    "{a}.t < {b}.t",
    "{b}.t >= {a}.t AND {b}.t <= {a}.e",
]


class Query:
    """A time that may be padded is never compared, as an interval join refuses a NULL there."""

    def __init__(self, rng):
        self.rng = rng
        self.count = 0
        self.padded = set()

    def input(self):
        self.count += 1
        alias, name = f"x{self.count}", self.rng.choice(list(INPUTS))
        if self.rng.random() < 0.15:
            name = f"(SELECT * FROM {name} WHERE v IS DISTINCT FROM 4)"
        return f"{name} {alias}", [alias]

    def pairing(self, left, right):
        a, b = self.rng.sample([self.rng.choice(left), self.rng.choice(right)], 2)
        timed = not {a, b} & self.padded and self.rng.random() < 0.4
        return self.rng.choice(TIMED if timed else PAIRED).format(a=a, b=b)

    def own(self, aliases):
        return [
            self.rng.choice(OWN).format(a=self.rng.choice(aliases))
            for _ in range(self.rng.choice([0, 0, 1, 2]))
        ]

    def tree(self, size):
        if size == 1:
            return self.input()
        split = self.rng.randrange(1, size)
        (left, lefts), (right, rights) = self.tree(split), self.tree(size - split)
        form = self.rng.choice([*FORMS, "SEMI JOIN", "ANTI JOIN"])
        on = [self.pairing(lefts, rights) for _ in range(self.rng.choice([1, 2]))]
        sql = f"({left} {form} {right} ON {' AND '.join(on + self.own(lefts + rights))})"
        self.padded |= set(rights if form in ("LEFT JOIN", "FULL JOIN") else [])
        self.padded |= set(lefts if form in ("RIGHT JOIN", "FULL JOIN") else [])
        return sql, lefts if form in ("SEMI JOIN", "ANTI JOIN") else lefts + rights

    def select(self):
        sizes = self.rng.choice([[2], [3], [4], [1, 1], [1, 1, 1], [2, 1], [1, 1, 2]])
        items = [self.tree(size) for size in sizes]
        aliases = [alias for _, own in items for alias in own]
        where = [self.pairing(items[-1][1], own) for _, own in items[:-1]] + self.own(aliases)
        columns = ", ".join(f"{a}.t AS {a}_t, {a}.v AS {a}_v" for a in aliases)
        sql = f"SELECT {columns} FROM {', '.join(text for text, _ in items)}"
        sql += f" WHERE {' AND '.join(where)}" if where else ""
        test = self.rng.choice(["IS DISTINCT FROM 9", "IS DISTINCT FROM 1", "< 4"])
        rows = f"FROM ({sql}) WHERE {self.rng.choice(aliases)}_v {test}"
        if self.rng.random() < 0.7:
            return f"SELECT * {rows}"
        # A watermark that promised too much would close a group early, and it would come twice.
        time = f"{self.rng.choice(aliases)}_t"
        return f"SELECT {time}, count(*) {rows} AND {time} IS NOT NULL GROUP BY {time}"


def declare(weir, database, rng):
    script = ""
    for name, kind in INPUTS.items():
        times = sorted(rng.sample(range(24), 9), key=lambda t: t + rng.random() * 3)
        rows = [
            f"{t},{t + rng.randrange(6)},{rng.choice(['', 0, 1, 2])},{rng.choice(['', 1, 2, 3, 4])}"
            for t in times
        ]
        path = weir.write(f"{name}.csv", "\n".join(["t,e,k,v", *rows, ""]))
        columns = "t BIGINT, e BIGINT, k BIGINT, v BIGINT"
        progress = ", WATERMARK FOR t SLACK 3" if kind == "STREAM" else ""
        script += f"CREATE {kind} {name} ({columns}{progress}) WITH (path = '{name}.csv');\n"
        database.execute(f"CREATE TABLE {name} ({columns}); COPY {name} FROM '{path}' (HEADER)")
    return script


@pytest.mark.parametrize("seed", range(int(os.environ.get("JOIN_TREES", "2"))))
def test_random_from_clauses(weir, seed):
    rng = random.Random(seed)
    database = open_duckdb()
    script = declare(weir, database, rng)
    for _ in range(25):
        sql = Query(rng).select()
        print(sql)
        result = weir.run(script + sql, "--batch-rows", rng.choice([1, 3, 1024]))
        assert result.reasons == {}
        assert_same_rows(result.rows, duckdb_table(database, sql)[1:])
