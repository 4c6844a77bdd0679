"""The executor's first half: all that can be done with one chunk of records by itself.

It runs where files are decoded. Entries leave it in the chunks that will be written, so that
nothing between here and the loader need open them.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import polars as pl

from loadbay.formats.events import DocumentEnd, DocumentStart, Event, Records, SectionRows
from loadbay.pipeline.execute.controls import Counted, counted
from loadbay.pipeline.execute.entries import Cutter, sizers_of
from loadbay.pipeline.execute.envelopes import BatchFacts, Facts
from loadbay.pipeline.execute.faults import Failed, failures
from loadbay.pipeline.execute.steps import Reached, staged
from loadbay.pipeline.plan import Plan
from loadbay.pipeline.replies import Totals
from loadbay.pipeline.reports import Issues, placed
from loadbay.pipeline.spool import by_row, pieces_of, stacked
from loadbay.schema.columns import LINE, ROW, unpack_row
from loadbay.schema.conform import lexical_text
from loadbay.schema.faults import masked_cells, storable
from loadbay.schema.rows import Rows, size_of

SAMPLE_ROWS = 10
PREVIEW_TEXT_ROWS = 20_000  # The text of all would make a large preview slower than its load.


@dataclass(frozen=True)
class Screened:
    """What the second half needs of a chunk of records."""

    lines: Rows  # `ROW` and `LINE` of each.
    text: list[Rows]  # For dead letters, or else that of the records which have failed.
    failed: list[Failed[Issues]]
    waiting: list[Rows]  # Records that need a lookup, or `$doc` and so their document's end.
    counted: Counted
    for_reply: Totals | None
    size: int  # Of the records, whose text any row that is kept holds in memory.
    sample: pl.DataFrame | None = None  # For a preview.


@dataclass(frozen=True)
class Finished:
    """Entries, or rows that a barrier will read."""

    end: str
    rows: Rows


ScreenedEvent = DocumentStart | Screened | Finished | SectionRows | DocumentEnd


def screen(
    plan: Plan, batch: BatchFacts, events: Iterable[Event], keep_entries: bool = True
) -> Iterator[ScreenedEvent]:
    for event in events:
        match event:
            case DocumentStart():
                document = _Screening(plan, batch, event, keep_entries)
                yield event
            case Records():
                yield from document.take(event)
            case SectionRows():
                yield event
            case DocumentEnd():
                yield from document.end(event)
        del event  # Or it would stay in memory while the next is decoded.


class _Screening:
    """One document, from its start to its end."""

    def __init__(
        self, plan: Plan, batch: BatchFacts, start: DocumentStart, keep_entries: bool
    ) -> None:
        self._plan, self._start, self._facts = plan, start, Facts(batch, start, plan.vars)
        self._masker = plan.maskers.get(start.source or "")
        self._sizers = sizers_of(plan.tied_keys, batch.chunk_rows) if keep_entries else {}
        self._cutters = {end: Cutter(sizer) for end, sizer in self._sizers.items()}
        self._is_preview = self._wants_sample = batch.is_preview

    def take(self, records: Records) -> Iterator[Screened | Finished]:
        plan, source = self._plan, str(self._start.source)
        if self._masker:
            records = self._masker.records(records, str(self._start.format))
        arrived, valid = records.arrived, records.valid
        waits = source in plan.waiting or bool(plan.lookups)
        reached, faults = ([], []) if waits else plan.steps.advance(source, valid, self._facts)
        faults = staged(records.faults, source) + faults
        yield Screened(
            lines=Rows.of(arrived[[ROW, LINE]]),
            text=self._text(arrived, faults) if arrived.width > 2 else [],
            failed=[self._placed(each, arrived) for each in failures(faults, plan.shown)],
            waiting=list(pieces_of(valid)) if waits else [],
            counted=counted(plan.controls[source], records),
            for_reply=plan.reply.totals_of(valid) if plan.reply else None,
            size=size_of(valid) + size_of(records.faults),
            sample=self._sample(records) if self._wants_sample and valid.height else None,
        )
        yield from self._finished(reached)

    def end(self, end: DocumentEnd) -> Iterator[Finished | DocumentEnd]:
        for name, cutter in self._cutters.items():
            yield from (Finished(name, rows) for rows in cutter.rest())
        yield self._masker.end(end) if self._masker else end

    def _placed(self, failed: Failed[Rows], arrived: pl.DataFrame) -> Failed[Issues]:
        issues = [placed(each.load(), arrived, self._start.name) for each in failed.pieces]
        return Failed(issues, failed.records, failed.of_no_record)

    def _text(self, arrived: pl.DataFrame, faults: list[pl.DataFrame]) -> list[Rows]:
        """A load without dead letters does not pay for the text of records that may fail later."""
        _, first = unpack_row(arrived.item(0, ROW))
        if self._plan.has_dead_letters or (self._is_preview and first < PREVIEW_TEXT_ROWS):
            return list(pieces_of(arrived))
        if not faults:
            return []
        failed = pl.concat(each[ROW].unique() for each in faults)
        return list(pieces_of(arrived.filter(pl.col(ROW).is_in(failed.implode()))))

    def _sample(self, records: Records) -> pl.DataFrame:
        self._wants_sample, first = False, records.valid.head(SAMPLE_ROWS)
        fields = (values for values in first if not values.name.startswith("$"))
        texts = pl.DataFrame({values.name: lexical_text(values) for values in fields})
        hidden = self._masker.fields.intersection(texts.columns) if self._masker else ()
        texts = texts.with_columns(masked_cells(name, pl.lit(True)) for name in hidden)
        lines = first[[ROW]].join(records.arrived[[ROW, LINE]], ROW, maintain_order="left")
        return lines.with_columns(
            texts.select(storable(pl.col(it)).alias(it) for it in texts.columns)
        )

    def _finished(self, reached: Iterable[Reached]) -> Iterator[Finished]:
        entries = defaultdict(list)
        for end, frame in reached:
            if end not in self._plan.tied_keys:
                yield from (Finished(end, rows) for rows in pieces_of(frame))
            elif end in self._cutters and not frame.is_empty():
                entries[end].append(frame)
        for end, frames in entries.items():
            sizer = self._sizers[end]
            frame = by_row(stacked(frames), sizer.tied_key) if frames[1:] else frames[0]
            weights = sizer.weigh(frame)
            chunks = self._cutters[end].add(Rows.of(frame, weights), weights)
            yield from (Finished(end, rows) for rows in chunks)
