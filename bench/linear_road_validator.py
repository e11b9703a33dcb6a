"""Compares Linear Road's four outputs with DuckDB's batch answers, row for row."""

from dataclasses import dataclass
from pathlib import Path

import duckdb

INPUT_COLUMNS = (
    "type time vid speed xway lane dir seg pos qid start_seg end_seg day_of_week minute_of_day day"
)
OUTPUT_COLUMNS = {
    "toll": "vid time lav toll",
    "alert": "time xway seg dir vid",
    "balance": "time qid balance",
    "expenditure": "time qid amount",
}


@dataclass(frozen=True)
class Verdict:
    """A wrong row is both missing and extra. A repeated one is extra."""

    expected: int
    missing: int
    extra: int

    @property
    def agrees(self) -> bool:
        return self.missing == self.extra == 0


def csv_table(path: Path, columns: str, header: bool, kind: str = "INT") -> str:
    types = dict.fromkeys(columns.split(), kind)
    quoted = str(path).replace("'", "''")
    return f"read_csv('{quoted}', header = {header}, auto_detect = false, columns = {types})"


def output_table(folder: Path, name: str) -> str:
    return csv_table(folder / f"{name}.csv", OUTPUT_COLUMNS[name], header=True, kind="BIGINT")


class Validator:
    """With `expressways`, only the cars on that many are checked. No car may come from another."""

    def __init__(
        self, road: Path, history: Path, threads: int = 1, expressways: int | None = None
    ) -> None:
        self.database = duckdb.connect(config={"threads": threads})
        self.is_sample = expressways is not None
        rows = csv_table(road, INPUT_COLUMNS, header=False)
        if self.is_sample:
            cars = f"SELECT vid FROM {rows} WHERE type = 0 AND xway < {expressways}"
            rows += f" WHERE vid IN ({cars})"
        self.database.execute(f"""
            SET enable_progress_bar = false;
            CREATE TABLE input AS FROM {rows};
            CREATE VIEW history AS FROM {csv_table(history, "vid day xway toll", header=False)};""")
        self.database.execute(Path(__file__).with_name("linear_road_answers.sql").read_text())

    def count(self, rows: str) -> int:
        return int(self.database.execute(f"SELECT count(*) FROM ({rows})").fetchall()[0][0])

    def check(self, folder: Path, name: str) -> Verdict:
        given = f"FROM {output_table(folder, name)}"
        if self.is_sample:
            key = "vid" if "vid" in OUTPUT_COLUMNS[name] else "qid"
            given += f" WHERE {key} IN (SELECT {key} FROM input)"
        return Verdict(
            expected=self.count(f"FROM {name}"),
            missing=self.count(f"FROM {name} EXCEPT ALL {given}"),
            extra=self.count(f"{given} EXCEPT ALL FROM {name}"),
        )
