"""The main job, through HTTP, Kafka and PostgreSQL."""

import csv
import io
import subprocess
import sys
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from tests.accounts import counts
from tests.fleet import CALL_LOG, CDR_KEY, EXAMPLES, ROOT

SAMPLE = CALL_LOG / "sample"
COLUMNS = (
    "entry_id, subscriber, counterparty, started_at, duration_seconds, bearing, cell_site, "
    "rated_amount, billable"
)


@pytest.fixture(autouse=True)
def empty_table(fleet):
    fleet.query("TRUNCATE call_log")


@pytest.fixture(scope="module")
def million(tmp_path_factory):
    path = tmp_path_factory.mktemp("calls") / "calls.csv"
    subprocess.run([sys.executable, ROOT / "benchmarks/make_calls.py", "1000000", path], check=True)
    yield path
    path.unlink()


def table(fleet):
    return [tuple(row) for row in fleet.query(f"SELECT {COLUMNS} FROM call_log ORDER BY 1")]


def load(fleet, body, content_type="text/csv"):
    return fleet.wait(fleet.upload("cdr-upload", body, content_type).json()["batchId"])


def test_a_csv_gets_a_receipt_and_leaves_typed_rows(fleet):
    answer = fleet.upload("cdr-upload", SAMPLE / "call-logs.csv")

    batch_id = answer.json()["batchId"]
    assert answer.status == 202
    assert answer.json() == {"batchId": batch_id, "rowsAccepted": 4, "status": "loading"}
    assert answer.headers["Location"] == f"/batches/{batch_id}"
    batch = fleet.wait(batch_id)
    assert (batch["status"], batch["counts"]) == ("loaded", counts(4))
    rows = table(fleet)
    assert [row[0] for row in rows] == [f"CDR-10000{number}" for number in (1, 2, 3, 4)]
    started = datetime(2026, 9, 6, 12, 25, 31, tzinfo=UTC)
    assert rows[3][1:5] == ("+14155550101", "+14155550163", started, 1204)
    assert rows[3][5:] == ("outgoing", "CELL-0310", Decimal("21.6720"), True)


def test_fixed_width_leaves_the_same_rows(fleet):
    load(fleet, SAMPLE / "call-logs.csv")
    from_csv = table(fleet)

    batch = load(fleet, SAMPLE / "call-logs.fixed-width.txt", "text/plain")

    assert batch["counts"] == counts(4)
    assert table(fleet) == from_csv


def test_a_bad_file_is_answered_as_csv_and_writes_nothing(fleet):
    bad = SAMPLE / "call-logs-with-a-bad-row.csv"

    answer = fleet.upload("cdr-upload", bad, headers={"Accept": "*/*"})

    members = dict(csv.reader(io.StringIO(answer.text)))
    assert (answer.status, answer.headers.get_content_type()) == (400, "text/csv")
    assert (members["field"], members["status"], members["issueCount"]) == ("value", "400", "3")
    paths = [name for name in members if name.startswith("value[")]
    assert paths == ["value[1].msisdn", "value[2].startTime", "value[3].direction"]
    assert table(fleet) == []


def test_a_bad_cell_names_its_row_line_and_field(fleet):
    answer = fleet.upload("cdr-upload", SAMPLE / "call-logs-with-a-bad-row.csv")

    assert answer.headers.get_content_type() == "application/problem+json"
    assert [
        (it["row"], it["line"], it["field"], it["value"]) for it in answer.json()["issues"]
    ] == [
        (1, 3, "msisdn", "4155550999"),
        (2, 4, "startTime", "yesterday"),
        (3, 5, "direction", "sideways"),
    ]


@pytest.mark.parametrize("key", [None, "wrong", CDR_KEY + "x", CDR_KEY[:-1]])
def test_an_upload_needs_the_key(fleet, key):
    assert fleet.upload("cdr-upload", SAMPLE / "call-logs.csv", key=key).status == 401


def test_a_million_rows_whose_last_cell_is_bad_write_nothing(fleet, million):
    body = million.read_bytes().rpartition(b",")[0] + b",NIGHT\n"

    answer = fleet.upload("cdr-upload", body)

    (issue,) = answer.json()["issues"]
    assert (answer.status, issue["row"], issue["line"]) == (400, 999_999, 1_000_001)
    assert fleet.wait(answer.json()["batchId"])["counts"] == counts(1_000_000, accepted=0)
    assert table(fleet) == []


def test_a_correction_straight_after_its_original_wins_every_key(fleet, million):
    original = million.read_bytes()[:20_000_000].rpartition(b"\n")[0]
    correction = original.replace(b"CELL-", b"MAST-")

    first, second = (fleet.upload("cdr-upload", body).json() for body in (original, correction))

    batches = [fleet.wait(receipt["batchId"]) for receipt in (first, second)]
    rows = second["rowsAccepted"]
    assert batches[1]["counts"] == counts(rows)
    assert batches[0]["counts"] == counts(rows, superseded=batches[0]["counts"]["superseded"])
    sites = fleet.query("SELECT left(cell_site, 4), count(*) FROM call_log GROUP BY 1")
    assert [tuple(row) for row in sites] == [("MAST", rows)]


def test_the_bpmn_package_gives_the_same_table_and_its_own_receipt(fleet):
    sample = (SAMPLE / "call-logs.csv").read_bytes()
    body = sample.replace(b"CELL-0117", b'"say ""hi"" \\n"').replace(b"CELL-0310", b"back\\")
    load(fleet, body)
    from_yaml = table(fleet)
    fleet.query("TRUNCATE call_log")

    try:
        assert fleet.cli("deploy", EXAMPLES / "call-log-bpmn").returncode == 0
        answer = fleet.upload("cdr-upload", body)
        fleet.wait(answer.json()["batchId"])
    finally:
        assert fleet.cli("deploy", CALL_LOG).returncode == 0

    assert (answer.status, answer.json()["rowsAccepted"]) == (202, 4)
    assert answer.json()["firstRecord"] == "CDR-100001"
    assert table(fleet) == from_yaml
    assert [row[6] for row in from_yaml[2:]] == ['say "hi" \\n', "back\\"]
