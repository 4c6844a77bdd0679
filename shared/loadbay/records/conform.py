"""Checks typed values against a store's record type, before they become entries."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal

import polars as pl

from loadbay.records.builtins import simple_type, whitespace_of
from loadbay.records.casts import VALUE
from loadbay.records.checks import FieldCheck, Spelling
from loadbay.records.conventions import Conventions
from loadbay.records.facets import BOUNDS, DIGITS, all_hold
from loadbay.records.faults import Checked, faults_where, split
from loadbay.records.types import Facet, Field, Kind, RecordType, ValueType

MAX_KEY_BYTES = 2_000  # PostgreSQL cannot index much more.

_EXACT_NUMBERS = {Kind.INT, Kind.DECIMAL}


class Conformer:
    def __init__(self, given: RecordType, target: RecordType, key: Sequence[str]) -> None:
        self._dependencies = target.dependencies
        self._columns = {
            field.name: _compile(
                given.by_name.get(field.name),
                replace(field, optional=False) if field.name in key else field,
            )
            for field in target.fields
        }
        types = {name: target.by_name[name].type for name in key}
        texts = {name: type for name, type in types.items() if type.kind is Kind.STRING}
        widest = sum(4 * (type.max_length or MAX_KEY_BYTES) for type in texts.values())
        self._long_key = list(texts) if widest > MAX_KEY_BYTES else []

    def apply(self, frame: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The rows that fit, as the target's fields and the `$` columns, and the others' faults."""
        columns = {name: conform(frame) for name, conform in self._columns.items()}
        sizes = [columns[name].values.str.len_bytes().fill_null(0) for name in self._long_key]
        faults = []
        if sizes and (is_long := sum(sizes[1:], sizes[0]) > MAX_KEY_BYTES).any():
            message = f"The key is longer than the {MAX_KEY_BYTES:,} bytes that can be stored."
            faults.append(faults_where(is_long, self._long_key[0], "OUT_OF_RANGE", message))
        return split(frame, columns, self._dependencies, faults)


def mismatch(given: Field, target: Field) -> str | None:
    """Why no value of `given` can be stored in `target`, as a clause, or None if some can."""
    kinds = given.type.kind, target.type.kind
    if kinds[0] is not kinds[1] and not set(kinds) <= _EXACT_NUMBERS:
        return f"it is of type {kinds[0]}, and the store has {kinds[1]}"
    have, want = (simple_type(field).facet("enumeration") for field in (given, target))
    is_text = {simple_type(given).builtin, simple_type(target).builtin} == {"string"}
    if is_text and have and want and not set(have.values) & set(want.values):
        return f"it is one of {', '.join(have.values)}, and the store has {', '.join(want.values)}"
    return None


def lexical_text(values: pl.Series) -> pl.Series:
    """Typed values in the XSD's lexical form, with times in UTC."""
    if values.dtype == pl.Datetime:
        return values.dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
    if values.dtype.is_float():
        return values.cast(pl.String).str.replace("inf", "INF", literal=True)
    return values.cast(pl.String)


def _compile(given: Field | None, target: Field) -> Callable[[pl.DataFrame], Checked]:
    """A default stands in for a field that is not given at all, and never for a null."""
    if given is None:
        check = FieldCheck(target, Conventions.model_construct(), Spelling.JSON)
        return lambda frame: check.read(pl.repeat(None, len(frame), dtype=pl.String, eager=True))
    column = _Column(given, replace(target, default=None))
    return lambda frame: column.conform(frame.get_column(target.name))


class _Column:
    """Tests the typed values, and reads the doubtful ones again as text to name their faults."""

    def __init__(self, given: Field, target: Field) -> None:
        self._target = target
        self._check = FieldCheck(target, Conventions.model_construct(), Spelling.JSON)
        tests = _tests(given, target, self._check)
        self._is_read_as_text = tests is None
        self._fits = all_hold(tests).fill_null(target.optional) if tests else None

    def conform(self, values: pl.Series) -> Checked:
        if self._is_read_as_text:
            return self._check.read(lexical_text(values))
        dtype = self._target.type.dtype
        cast = values if values.dtype == dtype else values.cast(dtype, strict=False)
        if self._fits is not None:
            fits = values.to_frame("value").select(self._fits).to_series()
        elif self._target.optional or not values.null_count():
            return Checked(cast)
        else:
            fits = values.is_not_null()
        if fits.all():
            return Checked(cast)
        doubtful = fits.not_().arg_true()
        return self._check.judge(lexical_text(values.gather(doubtful))).within(cast, doubtful)


def _tests(given: Field, target: Field, check: FieldCheck) -> list[pl.Expr] | None:
    """What `given` does not already imply. None where that takes the values' text."""
    have, want = simple_type(given), simple_type(target)
    facets = [facet for facet in want.facets if not _is_implied(facet, given)]
    if target.type.kind is Kind.STRING:
        is_free = want.builtin == "string" and not want.members
        is_alike = replace(have, facets=()) == replace(want, facets=()) or is_free
        is_kept = whitespace_of(want) in ("preserve", whitespace_of(have))
        is_short = _is_at_most(given.type.max_length, target.type.max_length)
        return [] if is_alike and is_kept and is_short and not facets else None
    if given.type.dtype != target.type.dtype:
        return None
    total = want.number("totalDigits")
    counts_digits = total is not None and total < _digits(target.type)
    tests = [check.typed_test(facet) for facet in facets if facet.name not in DIGITS]
    if any(test is None for test in tests) or (
        counts_digits and want.facet("totalDigits") in facets
    ):
        return None
    return [test for test in tests if test is not None] + _capacity(given.type, target.type)


def _is_implied(facet: Facet, given: Field) -> bool:
    have = simple_type(given)
    own = have.facet(facet.name)
    if facet.name == "maxLength" and _is_at_most(given.type.max_length, int(facet.value)):
        return True
    if own and facet.name in BOUNDS and given.type.kind in _EXACT_NUMBERS:
        at_least = Decimal(own.value) >= Decimal(facet.value)
        return own == facet or at_least == facet.name.startswith("min")
    return facet in have.facets


def _is_at_most(length: int | None, most: int | None) -> bool:
    return most is None or (length is not None and length <= most)


def _digits(type: ValueType) -> int:
    return type.whole_digits + type.scale if type.kind is Kind.DECIMAL else len(str(2**type.bits))


def _capacity(given: ValueType, target: ValueType) -> list[pl.Expr]:
    if target.kind is Kind.INT and target.bits < given.bits:
        return [VALUE.is_between(-(2 ** (target.bits - 1)), 2 ** (target.bits - 1) - 1)]
    if target.kind is Kind.DECIMAL and target.whole_digits < given.whole_digits:
        return [VALUE.abs() < pl.lit(Decimal(10**target.whole_digits), target.dtype)]
    return []
