"""One model of a table, whether it is read from migrations or from the live catalog."""

from dataclasses import dataclass, field

from loadbay.diagnostics.findings import Position

# Every row names the batch and the record that wrote it. Together they give the order of writes.
BATCH_COLUMN = "_batch_id"
ROW_COLUMN = "_row"


def quote(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'


@dataclass(frozen=True, order=True)
class TableName:
    schema: str
    name: str

    @property
    def sql(self) -> str:
        return f"{quote(self.schema)}.{quote(self.name)}"

    def __str__(self) -> str:
        return self.name if self.schema == "public" else f"{self.schema}.{self.name}"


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
    is_generated: bool = False
    position: Position | None = None  # In the migration that last defined it.


@dataclass
class Table:
    columns: dict[str, Column] = field(default_factory=dict)
    unique_keys: list[frozenset[str]] = field(default_factory=list)  # Usable by `ON CONFLICT`.
    has_triggers: bool = False
