"""Every example in docs/reference/expressions.md."""

import re

import pytest

from loadbay.diagnostics.findings import Findings
from loadbay.expressions.controls import HOLDS, SIDES, compile_control
from loadbay.expressions.functions.operation import FUNCTIONS
from loadbay.expressions.languages.cxl import parse_expression
from loadbay.expressions.programs import AGGREGATES
from tests.expressions.support import (
    SCOPE,
    START,
    THREE,
    assert_is,
    compiled,
    examples,
    frame_of,
    manual,
    outcomes,
    totalled,
)


@pytest.mark.parametrize(("expression", "result"), examples("expressions", "Expression"))
def test_expression(expression, result, monkeypatch):
    monkeypatch.setenv("CARD_KEY", "secret")
    assert_is(*outcomes(expression, [{}]), result)


@pytest.mark.parametrize(("expression", "result"), examples("expressions", "Aggregate"))
def test_aggregate(expression, result):
    results, _ = totalled(compiled(f"emit x = {expression}", group_by=[]), [THREE[:1], THREE[1:]])
    assert_is(results["x"].item(), result)


@pytest.mark.parametrize(("expression", "result"), examples("expressions", "Control"))
def test_control(expression, result):
    control = compile_control(parse_expression(expression, START, Findings()), SCOPE, Findings())
    results, _ = totalled(control, [THREE])
    assert ("holds" if results[HOLDS].item() else results[SIDES].item()) == result


def test_program():
    [(program, result)] = re.findall(
        r"```cxl\n(.*?# gives (.*?))\n```", manual("expressions"), re.DOTALL
    )
    frame, _ = compiled(program).run(frame_of([{}, {"qty": 0}]))
    for name, value in (field.split(" = ") for field in result.split(", ")):
        assert_is(frame[name].item(), value)


def test_every_function_has_an_example():
    public = set(filter(str.isidentifier, [*FUNCTIONS, *AGGREGATES])) - {"negate"}
    shown = " ".join(
        text for kind in ("Expression", "Aggregate") for text, _ in examples("expressions", kind)
    )
    assert public - set(re.findall(r"\w+", shown)) == set()
