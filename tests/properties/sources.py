"""What a query reads: one stream or a union of two, perhaps filtered, and its rows in DuckDB."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from . import one_in
from .axis import Axis
from .expressions import CONDITIONS, where
from .streams import VALUE_TYPES, Shape, Stream, random_stream
from .watermarks import Watermark

# Takes a row's time and the watermark that it found, and gives the reason to refuse it, if any.
Judge = Callable[[int | None, int | None], str | None]


@dataclass
class Source:
    streams: list[Stream]
    conditions: list[str]

    @property
    def axis(self) -> Axis:
        return self.streams[0].axis

    @property
    def is_one_partition(self) -> bool:
        return len(self.streams) == 1 and len(self.streams[0].partitions) == 1

    @property
    def has_watermark(self) -> bool:
        return all("t" in stream.watermarks for stream in self.streams)

    @property
    def time(self) -> str | None:
        """The column that all the streams have as their time."""
        firsts = {next(iter(stream.watermarks), None) for stream in self.streams}
        return firsts.pop() if len(firsts) == 1 else None

    @property
    def is_plain(self) -> bool:
        return len(self.streams) == 1 and not self.conditions

    @property
    def name(self) -> str:
        return self.streams[0].name if self.is_plain else "source"

    @property
    def select(self) -> str:
        return " UNION ALL ".join(
            f"SELECT * FROM {stream.name}{where(self.conditions)}" for stream in self.streams
        )

    def declarations(self) -> str:
        view = "" if self.is_plain else f"CREATE VIEW source AS {self.select};\n"
        return "".join(stream.declaration() for stream in self.streams) + view

    def files(self) -> dict[str, str]:
        return {path: text for stream in self.streams for path, text in stream.files().items()}

    def judged_rows(self, judge: Judge, slack: Watermark | None) -> list[dict]:
        """The rows by rank, each with its verdict. `slack` replaces the declared watermarks."""
        ranked = []
        for branch, stream in enumerate(self.streams):
            watermark = slack or (stream.watermarks["t"] if self.has_watermark else None)
            for partition, rows in enumerate(stream.partitions):
                times = [row["t"] for row in rows]
                levels = list(watermark.levels(times)) if watermark else [None] * len(rows)
                for position, row in enumerate(rows):
                    verdict = judge(row["t"], levels[position])
                    ranked.append(((partition, position, branch), row | {"verdict": verdict}))
        return [row | {"rank": n} for n, (_, row) in enumerate(sorted(ranked, key=lambda x: x[0]))]

    def load(self, database, folder: Path, judge: Judge, slack: Watermark | None = None) -> None:
        """Makes the table `events` of the readable rows. Their lines are known after files()."""
        path = folder / "oracle.json"
        readable = [x for x in self.judged_rows(judge, slack) if not x.get("malformed")]
        path.write_text(json.dumps(readable))
        types = dict.fromkeys(["t", "u", "line", "rank"], "BIGINT") | {"verdict": "TEXT"}
        time_order = f"row_number() OVER (ORDER BY {self.time or 't'}, rank)"
        database.execute(f"""CREATE OR REPLACE TABLE events AS FROM (
            SELECT * REPLACE ({self.axis.typed("e.t")} AS t, {self.axis.typed("e.u")} AS u),
                e.t AS tick, {time_order} AS time_order,
                {"rank" if self.is_one_partition else time_order} AS arrival
            FROM read_json('{path}', format = 'array', columns = {types | VALUE_TYPES}) e)
            {where(self.conditions)}""")


def random_source(rng, axis: Axis, shape: Shape, one_partition: bool = False) -> Source:
    layouts = [[1]] if one_partition else [[1], [1], [1], [2], [3], [1, 1], [2, 1]]
    streams = [
        random_stream(rng, axis, shape, branch, files)
        for branch, files in enumerate(rng.choice(layouts))
    ]
    for stream in streams[1:]:  # a union whose branches disagree on their time has none
        first = streams[0].watermarks
        if list(first)[:1] != list(stream.watermarks)[:1] and first and stream.watermarks:
            stream.watermarks = first
    return Source(streams, [rng.choice(CONDITIONS)] if one_in(rng, 4) else [])
