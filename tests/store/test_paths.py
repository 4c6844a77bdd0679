"""Where order decides and keys are distinct, the direct path does just what the staged one does."""

from random import Random
from uuid import UUID

import pytest

from loadbay.errors import Failure
from loadbay.store import direct, staged
from tests.store.live import sink, source, write_batch

IDLE_TRIGGER = """
CREATE FUNCTION idle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
CREATE TRIGGER idle AFTER TRUNCATE ON twin EXECUTE FUNCTION idle();
"""
LINEAGE = ", _batch_id uuid, _row bigint"
ROWS = source("id rev:int name? fee?:decimal")
SPELLINGS = (str, lambda id: id.hex, lambda id: f"{{{str(id).upper()}}}")


@pytest.fixture
def compared(monkeypatch):
    """The tables that the staged path has written."""
    names, write_entries = set(), staged.write_entries

    def noting(connection, write, tables):
        names.update(target.store.table.name for target in tables)
        return write_entries(connection, write, tables)

    monkeypatch.setattr(staged, "write_entries", noting)
    return names


def random_file(random, keys):
    def line(key):
        id = random.choice(SPELLINGS)(UUID(int=key * 0xAB))
        cells = random.choice("112"), random.choice(["a", "a", "A", ""]), random.choice(["1.5", ""])
        return ",".join([id, *cells])

    return " ".join(["id,rev,name,fee", *map(line, keys)])


@pytest.mark.parametrize("small", [0, 256])
@pytest.mark.parametrize(
    ("more", "options"),
    [
        ("", {}),
        ("", {"version": "rev"}),
        ("", {"unchanged": "rewrite"}),
        (", n serial, CHECK (rev > 0)", {}),
        (LINEAGE, {"unchanged": "skip"}),
        (LINEAGE, {"unchanged": "skip", "version": "rev"}),
    ],
)
async def test_both_paths_leave_the_same_rows_and_counts(
    db, databases, channel_of, compared, monkeypatch, small, more, options
):
    monkeypatch.setattr(direct, "SMALL_CHUNK_ROWS", small)
    random, channels = Random(small + len(more)), {}
    for name in ("item", "twin"):
        columns = f"id uuid PRIMARY KEY, rev int, name varchar(9), fee numeric(4, 2){more}"
        await db.pool.execute(f"CREATE TABLE {name} ({columns})")
        channels[name] = await channel_of(ROWS, sink(name, **options))
    await db.pool.execute(IDLE_TRIGGER)

    async def load(name, text):
        before = set(await db.rows("id, xmin::text", name))
        written = await write_batch(databases, channels[name], [text], size=5)
        untouched = {id for id, _ in before & set(await db.rows("id, xmin::text", name))}
        return (
            written.counts,
            untouched,
            await db.rows("id, to_jsonb(it) - '_batch_id'", f"{name} it"),
        )

    for _ in range(8):
        text = random_file(random, random.sample(range(20), random.choice([3, 12, 20])))
        assert await load("item", text) == await load("twin", text)
    assert compared == {"twin"}


@pytest.mark.parametrize("size", [2, 10], ids=["in two chunks", "in one"])
async def test_two_spellings_of_a_key_are_one_row(db, databases, channel_of, size):
    await db.pool.execute("CREATE TABLE item (id uuid PRIMARY KEY, name text)")
    channel, id = await channel_of(source("id name"), sink()), UUID(int=0xAB)
    text = f"id,name {id},first {UUID(int=1)},other {id.hex.upper()},last"

    written = await write_batch(databases, channel, [text], size=size)

    assert written.counts == {"inserted": 2, "superseded": 1}
    assert await db.rows("id, name") == [(UUID(int=1), "other"), (id, "last")]


@pytest.mark.parametrize("lineage", ["", LINEAGE])
@pytest.mark.parametrize(
    ("last", "reason"),
    [
        ("12345,x", "the column 'id' of 'item' is uuid, which cannot hold this value"),
        (f"{UUID(int=9)},long", "the column 'name' of 'item' is varchar(3), which cannot hold"),
        (f"{UUID(int=9)},", 'null value in column "name"'),
    ],
)
async def test_a_last_value_that_does_not_fit_writes_nothing(
    db, databases, channel_of, lineage, last, reason
):
    columns = f"id uuid PRIMARY KEY, name varchar(3) NOT NULL{lineage}"
    await db.pool.execute(f"CREATE TABLE item ({columns})")
    channel = await channel_of(source("id name?"), sink())
    text = " ".join(["id,name", *(f"{UUID(int=n)},x" for n in range(5)), last])

    written = await write_batch(databases, channel, [text])

    ((_, row, code, message),) = written.issues
    assert (row, code, await db.rows("id")) == (5, "TABLE_REFUSED", [])
    assert message.startswith(reason)


async def test_a_uuid_is_taken_exactly_where_postgresql_reads_one(db, databases, channel_of):
    await db.pool.execute("""
        CREATE TABLE item (id int PRIMARY KEY, ref uuid);
        CREATE FUNCTION read(text) RETURNS uuid LANGUAGE plpgsql
        AS 'BEGIN RETURN $1::uuid; EXCEPTION WHEN OTHERS THEN RETURN NULL; END'""")
    random, texts = Random(1), []
    for _ in range(300):
        text = list(random.choice(SPELLINGS)(UUID(int=random.getrandbits(128))))
        at = random.choice([0, 4, 8, len(text), random.randrange(len(text))])
        text[at : at + random.randrange(2)] = random.choice(["", "-", "-", "{", "}", "F", "g"])
        texts.append("".join(text))
    channel = await channel_of(source("id:int ref"), sink(), strategy="continue")
    lines = (f"{id},{text}" for id, text in enumerate(texts))

    await write_batch(databases, channel, [" ".join(["id,ref", *lines])], size=1000)

    read = await db.pool.fetchval("SELECT ARRAY(SELECT read(unnest($1::text[])))", texts)
    assert await db.rows("id, ref") == [(id, ref) for id, ref in enumerate(read) if ref]
    assert 30 < read.count(None) < 270


@pytest.mark.parametrize(
    ("options", "last"), [({"mode": "insert"}, "a,x"), ({}, "z,long")], ids=["stored", "unfit"]
)
async def test_an_entry_that_is_known_to_be_refused_leaves_no_gap_in_the_ids(
    db, databases, channel_of, options, last
):
    await db.pool.execute("""
        CREATE TABLE item (id serial, code text UNIQUE, name varchar(3));
        INSERT INTO item (code) VALUES ('a')""")
    channel = await channel_of(
        source("code name"), sink(key="code", **options), strategy="continue"
    )

    written = await write_batch(databases, channel, [f"code,name d,x c,x b,x {last}"])

    assert written.counts == {"inserted": 3, "deadLettered": 1}
    assert await db.rows("id, code") == list(enumerate("adcb", 1))


@pytest.mark.parametrize(
    ("table", "holder"),
    [
        ("CREATE TABLE item (id int PRIMARY KEY, up int REFERENCES parent)", "item"),
        (
            "CREATE TABLE item (id int PRIMARY KEY) PARTITION BY RANGE (id);"
            " CREATE TABLE rest PARTITION OF item DEFAULT",
            "rest",
        ),
    ],
    ids=["beside a foreign key", "on a partition"],
)
async def test_a_new_trigger_is_noticed(db, databases, channel_of, table, holder):
    await db.pool.execute(f"CREATE TABLE parent (id int PRIMARY KEY); {table}")
    channel = await channel_of(source("id:int"), sink())
    await write_batch(databases, channel, ["id 1"])
    await db.pool.execute(f"""
        CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
        CREATE TRIGGER skip BEFORE INSERT ON {holder} FOR EACH ROW EXECUTE FUNCTION skip()""")
    assert (await write_batch(databases, channel, ["id 2"])).counts == {"unchanged": 1}


async def test_a_table_that_has_lost_a_column_fails_the_batch(db, databases, channel_of):
    await db.pool.execute("CREATE TABLE item (id int PRIMARY KEY, name text)")
    channel = await channel_of(source("id:int name"), sink())
    await db.pool.execute("ALTER TABLE item RENAME id TO code")
    with pytest.raises(Failure, match="no longer fits"):
        await write_batch(databases, channel, ["id,name 1,a 2,b 3,c"])


@pytest.mark.parametrize("small", [0, 256])
async def test_a_very_wide_row_is_compared_too(db, databases, channel_of, monkeypatch, small):
    monkeypatch.setattr(direct, "SMALL_CHUNK_ROWS", small)
    names = [f"c{number}" for number in range(1400)]
    await db.pool.execute(f"CREATE TABLE item (id int PRIMARY KEY, {' int, '.join(names)} int)")
    channel = await channel_of(source(f"id:int {':int '.join(names)}:int"), sink())

    def file(last):
        return [f"id,{','.join(names)} 1{',0' * 1400} 2{',0' * 1399},{last}"]

    assert (await write_batch(databases, channel, file(0), size=99)).counts == {"inserted": 2}
    written = await write_batch(databases, channel, file(7), size=99)
    assert written.counts == {"updated": 1, "unchanged": 1}
