"""Several documents in a batch, dead letters, and running a batch again."""

import shutil

import pytest

from tests.accounts import Accounts, counts, numbered
from tests.fleet import CDR_KEY, EXAMPLES
from tests.forms import form

AS_CSV = {"X-Api-Key": CDR_KEY, "Accept": "text/csv"}


def dead_letters(fleet, batch):
    return fleet.request("GET", f"/batches/{batch['batchId']}/dead-letters").json()["items"]


def test_the_payments_samples_in_one_upload(fleet, tmp_path):
    package = shutil.copytree(EXAMPLES / "payments", tmp_path / "payments")
    channels = package / "channels.yaml"
    channels.write_text(channels.read_text().replace("PAYMENTS_API_KEY", "CDR_UPLOAD_API_KEY"))
    assert fleet.cli("deploy", package).returncode == 0
    files = {path.name: path.read_bytes() for path in sorted(package.glob("sample/*"))}

    answer = fleet.upload("payments", *form(files))

    batch = answer.json()
    assert (answer.status, batch["status"]) == (200, "loaded-with-errors")
    assert batch["counts"] == counts(9, accepted=5, written=9)
    assert [it["status"] for it in batch["documents"]] == ["accepted"] * 2 + ["rejected"] * 2
    payments = fleet.query("SELECT id, file_total FROM payment ORDER BY id")
    assert [tuple(row) for row in payments] == [
        ("p1", 100), ("p2", 100), ("p3", 100), ("p4", 80), ("p5", 80)
    ]  # fmt: skip
    totals = fleet.query("SELECT batch, region, total FROM region_total ORDER BY 1, 2")
    assert [tuple(row) for row in totals] == [
        ("FEB", "north", 10), ("FEB", "south", 70), ("JAN", "north", 75), ("JAN", "south", 25)
    ]  # fmt: skip
    letters = {letter["id"]: letter for letter in dead_letters(fleet, batch)}
    for bystander in ("p6", "p8"):
        assert letters[bystander]["_cxl_dlq_error_category"] == "document_rejected"
        assert letters[bystander]["_cxl_dlq_trigger_id"] == letters["p7"]["_cxl_dlq_id"]
    issues = fleet.request("GET", f"/batches/{batch['batchId']}/issues").json()["items"]
    assert [issue["document"] for issue in issues] == list(files)[2:]
    assert issues[0]["value"] == "twelve"
    assert "50" in issues[1]["message"]


def test_dead_letters_can_be_corrected_and_uploaded_as_they_are(accounts):
    accounts.strategy = "continue"
    batch = accounts.deploy().load([(1, "new"), ("two", "+plus"), (3, "new")])
    assert (batch["status"], batch["counts"]) == ("loaded-with-errors", counts(3, accepted=2))
    path = f"/batches/{batch['batchId']}/dead-letters"
    report = accounts.fleet.request("GET", path, None, AS_CSV).body

    corrected = accounts.load(report.replace(b"\ntwo,", b"\n2,"))

    assert corrected["status"] == "loaded"
    assert accounts.rows() == [(1, "new"), (2, "+plus"), (3, "new")]


def test_a_json_channel_takes_csv_only_as_dead_letters(accounts):
    accounts.strategy, accounts.source = "continue", {"type": "json"}
    answer = accounts.deploy().upload(b'[{"id": "two", "state": "new"}]', "application/json")
    path = f"/batches/{answer.json()['batchId']}/dead-letters"
    report = accounts.fleet.request("GET", path, None, AS_CSV).body

    assert accounts.upload([(1, "new")]).status == 415
    assert accounts.load(report.replace(b"\ntwo,", b"\n2,"))["status"] == "loaded"
    assert accounts.rows() == [(2, "new")]


def test_a_replay_uses_the_current_deployment_and_keeps_its_place(accounts):
    accounts.source = {"controls": ["count(*) == 1"]}
    rejected = accounts.deploy().load([(1, "old"), (2, "old")])
    assert rejected["status"] == "rejected"
    accounts.load([(2, "newer")])
    accounts.source = {}
    accounts.deploy()

    answer = accounts.fleet.request("POST", f"/batches/{rejected['batchId']}/replay")

    replayed = accounts.fleet.wait(rejected["batchId"])
    assert (answer.status, replayed["status"], replayed["issueCount"]) == (202, "loaded", 0)
    assert replayed["counts"] == counts(2, superseded=1)
    assert replayed["deploymentId"] == accounts.deployment_id
    assert accounts.rows() == [(1, "old"), (2, "newer")]


@pytest.mark.parametrize("size", [3, 60_000], ids=["one chunk", "several chunks"])
def test_a_row_that_the_table_refuses_rejects_the_whole_batch(accounts, size):
    rows = [*numbered(size - 1, "new"), (size, "refused")]

    batch = accounts.with_check().deploy().load(rows)

    assert batch["status"] == "rejected"
    assert batch["counts"] == counts(size, accepted=0, written=0, dead_lettered=size)
    (issue,) = accounts.fleet.request("GET", f"/batches/{batch['batchId']}/issues").json()["items"]
    assert (issue["row"], issue["code"]) == (size - 1, "TABLE_REFUSED")
    assert accounts.rows() == []
    assert accounts.load(rows[:-1])["counts"] == counts(size - 1)


@pytest.mark.parametrize("store", [{}, {"commit": "batch"}])
def test_at_record_granularity_only_the_refused_row_is_left_out(fleet, tmp_path, store):
    accounts = Accounts(fleet, tmp_path, strategy="continue", store=store).with_check().deploy()
    rows = numbered(60_000, "new")
    rows[30_000] = (30_000, "refused")

    batch = accounts.load(rows)

    assert (batch["status"], batch["counts"]) == (
        "loaded-with-errors",
        counts(60_000, dead_lettered=1),
    )
    assert [letter["id"] for letter in dead_letters(fleet, batch)] == ["30000"]
    assert accounts.rows() == rows[:30_000] + rows[30_001:]


@pytest.mark.parametrize("strategy", ["fail_fast", "continue"])
def test_a_sink_waits_for_the_one_that_its_foreign_key_refers_to(accounts, strategy):
    accounts.strategy = strategy
    parent = f"{accounts.name}_state"
    accounts.more_stores = [{"name": parent}]
    accounts.migrations = [
        "CREATE TABLE {name} (id bigint PRIMARY KEY, state text REFERENCES {name}_state);"
    ]
    states = {"group_by": ["state"], "cxl": "emit state = state\nemit accounts = count(*)"}
    accounts.nodes = [
        {"type": "aggregate", "name": "states", "input": "rows", "config": states},
        {
            "type": "sink",
            "name": "z",
            "input": "states",
            "config": {"store": parent, "key": "state"},
        },
    ]
    rows = [(key, f"state {key % 40_000}") for key in range(60_000)]

    batch = accounts.deploy().load(rows)

    assert (batch["status"], batch["counts"]) == ("loaded", counts(60_000, written=100_000))
    assert accounts.rows() == rows
