"""The order-sensitive part of the workload: every write mode, on a table that is in use."""

from collections import Counter
from contextlib import suppress
from functools import partial
from random import Random

from loadbay.postgres import DRIVER_ERRORS
from tests.model.inventory import DELETES, PARTS, Inventory, as_csv, wrong_outcomes
from tests.model.serial import Rules

SOFT = {"missing": {"set": {"active": False}}, "max_removed": "100%"}
CHANNELS = {
    "snapshot": Rules({"mode": "replace", "max_removed": "90%"}),
    "partner": Rules({"mode": "replace", "scope": ["part"], "insert_only": ["origin"]} | SOFT),
    "delta": Rules(DELETES | {"absent": "keep"}, is_tolerant=True, on_miss="null_fields"),
    "amend": Rules({"mode": "update"}, ("amount", "label"), is_tolerant=True),
    "add": Rules({"mode": "insert"}, is_tolerant=True),
    "plain": Rules({}),
}
SENDERS, CODES, SIZES = 2, 200, (1, 40, 200, 900)


class LiveTable:
    """It has lineage columns under every other seed."""

    def __init__(self, fleet, folder, seed):
        self.fleet = fleet
        self.inventory = Inventory(CHANNELS, seed % 2 == 0, "check", store=fleet.store)
        self.sent, self.visits = {}, Counter()
        jobs = [*[self._send_until] * SENDERS, self._visit_until]
        self.workers = [partial(job, Random(f"{seed}/live/{n}")) for n, job in enumerate(jobs)]
        self.inventory.install(fleet, folder, **{"timeout-seconds": 0.5})

    def _send_until(self, random, stopping):
        inventory, own = self.inventory, []
        while not stopping.wait(random.uniform(0.5, 5)):
            # Two at once, so that the later and smaller one is often ready first.
            for size in sorted(random.choices(SIZES, k=2), reverse=True):
                channel = random.choice([*CHANNELS, "kinds"])
                file = inventory.random_file(random, channel, size, CODES)
                own.append(self.fleet.send(inventory.channel(channel), as_csv(file)))
                self.sent[own[-1]] = file
            self.fleet.keep_pace(own, stopping)

    def _visit_until(self, random, stopping):
        """The application counts visits in a column of its own."""
        visit = f"""
            UPDATE {self.inventory.name} SET visits = visits + 1
            WHERE (part, code) = ($1, $2) RETURNING id"""
        while not stopping.wait(0.4):
            key = random.choice(PARTS), random.randrange(CODES)
            with suppress(OSError, *DRIVER_ERRORS):
                self.visits.update(row_id for (row_id,) in self.fleet.query(visit, *key))

    def compare(self):
        fleet, inventory = self.fleet, self.inventory
        tables = inventory.empty_tables()
        yield from wrong_outcomes(fleet, inventory, tables, self.sent)
        if wrong := inventory.wrong_rows(fleet.query(inventory.select), tables):
            yield f"{len(wrong)} wrong rows in the live table, such as {wrong[0]}"
        if dict(fleet.query(f"SELECT kind, rank FROM {inventory.name}_kinds")) != tables.ranks:
            yield "the table that is looked up is wrong"
        # A visit may commit and its answer be lost, so a row can have more than were counted.
        stored = fleet.query(f"SELECT id, visits FROM {inventory.name}")
        if lost := sum(visits < self.visits[row_id] for row_id, visits in stored):
            yield f"{lost} rows lost a change that the application made"
