"""On a terminal, a result that changes is a table that is redrawn in place."""

import fcntl
import os
import re
import signal
import struct
import termios

import pytest

from terminal import CTRL_C, Shell, Terminal

COMMAND = re.compile(r"\x1b\[(\d*)([A-Z])|(.)", re.DOTALL)
STREAM = "CREATE STREAM s ({}) WITH (path = 'in.pipe', format = 'csv', header = false{});"
COUNTS = STREAM.format("k TEXT", "") + "SELECT k, count(*) AS n FROM s GROUP BY k {} EMIT CHANGES"


def lines_after(output: str) -> list[str]:
    """What an endless screen holds, from its first line that is not empty."""
    lines, row, column = [""], 0, 0
    for count, command, character in COMMAND.findall(output):
        if command == "A":
            row -= int(count)
            assert row >= 0
        elif command:
            assert command in "JK"
            lines[row] = lines[row][:column]
            del lines[row + 1 if command == "J" else len(lines) :]
        elif character == "\r":
            column = 0
        elif character == "\n":
            row += 1
            lines += [""] * (row == len(lines))
        else:
            assert character.isprintable()
            lines[row] = lines[row][:column] + character + lines[row][column + 1 :]
            column += 1
    return "\n".join(lines).strip("\n").split("\n")


class Watched(Terminal):
    """A query that reads the named pipe in.pipe."""

    def __init__(self, weir, sql, *args, **options):
        os.mkfifo(weir.folder / "in.pipe")
        self.pipe = os.open(weir.folder / "in.pipe", os.O_RDWR)
        super().__init__(weir, "run", "-c", sql, *args, NO_COLOR="1", **options)

    @property
    def lines(self):
        return lines_after(self.everything.decode())

    def send(self, *rows):
        os.write(self.pipe, "".join(f"{row}\n" for row in rows).encode())

    def wait_for(self, *lines):
        """Waits for a whole frame that ends with these lines."""
        while not self.everything.endswith(b"A\r") or self.lines[-len(lines) :] != list(lines):
            assert self.read_more(), self.lines

    def finish(self):
        os.close(self.pipe)
        self.rest()
        return self.lines


def test_rows_are_replaced_where_they_stand(weir):
    with Watched(weir, COUNTS.format("")) as terminal:
        terminal.wait_for("k  n", "─  ─")
        terminal.send("b", "a")
        terminal.wait_for("a  1", "b  1")
        terminal.send("b")
        terminal.wait_for("a  1", "b  2")
        assert terminal.lines == terminal.finish() == ["k  n", "─  ─", "a  1", "b  2"]


@pytest.mark.parametrize("limit", ["", "LIMIT 2"])
def test_order_by_orders_the_table(weir, limit):
    with Watched(weir, COUNTS.format(f"ORDER BY n DESC {limit}")) as terminal:
        terminal.send("a", "a", "b")
        terminal.wait_for("a  2", "b  1")
        terminal.send("b", "b")
        terminal.wait_for("b  3", "a  2")


def test_it_fits_the_screen_and_ends_whole(weir):
    with Watched(weir, COUNTS.format("")) as terminal:
        terminal.send(*range(10, 60))
        terminal.wait_for("29  1", "30 more rows")
        assert len(terminal.lines) == 23
        fcntl.ioctl(terminal.file, termios.TIOCSWINSZ, struct.pack("4H", 6, 80, 0, 0))
        terminal.wait_for("k   n", "──  ─", "10  1", "11  1", "48 more rows")
        assert terminal.finish()[2:] == [f"{k}  1" for k in range(10, 60)]


def test_wide_rows_are_cut_and_control_characters_escaped(weir):
    sql = STREAM.format("k TEXT", "") + "SELECT DISTINCT k, 1 AS a, 1e9 AS b FROM s EMIT CHANGES"
    with Watched(weir, sql, width=20) as terminal:
        terminal.send("\x1b[2J" + "x" * 40)
        terminal.wait_for("\\x1B[2Jxxxxxxxx…  1", "1 more column")


def test_closed_windows_scroll_away_above_the_open_one(weir):
    sql = STREAM.format("t BIGINT, WATERMARK FOR t AS t", "")
    sql += "SELECT window_end AS e, count(*) AS n FROM s [RANGE 3 SLIDE 3] EMIT CHANGES"
    heading = ["e  n", "─  ─"]
    with Watched(weir, sql) as terminal:
        terminal.send(0, 1, 3, 6)
        terminal.wait_for(*heading, "3  2", "6  1", "", *heading, "9  1")
        terminal.send(7)
        assert terminal.finish() == [*heading, "3  2", "6  1", "9  2"]


def test_a_warning_goes_above_the_table(weir):
    sql = STREAM.format("k BIGINT", "") + "SELECT sum(k) AS n FROM s EMIT CHANGES"
    with Watched(weir, sql, "--on-error", "skip") as terminal:
        terminal.send(1000)
        terminal.wait_for("1000")
        terminal.send("x", 1000)
        terminal.wait_for("2000")
        lines = terminal.finish()
    assert lines[0].startswith("weir: warning:")
    assert [line for line in lines if line.strip() in ("n", "1000", "2000")] == ["   n", "2000"]


def test_an_interrupt_leaves_the_last_frame(weir):
    with Watched(weir, COUNTS.format("")) as terminal:
        terminal.send("a")
        terminal.wait_for("a  1")
        terminal.type(CTRL_C)
        terminal.rest(128 + signal.SIGINT)
        assert terminal.lines == ["k  n", "─  ─", "a  1"]
        assert terminal.everything.endswith(b"\n")


def test_other_formats_and_pipes_get_the_changes(weir):
    weir.write("in.csv", "k\na\n")
    sql = "SELECT k, count(*) AS n FROM 'in.csv' GROUP BY k EMIT CHANGES"
    with Terminal(weir, "run", "-c", sql, "-f", "csv") as terminal:
        assert terminal.rest() == "_op,k,n\n+,a,1\n"
    assert weir.run(sql, "-f", "table").stdout == "_op  k  n\n───  ─  ─\n+    a  1\n"


def test_the_shell_counts_the_rows_that_are_left(weir):
    weir.write("in.csv", "k\na\na\n")
    with Shell(weir, "-f", "table", "--batch-rows", 1) as shell:
        drawn = shell.enter("SELECT k, count(*) AS n FROM 'in.csv' GROUP BY k EMIT CHANGES;")
    *table, summary = lines_after(drawn.replace("\n", "\r\n"))
    assert table == ["k  n", "─  ─", "a  2"]
    assert summary.startswith("(1 row")
