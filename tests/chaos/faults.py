"""What is done to the fleet. A fault returns when its harm has ended, and recovery can begin."""

import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from loadbay.devstack.home import SERVICES
from loadbay.devstack.services import Service
from tests.accounts import eventually
from tests.chaos.fleet import REPLICAS, STUCK_SECONDS

TRAPS = (
    "before-seal",
    "after-seal",
    "while-decoding",
    "while-judging",
    "before-release",
    "while-releasing",
    "before-commit",
    "after-commit",
)
END_SESSIONS = """
SELECT pg_terminate_backend(pid) FROM pg_stat_activity
WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()
"""


class Fault(NamedTuple):
    kind: str  # Times to recover are gathered by this.
    aim: str
    do: Callable  # Is given a `Random`.


class Faults:
    """Several may be under way at once, each in a thread of its own, but no two on one part."""

    def __init__(self, workload):
        self.fleet, self.workload = workload.fleet, workload
        self._claims, self._freed = {}, threading.Condition()
        session_seconds = int(self.fleet.env.get("LOADBAY_KAFKA_SESSION_SECONDS", 6))
        self.pause_seconds = session_seconds + 1

    def deck(self):
        """A seed is all of these, shuffled."""
        for service in SERVICES:
            yield Fault("service killed", service, partial(self._end, REPLICAS[service]))
            yield Fault("service stopped", service, partial(self._stop, REPLICAS[service]))
            yield Fault("service paused", service, partial(self._pause, service))
        for trap in TRAPS:
            yield Fault("service killed at a bad moment", trap, partial(self._trap, trap))
        yield Fault("loader added or removed", "", self._rescale)
        yield Fault("migration deployed", "", self._migrate)
        yield Fault("control sessions ended", "", self._end_sessions)
        yield from self.of_servers()

    def of_servers(self):
        yield Fault("only broker killed", "", partial(self._end, ["kafka"]))
        yield Fault("only PostgreSQL killed", "", partial(self._end, ["postgres"]))

    def roll(self, _random):
        """Restarts every service as Kubernetes does. No try at an upload may fail meanwhile."""
        fleet = self.fleet
        fleet.setbacks.clear()
        for label in (label for labels in REPLICAS.values() for label in labels):
            with ThreadPoolExecutor(1) as thread:
                if is_intake := label in fleet.intakes:
                    slow = thread.submit(self.workload.send_slowly, label)
                    fleet.intakes = [other for other in fleet.intakes if other != label]
                    time.sleep(1)  # For requests that have just been sent its way.
                fleet.kept[label].end(signal.SIGTERM)
                eventually(fleet.kept[label].is_ready, STUCK_SECONDS)
            if is_intake:
                slow.result()
                fleet.intakes = list(REPLICAS["intake"])
        assert not fleet.setbacks, f"uploads failed in a rolling restart: {fleet.setbacks[:3]}"

    def claim(self, random, names):
        """One of these, which is this thread's until `release`."""
        with self._freed:
            free = self._freed.wait_for(lambda: [it for it in names if it not in self._claims])
            self._claims[name := random.choice(free)] = threading.get_ident()
        return name

    def release(self):
        with self._freed:
            own = threading.get_ident()
            self._claims = {name: it for name, it in self._claims.items() if it != own}
            self._freed.notify_all()

    def _end(self, labels, random, how=signal.SIGKILL):
        self.fleet.kept[self.claim(random, labels)].end(how)

    def _stop(self, labels, random):
        self._end(labels, random, signal.SIGTERM)

    def _pause(self, service, random):
        self.fleet.kept[self.claim(random, REPLICAS[service])].pause(self.pause_seconds)

    def _trap(self, trap, random):
        self.claim(random, [trap])
        traps = self.fleet.traps
        with self._freed:  # Traps are armed through one draft.
            traps.arm(trap)
        eventually(lambda: not (traps.folder / trap).exists(), STUCK_SECONDS)
        victim = traps.victim(trap)
        for kept in list(self.fleet.kept.values()):
            kept.doomed.add(victim)
            eventually(lambda kept=kept: getattr(kept.process, "pid", None) != victim)

    def _rescale(self, random):
        fleet, label = self.fleet, self.claim(random, ["loader-3"])
        if label in fleet.kept:
            fleet.kept.pop(label).stop(signal.SIGTERM)
        else:
            fleet.keep(Service(label, fleet.home, fleet.state))

    def _migrate(self, random):
        accounts = random.choice(self.workload.channels)
        self.claim(random, [accounts.name])
        column = f"added_{len(accounts.migrations)}"
        accounts.migrations.append(f"ALTER TABLE {{name}} ADD {column} text;")
        # While it is still pending the answer is 202, and asking again does no harm.
        eventually(lambda: accounts.try_deploy().status == 201, STUCK_SECONDS)

    def _end_sessions(self, random):
        self.claim(random, ["postgres"])
        self.fleet.control_query(END_SESSIONS)
