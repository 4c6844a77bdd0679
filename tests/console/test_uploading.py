"""Signing in, choosing a channel, sending a file, and finding it again."""

import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from tests.accounts import eventually
from tests.console.sending import (
    HEADER,
    drop,
    expect_status,
    load,
    order,
    press,
    send,
    stored,
    throttle,
)
from tests.console.support import MARKUP, OWN_KEY, PARTNER_KEY, OwnAccounts, card, look, sign_in
from tests.fleet import CALL_LOG, CDR_KEY


def test_a_key_signs_in_until_it_signs_out(page):
    page.goto("/")
    page.get_by_label("API key").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("That key is not valid.")
    look(page, "sign-in")
    page.get_by_label("API key").fill(CDR_KEY)
    page.keyboard.press("Enter")
    pages = page.get_by_role("navigation", name="Pages").get_by_role("link")
    expect(pages).to_have_text(["Send a file", "History"])
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_have_text("Send a file to cdr-upload")
    page.goto("/#/channels/orders")
    expect(page.get_by_text("There is no such channel.")).to_be_visible()
    press(page, "Sign out")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert page.evaluate("sessionStorage.length") == 0


def test_a_channel_says_what_it_expects_and_its_template_loads(page, site):
    sign_in(page, PARTNER_KEY, "/channels/orders")
    columns = card(page, "What the file should have").locator("tbody tr")
    expect(columns.nth(0)).to_contain_text("“SO-”, then 4 to 8 digits")
    expect(columns.nth(2)).to_contain_text("One of: open, paid, shipped")
    expect(columns.nth(3)).to_contain_text("A date, written like 31.01.2026")
    look(page, "channel")
    with page.expect_download() as download:
        press(page, "CSV template")
    assert download.value.suggested_filename == "orders-template.csv"
    line = order()
    load(page, "filled.csv", download.value.path().read_text() + line)
    expect_status(page, "Loaded")
    assert len(stored(site, [line])) == 1
    look(page, "loaded")


def test_a_file_is_previewed_and_loaded_by_keyboard_alone(page, site):
    count = "SELECT count(*) FROM call_log WHERE entry_id LIKE 'CDR-77%'"
    text = (CALL_LOG / "sample" / "call-logs.csv").read_text().replace("CDR-10", "CDR-77")
    sign_in(page, CDR_KEY)
    expect(page.locator(".drop")).to_be_visible()
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Tab")
        page.keyboard.press("Space")
    chooser.value.set_files({"name": "calls.csv", "mimeType": "text/csv", "buffer": text.encode()})
    expect(page.get_by_role("button", name="Preview first")).to_be_focused()
    look(page, "chosen")
    page.keyboard.press("Enter")
    expect_status(page, "Preview")
    expect(page.locator(".figures")).to_have_text(re.compile(r"Rows in the file4\s*To add4"))
    expect(page.locator(".sample tbody tr").first).to_contain_text("6 Sept 2026, 21:14:02")
    assert site.query(count)[0][0] == 0
    look(page, "preview")
    for _ in range(3):
        page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Load into cdr-upload")).to_be_focused()
    page.keyboard.press("Enter")
    expect_status(page, "Loaded")
    assert site.query(count)[0][0] == 4


def test_a_channel_is_chosen_by_its_user_and_stays_chosen(page):
    sign_in(page, PARTNER_KEY)
    expect(page.get_by_text("Choose the channel")).to_be_visible()
    expect(page.locator(".drop")).to_have_count(0)
    look(page, "channels")
    page.get_by_role("link", name="stock").click()
    load(page, "stock.csv", "sku,count\nA1,4\n")
    expect_status(page, "Loaded")
    page.reload()
    page.get_by_role("link", name="Send a file").click()
    drop(page, "stock.csv", "sku,count\nA1,5\n")
    expect(page.get_by_role("button", name="Load into stock")).to_be_visible()
    expect(page.get_by_text("rows that it leaves out are removed")).to_be_visible()
    look(page, "replacing")


def test_a_slow_upload_stays_in_view_and_is_cancelled(page, site):
    lines = [order() for _ in range(8000)]
    sign_in(page, PARTNER_KEY, "/channels/orders")
    throttle(page, 10_000)
    load(page, f"{MARKUP}.csv", HEADER + "".join(lines))
    page.get_by_role("link", name="History").click()
    tray = page.get_by_role("complementary", name="Uploads")
    expect(tray).to_contain_text(re.compile(r"kB of \d+\.\d kB"))
    look(page, "sending")
    press(page, "Cancel")
    expect(tray).to_contain_text("Cancelled. Nothing was loaded.")
    assert stored(site, lines) == []


def test_a_cancel_that_comes_too_late_says_so(page, site):
    """The whole file arrives, and only its answer is held back."""
    line, answers = order(), []
    sign_in(page, PARTNER_KEY, "/channels/orders")

    def pass_on(route):
        answers.append(route.fetch(post_data=HEADER + line).json())
        page.evaluate("window.hasArrived = true")

    page.route("**/channels/orders?*", pass_on)
    load(page, "late.csv", HEADER + line)
    page.wait_for_function("() => window.hasArrived")
    press(page, "Cancel")
    tray = page.get_by_role("complementary", name="Uploads")
    expect(tray).to_contain_text("It was too late to cancel")
    look(page, "too-late")
    tray.get_by_role("link", name="See the result").click()
    expect_status(page, "Loaded")
    assert page.url.endswith(answers[0]["batchId"])


def test_bytes_that_arrive_after_a_cancel_do_not_load(page, site):
    """As when a proxy has the whole file, and passes it on afterwards."""
    line, held = order(), []
    sign_in(page, PARTNER_KEY, "/channels/orders")
    page.route("**/channels/orders?*", lambda route: held.append(route.request.headers))
    with page.expect_request("**/channels/orders?*"):
        load(page, "overtaken.csv", HEADER + line)
    press(page, "Cancel")
    expect(page.get_by_text("Cancelled. Nothing was loaded.")).to_be_visible()
    key = {"Idempotency-Key": held[0]["idempotency-key"]}
    answer = site.upload("orders", (HEADER + line).encode(), key=PARTNER_KEY, headers=key)
    assert (answer.status, stored(site, [line])) == (409, [])


def test_signing_out_asks_and_stops_an_upload(page, site):
    lines = [order() for _ in range(8000)]
    sign_in(page, PARTNER_KEY, "/channels/orders")
    throttle(page, 10_000)
    load(page, "slow.csv", HEADER + "".join(lines))
    press(page, "Sign out")
    expect(page.get_by_role("dialog")).to_contain_text("cancels the upload of slow.csv")
    look(page, "signing-out")
    page.keyboard.press("Escape")
    expect(page.get_by_role("progressbar")).to_be_visible()
    press(page, "Sign out")
    press(page, "Stop and sign out")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    [newest] = site.request("GET", "/batches?channel=orders&limit=1").json()["items"]
    assert (newest["error"], stored(site, lines)) == ("Its sender cancelled it.", [])


def test_a_key_that_has_lost_one_of_its_channels_stays_signed_in(page, site, accounts, tmp_path):
    (folder := tmp_path / "lost").mkdir()
    lost = OwnAccounts(site, folder).deploy()
    accounts.deploy()
    sign_in(page, OWN_KEY, f"/channels/{lost.name}")
    drop(page, "late.csv", "id,state\n1,open\n")
    expect(page.locator(".staged")).to_be_visible()
    (folder / "own-key").write_text("another-key")
    eventually(lambda: lost.upload([]).status == 401)
    press(page, "Load into")
    expect(page.get_by_text("This key can no longer send files to this channel.")).to_be_visible()
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def test_a_lost_connection_is_shown_on_any_page_and_the_upload_is_tried_again(page, site):
    line = order()
    sign_in(page, PARTNER_KEY, "/channels/orders")
    drop(page, "offline.csv", HEADER + line)
    page.context.set_offline(True)
    press(page, "Load into")
    page.get_by_role("link", name="History").click()
    expect(page.locator(".banner")).to_contain_text("Loadbay cannot be reached")
    expect(page.get_by_text("The connection was lost")).to_be_visible()
    look(page, "offline")
    page.context.set_offline(False)
    press(page, "Try again")
    expect(page.get_by_role("complementary")).to_contain_text("Loaded. See the result")
    expect(page.locator(".banner")).to_be_empty()
    assert len(stored(site, [line])) == 1


def test_what_is_no_table_gets_plain_words(page, tmp_path):
    sign_in(page, PARTNER_KEY, "/channels/orders")
    refusal, box = page.locator("main").get_by_role("alert"), page.locator(".drop").bounding_box()
    data = {"items": [], "files": [str(tmp_path)], "dragOperationsMask": 1}
    session = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        place = {"x": box["x"] + 20, "y": box["y"] + 20}
        session.send("Input.dispatchDragEvent", {"type": step, "data": data, **place})
    expect(refusal).to_contain_text("is a folder. Open it and drop the files inside")
    drop(page, "scan.png", "picture", "image/png")
    takes = "This channel takes CSV, Excel or Parquet files."
    expect(refusal).to_have_text(f"“scan.png” is a picture. {takes}")
    look(page, "refused")
    load(page, "scan.csv", "GIF89a")
    expect(page.locator(".causes")).to_contain_text("This is a picture")
    page.go_back()
    load(page, "headings.csv", HEADER)
    expect_status(page, "No rows")
    expect(page.locator("main .notice.warn")).to_contain_text("This file has no rows.")
    look(page, "no-rows")


def test_a_file_that_was_saved_again_is_not_taken_for_an_outage(page, tmp_path):
    (path := tmp_path / "moved.csv").write_text(HEADER + order())
    sign_in(page, PARTNER_KEY, "/channels/orders")
    page.locator("input[type=file]").set_input_files(path)
    expect(page.locator(".staged")).to_be_visible()
    path.unlink()
    press(page, "Load into")
    expect(page.get_by_text("The file has changed or moved since you chose it.")).to_be_visible()


def test_a_repeated_file_loads_only_when_its_sender_insists(page, site):
    line = order()
    send(site, "monday.csv", HEADER + line)
    send(site, "tuesday.csv", HEADER + line.replace("open", "paid"))
    sign_in(page, PARTNER_KEY, "/channels/orders")
    load(page, "monday.csv", HEADER + line)
    expect_status(page, "Already loaded")
    look(page, "repeat")
    assert stored(site, [line], "status") == [("paid",)]
    press(page, "Load it again")
    press(page, "Load into orders")
    expect_status(page, "Loaded")
    assert stored(site, [line], "status") == [("open",)]


def test_the_history_is_searched_and_back_returns_to_the_same_page(page, site):
    texts = [HEADER + order(status="open" if day else "lost") for day in range(27)]
    for day, text in enumerate(texts):
        site.request("POST", f"/channels/orders?filename=daily-{day}.csv", text.encode())
    today = datetime.now(ZoneInfo("Pacific/Auckland")).date()
    sign_in(page, PARTNER_KEY, "/batches")
    look(page, "history")
    rows = page.locator("tbody tr")
    page.get_by_label("Search by file name").press_sequentially("DAILY-")
    page.get_by_label("From").fill(str(today + timedelta(2)))
    expect(page.get_by_text("No file matches")).to_be_visible()
    look(page, "history-empty")
    page.get_by_label("From").fill(str(today - timedelta(1)))
    expect(rows).to_have_count(25)
    press(page, "Next")
    expect(rows).to_have_count(2)
    page.get_by_role("link", name="daily-0.csv").click()
    with page.expect_download() as download:
        press(page, "Download the original")
    assert download.value.suggested_filename == "daily-0.csv"
    assert download.value.path().read_text() == texts[0]
    page.go_back()
    page.reload()
    expect(rows).to_have_count(2)
    expect(page.get_by_label("Search by file name")).to_have_value("DAILY-")
    page.get_by_label("Still open").check()
    expect(rows).to_have_text([re.compile("daily-0.csv.*Rejected.*1 issue", re.DOTALL)])


def test_an_address_of_the_first_release_still_filters(page):
    sign_in(page, PARTNER_KEY, "/?channel=stock&status=failed")
    expect(page.get_by_label("Channel")).to_have_value("stock")
    expect(page.get_by_label("Status")).to_have_value("failed")


def test_a_page_catches_up_after_an_error_and_a_replay_from_elsewhere(page, site):
    batch = send(site, "replayed.csv", HEADER + order())["batchId"]
    sign_in(page, PARTNER_KEY, f"/batches/{batch}")
    expect_status(page, "Loaded")
    page.route(f"**/batches/{batch}", lambda route: route.fulfill(status=500), times=1)
    expect(page.locator(".banner")).to_contain_text("may be out of date")
    assert site.request("POST", f"/batches/{batch}/replay").status == 202
    expect(page.locator(".facts")).to_contain_text("Replays1")
    expect(page.locator(".banner")).to_be_empty()
