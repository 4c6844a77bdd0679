"""`upload`, `batches` and `run`, and their exit statuses."""

import json
import shutil

import pytest

from tests.accounts import counts, csv
from tests.fleet import CALL_LOG, EXAMPLES, Fleet, query
from tests.packages.editing import loadbay

CLOSED_PORT = 1


def test_upload_follows_several_files_to_the_end(accounts, tmp_path):
    files = [tmp_path / 'a "quoted" name.csv', tmp_path / "é.csv"]
    for key, path in enumerate(files):
        path.write_bytes(csv([(key, "new")]))

    done = accounts.fleet.cli("upload", accounts.deploy().name, *files, "--json")

    batch = json.loads(done.stdout)
    assert (done.returncode, batch["status"], batch["counts"]) == (0, "loaded", counts(2))
    assert [document["name"] for document in batch["documents"]] == [path.name for path in files]
    assert batch["batchId"] in accounts.fleet.cli("batches", "--channel", accounts.name).stdout
    assert "2 written" in accounts.fleet.cli("batches", batch["batchId"]).stdout


def test_upload_shows_the_issues_of_a_rejected_file(fleet):
    done = fleet.cli("upload", "cdr-upload", CALL_LOG / "sample/call-logs-with-a-bad-row.csv")

    assert done.returncode == 1
    assert all(text in done.stdout for text in ("rejected", "msisdn", "yesterday", "sideways"))


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["batches", "--key", "wrong"], 1, "valid key"),
        (["batches", "--url", f"http://127.0.0.1:{CLOSED_PORT}"], 2, "Give a key"),
        (["batches", "--url", f"http://127.0.0.1:{CLOSED_PORT}", "--key", "k"], 3, "Cannot reach"),
        (["upload", "nowhere", CALL_LOG / "sample/call-logs.csv"], 1, "no such"),
        (["upload", "cdr-upload", "missing.csv"], 2, "missing.csv"),
    ],
)
def test_exit_statuses(fleet, arguments, status, message):
    done = fleet.cli(*arguments)

    assert done.returncode == status
    assert message in done.stderr


def test_run_expands_globs_and_needs_no_broker(database_url, tmp_path):
    folder = shutil.copytree(EXAMPLES / "payments/sample", tmp_path / "in")

    done = Fleet(tmp_path, database_url).cli("run", EXAMPLES / "payments", "--json", cwd=folder)

    batch = json.loads(done.stdout)
    assert (done.returncode, batch["counts"]) == (0, counts(9, accepted=5, written=9))
    assert query(database_url, "SELECT sum(amount) FROM payment")[0][0] == 180


def test_run_takes_its_place_among_the_fleets_batches(accounts, tmp_path):
    accounts.deploy().load([(1, "uploaded"), (2, "uploaded")])
    (tmp_path / "good.csv").write_bytes(csv([(1, "run")]))
    (tmp_path / "bad.csv").write_bytes(csv([(2, "run"), ("x", "run")]))

    good, bad = (
        accounts.fleet.cli("run", accounts.write(), tmp_path / name, "--json")
        for name in ("good.csv", "bad.csv")
    )

    assert (good.returncode, bad.returncode) == (0, 1)
    assert accounts.rows() == [(1, "run"), (2, "uploaded")]
    batch_id = json.loads(good.stdout)["batchId"]
    assert accounts.fleet.cli("lineage", batch_id, 0).stdout == "good.csv:2\n"
    assert accounts.fleet.request("POST", f"/batches/{batch_id}/replay").status == 409


def test_run_says_when_the_database_is_unreachable(tmp_path):
    nowhere = Fleet(tmp_path, f"postgresql://loadbay@127.0.0.1:{CLOSED_PORT}/loadbay")

    assert nowhere.cli("run", CALL_LOG, CALL_LOG / "sample/call-logs.csv").returncode == 3


@pytest.fixture
def local(database_url, monkeypatch):
    """Commands in this process use the test's own database."""
    monkeypatch.setenv("LOADBAY_DATABASE_URL", database_url)


def test_run_lifts_max_removed_only_when_it_is_asked_to(local, database_url):
    shop = EXAMPLES / "shop"
    loadbay("sql", "-", input=(shop / "schema.sql").read_text())
    run = "run", shop, "--channel", "north-customers"
    loadbay(*run, shop / "sample/north-monday.csv")

    refused, allowed = (
        loadbay(*run, shop / "sample/north-cut-short.csv", *option)
        for option in ([], ["--allow-removals"])
    )

    assert (refused.exit_code, allowed.exit_code) == (1, 0)
    active = query(database_url, "SELECT code FROM shop.customers WHERE active")
    assert [tuple(row) for row in active] == [("C1",)]


def test_sql_prints_values_as_they_are_stored(local):
    values = r"10000::numeric a, 0.00000000 b, true c, null d, date '2026-01-31' e, E'\033[b]' f"

    assert loadbay("sql", f"SELECT {values}").stdout.splitlines() == [
        "a      b           c     d  e           f",
        r"10000  0.00000000  true     2026-01-31  \x1b[b]",
    ]


def test_sql_changes_every_row_and_shows_the_first(local, database_url):
    assert loadbay("sql", "CREATE TABLE item (id int)").stdout == ""
    assert loadbay("sql", "SELECT * FROM item").stdout == "id\n"

    done = loadbay("sql", "INSERT INTO item SELECT generate_series(1, 5000) RETURNING id")

    assert done.stdout.splitlines()[-2:] == ["1000", "Only the first 1,000 rows are shown."]
    assert query(database_url, "SELECT count(*) FROM item")[0][0] == 5000


def test_sql_tells_a_wrong_statement_from_a_database_that_is_down(local, monkeypatch):
    wrong = loadbay("sql", "SELECT * FROM nothing")
    monkeypatch.setenv("LOADBAY_DATABASE_URL", f"postgresql://loadbay@127.0.0.1:{CLOSED_PORT}/x")

    assert (wrong.exit_code, wrong.stderr) == (1, 'relation "nothing" does not exist\n')
    assert loadbay("sql", "SELECT 1").exit_code == 3
