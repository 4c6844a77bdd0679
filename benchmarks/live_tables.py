"""Tables that are in use: snapshots, lookups, previews, history and undo.

Two files that differ are loaded by turns, so that no table is filled again between rounds.
"""

import sys
from functools import partial
from itertools import cycle, islice
from statistics import median

from benchmarks.bench import ROW
from benchmarks.files import FIRST_CALLER
from benchmarks.results import row, slower, versus_fastest
from benchmarks.service import peak_memory, restart

CHANGES = ("inserted", "updated", "removed")


def snapshot(bench):
    files, case = bench.files, "A snapshot with 1% changed, 1% new and 1% gone"
    changes = dict.fromkeys(CHANGES, files.rows // 100)
    yield few_changes(bench, case, "snapshot", "snapshot", files.next_day, changes)


def unchanged(bench):
    files, case = bench.files, "1% changed, with `unchanged: skip`"
    changes = {"updated": files.rows // 100}
    yield few_changes(bench, case, "skipping", "changed", files.amended, changes)


def few_changes(bench, case, name, job, file, changes):
    fill(bench, name, bench.files.csv)
    rivals = bench.scripts(file, job)

    def by_script(way, path):
        bench.fleet.query(f"VACUUM ANALYZE {way.table}")
        return bench.clock(way.load, path)[0]

    ways = {name: lambda path: time_changes(bench, name, path, changes)[0]}
    for rival, way in rivals.items():
        bench.fleet.query(f"INSERT INTO {way.table} SELECT {ROW} FROM {name}")
        ways[rival] = partial(by_script, way)
    took = alternate(bench, ways, file, bench.files.csv)
    assert {bench.digest(way.table) for way in rivals.values()} == {bench.digest(name)}
    return versus_fastest(case, took[name], took, rivals, 1.5)


def tenfold_snapshot(bench):
    """The large one is timed once."""
    files = bench.files
    fill(bench, "snapshot", files.csv)
    ways = {"a tenth": lambda path: time_snapshot(bench, path, files.rows)}
    small = alternate(bench, ways, files.next_day, files.csv)["a tenth"]
    fill(bench, "snapshot", files.tenfold)
    restart(bench)
    large = time_snapshot(bench, files.tenfold_next_day, 10 * files.rows)
    bench.fleet.query("TRUNCATE snapshot")
    yield slower("A snapshot of ten times the rows", large, "a tenth of it", small, 12)
    yield peak_memory(bench, "Its largest service, peak resident")


def tenfold_modes(bench):
    """The second changes a hundredth of the rows that the first has inserted."""
    files, query = bench.files, bench.fleet.query
    inserting = bench.http("inserting", files.tenfold)
    updating = bench.http("updating", files.tenfold_amended)
    restart(bench)
    inserting.load(inserting.file)
    yield peak_memory(bench, "Ten times the rows, `mode: insert`: largest service")
    query(f"INSERT INTO updating SELECT {ROW} FROM inserting")
    query("TRUNCATE inserting")
    restart(bench)
    time_changes(bench, "updating", updating.file, {"updated": files.rows // 10})
    query("TRUNCATE updating")
    yield peak_memory(bench, "Ten times the rows, `mode: update`: largest service")


def lookups(bench):
    file, size = bench.files.known_callers, 10 * bench.files.rows
    for statement in (
        f"""CREATE UNLOGGED TABLE subscribers AS
            SELECT ('+' || {FIRST_CALLER} + n)::varchar(20) AS msisdn,
                   ('CELL-' || n % 9000)::varchar(16) AS home_cell
            FROM generate_series(0, {size - 1}) AS n""",
        "ALTER TABLE subscribers ADD PRIMARY KEY (msisdn)",
        "VACUUM ANALYZE subscribers",
    ):
        bench.fleet.query(statement)
    ways = {"with": bench.http("looking_up", file), "without": bench.http("calls", file)}
    took = bench.race(ways, same_rows=False)
    bench.fleet.query("TRUNCATE subscribers")
    added = took["with"] - took["without"]
    figures = f"{took['with']:.2f} s", f"no lookup, {took['without']:.2f} s", f"{added:+.2f} s"
    case = "A lookup for each row, in a table of ten times the rows"
    yield row(case, *figures, "at most +3 s", added <= 3)


def preview(bench):
    file = bench.files.csv
    ways = {"preview": bench.http("whole", file, "previewed"), "load": bench.http("whole", file)}
    took = bench.race(ways, same_rows=False)
    yield slower("A preview, new keys", took["preview"], "`commit: batch`", took["load"], 1)


def history(bench):
    files, changed = bench.files, {"updated": bench.files.rows // 100}
    ways = {}
    for name in ("remembering", "forgetful"):
        fill(bench, name, files.csv)
        ways[name] = lambda path, name=name: time_changes(bench, name, path, changed)[0]
    took = alternate(bench, ways, files.amended, files.csv)
    yield slower("`history`, 1% changed", took["remembering"], "none", took["forgetful"], 1.2)


def undo(bench):
    files, name = bench.files, "remembering"

    def load_and_undo(case, path, changes):
        before, seconds = bench.digest(name), []
        for _ in range(bench.rounds):
            loading, batch = time_changes(bench, name, path, changes)
            seconds.append((bench.clock(take_back, bench, batch)[0], loading))
            assert bench.digest(name) == before, "The undo left another table."
        undoing, loading = map(median, zip(*seconds, strict=True))
        return slower(case, undoing, "its load", loading, 2)

    bench.deploy(name)
    bench.fleet.query(f"TRUNCATE {name}")
    yield load_and_undo("An undo, new keys", files.csv, {"inserted": files.rows})
    fill(bench, name, files.csv)
    yield load_and_undo("An undo, 1% changed", files.amended, {"updated": files.rows // 100})


def take_back(bench, batch):
    answer = bench.fleet.request("POST", f"/batches/{batch['batchId']}/undo")
    assert answer.status in (200, 202), answer.text
    assert bench.wait(batch["batchId"])["status"] == "undone"


def fill(bench, name, path):
    way = bench.http(name, path)
    bench.fleet.query(f"TRUNCATE {name}")
    way.load(path)


def alternate(bench, ways, *paths):
    """Median seconds of each way, which is a function that times its load of a file."""
    seconds = {name: [] for name in ways}
    for path in islice(cycle(paths), bench.rounds):
        for name, time_load in ways.items():
            seconds[name].append(time_load(path))
            print(f"{seconds[name][-1]:7.2f} s  {name}", file=sys.stderr)
    return {name: median(times) for name, times in seconds.items()}


def time_snapshot(bench, path, rows):
    return time_changes(bench, "snapshot", path, dict.fromkeys(CHANGES, rows // 100))[0]


def time_changes(bench, name, path, changes):
    """Gives the seconds and the batch, which must have written these rows and no others."""
    query = bench.fleet.query
    query(f"VACUUM ANALYZE {name}")
    ((before,),) = query("SELECT pg_current_xact_id()::xid::text")
    seconds, batch = bench.clock(bench.http(name, path).load, path)
    assert {it: batch["counts"][it] for it in CHANGES if batch["counts"][it]} == changes, batch
    ((versions,),) = query(f"SELECT count(*) FROM {name} WHERE age(xmin) < age('{before}'::xid)")
    assert versions == changes.get("inserted", 0) + changes.get("updated", 0), versions
    return seconds, batch
