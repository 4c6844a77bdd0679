"""Sets this process up for its work. It must be done before polars is imported."""

import atexit
import ctypes
import gc
import os
import platform
import resource
import sys
from contextlib import suppress

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # From malloc.h.


def tune_for_a_command() -> None:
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


def tune_for_a_service() -> None:
    # Batches and stages already run side by side. Threads that split a chunk further would mostly
    # wake one another, unless there are cores to spare.
    os.environ.setdefault("POLARS_MAX_THREADS", str(min(4, (os.cpu_count() or 1) // 4 or 1)))
    # Each waiting batch may have a spool file open.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
