"""The direct path: a plain upsert, chunk by chunk. A refusal of any row is raised."""

from collections.abc import Collection, Iterable, Sequence
from enum import Flag, auto
from functools import cached_property, lru_cache, partial
from math import ceil
from random import Random
from typing import NamedTuple
from uuid import UUID

import asyncpg
import polars as pl

from loadbay.schema.columns import ROW
from loadbay.store import ledger, statements
from loadbay.store.encoding import Payload, as_json, as_payload, wire_columns
from loadbay.store.names import BATCH_COLUMN, ROW_COLUMN
from loadbay.store.statements import Scratch, Statements, arrived_later, assignments, listed
from loadbay.store.stores import Target
from loadbay.store.tables import LINEAGE, LiveTable
from loadbay.store.writes import Apply, Chunk, Gap, Outcome

SMALL_CHUNK_ROWS = 256  # Up to here, JSON costs less than a COPY.
_ROW_COLUMNS = 20  # A wider row counts as several.

_SAMPLE_KEYS = 32
_RUN_BY_INDEX = "SELECT loadbay.run_by_index($1, $2)"
# Before these releases, a MERGE that waited for two other writers could update the wrong version.
_FIRST_SOUND_MERGE = {15: 15, 16: 11, 17: 7}

_SAME_BATCH = f"stored.{BATCH_COLUMN} = excluded.{BATCH_COLUMN}"
# A row that replaces another of its own batch counts as superseded. That keeps the counts the same
# however the batch is cut into chunks.
_DISPLACES = f"{_SAME_BATCH} AND stored.{ROW_COLUMN} <> excluded.{ROW_COLUMN}"


class Strategy(Flag):
    """Quickest first. COPY and MERGE fail with a unique violation where a key is a surprise."""

    COPY = auto()  # Into the table itself, where the chunk's keys look new.
    MERGE = auto()
    UPSERT = auto()  # `INSERT … ON CONFLICT`, which a small chunk always takes.
    ANY = COPY | MERGE | UPSERT


class NeedsStaging(Exception):
    """Only the staged path can write these entries, or say why some are refused."""


class _Winners(NamedTuple):
    """One entry for each key of a chunk, ready to send."""

    entry_count: int
    row_count: int
    rows: Payload | str
    sample_keys: str = ""  # As JSON, from rows spread over the chunk.


class Upsert:
    """The statements of one sink. A new row alone gets the fields in `stand_ins`."""

    def __init__(self, target: Target, table: LiveTable, stand_ins: Collection[str] = ()) -> None:
        self.target = target
        self.sql = sql = Statements(target.store, table, target.options.version)
        self.only_inserts = not target.options.allows.changes_rows
        self.buffer = Scratch("chunk", sql.wire_types | {n: LINEAGE[n].name for n in LINEAGE})
        self._columns = list(self.buffer.types)
        fixed = {*sql.key, *map(sql.store.columns.get, stand_ins)}
        self._assignments = assignments(name for name in self._columns if name not in fixed)
        is_later = arrived_later(f"excluded.{BATCH_COLUMN}", f"excluded.{ROW_COLUMN}")
        self._guard = statements.order_guard(sql.version, is_later)
        # An insert that meets a stored key has by then drawn an id, and fired its triggers.
        self.minds_conflicts = table.has_insert_trigger or any(
            "nextval(" in default
            for name, default in table.defaults.items()
            if name not in sql.types
        )

    @cached_property
    def empty_buffer(self) -> str:
        return self.buffer.emptied(on_commit="DELETE ROWS")

    @cached_property
    def any_stored(self) -> str:
        """Of the keys in the parameter $1."""
        return f"SELECT FROM {self._from_json(self.sql.key)} WHERE {self.sql.is_stored()} LIMIT 1"

    @cached_property
    def merge(self) -> str:
        """Another row of the same batch does not match, so it fails the insert and is upserted."""
        return (
            f"MERGE INTO {self.sql.stored} USING {self._buffered}"
            f" ON {self.sql.same_key} AND ({_DISPLACES}) IS NOT TRUE"
            f" WHEN MATCHED AND {self._guard} THEN UPDATE SET {self._assignments}"
            f" WHEN NOT MATCHED AND {_counting('rows')} THEN INSERT ({listed(self._columns)})"
            f" VALUES ({listed(self._columns, 'excluded')})"
        )

    @cached_property
    def upsert_json(self) -> str:
        return self._upsert(self._from_json(self._columns))

    @cached_property
    def upsert_buffer(self) -> str:
        return self._upsert(self._buffered)

    def _upsert(self, rows: str) -> str:
        """Gives how many rows were changed, inserted, and displaced from their own batch."""
        sql, may_replace = self.sql, _SAME_BATCH if self.only_inserts else "true"
        # Counting each update costs more than asking for `xmax`, which partitions do not give.
        is_new, on_update = (
            ("true", _counting("rows")) if sql.table.is_partitioned else ("xmax = 0", "true")
        )
        return (
            f"WITH done AS (INSERT INTO {sql.stored} ({listed(self._columns)}) SELECT * FROM {rows}"
            f" ON CONFLICT ({listed(sql.key)}) DO UPDATE SET {self._assignments}"
            f" WHERE CASE WHEN ({self._guard} AND {may_replace}) IS NOT TRUE THEN false"
            f" WHEN {_DISPLACES} THEN {_counting('displaced')} AND {on_update} ELSE {on_update} END"
            f" RETURNING {is_new} AS is_new)"
            f" SELECT count(*), count(*) FILTER (WHERE is_new) - {_taken('rows')},"
            f" {_taken('displaced')} FROM done"
        )

    @property
    def _buffered(self) -> str:
        return self.sql.typed(f"{self.buffer} AS entry", self._columns)

    def _from_json(self, names: Iterable[str]) -> str:
        types = {name: self.buffer.types[name] for name in names}
        entries = f"json_to_recordset($1) AS entry ({Scratch('', types).definitions})"
        return self.sql.typed(entries, types)


@lru_cache
def upsert_for(target: Target, table: LiveTable, gap: Gap | None = None) -> Upsert:
    return Upsert(target, table, gap.stand_ins if gap else ())


def _counting(name: str) -> str:
    """Is true, and adds one to a setting of the transaction."""
    more = f"current_setting('loadbay.{name}')::bigint + 1"
    return f"set_config('loadbay.{name}', ({more})::text, true) IS NOT NULL"


def _taken(name: str) -> str:
    """The count so far, which starts again from zero."""
    count = f"current_setting('loadbay.{name}')::bigint"
    return f"({count} + set_config('loadbay.{name}', '0', true)::bigint)"


async def write_entries(
    connection: asyncpg.Connection,
    write: Chunk | Apply,
    upserts: Sequence[Upsert],
    allowed: Strategy,
) -> Outcome:
    outcome = Outcome()
    for upsert in upserts:
        sink, encode = upsert.target.sink, partial(_encode, stamp=write.unit.stamp, upsert=upsert)
        async for winners in ledger.chunks(connection, write, sink, encode):
            if winners is None:
                raise NeedsStaging
            changed, inserted, displaced = await _send(connection, upsert, winners, allowed)
            if upsert.only_inserts and changed < winners.row_count:
                raise NeedsStaging
            written = changed - displaced
            superseded = winners.entry_count - written
            outcome += Outcome.of(sink, written=written, inserted=inserted, superseded=superseded)
    return outcome


async def _send(
    connection: asyncpg.Connection, upsert: Upsert, winners: _Winners, allowed: Strategy
) -> tuple[int, int, int]:
    """How many rows were changed, were inserted, and displaced one of their own batch."""
    rows, strategies = winners.rows, allowed & _suitable(connection, upsert)
    if isinstance(rows, Payload):
        # Asking about a few keys costs less than a COPY that fails and leaves dead rows.
        if Strategy.COPY in strategies and not await connection.fetchval(
            _RUN_BY_INDEX, upsert.any_stored, winners.sample_keys
        ):
            copied = await rows.copy_to(connection, upsert.sql.store.table)
            return copied, copied, 0
        await connection.execute(upsert.empty_buffer)
        await rows.copy_to(connection, upsert.buffer.name)
        if Strategy.MERGE in strategies:
            merge = f"{_RUN_BY_INDEX}, {_taken('rows')}, 0"
            return tuple(await connection.fetchrow(merge, upsert.merge, None))
    if upsert.minds_conflicts:
        raise NeedsStaging
    statement = (upsert.upsert_buffer,) if isinstance(rows, Payload) else (upsert.upsert_json, rows)
    return tuple(await connection.fetchrow(*statement))


def _suitable(connection: asyncpg.Connection, upsert: Upsert) -> Strategy:
    sql, version = upsert.sql, connection.get_server_version()
    if sql.table.has_row_security:  # COPY refuses it.
        return Strategy.UPSERT
    suitable = Strategy.ANY
    # The binary form of these types is not their text.
    if not {"uuid", "time", "jsonb"}.isdisjoint(sql.types.values()):
        suitable &= ~Strategy.COPY
    is_sound = version.major >= 15 and version.micro >= _FIRST_SOUND_MERGE.get(version.major, 0)
    # MERGE fires other triggers than an upsert does.
    if sql.table.has_triggers or upsert.only_inserts or not is_sound:
        suitable &= ~Strategy.MERGE
    return suitable


def _encode(entries: pl.DataFrame, stamp: UUID, upsert: Upsert) -> _Winners | None:
    """None where an entry may be refused for its value, which holds for one that loses, too."""
    sql, winners = upsert.sql, _winners(entries, upsert.target)
    if sql.narrowing.reasons(entries) is not None or (sql.parses and len(winners) < len(entries)):
        return None
    is_small = len(entries) * ceil(entries.width / _ROW_COLUMNS) <= SMALL_CHUNK_ROWS
    columns = wire_columns(winners, sql)
    batch = pl.Series(BATCH_COLUMN, [str(stamp) if is_small else stamp.bytes])
    lineage = batch.new_from_index(0, len(winners)), winners.get_column(ROW).alias(ROW_COLUMN)
    if is_small:
        return _Winners(len(entries), len(winners), as_json([*columns.values(), *lineage]))
    keys = pl.DataFrame([columns[name] for name in sql.key])
    sample = as_json(keys if upsert.minds_conflicts else keys[_sampled(len(keys))])
    return _Winners(len(entries), len(winners), as_payload([*columns.values(), *lineage]), sample)


def _sampled(count: int) -> list[int]:
    """Not at even steps, which could all fall between the stored keys."""
    return [0, *Random(0).choices(range(count), k=_SAMPLE_KEYS), count - 1]


def _winners(entries: pl.DataFrame, target: Target) -> pl.DataFrame:
    """The winning entry of each key, sorted by key so that loaders do not deadlock."""
    key = target.store.key
    if len(key) == 1 and _ascends(entries[key[0]]):
        return entries
    order = dict.fromkeys([*key, target.options.version] if target.options.version else key)
    ordered = entries.sort(list(order), maintain_order=True)
    if len(key) == 1 and _ascends(ordered[key[0]]):
        return ordered
    return ordered.filter(pl.any_horizontal(pl.col(key).ne_missing(pl.col(key).shift(-1))))


def _ascends(keys: pl.Series) -> bool:
    return bool((keys[1:] > keys[:-1]).all())
