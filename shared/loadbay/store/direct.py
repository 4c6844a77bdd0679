"""The direct path: an upsert, chunk by chunk. A refusal of any row is raised."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from functools import partial
from math import ceil
from random import Random
from typing import NamedTuple

import asyncpg
import polars as pl

from loadbay.schema.columns import ROW
from loadbay.store import ledger
from loadbay.store.encoding import Payload, as_json, as_json_columns, as_payload, wire_columns
from loadbay.store.names import BATCH_COLUMN, ROW_COLUMN
from loadbay.store.repeats import RepeatFinder
from loadbay.store.stores import Target
from loadbay.store.tables import LiveTable
from loadbay.store.turns import needs_comparing
from loadbay.store.upsert import RUN_MERGE, Upsert, upsert_for
from loadbay.store.writes import Apply, Chunk, Outcome, Unit

SMALL_CHUNK_ROWS = 256  # Up to here, JSON costs less than a COPY.
_ROW_COLUMNS = 20  # A wider row counts as several.

_SAMPLE_KEYS = 32
_RUN_BY_INDEX = "SELECT loadbay.run_by_index($1, $2)"
# Before these releases, a MERGE that waited for two other writers could update the wrong version.
_FIRST_SOUND_MERGE = {15: 15, 16: 11, 17: 7}


class Strategy(Enum):
    """Quickest first. A write falls back on a later one where an earlier one fails."""

    OPTIMISTIC = auto()  # COPY or MERGE. A key that comes as a surprise is a unique violation.
    CAUTIOUS = auto()  # `INSERT … ON CONFLICT`, or MERGE once more where the write is ordered.
    STAGED = auto()


class NeedsStaging(Exception):
    """Only the staged path can write these entries, or say why some are refused."""


class _Done(NamedTuple):
    written: int
    inserted: int
    unchanged: int = 0


class _Winners(NamedTuple):
    """One entry for each key of a chunk, ready to send."""

    entry_count: int
    row_count: int
    rows: Payload | str
    sample_keys: str = ""  # As JSON. All of them, where a failed COPY would leave a trace.


def upserts_for(
    connection: asyncpg.Connection, write: Chunk | Apply, tables: Mapping[Target, LiveTable]
) -> list[Upsert] | None:
    """None where some sink needs the staged path, and so all of them take it."""
    unit, stores = write.unit, {target.store.name: target.store.table for target in tables}
    # The changes of two stores to one table can only be told apart if made one by one.
    if unit.terms.is_preview and len(set(stores.values())) < len(stores):
        return None
    if any(needs_comparing(target, table, unit) for target, table in tables.items()):
        return None
    upserts = [upsert_for(it, table, *unit.gaps_of(it.sink)) for it, table in tables.items()]
    return upserts if all(_is_possible(connection, write, it) for it in upserts) else None


def _is_possible(connection: asyncpg.Connection, write: Chunk | Apply, upsert: Upsert) -> bool:
    """An ordered write needs MERGE, and vetted entries. A lone chunk is vetted as it is encoded."""
    if upsert.sql.table.has_heirs:  # Neither COPY nor ON CONFLICT meets a key that an heir has.
        return False
    if not upsert.is_ordered:
        return True
    # A stored key, or a reference to a later chunk, would waste the attempt and the ids it drew.
    is_risky = upsert.sql.table.refers_to_itself or (upsert.only_inserts and upsert.minds_conflicts)
    is_vetted = write.unit.is_vetted or isinstance(write, Chunk)
    return is_vetted and not is_risky and _can_merge(connection, upsert)


async def write_entries(
    connection: asyncpg.Connection,
    write: Chunk | Apply,
    upserts: Sequence[Upsert],
    strategy: Strategy,
) -> Outcome:
    outcome = Outcome()
    for upsert in upserts:
        sink, encode = upsert.target.sink, partial(_encode, unit=write.unit, upsert=upsert)
        async for winners in ledger.chunks(connection, write, sink, encode):
            if winners is None:
                raise NeedsStaging
            done = await _send(connection, upsert, winners, strategy)
            superseded = winners.entry_count - done.written
            outcome += Outcome.of(sink, superseded=superseded, **done._asdict())
    return outcome


async def _send(
    connection: asyncpg.Connection, upsert: Upsert, winners: _Winners, strategy: Strategy
) -> _Done:
    rows, is_small = winners.rows, isinstance(winners.rows, str)
    is_optimistic = strategy is Strategy.OPTIMISTIC
    if isinstance(rows, Payload):
        # Asking about a few keys costs less than a COPY that fails and leaves dead rows.
        if (
            is_optimistic
            and _can_copy(upsert)
            and not await connection.fetchval(_RUN_BY_INDEX, upsert.any_stored, winners.sample_keys)
        ):
            copied = await rows.copy_to(connection, upsert.sql.store.table)
            return _Done(copied, copied)
        await connection.execute(upsert.empty_buffer)
        await rows.copy_to(connection, upsert.buffer.name)
    is_better = not upsert.only_inserts and (upsert.minds_conflicts or not is_small)
    if upsert.is_ordered or (is_optimistic and is_better and _can_merge(connection, upsert)):
        merge = (upsert.merge_json, rows) if is_small else (upsert.merge_buffer, None)
        changed, inserted, lost = await connection.fetchrow(RUN_MERGE, *merge)
        done = _Done(winners.row_count - lost, inserted, winners.row_count - lost - changed)
    elif upsert.minds_conflicts:
        raise NeedsStaging
    else:
        statement = (upsert.upsert_json, rows) if is_small else (upsert.upsert_buffer,)
        changed, inserted, superseded = await connection.fetchrow(*statement)
        done = _Done(changed - superseded, inserted)
    if upsert.only_inserts and changed < winners.row_count:
        raise NeedsStaging
    return done


def _can_copy(upsert: Upsert) -> bool:
    """COPY refuses row security, and the binary form of these types is not their text."""
    sql = upsert.sql
    return not sql.table.has_row_security and {"time", "jsonb"}.isdisjoint(sql.types.values())


def _can_merge(connection: asyncpg.Connection, upsert: Upsert) -> bool:
    """MERGE fires other triggers than an upsert does."""
    table, version = upsert.sql.table, connection.get_server_version()
    is_sound = version.major >= 15 and version.micro >= _FIRST_SOUND_MERGE.get(version.major, 0)
    return is_sound and not (table.has_triggers or table.has_row_security)


def _encode(entries: pl.DataFrame, unit: Unit, upsert: Upsert) -> _Winners | None:
    """None where an entry may be refused for its value, which holds for one that loses, too."""
    sql = upsert.sql
    if sql.narrowing.reasons(entries) is not None:
        return None
    if upsert.is_ordered and not unit.is_vetted:
        repeats = RepeatFinder(sql.store, sql.table)
        repeats.add(entries)
        if repeats.has_repeats():
            return None
    winners = pl.DataFrame([*wire_columns(entries, sql).values(), entries.get_column(ROW)])
    if not upsert.is_ordered:
        winners = _winners(winners, upsert.target)
    if sql.parses and len(winners) < len(entries):
        return None
    *columns, rows = winners
    if sql.has_lineage:
        batch = pl.Series(BATCH_COLUMN, [unit.stamp.bytes]).new_from_index(0, len(rows))
        columns += batch, rows.alias(ROW_COLUMN)
    if len(entries) * ceil(entries.width / _ROW_COLUMNS) <= SMALL_CHUNK_ROWS:
        return _Winners(len(entries), len(rows), as_json(columns))
    keys = winners[list(sql.key)]
    sample = as_json_columns(keys if upsert.minds_conflicts else keys[_sampled(len(keys))])
    return _Winners(len(entries), len(rows), as_payload(columns), sample)


def _sampled(count: int) -> list[int]:
    """Not at even steps, which could all fall between the stored keys."""
    return [0, *Random(0).choices(range(count), k=_SAMPLE_KEYS), count - 1]


def _winners(entries: pl.DataFrame, target: Target) -> pl.DataFrame:
    """The winning entry of each key, sorted by key so that loaders do not deadlock."""
    key, version = target.store.key_columns, target.options.version
    if len(key) == 1 and _ascends(entries[key[0]]):
        return entries
    order = dict.fromkeys([*key, target.store.columns[version]] if version else key)
    ordered = entries.sort(list(order), maintain_order=True)
    if len(key) == 1 and _ascends(ordered[key[0]]):
        return ordered
    return ordered.filter(pl.any_horizontal(pl.col(key).ne_missing(pl.col(key).shift(-1))))


def _ascends(keys: pl.Series) -> bool:
    return bool((keys[1:] > keys[:-1]).all())
