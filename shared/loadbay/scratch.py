"""Temporary files for a batch's data, which together stay within the size given to the spool."""

import errno
import io
import math
import os
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, ClassVar


class ScratchFile(io.BufferedRandom):
    """It has no name, so nothing is left after a crash, and nothing outside can measure it."""

    limit_bytes: ClassVar[float] = math.inf  # For all those of this process.
    _sizes: ClassVar[dict[int, int]] = {}

    def __init__(self, directory: Path | str | None = None) -> None:
        super().__init__(TemporaryFile(buffering=0, dir=directory))  # noqa: SIM115

    @classmethod
    def free_bytes(cls) -> float:
        return cls.limit_bytes - sum(cls._sizes.copy().values())

    def write(self, data: Any, /) -> int:
        self._grow_to(self.tell() + len(data))
        return super().write(data)

    def append(self, data: bytes) -> Callable[[], bytes]:
        """Gives what reads it back. Any thread may call that, and it keeps the file open."""
        start, size = self.tell(), len(data)
        self.write(data)
        self.flush()
        # Read and not mapped: the mapped pages of a file count as resident memory.
        return lambda: os.pread(self.fileno(), size, start)

    def measure(self) -> None:
        """After a library or another process has written to its descriptor."""
        self._grow_to(os.fstat(self.fileno()).st_size)

    def close(self) -> None:
        self._sizes.pop(id(self), None)
        super().close()

    def _grow_to(self, size: int) -> None:
        if (more := size - self._sizes.get(id(self), 0)) > 0:
            if more > self.free_bytes():
                raise spool_is_full()
            self._sizes[id(self)] = size


def spool_is_full() -> OSError:
    return OSError(errno.ENOSPC, "The spool's disk is full, or it has reached LOADBAY_SPOOL_BYTES")
