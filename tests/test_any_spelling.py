"""One table, saved in many ways, gives the clean result or names the option that does."""

import csv
import io
import random
from datetime import datetime, timedelta
from decimal import Decimal

COLUMNS = "(name TEXT, qty BIGINT, price DOUBLE, at TIMESTAMP)"
HEADER = ["name", "qty", "price", "at"]
NAMES = ["bolt", "Tee, grün", 'a 5" nail', "x;y", "Total", "two\nlines"]
TIME_FORMS = [
    "%Y-%m-%dT%H:%M:%SZ",
    "%Y/%m/%d %H:%M:%S",
    "%d/%m/%Y %H:%M:%S",
    "%m/%d/%Y %I:%M:%S %p",
    "%-d.%-m.%Y %H:%M:%S",
    "%m-%d-%Y %H:%M:%S",
    "%-m/%-d/%y %H:%M:%S",
    "%d/%m/%y %H:%M:%S",
    "%y/%m/%d %H:%M:%S",
    "%a, %d %b %Y %H:%M:%S +0000",
    "%d/%b/%Y:%H:%M:%S +0000",
    "%B %-d, %Y %-I:%M:%S %p",
]
TITLES = [[], [], [["Sales"], []], [["Sales", "", "", ""]], [["Made", "2024-03-01"], ["By", "Ann"]]]


def make_table(chance):
    """Small, and with many values that have two readings, so that often nothing settles them."""
    return [
        (
            NAMES[0] if row == 0 else chance.choice(NAMES),
            chance.choice([7, -12, 1234, 56000, 1234567, None] if row else [7, 1234]),
            Decimal(chance.choice(["1.234", "-12.125", "0.5", "1234.5", "3.0", "0.125"])),
            datetime(2024, chance.randint(1, 12), chance.randint(1, 15))
            + timedelta(seconds=chance.randrange(86_400)),
        )
        for row in range(chance.randint(1, 6))
    ]


def spell_number(number, point, gap, negative):
    text = f"{abs(number):,}".translate({ord(","): gap, ord("."): point})
    return negative.format(text) if number < 0 else text


def save(table, chance):
    """Returns the text, and the options that would settle it."""
    point = chance.choice(".,")
    gap = chance.choice(["", "", "\u00a0", "," if point == "." else "."])
    # With nothing but 1.234 to go by, only semicolons suggest that a point is not a point.
    delimiter = ";" if gap == "." else chance.choice(",;\t|")
    negative = chance.choice(["-{}", "-{}", "\u2212{}"])
    time_form = chance.choice(TIME_FORMS)
    null = chance.choice(["", "NA", "NULL", "\\N"])
    rows = [
        [
            name,
            null if qty is None else spell_number(qty, point, gap, negative),
            spell_number(price, point, gap, negative),
            at.strftime(time_form),
        ]
        for name, qty, price, at in table
    ]
    if chance.random() < 0.2:
        rows.insert(chance.randint(1, len(rows)), chance.choice([[], HEADER]))
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=delimiter,
        lineterminator=chance.choice(["\n", "\r\n"]),
        quoting=chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ).writerows([*chance.choice(TITLES), HEADER, *rows])
    options = f", decimal = '{point}', time_format = '{time_form}'"
    return chance.choice(["", "\ufeff"]) + text.getvalue(), options


def test_any_spelling_gives_the_clean_result_or_names_the_option_that_does(weir):
    outcomes = []
    for seed in range(200):
        chance = random.Random(seed)
        table = make_table(chance)
        text, options = save(table, chance)
        weir.write("in.csv", text)
        columns = chance.choice(["", COLUMNS])
        script = f"CREATE STREAM s {columns} WITH (path = 'in.csv'{{}}); SELECT * FROM s"
        result = weir.run(script.format(""), status=None)
        outcomes.append(result.status)
        if result.status:
            assert "the sample does not show which" in result.stderr, text
        if result.status or "may be a list; the option decimal" in result.stderr:
            result = weir.run(script.format(options))
        clean = [
            (name, qty and str(qty), str(float(price)), f"{at.isoformat()}Z")
            for name, qty, price, at in table
        ]
        assert result.rows == clean, text
    assert outcomes.count(0) > outcomes.count(1) > 0
