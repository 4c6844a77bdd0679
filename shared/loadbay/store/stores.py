"""A store as a deployment holds it, with its migrations, and a sink's way of writing to it."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any, NamedTuple

from loadbay.diagnostics.findings import Position
from loadbay.schema.faults import MASK
from loadbay.schema.types import RecordType
from loadbay.store.modes import UPSERT
from loadbay.store.names import TableName
from loadbay.store.options import WriteOptions

_WRAPPED = re.compile(
    r"((?>\s|--.*\n)*+)BEGIN\s*;((?s:.*))\bCOMMIT\s*;?(?>\s|--.*)*+", re.IGNORECASE
)


@dataclass(frozen=True)
class Migration:
    folder: str  # Relative to the package. Its history in a database is kept under this name.
    file_name: str
    version: int
    text: str

    @property
    def position(self) -> Position:
        return Position(f"{self.folder}/{self.file_name}")

    @property
    def checksum(self) -> str:
        return sha256(self.text.strip().encode()).hexdigest()

    @property
    def statements(self) -> str:
        """The text without a `BEGIN` and `COMMIT` around it: activation is one transaction."""
        wrapped = _WRAPPED.fullmatch(self.text)
        return "".join(wrapped.groups()) if wrapped else self.text


class Database(NamedTuple):
    """References to secrets, never their values. Without a URL it is the fleet's database."""

    url_ref: str | None = None
    username_ref: str | None = None
    password_ref: str | None = None


class StoreUse(NamedTuple):
    """What all of a store's sinks together say of it, as `Store` has it."""

    only_updates: bool = False
    markers: frozenset[str] = frozenset()


@dataclass(frozen=True, eq=False)
class Store:
    name: str
    table: TableName
    record: RecordType
    key: tuple[str, ...]  # Names of fields.
    columns: Mapping[str, str]  # The column of each field, in the record's order.
    migrations: tuple[Migration, ...]  # Without any, the table is generated.
    database: Database
    commits_whole_batch: bool
    position: Position
    lineage: bool | None = None  # None leaves it to the table.
    has_history: bool = False
    only_updates: bool = False  # No sink adds a row, so other columns may be required.
    markers: frozenset[str] = frozenset()  # Fields that `delete_when` reads. They need no column.
    sensitive: frozenset[str] = frozenset()  # Fields that some sink makes from a sensitive one.

    @property
    def key_columns(self) -> tuple[str, ...]:
        return tuple(self.columns[name] for name in self.key)

    def shown(self, row: dict[str, Any] | None) -> dict[str, Any] | None:
        """A column that no sink writes is masked too, as the table may work it out from any."""
        if not (row and self.sensitive):
            return row
        harmless = {column for name, column in self.columns.items() if name not in self.sensitive}
        return {name: it if name in harmless or it is None else MASK for name, it in row.items()}

    def with_fields(self, names: Collection[str]) -> "Store":
        """As a sink sees it that writes only these."""
        record = RecordType(self.name, tuple(f for f in self.record.fields if f.name in names))
        columns = {name: self.columns[name] for name in record.by_name}
        return self if columns == self.columns else replace(self, record=record, columns=columns)


@dataclass(frozen=True, eq=False)
class Target:
    store: Store
    sink: str
    options: WriteOptions = field(default_factory=WriteOptions)
    is_of_several: bool = False  # An entry may be made from several records.

    @property
    def is_order_sensitive(self) -> bool:
        """So is any write to a table without lineage, and one that keeps what a file lacks."""
        return self.options.allows != UPSERT or self.is_ordered(has_lineage=True)

    @property
    def needs_comparing(self) -> bool:
        """Whether the package asks for more than an upsert can do."""
        return not self.options.writes_whole_rows or self.store.has_history

    def is_ordered(self, has_lineage: bool) -> bool:
        """Whether the entry that is written last wins its row. Otherwise the stamps decide."""
        is_stamped = has_lineage and self.store.lineage is not False
        return not is_stamped or self.options.unchanged == "skip" or self.needs_comparing

    def skips_equal_rows(self, has_lineage: bool) -> bool:
        is_default = self.store.has_history or not has_lineage
        return self.options.unchanged == "skip" or (is_default and not self.options.unchanged)
