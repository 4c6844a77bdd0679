"""Times Loadbay beside the alternatives, and prints the tables of docs/performance.md."""

import argparse
import random
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import bulk, console, exchange, live_tables, service, shapes, sheets
from benchmarks.bench import Bench
from benchmarks.files import Files
from benchmarks.packages import KEYS
from benchmarks.results import HEAD
from tests.fleet import Fleet

CASES = {
    case.__name__: case
    for case in (
        *(bulk.new_keys, bulk.shuffled_keys, bulk.existing_keys),
        *(shapes.keys, shapes.tables, shapes.without_lineage),
        *(bulk.structured, sheets.parquet, sheets.workbook, bulk.validation),
        *(exchange.pickups, exchange.encrypted_gigabyte),
        *(live_tables.unchanged, live_tables.snapshot, live_tables.tenfold_snapshot),
        live_tables.tenfold_modes,
        *(live_tables.lookups, live_tables.preview, live_tables.history, live_tables.undo),
        *(service.small_files, service.tenfold, service.gigabytes, service.more_loaders),
        *(
            shapes.odd_files,
            shapes.large_sample,
            console.console,
            bulk.interfaces,
            shapes.start_up,
            service.cpu,
        ),
    )
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("cases", nargs="*", help=f"Some of: {', '.join(CASES)}.")
parser.add_argument("--rows", type=int, default=1_000_000)
parser.add_argument("--rounds", type=int, default=5)
parser.add_argument("--seed", type=int, default=random.randrange(1000), help="New on every run.")
options = parser.parse_args()
chosen = [CASES[name] for name in options.cases or CASES]

with TemporaryDirectory() as folder, Fleet(Path(folder, "home"), env=KEYS) as fleet:
    bench = Bench(fleet, Files(Path(folder), options.rows, options.seed), options.rounds)
    warm_up = bench.http("calls", bench.files.earlier)
    for _ in range(2):
        warm_up.load(warm_up.file)
    ((version,),) = fleet.query("SHOW server_version")
    print(f"{options.rows:,} rows, seed {options.seed}, PostgreSQL {version}\n\n{HEAD}")
    for case in chosen:
        for line in case(bench):
            print(line, flush=True)
