"""The four services as local processes."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

import psutil

from loadbay.devstack import processes
from loadbay.devstack.home import LOOPBACK, metrics_label, name_of

# These are about the command line, or differ for each process.
NOT_SETTINGS = {
    "LOADBAY_HOME",
    "LOADBAY_CACHE",
    "LOADBAY_PORT",
    "LOADBAY_METRICS_PORT",
    "LOADBAY_URL",
    "LOADBAY_API_KEY",
}


def settings_in(environment: Mapping[str, str]) -> dict[str, str]:
    """Paths are made absolute, since the services run in the stack's own folder."""
    return {
        name: str(Path(value).absolute()) if value and name.endswith(("_DIR", "_FILE")) else value
        for name, value in environment.items()
        if _is_setting(name)
    }


def _is_setting(name: str) -> bool:
    return name.startswith(("LOADBAY_", "OTEL_")) and name not in NOT_SETTINGS


class Service(processes.Member):
    @property
    def further_ports(self) -> tuple[str, ...]:
        return (metrics_label(self.label),) if name_of(self.label) == "intake" else ()

    def start(self) -> processes.Identity:
        for folder in ("spool", "deployments"):
            (self.home / folder).mkdir(mode=0o700, exist_ok=True)
        inherited = {name: value for name, value in os.environ.items() if not _is_setting(name)}
        inherited.pop("LOADBAY_METRICS_PORT", None)
        # -P keeps files in the working folder from being imported.
        command = [sys.executable, "-P", "-m", "loadbay", "serve", name_of(self.label)]
        return self.spawn(command, env=inherited | self.environment(), cwd=self.home)

    def is_ready(self) -> bool:
        return self.answers("/health/ready")

    def is_outdated(self, process: psutil.Process) -> bool:
        wanted, actual = self.environment(), processes.environment_of(process)
        return any(wanted.get(name) != actual.get(name) for name in wanted | settings_in(actual))

    def environment(self) -> dict[str, str]:
        state = self.state
        defaults = {
            "LOADBAY_HOST": LOOPBACK,
            "LOADBAY_SPOOL_DIR": str(self.home / "spool" / self.label),
            "LOADBAY_DEPLOYMENTS_DIR": str(self.home / "deployments"),
        }
        if "LOADBAY_DATABASE_URL" not in state.settings:
            defaults["LOADBAY_DATABASE_URL"] = state.local_database_url
        if "LOADBAY_KAFKA_BOOTSTRAP" not in state.settings:
            defaults["LOADBAY_KAFKA_BOOTSTRAP"] = f"{LOOPBACK}:{state.ports['kafka']}"
        own = {"LOADBAY_PORT": str(self.port), "LOADBAY_ADMIN_KEY": state.admin_key}
        if self.further_ports:
            own["LOADBAY_METRICS_PORT"] = str(state.metrics_port(self.label))
        secrets = {name: value for name, value in state.secrets.items() if value}
        return defaults | secrets | state.settings | own
