import pytest


@pytest.fixture(autouse=True)
def workplace(workplace):
    """Every test here writes files."""
