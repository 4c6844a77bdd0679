"""Finds the lines of totals that exports put among their records, and checks their figures."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from copy import copy
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

import polars as pl

from loadbay.diagnostics.wording import listed_lines
from loadbay.formats.reader import BROKEN, Shape, Unreadable
from loadbay.schema.checks import CellReader, Spelling
from loadbay.schema.columns import LINE, ROW
from loadbay.schema.types import MAX_DIGITS, NUMBER, Field, Kind, RecordType, ValueType

_WORDS = (
    "(?:sub-?)?tota(?:ls?|al|le|lt|ux)|sum|summ[ae]|suma|somme|gesamt(?:summe|betrag)?|"
    "zwischensumme|razem|итого|合計|合计"
)
_STEMS = "(?i-u:tota|sum|somme|gesamt|razem)|того|ТОГО|合"
_MENTION = rf"(?i)(?:^|[ *=(-])(?:{_WORDS})(?:$|[ *=:.()-])"  # As in `North Total`.
_LABEL = re.compile(
    rf"(?i)\W*(?:grand |net |sub )?(?:{_WORDS})"
    r"(?: (?:amount|due|g[eé]n[eé]ral|rows|records|(?-i:[A-Z]{3})))?"
    r"(?:\W*| ?[:(].*| for .*)"
)
_PLAIN_DECIMAL = re.compile(r"-?[0-9]+\.[0-9]+")
_SAMPLE_ROWS = 20

Sums = dict[str, Any]  # By field: floats, or whole numbers of its smallest unit.


@dataclass(frozen=True)
class _Line:
    """A line that may be a total."""

    number: int
    cells: dict[str, str]  # Those that are not empty.
    stated: Sums
    sums: Sums  # Of the records above it, where they can all be read.
    count: int  # Of those records.
    is_last: bool = False

    def differences(self, start: "_Line") -> Sums:
        """The sums since an earlier total that are not as this line states them."""
        known = (name for name in self.stated if name in self.sums)
        sums = {name: self.sums[name] - start.sums.get(name, 0) for name in known}
        return {name: sum_ for name, sum_ in sums.items() if not _equals(sum_, self.stated[name])}


_START = _Line(0, {}, {}, {}, 0)


def _equals(one: float, other: float) -> bool:
    is_rounded = isinstance(other, float)
    return math.isclose(one, other, rel_tol=1e-12, abs_tol=1e-6) if is_rounded else one == other


class Totals:
    """Follows the sums of one document.

    A line is a total where it leaves out what records have, or has nothing but a label and
    figures. So a customer called Total, on a full row, is a record.
    """

    def __init__(self, shape: Shape) -> None:
        self._shape = shape
        self._types: dict[str, ValueType] = {}  # Of the fields that can be summed.
        self._sums: Sums = {}  # It loses a field once one of its cells cannot be read.
        self._last_total, self._count = _START, 0
        self._filled: Counter[str] = Counter()
        self._lines: list[int] = []

    def copy(self) -> "Totals":
        """One that can `sift` ahead, and leave this one as it is."""
        other = copy(self)
        other._types, other._lines = dict(self._types), list(self._lines)
        return other

    def warnings(self) -> list[str]:
        return [f"Passed over a total on {listed_lines(self._lines)}."] if self._lines else []

    def sift(self, text: pl.DataFrame) -> tuple[pl.DataFrame, Unreadable | None]:
        """The records without the totals, up to one that is wrong, and its refusal."""
        if not self._count and not self._lines:
            self._choose_fields(text.head(_SAMPLE_ROWS))
        nulls = text.null_count().row(0, named=True)
        fields = [field for field in self._shape.type.fields if nulls[field.name] < len(text)]
        # What a record starts with, such as its day or its name.
        leads = (each.name for each in fields if each.type.kind not in (Kind.DECIMAL, Kind.FLOAT))
        if (lead := next(leads, None)) is None or not (
            suspects := self._suspects(text, lead)
        ).any():
            return text, None
        usual = self._usual(text.filter(~suspects))
        is_full = pl.all_horizontal(True, *(_is_filled(pl.col(name)) for name in usual))
        words = (_is_filled(pl.col(each.name)) for each in fields if each.name not in self._types)
        is_odd = ~is_full | (pl.sum_horizontal(0, *words) <= 1) | (pl.col(ROW) == len(text) - 1)
        rows = text.with_row_index(ROW).filter(suspects).filter(is_odd)
        first, fault = len(self._lines), None
        try:
            for line in self._with_sums(rows, text):
                if self._is_total(line, lead, usual):
                    self._lines.append(line.number)
                    self._last_total = line
        except Unreadable as raised:
            text, fault = text.filter(pl.col(LINE) < raised.line), raised
        return text.filter(~pl.col(LINE).is_in(self._lines[first:])), fault

    def add(self, valid: pl.DataFrame, failed: pl.DataFrame) -> None:
        """Counts the records that `sift` gave. The failed ones are still text."""
        self._count += len(valid) + len(failed)
        for name, nulls in valid.null_count().row(0, named=True).items():
            self._filled[name] += len(valid) - nulls + len(failed)
        for name in self._sums:
            self._sums[name] += _units(valid.get_column(name)).sum()
        if len(failed) and self._sums:
            for name, figures in self._figures(failed, list(self._sums)).items():
                if figures.has_nulls():
                    del self._sums[name]
                else:
                    self._sums[name] += figures.sum()

    def _choose_fields(self, sample: pl.DataFrame) -> None:
        """Numbers, and text that holds amounts, as where a source has no schema."""
        for field in self._shape.type.fields:
            cells = list(filter(None, sample[field.name].to_list()))
            if field.type.kind in NUMBER:
                self._types[field.name] = field.type
            elif cells and all(map(_PLAIN_DECIMAL.fullmatch, cells)):
                self._types[field.name] = ValueType(Kind.FLOAT)
        self._sums = dict.fromkeys(self._types, 0)

    def _suspects(self, text: pl.DataFrame, lead: str) -> pl.Series:
        """Clean records are told by one column, so that they cost next to nothing."""
        suspects = (text[lead] < "!").fill_null(True)  # Blanks sort before "!".
        if text[lead].str.join("").str.contains(_STEMS).item():  # One search is far quicker.
            suspects |= text[lead].str.contains(_STEMS).fill_null(False)
        # The last line gets a closer look, for a total that repeats an account or the like.
        last = (cell for cell in text.row(-1) if isinstance(cell, str))
        if lead not in self._types and any(map(_LABEL.fullmatch, last)):
            suspects[len(text) - 1] = True
        if BROKEN in text.columns:
            suspects &= text[BROKEN].is_null()
        if not suspects.any():
            return suspects
        at = suspects.arg_true()
        fields = pl.col(*self._shape.type.by_name)
        mentions = text[at].select(pl.any_horizontal(fields.str.contains(_MENTION))).to_series()
        # A total in other words, or in none, can be told only at the end.
        is_end = (at == len(text) - 1) & (not (text[lead][-1] or "").strip())
        return suspects.scatter(at, mentions.fill_null(False) | is_end)

    def _usual(self, records: pl.DataFrame) -> list[str]:
        """The fields that most records fill."""
        half = (self._count + len(records)) / 2
        counts = records.select(_is_filled(pl.col(*self._shape.type.by_name)).sum())
        return [each.name for each in counts if each.item() + self._filled[each.name] >= half]

    def _with_sums(self, rows: pl.DataFrame, text: pl.DataFrame) -> Iterator[_Line]:
        """Each line comes once the one before it has been judged, since totals are not summed."""
        figures = self._figures(text, self._types) if len(rows) and self._types else {}
        above = {
            name: _sums_above(figures[name]).gather(rows[ROW]).to_list()
            for name in self._sums.keys() & figures.keys()
        }
        base, count = dict(self._sums), self._count
        for index, row in enumerate(rows.iter_rows(named=True)):
            at = row[ROW]
            cells = {name: row[name].strip() for name in self._shape.type.by_name if row[name]}
            cells = {name: cell for name, cell in cells.items() if cell}
            stated = {name: figures[name][at] for name in cells if name in figures}
            known = (name for name, sums in above.items() if sums[index] is not None)
            line = _Line(
                row[LINE],
                cells,
                {name: figure for name, figure in stated.items() if figure is not None},
                {name: base[name] + above[name][index] for name in known},
                count + at,
                at == len(text) - 1,
            )
            yield line
            if self._last_total is line:
                count -= 1
                base = {name: sum_ - line.stated.get(name, 0) for name, sum_ in base.items()}

    def _is_total(self, line: _Line, lead: str, usual: list[str]) -> bool:
        words = [cell for name, cell in line.cells.items() if name not in line.stated]
        is_labelled, is_bare = any(map(_LABEL.fullmatch, words)), len(words) <= 1
        has_gap = any(name not in line.cells for name in usual)
        spans = (each for each in (self._last_total, _START) if not line.differences(each))
        start = next(spans, None)
        if is_labelled and has_gap and (is_bare or (lead in usual and lead not in line.cells)):
            if start is None:
                raise self._wrong(line)
            if not line.stated and re.search("[0-9]", "".join(words)):
                raise _refused("This looks like a total, but its figures cannot be checked.", line)
            return bool(line.stated)
        # Here only the figures can show it, and one record or none would match by chance.
        if start is None or line.count - start.count < 2 or not any(line.stated.values()):
            return False
        if not line.stated.keys() & line.sums.keys():
            return is_labelled and is_bare and line.is_last
        is_mentioned = any(re.search(_MENTION, word) for word in words)
        if (is_labelled and is_bare) or (has_gap and is_mentioned):
            return True
        starts_with_label = _LABEL.fullmatch(line.cells.get(lead, ""))
        if line.is_last and (starts_with_label or (has_gap and is_bare)):
            raise _refused("This may be a total: its figures are the sums of those above.", line)
        return False

    def _wrong(self, line: _Line) -> Unreadable:
        name, sum_ = next(iter(line.differences(self._last_total).items()))
        type_ = self._types[name]
        stated, summed = (_shown(each, type_) for each in (line.stated[name], sum_))
        reason = f"This total has {stated} for '{name}', but the records above add up to {summed}."
        return _refused(reason, line, "CONTROL_FAILED")

    def _figures(self, text: pl.DataFrame, names: Collection[str]) -> dict[str, pl.Series]:
        """Zero for an empty cell, and null for one that cannot be read."""
        typed = self._reader.salvage(text.with_columns(pl.int_range(len(text)).alias(ROW)))
        figures, height = dict[str, pl.Series](), len(text)
        alike = defaultdict(list)  # A call for each column would make a wide file slow.
        for name in names:
            alike[typed[name].dtype, *self._shape.conventions[name].null_markers].append(name)
        for (_, *markers), own in alike.items():
            cells, stack = (pl.concat(map(frame.get_column, own)) for frame in (text, typed))
            stack = _units(stack).set(
                cells.str.strip_chars().fill_null("").is_in(["", *markers]), 0
            )
            if BROKEN in text.columns:
                stack = stack.set(pl.concat([text[BROKEN].is_not_null()] * len(own)), None)
            figures |= {name: stack.slice(at * height, height) for at, name in enumerate(own)}
        return figures

    @cached_property
    def _reader(self) -> CellReader:
        """A sum may be past the bounds of its field."""
        fields = (
            Field(name, replace(own, bits=64, whole_digits=MAX_DIGITS - own.scale), optional=True)
            for name, own in self._types.items()
        )
        record = RecordType("total", tuple(fields))
        return CellReader(record, self._shape.conventions, Spelling.TABULAR)


def _is_filled(cells: pl.Expr) -> pl.Expr:
    return cells.str.strip_chars().fill_null("") != ""


def _units(values: pl.Series) -> pl.Series:
    """Whole numbers sum exactly, and past the range of their type."""
    if values.dtype.is_integer() or values.dtype.is_decimal():
        return values.to_physical().cast(pl.Int128)
    return values.cast(pl.Float64, strict=False)


def _sums_above(figures: pl.Series) -> pl.Series:
    """Null from the first figure that is."""
    sums = figures.cum_sum().set(figures.is_null().cum_max(), None)
    return sums.shift(1, fill_value=0)


def _shown(figure: Any, type_: ValueType) -> str:
    if type_.kind is not Kind.DECIMAL:
        return f"{figure:.15g}" if type_.kind is Kind.FLOAT else str(figure)
    whole, _, decimals = f"{Decimal(f'{figure}e-{type_.scale}'):f}".partition(".")
    return f"{whole}.{decimals.rstrip('0'):0<2}"


def _refused(reason: str, line: _Line, code: str = "MALFORMED") -> Unreadable:
    advice = "Set `skip_last` to pass over a footer unchecked, or to 0 if the line is a record."
    return Unreadable(code, f"{reason} {advice}", line.number)
