"""Checks columns of text against their fields, and gives them their types."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import cache, cached_property

import polars as pl

from loadbay.schema.advice import Advice, advise
from loadbay.schema.builtins import (
    BUILTINS,
    MAX_TYPED_LENGTH,
    is_plain_text,
    simple_type,
    whitespace_of,
)
from loadbay.schema.casts import compile_cast, typed_test
from loadbay.schema.conventions import (
    NO_BREAK_SPACES,
    STANDARD,
    Conventions,
    Rewrite,
    compile_rewrite,
    may_be_common,
)
from loadbay.schema.facets import BLANKS, DIGITS, facet_rule, form_of, normalize
from loadbay.schema.faults import (
    TEXT,
    UNWORDED,
    VALUE,
    Check,
    Checked,
    Rule,
    all_hold,
    check_columns,
    describe,
    limit,
    split,
    worded,
)
from loadbay.schema.patterns import compile_pattern
from loadbay.schema.types import Facet, Field, Kind, RecordType, SimpleType

CELL = pl.col("cell")  # As it arrived.
_CLEAN = pl.col("clean")  # Without the blanks that do not count. Null where there is no value.
_FEW_CELLS = 1_000  # Judging so many costs less than choosing a quicker way.


class Spelling(Enum):
    """What blanks and emptiness mean in a format."""

    TABULAR = auto()  # All but free text is trimmed, and an empty cell is absent.
    JSON = auto()  # Numbers and dates are exactly as written, and "" is a value.
    XML = auto()  # The whiteSpace facet decides.


class FieldCheck:
    """A shortcut passes the cells that are plainly right, and the rules judge the others."""

    def __init__(self, field: Field, conventions: Conventions, spelling: Spelling) -> None:
        if spelling is Spelling.JSON:  # The number 1.234 must never be read as grouped digits.
            conventions = conventions.model_copy(update={"decimal_comma": False, "grouping": ""})
        self.field, self._conventions, self._spelling = field, conventions, spelling
        self._simple = simple_type(field)
        self._builtin = BUILTINS[self._simple.builtin]
        self._is_text = field.type.kind is Kind.STRING and not self._builtin.is_ordered
        self._cast = compile_cast(self._simple, field.type, conventions.timezone)
        self._declared = compile_rewrite(self._simple.builtin, conventions)
        self._is_lenient = (
            spelling is Spelling.TABULAR and self._is_trimmed and not conventions.strict
        )

    def read(self, cells: pl.Series) -> Checked:
        """As `sift`, with each fault described."""
        checked = self.sift(cells)
        if checked.faults is None:
            return checked
        faults = describe(checked.faults, [self.field.name], len(cells))
        return Checked(checked.values, worded(faults))

    def sift(self, cells: pl.Series) -> Checked:
        if self._declared.steps and self.field.type.kind in (Kind.STRING, Kind.DATE_TIME):
            return self.judge(cells)  # The shortcut would leave many, to be rewritten again.
        return self._shortcut(cells, self._declared.steps, self._sift_doubtful)

    def _sift_doubtful(self, cells: pl.Series) -> Checked:
        """Where a whole column is in a common form, the shortcut takes it once it is rewritten."""
        if len(cells) > _FEW_CELLS and self._is_in_common_form(cells.head(1)):
            return self._shortcut(cells, self._common.steps, self.judge)
        return self.judge(cells)

    def _is_in_common_form(self, cell: pl.Series) -> bool:
        if not self._is_lenient or self.field.type.kind is Kind.STRING:
            return False
        if not cell.to_frame("cell").select(self._may_be_common).item():
            return False
        return self._apply(cell, self._steps).faults is not None and self.judge(cell).faults is None

    def _shortcut(self, cells: pl.Series, rewrite: Sequence[pl.Expr], otherwise: Check) -> Checked:
        text = cells.str.strip_chars(BLANKS) if rewrite and self._is_trimmed else cells
        frame = pl.DataFrame([text.alias("cell"), text.alias("text")])
        for step in rewrite:
            frame = frame.with_columns(step)
        if self._usual_value is None:
            values = cells
        else:
            frame = frame.with_columns(self._usual_value)
            values = frame.get_column("value")
        is_plain = frame.select(self._is_plain).to_series()
        if is_plain.all(ignore_nulls=False):
            return Checked(values)
        if not is_plain.any():
            return otherwise(cells)
        doubtful = is_plain.fill_null(False).not_().arg_true()
        return otherwise(cells.gather(doubtful)).within(values, doubtful)

    def judge(self, cells: pl.Series) -> Checked:
        """The full reading. Only a cell that would be refused is tried in the common forms."""
        checked = self._apply(cells, self._steps)
        if checked.faults is not None and self._is_lenient:
            checked = self._in_common_forms(checked.values, checked.faults)
        if checked.faults is None or self._advice is None:
            return checked
        is_misspelt = checked.faults["code"] == "WRONG_TYPE"
        advice = self._advice.on(checked.faults["cell"]).set(~is_misspelt, "")
        return Checked(checked.values, checked.faults.with_columns(pl.col("complaint") + advice))

    def _in_common_forms(self, values: pl.Series, faults: pl.DataFrame) -> Checked:
        has_hope = faults.select(self._may_be_common).to_series()
        if not has_hope.any():
            return Checked(values, faults)
        tried, hopeless = faults.filter(has_hope), faults.filter(~has_hope)
        again = self._apply(tried["cell"], self._lenient_steps).within(values, tried["at"])
        left = hopeless if again.faults is None else pl.concat([hopeless, again.faults]).sort("at")
        return Checked(again.values, left if left.height else None)

    def _apply(self, cells: pl.Series, steps: Sequence[pl.Expr]) -> Checked:
        """A cell's fault is the first rule that it breaks."""
        frame = cells.to_frame("cell")
        for step in steps:
            frame = frame.with_columns(step)
        values, broken = frame.get_column("value"), frame.get_column("broken")
        if broken.null_count() == frame.height:
            return Checked(values)
        at, rules = broken.is_not_null().arg_true(), broken.drop_nulls()
        said = {column.name: column.gather(rules) for column in self._complaints}
        return Checked(values, pl.DataFrame({"at": at, "cell": cells.gather(at), **said}))

    def typed_test(self, facet: Facet) -> pl.Expr | None:
        return typed_test(self._simple, self.field.type, facet, self._conventions.timezone)

    @cached_property
    def _common(self) -> Rewrite:
        return compile_rewrite(self._simple.builtin, self._conventions, is_lenient=True)

    @cached_property
    def _steps(self) -> list[pl.Expr]:
        return self._reading(BLANKS, self._declared)

    @cached_property
    def _lenient_steps(self) -> list[pl.Expr]:
        return self._reading(BLANKS + NO_BREAK_SPACES, self._common)

    def _reading(self, blanks: str, rewrite: Rewrite) -> list[pl.Expr]:
        steps = [self._cleaned(blanks).alias("clean"), _CLEAN.alias("text"), *rewrite.steps]
        if self.field.default is not None:
            default = pl.when(self._takes_default()).then(pl.lit(self.field.default))
            steps.append(default.otherwise(TEXT).alias("text"))
        is_absent = _CLEAN.is_null() & TEXT.is_null()
        breaks = [~rule.holds.fill_null(False) for rule in self._rules]
        broken = pl.coalesce(pl.when(test).then(at) for at, test in enumerate(breaks))
        if self.field.optional:
            broken = pl.when(~is_absent).then(broken)
        value = pl.when(TEXT.is_not_null()).then(self._cast.value)
        return [*steps, *self._cast.parts, value.alias("value"), broken.alias("broken")]

    @cached_property
    def _may_be_common(self) -> pl.Expr:
        return may_be_common(self._simple.builtin, CELL).fill_null(False)

    @cached_property
    def _advice(self) -> Advice | None:
        """Why a cell's form is not read, and what would read it."""
        return advise(self._simple.builtin, self._conventions, self._spelling is Spelling.JSON)

    def _cleaned(self, blanks: str) -> pl.Expr:
        clean = CELL.str.strip_chars(blanks) if self._is_trimmed else CELL
        if self._is_text:
            clean = normalize(self._simple, clean)
        absences = self._absences
        if self._spelling is Spelling.XML and self.field.default is not None:
            absences = [*absences, ""]
        return pl.when(~clean.is_in(absences)).then(clean) if absences else clean

    def _takes_default(self) -> pl.Expr:
        """XSD fills in an empty element and a missing attribute, but not a missing element."""
        is_missing_kept = self.field.nillable and self._spelling is not Spelling.TABULAR
        if self._spelling is Spelling.XML and "@" not in (self.field.path or "@"):
            is_missing_kept = True
        return _CLEAN.is_null() & CELL.is_not_null() if is_missing_kept else _CLEAN.is_null()

    @cached_property
    def _absences(self) -> list[str]:
        empty = [""] if self._spelling is Spelling.TABULAR else []
        return [*empty, *self._conventions.null_markers]

    @cached_property
    def _is_trimmed(self) -> bool:
        if self._spelling is not Spelling.TABULAR:
            return self._spelling is Spelling.XML and not self._is_text
        simple = self._simple
        return bool(
            self._builtin.lexical
            or simple.members
            or simple.facet("enumeration")
            or simple.facet("pattern")
        )

    @cached_property
    def _rules(self) -> list[Rule]:
        form = self._declared.form or form_of(self._simple)
        rules = [
            Rule("REQUIRED", _CLEAN.is_not_null() | TEXT.is_not_null(), ""),
            limit(~_has_nul(CELL).fill_null(False), "has a NUL character, which cannot be stored"),
        ]
        if self._builtin.is_ordered:
            is_short = TEXT.str.len_chars().fill_null(0) <= MAX_TYPED_LENGTH
            rules.append(limit(is_short, f"has more than {MAX_TYPED_LENGTH:,} characters"))
        is_lexical = self._cast.is_lexical
        rules.append(Rule("WRONG_TYPE", is_lexical, f"is not {form}"))
        # A value that the column cannot hold still gets the XSD's verdict first, exactly.
        unstored = pl.when(VALUE.is_null() & is_lexical).then(TEXT)
        for facet in self._simple.facets:
            typed = self.typed_test(facet)
            if rule := facet_rule(self._simple, facet, TEXT if typed is None else unstored):
                holds = rule.holds if typed is None else typed.fill_null(rule.holds)
                rules.append(Rule(rule.code, holds, rule.complaint))
        return [*rules, *self._cast.limits]

    @cached_property
    def _complaints(self) -> pl.DataFrame:
        rows = [(rule.code, UNWORDED + rule.complaint) for rule in self._rules]
        return pl.DataFrame(rows, ["code", "complaint"], orient="row")

    @cached_property
    def _usual_value(self) -> pl.Expr | None:
        """None where the cells themselves are the values."""
        if self.field.type.kind is not Kind.STRING:
            return self._cast.usual_value.alias("value")
        if self._may_be_null and self._spelling is Spelling.TABULAR:
            return pl.when(~self._is_left_out).then(TEXT).alias("value")
        return None

    @property
    def _may_be_null(self) -> bool:
        return self.field.optional and self.field.default is None

    @property
    def _is_left_out(self) -> pl.Expr:
        is_tabular = self._spelling is Spelling.TABULAR
        return CELL.str.len_bytes().fill_null(0) == 0 if is_tabular else CELL.is_null()

    @cached_property
    def _is_plain(self) -> pl.Expr:
        """True only where `judge` would pass the cell and give the usual value."""
        tests = [self._cast.is_usual]
        if self.field.type.kind is Kind.STRING:
            tests += self._stays_as_written()
        if self._conventions.null_markers:
            tests.append(~CELL.is_in(self._conventions.null_markers))
        for facet in self._simple.facets:
            if facet.name == "totalDigits":
                tests.append(TEXT.str.len_bytes() <= facet.count)
            elif (typed := self.typed_test(facet)) is not None:
                tests.append(typed)
            elif facet.name not in DIGITS and (rule := facet_rule(self._simple, facet, TEXT)):
                tests.append(rule.holds)
        return all_hold(tests) | self._is_left_out if self._may_be_null else all_hold(tests)

    def _stays_as_written(self) -> list[pl.Expr]:
        tests = [TEXT.str.len_bytes() > 0]
        if any(_is_solid(self._simple, facet) for facet in self._simple.facets):
            return tests
        if whitespace_of(self._simple) != "preserve":
            return [*tests, ~TEXT.str.contains(r"^ | $|  |[\x00\t\r\n]")]
        if self._is_trimmed:
            tests.append(TEXT.str.strip_chars(BLANKS).str.len_bytes() == TEXT.str.len_bytes())
        return [*tests, ~_has_nul(TEXT)]


def nameless(field: Field) -> Field:
    """All that its check depends on, so that equal ones can share it."""
    return replace(field, name="", path=None if field.default is None else field.path)


def _has_nul(text: pl.Expr) -> pl.Expr:
    return text.str.contains("\0", literal=True)


def _is_solid(simple: SimpleType, facet: Facet) -> bool:
    """Whether a text that satisfies the facet has no blank or NUL to look for."""
    if facet.name == "pattern":
        return all(compile_pattern(source).is_solid for source in facet.values)
    is_literal = facet.name == "enumeration" and is_plain_text(simple)
    return is_literal and not set(BLANKS) & set("".join(facet.values))


class CellReader:
    def __init__(
        self, record_type: RecordType, conventions: Mapping[str, Conventions], spelling: Spelling
    ) -> None:
        """`conventions` is by field name. A field that it lacks is in the XSD's lexical form."""
        check = cache(FieldCheck)
        self._dependencies = record_type.dependencies
        self._checks = {
            field.name: check(nameless(field), conventions.get(field.name, STANDARD), spelling).sift
            for field in record_type.fields
        }

    def read(self, frame: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The faultless rows, typed and with their `$` columns, and one fault for each bad cell.

        The frame has `ROW` and a String column for each field.
        """
        return split(frame, *self._check(frame), self._dependencies)

    def salvage(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Every row, typed, with null for each bad cell."""
        values, faults = self._check(frame)
        for name, at in faults.group_by("field").agg("at").iter_rows():
            values[name] = values[name].scatter(at, None)
        return frame.with_columns(**values)

    def _check(self, frame: pl.DataFrame) -> tuple[dict[str, pl.Series], pl.DataFrame]:
        return check_columns(
            (frame.get_column(name), check) for name, check in self._checks.items()
        )
