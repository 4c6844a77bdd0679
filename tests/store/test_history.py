"""Previews, corrections, history and undo."""

import asyncio
from random import Random
from uuid import UUID

import pytest

from loadbay.batch.activation import activate_stores
from loadbay.diagnostics.findings import Refused
from loadbay.errors import Failure
from loadbay.packages.compile import load_package
from loadbay.store import history, ledger
from loadbay.store.undo import CannotUndo
from tests.store.harness import new_unit
from tests.store.live import CONTROL, nonzero, package, sink, source, write_batch

HISTORY = {"history": True}
ROWS = source("id:int name?")
ITEM = """
CREATE TABLE item (n int GENERATED ALWAYS AS IDENTITY, id int UNIQUE, name text);
INSERT INTO item (id, name) VALUES (1, 'a'), (2, 'b'), (3, 'c');
"""
SNAPSHOT = sink(mode="replace", max_removed="100%")
MODES = {
    "upsert": {},
    "insert": {"mode": "insert"},
    "update": {"mode": "update", "absent": "keep"},
    "version": {"version": "qty", "unchanged": "rewrite"},
    "keep": {"absent": "keep", "insert_only": "site"},
    "delete": {"delete_when": "qty == 0"},
    "replace": {"mode": "replace", "max_removed": "60%", "scope": "site"},
    "mark": {"mode": "replace", "max_removed": 4, "missing": {"set": {"qty": 99}}},
}


async def undo(databases, channel, batch, **options):
    counts = await databases.undo(channel.targets.values(), batch.id, CONTROL, **options)
    return nonzero(counts.describe()["counts"])


async def changes_of(databases, channel, batch_id):
    stores, found, cursor = [each.store for each in channel.targets.values()], [], None
    while True:
        page, cursor = await databases.changes(stores, batch_id, cursor, 3)
        found += page
        if not cursor:
            return found


def random_files(random):
    def file():
        names = random.choice([["id", "site", "qty", "note"]] * 3 + [["id", "site", "qty"]])
        cells = {
            "id": "12345678",
            "site": "ab",
            "qty": [*"01233" * 4, "-1"],
            "note": ["x", "y", ""],
        }
        rows = ([random.choice(cells[name]) for name in names] for _ in range(random.randrange(7)))
        return " ".join(map(",".join, [names, *rows]))

    return [file() for _ in range(random.choice([1, 1, 2, 3]))]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("kind", ["lineage", "lineage and history", "history"])
async def test_a_preview_equals_its_load_and_an_undo_restores_it(
    db, databases, channel_of, mode, kind
):
    random, has_history = Random(mode + kind), "history" in kind
    lineage = ", _batch_id uuid, _row bigint" * ("lineage" in kind)
    await db.pool.execute(f"""
        CREATE TABLE item (
            id int PRIMARY KEY, site text, qty int CHECK (qty >= 0), note text{lineage}
        );
        INSERT INTO item VALUES (1, 'a', 1, 'x'), (2, 'b', 2, 'y'), (3, 'a', 3, NULL)""")
    is_whole = MODES[mode].get("mode") == "replace"
    granularity = "record" if is_whole else random.choice(["record", "document"])
    rows = source("id:int site qty:int note?", dlq_granularity=granularity)
    channel = await channel_of(
        rows,
        sink(**MODES[mode]),
        *[sink(name="second", **MODES[mode])] * random.randrange(2),
        stores={"item": {"history": has_history}},
        strategy="fail_fast" if is_whole else "continue",
    )
    done = []
    for _ in range(4):
        files, before = random_files(random), await db.rows("*")
        size = random.choice([1, 100])
        preview = await write_batch(databases, channel, files, size=size, is_preview=True)
        assert await db.rows("*") == before
        assert await changes_of(databases, channel, preview.id) == []

        load = await write_batch(databases, channel, files)

        assert (preview.described, preview.issues) == (load.described, load.issues), files
        assert replayed(before, preview.changes) == await db.rows("id, site, qty, note"), files
        if has_history:
            assert list(preview.changes) == await changes_of(databases, channel, load.id), files
            done += [(load, before)] * any(name != "deadLettered" for name in load.counts)
    assert await db.rows("1", "loadbay.staged_chunks") == []
    for load, before in reversed(done):
        await undo(databases, channel, load)
        assert await db.rows("*") == before


@pytest.mark.parametrize("changed", [0, 7, 1])
async def test_a_plain_preview_reads_on_until_it_has_its_changes(
    db, databases, channel_of, monkeypatch, changed
):
    monkeypatch.setattr(history, "PREVIEW_CHANGES", 3)
    channel, keys = await channel_of(ROWS, sink()), range(1, 31)
    await write_batch(databases, channel, [" ".join(["id,name", *(f"{n},a" for n in keys)])])
    others = [n for n in keys if changed and n % changed == 0]
    file = " ".join(["id,name", *(f"{n},{'b' if n in others else 'a'}" for n in keys)])
    preview = await write_batch(databases, channel, [file], is_preview=True)
    assert preview.counts == {"updated": 30}
    assert [change["key"]["id"] for change in preview.changes] == others[:3]


def replayed(rows, changes):
    by_id = {row[0]: row[:4] for row in rows}
    for change in changes:
        before, after = (
            row and tuple(row[name] for name in ("id", "site", "qty", "note"))
            for row in (change["before"], change["after"])
        )
        assert by_id.pop(change["key"]["id"], None) == before
        by_id |= {after[0]: after} if after else {}
    return sorted(by_id.values())


async def test_every_type_is_shown_exactly_and_comes_back_as_it_was(db, databases, channel_of):
    await db.pool.execute("""
        CREATE TABLE item (
            id int PRIMARY KEY, name text, fee numeric, at timestamptz, doc json, tags text[],
            span interval, share float8, raw bytea, twice int GENERATED ALWAYS AS (id * 2) STORED
        );
        INSERT INTO item VALUES (
            1, 'a', 12345678901234567890.10, '2026-01-01 12:00+05', 'null', '[2:3]={a,NULL}',
            '-1 day +2 hours', 0.1::float8 + 0.2, '\\x00ff'
        )""")
    channel = await channel_of(ROWS, sink(delete_when=True), stores={"item": HISTORY})
    before = await db.rows("item::text")

    batch = await write_batch(databases, channel, ["id 1"])

    row = {
        "id": 1,
        "name": "a",
        "fee": "12345678901234567890.10",
        "doc": "null",
        "twice": 2,
        "at": "2026-01-01T07:00:00+00:00",
        "tags": "[2:3]={a,NULL}",
        "span": "P-1DT2H",
        "share": "0.30000000000000004",
        "raw": "\\x00ff",
    }
    assert await changes_of(databases, channel, batch.id) == [
        {"store": "item", "action": "delete", "key": {"id": 1}, "before": row, "after": None}
    ]
    await undo(databases, channel, batch)
    assert await db.rows("item::text") == before


async def test_a_preview_checks_deferred_keys_and_shows_only_the_first_changes(
    db, databases, channel_of, monkeypatch
):
    monkeypatch.setattr(history, "PREVIEW_CHANGES", 2)
    await db.pool.execute(ITEM + "ALTER TABLE item ADD UNIQUE (name) INITIALLY DEFERRED")
    channel = await channel_of(ROWS, sink())
    swap = ["id,name 3,c 1,b 2,a 4,d 5,e 6,f 7,g"]
    preview = await write_batch(databases, channel, swap, is_preview=True)
    assert preview.counts == {"inserted": 4, "updated": 2, "unchanged": 1}
    assert [change["key"] for change in preview.changes] == [{"id": 1}, {"id": 2}]
    clash = await write_batch(databases, channel, ["id,name 4,d 5,a"], is_preview=True)
    assert (clash.is_rejected, [issue[1] for issue in clash.issues], clash.changes) == (
        True,
        [1],
        [],
    )
    assert await db.rows("1", "loadbay.turns") == []


async def test_a_preview_that_dies_or_is_asked_again_gives_one_answer(
    db, databases, channel_of, monkeypatch
):
    await db.pool.execute(ITEM)
    channel, batch_id = await channel_of(ROWS, SNAPSHOT), new_unit().batch_id

    async def preview():
        return await write_batch(databases, channel, ["id,name 1,A"], batch_id, is_preview=True)

    async def die(*_):
        raise asyncio.CancelledError

    with monkeypatch.context() as patch, pytest.raises(asyncio.CancelledError):
        patch.setattr(ledger, "unstage", die)
        await preview()
    first = await preview()
    await db.pool.execute("DELETE FROM item WHERE id = 2")
    again = await preview()
    assert (again.counts, again.changes) == ({"updated": 1, "removed": 2}, first.changes)
    assert await db.rows("id, name") == [(1, "a"), (3, "c")]
    assert (await databases.committed(channel.targets.values(), batch_id, 0)).written == 0


async def test_a_preview_creates_no_table(db, databases):
    compiled = load_package(package(db.folder, ROWS, sink()))
    with pytest.raises(Refused) as refused:
        await activate_stores(databases, compiled, compiled.databases, is_preview=True)
    assert str(refused.value) == (
        "datastores.yaml:2:9: E523 The table 'item' must first be created or migrated, and a "
        "preview changes nothing. Deploy the package, or load a file that has no records."
    )
    assert await db.pool.fetchval("SELECT to_regclass('item')") is None


async def test_a_correction_has_the_place_of_its_original(db, databases, channel_of):
    deleting = sink(mode="replace", max_removed=9, delete_when="name == null")
    plain, channel = await channel_of(ROWS, sink()), await channel_of(ROWS, deleting)
    original = await write_batch(databases, plain, ["id,name 1,a 2,b 3,c 4,d 5,e"])
    later = await write_batch(databases, plain, ["id,name 2,later"])

    terms = {"origin": original.id, "is_correction": True}
    fixed = await write_batch(databases, channel, ["id,name 4,early 5, 2,old 1,A 6,f"], **terms)

    assert fixed.counts == {"inserted": 1, "updated": 1, "superseded": 3}
    assert [name for _, name in await db.rows("id, name")] == ["A", "later", "c", "d", "e", "f"]
    assert await db.rows("DISTINCT _batch_id") == [(original.id,), (later.id,)]
    assert await db.rows("batch_id", "loadbay.turns") == [(fixed.id,)]
    assert (await write_batch(databases, plain, ["id,name 7,g"], original.id, 1)).counts
    await write_batch(databases, plain, ["id,name 8,h"], origin=later.id, is_correction=True)
    assert await db.rows("batch_id", "loadbay.turns") == [(fixed.id,)]  # Its stamp decides.


@pytest.fixture
async def snapshots(db, channel_of):
    await db.pool.execute(ITEM)
    return await channel_of(ROWS, SNAPSHOT, stores={"item": HISTORY})


async def test_an_undo_happens_once_and_a_replay_may_follow(db, databases, snapshots):
    before, files = await db.rows("*"), ["id,name 1,A 2,b 4,d"]
    batch = await write_batch(databases, snapshots, files)
    await write_batch(databases, snapshots, ["id,name 1,AA 2,b 4,d"], batch.id, 1)
    await databases.forget([snapshots.targets["to_item"].store], [batch.id])
    counts = {"inserted": 1, "updated": 2, "deleted": 1}
    assert await undo(databases, snapshots, batch, is_preview=True) == counts
    assert await db.rows("*") != before

    both = await asyncio.gather(*(undo(databases, snapshots, batch) for _ in range(2)))

    assert (both, await db.rows("*")) == ([counts] * 2, before)
    with pytest.raises(Failure, match="abandoned"):
        await write_batch(databases, snapshots, files, batch.id, 1)
    await write_batch(databases, snapshots, files, batch.id, 2)
    assert len(await changes_of(databases, snapshots, batch.id)) == 7
    assert await undo(databases, snapshots, batch) == counts | {"updated": 1}
    assert await db.rows("*") == before


@pytest.mark.parametrize(
    ("change", "key"),
    [
        ("UPDATE item SET name = 'mine' WHERE id = 1", 1),
        ("DELETE FROM item WHERE id = 4", 4),
        ("INSERT INTO item (id) VALUES (3)", 3),
    ],
)
async def test_an_undo_overwrites_no_later_change(db, databases, snapshots, change, key):
    batch = await write_batch(databases, snapshots, ["id,name 1,A 2,b 4,d"])
    async with db.pool.acquire() as connection, connection.transaction():
        await connection.execute(f"{change}; UPDATE item SET name = 'free' WHERE id = 2")
        undoing = asyncio.create_task(undo(databases, snapshots, batch))
        await db.wait_for_blocked_sessions(1)
        rows = list(map(tuple, await connection.fetch("SELECT * FROM item ORDER BY 1")))
    with pytest.raises(CannotUndo) as refused:
        await undoing
    assert str(refused.value) == (
        f"The batch cannot be undone, since these rows of 'item' have changed: {{\"id\": {key}}}."
    )
    assert (refused.value.rows, await db.rows("*")) == (
        [{"store": "item", "key": {"id": key}}],
        rows,
    )


async def test_only_the_newest_batch_with_history_can_be_undone(
    db, databases, snapshots, channel_of, database_url, monkeypatch
):
    first = await write_batch(databases, snapshots, ["id,name 1,A"])
    second = await write_batch(databases, snapshots, ["id,name 1,A"])
    assert (await write_batch(databases, snapshots, ["id,name"])).is_rejected  # It has no turn.
    with pytest.raises(CannotUndo, match=f"the later batch {second.id} has written to 'item'"):
        await undo(databases, snapshots, first)
    with pytest.raises(CannotUndo, match="the store 'item' keeps no history"):
        await undo(databases, await channel_of(ROWS, sink()), second)
    with pytest.raises(CannotUndo, match="another control database"):
        await databases.undo(snapshots.targets.values(), second.id, UUID(int=8))
    monkeypatch.setenv("OTHER_URL", database_url)
    stores = {"item": HISTORY, "far": HISTORY | {"sql": {"url-ref": "env:OTHER_URL"}}}
    spread = await channel_of(ROWS, sink(), sink("far"), stores=stores, strategy="continue")
    with pytest.raises(CannotUndo, match="several databases"):
        await undo(databases, spread, second)

    await databases.expire([snapshots.targets["to_item"].store], [first.id, second.id])

    assert await db.rows("1", "loadbay.history") == []
    assert await db.rows("batch_id", "loadbay.turns") == [(second.id,)]
    with pytest.raises(CannotUndo, match="no history is kept of what it did to 'item'"):
        await undo(databases, snapshots, second)


@pytest.mark.parametrize(
    ("action", "early", "cause"),
    [
        ("CASCADE", True, "it set off a cascade into 'note', of which there is no history, by"),
        ("SET NULL", False, "a cascade would change rows of 'note' that refer to these rows"),
        ("RESTRICT", False, "'item' refuses to have these rows as they were .update or delete"),
    ],
)
async def test_an_undo_touches_no_row_outside_its_history(
    db, databases, snapshots, action, early, cause
):
    await db.pool.execute(f"CREATE TABLE note (id int REFERENCES item (id) ON DELETE {action})")
    await db.pool.execute(f"INSERT INTO note VALUES ({3 if early else 1})")
    batch = await write_batch(databases, snapshots, ["id,name 1,a 4,d"])
    await db.pool.execute(f"INSERT INTO note VALUES ({1 if early else 4})")
    with pytest.raises(CannotUndo, match=cause) as refused:
        await undo(databases, snapshots, batch)
    assert [row["key"]["id"] for row in refused.value.rows] == [3 if early else 4]


async def test_tables_are_undone_together_in_spite_of_their_triggers(db, databases, channel_of):
    await db.pool.execute("""
        CREATE TABLE head (id int PRIMARY KEY, name text, total int DEFAULT 0, at timestamptz);
        CREATE TABLE line (id int PRIMARY KEY REFERENCES head ON DELETE CASCADE, name text);
        CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN NEW.at := clock_timestamp(); RETURN NEW; END $$;
        CREATE TRIGGER t BEFORE INSERT OR UPDATE ON head FOR EACH ROW EXECUTE FUNCTION touch();
        CREATE FUNCTION add_up() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            UPDATE head SET total = total + coalesce(length(NEW.name), 0)
                - coalesce(length(OLD.name), 0)
            WHERE id = coalesce(NEW.id, OLD.id);
            RETURN NULL;
        END $$;
        CREATE TRIGGER t AFTER INSERT OR UPDATE OR DELETE ON line
        FOR EACH ROW EXECUTE FUNCTION add_up()""")
    sinks = (sink(name, mode="replace", max_removed=9) for name in ("line", "head"))
    channel = await channel_of(ROWS, *sinks, stores={"head": HISTORY, "line": HISTORY})
    done = []
    for file in ("id,name 1,a 2,bb", "id,name 1,aaa 3,c", "id,name 1,aaaa 2,b"):
        before = await db.rows("id, name, total", "head"), await db.rows("*", "line")
        done.append((await write_batch(databases, channel, [file]), before))
    for batch, before in reversed(done):
        await undo(databases, channel, batch)
        assert (await db.rows("id, name, total", "head"), await db.rows("*", "line")) == before


async def test_two_stores_of_one_table_are_undone_in_turn(db, databases, channel_of):
    await db.pool.execute(ITEM)
    stores = {"item": HISTORY, "gone": HISTORY | {"table": "item"}}
    channel = await channel_of(ROWS, sink(), sink("gone", delete_when="id > 2"), stores=stores)
    before = await db.rows("*")
    batch = await write_batch(databases, channel, ["id,name 1,A 3,C 4,d"])
    assert await db.rows("id, name") == [(1, "A"), (2, "b")]
    await undo(databases, channel, batch)
    assert await db.rows("*") == before
