"""Input far past each limit is refused by name, in a process whose memory and CPU are capped."""

import gzip
import os
import re
import resource
import subprocess
import sys
import zipfile

import pytest

from tests.accounts import Accounts
from tests.fleet import CALL_LOG, ROOT, clean_environment

CAPS = {resource.RLIMIT_DATA: 1_500_000_000, resource.RLIMIT_CPU: 60}
MOST_RESIDENT_MB = 400
MEGABYTE = 1_000_000


def validate(package, file, **env):
    """What it printed, and its peak resident megabytes."""
    command = [sys.executable, "-m", "loadbay", "validate", package, file, "--max-issues=3"]
    # A process inherits its parent's peak, so it is started from a small one.
    watcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stderr=subprocess.STDOUT);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    done = subprocess.run(
        [sys.executable, "-c", watcher, *command],
        env=clean_environment() | {"POLARS_MAX_THREADS": "2"} | env,
        preexec_fn=lambda: [resource.setrlimit(kind, (cap, cap)) for kind, cap in CAPS.items()],
        capture_output=True,
        text=True,
    )
    printed, _, kilobytes = done.stdout.rstrip().rpartition("\n")
    return printed, int(kilobytes) / 1000


def repeated(path, head, unit, megabytes):
    """Members of a gzip file may simply follow one another."""
    megabyte = gzip.compress(unit * (MEGABYTE // len(unit)))
    path.write_bytes(gzip.compress(head) + megabyte * megabytes)
    return path


ISA = b"ISA*00*          *00*          *ZZ*A              *ZZ*B              *260914*0930*^*00501*"
ISA += b"000000001*0*P*:~GS*IN*A*B*20260914*0930*1*X*005010~ST*810*1~"


@pytest.mark.parametrize(
    ("format_name", "head", "unit", "megabytes", "limit"),
    [
        ("csv", b"id,state\n1,", b"x", 2000, "RECORD_BYTES"),
        ("csv", b'id,state\n1,"', b"x\n", 2000, "RECORD_BYTES"),
        ("csv", b"id,state\n1,", b"x", 5, "CELL_BYTES"),
        ("csv", b"id,state", b",x", 10, "COLUMNS"),
        ("csv", b"id,state\n", b"1," + b"x" * 997 + b"\n", 2000, "INFLATED_BYTES"),
        ("json", b'[{"id": 1, "state": "', b"x", 2000, "RECORD_BYTES"),
        ("json", b'[{"id": 1, "state": ', b"[", 2000, "(NESTING_DEPTH|RECORD_BYTES)"),
        ("jsonl", b'{"id": 1, "state": "', b"x", 2000, "RECORD_BYTES"),
        ("xml", b"<rows><row><id>1</id><state>", b"x", 2000, "(CELL|RECORD)_BYTES"),
        ("xml", b"<rows><row>", b"<a>", 2000, "NESTING_DEPTH"),
        ("x12", ISA + b"NTE*", b"x", 2000, "RECORD_BYTES"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file(tmp_path, format_name, head, unit, megabytes, limit):
    package = ROOT / "examples/x12"
    if format_name != "x12":
        package = Accounts(None, tmp_path, source={"type": format_name}).write()
    file = repeated(tmp_path / f"file.{format_name}.gz", head, unit, megabytes)

    printed, resident_mb = validate(package, file, LOADBAY_MAX_INFLATED_BYTES="300000000")

    assert re.search(f"LOADBAY_MAX_{limit}", printed), printed
    assert resident_mb < MOST_RESIDENT_MB


def test_the_files_in_a_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "many.zip", "w") as archive:
        for number in range(20_000):
            archive.writestr(f"{number}.csv", "id,state\n")

    printed, resident_mb = validate(Accounts(None, tmp_path).write(), tmp_path / "many.zip")

    assert "LOADBAY_MAX_FILES" in printed
    assert resident_mb < MOST_RESIDENT_MB


def through(tmp_path, node):
    accounts = Accounts(None, tmp_path, more_stores=[{"name": "other"}])
    sink = {
        "type": "sink",
        "name": "out",
        "input": "node",
        "config": {"store": "other", "key": "id"},
    }
    accounts.nodes = [node | {"name": "node"}, sink]
    return accounts.write()


def test_the_depth_of_an_expression(tmp_path):
    cxl = "emit id = " + "(1 + " * 20_000 + "id" + ")" * 20_000
    package = through(tmp_path, {"type": "transform", "input": "rows", "config": {"cxl": cxl}})

    printed, resident_mb = validate(package, os.devnull)

    assert "LOADBAY_MAX_EXPRESSION_DEPTH" in printed
    assert resident_mb < MOST_RESIDENT_MB


def test_the_rows_out_of_a_join(tmp_path):
    config = {"where": "a.state == b.state", "match": "all", "cxl": "emit id = a.id + b.id"}
    node = {"type": "combine", "input": {"a": "rows", "b": "rows"}, "config": config}
    file = repeated(tmp_path / "same.csv.gz", b"id,state\n", b"1,same\n", 1)

    printed, resident_mb = validate(through(tmp_path, node), file)

    assert "LOADBAY_MAX_JOIN_ROWS" in printed
    assert resident_mb < MOST_RESIDENT_MB


def test_a_file_with_every_cell_bad_takes_no_more_memory_than_a_good_one(tmp_path):
    header, good = (CALL_LOG / "sample/call-logs.csv").read_bytes().splitlines(keepends=True)[:2]
    bad = b",".join([b"x" * 17] * 9) + b"\n"

    printed, good_mb = validate(CALL_LOG, repeated(tmp_path / "good.csv.gz", header, good, 60))
    issues, bad_mb = validate(CALL_LOG, repeated(tmp_path / "bad.csv.gz", header, bad, 60))

    assert "more not shown" in issues
    assert "more not shown" not in printed
    assert bad_mb < good_mb * 1.25  # The allocator's own variation is about that.
