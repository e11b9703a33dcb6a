"""Runs a script in several ways, and holds each run to the batch answer."""

import json
import shutil
from collections import Counter
from dataclasses import dataclass, field

from harness import Result, Row, Weir, parse_csv
from tables import as_weir_writes, assert_same_rows, duckdb_table, fold

from .queries import Query
from .sources import Source

STDOUT = "-"


@dataclass
class Answer:
    table: list[Row]  # with its header
    ordered: bool = False


def rows_of_json_lines(lines: list[str]) -> list[Row]:
    def cell(value):
        return json.dumps(value) if isinstance(value, list) else as_weir_writes(value)

    return [tuple(map(cell, json.loads(line).values())) for line in lines]


def random_settings(rng) -> list[list[object]]:
    return [
        ["--threads", 1],
        ["--threads", rng.randint(2, 4), "--batch-rows", rng.choice([1, 2, 3, 7, 64])],
    ]


@dataclass
class Trial:
    weir: Weir
    database: object
    source: Source
    answers: dict[str, Answer] = field(default_factory=dict)  # by the file that holds each
    rejects: Counter | None = field(default_factory=Counter)  # of (line, reason); None: unchecked

    def __post_init__(self) -> None:
        shutil.rmtree(self.weir.folder)  # an earlier example's files could match a glob
        self.weir.folder.mkdir()
        self.files = self.source.files()
        for path, text in self.files.items():
            self.weir.write("stdin" if path == "-" else path, text)

    def judge(self, query: Query) -> None:
        """Loads the rows as this query finds them, and expects its refusals."""
        self.source.load(self.database, self.weir.folder, query.judge, query.slack)
        self.rejects += Counter(self.database.execute(query.duckdb_rejects()).fetchall())

    def expect(self, batch: str, ordered: bool = False, path: str = STDOUT) -> None:
        self.answers[path] = Answer(duckdb_table(self.database, batch), ordered)

    def run(self, statements: str, settings: list[list[object]]) -> None:
        script = self.source.declarations() + statements
        self.weir.write("query.sql", script)
        for setting in settings:
            try:
                self.check(self.weir.run(script, *setting, stdin=self.files.get("-", "")))
            except AssertionError as failure:
                how = f"weir run query.sql {' '.join(map(str, setting))}"
                raise AssertionError(
                    f"{failure}\n\n{script}\n\n{self.weir.folder}: {how}"
                ) from None

    def check(self, result: Result) -> None:
        for path, answer in self.answers.items():
            text = result.stdout if path == STDOUT else self.weir.read(path)
            if path.endswith(".jsonl"):
                got = rows_of_json_lines(text.split("\n")[:-1])
            else:
                table = parse_csv(text)
                header, *got = fold(table) if table[0][0] == "_op" else table
                assert header == answer.table[0], f"the header is {header}"
            assert_same_rows(got, answer.table[1:], answer.ordered)
        if self.rejects is not None:
            got = Counter((reject["line"], reject["reason"]) for reject in result.rejects)
            assert got == self.rejects, (
                f"refused wrongly: {list(got - self.rejects)[:5]};"
                f" not refused: {list(self.rejects - got)[:5]}"
            )
