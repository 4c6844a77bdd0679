"""Blocks of text into records, and records into cells."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Protocol

import polars as pl

from loadbay.formats.lines import TEXT, Block, bounded, has_lone_cr
from loadbay.formats.reader import BROKEN, Unreadable, malformed, past_limit
from loadbay.limits import Limits
from loadbay.schema.columns import LINE


@dataclass(frozen=True)
class Dialect:
    """A quote opens a cell at its start or after blanks. Elsewhere, as in `5" pipe`, it is text."""

    delimiter: str
    quote: str | None = None  # As declared. By default quotes count, unless they seem stray.
    spaced: bool = False  # A space after a delimiter belongs to the delimiter.
    keeps_null: bool = False  # Nothing between two delimiters is null, and only `""` is empty.
    escape: str | None = None  # A backslash, which makes text of a quote, a delimiter or itself.
    pads: bool = False  # A row may leave out its last cells.

    @property
    def has_quoting(self) -> bool:
        return self.quote != "none"

    def has_quotes(self, text: str) -> bool:
        """Or escapes, which also keep a line from being simply split."""
        return (self.has_quoting and '"' in text) or bool(self.escape and self.escape in text)

    def may_close(self, text: str) -> bool:
        """Whether a quote that was open before these lines can end in them."""
        if self.escape:
            return re.search(r'(?<![\\"])(?>\\.|"")*+"', text, re.DOTALL) is not None
        return '"' in text.replace('""', "")

    @property
    def quoted(self) -> str:
        return f'"{self._inside}"'

    def unescaped(self, text: pl.Expr, is_quoted: bool) -> pl.Expr:
        """Before any other character a backslash is text, as in a Windows path."""
        pairs = {'""': '"'} if is_quoted else {}
        if self.escape:
            pairs |= {self.escape + each: each for each in (self.escape, '"', self.delimiter)}
        return text.str.replace_many(pairs) if pairs else text

    @property
    def padding(self) -> str:
        return " *" if self.delimiter == "\t" else r"[ \t]*"

    @property
    def separator(self) -> str:
        return self.delimiter + " " * self.spaced

    @cached_property
    def cell(self) -> str:
        """Any cell with the separator before it, however it is quoted."""
        return self._separator + self._content

    @cached_property
    def cell_in_line(self) -> str:
        """The same, where a quote that its own line does not close is text."""
        return rf"{self._separator}(?:{self.padding}{self.quoted})?{self._bare}"

    @cached_property
    def record(self) -> str:
        """Any record with its line end. One with an open quote runs to the end of the text."""
        return rf"{self._content}(?:{self.cell})*(?:\r\n|\r|\n|\z)"

    @cached_property
    def blank(self) -> str:
        """A record of nothing but separators, blanks and the end-of-file mark of DOS."""
        return rf'^[ \t\x1a]*(?:"")?{self.empty_tail}'

    @cached_property
    def empty_tail(self) -> str:
        return rf'(?:{self._delimiter} *(?:"")?)*$'

    def regular(self, cells: int) -> str:
        """A record of that many cells, quoted as RFC 4180 asks, which polars reads exactly."""
        escape = r"\\" if self.escape else ""
        quoted = f'"(?:[^"{escape}]|"")*"|' * self.has_quoting
        cell = rf'(?:{quoted}[^"{escape}\r\n{self._delimiter}]*)'
        return rf"^{cell}(?:{self._delimiter}{cell}){{{cells - 1}}}$"

    @property
    def _delimiter(self) -> str:
        return rf"\x{ord(self.delimiter):02x}"

    @property
    def _separator(self) -> str:
        return self._delimiter + " ?" * self.spaced

    @property
    def _content(self) -> str:
        return rf'(?:{self.padding}"{self._inside}(?:"|\z))?' * self.has_quoting + self._bare

    @property
    def _inside(self) -> str:
        return r'(?:[^"\\]|\\[\s\S]|"")*' if self.escape else '(?:[^"]|"")*'

    @property
    def _bare(self) -> str:
        plain = rf"[^\r\n{self._delimiter}]"
        return rf"(?:\\[^\r\n]|{plain})*" if self.escape else f"{plain}*"


# The parser has a fixed cost, and below this size splitting the lines is quicker.
MIN_CHARACTERS = 50_000


def parse(text: str, dialect: Dialect, width: int) -> pl.DataFrame:
    """Columns "0", "1", and so on, from text that polars is known to read exactly.

    By itself it pads short rows, drops stray quotes and carriage returns, and keeps blank rows.
    """
    # Without a line of ours, polars would look for compression or a BOM in the first record.
    names = list(map(str, range(width)))
    data = f"-\n{text}".encode()
    cells = pl.read_csv(
        data,
        separator=dialect.delimiter,
        quote_char='"' if dialect.has_quoting else None,
        has_header=False,
        skip_lines=1,
        schema=dict.fromkeys(names, pl.String),
        empty_string_is_null=dialect.keeps_null,
    )
    return cells.rechunk()  # Every later step has a fixed cost for each piece.


def parse_clean(block: Block, dialect: Dialect, width: int, max_bytes: int) -> pl.DataFrame | None:
    """The cells of a block without quotes, if every line is a record of `width` cells."""
    text = block.text
    if len(text) < max(MIN_CHARACTERS, block.count * width):
        return None
    if dialect.has_quotes(text) or dialect.spaced or has_lone_cr(text):
        return None
    try:
        cells = parse(text, dialect, width)
    except pl.exceptions.PolarsError:  # A row has too many cells.
        return None
    sizes = cells.select(pl.sum_horizontal(pl.all().str.len_bytes())).to_series()
    # Each cell is followed by one byte, so a row with too few leaves the block too short.
    expected = sizes.sum() + block.count * width + (text.count("\r") if "\r" in text else 0)
    is_whole = expected == (len(text) if text.isascii() else len(text.encode()))
    is_small = (sizes + width <= max_bytes).all()
    # Blanks sort before "!", and one column without any shows that no row is blank.
    is_filled = any(not column.has_nulls() and str(column.min()) >= "!" for column in cells)
    return cells if len(cells) == block.count and is_whole and is_small and is_filled else None


COUNT = "$count"  # How many cells the record has, or null where its quoting is broken.
_REGULAR = "$regular"  # Only blocks with quotes have it.
_CELLS = "$cells"
_NOTHING = Block("", 0)

_OPEN_QUOTE = (
    "A quote that opens in this record is never closed. If quotes are text, set `quote: none`."
)
_SWALLOWED = (
    "A quoted cell runs from here to line {}, but its lines look like whole records. Set "
    "`quote: none` if quotes are text in this file, or `quote: '\"'` if it is one cell."
)
_STRAY_QUOTE = 'Text follows the closing quote of a cell. Write a quote inside quotes as "".'
_BACKSLASHED = '\\"'
_ESCAPE_ADVICE = " If a backslash escapes a quote in this file, set `escape: '\\'`."


class Table(Protocol):
    """What the rows of one file are like."""

    @property
    def dialect(self) -> Dialect: ...

    @property
    def width(self) -> int: ...

    @property
    def counts(self) -> Collection[int]:
        """How many cells a record may have."""

    def are_records(self, rows: pl.DataFrame) -> pl.Series:
        """Which of some rows, as `Splitter` gives them, could be nothing but records."""


class Splitter:
    """Gives each record that is not blank `LINE`, `COUNT` and columns "0", "1", and so on.

    A clean block goes to the CSV parser whole. In any other, records also keep their `TEXT`.
    Without quotes they are simply split. With quotes, those that a regular expression proves to
    be regular go to the parser, and only the rest are taken apart cell by cell.
    """

    def __init__(self, table: Table, limits: Limits, needs_text: bool) -> None:
        self._table, self._dialect, self._width = table, table.dialect, table.width
        self._limits, self._needs_text = limits, needs_text
        self._has_spans = False  # Whether a record of several lines has been seen.
        self._harmless_bytes = min(limits.max_cell_bytes, limits.max_record_bytes)

    def split(self, blocks: Iterable[Block]) -> Iterator[pl.DataFrame]:
        unclosed, expects_clean = _NOTHING, not self._needs_text
        for block in blocks:
            if expects_clean and (rows := self._clean_rows(block)) is not None:
                yield rows
                continue
            expects_clean = False  # The next is probably alike, and trying costs a parse.
            if not unclosed.text:
                records, unclosed = self._block_records(block)
                yield from self._rows(records)
            else:
                unclosed = Block(unclosed.text + block.text, unclosed.line)
                # Matching takes many times the text's size, so it waits for a quote that can close.
                if self._dialect.may_close(block.text):
                    records, unclosed = self._spanning(unclosed)
                    yield from self._rows(records)
            if len(unclosed.text) > self._limits.max_record_bytes + 2:
                what = "A quote opens here and is not closed before the record's size"
                raise past_limit(self._limits, "max_record_bytes", unclosed.line, what)
        if unclosed.text:
            raise self._open_quote(unclosed.text, unclosed.line)

    def _open_quote(self, text: str, line: int) -> Unreadable:
        may_be_escaped = _BACKSLASHED in text and not self._dialect.escape
        return malformed(_OPEN_QUOTE + _ESCAPE_ADVICE * may_be_escaped, line)

    def _clean_rows(self, block: Block) -> pl.DataFrame | None:
        cells = parse_clean(block, self._dialect, self._width, self._harmless_bytes)
        return None if cells is None else cells.with_columns(block.numbers, self._full_count)

    @property
    def _full_count(self) -> pl.Expr:
        return pl.lit(self._width, pl.UInt32).alias(COUNT)

    def _rows(self, records: pl.DataFrame) -> Iterator[pl.DataFrame]:
        records, fault = self._within_limits(records)
        blank = records[TEXT].str.contains(self._dialect.blank)
        for part in bounded(records.filter(~blank) if blank.any() else records, self._width):
            rows = self._cells(part)
            if runaway := self._runaway_quote(rows):
                yield rows.filter(pl.col(LINE) < runaway.line)
                raise runaway
            yield rows
        if fault:
            raise fault

    def _runaway_quote(self, rows: pl.DataFrame) -> Unreadable | None:
        """An open quote that met a later one has swallowed records that no dead letter shows."""
        has_breaks = pl.col(TEXT).str.contains_any(["\n", "\r"])
        spans = rows.select(TEXT, LINE, COUNT).filter(has_breaks) if self._has_spans else rows[:0]
        if spans.is_empty():
            return None
        unclosed = spans.filter(pl.col(COUNT).is_null()).head(1)
        faults = [self._open_quote(text, line) for text, line, _ in unclosed.rows()]
        for line in self._swallowing(spans).head(1) if self._dialect.quote is None else ():
            end = line + Block(spans.filter(pl.col(LINE) == line)[TEXT].item(), line).count
            faults.append(malformed(_SWALLOWED.format(end), line))
        return min(faults, key=lambda fault: fault.line or 0, default=None)

    def _swallowing(self, spans: pl.DataFrame) -> pl.Series:
        """The records whose first and last lines are whole, and that hold another record."""
        dialect, text = self._dialect, pl.col(TEXT)
        written = dialect.separator + text

        def is_whole(line: pl.Expr) -> pl.Expr:
            count = (dialect.separator + line).str.count_matches(dialect.cell_in_line)
            return count.is_in(list(self._table.counts))

        lines = spans.select(LINE, text.str.replace_all("\r", "\n", literal=True).str.split("\n"))
        delimiters = text.list.last().str.count_matches(dialect.delimiter, literal=True)
        lines = lines.filter(delimiters + 1 >= min(self._table.counts))  # Most fail this, quickly.
        lines = lines.filter(is_whole(text.list.last())).filter(is_whole(text.list.first()))
        later = lines.with_columns(text.list.slice(1)).explode(TEXT).filter(is_whole(text))
        if self._width > 1 and not dialect.spaced:  # In prose, a space follows each comma.
            bare = text.str.replace_all(dialect.delimiter + " ", "", literal=True)
            later = later.filter(bare.str.contains(dialect.delimiter, literal=True))
        if later.is_empty():
            return later[LINE]
        cell = pl.element().str.slice(1).str.strip_chars(' "')
        cells = written.str.extract_all(dialect.cell_in_line).list.eval(cell).alias(_CELLS)
        rows = later.with_columns(cells).select(_spread(self._width))
        return rows[LINE].filter(self._table.are_records(rows))

    def _block_records(self, block: Block) -> tuple[pl.DataFrame, Block]:
        """The whole records of a block, and the start of one that a quote still holds open."""
        lines = block.lines()
        if not self._dialect.has_quotes(block.text) and not self._dialect.keeps_null:
            return lines, _NOTHING
        lines = self._mark_regular(lines)
        if self._are_records(lines[TEXT].filter(~lines[_REGULAR])):
            return lines, _NOTHING
        return self._spanning(block)

    def _spanning(self, block: Block) -> tuple[pl.DataFrame, Block]:
        """The same, where records may span lines."""
        texts, self._has_spans = self._match_records(block.text), True
        spans = texts.str.count_matches(r"\r\n|\r|\n").cast(pl.Int64)
        starts = block.line + spans.cum_sum() - spans
        records = pl.DataFrame({TEXT: texts.str.strip_chars_end("\r\n"), LINE: starts})
        return self._mark_regular(records[:-1]), Block(texts[-1], starts[-1])

    def _are_records(self, lines: pl.Series) -> bool:
        """Whether each line closes the quotes that it opens."""
        if lines.is_empty():
            return True
        return len(self._match_records(lines.str.join("\n").item() + "\n")) == len(lines) + 1

    def _match_records(self, text: str) -> pl.Series:
        """Every record with its line end, and then the one left open or an empty string."""
        # The added full stop is a record of its own unless an open quote takes it in.
        texts: pl.Series = pl.Series([text + "."]).str.extract_all(self._dialect.record)[0]
        return texts.scatter(len(texts) - 1, texts[-1][:-1])

    def _mark_regular(self, records: pl.DataFrame) -> pl.DataFrame:
        regular = pl.col(TEXT).str.contains(self._dialect.regular(self._width))
        return records.with_columns(
            (pl.lit(False) if self._dialect.spaced else regular).alias(_REGULAR)
        )

    def _cells(self, records: pl.DataFrame) -> pl.DataFrame:
        if _REGULAR not in records.columns:
            return self._split_plain(records)
        if records[_REGULAR].all():
            return self._parse_regular(records)
        parts = records.partition_by(_REGULAR)
        return pl.concat(
            self._parse_regular(part) if part[_REGULAR][0] else self._take_apart(part)
            for part in parts
        ).sort(LINE)

    def _split_plain(self, records: pl.DataFrame) -> pl.DataFrame:
        texts, dialect = records[TEXT], self._dialect
        if dialect.spaced:
            texts = texts.str.replace_all(dialect.separator, dialect.delimiter, literal=True)
        cells = texts.str.split(dialect.delimiter).alias(_CELLS)
        return records.hstack([cells]).select(_spread(self._width))

    def _parse_regular(self, records: pl.DataFrame) -> pl.DataFrame:
        cells = parse(records[TEXT].str.join("\n").item() + "\n", self._dialect, self._width)
        return records.select(TEXT, LINE, self._full_count).hstack(cells)

    def _take_apart(self, records: pl.DataFrame) -> pl.DataFrame:
        cell = pl.element()
        dialect, padding = self._dialect, self._dialect.padding
        is_quoted = cell.str.contains(f'^{padding}"') & dialect.has_quoting
        inside = cell.str.strip_chars(" \t").str.slice(1).str.head(-1)
        is_stray = is_quoted & ~cell.str.contains(f"^{padding}{dialect.quoted}{padding}$")
        bare = pl.when(cell != "").then(cell) if self._dialect.keeps_null else cell
        unquoted = dialect.unescaped(inside, is_quoted=True)
        value = (
            pl.when(is_quoted).then(unquoted).otherwise(dialect.unescaped(bare, is_quoted=False))
        )
        cells = self._written_cells(records[TEXT]).alias(_CELLS)
        sound = pl.when(~pl.col(_CELLS).list.eval(is_stray).list.any())
        values = sound.then(pl.col(_CELLS).list.eval(value))
        return records.hstack([cells]).with_columns(values).select(_spread(self._width))

    def _written_cells(self, texts: pl.Series) -> pl.Series:
        """Each record's list of cells, still in their quotes."""
        cell = pl.element().str.slice(1)
        cells = (self._dialect.separator + texts).str.extract_all(self._dialect.cell)
        return cells.list.eval(cell.str.strip_prefix(" ") if self._dialect.spaced else cell)

    def _within_limits(self, records: pl.DataFrame) -> tuple[pl.DataFrame, Unreadable | None]:
        """The records before the first that is past a limit, and its refusal."""
        sizes = records[TEXT].str.len_bytes()
        for index in (sizes > self._harmless_bytes).arg_true():
            if fault := self._refusal(records[TEXT][index : index + 1], records[LINE][index]):
                return records[:index], fault
        return records, None

    def _refusal(self, text: pl.Series, line: int) -> Unreadable | None:
        limits = self._limits
        if text.str.len_bytes().item() > limits.max_record_bytes:
            return past_limit(limits, "max_record_bytes", line)
        count = (self._dialect.separator + text).str.count_matches(self._dialect.cell).item()
        if count > limits.max_columns:
            return past_limit(limits, "max_columns", line)
        sizes = self._written_cells(text)[0].str.strip_chars('"').str.len_bytes()
        if sizes.max() > limits.max_cell_bytes:
            return past_limit(limits, "max_cell_bytes", line)
        return None


def filled_count(dialect: Dialect) -> pl.Expr:
    """How many cells a record has up to its last one that is not empty."""
    tail = pl.col(TEXT).str.extract(dialect.empty_tail, 0)
    return pl.col(COUNT) - tail.str.count_matches(dialect.delimiter, literal=True)


def count_fault(fits: pl.Expr, expected: pl.Expr, dialect: Dialect) -> pl.Expr:
    """`BROKEN`, for records whose cells must be as many as `expected` says."""
    count = pl.col(COUNT)
    noun = pl.when(count == 1).then(pl.lit(" cell")).otherwise(pl.lit(" cells"))
    message = pl.concat_str(pl.lit("The record has "), count, noun + ", but " + expected + ".")
    fault = pl.when(count.is_null()).then(pl.lit(_STRAY_QUOTE)).when(~fits).then(message)
    if not dialect.escape:
        may_be_escaped = pl.col(TEXT).str.contains(_BACKSLASHED, literal=True)
        advised = pl.when(may_be_escaped).then(fault + pl.lit(_ESCAPE_ADVICE))
        return advised.otherwise(fault).alias(BROKEN)
    return fault.alias(BROKEN)


@lru_cache(maxsize=64)
def _spread(width: int) -> list[pl.Expr]:
    cells = pl.col(_CELLS).list
    columns = (cells.get(index, null_on_oob=True).alias(str(index)) for index in range(width))
    return [pl.col(TEXT), pl.col(LINE), cells.len().alias(COUNT), *columns]
