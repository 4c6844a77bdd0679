"""Reads CSV with one type of record."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Annotated, BinaryIO

import polars as pl
from pydantic import AfterValidator

from loadbay.diagnostics.config import Config, Yaml
from loadbay.diagnostics.findings import Findings
from loadbay.formats.csv.dialect import Dialect
from loadbay.formats.csv.header import Header, HeaderFinder, below, listed
from loadbay.formats.csv.splitting import COUNT, Splitter, count_fault, filled_count
from loadbay.formats.lines.blocks import Block, bounded, cut_blocks, read_text
from loadbay.formats.lines.tabular import refuse_sections, set_aside_broken
from loadbay.formats.reader import Cells, Notice, Reader, Section, Shape
from loadbay.limits import Limits
from loadbay.records.columns import LINE
from loadbay.records.types import Field, RecordType


def _check_delimiter(delimiter: str) -> str:
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '" \r\n':
        raise ValueError("it should be one ASCII character other than a quote or a space")
    return delimiter


Delimiter = Annotated[str, AfterValidator(_check_delimiter)]


class CsvOptions(Config):
    delimiter: Delimiter = ","
    header: bool = True


def compile_reader(
    options: Yaml, shape: Shape, sections: Sequence[Section], findings: Findings
) -> Reader | None:
    config = options.parse(CsvOptions, findings)
    refuse_sections(sections, findings)
    if config and not config.header and not shape.type.fields:
        message = "Without a header the columns need a schema, which gives their order."
        findings.add("E253", options["header"].position, message)
    return CsvReader(shape, config) if config else None


class CsvReader:
    def __init__(self, shape: Shape, options: CsvOptions) -> None:
        self._record, self._options = shape.type, options
        self._finder = HeaderFinder(shape, options.delimiter)

    def read(
        self, stream: BinaryIO, encoding: str | None, limits: Limits
    ) -> Iterator[Cells | Notice]:
        blocks = cut_blocks(read_text(stream, encoding), limits)
        first = next(blocks, Block("", 1))
        if self._options.header:
            header = self._finder.find(first, limits)
            self._finder.check(header)
            first = below(header, first)
        else:
            header = self._header_from_schema()
        if header.unknown:
            yield Notice(f"Ignored {listed(header.unknown)}, which the schema does not declare.")
        for frame in read_rows(chain([first], blocks), header, self._record, limits):
            yield Cells(frame)

    def _header_from_schema(self) -> Header:
        names = list(self._record.by_name)
        places = {name: index for index, name in enumerate(names)}
        return Header(Dialect(self._options.delimiter), names, places, 0, 0, max(1, len(names)))


def read_rows(
    blocks: Iterable[Block], header: Header, record: RecordType, limits: Limits
) -> Iterator[pl.DataFrame]:
    """The records below a header: a column for each field, `LINE`, and `BROKEN` if any is."""
    names = list(record.by_name)
    has_trailing = header.width > len(header.names)
    for rows in Splitter(header.dialect, header.width, limits, has_trailing).split(blocks):
        is_clean = not rows[COUNT].has_nulls() and (rows[COUNT] == len(header.names)).all()
        for part in bounded(rows, len(names)):
            columns = [_column(part, header.places.get(name)).alias(name) for name in names]
            frame = pl.DataFrame([*columns, part[LINE]])
            if is_clean and not has_trailing:
                yield frame
            else:
                yield set_aside_broken(frame, part.with_columns(_fault(header, record)), names)


def _column(rows: pl.DataFrame, place: int | None) -> pl.Series:
    return pl.Series(dtype=pl.String).clear(len(rows)) if place is None else rows[str(place)]


def _takes_anything(field: Field) -> bool:
    """Whether the field could be left empty, and still take its neighbour's overflow unnoticed."""
    return field.optional and not (field.simple and field.simple.facet("enumeration"))


def _fault(header: Header, record: RecordType) -> pl.Expr:
    """A trailing separator is forgiven, unless it may be the sign of a shifted row.

    `7,Smith, Jo,` under `id,name,note` is such a row, where the others have no trailing separator.
    """
    count, filled, columns = pl.col(COUNT), filled_count(header.dialect), len(header.names)
    last = next((record.by_name[f] for f, at in header.places.items() if at == columns - 1), None)
    cannot_shift = last is not None and not _takes_anything(last)
    is_usual = (count == header.width) | ((count == columns) & (filled == columns))
    fits = (count >= columns) & (filled <= columns) & (is_usual | cannot_shift)
    if header.width > columns:
        return count_fault(fits, f"the others have {columns} and a trailing separator")
    return count_fault(fits, f"the {'header' if header.line else 'schema'} has {columns}")
