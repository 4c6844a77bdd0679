"""Frames for people: issues, CSV that is safe to open in a spreadsheet, and JSON Lines."""

from dataclasses import dataclass, field, replace
from functools import partial

import polars as pl

from loadbay.pipeline.lineage import IS_RECORD, ORDINAL
from loadbay.schema.columns import LINE, ROW
from loadbay.schema.conform import lexical_text
from loadbay.schema.faults import worded
from loadbay.schema.rows import Content, Rows, serialised

ISSUE_COLUMNS = ("document", "row", "line", "field", "path", "value", "code", "message")
DOCUMENT = "$document"  # Issues are stored as faults, with this name and their `LINE`.

# A spreadsheet runs a cell that starts so. A cell that starts with `'` gets one too, so that
# taking one off gives back every cell exactly.
_NEEDS_GUARD = "^([=+\\-@'\t\r])"


@dataclass(frozen=True, slots=True)
class Issues(Rows):
    """Faults of one document with their places, which can be stored as a report unread."""

    codes: dict[str, int] = field(default_factory=dict)  # How many have each.


def placed(faults: pl.DataFrame, lines: pl.DataFrame, document: str) -> Issues:
    """`lines` has `ROW` and `LINE`."""
    unplaced = faults.drop(LINE, DOCUMENT, strict=False)
    found = unplaced[[ROW]].join(lines[[ROW, LINE]], ROW, "left", maintain_order="left")
    name = pl.Series(DOCUMENT, [document]).new_from_index(0, len(faults))
    frame = unplaced.hstack([found[LINE], name])
    codes = dict(faults["code"].value_counts().iter_rows())
    # A spool then keeps them as they will be stored, in a tenth of the room.
    return replace(Issues.of(frame), content=Content(partial(serialised, frame)), codes=codes)


def shown_issues(stored: pl.DataFrame) -> pl.DataFrame:
    row = pl.when(IS_RECORD).then(ORDINAL)
    path = pl.format("value[{}]", row) + ("." + pl.col("field")).fill_null("")
    issues = worded(stored).with_columns(document=DOCUMENT, row=row, line=LINE, path=path)
    return issues.select(ISSUE_COLUMNS)


def to_csv(frame: pl.DataFrame, header: bool) -> bytes:
    guarded = frame.with_columns(pl.col(pl.String).str.replace(_NEEDS_GUARD, "'$1"))
    return guarded.write_csv(include_header=header).encode()


def to_json_lines(frame: pl.DataFrame) -> bytes:
    """The fields of each row as one object, with decimals as strings and times in UTC."""
    fields = pl.DataFrame([_as_json(values) for values in frame if not values.name.startswith("$")])
    if all(values.is_finite().all() for values in fields if values.dtype.is_float()):
        return fields.write_ndjson().encode()
    members = pl.concat_str(map(_member, fields), separator=",")
    return "".join(fields.select("{" + members + "}\n").to_series()).encode()


def _as_json(values: pl.Series) -> pl.Series:
    is_text = values.dtype.is_decimal() or values.dtype.is_temporal()
    return lexical_text(values) if is_text else values


def _member(values: pl.Series) -> pl.Series:
    """`"name":value`. JSON has no number for infinity or NaN, so those alone become text."""
    objects = values.to_frame().to_struct().struct.json_encode()
    if values.dtype.is_float():
        as_text = lexical_text(values).to_frame(values.name).to_struct().struct.json_encode()
        objects = objects.zip_with(values.is_finite().fill_null(True), as_text)
    return objects.str.strip_prefix("{").str.strip_suffix("}")
