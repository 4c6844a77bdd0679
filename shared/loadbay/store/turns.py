"""Which writes depend on their order, and the check that keeps a late one from committing."""

from collections.abc import Iterable, Mapping

import asyncpg

from loadbay.errors import Failure
from loadbay.store.names import TableName, literal
from loadbay.store.stores import Target
from loadbay.store.tables import LiveTable
from loadbay.store.writes import Unit

_CHECK = "SELECT batch_id, control_id FROM loadbay.check_turn($1, $2, $3, $4, $5, $6)"


def needs_comparing(target: Target, table: LiveTable, unit: Unit) -> bool:
    """Whether only the staged path can write the sink's entries, and only all at once."""
    if target.needs_comparing or unit.terms.is_correction:
        return True
    # Chunk by chunk, a gap can only be left out of the updates. It cannot take a column's default.
    return any(
        gap.documents is not None
        or any(target.store.columns.get(name) in table.defaults for name in gap.kept)
        for gap in unit.gaps_of(target.sink)
    )


def is_ordered(target: Target, table: LiveTable, unit: Unit) -> bool:
    return target.is_ordered(table.has_lineage) or needs_comparing(target, table, unit)


def takes_turn(target: Target, table: LiveTable, unit: Unit) -> bool:
    return target.is_order_sensitive or not table.has_lineage or bool(unit.gaps_of(target.sink))


async def check_turns(
    connection: asyncpg.Connection, unit: Unit, tables: Mapping[Target, LiveTable]
) -> None:
    """Until this transaction ends, no other batch can take a turn at these tables."""
    for name in sorted({target.store.table for target in tables if not unit.terms.is_preview}):
        own = [target for target in tables if target.store.table == name]
        takes = any(takes_turn(target, tables[target], unit) for target in own)
        has_history = all(target.store.has_history for target in own)
        control_id = unit.terms.control_id
        turn = await connection.fetchrow(
            _CHECK, name.sql, unit.batch_id, control_id, takes, has_history, unit.terms.origin
        )
        if turn and takes and turn["control_id"] != control_id:
            raise Failure(of_another_control(name))
        if turn:
            raise Failure(
                f"The later batch {turn['batch_id']} has had its turn at the table '{name}', so "
                "this one can write nothing more there. Send the file again with `repeat`."
            )


async def hold_turns(connection: asyncpg.Connection, tables: Iterable[TableName]) -> None:
    """Waits for the writes that are under way, and keeps others out until the transaction ends."""
    lock = "SELECT pg_advisory_xact_lock(hashtextextended('loadbay.turn ' || $1, 0))"
    for name in sorted(tables):
        await connection.execute(lock, name.sql)


def of_another_control(name: TableName) -> str:
    return (
        f"Batches of another control database take turns at the table '{name}', and the two cannot "
        "be put in one order. Set LOADBAY_DATABASE_URL to that database or, if it is out of use, "
        "run this in the table's database: "
        f"DELETE FROM loadbay.turns WHERE table_name = {literal(name.sql)}"
    )
