"""Lays traps in the services of a test's fleet, which has this folder on its `PYTHONPATH`.

A file in `$SABOTAGE_DIR` arms the trap of its name with a signal. The first process to pass the
trap takes the file and sends that signal to itself.
"""

import os
import sys
from pathlib import Path


def spring(trap):
    armed = Path(os.environ["SABOTAGE_DIR"], trap)
    sprung = armed.with_suffix(f".{os.getpid()}")
    try:
        armed.rename(sprung)
    except FileNotFoundError:
        return
    os.kill(os.getpid(), int(sprung.read_text()))


def lay(owner, method, before=None, after=None):
    original = getattr(owner, method)

    async def trapped(*arguments, **options):
        if before:
            spring(before)
        result = await original(*arguments, **options)
        if after:
            spring(after)
        return result

    setattr(owner, method, trapped)


def lay_all():
    from loadbay.control.batches import Batches
    from loadbay.loading.databases import Databases
    from loadbay.loading.release import Release
    from loadbay.store import writer

    lay(Batches, "seal", before="before-seal", after="after-seal")
    lay(Batches, "begin_sending", after="while-sending")
    lay(Release, "to_stores", before="before-release")
    lay(Release, "_write_chunk", after="while-releasing")
    lay(Databases, "write", before="before-write", after="after-commit")
    lay(writer, "_write", after="before-commit")


def take_out(safeguard):
    from loadbay.store.writing import ledger, statements

    async def claim_always(*_):
        return None

    if safeguard == "ledger":
        ledger.claim = claim_always
    elif safeguard == "order-guard":
        statements.order_guard = lambda version: "true"


if "serve" in sys.orig_argv:
    lay_all()
    take_out(os.environ.get("SABOTAGE_WITHOUT"))
