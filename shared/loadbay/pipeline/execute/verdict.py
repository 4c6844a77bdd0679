"""What judging a batch decided: its counts, its reports, and the entries that may be written."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Any, Literal, Self, cast

import polars as pl

from loadbay.errors import RejectScope
from loadbay.pipeline.execute.absent import FieldsByDocument
from loadbay.pipeline.execute.dead_letters import dead_letters
from loadbay.pipeline.execute.entries import ReleaseUnit
from loadbay.pipeline.execute.faults import BatchFaults, Document
from loadbay.pipeline.execute.steps import faults_of, staged
from loadbay.pipeline.lineage import RECORD_MASK, breakpoints
from loadbay.pipeline.plan import Plan
from loadbay.pipeline.replies import Rendered
from loadbay.pipeline.reports import Issues, placed, shown_issues
from loadbay.pipeline.spool import SpooledFrames, by_document, by_row, ordered
from loadbay.schema.columns import LINE, RECORD_BITS, ROW, pack_row
from loadbay.schema.rows import Rows

DocumentStatus = Literal["accepted", "accepted-with-errors", "rejected"]


@dataclass(frozen=True)
class DocumentSummary:
    name: str
    source: str | None
    status: DocumentStatus
    read: int
    accepted: int
    rejected: int


@dataclass(frozen=True)
class Verdict:
    """Nothing changes it. Its reports and chunks are read from the spool, which must be open."""

    _documents: tuple[Document, ...]
    _warnings: tuple[str, ...]
    _faults: SpooledFrames
    _lines: SpooledFrames
    _arrived: SpooledFrames
    _batch_id: str
    _plan: Plan
    samples: tuple[pl.DataFrame, ...]
    units: tuple[ReleaseUnit, ...] = ()  # They cover every accepted document, even an empty one.
    reply: Rendered | None = None
    # Fields that read a column which the header lacks. Their nulls leave the stored value.
    absent: FieldsByDocument = field(default_factory=dict)
    # Those of them that read nothing else, such as a default. Their values are for new rows only.
    stand_ins: FieldsByDocument = field(default_factory=dict)

    @classmethod
    def of(cls, batch: BatchFaults, batch_id: str, plan: Plan) -> Self:
        documents = _rejecting(batch.documents, ())
        reports = batch.faults, ordered(batch.lines), batch.arrived
        return cls(documents, tuple(batch.warnings), *reports, batch_id, plan, tuple(batch.samples))

    @property
    def documents(self) -> list[DocumentSummary]:
        return list(map(_summary, self._documents))

    @property
    def warnings(self) -> list[str]:
        return list(self._warnings)

    @property
    def read(self) -> int:
        return sum(document.read for document in self._documents)

    @property
    def accepted(self) -> int:
        return sum(each.read - each.failed for each in self._documents if not each.is_rejected)

    @property
    def rejected(self) -> int:
        return self.read - self.accepted

    @property
    def issue_count(self) -> int:
        return self._faults.height

    @property
    def is_rejected(self) -> bool:
        return any(document.is_rejected for document in self._documents) and not self.accepted

    def issues(self) -> Iterator[pl.DataFrame]:
        """In file order. Faults of a group or of the document follow those of its records."""
        return (shown_issues(each.load()) for each in self.stored_issues())

    def stored_issues(self) -> Iterator[Issues]:
        """Those that decode has found have their places already."""
        faults = self._ordered_faults
        for is_placed, pieces in groupby(faults.pieces, lambda piece: isinstance(piece, Issues)):
            if is_placed:
                yield from cast(Iterator[Issues], pieces)
            else:
                for slab in faults.like(pieces).slabs():
                    yield from map(self._placed, by_document(slab))

    def issue_rows(self) -> Iterator[dict[str, Any]]:
        return (row for frame in self.issues() for row in frame.iter_rows(named=True))

    def dead_letters(self) -> Iterator[pl.DataFrame]:
        """Every frame has the columns `plan.dead_letter_columns`, all text."""
        has_letters = self._faults and self._arrived and self._plan.has_dead_letters
        for document in self._documents if has_letters else ():
            faults = self._ordered_faults.between(*document.rows)
            arrived = self._arrived.between(*document.rows)
            columns = self._plan.dead_letter_columns
            yield from dead_letters(document, faults, arrived, self._batch_id, columns)

    def failed_rows(self) -> Iterator[Rows]:
        """A batch that is rejected whole has no dead letters, so this has its records' text."""
        return iter(() if self._plan.has_dead_letters or not self._faults else self._arrived.pieces)

    @property
    def absent_columns(self) -> dict[str, tuple[str, ...]]:
        return {str(each.ordinal): each.absent for each in self._documents if each.absent}

    def lines(self) -> Iterator[pl.DataFrame]:
        """For `lineage.line_of`."""
        return map(breakpoints, self._lines.slabs())

    def refusals(self) -> "Refusals":
        return Refusals(self._faults.like())

    def after(self, refusals: "Refusals") -> Self:
        """Another verdict, with the entries that tables refused as faults of their records."""
        return replace(
            self,
            _documents=_rejecting(self._documents, refusals.rejected_documents),
            _faults=self._faults.like([*self._faults.pieces, *refusals.faults.pieces]),
        )

    @cached_property
    def _ordered_faults(self) -> SpooledFrames:
        """Sorting may take a while, so it is left to the thread that reads a report."""
        return ordered(self._faults)

    def _placed(self, faults: pl.DataFrame) -> Issues:
        lines = self._lines.look_up(faults.get_column(ROW))
        if lines is None:
            lines = pl.DataFrame(schema={ROW: pl.Int64, LINE: pl.Int64})
        return placed(faults, lines, self._documents[faults.item(0, ROW) >> RECORD_BITS].name)


def _rejecting(documents: Sequence[Document], ordinals: Collection[int]) -> tuple[Document, ...]:
    """Copies, of which these are rejected too, and all where one takes the batch with it."""
    rejected = {*ordinals, *(each.ordinal for each in documents if each.is_rejected)}
    is_lost = any(documents[ordinal].scope is RejectScope.BATCH for ordinal in rejected)
    return tuple(replace(one, is_rejected=is_lost or one.ordinal in rejected) for one in documents)


def _summary(document: Document) -> DocumentSummary:
    status: DocumentStatus = "accepted-with-errors" if document.failed else "accepted"
    rejected = document.failed
    if document.is_rejected:
        status, rejected = "rejected", document.read
    source, read = document.source.name if document.source else None, document.read
    return DocumentSummary(document.name, source, status, read, read - rejected, rejected)


@dataclass
class Refusals:
    """The entries that tables refused. They wait in the spool, since there may be millions."""

    faults: SpooledFrames
    rejected_documents: set[int] = field(default_factory=set)

    def add(self, unit: ReleaseUnit, refusals: Sequence[tuple[int | None, str, str]]) -> None:
        """Each is a `ROW`, where that is known, a code, and a reason that quotes no value."""
        of_no_row = pack_row(unit.ordinal, RECORD_MASK)
        rows = [(of_no_row if row is None else row, *rest) for row, *rest in refusals]
        schema = {ROW: pl.Int64, "code": pl.String, "message": pl.String}
        refused = by_row(pl.DataFrame(rows, schema, orient="row"))
        found = faults_of(refused, "", pl.col("message")).with_columns(refused["code"])
        (faults,) = staged(found, "store")
        for part in by_document(faults):
            self.faults.add(part)
            if unit.scope is not RejectScope.RECORD:
                self.rejected_documents.add(self.faults.pieces[-1].document)
