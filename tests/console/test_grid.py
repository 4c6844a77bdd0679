"""Choosing a cell of the grid with the mouse."""

from playwright.sync_api import expect

from tests.console.sending import HEADER, cell, order, send
from tests.console.support import PARTNER_KEY, sign_in


def test_one_click_replaces_the_first_wrong_cell_and_a_second_edits_it(page, site):
    batch = send(site, "clicked.csv", HEADER + order(quantity=0) + order())
    sign_in(page, PARTNER_KEY, f"/batches/{batch['batchId']}")
    expect(page.get_by_role("grid")).to_have_attribute("aria-readonly", "false")
    wrong = cell(page, 2, "Quantity")
    expect(wrong).to_have_attribute("aria-selected", "true")

    wrong.click()
    page.keyboard.type("7\n")
    expect(wrong).to_have_text("7")

    wrong.click()
    page.keyboard.type("5\n")
    expect(wrong).to_have_text("75")
