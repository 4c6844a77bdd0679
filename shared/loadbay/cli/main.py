"""The `loadbay` command."""

import atexit
import ctypes
import gc
import platform
import sys

import typer

from loadbay.cli import authoring, catching_up, fleet, run, sql, stack

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # From malloc.h.

app = typer.Typer(
    help="Checks batch files cell by cell and loads them into PostgreSQL.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for commands in (
    stack.commands,
    authoring.commands,
    run.commands,
    sql.commands,
    fleet.commands,
    catching_up.commands,
):
    app.add_typer(commands)


def _tune() -> None:
    """It must be done before polars is imported."""
    # Imports make many objects and no garbage, and collecting at exit frees nothing that matters.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # A thread that runs Python must hand over soon, or the others would wait 5 ms at every step.
    sys.setswitchinterval(0.0005)
    if platform.libc_ver()[0] == "glibc":
        # By default, the memory of each large message goes back to the system and is faulted in
        # again for the next.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_TRIM_THRESHOLD, 64 << 20)
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_ARENA_MAX, 1)


def main() -> None:
    _tune()
    app(prog_name="loadbay")
