"""Each value is stored exactly, on every way into a table."""

from datetime import UTC, date, datetime, time
from decimal import Decimal
from random import Random
from uuid import UUID

import pytest

from loadbay.schema.types import Kind, ValueType
from loadbay.store.direct import SMALL_CHUNK_ROWS
from tests.store.harness import (
    BIG,
    BOOL,
    BY_RECORD,
    DATE,
    FLOAT,
    INT,
    MOMENT,
    TEXT,
    refused_rows,
    text,
    totals,
)

TYPES = """
CREATE TYPE mood AS ENUM ('calm', 'tense');
CREATE DOMAIN code AS varchar(4) CHECK (VALUE <> 'bad');
CREATE COLLATION any_case (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
"""
AN_ID = "01900000-0000-7000-8000-00000000000a"


def decimals(whole_digits, scale):
    random, digits = Random(scale), whole_digits + scale
    numbers = [0, 1, -1, 10**digits - 1, 1 - 10**digits, *(10**power for power in range(digits))]
    numbers += [random.randrange(10 ** random.randint(1, digits)) for _ in range(40)]
    value_type = ValueType(Kind.DECIMAL, whole_digits=whole_digits, scale=scale)
    return f"numeric({digits}, {scale})", value_type, [Decimal(f"{n}e-{scale}") for n in numbers]


# A column, its field and values. A pair is a value and the text that the column then shows.
COLUMNS = [
    ("text", TEXT, ["", " ", "a\\b\"c'\n\t\r", "\\.", "\\N", "null", "日本😀", "x" * 9000]),
    ("varchar(3)", text(3), ["é😀 ", "abc"]),
    ("char(3)", text(3), ["abc", ("a", "a")]),
    ("smallint", ValueType(Kind.INT, bits=16), [-(2**15), 2**15 - 1]),
    ("integer", INT, [-(2**31), 2**31 - 1]),
    ("bigint", BIG, [-(2**63), 2**63 - 1]),
    ("numeric", BIG, [-(2**63), 2**63 - 1, 10_000]),
    ("bigint", ValueType(Kind.DECIMAL, whole_digits=18, scale=0), [Decimal(10**18 - 1)]),
    *(decimals(*digits) for digits in [(38, 0), (20, 18), (0, 38), (8, 4), (9, 1), (3, 5), (5, 7)]),
    ("float8", FLOAT, [0.1, 5e-324, 1.7976931348623157e308, float("inf"), -float("inf")]),
    ("float8", FLOAT, [(float("nan"), "NaN"), (-0.0, "-0")]),
    ("boolean", BOOL, [True, False]),
    ("date", DATE, [(date.min, "0001-01-01"), (date.max, "9999-12-31"), date(1999, 12, 31)]),
    (
        "timestamptz(6)",
        MOMENT,
        [
            (datetime.min.replace(tzinfo=UTC), "0001-01-01 00:00:00+00"),
            (datetime.max.replace(tzinfo=UTC), "9999-12-31 23:59:59.999999+00"),
            datetime(1969, 12, 31, 23, 59, 59, 1, UTC),
        ],
    ),
    ("mood", TEXT, ["calm", "tense"]),
    ("code", text(4), ["good"]),
    ("json", TEXT, [('{"a":  1.10}', '{"a":  1.10}')]),
]
CAST_COLUMNS = [
    ("uuid", TEXT, [(AN_ID.upper(), AN_ID)]),
    ("time", TEXT, [("09:30:00.123456", "09:30:00.123456")]),
    ("jsonb", TEXT, [('{"a":12345678901234567.890}', '{"a": 12345678901234567.890}')]),
]


@pytest.mark.parametrize("columns", [COLUMNS, CAST_COLUMNS], ids=["direct", "cast"])
@pytest.mark.parametrize("size", [SMALL_CHUNK_ROWS, 1000])
async def test_values_are_stored_exactly(db, columns, size):
    definitions = "".join(f", c{n} {column}" for n, (column, _, _) in enumerate(columns))
    fields = {"id": INT} | {f"c{n}?": value for n, (_, value, _) in enumerate(columns)}
    target = await db.target(fields, TYPES, f"CREATE TABLE item (id int PRIMARY KEY{definitions})")
    cells = [values + [None] * (300 - len(values)) for _, _, values in columns]
    given = [[cell[0] if isinstance(cell, tuple) else cell for cell in column] for column in cells]
    for _ in ("new keys", "the same keys"):
        assert (await db.load(target, list(zip(range(300), *given, strict=True)), size)).total(
            "written"
        ) == 300
        async with db.pool.acquire() as connection, connection.transaction():
            await connection.execute("SET LOCAL timezone = 'UTC'")
            for n, column in enumerate(cells):
                stored = await connection.fetch(f"SELECT c{n}, c{n}::text FROM item ORDER BY id")
                for cell, (value, shown) in zip(column, stored, strict=True):
                    assert shown == cell[1] if isinstance(cell, tuple) else value == cell


@pytest.mark.parametrize(
    ("column", "field", "cells"), [it for it in (*COLUMNS, *CAST_COLUMNS) if it[0] != "json"]
)
async def test_a_stored_key_of_any_type_burns_no_id(db, monkeypatch, column, field, cells):
    monkeypatch.setattr("loadbay.store.direct.SMALL_CHUNK_ROWS", 0)
    table = f"CREATE TABLE item (part int, id {column}, n serial, PRIMARY KEY (id, part))"
    target = await db.target({"id": field, "part": INT}, TYPES, table, key=("id", "part"))
    for part, cell in enumerate(cells[:6]):
        key = cell[0] if isinstance(cell, tuple) else cell
        await db.load(target, [(key, part)])
        await db.load(target, [(key, -1 - part), (key, part)])
    assert await db.rows("n") == [(n + 1,) for n in range(2 * len(cells[:6]))]


@pytest.mark.parametrize("size", [SMALL_CHUNK_ROWS, 1000])
async def test_a_moment_does_not_depend_on_the_zone_of_the_session(db, size):
    target = await db.target({"id": INT, "at": MOMENT})
    await db.pool.execute("SET timezone = 'America/New_York'; SET datestyle = 'SQL, DMY'")
    moment = datetime.fromisoformat("2026-06-01T09:00:00+05:30").astimezone(UTC)
    await db.load(target, [(number, moment) for number in range(300)], size)
    assert await db.rows("DISTINCT at") == [(datetime(2026, 6, 1, 3, 30, tzinfo=UTC),)]


@pytest.mark.parametrize(
    ("column", "good", "stored", "bad"),
    [
        ("uuid", AN_ID, UUID(AN_ID), ["nonsense"]),
        ("time", "09:30:00", time(9, 30), ["09:30:00+05:30", "09:30:00.1234567", "25:00:00"]),
        ("mood", "calm", "calm", ["cross"]),
        ("code", "good", "good", ["bad"]),
    ],
)
@pytest.mark.parametrize("mode", ["upsert", "insert"])
async def test_text_that_a_column_cannot_take_is_refused(db, column, good, stored, bad, mode):
    field = text(4) if column == "code" else TEXT
    table = f"CREATE TABLE item (id {column} PRIMARY KEY)"
    target = await db.target({"id": field}, TYPES, table, mode=mode)
    rows = [(value,) for value in [*bad, *[good] * 300]]
    outcome = await db.load(target, rows, way=BY_RECORD)
    assert (outcome.total("written"), refused_rows(outcome)) == (1, list(range(len(bad))))
    assert await db.rows("id") == [(stored,)]


@pytest.mark.parametrize(
    ("column", "keys"),
    [
        ("text COLLATE any_case", ["b", "B", "a", "A", "a"]),
        ("char(40)", ["b ", "b", "a  ", "a", "a "]),
        ("uuid", ["B" * 32, "b" * 32, "a" * 32, "A" * 32, "{" + "a" * 32 + "}"]),
    ],
)
async def test_keys_that_only_the_table_finds_equal_have_one_winner(db, column, keys):
    table = f"CREATE TABLE item (id {column} PRIMARY KEY, qty int)"
    target = await db.target({"id": text(40), "qty": INT}, TYPES, table)
    for repeats, size in [(1, 1), (1, 1000), (60, 1000)]:
        await db.pool.execute("TRUNCATE item")
        outcome = await db.load(target, [(key, n) for n, key in enumerate(keys)] * repeats, size)
        assert totals(outcome) == (2, 5 * repeats - 2)
        assert await db.rows("qty") == [(1,), (4,)]
