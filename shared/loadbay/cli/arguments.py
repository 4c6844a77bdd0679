"""From a command's arguments to a package, a fleet or a database, or to the exit that says why not.

Here and in each command, what is slow to import is imported only once it is needed.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from loadbay.cli.output import REFUSED, UNREACHABLE, WRONG_USAGE, stop
from loadbay.devstack.home import read_state
from loadbay.diagnostics.findings import Refused

if TYPE_CHECKING:
    from loadbay.client.api import Client
    from loadbay.packages.archive import Archive
    from loadbay.packages.compile import Channel, Package

PackagePath = Annotated[Path, typer.Argument(exists=True, help="A folder or an archive.")]
Files = Annotated[list[Path] | None, typer.Argument(help="Else each source's glob.")]
ChannelName = Annotated[str | None, typer.Option(help="Where the package has several.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Repeat = Annotated[bool, typer.Option("--repeat", help="Load a file that was loaded before.")]
Preview = Annotated[
    bool, typer.Option("--preview", help="Show what would change, and keep nothing.")
]
AllowRemovals = Annotated[bool, typer.Option("--allow-removals", help="Lift max_removed once.")]
Strict = Annotated[bool, typer.Option("--strict", help="Exit 1 if there are dead letters.")]


@contextmanager
def refusals(heading: str = "") -> Iterator[None]:
    try:
        yield
    except Refused as refused:
        stop(REFUSED, f"{heading}{refused}")
    except OSError as error:
        if error.filename is None:
            raise
        stop(WRONG_USAGE, f"Cannot use '{error.filename}': {error.strerror}.")


def open_archive(path: Path, if_refused: str = "") -> "Archive":
    """The archive of a package's folder or file, which has passed lint."""
    from loadbay.packages.archive import archive_of

    with refusals(if_refused):
        archive = archive_of(path)
        archive.load()
    return archive


def choose_channel(package: "Package", name: str | None) -> "Channel":
    if (channel := package.channel(name)) is None:
        stop(WRONG_USAGE, f"Name a channel with --channel: {', '.join(package.channels)}.")
    return channel


@contextmanager
def connected(url: str | None, key: str | None) -> Iterator["Client"]:
    """The local stack's own key is never sent anywhere else."""
    from loadbay.client.api import Client
    from loadbay.client.connection import ApiError, Unreachable

    state = read_state()
    if not (url := url or state.url):
        stop(UNREACHABLE, "No fleet is running here. Start one with `loadbay up`, or give --url.")
    local_key = state.admin_key if url.rstrip("/") == state.url else None
    if not (key := key or os.environ.get("LOADBAY_ADMIN_KEY") or local_key):
        stop(WRONG_USAGE, "Give a key as LOADBAY_API_KEY, LOADBAY_ADMIN_KEY or --key.")
    try:
        client = Client(url, key)
    except ValueError as error:
        stop(WRONG_USAGE, error)
    try:
        yield client
    except ApiError as error:
        stop(REFUSED, error)
    except Unreachable as error:
        stop(UNREACHABLE, error)


def database_url() -> str:
    if url := os.environ.get("LOADBAY_DATABASE_URL"):
        return url
    from loadbay.devstack.stack import ensure_database

    return ensure_database()
