"""The one executor: runs a plan over the events of a batch, and gives the verdict.

`screen` is its first half. The second is here: what needs a whole document, or the whole batch.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import groupby

from loadbay.errors import RejectScope
from loadbay.formats.events import DocumentEnd, DocumentFault, DocumentStart, Event, SectionRows
from loadbay.limits import Limits
from loadbay.pipeline.execute.absent import absent_fields
from loadbay.pipeline.execute.controls import ControlChecker
from loadbay.pipeline.execute.entries import ChunkSizer, ReleaseUnit, sizers_of
from loadbay.pipeline.execute.envelopes import BatchFacts, Envelope
from loadbay.pipeline.execute.faults import MAX_SAMPLES, BatchFaults, Document
from loadbay.pipeline.execute.flow import Flow, settle
from loadbay.pipeline.execute.screen import Finished, Screened, ScreenedEvent, screen
from loadbay.pipeline.execute.verdict import Verdict
from loadbay.pipeline.plan import Plan, scope_of
from loadbay.pipeline.replies import Draft
from loadbay.pipeline.spool import Spool, SpooledFrames, ordered
from loadbay.schema.columns import LINE, ROW
from loadbay.store.lookup_definition import LookUp

__all__ = ["BatchFacts", "judge", "judge_screened"]

# Of the records that go on together. The more keys a lookup has, the closer they lie in an index.
WAITING_BYTES = 16 << 20


def judge(
    plan: Plan,
    facts: BatchFacts,
    events: Iterable[Event],
    spool: Spool,
    limits: Limits,
    keep_entries: bool = True,
    look_up: LookUp | None = None,
) -> Verdict:
    """Both halves in one process. Without `keep_entries` the verdict has no units."""
    screened = screen(plan, facts, events, keep_entries)
    return judge_screened(plan, facts, screened, spool, limits, keep_entries, look_up)


def judge_screened(
    plan: Plan,
    facts: BatchFacts,
    events: Iterable[ScreenedEvent],
    spool: Spool,
    limits: Limits,
    keep_entries: bool = True,
    look_up: LookUp | None = None,
) -> Verdict:
    """Works on each event as it comes."""
    if look_up and plan.lookups:
        plan = replace(plan, steps=plan.steps.answered_by(look_up))
    sizers = sizers_of(plan.tied_keys, facts.chunk_rows) if keep_entries else {}
    spooled = {name: SpooledFrames(spool, weigh=sizer.weigh) for name, sizer in sizers.items()}
    spooled |= {name: SpooledFrames(spool) for barrier in plan.barriers for name in barrier.inputs}
    batch = BatchFaults(spool, plan.shown)
    flow = Flow(plan.steps, spooled, batch, limits)

    draft = Draft(plan.reply) if plan.reply else None
    for event in events:
        match event:
            case DocumentStart():
                reading = _Reading(plan, facts, flow, event)
            case Screened():
                reading.take(event)
                if draft and event.for_reply:
                    draft.add(reading.document.ordinal, event.for_reply)
            case Finished():
                if batch.accepts(reading.document):
                    spooled[event.end].keep(event.rows)
            case SectionRows():
                reading.document.envelope.add(event.section, event.rows)
            case DocumentEnd():
                reading.end(event)
        del event  # Or it would stay in memory while the next is decoded.

    _reject_unused(plan, batch)
    _reject_part_of_snapshot(plan, batch)
    failed_late = settle(plan.barriers, flow)
    entries = {
        name: batch.survivors(ordered(spooled[name], sizer.tied_key), failed_late)
        for name, sizer in sizers.items()
    }
    verdict = Verdict.of(batch, facts.id, plan)
    if verdict.is_rejected:
        return verdict
    counts = verdict.read, verdict.accepted, verdict.rejected
    rejected = {document.ordinal for document in batch.documents if document.is_rejected}
    reply = draft.render(facts, *counts, without=rejected) if draft else None
    units = tuple(_units(batch.documents, entries, sizers)) if keep_entries else ()
    absent, stand_ins = absent_fields(plan.sinks.values(), batch.documents, entries)
    return replace(verdict, units=units, reply=reply, absent=absent, stand_ins=stand_ins)


class _Reading:
    """One document, from its start to its end."""

    def __init__(self, plan: Plan, facts: BatchFacts, flow: Flow, start: DocumentStart) -> None:
        self._flow, self._batch = flow, flow.batch
        source = next((each for each in plan.sources if each.name == start.source), None)
        self._stream = start.source or "decode"
        sections = source.sections if source else ()
        self.document = Document(
            ordinal=len(flow.batch.documents),
            name=start.name,
            source=source,
            envelope=Envelope(facts, start, plan.vars, sections, flow.batch.spool),
            scope=scope_of(source, plan.scope),
            format=start.format,
        )
        flow.batch.documents.append(self.document)
        checks = plan.controls.get(self._stream, ())
        self._controls = ControlChecker(checks, self.document, flow.batch)
        self._waits_for_end = self._stream in plan.waiting
        self._waiting = SpooledFrames(flow.batch.spool)

    def take(self, chunk: Screened) -> None:
        self._batch.spool.charge(chunk.size)
        self._batch.arrive(self.document, chunk.lines, chunk.text)
        self._batch.count(chunk.failed)
        if chunk.sample is not None and len(self._batch.samples) < MAX_SAMPLES:
            self._batch.samples.append(chunk.sample)
        for records in chunk.waiting:
            if not self._waits_for_end and self._waiting.size + records.size > WAITING_BYTES:
                self._send_waiting()
            self._waiting.keep(records)
        self._controls.take(chunk.counted)

    def end(self, end: DocumentEnd) -> None:
        self.document.envelope.close()
        self.document.absent = end.absent
        for warning in end.warnings:
            self._batch.warn(warning)
        for fault in end.faults:
            self._batch.fail_document(self.document, fault, self._stream)
        # With a part of its envelope unread, records would fail for reasons that mislead.
        if end.faults or (source := self.document.source) is None:
            return
        self.document.is_read_whole = True
        self._send_waiting()
        for section in source.sections:
            if section.is_group:
                self._send_occurrences(section.name)
        self._batch.review(self.document)
        self._controls.run()

    def _send_waiting(self) -> None:
        waiting, self._waiting = self._waiting, self._waiting.like()
        for records in waiting.slabs(WAITING_BYTES):
            self._batch.fail(self._flow.send(self._stream, records))

    def _send_occurrences(self, group: str) -> None:
        stream = f"{self._stream}.{group}"
        if stream in self._flow.steps.by_input or self._controls.covers(group):
            for rows in self.document.envelope.occurrences(group, self.document.ordinal):
                self._batch.lines.add(rows[[ROW, LINE]])
                self._batch.fail(self._flow.send(stream, rows.drop(LINE)))


def _reject_unused(plan: Plan, batch: BatchFaults) -> None:
    """Records that only give a combine its matches are lost in a batch with nothing to match."""
    sent = {document.source.name for document in batch.documents if document.source}
    required = {source.name for source in plan.sources if not source.config.optional}
    for document in filter(batch.accepts, batch.documents):
        if document.source is None or not document.read:
            continue
        served = plan.serves[document.source.name]
        if sent.isdisjoint(served) and (missing := sorted(served & required)):
            message = (
                f"The records of '{document.source.name}' are only combined with those of the "
                f"source '{missing[0]}', which has no file in this batch, so none would be stored. "
                "Send the files together, or give that source 'optional: true'."
            )
            fault = DocumentFault("MISSING_SOURCE", message)
            batch.fail_document(document, fault, document.source.name)


def _reject_part_of_snapshot(plan: Plan, batch: BatchFaults) -> None:
    """`replace` would take the rows of a file that was forgotten for rows that have gone."""
    sent = {document.source.name: document for document in batch.documents if document.source}
    unsent = {source.name for source in plan.sources if not source.config.optional} - sent.keys()
    for sink in plan.sinks.values():
        options, present = sink.options, sorted((sink.sources | sink.scope_sources) & sent.keys())
        # A scope that the entries themselves give leaves other files' rows alone.
        reaches_further = options.allows.removes_rows and (options.scope_from or not options.scope)
        if reaches_further and present and (missing := sink.sources & unsent) and not batch.is_lost:
            message = (
                f"The sink '{sink.name}' would remove the rows of the source '{min(missing)}', "
                "which has no file in this batch. Send the files together, or give that source "
                "'optional: true'."
            )
            fault = DocumentFault("MISSING_SOURCE", message)
            batch.fail_document(sent[present[0]], fault, sink.name)


def _units(
    documents: Iterable[Document],
    entries: Mapping[str, SpooledFrames],
    sizers: Mapping[str, ChunkSizer],
) -> Iterator[ReleaseUnit]:
    """Neighbouring documents share a unit, unless each must stand or fall by itself."""

    def alone(document: Document) -> int | None:
        return document.ordinal if document.scope is RejectScope.DOCUMENT else None

    for _, group in groupby(documents, alone):
        neighbours = list(group)
        if not all(document.is_rejected for document in neighbours):
            first, last = neighbours[0], neighbours[-1]
            own = {
                name: each.between(first.rows[0], last.rows[1]) for name, each in entries.items()
            }
            yield ReleaseUnit(first.ordinal, first.scope, own, sizers)
