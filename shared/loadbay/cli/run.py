"""Commands that do the work in this process."""

import os
import resource
from contextlib import suppress
from importlib import import_module
from typing import Any, Literal

import typer

from loadbay.cli.arguments import (
    AllowRemovals,
    AsJson,
    ChannelName,
    Files,
    PackagePath,
    Preview,
    Repeat,
    Strict,
    choose_channel,
    database_url,
    open_archive,
)
from loadbay.cli.output import REFUSED, UNREACHABLE, WRONG_USAGE, exit_for, print_batch, stop
from loadbay.devstack.home import StackError
from loadbay.diagnostics.findings import Refused
from loadbay.errors import Failure, Outage

commands = typer.Typer()


@commands.command()
def run(
    package: PackagePath,
    files: Files = None,
    channel: ChannelName = None,
    repeat: Repeat = False,
    preview: Preview = False,
    allow_removals: AllowRemovals = False,
    strict: Strict = False,
    as_json: AsJson = False,
) -> None:
    """Load files in this process, with no broker. `-` is standard input."""
    import uvloop

    from loadbay.batch.command import load_files
    from loadbay.batch.files import NoFiles, open_files
    from loadbay.control.batches import Sending
    from loadbay.control.control import Control
    from loadbay.control.database import ControlDatabase
    from loadbay.postgres import DRIVER_ERRORS
    from loadbay.service.logs import configure_logs

    async def load() -> tuple[dict[str, Any], list[dict[str, Any]], list[dict[str, Any]]]:
        archive = open_archive(package)
        chosen = choose_channel(archive.load(), channel)
        if chosen.plan.sends and not preview:
            stop(WRONG_USAGE, "This pipeline sends to a topic, which takes a fleet. Use `upload`.")
        opened = open_files(chosen, files or [])
        async with ControlDatabase.open(database_url(), 3) as database:
            control = Control(database)
            sending = Sending(repeat, preview, allow_removals=allow_removals)
            batch = await load_files(control, archive, chosen, opened, sending)
            issues = await control.reports.first_issues(batch)
            changes = await control.reports.previewed(batch, 0, batch.summary.changes.row_count)
        return batch.describe(), issues, changes

    configure_logs("run", "warning")
    try:
        batch, issues, changes = uvloop.run(load())
    except (Refused, Failure) as refused:
        stop(REFUSED, refused)
    except (NoFiles, OSError) as error:
        stop(WRONG_USAGE, error)
    except (Outage, StackError, *DRIVER_ERRORS) as error:
        stop(UNREACHABLE, error)
    print_batch(batch, issues, as_json, changes if preview else None)
    raise exit_for(batch, strict)


@commands.command()
def serve(service: Literal["intake", "decode", "orchestrator", "loader"]) -> None:
    """Run one service in the foreground, configured by LOADBAY_* variables."""
    _tune_for_a_service()
    from pydantic import ValidationError

    from loadbay.service import runtime

    try:
        runtime.serve(service, import_module(f"loadbay_{service}.wiring").wire)
    except ValidationError as invalid:
        prefix = "LOADBAY_KAFKA_" if invalid.title == "KafkaSettings" else "LOADBAY_"
        wrong = (f"{prefix}{str(it['loc'][0]).upper()}: {it['msg']}." for it in invalid.errors())
        stop(WRONG_USAGE, "\n".join(wrong))
    except (runtime.CannotServe, OSError) as error:
        stop(REFUSED, f"{service} cannot start: {error}")


def _tune_for_a_service() -> None:
    """It must be done before polars is imported."""
    # Batches and stages already run side by side. Threads that split a chunk further would mostly
    # wake one another, unless there are cores to spare.
    os.environ.setdefault("POLARS_MAX_THREADS", str(min(4, (os.cpu_count() or 1) // 4 or 1)))
    # Each waiting batch may have a spool file open.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
