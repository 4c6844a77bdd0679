"""Why a cell is not in its type's form, and which setting would read it."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from loadbay.schema.builtins import BUILTINS
from loadbay.schema.conventions import (
    MINUS_SIGNS,
    SPACE,
    THOUSAND_OR_FRACTION,
    Conventions,
    any_symbol,
    formats_of,
)
from loadbay.schema.patterns import matches
from loadbay.schema.types import NUMBER, Kind

Cause = tuple[pl.Expr, str | pl.Expr]  # A test of the cell, and a sentence without its full stop.

_SETTINGS = {
    Kind.INT: "The settings `grouping` and `overpunch` read other forms",
    Kind.DECIMAL: "The settings `decimal_comma`, `grouping` and `overpunch` read other forms",
    Kind.FLOAT: "The settings `decimal_comma` and `grouping` read other forms",
    Kind.BOOL: "The settings `true_words` and `false_words` read other words",
    Kind.DATE: "The setting `date_formats` reads other forms",
    Kind.DATE_TIME: "The setting `date_formats` reads other forms",
}
_SIGN = f"[{MINUS_SIGNS}-]"
_SYMBOL = r"(?:[A-Z]{0,3}\p{Sc}|[A-Z]{3}|kr\.?|Fr\.|Rs\.?|zł|Kč|Ft)"
_CELL = pl.col("cell")
_SHORT = "[0-9]{1,2}"


@dataclass(frozen=True)
class Advice:
    """The sentences that follow "is not a ..."."""

    general: str
    causes: Sequence[Cause]
    may_have_cause: pl.Expr  # Looking for causes is slow, so this test comes first.

    def on(self, cells: pl.Series) -> pl.Series:
        frame = cells.to_frame("cell").with_row_index("at")
        advice = pl.repeat(self.general, len(cells), eager=True)
        if not self.causes or (near := frame.filter(self.may_have_cause)).is_empty():
            return advice
        # Most causes apply to no cell, so only the others are put in words.
        found = near.with_columns(_CELL.str.strip_chars()).with_columns(
            test.alias(str(at)) for at, (test, _) in enumerate(self.causes)
        )
        sentences = [
            pl.when(str(at)).then(pl.lit(". ") + sentence)
            for at, (_, sentence) in enumerate(self.causes)
            if found[str(at)].any()
        ]
        if not sentences:
            return advice
        own = found.select(pl.concat_str(sentences, ignore_nulls=True).replace("", self.general))
        return advice.scatter(near["at"], own.to_series())


def advise(builtin: str, conventions: Conventions, is_json: bool) -> Advice | None:
    """None where no setting concerns the type."""
    kind = Kind.DATE if builtin == "time" else BUILTINS[builtin].kind
    if kind not in _SETTINGS:
        return None
    general = f". {_SETTINGS[kind]}, and `null_markers` lists what means no value"
    causes, may_have_cause = [], _CELL.str.contains("[0-9]")
    if kind in NUMBER:
        causes = _of_number(kind, conventions, is_json, _CELL)
        may_have_cause &= ~_CELL.str.contains("[a-z]{4}")  # A word makes it no kind of number.
        if is_json:  # Those settings have no effect there.
            general = ". The setting `null_markers` lists what means no value"
    elif builtin in ("date", "dateTime"):
        causes = _of_date(builtin, conventions, _CELL)
        may_have_cause &= ~_CELL.str.contains("[a-z]{4}$") | bool(conventions.date_formats)
    if conventions.strict:
        general = f". With `strict`, any other form must be declared{general}"
    return Advice(general, causes, may_have_cause)


def _of_number(kind: Kind, conventions: Conventions, is_json: bool, cell: pl.Expr) -> list[Cause]:
    has_symbol = matches(cell, rf"\W*{_SYMBOL}\W*[0-9][^\p{{L}}]*|[^\p{{L}}]*[0-9]\W*{_SYMBOL}\W*")
    is_known = cell.str.contains(any_symbol(conventions.currency)) & bool(conventions.currency)
    signs = cell.str.count_matches(rf"[(+{MINUS_SIGNS}-]")
    is_amount = matches(cell, rf"(?:[^\p{{L}}]|{_SYMBOL})*") & cell.str.contains("[0-9]")
    is_one_figure = ~cell.str.contains(f"[0-9]{_SIGN}[0-9]")  # As a date is not.
    has_one_sign = is_amount & (signs == 1)
    causes: list[Cause] = [
        (has_symbol & ~is_known, "The setting `currency` lists the symbols that it may have"),
        (is_amount & is_one_figure & (signs > 1), "It has more than one sign"),
        (
            matches(cell, r"(?i).*[0-9]\s*(?:CR|DR|DB)\.?"),
            "Whether a credit or a debit is negative depends on the account, so read it as "
            "a string and give it its sign in a transform",
        ),
    ]
    sentence = "It is a percentage, so read it as a string and convert it in a transform"
    causes.append((matches(cell, r"[^%]*[0-9]\s?%"), sentence))
    if "parentheses" not in conventions.negative:
        sentence = "The setting `negative: [parentheses]` reads it as negative"
        causes.append((has_one_sign & matches(cell, r"[^0-9]*\(.*\)[^0-9]*"), sentence))
    if "trailing" not in conventions.negative:
        sentence = "The setting `negative: [trailing]` reads a sign after the digits"
        causes.append((has_one_sign & matches(cell, f".*[0-9][^0-9.,]*{_SIGN}[^0-9]*"), sentence))
    if kind is not Kind.FLOAT:
        sentence = (
            "It has an exponent, as a spreadsheet shows a long number, and may have lost digits. "
            "Export the column with all its digits, or give the field a floating-point type"
        )
        causes.append((matches(cell, "[+-]?[0-9]+(?:[.,][0-9]+)?[Ee][+-]?[0-9]+"), sentence))
    if kind is Kind.INT and not is_json:
        sentence = (
            "It has a point, as some programs write whole numbers in a column with gaps. "
            "Export the column without it, or give the field a decimal type"
        )
        causes.append((matches(cell, r"[+-]?[0-9]+\.00?"), sentence))
    if not (is_json or conventions.grouping or conventions.decimal_comma):
        sentence = (
            "Its mark may be a decimal point or group thousands, which the settings "
            "`grouping` and `decimal_comma` settle"
        )
        is_doubtful = matches(cell, THOUSAND_OR_FRACTION) | cell.str.contains("[0-9],[0-9]")
        causes.append(((has_symbol | is_known) & is_doubtful, sentence))
    if not (is_json or conventions.grouping):
        is_spaced = matches(cell, f"[+-]?[0-9]{{1,3}}(?: [0-9]{{3}})+(?:\\.[0-9]+)?{SPACE}*")
        causes.append((is_spaced, "The setting `grouping: ' '` reads the spaces in it"))
    return causes


def _of_date(builtin: str, conventions: Conventions, cell: pl.Expr) -> list[Cause]:
    if not (formats := formats_of(builtin, conventions)):
        return [*_of_order(builtin, cell), *_of_parts(builtin, cell)]
    sentence = (
        "Its year may be of this century or the last. The setting `first_year` says "
        "where the hundred years of %y begin, as `first_year: 1950` does"
    )
    is_doubtful = pl.any_horizontal(format.has_doubtful_year(cell) for format in formats)
    fits = pl.any_horizontal(format.fits(cell) for format in formats)
    readings = pl.coalesce(format.rewrite(cell, conventions.first_year) for format in formats)
    what = "day" if builtin == "date" else "day or time"
    no_day = fits & readings.is_null(), f"Read that way, the calendar has no such {what}"
    return [no_day] if conventions.first_year else [no_day, (is_doubtful, sentence)]


def _of_order(builtin: str, cell: pl.Expr) -> list[Cause]:
    mark, clock = cell.str.extract("([-/.])"), pl.lit("")
    if builtin == "dateTime":
        seconds = pl.when(cell.str.contains(":[0-9]{2}:")).then(pl.lit(":%S")).otherwise(clock)
        of_half_day = pl.when(cell.str.contains("(?i) [AP]M$")).then(" %I:%M" + seconds + " %p")
        clock = of_half_day.otherwise(" %H:%M" + seconds)
    formats = (
        pl.concat_str(pl.lit(one), mark, pl.lit(other), mark, pl.lit("%Y"), clock)
        for one, other in (("%d", "%m"), ("%m", "%d"))
    )
    which = "The day or the month may come first. The setting `date_formats` says which"
    day_and_month = rf"{_SHORT}[-/. ]\w{{1,9}}|\p{{L}}{{3,9}} {_SHORT},?"
    return [
        (
            matches(cell, f"{_SHORT}[-/.]{_SHORT}[-/.][0-9]{{4}}(?:[T ,].*)?"),
            pl.format(which + ", as '{}' or '{}' does", *formats),
        ),
        (
            matches(cell, f"(?:{day_and_month})[-/. ][0-9]{{2}}(?:[T ,].*)?"),
            "Its year has two digits. The setting `date_formats` gives the order of its parts, "
            "and `first_year` its century",
        ),
    ]


def _of_parts(builtin: str, cell: pl.Expr) -> list[Cause]:
    day = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
    sentences = {
        "[1-7][0-9]{4}(?:[.,][0-9]+)?": (
            "It may be a spreadsheet's number for a day. Save the column formatted as dates"
        )
    }
    if builtin == "date":
        sentences |= {
            day: "The calendar has no such day",
            f"{day}[T ]{_SHORT}:.*": "It has a time of day, which only a date and time keeps",
            "[0-9]{8}": "The setting `date_formats` gives the order of its parts, as '%Y%m%d' does",
        }
    else:
        sentences |= {
            day: "It has no time of day, so its field should be a date",
            ".*:[0-9.]+(?: ?[AP]M)? (?:[A-FH-TV-Z][A-Z]{1,2}T)": (
                "An abbreviation can stand for several zones. Write it out in `date_formats`, "
                "and set `timezone`"
            ),
        }
    return [(matches(cell, form), sentence) for form, sentence in sentences.items()]
