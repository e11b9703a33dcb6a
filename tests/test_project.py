"""What the build leaves, and the check of the folder order."""

import re
import subprocess
import sys

import pytest

from harness import PROGRAM, ROOT


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_the_shared_library_exports_the_header_and_nothing_else():
    symbols = output_of("nm", "--dynamic", "--defined-only", PROGRAM.with_name("libweir.so"))
    header = (ROOT / "include" / "weir.h").read_text(encoding="utf-8")
    declared = re.findall(r"(?m)^WEIR_API .*?\b(weir_\w+)\(", header)
    assert {line.split()[-1] for line in symbols.splitlines()} == set(declared)

    # An extension calls those of the program.
    symbols = output_of("nm", "--dynamic", "--defined-only", PROGRAM)
    assert set(re.findall(r"(?m) ((?:weir|wr)_\w+)$", symbols)) == set(declared)


@pytest.mark.parametrize(
    ("file", "header", "allowed"),
    [
        ("ops/a.c", "base/x.h", True),
        ("ops/a.c", "stdio.h", True),
        ("base/a.c", "ops/x.h", False),
        ("base/a.c", "../ops/x.h", False),
        ("ops/a.c", "weir.h", False),
        ("data/a.c", "weir.h", False),
        ("data/arrow_import.c", "weir.h", True),
        ("engine/a.c", "weir.h", True),
        ("cli/run.c", "weir.h", True),
        ("cli/run.c", "cli/x.h", True),
        ("cli/run.c", "base/x.h", False),
        ("cli/run.c", "cli/gen_kinds.h", False),
        ("cli/gen.c", "base/x.h", True),
        ("cli/gen.h", "base/x.h", False),
        ("cli/serve.c", "server/server.h", True),
        ("cli/serve.c", "server/x.h", False),
        ("server/a.c", "weir.h", True),
        ("server/a.c", "base/x.h", True),
        ("server/a.c", "ops/x.h", False),
        ("misc/a.c", "base/x.h", False),
    ],
)
def test_check_layers(weir, file, header, allowed):
    headers = ("base/x.h", "ops/x.h", "server/x.h", "server/server.h", "cli/x.h", "cli/gen_kinds.h")
    for name in headers:
        weir.write(f"src/{name}", "")
    weir.write(f"src/{file}", f'#include "{header}"\n')
    command = [sys.executable, ROOT / "scripts" / "check-layers", weir.folder]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, file in done.stderr) == ((0, False) if allowed else (1, True))
