"""A model of watermarks, written from the language's definition and not from the engine."""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from . import one_in
from .axis import Axis


@dataclass(frozen=True)
class Watermark:
    clause: str  # what follows WATERMARK FOR column
    slack: int = 0
    slack_rows: int = 0
    max_jump: int | None = None

    def levels(self, times: Iterable[int | None]) -> Iterator[int | None]:
        """The watermark as each row of a partition finds it, then as the last leaves it."""
        largest: list[int] = []  # a heap of the slack_rows + 1 largest trusted times
        suspects: list[int] = []
        yield None
        for time in times:
            trusted = time
            if time is not None and self.max_jump is not None:
                if largest and time <= max(largest) + self.max_jump:
                    suspects = []
                elif len(suspects) == 2:
                    trusted, suspects = min(*suspects, time), []
                else:
                    trusted, suspects = None, [*suspects, time]
            if trusted is not None:
                heapq.heappush(largest, trusted)
                if len(largest) > self.slack_rows + 1:
                    heapq.heappop(largest)
            yield largest[0] - self.slack if len(largest) > self.slack_rows else None


def random_slack(rng, axis: Axis) -> Watermark:
    """One of the forms that a bracket can hold too."""
    amount = rng.randint(0, 6)
    if one_in(rng, 3):
        return Watermark(f"SLACK {amount} ROWS", slack_rows=amount)
    return Watermark(f"SLACK {axis.duration(amount, rng)}", slack=amount * axis.unit)


def random_watermark(rng, axis: Axis, column: str) -> Watermark:
    if one_in(rng, 4):
        amount = rng.randint(0, 6)
        less = f" - {axis.interval(amount)}" if amount else ""
        plain = Watermark(f"AS {column}{less}", slack=amount * axis.unit)
    else:
        plain = random_slack(rng, axis)
    if not one_in(rng, 4):
        return plain
    jump = rng.randint(1, 12)
    clause = f"{plain.clause} MAX JUMP {axis.duration(jump, rng)}"
    return Watermark(clause, plain.slack, plain.slack_rows, jump * axis.unit)
