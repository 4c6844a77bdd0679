"""The local stack as a whole: what should run, and what does."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from loadbay.devstack import home, kafka, postgres, processes, tools
from loadbay.devstack.home import SERVERS, SERVICES, STATE_FILE, StackError, State, name_of
from loadbay.devstack.monitoring import Grafana, Prometheus, grafana_home, write_targets
from loadbay.devstack.processes import Member
from loadbay.devstack.services import Service, settings_in
from loadbay.devstack.supervisor import Supervisor

KINDS: dict[str, type[Member]] = {
    "postgres": postgres.Postgres,
    "kafka": kafka.Kafka,
    "prometheus": Prometheus,
    "grafana": Grafana,
}
REPLACED_BY = {"postgres": "LOADBAY_DATABASE_URL", "kafka": "LOADBAY_KAFKA_BOOTSTRAP"}
FOLDERS = (*KINDS, "logs", "spool", "deployments")


@dataclass(frozen=True)
class Running:
    name: str
    label: str
    pid: int
    metrics_url: str | None


class Stack:
    def __init__(self, folder: Path | None = None) -> None:
        self.home = folder or home.default_home()

    @property
    def state(self) -> State:
        return home.read_state(self.home)

    @property
    def has_own_servers(self) -> bool:
        """Whether it has run both, and is not using others now."""
        state = self.state
        return all(it in state.ports and REPLACED_BY[it] not in state.settings for it in SERVERS)

    def up(
        self,
        environment: Mapping[str, str] = os.environ,
        secret_references: Iterable[str] = (),
        replicas: Mapping[str, int] | None = None,
        port: int | None = None,
        monitoring: bool = False,
    ) -> State:
        """Starts what is not running. Whatever is not asked for stays as it was last set."""
        with self._supervised() as (state, supervisor):
            _remember_secrets(state, environment, secret_references)
            _remember_settings(state, environment)
            _check_existing_servers(state.settings)
            if port:
                supervisor.move("intake", port)
            state.replicas |= {**(replicas or {}), **(_monitors() if monitoring else {})}
            wanted = _wanted(state)
            supervisor.stop({*state.processes} - {*wanted, *SERVERS})
            members = [self._member(label, state) for label in wanted]
            supervisor.assign_ports(members)
            if "prometheus" in wanted:
                write_targets(self.home, state, (it for it in wanted if name_of(it) in SERVICES))
            supervisor.bring_up(members)
            return state

    def start(self, *labels: str) -> State:
        """Starts these processes alone, such as `postgres` or `loader-2`, unless they run."""
        with self._supervised() as (state, supervisor):
            members = [self._member(label, state) for label in labels]
            supervisor.assign_ports(members)
            supervisor.bring_up(members)
            return state

    def start_servers(self) -> dict[str, str]:
        """Starts PostgreSQL and Kafka alone, and gives the settings and secrets of a service."""
        return Service("decode", self.home, self.start(*SERVERS)).environment()

    def expect_secrets(self, references: Iterable[str]) -> None:
        """For a package deployed later: keeps what intake has, and lets `up` supply the rest."""
        with self._supervised() as (state, _):
            intake = processes.find(state.processes.get("intake"))
            _remember_secrets(state, processes.environment_of(intake) if intake else {}, references)
            home.write_state(self.home, state)

    def stop(self, *labels: str) -> None:
        with self._supervised() as (_, supervisor):
            supervisor.stop(labels)

    def down(self, wipe: bool = False) -> None:
        """Secrets are kept with the data, since the deployments that need them are."""
        if not (self.home / STATE_FILE).exists():
            return
        with self._supervised() as (state, supervisor):
            state.settings, state.replicas = {}, {}
            supervisor.stop(state.labels)
            postgres.Postgres("postgres", self.home, state).stop_orphans()
            if wipe:
                self._wipe()

    def running(self, name: str | None = None) -> list[Running]:
        state = self.state
        return [
            Running(name_of(label), label, process.pid, _metrics_url(state, label))
            for label in state.labels
            if name in (None, name_of(label))
            if (process := processes.find(state.processes[label]))
        ]

    @contextmanager
    def _supervised(self) -> Iterator[tuple[State, Supervisor]]:
        with home.locked(self.home):
            if not (self.home / STATE_FILE).exists():
                self._move_in()
            state = self.state
            yield state, Supervisor(self.home, state)

    def _member(self, label: str, state: State) -> Member:
        return KINDS.get(label, Service)(label, self.home, state)

    def _move_in(self) -> None:
        """Whatever has one of our names in the home is later wiped, so it has to be ours."""
        if taken := [name for name in FOLDERS if (self.home / name).exists()]:
            raise StackError(
                f"{self.home} has a `{taken[0]}` that Loadbay did not make. "
                "Set LOADBAY_HOME to a folder of its own."
            )
        home.write_state(self.home, State())

    def _wipe(self) -> None:
        for name in FOLDERS:
            with suppress(FileNotFoundError):
                shutil.rmtree(self.home / name)
        (self.home / STATE_FILE).unlink()


def ensure_database() -> str:
    """Starts the local PostgreSQL alone, and gives its URL."""
    return Stack().start("postgres").local_database_url


def _remember_secrets(
    state: State, environment: Mapping[str, str], references: Iterable[str]
) -> None:
    """One that has no value yet is noted too, for a later `up` to fill in."""
    names = {name.removeprefix("env:") for name in references if name.startswith("env:")}
    for name in {*names, *state.secrets}:
        state.secrets[name] = environment.get(name) or state.secrets.get(name, "")


def _remember_settings(state: State, environment: Mapping[str, str]) -> None:
    """A variable that is unset keeps its earlier value, and an empty one drops it."""
    settings = state.settings | settings_in(environment)
    state.admin_key = settings.pop("LOADBAY_ADMIN_KEY", "") or state.admin_key
    state.settings = {name: value for name, value in settings.items() if value}


def _check_existing_servers(settings: Mapping[str, str]) -> None:
    """The services would wait for them without end."""
    checks = {"postgres": postgres.connection_problem, "kafka": kafka.connection_problem}
    for server, name in REPLACED_BY.items():
        if name in settings and (problem := checks[server](settings[name])):
            raise StackError(f"The server in {name} cannot be used: {problem}")


def _monitors() -> dict[str, int]:
    if grafana_home():
        return {"prometheus": 1, "grafana": 1}
    tools.say("Grafana is not installed, so Prometheus runs without it.")
    return {"prometheus": 1}


def _wanted(state: State) -> list[str]:
    servers = [name for name in SERVERS if REPLACED_BY[name] not in state.settings]
    counts = dict.fromkeys([*servers, *SERVICES], 1) | state.replicas
    return [
        name if number == 1 else f"{name}-{number}"
        for name, count in counts.items()
        for number in range(1, count + 1)
    ]


def _metrics_url(state: State, label: str) -> str | None:
    url = f"http://{home.LOOPBACK}:{state.metrics_port(label)}/metrics"
    return url if name_of(label) in SERVICES else None
