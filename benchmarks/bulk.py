"""One large file at a time. Each function gives rows of the table."""

import shutil

from benchmarks.packages import CHECK, SECOND_INDEX
from benchmarks.results import versus
from tests.fleet import CALL_LOG

SQL = "`baseline.sql`"


def new_keys(bench):
    files = bench.files
    ways = {
        SQL: bench.baseline(files.csv),
        "CSV": bench.http("calls", files.csv),
        "fixed-width": bench.http("calls", files.fixed_width),
        "unchecked": bench.baseline(files.csv, "unchecked_log", checks=False),
        "BPMN": bench.http("bpmn", files.csv),
        "run": bench.command("run", "calls", files.csv),
        "dlt": bench.dlt(files.csv),
        "lxml per row": bench.lxml(files.csv),
    }
    if shutil.which("pgloader"):
        ways["pgloader"] = bench.pgloader(files.csv)
    took = bench.race(ways)
    yield versus("CSV, new keys", took["CSV"], SQL, took[SQL], 2)
    yield versus("", took["CSV"], f"{SQL} without its checks", took["unchecked"])
    for rival, target in {"dlt": 5, "pgloader": None, "lxml per row": None}.items():
        if rival in took:
            yield versus("", took["CSV"], rival, took[rival], target)
    yield versus("Fixed-width, new keys", took["fixed-width"], SQL, took[SQL], 2)
    yield versus("CSV through BPMN", took["BPMN"], "YAML", took["CSV"], 0.91)
    yield versus("CSV, `loadbay run`", took["run"], SQL, took[SQL])


def shuffled_keys(bench):
    files = bench.files
    took = bench.race(
        {
            SQL: bench.baseline(files.shuffled),
            "CSV": bench.http("calls", files.shuffled),
            "Fixed-width": bench.http("calls", files.shuffled_fixed_width),
        }
    )
    for name in ("CSV", "Fixed-width"):
        yield versus(f"{name}, shuffled keys", took[name], SQL, took[SQL], 2)


def existing_keys(bench):
    files = bench.files
    ways = {SQL: bench.baseline(files.csv), "CSV": bench.http("calls", files.csv)}
    took = bench.race(ways, before=files.earlier)
    yield versus("The same keys again", took["CSV"], SQL, took[SQL], 1.7)
    took = bench.race(ways, before=files.every_other)
    yield versus("Every other key exists", took["CSV"], SQL, took[SQL])


def tables(bench):
    cases = {"indexed": ("A second index", SECOND_INDEX, None), "atomic": ("Atomic path", CHECK, 1)}
    for name, (case, ddl, target) in cases.items():
        baseline = bench.baseline(bench.files.csv, f"baseline_{name}", ddl)
        took = bench.race({SQL: baseline, name: bench.http(name, bench.files.csv)})
        yield versus(case, took[name], SQL, took[SQL], target)


def structured(bench):
    files = bench.files
    bench.baseline(files.csv)  # For its table.
    for case, file, name, rival in (
        ("JSON", files.json, "dlt", bench.dlt),
        ("JSON Lines", files.jsonl, "dlt", bench.dlt),
        ("XML", files.xml, "lxml per row", bench.lxml),
    ):
        took = bench.race({case: bench.http("calls", file), name: rival(file)})
        yield versus(case, took[case], name, took[name], 2)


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
