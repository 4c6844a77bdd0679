"""One large file at a time. Each function gives rows of the table."""

import shutil

from benchmarks.results import versus, versus_fastest
from tests.fleet import CALL_LOG

SQL = "`baseline.sql`"


def new_keys(bench):
    files = bench.files
    rivals = bench.scripts(files.csv) | {
        SQL: bench.baseline(files.csv),
        "dlt": bench.dlt(files.csv),
        "lxml per row": bench.lxml(files.csv),
    }
    if shutil.which("pgloader"):
        rivals["pgloader"] = bench.pgloader(files.csv)
    own = {
        "CSV": bench.http("calls", files.csv),
        "BPMN": bench.http("bpmn", files.csv),
        "run": bench.command("run", "calls", files.csv),
    }
    took = bench.race(own | rivals)
    yield versus_fastest("CSV, new keys", took["CSV"], took, rivals, 1.5)
    for rival in sorted(rivals, key=took.get)[1:]:
        yield versus("", took["CSV"], rival, took[rival])
    yield versus("CSV through BPMN", took["BPMN"], "YAML", took["CSV"], 0.91)
    yield versus_fastest("CSV, `loadbay run`", took["run"], took, rivals)


def against_scripts(bench, case, name, file, target=None, before=None):
    rivals = bench.scripts(file, like=name)
    took = bench.race({case: bench.http(name, file)} | rivals, before)
    return versus_fastest(case, took[case], took, rivals, target)


def shuffled_keys(bench):
    yield against_scripts(bench, "CSV, shuffled keys", "calls", bench.files.shuffled, 1.5)


def existing_keys(bench):
    files = bench.files
    yield against_scripts(bench, "Every row changed", "calls", files.csv, 1.3, files.earlier)
    case = "Every other key exists"
    yield against_scripts(bench, case, "calls", files.csv, 1.3, files.every_other)


def structured(bench):
    files = bench.files
    inputs = {"Fixed-width": files.fixed_width, "JSON": files.json, "JSON Lines": files.jsonl}
    for case, file in inputs.items():
        yield against_scripts(bench, case, "calls", file, 1.2)
    bench.baseline(files.csv)  # For its table.
    took = bench.race({"XML": bench.http("calls", files.xml), "lxml": bench.lxml(files.xml)})
    yield versus("XML", took["XML"], "lxml per row", took["lxml"], 3)


def validation(bench):
    csv = bench.files.csv
    ways = {"validate": bench.command("validate", "call-log", csv), "lxml": bench.lxml(csv, False)}
    took = bench.race(ways, same_rows=False)
    yield versus("CSV, `loadbay validate`", took["validate"], "lxml per row", took["lxml"], 10)


def interfaces(bench):
    """A table of its own: every kind of input, by each way in, timed once."""
    files = bench.files
    yield "\n| Input | HTTP | `loadbay run` | `loadbay validate` |\n|---|--:|--:|--:|"
    for case, name, file, status, also in (
        ("Four rows", "calls", CALL_LOG / "sample/call-logs.csv", "loaded", None),
        ("CSV", "calls", files.csv, "loaded", None),
        ("Fixed-width", "calls", files.fixed_width, "loaded", None),
        ("JSON", "calls", files.json, "loaded", None),
        ("JSON Lines", "calls", files.jsonl, "loaded", None),
        ("XML", "calls", files.xml, "loaded", None),
        ("X12 segments", "x12", files.x12, "loaded", None),
        ("EDIFACT segments", "edifact", files.edifact, "loaded", None),
        ("NACHA entries, with controls", "nacha", files.nacha, "loaded", None),
        ("100 columns, a tenth of the rows", "wide", files.wide, "loaded", None),
        ("1% bad rows, dead-lettered", "tolerant", files.some_bad, "loaded-with-errors", None),
        ("Every row bad in every cell", "calls", files.all_bad, "rejected", None),
        ("An aggregate of 9,000 groups", "rolled_up", files.csv, "loaded", None),
        ("A join with 9,000 rows", "joined", files.csv, "loaded", files.cells),
    ):
        exit_status = int(status == "rejected")
        ways = [
            bench.http(name, file, status, also),
            bench.command("run", name, file, exit_status, also),
            bench.command("validate", name, file, exit_status, also),
        ]
        took = map(bench.time_once, ways)
        yield f"| {case} | {' | '.join(f'{seconds:.2f} s' for seconds in took)} |"
