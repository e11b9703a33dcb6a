"""The `weir` fixture. harness.py describes what it can do."""

import pytest

pytest.register_assert_rewrite("harness", "restarts")

from restarts import RestartedWeir  # noqa: E402 (after the line above, which improves its failures)


@pytest.fixture
def weir(tmp_path):
    return RestartedWeir(tmp_path)
