"""Random functions with OVER: how Weir spells each, and its batch answer in DuckDB.

DuckDB breaks ties as it likes. So where order matters, it goes by `place`, a row's number by the
window's ORDER BY and then by arrival; and from a frame of peers it gives only the members.
"""

from dataclasses import dataclass

from . import one_in
from .axis import Axis
from .expressions import CONDITIONS, ORDERED, filtered, random_aggregate

PRECEDING, FOLLOWING = "UNBOUNDED PRECEDING", "UNBOUNDED FOLLOWING"
RANKINGS = ["rank()", "dense_rank()", "percent_rank()", "cume_dist()"]
DEFAULTS = {"v": "-1", "x": "v", "k": "'a default that is long'", "note": "k", "t": "u", "d": "0"}


@dataclass(frozen=True)
class Term:
    column: str
    descending: bool = False
    nulls_first: bool = False

    def __str__(self) -> str:
        nulls = "FIRST" if self.nulls_first else "LAST"
        return f"{self.column}{' DESC' * self.descending} NULLS {nulls}"


@dataclass(frozen=True)
class Call:
    function: str
    frame: str
    duckdb: str  # with {peers} for its window, and {places} for that with ties broken
    needs_all: bool = False  # without an ORDER BY


@dataclass
class Over:
    partition: list[str]
    order: list[Term]
    calls: list[Call]

    def clause(self, *ties: str) -> str:
        order = ", ".join([*map(str, self.order), *ties])
        partition = f"PARTITION BY {', '.join(self.partition)}" if self.partition else ""
        return f"{partition} {'ORDER BY ' * bool(order)}{order}"

    def weir(self, name: str | None) -> list[str]:
        return [f"{x.function} OVER ({name or self.clause()} {x.frame})" for x in self.calls]

    def duckdb(self, place: str) -> list[str]:
        return [
            call.duckdb.replace("{peers}", f"OVER ({self.clause()} {call.frame})")
            .replace("{places}", f"OVER ({self.clause('arrival')} {call.frame})")
            .replace("{place}", place)
            for call in self.calls
        ]


def random_edges(rng, offset) -> str:
    def edge(at: int) -> str:
        if at == 0 and not one_in(rng, 4):
            return "CURRENT ROW"
        return f"{offset(abs(at))} {'FOLLOWING' if at > 0 else 'PRECEDING'}"

    near, far = sorted(rng.choice([0, -1, -2, -5, 0, 1, 3]) for _ in range(2))
    if near * far > 0 and one_in(rng, 6):
        near, far = far, near  # always empty
    start = PRECEDING if one_in(rng, 4) else edge(near)
    end = FOLLOWING if one_in(rng, 8) else edge(far)
    if start == "CURRENT ROW" and end.endswith("PRECEDING"):
        end = "CURRENT ROW"
    return start if end == "CURRENT ROW" and one_in(rng, 2) else f"BETWEEN {start} AND {end}"


def random_frame(rng, axis: Axis, order: list[Term]) -> str:
    offsets = {
        "t": axis.interval,
        "u": axis.interval,
        "v": lambda n: str(4 * n),
        "x": lambda n: str(7.25 * n),
        "d": lambda n: f"{9.5 * n:.1f}",
    }
    offset = offsets.get(order[0].column) if len(order) == 1 else None
    unit = rng.choice(["ROWS", "", *["RANGE"] * 2 * bool(offset), *["GROUPS"] * bool(order)])
    if not unit:
        return rng.choice(["", "RANGE CURRENT ROW", f"RANGE BETWEEN CURRENT ROW AND {FOLLOWING}"])
    return f"{unit} {random_edges(rng, offset if unit == 'RANGE' else str)}"


def listed(value: str, tests: list[str], window: str) -> str:
    """DuckDB's list of a frame's values, in order."""
    pairs = filtered(f"list({{'place': {{place}}, 'value': {value}}})", tests)
    return f"[pair.value for pair in list_sort({pairs} {window})]"


def random_framed(rng, window: str, is_ordered: bool) -> tuple[str, str]:
    family = rng.choice(["aggregate", "aggregate", "value", "list"])
    value = rng.choice(ORDERED)
    if family == "value":
        n = rng.randint(1, 3)
        name, more, index = rng.choice(
            [("first_value", "", 1), ("last_value", "", -1), ("nth_value", f", {n}", n)]
        )
        skips = one_in(rng, 2)
        batch = listed(value, [f"{value} IS NOT NULL"] * skips, window)
        return f"{name}({value}{more}){' IGNORE NULLS' * skips}", f"{batch}[{index}]"
    if family == "list":
        tests = [rng.choice(CONDITIONS)] * one_in(rng, 3)
        name = rng.choice(["array_agg", *["first", "last"] * is_ordered])
        if name == "array_agg":
            return filtered("array_agg(v)", tests), f"to_json({listed('v', tests, window)})"
        batch = listed(value, [*tests, f"{value} IS NOT NULL"], window)
        return filtered(f"{name}({value})", tests), f"{batch}[{1 if name == 'first' else -1}]"
    call = random_aggregate(rng, CONDITIONS, [], set()).weir
    batch = call.replace("percentile_cont(0.9) WITHIN GROUP (ORDER BY x)", "quantile_cont(x, 0.9)")
    if call.startswith("corr"):  # where it is undefined, PostgreSQL gives NULL
        return call, f"nullif({batch} {window}, 'NaN')"
    return call, f"{batch} {window}"


def random_call(rng, axis: Axis, order: list[Term]) -> Call:
    family = rng.choice(["framed", "framed", "framed", "shift", "place"])
    if family == "framed":
        frame = random_frame(rng, axis, order)
        counts_rows = frame.startswith("ROWS")
        function, batch = random_framed(rng, "{places}" if counts_rows else "{peers}", bool(order))
        return Call(function, frame, batch, not counts_rows or frame.endswith(FOLLOWING))
    if family == "shift":
        value = rng.choice(list(DEFAULTS))
        arguments = [value, rng.choice("112230"), DEFAULTS[value]][: rng.randint(1, 3)]
        skips = " IGNORE NULLS" * (one_in(rng, 3) and "0" not in arguments[1:2])
        function = f"{rng.choice(['lag', 'lead'])}({', '.join(arguments)}{skips})"
        return Call(function, "", function + " {places}")
    function = rng.choice(["row_number()", *RANKINGS, f"ntile({rng.randint(1, 7)})"])
    window = "{peers}" if function in RANKINGS else "{places}"
    return Call(function, "", f"{function} {window}", function.startswith(("per", "cume", "ntile")))


def random_term(rng, columns: list[str]) -> Term:
    return Term(rng.choice(columns), one_in(rng, 2), one_in(rng, 2))


def random_over(rng, axis: Axis, order: list[Term], keys: list[str]) -> Over:
    partition = [*keys, *rng.choice([["k"], [], ["g"], ["k", "b"], ["id % 3"]])]
    calls = [random_call(rng, axis, order) for _ in range(rng.randint(1, 4))]
    return Over(rng.sample(partition, len(partition)), order, calls)
