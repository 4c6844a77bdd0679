"""The local stack as a whole: what should run, and what does."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from loadbay.local import processes
from loadbay.local.home import STATE_FILE, StackError, State, default_home, locked, read_state
from loadbay.local.kafka import Kafka
from loadbay.local.postgres import Postgres
from loadbay.local.processes import Member, name_of
from loadbay.local.services import SERVICES, Service, settings_in
from loadbay.local.supervisor import Supervisor, is_free

SERVERS: dict[str, type[Member]] = {"postgres": Postgres, "kafka": Kafka}
REPLACED_BY = {"postgres": "LOADBAY_DATABASE_URL", "kafka": "LOADBAY_KAFKA_BOOTSTRAP"}
FOLDERS = (*SERVERS, "logs", "spool", "deployments")


@dataclass(frozen=True)
class Running:
    name: str
    label: str
    pid: int
    metrics_url: str | None


class Stack:
    def __init__(self, home: Path | None = None) -> None:
        self.home = home or default_home()

    @property
    def state(self) -> State:
        return read_state(self.home)

    def up(
        self,
        environment: Mapping[str, str] = os.environ,
        secret_references: Iterable[str] = (),
        replicas: Mapping[str, int] | None = None,
        port: int | None = None,
    ) -> State:
        """Starts what is not running. Whatever is not asked for stays as it was last set."""
        with self._supervised() as (state, supervisor):
            _remember(state, environment, secret_references)
            state.replicas |= replicas or {}
            members = [self._member(label, state) for label in _wanted(state)]
            labels = {member.label for member in members}
            surplus = {label for label in state.processes if label not in {*labels, *REPLACED_BY}}
            if port and port != state.ports.get("intake"):
                surplus.add("intake")
            if port and (port != state.ports.get("intake") or not self.running("intake")):
                _claim(state, port)
            supervisor.stop(surplus)
            supervisor.assign_ports(members)
            supervisor.bring_up(members)
            return state

    def start(self, *labels: str) -> State:
        """Starts these processes alone, such as `postgres` or `loader-2`, unless they run."""
        with self._supervised() as (state, supervisor):
            members = [self._member(label, state) for label in labels]
            supervisor.assign_ports(members)
            supervisor.bring_up(members)
            return state

    def stop(self, *labels: str) -> None:
        with self._supervised() as (_, supervisor):
            supervisor.stop(labels)

    def down(self, wipe: bool = False) -> None:
        """Secrets are kept with the data, since the deployments that need them are."""
        if not (self.home / STATE_FILE).exists():
            return
        with self._supervised() as (state, supervisor):
            state.settings, state.replicas = {}, {}
            supervisor.stop(list(state.processes))
            Postgres("postgres", self.home, state).stop_orphans()
            if wipe:
                self._wipe()

    def running(self, name: str | None = None) -> list[Running]:
        state = self.state
        order = [*SERVERS, *SERVICES]
        return [
            Running(name_of(label), label, process.pid, _metrics_url(state, label))
            for label in sorted(state.processes, key=lambda it: (order.index(name_of(it)), it))
            if name in (None, name_of(label))
            and (process := processes.find(state.processes[label]))
        ]

    @contextmanager
    def _supervised(self) -> Iterator[tuple[State, Supervisor]]:
        with locked(self.home):
            self._refuse_foreign_folders()
            state = self.state
            yield state, Supervisor(self.home, state)

    def _member(self, label: str, state: State) -> Member:
        return SERVERS.get(label, Service)(label, self.home, state)

    def _refuse_foreign_folders(self) -> None:
        """Whatever has one of our names in the home is later wiped, so it has to be ours."""
        taken = [name for name in FOLDERS if (self.home / name).exists()]
        if taken and not (self.home / STATE_FILE).exists():
            raise StackError(
                f"{self.home} has a `{taken[0]}` that Loadbay did not make. "
                "Set LOADBAY_HOME to a folder of its own."
            )

    def _wipe(self) -> None:
        for name in FOLDERS:
            with suppress(FileNotFoundError):
                shutil.rmtree(self.home / name)
        (self.home / STATE_FILE).unlink()


def ensure_database() -> str:
    """Starts the local PostgreSQL alone, and gives its URL."""
    return Stack().start("postgres").local_database_url


def _remember(state: State, environment: Mapping[str, str], references: Iterable[str]) -> None:
    """A variable that is unset keeps its earlier value, and an empty one drops it."""
    names = {name.removeprefix("env:") for name in references if name.startswith("env:")}
    state.secrets |= {
        name: environment[name] for name in {*names, *state.secrets} if environment.get(name)
    }
    settings = state.settings | settings_in(environment)
    state.admin_key = settings.pop("LOADBAY_ADMIN_KEY", None) or state.admin_key
    state.settings = {name: value for name, value in settings.items() if value}


def _wanted(state: State) -> Iterator[str]:
    yield from (name for name, setting in REPLACED_BY.items() if setting not in state.settings)
    for name in SERVICES:
        for number in range(1, state.replicas.get(name, 1) + 1):
            yield name if number == 1 else f"{name}-{number}"


def _claim(state: State, port: int) -> None:
    if not is_free(port):
        raise StackError(f"intake cannot listen on port {port}: it is in use or reserved.")
    state.ports = {label: used for label, used in state.ports.items() if used != port}
    state.ports["intake"] = port


def _metrics_url(state: State, label: str) -> str | None:
    return f"{state.address(label)}/metrics" if name_of(label) in SERVICES else None
