"""Spells each value of a Parquet column exactly, as text for its field."""

from typing import Any

import polars as pl
import pyarrow as pa

from loadbay.schema.conventions import Conventions, as_cells, as_number_cells
from loadbay.schema.types import Field, Kind

_DAYS = (-719_162, 2_932_896)  # Of the years 1 to 9999, from 1970.
_PER_DAY = {"s": 86_400, "ms": 86_400_000, "us": 86_400_000_000}

_ROUNDED = "The number is too long for a float to hold exactly. Store it as text or a decimal."
_NOT_TEXT = "The value is bytes that are not UTF-8 text."
_NO_DAY = "The date is outside the years 1 to 9999."
_TOO_FINE = "The time has nanoseconds, which would be lost."


def spell(
    arrays: list[Any], field: Field, conventions: Conventions
) -> tuple[pl.Series, pl.Series | None]:
    """The text of each value, and its flaw if any has one."""
    array, types = arrays[0], pa.types
    if types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if isinstance(array.type, pa.UuidType):
        return pl.Series([each and str(each) for each in array.to_pylist()], dtype=pl.String), None
    if isinstance(array.type, pa.BaseExtensionType):
        array = array.storage
    if types.is_decimal256(array.type):
        digits = [None if each is None else f"{each:f}" for each in array.to_pylist()]
        return as_number_cells(pl.Series(digits, dtype=pl.String), field, conventions), None
    if types.is_temporal(array.type) and not types.is_time(array.type):
        return _moments(array, arrays[1:], field, conventions)
    values = pl.Series(array.cast(pa.float32()) if types.is_float16(array.type) else array)
    if values.dtype == pl.Binary:
        decoded = [None if each is None else each.decode(errors="replace") for each in values]
        text = pl.Series(decoded, dtype=pl.String)
        return text, _flaw(text.cast(pl.Binary) != values, _NOT_TEXT)
    text = as_cells(values, field, conventions)
    if values.dtype.is_float() and field.type.kind is not Kind.FLOAT:
        exact = 2.0 ** (24 if values.dtype == pl.Float32 else 53)
        return text, _flaw(values.is_finite() & (values.abs() >= exact), _ROUNDED)
    return text, None


def _moments(
    array: Any, finer: list[Any], field: Field, conventions: Conventions
) -> tuple[pl.Series, pl.Series | None]:
    if pa.types.is_timestamp(array.type) and array.type.tz:
        array = array.view(pa.timestamp(array.type.unit, "UTC"))  # The zone is only for showing it.
    values = pl.Series(array)
    units = values.to_physical()
    if isinstance(values.dtype, pl.Datetime) and values.dtype.time_unit == "ns":
        return as_cells(values, field, conventions), None
    days = (
        units // _PER_DAY[values.dtype.time_unit]
        if isinstance(values.dtype, pl.Datetime)
        else units
    )
    if (is_far := ~days.is_between(*_DAYS)).any():
        text = as_cells(values.set(is_far, None), field, conventions)
        return text.fill_null(units.cast(pl.String)), _flaw(is_far, _NO_DAY)
    text = as_cells(values, field, conventions)
    # Both sides overflow alike.
    is_finer = (pl.Series(each).to_physical() != units * 1000 for each in finer)
    return text, next((_flaw(each, _TOO_FINE) for each in is_finer), None)


def _flaw(where: pl.Series, reason: str) -> pl.Series | None:
    return pl.select(pl.when(where).then(pl.lit(reason))).to_series() if where.any() else None
