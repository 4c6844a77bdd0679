"""The one record type, which XSDs, inline schemas and expressions all produce."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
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


EXACT = (Kind.INT, Kind.DECIMAL)
NUMBER = (*EXACT, Kind.FLOAT)


@dataclass(frozen=True)
class ValueType:
    """What a column holds, with the bounds that a table's column must cover."""

    kind: Kind
    max_length: int | None = None  # Of a string, in characters.
    bits: int = 64  # Of the narrowest signed integer that holds an int: 16, 32 or 64.
    whole_digits: int = 20  # Of a decimal, before the point.
    scale: int = 18  # Of a decimal, after the point.

    @property
    def places(self) -> int:
        """The digits after the point, of an int or a decimal."""
        return self.scale if self.kind is Kind.DECIMAL else 0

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


def widest(types: Iterable[ValueType]) -> ValueType:
    """The narrowest type that holds the values of all these, which are of one kind.

    Where that would take more than `MAX_DIGITS`, the digits after the point are kept.
    """
    types = list(types)
    lengths = [type.max_length or 0 for type in types]
    scale = max(type.scale for type in types)
    return ValueType(
        types[0].kind,
        max_length=max(lengths) if all(lengths) else None,
        bits=max(type.bits for type in types),
        whole_digits=min(max(type.whole_digits for type in types), MAX_DIGITS - scale),
        scale=scale,
    )


@dataclass(frozen=True)
class Facet:
    """A constraint, under its XSD name. The values of a pattern or enumeration are alternatives."""

    name: str
    values: tuple[str, ...]

    @property
    def value(self) -> str:
        return self.values[0]

    @property
    def count(self) -> int:
        """Of characters, items or digits. No cell reaches 2**31, so a larger count is as good."""
        return min(int(self.value), 2**31)


@dataclass(frozen=True)
class SimpleType:
    """Which texts are values: a built-in XSD type, a list or a union, narrowed by facets."""

    builtin: str
    facets: tuple[Facet, ...] = ()
    item: "SimpleType | None" = None
    members: "tuple[SimpleType, ...]" = ()

    def facet(self, name: str) -> Facet | None:
        return next((facet for facet in self.facets if facet.name == name), None)

    def count(self, name: str) -> int | None:
        return facet.count if (facet := self.facet(name)) else None

    def restrict(self, *facets: Facet) -> "SimpleType":
        """A facet replaces the base type's of that name, but every pattern stays in force."""
        replaced = {facet.name for facet in facets} - {"pattern"}
        kept = (facet for facet in self.facets if facet.name not in replaced)
        return replace(self, facets=(*facets, *kept))


@dataclass(frozen=True)
class Field:
    name: str
    type: ValueType
    optional: bool = False
    simple: SimpleType | None = None  # None allows any value that `type` holds.
    default: str | None = None  # In lexical form.
    nillable: bool = False
    path: str | None = None  # Its place in an XSD's element, such as `Amt/InstdAmt/@Ccy`.

    @property
    def is_required(self) -> bool:
        """Whether it must be given a value."""
        return not self.optional and self.default is None


def widest_field(fields: Sequence[Field]) -> Field:
    """Fields that are all alike keep their facets, so that a store need not check them again."""
    if len(set(fields)) == 1:
        return fields[0]
    type = widest(field.type for field in fields)
    return Field(fields[0].name, type, any(field.optional for field in fields))


@dataclass(frozen=True)
class Dependency:
    """A rule across fields, from an XSD's choice or optional group.

    Where one of `given` has a value (or always, if it is empty), one of `others` must have a
    value too. If `excludes` is set, none of them may.
    """

    given: tuple[str, ...]
    others: tuple[str, ...]
    excludes: bool = False

    @property
    def beside(self) -> tuple[str, ...]:
        """The given fields that a message names: a field is no condition for itself."""
        return tuple(name for name in self.given if name not in self.others)


@dataclass(frozen=True)
class RecordType:
    name: str
    fields: tuple[Field, ...]
    dependencies: tuple[Dependency, ...] = ()

    @cached_property
    def by_name(self) -> dict[str, Field]:
        return {field.name: field for field in self.fields}

    @property
    def schema(self) -> pl.Schema:
        return pl.Schema({field.name: field.type.dtype for field in self.fields})
