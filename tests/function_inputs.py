"""Awkward inputs for scalar functions, as tables that Weir, PostgreSQL and DuckDB all read."""

from dataclasses import dataclass

MAX, MIN = "9223372036854775807", "-9223372036854775808"


@dataclass
class Table:
    columns: dict[str, str]
    rows: list[tuple[str | None, ...]]

    @property
    def declaration(self) -> str:
        return ", ".join(["id INT", *(f"{name} {kind}" for name, kind in self.columns.items())])

    def quoted(self, quote: str, null: str) -> list[str]:
        """Each row as a comma-separated list that starts with its number."""

        def cell(text: str | None) -> str:
            return null if text is None else quote + text.replace(quote, quote * 2) + quote

        return [",".join([str(at), *map(cell, row)]) for at, row in enumerate(self.rows)]

    @property
    def csv(self) -> str:
        return "\n".join([",".join(["id", *self.columns]), *self.quoted('"', "")]) + "\n"

    @property
    def create(self) -> str:
        values = ", ".join(f"({row})" for row in self.quoted("'", "NULL"))
        return f"CREATE TEMP TABLE t ({self.declaration}); INSERT INTO t VALUES {values};"


TABLES = {
    "integers": Table(
        {"a": "BIGINT", "b": "BIGINT", "n": "INT", "p": "BOOLEAN"},
        [
            ("7", "2", "1", "true"),
            ("-7", "2", "-1", "false"),
            ("1250", "-15", "-2", None),
            ("0", "0", "0", "false"),
            ("12", "0", "2", "true"),
            (MAX, "2", "-1", "true"),
            (MIN, "-1", "-18", None),
            (MIN, MAX, "3", "false"),
            ("9007199254740993", "9007199254740992", "-30", "true"),
            (None, "0", "1", None),
            ("5", None, None, "true"),
        ],
    ),
    "doubles": Table(
        {"x": "DOUBLE PRECISION", "y": "DOUBLE PRECISION"},
        [
            ("2.5", "2"),
            ("-3.5", "3"),
            ("-8", "0.5"),
            ("0.5", "-0.25"),
            ("0", "-1"),
            ("1", "0"),
            ("2.675", "10"),
            ("1e308", "1e308"),
            ("9223372036854775808", "1"),
            ("NaN", "NaN"),
            ("NaN", "0"),
            ("Infinity", "NaN"),
            ("-Infinity", "2"),
            (None, "0"),
        ],
    ),
    "decimals": Table(
        {"d": "DECIMAL(20,4)", "e": "DECIMAL(6,2)", "a": "BIGINT"},
        [
            ("1.005", "0.10", "1"),
            ("-2.5", "-2.50", "-3"),
            ("0.0001", "0", "0"),
            ("1234.5678", "-0.01", "1234"),
            ("9999999999999999.9999", "9999.99", MAX),
            ("-0.4999", "12", MIN),
            ("0", "-485", "7"),
            ("0.5", "999.5", "-1"),
            (None, "1", None),
        ],
    ),
    "texts": Table(
        {"s": "TEXT", "u": "TEXT", "n": "INT"},
        [
            ("hello wORLD", "o", "2"),
            ("", "", "1"),
            ("  a,b,,c  ", ",", "-2"),
            ("Żółć straße ÉCOLE", "ó", "5"),
            ("日本語😀テキスト😀", "😀", "0"),
            ("a text well past twelve bytes, 42 or 7", "a text well past", "20"),
            ("aaaa", "aa", "3"),
            ("50%_off\\", "%\\%\\_%", "-9"),
            ('it\'s "x"\nnext', "_t%T", "4"),
            ("abcabc", "(b)(x)?", "-1"),
            ("abc", "[", "1"),
            ("abc", "", None),
            ("abc", None, "2"),
            (None, "a", "1"),
        ],
    ),
    "literals": Table(
        {"s": "TEXT"},
        [
            (text,)
            for text in [
                *("42", " -7 ", "+1", "1.5", "-0.005", "1e3", "abc", "", MAX + "0", "NaN"),
                *("true", "F", "yes", "off", "2024-02-29", "2023-02-29", "2024-03-01 23:30:00-05"),
                *("2024-03-01T12:00:00.1234567Z", "1 day 02:30:00", "-1 year 2 months", "PT5S"),
                *('{"a": [1, null]}', '"x"', "[1,]", None),
            ]
        ],
    ),
    "times": Table(
        {"t": "TIMESTAMPTZ", "u": "TIMESTAMPTZ", "d": "DATE", "v": "INTERVAL", "z": "TEXT"},
        [
            ("2024-01-31 13:45:56.789012", "2023-02-28 14:00", "2024-02-29", "1 month", "UTC"),
            ("2024-11-03 05:30", "2024-11-03 06:30", "2021-01-03", "25 hours", "America/New_York"),
            ("2024-11-03 06:30", "2024-11-03 06:30", "2024-12-30", "-90 min", "America/New_York"),
            ("2024-03-31 01:00", "1999-12-31 23:59:59", "2000-01-01", "1 day", "europe/berlin"),
            ("1969-12-31 23:59:59.5", "1970-01-01", "1969-12-31", "0.000001 s", "Asia/Kathmandu"),
            ("2000-02-29 00:00", "2100-03-01 12:00", "1900-03-01", "1 year -3 days", "Asia/Tokyo"),
            ("3001-07-12 12:02:03", "2024-05-31", "2023-10-22", "45 days 12:00", "Europe/London"),
            ("0001-01-01 00:00", "9999-12-31 23:59:59", "0001-01-01", "-14 months", "UTC"),
            ("9999-12-31 23:59:59.999999", "2024-01-01", "9999-12-31", "1 second", "Asia/Tokyo"),
            ("2024-06-01 00:00", None, None, None, "Mars/Olympus"),
            (None, "2024-06-01", "2024-06-01", "0 days", None),
        ],
    ),
    "documents": Table(
        {"j": "JSON", "k": "TEXT", "n": "INT"},
        [
            ('{"a":{"b":[10,"x",null]},"c":"d\\"\\u00e9\\ud83d\\ude00"}', "c", "0"),
            ('{"a": null, "é": 1.50}', "é", "1"),
            ('{"A": 1, "": true}', "", "-1"),
            ('[1, [2, 3], {"a": "a text past twelve bytes"}, null]', "a", "-2"),
            ("[null]", "0", "0"),
            ("[]", "0", "0"),
            ('"text"', "a", "5"),
            ("9007199254740993", None, None),
            ("false", "a", "1"),
            (None, "a", "0"),
        ],
    ),
}
