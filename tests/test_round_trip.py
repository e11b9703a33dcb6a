"""What Weir or Python's csv module writes is read back exactly, or Weir stops. No row is lost."""

import csv
import io
import json
import os
import random

SEEDS = range(int(os.environ.get("ROUND_TRIP_SEEDS", "80")))
NAMES = ["id", "name", "Total", "#tag", "kg", "a b", "x;y", "last, first", "p|q"]
WORDS = ["bolt", "Total", "Sum", "kg", "M", "[deleted]", "**", "name", "# note", "//x", "é"]
ODD = [
    " x ",
    "a, b",
    "a,b",
    "x;y",
    "A|B|C",
    "p\tq",
    '5" nail',
    '"q"',
    ",",
    "a\n\nb,c\nd,e",
    "sep=;",
]


def make_table(chance):
    """Returns names, types and rows. A column of text has a word, so that it is inferred so."""
    names = chance.sample(NAMES, chance.choice([1, 1, 2, 2, 3, 4]))
    types = [chance.choice(["TEXT", "TEXT", "BIGINT"]) for _ in names]
    count, columns = chance.randint(1, 7), []
    for kind in types:
        digits = [str(number) for number in range(1, 6)]
        texts = chance.choice([WORDS, ODD, WORDS + ODD, digits, chance.sample(WORDS + ODD, 2)])
        pool = texts if kind == "TEXT" else digits
        column = [None if chance.random() < 0.2 else chance.choice(pool) for _ in range(count)]
        if kind == "TEXT":
            column[chance.choice([0, min(1, count - 1), -1])] = chance.choice(WORDS)
        columns.append(column)
    rows = [row for row in zip(*columns, strict=True) if list(row) != names]
    for _ in range(chance.choice([0, 0, 1, 2])):
        rows.insert(chance.randint(0, len(rows)), (None,) * len(names))
    return names, types, rows


def written_by_weir(weir, names, columns, rows):
    lines = [json.dumps(dict(zip(names, row, strict=True))) + "\n" for row in rows]
    weir.write("in.jsonl", "".join(lines))
    return weir.run(f"CREATE STREAM s {columns} WITH (path = 'in.jsonl'); SELECT * FROM s").stdout


def written_by_python(names, rows, end):
    text = io.StringIO()
    csv.writer(text, lineterminator=end).writerows([names, *rows])
    return text.getvalue()


def test_tables_read_back(weir):
    stops = 0
    for seed in SEEDS:
        chance = random.Random(seed)
        names, types, rows = make_table(chance)
        columns = "({})".format(", ".join(f'"{n}" {t}' for n, t in zip(names, types, strict=True)))
        end = chance.choice([None, None, "\n", "\r\n"])
        if not end:
            text = written_by_weir(weir, names, columns, rows)
        else:
            if len(names) == 1:  # Python writes a lone None as empty text
                rows = [row for row in rows if any(row)] or [("7",)]
            if end == "\r\n" and rows and not any(rows[-1]):  # or it passes for a spreadsheet's
                rows.append(("7",) * len(names))
            text = written_by_python(names, rows, end)
        weir.write("in.csv", text)
        for declared in (columns, ""):
            script = f"CREATE STREAM s {declared} WITH (path = 'in.csv'{{}}); SELECT * FROM s"
            result = weir.run(script.format(""), status=None)
            if result.status:
                stops += 1
                assert not declared or "seems to hold totals" in result.stderr, text
                result = weir.run(script.format(", header = true, delimiter = ',', tidy = false"))
            assert (result.header, result.rows) == (tuple(names), rows), (seed, declared, text)
    assert stops < len(SEEDS) / 5
