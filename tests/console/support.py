"""What a user does on every page, and what every page must live up to."""

import os
from dataclasses import dataclass
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.accounts import Accounts

PARTNER = Path(__file__).with_name("partner")
PAYMENTS_KEY = "dev-only-payments-key"
PARTNER_KEY = "dev-only-partner-key"
OWN_KEY = "key-of-a-tests-own-package"
KEYS = {"PAYMENTS_API_KEY": PAYMENTS_KEY, "PARTNER_API_KEY": PARTNER_KEY}
MARKUP = "<img src=x onerror=alert(1)>"
WIDE, NARROW = {"width": 1280, "height": 800}, {"width": 390, "height": 800}

expect.set_options(timeout=30_000)


@dataclass
class OwnAccounts(Accounts):
    """It has a key of its own, so that the keys of other tests reach no more channels."""

    def write(self):
        self.channel = own_key(self.folder) | self.channel
        return super().write()

    def upload(self, rows):
        return super().upload(rows, key=OWN_KEY)


def own_key(folder):
    (folder / "own-key").write_text(OWN_KEY)
    return {"auth": {"apikey": {"value": f"file:{folder / 'own-key'}"}}}


def sign_in(page, key, path="/"):
    page.goto(f"/#{path}")
    expect(page.get_by_label("API key")).to_be_focused()
    page.keyboard.type(key)
    page.keyboard.press("Enter")
    expect(page.get_by_role("navigation", name="Pages")).to_be_visible()


def card(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title))


def look(page, name):
    """Checks the page as it is. LOADBAY_SCREENSHOTS names a folder for four pictures of it."""
    expect(page.locator(".waiting")).to_have_count(0)
    assert page.locator("img[src=x]").count() == 0
    folder = os.environ.get("LOADBAY_SCREENSHOTS")
    looks = [("dark", NARROW), ("light", WIDE)]
    for scheme, size in [("light", NARROW), ("dark", WIDE), *looks] if folder else looks:
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size(size)
        if folder:
            path = Path(folder, f"{name}-{scheme}-{size['width']}.png")
            page.screenshot(path=path, full_page=not page.locator("dialog, .tray").count())
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
        if folder or size is WIDE:
            assert _serious_violations(page) == []


def _serious_violations(page):
    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    violations = page.evaluate(
        "axe.run({resultTypes: ['violations']}).then((found) => found.violations)"
    )
    return [
        (each["id"], node["target"], node["failureSummary"])
        for each in violations
        if each["impact"] in ("serious", "critical")
        for node in each["nodes"]
    ]
