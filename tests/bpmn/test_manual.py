"""Every example in docs/reference/bpmn.md."""

import re

import pytest

from loadbay.diagnostics.findings import Findings
from loadbay.expressions.languages.feel import parse_feel
from loadbay.expressions.languages.scripts import parse_script
from loadbay.expressions.languages.variables import Variables
from tests.expressions.support import (
    START,
    THREE,
    assert_is,
    emitting,
    examples,
    feel_total,
    manual,
)


def for_a_record(node):
    findings = Findings()
    program = emitting(Variables(item="row").resolve(node, findings))
    assert findings.found == []
    return program.run(THREE)[0]["x"][0]


@pytest.mark.parametrize(("expression", "result"), examples("bpmn", "Expression"))
def test_expression(expression, result):
    assert_is(for_a_record(parse_feel(expression, START, Findings())), result)


@pytest.mark.parametrize(("expression", "result"), examples("bpmn", "Over the batch"))
def test_value_over_the_batch(expression, result):
    assert_is(*feel_total(parse_feel(expression, START, Findings()), THREE), result)


def test_script():
    [script] = re.findall("```handlebars\n(.*?)```", manual("bpmn"), re.DOTALL)
    members = parse_script(script, START, Findings())
    assert {name: for_a_record(node) for name, (_, node) in members.items()} == {
        "entry.id": "inv-0042",
        "entry.label": "INV-0042 x3",
        "entry.size": "medium",
        "entry.isBare": True,
        "entry.isSingle": False,
    }
