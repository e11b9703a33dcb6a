"""Random joins: their inputs, their conditions in Weir's words and DuckDB's, and who is refused."""

from collections import Counter
from dataclasses import dataclass, replace

from . import one_in
from .axis import Axis
from .expressions import CONDITIONS, where
from .sources import Judge, Source
from .streams import Stream, random_shape, random_stream
from .trial import Trial
from .watermarks import random_watermark

PAIRING_FORMS = ["INNER", "LEFT", "RIGHT", "FULL"]
KEYS = [
    ["{l}.k = {r}.k"],
    [],
    ["{r}.g = {l}.g", "{l}.k = {r}.k"],
    ["{l}.k IS NOT DISTINCT FROM {r}.k"],
    ["{l}.v % 4 = {r}.g + 1"],
    ["{l}.g = floor({r}.x / 50)"],
    ["{l}.b = {r}.b", "{l}.note = {r}.note"],
]
RESIDUALS = ["{l}.v < {r}.v", "{l}.id <> {r}.id", "({l}.b OR {r}.x > 50)", "{l}.v + {r}.v > 30"]
RESIDUALS += ["{l}.note >= {r}.note"]


def never_refuses(time, watermark):
    return None


def refusing(is_late) -> Judge:
    def judge(time, watermark):
        if time is None:
            return "no_time"
        return "late" if watermark is not None and is_late(time, watermark) else None

    return judge


in_time_order = refusing(lambda time, watermark: time < watermark)


@dataclass
class Input:
    alias: str
    stream: Stream
    conditions: list[str]

    def named(self, bracket: str = "") -> str:
        rows = self.stream.name
        if self.conditions:
            rows = f"(SELECT * FROM {rows}{where(self.conditions)})"
        return f"{rows} {bracket} AS {self.alias}"


@dataclass
class Inputs:
    """Stands in for a trial's source."""

    inputs: list[Input]

    @property
    def streams(self) -> list[Stream]:
        return list({each.stream.name: each.stream for each in self.inputs}.values())

    def declarations(self) -> str:
        return "".join(stream.declaration() for stream in self.streams)

    def files(self) -> dict[str, str]:
        return {path: text for stream in self.streams for path, text in stream.files().items()}


def random_inputs(rng, axis: Axis, aliases: str, watermarked: bool = True) -> list[Input]:
    """They differ in density, and some may be the same stream."""
    inputs: list[Input] = []
    for branch, alias in enumerate(aliases):
        shape = random_shape(rng)
        shape = replace(shape, rows=min(shape.rows, 60 if len(aliases) == 2 else 16))
        stream = random_stream(rng, axis, shape, branch, files=rng.choice([1, 1, 2]))
        columns = rng.choice(["t", "t", "tu"]) if watermarked else ""
        stream.watermarks = {name: random_watermark(rng, axis, name) for name in columns}
        if inputs and one_in(rng, 4):
            stream = inputs[0].stream
        inputs.append(Input(alias, stream, [rng.choice(CONDITIONS)] * one_in(rng, 5)))
    return inputs


def start_trial(weir, database, inputs: list[Input], judges: list[Judge]) -> Trial:
    """Gives DuckDB a table of each input's accepted rows, named by its alias."""
    trial = Trial(weir, database, Inputs(inputs))
    for each, judge in zip(inputs, judges, strict=True):
        Source([each.stream], each.conditions).load(database, weir.folder, judge)
        refused = database.execute("SELECT line, verdict FROM events WHERE verdict IS NOT NULL")
        trial.rejects += Counter(refused.fetchall())
        database.execute(
            f"CREATE OR REPLACE TEMP TABLE {each.alias} AS FROM events WHERE verdict IS NULL"
        )
    return trial


@dataclass
class Condition:
    weir: list[str]
    duckdb: list[str]

    def __add__(self, other: "Condition") -> "Condition":
        return Condition(self.weir + other.weir, self.duckdb + other.duckdb)

    def between(self, left: str, right: str) -> tuple[str, str]:
        weir, duckdb = (" AND ".join(parts) or "true" for parts in (self.weir, self.duckdb))
        return weir.format(l=left, r=right), duckdb.format(l=left, r=right)


def random_match(rng) -> Condition:
    conjuncts = rng.choice(KEYS) + [rng.choice(RESIDUALS)] * one_in(rng, 2)
    return Condition(conjuncts, conjuncts)


def shifted(axis: Axis, time: str, units: int) -> str:
    return f"{time} {'-' if units < 0 else '+'} {axis.interval(abs(units))}" if units else time


def random_bound(rng, axis: Axis, operator: str, units: int) -> str:
    """Says that the right time is, by the operator, the left time plus so many units."""
    turned = operator.translate(str.maketrans("<>", "><"))
    negated = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}[operator]
    return rng.choice(
        [
            f"{{r}}.t {operator} {shifted(axis, '{l}.t', units)}",
            f"{shifted(axis, '{l}.t', units)} {turned} {{r}}.t",
            f"{shifted(axis, '{r}.t', -units)} {operator} {{l}}.t",
            f"{shifted(axis, '{r}.t', 2)} {operator} {shifted(axis, '{l}.t', units + 2)}",
            f"NOT ({{r}}.t {negated} {shifted(axis, '{l}.t', units)})",
        ]
    )


def random_interval(rng, axis: Axis, closed: bool = False) -> Condition:
    least = rng.randint(-6, 3)
    most = least + rng.randint(0, 8)
    operators = [rng.choice([">=", ">"]), rng.choice(["<=", "<"])]
    bounds = list(zip(operators, (least, most), strict=True))
    spelling = rng.choice(["between", "bounds", "bounds", "equal", *["one bound"] * (not closed)])
    if spelling == "between":
        bounds = [(">=", least), ("<=", most)]
        ends = " AND ".join(shifted(axis, "{l}.t", units) for units in (least, most))
        weir = [f"{{r}}.t BETWEEN {ends}"]
    elif spelling == "equal":
        bounds = [("=", least)]
        weir = [f"{{r}}.t = {shifted(axis, '{l}.t', least)}"]
    else:
        bounds = [rng.choice(bounds)] if spelling == "one bound" else bounds
        weir = [random_bound(rng, axis, *bound) for bound in bounds]
    gap = "{r}.tick - {l}.tick"
    return Condition(weir, [f"{gap} {operator} {units * axis.unit}" for operator, units in bounds])


def columns_of(aliases: str) -> str:
    names = ["id", "t", "k", "d"]
    return ", ".join(f"{alias}.{name} AS {alias}_{name}" for alias in aliases for name in names)


def asking(form: str, right: str, condition: str, columns: str, left: str) -> str:
    """A query in one of the forms that only ask whether there is a match."""
    exists = f"EXISTS (SELECT 1 FROM {right} WHERE {condition})"
    if form == "MARK":
        return f"SELECT {columns}, {exists} AS found FROM {left}"
    return f"SELECT {columns} FROM {left} WHERE {'NOT ' * (form == 'ANTI')}{exists}"
