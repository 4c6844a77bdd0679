"""An operator's day: what needs attention, what a batch did, and what each action would do."""

import json
import re
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from loadbay.packages.archive import Archive, seal
from tests.accounts import TABLE, csv, eventually, numbered
from tests.console.sending import expect_status, send
from tests.console.support import (
    MARKUP,
    OWN_KEY,
    PARTNER_KEY,
    OwnAccounts,
    card,
    look,
    own_key,
    sign_in,
)
from tests.fleet import CDR_KEY, create_database, query
from tests.notifications.receiver import SECRET, Receiver

BILLING = Path(__file__).with_name("billing")
SNAPSHOT = {"mode": "replace", "max_removed": "100%"}


@pytest.fixture(scope="module")
def billing(site):
    channels = json.dumps({"channels": [{"name": "invoices"} | own_key(site.home)]})
    archive = Archive(seal(BILLING).files | {"channels.yaml": channels.encode()})
    assert site.request("POST", "/deployments", archive.data).status == 201


def named(accounts, name, rows):
    """Gives the batch's id."""
    path = f"{accounts.name}?filename={quote(name)}"
    return accounts.fleet.upload(path, csv(rows), key=OWN_KEY).json()["batchId"]


def attention(page, text):
    return page.locator(".attention > li").filter(has_text=text)


def dialog(page):
    return page.get_by_role("dialog")


def by_keyboard(page, control):
    """Reaches it by Tab alone, and presses it."""
    expect(control).to_be_enabled()
    element = control.element_handle()
    for _ in range(200):
        if element.evaluate("(element) => element === document.activeElement"):
            return page.keyboard.press("Enter")
        page.keyboard.press("Tab")
    raise AssertionError("Tab does not reach it.")


def confirm(page, action):
    by_keyboard(page, dialog(page).get_by_role("button", name=action, exact=True))
    expect(dialog(page)).to_have_count(0)


def open_tab(page, name):
    by_keyboard(page, page.locator(".tabs").get_by_role("link", name=name))


def rows(scope):
    return scope.locator("tbody tr")


@contextmanager
def broken(accounts):
    accounts.fleet.query(f"ALTER TABLE {accounts.name} RENAME state TO gone")
    try:
        yield
    finally:
        accounts.fleet.query(f"ALTER TABLE {accounts.name} RENAME gone TO state")


def test_a_failed_batch_and_those_behind_it_are_seen_to_from_the_first_page(page, site, accounts):
    accounts.name, accounts.sink, accounts.migrations = "price_list", SNAPSHOT, [TABLE]
    accounts.deploy()
    with broken(accounts):
        failed = site.wait(named(accounts, f"{MARKUP}.csv", [(1, "monday")]))
        sign_in(page, site.admin_key)
        by_keyboard(page, attention(page, "price_list").get_by_role("button", name="Retry"))
        expect(dialog(page)).to_contain_text("It would fail.")
        page.keyboard.press("Escape")
    behind = named(accounts, "tuesday.csv", [(2, "tuesday")])
    item = attention(page, "price_list")
    expect(item).to_contain_text(f"{MARKUP}.csv failed")
    expect(item).to_contain_text(failed["error"])
    by_keyboard(page, item.get_by_role("link", name="1 later batch waits behind it"))
    expect(rows(card(page, "Waiting behind it"))).to_contain_text(["tuesday.csv"])
    look(page, "batch-failed")
    page.go_back()

    by_keyboard(page, item.get_by_role("button", name="Retry"))
    expect(dialog(page)).to_contain_text("1 later batch waits behind it (tuesday.csv)")
    expect(dialog(page)).to_contain_text("monday")
    look(page, "retry")
    assert accounts.rows() == []
    confirm(page, "Retry")

    expect(item).to_have_count(0)
    assert site.wait(behind)["status"] == "loaded"
    assert accounts.rows() == [(2, "tuesday")]
    page.goto(f"/#/batches/{behind}?tab=timeline")
    steps = ["arrive", "checked", "Accepted", "Began to wait for", "Its turn came", "Loaded"]
    expect(page.locator(".timeline li")).to_contain_text(steps)


def test_a_batch_whose_deployment_was_replaced_is_offered_a_replay(page, site, accounts):
    accounts.migrations = [TABLE]
    accounts.deploy()
    site.query(f"ALTER TABLE {accounts.name} RENAME state TO phase")
    failed = site.wait(named(accounts, "states.csv", [(1, "new")]))["batchId"]
    accounts.store, accounts.migrations = {"table": f"{accounts.name}_new"}, []
    (accounts.write() / "migrations").rename(accounts.folder / "old")
    accounts.deploy()
    sign_in(page, site.admin_key, f"/batches/{failed}?tab=timeline")
    expect(page.locator(".page-head button.primary")).to_have_text("Replay")

    by_keyboard(page, page.get_by_role("button", name="Retry"))
    expect(dialog(page)).to_contain_text("a retry still runs the old one")
    by_keyboard(page, dialog(page).get_by_role("button", name="Replay instead"))
    expect(dialog(page)).to_contain_text("It would load 1 record.")
    assert site.query(f"SELECT FROM {accounts.name}_new") == []
    confirm(page, "Replay")

    expect_status(page, "Loaded")
    expect(rows(card(page, "Generations")).locator(".badge")).to_have_text(["Failed", "Loaded"])
    assert len(site.query(f"SELECT FROM {accounts.name}_new")) == 1
    look(page, "timeline")


def test_a_replay_that_would_be_rejected_cannot_be_confirmed_as_it_is(page, site, accounts):
    accounts.sink = {"mode": "replace", "max_removed": 1}
    accounts.deploy().load(numbered(4, "old"))
    sign_in(page, site.admin_key, f"/batches/{accounts.load([(0, 'new')])['batchId']}")

    page.get_by_role("button", name="Replay").click()
    expect(dialog(page)).to_contain_text("It would be rejected")
    expect(dialog(page).get_by_role("button", name="Replay")).to_be_disabled()
    dialog(page).get_by_label("Remove more rows").check()
    expect(dialog(page).locator(".badge", has_text="Remove")).to_have_count(3)
    look(page, "replay")
    assert len(accounts.rows()) == 4
    confirm(page, "Replay")

    expect_status(page, "Loaded")
    assert accounts.rows() == [(0, "new")]


def test_abandoning_says_what_stays_and_what_goes_on(page, site, accounts):
    accounts.sink, accounts.migrations = SNAPSHOT, [TABLE]
    with broken(accounts.deploy()):
        failed = accounts.load([(1, "monday")])["batchId"]
    behind = named(accounts, "tuesday.csv", [(2, "tuesday")])
    sign_in(page, site.admin_key, f"/batches/{failed}")

    page.get_by_role("button", name="Abandon").click()
    expect(dialog(page)).to_contain_text("It has written nothing")
    expect(dialog(page)).to_contain_text("(tuesday.csv), and will load without it")
    look(page, "abandon")
    confirm(page, "Abandon")

    expect_status(page, "Abandoned")
    assert site.wait(behind)["status"] == "loaded"


def test_changes_are_shown_before_and_after_and_undone(page, site, billing):
    def invoices(name, *lines):
        return send(
            site, name, "\n".join(["id,customer,amount", *lines, ""]), "invoices", key=OWN_KEY
        )

    large = 2**53 + 1  # A number that JavaScript would round.
    first = invoices("january.csv", "1,Fjord Supplies,120.00", "2,Alder & Sons,90.50")
    second = invoices("february.csv", f"2,{MARKUP},95.50", f"{large},Fjord Supplies,4200.10")
    sign_in(page, site.admin_key, f"/batches/{first['batchId']}")
    page.get_by_role("button", name="Undo").click()
    expect(dialog(page)).to_contain_text("must be undone first")
    expect(dialog(page).get_by_role("button", name="Undo")).to_be_disabled()

    page.goto(f"/#/batches/{second['batchId']}")
    open_tab(page, "Stores")
    expect(rows(page).filter(has_text="invoices").first.locator("td")).to_have_text(
        ["invoices", "1", "1"]
    )
    look(page, "stores")
    open_tab(page, "Changes")
    updated = rows(page).filter(has_text="id = 2")
    expect(updated.locator("del")).to_have_text(["90.50", "Alder & Sons"])
    expect(updated.locator("ins")).to_have_text(["95.50", MARKUP])
    expect(rows(page).filter(has_text=f"id = {large}")).to_have_count(2)
    look(page, "changes")

    by_keyboard(page, page.get_by_role("button", name="Undo"))
    expect(dialog(page)).to_contain_text("Changed back")
    expect(rows(dialog(page)).filter(has_text="id = 2").locator("ins").first).to_have_text("90.50")
    look(page, "undo")
    assert len(site.query("SELECT FROM invoices")) == 3
    confirm(page, "Undo")

    expect_status(page, "Undone")
    stored = site.query("SELECT customer FROM invoices ORDER BY id")
    assert [row[0] for row in stored] == ["Fjord Supplies", "Alder & Sons"]


def test_a_live_package_shows_its_pipeline_and_tables(page, site, billing):
    sign_in(page, site.admin_key)
    by_keyboard(page, page.get_by_role("link", name="Packages"))
    by_keyboard(page, page.get_by_role("link", name="billing"))

    expect(page.locator(".pipeline .name")).to_have_count(7)
    expect(page.locator(".pipeline .edge")).to_have_count(6)
    expect(page.locator(".pipeline .label")).to_have_text(["large, usual", "large"])
    expect(page.locator(".pipeline")).to_contain_text(
        "Sink · upsert review, invoices_to_review, reads by_size.large"
    )
    boxes = [box.bounding_box() for box in page.locator(".pipeline rect").all()]
    for one, other in ((one, other) for one in boxes for other in boxes if one is not other):
        assert (
            abs(one["x"] - other["x"]) > one["width"] or abs(one["y"] - other["y"]) > one["height"]
        )
    look(page, "package")
    open_tab(page, "Tables")
    expect(rows(card(page, "customer_totals"))).to_have_text(
        [re.compile(r"customer\s*string\s*Required\s*Key"), re.compile(r"total\s*decimal")]
    )
    look(page, "tables")


def test_every_refusal_has_a_row_and_the_live_package_stays_first(page, site, accounts):
    accounts.name = "ledger"
    accounts.deploy().channel = {"auth": {"apikey": {"value": "env:NOT_SET"}}}
    assert accounts.try_deploy().status == 400
    accounts.channel, accounts.sink = {}, {"key": [MARKUP]}
    for _ in range(26):
        assert site.request("POST", "/deployments", Archive({}).data).status == 400
    assert accounts.try_deploy().status == 400
    (site.home / "deployments" / f"{MARKUP}.loadbay").write_text("no archive")
    sign_in(page, site.admin_key)

    expect(attention(page, f"A deployment of {MARKUP}.loadbay was refused")).to_contain_text("E190")
    by_keyboard(page, attention(page, "ledger was refused").get_by_role("link"))
    expect(rows(page).first).to_contain_text(f"E405 '{MARKUP}' is not a field")
    page.goto("/#/packages")
    expect(rows(page).filter(has_text="ledger")).to_contain_text(accounts.deployment_id)
    look(page, "packages")
    page.get_by_role("link", name="ledger").first.click()
    expect(page.locator(".pipeline")).to_be_visible()
    open_tab(page, "Deployments")
    expect(rows(page)).to_contain_text(["E405", "E701", "Active"])
    look(page, "deployments")


def test_the_first_page_leads_to_late_files_dead_letters_pickups_and_webhooks(page, site, tmp_path):
    with Receiver() as receiver:
        receiver.answer = 500
        for name, text in (("url", receiver.url), ("secret", SECRET), ("taken", "")):
            (tmp_path / name).write_text(text)
        hook = {"url-ref": f"file:{tmp_path}/url", "secret-ref": f"file:{tmp_path}/secret"}
        folder = {"transport": "file", "folder": str(tmp_path / "taken" / "in")}
        OwnAccounts(site, tmp_path, "branch_drop", channel=folder).deploy()
        OwnAccounts(site, tmp_path, "bank", channel={"expect": {"by": "0 0 1 1 *"}}).deploy()
        cards = OwnAccounts(site, tmp_path, "cards", "continue", {"notify": [hook]}).deploy()
        for day in range(1, 5):
            cards.load(numbered(day * 20, f"day {day}"))
        partly = cards.load([*numbered(50, "new"), ("x", "bad")])
        # Last year's deadline, as if the fleet had been down since before it.
        overdue = (
            "UPDATE loadbay.deadlines SET due_at = since, since = since - interval '1 year' "
            "WHERE channel = 'bank' RETURNING true"
        )
        eventually(lambda: site.query(overdue))
        given_up = (
            "UPDATE loadbay.deliveries SET state = 'failed', finished_at = now(), due_at = NULL "
            "WHERE channel = 'cards' AND error IS NOT NULL RETURNING true"
        )
        eventually(lambda: len(site.query(given_up)) == 5)
        sign_in(page, site.admin_key)

        expect(attention(page, "bank is late")).to_be_visible()
        expect(attention(page, "branch_drop cannot reach its files")).to_be_visible()
        expect(attention(page, "5 webhooks of cards did not arrive")).to_contain_text("500")
        chart = rows(page).filter(has_text="cards")
        expect(chart).to_contain_text("4 loaded, 1 partly loaded")
        look(page, "overview-busy")
        receiver.answer = 200
        by_keyboard(page, attention(page, "webhooks of cards").get_by_role("button"))
        confirm(page, "Send again")
        expect(attention(page, "webhooks of cards")).to_have_count(0)

    for source, lands_on in [
        (chart.locator(".chart a").last, f"batches/{partly['batchId']}"),
        (attention(page, "cards has 1 open dead letter").get_by_role("link"), "cards&open=true"),
        (attention(page, "bank is late").get_by_role("link", name="Send a file"), "channels/bank"),
        (attention(page, "branch_drop").get_by_role("link"), "packages/branch_drop"),
    ]:
        source.click()
        expect(page).to_have_url(re.compile(lands_on))
        page.go_back()


@pytest.mark.slow
def test_many_troubles_of_one_kind_leave_room_for_the_others(page, site, tmp_path):
    (key := tmp_path / "key").write_text("soon-gone")
    settings = {"auth": {"apikey": {"value": f"file:{key}"}}, "quiet-after-seconds": 0.1}
    OwnAccounts(site, tmp_path, "keyless", channel=settings).deploy()
    key.unlink()
    for number in range(4):
        OwnAccounts(site, tmp_path, f"till_{number}", "continue").deploy().load(
            [(1, "a"), ("x", "b")]
        )
    tills = OwnAccounts(site, tmp_path, "tills", migrations=[TABLE]).deploy()
    with broken(tills):
        failed = [tills.load([(number, "new")])["batchId"] for number in range(5)]
    try:
        sign_in(page, site.admin_key)

        expect(attention(page, "keyless turns senders away")).to_contain_text("has no value")
        expect(attention(page, "keyless is quiet")).to_be_visible()
        expect(attention(page, "Sent to tills")).to_have_count(3)
        expect(attention(page, "2 more batches have failed")).to_be_visible()
        expect(attention(page, "channels have")).to_contain_text("till_2 (1), till_3 (1)")
        look(page, "overview-many")
    finally:
        key.write_text("back")
        for batch_id in failed:
            site.request("POST", f"/batches/{batch_id}/abandon")


@pytest.fixture
def sender(browser, site):
    """A second tab, with a channel's key."""
    sender = browser.new_page(base_url=site.url)
    sign_in(sender, CDR_KEY)
    yield sender
    sender.close()


def banner(page):
    return page.locator(".banner")


def close_database(postgres_url, url, is_closed):
    name = url.rpartition("/")[2]
    query(postgres_url, f"ALTER DATABASE {name} ALLOW_CONNECTIONS {not is_closed}")
    ending = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1 AND $2"
    query(postgres_url, ending, name, is_closed)


def test_loaders_and_a_store_that_are_down_are_named(page, sender, site, accounts, postgres_url):
    (accounts.folder / "url").write_text(url := create_database(postgres_url))
    accounts.name, accounts.store = "archive", {"sql": {"url-ref": f"file:{accounts.folder}/url"}}
    accounts.deploy()
    site.stack.stop("loader")
    try:
        close_database(postgres_url, url, True)
        waiting = named(accounts, "waiting.csv", [(1, "new")])
        sign_in(page, site.admin_key)
        expect(attention(page, "The store archive is down")).to_contain_text("Other channels carry")
        expect(attention(page, "No loader is working")).to_contain_text("no row is written")
        expect(banner(sender)).to_contain_text("Loading has stopped for now")
        look(page, "overview-failing")
        by_keyboard(page, attention(page, "No loader").get_by_role("link"))
        expect(rows(page)).to_contain_text(["waiting.csv"])
        expect(banner(page).locator(".notice")).to_contain_text(["No loader", "The store archive"])
        look(page, "banner")
    finally:
        close_database(postgres_url, url, False)
        site.stack.start("loader")

    assert site.wait(waiting)["status"] == "loaded"
    for tab in (page, sender):
        expect(banner(tab)).to_have_text("")


def test_an_outage_of_the_control_database_is_named(page, sender, site, postgres_url):
    sign_in(page, site.admin_key)
    expect(page.locator(".legend")).to_be_visible()
    close_database(postgres_url, site.database_url, True)
    try:
        expect(page.locator(".attention h3")).to_have_text(["The control database is down"])
        expect(banner(sender)).to_contain_text("Loadbay's database is down")
        expect(card(page, "Fleet").get_by_text("Not known")).to_have_count(4)
        look(page, "overview-database")
        page.goto("/#/packages")
        page.reload()
        expect(banner(page)).to_contain_text("The control database is down")
        look(page, "packages-failing")
    finally:
        close_database(postgres_url, site.database_url, False)

    expect(rows(page).filter(has_text="call-log")).to_be_visible()
    expect(banner(page)).to_have_text("")


@pytest.mark.slow
def test_an_outage_of_kafka_is_named(page, sender, site, servers):
    sign_in(page, site.admin_key)
    servers.stop("kafka")
    try:
        expect(attention(page, "Kafka is down")).to_contain_text("Uploads are turned away")
        expect(banner(sender)).to_contain_text("cannot take files for now")
        expect(card(page, "Fleet").get_by_text("1 of 1 without Kafka")).to_have_count(4)
        expect(attention(page, "is working")).to_have_count(0)
        look(page, "overview-kafka")
    finally:
        servers.start("kafka")

    expect(banner(sender)).to_have_text("")
    assert send(site, "after.csv", "id,state\n", "orders", key=PARTNER_KEY)["finishedAt"]


@pytest.mark.slow
def test_a_new_fleet_says_how_to_begin(browser, new_fleet):
    new_fleet.stack.up(new_fleet.env)
    with browser.new_page(base_url=new_fleet.url) as page:
        sign_in(page, new_fleet.admin_key)
        expect(card(page, "Needs attention")).to_contain_text("Nothing needs attention")
        expect(card(page, "Channels")).to_contain_text("loadbay deploy")
        look(page, "overview-empty")
        page.get_by_role("link", name="Packages").click()
        expect(page.get_by_text("No package is live")).to_be_visible()
        look(page, "packages-empty")
