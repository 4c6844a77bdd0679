"""The SQL that writes one target's entries, made once for each shape of its table."""

from collections.abc import Iterable
from functools import cached_property
from hashlib import sha256

from loadbay.records.types import Kind
from loadbay.store.catalog import LiveTable
from loadbay.store.column_types import PARSED_TYPES, TEXT_TYPES
from loadbay.store.stores import Target
from loadbay.store.tables import BATCH_COLUMN, LINEAGE, ROW_COLUMN, quote

# Counts, in a setting of the transaction, the rows that replaced another of their own batch.
# That keeps `written` and `superseded` the same however the batch is cut into chunks.
DISPLACED = "current_setting('loadbay.displaced')::bigint"
_COUNT_DISPLACED = f"set_config('loadbay.displaced', ({DISPLACED} + 1)::text, true) IS NOT NULL"
TAKE_DISPLACED = f"{DISPLACED}, set_config('loadbay.displaced', '0', true)"

_SAME_BATCH = f"stored.{BATCH_COLUMN} = excluded.{BATCH_COLUMN}"


def order_guard(version: str | None) -> str:
    """True where the row `excluded` may replace the row `stored`. Null is the earliest.

    `version` is an expression with `{row}` in place of either name.
    """
    arrived_later = (
        f"(stored.{BATCH_COLUMN} IS NULL OR (excluded.{BATCH_COLUMN}, excluded.{ROW_COLUMN})"
        f" >= (stored.{BATCH_COLUMN}, coalesce(stored.{ROW_COLUMN}, -1)))"
    )
    if version is None:
        return arrived_later
    new, old = (version.replace("{row}", row, 1) for row in ("excluded", "stored"))
    return (
        f"CASE WHEN {new} IS NOT DISTINCT FROM {old} THEN {arrived_later}"
        f" ELSE coalesce({new} > {old}, {old} IS NULL) END"
    )


class Statements:
    """Entries travel in wire types: that of their column, or text where it must be parsed."""

    def __init__(self, target: Target, table: LiveTable) -> None:
        self.target, self.table, self.store = target, table, target.store
        self.types = {
            name: column.type.name
            for name in (*self.store.columns.values(), *LINEAGE)
            if (column := table.columns[name]).type
        }
        self.wire_types = {
            name: "text" if name not in LINEAGE and type in (*TEXT_TYPES, *PARSED_TYPES) else type
            for name, type in self.types.items()
        }
        self._columns = ", ".join(map(quote, self.types))
        self._key = ", ".join(map(quote, self.store.key_columns))
        # A session keeps one temporary table for each shape that it has written.
        self.incoming = "loadbay_" + sha256(self._definitions(self.types).encode()).hexdigest()[:16]

    @cached_property
    def can_copy_directly(self) -> bool:
        """The binary form of these types is not their text, and COPY refuses row security."""
        names = self.store.columns.values()
        needs_cast = any(self.types[name] in ("uuid", "time", "jsonb") for name in names)
        return not (needs_cast or self.table.has_row_security)

    @cached_property
    def any_key_exists(self) -> str:
        """Takes keys as JSON. The LIMIT keeps it to the index."""
        key = self.store.key_columns
        return (
            f"SELECT EXISTS (SELECT FROM {self._from_json(key)}, LATERAL (SELECT FROM"
            f" {self.store.table.sql} AS stored WHERE {self._same_key} LIMIT 1) AS hit)"
        )

    @cached_property
    def empty_incoming(self) -> str:
        return (
            f"CREATE TEMP TABLE IF NOT EXISTS {self.incoming} ({self._definitions(self.types)})"
            f" ON COMMIT DELETE ROWS; TRUNCATE pg_temp.{self.incoming}"
        )

    @cached_property
    def upsert_json(self) -> str:
        """Takes rows as JSON. Gives the rows written, and how many displaced one."""
        return self._counted(self._from_json(self.types))

    @cached_property
    def upsert_incoming(self) -> str:
        return self._counted(f"pg_temp.{self.incoming} AS entry")

    @cached_property
    def number_incoming(self) -> str:
        """Numbers the entries by key, and within a key from the winner down."""
        order = [self._sortable(name) for name in self.store.key_columns]
        if self.target.version:
            order += [f"{self._sortable(self.store.columns[self.target.version])} DESC NULLS LAST"]
        return (
            "DROP TABLE IF EXISTS pg_temp.loadbay_numbered;"
            " CREATE TEMP TABLE loadbay_numbered ON COMMIT DROP AS SELECT row_number() OVER"
            f' (ORDER BY {", ".join(order)}, {ROW_COLUMN} DESC, ctid DESC) AS "$entry", *'
            f' FROM pg_temp.{self.incoming}; CREATE INDEX ON pg_temp.loadbay_numbered ("$entry")'
        )

    @cached_property
    def upsert_range(self) -> str:
        """For the entries numbered $1 to $2.

        A table checks a row before it looks for its key, so entries that would lose are left out
        first. Otherwise a bad row could be refused though a later one replaces it.
        """
        order = ", ".join(map(self._sortable, self.store.key_columns))
        loses = f"NOT {self._guard}" + (f" AND {_SAME_BATCH}" if self._inserts_only else "")
        return self._upsert(
            f"SELECT * FROM (SELECT DISTINCT ON ({order}) {self._values} FROM"
            f' pg_temp.loadbay_numbered AS entry WHERE "$entry" BETWEEN $1 AND $2'
            f' ORDER BY {order}, "$entry") AS excluded ({self._columns}) WHERE NOT EXISTS (SELECT'
            f" FROM {self.store.table.sql} AS stored WHERE ({self._prefixed('stored')})"
            f" = ({self._prefixed('excluded')}) AND {loses} OFFSET 0)"
        )

    @cached_property
    def taken_rows(self) -> str:
        """The entries, other than those numbered in $1, whose key another batch has written."""
        return (
            f'SELECT {ROW_COLUMN} FROM (SELECT * FROM pg_temp.loadbay_numbered WHERE "$entry" <>'
            f" ALL ($1) OFFSET 0) AS entry WHERE EXISTS (SELECT FROM {self.store.table.sql} AS"
            f" stored WHERE {self._same_key} AND stored.{BATCH_COLUMN} IS DISTINCT FROM"
            f" entry.{BATCH_COLUMN}) ORDER BY {ROW_COLUMN} LIMIT $2"
        )

    def _counted(self, source: str) -> str:
        upsert = self._upsert(f"SELECT {self._values} FROM {source}")
        return f"WITH done AS ({upsert} RETURNING 1) SELECT count(*), {TAKE_DISPLACED} FROM done"

    def _upsert(self, select: str) -> str:
        replaced = [quote(name) for name in self.types if name not in self.store.key_columns]
        allowed = self._guard + (f" AND {_SAME_BATCH}" if self._inserts_only else "")
        return (
            f"INSERT INTO {self.store.table.sql} AS stored ({self._columns}) {select}"
            f" ON CONFLICT ({self._key}) DO UPDATE SET"
            f" {', '.join(f'{name} = excluded.{name}' for name in replaced)}"
            f" WHERE CASE WHEN ({allowed}) IS NOT TRUE THEN false WHEN {_SAME_BATCH} AND"
            f" stored.{ROW_COLUMN} <> excluded.{ROW_COLUMN} THEN {_COUNT_DISPLACED} ELSE true END"
        )

    @property
    def _inserts_only(self) -> bool:
        return self.target.mode == "insert"

    @property
    def _guard(self) -> str:
        if self.target.version is None:
            return order_guard(None)
        column = "{row}." + quote(self.store.columns[self.target.version])
        is_text = self.store.record.by_name[self.target.version].type.kind is Kind.STRING
        return order_guard(f'({column}::text COLLATE "C")' if is_text else column)

    @property
    def _values(self) -> str:
        return ", ".join(map(self._value, self.types))

    def _value(self, name: str) -> str:
        """An entry's value in its column's base type."""
        if self.types[name] == self.wire_types[name]:
            return f"entry.{quote(name)}"
        check = "::loadbay.exact_time" if self.types[name] == "time" else ""
        return f"entry.{quote(name)}{check}::{self.table.type_sql[name]}"

    def _sortable(self, name: str) -> str:
        """By bytes, as chunks are sorted, so that all writers lock rows in one order."""
        return quote(name) + (' COLLATE "C"' if self.wire_types[name] == "text" else "")

    @property
    def _same_key(self) -> str:
        values = ", ".join(map(self._value, self.store.key_columns))
        return f"({self._prefixed('stored')}) = ({values})"

    def _prefixed(self, row: str) -> str:
        return ", ".join(f"{row}.{quote(name)}" for name in self.store.key_columns)

    def _from_json(self, names: Iterable[str]) -> str:
        return f"json_to_recordset($1) AS entry ({self._definitions(names)})"

    def _definitions(self, names: Iterable[str]) -> str:
        return ", ".join(f"{quote(name)} {self.wire_types[name]}" for name in names)
