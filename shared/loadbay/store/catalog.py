"""Tables as the database has them now: which can refuse an entry, and which come first."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import asyncpg
import orjson

from loadbay.errors import Failure
from loadbay.postgres import read_queries
from loadbay.schema.types import Kind
from loadbay.store.fit import as_written, objections
from loadbay.store.modes import UPSERT
from loadbay.store.names import TableName
from loadbay.store.narrowing import Narrowing
from loadbay.store.stores import Store, Target
from loadbay.store.tables import (
    LINEAGE,
    PARSED_TYPES,
    TEXT_TYPES,
    Cascade,
    Column,
    ColumnType,
    Index,
    LiveTable,
)

_SQL = read_queries(Path(__file__).with_name("catalog.sql"))
_PARTS = ("columns", "indexes", "cascades", "relatives")
# One statement, since the database may be far away.
_TABLE = "SELECT *, {} FROM ({}) AS own_table".format(
    ", ".join(
        f"(SELECT json_agg(it) FROM ({_SQL[part]}) AS it)::text AS {part}" for part in _PARTS
    ),
    _SQL["table"],
)

_INDEX_ENTRY_BYTES = 2_600  # A little under what a B-tree takes.
_VALUE_BYTES = 28  # The most that a number or a moved-out text takes in a row, with padding.
_ROW_BYTES = 8_000


@dataclass(frozen=True)
class TableTraits:
    """What the order of writes depends on, for some sinks of one database."""

    targets: dict[str, Target]
    tables: dict[str, LiveTable]  # Both are by sink.

    def can_refuse(self, sink: str) -> bool:
        """Whether the table could refuse some entry, if only for a value that does not fit."""
        return self.can_refuse_what_fits(sink) or self.is_narrower(sink)

    def is_narrower(self, sink: str) -> bool:
        """Whether some column cannot hold every value of its field."""
        return Narrowing(self.targets[sink].store, self.tables[sink]).is_needed

    def can_refuse_what_fits(self, sink: str) -> bool:
        """Even an entry whose values all fit their columns."""
        target, table = self.targets[sink], self.tables[sink]
        options, store = target.options, as_written(target.store, table)
        if options.allows != UPSERT or options.delete_when or store.commits_whole_batch:
            return True
        return bool(objections(store, table)) or not _takes_any_entry(store, table)

    def shows_order(self, sink: str) -> bool:
        """Whether it can be told afterwards in which order rows of distinct keys were written."""
        table = self.tables[sink]
        return table.has_triggers or table.draws_ids(self.targets[sink].store.columns.values())

    def compares_rows(self, sink: str) -> bool:
        """Whether the table may take a row or refuse it, depending on which others it has."""
        table, key = self.tables[sink], set(self.targets[sink].store.key_columns)
        others = (each for each in table.indexes if each.is_unique and each.key.keys() != key)
        # The columns whose values may follow from an entry.
        given = {*self.targets[sink].store.columns.values(), *table.computed_columns}
        if table.has_triggers:
            given |= table.columns.keys() - table.serial_columns
        has_rival = any(not (each.is_plain and given.isdisjoint(each.key)) for each in others)
        return has_rival or table.has_unique_part or table.has_exclusion or table.refers_to_itself

    def waves(self) -> list[list[str]]:
        """Each sink comes after those that its table refers to. A cycle keeps the given order.

        So do sinks of one table: where a record reaches a key through both, the later one wins.
        """
        waves, waiting = [], dict(self.tables)
        while waiting:
            first_sinks = {table.oid: sink for sink, table in reversed(waiting.items())}
            ready = [
                sink
                for sink, table in waiting.items()
                if first_sinks[table.oid] == sink
                and first_sinks.keys() & table.parents <= {table.oid}
            ]
            waves.append(ready or [_first_of_cycle(waiting)])
            waiting = {sink: table for sink, table in waiting.items() if sink not in waves[-1]}
        return waves


async def read_traits(connection: asyncpg.Connection, targets: Iterable[Target]) -> TableTraits:
    by_sink = {target.sink: target for target in targets}
    tables = {sink: await existing_table(connection, by_sink[sink].store) for sink in by_sink}
    return TableTraits(by_sink, tables)


async def existing_table(connection: asyncpg.Connection, store: Store) -> LiveTable:
    if (table := await read_table(connection, store.table)) is None:
        raise Failure(f"The table '{store.table}' of the store '{store.name}' does not exist.")
    return table


async def fingerprint(connection: asyncpg.Connection, name: TableName) -> str | None:
    """Differs after any change that could matter to a write."""
    found: str | None = await connection.fetchval(_SQL["fingerprint"], name.sql)
    return found


async def read_table(connection: asyncpg.Connection, name: TableName) -> LiveTable | None:
    if not (table := dict(await connection.fetchrow(_TABLE, name.sql) or {})):
        return None
    parts = {part: orjson.loads(table.pop(part) or "[]") for part in _PARTS}
    columns, relatives = parts["columns"], list(map(dict.values, parts["relatives"]))
    indexes, primary_key = list[Index](), tuple[str, ...]()
    for names, collations, *traits, is_primary in map(dict.values, parts["indexes"]):
        indexes.append(Index(tuple(names), dict(zip(names, collations, strict=False)), *traits))
        primary_key = tuple(indexes[-1].key) if is_primary else primary_key
    cascades = [
        Cascade(TableName(schema, name), dict(pairs), *actions)
        for schema, name, pairs, *actions in map(dict.values, parts["cascades"])
    ]
    return LiveTable(
        **table,
        ancestors=frozenset(TableName(*name) for is_up, *name in relatives if is_up),
        descendants=frozenset(TableName(*name) for is_up, *name in relatives if not is_up),
        columns={row["name"]: _column(row) for row in columns},
        unique_keys=[frozenset(index.key) for index in indexes if index.is_arbiter],
        cascades=cascades,
        indexes=indexes,
        primary_key=primary_key,
        defaults={row["name"]: row["default_sql"] for row in columns if row["default_sql"]},
        computed_columns={row["name"] for row in columns if row["is_computed"]},
        domain_columns={row["name"] for row in columns if row["is_domain"]},
        serial_columns={row["name"] for row in columns if _is_serial(row)},
        type_sql={row["name"]: row["type_sql"] for row in columns},
    )


def _column(row: dict[str, Any]) -> Column:
    sizes = re.findall(r"(?<=[(,])-?[0-9]+(?=[,)])", row["type_with_sizes"])
    column_type = ColumnType(row["type_name"], tuple(map(int, sizes)))
    return Column(
        row["name"], column_type, row["not_null"], row["has_default"], row["is_generated"]
    )


def _is_serial(column: dict[str, Any]) -> bool:
    return bool(column["calls_own_function"]) or "nextval(" in (column["default_sql"] or "")


def _first_of_cycle(waiting: dict[str, LiveTable]) -> str:
    referred = {oid for table in waiting.values() for oid in table.parents if oid != table.oid}
    return next(sink for sink, table in waiting.items() if table.oid in referred)


def _takes_any_entry(store: Store, table: LiveTable) -> bool:
    """The allow-list. A shape that is not known to be harmless is taken to refuse."""
    written = {*store.columns.values(), *LINEAGE}
    return (
        table.is_plain
        and not (table.has_triggers or table.has_row_security or table.domain_columns)
        and len(table.columns) * _VALUE_BYTES < _ROW_BYTES
        and all(_takes_any_value(store, table, index) for index in table.indexes)
        and not any(
            column.is_generated or column.not_null
            for column in table.columns.values()
            if column.name not in written
        )
        and not any(
            column.type and column.type.name in PARSED_TYPES
            for column in map(table.columns.get, store.columns.values())
            if column
        )
    )


def _takes_any_value(store: Store, table: LiveTable, index: Index) -> bool:
    key = frozenset(store.key_columns)
    if not index.is_plain or (index.is_unique and index.key.keys() != key):
        return False
    # The length of a key is checked before the verdict, but not the blanks that pad a `char`.
    sizes = [_most_bytes(store, table, name) for name in index.columns]
    is_padded = any(str(table.columns[name].type).startswith("char(") for name in index.columns)
    return (key.issuperset(index.columns) and not is_padded) or sum(sizes) <= _INDEX_ENTRY_BYTES


def _most_bytes(store: Store, table: LiveTable, name: str) -> int:
    """Of a column's value. A character takes up to four."""
    column = table.columns[name].type
    value = next((f.type for f in store.record.fields if store.columns[f.name] == name), None)
    if column and column.name in TEXT_TYPES and column.sizes:
        return 8 + 4 * column.sizes[0]
    if value and value.kind is Kind.STRING:
        return 8 + 4 * (value.max_length or _INDEX_ENTRY_BYTES)
    is_fixed = column and column.name.startswith(("int", "float", "bool", "date", "time", "uuid"))
    return _VALUE_BYTES if value or is_fixed else _ROW_BYTES
