"""Finds the batches that a restored database lacks, and starts them again as they first ran.

Each keeps its generation, so the ledgers know every chunk that survived, in whichever database.
"""

from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field
from uuid import UUID

from msgspec import UNSET

from loadbay.batch.databases import Databases, by_database
from loadbay.control.batch import Batch, Counts, Generation, Seal
from loadbay.control.batches import read_batch
from loadbay.control.control import Control
from loadbay.control.lifecycle import Event, State
from loadbay.packages.compile import Channel

_NEWER = "SELECT EXISTS (SELECT FROM loadbay.ledger WHERE batch_id > $1)"
_NOT_UNDONE = "SELECT EXISTS (SELECT FROM loadbay.turns WHERE batch_id = $1 AND undone IS NULL)"


@dataclass
class Survey:
    lacking: list[Batch] = field(default_factory=list)
    obstacles: list[str] = field(default_factory=list)  # What no stored upload can put right.
    # Their lookups found rows that are gone, and whose serial ids may differ when they come back.
    misinformed: list[Batch] = field(default_factory=list)


class CatchUp:
    def __init__(
        self,
        control: Control,
        databases: Databases,
        is_kept: Callable[[UUID, Seal], Awaitable[bool]],
    ) -> None:
        """`is_kept` says whether Kafka still has an upload."""
        self._control, self._databases, self._is_kept = control, databases, is_kept
        self._kept_from: dict[int | None, UUID] = {}  # By partition, an upload that is there.

    async def survey(self) -> Survey:
        """Holds every batch that is not past retention against the ledgers."""
        found = Survey()
        async for batch in self._batches():
            if obstacle := await self._obstacle(batch):
                found.obstacles.append(f"Batch {batch.id} on {batch.channel} {obstacle}")
                continue
            is_lacking = batch.is_loaded and batch.has_upload and await self._lacks(batch, batch)
            if is_lacking and not await self._is_in_kafka(batch):
                obstacle = "is lacking, and its upload is no longer in Kafka."
                found.obstacles.append(f"Batch {batch.id} on {batch.channel} {obstacle}")
                continue
            if is_lacking:
                found.lacking.append(batch)
            if (is_lacking or _is_open(batch)) and await self._has_lost_its_lookups(batch):
                found.misinformed.append(batch)
        return found

    async def start(self, survey: Survey) -> None:
        """No service may run meanwhile. Each batch then waits for the earlier ones, as ever."""
        for batch in survey.lacking:
            columns = {"caught_up": batch.generation, "lost_place": False, "redrives": 0}
            await self._control.batches.move(batch.run, Event.CATCH_UP, **columns)
        for batch in survey.misinformed:
            await self._control.database.rows("forget_lookup_answers", batch.id, batch.generation)

    async def _batches(self) -> AsyncIterator[Batch]:
        after = UUID(int=0)
        while rows := await self._control.database.rows("list_kept_batches", after):
            for row in rows:
                yield read_batch(row)
            after = rows[-1]["id"]

    async def _obstacle(self, batch: Batch) -> str | None:
        if batch.state is State.UNDONE:
            if any(await self._ask_each(batch, _NOT_UNDONE)):
                return "was undone, and its rows are back."
        elif not batch.has_upload:
            # Such a batch leaves no ledger rows, so only a later one shows that it is there.
            if batch.has_written and not all(await self._ask_each(batch, _NEWER)):
                return "came by `loadbay run`, which keeps no file, and its rows may be gone."
        elif not batch.is_loaded:
            for result in batch.earlier if _is_open(batch) else batch.generations:
                if await self._lacks(batch, result):
                    return f"is {batch.state.status}, and rows that it had written are gone."
        return None

    async def _is_in_kafka(self, batch: Batch) -> bool:
        """Kafka loses the older uploads first, so it is not asked about each of thousands."""
        owner = await self._control.batches.get(batch.run.stamp)
        if not (owner and owner.seal):
            return False
        if (kept := self._kept_from.get(owner.seal.partition)) and kept <= owner.id:
            return True
        if is_kept := await self._is_kept(owner.id, owner.seal):
            self._kept_from[owner.seal.partition] = owner.id
        return is_kept

    async def _lacks(self, batch: Batch, result: Generation) -> bool:
        recorded = _entries_stored(result.summary.counts)
        return recorded > 0 and await self._in_ledgers(batch, result) < recorded

    async def _has_lost_its_lookups(self, batch: Batch) -> bool:
        """A database that has none of a batch's writes may be from before its lookups, too."""
        channel, identity = await self._channel(batch, batch), self._databases.identity
        if not channel.lookups or await self._in_ledgers(batch, batch):
            return False
        written = {await identity(target.store.database) for target in channel.targets.values()}
        read = {await identity(lookup.database, False) for lookup in channel.lookups.values()}
        return not written.isdisjoint(read)

    async def _in_ledgers(self, batch: Batch, result: Generation) -> int:
        targets = (await self._channel(batch, result)).targets.values()
        return _entries_stored(
            await self._databases.committed(targets, batch.id, result.generation)
        )

    async def _ask_each(self, batch: Batch, question: str) -> list[bool]:
        answers, targets = [], (await self._channel(batch, batch)).targets.values()
        for database in by_database(target.store for target in targets):
            await self._databases.identity(database)  # It may be from before it had a ledger.
            async with self._databases.connection(database) as connection:
                answers.append(await connection.fetchval(question, batch.id))
        return answers

    async def _channel(self, batch: Batch, result: Generation) -> Channel:
        package = await self._control.deployments.package(result.deployment_id)
        return package.channels[batch.channel]


def _is_open(batch: Batch) -> bool:
    """It goes on, or is retried, from whatever the ledgers then hold."""
    return not batch.is_final or batch.state is State.FAILED


def _entries_stored(counts: Counts) -> int:
    """Messages are left out, where the counts tell them apart."""
    if counts.stores is UNSET:
        return counts.written + counts.superseded
    names = ("written", "superseded", "removed")
    return sum(store.get(name, 0) for store in counts.stores.values() for name in names)
