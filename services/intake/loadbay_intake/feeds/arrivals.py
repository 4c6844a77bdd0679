"""Which files of a drop folder are complete."""

import fcntl
import signal
import sys
import time
from pathlib import Path

QUIET_SECONDS = 2
# What upload programs call a file until they have written it all.
_UNFINISHED = (".tmp", ".part", ".partial", ".filepart", ".crdownload")


def complete_files(folder: Path) -> list[Path]:
    """In the order in which they arrived."""
    arrivals = sorted(
        (path.stat().st_ctime, path)
        for path in folder.iterdir()
        if path.is_file() and not path.is_symlink()
        if not path.name.startswith(".") and not path.name.lower().endswith(_UNFINISHED)
    )
    quiet = (path for changed, path in arrivals if time.time() - changed >= QUIET_SECONDS)
    return [path for path in quiet if not _is_being_written(path)]


def _is_being_written(path: Path) -> bool:
    """Linux refuses a read lease on a file that is open for writing, however long it has paused."""
    if sys.platform != "linux":
        return False
    try:
        with path.open("rb") as file:
            # A writer that turns up breaks the lease with a signal, and SIGIO would end us.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
