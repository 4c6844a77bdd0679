"""Deployments go live, are refused and roll back, all without a restart."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

from loadbay.packages.archive import seal
from tests.accounts import TABLE, Accounts, counts, eventually, numbered
from tests.fleet import create_database, query

WITH_NOTE = [
    {"name": "id", "type": "int"},
    {"name": "state", "type": "string"},
    {"name": "note", "type": "string", "optional": True},
]


def codes(answer):
    return answer.status, [finding["code"] for finding in answer.json()["findings"]]


def states(accounts):
    listed = accounts.fleet.request("GET", "/deployments?limit=1000").json()["items"]
    return [item["state"] for item in listed if item["package"] == accounts.name]


def test_a_redeployment_under_continuous_uploads_loses_and_fails_none(accounts):
    accounts.migrations = [TABLE]
    before, stopping, numbers = (
        accounts.deploy().deployment_id,
        threading.Event(),
        itertools.count(),
    )

    def keep_uploading(size):
        started = []
        while not stopping.is_set():
            started.append((accounts.start(numbered(size, "new", next(numbers) * 10**6)), size))
        return started

    with ThreadPoolExecutor(3) as threads:
        uploaders = [threads.submit(keep_uploading, size) for size in (3, 300, 30_000)]
        eventually(
            lambda: accounts.fleet.query(f"SELECT FROM {accounts.name} OFFSET 30000 LIMIT 1")
        )
        # The older deployment cannot write to the table once this has run.
        accounts.migrations.append("ALTER TABLE {name} RENAME state TO phase;")
        accounts.store = {"columns": {"state": "phase"}}
        try:
            after = accounts.deploy().deployment_id
            last = accounts.start(numbered(1, "new", -1))
        finally:
            stopping.set()

    started = [(last, 1), *itertools.chain(*(uploader.result() for uploader in uploaders))]
    batches = [accounts.fleet.wait(batch_id) for batch_id, _ in started]
    assert [batch["counts"] for batch in batches] == [counts(size) for _, size in started]
    assert {batch["deploymentId"] for batch in batches} == {before, after}
    ((stored,),) = accounts.fleet.query(f"SELECT count(phase) FROM {accounts.name}")
    assert stored == sum(size for _, size in started)


def test_deploying_an_earlier_archive_rolls_back(accounts):
    first = accounts.deploy().deployment_id
    accounts.source = {"schema": WITH_NOTE}
    assert accounts.deploy().load(b"id,state,note\n1,new,hello\n")["warnings"] == []

    accounts.source = {}
    batch = accounts.deploy().load([(1, "paid")])

    assert batch["deploymentId"] == first
    assert states(accounts) == ["active", "replaced", "replaced"]
    (row,) = accounts.fleet.query(f"SELECT state, note FROM {accounts.name}")
    assert tuple(row) == ("paid", "hello")


def test_a_refused_deployment_leaves_the_running_one_serving(accounts):
    accounts.migrations = [TABLE]
    running = accounts.deploy().deployment_id

    accounts.migrations = [TABLE, "ALTER TABLE {name} ADD x int; SELECT 1 / 0;"]
    failing = accounts.try_deploy()
    accounts.migrations[0] += " -- edited"
    edited = accounts.try_deploy()
    accounts.strategy = "carry_on"
    misspelt = accounts.try_deploy()

    assert (failing.status, edited.status, misspelt.status) == (409, 409, 400)
    assert "division by zero" in failing.json()["detail"]
    assert "V001__step.sql" in edited.json()["detail"]
    assert states(accounts) == ["refused", "refused", "refused", "active"]
    batch = accounts.load([(1, "new")])
    assert (batch["status"], batch["deploymentId"]) == ("loaded", running)


def test_two_packages_cannot_claim_one_channel(accounts):
    accounts.channel, accounts.pipeline = {"name": "cdr-upload"}, {"channel": "cdr-upload"}

    assert accounts.try_deploy().json()["detail"] == (
        "channels.yaml:1:1: E702 The channel 'cdr-upload' belongs to the package 'call-log'."
    )


def test_a_key_that_does_not_resolve_refuses_the_deployment(accounts):
    accounts.channel = {"auth": {"apikey": {"value": "env:NOT_SET_ANYWHERE"}}}

    assert accounts.try_deploy().json()["detail"] == (
        "channels.yaml:1:1: E701 The secret 'env:NOT_SET_ANYWHERE' has no value: "
        "the environment variable NOT_SET_ANYWHERE is not set."
    )


def test_an_archive_in_the_watched_directory_goes_live(accounts):
    archive = seal(accounts.write())

    (accounts.fleet.home / "deployments" / archive.file_name).write_bytes(archive.data)

    eventually(lambda: states(accounts) == ["active"])
    assert accounts.load([(1, "new")])["deploymentId"] == archive.id


def elsewhere(folder, url):
    (folder / "url").write_text(url)
    return {"sql": {"url-ref": f"file:{folder / 'url'}"}}


def with_a_copy(accounts, store):
    accounts.more_stores = [{"name": f"{accounts.name}_copy"} | store]
    sink = {"store": f"{accounts.name}_copy", "key": ["id"]}
    accounts.nodes = [{"type": "sink", "name": "copy", "input": "rows", "config": sink}]


def test_a_store_that_is_down_holds_up_only_its_own_channel(accounts, postgres_url, tmp_path):
    fleet, url = accounts.fleet, create_database(postgres_url)
    database = url.rpartition("/")[2]
    query(postgres_url, f"ALTER DATABASE {database} CONNECTION LIMIT 0")
    query(postgres_url, f"CREATE ROLE {database} LOGIN PASSWORD 'secret'")
    query(postgres_url, f"ALTER DATABASE {database} OWNER TO {database}")
    accounts.store = elsewhere(tmp_path, f"postgresql://{database}:secret@{url.partition('@')[2]}")

    waiting = accounts.deploy().start(numbered(60_000, "new"))

    down = {"name": f"store:{accounts.name}", "status": "DOWN"}
    eventually(lambda: down in fleet.request("GET", "/health/ready").json()["checks"])
    assert fleet.request("GET", "/health/ready").status == 200
    assert Accounts(fleet, tmp_path).deploy().load([(1, "new")])["status"] == "loaded"
    assert fleet.request("GET", f"/batches/{waiting}").json()["status"] == "loading"
    *_, reason = fleet.cli("batches", waiting).stdout.splitlines()
    assert reason.startswith(f"The store '{accounts.name}' is down.") and "connections" in reason
    query(postgres_url, f"ALTER DATABASE {database} CONNECTION LIMIT -1")
    assert fleet.wait(waiting)["counts"] == counts(60_000)
    assert query(url, f"SELECT count(*) FROM {accounts.name}")[0][0] == 60_000


def test_two_references_may_lead_to_one_database(accounts, tmp_path):
    with_a_copy(accounts, elsewhere(tmp_path, accounts.fleet.database_url))

    assert accounts.deploy().load([(1, "new")])["counts"] == counts(1, written=2)


def test_an_atomic_load_cannot_span_databases(accounts, postgres_url, tmp_path):
    with_a_copy(accounts, elsewhere(tmp_path, create_database(postgres_url)))

    answer = accounts.with_check().try_deploy()

    assert codes(answer) == (409, ["E703"])
    assert answer.json()["findings"][0]["message"] == (
        f"The store '{accounts.name}' must be loaded in one transaction, "
        f"but the channel '{accounts.name}' writes to another database too."
    )
    assert accounts.fleet.query("SELECT to_regclass($1)", accounts.name)[0][0] is None
