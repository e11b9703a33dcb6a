"""The time column's type. Times are whole ticks; tests choose lengths in units of many ticks."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone

EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
TICK = timedelta(microseconds=1)
HOUR = 3600 * 10**6
UNITS = {"MICROSECOND": 1, "MILLISECOND": 1000, "SECOND": 10**6, "MINUTE": HOUR // 60, "HOUR": HOUR}


def ticks_of(instant: datetime) -> int:
    return (instant - EPOCH) // TICK


def utc(*parts: int) -> int:
    return ticks_of(datetime(*parts, tzinfo=timezone.utc))


@dataclass(frozen=True)
class Axis:
    type: str
    unit_name: str
    unit: int  # in ticks
    origin: int  # where the data starts

    def duration(self, units: int, rng) -> str:
        if self.type == "BIGINT":
            return str(units)
        name = self.unit_name
        return rng.choice(
            [f"{units} {name}S", self.interval(units), f"INTERVAL '{units} {name.lower()}s'"]
        )

    def interval(self, units: int) -> str:
        """The spelling that DuckDB reads too."""
        return str(units) if self.type == "BIGINT" else f"INTERVAL '{units}' {self.unit_name}"

    def value(self, ticks: int | None) -> int | str | None:
        """As it stands in a file."""
        if ticks is None or self.type == "BIGINT":
            return ticks
        if self.type == "DATE":
            return (date(1970, 1, 1) + timedelta(ticks)).isoformat()
        return (EPOCH + ticks * TICK).isoformat().replace("+00:00", "Z")

    def typed(self, ticks: str) -> str:
        """DuckDB's SQL for the time that an expression in ticks stands for."""
        return {
            "BIGINT": f"({ticks})::BIGINT",
            "DATE": f"DATE '1970-01-01' + ({ticks})::INTEGER",
            "TIMESTAMP": f"make_timestamp(({ticks})::BIGINT)",
        }[self.type]


def random_timestamps(rng) -> Axis:
    name = rng.choice(list(UNITS))
    origin = rng.choice([utc(2024, 2, 29, 23, 59), -20 * UNITS[name], utc(1900, 1, 1)])
    return Axis("TIMESTAMP", name, UNITS[name], origin)


def random_axis(rng) -> Axis:
    kind = rng.choice(["BIGINT", "TIMESTAMP", "DATE", "TIMESTAMP"])
    if kind == "TIMESTAMP":
        return random_timestamps(rng)
    far = 19770 if kind == "DATE" else rng.choice([1, -1]) * 10**17
    return Axis(kind, "DAY", 1, rng.choice([0, -20, far]))
