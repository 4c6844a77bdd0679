import re
from decimal import Decimal

import pytest

from tests.formats import support
from tests.formats.support import EXAMPLES
from tests.formats.verdicts import public_files, validate

INVOICE = EXAMPLES / "x12" / "sample" / "invoice.x12"


@pytest.mark.parametrize(
    ("example", "sample", "accepted", "issues"),
    [
        ("x12", "invoice.x12", 13, []),
        (
            "x12",
            "invoice-with-a-lost-segment.x12",
            0,
            ["SE01, the count of segments: declared 9, counted 8."],
        ),
        ("edifact", "order.edi", 15, []),
        ("edifact", "order-cut-off.edi", 0, ["The file is cut off: it ends before UNZ."]),
    ],
)
def test_samples(example, sample, accepted, issues):
    assert validate(example, EXAMPLES / example / "sample" / sample) == (accepted, issues)


def test_an_invoice_counts_its_line_items(tmp_path):
    altered = tmp_path / "invoice.x12"
    altered.write_text(INVOICE.read_text().replace("CTT*2", "CTT*3"))
    accepted, (issue,) = validate("x12", altered)
    assert (accepted, issue.endswith("declared 3, counted 2.")) == (0, True)


def test_the_source_in_the_manual_reads_the_sample():
    manual = (EXAMPLES.parent / "docs/reference/edi.md").read_text()
    config = re.search(r"```yaml\n(.*?)```", manual, re.DOTALL)[1]
    document = support.read(support.source(config), INVOICE.read_bytes())
    assert document.rows == [("0001", 25, Decimal("12.49"), 0), ("0001", 10, Decimal("9.5"), 0)]
    assert document.sections["ship_to"] == [("NORTH YARD DEPOT", 0)]
    assert document.sections["totals"] == [(Decimal("407.25"), 0)]


@pytest.mark.parametrize("example", ["x12", "edifact"])
def test_public_files_get_the_verdict_of_their_trailers(example):
    for file, counts, failed in public_files(example):
        accepted, issues = validate(example, file)
        assert accepted == (0 if failed else counts["segments"]), file.name
        if failed:
            assert str(failed[0]["declared"]) in issues[0]
            assert str(failed[0]["actual"]) in issues[0]
