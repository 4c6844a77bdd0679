"""The entries that one transaction writes: a chunk in hand, or a unit's staged chunks."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from functools import partial

import asyncpg
import polars as pl

from loadbay.store.stores import Target
from loadbay.store.writing import ledger
from loadbay.store.writing.encoding import is_small
from loadbay.store.writing.ledger import LedgerRow
from loadbay.store.writing.rows import Winners
from loadbay.store.writing.statements import Statements


@dataclass(frozen=True)
class Job:
    row: LedgerRow
    targets: Sequence[Target]  # In the order of their foreign keys.
    by_record: bool
    entries: pl.DataFrame | None  # None where they are in staging.

    @property
    def is_staged(self) -> bool:
        return self.entries is None

    async def chunks(
        self, connection: asyncpg.Connection, sink: str
    ) -> AsyncIterator[pl.DataFrame]:
        if self.entries is not None:
            yield self.entries
            return
        async for packed in ledger.staged_chunks(connection, self.row.unit, sink):
            yield await asyncio.to_thread(pl.read_ipc_stream, packed)

    async def winners(
        self, connection: asyncpg.Connection, sql: Statements
    ) -> AsyncIterator[Winners]:
        """A staged chunk is encoded while the database works on the one before it."""
        encode = partial(Winners.of, batch_id=self.row.unit.batch_id, sql=sql)
        if self.entries is not None:
            is_quick = is_small(self.entries)
            yield (
                encode(self.entries) if is_quick else await asyncio.to_thread(encode, self.entries)
            )
            return
        loop, ahead = asyncio.get_running_loop(), None
        async for packed in ledger.staged_chunks(connection, self.row.unit, sql.target.sink):
            ready = await ahead if ahead else None
            ahead = loop.run_in_executor(
                None, lambda data: encode(pl.read_ipc_stream(data)), packed
            )
            if ready:
                yield ready
        if ahead:
            yield await ahead
