"""Reads CSV: under a header, in the order of a schema, or by the layout of each record's tag."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Annotated, BinaryIO, Literal

import polars as pl
from pydantic import AfterValidator, Field, PositiveInt

from loadbay.diagnostics.config import Config
from loadbay.formats.csv.header import (
    Header,
    HeaderFinder,
    RepeatedHeaders,
    Row,
    SkippedContent,
    find_delimiter,
    first_rows,
    without_sep_line,
)
from loadbay.formats.csv.splitting import COUNT, Dialect, Splitter, count_fault, filled_count
from loadbay.formats.layouts import VARIANT, Variant, compile_layouts, set_aside_broken
from loadbay.formats.lines import (
    TEXT,
    TOO_MANY_FOR_CHANCE,
    Block,
    LineOptions,
    Lines,
    SheetOptions,
    bounded,
    read_text,
    refuse_cut_off,
    sign_in_cell,
)
from loadbay.formats.parquet.reader import ParquetReader
from loadbay.formats.reader import Cells, Notice, Reader, ReaderType, Shape, Spec
from loadbay.formats.workbook.reader import WorkbookReader
from loadbay.limits import Limits
from loadbay.schema.columns import LINE

_IS_PADDED, _FILLED = "$is_padded", "$filled"


def _check_delimiter(delimiter: str) -> str:
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '" \r\n':
        raise ValueError("it should be one ASCII character other than a quote or a space")
    return delimiter


class CsvOptions(LineOptions):
    delimiter: Annotated[str, AfterValidator(_check_delimiter)] = ","
    quote: Literal['"', "none"] | None = None
    escape: Literal["\\"] | None = None
    short_rows: Literal["fail", "pad"] = "fail"

    @property
    def dialect(self) -> Dialect:
        return Dialect(
            self.delimiter, self.quote, escape=self.escape, pads=self.short_rows == "pad"
        )


class CsvVariant(Variant):
    fields: tuple[str | None, ...] = ()


class Discriminator(Config):
    column: PositiveInt = 1


class OneType(CsvOptions, SheetOptions):
    header: bool = True


class SeveralTypes(CsvOptions):
    records: list[CsvVariant] = Field(min_length=1)
    discriminator: Discriminator = Discriminator()


def _compile(options: OneType | SeveralTypes, spec: Spec) -> Reader | None:
    if isinstance(options, SeveralTypes):
        return compile_layouts(CsvCutter(options), spec)
    if not options.header and not spec.shape.type.fields:
        message = "Without a header the columns need a schema, which gives their order."
        spec.findings.add("E253", spec.options["header"].position, message)
    return CsvReader(spec.shape, options)


CSV = ReaderType(_compile, OneType, SeveralTypes, is_table=True)


class CsvReader(Reader):
    def __init__(self, shape: Shape, options: OneType) -> None:
        self._shape, self._options = shape, options
        self._finder = HeaderFinder(shape, options.dialect)
        self.may_have_totals = options.skip_last != 0

    def read(
        self, stream: BinaryIO, encoding: str | None, limits: Limits
    ) -> Iterator[Cells | Notice]:
        lines = Lines(read_text(stream, encoding), self._options, limits)
        first = next(lines.blocks, Block("", 1))
        blocks: Iterator[Block] = chain([first], lines.blocks)
        if self._options.header:
            header = self._finder.find(first, limits)
            self._finder.check(header)
        else:
            header, blocks = self._finder.from_schema(first), map(Block.without_marks, blocks)
        skipped, repeats = SkippedContent(header, len(header.names)), RepeatedHeaders(header)
        frames = repeats.removed_from(header.split(blocks, limits))
        sign_of_cut = partial(_sign_of_cut, header.dialect, len(header.names))
        for rows in refuse_cut_off(frames, lines, sign_of_cut):
            skipped.observe(rows)
            for records in as_records(rows, header):
                yield Cells(records, absent=header.absent)
        yield from skipped.notices(repeats, first_rows(lines.footer, header.dialect))

    def stand_ins(self) -> Mapping[str, Reader]:
        if not self._options.header:
            return {}
        workbook = WorkbookReader(self._shape, self._options)
        return {"xlsx": workbook, "parquet": ParquetReader(self._shape, self.may_have_totals)}


def as_records(rows: pl.DataFrame, header: Header) -> Iterator[pl.DataFrame]:
    """A column for each field, `LINE`, and `BROKEN` if any record is."""
    names = list(header.shape.type.by_name)
    is_clean = not rows[COUNT].has_nulls() and (rows[COUNT] == len(header.names)).all()
    for part in bounded(rows, len(names)):
        frame = pl.DataFrame([*header.fields(part), part[LINE]])
        if is_clean and not header.has_trailing:
            yield frame
        else:
            yield set_aside_broken(frame, part.with_columns(_fault(header)), names)


def _fault(header: Header) -> pl.Expr:
    """A trailing separator is forgiven, unless it may be the sign of a shifted row.

    `7,Smith, Jo,` under `id,name,note` is such a row, where the others have no trailing separator.
    """
    count, filled, columns = pl.col(COUNT), filled_count(header.dialect), len(header.names)
    fields = {at + 1: field for at, (field, _) in header.readers.items()}
    last_required = max((number for number, one in fields.items() if not one.optional), default=1)
    enumerated = [n for n, one in fields.items() if one.simple and one.simple.facet("enumeration")]
    # Overflow pushes the last value into an empty column, which is optional and takes any value.
    has_no_overflow = (filled <= last_required) | filled.is_in(enumerated) | (count == columns)
    has_no_gap = (filled == columns) | (count > header.width) | (last_required == columns)
    has_all = (count >= columns) & (filled <= columns)
    fits = has_all & ((count == header.width) | (has_no_overflow & has_no_gap))
    usual = f"the {'header' if header.line else 'schema'} has {columns}"
    if header.has_trailing:
        usual = f"the others have {columns} and a trailing separator"
    doubt = (
        f"most have {header.width}. Its trailing separator may mean that an unquoted one shifted "
        "its cells: quote that cell, or remove the last separator"
    )
    is_doubtful = has_all & (count > header.width)
    advice = f"{usual}. If rows leave out their empty last cells, set `short_rows: pad`"
    is_short = count.is_between(last_required, columns - 1)
    expected = pl.when(is_doubtful).then(pl.lit(doubt)).when(is_short).then(pl.lit(advice))
    if header.dialect.pads:
        fits |= count < columns
    return count_fault(fits, expected.otherwise(pl.lit(usual)), header.dialect)


def _sign_of_cut(dialect: Dialect, count: int, rows: pl.DataFrame) -> str | None:
    """Only a whole row can pass for a record, and a closing quote shows that its cell is whole."""
    is_quoted = TEXT in rows.columns and (rows[TEXT][-1] or "").endswith('"')
    if dialect.pads and (own := rows[COUNT][-1] or count) < count:
        counts = rows[COUNT][:-1]
        if len(counts) >= TOO_MANY_FOR_CHANCE and (counts > own).all():
            return "has fewer cells than any of the others"
        count = own
    if not count or rows[COUNT][-1] != count or is_quoted:
        return None
    cells = rows.filter(pl.col(COUNT) >= count)[str(count - 1)]
    *others, last = cells.fill_null("").str.strip_chars()
    return sign_in_cell(others, last)


class CsvCutter:
    def __init__(self, options: SeveralTypes) -> None:
        self.variants, self._options = options.records, options
        self.columns = [[name for name in each.fields if name] for each in self.variants]
        self._table = _TaggedTable(options.dialect, self.variants, options.discriminator.column)

    def rows(
        self, stream: BinaryIO, encoding: str | None, limits: Limits
    ) -> Iterator[pl.DataFrame]:
        lines = Lines(read_text(stream, encoding), self._options, limits)
        return refuse_cut_off(self._tagged(lines, limits), lines, self._sign_of_cut)

    def cut(self, variant: int, rows: pl.DataFrame) -> pl.DataFrame:
        name, fields = self.variants[variant].name, self.variants[variant].fields
        count = pl.col(COUNT)
        # Spreadsheets pad each row to the widest. Other empty cells at the end may be a shift.
        is_padding = (count > len(fields)) & (pl.col(_IS_PADDED) | (count == self._table.width))
        fits = (count == len(fields)) | (is_padding & (pl.col(_FILLED) <= len(fields)))
        if self._table.dialect.pads:
            fits |= count < len(fields)
        cells = (pl.col(str(at)).alias(field) for at, field in enumerate(fields) if field)
        expected = f"a record of the type '{name}' has {len(fields)}"
        return rows.with_columns(*cells, count_fault(fits, pl.lit(expected), self._table.dialect))

    def _tagged(self, lines: Lines, limits: Limits) -> Iterator[pl.DataFrame]:
        first, table, is_padded = next(lines.blocks, Block("\n", 1)), self._table, None
        options = self._options
        delimiter, _ = find_delimiter(first.text, options.delimiter, table.tags_in, options.quote)
        table = replace(table, dialect=replace(options.dialect, delimiter=delimiter))
        columns = table.variant.alias(VARIANT), filled_count(table.dialect).alias(_FILLED)
        blocks = map(Block.without_marks, chain([without_sep_line(first)[1]], lines.blocks))
        for rows in Splitter(table, limits, needs_text=True).split(blocks):
            if is_padded is None and len(rows):
                is_padded = rows[TEXT][0].endswith(delimiter)
            yield rows.with_columns(*columns, pl.lit(bool(is_padded)).alias(_IS_PADDED))

    def _sign_of_cut(self, rows: pl.DataFrame) -> str | None:
        if (variant := rows[VARIANT][-1]) is None:
            return None
        alike = rows.filter(pl.col(VARIANT) == variant)
        return _sign_of_cut(self._table.dialect, len(self.variants[variant].fields), alike)


@dataclass(frozen=True)
class _TaggedTable:
    dialect: Dialect
    variants: Sequence[CsvVariant]
    tag_column: int  # From 1.

    @property
    def width(self) -> int:
        return max(self.tag_column, *(len(each.fields) for each in self.variants))

    @property
    def counts(self) -> set[int]:
        return {self.width, *(len(each.fields) for each in self.variants)}

    @property
    def variant(self) -> pl.Expr:
        places = {each.tag: index for index, each in enumerate(self.variants)}
        tag = pl.col(str(self.tag_column - 1)).str.strip_chars()
        return tag.replace_strict(places, default=None, return_dtype=pl.Int32)

    def are_records(self, rows: pl.DataFrame) -> pl.Series:
        return rows.select(self.variant.is_not_null()).to_series()

    def tags_in(self, rows: list[Row]) -> int:
        tags, at = {each.tag for each in self.variants}, self.tag_column - 1
        return sum(cell in tags for row in rows for cell in row.cells[at : at + 1])
