"""Tables, colour and the progress bar."""

import re

import pytest

from terminal import Terminal

COLOUR = re.compile(r"\x1b\[[\d;]*m")
SENTENCE = "the quick brown fox jumps over the lazy dog"


def drawn_by(weir, sql, *args, status=0, **options):
    with Terminal(weir, "run", "-c", sql, *args, **{"NO_COLOR": "1"} | options) as terminal:
        return terminal.rest(status)


def test_a_terminal_gets_a_table(weir):
    sql = "SELECT 1 AS a, 'x' AS b"
    assert drawn_by(weir, sql) == weir.run(sql, "-f", "table").stdout == "a  b\n─  ─\n1  x\n"


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("東京", 4),
        ("e\u0301\u0323", 1),
        ("\u1112\u1161\u11ab", 2),  # one Hangul syllable, in parts
        ("हिन्दी", 5),
        ("😀", 2),
        ("👍🏽", 2),
        ("❤\ufe0f", 2),
        ("1\ufe0f\u20e3", 2),
        ("👨\u200d👩\u200d👧", 2),
        ("🇩🇪🇫🇷", 4),
    ],
)
def test_text_is_measured_as_it_is_seen(weir, text, cells):
    table = weir.run(f"SELECT '{text}' AS t, 1 AS n", "-f", "table").stdout
    assert table.split("\n")[1:3] == ["─" * cells + "  ─", f"{text}  1"]


def test_long_text_wraps_within_its_column(weir):
    assert drawn_by(weir, f"SELECT '{SENTENCE}' AS t, 12345 AS n", width=27).split("\n") == [
        "t                         n",
        "────────────────────  ─────",
        "the quick brown fox   12345",
        "jumps over the lazy ",
        "dog",
        "",
    ]


def test_a_wide_character_is_not_split(weir):
    lines = drawn_by(weir, f"SELECT '{'東' * 12}' AS t", width=17).split("\n")
    assert lines[2:] == ["東" * 8, "東" * 4, ""]


def test_rows_that_cannot_fit_become_lists(weir):
    sql = f"SELECT n, 1234567890123 AS big, '{SENTENCE}' AS t FROM (VALUES (1), (2)) v(n)"
    row = "───  " + "─" * 25 + "\nn    {}\nbig  1234567890123\n"
    row += "t    the quick brown fox \n     jumps over the lazy dog\n"
    assert drawn_by(weir, sql, width=30) == row.format(1) + row.format(2)
    assert drawn_by(weir, sql + " WHERE false", width=5).split("\n")[1:3] == ["n", "b"]


def test_slow_rows_come_at_once_and_keep_their_heading(weir):
    sql = "CREATE STREAM s (n BIGINT, t TEXT) WITH (path = '-', format = 'csv'); SELECT * FROM s"
    with Terminal(weir, "run", "-c", sql, NO_COLOR="1") as terminal:
        terminal.type("n,t\n1,a\n")
        terminal.until("n  t\r\n─  ─\r\n1  a\r\n")
        terminal.type("2,b\n")
        assert terminal.until("2  b\r\n") == "2,b\n"
        terminal.type("300,c\n")
        assert terminal.until("300  c\r\n") == "300,c\n\n  n  t\n───  ─\n"


def test_a_bare_heading_means_no_rows_and_not_a_failure(weir):
    weir.write("in.csv", "v\n0\n")
    assert drawn_by(weir, "SELECT v FROM 'in.csv' WHERE v > 0") == "v\n─\n"
    assert drawn_by(weir, "SELECT 1 / v FROM 'in.csv'", status=1).startswith("weir: error:")


def test_a_file_gets_neither_colour_nor_wrapping(weir):
    sql = f"CREATE SINK k WITH (path = 'out', format = 'table') AS SELECT '{SENTENCE}' AS t"
    drawn_by(weir, sql, width=20, NO_COLOR="")
    assert weir.read("out") == f"t\n{'─' * len(SENTENCE)}\n{SENTENCE}\n"


@pytest.mark.parametrize(
    ("sql", "status", "coloured"),
    [
        ("SELECT 1 AS name", 0, "\x1b[1mname\x1b[0m"),
        ("SELECT NULL::TEXT", 0, "\x1b[2mNULL\x1b[0m"),
        ("SELECT nothing", 2, "\x1b[1;31merror:"),
        ("SELECT 1 / v FROM 'in.csv'", 0, "\x1b[1;33mwarning:"),
    ],
)
def test_colour_can_be_refused(weir, sql, status, coloured):
    weir.write("in.csv", "v\n0\n")

    def drawn(**env):
        return drawn_by(weir, sql, "--on-error", "skip", status=status, **env)

    full = drawn(NO_COLOR="")
    assert coloured in full
    assert COLOUR.sub("", full) == drawn(NO_COLOR="1") == drawn(NO_COLOR="", TERM="dumb")


def test_no_text_commands_the_terminal(weir):
    weir.write("in.csv", '"\x1b[2J"\n"\x1b]0;x\x07\u202e"\n')
    assert drawn_by(weir, "SELECT * FROM 'in.csv'").split("\n")[::2] == [
        "\\x1B[2J",
        "\\x1B]0;x\\x07\\u202E",
    ]
    assert "\x1b" not in drawn_by(weir, "SELECT 1", "\x1b[2J", status=2)


def test_the_progress_bar_stays_below_results_and_warnings_and_goes_at_the_end(weir):
    weir.write("in.csv", "v\n" + "".join(f"{n}\n" for n in range(100_000)))
    sql = """CREATE STREAM s WITH (path = 'in.csv', rate = 80000);
             SELECT v FROM s WHERE v % 100 = 0 AND 1 / (v - 99900) < 9"""

    def drawn(*args):
        return drawn_by(weir, sql, "-f", "csv", "--on-error", "skip", *args, width=50)

    bar = r"\r *\d+% \[[#-]+\] of 589 kB, [\d.]+ [kM]B/s, \d+ (?:s|min) left\x1b\[K"
    shown, count = re.subn(rf"(?:{bar})+\r\x1b\[K", "", drawn())
    assert count > 0
    assert "\x1b" not in shown
    assert "\nweir: warning:" in shown
    assert re.findall(r"(?m)^\d+$", shown) == [str(n) for n in range(0, 99_900, 100)]
    assert "\x1b" not in drawn("-q")
