"""Each kind of window: how Weir spells it, which rows it refuses, and its batch definition.

members() gives DuckDB's SQL for every pair of a row of `accepted` and a window that holds it. It
adds the window's bounds in ticks as `lo` and `hi`, and `copy` to tell equal windows apart.
"""

from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from . import one_in
from .axis import EPOCH, HOUR, TICK, Axis, random_axis, ticks_of, utc


def floor_div(value: str, divisor: int) -> str:
    """DuckDB's // rounds toward zero."""
    return f"(({value}) - (({value}) % {divisor} + {divisor}) % {divisor}) // {divisor}"


@dataclass(kw_only=True)
class Window:
    bracket: str | None = None  # what stands between [ and ]
    function: str | None = None  # a call, with {} for the stream and the time column
    partition: tuple[str, ...] = ()
    formed_before_where = False
    has_start = True
    last_tick = "hi - 1"

    @property
    def only_repeats_rows(self) -> bool:
        """Such a table function passes a late row on, for a grouping or a sort to refuse."""
        return self.function is not None and not self.formed_before_where

    def is_late(self, time: int, watermark: int) -> bool:
        return time < watermark

    def members(self, keys: list[str]) -> str:
        raise NotImplementedError


@dataclass(kw_only=True)
class Fixed(Window):
    size: int
    slide: int
    offset: int = 0

    def earliest_end(self, time: int) -> int | None:
        start = time - (time - self.offset) % self.slide
        ends = range(start + self.size, time, -self.slide)
        return ends[-1] if ends else None

    def is_late(self, time, watermark):
        end = self.earliest_end(time)
        return end is not None and end <= watermark

    def starts(self, time: str) -> str:
        first = floor_div(f"{time} - {self.offset} - {self.size}", self.slide)
        last = floor_div(f"{time} - {self.offset}", self.slide)
        return f"unnest(range({first} + 1, {last} + 1)) * {self.slide} + {self.offset}"

    def members(self, keys):
        return f"""SELECT *, {self.starts("tick")} AS lo, lo + {self.size} AS hi, 0 AS copy
            FROM accepted"""


@dataclass(kw_only=True)
class Calendar(Fixed):
    """Its lengths are days or months of a zone, counted from 1970-01-01."""

    zone: str
    unit: str

    def is_late(self, time, watermark):
        zone = ZoneInfo(self.zone)
        day = (EPOCH + time * TICK).astimezone(zone).date()
        if self.unit == "day":
            end = self.earliest_end((day - date(1970, 1, 1)).days)
            wall = datetime(1970, 1, 1) + timedelta(end or 0)
        else:
            end = self.earliest_end((day.year - 1970) * 12 + day.month - 1)
            wall = datetime(1970 + (end or 0) // 12, (end or 0) % 12 + 1, 1)
        return end is not None and ticks_of(wall.replace(tzinfo=zone)) <= watermark

    def members(self, keys):
        wall = f"(t AT TIME ZONE 'UTC') AT TIME ZONE '{self.zone}'"
        number = f"date_diff('{self.unit}', DATE '1970-01-01', ({wall})::DATE)"
        lo, hi = (
            f"epoch_us((TIMESTAMP '1970-01-01' + to_{self.unit}s(({units})::INTEGER))"
            f" AT TIME ZONE '{self.zone}')"
            for units in ("opening", f"opening + {self.size}")
        )
        return f"""SELECT *, {lo} AS lo, {hi} AS hi, 0 AS copy
            FROM (SELECT *, {self.starts(number)} AS opening FROM accepted)"""


@dataclass(kw_only=True)
class Stepped(Window):
    step: int

    def is_late(self, time, watermark):
        return time - time % self.step + self.step <= watermark


@dataclass(kw_only=True)
class Cumulate(Stepped):
    size: int

    def members(self, keys):
        return f"""SELECT *, {floor_div("tick", self.size)} * {self.size} AS lo,
                lo + step * {self.step} AS hi, 0 AS copy
            FROM accepted, range(1, {self.size // self.step} + 1) AS steps(step) WHERE tick < hi"""


@dataclass(kw_only=True)
class Landmark(Stepped):
    has_start = False

    def members(self, keys):
        ends = f"SELECT DISTINCT ({floor_div('tick', self.step)} + 1) * {self.step} FROM accepted"
        return f"SELECT *, NULL AS lo, 0 AS copy FROM accepted JOIN ({ends}) e(hi) ON tick < hi"


@dataclass(kw_only=True)
class Session(Window):
    gap: int

    @property
    def formed_before_where(self):
        return self.function is not None

    def members(self, keys):
        by = ", ".join(["1", *(self.partition if self.function else keys)])
        ordered = f"OVER (PARTITION BY {by} ORDER BY tick)"
        return f"""SELECT *, min(tick) OVER run AS lo,
                max(tick) OVER run + {self.gap} AS hi, 0 AS copy
            FROM (SELECT *, sum(opens::INTEGER) {ordered} AS number FROM (
                SELECT *, coalesce(tick - lag(tick) {ordered} >= {self.gap}, true) AS opens
                FROM accepted))
            WINDOW run AS (PARTITION BY {by}, number)"""


@dataclass(kw_only=True)
class ByTuple(Window):
    size: int
    last_tick = "hi"

    def members(self, keys):
        return f"""SELECT * FROM accepted
            JOIN (SELECT tick - {self.size} AS lo, tick AS hi, id AS copy FROM accepted)
            ON tick > lo AND tick <= hi"""


@dataclass(kw_only=True)
class Rows(Fixed):
    formed_before_where = True

    def is_late(self, time, watermark):
        return time < watermark

    def members(self, keys):
        by = ", ".join(["1", *self.partition])
        return f"""FROM (
            SELECT *, {self.starts("number")} AS lo, lo + {self.size} AS hi, 0 AS copy FROM (
                SELECT *, row_number() OVER (PARTITION BY {by} ORDER BY arrival) - 1 AS number,
                    count(*) OVER (PARTITION BY {by}) AS total FROM accepted))
            WHERE lo >= 0 AND hi <= total"""


# What follows makes a random window of each kind, with lengths of up to `most` units.


def fixed(rng, axis: Axis, size: int, slide: int) -> Fixed:
    window = Fixed(size=size * axis.unit, slide=slide * axis.unit)
    if one_in(rng, 3):
        name, lengths = ("TUMBLE", [size]) if size == slide else ("HOP", [slide, size])
        return replace(window, function=f"{name}({{}}, {', '.join(map(axis.interval, lengths))})")
    bracket = f"RANGE {axis.duration(size, rng)}{rng.choice(['', ','])}"
    bracket += f" SLIDE {axis.duration(slide, rng)}"
    offset = rng.randint(1, 15) * one_in(rng, 3)
    bracket += f" OFFSET {axis.duration(offset, rng)}" if offset else ""
    return replace(window, bracket=bracket, offset=offset * axis.unit)


def tumble(rng, axis, most):
    size = rng.randint(1, most)
    return fixed(rng, axis, size, size)


def hop(rng, axis, most):
    slide = rng.randint(1, most // 2)
    return fixed(rng, axis, slide + rng.randint(1, most), slide)


def gaps(rng, axis, most):
    size = rng.randint(1, most // 2)
    return fixed(rng, axis, size, size + rng.randint(1, most // 2))


def cumulate(rng, axis, most):
    step = rng.randint(1, most // 2)
    size = step * rng.randint(1, 4)
    call = f"CUMULATE({{}}, {axis.interval(step)}, {axis.interval(size)})"
    return Cumulate(function=call, step=step * axis.unit, size=size * axis.unit)


def landmark(rng, axis, most):
    step = rng.randint(most // 2, 2 * most)
    return Landmark(
        bracket=f"RANGE UNBOUNDED SLIDE {axis.duration(step, rng)}", step=step * axis.unit
    )


def random_partition(rng) -> tuple[str, ...]:
    return rng.choice([(), ("k",), ("g",), ("k", "g")])


def session(rng, axis, most):
    gap = rng.randint(1, most)
    window = Session(gap=gap * axis.unit)
    if one_in(rng, 2):
        call = f"SESSION({{}}, {axis.interval(gap)})"
        return replace(window, function=call, partition=random_partition(rng))
    return replace(window, bracket=f"SESSION {axis.duration(gap, rng)}")


def by_tuple(rng, axis, most):
    size = rng.randint(1, most)
    return ByTuple(bracket=f"RANGE {axis.duration(size, rng)} SLIDE 1 ROW", size=size * axis.unit)


def rows(rng, axis, most):
    size, slide, partition = rng.randint(1, most), rng.randint(1, most), random_partition(rng)
    by = f"PARTITION BY {', '.join(partition)} " if partition else ""
    return Rows(
        bracket=f"{by}ROWS {size} SLIDE {slide}", size=size, slide=slide, partition=partition
    )


# Each starts a little before its clocks change. São Paulo's did so at midnight.
ZONES = {
    "Europe/Berlin": [utc(2024, 3, 29), utc(2024, 10, 25), utc(1969, 12, 29)],
    "America/New_York": [utc(2024, 3, 8), utc(2024, 11, 1), utc(2050, 3, 11)],
    "America/Sao_Paulo": [utc(2018, 11, 2), utc(2018, 2, 16)],
    "Australia/Lord_Howe": [utc(2024, 4, 5), utc(2024, 10, 4)],
    "Asia/Kathmandu": [utc(2023, 12, 30)],
}


def calendar(rng, name: str) -> tuple[Axis, Calendar]:
    zone = rng.choice(list(ZONES))
    origin, size, slide = rng.choice(ZONES[zone]), rng.randint(1, 3), rng.randint(1, 3)
    axis = Axis("TIMESTAMP", "HOUR", HOUR, origin)
    if name != "DAY":
        axis = Axis("TIMESTAMP", "DAY", 24 * HOUR, origin)
    if name == "WEEK":  # 1969-12-29 was a Monday
        window = Calendar(size=7 * size, slide=7 * slide, offset=-3, zone=zone, unit="day")
    else:
        window = Calendar(size=size, slide=slide, zone=zone, unit=name.lower())
    bracket = f"RANGE {size} {name}S SLIDE {slide} {name}S"
    if name == "MONTH" and one_in(rng, 3):
        return axis, replace(window, bracket=bracket, zone="UTC")
    return axis, replace(window, bracket=f"{bracket} TIME ZONE '{zone}'")


ON_ANY_AXIS = {
    kind.__name__: kind for kind in (tumble, hop, gaps, cumulate, landmark, session, by_tuple, rows)
}
ON_CALENDARS = {"days": "DAY", "weeks": "WEEK", "months": "MONTH"}
KINDS = [*ON_ANY_AXIS, *ON_CALENDARS]


def random_window(rng, kind: str, most: int = 10) -> tuple[Axis, Window]:
    if kind in ON_CALENDARS:
        return calendar(rng, ON_CALENDARS[kind])
    axis = random_axis(rng)
    return axis, ON_ANY_AXIS[kind](rng, axis, most)
