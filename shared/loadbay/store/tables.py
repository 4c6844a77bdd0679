"""One model of a table, from migrations or the catalog, and which types hold which values."""

from collections.abc import Collection
from dataclasses import dataclass, field
from math import inf

from loadbay.diagnostics.findings import Position
from loadbay.schema.types import Kind, ValueType
from loadbay.store.names import BATCH_COLUMN, ROW_COLUMN, TableName

INTEGER_BITS = {"int2": 16, "int4": 32, "int8": 64}
TEXT_TYPES = ("text", "varchar", "bpchar")
# These read their value from text, and refuse the row where they cannot.
PARSED_TYPES = ("enum", "citext", "time", "json", "jsonb")
_HEX = "[0-9a-fA-F]{4}(-?[0-9a-fA-F]{4}){7}"
UUID_TEXT = rf"^({_HEX}|\{{{_HEX}\}})$"  # All that PostgreSQL reads as one.

_DIGITS_NEEDED = {16: 5, 32: 10, 64: 19}
_LONGEST_VARCHAR = 10_485_760
_TYPES_OF_KIND = {
    Kind.STRING: (*TEXT_TYPES, *PARSED_TYPES, "uuid"),
    Kind.INT: (*INTEGER_BITS, "numeric"),
    Kind.DECIMAL: (*INTEGER_BITS, "numeric"),
    Kind.FLOAT: ("float8",),
    Kind.BOOL: ("bool",),
    Kind.DATE: ("date",),
    Kind.DATE_TIME: ("timestamptz",),
}
_WRITTEN_ONLY = {Kind.FLOAT: "float4", Kind.DATE_TIME: "timestamp"}  # The second then holds UTC.


@dataclass(frozen=True)
class ColumnType:
    """A type by its name in `pg_type`, such as `int4`, with its length, precision or scale."""

    name: str
    sizes: tuple[int, ...] = ()

    def __str__(self) -> str:
        sizes = f"({', '.join(map(str, self.sizes))})" if self.sizes else ""
        return _USUAL_NAMES.get(self.name, self.name) + sizes


_USUAL_NAMES = {
    "int2": "smallint",
    "int4": "integer",
    "int8": "bigint",
    "float4": "real",
    "float8": "double precision",
    "bool": "boolean",
    "bpchar": "char",
}

LINEAGE = {BATCH_COLUMN: ColumnType("uuid"), ROW_COLUMN: ColumnType("int8")}


@dataclass
class Column:
    name: str
    type: ColumnType | None  # A domain has its base type. None where the migrations do not say.
    not_null: bool = False
    has_default: bool = False
    is_generated: bool = False  # Or an identity that takes no value.
    position: Position | None = None  # In the migration that last defined it.


@dataclass(eq=False)
class Table:
    columns: dict[str, Column] = field(default_factory=dict)
    unique_keys: list[frozenset[str]] = field(default_factory=list)  # Usable by `ON CONFLICT`.
    has_triggers: bool = False
    write_rules: list[str] = field(default_factory=list)  # Those on INSERT or UPDATE.

    @property
    def has_lineage(self) -> bool:
        return LINEAGE.keys() <= self.columns.keys()


@dataclass(frozen=True)
class Index:
    columns: tuple[str, ...]  # With those of its `INCLUDE`.
    key: dict[str, str | None]  # Each column of the key, with its collation.
    is_unique: bool
    is_plain: bool  # On columns alone, over every row, and checked at once.

    @property
    def is_arbiter(self) -> bool:
        """Whether `ON CONFLICT` can use it."""
        return self.is_unique and self.is_plain


@dataclass(frozen=True)
class Cascade:
    """A foreign key that changes its own rows when a row that they refer to goes, or changes."""

    table: TableName
    columns: dict[str, str]  # Each with the column that it refers to.
    on_delete: bool
    on_update: bool


@dataclass(kw_only=True, eq=False)
class LiveTable(Table):
    oid: int
    comment: str | None
    has_row_security: bool
    is_plain: bool  # No partitions, rules, checks or foreign keys, in a UTF-8 database.
    parents: list[int]  # The tables that its foreign keys refer to.
    # By any chain of foreign keys. A table that refers to itself is among both.
    ancestors: frozenset[TableName]
    descendants: frozenset[TableName]
    cascades: list[Cascade]  # Of the foreign keys that refer to it.
    indexes: list[Index]
    primary_key: tuple[str, ...]  # Empty where it has none.
    is_partitioned: bool
    has_heirs: bool  # By INHERITS. Their rows are the table's too, but are not in its indexes.
    has_exclusion: bool
    has_unique_part: bool  # A partition or an heir has a unique index of its own.
    has_insert_trigger: bool  # One that fires before a row's key is looked for.
    has_loose_collation: bool  # Texts may be equal though their bytes differ.
    defaults: dict[str, str]  # By column, as SQL.
    computed_columns: set[str]  # Generated from the others.
    domain_columns: set[str]
    serial_columns: set[str]  # Their defaults draw from a sequence, or call a function that may.
    type_sql: dict[str, str]  # Each column's base type, without the sizes that a cast would cut to.

    @property
    def refers_to_itself(self) -> bool:
        return self.oid in self.parents

    def draws_ids(self, written: Collection[str]) -> bool:
        """Whether a new row takes a number from a sequence, for a column besides these."""
        return not self.serial_columns.issubset(written)


def natural_type(value: ValueType) -> ColumnType:
    """The type of a generated column."""
    match value.kind:
        case Kind.STRING if value.max_length and value.max_length <= _LONGEST_VARCHAR:
            return ColumnType("varchar", (value.max_length,))
        case Kind.INT:
            return ColumnType("int4" if value.bits <= 32 else "int8")
        case Kind.DECIMAL:
            return ColumnType("numeric", (max(value.whole_digits + value.scale, 1), value.scale))
    return ColumnType(_TYPES_OF_KIND[value.kind][0])


def is_same_kind(column: ColumnType, value: ValueType) -> bool:
    return column.name in _TYPES_OF_KIND[value.kind]


def can_write(column: ColumnType, value: ValueType) -> bool:
    """Whether it holds some values of this type exactly. The others are refused."""
    return is_same_kind(column, value) or _WRITTEN_ONLY.get(value.kind) == column.name


def is_wide_enough(column: ColumnType, value: ValueType) -> bool:
    """Whether a column of the right kind would never round, cut or overflow the value."""
    if column.name == "float4":
        return False
    if column.name in INTEGER_BITS and value.kind is Kind.INT:
        return INTEGER_BITS[column.name] >= value.bits
    if value.kind in (Kind.INT, Kind.DECIMAL):
        (whole, scale), (needed_whole, needed_scale) = _digits_held(column), _digits_needed(value)
        return whole >= needed_whole and scale >= needed_scale
    if not column.sizes:
        return True
    if column.name in TEXT_TYPES:
        return value.max_length is not None and column.sizes[0] >= value.max_length
    return column.sizes[0] >= 6  # Times have microseconds.


def widened(column: ColumnType, value: ValueType) -> ColumnType:
    """A type for a column that is too narrow, which also keeps all that the column holds now."""
    natural = natural_type(value)
    if "numeric" not in (column.name, natural.name):
        return ColumnType(column.name) if column.name in ("time", "timestamp") else natural
    held = _digits_held(column)
    whole = _DIGITS_NEEDED[INTEGER_BITS[column.name]] if column.name in INTEGER_BITS else held[0]
    needed_whole, needed_scale = _digits_needed(value)
    scale = int(max(held[1], needed_scale))
    return ColumnType("numeric", (int(max(whole, needed_whole)) + scale, scale))


def _digits_needed(value: ValueType) -> tuple[int, int]:
    if value.kind is Kind.INT:
        return _DIGITS_NEEDED[value.bits], 0
    return value.whole_digits, value.scale


def _digits_held(column: ColumnType) -> tuple[float, float]:
    """How many digits always fit, before and after the point."""
    if column.name in INTEGER_BITS:
        return _DIGITS_NEEDED[INTEGER_BITS[column.name]] - 1, 0
    if not column.sizes:
        return inf, inf
    precision, scale = (*column.sizes, 0)[:2]
    return precision - scale, scale
