"""The account of a batch while it is judged: its documents, and what has failed in them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

import polars as pl

from loadbay.errors import RejectScope
from loadbay.formats.events import DocumentFault
from loadbay.pipeline.execute.envelopes import Envelope
from loadbay.pipeline.execute.masking import Shown, masked
from loadbay.pipeline.execute.steps import staged, without
from loadbay.pipeline.lineage import FIRST_DOCUMENT_FAULT, FIRST_NON_RECORD, RECORD_MASK
from loadbay.pipeline.spool import Spool, SpooledFrames, by_document, by_row, pieces_of, stacked
from loadbay.schema.columns import FAULTS, LINE, RECORD_BITS, ROW, pack_row
from loadbay.schema.rows import Rows
from loadbay.sources.source import Source

MAX_WARNINGS = 1_000
MAX_SAMPLES = 5


@dataclass
class Document:
    ordinal: int
    name: str
    source: Source | None
    envelope: Envelope
    scope: RejectScope
    format: str | None
    is_read_whole: bool = False
    absent: tuple[str, ...] = ()  # The fields that its header has no column for.
    read: int = 0
    failed: int = 0  # Records with a fault of their own.
    own_faults: int = 0  # Those of no record.
    is_rejected: bool = False

    @property
    def rows(self) -> tuple[int, int]:
        """The first and the last `ROW` that can be this document's."""
        return pack_row(self.ordinal), pack_row(self.ordinal, RECORD_MASK)


Piece = TypeVar("Piece", bound=Rows, covariant=True)


@dataclass(frozen=True)
class Failed(Generic[Piece]):
    """Faults of one document, ready to be kept unread."""

    pieces: list[Piece]
    records: int  # That have any.
    of_no_record: int


def failures(faults: list[pl.DataFrame], shown: Shown) -> Iterator[Failed[Rows]]:
    for part in by_document(by_row(stacked(faults))) if faults else ():
        rows = part.get_column(ROW)
        records = rows.filter(rows < pack_row(rows[0] >> RECORD_BITS, FIRST_NON_RECORD))
        pieces = list(pieces_of(masked(part, shown)))
        yield Failed(pieces, records.set_sorted().n_unique(), len(rows) - len(records))


class BatchFaults:
    def __init__(self, spool: Spool, shown: Shown) -> None:
        self.spool, self._shown = spool, shown
        self.documents: list[Document] = []
        self.faults = SpooledFrames(spool)
        self.arrived = SpooledFrames(spool)  # Records as text, for the reports.
        self.samples: list[pl.DataFrame] = []  # Of the first documents of a preview.
        self.lines = SpooledFrames(spool)
        self.warnings: dict[str, None] = {}  # In order, each once.
        self.is_lost = False  # Once anything has failed whose scope is the batch.
        self._last_failed = -1

    def document_of(self, frame: pl.DataFrame) -> Document:
        row: int = frame.get_column(ROW)[0]
        return self.documents[row >> RECORD_BITS]

    def accepts(self, document: Document) -> bool:
        return not (self.is_lost or document.is_rejected)

    def warn(self, warning: str) -> None:
        if len(self.warnings) < MAX_WARNINGS:
            self.warnings[warning] = None

    def arrive(self, document: Document, lines: Rows, text: Iterable[Rows]) -> None:
        document.read += lines.height
        self.lines.keep(lines)
        for rows in text:
            self.arrived.keep(rows)

    def fail(self, faults: list[pl.DataFrame]) -> None:
        """Takes all the faults of some records that had none, or faults of no record."""
        self.count(failures(faults, self._shown))

    def count(self, failed: Iterable[Failed[Rows]]) -> None:
        for part in failed:
            first, last = part.pieces[0], part.pieces[-1]
            document = self.documents[first.document]
            for rows in part.pieces:
                self.faults.keep(rows)
            # One record's faults can fill several frames, after a join with many matches.
            goes_on = part.records > 0 and first.first == self._last_failed
            document.failed += part.records - goes_on
            document.own_faults += part.of_no_record
            self._last_failed = last.last
            if document.own_faults or document.scope is not RejectScope.RECORD:
                self.reject(document)

    def fail_document(self, document: Document, fault: DocumentFault, node: str) -> None:
        place = min(FIRST_DOCUMENT_FAULT + document.own_faults, RECORD_MASK)
        row = pack_row(document.ordinal, place)
        if fault.line is not None:
            self.lines.add(pl.DataFrame({ROW: [row], LINE: [fault.line]}))
        values = (row, fault.field, fault.value, fault.code, fault.message)
        self.fail(staged(pl.DataFrame([values], FAULTS, orient="row"), node))

    def reject(self, document: Document) -> None:
        document.is_rejected = True
        self.is_lost = document.scope is RejectScope.BATCH

    def review(self, document: Document) -> None:
        """Rejects a document that has been read to its end, if too much of it has failed."""
        if not document.failed or document.is_rejected or document.source is None:
            return
        most = document.source.config.max_rejected
        if most is not None and document.failed > _count(most, document.read):
            allowed = f"{most:,.0f}" if most.is_integer() else f"{most * 100:g}%"
            message = (
                f"{document.failed:,} of {document.read:,} records failed, "
                f"and max_rejected allows {allowed}."
            )
            fault = DocumentFault("TOO_MANY_REJECTED", message)
            self.fail_document(document, fault, document.source.name)
        elif document.failed == document.read:
            self.reject(document)

    def survivors(self, frames: SpooledFrames, failed: SpooledFrames) -> SpooledFrames:
        """The frames without rejected documents, and without the rows that `failed` has."""
        result = frames.like()
        for piece in frames.pieces:
            if not self.accepts(self.documents[piece.document]):
                continue
            if not (nearby := failed.between(piece.first, piece.last)):
                result.pieces.append(piece)
                continue
            frame = piece.load()
            for faults in nearby:
                frame = without(frame, faults)
            if frame.height == piece.height:
                result.pieces.append(piece)
            else:
                result.add(frame)
        return result


def _count(count_or_share: float, read: int) -> float:
    """Rounded, because 0.29 * 100 is just under 29."""
    return count_or_share if count_or_share >= 1 else round(count_or_share * read, 4)
