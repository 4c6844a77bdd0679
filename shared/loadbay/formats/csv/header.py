"""Finds a CSV file's delimiter and header, and tells titles and repeated headers from records."""

import csv
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from os.path import commonprefix
from typing import Any

import polars as pl

from loadbay.diagnostics.wording import listed_lines, named
from loadbay.formats.csv.splitting import COUNT, Dialect, Splitter
from loadbay.formats.lines import HEAD_LINES, Block
from loadbay.formats.reader import Notice, Shape, Unreadable, past_limit
from loadbay.limits import Limits
from loadbay.schema.checks import CellReader, Spelling
from loadbay.schema.columns import LINE, ROW
from loadbay.schema.conventions import STANDARD, Conventions
from loadbay.schema.types import Field

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
SEP_LINE = re.compile(r'"?sep=([^\w"\r\n\x80-\U0010ffff])"?[,;\t]*[\r\n]', re.IGNORECASE)
_PADDING = ' \t"\ufeff'  # What may be around a name where a file has been joined to another.
# What parts the words of a name. Between digits or at an end, it may carry a meaning.
_BETWEEN_WORDS = re.compile(r"(?<=[^\W\d_])[\s_.-]+(?=[^\W_])|(?<=\d)[\s_.-]+(?=[^\W\d_])")
_NAMES_SHOWN = 20
_MAX_LENGTH = 1_000_000  # Enough of a line to find that it has too many columns.


@dataclass(frozen=True)
class Row:
    cells: list[str]  # Trimmed.
    line: int
    end_line: int

    @property
    def filled(self) -> list[str]:
        """The cells up to the last that is not empty."""
        end = max(index for index, cell in enumerate(self.cells) if cell)
        return self.cells[: end + 1]

    @property
    def pattern(self) -> list[bool]:
        return list(map(bool, self.filled))


def rows_of(frame: pl.DataFrame, width: int) -> list[Row]:
    """Those of a sheet's frame that are not blank."""
    cells = frame.select(LINE, pl.col(map(str, range(width))).fill_null("").str.strip_chars())
    return [Row(row, line, line) for line, *row in cells.rows() if any(row)]


def find_delimiter(
    text: str,
    preferred: str,
    score: Callable[[list[Row]], Any],
    quote: str | None = None,
    line: int = 1,
) -> tuple[str, list[Row]]:
    """The delimiter under which the first rows score best, the earliest of equals, and those."""
    declared, block = without_sep_line(Block(text, line))
    delimiters = dict.fromkeys([declared or preferred, preferred, *",;\t|"])
    # All those that the text lacks would give the same rows.
    lacking = [each for each in delimiters if each not in block.text]
    tried = (each for each in delimiters if each not in lacking[1:])
    tables = ((each, first_rows(block, Dialect(each, quote))) for each in tried)
    return max(tables, key=lambda table: score(table[1]))


def without_sep_line(block: Block) -> tuple[str | None, Block]:
    """Spreadsheets take the delimiter from a first line such as `sep=;`."""
    found = SEP_LINE.match(block.text)
    return (found[1], block.below(block.line)) if found else (None, block)


def first_rows(block: Block, dialect: Dialect) -> list[Row]:
    """Those that are not blank."""
    lines = (line[0][:_MAX_LENGTH] for line in islice(_LINE.finditer(block.text), HEAD_LINES))
    reader = csv.reader(
        lines,
        delimiter=dialect.delimiter,
        escapechar=dialect.escape,
        skipinitialspace=True,
        quoting=csv.QUOTE_MINIMAL if dialect.has_quoting else csv.QUOTE_NONE,
    )
    rows, line = [], block.line
    with suppress(csv.Error):  # A cell too long for the csv module is no part of a header.
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                rows.append(Row(cells, line, block.line + reader.line_num - 1))
            line = block.line + reader.line_num
    return rows


@dataclass(frozen=True)
class Header:
    shape: Shape
    dialect: Dialect
    names: Sequence[str]  # Trimmed, and without the empty ones that trailing separators make.
    places: Mapping[str, int]  # The column of each field that has one.
    width: int  # How many cells most rows have: more than the names if they end in separators.
    line: int = 0
    end_line: int = 0
    titles: Sequence[Row] = ()
    sample: Sequence[Row] = ()  # The first rows below it.

    @property
    def has_trailing(self) -> bool:
        return self.width > len(self.names)

    @property
    def unknown(self) -> list[str]:
        taken = set(self.places.values())
        skipped = (name for index, name in enumerate(self.names) if name and index not in taken)
        return list(dict.fromkeys(skipped))

    @property
    def absent(self) -> tuple[str, ...]:
        return tuple(field for field in self.shape.type.by_name if field not in self.places)

    @property
    def counts(self) -> range:
        return range(len(self.names), self.width + 1)

    @cached_property
    def readers(self) -> dict[int, tuple[Field, Conventions]]:
        """The field that reads each column, with its conventions."""
        fields, conventions = self.shape.type.by_name, self.shape.conventions
        return {
            at: (fields[name], conventions.get(name, STANDARD)) for name, at in self.places.items()
        }

    def split(self, blocks: Iterable[Block], limits: Limits) -> Iterator[pl.DataFrame]:
        """The rows below it."""
        below = (block.below(self.end_line) for block in blocks)
        return Splitter(self, limits, self.has_trailing).split(below)

    def fields(self, rows: pl.DataFrame) -> list[pl.Series]:
        """The column of each field, which is null if the file has none."""
        nothing = pl.Series(dtype=pl.String).clear(len(rows))
        return [
            (rows.get_column(str(self.places[name])) if name in self.places else nothing).alias(
                name
            )
            for name in self.shape.type.by_name
        ]

    def are_records(self, rows: pl.DataFrame) -> pl.Series:
        numbers = pl.Series(ROW, range(len(rows)), pl.Int64)
        valid, _ = self._cell_reader.read(pl.DataFrame([*self.fields(rows), numbers]))
        return numbers.is_in(valid[ROW].implode())

    def records_among(self, rows: Sequence[Row]) -> list[Row]:
        """Those that would be valid records, unless they read like a title and unlike a record."""
        count = len(self.names)
        if self.dialect.pads:
            rows = [replace(row, cells=row.cells + [""] * (count - len(row.cells))) for row in rows]
        whole = [row for row in rows if len(row.filled) <= count <= len(row.cells)]
        if not (whole := [row for row in whole if not self._reads_like_a_title(row)]):
            return []
        schema = dict.fromkeys(map(str, range(count)), pl.String)
        frame = pl.DataFrame([row.cells[:count] for row in whole], schema, orient="row")
        return [row for row, is_one in zip(whole, self.are_records(frame), strict=True) if is_one]

    def _reads_like_a_title(self, row: Row) -> bool:
        """Several words alone on a wide line, or a label with a colon, where no record has such."""
        at = row.pattern.index(True)
        is_alone = sum(row.pattern) == 1 and len(self.names) > 2
        mark = re.compile(r":$|\s" if is_alone else ":$")
        below = [cell for other in self.sample for cell in other.cells[at : at + 1]]
        return bool(mark.search(row.cells[at])) and not any(map(mark.search, below))

    @cached_property
    def _cell_reader(self) -> CellReader:
        return CellReader(self.shape.type, self.shape.conventions, Spelling.TABULAR)


class HeaderFinder:
    def __init__(self, shape: Shape, dialect: Dialect | None = None) -> None:
        self._shape, self._dialect = shape, dialect or Dialect(",")
        self._names = _Names(shape, shape.type.by_name)
        self._unplaced = _Names(shape, shape.type.by_name.keys() - shape.columns.keys())

    def find(self, block: Block, limits: Limits) -> Header:
        """The delimiter and the row that name the most fields."""
        most = 0

        def most_so_far(rows: list[Row]) -> int:
            nonlocal most
            most, _ = self._most_named(rows, most)
            return most

        dialect = self._dialect
        delimiter, rows = find_delimiter(
            block.text, dialect.delimiter, most_so_far, dialect.quote, block.line
        )
        if not rows:
            raise Unreadable("BAD_HEADER", "The file does not start with a header.", block.line)
        if self._dialect.escape:
            rows = first_rows(
                without_sep_line(block)[1], replace(self._dialect, delimiter=delimiter)
            )
        header = self.among(rows, limits)
        below = block.below(header.line - 1).text
        lines = islice(_LINE.finditer(below), header.end_line - header.line + 1)
        spaced = _is_spaced("".join(line[0] for line in lines), delimiter, len(header.names))
        return replace(header, dialect=replace(self._dialect, delimiter=delimiter, spaced=spaced))

    def among(self, rows: list[Row], limits: Limits) -> Header:
        """The row that names the most fields, of the first rows of any table."""
        _, index = self._most_named(rows)
        row = rows[index]
        names = row.filled
        if len(names) > limits.max_columns:
            raise past_limit(limits, "max_columns", row.line)
        width = min(_usual_width(rows[index : index + 10], len(names)), limits.max_columns + 1)
        below = rows[index + 1 :]
        again = (at for at, other in enumerate(below) if other.filled == names)
        sample = below[: max(0, next(again, HEAD_LINES) - index)]  # Short of a joined export.
        around = row.line, row.end_line, rows[:index], sample
        places = self._places(row)
        # A column that is read by its place needs no heading.
        names = row.cells[: max(len(names), max(places.values(), default=0) + 1)]
        return Header(self._shape, self._dialect, names, places, max(width, len(names)), *around)

    def from_schema(self, block: Block) -> Header:
        """For a file that has none. A field follows the one before it, unless it has a `column`."""
        declared, rest = without_sep_line(block)
        dialect = replace(self._dialect, delimiter=declared or self._dialect.delimiter)
        places, at = {}, -1
        for field in self._shape.type.by_name:
            places[field] = at = self._shape.columns.get(field, at + 1)
        fields = {at: field for field, at in places.items()}
        names = [fields.get(at, "") for at in range(max(fields, default=-1) + 1)]
        return Header(self._shape, dialect, names, places, max(1, len(names)), 0, rest.line - 1)

    def check(self, header: Header) -> None:
        self.check_columns(header)
        # A line that is as wide as a wide header is more likely a bad record than a title.
        wide = [row for row in header.titles if len(row.filled) == len(header.names) > 2]
        if records := [*wide, *header.records_among(header.titles)]:
            message = (
                f"This looks like a record, but the header is below it, on line {header.line}. "
                f"Move the header up or, if these are titles, set `skip_first: {header.line - 1}`."
            )
            raise Unreadable("BAD_HEADER", message, min(row.line for row in records))

    def check_columns(self, header: Header) -> None:
        """A missing column refuses the file if it is required, or if it may be misspelt."""
        missing = [field for field in self._shape.type.fields if field.name not in header.places]
        required = [field for field in missing if field.is_required]
        for field in required:
            if (at := self._shape.columns.get(field.name)) is not None:
                message = f"The header has no column {at + 1}, which '{field.name}' reads."
                raise Unreadable("BAD_HEADER", message, header.line)
        if not (required or (missing and header.unknown)):
            return
        names = [self._shape.path(field.name) for field in missing]
        message = f"The header lacks {_columns(names)}."
        if header.unknown:
            message += (
                f" It has {_columns(header.unknown)}, which the schema does not declare."
                " Correct the header, or set `aliases`, `delimiter` or `encoding`."
            )
        raise Unreadable("BAD_HEADER", message, header.line)

    def named(self, row: Row) -> int:
        """How many fields the row names."""
        found = (self._names.find(cell) for cell in row.cells)
        return len({match[1] for match in found if match})

    def _most_named(self, rows: list[Row], most: int = 0) -> tuple[int, int]:
        """How many fields a row names at most, if that is more than `most`, and its index."""
        index = 0
        for at, row in enumerate(rows):
            could_name = min(len(row.cells), len(self._shape.type.fields))
            if could_name > most and (count := self.named(row)) > most:
                most, index = count, at
        return most, index

    def _places(self, row: Row) -> dict[str, int]:
        places = {field: at for field, at in self._shape.columns.items() if at < len(row.cells)}
        for field, at in places.items():
            self._check_heading(field, row.cells[at], row.line)
        matches: dict[str, list[tuple[bool, int]]] = defaultdict(list)
        for at, cell in enumerate(row.cells):
            if at not in places.values() and (match := self._unplaced.find(cell)):
                matches[match[1]].append((match[0], at))
        for field, found in matches.items():
            first, *others = (at for is_loose, at in found if is_loose == min(found)[0])
            if others:
                message = (
                    f"The header has {_columns([row.cells[first]])} twice, at places {first + 1} "
                    f"and {others[0] + 1}. Rename one, or set `column` on the field '{field}'."
                )
                raise Unreadable("BAD_HEADER", message, row.line)
            places[field] = first
        return places

    def _check_heading(self, field: str, heading: str, line: int) -> None:
        """A place alone would read another column once the sender adds one."""
        shape = self._shape
        if field not in shape.paths and field not in shape.aliases:
            return
        if _Names(shape, [field]).find(heading) is None:
            expected = shape.aliases.get(field, [shape.path(field)])[0]
            message = (
                f"Column {shape.columns[field] + 1} is headed '{heading[:100]}', where '{field}' "
                f"expects '{expected}'. Correct the header, or the field's `column` or `aliases`."
            )
            raise Unreadable("BAD_HEADER", message, line)


class _Names:
    """The headings that mean some fields."""

    def __init__(self, shape: Shape, fields: Collection[str]) -> None:
        self._exact = {
            name: field
            for field in shape.type.by_name
            if field in fields
            for name in (shape.path(field), *shape.aliases.get(field, ()))
        }
        self._folded = {name.casefold(): field for name, field in self._exact.items()}
        self._loose: dict[str, set[str]] = defaultdict(set)
        for name, field in self._exact.items():
            self._loose[_run_together(name)].add(field)

    def find(self, heading: str) -> tuple[bool, str] | None:
        """Whether the heading parts its words differently, and the one field that it fits."""
        if field := self._exact.get(heading) or self._folded.get(heading.casefold()):
            return False, field
        fields = self._loose.get(_run_together(heading), set())
        return (True, min(fields)) if len(fields) == 1 else None


def _run_together(name: str) -> str:
    """`Order ID`, `order-id` and `orderId` are all `orderid`."""
    return _BETWEEN_WORDS.sub("", unicodedata.normalize("NFC", name)).casefold()


class RepeatedHeaders:
    """Passes over the header, and the titles above it, where exports have been joined."""

    def __init__(self, header: Header) -> None:
        self._header = header
        self.lines: list[int] = []
        self._spellings = {at: {name.lower()} for at, name in enumerate(header.names) if name}
        for field, at in header.places.items():
            others = header.shape.path(field), *header.shape.aliases.get(field, ())
            self._spellings.get(at, set()).update(name.lower() for name in others)
        self._names = sorted(set().union(*self._spellings.values()))

    def removed_from(self, frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        held, count = None, len(self._header.titles)
        for rows in frames:
            rows = rows if held is None else pl.concat([held, rows], how="diagonal")
            rows = self._without_repeats(rows) if self._spellings else rows
            if count:  # These may be titles, whose header is in the next frame.
                rows, held = rows.head(-count), rows.tail(count)
            yield rows
        if held is not None:
            yield held

    def _without_repeats(self, rows: pl.DataFrame) -> pl.DataFrame:
        first = rows.get_column(str(min(self._spellings)))
        # Ids and dates mostly start alike, which is far quicker to see than that none is a name.
        start = commonprefix([str(first.min()), str(first.max())])  # noqa: RUF071
        start = start.strip(_PADDING).lower()
        may_repeat = any(name.startswith(start) for name in self._names)
        if not may_repeat or not (suspects := first.str.contains(self._any_name)).any():
            return rows
        cells = {
            at: pl.col(str(at)).str.strip_chars(_PADDING).str.to_lowercase().fill_null("")
            for at in self._spellings
        }
        same = (cells[at].is_in(list(names)) for at, names in self._spellings.items())
        matches = pl.sum_horizontal(cell.is_in(self._names) for cell in cells.values())
        found = rows.with_row_index().filter(suspects).filter(matches > len(cells) / 2)
        for line in found.filter(~pl.all_horizontal(same))[LINE].head(1):
            message = "This is a second header, with other columns. Send each export by itself."
            raise Unreadable("BAD_HEADER", message, line)
        self.lines += found[LINE].to_list()
        passed = [*found[LINE], *self._titles(rows, found["index"].cast(pl.Int64))]
        is_sep_line = pl.col("0").str.contains("(?i)^\ufeff?sep=.?$").fill_null(False)
        return rows.filter(~pl.col(LINE).is_in(passed), ~is_sep_line)

    def _titles(self, rows: pl.DataFrame, repeats: pl.Series) -> set[int]:
        """The lines above repeats that are filled as the first titles are, and are no records."""
        header, alike = self._header, []
        for back, title in enumerate(reversed(header.titles), 1):
            above = rows[repeats.filter(repeats >= back) - back]
            if COUNT not in above.columns:  # In a sheet, null is an empty cell, and no row's end.
                above = above.with_columns(pl.col(pl.String).fill_null(""))
            for line, *cells in above.select(LINE, *map(str, range(header.width))).iter_rows():
                row = Row([cell.strip() for cell in cells if cell is not None], line, line)
                if any(row.cells) and row.pattern == title.pattern:
                    alike.append(row)
        return {row.line for row in alike} - {row.line for row in header.records_among(alike)}

    @cached_property
    def _any_name(self) -> str:
        names = "|".join(map(pl.escape_regex, self._names))
        return f"(?i)^[{_PADDING}]*(?:{names})[{_PADDING}]*$"


class SkippedContent:
    """Tells the sender what was passed over. `label` names a column by its place."""

    def __init__(
        self, header: Header, width: int, label: Callable[[int], str] = lambda at: f"#{at + 1}"
    ) -> None:
        self._header, self._label = header, label
        headed = {at for at, name in enumerate(header.names) if name}
        self._unnamed = set(range(width)) - headed - set(header.places.values())
        self._with_data: set[int] = set()

    def observe(self, rows: pl.DataFrame) -> None:
        empty = self._unnamed - self._with_data
        self._with_data |= {at for at in empty if (rows[str(at)].str.strip_chars() != "").any()}

    def notices(
        self, repeats: RepeatedHeaders | None = None, footer: Sequence[Row] = ()
    ) -> Iterator[Notice]:
        if unknown := self._header.unknown:
            yield Notice(f"Ignored {_columns(unknown)}, which the schema does not declare.")
        if self._with_data:
            columns = _columns([self._label(at) for at in sorted(self._with_data)])
            yield Notice(f"Ignored the data in {columns}, which the header gives no name.")
        if repeats and repeats.lines:
            yield Notice(f"Passed over a repeated header on {listed_lines(repeats.lines)}.")
        if lines := [row.line for row in self._header.records_among(footer)]:
            yield Notice(f"`skip_last` passed over what may be a record, on {listed_lines(lines)}.")


def _columns(names: Sequence[str]) -> str:
    return named("column", [name[:100] for name in names], _NAMES_SHOWN)


def _is_spaced(header: str, delimiter: str, columns: int) -> bool:
    unquoted = re.sub(r'"[^"]*"', "name", header)
    return columns > 1 and unquoted.count(delimiter + " ") >= columns - 1


def _usual_width(rows: list[Row], columns: int) -> int:
    """That of most records, or else that of most rows with the header, which is the first."""
    return _majority(rows[1:], columns) or _majority(rows, columns) or columns


def _majority(rows: list[Row], columns: int) -> int | None:
    widths = Counter(len(row.cells) for row in rows if len(row.filled) <= columns <= len(row.cells))
    return next((width for width, count in widths.items() if count > len(rows) / 2), None)
