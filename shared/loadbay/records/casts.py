"""How lexical text becomes each kind of column, and which values a column cannot hold."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction

import polars as pl

from loadbay.records.builtins import BUILTINS
from loadbay.records.facets import BOUNDS, Rule, is_lexical
from loadbay.records.patterns import matches
from loadbay.records.types import MAX_DIGITS, Facet, Kind, SimpleType, ValueType
from loadbay.records.values import WIDEST_OFFSET

TEXT = pl.col("text")  # In lexical form.
VALUE = pl.col("value")  # Typed. Null where the text cannot be stored.

_USUAL_DATE = "(?:[1-9][0-9]{3})-[0-9]{2}-[0-9]{2}"
_USUAL_TIME = f"{_USUAL_DATE}T[0-9]{{2}}:[0-9]{{2}}:[0-5][0-9]Z"
_YEARS = "is outside the years 0001 to 9999, which can be stored"


@dataclass(frozen=True)
class Cast:
    """One kind's way from `TEXT` to `VALUE`, in full and as a shortcut for the usual spelling."""

    is_lexical: pl.Expr
    value: pl.Expr
    limits: tuple[Rule, ...]  # Whatever the XSD allows, but a column does not.
    is_usual: pl.Expr  # Proves the text lexical and storable, and `usual_value` right.
    usual_value: pl.Expr


def compile_cast(simple: SimpleType, type: ValueType, timezone: str | None) -> Cast:
    lexical = is_lexical(simple, TEXT)
    match type.kind:
        case Kind.STRING:
            return _string(lexical, type, simple)
        case Kind.INT:
            return _int(lexical, type)
        case Kind.DECIMAL:
            return _decimal(lexical, type, has_point=simple.builtin == "decimal")
        case Kind.FLOAT:
            return _float(lexical)
        case Kind.BOOL:
            value = TEXT.is_in(["true", "1"])
            return Cast(lexical, value, (), lexical, pl.when(lexical).then(value))
        case Kind.DATE:
            return _date()
        case Kind.DATE_TIME:
            return _date_time(timezone)


def limit(holds: pl.Expr, complaint: str) -> Rule:
    return Rule("OUT_OF_RANGE", holds, complaint)


def _string(lexical: pl.Expr, type: ValueType, simple: SimpleType) -> Cast:
    if type.max_length is None or simple.facets:  # The facets then imply the length.
        return Cast(lexical, TEXT, (), lexical, TEXT)
    fits = TEXT.str.len_chars() <= type.max_length
    rule = limit(fits, f"is longer than the {type.max_length:,} characters that can be stored")
    return Cast(lexical, TEXT, (rule,), lexical & fits, TEXT)


def _int(lexical: pl.Expr, type: ValueType) -> Cast:
    narrow = {16: pl.Int16, 32: pl.Int32, 64: pl.Int64}[type.bits]
    value = TEXT.cast(narrow, strict=False).cast(pl.Int64)  # Takes only a sign and digits.
    rule = limit(VALUE.is_not_null(), f"does not fit the {type.bits} bits that can be stored")
    return Cast(lexical, value, (rule,), VALUE.is_not_null(), value)


def _decimal(lexical: pl.Expr, type: ValueType, has_point: bool) -> Cast:
    """The cast rounds, so the digits are counted in the text first."""
    whole, scale = type.whole_digits, type.scale
    value = TEXT.cast(type.dtype, strict=False)
    fits = matches(TEXT, rf"[+-]?0*[0-9]{{0,{whole}}}(?:\.[0-9]{{0,{scale}}}0*)?")
    complaint = f"cannot be stored with {whole} digits before the point and {scale} after it"
    fraction = rf"(?:\.[0-9]{{0,{scale}}})?" if has_point else ""
    usual = matches(TEXT, f"-?[0-9]{{1,{whole}}}{fraction}" if whole else f"-?0{fraction}")
    rule = limit(VALUE.is_not_null(), complaint)
    return Cast(lexical, pl.when(fits).then(value), (rule,), usual, value)


def _float(lexical: pl.Expr) -> Cast:
    value = TEXT.cast(pl.Float64, strict=False)
    overflows = VALUE.is_infinite() & ~TEXT.str.ends_with("INF")
    vanishes = (VALUE == 0) & TEXT.str.contains("^[^eE]*[1-9]")
    rule = limit(~overflows & ~vanishes, "is too large or too small for a 64-bit float")
    return Cast(lexical, value, (rule,), lexical & rule.holds, value)


def _calendar(builtin: str) -> tuple[pl.Expr, pl.Expr]:
    """Whether the text is lexical, and its day. The calendar repeats every 400 years."""
    shaped = matches(TEXT, BUILTINS[builtin].lexical or "")
    leap_day = TEXT.str.contains(
        "(?:0[48]|[2468][048]|[13579][26]|(?:[02468][048]|[13579][26])00)-02-29"
    )
    exists = ~TEXT.str.contains("-02-(?:29|30|31)|-(?:04|06|09|11)-31") | leap_day
    is_storable = TEXT.str.slice(4, 1).eq("-") & ~TEXT.str.starts_with("-")
    day = pl.when(shaped & is_storable).then(TEXT.str.head(10))
    return shaped & exists, day.str.to_date("%Y-%m-%d", strict=False, cache=False)


def _date() -> Cast:
    lexical, day = _calendar("date")
    in_utc = TEXT.str.slice(10).is_in(["", "Z", "+00:00", "-00:00"])
    limits = (
        limit(VALUE.is_not_null(), _YEARS),
        limit(
            in_utc,
            "has an offset, which a stored date does not keep. "
            "The setting `date_formats: '%Y-%m-%d%z'` drops it",
        ),
    )
    usual = pl.when(matches(TEXT, _USUAL_DATE)).then(TEXT)
    usual_value = usual.str.to_date("%Y-%m-%d", strict=False, cache=False)
    return Cast(lexical, day, limits, VALUE.is_not_null(), usual_value)


def _date_time(timezone: str | None) -> Cast:
    lexical, day = _calendar("dateTime")
    fraction = TEXT.str.slice(19).str.extract(r"^\.([0-9]{1,6})").str.pad_end(6, "0")
    seconds = _number(11) * 3_600 + _number(14) * 60 + _number(17)
    micros = seconds * 1_000_000 + fraction.cast(pl.Int64).fill_null(0)
    clock = day.cast(pl.Datetime("us")) + micros.cast(pl.Duration("us"))
    sign = TEXT.str.slice(-6, 1).replace_strict({"+": 1, "-": -1}, default=None)
    east = (
        pl.when(TEXT.str.ends_with("Z")).then(0).otherwise(sign * (_number(-5) * 60 + _number(-2)))
    )
    value = (clock - (east * 60_000_000).cast(pl.Duration("us"))).dt.replace_time_zone("UTC")
    has_offset = TEXT.str.contains("(?:Z|[+-][0-9]{2}:[0-9]{2})$")
    if timezone:
        local = clock.dt.replace_time_zone(timezone, ambiguous="null", non_existent="null")
        value = pl.when(has_offset).then(value).otherwise(local.dt.convert_time_zone("UTC"))
        complaint = f"does not exist, or exists twice, in {timezone}, where the clocks change then"
    else:
        complaint = "has no offset such as Z or +01:00. The setting `timezone` says where it is"
    earliest, latest = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
    limits = (
        limit(
            TEXT.str.contains("^[0-9]{4}-") & VALUE.is_between(earliest, latest).fill_null(True),
            _YEARS,
        ),
        limit(VALUE.is_not_null(), complaint),
        limit(
            ~TEXT.str.contains(r"\.[0-9]{6}0*[1-9]"),
            "has more than the 6 fractional digits of a second that can be stored",
        ),
    )
    usual = pl.when(matches(TEXT, _USUAL_TIME)).then(TEXT)
    usual_value = usual.str.to_datetime(
        "%Y-%m-%dT%H:%M:%SZ", time_unit="us", time_zone="UTC", strict=False, cache=False
    )
    return Cast(lexical, value, limits, VALUE.is_not_null(), usual_value)


def _number(at: int) -> pl.Expr:
    return TEXT.str.slice(at, 2).cast(pl.Int64, strict=False)


def typed_test(
    simple: SimpleType, type: ValueType, facet: Facet, timezone: str | None
) -> pl.Expr | None:
    """A bound or an enumeration as a test of `VALUE`, if a column can hold the facet's values."""
    if type.kind is Kind.STRING or not (facet.name in BOUNDS or facet.name == "enumeration"):
        return None
    values = [_typed(text, type, facet.name, timezone) for text in facet.values]
    if None in values:
        return None
    dtype = pl.Float32() if simple.builtin == "float" else type.dtype
    typed, value = pl.Series(values, dtype=dtype), VALUE.cast(dtype)
    if facet.name == "enumeration":
        return value.is_in(typed.implode())
    within: pl.Expr = BOUNDS[facet.name][0](value, pl.lit(typed[0], dtype))
    return within & value.is_not_nan() if type.kind is Kind.FLOAT else within


def _typed(text: str, type: ValueType, facet: str, timezone: str | None) -> object:
    match type.kind:
        case Kind.INT:
            return int(text) if -(2**63) <= int(text) < 2**63 else None
        case Kind.DECIMAL:
            units = Fraction(text) * 10**type.scale
            is_held = units.denominator == 1 and abs(units) < 10**MAX_DIGITS
            return Decimal(f"{units}E-{type.scale}") if is_held else None
        case Kind.FLOAT:
            return None if text == "NaN" else float(text)
        case Kind.BOOL:
            return text in ("true", "1")
        case Kind.DATE:
            return date.fromisoformat(text) if len(text) == len("2026-01-31") else None
    return _instant(text, facet, timezone)


def _instant(text: str, facet: str, timezone: str | None) -> datetime | None:
    """A bound without an offset is in the declared zone, or else must hold in every zone."""
    cast = _date_time(timezone or "UTC")
    frame = pl.DataFrame({"text": [text]}).with_columns(value=cast.value)
    if not frame.select(pl.all_horizontal(rule.holds for rule in cast.limits)).item():
        return None
    instant: datetime = frame.item(0, "value")
    if timezone or text.endswith("Z") or text[-6] in "+-":
        return instant
    if facet == "enumeration" or not date.min.year < instant.year < date.max.year:
        return None
    return instant + timedelta(seconds=WIDEST_OFFSET if facet.startswith("min") else -WIDEST_OFFSET)
