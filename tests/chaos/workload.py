"""Overlapping uploads in every write mode, and every way in which the result is not the model's."""

import csv
import io
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from random import Random

from tests import accounts as files
from tests.accounts import AUDIT, TABLE, Accounts
from tests.chaos.live import LiveTable
from tests.chaos.model import BAD_CELL, REFUSED, Expected, expect
from tests.fleet import CDR_KEY

CHUNK_ROWS = 250
KEYS, SIZES = 4_000, (1, 5, 40, 40, 600, 2_500)
WIDE_ROWS, WIDE_BYTES = 300, 8_000  # Such a file is several messages long.
SLOW_SECONDS = 6


class Workload:
    def __init__(self, fleet, seed):
        self.fleet, self._seed, folder = fleet, seed, fleet.home / "packages"
        self.channels = deploy_channels(fleet, folder)
        self._live = LiveTable(fleet, folder, seed)
        self._uploads = {accounts.name: {} for accounts in self.channels}

    @property
    def batch_ids(self):
        return [batch for sent in (*self._uploads.values(), self._live.sent) for batch in sent]

    @contextmanager
    def running(self, *more_workers):
        """A worker is a function that returns when the event that it is given has been set."""
        workers = [*self._live.workers, *more_workers]
        for number, accounts in enumerate(self.channels * 2):
            workers.append(partial(self._send_until, accounts, Random(f"{self._seed}/{number}")))
        stopping = threading.Event()
        with ThreadPoolExecutor(len(workers)) as threads:
            working = [threads.submit(work, stopping) for work in workers]
            try:
                yield working
            finally:
                stopping.set()
        for work in working:
            work.result()

    def send_slowly(self, intake):
        name, rows = self.channels[0].name, files.numbered(SLOW_SECONDS * 10, "slow")

        def lines():
            for line in files.csv(rows).splitlines(keepends=True):
                time.sleep(0.1)
                yield line

        self._uploads[name][self.fleet.send(name, lines, intake)] = rows

    def differences(self):
        for accounts in self.channels:
            yield from compare(accounts, self._uploads[accounts.name])
        yield from self._live.compare()

    def _send_until(self, accounts, random, stopping):
        own = []
        while not stopping.wait(random.uniform(0.1, 2)):
            rows = random_rows(random, is_checked=AUDIT in accounts.migrations)
            own.append(self.fleet.send(accounts.name, files.csv(rows)))
            self._uploads[accounts.name][own[-1]] = rows
            self.fleet.keep_pace(own, stopping)


def deploy_channels(fleet, folder):
    """One for each way to commit: in parallel, in parallel but in turn, whole, and by record."""
    plain = Accounts(fleet, folder, migrations=[TABLE])
    skipping = Accounts(fleet, folder, migrations=[TABLE], sink={"unchanged": "skip"})
    atomic = Accounts(fleet, folder).with_check()
    tolerant = Accounts(fleet, folder, strategy="continue").with_check()
    for accounts in (atomic, tolerant):
        accounts.migrations.append(AUDIT)
    for accounts in (plain, skipping, atomic, tolerant):
        accounts.channel, accounts.store = {"timeout-seconds": 0.5, "repeats": "load"}, fleet.store
        accounts.deploy()
    return [plain, skipping, atomic, tolerant]


def random_rows(random, is_checked):
    tag = random.getrandbits(32)
    if random.random() < 0.02:
        state = f"{tag}-{'x' * WIDE_BYTES}"
        return [(random.randrange(KEYS), state) for _ in range(WIDE_ROWS)]
    size = random.choice(SIZES)
    draw = random.choice([random.choices, random.sample])  # With repeated keys, or without.
    rows = [(key, f"{tag}-{row}") for row, key in enumerate(draw(range(KEYS), k=size))]
    if random.random() < 0.2:
        rows[random.randrange(size)] = (BAD_CELL, "new")
    if random.random() < 0.2 and is_checked:
        # A row that a later one replaces is never offered to the table, so this key is unique.
        rows[random.randrange(size)] = (KEYS + tag, REFUSED)
    return rows


def compare(accounts, uploads):
    fleet, name = accounts.fleet, accounts.name
    table, outcomes = expect(uploads, accounts.strategy == "continue")
    for batch_id, expected in outcomes.items():
        if (found := outcome_of(fleet, batch_id)) != expected:
            yield f"batch {batch_id}: {found}, but expected {expected}"
    sealed = """
        SELECT id::text FROM loadbay.batches
        WHERE channel = $1 AND seal IS NOT NULL AND NOT is_preview"""
    if strays := {row[0] for row in fleet.control_query(sealed, name)} - set(uploads):
        yield f"{len(strays)} batches that nobody was told of"
    stored = fleet.query(f"SELECT id, state, _batch_id::text, _row FROM {name}")
    if wrong := {(key, tuple(rest)) for key, *rest in stored} ^ set(table.items()):
        yield f"{len({key for key, _ in wrong})} lost or stale rows, such as {min(wrong)!s:.200}"
    repeats = f"SELECT count(*) - count(DISTINCT written) FROM {name}_audit"
    if AUDIT in accounts.migrations and (doubled := fleet.query(repeats)[0][0]):
        yield f"{doubled} rows were written twice"


def outcome_of(fleet, batch_id):
    batch = fleet.wait(batch_id, seconds=100)
    counts, rows = batch["counts"], []
    assert counts["read"] == counts["accepted"] + counts["rejected"], batch
    assert counts["entries"] == counts["written"] + counts["superseded"] + counts["deadLettered"]
    if batch["deadLetterCount"]:
        headers = {"X-Api-Key": CDR_KEY, "Accept": "text/csv"}
        letters = fleet.request("GET", f"/batches/{batch_id}/dead-letters", None, headers).text
        rows = [int(it["_cxl_dlq_source_row"]) for it in csv.DictReader(io.StringIO(letters))]
    totals = (counts[name] for name in ("read", "accepted", "entries", "deadLettered"))
    return Expected(batch["error"] or batch["status"], *totals, rows)
