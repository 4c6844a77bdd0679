"""Reading a batch's issues, and correcting them in place."""

import csv
import io
import re
from decimal import Decimal
from urllib.parse import quote

from playwright.sync_api import expect

from tests.accounts import with_sums
from tests.console.sending import (
    HEADER,
    cell,
    drop,
    expect_status,
    load,
    order,
    press,
    send,
    stored,
)
from tests.console.support import MARKUP, OWN_KEY, PARTNER_KEY, PAYMENTS_KEY, card, look, sign_in
from tests.fleet import EXAMPLES

PAYMENTS = EXAMPLES / "payments" / "sample"


def open_batch(page, batch, key=PARTNER_KEY):
    sign_in(page, key, f"/batches/{batch['batchId']}")


def test_cells_are_edited_replaced_and_dropped(page, site):
    lines = [
        order(customer="Aalto Timber"),
        order(customer="Brandt Optics", status="Payed", quantity=4, price="120.00"),
        order(customer="Cedar Clinic", ordered="31.02.2026", status="shipped", price="7.25"),
        order(customer="Dune Outfitters", status="Payed", quantity=12, price="48.50"),
        order(customer="Elm Street Bakery", quantity=0, price="3.10"),
        order(customer="Fjord Supplies", status="Payed", quantity=40),
        *(order() for _ in range(240)),
    ]
    original = send(site, "orders-january.csv", HEADER + "".join(lines))
    open_batch(page, original)
    expect_status(page, "Partly loaded")
    expect(page.locator(".causes .what > strong")).to_have_text(
        [
            "Use one of: open, paid, shipped.",
            "Enter a date, written like 31.01.2026.",
            "Enter a value that is at least 1 and at most 500.",
        ]
    )
    press(page, "Payed")
    page.get_by_label("Replace with").fill("paid")
    look(page, "replace")
    page.keyboard.press("Enter")
    expect(cell(page, 5, "Status")).to_have_text("paid")
    cell(page, 4, "Order date").click()
    look(page, "mending")
    cell(page, 4, "Order date").press_sequentially("28.02.2026\n")
    cell(page, 6, "Quantity").click()
    press(page, "Leave this row out")
    page.reload()
    press(page, "Review")
    expect(page.get_by_role("dialog").locator("tbody tr")).to_have_count(3)
    look(page, "review")
    page.keyboard.press("Escape")
    press(page, "Send corrections")
    expect(page.get_by_text("The corrections are loaded.")).to_be_visible()
    look(page, "correction")
    assert stored(site, lines[1:6], "status, ordered::text") == [
        ("paid", "2026-01-14"),
        ("shipped", "2026-02-28"),
        ("paid", "2026-01-14"),
        ("paid", "2026-01-14"),
    ]
    page.go_back()
    expect_status(page, "Corrected")
    expect(page.get_by_role("link", name="See the correction")).to_be_visible()
    expect(page.get_by_role("grid")).to_have_attribute("aria-readonly", "true")
    look(page, "corrected")


def test_a_file_that_is_rejected_whole_is_mended_by_keyboard_in_two_rounds(page, site):
    text = "sku,count,note\nB1,four,nuts\nB2,5,bolts\nB3,0,pins\nB4,x,clips\n"
    open_batch(page, send(site, "count.csv", text, "stock"))
    expect(page.get_by_role("gridcell")).to_have_text(
        ["B1", "four", "nuts", "B3", "0", "pins", "B4", "x", "clips"]
    )
    look(page, "rejected")
    page.get_by_label("Find a wrong value").focus()
    page.keyboard.press("Tab")
    while not page.evaluate("document.activeElement.closest('[role=grid]') !== null"):
        page.keyboard.press("Tab")
    for key in ("4", "Enter", "9", "Escape", "F2", "Backspace", "2", "5", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("region", name="Unsent changes")).to_contain_text("2 changes")
    page.get_by_role("button", name="Send corrections").press("Enter")
    expect(page.get_by_text("The file still has 1 issue")).to_be_visible()
    expect(page.get_by_role("grid")).to_have_attribute("aria-readonly", "false")
    cell(page, 5, "count").focus()
    page.keyboard.press("Home")
    page.keyboard.press("Delete")
    page.get_by_role("button", name="Send corrections").press("Enter")
    expect_status(page, "Loaded")
    rows = site.query("SELECT sku, count FROM stock ORDER BY sku")
    assert list(map(tuple, rows)) == [("B1", 4), ("B2", 5), ("B3", 25)]


def test_a_preview_is_mended_and_then_loaded(page, site):
    lines = [order(), order(status="sent")]
    sign_in(page, PARTNER_KEY, "/channels/orders")
    drop(page, "draft.csv", HEADER + "".join(lines))
    press(page, "Preview first")
    expect_status(page, "Preview with issues")
    page.get_by_role("button", name="shipped", exact=True).click()
    look(page, "preview-mending")
    assert stored(site, lines) == []
    press(page, "Load into orders with this change")
    expect(page.get_by_text("The corrections are loaded.")).to_be_visible()
    assert stored(site, lines, "status") == [("open",), ("shipped",)]


def test_a_hundred_thousand_issues_are_grouped_filtered_and_mended_at_once(page, site):
    lines = [order(status="PAID", price="free") for _ in range(49_000)]
    lines += [order(quantity=-at) for at in range(2_000)]
    open_batch(page, send(site, "year.csv", HEADER + "".join(lines)))
    causes = page.locator(".causes li")
    expect(causes.locator(".where")).to_have_text(
        [re.compile(it) for it in (r"Status\s+49,000", r"price\s+49,000", r"Quantity\s+2,000")]
    )
    expect(page.get_by_role("heading", name="51,000 rows with issues")).to_be_visible()
    expect(page.get_by_role("rowheader")).to_have_count(50)
    press(page, "Show rows of Quantity")
    expect(page.get_by_role("rowheader").first).to_have_text("49,002")
    press(page, "Next")
    expect(page.get_by_role("rowheader").first).to_have_text("49,052")
    look(page, "many-issues")
    page.get_by_label("Find a wrong value").fill("-1999")
    expect(page.get_by_role("rowheader")).to_have_text(["51,001"])
    press(page, "Leave out the rows of Quantity")
    page.get_by_role("dialog").get_by_role("button", name="Leave out").click()
    cell(page, "51,001", "Quantity").press_sequentially("7\n")
    for old, new in (("PAID", "paid"), ("free", "0")):
        page.locator(".chip", has_text=old).click()
        page.get_by_label("Replace with").fill(new)
        page.keyboard.press("Enter")
    press(page, "Send corrections")
    expect(page.get_by_text("The corrections are loaded.")).to_be_visible(timeout=120_000)
    rows = stored(site, lines, "status, quantity, price")
    assert len(rows) == 49_001
    assert set(rows) == {("paid", 2, 0), ("open", 7, Decimal("19.90"))}


def test_what_to_change_comes_before_settings_and_sql(page, site):
    lines = [order(price="$4.00"), order(quantity=13), order()]
    open_batch(page, send(site, "refused.csv", HEADER + "".join(lines) + "SO-1,too short\n"))
    advice = card(page, "What to change")
    expect(advice).to_contain_text("This row breaks the rule “sold in pairs”.")
    assert not re.search("setting|currency|violates|constraint", advice.inner_text())
    look(page, "advice")
    advice.get_by_text("Technical details").first.click()
    expect(advice.get_by_text("currency", exact=True)).to_be_visible()


def test_markup_in_a_name_a_heading_or_a_cell_stays_text(page, site):
    text = f"sku,count,{MARKUP},{MARKUP}2\n{MARKUP}a,{MARKUP}b,{MARKUP}c,\n"
    open_batch(page, send(site, quote(f"{MARKUP}.csv"), text, "stock"))
    expect(page.get_by_role("heading", level=1)).to_have_text(f"{MARKUP}.csv")
    expect(page.get_by_role("columnheader").last).to_have_text(MARKUP)
    expect(page.get_by_role("gridcell")).to_have_text([MARKUP + end for end in "abc"])
    expect(page.get_by_text(f"Ignored the column '{MARKUP}2'")).to_be_visible()
    page.locator(".chip").click()
    page.get_by_label("Replace with").fill(f"{MARKUP}!")
    page.keyboard.press("Enter")
    look(page, "markup")
    press(page, "Send corrections")
    page.get_by_role("link", name="What was changed").click()
    expect(page.locator("tbody")).to_contain_text(f"{MARKUP}!")
    for name in ("Corrections and repeats", "stock", "History"):
        page.get_by_role("link", name=name, exact=True).first.click()
        expect(page.get_by_role("link", name=f"{MARKUP}.csv").first).to_be_visible()
        assert page.locator("main img").count() == 0


def test_a_wrong_total_is_corrected_once_for_its_file(page, site):
    text = (PAYMENTS / "payments-04-bad-total.json").read_text().replace('"p', '"total-')
    open_batch(
        page, send(site, "payments-total.json", text, "payments", key=PAYMENTS_KEY), PAYMENTS_KEY
    )
    said = page.get_by_text(re.compile(r"says 50 for foot › total, and its rows come to \d+\."))
    total = re.search(r"come to (\d+)", said.inner_text())[1]
    page.get_by_label("foot › total").fill(total)
    look(page, "total")
    press(page, "Send corrections")
    expect_status(page, "Loaded")
    rows = site.query("SELECT DISTINCT file_total FROM payment WHERE id LIKE 'total-%'")
    assert [row[0] for row in rows] == [int(total)]


def test_downloaded_rows_whose_totals_disagree_are_refused(page, site):
    sign_in(page, PAYMENTS_KEY)
    page.locator("input[type=file]").set_input_files(sorted(PAYMENTS.iterdir()))
    press(page, "Load into")
    expect_status(page, "Partly loaded")
    with page.expect_download() as download:
        press(page, "Download the rows left out")
    page.get_by_role("link", name="Files").click()
    expect(page.locator("tbody .badge")).to_have_text(["Accepted"] * 2 + ["Rejected"] * 2)
    look(page, "files")
    letters = list(csv.DictReader(io.StringIO(download.value.path().read_text())))
    letters[1]["$doc.foot.total"] = "1"
    writer = csv.DictWriter(text := io.StringIO(), letters[0])
    writer.writeheader()
    writer.writerows(letters)
    page.get_by_role("link", name="Send a file").click()
    load(page, "letters.csv", text.getvalue())
    expect(page.locator(".causes")).to_contain_text("Give it one value on all of its rows.")
    look(page, "whole-file")


def test_correcting_a_file_that_a_later_one_has_replaced_asks_first(page, site):
    stale = send(site, "morning.csv", "sku,count\nD1,x\n", "stock")
    send(site, "evening.csv", "sku,count\nD2,2\n", "stock")
    open_batch(page, stale)
    page.get_by_role("gridcell", name="x").press_sequentially("1\n")
    press(page, "Send corrections")
    expect(page.get_by_role("dialog")).to_contain_text("A later file has been loaded since")
    assert [row[0] for row in site.query("SELECT sku FROM stock")] == ["D2"]
    press(page, "Send them anyway")
    expect_status(page, "Loaded")


def test_a_correction_that_would_leave_a_total_behind_is_loaded_after_a_question(page, accounts):
    totals = with_sums(accounts, key="last", more="emit last = max(id)")
    open_batch(page, accounts.load([(1, "open"), ("two", "open")]), OWN_KEY)
    page.get_by_role("gridcell", name="two").press_sequentially("2\n")
    press(page, "Send corrections")
    press(page, "Load them anyway")
    expect(page.get_by_role("dialog")).to_contain_text("A stored row would be left behind")
    look(page, "left-behind")
    assert (accounts.rows(), totals()) == ([(1, "open")], [1])
    press(page, "Send them anyway")
    expect(page.get_by_text("The corrections are loaded.")).to_be_visible()
    assert (accounts.rows(), totals()) == ([(1, "open"), (2, "open")], [1, 3])
