"""The command that follows the restore of a store's database."""

import os
from functools import partial
from typing import Annotated

import typer

from loadbay.cli.output import REFUSED, UNREACHABLE, WRONG_USAGE, stop
from loadbay.devstack.home import StackError

commands = typer.Typer()

_ANYWAY = (
    "Nothing was changed. Restore to another point, or pass --anyway and see to these batches "
    "yourself."
)
_NO_SETTINGS = (
    "This needs the services' own settings, such as LOADBAY_DATABASE_URL and "
    "LOADBAY_KAFKA_BOOTSTRAP, and their secrets."
)


@commands.command("catch-up")
def catch_up(
    preview: Annotated[bool, typer.Option("--preview", help="Only list what is lacking.")] = False,
    anyway: Annotated[
        bool, typer.Option("--anyway", help="Pass over batches that cannot be run again.")
    ] = False,
) -> None:
    """Have the fleet load again what a restored database lacks. Stop the services first."""
    import asyncio

    from pydantic import ValidationError

    from loadbay.batch.catching_up import CatchUp
    from loadbay.batch.databases import Databases
    from loadbay.control.control import Control
    from loadbay.control.database import ControlDatabase
    from loadbay.errors import Failure, Outage
    from loadbay.kafka.offsets import drop_work_in_flight
    from loadbay.kafka.settings import KafkaSettings
    from loadbay.kafka.uploads import is_kept
    from loadbay.service.logs import configure_logs
    from loadbay.service.settings import Settings

    async def run(url: str, kafka: KafkaSettings) -> None:
        databases = Databases(url, 1)
        try:
            async with ControlDatabase.open(url, 1) as database:
                catching_up = CatchUp(Control(database), databases, partial(is_kept, kafka))
                survey = await catching_up.survey()
                for batch in survey.lacking:
                    print(f"Batch {batch.id} on {batch.channel} is lacking.")
                if survey.obstacles and not anyway:
                    stop(REFUSED, "\n".join([*survey.obstacles, _ANYWAY]))
                print(
                    *survey.obstacles, f"Batches to load again: {len(survey.lacking):,}", sep="\n"
                )
                if not preview:
                    # A later batch's chunk could otherwise be written ahead of its turn.
                    await drop_work_in_flight(kafka)
                    await catching_up.start(survey)
                    print("Start the services now.")
        finally:
            databases.close()

    try:
        os.environ.update(_local_environment())
        settings, kafka = Settings(), KafkaSettings()  # type: ignore[call-arg]
    except ValidationError:
        stop(WRONG_USAGE, _NO_SETTINGS)
    except (StackError, OSError) as error:
        stop(UNREACHABLE, error)
    configure_logs("catch-up", "error")
    try:
        asyncio.run(run(settings.database_url.get_secret_value(), kafka))
    except Failure as failure:
        stop(REFUSED, failure)
    except Outage as outage:
        stop(UNREACHABLE, outage)


def _local_environment() -> dict[str, str]:
    """That of the local stack's services, unless another fleet is named."""
    from loadbay.devstack.stack import REPLACED_BY, Stack

    stack = Stack()
    is_named = any(map(os.environ.get, REPLACED_BY.values()))
    if is_named or not stack.has_own_servers:
        return {}
    return stack.start_servers() | {name: value for name, value in os.environ.items() if value}
