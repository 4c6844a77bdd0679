import pytest

from tests.accounts import Accounts
from tests.faults.traps import FrailFleet, Traps
from tests.fleet import create_database

SETTINGS = {
    "LOADBAY_CHUNK_ROWS": "2",
    "LOADBAY_STORE_POOL_SIZE": "1",
    "LOADBAY_WORKERS": "2",
}


@pytest.fixture(scope="session")
def traps(tmp_path_factory):
    return Traps(tmp_path_factory.mktemp("traps"))


@pytest.fixture(scope="package")
def frail_fleet(tmp_path_factory, postgres_url, kafka_bootstrap, traps):
    servers = create_database(postgres_url), kafka_bootstrap
    with FrailFleet(tmp_path_factory.mktemp("frail"), traps, *servers, env=SETTINGS) as fleet:
        yield fleet


@pytest.fixture
def accounts(frail_fleet, tmp_path):
    """Not yet deployed. Two rows make a chunk."""
    return Accounts(frail_fleet.revive(), tmp_path)
