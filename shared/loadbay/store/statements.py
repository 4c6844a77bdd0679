"""The SQL that both paths build on, for one store and one shape of its table."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from hashlib import sha256

from loadbay.store.fit import as_written
from loadbay.store.names import BATCH_COLUMN, ROW_COLUMN, TableName, quote
from loadbay.store.narrowing import Narrowing
from loadbay.store.stores import Store
from loadbay.store.tables import PARSED_TYPES, TEXT_TYPES, LiveTable


def arrived_later(batch: str, row: str) -> str:
    """True where an entry of this batch and row comes after the one that wrote `stored`."""
    return (
        f"(stored.{BATCH_COLUMN} IS NULL OR ({batch}, {row})"
        f" >= (stored.{BATCH_COLUMN}, coalesce(stored.{ROW_COLUMN}, -1)))"
    )


def order_guard(version: str | None, is_later: str) -> str:
    """True where the row `excluded` may replace the row `stored`. Null is the earliest.

    `version` is the column that decides before the order of arrival, as SQL.
    """
    if version is None:
        return is_later
    new, old = f"(excluded.{version})", f"(stored.{version})"
    return (
        f"CASE WHEN {new} IS NOT DISTINCT FROM {old} THEN {is_later}"
        f" ELSE coalesce({new} > {old}, {old} IS NULL) END"
    )


@dataclass(frozen=True)
class Scratch:
    """A temporary table. Its name follows from its columns, so that a session can use it again."""

    purpose: str
    types: Mapping[str, str]

    @property
    def definitions(self) -> str:
        return ", ".join(f"{quote(name)} {type}" for name, type in self.types.items())

    @property
    def name(self) -> TableName:
        digest = sha256((self.purpose + self.definitions).encode()).hexdigest()
        return TableName("pg_temp", f"loadbay_{digest[:24]}")

    def emptied(self, on_commit: str = "DROP") -> str:
        return (
            f"CREATE TEMP TABLE IF NOT EXISTS {self} ({self.definitions}) ON COMMIT {on_commit};"
            f" TRUNCATE {self}"
        )

    def indexed(self, column: str) -> str:
        return f"CREATE INDEX IF NOT EXISTS {self.name.name}_index ON {self} ({column})"

    def __str__(self) -> str:
        return self.name.sql


class Statements:
    """Entries travel in wire types: that of their column, or text where it must be parsed.

    In every statement, `entry` is a row in wire types, `excluded` is that row in the table's types,
    and `stored` is the table's row of the same key.
    """

    def __init__(self, store: Store, table: LiveTable, version: str | None = None) -> None:
        self.table, self.store = table, as_written(store, table)
        self.stored = f"{store.table.sql} AS stored"
        self.has_lineage = table.has_lineage and store.lineage is not False
        self.types = {name: self.type_of(name) for name in self.store.columns.values()}
        self.wire_types = {
            name: "text" if type in (*TEXT_TYPES, *PARSED_TYPES) else type
            for name, type in self.types.items()
        }
        self.parses = not set(PARSED_TYPES).isdisjoint(self.types.values())
        self.narrowing = Narrowing(self.store, table)
        self.version = self.sortable(store.columns[version]) if version else None
        key = set(store.key_columns)
        index = next(each for each in table.indexes if each.is_arbiter and each.key.keys() == key)
        # Each column of the key, as its index compares it.
        self.key = {n: quote(n) + (f" COLLATE {by}" if by else "") for n, by in index.key.items()}
        self.same_key = " AND ".join(
            f"{self.stored_value(name)} = excluded.{value}" for name, value in self.key.items()
        )

    def type_of(self, name: str) -> str:
        type = self.table.columns[name].type
        return type.name if type else ""

    def stored_value(self, name: str) -> str:
        """A domain may have no operators of its own."""
        cast = f"::{self.table.type_sql[name]}" if name in self.table.domain_columns else ""
        return f"stored.{quote(name)}{cast}"

    def typed(self, entries: str, names: Iterable[str]) -> str:
        """These columns of a table or function that is named `entry`, as `excluded`."""
        values = (f"entry.{quote(n)}{self._cast(n)} AS {quote(n)}" for n in names)
        return f"(SELECT {', '.join(values)} FROM {entries}) AS excluded"

    def is_stored(self, lock: str = "", condition: str = "true") -> str:
        """The OFFSET keeps it one search for each row, in the rows' order."""
        search = f"SELECT FROM {self.stored} WHERE {self.same_key} AND {condition}"
        return f"EXISTS ({search} OFFSET 0 {lock})"

    def equal(self, name: str, one: str, other: str) -> str:
        """Text goes by its bytes, so that a change of case is a change in any collation."""
        is_text = self.types[name] in (*TEXT_TYPES, "citext", "json")
        form = '::text COLLATE "C"' if is_text else ""
        return f"{one}{form} IS NOT DISTINCT FROM {other}{form}"

    def sortable(self, name: str) -> str:
        """Text goes by its bytes, as in a sorted chunk, so that all writers agree on an order."""
        return quote(name) + ('::text COLLATE "C"' if self.wire_types[name] == "text" else "")

    def _cast(self, name: str) -> str:
        if name not in self.types:
            return ""
        check = "::loadbay.exact_time" if self.types[name] == "time" else ""
        return f"{check}::{self.table.type_sql[name]}"


def listed(names: Iterable[str], of: str = "") -> str:
    return ", ".join(f"{of}.{quote(name)}" if of else quote(name) for name in names)


def assignments(names: Iterable[str]) -> str:
    return ", ".join(f"{quote(name)} = excluded.{quote(name)}" for name in names)
