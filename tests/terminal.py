"""Runs the program on a pseudo-terminal, and waits for what it draws, never for a time.

with Shell(weir) as shell:
    assert shell.enter("SELECT 1 AS n;") == "n\\n1\\n(1 row)\\n"
"""

from __future__ import annotations

import fcntl
import os
import pty
import select
import struct
import subprocess
import termios

from harness import PATIENCE_S, PROGRAM, SANITIZER, Weir

UP, DOWN, LEFT, HOME, END = "\x1b[A", "\x1b[B", "\x1b[D", "\x1b[H", "\x1b[F"
CTRL_C, CTRL_D, BACKSPACE = "\x03", "\x04", "\x7f"


class Terminal:
    """`weir ARGS` in the foreground of a terminal. Use it in a `with` statement."""

    def __init__(self, weir: Weir, *args: object, width=80, stdout=None, **env: str) -> None:
        self.file, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, width, 0, 0))
        self.first_modes = self.modes
        self.unread, self.everything = bytearray(), bytearray()
        inherited = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
        inherited.pop("WEIR_HISTORY", None)
        self.process = subprocess.Popen(
            ["setsid", "--ctty", PROGRAM, *map(str, args)],
            cwd=weir.folder,
            stdin=theirs,
            stdout=stdout or theirs,
            stderr=theirs,
            env=inherited | {"TERM": "xterm", "HOME": str(weir.folder)} | env,
        )
        os.close(theirs)

    def __enter__(self):
        return self

    def __exit__(self, *exception: object) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self.file)
        drawn = self.everything.decode(errors="replace")
        assert not SANITIZER.search(drawn), drawn

    @property
    def modes(self) -> list:
        return termios.tcgetattr(self.file)

    def type(self, keys: str) -> None:
        os.write(self.file, keys.encode())

    def read_more(self) -> bool:
        assert select.select([self.file], [], [], PATIENCE_S)[0], f"stuck after {self.unread!r}"
        try:
            data = os.read(self.file, 1 << 16)
        except OSError:  # how a terminal says that the other side has closed
            return False
        self.unread += data
        self.everything += data
        return bool(data)

    def until(self, text: str) -> str:
        """Waits for the text, and gives what came before it."""
        while text.encode() not in self.unread:
            assert self.read_more(), f"ended without {text!r}, after {self.unread!r}"
        before, _, self.unread = self.unread.partition(text.encode())
        return before.decode().replace("\r\n", "\n")

    def rest(self, status: int = 0) -> str:
        """Waits for the exit, and gives what has not been read."""
        while self.read_more():
            pass
        assert self.process.wait(PATIENCE_S) == status, self.everything
        return self.unread.decode().replace("\r\n", "\n")


class Shell(Terminal):
    """The shell at its prompt, writing CSV without colour."""

    # It asks for pastes to be marked just while it edits.
    STARTS_EDITING, STOPS_EDITING = "\x1b[?2004h", "\x1b[?2004l"

    def __init__(self, weir: Weir, *args: object, **options) -> None:
        super().__init__(weir, "-f", "csv", *args, **{"NO_COLOR": "1"} | options)
        self.banner = self.until_prompt()

    def until_prompt(self) -> str:
        before = self.until(self.STARTS_EDITING)
        self.until("weir>")
        return before

    def submit(self, keys: str) -> str:
        """Types the keys and Enter, and gives what was drawn while they were edited."""
        self.type(keys + "\r")
        return self.until(self.STOPS_EDITING)

    def enter(self, keys: str) -> str:
        """The same, but gives what is written before the next prompt."""
        self.submit(keys)
        return self.until_prompt()
