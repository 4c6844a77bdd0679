"""The packages that are timed: the examples, and the call-log example with one change each."""

import shutil

from benchmarks.files import WIDE_COLUMNS, WIDEST_COLUMNS
from tests.fleet import CALL_LOG, EXAMPLES

INDEXES = [
    f"CREATE INDEX ON call_log ({columns});"
    for columns in ("subscriber, started_at", "counterparty", "started_at", "cell_site")
]
PARTITIONS = " PARTITION BY HASH (entry_id);" + "".join(
    f"CREATE TABLE call_log_{n} PARTITION OF call_log FOR VALUES WITH (MODULUS 8, REMAINDER {n});"
    for n in range(8)
)
SERIAL_ID = "ALTER TABLE call_log ADD id bigserial PRIMARY KEY;"
CHECK = "ALTER TABLE call_log ADD CHECK (duration_seconds >= 0);"

PIPELINE = "pipelines/cdr-load.yaml"
MIGRATION = "migrations/call_log/V001__call_log.sql"
ROLL_UP = """
pipeline: {name: roll-up, channel: cdr-upload}
nodes:
  - {type: source, name: calls}
  - type: aggregate
    name: by_cell
    input: calls
    config:
      group_by: [cellId]
      cxl: |
        emit cellId = cellId
        emit calls = count(*)
        emit charged = sum(chargeAmount)
  - {type: sink, name: save, input: by_cell, config: {store: call_log, key: [cellId]}}
"""
JOIN = """
  - type: source
    name: cells
    config:
      type: csv
      glob: cells.csv
      schema: [{name: cellId, type: string}, {name: site, type: string}]
  - type: combine
    name: sited
    input: {call: calls, cell: cells}
    config:
      where: call.cellId == cell.cellId
      on_miss: error
      cxl: |
        emit cellId = cell.site
""" + "".join(
    f"        emit {name} = call.{name}\n"
    for name in (
        *("recordId", "msisdn", "peerMsisdn", "startTime"),
        *("durationSec", "direction", "chargeAmount"),
    )
)
LOOKUP = """
  - type: lookup
    name: with_home
    input: calls
    config:
      store: subscribers
      match: {msisdn: msisdn}
      fields: {home_cell: {type: string, max_length: 16}}
"""
SUMMARY = """
    config:
      options: {record_path: calls}
      envelope: {sections: {foot: {extract: {json_pointer: /summary}, fields: {calls: int}}}}
      controls: ["count(*) == $doc.foot.calls"]
"""
KINDS = ("type: int", "type: decimal, scale: 4", "type: string")
COLUMNS = """
pipeline: {{name: wide, channel: cdr-upload}}
nodes:
  - type: source
    name: rows
    config:
      type: csv
      schema: [{{name: id, type: string}}, {}]
  - {{type: sink, name: save, input: rows, config: {{store: call_log, key: [id]}}}}
"""


def _generated(pipeline):
    return {
        PIPELINE: lambda _: pipeline,
        "datastores.yaml": lambda _: "datastores: [{name: call_log}]",
    }


def _of_columns(kinds):
    fields = (f"{{name: c{number}, {kind}}}" for number, kind in enumerate(kinds, 1))
    return _generated(COLUMNS.format(", ".join(fields)))


def _joined(text):
    named = text.replace("name: calls\n", f"name: calls\n    config: {{glob: calls.csv}}{JOIN}")
    return named.replace("    input: calls\n", "    input: sited\n")


def _looking_up(text):
    text = text.replace("input: calls", "input: with_home").replace("= cellId", "= home_cell")
    return text + LOOKUP


def _with(sink=(), store=()):
    """More settings for the sink and the store, each of which ends its file."""
    return {
        PIPELINE: lambda text: text + "".join(f"      {line}\n" for line in sink),
        "datastores.yaml": lambda text: text + "".join(f"    {line}\n" for line in store),
    }


EDITS = {
    "calls": {
        "schemas/cdr/codec-manifest.yaml": lambda text: text.replace(
            "fixed-width]", "fixed-width, json, jsonl, xml]"
        )
    },
    "summed": {
        "schemas/cdr/codec-manifest.yaml": lambda _: "{schemaKind: xsd, formats: [json]}",
        # Every record reads the summary, and so must wait for the end of the file.
        PIPELINE: lambda text: text.replace("name: calls\n", f"name: calls{SUMMARY}").replace(
            "= durationSec", "= if $doc.foot.calls > 0 then durationSec else 0"
        ),
    },
    "bpmn": {},
    "indexed": {MIGRATION: lambda text: text + INDEXES[0]},
    "five_indexes": {MIGRATION: lambda text: text + "".join(INDEXES)},
    "partitioned": {MIGRATION: lambda text: text.rstrip(";\n") + PARTITIONS},
    "composite": {
        MIGRATION: lambda text: (
            text.replace(" PRIMARY KEY", "")
            + "ALTER TABLE call_log ADD PRIMARY KEY (entry_id, started_at);"
        ),
        PIPELINE: lambda text: text.replace("[entryId]", "[entryId, startedAt]"),
    },
    "by_uuid": {
        MIGRATION: lambda text: text.replace("varchar(20) PRIMARY", "uuid PRIMARY"),
        "schemas/cdr/cdr.xsd": lambda text: text.replace("CDR-[0-9]{4,12}", r"[0-9a-f\-]{36}"),
        "schemas/call-log/call-log.xsd": lambda text: text.replace("Text20", "xs:string", 1),
    },
    "atomic": {MIGRATION: lambda text: text + CHECK},
    "tolerant": {PIPELINE: lambda text: text + "error_handling: {strategy: continue}\n"},
    "distant": {
        "datastores.yaml": lambda text: text.replace("sql:", "sql:\n      url-ref: env:DISTANT_URL")
    },
    "joined": {PIPELINE: _joined},
    "snapshot": _with(["mode: replace", "max_removed: 5%"], ["lineage: false"]),
    "inserting": _with(["mode: insert"], ["lineage: false"]),
    "updating": _with(["mode: update"], ["lineage: false"]),
    "skipping": _with(["unchanged: skip"]),
    "forgetful": _with(store=["lineage: false"]),
    "numbered": _with(store=["lineage: false"])
    | {MIGRATION: lambda text: text.replace("PRIMARY KEY", "NOT NULL UNIQUE") + SERIAL_ID + CHECK},
    "remembering": _with(store=["lineage: false", "history: true"]),
    "whole": _with(store=["commit: batch"]),
    "looking_up": {
        PIPELINE: _looking_up,
        "datastores.yaml": lambda text: text + "  - name: subscribers\n",
    },
    "rolled_up": _generated(ROLL_UP),
    "wide": _of_columns(KINDS[n % 3] for n in range(1, WIDE_COLUMNS)),
    "widest": _of_columns("type: int, max: 9999, optional: true" for _ in range(1, WIDEST_COLUMNS)),
    "prose": _of_columns(["type: string"]),
}
TABLES = {"x12": "x12_segment", "edifact": "edifact_segment", "nacha": "ach_entry"}
KEYS = {f"{name.upper()}_API_KEY": "benchmark" for name in TABLES}


def ddl(name):
    return EDITS[name].get(MIGRATION, str)((CALL_LOG / MIGRATION).read_text())


def package(folder, name):
    """Its channel is called `name` too, and so is its table unless `TABLES` says otherwise."""
    if name not in EDITS:
        return EXAMPLES / name
    root = folder / name
    if not root.exists():
        shutil.copytree(EXAMPLES / "call-log-bpmn" if name == "bpmn" else CALL_LOG, root)
        for path, edit in EDITS[name].items():
            (root / path).write_text(edit((root / path).read_text()))
        for path in (*root.glob("**/*.yaml"), *root.glob("**/*.sql"), *root.glob("**/*.bpmn")):
            text = path.read_text().replace("cdr-upload", name).replace("call_log", name)
            path.write_text(text.replace("name: call-log", f"name: {name}"))
        if "structure" in (root / "datastores.yaml").read_text():
            (root / "migrations/call_log").rename(root / "migrations" / name)
    return root
