"""One fleet and one browser for all of the console's tests, which therefore run in one process."""

import shutil

import pytest

from tests.console.support import KEYS, PARTNER, OwnAccounts
from tests.fleet import CALL_LOG, EXAMPLES, Fleet, create_database, drop_database


# Playwright runs an event loop on this thread, which must be gone before any async test starts.
@pytest.fixture(scope="package")
def browser():
    if (chromium := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("There is no chromium on PATH.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture(scope="package")
def site(tmp_path_factory, postgres_url, kafka_bootstrap):
    """Not the other tests' fleet, since these stop its services and break its tables."""
    home, database_url = tmp_path_factory.mktemp("console"), create_database(postgres_url)
    with Fleet(home, database_url, kafka_bootstrap, KEYS) as fleet:
        yield fleet.up(CALL_LOG, EXAMPLES / "payments", PARTNER)
    drop_database(postgres_url, database_url)


@pytest.fixture
def accounts(site, tmp_path):
    return OwnAccounts(site, tmp_path)


@pytest.fixture
def page(browser, site):
    """Fails its test on a script's error or a breach of the content security policy."""
    page = browser.new_page(
        base_url=site.url, locale="en-GB", timezone_id="Pacific/Auckland", reduced_motion="reduce"
    )
    troubles = []

    def note(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            troubles.append(message.text)

    page.on("console", note)
    page.on("pageerror", lambda error: troubles.append(error))
    yield page
    page.close()
    assert troubles == []
