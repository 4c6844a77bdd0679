"""Compiles expressions against a small record, and runs them."""

import json
import re
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import polars as pl

from loadbay.diagnostics.findings import Findings, Position
from loadbay.expressions.aggregates import compile_aggregation
from loadbay.expressions.languages.cxl import parse_program
from loadbay.expressions.languages.variables import Variables
from loadbay.expressions.programs import compile_program
from loadbay.expressions.tree import Emit, Program
from loadbay.schema.columns import FAULTS, ROW
from loadbay.schema.types import Field, Kind, ValueType

START = Position("p.yaml")


def scope_of(**types):
    return {name: Field(name, type, optional=True) for name, type in types.items()}


def decimal(whole_digits, scale):
    return ValueType(Kind.DECIMAL, whole_digits=whole_digits, scale=scale)


SCOPE = {
    field.name: field
    for field in (
        Field("id", ValueType(Kind.STRING, max_length=8)),
        Field("qty", ValueType(Kind.INT)),
        Field("price", decimal(10, 2)),
        Field("note", ValueType(Kind.STRING), optional=True),
        Field("due", ValueType(Kind.DATE)),
        Field("sent", ValueType(Kind.DATE_TIME)),
        Field("$doc.foot.count", ValueType(Kind.INT), optional=True),
        Field("$doc.foot.total", ValueType(Kind.INT), optional=True),
    )
}
RECORD = {
    "id": "inv-0042",
    "qty": 3,
    "price": Decimal("19.99"),
    "due": date(2026, 1, 31),
    "sent": datetime(2026, 1, 15, 23, 30, tzinfo=UTC),
    "$doc.foot.count": 4,
}
EXTREMES = [
    {},
    {"id": "", "qty": 0, "price": Decimal(0), "note": "1.5", "due": date.min},
    {"id": 'ß"\\', "qty": -(2**63), "price": Decimal("-9999999999.99"), "due": date.max},
    {"qty": 2**63 - 1, "note": "2026-02-28", "sent": datetime.max.replace(tzinfo=UTC)},
    {"id": "-7", "qty": -1, "note": "NaN", "sent": datetime.min.replace(tzinfo=UTC)},
]


def frame_of(rows, scope=SCOPE):
    columns = [
        pl.Series(name, [(RECORD | row).get(name) for row in rows], field.type.dtype)
        for name, field in scope.items()
    ]
    return pl.DataFrame(columns).with_columns(pl.int_range(len(rows)).alias(ROW))


THREE = frame_of([{"qty": 3}, {"qty": 4}, {"qty": 8}])


def lint(text, scope=SCOPE, group_by=None):
    """The compiled program, which is an aggregation if `group_by` is given, and its findings."""
    findings = Findings()
    compiled = program = parse_program(text, START, findings)
    if program and group_by is None:
        compiled = compile_program(program, scope, findings)
    elif program:
        compiled = compile_aggregation(program, group_by, scope, findings)
    assert (compiled is None) == bool(findings.found)
    return compiled, [str(finding) for finding in findings.found]


def compiled(text, scope=SCOPE, group_by=None):
    result, findings = lint(text, scope, group_by)
    assert findings == []
    return result


def outcomes(expression, rows, scope=SCOPE):
    """For each row its value, or the code of its fault."""
    frame, faults = compiled(f"emit x = {expression}", scope).run(frame_of(rows, scope))
    found = dict(frame.select(ROW, "x").rows()) | dict(faults.select(ROW, "code").rows())
    assert len(found) == frame.height + faults.height
    return [found[index] for index in range(len(rows))]


def totalled(aggregation, chunks):
    partials = [aggregation.partial(chunk, [])[0] for chunk in chunks]
    combined = aggregation.combine(pl.concat(partials).lazy(), []).collect()
    facts = {name: pl.lit(RECORD.get(name), pl.Int64) for name in aggregation.finish_reads}
    return aggregation.finish(combined.with_columns(**facts))


def emitting(node):
    """A program with one field, `x`, or None where the expression has a mistake."""
    return compile_program(Program(START, (Emit(START, "x", node),)), SCOPE, Findings())


def assert_keeps_its_type(node):
    """Whatever lint accepts runs on extreme values, and gives only what its type promises."""
    if (program := emitting(node)) is None:
        return
    frame = frame_of(EXTREMES)
    results, faults = program.run(frame.select(ROW, *program.reads))
    [field], good = program.output.fields, results["x"]
    type = field.type
    assert faults.schema == FAULTS and faults["message"].null_count() == 0
    assert (good.dtype, len(good) + len(faults)) == (type.dtype, frame.height)
    assert field.optional or good.null_count() == 0
    for one in good.drop_nulls():
        if type.kind is Kind.INT:
            assert -(2 ** (type.bits - 1)) <= one < 2 ** (type.bits - 1)
        if type.kind is Kind.DECIMAL:
            assert one.copy_abs() < 10**type.whole_digits
        if type.kind is Kind.STRING:
            assert len(one) <= (type.max_length or len(one))
    assert program.run(frame.clear())[0].is_empty()


def feel_total(node, frame):
    """The value of a FEEL expression over a batch that arrives in two chunks, in a list."""
    program = Program(START, (Emit(START, "x", Variables().resolve(node, Findings())),))
    aggregation = compile_aggregation(program, [], SCOPE, Findings())
    return aggregation and totalled(aggregation, [frame[:2], frame[2:]])[0]["x"].to_list()


def manual(page):
    return (Path(__file__).parents[2] / f"docs/reference/{page}.md").read_text()


def examples(page, heading):
    tables = re.findall(
        rf"^\| {heading} \| Result \|\n\|[-|]+\n((?:\|.*\n)+)", manual(page), re.MULTILINE
    )
    rows = [row[2:-2].split(" | ") for table in tables for row in table.splitlines()]
    assert rows
    return [
        (example.strip("`"), result.removeprefix("fails: ").strip("`")) for example, result in rows
    ]


def expected(text):
    if text.isupper() and text.isidentifier():
        return text
    if re.match(r"\d{4}-", text):
        return datetime.fromisoformat(text) if "T" in text else date.fromisoformat(text)
    return json.loads(text, parse_float=Decimal)


def assert_is(value, text):
    value = Decimal(repr(value)) if isinstance(value, float) else value
    assert value == expected(text) and isinstance(value, bool) == (text in ("true", "false"))
