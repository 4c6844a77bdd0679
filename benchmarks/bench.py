"""A warm fleet, and the ways to do the job that are timed against each other."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import psutil

from benchmarks.packages import TABLES, ddl, package
from tests.fleet import CALL_LOG, ROOT
from tests.forms import form

RIVALS = Path(__file__).with_name("rivals")
RIVALS_PYTHON = ROOT / ".venv/rivals/bin/python"
BASELINE = Path(__file__).with_name("baseline.sql")
ROW = (
    "entry_id, subscriber, counterparty, started_at, duration_seconds, bearing, cell_site, "
    "rated_amount, billable"
)
PGLOADER = """
LOAD CSV FROM '{path}' (
    entry_id, subscriber, counterparty, started_at, duration_seconds, direction, cell_site,
    rated_amount, rate_code)
INTO {url} TARGET TABLE baseline_log TARGET COLUMNS (
    entry_id, subscriber, counterparty, started_at, duration_seconds, cell_site, rated_amount,
    bearing text using (if (string= direction "originated") "outgoing" "incoming"),
    billable boolean using (if (string= direction "originated") "t" "f"))
WITH skip header = 1, fields terminated by ',';
"""


@dataclass
class Way:
    load: Callable[[Path], object]
    file: Path
    table: str | None = None
    is_slow: bool = False  # Timed in fewer rounds.


class Seconds(float):
    """A script's own measure of its time, which leaves its start-up out."""


class Bench:
    def __init__(self, fleet, files, rounds):
        self.fleet, self.files, self.rounds = fleet, files, rounds
        self._deployed = set()

    def race(self, ways, before=None, same_rows=True):
        """Median seconds of each way. They take turns, each on an empty or prepared table."""
        seconds, digests = {name: [] for name in ways}, {}
        for number in range(self.rounds):
            for name, way in ways.items():
                if way.is_slow and number > self.rounds // 2:
                    continue
                seconds[name].append(self._time(way, before))
                if same_rows and number == 0:
                    digests[name] = self.digest(way.table)
                self._empty(way.table)
                print(f"{seconds[name][-1]:7.2f} s  {name}", file=sys.stderr)
        assert len(set(digests.values())) <= 1, f"The tables differ: {digests}"
        return {name: median(times) for name, times in seconds.items()}

    def time_once(self, way):
        seconds = self._time(way, None)
        self._empty(way.table)
        return seconds

    def _time(self, way, before):
        self._empty(way.table)
        if before:
            way.load(before)
            self.fleet.query(f"VACUUM ANALYZE {way.table}")
        return self.clock(way.load, way.file)[0]

    def clock(self, work, *arguments):
        """Gives the seconds and the result. Nothing earlier is still on its way to the disk."""
        self.fleet.query("CHECKPOINT")
        os.sync()
        started = time.perf_counter()
        result = work(*arguments)
        return result if isinstance(result, Seconds) else time.perf_counter() - started, result

    def _empty(self, table):
        if table and self.fleet.query("SELECT to_regclass($1)", table)[0][0]:
            self.fleet.query(f"TRUNCATE {table}")

    def digest(self, table):
        digest = f"SELECT count(*), sum(hashtextextended(({ROW})::text, 0)) FROM {table}"
        return tuple(self.fleet.query(digest)[0])

    def package(self, name):
        return package(self.files.folder, name)

    def deploy(self, name):
        if name not in self._deployed:
            self.fleet.up(self.package(name))
            self._deployed.add(name)

    def send(self, name, path, also=None, preview=False):
        """Gives the batch's id once the upload has been answered."""
        headers = {"X-Api-Key": self.fleet.admin_key}
        target = f"/channels/{name}?{'preview' if preview else 'repeat'}=true"
        if also:
            body, headers["Content-Type"] = form({it.name: it.read_bytes() for it in (path, also)})
        else:
            target += f"&filename={path.name}"
            body, headers["Content-Length"] = _blocks(path), path.stat().st_size
        return self.fleet.request("POST", target, body, headers).json()["batchId"]

    def wait(self, batch_id):
        """The batch, once it is final, however long that takes."""
        while True:
            batch = self.fleet.request("GET", f"/batches/{batch_id}?wait=60").json()
            if batch["status"] not in ("validating", "loading"):
                return batch

    def http(self, name, file, status="loaded", also=None):
        def load(path):
            batch = self.wait(self.send(name, path, also, status == "previewed"))
            assert batch["status"] == status, batch
            return batch

        self.deploy(name)
        return Way(load, file, TABLES.get(name, name))

    def command(self, command, name, file, exit_status=0, also=None):
        """`loadbay run` or `loadbay validate`, start-up included."""

        def load(path):
            settings = {"LOADBAY_DATABASE_URL": self.fleet.database_url}
            more = filter(None, [also, command == "run" and "--repeat"])
            done = self.fleet.cli(command, self.package(name), path, *more, env=settings)
            assert done.returncode == exit_status, done.stdout + done.stderr

        return Way(load, file, TABLES.get(name, name) if command == "run" else None)

    def baseline(self, file):
        self._create(table := "baseline_log", "calls")
        psql = [_psql(self.fleet), self.fleet.database_url, "-q", "-f", BASELINE]

        def load(path):
            with path.open("rb") as calls:
                _run(*psql, stdin=calls)

        return Way(load, file, table)

    def dlt(self, file):
        command = (RIVALS_PYTHON, RIVALS / "dlt_merge.py", self.fleet.database_url)
        return Way(lambda path: _run(*command, path), file, "by_dlt.call_log", is_slow=True)

    def lxml(self, file, loads=True):
        command = (RIVALS_PYTHON, RIVALS / "lxml_rows.py", CALL_LOG / "schemas/cdr/cdr.xsd")
        url, table = ([self.fleet.database_url], "baseline_log") if loads else ([], None)
        return Way(lambda path: _run(*command, path, *url), file, table, is_slow=True)

    def scripts(self, file, job="upsert", like="calls"):
        """DuckDB and polars, by name, as far as each has a way, on a table like this package's."""
        names = {".csv": ["DuckDB", "polars"], ".xlsx": ["polars"]}.get(file.suffix, ["DuckDB"])
        return {
            name: self._script(name.lower(), file, job, like)
            for name in (["DuckDB"] if job == "snapshot" or like == "by_uuid" else names)
        }

    def _script(self, name, file, job, like):
        self._create(table := f"by_{name}", like)
        command = RIVALS_PYTHON, RIVALS / f"{name}_load.py", self.fleet.database_url, table
        return Way(lambda path: Seconds(_run(*command, path, job)), file, table)

    def _create(self, table, like):
        self.fleet.query(f"DROP TABLE IF EXISTS {table}")
        for statement in filter(str.strip, ddl(like).split(";")):
            self.fleet.query(statement.replace("call_log", table))

    def pgloader(self, file):
        def load(path):
            script = self.files.folder / "calls.load"
            script.write_text(PGLOADER.format(path=path, url=self.fleet.database_url))
            _run("pgloader", "--root-dir", f"{self.files.folder}/pgloader/", script)

        return Way(load, file, "baseline_log", is_slow=True)


def _blocks(path):
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            yield block


def _run(*command, stdin=None):
    quiet = os.environ | {"RUNTIME__DLTHUB_TELEMETRY": "false"}
    done = subprocess.run(command, stdin=stdin, env=quiet, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def _psql(fleet):
    """The one beside the running server, which need not be on the path."""
    return Path(psutil.Process(fleet.processes("postgres")[0].pid).exe()).with_name("psql")
