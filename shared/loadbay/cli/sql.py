"""`loadbay sql`, which shows what was loaded on a machine that may have no `psql`."""

import sys
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated

import typer

from loadbay.cli.arguments import database_url
from loadbay.cli.output import REFUSED, UNREACHABLE, print_table, stop
from loadbay.devstack.home import StackError
from loadbay.errors import Failure, Outage

if TYPE_CHECKING:
    import asyncpg

commands = typer.Typer()

SHOWN_ROWS = 1000


@commands.command()
def sql(
    statement: Annotated[str, typer.Argument(help="`-` reads a script from standard input.")],
) -> None:
    """Run SQL in the database that `run` uses, and print the first rows."""
    import asyncio

    from loadbay.postgres import DRIVER_ERRORS, Server, store_errors

    script = sys.stdin.read() if statement == "-" else None

    async def execute(url: str) -> None:
        with store_errors():
            connection = await Server(url).connect()
        try:
            if script is None:
                await _print_result(connection, statement)
            elif script.strip():
                await connection.execute(script)
        finally:
            await connection.close()

    try:
        asyncio.run(execute(database_url()))
    except DRIVER_ERRORS as error:
        stop(REFUSED, error)
    except (Outage, Failure, StackError, OSError) as error:
        stop(UNREACHABLE, f"Cannot use the database: {error}")


async def _print_result(connection: "asyncpg.Connection", statement: str) -> None:
    async with connection.transaction():
        prepared = await connection.prepare(statement, name="")  # A pooler may keep a named one.
        rows = await (await prepared.cursor()).fetch(SHOWN_ROWS + 1)
        headings = [column.name for column in prepared.get_attributes()]
    if headings:
        print_table(headings, (list(map(_cell, row)) for row in rows[:SHOWN_ROWS]))
    if len(rows) > SHOWN_ROWS:
        print(f"Only the first {SHOWN_ROWS:,} rows are shown.")


def _cell(value: object) -> object:
    """As SQL writes it, where Python would write `True` or `1E+4`."""
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:f}" if isinstance(value, Decimal) else value
