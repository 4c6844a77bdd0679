"""Rows that are serialised once, however far they travel. Who only passes them on reads none."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import polars as pl

from loadbay.compression import compressed, zstd
from loadbay.schema.columns import RECORD_BITS, ROW

_IPC_START = b"\xff\xff\xff\xff"


def size_of(frame: pl.DataFrame) -> int:
    """polars counts neither the view of each string nor what a column costs when empty."""
    return int(frame.estimated_size()) + frame.width * (8 * frame.height + 500)


def serialised(frame: pl.DataFrame, may_stay_large: bool = False) -> bytes:
    """As Arrow IPC."""
    # Writing locks a frame and then needs the GIL, which deadlocks if threads share the frame.
    data = frame.clone().write_ipc_stream(None).getvalue()
    return data if frame.height <= 100 or may_stay_large else compressed(data)


def deserialised(data: bytes) -> pl.DataFrame:
    return pl.read_ipc_stream(data if data.startswith(_IPC_START) else zstd.decompress(data))


class Content:
    """A frame in the form in which it came: open, or serialised. `get` may read a spool."""

    def __init__(self, get: Callable[[], pl.DataFrame | bytes]) -> None:
        self.get = get

    def as_frame(self) -> pl.DataFrame:
        found = self.get()
        return deserialised(found) if isinstance(found, bytes) else found

    def as_bytes(self) -> bytes:
        found = self.get()
        return found if isinstance(found, bytes) else serialised(found)


@dataclass(frozen=True, slots=True)
class Rows:
    """At least one row, in the order of `ROW`, and what is known of them without reading them."""

    content: Content
    first: int  # The lowest and the highest `ROW`.
    last: int
    height: int
    size: int
    weight: int = 0  # Of entries, which are cut into chunks by it.
    first_weight: int = 0

    @classmethod
    def of(cls, frame: pl.DataFrame, weights: pl.Series | None = None) -> Self:
        rows, weighed = frame[ROW], () if weights is None else (int(weights.sum()), weights[0])
        return cls(Content(lambda: frame), rows[0], rows[-1], len(rows), size_of(frame), *weighed)

    @property
    def document(self) -> int:
        return self.first >> RECORD_BITS

    def load(self) -> pl.DataFrame:
        return self.content.as_frame()
