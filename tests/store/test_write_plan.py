"""Which units are staged, in what order sinks are written, and what that asks of the loaders."""

from dataclasses import replace

import pytest

from loadbay.batch.activation import activate_stores
from loadbay.batch.write_plan import WritePlan, targets_by_database
from loadbay.errors import Failure
from loadbay.packages.compile import load_package
from loadbay.store.writes import Apply, Chunk
from tests.accounts import numbered
from tests.store.harness import fates, new_unit
from tests.store.packages import judged, load, write_package

CHECK = "ALTER TABLE a ADD CHECK (state <> 'bad')"
NO_LINEAGE = "ALTER TABLE a DROP _row"
ELSEWHERE = {"sql": {"url-ref": "env:OTHER_URL"}}
GENERATED = "GENERATED ALWAYS AS (lower(state)) STORED"
TRIGGER = """
CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER keep BEFORE INSERT ON a FOR EACH ROW EXECUTE FUNCTION keep()"""
PARTITIONED = """
ALTER TABLE a RENAME TO part;
CREATE TABLE a (LIKE part INCLUDING ALL) PARTITION BY RANGE (id);
ALTER TABLE a ATTACH PARTITION part DEFAULT"""


@pytest.fixture
def deploy(db, databases, store_url, monkeypatch):
    monkeypatch.setenv("OTHER_URL", store_url)

    async def deploy(*arguments, then="SELECT", **options):
        package = load_package(write_package(db.folder, *arguments, **options))
        used = {store.database for store in package.stores.values()}
        await activate_stores(databases, package, used)
        await db.pool.execute(then)
        return package.channels["in"]

    return deploy


async def plan_of(databases, channel, units=()):
    traits = [await databases.traits(targets) for targets in targets_by_database(channel)]
    return WritePlan(channel, traits, {replace(new_unit(), scope=u.scope): u for u in units})


@pytest.mark.parametrize(
    ("strategy", "store", "sink", "change", "row_count", "is_staged"),
    [
        ("fail_fast", {}, {}, "SELECT", 3, False),
        ("fail_fast", {}, {}, CHECK, 3, True),
        ("fail_fast", {}, {}, CHECK, 2, False),
        ("fail_fast", {}, {}, CHECK, 0, False),
        ("fail_fast", {}, {"mode": "insert"}, "SELECT", 3, True),
        ("fail_fast", {"commit": "batch"}, {}, "SELECT", 3, True),
        ("continue", {}, {"mode": "insert"}, CHECK, 3, False),
        ("continue", {"sql": {"commit": "batch"}}, {}, "SELECT", 3, True),
        ("continue", {}, {"mode": "upsert", "absent": "keep"}, "SELECT", 3, True),
        ("continue", {}, {}, CHECK, 3, False),
        ("continue", {}, {}, "ALTER TABLE a ADD UNIQUE (state)", 3, True),
        ("continue", {}, {}, "ALTER TABLE a ADD slug text UNIQUE", 3, False),
        ("continue", {}, {}, f"ALTER TABLE a ADD slug text UNIQUE {GENERATED}", 3, True),
        ("continue", {}, {}, f"ALTER TABLE a ADD slug text UNIQUE; {TRIGGER}", 3, True),
        ("continue", {}, {}, f"ALTER TABLE a ADD n serial UNIQUE; {TRIGGER}", 3, False),
        ("continue", {}, {}, PARTITIONED, 3, False),
        ("continue", {}, {}, f"{PARTITIONED}; ALTER TABLE part ADD UNIQUE (state)", 3, True),
        (
            "continue",
            {},
            {},
            f"{PARTITIONED}; ALTER TABLE part ADD EXCLUDE (state WITH =)",
            3,
            True,
        ),
        (
            "continue",
            {},
            {},
            f"{PARTITIONED}; ALTER TABLE part ADD FOREIGN KEY (id) REFERENCES a",
            3,
            True,
        ),
        ("continue", {}, {}, "ALTER TABLE a ADD parent bigint REFERENCES a", 3, True),
        ("fail_fast", {}, {}, NO_LINEAGE, 3, False),
        ("fail_fast", {}, {"unchanged": "skip"}, "SELECT", 3, False),
        ("continue", {}, {}, f"{NO_LINEAGE}; {CHECK}", 3, False),
        ("continue", {}, {}, f"{NO_LINEAGE}, ADD n serial", 3, True),
        ("fail_fast", {}, {}, f"{NO_LINEAGE}, DROP state", 3, True),
        ("fail_fast", {}, {}, "ALTER TABLE a ALTER state TYPE varchar(3)", 3, False),
        ("fail_fast", {}, {}, "ALTER TABLE a ALTER state TYPE varchar(2)", 3, True),
        ("fail_fast", {}, {}, "ALTER TABLE a ALTER state TYPE uuid USING NULL", 3, True),
    ],
)
async def test_a_unit_is_staged_only_where_it_must_be(
    databases, deploy, strategy, store, sink, change, row_count, is_staged
):
    channel = await deploy({"a": store}, {"a": sink}, strategy, then=change)
    with judged(channel, numbered(row_count, "new")) as verdict:
        plan = await plan_of(databases, channel, verdict.units)
        assert plan.is_staged(*plan.units) == is_staged


@pytest.mark.parametrize(("last", "is_distinct"), [(9, True), (1, False)])
async def test_a_repeated_key_keeps_a_batch_in_order(databases, deploy, last, is_distinct):
    channel = await deploy({"a": {}}, then=NO_LINEAGE)
    with judged(channel, [(1, "a"), (2, "b"), (last, "c")]) as verdict:
        plan = await plan_of(databases, channel, verdict.units)
        assert (plan.is_vetted, plan.is_staged(*plan.units)) == (
            is_distinct,
            not is_distinct,
        )


@pytest.mark.parametrize(
    ("references", "waves"),
    [
        ([], ["abc"]),
        (["ab", "bc"], ["c", "b", "a"]),
        (["ac", "bb"], ["bc", "a"]),
        (["ab", "bc", "cb"], ["b", "ac"]),
    ],
)
async def test_parents_come_before_children(databases, deploy, references, waves):
    keys = (f"ALTER TABLE {a} ADD FOREIGN KEY (id) REFERENCES {b};" for a, b in references)
    channel = await deploy({name: {} for name in "abc"}, then="".join(keys) + "SELECT")
    plan = await plan_of(databases, channel)
    assert ["".join(wave) for wave in plan.waves()] == waves


async def test_sinks_of_one_table_take_turns(databases, deploy):
    channel = await deploy({"a": {}, "b": {}}, {"x": {"store": "a"}, "b": {}, "y": {"store": "a"}})
    assert list(map(set, (await plan_of(databases, channel)).waves())) == [{"x", "b"}, {"y"}]


async def test_a_table_that_has_begun_to_refuse_fails_a_batch_of_two_databases(
    db, databases, deploy
):
    channel = await deploy({"a": {}, "b": ELSEWHERE}, then=CHECK)
    with pytest.raises(Failure, match="The store 'a' must be loaded in one transaction"):
        await load(databases, channel, numbered(3, "new"))
    assert await db.rows("id", "a") == await db.rows("id", "b") == []


@pytest.mark.parametrize(
    ("row_count", "kinds"), [(0, []), (2, [Chunk]), (3, [Chunk, Chunk, Apply])]
)
async def test_one_chunk_costs_one_request(databases, deploy, row_count, kinds):
    channel = await deploy({"a": {"commit": "batch"}}, then=CHECK)
    counts, requests = await load(databases, channel, numbered(row_count, "new"))
    assert (counts.written, list(map(type, requests))) == (row_count, kinds)


async def test_two_references_to_one_database_are_both_applied(db, databases, deploy):
    channel = await deploy({"a": {"commit": "batch"}, "b": ELSEWHERE}, None, "continue", then=CHECK)
    rows, batch_id = [(1, "new"), (2, "bad"), (3, "new")], new_unit().batch_id

    counts, _ = await load(databases, channel, rows, batch_id)

    assert (counts.entries, *fates(counts)) == (6, 5, 0, 1)
    assert [counts.stores[name]["written"] for name in "ab"] == [2, 3]
    assert await db.rows("id, state", "a") == rows[::2]
    assert await db.rows("id, state", "b") == rows
    assert await databases.committed(channel.targets.values(), batch_id, 0) == counts


@pytest.mark.parametrize(("first", "second"), [("SELECT", CHECK), (CHECK, "SELECT")])
async def test_a_batch_is_counted_once_though_its_plan_changes(
    db, databases, deploy, first, second
):
    channel, batch_id = await deploy({"a": {}}), new_unit().batch_id
    for change in (first, second):
        await db.pool.execute(f"ALTER TABLE a DROP CONSTRAINT IF EXISTS a_state_check; {change}")
        counts, _ = await load(databases, channel, numbered(5, "new"), batch_id)
        assert fates(counts) == (5, 0, 0)


async def test_a_table_knows_its_relatives_and_a_database_its_id(db, databases, deploy):
    keys = (f"ALTER TABLE {a} ADD FOREIGN KEY (id) REFERENCES {b};" for a, b in ["ab", "bc", "cc"])
    channel = await deploy({name: {} for name in "abc"}, then="".join(keys) + "SELECT")
    tables = (await databases.traits(list(channel.targets.values()))).tables
    assert [sorted(map(str, tables[name].ancestors)) for name in "ac"] == [["b", "c"], ["c"]]
    assert [sorted(map(str, tables[name].descendants)) for name in "ac"] == [[], ["a", "b", "c"]]
    stored = await db.pool.fetchval("SELECT id FROM loadbay.identity")
    assert await databases.identity(channel.targets["a"].store.database) == stored
