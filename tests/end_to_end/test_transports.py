"""Folders and topics enter by the same capture as HTTP, and a sink can be a topic."""

import json

from tests.accounts import Accounts, counts, csv, eventually, numbered
from tests.topics import administer, consume, produce

ROWS = [(1, "new"), (2, "café")]


def test_http_a_folder_and_a_topic_give_the_same_rows(fleet, kafka_bootstrap, tmp_path):
    drop = tmp_path / "drop"
    by_http = Accounts(fleet, tmp_path).deploy()
    by_folder = Accounts(fleet, tmp_path, channel={"transport": "file", "folder": str(drop)})
    by_topic = Accounts(fleet, tmp_path)
    by_topic.channel = {"transport": "kafka", "topic": by_topic.name}
    by_folder.deploy(), by_topic.deploy()
    eventually(drop.exists)
    eventually(lambda: by_topic.name in administer(kafka_bootstrap, lambda it: it.list_topics()))

    by_http.load(ROWS)
    (drop / "good.csv").write_bytes(csv(ROWS))
    (drop / "bad.csv").write_bytes(csv([("x", "new")]))
    (drop / f"{'帳' * 83}.csv").write_bytes(csv([("y", "new")]))
    (drop / "later.csv.part").write_bytes(csv([(9, "half")]))
    produce(kafka_bootstrap, by_topic.name, csv(ROWS), compression="zstd")

    eventually((drop / "done/good.csv").exists), eventually((drop / "failed/bad.csv").exists)
    eventually(by_topic.rows), eventually(lambda: len(list(drop.glob("failed/*"))) == 4)
    assert by_http.rows() == by_folder.rows() == by_topic.rows() == ROWS
    assert json.loads((drop / "done/good.csv.report.json").read_text())["counts"] == counts(2)
    assert json.loads((drop / "failed/bad.csv.report.json").read_text())["issues"][0]["line"] == 2
    assert (drop / "later.csv.part").exists()
    assert by_folder.upload(ROWS, key=by_folder.fleet.admin_key).status == 404


def test_equal_messages_on_a_topic_are_separate_batches(accounts, kafka_bootstrap):
    accounts.channel = {"transport": "kafka", "topic": accounts.name}
    accounts.deploy()
    eventually(lambda: accounts.name in administer(kafka_bootstrap, lambda it: it.list_topics()))

    for state in "open", "closed", "open":
        produce(kafka_bootstrap, accounts.name, csv([(1, state)]), partition=0)

    eventually(lambda: [batch["status"] for batch in accounts.batches()] == ["loaded"] * 3)
    assert accounts.rows() == [(1, "open")]


def test_each_record_is_sent_after_the_verdict_with_a_stable_id(accounts, kafka_bootstrap):
    send = {"topic": accounts.name, "key": "id"}
    accounts.nodes = [{"type": "sink", "name": "tell", "input": "rows", "config": send}]
    accounts.with_check().deploy()
    accounts.load([(7, "new"), ("x", "bad")]), accounts.load([(8, "new"), (9, "refused")])

    batch = accounts.load(numbered(300, "café"))
    accounts.fleet.request("POST", f"/batches/{batch['batchId']}/replay")

    assert accounts.fleet.wait(batch["batchId"])["counts"] == counts(300, written=600)
    sent = consume(kafka_bootstrap, accounts.name)
    by_id = {dict(record.headers)["loadbay-id"]: record for record in sent}
    assert (len(sent), len(by_id)) == (600, 300)
    values = {record.key: json.loads(record.value) for record in by_id.values()}
    assert values == {b"%d" % key: {"id": key, "state": "café"} for key in range(300)}
