"""Finds the header, the footer and the dialect of a sample that is rows of cells.

A record that is taken for a title, a header or a footer is lost from every file, so each needs
evidence.
"""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, repeat
from typing import Any, BinaryIO

import polars as pl

from loadbay.diagnostics.wording import quoted
from loadbay.formats.csv.header import Row, find_delimiter, first_rows, rows_of
from loadbay.formats.csv.splitting import Dialect
from loadbay.formats.lines import Block, LineOptions, Lines
from loadbay.formats.parquet.file import column_names
from loadbay.limits import Limits
from loadbay.schema.types import Kind
from loadbay.starter.names import field_names, is_money
from loadbay.starter.outlines import Heading, Outline, Unsuitable
from loadbay.store.names import snake_case

Cells = Sequence[str]  # Of one row, trimmed, and up to the last that is not empty.

# A heading may end in one of these, as `Supplier Name` does,
_LAST_WORDS = re.compile(
    "name|id|code|number|type|description|address|date|title|status|category|amount|email"
)
# or be made of nothing but those and these.
_WORDS = re.compile(
    "first|last|full|surname|firstname|lastname|username|user|customer|client|company|supplier"
    "|vendor|employee|author|owner|contact|payee|account|product|item|sku|brand|model|order"
    "|e|mail|phone|mobile|url|website|street|city|town|state|region|country|zip|postcode|location"
    "|department|team|role|group|kind|key|value|label|text|note|comment|remark|memo|message"
    "|subject|summary|reference|ref|language|colou?r|size|gender|currency|unit|price|total|qty"
    "|quantity|day|time|month|year|source|tag|question|answer|word|term|definition|field|col(umn)?"
    "|vorname|nachname|ort|stadt|land|stra(ss|ß)e|firma|kunde|bezeichnung|beschreibung|datum"
    "|betrag|nom|pr[ée]nom|ville|pays|adresse|libellé|nombre|apellido|ciudad|pa[ií]s|descripción"
    "|nome|cognome|città|cidade|naam|plaats|omschrijving|navn|namn"
)
_IDENTIFIER = re.compile(r"[a-z]+(_[a-z0-9]+)+")
_NOTHING = {"", "-", "null", "none", "na", "n/a", "nan", "unknown"}
_YEAR = re.compile(r"(19|20)\d\d")
_FORMS = {
    "date": re.compile(r"(\d{1,4}[-/. ]\w{1,3}[-/. ]\d{2,4}|\w{3} \d\d?,? \d{4})([T ]\d.*)?"),
    "number": re.compile(r"\W*\d[\d\W]*([eE][-+]?\d+)?"),
    "email": re.compile(r"[^\s@]+@[^\s@]+"),
    "link": re.compile(r"\w+://\S+"),
    "flag": re.compile(r"true|false", re.IGNORECASE),
    "hash": re.compile(r"[0-9a-fA-F-]{16,}"),
}
_FOOTER = re.compile(
    r"(?i)\b((closing|ending|final|available|current|new) balance|balance( at| as| on|:)|solde"
    r"|(end|schluss|anfangs)?saldo|kontostand|\d+ (rows?|records?|lines|items|transactions|entries)"
    r"|(rows|records|lines|count|total)\W*:|end of|(generated|exported|printed|downloaded)( |:)"
    r"|page \d)"
)
_LONGEST_VALUE = 200
_COLUMNS_SEEN = 40


def header_index(rows: Sequence[Cells]) -> int:
    """The row that is the header, if any is. The rows above it are titles."""
    widths = list(map(len, rows))
    usual = max(widths, key=lambda width: (widths.count(width), width))
    wide = [at for at, row in enumerate(rows) if len(row) >= usual or _count(row) > usual / 2]
    evidence = {at: _evidence(rows[at:]) for at in wide}
    best = max(wide, key=lambda at: (evidence[at], len(rows[at]) >= usual))
    is_below_titles = all(is_title(row, rows[best + 1 :]) for row in rows[:best])
    # Among many records of text, one may look a little like a header.
    if not (evidence[best] and is_below_titles) and (evidence[wide[0]] or evidence[best] < 2):
        best = wide[0]
    narrower = {at: _evidence(rows[at:]) for at in range(best)}
    earlier = max(filter(narrower.get, narrower), key=narrower.__getitem__, default=None)
    if earlier is None or (evidence[best] and _count(rows[earlier]) == 1):
        return best
    # A record with cells too many may have a word above numbers, but only in those cells.
    return best if is_header([row[: len(rows[earlier])] for row in rows[best:]]) else earlier


def is_header(rows: Sequence[Cells]) -> bool:
    """Whether the first row is plainly unlike the others."""
    return _evidence(rows) > 0


def is_title(row: Cells, records: Sequence[Cells]) -> bool:
    """Whether a row above the header is plainly not one of the records."""
    counts = list(map(_count, records))
    while len(counts) > 1 and counts[-1] == 1 < counts[0]:  # A footer.
        counts.pop()
    return 1 in _votes(row[:_COLUMNS_SEEN], records) or _count(row) < min(counts, default=2)


def is_footer(row: Cells, records: Sequence[Cells], width: int, is_apart: bool) -> bool:
    """Whether a last row has less than any record, starts unlike them, and reads like a remark.

    `is_apart` says that a blank line is above it. A total in its columns is left to the reader,
    which checks it.
    """
    start = _vote(row[0], _column(records, 0)) if row[0] else int(all(r[0] for r in records))
    is_short, is_alone = len(row) < min(width, *map(len, records)), _count(row) == 1
    is_sparse = _count(row) < min(map(_count, records)) or (start == 1 and "" in row[:width])
    remark = " ".join(row)[:_LONGEST_VALUE]
    if is_apart and is_short and _FOOTER.match(remark):  # The 5 of `5,records` is like an id.
        return True
    if start == -1 or not (is_short or (is_sparse and (start == 1 or is_alone))):
        return False
    is_prose = " " in row[0] and (is_apart or (start == 1 and is_alone))
    return is_prose or bool(_FOOTER.search(remark))


def drops_empty_cells(rows: Sequence[Cells], width: int) -> bool:
    """Whether several rows are short, as they are where no row is written with an empty end."""
    short = [row for row in rows if len(row) < width]
    whole = [row for row in rows if len(row) >= width]
    if len(short) < 2 or not all(row[-1] for row in rows):
        return False
    # A row that has lost a cell in its middle has values in the wrong columns.
    votes = (vote for row in short for vote in _votes(row[:_COLUMNS_SEEN], whole))
    return bool(whole) and 1 not in votes and not any(map(_has_stray, short, repeat(whole)))


def _has_stray(row: Cells, whole: Sequence[Cells]) -> bool:
    """Whether it ends in a number or a date, in a column of other things."""
    form, forms = _form(row[-1]), set(map(_form, _column(whole, len(row) - 1)))
    return form in _FORMS and bool(forms) and form not in forms


def _evidence(rows: Sequence[Cells]) -> int:
    top, below = rows[0][:_COLUMNS_SEEN], [row for row in rows[1:] if row != rows[0]]
    votes = _votes(top, below)
    # One likeness to a record outweighs two signs of a header, since asking loses nothing.
    if -1 in votes and votes.count(1) <= 2 * votes.count(-1):
        return 0
    labels = [
        _is_label(cell) and not any(map(_is_label, _column(below, at)))
        for at, cell in enumerate(top)
    ]
    has_own_case = any(
        is_cased("".join(top)) and not any(is_cased("".join(row)) for row in below)
        for is_cased in (str.islower, str.isupper)
    )
    is_lettered = [cell.lower() for cell in top[:2]] == ["a", "b"]
    return sum(votes) + sum(labels) + (bool(below) and has_own_case) + is_lettered


def _votes(top: Cells, below: Sequence[Cells]) -> list[int]:
    """For each cell, 1 if it cannot be a value of its column, -1 if it is like one, or else 0."""
    years = sorted(int(cell) for cell in top if _YEAR.fullmatch(cell))
    has_run_of_years = len(years) > 1 and years == list(range(years[0], years[-1] + 1))
    votes = []
    for at, cell in enumerate(top):
        cells = _column(below, at)
        if _YEAR.fullmatch(cell) and not any(map(_YEAR.fullmatch, cells)):
            votes.append(int(has_run_of_years))
        else:
            votes.append(0 if cell.lower() in _NOTHING else _vote(cell, cells))
    return votes


def _vote(top: str, cells: Cells) -> int:
    form, forms = _form(top), list(map(_form, cells))
    if top in cells or (form and form in forms):
        return -1
    if form in _FORMS:  # Dates may head columns of figures.
        return 1 if form == "date" and set(forms) == {"number"} else -1
    # A word in capitals, or one with a digit, may be a code among other codes.
    is_code = bool(form) or top.isupper()
    unlike = sum(one in _FORMS if is_code else bool(one) for one in forms)
    return int(3 * unlike >= 2 * len(forms) > 0)


@lru_cache(maxsize=4096)
def _form(cell: str) -> str:
    """One of `_FORMS`, the outline of a code (`A-9` for `INV-42`), or nothing for words."""
    if len(cell) > _LONGEST_VALUE:
        return ""
    if known := next((name for name, form in _FORMS.items() if form.fullmatch(cell)), None):
        return known
    if " " in cell or not re.search(r"\d", cell):
        return ""
    return re.sub(r"\d+", "9", re.sub("[a-z]+", "a", re.sub("[A-Z]+", "A", cell)))


@lru_cache(maxsize=4096)
def _is_label(cell: str) -> bool:
    if not (words := re.findall(r"[^\W\d_]+", snake_case(cell[:_LONGEST_VALUE]))):
        return False
    if _IDENTIFIER.fullmatch(cell) or (len(words) <= 3 and _LAST_WORDS.fullmatch(words[-1])):
        return not _form(cell) or "_" in cell
    return all(_WORDS.fullmatch(word) or _WORDS.fullmatch(word.removesuffix("s")) for word in words)


def _column(rows: Sequence[Cells], at: int) -> list[str]:
    return [row[at] for row in rows if at < len(row) and row[at].lower() not in _NOTHING]


def _count(row: Cells) -> int:
    return sum(map(bool, row))


TAIL_LINES = 20  # A footer is looked for among these.

_KINDS: dict[object, Kind] = {
    **dict.fromkeys((pl.String, pl.Categorical, pl.Enum, pl.Binary), Kind.STRING),
    **dict.fromkeys((pl.Int8, pl.Int16, pl.Int32, pl.Int64), Kind.INT),
    **dict.fromkeys((pl.Float32, pl.Float64), Kind.FLOAT),
    pl.Decimal: Kind.DECIMAL,
    pl.Boolean: Kind.BOOL,
    pl.Date: Kind.DATE,
    pl.Datetime: Kind.DATE_TIME,
}


def csv_outline(texts: Iterator[str], given: Mapping[str, Any]) -> Outline:
    """`given` has those of the reader's options that the sample's owner has set."""
    skipped = LineOptions(**{key: given[key] for key in given.keys() & LineOptions.model_fields})
    blocks = Lines(texts, skipped, Limits()).blocks
    if (head := next(blocks, None)) is None:
        raise Unsuitable("The file has no rows.")
    if "sheet" in given:
        raise Unsuitable("--sheet is for a workbook, and this is CSV.")
    quote = given.get("quote")
    delimiter, rows = find_delimiter(head.text, ",", _regularity, quote, head.line)
    options: dict[str, Any] = {"delimiter": delimiter}
    if not quote and _has_escapes(head.text, delimiter):
        options["escape"] = "\\"
    ends = deque(chain([head], blocks), maxlen=2)
    end = Block("".join(block.text for block in ends).rstrip() + "\n", ends[0].line)
    tail = first_rows(end.below(end.line + end.count - 1 - TAIL_LINES), Dialect(delimiter, quote))
    return _outline(rows, tail, options, given, "pass --no-header")


def workbook_outline(stream: BinaryIO, given: Mapping[str, Any]) -> Outline:
    """It is that of CSV with the same cells, so that the package takes both."""
    from loadbay.formats.workbook.sheets import Workbook  # Its libraries are slow to import.

    if given.keys() & {"quote", "escape", "short_rows"} or given.get("header") is False:
        raise Unsuitable("A workbook needs a header, and takes none of the options for CSV alone.")
    book, skipped = Workbook(stream, Limits()), given.get("skip_first", 0)
    names = (
        [name for name in book.names if name == given["sheet"]]
        if "sheet" in given
        else book.visible
    )
    heads = {name: rows for name in names if (rows := book.sheet(name).head(skipped))}
    tables = [name for name, rows in heads.items() if sum(sum(row.pattern) > 1 for row in rows) > 1]
    if len(choices := tables or list(heads)) != 1:
        if not (choices or "sheet" in given):
            raise Unsuitable("The file has no rows.")
        listed = quoted(choices or book.names)
        raise Unsuitable(f"Pass --sheet with the name of a sheet that has the records: {listed}.")
    tail = deque[Row](maxlen=TAIL_LINES + given.get("skip_last", 0))
    sheet = book.sheet(choices[0])
    for frame in sheet.text(skipped):
        tail.extend(rows_of(frame.tail(tail.maxlen or 0), sheet.width))
    return _outline(heads[choices[0]], list(tail), {}, given, "add a row of headings")


def parquet_outline(stream: BinaryIO) -> Outline:
    names = column_names(stream)
    stream.seek(0)
    schema = {name.strip(): dtype for name, dtype in pl.read_parquet_schema(stream).items()}
    kinds = (_KINDS.get(schema[name].base_type()) for name in names)
    return Outline(
        "csv",
        {},
        [
            # Money is often kept as floats, but should not be stored so.
            replace(heading, kind=None if kind is Kind.FLOAT and is_money(name) else kind)
            for heading, kind, name in zip(_headings(names), kinds, field_names(names), strict=True)
        ],
    )


def _outline(
    head: list[Row],
    tail: list[Row],
    options: dict[str, Any],
    given: Mapping[str, Any],
    if_headless: str,
) -> Outline:
    if not head:
        raise Unsuitable("The file has no rows.")
    options = options | {key: value for key, value in given.items() if key != "header"}
    if given.get("header") is False:
        options["header"], below, width = False, 0, len(head[0].cells)
        headings = [Heading(f"column_{number + 1}") for number in range(width)]
    else:
        header = _header(head, given.get("header"), "skip_first" in given, if_headless)
        if header is not head[0]:
            options["skip_first"] = header.line - 1
        headings, below, width = _headings(header.filled), header.end_line, len(header.filled)
    head, tail = ([row for row in rows if row.line > below] for rows in (head, tail))
    if "skip_last" not in given and (footer := _footer(head, tail, width)):
        options["skip_last"] = footer[-1].end_line - footer[0].line + 1
        head, tail = ([row for row in rows if row.line < footer[0].line] for rows in (head, tail))
    used = {at for row in (*head, *tail) for at, cell in enumerate(row.cells) if cell}
    headings = [each for at, each in enumerate(headings) if each.path or at in used]
    if drops_empty_cells([row.cells for row in head], width):
        options["short_rows"] = "pad"
    return Outline("csv", options, headings)


def _headings(names: Sequence[str]) -> list[Heading]:
    """A heading that repeats is known by its place."""
    times = Counter(name.casefold() for name in names)
    return [
        Heading(name, number if times[name.casefold()] > 1 else None)
        for number, name in enumerate(names, 1)
    ]


def _has_escapes(text: str, delimiter: str) -> bool:
    """Only where the quotes make no sense otherwise, since a path may end in a backslash."""

    def is_readable(escape: str | None) -> bool:
        lines = io.StringIO(text, newline="")
        try:
            deque(csv.reader(lines, delimiter=delimiter, escapechar=escape, strict=True), 0)
        except csv.Error:
            return False
        return True

    return '\\"' in text and not is_readable(None) and is_readable("\\")


def _footer(head: list[Row], tail: list[Row], width: int) -> list[Row]:
    """The longest run of last rows that are plainly no records."""
    for start, row in enumerate(tail):
        records = [each.cells for each in head if each.line < row.line]
        is_apart = start > 0 and tail[start - 1].end_line + 1 < row.line
        if records and all(is_footer(one.cells, records, width, is_apart) for one in tail[start:]):
            return tail[start:]
    return []


def _regularity(rows: list[Row]) -> tuple[bool, int, int]:
    """Whether most rows are cut at all, how many are cut alike, and into how many cells."""
    widths = Counter(len(row.cells) for row in rows)
    times, width = max(((times, width) for width, times in widths.items()), default=(0, 0))
    return width > 1, times, width


def _header(rows: list[Row], has_header: bool | None, is_first: bool, if_headless: str) -> Row:
    cells = [row.filled for row in rows]
    at = 0 if is_first else header_index(cells)
    line = rows[at].line
    if not (has_header or is_header(cells[at:])):
        raise Unsuitable(
            f"Line {line} looks like a record. If it is one, {if_headless}. Pass --header if it "
            f"names the columns, or --skip-first {line} if it is a title."
        )
    whole = (row for row in rows[:at] if len(row.cells) >= len(cells[at]))
    if records := [row for row in whole if not is_title(row.filled, cells[at + 1 :])]:
        raise Unsuitable(
            f"Line {records[0].line} looks like a record, but the header seems to be on line "
            f"{line}. Move the header up, or pass --skip-first {line - 1} if the lines above it "
            f"are titles. If there is no header, {if_headless}."
        )
    return rows[at]
