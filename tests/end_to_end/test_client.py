"""The Python client, and the commands that are built on it."""

import io
import json
import os
import pty
import subprocess
import sys
from datetime import date
from pathlib import Path

import polars as pl
import pytest

from loadbay import ApiError, Client, Unreachable
from tests.accounts import counts, csv
from tests.fleet import CDR_KEY, clean_environment

ROWS = [(1, "new"), (2, "café")]


@pytest.fixture
def client(fleet):
    return Client(fleet.url, CDR_KEY)


def command(accounts, *arguments, **options):
    return subprocess.run(
        [sys.executable, "-m", "loadbay", *map(str, arguments)],
        env=clean_environment() | accounts.fleet.env,
        capture_output=True,
        **options,
    )


def test_paths_open_files_and_frames_make_one_batch(accounts, client, tmp_path):
    (tmp_path / "a.csv").write_bytes(csv([(1, "path")]))
    frame = pl.DataFrame({"id": [4], "state": ["frame"]})
    files = io.BytesIO(csv([(2, "bytes")])), io.StringIO(csv([(3, "téxt")]).decode()), frame

    batch = client.upload(accounts.deploy().name, str(tmp_path / "a.csv"), *files)

    assert (batch.status, batch.counts, batch.issues()) == ("loaded", counts(4), [])
    assert accounts.rows() == [(1, "path"), (2, "bytes"), (3, "téxt"), (4, "frame")]
    found = client.batches(accounts.name, file="A.CSV", since=date(2020, 1, 1))
    assert [each.id for each in found] == [batch.id]


def test_a_rejected_file_is_a_batch_whose_issues_can_be_corrected(accounts, client):
    rows = [(f"x{key}", "new") for key in range(1500)]

    batch = client.upload(accounts.deploy().name, io.BytesIO(csv(rows)))

    edits = (
        {"row": issue["row"], "field": issue["field"], "value": issue["value"][1:]}
        for issue in batch.issues()
    )
    assert (batch.status, batch.correct(edits).counts) == ("rejected", counts(1500))
    batch.download(downloaded := io.BytesIO())
    assert downloaded.getvalue() == csv(rows)
    with Path("/dev/full").open("wb", 0) as full, pytest.raises(OSError, match="No space"):
        batch.download(full)


def test_its_errors(client, fleet):
    with pytest.raises(ApiError, match="valid key") as refusal:
        Client(fleet.url, "wrong").upload("cdr-upload", io.BytesIO(b"x"))
    with pytest.raises(Unreachable):
        Client("http://127.0.0.1:1", CDR_KEY).batch("any")
    with pytest.raises(FileNotFoundError):
        client.upload("cdr-upload", "missing.csv")
    assert refusal.value.status == 401


def test_importing_it_needs_only_the_standard_library():
    script = (
        "import sys; before = set(sys.modules); from loadbay import Client;"
        "new = {name.partition('.')[0] for name in sys.modules.keys() - before};"
        "print(*new - sys.stdlib_module_names)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "loadbay\n"


@pytest.mark.parametrize("name", ["upload", "run", "validate"])
def test_standard_input_and_strict(accounts, name):
    accounts.strategy = "continue"
    target = accounts.deploy().name if name == "upload" else accounts.write()
    body = csv([*ROWS, ("x", "new")])

    lenient, strict = (
        command(accounts, name, target, "-", *more, input=body) for more in ([], ["--strict"])
    )

    assert (lenient.returncode, strict.returncode) == (0, 1)
    assert b"WRONG_TYPE" in strict.stdout


@pytest.mark.parametrize("name", ["upload", "run"])
def test_a_preview_is_a_table_of_differences(accounts, name):
    accounts.deploy().load(ROWS)
    target = accounts.name if name == "upload" else accounts.write()

    done = command(accounts, name, target, "-", "--preview", input=csv([(2, "paid"), (3, "new")]))

    lines = [line.split() for line in done.stdout.decode().splitlines()]
    assert (done.returncode, lines[0][-1], accounts.rows()) == (0, "previewed", ROWS)
    assert sorted(line[1:2] + line[3:] for line in lines[-2:]) == [
        ["id=2", "state", "café", "paid"],
        ["id=3", "state=new"],
    ]


def test_undo_asks_first_on_a_terminal(accounts, tmp_path):
    accounts.store = {"history": True}
    batch_id = accounts.deploy().load(ROWS)["batchId"]

    def answering(answer):
        ours, theirs = pty.openpty()
        os.write(ours, answer)
        return command(accounts, "undo", batch_id, stdin=theirs)

    declined = answering(b"n\n")

    assert (declined.returncode, b"id=1" in declined.stdout, accounts.rows()) == (1, True, ROWS)
    assert len(json.loads(command(accounts, "changes", batch_id, "--json").stdout)) == 2
    agreed = answering(b"y\n")
    assert (agreed.returncode, accounts.rows()) == (0, [])
    assert agreed.stdout.endswith(b": 2 inserted, all taken back\n")
    command(accounts, "download", batch_id, "--out", tmp_path / "sent.csv")
    assert (tmp_path / "sent.csv").read_bytes() == csv(ROWS)
