import re

import pytest

from tests.formats.support import EXAMPLES
from tests.formats.verdicts import public_files, validate

SAMPLES = EXAMPLES / "sepa-payments" / "sample"


@pytest.mark.parametrize(
    ("old", "new", "sides"),
    [
        ("NY-2026", "NY-2027", []),
        ("<CtrlSum>.*</CtrlSum>|<NbOfTxs>[12]</NbOfTxs>", "", []),
        ("CstmrCdtTrfInitn", "pain.001.001.02", []),
        ("<Dt>(.*)</Dt>", r"\1", []),
        ("<InstdAmt(.*)</InstdAmt>", r"<EqvtAmt><Amt\1</Amt></EqvtAmt>", []),
        ("<NbOfTxs>3", "<NbOfTxs>4", [(4, 3)]),
        ("<NbOfTxs>1", "<NbOfTxs>2", [(2, 1)]),
        ("1727.35", "1727.36", [(1727.36, 1727.35)]),
        ("<CtrlSum>527.35", "<CtrlSum>527.00", [(527, 527.35)]),
    ],
)
def test_counts_and_sums_are_checked_for_the_file_and_each_payment(tmp_path, old, new, sides):
    file = tmp_path / "transfers.xml"
    file.write_text(re.sub(old, new, (SAMPLES / file.name).read_text("utf-8")), "utf-8")
    accepted, issues = validate("sepa-payments", file)
    found = [re.search(r"declared (\S+), counted (\S+)\.$", issue).groups() for issue in issues]
    assert [tuple(map(float, pair)) for pair in found] == sides
    assert accepted == (0 if sides else 3)


def test_an_altered_amount_fails_both_sums():
    accepted, issues = validate("sepa-payments", SAMPLES / "transfers-with-an-altered-amount.xml")
    assert (accepted, len(issues)) == (0, 2)


def test_public_files_get_the_verdict_of_their_controls():
    files = [entry for entry in public_files("iso20022") if "CdtTrfTxInf" in entry[1]]
    assert files
    for file, counts, failed in files:
        accepted, issues = validate("sepa-payments", file)
        assert accepted == (0 if failed else counts["CdtTrfTxInf"]), file.name
        assert len(issues) == len(failed)
