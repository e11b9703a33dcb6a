"""Random streams with promises that they keep, and the meaning of a punctuation."""

import json
import operator
from dataclasses import dataclass, field
from itertools import pairwise

from . import one_in

COLUMNS = {"id": "BIGINT", "k": "BIGINT", "g": "TEXT", "t": "BIGINT", "v": "BIGINT"}
BOUNDS = {"gt": operator.gt, "ge": operator.ge, "lt": operator.lt, "le": operator.le}
PUNCTUATED = [["k"], ["g"], ["t"], ["k", "g"], ["g", "t"], ["k", "t"], ["k", "g", "t"]]


def holds(term, value) -> bool:
    if isinstance(term, dict):
        return value is not None and all(BOUNDS[name](value, end) for name, end in term.items())
    return value in term if isinstance(term, list) else value == term


def matches(pattern: dict, row: dict) -> bool:
    return all(holds(term, row[column]) for column, term in pattern.items())


def random_rows(rng) -> list[dict]:
    """Keys and times drift upward, so that old ones stop coming."""
    spread, nulls = rng.choice([1, 3, 8]), one_in(rng, 3)
    ids = rng.sample(range(100), rng.randint(5, 60))

    def key(value):
        return None if nulls and one_in(rng, 10) else value

    return [
        {
            "id": number,
            "k": key((at + rng.randint(0, spread * 2)) // 5),
            "g": key(f"a name that is not short {(at + rng.randint(0, spread * 4)) // 16}"),
            "t": at + rng.randint(0, spread),
            "v": rng.randint(-5, 20),
        }
        for at, number in enumerate(ids)
    ]


def random_term(rng, values: list):
    form = rng.randrange(5)
    if form == 0:
        return [rng.choice(values) for _ in range(rng.randint(0, 3))]
    known = [value for value in values if value is not None]
    if form < 3 or not known:
        return rng.choice(values)
    low, high = sorted([rng.choice(known), rng.choice(known)])
    below = {rng.choice(["lt", "le"]): high}
    return below if form == 3 else below | {rng.choice(["gt", "ge"]): low}


def true_patterns(rng, columns: list[str], past: list[dict], future: list[dict]):
    for _ in range(rng.randint(0, 3)):
        named = rng.sample(columns, rng.randint(1, len(columns)))
        recent = past[-rng.choice([3, 12, 60]) :]
        pattern = {c: random_term(rng, [row[c] for row in recent]) for c in named}
        if not any(matches(pattern, row) for row in future):
            yield pattern


def places_by_key(rows: list[dict], columns: list[str]):
    places = {}
    for at, row in enumerate(rows):
        places.setdefault(tuple(row[c] for c in columns), []).append(at)
    return places.values()


def least_k(rows: list[dict], columns: list[str]) -> int:
    gaps = [b - a - 1 for places in places_by_key(rows, columns) for a, b in pairwise(places)]
    return max(gaps, default=0)


def least_slack(rows: list[dict], per: list[str]) -> int:
    runs = [[rows[at]["t"] for at in places] for places in places_by_key(rows, per)]
    return max(max(times[: at + 1]) - t for times in runs for at, t in enumerate(times))


@dataclass
class Stream:
    name: str
    is_csv: bool
    rows: list[dict]
    watermark: list[str] = field(default_factory=list)  # declared with or without the promises
    promises: list[str] = field(default_factory=list)
    patterns: dict[int, list[dict]] = field(default_factory=dict)  # after so many rows

    @property
    def path(self) -> str:
        return f"{self.name}.{'csv' if self.is_csv else 'jsonl'}"

    def declaration(self, promising: bool) -> str:
        parts = [f"{c} {kind}" for c, kind in COLUMNS.items()]
        parts += self.watermark + self.promises * promising
        return f"CREATE STREAM {self.name} ({', '.join(parts)}) WITH (path = '{self.path}');\n"

    def text(self, promising: bool, share: float) -> str:
        lines = [",".join(COLUMNS)] * self.is_csv
        for at, row in enumerate(self.rows[: round(share * len(self.rows))], 1):
            cells = ("" if value is None else str(value) for value in row.values())
            lines.append(",".join(cells) if self.is_csv else json.dumps(row))
            lines += [
                f"#punctuation {json.dumps(p)}" if self.is_csv else json.dumps({"$punctuation": p})
                for p in self.patterns.get(at, []) * promising
            ]
        return "".join(line + "\n" for line in lines)

    def punctuate(self, rng, columns: list[str]) -> None:
        for at in range(1, len(self.rows) + 1):
            found = true_patterns(rng, columns, self.rows[:at], self.rows[at:])
            self.patterns.setdefault(at, []).extend(found)


def random_stream(rng, name: str) -> Stream:
    stream = Stream(name, one_in(rng, 2), random_rows(rng))
    timing = rng.randrange(6)
    if timing == 1:
        stream.watermark.append(f"WATERMARK FOR t SLACK {least_slack(stream.rows, [])}")
    elif timing == 2:
        stream.promises.append("WATERMARK FOR t PUNCTUATED")
        stream.punctuate(rng, ["t"])
    elif timing == 3:
        per = rng.choice(["k", "g"])
        stream.promises.append(
            f"WATERMARK FOR t SLACK {least_slack(stream.rows, [per])} PER ({per})"
        )
    for columns in rng.sample(PUNCTUATED, rng.choice([1, 1, 2, 0])):
        stream.promises.append(f"PUNCTUATED ON ({', '.join(columns)})")
        stream.punctuate(rng, columns)
    if one_in(rng, 3):
        columns = rng.choice([["k"], ["g"], ["k", "g"]])
        k = least_k(stream.rows, columns)
        stream.promises.append(f"CLUSTERED ON ({', '.join(columns)}) SLACK {k} ROWS")
    if one_in(rng, 4):
        stream.promises.append("UNIQUE (id)")
    return stream
