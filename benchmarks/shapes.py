"""Files and tables of other shapes than the call log's, and each command by itself."""

import time

from benchmarks.bench import Way
from benchmarks.bulk import against_scripts
from benchmarks.results import slower
from tests.fleet import CALL_LOG


def keys(bench):
    files = bench.files
    yield against_scripts(bench, "A `uuid` key", "by_uuid", files.uuids)
    yield against_scripts(bench, "A key of two columns", "composite", files.csv)


def tables(bench):
    csv = bench.files.csv
    yield against_scripts(bench, "A second index", "indexed", csv)
    yield against_scripts(bench, "Five indexes", "five_indexes", csv)
    yield against_scripts(bench, "Eight partitions", "partitioned", csv)
    yield against_scripts(bench, "A check, so one transaction", "atomic", csv)


def without_lineage(bench):
    csv, earlier = bench.files.csv, bench.files.earlier
    yield against_scripts(bench, "No lineage, new keys", "forgetful", csv)
    yield against_scripts(bench, "No lineage, every row changed", "forgetful", csv, before=earlier)
    yield against_scripts(bench, "No lineage, a serial id and a check", "numbered", csv)


def odd_files(bench):
    """Each has about as many bytes or cells as the call records."""
    files = bench.files
    ways = {
        "CSV": bench.http("calls", files.csv),
        "1,000 files in one zip": bench.http("calls", files.zipped),
        "1,400 columns, as many cells": bench.http("widest", files.widest),
        "Cells of 10 kB, as many bytes": bench.http("prose", files.prose),
    }
    took = bench.race(ways, same_rows=False)
    for case in list(ways)[1:]:
        yield slower(case, took[case], "CSV", took["CSV"])


def large_sample(bench):
    sample, started = bench.files.tenfold, time.perf_counter()
    bench.fleet.cli("init", bench.files.folder / "large", "--from", sample).check_returncode()
    seconds = time.perf_counter() - started
    checking = bench.time_once(bench.command("validate", "calls", sample))
    yield slower("`loadbay init` on 1 GB", seconds, "`validate`", checking)


def start_up(bench):
    """A table of its own: each command on four rows, or with as little to do."""
    fleet, folder, sample = bench.fleet, bench.files.folder, CALL_LOG / "sample/call-logs.csv"
    bench.deploy("calls")
    batch_id = bench.wait(bench.send("calls", sample))["batchId"]
    settings = {"LOADBAY_DATABASE_URL": fleet.database_url}
    commands = {
        "--help": list,
        "explain": lambda: ["E103"],
        "schema": list,
        "lint": lambda: [CALL_LOG],
        "package": lambda: [CALL_LOG, "--out", folder / "archives"],
        "validate": lambda: [CALL_LOG, sample],
        "test": lambda: [CALL_LOG],
        "init": lambda: [folder / f"small-{time.time_ns()}", "--from", sample],
        "run": lambda: [bench.package("calls"), sample, "--repeat"],
        "status": list,
        "deploy": lambda: [bench.package("calls")],
        "upload": lambda: ["calls", sample, "--repeat"],
        "batches": list,
        "download": lambda: [batch_id],
    }

    def way(name, arguments):
        own = settings if name == "run" else None
        return Way(lambda _: fleet.cli(name, *arguments(), env=own).check_returncode(), None)

    took = bench.race({name: way(name, it) for name, it in commands.items()}, same_rows=False)
    yield "\n| Command | Seconds |\n|---|--:|"
    yield from (f"| `loadbay {name}` | {seconds:.2f} |" for name, seconds in took.items())
