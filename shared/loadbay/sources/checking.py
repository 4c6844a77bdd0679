"""Turns the text that a reader found into typed records and sections, and faults."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from loadbay.formats.events import DocumentFault, Records, SectionRows
from loadbay.formats.reader import BROKEN, EMPTY, RECORD_TYPE, Origin, Section, Shape, flaw_column
from loadbay.schema.checks import CellReader, Spelling
from loadbay.schema.columns import FAULTS, LINE, ROW, group_column
from loadbay.schema.faults import worded
from loadbay.schema.types import RecordType
from loadbay.sources.totals import Totals

_MAX_ENVELOPE_FAULTS = 100
_PROBE_CELLS = 50_000


class RecordChecker:
    """`variants` has, for a multi-record source, the type that each `record_type` must fit."""

    def __init__(
        self,
        shape: Shape,
        variants: Mapping[str, RecordType],
        spelling: Spelling,
        has_controls: bool,
    ) -> None:
        self.type, self._spelling, self._has_controls = shape.type, spelling, has_controls
        self._conventions = shape.conventions
        self._cells = self._reader(shape.type)
        self._variants = {name: self._reader(type_) for name, type_ in variants.items()}

    def check(self, frame: pl.DataFrame, first_row: int, keep_text: bool) -> Records:
        frame = frame.hstack([pl.Series(ROW, range(first_row, first_row + len(frame)))])
        broken = frame.drop_in_place(BROKEN) if BROKEN in frame.columns else None
        flaws = self._take_flaws(frame)
        empty = frame.drop_in_place(EMPTY).fill_null(False) if EMPTY in frame.columns else None
        arrived = frame if keep_text else pl.DataFrame([frame[ROW], frame[LINE]])
        text = pl.DataFrame([column for column in frame if column.name != LINE])
        valid, faults = self._read(text if broken is None else text.filter(broken.is_null()))
        if empty is not None:
            valid, faults = _without_values(text.filter(empty), valid, faults)
        if broken is not None:
            faults = _in_order([faults, _malformed(frame[ROW], broken)])
        if flaws is not None:
            valid = valid.join(flaws, on=ROW, how="anti", maintain_order="left")
            faults = _in_order([flaws, faults.join(flaws, on=[ROW, "field"], how="anti")])
        if faults.is_empty() or not self._has_controls:
            return Records(valid, faults, arrived)
        return Records(valid, faults, arrived, self._salvage(text, faults))

    def _take_flaws(self, frame: pl.DataFrame) -> pl.DataFrame | None:
        """Drops the columns of flaws from the frame, and gives them as faults."""
        columns, found = set(frame.columns), []
        for name in self.type.by_name:
            if flaw_column(name) in columns:
                reasons = frame.drop_in_place(flaw_column(name))
                flaws = pl.DataFrame({ROW: frame[ROW], "value": frame[name], "message": reasons})
                flaws = flaws.with_columns(field=pl.lit(name), code=pl.lit("UNSOUND_CELL"))
                found.append(flaws.drop_nulls("message").select(FAULTS.names()))
        return pl.concat(found) if found else None

    def _reader(self, record: RecordType) -> CellReader:
        return CellReader(record, self._conventions, self._spelling)

    def _read(self, text: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        if not self._variants or text.is_empty():
            return self._cells.read(text)
        parts = text.partition_by(RECORD_TYPE)
        results = [
            self._variants.get(part[RECORD_TYPE][0], self._cells).read(part) for part in parts
        ]
        valid, faults = zip(*results, strict=True)
        return _in_order(valid), _in_order(faults)

    def _salvage(self, text: pl.DataFrame, faults: pl.DataFrame) -> pl.DataFrame:
        """The failed records with each cell that is good, since controls count them too."""
        failed = text.filter(pl.col(ROW).is_in(faults[ROW].implode()))
        whole = failed.join(faults.filter(pl.col("field").is_null()), on=ROW, how="anti")
        good = self._cells.salvage(whole.select(ROW, *self.type.by_name))
        return failed.drop(self.type.by_name).join(good, on=ROW, how="left", maintain_order="left")


@dataclass
class Chunker:
    """Numbers and checks the records of one document.

    A fault takes far more memory than its cell, so chunks are small until one is mostly good.
    """

    checker: RecordChecker
    next_row: int
    keep_text: bool
    totals: Totals | None
    is_probing: bool = True

    def chunks(self, frame: pl.DataFrame, origin: Origin | None = None) -> Iterator[Records]:
        frame, fault = self.totals.sift(frame) if self.totals else (frame, None)
        while not frame.is_empty():
            size = max(1, _PROBE_CELLS // frame.width) if self.is_probing else len(frame)
            part, frame = frame.slice(0, size), frame.slice(size)
            records = self.checker.check(part, self.next_row, self.keep_text)
            if self.totals:
                failed = records.faults[ROW]
                own = part[failed.unique() - self.next_row] if len(failed) else part.clear()
                self.totals.add(records.valid, own)
            self.next_row += len(part)
            self.is_probing = len(records.faults) > len(part) * part.width // 10
            yield _located(records, origin) if origin and len(records.faults) else records
        if fault:
            raise fault.in_sheet(origin.sheet) if origin else fault


def _without_values(
    empty: pl.DataFrame, valid: pl.DataFrame, faults: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Undoes what checking made of the `empty` rows: their faults, and any default values."""
    is_other = ~pl.col(ROW).is_in(empty[ROW].implode())
    blank = empty.select(valid.columns).cast(valid.schema)
    return pl.concat([valid.filter(is_other), blank]).sort(ROW), faults.filter(is_other)


def _located(records: Records, origin: Origin) -> Records:
    """Each message ends by naming its cell."""
    lines = records.arrived.select(ROW, LINE)
    letter = pl.col("field").replace_strict(origin.letters, default=None, return_dtype=pl.String)
    place = ("cell " + letter).fill_null("row ") + pl.col(LINE).cast(pl.String)
    message = pl.col("message") + " See " + place + pl.lit(f" of the sheet '{origin.sheet}'.")
    faults = worded(records.faults).join(lines, on=ROW, how="left", maintain_order="left")
    return replace(records, faults=faults.with_columns(message).drop(LINE))


def _in_order(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(frames).sort(ROW, maintain_order=True)


def _malformed(rows: pl.Series, reasons: pl.Series) -> pl.DataFrame:
    faults = pl.DataFrame({ROW: rows, "message": reasons}).drop_nulls()
    faults = faults.with_columns(field=None, value=None, code=pl.lit("MALFORMED_RECORD"))
    return faults.select(FAULTS.names()).cast(FAULTS)


class EnvelopeChecker:
    """Checks the sections of one document, and keeps what is wrong with them in `faults`."""

    def __init__(self, sections: Sequence[Section], readers: Mapping[str, CellReader]) -> None:
        self._sections = {section.name: section for section in sections}
        self._readers = readers
        self._last_scope: dict[str, int] = {}
        self.faults: list[DocumentFault] = []

    def check(self, name: str, frame: pl.DataFrame) -> SectionRows:
        section = self._sections[name]
        if not section.is_group:
            frame = self._without_repeats(section, frame)
        valid, faults = self._readers[name].read(frame.hstack([pl.Series(ROW, range(len(frame)))]))
        for row, field, value, code, message in worded(faults.head(_MAX_ENVELOPE_FAULTS)).rows():
            self._add(DocumentFault(code, message, frame[LINE][row], f"$doc.{name}.{field}", value))
        return SectionRows(name, valid.drop(ROW))

    def _without_repeats(self, section: Section, frame: pl.DataFrame) -> pl.DataFrame:
        """Occurrences come in file order, so a repeat has the same scope as the one before it."""
        group = section.groups[-1] if section.groups else None
        scope = frame[group_column(group)] if group else pl.zeros(len(frame), pl.Int64, eager=True)
        before = scope.shift(1, fill_value=self._last_scope.get(section.name))
        self._last_scope[section.name] = scope[-1]
        is_repeat = (scope == before).fill_null(False)
        for line in frame[LINE].filter(is_repeat).head(_MAX_ENVELOPE_FAULTS):
            where = f"its '{group}'" if group else "the file"
            message = f"The section '{section.name}' occurs more than once in {where}."
            self._add(DocumentFault("BAD_ENVELOPE", message, line))
        return frame.filter(~is_repeat)

    def _add(self, fault: DocumentFault) -> None:
        if len(self.faults) < _MAX_ENVELOPE_FAULTS:
            self.faults.append(fault)
