"""The `loadbay` command."""

import atexit
import gc

import typer

from loadbay.cli import authoring, fleet, running, stack

app = typer.Typer(
    help="Checks batch files cell by cell and loads them into PostgreSQL.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for commands in (stack.commands, authoring.commands, running.commands, fleet.commands):
    app.add_typer(commands)


def main() -> None:
    # Imports make many objects and no garbage, and collecting at exit frees nothing that matters.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    app(prog_name="loadbay")
