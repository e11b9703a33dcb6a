"""The `weir` fixture. harness.py describes what it can do."""

import gc
import os
from random import Random

import pytest

pytest.register_assert_rewrite("harness", "restarts")

from restarts import RestartedWeir  # noqa: E402 (after the line above, which improves its failures)

# Tests make millions of rows and few cycles, so by default the collector mostly searches in vain.
gc.set_threshold(100_000)

CASE_SHARE = float(os.environ.get("WEIR_CASES", "1"))
CASES_ALWAYS_RUN = 6


@pytest.fixture
def weir(tmp_path):
    return RestartedWeir(tmp_path)


def pytest_collection_modifyitems(config, items):
    """Of a test with many cases, keeps the share that WEIR_CASES gives, the same in every run."""
    by_test = {}
    for item in items:
        if not item.nodeid.startswith("tests/cases/"):  # each is a whole test
            by_test.setdefault(item.nodeid.partition("[")[0], []).append(item)
    left_out = set()
    for name, cases in by_test.items():
        kept = max(CASES_ALWAYS_RUN, round(CASE_SHARE * len(cases)))
        left_out.update(Random(name).sample(cases, max(len(cases) - kept, 0)))
    config.hook.pytest_deselected(items=[item for item in items if item in left_out])
    items[:] = [item for item in items if item not in left_out]


def pytest_collection_finish():
    gc.freeze()
