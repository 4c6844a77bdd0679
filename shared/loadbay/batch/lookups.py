"""Answers a batch's lookups from their tables, and the same way in every attempt at it.

An answer is kept before it is used, and the first that is kept counts. Nothing is written until
all have been used, so no attempt can see the batch's own writes.
"""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from hashlib import sha256
from typing import Any

import polars as pl

from loadbay.batch.databases import Databases
from loadbay.control.batch import BatchRun
from loadbay.control.control import Control
from loadbay.diagnostics.findings import Refused
from loadbay.errors import Failure, WorkDropped
from loadbay.packages.compile import Channel
from loadbay.retry import patiently
from loadbay.schema.rows import deserialised, serialised
from loadbay.store.lookup import Query, prepare_query
from loadbay.store.lookup_definition import KEY_INDEX, LookUp, Lookup, TableLookup

QUERY_KEYS = 10_000  # It bounds what one query holds, and how long the event loop works on it.
QUERIES_AT_ONCE = 3  # The server works on two while the answer to a third is read.

_OTHER_KEYS = (
    "The batch was accepted and may be partly written, but a limit or a release has changed and "
    "its lookups would now ask for other keys. Change that back and retry it, or replay it."
)

# Runs a coroutine on the event loop, for the thread that judges.
Wait = Callable[[Callable[[], Awaitable[Any]]], Any]


def look_up_for(
    control: Control, databases: Databases, run: BatchRun, channel: Channel, wait: Wait
) -> LookUp:
    answers = _Answers(control, databases, run)

    def look_up(lookup: Lookup, keys: pl.DataFrame) -> pl.DataFrame:
        question = sha256(f"{run.deployment_id} {lookup.name}\n{keys.write_csv()}".encode())
        ask = partial(answers.to, question.digest(), channel.lookups[lookup.name], keys)
        return deserialised(wait(ask))

    return look_up


class _Answers:
    def __init__(self, control: Control, databases: Databases, run: BatchRun) -> None:
        self._control, self._databases = control.database, databases
        self._run = run.batch_id, run.generation
        self._queries: dict[str, Query] = {}

    async def to(self, question: bytes, lookup: TableLookup, keys: pl.DataFrame) -> bytes:
        while (kept := await patiently(partial(self._kept, question))) is None:
            answer = await asyncio.to_thread(serialised, await self._read(lookup, keys))
            save = partial(self._control.value, "save_lookup_answer", *self._run, question, answer)
            if await patiently(save):
                return answer
        return kept

    async def _kept(self, question: bytes) -> bytes | None:
        if not (rows := await self._control.rows("get_lookup_answer", *self._run, question)):
            raise WorkDropped("its batch has ended")
        answer: bytes | None = rows[0]["answer"]
        if answer is None and rows[0]["is_accepted"]:
            raise Failure(_OTHER_KEYS)
        return answer

    async def _read(self, lookup: TableLookup, keys: pl.DataFrame) -> pl.DataFrame:
        if lookup.name not in self._queries:
            self._queries[lookup.name] = await patiently(partial(self._prepare, lookup))
        query, slots = self._queries[lookup.name], asyncio.Semaphore(QUERIES_AT_ONCE)
        # Without an index, each query reads the whole table.
        size = QUERY_KEYS if query.has_index else keys.height

        async def ask(start: int) -> pl.DataFrame:
            async with slots, self._databases.connection(lookup.database) as connection:
                rows = await query.ask(connection, keys.slice(start, size))
            return rows.with_columns(pl.col(KEY_INDEX) + start)

        starts = range(0, keys.height, size)
        tasks = [asyncio.create_task(patiently(partial(ask, start))) for start in starts]
        try:
            return pl.concat(await asyncio.gather(*tasks))
        finally:
            for task in tasks:
                task.cancel()

    async def _prepare(self, lookup: TableLookup) -> Query:
        try:
            async with self._databases.connection(lookup.database) as connection:
                return await prepare_query(connection, lookup)
        except Refused as refused:
            raise Failure(" ".join(finding.message for finding in refused.findings)) from None
