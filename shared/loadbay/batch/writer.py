"""Releases an accepted batch's entries to whoever writes them, and adds up what came of it."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, product

import polars as pl

from loadbay.batch.counts import counts_of
from loadbay.batch.databases import Databases
from loadbay.batch.write_plan import WritePlan, gaps_of, is_one_write, targets_by_database
from loadbay.control.batch import BatchRun, Counts
from loadbay.errors import Failure
from loadbay.failpoints import failpoint
from loadbay.packages.compile import Channel
from loadbay.pipeline.execute.correcting import provisional_rows
from loadbay.pipeline.execute.entries import ReleaseUnit
from loadbay.pipeline.execute.verdict import Verdict
from loadbay.retry import patiently
from loadbay.schema.columns import ROW
from loadbay.schema.rows import Rows
from loadbay.store.catalog import TableTraits
from loadbay.store.history import PREVIEW_CHANGES, Change
from loadbay.store.names import TableName
from loadbay.store.writes import (
    NO_TERMS,
    Apply,
    Chunk,
    Gap,
    Outcome,
    Preview,
    Unit,
    Write,
    WriteTerms,
)
from loadbay.threads import compute, computed


@dataclass(frozen=True)
class LoadResult:
    """What came of writing a batch. Its verdict includes what the tables refused."""

    verdict: Verdict
    counts: Counts
    changes: Sequence[Change] = ()  # Of a preview: the first rows that the load would change.
    provisional: Iterable[pl.DataFrame] = ()


@dataclass
class _Progress:
    unit: ReleaseUnit
    name: Unit
    is_staged: bool
    staged: Counter[str] = field(default_factory=Counter)  # The entries of each sink.
    is_refused: bool = False
    refused: dict[str, pl.Series] = field(default_factory=dict)  # The `ROW` of entries, by sink.


def _planned(plan: WritePlan) -> list[_Progress]:
    return [
        _Progress(unit, replace(name, is_vetted=plan.is_vetted), plan.is_staged(name))
        for name, unit in plan.units.items()
    ]


class BatchWriter:
    def __init__(
        self,
        run: BatchRun,
        channel: Channel,
        verdict: Verdict,
        write: Callable[[Write], Awaitable[Outcome]],
        slots: asyncio.Semaphore,
        terms: WriteTerms = NO_TERMS,
    ) -> None:
        """A batch queues for one slot at a time, so batches that share the slots take turns."""
        self._run, self._channel, self._verdict = run, channel, verdict
        self._write, self._slots, self._terms = write, slots, terms
        self._refusing = asyncio.Lock()
        self._refusals = verdict.refusals()
        self._units: list[_Progress] = []
        self._previewed = defaultdict[int, list[tuple[_Progress, Apply]]](list)  # By database.
        self._sources = {document.source for document in verdict.documents}
        self._changes: list[Change] = []
        self._outcome = Outcome()
        self._entries = Counter[str]()
        for unit in verdict.units:
            self._entries.update(unit.entry_counts)

    @property
    def counts(self) -> Counts:
        return counts_of(self._outcome, self._channel.targets.values(), self._entries)

    @property
    def keeping_sinks(self) -> frozenset[str]:
        """Those that keep stored values, since a document lacks a column. They take a turn."""
        return frozenset(self._verdict.absent)

    def result(self) -> LoadResult:
        provisional = chain.from_iterable(
            provisional_rows(progress.unit, self._channel.plan, progress.refused)
            for progress in self._units
            if not progress.is_refused
        )
        verdict = self._verdict.after(self._refusals)
        return LoadResult(verdict, self.counts, self._changes, provisional)

    async def to_stores(self, databases: Databases) -> None:
        failpoint("before-release")
        plan = await self._plan(databases)
        self._units = await compute(self._entries.total(), partial(_planned, plan))
        waves, unfinished = plan.waves(), self._units
        try:
            while waves:
                await self._write_wave(waves.pop(0))
                # A unit is applied as soon as it is whole, since later ones may refer to its rows.
                waiting, held = [], set[TableName]()
                for progress in unfinished:
                    tables = self._tables(progress.unit) if plan.is_in_order else set()
                    if tables & held or any(map(progress.unit.chunk_count, chain(*waves))):
                        waiting.append(progress)
                        held |= tables
                    elif progress.is_staged or progress.staged:
                        await self._apply(progress)
                unfinished = waiting
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        for previewed in self._previewed.values():
            await self._preview(previewed)

    async def to_topics(self, send: Callable[[str, pl.DataFrame], Awaitable[None]]) -> None:
        """Calls `send` with a sink and entries, in the order of `ROW`, less what was refused."""
        for progress in (each for each in self._units if not each.is_refused):
            unit = progress.unit
            refused = pl.concat([pl.Series(dtype=pl.Int64), *progress.refused.values()])
            for sink in self._channel.plan.sends:
                async for entries in computed(unit.entry_count, map(Rows.load, unit.chunks(sink))):
                    kept = entries.filter(~pl.col(ROW).is_in(refused.implode()))
                    await send(sink, kept)
                    sent, left = kept.height, entries.height - kept.height
                    self._outcome += Outcome.of(sink, written=sent, inserted=sent, refused=left)

    async def _plan(self, databases: Databases) -> WritePlan:
        channel, verdict, traits = self._channel, self._verdict, list[TableTraits]()
        gaps = gaps_of(channel, verdict)
        units = {self._name(unit, gaps): unit for unit in verdict.units}
        if self._terms.is_preview or not is_one_write(channel, verdict.units):
            reads = (partial(databases.traits, each) for each in targets_by_database(channel))
            async with self._slots:  # So that a backlog does not all knock at a store that is down.
                traits = [await patiently(read) for read in reads]
        return WritePlan(channel, traits, units)

    def _name(self, unit: ReleaseUnit, gaps: Sequence[Gap]) -> Unit:
        def own(gap: Gap) -> Gap:
            if gap.documents is None:
                return gap
            written = {piece.document for piece in unit.entries[gap.sink].pieces}
            return replace(gap, documents=tuple(sorted(written.intersection(gap.documents))))

        run, own_gaps = self._run, tuple(map(own, gaps))
        return Unit(run.batch_id, run.generation, unit.ordinal, unit.scope, self._terms, own_gaps)

    def _tables(self, unit: ReleaseUnit) -> set[TableName]:
        targets = self._channel.targets.values()
        return {target.store.table for target in targets if unit.chunk_count(target.sink)}

    async def _write_wave(self, sinks: Sequence[str]) -> None:
        async with asyncio.TaskGroup() as writes:
            for progress, sink in product(self._units, filter(self._has_file, sinks)):
                unit = progress.unit
                chunks = unit.chunks(sink)
                for ordinal in range(unit.chunk_count(sink)):
                    entries = await self._claim_slot(unit, chunks)
                    chunk = Chunk(progress.name, sink, ordinal, entries, progress.is_staged)
                    writing = writes.create_task(self._write_chunk(progress, chunk))
                    writing.add_done_callback(lambda _: self._slots.release())
                    # It takes the table's turn. Any that began with it would go one by one.
                    is_first = progress is self._units[0] and not ordinal
                    if is_first and chunk.unit.is_vetted and not chunk.is_staged:
                        await asyncio.wait([writing])

    async def _claim_slot(self, unit: ReleaseUnit, chunks: Iterator[Rows]) -> Rows:
        """The next chunk stays in the spool until it has a slot."""
        await self._slots.acquire()
        try:
            return await compute(unit.entry_count, lambda: next(chunks))
        except BaseException:
            self._slots.release()
            raise

    async def _write_chunk(self, progress: _Progress, chunk: Chunk) -> None:
        outcome = await patiently(lambda: self._write(chunk))
        if (
            outcome.refusals
            and chunk.unit.is_atomic
            and not is_one_write(self._channel, [progress.unit])
        ):
            raise Failure(
                f"The table of the sink '{chunk.sink}' changed during the load and refused a row, "
                "so the batch is partly written. Mend the table, and replay the batch."
            )
        # The first outcome stands, so it says whether the chunk is staged, and not today's plan.
        if staged := outcome.total("staged"):
            progress.staged[chunk.sink] += staged
        await self._count(progress, outcome)
        failpoint("while-releasing")

    async def _apply(self, progress: _Progress) -> None:
        for ordinal, targets in enumerate(targets_by_database(self._channel)):
            sinks = (target.sink for target in targets)
            counts = {sink: progress.staged[sink] for sink in filter(self._has_file, sinks)}
            apply = Apply(progress.name, ordinal, counts)
            if counts and self._terms.is_preview:
                self._previewed[ordinal].append((progress, apply))
            elif counts:
                await self._count(progress, await patiently(partial(self._write, apply)))

    def _has_file(self, sink: str) -> bool:
        """A file that was not sent says nothing of its table, so `replace` removes nothing."""
        sources = self._channel.plan.sinks[sink].sources
        return bool(self._entries[sink] or sources & self._sources)

    async def _preview(self, previewed: Sequence[tuple[_Progress, Apply]]) -> None:
        preview = Preview(tuple(apply for _, apply in previewed))
        outcome = await patiently(partial(self._write, preview))
        self._changes = [*self._changes, *outcome.changes][:PREVIEW_CHANGES]
        for (progress, _), part in zip(previewed, outcome.parts, strict=True):
            await self._count(progress, part)

    async def _count(self, progress: _Progress, outcome: Outcome) -> None:
        if not outcome.refusals:
            self._outcome += outcome
            return
        unit, counts = progress.unit, outcome.counts
        rejects_batch = any(refusal.rejects_batch for refusal in outcome.refusals)
        if progress.name.is_atomic or rejects_batch:  # Its messages are refused with it.
            progress.is_refused = True
            counts = {sink: {"refused": count} for sink, count in unit.entry_counts.items()}
        self._outcome += Outcome(counts)
        for sink in {refusal.sink for refusal in outcome.refusals}:
            rows = [refusal.row for refusal in outcome.refusals if refusal.sink == sink]
            own = progress.refused.setdefault(sink, pl.Series(dtype=pl.Int64))
            own.append(pl.Series(rows, dtype=pl.Int64))
        refusals = [(refusal.row, refusal.code, refusal.message) for refusal in outcome.refusals]
        async with self._refusing:
            await compute(len(refusals), lambda: self._refusals.add(unit, refusals))
        if rejects_batch:
            self._refusals.rejected_documents.update(range(len(self._verdict.documents)))
