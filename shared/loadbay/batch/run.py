"""Takes a judged batch to its final state. The fleet and `loadbay run` both come through here."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any
from uuid import uuid4

import orjson
import polars as pl
from msgspec import to_builtins
from msgspec.structs import replace

from loadbay.batch.corrections import ROW_LEFT_BEHIND, row_left_behind, unstored_for
from loadbay.batch.databases import Databases, Write
from loadbay.batch.recovery import loaded_with, recount
from loadbay.batch.repeats import REPEATED_FILE, find_repeat
from loadbay.batch.turns import Overtaken, Turns
from loadbay.batch.writer import BatchWriter, LoadResult
from loadbay.control.batch import Batch, BatchRun, Counts, Receipt, Report, Summary
from loadbay.control.control import Control
from loadbay.control.lifecycle import WORKING, WRITING, Event, State
from loadbay.errors import Failure, Outage, WorkDropped
from loadbay.packages.compile import Channel
from loadbay.pipeline.execute.correcting import narrowed
from loadbay.pipeline.execute.envelopes import BatchFacts
from loadbay.pipeline.execute.verdict import Verdict
from loadbay.pipeline.reports import ISSUE_COLUMNS, Issues
from loadbay.retry import patiently
from loadbay.schema.rows import Rows, serialised
from loadbay.store.writes import Outcome, WriteTerms
from loadbay.threads import compute, computed

PROGRESS_SECONDS = 0.5
IDLE_TICKS = 10
LATER_BATCH = "LATER_BATCH"

_JUDGED_OTHERWISE = (
    "The batch was accepted and may be partly written, but a limit or a release has changed and "
    "would now reject it. Change that back, and retry it."
)


@dataclass(frozen=True)
class Delivery:
    """How a batch's entries reach their tables and topics: by the loaders, or from this process."""

    databases: Databases
    turns: Turns
    write: Callable[[Write], Awaitable[Outcome]]
    slots: asyncio.Semaphore  # One for each chunk that is on its way.
    prepare: Callable[[], Awaitable[None]] | None = None  # Makes the tables ready.
    # Is told whether an earlier attempt may have sent messages already.
    send: Callable[[BatchWriter, bool], Awaitable[None]] | None = None


@dataclass(frozen=True)
class Ending:
    batch: Batch
    issue_codes: Counter[str]


async def run_batch(
    control: Control, run: BatchRun, channel: Channel, verdict: Verdict, delivery: Delivery
) -> Ending:
    """Goes on from whatever state an earlier attempt has left the batch in."""
    lifecycle = _Lifecycle(control, await sealed_batch(control, run), channel)
    await lifecycle.see(verdict, delivery)
    if run.is_preview:  # No chunk of it can commit, and its ledger row holds stored values.
        with suppress(Outage, Failure):
            stores = (target.store for target in channel.targets.values())
            await delivery.databases.forget(stores, [run.batch_id])
    return Ending(lifecycle.batch, lifecycle.issue_codes)


def facts_of(run: BatchRun) -> BatchFacts:
    return BatchFacts(str(run.stamp), run.channel, run.chunk_rows, run.is_preview)


async def sealed_batch(control: Control, run: BatchRun) -> Batch:
    """A small upload can be judged before intake has sealed it."""
    for pause_seconds in (0.001 * 2**doubling for doubling in range(15)):
        if not (batch := await patiently(lambda: control.batches.get_unfinished(run))):
            break
        if batch.state in WORKING:
            return batch
        if batch.state is not State.RECEIVING:
            break
        await asyncio.sleep(pause_seconds)
    raise WorkDropped("its batch has ended, or was never sealed")


class _Lifecycle:
    def __init__(self, control: Control, batch: Batch, channel: Channel) -> None:
        self._control, self._channel = control, channel
        self._reports = Summary()
        self.batch = batch
        self.issue_codes: Counter[str] = Counter()

    async def see(self, verdict: Verdict, delivery: Delivery) -> None:
        if verdict.is_rejected:
            if self.batch.summary.counts.accepted:
                raise Failure(_JUDGED_OTHERWISE)
            return await self._finish(LoadResult(verdict, Counts()))
        batch, plan = self.batch, self._channel.plan
        if unstored := await patiently(lambda: unstored_for(self._control, batch)):
            if batch.state is State.VALIDATING and not (batch.overwrite or batch.accepted):
                search = partial(row_left_behind, self._control, batch, plan, verdict)
                if message := await patiently(search):
                    return await self._refuse(verdict, ROW_LEFT_BEHIND, message)
            verdict = await compute(verdict.read, lambda: narrowed(verdict, plan, unstored))
        control_id = await delivery.turns.control_id()
        terms = WriteTerms(
            control_id, batch.allow_removals, batch.is_preview, batch.origin, bool(unstored)
        )
        writer = BatchWriter(
            batch.run, self._channel, verdict, delivery.write, delivery.slots, terms
        )
        if self.batch.state is State.VALIDATING and not await self._accept(writer.result()):
            return None
        try:
            await self._write(writer, verdict, delivery)
        except Failure as failure:
            with suppress(Outage, Failure):
                await recount(self._control, delivery.databases, batch.run, WRITING)
                counted = await self._control.batches.get_unfinished(batch.run)
                if isinstance(failure, Overtaken) and counted and not counted.has_written:
                    return await self._refuse(verdict, LATER_BATCH, str(failure))
            raise
        return await self._finish(writer.result())

    async def _accept(self, result: LoadResult) -> bool:
        """The verdict is on record, and so is the seal, before the first entry leaves."""
        batch, verdict = self.batch, result.verdict
        repeat = await patiently(lambda: find_repeat(self._control, batch, self._channel, verdict))
        repeat_of = repeat.original if repeat else batch.repeat_of
        if repeat and repeat.refusal:
            await self._refuse(verdict, REPEATED_FILE, repeat.refusal, repeat_of=repeat_of)
            return False
        reply = verdict.reply
        receipt = Receipt(verdict.accepted, *((reply.body, reply.content_type) if reply else ()))
        await self._move(
            Event.ACCEPT,
            summary=await self._summary(result),
            receipt=batch.receipt or receipt,
            accepted=not batch.is_preview,
            repeat_of=repeat_of,
        )
        return True

    async def _write(self, writer: BatchWriter, verdict: Verdict, delivery: Delivery) -> None:
        async def deliver() -> None:
            if delivery.prepare:
                await delivery.prepare()
            is_caught_up = await self._is_caught_up()
            # Only then can a correction be under way together with what it corrects.
            is_ordered = is_caught_up and self.batch.origin
            keeping = self._channel.targets if is_ordered else writer.keeping_sinks
            if not self.batch.is_preview:
                await delivery.turns.wait_to_write(self.batch, self._channel, keeping)
            await writer.to_stores(delivery.databases)
            if self.batch.is_preview or is_caught_up:
                await writer.to_topics(_send_nothing)
            elif delivery.send and self._channel.plan.sends:
                if not (is_resumed := self.batch.state is State.SENDING):
                    await self._move(Event.SEND)
                await delivery.send(writer, is_resumed)

        delivering, shown = asyncio.create_task(deliver()), self.batch.summary.counts
        batches, run = self._control.batches, self.batch.run
        try:
            for tick in count(1):
                if (await asyncio.wait([delivering], timeout=PROGRESS_SECONDS))[0]:
                    break
                is_open = True
                if (counts := _counts(verdict, writer.counts)) != shown:
                    is_open = await patiently(partial(batches.save_counts, run, WRITING, counts))
                elif tick % IDLE_TICKS == 0:  # A loader that fails the batch sends no outcome.
                    is_open = bool(await patiently(partial(batches.get_unfinished, run)))
                if not is_open:
                    raise WorkDropped("its batch has ended")
                shown = counts
            await delivering
        finally:
            delivering.cancel()

    async def _is_caught_up(self) -> bool:
        """Whether this generation has finished before. Only corrections and messages care."""
        if not (self.batch.origin or self._channel.plan.sends):
            return False
        return bool(
            await patiently(partial(self._control.database.value, "is_caught_up", self.batch.id))
        )

    async def _finish(self, result: LoadResult) -> None:
        verdict = result.verdict
        summary = await self._summary(result)
        # Kept for last, since the receipt need not wait for it.
        summary.lines = await self._save(verdict.read, verdict.lines())
        if self.batch.is_preview:
            summary.sample = await self._save(0, iter(verdict.samples))
        if verdict.is_rejected:
            await self._move(Event.REJECT, summary=summary, accepted=self.batch.was_loaded)
        elif self.batch.is_preview:
            changes = pl.DataFrame({"change": [orjson.dumps(it).decode() for it in result.changes]})
            summary.changes = await self._save(0, iter([changes]))
            await self._move(Event.FINISH_PREVIEW, summary=summary)
        else:
            if verdict.issue_count:
                summary.provisional = await self._save(verdict.read, iter(result.provisional))
            if (batch := self.batch).corrects:
                noted = "note_corrected", batch.id, batch.corrects, batch.origin
                await patiently(partial(self._control.database.rows, *noted))
            await self._move(loaded_with(summary), summary=summary)

    async def _move(self, event: Event, **columns: Any) -> None:
        if summary := columns.get("summary"):  # A zip's files are known only now.
            names = [*self.batch.files.splitlines(), *(each["name"] for each in summary.documents)]
            columns["files"] = "\n".join(dict.fromkeys(names))
        move = partial(self._control.batches.move, self.batch.run, event, **columns)
        if not (moved := await patiently(move)):
            raise WorkDropped("another worker has moved its batch on")
        self.batch = moved

    async def _summary(self, result: LoadResult) -> Summary:
        """The reports are stored again only where a table has added to them."""
        verdict, saved = result.verdict, self._reports
        if verdict.issue_count != saved.issues.row_count:
            self.issue_codes.clear()
            saved.issues = await self._save(
                verdict.read, self._counting_codes(verdict.stored_issues())
            )
            saved.dead_letters = await self._save(verdict.read, verdict.dead_letters())
            saved.failed_rows = await self._save(verdict.read, verdict.failed_rows())
            saved.absent = verdict.absent_columns
        return replace(
            saved,
            counts=_counts(verdict, result.counts),
            documents=to_builtins(verdict.documents),
            warnings=list(verdict.warnings),
        )

    async def _refuse(self, verdict: Verdict, code: str, message: str, **columns: Any) -> None:
        """Rejects a batch that has passed its checks, for what has come before it."""
        documents = [
            each | {"status": "rejected", "accepted": 0, "rejected": each["read"]}
            for each in to_builtins(verdict.documents)
        ]
        issue = {"document": documents[0]["name"], "code": code, "message": message}
        issues = pl.DataFrame([issue], dict.fromkeys(ISSUE_COLUMNS, pl.String))
        self.issue_codes[code] += 1
        report = await self._save(1, iter([issues]))
        summary = Summary(Counts(verdict.read, rejected=verdict.read), documents, issues=report)
        await self._move(Event.REJECT, summary=summary, accepted=self.batch.was_loaded, **columns)

    def _counting_codes(self, parts: Iterator[Issues]) -> Iterator[Issues]:
        for issues in parts:
            self.issue_codes.update(issues.codes)
            yield issues

    async def _save(self, record_count: int, frames: Iterator[pl.DataFrame | Rows]) -> Report:
        report_id, row_count = uuid4(), 0
        save_part = partial(self._control.reports.save_part, self.batch.id, report_id)
        parts = (
            (it.height, it.content.as_bytes() if isinstance(it, Rows) else serialised(it))
            for it in frames
            if it.height
        )
        async for height, part in computed(record_count, parts):
            await patiently(partial(save_part, row_count, part))
            row_count += height
        return Report(report_id, row_count)


async def _send_nothing(_sink: str, _entries: pl.DataFrame) -> None:
    """A preview only counts its messages, as does a batch that has sent them before."""


def _counts(verdict: Verdict, of_entries: Counts) -> Counts:
    read, accepted = verdict.read, verdict.accepted
    return replace(of_entries, read=read, accepted=accepted, rejected=read - accepted)
