"""The benchmark's data and queries, and how a program is timed."""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
WEIR = HERE.parent / "build" / "weir"
QUERIES = sorted(path.stem for path in (HERE / "queries").glob("*.sql"))
BID = {
    "ts": "TIMESTAMP",
    "auction": "BIGINT",
    "bidder": "BIGINT",
    "price": "BIGINT",
    "channel": "TEXT",
    "url": "TEXT",
}
AUCTION = {"ts": "TIMESTAMP", "id": "BIGINT", "seller": "BIGINT", "category": "BIGINT"}
INPUTS = {
    "bids": ("bids.csv", BID),
    "json_bids": ("bids.jsonl", BID),
    "auctions": ("auctions.csv", AUCTION),
}

# DuckDB runs in a process of its own, so that its memory is not counted as Weir's. Its start-up is
# not timed.
DUCKDB = """import duckdb, sys, time
database = duckdb.connect()
database.execute("SET enable_progress_bar = false")
start = time.perf_counter()
database.execute(sys.argv[1])
print(time.perf_counter() - start)
"""


@dataclass
class Run:
    seconds: float
    peak_mb: float  # never below this script's own size, which a child inherits


@dataclass
class Query:
    script: str  # Weir's, with its declarations
    views: str  # DuckDB's declarations
    batch: str  # DuckDB's query

    def command(self, weir: Path, threads: int) -> list[str]:
        return [str(weir.resolve()), "run", "-q", "--threads", str(threads), "-c", self.script]


def measure(command: list[str], folder: Path, output: Path) -> Run:
    with output.open("wb") as out:
        start = time.perf_counter()
        child = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=out)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise RuntimeError(f"{Path(command[0]).name} ended with status {child.returncode}")
    return Run(seconds, usage.ru_maxrss / 1024)


def duckdb(sql: str, folder: Path) -> Run:
    run = measure([sys.executable, "-c", DUCKDB, sql], folder, folder / "seconds")
    return Run(float((folder / "seconds").read_text()), run.peak_mb)


def make_data(rows: int) -> Path:
    folder = Path(tempfile.gettempdir()) / f"weir-bench-{rows}"
    if not (folder / "complete").exists():
        print(f"making {rows:,} rows in {folder}", file=sys.stderr)
        folder.mkdir(exist_ok=True)
        duckdb(f"SET VARIABLE rows = {rows};\n{(HERE / 'data.sql').read_text()}", folder)
        (folder / "complete").touch()
    return folder


def load_query(name: str) -> Query:
    text = (HERE / "queries" / f"{name}.sql").read_text()
    _, weir, batch = re.split(r"(?m)^-- (?:weir|duckdb) --\n", text)
    streams = views = ""
    for source, (path, columns) in INPUTS.items():
        if re.search(rf"\b{source}\b", weir):
            declared = ", ".join(map(" ".join, columns.items()))
            streams += f"CREATE STREAM {source} ({declared}, WATERMARK FOR ts SLACK 2 SECONDS)"
            streams += f" WITH (path = '{path}');\n"
            reader = "read_csv" if path.endswith(".csv") else "read_ndjson"
            header = ", header = true" if path.endswith(".csv") else ""
            views += f"CREATE VIEW {source} AS FROM {reader}('{path}', columns = {columns},"
            views += f" auto_detect = false{header});\n"
    return Query(streams + weir, views, batch)


def sum_up(ratios: dict[str, float], failed: list[str], options: argparse.Namespace) -> int:
    """Prints the last line of a race, and returns its exit status."""
    if failed:
        print("failed:", *failed)
        return 1
    worst = min(ratios, key=ratios.__getitem__)
    mean = statistics.geometric_mean(ratios.values())
    print(f"geometric mean {mean:.2f}; least {ratios[worst]:.2f} ({worst})")
    return int(ratios[worst] < options.at_least or mean < options.mean_at_least)
