"""What an upload may look like, and how it is answered."""

import gzip
import io
import socket
import zipfile
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from loadbay.formats.unpacking import zstd
from tests.accounts import Accounts, counts, csv, numbered
from tests.fleet import CDR_KEY
from tests.forms import form

ROWS = [(1, "new"), (2, "café")]


@pytest.fixture(scope="module")
def deployed(fleet, tmp_path_factory):
    return Accounts(fleet, tmp_path_factory.mktemp("packages")).deploy()


@pytest.fixture
def accounts(deployed):
    deployed.fleet.query(f"TRUNCATE {deployed.name}")
    return deployed


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("body", "content_type", "encoding"),
    [
        (gzip.compress(csv(ROWS)), "text/csv", "gzip"),
        (zstd.compress(csv(ROWS)), "text/csv", "zstd"),
        (csv(ROWS), "application/x-www-form-urlencoded", None),
        (csv(ROWS), None, None),
        (csv(ROWS).decode().encode("latin-1"), 'Text/CSV; charset="ISO-8859-1"', None),
        (zipped({"a.csv": csv(ROWS[:1]), "b.csv": csv(ROWS[1:])}), "application/zip", None),
        (*form({"a.csv": csv(ROWS[:1]), "b.csv": csv(ROWS[1:])}), None),
    ],
    ids=["gzip", "zstd", "curl's default", "no type", "charset", "zip", "form"],
)
def test_each_wrapping_gives_the_same_rows(accounts, body, content_type, encoding):
    answer = accounts.upload(body, content_type, Content_Encoding=encoding)

    assert accounts.fleet.wait(answer.json()["batchId"])["counts"] == counts(2)
    assert accounts.rows() == ROWS


def test_the_later_file_of_a_batch_wins(accounts):
    large = csv(numbered(200_000, "first"))

    batch = accounts.upload(*form({"a.csv": large, "b.csv": csv([(7, "second")])})).json()

    documents = accounts.fleet.wait(batch["batchId"])["documents"]
    assert [(it["name"], it["read"]) for it in documents] == [("a.csv", 200_000), ("b.csv", 1)]
    assert accounts.rows()[6:9] == [(6, "first"), (7, "second"), (8, "first")]


def test_a_truncated_gzip_body_is_rejected(accounts):
    body = gzip.compress(csv(numbered(5000, "new")))[:-20]

    answer = accounts.upload(body, Content_Encoding="gzip")

    assert (answer.status, answer.json()["issues"][-1]["code"]) == (400, "DAMAGED_ARCHIVE")
    assert accounts.rows() == []


def test_a_truncated_form_is_refused(accounts):
    body, content_type = form({"a.csv": csv(numbered(100, "new"))})

    assert accounts.upload(body[:-100], content_type).status == 400
    assert accounts.rows() == []


@pytest.mark.parametrize(
    ("content_type", "encoding"), [("application/pdf", None), ("text/csv", "br")]
)
def test_what_cannot_be_read_gets_415(accounts, content_type, encoding):
    assert accounts.upload(ROWS, content_type, Content_Encoding=encoding).status == 415


@pytest.mark.parametrize(("key", "first_line"), [("wrong", b"401"), (CDR_KEY, b"100")])
def test_the_key_is_checked_before_the_body_is_invited(accounts, key, first_line):
    address = urlsplit(accounts.fleet.url)
    with socket.create_connection((address.hostname, address.port)) as connection:
        connection.sendall(
            f"POST /channels/{accounts.name} HTTP/1.1\r\nHost: loadbay\r\nX-Api-Key: {key}\r\n"
            "Content-Length: 99\r\nExpect: 100-continue\r\n\r\n".encode()
        )
        assert connection.recv(12) == b"HTTP/1.1 " + first_line


def test_an_answer_lists_a_thousand_issues_and_links_to_the_rest(accounts):
    problem = accounts.upload([("x", "new")] * 60_000).json()

    assert (problem["issueCount"], len(problem["issues"])) == (60_000, 1000)
    page = accounts.fleet.request("GET", f"{problem['issuesUrl']}?cursor=59990&limit=6").json()
    rest = accounts.fleet.request("GET", page["next"]).json()
    assert [issue["row"] for issue in page["items"] + rest["items"]] == list(range(59_990, 60_000))
    assert rest["next"] is None
    headers = {"X-Api-Key": CDR_KEY, "Accept": "text/csv"}
    whole = accounts.fleet.request("GET", problem["issuesUrl"], headers=headers).text.splitlines()
    assert (whole[0], len(whole)) == ("document,row,line,field,path,value,code,message", 60_001)


def test_a_repeated_key_gets_the_first_answer(accounts):
    rows = [(1, "new"), (2, "sent under a key")]
    first = accounts.upload(rows, Idempotency_Key="monday")
    accounts.fleet.wait(first.json()["batchId"])
    accounts.load([(1, "paid")])

    again = accounts.upload(rows, Idempotency_Key="monday")

    assert (again.status, again.body) == (202, first.body)
    assert accounts.rows()[0] == (1, "paid")
    assert accounts.upload([(1, "other")], Idempotency_Key="monday").status == 409


def test_uploads_at_once_with_one_key_are_one_batch(accounts):
    rows = numbered(50_000, "new")

    with ThreadPoolExecutor(6) as threads:
        answers = list(threads.map(lambda _: accounts.upload(rows, Idempotency_Key="k"), range(6)))

    (batch_id,) = {answer.json()["batchId"] for answer in answers}
    assert accounts.fleet.wait(batch_id)["counts"] == counts(50_000)
    writers = accounts.fleet.query(f"SELECT DISTINCT _batch_id::text FROM {accounts.name}")
    assert [row[0] for row in writers] == [batch_id]


def test_many_small_uploads_at_once_all_load(accounts):
    with ThreadPoolExecutor(40) as threads:
        batches = list(threads.map(lambda key: accounts.load([(key, "new")]), range(400)))

    assert [batch["counts"] for batch in batches] == [counts(1)] * 400
    assert accounts.rows() == numbered(400, "new")


def test_a_verdict_slower_than_the_timeout_is_answered_as_validating(fleet, tmp_path):
    hasty = Accounts(fleet, tmp_path, channel={"timeout-seconds": 0.001}).deploy()
    body = gzip.compress(csv(numbered(500_000, "new")), 1)

    answer = hasty.upload(body, Content_Encoding="gzip")

    assert (answer.status, answer.json()["status"]) == (202, "validating")
    assert fleet.wait(answer.json()["batchId"])["counts"] == counts(500_000)


def test_a_stored_row_leads_back_to_its_file_and_line(accounts):
    files = {"a.csv": csv(ROWS), "b.csv": b'id,state\n3,"two\nlines"\n\n4,here\n'}
    batch_id = accounts.upload(*form(files)).json()["batchId"]
    accounts.fleet.wait(batch_id)
    ((row,),) = accounts.fleet.query(f"SELECT _row FROM {accounts.name} WHERE id = 4")

    origin = accounts.fleet.request("GET", f"/batches/{batch_id}/rows/{row}").json()

    assert origin == {"batchId": batch_id, "document": "b.csv", "row": 1, "line": 5}
    assert accounts.fleet.cli("lineage", batch_id, row).stdout == "b.csv:5\n"
    assert accounts.fleet.request("GET", f"/batches/{batch_id}/rows/{row + 1}").status == 404
