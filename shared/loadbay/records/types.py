"""The one record type, which XSDs, inline schemas and expressions all produce."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import polars as pl

MAX_DIGITS = 38


class Kind(StrEnum):
    STRING = "string"
    INT = "int"
    DECIMAL = "decimal"
    FLOAT = "float"
    BOOL = "bool"
    DATE = "date"
    DATE_TIME = "date_time"


@dataclass(frozen=True)
class ValueType:
    """What a column holds, with the bounds that a table's column must cover."""

    kind: Kind
    max_length: int | None = None  # Of a string, in characters.
    bits: int = 64  # Of the narrowest signed integer that holds an int: 16, 32 or 64.
    whole_digits: int = 20  # Of a decimal, before the point.
    scale: int = 18  # Of a decimal, after the point.

    @property
    def dtype(self) -> pl.DataType:
        return (
            pl.Decimal(MAX_DIGITS, self.scale) if self.kind is Kind.DECIMAL else _DTYPES[self.kind]
        )


_DTYPES: dict[Kind, pl.DataType] = {
    Kind.STRING: pl.String(),
    Kind.INT: pl.Int64(),
    Kind.FLOAT: pl.Float64(),
    Kind.BOOL: pl.Boolean(),
    Kind.DATE: pl.Date(),
    Kind.DATE_TIME: pl.Datetime("us", "UTC"),
}


@dataclass(frozen=True)
class Field:
    name: str
    type: ValueType
    optional: bool = False


@dataclass(frozen=True)
class RecordType:
    name: str
    fields: tuple[Field, ...]

    @cached_property
    def by_name(self) -> dict[str, Field]:
        return {field.name: field for field in self.fields}

    @property
    def schema(self) -> pl.Schema:
        return pl.Schema({field.name: field.type.dtype for field in self.fields})
