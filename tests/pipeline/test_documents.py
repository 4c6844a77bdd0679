"""Envelopes, controls, roll-ups and dead letters, from the bytes of files to the verdict."""

import json
from dataclasses import replace
from datetime import date
from decimal import Decimal

import polars as pl
import pytest

from loadbay.pipeline import spool
from loadbay.pipeline.lineage import line_of
from loadbay.pipeline.reports import to_csv
from loadbay.sources.settings import Manifest
from loadbay.sources.source import bare_codec
from tests.pipeline.support import (
    CONTINUE,
    EXAMPLES,
    compiled,
    edited,
    events_of,
    judged,
    refused,
    verdict_of,
)

PAYMENTS = EXAMPLES / "payments"
SAMPLES = {path.name: path.read_bytes() for path in sorted((PAYMENTS / "sample").iterdir())}


@pytest.fixture(scope="module")
def payments():
    text = (PAYMENTS / "pipelines/payments.yaml").read_text()
    return compiled(text, stores=dict.fromkeys(["payment", "region_total"]))


def dead_letter_csv(plan, files):
    with verdict_of(plan, events_of(plan, files)) as verdict:
        return to_csv(pl.concat(verdict.dead_letters()), header=True).decode()


def test_the_payment_samples_give_five_payments_and_four_totals(payments):
    result = judged(payments, SAMPLES)
    assert result.counts == (9, 5, 4)
    assert result.statuses == ["accepted", "accepted", "rejected", "rejected"]
    assert result.rows("save_payments") == [
        ("p1", 40, date(2026, 1, 31), "night-run", 100),
        ("p2", 25, date(2026, 1, 31), "night-run", 100),
        ("p3", 35, date(2026, 1, 31), "night-run", 100),
        ("p4", 10, date(2026, 2, 28), None, 80),
        ("p5", 70, date(2026, 2, 28), None, 80),
    ]
    assert result.rows("save_totals") == [
        ("JAN", "south", 25),
        ("JAN", "north", 75),
        ("FEB", "north", 10),
        ("FEB", "south", 70),
    ]
    assert result.issued("document", "row", "line", "path", "code") == [
        ("payments-03-bad-record.json", 1, 5, "value[1].amount", "WRONG_TYPE"),
        ("payments-04-bad-total.json", None, None, None, "CONTROL_FAILED"),
    ]
    assert result.issues[1]["message"] == (
        "The control `sum(amount) == $doc.foot.total` does not hold: declared 50, counted 5."
    )
    assert result.lettered("amount", "_id", "_stage", "_error_category", "_trigger_id") == [
        ("5", "B-2-0", "payments", "document_rejected", "B-2-1"),
        ("twelve", "B-2-1", "payments", "wrong_type", None),
        ("3", "B-2-2", "payments", "document_rejected", "B-2-1"),
        ("5", "B-3-0", "controls", "control_failed", None),
    ]


def test_rejected_documents_load_once_they_are_edited(payments):
    result = judged(
        payments, SAMPLES, edited((2, 1, "amount", "12"), (3, 0, "$doc.foot.total", "5"))
    )
    assert result.counts == (9, 9, 0)
    assert result.rows("save_totals")[4:] == [
        ("MAR", "north", 5),
        ("MAR", "south", 15),
        ("APR", "north", 5),
    ]


def test_the_dead_letters_of_a_file_that_was_cut_off_are_incomplete():
    plan = compiled(MONTHLY, CONTINUE)
    cut = '{"head": {"month": 1}, "records": [{"sku": "x", "n": 1}, {"sku": "y", "n": 2}, {"sk'
    again = judged(plan, {"odd-1.json": cut}, edited((0, 0, "n", "3")))
    assert (again.issued("code"), again.rows("a")) == ([("MALFORMED",)], [])
    assert again.lettered("_scope") == [("incomplete",)] * 2


def test_edits_are_read_by_the_rules_of_their_files_format():
    manifest = Manifest.model_validate(
        {"formats": ["csv", "json"], "decimal_comma": True, "grouping": "."}
    )
    text = """
    nodes:
    - type: source
      name: rows
      config: {schema: [{name: id, type: int}, {name: rate, type: decimal, scale: 3}]}
    - {type: sink, name: out, input: rows, config: {name: out, store: a, key: id}}
    """
    plan = compiled(text, CONTINUE, codec=replace(bare_codec("csv"), manifest=manifest))
    files = {"a.json": '[{"id": "one", "rate": 1.250}]', "b.csv": "id,rate\none,1.250\n"}
    cells = [(at, 0, *cell) for at in (0, 1) for cell in (("id", "1"), ("rate", "2.500"))]
    assert judged(plan, files, edited(*cells)).rows("out") == [(1, Decimal("2.5")), (1, 2500)]


def test_edits_in_any_order_reach_their_own_documents():
    text = """
    nodes:
    - type: source
      name: rows
      config: {type: csv, dlq_granularity: document, schema: [{name: n, type: int}]}
    - {type: sink, name: out, input: rows, config: {store: a, key: n}}
    """
    files = {f"{first}.csv": f"n\n{first}\nx\n{first + 20}\n" for first in range(3)}
    edits = edited(*((at, 1, "n", str(90 + at)) for at in (2, 0, 1)))
    result = judged(compiled(text, CONTINUE), files, edits)
    assert result.rows("out") == [
        (n,) for first in range(3) for n in (first, 90 + first, first + 20)
    ]


def test_a_file_that_matches_no_source_is_rejected_alone(payments):
    files = {"notes.txt": "hello", "payments-02.json": SAMPLES["payments-02.json"]}
    result = judged(payments, files)
    assert result.statuses == ["rejected", "accepted"]
    assert result.issued("document", "code") == [("notes.txt", "NO_SOURCE")]


def test_a_file_that_is_cut_off_gives_no_entry_and_no_misleading_issue(payments):
    result = judged(payments, {"payments-01.json": SAMPLES["payments-01.json"][:-40]})
    assert result.issued("code") == [("MALFORMED",)]
    assert result.chunks == {"save_payments": [], "save_totals": []}


def test_each_document_is_its_own_unit_and_falls_alone_when_a_table_refuses_it(payments):
    with verdict_of(payments, events_of(payments, SAMPLES)) as verdict:
        assert [(unit.ordinal, unit.scope) for unit in verdict.units] == [
            (0, "document"),
            (1, "document"),
        ]
        verdict = refused(verdict, 0, [(2, "The amount is too high.")])
        assert (verdict.accepted, verdict.rejected, verdict.is_rejected) == (2, 7, False)
        letters = next(verdict.dead_letters()).select(
            "_cxl_dlq_error_category", "_cxl_dlq_trigger_id"
        )
        assert letters.rows() == [("document_rejected", "B-0-2")] * 2 + [("table_refused", None)]
        verdict = refused(verdict, 1, [(None, "A deferred check failed.")])
        assert verdict.is_rejected
        assert pl.concat(verdict.dead_letters()).height == verdict.rejected == 9


MONTHLY = """
nodes:
- type: source
  name: odd
  config: &month
    type: json
    glob: odd-*.json
    options: {record_path: records}
    envelope: {sections: {head: {extract: {json_pointer: /head}, fields: {month: int}}}}
    schema: [{name: sku, type: string}, {name: n, type: int}]
- type: source
  name: even
  config:
    type: json
    glob: even-*.json
    options: {record_path: records}
    envelope: {sections: {head: {extract: {json_pointer: /head}, fields: {month: int}}}}
    schema: [{name: n, type: int}, {name: sku, type: string}]
- type: source
  name: prices
  config: {type: csv, glob: prices.csv, schema: [{name: sku, type: string}, {name: each, type: int}]}
- {type: merge, name: all, inputs: [odd, even]}
- type: combine
  name: priced
  input: {sale: all, price: prices}
  config: {where: sale.sku == price.sku, cxl: emit n = sale.n * price.each}
- {type: aggregate, name: direct, input: odd, config: &sum {cxl: "emit month = $doc.head.month\\nemit total = sum(n)"}}
- {type: aggregate, name: merged, input: all, config: *sum}
- {type: aggregate, name: combined, input: priced, config: *sum}
- {type: sink, name: a, input: direct, config: {store: a, key: month}}
- {type: sink, name: b, input: merged, config: {store: b, key: month}}
- {type: sink, name: c, input: combined, config: {store: c, key: month}}
"""  # noqa: E501


def test_twelve_files_give_twelve_roll_ups_also_through_a_merge_and_after_a_combine():
    months = range(1, 13)
    files = {
        f"{'odd' if month % 2 else 'even'}-{month}.json": json.dumps(
            {"records": [{"sku": "x", "n": month}, {"sku": "y", "n": 1}], "head": {"month": month}}
        )
        for month in months
    }
    result = judged(compiled(MONTHLY), {**files, "prices.csv": "sku,each\nx,10\ny,3\n"})
    assert result.rows("a") == [(month, month + 1) for month in months if month % 2]
    assert result.rows("b") == [(month, month + 1) for month in months]
    assert result.rows("c") == [(month, month * 10 + 3) for month in months]


def test_a_document_without_records_still_has_its_global_roll_up():
    result = judged(compiled(MONTHLY), {"odd-1.json": '{"head": {"month": 1}, "records": []}'})
    assert result.rows("a") == result.rows("b") == result.rows("c") == [(1, 0)]


def test_the_dead_letters_of_several_sources_make_one_csv():
    plan = compiled(MONTHLY, CONTINUE)
    odd = '{"head": {"month": 1}, "records": [{"sku": "=x", "n": "two"}]}'
    files = {"odd-1.json": odd, "prices.csv": "sku,each\n=x,ten\n"}
    letters = dead_letter_csv(plan, files)
    assert letters.startswith("sku,n,each,$doc.head.month,_cxl_dlq_id,")
    assert "\n'=x,two,,1,B-0-0," in letters
    edits = edited((0, 0, "n", "2"), (1, 0, "each", "10"))
    assert judged(plan, files, edits).rows("c") == [(1, 20)]


GROUPED = """
nodes:
- type: source
  name: bank
  config:
    type: json
    options: {record_path: /batches/*/entries}
    schema: [{name: id, type: string}, {name: amount, type: int}, {name: day, type: date}]
    envelope:
      sections:
        foot: {extract: {json_pointer: /foot}, fields: {count: int}}
        batch:
          each: {json_pointer: /batches/*}
          fields: {company: string}
          sections:
            end: {extract: {json_pointer: /batches/*/end}, fields: {total: int}}
          controls: [sum(amount) == $doc.end.total]
    controls: [count(*) == $doc.foot.count]
- type: transform
  name: entry
  input: bank
  config: {cxl: "emit id = id\\nemit company = $doc.batch.company\\nemit total = $doc.end.total"}
- type: transform
  name: batch
  input: bank.batch
  config: {cxl: "emit company = company\\nemit total = $doc.end.total"}
- {type: sink, name: entries, input: entry, config: {store: a, key: id}}
- {type: sink, name: batches, input: batch, config: {store: b, key: company}}
"""
BANK_FILE = """{"batches": [
  {"company": "ant", "entries": [
    {"id": "1", "amount": 4, "day": "2026-01-01"},
    {"id": "2", "amount": 6, "day": "2026-01-02"}], "end": {"total": 10}},
  {"company": "bee", "entries": [], "end": {"total": 0}},
  {"company": "cat", "entries": [
    {"id": "3", "amount": 7, "day": "2026-01-03"}], "end": {"total": 7}}
], "foot": {"count": 3}}"""


@pytest.fixture(scope="module")
def grouped():
    return compiled(GROUPED, CONTINUE)


def test_a_record_sees_its_group_and_each_group_gives_a_row(grouped):
    result = judged(grouped, {"bank.json": BANK_FILE})
    assert result.rows("entries") == [("1", "ant", 10), ("2", "ant", 10), ("3", "cat", 7)]
    assert result.rows("batches") == [("ant", 10), ("bee", 0), ("cat", 7)]


def test_dead_letters_stand_for_a_file_that_has_an_empty_group(grouped):
    bank = BANK_FILE.replace('"count": 3', '"count": 9')
    assert judged(grouped, {"bank.json": bank}).lettered("_scope") == [("document",)] * 3


def test_groups_are_found_again_when_they_are_spread_over_the_spool(grouped, monkeypatch):
    def batch(index):
        entries = [
            {"id": f"{index}.{n}", "amount": index, "day": "2026-01-01"} for n in range(index % 3)
        ]
        total = index * len(entries)
        return {"company": str(index), "entries": entries, "end": {"total": total}}

    text = json.dumps({"batches": [batch(index) for index in range(60)], "foot": {"count": 60}})
    in_memory = judged(grouped, {"bank.json": text})
    assert in_memory.rows("entries")[-1] == ("59.1", "59", 118)
    monkeypatch.setattr(spool, "MEMORY_BYTES", 0)
    monkeypatch.setattr(spool, "SLAB_BYTES", 1500)
    assert judged(grouped, {"bank.json": text}) == in_memory
    altered = judged(grouped, {"bank.json": text.replace('"total": 118', '"total": 9')})
    assert [issue["message"][-24:] for issue in altered.issues] == ["declared 9, counted 118."]


@pytest.mark.parametrize(("declared", "status"), [(0, "accepted"), (3, "rejected")])
def test_a_document_without_records_is_checked_too(grouped, declared, status):
    text = json.dumps({"batches": [], "foot": {"count": declared}})
    assert judged(grouped, {"bank.json": text}).statuses == [status]


def test_lineage_leads_from_records_and_groups_to_their_lines(grouped):
    with verdict_of(grouped, events_of(grouped, {"bank.json": BANK_FILE})) as verdict:
        (unit,) = verdict.units
        rows = [row[-1] for sink in grouped.sinks for row in next(unit.chunks(sink)).load().rows()]
        assert [line_of(verdict.lines(), row) for row in rows] == [3, 4, 7, 2, 5, 6]


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ('"amount": 7', '"amount": 8', 6, "does not hold for this 'batch': declared 7, counted 8."),
        ('"total": 0', '"total": 1', 5, "does not hold for this 'batch': declared 1, counted 0."),
        ('"count": 3', '"count": 4', None, "does not hold: declared 4, counted 3."),
        (', "foot": {"count": 3}', "", None, "does not hold: declared nothing, counted 3."),
        (
            '"amount": 7',
            '"amount": "x"',
            None,
            "because 'amount' could not be read in every record.",
        ),
        ('7, "day": "2026', '9, "day": "x', 6, "for this 'batch': declared 7, counted 9."),
    ],
)
def test_an_altered_file_is_rejected_whole(grouped, old, new, line, message):
    result = judged(grouped, {"bank.json": BANK_FILE.replace(old, new)})
    assert result.counts == (3, 0, 3)
    assert result.chunks == {"entries": [], "batches": []}
    assert result.issued("code", "line")[-1] == ("CONTROL_FAILED", line)
    assert result.issues[-1]["message"].endswith(message)
    assert (
        sorted(result.lettered("_error_category"))
        == [("control_failed",)] + [("document_rejected",)] * 2
    )


def test_a_dead_lettered_record_still_counts_towards_the_controls(grouped):
    result = judged(grouped, {"bank.json": BANK_FILE.replace("2026-01-02", "soon")})
    assert result.counts == (3, 2, 1)
    assert result.lettered("day", "$doc.batch.company", "_trigger_id") == [("soon", "ant", None)]


def test_an_edited_record_counts_towards_its_files_totals():
    text = (PAYMENTS / "pipelines/payments.yaml").read_text().replace(": document", ": record")
    plan = compiled(text, stores=dict.fromkeys(["payment", "region_total"]))
    whole = SAMPLES["payments-01.json"]
    files = {"payments-1.json": whole.replace(b'"p2"', b"null")}
    (field,) = judged(plan, files).issued("field")[0]
    result = judged(plan, files, edited((0, 1, field, "p2")))
    assert result.chunks == judged(plan, {"payments-1.json": whole}).chunks


def test_a_group_that_cannot_be_stored_rejects_its_document(grouped):
    result = judged(grouped, {"bank.json": BANK_FILE.replace('"company": "bee",', "")})
    assert result.counts == (3, 0, 3)
    assert result.issued("row", "line", "field", "code") == [(None, 5, "company", "REQUIRED")]
