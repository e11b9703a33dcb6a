"""The `weir` fixture. harness.py describes what it can do."""

import gc

import pytest

pytest.register_assert_rewrite("harness", "restarts")

from restarts import RestartedWeir  # noqa: E402 (after the line above, which improves its failures)

# Tests make millions of rows and few cycles, so by default the collector mostly searches in vain.
gc.set_threshold(100_000)


@pytest.fixture
def weir(tmp_path):
    return RestartedWeir(tmp_path)


def pytest_collection_finish():
    gc.freeze()
