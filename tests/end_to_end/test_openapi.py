"""The API and its description agree."""

import subprocess
import sys
from pathlib import Path

from tests.fleet import CALL_LOG

# The body of an upload is judged by its channel, which no description of the API can know.
SETTINGS = """
[parameters]
"path.id" = "{batch_id}"
"path.name" = "cdr-upload"

[[operations]]
include-operation-id = ["upload", "deploy"]
checks.positive_data_acceptance.expected-statuses = ["2xx", "400", "409", "415"]

# Its only wrong requests are those with a wrong id, which the id above would replace.
[[operations]]
include-operation-id = "getLineage"
checks.negative_data_rejection.enabled = false
"""


def test_schemathesis_finds_no_mismatch(fleet, tmp_path):
    rejected = fleet.upload("cdr-upload", CALL_LOG / "sample/call-logs-with-a-bad-row.csv")
    (tmp_path / "schemathesis.toml").write_text(
        SETTINGS.format(batch_id=rejected.json()["batchId"])
    )
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{fleet.url}/openapi.json"]
    options = [
        "--checks=all",
        "--seed=1",
        "--max-examples=10",
        "--phases=examples,coverage,fuzzing",
    ]

    done = subprocess.run(
        [*command, *options, "--header", f"X-Api-Key: {fleet.admin_key}"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stdout
