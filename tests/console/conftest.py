import shutil

import pytest

from tests.fleet import CALL_LOG, EXAMPLES, Fleet, create_database, drop_database

PAYMENTS_KEY = "dev-only-payments-key"


# Playwright runs an event loop on this thread, which must be gone before any async test starts.
@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("There is no chromium on PATH.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture(scope="module")
def own_fleet(browser, tmp_path_factory, postgres_url, kafka_bootstrap):
    """Not the shared fleet, since these tests count its batches and break its table."""
    home, database_url = tmp_path_factory.mktemp("console"), create_database(postgres_url)
    with Fleet(home, database_url, kafka_bootstrap, {"PAYMENTS_API_KEY": PAYMENTS_KEY}) as fleet:
        yield fleet.up(CALL_LOG, EXAMPLES / "payments")
    drop_database(postgres_url, database_url)


@pytest.fixture
def page(browser, own_fleet):
    """Fails its test on a script's error or a breach of the content security policy."""
    page = browser.new_page(base_url=own_fleet.url, locale="en-GB")
    troubles = []

    def note(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            troubles.append(message.text)

    page.on("console", note)
    page.on("pageerror", lambda error: troubles.append(error))
    page.goto("/")
    yield page
    page.close()
    assert troubles == []
