import pytest

from tables import open_duckdb


@pytest.fixture(scope="module")
def database():
    with open_duckdb() as connection:
        yield connection
