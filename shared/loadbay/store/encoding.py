"""Entries as PostgreSQL takes them: for COPY or, where they are few, as JSON."""

from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass

import asyncpg
import polars as pl

from loadbay.schema.types import MAX_DIGITS
from loadbay.store.names import TableName
from loadbay.store.statements import Statements

try:
    from pgpq import ArrowToPostgresBinaryEncoder
except ModuleNotFoundError:  # It has no wheel for Linux on ARM.
    ArrowToPostgresBinaryEncoder = None  # type: ignore[assignment, misc]

_MESSAGE_ROWS = 2_000  # PostgreSQL starts on a message once it has all of it.
_DTYPES = {"int2": pl.Int16, "int4": pl.Int32, "int8": pl.Int64, "float4": pl.Float32}


@dataclass(frozen=True)
class Payload:
    """Rows in a format of COPY."""

    columns: list[str]
    messages: list[bytes]
    format: str = "binary"

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for message in self.messages:
            yield message

    async def copy_to(self, connection: asyncpg.Connection, table: TableName) -> int:
        status = await connection.copy_to_table(
            table.name,
            schema_name=table.schema,
            columns=self.columns,
            source=self,
            format=self.format,
        )
        return int(status.removeprefix("COPY "))


def wire_columns(entries: pl.DataFrame, sql: Statements) -> dict[str, pl.Series]:
    """By column, for the fields that the entries have."""
    present = set(entries.columns)
    return {
        name: _exactly(entries.get_column(field).alias(name), sql.wire_types[name])
        for field, name in sql.store.columns.items()
        if field in present
    }


def as_payload(columns: Iterable[pl.Series]) -> Payload:
    frame = pl.DataFrame(list(columns))
    if ArrowToPostgresBinaryEncoder is None:
        return Payload(frame.columns, list(map(_as_csv, frame.iter_slices(_MESSAGE_ROWS))), "csv")
    table = frame.to_arrow(compat_level=pl.CompatLevel.oldest())
    encoder = ArrowToPostgresBinaryEncoder(table.schema)
    body = map(encoder.write_batch, table.to_batches(_MESSAGE_ROWS))
    return Payload(table.column_names, [encoder.write_header(), *body, encoder.finish()])


def as_json(columns: Iterable[pl.Series]) -> str:
    """An array of rows."""
    return _for_json(columns).write_json()


def as_json_columns(columns: Iterable[pl.Series]) -> str:
    """An object with an array for each column. PostgreSQL reads many rows quicker so."""
    return _for_json(columns).select(pl.all().implode()).write_ndjson()


def _for_json(columns: Iterable[pl.Series]) -> pl.DataFrame:
    """Decimals are written as strings. So are floats, since JSON has no NaN or infinity."""
    return pl.DataFrame(
        [it.cast(pl.String) if it.dtype.is_float() else _spelt(it) for it in columns]
    )


def _as_csv(frame: pl.DataFrame) -> bytes:
    """Quotes tell an empty text from a null."""
    spelt = pl.DataFrame(list(map(_spelt, frame)))
    return spelt.write_csv(include_header=False, quote_style="non_numeric").encode()


def _spelt(values: pl.Series) -> pl.Series:
    """The only bytes are those of a uuid."""
    return values.bin.encode("hex") if values.dtype == pl.Binary else values


def _exactly(values: pl.Series, wire_type: str) -> pl.Series:
    """Binary COPY converts nothing, so each value takes exactly its column's type."""
    if wire_type == "uuid":
        return values.str.replace_all("-", "", literal=True).str.strip_chars("{}").str.decode("hex")
    if wire_type in _DTYPES:
        return values if values.dtype == _DTYPES[wire_type] else values.cast(_DTYPES[wire_type])
    is_whole = wire_type == "numeric" and values.dtype.is_integer()
    return values.cast(pl.Decimal(MAX_DIGITS, 0)) if is_whole else values
