import json
import subprocess
import sys

import pytest

from tests.fleet import CALL_LOG, EXAMPLES
from tests.packages.editing import edited, loadbay

GOOD, BAD = (CALL_LOG / "sample" / f"call-logs{end}.csv" for end in ("", "-with-a-bad-row"))


@pytest.mark.parametrize(
    "package", [CALL_LOG, CALL_LOG / "schemas/cdr", EXAMPLES / "call-log-bpmn"]
)
def test_the_verdict_is_that_of_an_upload(package):
    good, bad = loadbay("validate", package, GOOD), loadbay("validate", package, BAD, "--json")
    verdict = json.loads(bad.stdout)
    assert (good.exit_code, good.stdout) == (0, "Accepted: 4 records.\n")
    assert (bad.exit_code, verdict["rowsAccepted"], verdict["issueCount"]) == (1, 0, 3)
    assert [(issue["line"], issue["path"]) for issue in verdict["issues"]] == [
        (3, "value[1].msisdn"),
        (4, "value[2].startTime"),
        (5, "value[3].direction"),
    ]


def test_max_issues_cuts_the_list_and_not_the_count():
    heading, issue, *rest = loadbay(
        "validate", CALL_LOG, BAD, "--max-issues", 1
    ).stdout.splitlines()
    assert heading.split() == ["Line", "Field", "Code", "Message"]
    assert issue.split()[:3] == ["3", "msisdn", "PATTERN_MISMATCH"]
    assert rest == [
        "2 more not shown.",
        "Rejected: 3 issues in 5 records. Nothing would be loaded.",
    ]


def test_records_are_json_lines_and_nothing_else():
    records = list(
        map(json.loads, loadbay("validate", CALL_LOG, GOOD, "--records").stdout.splitlines())
    )
    shown = ("startTime", "durationSec", "chargeAmount", "rateCode")
    assert len(records) == 4
    assert [records[2][name] for name in shown] == ["2026-09-06T10:02:19Z", 930, "0.0000", None]


def test_sources_find_their_files_and_controls_are_checked(monkeypatch):
    monkeypatch.chdir(EXAMPLES / "payments" / "sample")
    done = loadbay("validate", "..")
    assert done.exit_code == 0
    assert "payments-04-bad-total.json" in done.stdout
    assert done.stdout.endswith("Partly accepted: 5 of 9 records, with 2 issues.\n")


def test_a_cell_is_neither_markup_nor_an_escape(tmp_path):
    path = tmp_path / "calls.csv"
    path.write_text(GOOD.read_text().replace("received", "[red]:smile:\x1b[2J\x9b\u202e", 1))
    shown = loadbay("validate", CALL_LOG, path).stdout
    assert r"[red]:smile:\x1b[2J\x9b\u202e" in shown
    assert shown.replace("\n", "").isprintable()


def test_one_of_several_channels_must_be_named(tmp_path):
    edits = [
        ("channels.yaml", None, "  - {name: drop, transport: file, folder: in, codec: 'urn:cdr'}"),
        ("pipelines/cdr-load.yaml", "channel: cdr-upload", "channel: [cdr-upload, drop]"),
    ]
    package = edited(tmp_path, "call-log", edits)
    unnamed = loadbay("validate", package, GOOD)
    assert unnamed.exit_code == 2
    assert unnamed.stderr == "Name a channel with --channel: cdr-upload, drop.\n"
    assert loadbay("validate", package, GOOD, "--channel", "drop").exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["lint", CALL_LOG], 0),
        (["lint", CALL_LOG / "sample"], 1),
        (["lint", GOOD], 1),
        (["lint", CALL_LOG / "absent"], 2),
        (["validate", CALL_LOG, CALL_LOG / "absent.csv"], 2),
        (["validate", CALL_LOG], 2),
    ],
)
def test_exit_statuses(arguments, status):
    assert loadbay(*arguments).exit_code == status


def test_a_csv_file_does_not_wait_for_the_libraries_of_other_formats():
    arguments = ["validate", CALL_LOG, CALL_LOG / "sample/call-logs.csv"]
    command = [sys.executable, "-X", "importtime", "-m", "loadbay", *arguments]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "polars.io" in imported and "pyarrow.lib" not in imported


def test_help_imports_nothing_heavy():
    heavy = {"polars", "pydantic", "rich", "lxml", "aiohttp", "asyncpg"}
    probe = f"import sys, loadbay.cli.main; print(sys.modules.keys() & {heavy})"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "set()\n"
