"""Lays a correction's edits over the cells of a stored upload, as they are read."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import polars as pl

from loadbay.formats.events import Records, SectionRows
from loadbay.formats.reader import BROKEN, Cells, Section, Unreadable, flaw_column
from loadbay.schema.checks import CellReader, Spelling
from loadbay.schema.columns import LINE, ROW, group_column, pack_row
from loadbay.schema.conform import lexical_text
from loadbay.schema.faults import worded
from loadbay.sources.checking import Chunker
from loadbay.sources.totals import Totals

# A null `field` drops the record. For a `$doc` field, `row` is the occurrence of its group.
EDITS = pl.Schema({"document": pl.Int64, "row": pl.Int64, "field": pl.String, "value": pl.String})
DOC = "$doc."
BAD_CORRECTION = "BAD_CORRECTION"

IS_DROP = pl.col("field").is_null()
IS_OF_ENVELOPE = pl.col("field").str.starts_with(DOC).fill_null(False)
_CELL = ["document", "row", "field"]
_OLD = "old"


class Edits:
    """The edits of a correction, over those of the corrections before it."""

    def __init__(
        self,
        earlier: pl.DataFrame,
        own: pl.DataFrame,
        stored_sizes: Mapping[int, int],
        edited_sizes: Mapping[int, int],
    ) -> None:
        """The sizes are the records that a document must have, if partly stored or if edited."""
        self._earlier, self._own = _latest(earlier), _latest(own)
        edits = _latest(pl.concat([earlier, own]))
        self._by_document = edits.partition_by("document", as_dict=True)
        edited = set(edits.filter(~IS_OF_ENVELOPE)["document"].unique())
        self._sizes = {at: size for at, size in edited_sizes.items() if at in edited}
        self._sizes |= stored_sizes
        self._found: list[pl.DataFrame] = []
        self._documents: dict[int, DocumentEdits] = {}

    def of(self, ordinal: int) -> "DocumentEdits":
        edits = self._by_document.get((ordinal,), EDITS.to_frame())
        document = DocumentEdits(ordinal, edits, self._sizes.get(ordinal), self._found)
        self._documents[ordinal] = document
        return document

    def sizes(self) -> dict[str, int]:
        """Once the upload is read: the records of each document that was read to its end."""
        return {str(at): it.size for at, it in self._documents.items() if it.size is not None}

    def applied(self) -> pl.DataFrame:
        """Once the upload is read: the own edits that changed something, each with the old text."""
        in_file = pl.concat([EDITS.to_frame(), *self._found])
        before = (
            pl.concat([in_file, self._earlier]).unique(_CELL, keep="last").rename({"value": _OLD})
        )
        edits = self._own.join(before, _CELL, "left", maintain_order="left")
        return edits.filter(IS_DROP | pl.col("value").ne_missing(pl.col(_OLD)))


def _latest(edits: pl.DataFrame) -> pl.DataFrame:
    """An edit of a cell takes back an earlier drop of its record."""
    is_last = pl.struct("document", "row", IS_OF_ENVELOPE).is_last_distinct()
    return edits.filter(~IS_DROP | is_last).unique(_CELL, keep="last", maintain_order=True)


class DocumentEdits:
    def __init__(
        self, ordinal: int, edits: pl.DataFrame, size: int | None, found: list[pl.DataFrame]
    ) -> None:
        self._first_row, self._expected, self._found = pack_row(ordinal), size, found
        self._of_envelope = edits.filter(IS_OF_ENVELOPE)
        self._of_records = edits.filter(~IS_OF_ENVELOPE).sort("row")
        self._count = 0
        self.size: int | None = None  # Known at its end.

    def records(self, chunker: Chunker, cells: Cells) -> Iterator[Records]:
        """Each record keeps its number, whichever are dropped before it."""
        for frame in self._numbered(chunker.totals, cells.frame):
            frame = self._edited(frame, cells.absent)
            rows, start = frame[ROW].drop_nulls() + self._first_row, chunker.next_row
            for records in chunker.chunks(frame.drop(ROW), cells.origin) if frame.height else ():
                if chunker.next_row - start <= len(rows):
                    yield _renumbered(records, pl.lit(rows).gather(pl.col(ROW) - start).alias(ROW))
            if chunker.next_row - start != len(rows):
                raise _refused("An edit makes a record look like a line of totals.")

    def section(self, section: Section, found: SectionRows) -> SectionRows:
        """A value of the envelope is given in its type's own form, as dead letters show it."""
        rows, prefix = found.rows, f"{DOC}{section.name}."
        edits = self._of_envelope.filter(pl.col("field").str.starts_with(prefix))
        occurrence = pl.col(group_column(section.groups[-1])) if section.groups else pl.lit(0)
        for edit in edits.iter_rows(named=True):
            name, is_meant = edit["field"].removeprefix(prefix), occurrence == edit["row"]
            if (meant := rows.filter(is_meant)).is_empty():
                continue
            if (field := section.shape.type.by_name.get(name)) is None:
                raise _refused(f"The source has no field '{edit['field']}' any more.")
            reader = CellReader(replace(section.shape.type, fields=(field,)), {}, Spelling.TABULAR)
            typed, faults = reader.read(
                pl.DataFrame({name: [edit["value"]], ROW: [0]}, {name: pl.String, ROW: pl.Int64})
            )
            if faults.height:
                raise Unreadable(faults["code"][0], worded(faults)["message"][0], meant[LINE][0])
            self._found.append(
                pl.DataFrame([edit | {"value": lexical_text(meant[name])[0]}], EDITS)
            )
            value = pl.when(is_meant).then(pl.lit(typed[name]).first()).otherwise(name)
            rows = rows.with_columns(value.alias(name))
        return SectionRows(found.section, rows)

    def check_end(self) -> None:
        """A deployment that reads other records would lay the edits on the wrong ones."""
        is_beyond = (self._of_records["row"] >= self._count).any()
        if is_beyond or self._expected not in (None, self._count):
            raise _refused(
                f"The file now reads as {self._count:,} records, so the rows have moved."
            )
        self.size = self._count

    def _numbered(self, totals: Totals | None, frame: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """With `ROW`, which is null for a line of totals. That is checked only after the edits."""
        while not frame.is_empty():
            records, fault = totals.copy().sift(frame) if totals else (frame, None)
            size = frame[LINE].search_sorted(fault.line, side="right") if fault else frame.height
            part, frame = frame.slice(0, size), frame.slice(size)
            is_record = pl.col(LINE).is_in(records[LINE].implode())
            row = pl.when(is_record).then(is_record.cum_sum().cast(pl.Int64) + self._count - 1)
            yield part.with_columns(row.alias(ROW))
            self._count += records.height

    def _edited(self, frame: pl.DataFrame, absent: tuple[str, ...]) -> pl.DataFrame:
        numbers = self._of_records["row"]
        start, stop = numbers.search_sorted(pl.Series([0, frame[ROW].count()]) + self._count)
        edits = self._of_records.slice(start, stop - start)
        places = frame[ROW].is_not_null().arg_true()
        for (name,), own in edits.filter(~IS_DROP).partition_by("field", as_dict=True).items():
            if name not in frame.columns or (name in absent and (own["value"] != "").any()):
                raise _refused(f"The file has no column for '{name}', so it cannot be edited.")
            at = places.gather(own["row"] - self._count)
            old = frame[name].gather(at)
            self._found.append(own.with_columns(value=old))
            frame = frame.with_columns(frame[name].clone().scatter(at, own["value"]))
            # A malformed record has its whole text in one cell, and is mended once that is.
            is_changed = old.ne_missing(own["value"])
            mending = {BROKEN: is_changed & old.is_not_null(), flaw_column(name): is_changed}
            for column in mending.keys() & frame.columns:
                reasons = frame[column].clone().scatter(at.filter(mending[column]), None)
                frame = frame.with_columns(reasons)
        dropped = edits.filter(IS_DROP)["row"]
        return frame.filter(~pl.col(ROW).is_in(dropped.implode()).fill_null(False))


def _renumbered(records: Records, row: pl.Expr) -> Records:
    frames = {
        name: frame for name, frame in vars(records).items() if isinstance(frame, pl.DataFrame)
    }
    return replace(records, **{name: frame.with_columns(row) for name, frame in frames.items()})


def _refused(reason: str) -> Unreadable:
    return Unreadable(BAD_CORRECTION, f"{reason} Send the corrected file instead.")
