"""Commands that use a running fleet."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from http import HTTPStatus
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from uuid import UUID

import typer

from loadbay.cli.arguments import (
    AllowRemovals,
    AsJson,
    PackagePath,
    Preview,
    Repeat,
    Strict,
    connected,
    open_archive,
)
from loadbay.cli.output import (
    WRONG_USAGE,
    exit_for,
    plain,
    print_batch,
    print_batches,
    print_changes,
    print_outages,
    stop,
)

if TYPE_CHECKING:
    from loadbay.client.api import Batch, Progress

commands = typer.Typer()

LISTED = 1000

Url = Annotated[
    str | None, typer.Option(envvar="LOADBAY_URL", help="A fleet other than the local stack.")
]
Key = Annotated[
    str | None, typer.Option(envvar="LOADBAY_API_KEY", help="A channel's key, or the admin key.")
]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask first.")]
BatchId = Annotated[UUID, typer.Argument(metavar="ID")]


@commands.command()
def deploy(
    package: PackagePath,
    url: Url = None,
    key: Annotated[str | None, typer.Option(help="The admin key.")] = None,
) -> None:
    """Make a package live on the running fleet."""
    from loadbay.devstack.stack import Stack

    archive, stack = open_archive(package), Stack()
    with connected(url, key) as client:
        if client.url == stack.state.url:
            stack.expect_secrets(archive.load().secret_references)
        live = client.deploy(archive.data)
    print(f"Deployed {live['package']} {live['version']} as {live['deploymentId']}")


@commands.command()
def upload(
    channel: str,
    files: Annotated[list[Path], typer.Argument(exists=True, dir_okay=False, allow_dash=True)],
    content_type: Annotated[str | None, typer.Option(help="Where a name does not tell.")] = None,
    idempotency_key: Annotated[
        str | None, typer.Option(help="Makes it safe to run this command again.")
    ] = None,
    repeat: Repeat = False,
    preview: Preview = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Correct dead letters despite a later batch.")
    ] = False,
    strict: Strict = False,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Upload files as one batch, and follow it to its end. `-` is standard input."""
    with connected(url, key) as client:
        with _progress_bar() as progress:
            batch = client.upload(
                channel,
                *(sys.stdin.buffer if str(file) == "-" else file for file in files),
                content_type=content_type,
                idempotency_key=idempotency_key,
                repeat=repeat,
                preview=preview,
                overwrite=overwrite,
                progress=progress,
            )
        _show(batch, as_json)
    raise exit_for(batch.data, strict)


@commands.command()
def batches(
    batch_id: Annotated[UUID | None, typer.Argument(metavar="[ID]")] = None,
    channel: str | None = None,
    status: str | None = None,
    file: Annotated[str | None, typer.Option(help="A part of a file's name.")] = None,
    since: Annotated[str | None, typer.Option("--from", help="A day or a time, in UTC.")] = None,
    until: Annotated[str | None, typer.Option("--to", help="A day includes all of it.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=1000)] = 20,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """List the newest batches, or show one."""
    from loadbay.client.connection import with_query

    with connected(url, key) as client:
        if batch_id:
            _show(batch := client.batch(batch_id), as_json)
            if batch.status in ("validating", "loading") and not as_json:
                print_outages(client.request("GET", "/status"), batch.data["channel"])
            return None
        wanted = {"channel": channel, "status": status, "file": file, "from": since, "to": until}
        page = client.request("GET", with_query("/batches", limit=limit, **wanted))
    return print(json.dumps(page, indent=2)) if as_json else print_batches(page["items"])


@commands.command()
def changes(
    batch_id: BatchId,
    limit: Annotated[int, typer.Option(min=1, help="How many rows to show.")] = 1000,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Show the rows that a batch changed, or a preview would, before and after."""
    with connected(url, key) as client:
        batch = client.batch(batch_id)
        found = list(islice(batch.changes(), limit))
    if as_json:
        print(json.dumps(found, indent=2))
    else:
        print_changes(found, batch.data)


@commands.command()
def download(
    batch_id: BatchId,
    out: Annotated[Path | None, typer.Option(dir_okay=False, help="Else standard output.")] = None,
    url: Url = None,
    key: Key = None,
) -> None:
    """Give a batch's bytes as they were sent. Several files come as a zip."""
    with connected(url, key) as client:
        batch = client.batch(batch_id)
        if not out:
            return batch.download(sys.stdout.buffer)
        draft = out.with_name(f".{out.name}.part")
        try:
            with draft.open("wb") as target:
                batch.download(target)
            draft.replace(out)
        except OSError as error:
            stop(WRONG_USAGE, f"Cannot write '{out}': {error.strerror}.")
        finally:
            draft.unlink(missing_ok=True)
    return None


@commands.command()
def lineage(
    batch_id: BatchId,
    row: Annotated[int, typer.Argument(min=0)],
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Find the file and line of a stored row, from its _batch_id and _row."""
    with connected(url, key) as client:
        origin = client.request("GET", f"/batches/{batch_id}/rows/{row}")
    print(json.dumps(origin) if as_json else f"{plain(origin['document'])}:{origin['line'] or '?'}")


@commands.command()
def retry(batch_id: BatchId, yes: Yes = False, url: Url = None, key: Key = None) -> None:
    """Resume a failed batch."""
    with connected(url, key) as client:
        _ask_first(yes, "Resume it?", lambda: client.batch(batch_id))
        client.request("POST", f"/batches/{batch_id}/retry")
    print(f"Resumed. Follow it with `loadbay batches {batch_id}`.")


@commands.command()
def replay(
    batch_id: BatchId,
    preview: Preview = False,
    allow_removals: AllowRemovals = False,
    yes: Yes = False,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Run a finished batch again, through the current deployment."""
    with connected(url, key) as client:
        previewed = partial(client.batch(batch_id).replay, True, allow_removals)
        if preview:
            _show(batch := previewed(), as_json)
            raise exit_for(batch.data)
        _ask_first(yes, "Replay it?", previewed)
        path = f"/batches/{batch_id}/replay?allowRemovals={allow_removals}"
        started = client.request("POST", path)
    following = f"Started again. Follow it with `loadbay batches {batch_id}`."
    print(json.dumps(started, indent=2) if as_json else following)


@commands.command()
def abandon(
    batch_id: BatchId, yes: Yes = False, url: Url = None, key: Key = None, as_json: AsJson = False
) -> None:
    """Give up a failed, waiting or stalled batch. What it has written stays."""
    with connected(url, key) as client:
        batch = client.batch(batch_id)
        _ask_first(yes, "Abandon it? What it has written stays.", lambda: batch)
        _show(batch.abandon(), as_json)


@commands.command()
def undo(
    batch_id: BatchId, yes: Yes = False, url: Url = None, key: Key = None, as_json: AsJson = False
) -> None:
    """Put back every row that a batch changed. Its stores need `history: true`."""
    with connected(url, key) as client:
        batch = client.batch(batch_id)
        _ask_first(yes, "Take these changes back?", lambda: batch, with_changes=True)
        _show(batch.undo(), as_json)


def _ask_first(
    yes: bool, question: str, batch: Callable[[], "Batch"], with_changes: bool = False
) -> None:
    if sys.stdin.isatty() and not yes:
        _show(batch(), False, with_changes)
        typer.confirm(question, abort=True)


def _show(batch: "Batch", as_json: bool, with_changes: bool = False) -> None:
    from loadbay.client.connection import ApiError

    issues = [] if batch.data["expired"] else list(islice(batch.iter_issues(), LISTED))
    found = None
    if with_changes or batch.status == "previewed":
        try:
            found = list(islice(batch.changes(), LISTED))
        except ApiError as error:
            if error.status != HTTPStatus.FORBIDDEN:  # A channel's key sees only the counts.
                raise
    print_batch(batch.data, list(map(dict, issues)), as_json, found)


@contextmanager
def _progress_bar() -> Iterator["Progress | None"]:
    """None unless a person is watching."""
    if not os.isatty(2):
        yield None
        return
    from rich import console, progress

    columns = progress.TextColumn("{task.description}"), progress.BarColumn()
    figures = progress.TaskProgressColumn(), progress.TimeElapsedColumn()
    screen = console.Console(stderr=True)
    with progress.Progress(*columns, *figures, console=screen, transient=True) as shown:
        bar = shown.add_task("uploading")
        yield lambda doing, done, total: shown.update(
            bar, description=doing, completed=done, total=total or 1
        )
