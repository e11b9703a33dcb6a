"""Comparing Weir's rows with expected ones, and DuckDB as a source of those."""

import functools
import itertools
import json
import math
import re
from collections import Counter
from datetime import date, datetime, timezone

import duckdb

from harness import Row

NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?", re.IGNORECASE)
INEXACT_NUMBER = re.compile(r"-?\d+(\.\d+(e[-+]?\d+)?|e[-+]?\d+)")
DATABASE_NAMES = (f"test_{number}" for number in itertools.count())


def json_value(text: str) -> object:
    """Numbers are wrapped, because Python holds 1 equal to true."""
    return json.loads(text, parse_int=lambda n: (int(n),), parse_float=lambda n: (float(n),))


def same_cell(got: str | None, want: str | None) -> bool:
    """A number expected with a point is compared to 9 digits, JSON by value, all else exactly."""
    if got == want or got is None or want is None:
        return got == want
    if want.startswith(("{", "[")):
        try:
            return json_value(got) == json_value(want)
        except ValueError:
            return False
    if not (INEXACT_NUMBER.fullmatch(want) and NUMBER.fullmatch(got)):
        return False
    noise = 0.0 if abs(float(want)) > 1e-12 else 1e-12
    return math.isclose(float(got), float(want), rel_tol=1e-9, abs_tol=noise)


def same_row(got: Row, want: Row) -> bool:
    return got == want or (len(got) == len(want) and all(map(same_cell, got, want)))


def rough_order(row: Row) -> list[str]:
    """Sorts rows that are the same to about the same place, so that pairing them is quick."""
    return [f"{float(x) + 0:.6g}" if x and NUMBER.fullmatch(x) else str(x) for x in row]


def assert_same_rows(got: list[Row], want: list[Row], ordered: bool = False) -> None:
    if got == want:
        return
    sizes = f"got {len(got)} rows, expected {len(want)}"
    if ordered:
        for number, (row, wanted) in enumerate(zip(got, want, strict=False), 1):
            assert same_row(row, wanted), f"row {number} is {row}, not {wanted}; {sizes}"
        assert len(got) == len(want), sizes
        return
    mine, theirs = Counter(got), Counter(want)
    if mine.items() == theirs.items():
        return
    spare = sorted((mine - theirs).elements(), key=rough_order, reverse=True)
    missing = []
    for row in sorted((theirs - mine).elements(), key=rough_order):
        at = next((i for i in reversed(range(len(spare))) if same_row(spare[i], row)), None)
        if at is not None:
            del spare[at]
        elif len(missing) < 5:
            missing.append(row)
        else:
            break
    assert not missing + spare, f"{sizes}\nmissing: {missing}\nunexpected: {spare[:-6:-1]}"


def fold(changes: list[Row]) -> list[Row]:
    """The table that the output of EMIT CHANGES adds up to. Both start with a header."""
    assert changes[0][0] == "_op"
    table: Counter[Row] = Counter()
    for change in changes[1:]:
        table[change[1:]] += {"+": 1, "-": -1}[str(change[0])]
        assert table[change[1:]] >= 0, f"{change} takes back a row that is not there"
    return [changes[0][1:], *table.elements()]


def as_weir_writes(value: object) -> str | None:
    if type(value) in (str, int, float):
        return str(value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime):
        at = value.astimezone(timezone.utc).replace(tzinfo=None) if value.tzinfo else value
        places = "microseconds" if at.microsecond % 1000 else "milliseconds"
        return at.isoformat(timespec=places if at.microsecond else "seconds") + "Z"
    if isinstance(value, date):
        return value.isoformat()
    return None if value is None else str(value)


@functools.cache
def duckdb_instance() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})


def open_duckdb() -> duckdb.DuckDBPyConnection:
    """An empty database and a session of its own. A whole instance takes longer than most tests."""
    name = next(DATABASE_NAMES)
    session = duckdb_instance().cursor()
    return session.execute(f"ATTACH ':memory:' AS {name}; USE {name}; SET TimeZone = 'UTC'")


def duckdb_table(database: duckdb.DuckDBPyConnection, sql: str) -> list[Row]:
    """The header, then the rows, as Weir would write them."""
    result = database.execute(sql)
    header = tuple(column[0] for column in result.description)
    return [header, *(tuple(map(as_weir_writes, row)) for row in result.fetchall())]
