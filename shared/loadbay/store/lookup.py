"""Reads the rows of a table that match a set of keys, by each column's own equality."""

from collections.abc import Iterable
from dataclasses import dataclass

import asyncpg
import polars as pl

from loadbay.diagnostics.findings import Findings
from loadbay.postgres import LONG_COMMAND_SECONDS
from loadbay.schema.conform import lexical_text
from loadbay.store.catalog import read_table
from loadbay.store.lookup_definition import KEY_INDEX, ColumnUse, TableLookup, fitting
from loadbay.store.names import quote
from loadbay.store.tables import INTEGER_BITS, UUID_TEXT, LiveTable

_DTYPES = {"int8": pl.Int64, "float8": pl.Float64, "text": pl.String}

# The texts that these types read. Any other would end the query, and is not sent.
_READABLE = {
    "uuid": UUID_TEXT,
    "time": r"^(([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]{1,6}0*)?)?|24:00(:00)?)$",
}

# A column as text in its standard form, whatever the session's date style and time zone.
_AS_TEXT = {
    "numeric": "trim_scale({})::text",
    "date": "to_json({}) #>> '{{}}'",
    "timestamp": "(to_json({}) #>> '{{}}') || 'Z'",
    "timestamptz": "(to_json({} AT TIME ZONE 'UTC') #>> '{{}}') || 'Z'",
}


async def check_lookups(connection: asyncpg.Connection, lookups: Iterable[TableLookup]) -> None:
    """Raises `Refused` with all that keeps them from running on this database."""
    findings = Findings()
    for lookup in lookups:
        await _table_of(connection, lookup, findings)
    findings.raise_if_any()


async def prepare_query(connection: asyncpg.Connection, lookup: TableLookup) -> "Query":
    """Raises `Refused` where the table has changed since activation, and no longer fits."""
    findings = Findings()
    table = await _table_of(connection, lookup, findings)
    findings.raise_if_any()
    assert table is not None
    return Query(lookup, table)


async def _table_of(
    connection: asyncpg.Connection, lookup: TableLookup, findings: Findings
) -> LiveTable | None:
    if (table := await read_table(connection, lookup.table)) is None:
        message = f"The lookup '{lookup.name}' reads the table '{lookup.table}', which is missing."
        findings.add("E530", lookup.position, message)
        return None
    may_read = "SELECT has_column_privilege($1::oid, $2, 'SELECT')"
    for use in fitting(lookup, table, findings):
        if not await connection.fetchval(may_read, table.oid, use.column):
            message = f"The database's user may not read '{use.column}' of '{lookup.table}'."
            findings.add("E530", use.position, message)
    return table


@dataclass(frozen=True)
class _Use:
    """One column, with the SQL that compares it or reads it."""

    use: ColumnUse
    table: LiveTable

    @property
    def type(self) -> str:
        type = self.table.columns[self.use.column].type
        return type.name if type else "text"

    @property
    def base_type(self) -> str:
        return self.table.type_sql[self.use.column]

    @property
    def column(self) -> str:
        """A domain has no operators of its own."""
        name = f"stored.{quote(self.use.column)}"
        is_domain = self.use.column in self.table.domain_columns
        return f"{name}::{self.base_type}" if is_domain else name

    @property
    def wire_type(self) -> str:
        return (
            "int8" if self.type in INTEGER_BITS else "float8" if self.type == "float8" else "text"
        )

    @property
    def value(self) -> str:
        return _AS_TEXT.get(self.type, f"{{}}::{self.wire_type}").format(self.column)

    def equals(self, key: str) -> str:
        if self.type == "enum":
            labels = f"unnest(enum_range(NULL::{self.base_type})) AS label"
            return f"{self.column} = (SELECT label FROM {labels} WHERE label::text = {key})"
        if self.type == "citext":  # Outside the search path, `=` would quietly be that of text.
            schema = self.base_type.removesuffix(".citext")
            return f"{self.column} OPERATOR({schema}.=) {key}::{self.base_type}"
        return f"{self.column} = {key}" + (
            f"::{self.base_type}" if self.wire_type == "text" else ""
        )

    def keys(self, values: pl.Series) -> pl.Series:
        """As they are sent. What no value of the column can equal is null."""
        if self.wire_type != "text":
            sent = values.cast(_DTYPES[self.wire_type], strict=False)
            is_exact = sent.cast(values.dtype, strict=False) == values  # The cast rounds.
            return sent.set(~is_exact.fill_null(False), None)
        texts = lexical_text(values)
        if readable := _READABLE.get(self.type):
            return texts.set(~texts.str.contains(readable), None)
        return texts.set(texts.str.contains("\0", literal=True), None)


class Query:
    """Keys go as one array for each column, and rows come back so, in the binary protocol."""

    def __init__(self, lookup: TableLookup, table: LiveTable) -> None:
        self._match = [_Use(use, table) for use in lookup.match]
        fields = [_Use(use, table) for use in lookup.fields]
        self._schema = pl.Schema(
            {KEY_INDEX: pl.UInt32} | {one.use.field.name: _DTYPES[one.wire_type] for one in fields}
        )
        keys = {f"k{number}": use for number, use in enumerate(self._match, 1)}
        # A subquery hides how many keys there are. For many, the planner would otherwise read all
        # of a large table in place of its index, and do so again for every chunk.
        arrays = (f"(SELECT ${name[1:]}::{use.wire_type}[])" for name, use in keys.items())
        values = "".join(f", {use.value} AS v{number}" for number, use in enumerate(fields))
        matched = {use.column for use in lookup.match}
        self.has_index = any(matched.intersection(index.columns[:1]) for index in table.indexes)
        is_unique = any(key <= matched for key in table.unique_keys)
        rank = "1" if is_unique else "row_number() OVER (PARTITION BY asked.place)"
        self._sql = f"""
            SELECT array_agg(place - 1){"".join(f", array_agg(v{n})" for n in range(len(fields)))}
            FROM (
                SELECT asked.place, {rank} AS rank{values}
                FROM unnest({", ".join(arrays)}) WITH ORDINALITY AS asked ({", ".join(keys)}, place)
                JOIN {lookup.table.sql} AS stored
                  ON {" AND ".join(use.equals(f"asked.{name}") for name, use in keys.items())}
            ) AS found WHERE rank <= 2
        """

    async def ask(self, connection: asyncpg.Connection, keys: pl.DataFrame) -> pl.DataFrame:
        """Answers as a `LookUp` does."""
        arrays = [one.keys(keys.get_column(one.use.column)).to_list() for one in self._match]
        try:
            columns = await connection.fetchrow(self._sql, *arrays, timeout=LONG_COMMAND_SECONDS)
        except asyncpg.UntranslatableCharacterError:
            return await self._without_untranslatable(connection, keys)
        return pl.DataFrame([column or [] for column in columns], self._schema, orient="col")

    async def _without_untranslatable(
        self, connection: asyncpg.Connection, keys: pl.DataFrame
    ) -> pl.DataFrame:
        """A database that is not in UTF-8 holds no key with a character that it lacks."""
        if not (half := keys.height // 2):
            return pl.DataFrame(schema=self._schema)
        first, second = [await self.ask(connection, part) for part in (keys[:half], keys[half:])]
        return first.vstack(second.with_columns(pl.col(KEY_INDEX) + half))
