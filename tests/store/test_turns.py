"""A write that comes too late changes nothing, and the application loses nothing to a load."""

import asyncio
from uuid import UUID

import pytest

from loadbay.errors import Failure
from loadbay.store import direct
from tests.store.harness import new_unit
from tests.store.live import sink, source, write_batch

ROWS = source("id:int name?")
ITEM = """
CREATE TABLE item (id int PRIMARY KEY, name text, site text DEFAULT 'x', own int);
INSERT INTO item VALUES (1, 'a'), (2, 'b'), (3, 'c');
"""


@pytest.mark.parametrize("options", [{}, {"absent": "keep"}], ids=["plain", "ordered"])
async def test_a_late_write_brings_no_deleted_row_back(db, databases, channel_of, options):
    writing, late = await channel_of(ROWS, sink(**options)), new_unit().batch_id
    later = await write_batch(databases, await channel_of(ROWS, sink(delete_when=True)), ["id 1"])

    with pytest.raises(Failure, match=f"The later batch {later.id} has had its turn at the table"):
        await write_batch(databases, writing, ["id,name 1,a"], late)

    assert await db.rows("id") == []
    assert (await write_batch(databases, writing, ["id,name 1,a"], late, is_preview=True)).counts


async def test_a_turn_waits_for_a_plain_write_that_has_begun(db, databases, channel_of):
    plain, deleting = await channel_of(ROWS, sink()), await channel_of(ROWS, sink(delete_when=True))
    await write_batch(databases, plain, ["id,name 1,a"])
    async with db.pool.acquire() as connection, connection.transaction():
        await connection.execute("SELECT FROM item FOR UPDATE")
        first = asyncio.create_task(write_batch(databases, plain, ["id,name 1,b 2,b"]))
        await db.wait_for_blocked_sessions(1)
        await write_batch(databases, plain, ["id,name 3,c"])  # Plain writes do not queue.
        second = asyncio.create_task(write_batch(databases, deleting, ["id 2"]))
        await db.wait_for_blocked_sessions(2)
    await asyncio.gather(first, second)
    assert await db.rows("id, name") == [(1, "b"), (3, "c")]


async def test_a_second_control_database_is_told_what_to_do(db, databases, channel_of):
    channel = await channel_of(ROWS, sink(unchanged="skip"))
    await write_batch(databases, channel, ["id,name 1,a"])
    with pytest.raises(Failure, match="another control database") as refused:
        await write_batch(databases, channel, ["id,name 1,b"], control_id=UUID(int=8))
    await db.pool.execute(str(refused.value).partition("database: ")[2])
    assert (await write_batch(databases, channel, ["id,name 1,b"], control_id=UUID(int=8))).counts


async def test_a_limit_can_be_lifted_but_an_empty_snapshot_never_passes(db, databases, channel_of):
    await db.pool.execute(ITEM)
    channel = await channel_of(ROWS, sink(mode="replace", max_removed=0))
    empty = await write_batch(databases, channel, ["id,name"], allow_removals=True)
    message = "The batch has no entries for 'item', so it would remove every row there."
    assert empty.issues == [("file0.csv", None, "NO_ENTRIES", message)]
    lifted = await write_batch(databases, channel, ["id,name 1,a"], allow_removals=True)
    assert lifted.counts == {"unchanged": 1, "removed": 2}


@pytest.mark.parametrize(
    ("change", "counts", "rows"),
    [
        (
            "UPDATE item SET own = 7, name = 'mine' WHERE id = 2",
            {"inserted": 1, "updated": 1, "removed": 1},
            [(1, "a", None), (2, "B", 7), (4, "d", None)],
        ),
        (
            "UPDATE item SET name = 'B' WHERE id = 2",
            {"inserted": 1, "unchanged": 2, "removed": 1},
            [(1, "a", None), (2, "B", None), (4, "d", None)],
        ),
        (
            "INSERT INTO item (id, own) VALUES (4, 7)",
            {"updated": 2, "removed": 1},
            [(1, "a", None), (2, "B", None), (4, "d", 7)],
        ),
        (
            "DELETE FROM item WHERE id > 1",
            {"inserted": 2},
            [(1, "a", None), (2, "B", None), (4, "d", None)],
        ),
        (
            "UPDATE item SET site = 'y' WHERE id = 3",
            {"inserted": 1, "updated": 1},
            [(1, "a", None), (2, "B", None), (3, "c", None), (4, "d", None)],
        ),
    ],
    ids=["other column", "same value", "new key", "deleted", "out of scope"],
)
async def test_the_application_writes_at_the_same_time(
    db, databases, channel_of, change, counts, rows
):
    await db.pool.execute(ITEM)
    options = {"mode": "replace", "max_removed": 9, "scope": "site"}
    channel = await channel_of(source("id:int name site"), sink(**options))
    async with db.pool.acquire() as connection, connection.transaction():
        await connection.execute(change)
        files = ["id,name,site 1,a,x 2,B,x 4,d,x"]
        loading = asyncio.create_task(write_batch(databases, channel, files))
        await db.wait_for_blocked_sessions(1)
    assert (await loading).counts == {"unchanged": 1} | counts
    assert await db.rows("id, name, own") == rows


@pytest.mark.parametrize("small", [0, 256])
@pytest.mark.parametrize(
    ("change", "counts", "own"),
    [
        ("UPDATE item SET own = 7 WHERE id = 2", {"inserted": 1, "updated": 1}, {2: 7}),
        ("UPDATE item SET name = 'B' WHERE id = 2", {"inserted": 1, "unchanged": 1}, {}),
        ("INSERT INTO item (id, own) VALUES (4, 7)", {"updated": 2}, {4: 7}),
        ("DELETE FROM item WHERE id = 2", {"inserted": 2}, {}),
    ],
    ids=["other column", "same value", "new key", "deleted"],
)
async def test_the_application_writes_during_an_upsert(
    db, databases, channel_of, monkeypatch, small, change, counts, own
):
    monkeypatch.setattr(direct, "SMALL_CHUNK_ROWS", small)
    await db.pool.execute(ITEM)
    channel = await channel_of(source("id:int name"), sink())
    async with db.pool.acquire() as connection, connection.transaction():
        await connection.execute(change)
        loading = asyncio.create_task(write_batch(databases, channel, ["id,name 2,B 4,d"], size=1))
        await db.wait_for_blocked_sessions(1)
    assert (await loading).counts == counts
    assert await db.rows("id, name, own") == [(n, it, own.get(n)) for n, it in enumerate("aBcd", 1)]


async def test_a_kept_value_is_the_one_that_the_application_committed(db, databases, channel_of):
    await db.pool.execute(ITEM)
    channel = await channel_of(source("id:int name? own?:int"), sink(absent="keep"))
    async with db.pool.acquire() as connection, connection.transaction():
        await connection.execute("UPDATE item SET own = 7 WHERE id = 2")
        loading = asyncio.create_task(write_batch(databases, channel, ["id,name,own 1,A, 2,B,"]))
        await db.wait_for_blocked_sessions(1)
        await connection.execute("SET LOCAL deadlock_timeout = '1min'")
        await connection.execute("UPDATE item SET own = 8 WHERE id = 1")  # The load gives way.
    assert (await loading).counts == {"updated": 2}
    assert await db.rows("id, name, own") == [(1, "A", 8), (2, "B", 7), (3, "c", None)]
