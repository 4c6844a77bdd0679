"""A correction is edits over the stored upload, given as JSON or as a CSV of dead letters."""

import csv
import gzip
import io
import json
from uuid import uuid4

import pytest

from loadbay.control.database import QUERIES
from tests.accounts import Accounts, counts, with_sums
from tests.forms import form

ROWS = [(1, "open"), ("two", "open"), ("three", "open")]
SUMMED = {
    "type": "json",
    "options": {"record_path": "rows"},
    "envelope": {
        "sections": {"end": {"extract": {"json_pointer": "/end"}, "fields": {"total": "int"}}}
    },
    "controls": ["sum(id) == $doc.end.total"],
}


@pytest.fixture
def loaded(accounts):
    accounts.strategy, accounts.source = "continue", {"controls": ["count(*) == 3"]}
    return accounts.deploy().load(ROWS)


def cell(row, value, field="id"):
    return {"row": row, "field": field, "value": value}


def listed(accounts, batch, what):
    return accounts.fleet.request("GET", f"/batches/{batch['batchId']}/{what}").json()["items"]


def as_csv(*letters):
    text = io.StringIO()
    writer = csv.DictWriter(text, letters[0])
    writer.writeheader()
    writer.writerows(letters)
    return text.getvalue().encode()


def refusal(answer):
    assert answer.status == 400, answer.text
    [issue] = answer.json()["issues"]
    assert issue["code"] == "BAD_DEAD_LETTERS"
    return issue["message"]


def keys(accounts):
    return [key for key, _ in accounts.rows()]


def test_a_rejected_file_is_mended_step_by_step_and_keeps_its_place(accounts):
    rejected = accounts.deploy().load(ROWS)
    accounts.load([(2, "newer")])

    half = accounts.corrected(rejected, cell(1, "2"))
    whole = accounts.corrected(half, {"document": "upload", "row": 2, "drop": True})

    assert [issue["row"] for issue in listed(accounts, half, "issues")] == [2]
    assert (whole["corrects"], whole["counts"]) == (half["batchId"], counts(2, superseded=1))
    assert accounts.fleet.wait(rejected["batchId"])["correctedBy"] == whole["batchId"]
    assert accounts.rows() == [(1, "open"), (2, "newer")]
    stamps = accounts.fleet.query(f"SELECT _batch_id::text FROM {accounts.name} WHERE id = 1")
    assert stamps[0][0] == rejected["batchId"]
    [edit] = listed(accounts, half, "edits")
    assert edit == cell(1, "2") | {
        "document": "upload",
        "line": 3,
        "old": "two",
        "drop": False,
        "at": half["createdAt"],
    }


def test_only_what_was_not_stored_is_edited_or_written(accounts, loaded):
    accounts.fleet.query(f"UPDATE {accounts.name} SET state = 'edited by the application'")

    first = accounts.corrected(loaded, cell(1, 2))

    assert (first["status"], first["counts"]["written"]) == ("loaded-with-errors", 1)
    assert accounts.rows() == [(1, "edited by the application"), (2, "open")]
    for edit, reason in [
        (cell(0, "9"), "Row 0 of 'upload' is not a dead letter"),
        (cell(1, "9"), "Row 1 of 'upload' is not a dead letter"),
        (cell(3, "9"), "has no row 3"),
        (cell(2, "9", "di"), "has no field 'di'"),
        (cell(2, "9") | {"document": "other"}, "no one document"),
        ({"row": 2}, "needs a row, and either"),
    ]:
        answer = accounts.correct(loaded, edit)
        assert (answer.status, reason in answer.json()["detail"]) == (400, True), answer.text
    assert accounts.corrected(loaded, cell(2, "3"))["status"] == "loaded"
    assert accounts.correct(loaded, cell(2, "4")).status == 409
    assert len(accounts.batches()) == 3


def test_controls_see_the_corrected_whole(accounts, loaded):
    dropped = accounts.corrected(loaded, cell(1, "2"), {"row": 2, "drop": True})

    assert (dropped["status"], keys(accounts)) == ("rejected", [1])
    assert accounts.corrected(dropped, cell(2, "3"))["status"] == "loaded"
    assert keys(accounts) == [1, 2, 3]


def test_a_line_of_totals_is_checked_against_the_edited_amounts(accounts):
    schema = [{"name": "state", "type": "string"}, {"name": "day", "type": "date"}]
    accounts.source = {"schema": [*schema, {"name": "id", "type": "int"}]}
    rejected = accounts.deploy().load(b"state,day,id\na,2027-01-01,1\nb,2027-01-01,x\nTotal,,3\n")

    wrong, right = (accounts.corrected(rejected, cell(1, value)) for value in ("5", "2"))

    assert (wrong["status"], right["status"], keys(accounts)) == ("rejected", "loaded", [1, 2])


def test_roll_ups_are_worked_out_again_and_a_replay_takes_its_corrections_along(accounts):
    totals, fleet = with_sums(accounts), accounts.fleet
    loaded = accounts.load(ROWS)

    correction = accounts.corrected(loaded, cell(1, "2"), cell(2, "3"))

    assert totals() == [6]
    assert fleet.request("POST", f"/batches/{correction['batchId']}/replay").status == 409
    fleet.request("POST", f"/batches/{loaded['batchId']}/replay")
    assert fleet.wait(loaded["batchId"])["status"] == "loaded"
    assert totals() == [6]


def test_a_roll_up_is_lowered_when_its_last_record_is_dropped(accounts):
    totals = with_sums(accounts)
    loaded = accounts.load([(1, "open"), (2, "open"), (500, "open")])

    accounts.corrected(loaded, {"row": 2, "drop": True})

    assert totals() == [3]


@pytest.mark.parametrize("edit", [{"row": 1, "drop": True}, cell(1, "open", "state")])
def test_a_correction_that_would_leave_an_empty_group_is_refused(accounts, edit):
    totals = with_sums(accounts)
    loaded = accounts.load([(1, "open"), (500, "shut")])

    refused = accounts.corrected(loaded, edit)

    [issue] = listed(accounts, refused, "issues")
    assert (refused["status"], issue["code"], totals()) == ("rejected", "ROW_LEFT_BEHIND", [1, 500])
    assert issue["message"].startswith(
        f"The store '{accounts.name}_sums' has a row that was made from row 1 of "
    )
    [cause] = listed(accounts, refused, "causes")
    assert cause["advice"].startswith("A stored total would be left without its rows.")
    family = accounts.fleet.request("GET", f"/batches/{refused['batchId']}/corrections").json()
    assert family["mend"] == loaded["batchId"]
    mended = accounts.corrected(loaded, cell(1, "5"), cell(1, "shut", "state"))
    assert (mended["status"], totals(), keys(accounts)) == ("loaded", [1, 5], [1, 5])


def test_a_correction_that_would_give_a_roll_up_another_key_needs_overwrite(accounts):
    totals = with_sums(accounts, key="last", more="emit last = max(id)")
    loaded = accounts.load([(1, "open"), ("two", "open")])

    assert accounts.corrected(loaded, cell(1, "2"))["status"] == "rejected"
    assert totals() == [1]
    assert accounts.corrected(loaded, cell(1, "2"), overwrite=True)["status"] == "loaded"
    assert totals() == [1, 3]


def test_a_record_that_one_of_two_tables_refused_keeps_its_key_in_the_other(accounts):
    sink = {"store": f"{accounts.name}_copy", "key": ["id"]}
    accounts.strategy, accounts.more_stores = "continue", [{"name": sink["store"]}]
    accounts.nodes = [{"type": "sink", "name": "copy", "input": "rows", "config": sink}]
    accounts.deploy().fleet.query(f"ALTER TABLE {accounts.name} ADD CHECK (state <> 'odd')")
    loaded = accounts.load([(1, "open"), (2, "odd")])

    moved = accounts.corrected(loaded, cell(1, "3"), cell(1, "open", "state"))
    kept = accounts.corrected(loaded, cell(1, "2"))

    assert (moved["status"], kept["status"], keys(accounts)) == ("rejected", "loaded", [1, 2])


def test_edits_are_not_laid_on_rows_that_a_deployment_has_moved(accounts):
    fleet, body = accounts.deploy().fleet, b"id,state\n1,a\nx,b\n3,c\n4,d\n"
    mended, waiting = accounts.load(body), accounts.load(body + b"5,e\n")
    assert accounts.corrected(mended, cell(1, "2"))["status"] == "loaded"
    accounts.source = {"options": {"skip_last": 1}}
    accounts.deploy()

    fleet.request("POST", f"/batches/{mended['batchId']}/replay")

    for moved in (fleet.wait(mended["batchId"]), accounts.corrected(waiting, cell(1, "2"))):
        assert moved["status"] == "rejected"
        assert "BAD_CORRECTION" in [issue["code"] for issue in listed(accounts, moved, "issues")]


def test_a_correction_that_broke_a_control_does_not_block_the_letters(accounts, loaded):
    two, three = listed(accounts, loaded, "dead-letters")
    assert accounts.corrected(loaded, {"row": 2, "drop": True})["status"] == "rejected"

    accounts.load(as_csv(two | {"id": "2"}, three | {"id": "3"}))

    assert keys(accounts) == [1, 2, 3]


def test_an_upload_is_kept_while_its_correction_has_failed(accounts, loaded):
    fleet, correction = accounts.fleet, accounts.corrected(loaded, cell(1, "2"))
    ids = loaded["batchId"], correction["batchId"]
    fleet.query("UPDATE loadbay.batches SET state = 'failed' WHERE id = $1", ids[1])
    old = "UPDATE loadbay.batches SET finished_at = now() - interval '3000 days' WHERE id = $1"
    fleet.query(old, ids[0])

    fleet.query(QUERIES["expire_batches"], 2999)

    fleet.request("POST", f"/batches/{ids[1]}/retry")
    assert fleet.wait(ids[1])["counts"] == correction["counts"]
    assert not fleet.wait(ids[0])["expired"]


def test_a_corrected_record_does_not_outrank_a_later_one_on_a_table_without_lineage(accounts):
    accounts.fleet.query(f"CREATE TABLE {accounts.name} (id bigint PRIMARY KEY, state text)")
    accounts.strategy = "continue"
    loaded = accounts.deploy().load([(1, "first"), ("x", "second"), ("y", "second"), (2, "third")])

    accounts.corrected(loaded, cell(1, "1"), cell(2, "2"))

    assert accounts.rows() == [(1, "second"), (2, "third")]


def test_after_a_later_batch_on_a_table_that_takes_turns_it_needs_overwrite(accounts):
    accounts.strategy, accounts.sink = "continue", {"unchanged": "skip"}
    loaded, later = accounts.deploy().load(ROWS), accounts.load([(9, "open")])

    refused = accounts.correct(loaded, cell(1, "2"))

    assert (refused.status, later["batchId"] in refused.json()["detail"]) == (409, True)
    accounts.corrected(loaded, cell(1, "2"), overwrite=True)
    assert keys(accounts) == [1, 2, 9]


def test_a_preview_of_a_correction_leaves_no_edit_behind(accounts, loaded):
    preview = accounts.corrected(loaded, cell(1, "2"), cell(2, "3"), preview=True)

    assert (preview["status"], preview["counts"]["inserted"], keys(accounts)) == (
        "previewed",
        2,
        [1],
    )
    accounts.corrected(loaded, cell(1, "2"))
    assert keys(accounts) == [1, 2]


def test_a_malformed_line_is_mended_only_once_its_text_is_replaced(accounts):
    accounts.strategy = "continue"
    loaded = accounts.deploy().load(b"id,state\n1,open\n2,one,too many\n3,open\n")

    assert accounts.corrected(loaded, cell(1, "one", "state"))["status"] == "loaded-with-errors"
    assert accounts.corrected(loaded, cell(1, "2"))["status"] == "loaded"
    assert accounts.rows()[1] == (2, "one")


def test_each_dead_letter_loads_once_in_whatever_portions(accounts, loaded):
    two, three = listed(accounts, loaded, "dead-letters")

    corrected = accounts.load(as_csv(two | {"id": "2"}))
    twice = accounts.upload(as_csv(two | {"id": "22"}, three | {"id": "3"}))
    accounts.fleet.wait(
        accounts.upload(gzip.compress(as_csv(three | {"id": "3"}))).json()["batchId"]
    )

    assert corrected["corrects"] == loaded["batchId"]
    assert [(it["old"], it["value"]) for it in listed(accounts, corrected, "edits")] == [
        ("two", "2")
    ]
    assert "Row 1 of 'upload' is not a dead letter" in refusal(twice)
    assert keys(accounts) == [1, 2, 3]


def test_the_letters_of_a_whole_document_give_its_rows_and_its_envelope(accounts):
    accounts.strategy, accounts.source = "continue", SUMMED
    rows = [{"id": key, "state": "open"} for key in (1, 2, 4)]
    body = json.dumps({"rows": rows, "end": {"total": 9}}).encode()
    rejected = accounts.deploy().upload(body, "application/json").json()
    one, two, _ = listed(accounts, rejected, "dead-letters")
    total = {"$doc.end.total": "3"}

    assert "disagree" in refusal(accounts.upload(as_csv(one, two | total)))
    assert accounts.load(as_csv(two | total, one | total))["status"] == "loaded"
    assert keys(accounts) == [1, 2]


@pytest.mark.parametrize("strategy", ["continue", "fail_fast"])
def test_made_up_ids_switch_no_control_off(accounts, strategy):
    accounts.strategy, accounts.source = strategy, {"controls": ["count(*) == 3"]}
    made_up = {"id": 9, "state": "x", "_cxl_dlq_id": f"{uuid4()}-0-0", "_cxl_dlq_scope": "record"}

    assert "not a dead letter" in refusal(accounts.deploy().upload(as_csv(made_up)))
    assert accounts.rows() == []


def test_nothing_in_the_csv_switches_a_control_off(accounts, loaded):
    letters = listed(accounts, accounts.load([(4, "open"), (5, "open")]), "dead-letters")

    answer = accounts.upload(as_csv(*(each | {"_cxl_dlq_scope": "record"} for each in letters)))

    assert [issue["code"] for issue in answer.json()["issues"]] == ["CONTROL_FAILED"]
    assert keys(accounts) == [1]


def test_a_csv_that_is_no_set_of_edits_is_refused_with_what_to_do(accounts, loaded):
    two, three = listed(accounts, loaded, "dead-letters")
    [other, _] = listed(accounts, accounts.load([(1, "a"), ("b", "b"), ("c", "c")]), "dead-letters")
    for letters, reason in [
        ([two | {"_cxl_dlq_id": f"{loaded['batchId']}-0-0"}], "not a dead letter of this channel"),
        ([two | {"_cxl_dlq_id": two["_cxl_dlq_id"].upper()}], "not a dead letter of this channel"),
        ([two | {"_cxl_dlq_id": "x"}], "Leave it as it was"),
        ([two, three | {"_cxl_dlq_id": ""}], "Send new records in a file of their own"),
        ([two, two], "more than once"),
        ([two, other], "several batches"),
        ([{"id": "2", "_cxl_dlq_id": two["_cxl_dlq_id"]}], "no column for 'state'"),
    ]:
        assert reason in refusal(accounts.upload(as_csv(*letters)))
    mixed = form({"letters.csv": as_csv(two), "new.csv": b"id,state\n7,open\n"})
    assert "by themselves" in refusal(accounts.upload(*mixed))


def test_the_letters_of_a_file_that_was_cut_off_do_not_load_in_its_place(accounts):
    accounts.strategy, accounts.source = (
        "continue",
        {"type": "jsonl", "dlq_granularity": "document"},
    )
    cut = gzip.compress(b"".join(b'{"id": %d, "state": "open"}\n' % n for n in range(400_000)))[
        :-99
    ]
    rejected = accounts.deploy().upload(cut, "application/x-ndjson").json()

    [letter, *_] = listed(accounts, rejected, "dead-letters")

    assert "not read whole" in refusal(accounts.upload(as_csv(letter)))
    assert accounts.corrected(rejected)["status"] == "rejected"


def test_one_partner_cannot_correct_anothers_batch(accounts, loaded, tmp_path):
    other = Accounts(accounts.fleet, tmp_path, strategy="continue").deploy()
    two, _ = listed(accounts, loaded, "dead-letters")

    assert "not a dead letter" in refusal(other.upload(as_csv(two | {"id": "2"})))


def test_the_commands_without_a_fleet_say_where_dead_letters_go(accounts, loaded):
    file = accounts.folder / "letters.csv"
    file.write_bytes(b"id,state\n1,open\nx,open\ny,open\n")
    by_command = json.loads(accounts.fleet.cli("run", accounts.write(), file, "--json").stdout)
    two, _ = listed(accounts, by_command, "dead-letters")
    file.write_bytes(as_csv(two | {"id": "2"}))

    assert "came by `loadbay run`" in refusal(accounts.upload(file.read_bytes()))
    done = accounts.fleet.cli("validate", accounts.write(), file)
    assert (done.returncode, "send them to its channel" in done.stdout) == (1, True)
