"""Commands that start and stop the local stack."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from loadbay.cli.arguments import AsJson, connected, open_archive
from loadbay.cli.output import UNREACHABLE, print_table, stop
from loadbay.devstack.home import MONITORS, StackError

if TYPE_CHECKING:
    from loadbay.devstack.stack import Stack

commands = typer.Typer()


@commands.command()
def up(
    packages: Annotated[
        list[Path] | None, typer.Argument(exists=True, help="Folders or archives to deploy.")
    ] = None,
    loaders: Annotated[int | None, typer.Option(min=0, max=32, help="How many to run.")] = None,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="The API's port.")] = None,
    monitoring: Annotated[
        bool, typer.Option("--monitoring", help="Add Prometheus, and Grafana if installed.")
    ] = False,
) -> None:
    """Start whatever of the local stack is not running, and deploy the packages."""
    archives = [open_archive(path, f"{path} was refused:\n") for path in packages or []]
    references = [name for archive in archives for name in archive.load().secret_references]
    replicas = {} if loaders is None else {"loader": loaders}
    with _stack() as stack:
        state = stack.up(
            secret_references=references, replicas=replicas, port=port, monitoring=monitoring
        )
        for archive in archives:
            with connected(state.address("intake"), state.admin_key) as client:
                client.deploy(archive.data)
            print(f"Deployed {archive.load().name} as {archive.id}")
        _print_addresses(stack)


@commands.command()
def status(
    as_json: AsJson = False,
    admin_key: Annotated[bool, typer.Option("--admin-key", help="Print the admin key.")] = False,
) -> None:
    """Show the addresses and processes of the local stack."""
    with _stack() as stack:
        state, running = stack.state, stack.running()
        if as_json:
            processes = [
                {"name": process.name, "pid": process.pid, "metricsUrl": process.metrics_url}
                for process in running
            ]
            addresses = {"url": state.url, "databaseUrl": state.database_url}
            print(json.dumps(addresses | {"processes": processes}, indent=2))
        elif admin_key and running:
            print(state.admin_key)
        elif running:
            pids = {process.label: process.pid for process in running}
            rows = [
                (label, pids.get(label, "stopped"), state.ports[label]) for label in state.labels
            ]
            print_table(["Process", "Pid", "Port"], rows)
            print()
            _print_addresses(stack)
        if not running and not as_json:
            stop(UNREACHABLE, "The local stack is not running. Start it with `loadbay up`.")


@commands.command()
def down(
    wipe: Annotated[bool, typer.Option("--wipe", help="Delete its data too.")] = False,
) -> None:
    """Stop the local stack."""
    with _stack() as stack:
        stack.down(wipe)
        print("Stopped and wiped." if wipe else f"Stopped. The data stays in {stack.home}.")


@contextmanager
def _stack() -> Iterator["Stack"]:
    from loadbay.devstack.stack import Stack

    try:
        yield Stack()
    except (StackError, OSError) as error:
        stop(UNREACHABLE, error)


def _print_addresses(stack: "Stack") -> None:
    state = stack.state
    lines = {
        "API and console": state.url,
        "Admin key": "run `loadbay status --admin-key`",
        "Database": "run `loadbay sql`, or `loadbay status --json` for its URL",
        **{name.title(): state.address(name) for name in MONITORS if name in state.processes},
        "Logs": stack.home / "logs",
    }
    for name, value in lines.items():
        if value:
            print(f"{name:<17}{value}")
