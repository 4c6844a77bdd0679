"""The manual's procedures for a lost store, a lost control database and a lost Kafka."""

import signal
from contextlib import contextmanager
from random import Random

import psutil
import pytest

from loadbay.devstack.stack import Stack
from tests.accounts import AUDIT, TABLE, Accounts, counts, csv, eventually, numbered
from tests.chaos.live import CHANNELS
from tests.faults.traps import FrailFleet, Traps
from tests.fleet import Fleet, create_database
from tests.model.inventory import Inventory, as_csv, wrong_outcomes
from tests.topics import administer, consume
from tests.upgrade.procedures import shell, steps

SIX = numbered(6, "new")
QUICKLY = {"timeout-seconds": 0.1}
SETTINGS = {"LOADBAY_CHUNK_ROWS": "2", "LOADBAY_STORE_POOL_SIZE": "1"}


class TwoDatabases(FrailFleet):
    """`query` goes to the stores' database, which is another than the control schema's."""

    def __init__(self, folder, postgres_url, kafka_bootstrap):
        self.traps, self.folder, self._server = Traps(folder), folder, postgres_url
        servers = create_database(postgres_url), kafka_bootstrap
        super().__init__(folder / "home", self.traps, *servers, env=SETTINGS)
        self.store = {"sql": {"url-ref": f"file:{folder / 'stores'}"}}
        self.lose_stores()

    @property
    def database_url(self):
        return (self.folder / "stores").read_text()

    def lose_stores(self):
        (self.folder / "stores").write_text(create_database(self._server))

    def back_up_stores(self):
        shell(self, f"pg_dump --format=custom --file=stores.dump {self.database_url}")

    def restore_stores(self):
        self.lose_stores()
        shell(self, f"pg_restore --dbname={self.database_url} stores.dump")

    def accounts(self, **settings):
        return Accounts(self, self.folder, store=self.store, **settings)

    @contextmanager
    def half_written(self, accounts, rows):
        """A batch whose loader stands still after one chunk, until the block ends."""
        self.traps.arm("after-commit", signal.SIGSTOP)
        batch_id = accounts.start(rows)
        loader = psutil.Process(self.traps.victim("after-commit"))
        try:
            yield batch_id
        finally:
            loader.resume()


@pytest.fixture
def fleet(tmp_path, postgres_url, kafka_bootstrap):
    with TwoDatabases(tmp_path, postgres_url, kafka_bootstrap) as fleet:
        yield fleet.revive()


def written_twice(accounts):
    twice = f"SELECT count(*) - count(DISTINCT written) FROM {accounts.name}_audit"
    return accounts.fleet.query(twice)[0][0]


@pytest.mark.slow
@pytest.mark.parametrize("has_lineage", [True, False])
def test_a_restored_store_is_caught_up_in_every_write_mode(fleet, has_lineage):
    stop, catch_up, check = steps("A restored store")
    inventory = Inventory(CHANNELS, has_lineage, "check", store=fleet.store)
    inventory.install(fleet, fleet.folder, **QUICKLY)
    random, sent = Random(has_lineage), {}

    def send(channels):
        for channel in channels:
            file = inventory.random_file(random, channel, size=8, codes=6)
            sent[fleet.upload(inventory.channel(channel), as_csv(file)).json()["batchId"]] = file

    send(["kinds", *CHANNELS])
    fleet.back_up_stores()  # Wherever those have got to.
    send(random.sample(["kinds", *CHANNELS] * 3, 21))
    for batch_id in sent:
        fleet.wait(batch_id)
    fleet.stack.stop("loader")
    send(["plain", "snapshot", "delta"])

    shell(fleet, stop)
    fleet.restore_stores()
    assert "is lacking" in shell(fleet, catch_up)
    send(["amend"])

    tables = inventory.empty_tables()
    assert list(wrong_outcomes(fleet, inventory, tables, sent)) == []
    assert inventory.wrong_rows(fleet.query(inventory.select), tables) == []
    assert inventory.name in shell(fleet, check)


def test_catching_up_keeps_chunks_migrations_corrections_and_messages_right(fleet, kafka_bootstrap):
    stop, catch_up, _ = steps("A restored store")
    accounts = fleet.accounts(strategy="continue", migrations=[TABLE, AUDIT])
    total = {"group_by": ["state"], "cxl": "emit state = state\nemit records = count(*)"}
    accounts.more_stores = [{"name": (totals := f"{accounts.name}_totals")} | fleet.store]
    accounts.nodes = [
        {"type": "sink", "name": "tell", "input": "rows", "config": {"topic": accounts.name}},
        {"type": "aggregate", "name": "total", "input": "rows", "config": total},
        {
            "type": "sink",
            "name": "sum",
            "input": "total",
            "config": {"store": totals, "key": "state"},
        },
    ]
    whole = accounts.deploy().load([(9, "old")])
    with fleet.half_written(accounts, [*SIX, ("six", "new"), ("seven", "new")]) as halved:
        fleet.back_up_stores()
    first = accounts.corrected(fleet.wait(halved), {"row": 6, "field": "id", "value": "6"})
    second = accounts.corrected(first, {"row": 7, "field": "id", "value": "7"})
    accounts.migrations.append("ALTER TABLE {name} ADD note text DEFAULT 'migrated';")
    last = accounts.deploy().load([(0, "later")])
    tables = [f"SELECT * FROM {name} ORDER BY 1" for name in (accounts.name, totals)]
    before, messages = list(map(fleet.query, tables)), consume(kafka_bootstrap, accounts.name)
    assert "Stop every service" in fleet.cli("catch-up").stderr

    shell(fleet, stop)
    fleet.restore_stores()
    printed = shell(fleet, catch_up)

    lost = [halved, *(batch["batchId"] for batch in (first, second, last))]
    assert [line.split()[1] for line in printed.splitlines() if "lacking" in line] == lost
    statuses = [fleet.wait(batch_id)["status"] for batch_id in lost]
    assert statuses == ["loaded-with-errors", first["status"], "loaded", "loaded"]
    assert fleet.wait(whole["batchId"])["generations"] == whole["generations"]
    assert (list(map(fleet.query, tables)), written_twice(accounts)) == (before, 0)
    assert len(consume(kafka_bootstrap, accounts.name)) == len(messages)
    assert shell(fleet, "loadbay catch-up --preview") == "Batches to load again: 0\n"


@pytest.mark.slow
def test_a_batch_that_is_caught_up_looks_up_the_ids_that_rows_have_now(fleet):
    stop, catch_up, _ = steps("A restored store")
    serial = TABLE.format(name="{name}", more=", number serial")
    owners, orders = fleet.accounts(migrations=[serial]).deploy(), fleet.accounts()
    lookup = {"store": "owners", "match": {"id": "id"}, "fields": {"number": {"type": "int"}}}
    sink = {"store": f"{orders.name}_owned", "key": "id"}
    orders.more_stores = [
        {"name": "owners", "table": owners.name} | fleet.store,
        {"name": sink["store"]} | fleet.store,
    ]
    orders.nodes = [
        {"type": "lookup", "name": "owned", "input": "rows", "config": lookup},
        {"type": "sink", "name": "keep", "input": "owned", "config": sink},
    ]
    orders.deploy()
    fleet.back_up_stores()
    fleet.query(f"INSERT INTO {owners.name} (id, state) VALUES (0, 'by the application')")
    owners.load([(1, "new")])
    order = orders.load([(1, "new")])

    shell(fleet, stop)
    fleet.restore_stores()
    shell(fleet, catch_up)

    assert fleet.wait(order["batchId"])["status"] == "loaded"
    numbers = (f"SELECT number FROM {name}" for name in (owners.name, sink["store"]))
    assert [fleet.query(each)[0][0] for each in numbers] == [1, 1]


@pytest.mark.slow
def test_catching_up_names_what_no_upload_can_put_right(fleet):
    accounts, commanded, halved = fleet.accounts(), fleet.accounts(), fleet.accounts()
    accounts.store = fleet.store | {"history": True}
    undone = accounts.deploy().load(SIX)["batchId"]
    halved.deploy()
    fleet.back_up_stores()
    shell(fleet, f"loadbay undo {undone} --yes")
    (fleet.folder / "six.csv").write_bytes(csv(SIX))
    shell(fleet, f"loadbay run {commanded.write()} six.csv")
    with fleet.half_written(halved, SIX) as abandoned:
        fleet.query(f"ALTER TABLE {halved.name} ALTER id TYPE float8")
    assert fleet.wait(abandoned)["status"] == "failed"
    shell(fleet, f"loadbay abandon {abandoned} --yes")
    later = accounts.load([(0, "later")])["batchId"]
    shell(fleet, "loadbay down")
    fleet.restore_stores()

    refused = fleet.cli("catch-up")

    assert refused.returncode == 1
    assert [line.split(" ", 4)[4] for line in refused.stderr.splitlines()[:-1]] == [
        "was undone, and its rows are back.",
        "came by `loadbay run`, which keeps no file, and its rows may be gone.",
        "is abandoned, and rows that it had written are gone.",
    ]
    assert f"{later} on {accounts.name} is lacking" in shell(fleet, "loadbay catch-up --anyway")


def test_a_batch_whose_upload_is_lost_stays_loaded(fleet, kafka_bootstrap):
    accounts = fleet.accounts().deploy()
    fleet.back_up_stores()
    lost = accounts.load(SIX)["batchId"]
    shell(fleet, "loadbay down")
    uploads = fleet.env["LOADBAY_KAFKA_TOPIC_PREFIX"] + "uploads"
    administer(kafka_bootstrap, lambda admin: admin.delete_topics([uploads]))
    fleet.revive()
    kept = accounts.load([(0, "later")])["batchId"]
    shell(fleet, "loadbay down")
    fleet.restore_stores()

    refused = fleet.cli("catch-up")

    assert refused.returncode == 1
    assert f"{lost} on {accounts.name} is lacking, and its upload is no longer" in refused.stderr
    shell(fleet, "loadbay catch-up --anyway && loadbay up")
    assert [fleet.wait(batch_id)["status"] for batch_id in (lost, kept)] == ["loaded", "loaded"]
    assert accounts.rows() == [(0, "later")]


@pytest.mark.slow
def test_the_control_database_is_backed_up_and_restored(fleet, postgres_url):
    [back_up], [restore] = steps("Backing up"), steps("Restoring the control database")
    accounts = fleet.accounts(migrations=[TABLE, AUDIT], channel=QUICKLY, sink={"absent": "keep"})
    loaded = fleet.wait(accounts.deploy().upload(SIX, Idempotency_Key="first").json()["batchId"])
    with fleet.half_written(accounts, numbered(6, "unfinished")) as unfinished:
        shell(fleet, back_up)
    later = [[(0, "later"), (7, "later")], [(7, "last")]]
    forgotten = [accounts.load(rows)["batchId"] for rows in later]
    before = accounts.rows()

    fleet.env["LOADBAY_DATABASE_URL"] = create_database(postgres_url)
    assert unfinished in shell(fleet, restore)

    assert fleet.wait(unfinished)["counts"] == counts(6)
    assert (accounts.rows(), written_twice(accounts)) == (before, 0)
    assert fleet.wait(loaded["batchId"]) == loaded
    assert accounts.upload(SIX, Idempotency_Key="first").json()["batchId"] == loaded["batchId"]
    assert fleet.request("GET", f"/batches/{forgotten[0]}").status == 404
    assert [accounts.load(rows)["status"] for rows in later] == ["loaded", "loaded"]
    assert accounts.rows() == before


@pytest.mark.slow
def test_kafka_is_lost_altogether(tmp_path, postgres_url, kafka_bootstrap):
    restart, list_failed, abandon, upload = steps("Kafka lost altogether")
    doomed, files = Stack(tmp_path / "doomed"), [SIX, [(0, "later"), (7, "later")]]
    address = f"127.0.0.1:{doomed.start('kafka').ports['kafka']}"
    with Fleet(doomed.home), TwoDatabases(tmp_path, postgres_url, address) as fleet:
        accounts = fleet.revive().accounts(channel=QUICKLY, sink={"absent": "keep"}).deploy()
        loaded = accounts.load([(9, "old")])
        with fleet.half_written(accounts, files[0]) as first:
            lost = [first, accounts.start(files[1])]
            doomed.down(wipe=True)

        fleet.env["LOADBAY_KAFKA_BOOTSTRAP"] = kafka_bootstrap
        shell(fleet, restart)
        eventually(lambda: all(batch["finishedAt"] for batch in accounts.batches()))
        failed = shell(fleet, list_failed)
        for batch_id in lost:
            assert batch_id in failed
            shell(fleet, abandon, ID=batch_id)
        for rows in files:
            (tmp_path / "again.csv").write_bytes(csv(rows))
            shell(fleet, upload, CHANNEL=accounts.name, FILE="again.csv")

        assert accounts.rows() == [(0, "later"), *SIX[1:], (7, "later"), (9, "old")]
        assert fleet.wait(loaded["batchId"])["counts"] == loaded["counts"]
        assert fleet.request("POST", f"/batches/{loaded['batchId']}/replay").status == 409
