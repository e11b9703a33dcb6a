"""Random disordered rows, and the files and declarations that bring them to Weir."""

import functools
import json
import re
from dataclasses import dataclass, field
from random import Random

from . import one_in
from .axis import Axis
from .watermarks import Watermark, random_watermark

# `t` is the time that windows use, and `u` another. `id` is unique. Doubles are multiples of 1/4,
# so their sums are exact in any order.
VALUE_TYPES = {
    "id": "BIGINT",
    "k": "TEXT",
    "g": "BIGINT",
    "v": "BIGINT",
    "x": "DOUBLE",
    "d": "DECIMAL(10,2)",
    "b": "BOOLEAN",
    "note": "TEXT",
}

# Text of up to 12 bytes is held inline, and longer text by its first 4 bytes and a pointer.
KEYS = ["a", "a key that is long, 1", "b", "a key that is long, 2", "", "twelve bytes"]
KEYS += ["twelve bytes!", 'say "hi"', "two\nlines", "Zürich 東京", "NULL", "A"]

# A reader that starts inside one of these finds what looks like rows, and quotes that close.
NOTES = ["ok", 'a 5" nail, and a long tail after it', "1,2,3\n4,5,6\n", '"\n""\n,"', "\n" * 9]
NOTES += ["C:\\temp\\", '{"t": 1}\n{"t": 2}', "é" * 70]
NEEDS_QUOTES = re.compile(r'^$|[",\n]')


@dataclass(frozen=True)
class Shape:
    rows: int
    keys: int
    pace: float  # the mean step between rows, in units
    disorder: int  # how far most rows may trail, in units
    null_share: float
    leap_share: float  # of rows after a silence, and of rows with a wrong clock


def random_shape(rng) -> Shape:
    return Shape(
        rows=rng.choice([12, 30, 60, 150, rng.randint(0, 8)]),
        keys=rng.choice([2, 4, len(KEYS)]),
        pace=rng.choice([1, 0.2, 3]),
        disorder=rng.choice([4, 0, 10]),
        null_share=rng.choice([0, 0.1, 0.4]),
        leap_share=rng.choice([0, 0.04]),
    )


def make_rows(seed: int, axis: Axis, shape: Shape, first_id: int) -> list[dict]:
    """Takes a seed, since Hypothesis is too slow to choose every value."""
    rng, clock, rows = Random(seed), 0.0, []
    for number in range(shape.rows):
        clock += rng.uniform(0, 2 * shape.pace) + 40 * (rng.random() < shape.leap_share)
        units = int(clock) - rng.randint(0, shape.disorder) * (rng.random() < 0.5)
        units += rng.choice([-50, 50]) * (rng.random() < shape.leap_share)
        within = rng.choice([0, 0, 1, axis.unit - 1, rng.randrange(axis.unit)]) % axis.unit
        key = rng.randrange(shape.keys)
        row = {
            "t": axis.origin + units * axis.unit + within,
            "k": KEYS[key % len(KEYS)] + str(key // len(KEYS) or ""),
            "g": rng.randint(-1, 1),
            "v": rng.randint(-20, 50),
            "x": rng.randint(-40, 400) / 4,
            "d": rng.randint(-999, 9999) / 100,
            "b": rng.random() < 0.7,
            "note": rng.choice(NOTES),
        }
        row = {name: None if rng.random() < shape.null_share else x for name, x in row.items()}
        other_time = axis.origin + (int(clock) - rng.randint(0, 9)) * axis.unit
        rows.append({"id": first_id + number, "u": other_time, **row})
    return rows


@functools.lru_cache(maxsize=1 << 14, typed=True)
def csv_cell(value: object, quote_all: bool) -> str:
    if value is None:
        return ""
    text = value if isinstance(value, str) else str(value).lower()
    return '"' + text.replace('"', '""') + '"' if quote_all or NEEDS_QUOTES.search(text) else text


def encode(rows: list[dict], axis: Axis, form: str, seed: int) -> str:
    """The file's text, in one of the ways that people write it. Notes each row's line in it."""
    rng = Random(seed)
    names = rng.sample(["t", "u", *VALUE_TYPES], 2 + len(VALUE_TYPES))
    end, untidy, ascii_only = rng.choice(["\n", "\n", "\r\n"]), one_in(rng, 3), one_in(rng, 2)
    records = [",".join(names) + end] if form == "csv" else []
    line = 1 + len(records)
    time_value = functools.cache(axis.value)
    as_json = json.JSONEncoder(ensure_ascii=ascii_only).encode
    for row in rows:
        values = row | {"t": time_value(row["t"]), "u": time_value(row["u"])}
        if form == "csv":
            record = ",".join([csv_cell(values[name], untidy) for name in names])
            record += ",one too many" * row.get("broken", False)
        else:
            order = rng.sample(names, len(names)) if untidy else names
            pairs = {name: values[name] for name in order if not untidy or row[name] is not None}
            record = as_json(pairs)
            record = record[: -1 if row.get("broken") else None]
        records.append(record + end)
        row["line"] = line
        line += record.count("\n") + 1
    return "".join(records)


@dataclass
class Stream:
    name: str
    axis: Axis
    partitions: list[list[dict]]
    form: str
    piped: bool
    seed: int
    watermarks: dict[str, Watermark] = field(default_factory=dict)  # the first is its time

    def files(self) -> dict[str, str]:
        """Standard input is named '-'."""
        return {
            self.path(str(number)): encode(rows, self.axis, self.form, self.seed + number)
            for number, rows in enumerate(self.partitions)
        }

    def path(self, number: str) -> str:
        return "-" if self.piped else f"{self.name}-{number}.{self.form}"

    def declaration(self) -> str:
        types = {"t": self.axis.type, "u": self.axis.type} | VALUE_TYPES
        parts = [f"{name} {kind}" for name, kind in types.items()]
        parts += [f"WATERMARK FOR {name} {mark.clause}" for name, mark in self.watermarks.items()]
        path = self.path("*" if len(self.partitions) > 1 else "0")
        options = f"path = '{path}'" + f", format = '{self.form}'" * self.piped
        return f"CREATE STREAM {self.name} ({', '.join(parts)}) WITH ({options});\n"


def random_stream(rng, axis: Axis, shape: Shape, branch: int = 0, files: int = 1) -> Stream:
    seed = rng.randrange(1000)
    partitions = [
        make_rows(seed + number, axis, shape, first_id=(10 * branch + number) * 100_000)
        for number in range(files)
    ]
    piped = files == 1 and branch == 0 and one_in(rng, 4)
    form = rng.choice(["csv", "jsonl"])
    columns = rng.choice(["t", "t", "t", "t", "tu", "ut", ""])
    watermarks = {column: random_watermark(rng, axis, column) for column in columns}
    return Stream(f"s{branch}", axis, partitions, form, piped, seed, watermarks)
