import pytest

from tables import open_duckdb


@pytest.fixture(scope="session")
def database():
    with open_duckdb() as connection:
        yield connection
