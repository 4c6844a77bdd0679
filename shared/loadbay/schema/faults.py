"""The rules that a column must hold to, the faults of cells that break them, and the valid rest."""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from typing import Any

import polars as pl

from loadbay.diagnostics.wording import quoted
from loadbay.schema.columns import FAULTS, ROW
from loadbay.schema.types import Dependency

TEXT = pl.col("text")  # In lexical form.
VALUE = pl.col("value")  # Typed. Null where the text cannot be stored.


@dataclass(frozen=True)
class Rule:
    code: str
    holds: pl.Expr
    complaint: str  # Completes "The value 'x' of 'field' ...".


def limit(holds: pl.Expr, complaint: str) -> Rule:
    """A rule against what the XSD allows, but a column cannot hold exactly."""
    return Rule("OUT_OF_RANGE", holds, complaint)


def all_hold(conditions: list[pl.Expr]) -> pl.Expr:
    return reduce(operator.and_, conditions) if conditions else pl.lit(True)


def each_distinct(text: pl.Expr, function: Callable[[Any], object], dtype: pl.DataType) -> pl.Expr:
    """The slow and exact way, for rare cases: Python, once for each distinct value."""

    def apply(texts: pl.Series) -> pl.Series:
        distinct = texts.drop_nulls().unique()
        results = pl.Series([function(one) for one in distinct], dtype=dtype)
        return texts.replace_strict(distinct, results, default=None, return_dtype=dtype)

    return text.map_batches(apply, dtype, is_elementwise=True)


MAX_VALUE_KEPT = 200  # Characters of a cell in a fault's `value`,
MAX_VALUE_QUOTED = 60  # and in its message.

MASK = "•••"  # Stands for a value that no report may show.

# Starts a message that is only a complaint until it is `worded`. No other starts with a NUL.
UNWORDED = "\0"

NO_FAULTS = pl.DataFrame(schema=FAULTS)
_NO_CELL_FAULTS = NO_FAULTS.rename({ROW: "at"}).cast({"at": pl.UInt32})
_CELLS_AT_ONCE = 30_000


@dataclass(frozen=True)
class Checked:
    """A column's values. A fault has `at` (its cell's index), `cell`, `code` and `complaint`."""

    values: pl.Series
    faults: pl.DataFrame | None = None

    def within(self, values: pl.Series, indexes: pl.Series) -> "Checked":
        """The whole column, of which these are the cells at `indexes`."""
        merged = values.clone().scatter(indexes, self.values)
        if self.faults is None:
            return Checked(merged)
        return Checked(merged, self.faults.with_columns(at=indexes.gather(self.faults["at"])))


Check = Callable[[pl.Series], Checked]


def storable(text: pl.Expr, length: int = MAX_VALUE_KEPT) -> pl.Expr:
    """A cell as a fault may show it: cut short, and with a symbol in place of each NUL."""
    cut = pl.when(text.str.len_chars() > length).then(text.str.head(length) + "…").otherwise(text)
    return cut.str.replace_all("\0", "␀", literal=True)


def describe(faults: pl.DataFrame, fields: Sequence[str], height: int) -> pl.DataFrame:
    """The faults of `Checked` as those of a record, for the stacked columns of these fields."""
    at, cells = faults.get_column("at"), faults.get_column("cell")
    if cells.str.len_bytes().gt(MAX_VALUE_KEPT).any() or cells.str.contains("\\x00").any():
        cells = faults.select(storable(pl.col("cell"))).to_series()
    place = {"at": at % height, "field": pl.Series(fields).gather(at // height), "value": cells}
    return pl.DataFrame(place | {"code": faults["code"], "message": faults["complaint"]})


def worded(faults: pl.DataFrame) -> pl.DataFrame:
    """With whole messages. A file may have millions of bad cells, of which few are ever shown."""
    message, field = pl.col("message"), pl.col("field")
    quoted = storable(VALUE, MAX_VALUE_QUOTED)
    whole = (
        pl.when(~message.str.starts_with(UNWORDED))
        .then(message)
        .when(pl.col("code") == "REQUIRED")
        .then(pl.format("The field '{}' is required, but has no value.", field))
        .otherwise(pl.format("The value '{}' of '{}' {}.", quoted, field, message.str.slice(1)))
    )
    return faults.with_columns(message=whole)


def masked_cells(name: str, is_hidden: pl.Expr) -> pl.Expr:
    """An empty cell stays empty, so that it can be seen to be."""
    return pl.when(is_hidden & (pl.col(name) != "")).then(pl.lit(MASK)).otherwise(name).alias(name)


def masked_faults(faults: pl.DataFrame, is_hidden: pl.Expr) -> pl.DataFrame:
    """A message that may quote its value is kept only where the value's place in it is certain."""
    message = pl.col("message")
    spellings = (
        ("'" + storable(VALUE, MAX_VALUE_QUOTED) + "'", f"'{MASK}'"),
        ("'" + VALUE + "'", f"'{MASK}'"),
        (VALUE, MASK),
    )
    around = ((message.str.split(spelling), mask) for spelling, mask in spellings)
    certain = (pl.when(parts.list.len() == 2).then(parts.list.join(mask)) for parts, mask in around)
    without_value = pl.coalesce(*certain, pl.format(f"The value {MASK} fails with {{}}.", "code"))
    may_quote = (VALUE != "") & ~pl.col("code").is_in(["REQUIRED", "UNSOUND_CELL"])
    return worded(faults).with_columns(
        masked_cells("value", is_hidden),
        message=pl.when(is_hidden & may_quote).then(without_value).otherwise(message),
    )


def faults_where(is_bad: pl.Series, field: str, code: str, message: str) -> pl.DataFrame:
    """One fault with the same message for each row that is bad."""
    return (
        is_bad.arg_true()
        .to_frame("at")
        .with_columns(
            field=pl.lit(field),
            value=pl.lit(None, pl.String),
            code=pl.lit(code),
            message=pl.lit(message),
        )
    )


def check_columns(
    columns: Iterable[tuple[pl.Series, Check]],
) -> tuple[dict[str, pl.Series], pl.DataFrame]:
    """The values of each column by its name, and the described faults of all, column by column.

    A check has a fixed cost, and the wider a file is, the fewer rows its chunks have. So short
    columns that share a check go through it as one, and time stays in step with the cells.
    """
    alike: dict[tuple[Check, pl.DataType], list[pl.Series]] = defaultdict(list)
    values: dict[str, pl.Series] = {}
    for column, check in columns:
        alike[check, column.dtype].append(column)
        values[column.name], height = column, len(column)
    faults, checked_names = [], []
    for (check, _), group in alike.items():
        most = max(1, _CELLS_AT_ONCE // max(1, height))
        for stack in (group[start : start + most] for start in range(0, len(group), most)):
            names = [column.name for column in stack]
            checked = check(pl.concat(stack, rechunk=True) if len(stack) > 1 else stack[0])
            for index, name in enumerate(names):
                values[name] = checked.values.slice(index * height, height).alias(name)
            if checked.faults is not None:
                checked_names += names
                faults.append(describe(checked.faults, names, height))
    if not faults:
        return values, _NO_CELL_FAULTS
    if checked_names == list(filter(set(checked_names).__contains__, values)):
        return values, pl.concat(faults)
    by_column = pl.col("field").cast(pl.Enum(list(values)))
    return values, pl.concat(faults).sort(by_column, maintain_order=True)


def split(
    frame: pl.DataFrame,
    values: Mapping[str, pl.Series],
    faults: pl.DataFrame,
    dependencies: Sequence[Dependency],
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows without a fault, with the frame's `$` columns, and the `FAULTS` of the others."""
    others = (name for name in frame.columns if name.startswith("$") and name not in values)
    typed = pl.DataFrame([*values.values(), *map(frame.get_column, others)])
    found = [faults, *_unmet(dependencies, typed, faults)]
    if not any(map(len, found)):
        return typed, NO_FAULTS
    ordered = pl.concat(found).sort("at", maintain_order=True)
    at = ordered.get_column("at")
    is_valid = pl.repeat(True, frame.height, eager=True).scatter(at.unique(), False)
    rows = frame.get_column(ROW).gather(at)
    return typed.filter(is_valid), ordered.drop("at").insert_column(0, rows)


def _unmet(
    dependencies: Sequence[Dependency], typed: pl.DataFrame, faults: pl.DataFrame
) -> Iterator[pl.DataFrame]:
    @cache  # The fields of a group all depend on the same ones.
    def has_any(names: tuple[str, ...]) -> pl.Series:
        """A bad cell counts as present, so that it is not reported a second time as missing."""
        present = reduce(operator.or_, (typed.get_column(name).is_not_null() for name in names))
        if faults.is_empty():
            return present
        return present.scatter(faults.filter(pl.col("field").is_in(names))["at"], True)

    for dependency in dependencies:
        is_bad = has_any(dependency.others) if dependency.excludes else ~has_any(dependency.others)
        if dependency.given and is_bad.any():
            is_bad = is_bad & has_any(dependency.given)
        if is_bad.any():
            yield faults_where(is_bad, dependency.others[0], *_complaint(dependency))


def _complaint(dependency: Dependency) -> tuple[str, str]:
    given, others = (
        quoted(names, separator=" or ") for names in (dependency.beside, dependency.others)
    )
    if dependency.excludes:
        return "CHOICE_CONFLICT", f"The record may have {given}, or else {others}, but not both."
    condition = f" where {given} has one" if given else ""
    return "REQUIRED", f"The field {others} must have a value{condition}."
