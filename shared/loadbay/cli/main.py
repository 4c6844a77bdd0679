"""The `loadbay` command."""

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
    app(prog_name="loadbay")
