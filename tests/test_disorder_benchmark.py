"""A small run of bench/disorder."""

import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from harness import PROGRAM, ROOT


def test_punctuation_is_exact_and_sooner_than_a_slack_that_is(tmp_path):
    picture = tmp_path / "disorder.svg"
    command = [sys.executable, ROOT / "bench" / "disorder", "--weir", PROGRAM, "--svg", picture]
    printed = subprocess.check_output([*command, "--quick"], text=True, timeout=300)
    for panel, disorder in zip(re.split(r"(?m)^(?=\S)", printed)[1:], (2, 4), strict=True):
        points = {
            clause: (float(latency), float(error))
            for clause, latency, error in re.findall(r"(?m)^  (.*?) +(\S+) +(\S+)$", panel)
        }
        none, whole = points["SLACK 0 SECONDS"], points[f"SLACK {disorder} SECONDS"]
        assert none[0] == whole[1] == points["PUNCTUATED"][1] == 0
        assert none[1] > 10
        assert whole[0] == pytest.approx(disorder, rel=0.1)
        assert 0 < points["PUNCTUATED"][0] < whole[0]
    assert len(ElementTree.parse(picture).findall("{*}polyline")) == 6
