"""The `weir` fixture. harness.py describes what it can do."""

import pytest

pytest.register_assert_rewrite("harness")

from harness import Weir  # noqa: E402 (after the line above, which improves its failures)


@pytest.fixture
def weir(tmp_path):
    return Weir(tmp_path)
