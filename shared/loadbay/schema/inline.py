"""Fields declared in a pipeline's `schema:`, compiled to the same types as an XSD's."""

import re
import sys
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any, Self

import polars as pl
import pydantic

from loadbay.schema.builtins import BUILTINS, OF_KIND, Builtin, compare, simple_type
from loadbay.schema.checks import FieldCheck, Spelling
from loadbay.schema.conventions import STANDARD, Conventions
from loadbay.schema.faults import UNWORDED
from loadbay.schema.patterns import compile_pattern
from loadbay.schema.sizing import DEFAULT_SCALE
from loadbay.schema.types import MAX_DIGITS, NUMBER, Facet, Field, Kind, ValueType


class InlineField(Conventions):
    """A field, with its own conventions beside its name and type."""

    name: Annotated[str, pydantic.Field(min_length=1)]
    type: Kind
    optional: bool = False
    scale: Annotated[int, pydantic.Field(ge=0, le=MAX_DIGITS)] | None = None
    precision: Annotated[int, pydantic.Field(ge=1, le=MAX_DIGITS)] | None = None
    max_length: pydantic.PositiveInt | None = None
    pattern: str | None = None
    enum: Annotated[tuple[str, ...], pydantic.Field(min_length=1)] | None = None
    min: str | None = None
    max: str | None = None

    @pydantic.field_validator("pattern")
    @classmethod
    def _pattern_compiles(cls, source: str | None) -> str | None:
        if source is None:
            return None
        if source.startswith("^") or re.search(r"(?<!\\)\$\Z", source):
            raise ValueError(
                "a pattern always matches the whole value, so leave out '^' and '$', "
                "or write [$] or \\^ for the character itself"
            )
        compile_pattern(source)
        return source

    @pydantic.field_validator("enum", "min", "max", mode="before")
    @classmethod
    def _values_suit_the_type(cls, given: Any, info: pydantic.ValidationInfo) -> Any:
        kind = info.data.get("type")
        if given is None or kind not in _KINDS_OF_SETTING.get(str(info.field_name), tuple(Kind)):
            return None  # The type has the finding.
        if info.field_name != "enum":
            return _lexical(given, kind)
        return [_lexical(one, kind) for one in given] if isinstance(given, list | tuple) else given

    @pydantic.model_validator(mode="after")
    def _settings_suit_the_type(self) -> Self:
        # polars takes `*` and `^...$` for patterns of names.
        if self.name.startswith(("$", "*", "^")):
            raise ValueError(f"a field's name cannot start with '{self.name[0]}'")
        for setting, kinds in _KINDS_OF_SETTING.items():
            if setting in self.model_fields_set and self.type not in kinds:
                raise ValueError(f"'{setting}' does not apply to the type {self.type}")
        if self.precision is not None and (self.scale is None or self.scale > self.precision):
            raise ValueError("'precision' needs a 'scale' that is no larger")
        return self

    @pydantic.model_validator(mode="after")
    def _facets_agree(self) -> Self:
        if self.min is not None and self.max is not None:
            low, high = map(_builtin(self.type).parse, (self.min, self.max))
            if low is not None and high is not None and compare(low, high) == 1:
                raise ValueError(f"no value is at least {self.min} and at most {self.max}")
        if self.enum:
            zone = STANDARD.model_copy(update={"timezone": self.timezone or "UTC"})
            check = FieldCheck(inline_field(self), zone, Spelling.JSON)
            if (faults := check.judge(pl.Series(self.enum)).faults) is not None:
                value, complaint = faults.select("cell", "complaint").row(0)
                raise ValueError(f"'{value}' is in 'enum', but {complaint.lstrip(UNWORDED)}")
        return self


def _builtin(kind: Kind) -> Builtin:
    return BUILTINS[OF_KIND[kind]]


def _lexical(value: object, kind: Kind) -> str:
    """A facet's value as text again, where YAML has made a number or a date of it."""
    if kind is Kind.STRING and not isinstance(value, str):
        raise ValueError("text needs quotes if it looks like a number, a date, true, false or null")
    if isinstance(value, datetime):
        raise ValueError("a date and time needs quotes, or its offset is lost")
    text = str(value)
    if isinstance(value, bool):
        text = text.lower()
    elif isinstance(value, float):
        text = f"{Decimal(text):f}"
        if len(text.replace(".", "").strip("-0")) > sys.float_info.dig:
            raise ValueError("a number with so many digits needs quotes, or YAML rounds it")
    if _builtin(kind).parse(text) is None:
        raise ValueError(f"'{text}' is not {_builtin(kind).form}")
    return text


_KINDS_OF_SETTING = {
    **dict.fromkeys(("scale", "precision"), (Kind.DECIMAL,)),
    **dict.fromkeys(("implied_decimals", "decimal_comma"), (Kind.DECIMAL, Kind.FLOAT)),
    **dict.fromkeys(("grouping", "overpunch", "currency", "negative"), NUMBER),
    **dict.fromkeys(("true_words", "false_words"), (Kind.BOOL,)),
    "max_length": (Kind.STRING,),
    **dict.fromkeys(("date_formats", "first_year"), (Kind.DATE, Kind.DATE_TIME)),
    **dict.fromkeys(("min", "max"), tuple(set(Kind) - {Kind.STRING, Kind.BOOL})),
    "timezone": (Kind.DATE_TIME,),
}


def inline_field(config: InlineField) -> Field:
    type = ValueType(config.type, max_length=config.max_length)
    if config.type is Kind.DECIMAL:
        scale = DEFAULT_SCALE if config.scale is None else config.scale
        whole_digits = (config.precision or MAX_DIGITS) - scale
        type = ValueType(config.type, whole_digits=whole_digits, scale=scale)
    field = Field(config.name, type, config.optional)
    declared = {
        "fractionDigits": config.scale,
        "maxLength": config.max_length,
        "pattern": config.pattern,
        "minInclusive": config.min,
        "maxInclusive": config.max,
    }
    facets = [Facet(name, (str(value),)) for name, value in declared.items() if value is not None]
    facets += [Facet("enumeration", config.enum)] if config.enum else []
    return replace(field, simple=simple_type(field).restrict(*facets)) if facets else field
