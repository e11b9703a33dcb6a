"""Random inputs that stand for a table, in each of their forms, and the table that they leave."""

import csv
import io
import json
from dataclasses import dataclass, field

from . import one_in

COLUMNS = {"id": "BIGINT", "t": "BIGINT", "k": "TEXT", "v": "BIGINT", "x": "DOUBLE"}
DECLARED = ", ".join(f"{name} {kind}" for name, kind in COLUMNS.items())
TEXTS = [None, "a", "b", "ab", "a key that is too long to be held inline"]
SLACK = 3


@dataclass
class Input:
    constraint: str  # what follows the columns
    options: str
    text: str
    table: list[tuple]  # in arrival order, if it only grows
    ties: str  # what decides between rows that ORDER BY does not tell apart
    late: set[int] = field(default_factory=set)  # places in the table

    def declare(self, weir, kind: str = "STREAM") -> str:
        weir.write("in.txt", self.text)
        return (
            f"CREATE {kind} s ({DECLARED}{self.constraint}) WITH (path = 'in.txt'{self.options});"
        )

    def load(self, database, weir, without_late: bool = False) -> None:
        """Makes the table s, whose column `place` is the order of arrival."""
        rows = [(*row, i) for i, row in enumerate(self.table)]
        rows = [row for row in rows if not (without_late and row[-1] in self.late)]
        path = weir.write("table.csv", as_csv([*COLUMNS, "place"], rows))
        columns = COLUMNS | {"place": "BIGINT"}
        database.execute(
            f"CREATE OR REPLACE TABLE s AS FROM read_csv('{path}', header = true,"
            f" auto_detect = false, columns = {columns})"
        )


def as_csv(header, rows) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    return text.getvalue()


def random_row(rng, size: int, t: int = 0) -> tuple:
    v = None if one_in(rng, 8) else rng.randint(-2, rng.choice([2, size]))
    x = rng.choice([None, -1.5, 0.0, 0.25, 1e300])
    return (rng.randint(0, size // 3), t, rng.choice(TEXTS), v, x)


def growing(rng, size: int) -> Input:
    rows, late, latest = [], set(), 0
    for place in range(size):
        t = latest + rng.randint(-SLACK - 1, 1)
        if rows and t < max(row[1] for row in rows) - SLACK:
            late.add(place)
        latest = max(latest, t)
        rows.append(random_row(rng, size, t))
    text = as_csv(COLUMNS, rows)
    return Input(f", WATERMARK FOR t SLACK {SLACK}", ", format = 'csv'", text, rows, "place", late)


def unique(rng, size: int) -> Input:
    rows = rng.choices([random_row(rng, size) for _ in range(size // 2 + 1)], k=size)
    options = ", format = 'csv', mode = 'unique'"
    return Input("", options, as_csv(COLUMNS, rows), list(dict.fromkeys(rows)), "place")


def history(rng, size: int, keyed: bool) -> tuple[list[tuple], list[tuple]]:
    """Pairs of a row before and after, either of which may be None, and the final table."""
    changes, table = [], []
    for _ in range(size):
        after = rng.choice(table) if table and one_in(rng, 6) else random_row(rng, size)
        before = rng.choice(table) if table and one_in(rng, 2) else None
        if before and one_in(rng, 2):
            after = None
        if keyed and after:
            before = next((row for row in table if row[0] == after[0]), before)
        if before:
            table.remove(before)
        if after:
            table.append(after)
        changes.append((before, after))
    return changes, table


def only_key(row: tuple) -> tuple:
    return (row[0], *[None] * (len(row) - 1))


def delta(rng, size: int) -> Input:
    changes, table = history(rng, size, keyed=False)
    rows = [(op, *row) for pair in changes for op, row in zip("-+", pair, strict=True) if row]
    text = as_csv(["_op", *COLUMNS], rows)
    return Input("", ", format = 'csv', mode = 'delta'", text, table, ", ".join(COLUMNS))


def upserts(rng, size: int) -> Input:
    rows = [random_row(rng, size) for _ in range(size)]
    table = list({row[0]: row for row in rows}.values())
    return Input(", PRIMARY KEY (id)", ", format = 'csv'", as_csv(COLUMNS, rows), table, "id")


def keyed_delta(rng, size: int) -> Input:
    changes, table = history(rng, size, keyed=True)
    rows = []
    for before, after in changes:
        if before and (not after or before[0] != after[0] or one_in(rng, 2)):
            rows.append(("-", *only_key(before)))
        if after:
            rows.append(("+", *after))
    lines = [json.dumps(dict(zip(["_op", *COLUMNS], row, strict=True))) + "\n" for row in rows]
    options = ", format = 'jsonl', mode = 'delta'"
    return Input(", PRIMARY KEY (id)", options, "".join(lines), table, "id")


def debezium(rng, size: int) -> Input:
    keyed = one_in(rng, 2)
    changes, table = history(rng, size, keyed)
    lines = []
    for before, after in changes:
        op = "u" if before and after else "d" if before else rng.choice("cr")
        told = before
        if keyed and before and one_in(rng, 2):
            told = None if after and after[0] == before[0] else only_key(before)
        sides = [row and dict(zip(COLUMNS, row, strict=True)) for row in (told, after)]
        record = {"before": sides[0], "after": sides[1], "source": {"id": -1}, "op": op}
        lines.append({"schema": {}, "payload": record} if one_in(rng, 3) else record)
        if op == "d":
            lines.append(rng.choice([None, {"schema": None, "payload": None}]))
    text = "".join(json.dumps(line) + "\n" for line in lines)
    constraint, ties = (", PRIMARY KEY (id)", "id") if keyed else ("", ", ".join(COLUMNS))
    return Input(constraint, ", format = 'debezium'", text, table, ties)
