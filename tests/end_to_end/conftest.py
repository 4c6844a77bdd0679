import pytest

from tests.accounts import Accounts


@pytest.fixture
def accounts(fleet, tmp_path):
    """Not yet deployed."""
    return Accounts(fleet, tmp_path)
