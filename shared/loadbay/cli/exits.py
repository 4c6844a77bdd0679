"""Exit statuses, which scripts rely on."""

from typing import NoReturn

import typer

REFUSED = 1
WRONG_USAGE = 2
UNREACHABLE = 3


def stop(status: int, reason: object) -> NoReturn:
    typer.echo(str(reason), err=True)
    raise typer.Exit(status)
