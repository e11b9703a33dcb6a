"""A random query over a window, in Weir's SQL and as a batch in DuckDB's."""

from dataclasses import dataclass, field

from . import one_in
from .axis import Axis
from .expressions import CONDITIONS, Aggregate, conjunction, random_aggregate, where
from .sources import Source
from .watermarks import Watermark, random_slack
from .windows import Rows, Window

BOUNDS = ["window_start", "window_end", "window_time"]
STREAMING_ORDER = "\nORDER BY window_end,"
KEYS = [[], ["k"], ["g"], ["k", "g"], ["b", "k"], ["v % 3"], ["d"], ["x", "note"]]


@dataclass
class Query:
    window: Window
    axis: Axis
    relation: str  # what follows FROM
    bounds: list[str]
    columns: list[str]  # the keys, if it is grouped
    aggregates: list[Aggregate] = field(default_factory=list)
    grouped: bool = True
    distinct: bool = False
    own_conditions: list[str] = field(default_factory=list)
    window_conditions: list[str] = field(default_factory=list)
    having: str = ""
    slack: Watermark | None = None
    uses_time: bool = True
    ending: str = ""  # ORDER BY and LIMIT

    def judge(self, time: int | None, watermark: int | None) -> str | None:
        if not self.uses_time:
            return None
        if time is None:
            return "no_time"
        waits_for_time = self.grouped or self.distinct or self.ending.startswith(STREAMING_ORDER)
        if self.window.only_repeats_rows and not waits_for_time:
            return None
        return "late" if watermark is not None and self.window.is_late(time, watermark) else None

    def select_list(self, aggregates: list[str]) -> str:
        named = [f"{x} AS c{n}" for n, x in enumerate([*self.columns, *aggregates])]
        return ", ".join([*self.bounds, *named])

    def weir(self) -> str:
        sql = "SELECT " + "DISTINCT " * self.distinct
        sql += f"{self.select_list([x.weir for x in self.aggregates])}\nFROM {self.relation}"
        sql += where(self.own_conditions + self.window_conditions)
        keys = [x for x in self.columns if x not in self.window.partition]
        if self.window.function:
            keys = [*dict.fromkeys(["window_start", "window_end", *self.bounds]), *self.columns]
        if self.grouped and keys:
            sql += f"\nGROUP BY {', '.join(keys)}"
        return sql + self.having + self.ending

    def early_conditions(self) -> str:
        return conjunction([] if self.window.formed_before_where else self.own_conditions)

    def windowed(self, events: str, verdict: str) -> str:
        """DuckDB's SQL for the rows with that verdict, once in each window, after WHERE."""
        typed = str if isinstance(self.window, Rows) else self.axis.typed
        keys = self.columns if self.grouped or self.distinct else []
        return f"""(
            WITH accepted AS (FROM {events} WHERE {verdict} AND {self.early_conditions()})
            FROM (SELECT *, {typed("lo")} AS window_start, {typed("hi")} AS window_end,
                {typed(self.window.last_tick)} AS window_time FROM ({self.window.members(keys)}))
            {where(self.own_conditions + self.window_conditions)})"""

    def duckdb(self, events: str = "events") -> str:
        grouping = ", ".join([*BOUNDS, "copy", *self.columns])
        return f"""SELECT {self.select_list([x.duckdb for x in self.aggregates])}
            FROM {self.windowed(events, "verdict IS NULL")}
            {f"GROUP BY {grouping}" if self.grouped or self.distinct else ""}
            {self.having}{self.ending}"""

    def duckdb_rejects(self) -> str:
        refused = f"verdict NOT NULL AND {self.early_conditions()}"
        if self.window.only_repeats_rows:  # WHERE may remove all the copies of a late row
            late = self.windowed("events", "verdict = 'late'")
            refused += f" AND (verdict <> 'late' OR id IN (SELECT id FROM {late}))"
        return f"SELECT line, verdict FROM events WHERE {refused}"

    def sort(self, rng) -> None:
        """Orders by the window and then all that identifies a row, so that the order is total."""
        self.bounds = list(dict.fromkeys([*self.bounds, "window_start", "window_end"]))
        directions = ["ASC NULLS LAST", "DESC NULLS FIRST", "ASC NULLS FIRST"]
        keys = [f"c{n} {rng.choice(directions)}" for n in range(len(self.columns))]
        keys.insert(rng.choice([0, 0, len(keys)]), "window_end" + " DESC" * one_in(rng, 4))
        self.ending = f"\nORDER BY {', '.join(keys)}, window_start"


def function_call(rng, window: Window, name: str, column: str) -> str:
    stream = name + (f" PARTITION BY {', '.join(window.partition)}" if window.partition else "")
    if one_in(rng, 3) and len(window.partition) < 2:
        return f"TABLE({window.function.format(f'TABLE {stream}, DESCRIPTOR({column})')})"
    return window.function.format(f"{stream}, {column}")


def conditions_on_window(window: Window, axis: Axis) -> list[str]:
    if isinstance(window, Rows):
        return ["window_start % 2 = 0", "v < window_end", "window_end > 4"]
    conditions = [f"t >= window_end - {axis.interval(2)}", "u < window_time OR v > 20"]
    return conditions + ["t > window_start"] * window.has_start


def random_query(rng, source: Source, window: Window, grouped: bool) -> Query:
    axis = source.axis
    uses_time = not isinstance(window, Rows) or not source.is_one_partition
    slack = None
    if window.function:
        relation = function_call(rng, window, source.name, "t")
    else:
        bracket = window.bracket
        if not isinstance(window, Rows):
            slack = random_slack(rng, axis) if one_in(rng, 4) else None
            bracket += " WATTR t" * bool(source.time != "t" or slack or one_in(rng, 3))
            bracket += f" {slack.clause}" if slack else ""
        name = f"({source.select})" if one_in(rng, 4) else source.name
        relation = rng.choice(["{} [{}]", "{} [{}] AS w", "{} w [{}]"]).format(name, bracket)

    bounds = rng.choice([BOUNDS[:2], BOUNDS[1:2], BOUNDS])
    query = Query(window, axis, relation, bounds, [], grouped=grouped, slack=slack)
    query.uses_time = uses_time
    on_window = conditions_on_window(window, axis)
    query.own_conditions = [rng.choice(CONDITIONS) for _ in range(rng.choice([0, 0, 1, 2]))]
    query.window_conditions = [rng.choice(on_window)] if one_in(rng, 5) else []
    if not grouped:
        query.distinct = one_in(rng, 4)
        query.columns = rng.choice([["id"], ["id", "t", "k", "x"], ["note", "id", "v + 1"]])
        if query.distinct:
            query.columns = list(dict.fromkeys([*window.partition, rng.choice(["k", "g"])]))
        return query

    query.columns = list(dict.fromkeys([*window.partition, *rng.choice(KEYS)]))
    orders = {"arrival"} if source.is_one_partition else set()
    if source.time and uses_time and not (slack and source.time != "t"):
        orders.add("time_order")
    conditions, times = CONDITIONS, []
    if one_in(rng, 5):
        conditions, times = on_window, BOUNDS
    query.aggregates = [
        random_aggregate(rng, conditions, times, orders) for _ in range(rng.randint(1, 4))
    ]
    query.having = " HAVING count(*) > 1" * one_in(rng, 6)
    return query
