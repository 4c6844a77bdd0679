"""What each node and each error setting does with good and bad records."""

from datetime import UTC, datetime
from decimal import Decimal

import polars as pl
import pytest

from loadbay.pipeline.execute import entries, flow
from loadbay.pipeline.reports import to_csv, to_json_lines
from loadbay.sources.source import bare_codec
from tests.pipeline.support import (
    CONTINUE,
    EXAMPLES,
    compiled,
    events_of,
    judged,
    refused,
    summary,
    verdict_of,
)


def source(name="src", settings=""):
    schema = "[{name: id, type: string, optional: true}, {name: n, type: int}]"
    return (
        f"- {{type: source, name: {name}, config: {{type: csv, schema: {schema}, {settings}}}}}\n"
    )


def node(type, name, input, config):
    return f"- {{type: {type}, name: {name}, input: {input}, config: {{{config}}}}}\n"


def sink(input, name="a", settings="key: id"):
    return node("sink", name, input, f"store: {name}, {settings}")


def cxl(*statements):
    return 'cxl: "' + "\\n".join(statements) + '"'


def plan_of(*nodes, strategy=CONTINUE, **options):
    return compiled("nodes:\n" + "".join(nodes), strategy, **options)


def csv(*rows):
    return "id,n\n" + "".join(f"{row}\n" for row in rows)


INVERSE = node("transform", "t", "src", cxl("emit id = id", "emit rest = 12 % n"))
TOTAL = node("aggregate", "g", "src", cxl("emit id = $source.file", "emit total = sum(n)"))


def test_under_fail_fast_one_record_rejects_every_document_and_all_faults_are_listed():
    plan = plan_of(source(), INVERSE, sink("t"), strategy="")
    result = judged(plan, {"1.csv": csv("a,1"), "2.csv": csv("b,0", "c,x", ",3", "d,4")})
    assert (result.counts, result.statuses) == ((5, 0, 5), ["rejected", "rejected"])
    assert result.issued("row", "line", "code") == [
        (0, 2, "DIVISION_BY_ZERO"),
        (1, 3, "WRONG_TYPE"),
        (2, 4, "REQUIRED"),
    ]
    assert result.rows("a") == []


def test_a_record_that_fails_in_one_branch_reaches_no_sink_and_no_aggregate():
    plan = plan_of(source(), sink("src", "b"), TOTAL, sink("g", "c"), INVERSE, sink("t"))
    result = judged(plan, csv("a,5", "b,0", ",100", "c,7"))
    assert (result.counts, result.statuses) == ((4, 2, 2), ["accepted-with-errors"])
    assert result.rows("a") == [("a", 2), ("c", 5)]
    assert result.rows("b") == [("a", 5), ("c", 7)]
    assert result.rows("c") == [("file.csv", 12)]
    assert result.lettered("n", "_source_row", "_stage") == [("0", "1", "t"), ("100", "2", "b")]


def test_a_file_of_which_no_record_is_good_gives_no_roll_up():
    plan = plan_of(source(), TOTAL, sink("g"))
    result = judged(plan, {"1.csv": csv("a,x", "b,y"), "2.csv": csv("c,1")})
    assert result.statuses == ["rejected", "accepted"]
    assert result.rows("a") == [("2.csv", 1)]
    assert result.lettered("_error_category") == [("wrong_type",)] * 2


@pytest.mark.parametrize(
    ("most", "accepted"), [("0", 0), ("1", 0), ("2", 2), ("49%", 0), ("50%", 2), ("0.75", 2)]
)
def test_max_rejected_rejects_a_document_that_is_mostly_bad(most, accepted):
    plan = plan_of(source(settings=f"max_rejected: {most}"), sink("src"))
    result = judged(plan, csv("a,1", "b,x", "c,y", "d,4"))
    assert len(result.rows("a")) == result.counts[1] == accepted
    assert (result.issues[-1]["code"] == "TOO_MANY_REJECTED") == (not accepted)


def test_a_share_is_not_passed_by_rounding():
    plan = plan_of(source(settings="max_rejected: 29%"), sink("src"))
    assert judged(plan, csv(*["a,x"] * 29, *["a,1"] * 71)).counts == (100, 71, 29)


def test_a_roll_up_that_cannot_be_stored_fails_the_records_of_its_group():
    by_id = node("aggregate", "g", "src", "group_by: id, " + cxl("emit id = id", "emit n = sum(n)"))
    plan = plan_of(source(), by_id, sink("g"), sink("src", "b", "key: n"))
    result = judged(plan, csv("a,1", ",2", "a,3", ",4"))
    assert result.issued("row", "code") == [(1, "REQUIRED"), (3, "REQUIRED")]
    assert (result.rows("a"), result.rows("b")) == ([("a", 4)], [("a", 1), ("a", 3)])


def test_a_global_total_that_overflows_rejects_its_document():
    result = judged(plan_of(source(), TOTAL, sink("g")), csv(f"a,{2**62}", f"b,{2**62}", "c,1"))
    assert result.counts == (3, 0, 3)
    assert result.issued("row") == [(None,)]


def test_a_route_takes_the_first_true_condition_and_tries_no_later_one():
    conditions = "conditions: {zero: n == 0, even: 12 % n == 0}"
    nodes = source(), sink("r.zero"), sink("r.even", "b")
    route = node("route", "r", "src", f"{conditions}, default: rest")
    result = judged(plan_of(*nodes, route, sink("r.rest", "c")), csv("a,0", "b,4", "c,5"))
    assert [result.rows(name) for name in "abc"] == [[("a", 0)], [("b", 4)], [("c", 5)]]
    result = judged(plan_of(*nodes, node("route", "r", "src", conditions)), csv("a,0", "c,5"))
    assert result.issued("row", "code") == [(1, "NO_ROUTE")]


def test_a_merge_widens_decimals_and_keeps_a_records_entries_for_one_key_in_one_chunk():
    tenth = node("transform", "t", "src", cxl("emit id = id", "emit v = n * 0.1"))
    small = node("transform", "u", "src", cxl("emit v = n * 0.001", "emit id = id"))
    merge = "- {type: merge, name: m, inputs: [t, u]}\n"
    result = judged(
        plan_of(source(), tenth, small, merge, sink("m")), csv("a,1", "b,2"), chunk_rows=1
    )
    assert result.chunks["a"] == [
        [("a", Decimal("0.1"), 0), ("a", Decimal("0.001"), 0)],
        [("b", Decimal("0.2"), 1), ("b", Decimal("0.002"), 1)],
    ]


def combining(settings, right=""):
    join = f"where: l.id == r.id, {settings}, " + cxl("emit n = l.n", "emit other = r.n")
    return plan_of(
        source("left", "glob: l*"),
        source("right", f"glob: r*, {right}"),
        node("combine", "j", "{l: left, r: right}", join),
        sink("j", settings="key: n"),
        sink("left", "b", "key: n"),
    )


SIDES = {"l.csv": csv("a,1", "b,2", ",4"), "r.csv": csv("a,10", ",30", "a,20")}


@pytest.mark.parametrize(
    ("settings", "joined", "kept"),
    [
        ("match: first", [(1, 10), (2, None), (4, None)], 3),
        ("match: all", [(1, 10), (1, 20), (2, None), (4, None)], 3),
        ("on_miss: skip", [(1, 10)], 3),
        ("on_miss: error", [(1, 10)], 1),
    ],
)
def test_combine(settings, joined, kept):
    result = judged(combining(settings), SIDES)
    assert result.rows("a") == joined
    assert (len(result.rows("b")), result.counts[2]) == (kept, 3 - kept)


def test_a_rejected_document_matches_nothing():
    files = {"l.csv": csv("a,1"), "r1.csv": csv("a,10", "b,x"), "r2.csv": csv("a,20")}
    assert judged(combining("match: all", "dlq_granularity: document"), files).rows("a") == [
        (1, 20)
    ]


def test_a_join_past_its_limit_rejects_the_documents_of_its_first_input():
    plan, files = combining("match: all"), {"l.csv": csv(*["a,1"] * 3), "r.csv": csv(*["a,2"] * 4)}
    assert len(judged(plan, files, max_join_rows=12).rows("a")) == 12
    result = judged(plan, files, max_join_rows=11)
    assert result.statuses == ["rejected", "accepted"]
    assert result.issued("code", "message") == [
        ("LIMIT_EXCEEDED", "The join gives more rows than the limit of 11 (LOADBAY_MAX_JOIN_ROWS).")
    ]


def test_a_record_can_be_combined_with_its_own_documents_total_and_a_third_input():
    where = "where: g.id == $source.file and again.id == own.id"
    join = f"{where}, " + cxl("emit id = own.id", "emit rest = g.total - again.n")
    combine = node("combine", "j", "{own: src, g: g, again: src}", join)
    plan = plan_of(source(), TOTAL, combine, sink("j", settings="key: id, on_duplicate: reject"))
    result = judged(plan, {"1.csv": csv("a,1", "b,2"), "2.csv": csv("a,4", "c,8")})
    assert result.rows("a") == [("a", 2), ("b", 1), ("c", 0)]


def test_a_chain_of_failures_is_followed_up_to_a_limit(monkeypatch):
    join = "where: own.n - 1 == parent.n, on_miss: error, " + cxl("emit id = own.id")
    plan = plan_of(source(), node("combine", "j", "{own: src, parent: src}", join), sink("j"))
    chain = csv("a,1", "b,2", "c,3")
    assert judged(plan, chain).issued("code") == [("NO_MATCH",)] * 3
    monkeypatch.setattr(flow, "MAX_ROUNDS", 2)
    assert judged(plan, chain).issued("code")[-1] == ("LIMIT_EXCEEDED",)


UNIQUE = sink("src", settings="key: id, on_duplicate: reject")


def test_a_repeated_key_fails_the_later_record_in_any_document():
    result = judged(
        plan_of(source(), UNIQUE), {"1.csv": csv("a,1", "b,2"), "2.csv": csv("c,3", "b,4")}
    )
    assert result.rows("a") == [("a", 1), ("b", 2), ("c", 3)]
    assert result.issued("document", "row", "message") == [
        ("2.csv", 1, "The key 'b' is repeated: it was first in row 1 of 1.csv.")
    ]


def test_a_rejected_document_holds_no_key():
    plan = plan_of(source(settings="dlq_granularity: document"), UNIQUE)
    result = judged(plan, {"1.csv": csv("a,1", "b,2", "b,3"), "2.csv": csv("a,4")})
    assert result.rows("a") == [("a", 4)]


def test_a_send_gives_chunks_like_a_sink_and_facts_are_readable():
    facts = "emit id = $batch.id + $batch.channel + $source.name", "emit row = $source.row"
    plan = plan_of(
        source(),
        node("transform", "t", "src", cxl(*facts)),
        node("sink", "out", "t", "topic: rows"),
    )
    assert plan.sends["out"].topic == "rows"
    assert judged(plan, csv("a,1", "b,2")).rows("out") == [("Btestsrc", 0), ("Btestsrc", 1)]


def test_a_bare_codec_gives_the_columns_that_the_pipeline_reads_as_text():
    kept = node("transform", "kept", "src", cxl("filter n != '0'"))
    typed = node("transform", "t", "kept", cxl("let key = id.upper()", "emit id = key"))
    plan = plan_of("- {type: source, name: src}\n", kept, typed, sink("t"), codec=bare_codec("csv"))
    assert judged(plan, csv("a,007", "b,0")).rows("a") == [("A",)]


def test_a_pipeline_can_name_its_reply():
    heading = "pipeline: {name: p, channel: c, reply: {template: r.hbs, continue: true}}\n"
    template = '{"batch": "{{batchId}}", "first": "{{payload.value.[0].id}}"}'
    plan = plan_of(source(), sink("src"), strategy=heading, files={"templates/r.hbs": template})
    with verdict_of(plan, events_of(plan, csv("a,1", "b,2"))) as verdict:
        assert verdict.reply.body == '{"batch": "B", "first": "a"}'
    assert not plan.reply_waits


def test_a_refused_entry_is_dead_lettered_and_its_record_stays_accepted():
    plan = plan_of(source(), sink("src"))
    with verdict_of(plan, events_of(plan, csv("a,1", "b,x", "c,3", "d,4"))) as verdict:
        verdict = refused(verdict, 0, [(3, "Too high.")])
        verdict = refused(verdict, 0, [(0, "Too low.")])
        result = summary(plan, verdict)
    assert result.counts == (4, 3, 1)
    assert result.issued("line", "code") == [
        (2, "TABLE_REFUSED"),
        (3, "WRONG_TYPE"),
        (5, "TABLE_REFUSED"),
    ]
    assert result.lettered("id", "_stage") == [("a", "store"), ("b", "src"), ("d", "store")]


def test_without_entries_the_verdict_is_the_same():
    plan, file = plan_of(source(), UNIQUE), csv("a,1", "a,2", "b,x")
    result = judged(plan, file, keep_entries=False)
    assert (result.rows("a"), result.issues) == ([], judged(plan, file).issues)


def test_chunks_are_cut_by_rows_and_by_bytes(monkeypatch):
    plan = plan_of(source(), sink("src"))
    small = judged(plan, csv(*["a,1"] * 7), chunk_rows=3)
    assert list(map(len, small.chunks["a"])) == [3, 3, 1]
    monkeypatch.setattr(entries, "CHUNK_BYTES", 1000)
    large = judged(plan, csv(*[f"{'a' * 464},1"] * 4, f"{'a' * 1999},1", "a,1"), chunk_rows=100)
    assert list(map(len, large.chunks["a"])) == [2, 2, 1, 1]


def test_a_report_has_no_cell_that_a_spreadsheet_would_run():
    cells = ["=1+1", "+1", "-1", "@a", "\tb", "\rc", "'d", "e=f", None]
    written = to_csv(pl.DataFrame({"text": cells, "row": -1}), header=False).decode()
    assert (
        written == "'=1+1,-1\n'+1,-1\n'-1,-1\n'@a,-1\n'\tb,-1\n\"'\rc\",-1\n''d,-1\ne=f,-1\n,-1\n"
    )


def test_json_lines_keep_every_value_exact():
    frame = pl.DataFrame(
        {
            "amount": [Decimal("12345678901234567.89")],
            "at": [datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC)],
            "ratio": [float("inf")],
            "n": [7],
            "$row": [0],
        }
    )
    assert to_json_lines(frame) == (
        b'{"amount":"12345678901234567.89","at":"2026-01-02T03:04:05Z","ratio":"INF","n":7}\n'
    )


def test_the_manuals_first_pipeline_works():
    page = (EXAMPLES.parent / "docs/reference/pipelines.md").read_text()
    plan = compiled(
        page.split("```")[1].removeprefix("yaml"), stores={"order_line": None, "total": None}
    )
    result = judged(plan, "id,region,amount\n1,north,1.50\n2,north,2.25\n")
    assert result.rows("save_totals") == [("file.csv", "north", Decimal("3.75"))]


@pytest.mark.parametrize("inputs", ["row: rows, total: totals", "total: totals, row: rows"])
def test_a_record_is_joined_with_the_totals_of_its_own_document(inputs):
    text = """
    nodes:
    - type: source
      name: rows
      config: {type: csv, schema: [{name: region, type: string}, {name: n, type: int}]}
    - type: aggregate
      name: totals
      input: rows
      config: {group_by: region, cxl: "emit region = region; emit n = sum(n); filter sum(n) > 0"}
    - type: combine
      name: shares
      input: {%s}
      config:
        where: row.region == total.region
        match: all
        on_miss: error
        cxl: emit n = row.n; emit total = total.n
    - {type: sink, name: out, input: shares, config: {store: a, key: n}}
    """
    files = {"1.csv": "region,n\nx,1\nx,2\n", "2.csv": "region,n\nx,7\n", "3.csv": "region,n\nx,0"}
    result = judged(compiled(text % inputs, CONTINUE), files)
    assert result.rows("out") == [(1, 3), (2, 3), (7, 7)]
    missed = [("No record of 'total' matches 'x'.",)] if inputs.startswith("row") else []
    assert result.issued("message") == missed
