"""A key reaches its own channel and nothing else, and what users send stays text."""

import csv
import io

import pytest

from tests.accounts import Accounts, eventually
from tests.accounts import csv as rows_as_csv
from tests.fleet import CDR_KEY, request
from tests.forms import form

OTHER_KEY = "key-of-another-partner"


@pytest.fixture(scope="module")
def other(fleet, tmp_path_factory):
    folder = tmp_path_factory.mktemp("other")
    (folder / "key").write_text(OTHER_KEY + "\n")
    (folder / "next-key").write_text("its-next-key")
    keys = [f"file:{folder / 'key'}", f"file:{folder / 'next-key'}"]
    channel = {"auth": {"apikey": {"value": keys}}}
    return Accounts(fleet, folder, strategy="continue", channel=channel).deploy()


def upload(other, *arguments):
    return other.fleet.wait(other.upload(*arguments, key=OTHER_KEY).json()["batchId"])


def test_a_key_reaches_nothing_of_another_channel(fleet, other):
    batch_id = upload(other, [(1, "new"), ("x", "bad")])["batchId"]
    mine, theirs = {"X-Api-Key": CDR_KEY}, {"X-Api-Key": OTHER_KEY}

    assert other.upload([(1, "new")], key=CDR_KEY).status == 401
    for part in ("", "/issues", "/dead-letters", "/rows/0"):
        path = f"/batches/{batch_id}{part}"
        statuses = [fleet.request("GET", path, None, key).status for key in (theirs, mine, {})]
        assert statuses == [200, 404, 401]
    for path in ("/batches?limit=1000", f"/batches?channel={other.name}", "/channels"):
        assert other.name in fleet.request("GET", path, None, theirs).text
        assert other.name not in fleet.request("GET", path, None, mine).text
        assert (
            other.name not in fleet.request("GET", path, None, mine | {"Accept": "text/csv"}).text
        )


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("POST", "/channels/{}", 401),
        ("POST", "/channels/{}/cancel", 404),
        ("POST", "/channels/{}/webhooks/retry", 403),
        ("GET", "/channels/{}", 404),
        ("GET", "/channels/{}/template", 404),
        ("GET", "/packages/{}", 403),
        ("GET", "/batches?channel={}", 200),
    ],
)
def test_a_key_cannot_tell_whether_another_channel_exists(fleet, other, method, path, status):
    headers = {"X-Api-Key": CDR_KEY, "Idempotency-Key": "one"}

    real, unknown = (
        fleet.request(method, path.format(name), None, headers) for name in (other.name, "unknown")
    )

    assert (real.status, real.body) == (unknown.status, unknown.body)
    assert real.status == status


def test_a_package_that_takes_over_a_channel_does_not_get_its_batches(accounts, tmp_path):
    fleet, name = accounts.fleet, accounts.name
    path = f"/batches/{accounts.deploy().load([(1, 'new')])['batchId']}"
    accounts.channel, accounts.pipeline = {"name": f"{name}_old"}, {"channel": f"{name}_old"}
    accounts.deploy()

    Accounts(fleet, tmp_path, channel={"name": name}, pipeline={"channel": name}).deploy()

    key = {"X-Api-Key": CDR_KEY}
    assert (fleet.request("GET", path, None, key).status, fleet.request("GET", path).status) == (
        404,
        200,
    )
    assert fleet.request("GET", f"/batches?channel={name}", None, key).json()["items"] == []


def test_a_channels_key_may_do_no_admin_action(fleet, other):
    batch = f"/batches/{upload(other, [(1, 'new')])['batchId']}"
    actions = [("GET", "/deployments"), ("POST", "/deployments")]
    actions += [("POST", f"{batch}/retry"), ("POST", f"{batch}/replay")]

    for method, path in actions:
        assert fleet.request(method, path, b"", {"X-Api-Key": OTHER_KEY}).status == 403
        assert fleet.request(method, path, b"", {}).status == 401


def test_a_key_is_rotated_without_a_restart(other):
    assert other.upload([(1, "new")], key="its-next-key").status == 202

    (other.folder / "next-key").write_text("a-third-key")

    eventually(lambda: other.upload([(1, "new")], key="a-third-key").status == 202)
    assert other.upload([(1, "new")], key="its-next-key").status == 401


def test_cells_and_file_names_stay_text(fleet, other):
    sql = f"'); DROP TABLE {other.name}; --"
    content = rows_as_csv([(50, sql), ("=1+1", "@SUM(A1)"), (51, "nul\0")])

    batch = upload(other, *form({"../../=cmd.csv": content}))

    assert batch["documents"][0]["name"] == "=cmd.csv"
    assert (50, sql) in other.rows()
    for report in ("issues", "dead-letters"):
        headers = {"X-Api-Key": OTHER_KEY, "Accept": "text/csv"}
        answer = fleet.request("GET", f"/batches/{batch['batchId']}/{report}", None, headers)
        cells = [cell for row in csv.reader(io.StringIO(answer.text)) for cell in row]
        assert {"'=1+1", "'=cmd.csv"} <= set(cells)
        assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)


def test_logs_and_metrics_hold_no_secret_and_no_cell(fleet, other):
    batch = upload(other, [(60, "cell-in-confidence"), ("cell-in-confidence", "new")])
    other.upload([(1, "new")], key="mistyped-in-confidence")

    eventually(lambda: f'"batch": "{batch["batchId"]}"' in fleet.log("orchestrator"))
    password = fleet.database_url.split(":")[2].partition("@")[0]
    for process in fleet.processes():
        told = fleet.log(process.label) + request(process.metrics_url, "GET", "/metrics").text
        for private in ("in-confidence", OTHER_KEY, CDR_KEY, fleet.admin_key, password):
            assert private not in told
