"""Finds the values that a column narrower than its field cannot hold.

PostgreSQL would round most of them, or cut off their blanks, without an error.
"""

from collections.abc import Iterator

import polars as pl

from loadbay.schema.columns import ROW
from loadbay.schema.types import MAX_DIGITS, Kind, ValueType
from loadbay.store.fit import as_written
from loadbay.store.stores import Store, Target
from loadbay.store.tables import (
    INTEGER_BITS,
    TEXT_TYPES,
    UUID_TEXT,
    ColumnType,
    LiveTable,
    is_wide_enough,
)


class Narrowing:
    def __init__(self, store: Store, table: LiveTable) -> None:
        self._reasons: dict[str, pl.Expr] = {}
        self._not_null: list[str] = []  # Optional fields whose columns take no null.
        for field in as_written(store, table).record.fields:
            column = table.columns[store.columns[field.name]]
            if column.not_null and field.optional and field.name not in store.key:
                self._not_null.append(field.name)
            if column.type and _is_narrower(column.type, field.type):
                how = "" if column.type.name == "uuid" else " exactly"
                reason = (
                    f"the column '{column.name}' of '{store.table}' is {column.type}, "
                    f"which cannot hold this value of '{field.name}'{how}"
                )
                holds = _holds(column.type, field.type, pl.col(field.name))
                self._reasons[field.name] = pl.when(~holds).then(pl.lit(reason))

    @property
    def is_needed(self) -> bool:
        return bool(self._reasons or self._not_null)

    def reasons(self, entries: pl.DataFrame) -> pl.Series | None:
        """Null for each entry that fits. None where all of them do."""
        present = set(entries.columns)
        if not (reasons := [it for name, it in self._reasons.items() if name in present]):
            return None
        found = entries.select(pl.coalesce(reasons)).to_series()
        return found if found.null_count() < len(found) else None

    def takes_all(self, entries: pl.DataFrame) -> bool:
        """Nor is any value null where its column is NOT NULL."""
        lacks_value = any(entries[name].has_nulls() for name in self._not_null)
        return not lacks_value and self.reasons(entries) is None

    def split(self, entries: pl.DataFrame) -> tuple[pl.DataFrame, list[tuple[int, str]]]:
        """The entries that fit, and the `ROW` and the reason of each other one."""
        if (reasons := self.reasons(entries)) is None:
            return entries, []
        unfit = pl.DataFrame([entries[ROW], reasons]).drop_nulls()
        return entries.filter(reasons.is_null()), unfit.rows()


def unfit_marks(target: Target, table: LiveTable) -> Iterator[str]:
    """Of the values that `missing` sets."""
    store = target.store
    for name, value in target.options.missing.values.items() if target.options.missing else ():
        marks = pl.DataFrame({name: [value]}, {name: store.record.schema[name]})
        if (reasons := Narrowing(store.with_fields([name]), table).reasons(marks)) is not None:
            yield f"'missing' sets a value that does not fit: {reasons[0]}."
        elif value is None and table.columns[store.columns[name]].not_null:
            yield f"'missing' sets '{name}' to null, but its column is NOT NULL."


def _is_narrower(column: ColumnType, type: ValueType) -> bool:
    return column.name == "uuid" or not is_wide_enough(column, type)


def _holds(column: ColumnType, type: ValueType, value: pl.Expr) -> pl.Expr:
    if type.kind in (Kind.INT, Kind.DECIMAL):
        scale = type.scale if type.kind is Kind.DECIMAL else 0
        return _holds_number(column, value.to_physical().cast(pl.Int128), scale)
    if column.name == "float4":  # By its shortest text, so that 0.1 fits.
        return value.cast(pl.Float32).cast(pl.String).cast(pl.Float64) == value
    if column.name in TEXT_TYPES:
        return value.str.len_chars() <= column.sizes[0]
    if column.name == "uuid":
        return value.str.contains(UUID_TEXT)
    if column.name == "time":
        return ~value.str.contains(rf"\.[0-9]{{{column.sizes[0]}}}0*[1-9]")
    microseconds: int = 10 ** (6 - column.sizes[0])
    return value.to_physical() % microseconds == 0


def _holds_number(column: ColumnType, units: pl.Expr, scale: int) -> pl.Expr:
    """The number is `units` divided by ten to the power of `scale`."""
    if column.name in INTEGER_BITS:
        kept, most = 0, 2 ** (INTEGER_BITS[column.name] - 1) * 10**scale - 1
        least = -most - 1
    else:
        precision, kept = (*column.sizes, 0)[:2]
        most = 10 ** max(precision - kept + scale, 0) - 1
        least = -most

    def number(value: int) -> pl.Expr:
        return pl.lit(max(-(10**MAX_DIGITS), min(value, 10**MAX_DIGITS)), pl.Int128)

    is_exact = units % number(10 ** max(scale - kept, 0)) == 0
    return is_exact & units.is_between(number(least), number(most))
