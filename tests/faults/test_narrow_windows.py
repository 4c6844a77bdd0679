"""A process dies, or stands still, at exactly the worst moment."""

import os
import signal
from contextlib import suppress

import pytest

from loadbay.devstack.home import StackError
from tests.accounts import AUDIT, TABLE, counts, csv, eventually, numbered
from tests.faults.traps import crash, revive_victim
from tests.topics import administer, consume, produce

SIX = numbered(6, "new")


@pytest.mark.parametrize("trap", ["before-commit", "after-commit"])
def test_a_loader_killed_around_a_commit_applies_each_chunk_once(accounts, traps, trap):
    accounts.strategy = "continue"
    accounts.with_check().migrations.append(AUDIT)
    rows = [(0, "refused"), *SIX[1:]]
    accounts.deploy()

    batch_id = crash(accounts, traps, trap, lambda: accounts.start(rows))

    batch = accounts.fleet.wait(batch_id)
    assert (batch["counts"], batch["deadLetterCount"]) == (counts(6, dead_lettered=1), 1)
    assert accounts.rows() == SIX[1:]
    assert accounts.fleet.query(f"SELECT count(*) FROM {accounts.name}_audit")[0][0] == 5


@pytest.mark.parametrize("lineage", [True, False])
def test_a_loader_killed_during_a_large_load_leaves_exact_rows(accounts, traps, lineage):
    fleet, rows = accounts.fleet, numbered(300_000, "new")
    accounts.store = {"lineage": lineage}
    accounts.deploy()
    with fleet.setting(LOADBAY_CHUNK_ROWS="10000"):
        batch_id = crash(accounts, traps, "after-commit", lambda: accounts.start(rows))

        assert fleet.wait(batch_id)["counts"] == counts(300_000)
    assert accounts.rows() == rows


@pytest.mark.slow
def test_going_from_one_loader_to_four_and_back_changes_no_count(accounts):
    slow = AUDIT.replace("RETURN NULL;", "PERFORM pg_sleep(0.01) FROM {name}_brake; RETURN NULL;")
    accounts.strategy, accounts.migrations = (
        "continue",
        [TABLE, "CREATE TABLE {name}_brake ();" + slow],
    )
    fleet, rows = accounts.deploy().fleet, numbered(4000, "new")
    fleet.query(f"INSERT INTO {accounts.name}_brake DEFAULT VALUES")
    with fleet.setting(LOADBAY_CHUNK_ROWS="20"):
        batch_id = accounts.start(rows)
        for loaders in (4, 1):
            before = len(eventually(accounts.rows))
            fleet.revive({"loader": loaders})
            eventually(lambda before=before: len(accounts.rows()) > before)
        fleet.query(f"DELETE FROM {accounts.name}_brake")

        assert fleet.wait(batch_id)["counts"] == counts(4000)
    assert accounts.rows() == rows
    assert fleet.query(f"SELECT count(*) FROM {accounts.name}_audit")[0][0] == 4000


def test_an_orchestrator_killed_between_the_verdict_and_the_release(accounts, traps):
    accounts.deploy()

    batch_id = crash(accounts, traps, "before-release", lambda: accounts.start(SIX))

    assert accounts.fleet.wait(batch_id)["counts"] == counts(6)
    assert accounts.rows() == SIX


def test_a_chunk_size_changed_between_a_crash_and_its_retry(accounts, traps):
    fleet = accounts.deploy().fleet
    traps.arm("while-releasing")
    batch_id = accounts.start(SIX)
    traps.victim("while-releasing")

    with fleet.setting(LOADBAY_CHUNK_ROWS="5"):
        assert fleet.wait(batch_id)["counts"] == counts(6)

    assert (
        fleet.query("SELECT count(*) FROM loadbay.ledger WHERE batch_id = $1", batch_id)[0][0] == 3
    )
    assert accounts.rows() == SIX


def test_a_paused_loader_that_wakes_after_its_successor_changes_nothing(accounts, traps):
    fleet = accounts.deploy().fleet
    traps.arm("before-write", signal.SIGSTOP)
    first = accounts.start([(8, "open")])
    sleeper = traps.victim("before-write")
    second = accounts.start([(8, "closed")])
    try:
        fleet.start("loader-2")
        batches = [fleet.wait(batch_id) for batch_id in (first, second)]
    finally:
        os.kill(sleeper, signal.SIGCONT)
    fleet.stack.stop("loader-2")

    assert accounts.load([(9, "open")])["counts"] == counts(1)
    assert accounts.rows() == [(8, "closed"), (9, "open")]
    assert [fleet.wait(batch_id) for batch_id in (first, second)] == batches


def test_a_stalled_older_batch_is_superseded_and_counted_once(accounts, traps):
    fleet = accounts.deploy().fleet
    fleet.stack.stop("loader")
    older = accounts.start([(8, "open")])
    (accounts.folder / "newer.csv").write_bytes(csv([(8, "closed")]))
    assert fleet.cli("run", accounts.write(), accounts.folder / "newer.csv").returncode == 0

    traps.arm("after-commit")
    with suppress(StackError):  # It may die before it is seen to be ready.
        fleet.start("loader")
    revive_victim(fleet, traps, "after-commit")

    assert fleet.wait(older)["counts"] == counts(1, superseded=1)
    assert accounts.rows() == [(8, "closed")]


def test_a_column_altered_during_a_load_fails_the_batch_until_it_is_retried(accounts, traps):
    fleet = accounts.deploy().fleet
    traps.arm("after-commit", signal.SIGSTOP)
    batch_id = accounts.start(SIX)
    loader = traps.victim("after-commit")
    fleet.query(f"ALTER TABLE {accounts.name} ALTER id TYPE float8")
    os.kill(loader, signal.SIGCONT)

    failed = fleet.wait(batch_id)

    assert failed["status"] == "failed"
    assert "no longer fits" in failed["error"]
    assert len(accounts.rows()) == failed["counts"]["written"] == 2
    assert set(accounts.rows()) < set(SIX)
    fleet.query(f"ALTER TABLE {accounts.name} ALTER id TYPE bigint")
    assert fleet.cli("retry", batch_id).returncode == 0
    assert fleet.wait(batch_id)["counts"] == counts(6)
    assert accounts.rows() == SIX
    assert fleet.request("POST", f"/batches/{batch_id}/retry").status == 409


def test_a_message_that_is_delivered_again_is_not_a_new_batch(accounts, traps, kafka_bootstrap):
    accounts.channel = {"transport": "kafka", "topic": accounts.name}
    accounts.deploy()
    eventually(lambda: accounts.name in administer(kafka_bootstrap, lambda it: it.list_topics()))

    def send(rows):
        produce(kafka_bootstrap, accounts.name, csv(rows), partition=0)

    crash(accounts, traps, "after-seal", lambda: send(SIX))
    send([(6, "new")])

    eventually(lambda: len(accounts.rows()) == 7)
    assert len(accounts.sealed_batches()) == 2


@pytest.mark.parametrize(("idempotent", "status"), [(True, "loaded"), (False, "failed")])
def test_sending_resumes_by_itself_only_if_it_is_idempotent(
    accounts, traps, kafka_bootstrap, idempotent, status
):
    accounts.pipeline = {"idempotent": idempotent}
    send = {"topic": accounts.name}
    accounts.nodes = [{"type": "sink", "name": "tell", "input": "rows", "config": send}]
    fleet = accounts.deploy().fleet

    batch_id = crash(accounts, traps, "while-sending", lambda: accounts.start(SIX))

    assert fleet.wait(batch_id)["status"] == status
    fleet.request("POST", f"/batches/{batch_id}/retry")
    assert fleet.wait(batch_id)["counts"] == counts(6, written=12)
    assert len({record.headers for record in consume(kafka_bootstrap, accounts.name)}) == 6


@pytest.mark.slow
def test_every_service_stops_cleanly_on_sigterm(accounts):
    fleet = accounts.deploy().fleet
    rows = numbered(600, "new")
    batch_id, running = accounts.start(rows), fleet.processes()

    for process in running:
        os.kill(process.pid, signal.SIGTERM)

    eventually(lambda: not fleet.processes())
    assert all('"stopped"' in fleet.log(process.label).splitlines()[-1] for process in running)
    fleet.revive()
    assert fleet.wait(batch_id)["counts"] == counts(600)
    assert accounts.rows() == rows
