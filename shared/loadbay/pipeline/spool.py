"""Where frames wait: in memory for a small batch, and in one temporary file for any other."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from threading import Lock
from typing import Self

import polars as pl

from loadbay.schema.columns import RECORD_BITS, ROW
from loadbay.schema.rows import Content, Rows, deserialised, serialised, size_of
from loadbay.scratch import ScratchFile

MEMORY_BYTES = 4 << 20  # A batch that has brought more than this goes to disk from then on.
SLAB_BYTES = 4 << 20  # About the most that is read back to be worked on at once.

Weigh = Callable[[pl.DataFrame], pl.Series]


class Spool:
    """The file has no name, so that nothing is left behind after a crash."""

    def __init__(self, directory: Path | str | None = None, is_crowded: bool = False) -> None:
        """`is_crowded` says that many other batches are in memory."""
        self._directory = directory
        self._memory_bytes = MEMORY_BYTES // 128 if is_crowded else MEMORY_BYTES
        self._file: ScratchFile | None = None
        self._charged = 0
        self._lock = Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file is not None:
            with suppress(OSError):  # After a full disk, closing would try the same write again.
                self._file.close()

    def charge(self, size: int) -> None:
        """Counts input too, since one row kept from a frame keeps all its text alive."""
        self._charged += size

    def keep(self, rows: Rows) -> Rows:
        """The same rows, which any thread may read. Those that came serialised stay so."""
        self.charge(rows.size)
        if self._charged <= self._memory_bytes:
            return rows
        content = rows.content.get()
        if isinstance(content, bytes):
            return replace(rows, content=Content(self._write(content)))
        read = self._write(serialised(content, may_stay_large=True))
        return replace(rows, content=Content(lambda: deserialised(read())))

    def _write(self, data: bytes) -> Callable[[], bytes]:
        with self._lock:
            self._file = self._file or ScratchFile(self._directory)
            return self._file.append(data)


def pieces_of(frame: pl.DataFrame, weigh: Weigh | None = None) -> Iterator[Rows]:
    """A large frame is halved between two values of `ROW`, so a record's rows stay together."""
    if frame.is_empty():
        return
    rows = frame.get_column(ROW)
    if size_of(frame) > 2 * SLAB_BYTES and rows[0] < rows[-1]:
        middle = rows.search_sorted(max(rows[len(rows) // 2], rows[0] + 1))
        yield from pieces_of(frame[:middle], weigh)
        yield from pieces_of(frame[middle:], weigh)
    else:
        yield Rows.of(frame, weigh(frame) if weigh else None)


class SpooledFrames:
    """A list of frames in the spool. Each is sorted by `ROW`, though they may overlap."""

    def __init__(
        self,
        spool: Spool,
        pieces: Iterable[Rows] = (),
        weigh: Weigh | None = None,
    ) -> None:
        self.spool = spool
        self.pieces = list(pieces)
        self._weigh = weigh

    def like(self, pieces: Iterable[Rows] = ()) -> "SpooledFrames":
        return SpooledFrames(self.spool, pieces, self._weigh)

    def add(self, frame: pl.DataFrame) -> None:
        for rows in pieces_of(frame, self._weigh):
            self.keep(rows)

    def keep(self, rows: Rows) -> None:
        self.pieces.append(self.spool.keep(rows))

    @property
    def first(self) -> int:
        return min(piece.first for piece in self.pieces)

    @property
    def last(self) -> int:
        return max(piece.last for piece in self.pieces)

    @property
    def height(self) -> int:
        return sum(piece.height for piece in self.pieces)

    @property
    def size(self) -> int:
        return sum(piece.size for piece in self.pieces)

    def __bool__(self) -> bool:
        return bool(self.pieces)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return (piece.load() for piece in self.pieces)

    def whole(self) -> pl.DataFrame:
        return stacked(list(self))

    def slabs(self, most_bytes: int | None = None) -> Iterator[pl.DataFrame]:
        """The same rows in the same order, with small frames put together."""
        slab, size = self.like(), 0
        for piece in self.pieces:
            if slab and size + piece.size > (most_bytes or SLAB_BYTES):
                yield slab.whole()
                slab, size = self.like(), 0
            slab.pieces.append(piece)
            size += piece.size
        if slab:
            yield slab.whole()

    def between(self, first: int, last: int) -> "SpooledFrames":
        """The frames that may hold these rows. They must be in the order of `ROW`."""
        start = bisect_left(self.pieces, first, key=attrgetter("last"))
        stop = bisect_left(self.pieces, last + 1, key=attrgetter("first"))
        return self.like(self.pieces[start:stop])

    def look_up(self, rows: pl.Series) -> pl.DataFrame | None:
        """What ordered frames hold for these rows, or None where no frame is near them."""
        wanted = rows.drop_nulls().unique().sort()
        if wanted.is_empty():
            return None
        found = [
            piece.load().filter(pl.col(ROW).is_in(wanted.implode()))
            for piece in self.between(wanted[0], wanted[-1]).pieces
            if wanted.is_between(piece.first, piece.last).any()
        ]
        return stacked(found) if found else None


def stacked(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """Frames from different sources may differ in their group columns."""
    if len(frames) == 1:
        return frames[0]
    is_uniform = all(frame.columns == frames[0].columns for frame in frames)
    return pl.concat(frames, how="vertical" if is_uniform else "diagonal")


MAX_PARTS = 32  # Of one pass. More would leave the spool with very many small frames.
MAX_PASSES = 4  # What is still large after these has few keys, which no pass could part.
_PART = "$part"

Marking = Callable[[pl.DataFrame], pl.DataFrame]  # Sorts a slab, and adds the column `_PART`.


def by_row(frame: pl.DataFrame, then_by: Sequence[str] = ()) -> pl.DataFrame:
    if not then_by and frame.get_column(ROW).is_sorted():
        return frame
    return frame.sort(ROW, *then_by, maintain_order=True)


def by_document(frame: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Cuts a sorted frame where its document changes."""
    while not frame.is_empty():
        rows = frame.get_column(ROW)
        next_document = (rows[0] >> RECORD_BITS) + 1 << RECORD_BITS
        count = rows.search_sorted(next_document) if rows[-1] >= next_document else len(rows)
        yield frame.head(count)
        frame = frame.slice(count)


def ordered(frames: SpooledFrames, then_by: Sequence[str] = ()) -> SpooledFrames:
    """Merges frames that are each sorted so. Ties keep their order. Only overlaps are rewritten."""
    result = frames.like()
    for cluster in _overlapping(frames):
        if len(cluster.pieces) == 1 or (cluster.first == cluster.last and not then_by):
            result.pieces += cluster.pieces
        elif cluster.size > SLAB_BYTES and (ranges := _ranges(cluster, then_by)):
            for part in _scatter(cluster, ranges):
                result.pieces += ordered(part, then_by).pieces
        else:
            result.add(by_row(cluster.whole(), then_by))
    return result


def partitions(
    inputs: Sequence[SpooledFrames], keys: Sequence[str], passes: int = 0
) -> Iterator[Sequence[SpooledFrames]]:
    """Parts the inputs alike by key, until the first one's part is small or has few keys."""
    if inputs[0].size <= SLAB_BYTES or not keys or passes == MAX_PASSES:
        yield inputs
        return
    part = (pl.struct(keys).hash(seed=passes) % _part_count(inputs[0])).alias(_PART)

    def mark(slab: pl.DataFrame) -> pl.DataFrame:
        return by_row(slab).with_columns(part)

    for parts in zip(*(_scatter(frames, mark) for frames in inputs), strict=True):
        yield from partitions(parts, keys, passes + 1)


def _overlapping(frames: SpooledFrames) -> list[SpooledFrames]:
    """Clusters of frames whose rows overlap, each in its given order."""
    clusters: list[SpooledFrames] = []
    cluster_of: dict[int, SpooledFrames] = {}
    reach = -1
    for piece in sorted(frames.pieces, key=attrgetter("first")):
        if piece.first > reach:
            clusters.append(frames.like())
        cluster_of[piece.first] = clusters[-1]
        reach = max(reach, piece.last)
    for piece in frames.pieces:
        cluster_of[piece.first].pieces.append(piece)
    return clusters


def _part_count(frames: SpooledFrames) -> int:
    return min(MAX_PARTS, frames.size * 3 // (SLAB_BYTES * 2) + 1)


def _ranges(frames: SpooledFrames, then_by: Sequence[str]) -> Marking | None:
    """Marks rows by ascending ranges of the sort key. None where they all have the same."""
    if frames.first < frames.last:
        span = (frames.last - frames.first) // _part_count(frames) + 1
        part = ((pl.col(ROW) - frames.first) // span).alias(_PART)
        return lambda slab: by_row(slab, then_by).with_columns(part)
    # One record has very many matches in a join. Samples of their keys bound the ranges.
    samples = []
    for frame in frames:
        keys = frame.select(then_by)
        samples += [keys.row(index) for index in (0, keys.height // 2, -1)]
    distinct = pl.DataFrame(samples, keys.schema, orient="row").unique().sort(then_by)
    bounds = distinct[1 :: distinct.height // MAX_PARTS + 1].with_columns(pl.lit(1).alias(_PART))

    def mark(slab: pl.DataFrame) -> pl.DataFrame:
        mixed = pl.concat([slab.clear(), bounds, slab], how="diagonal")
        counted = mixed.sort(then_by, maintain_order=True).with_columns(pl.col(_PART).cum_count())
        return counted.drop_nulls(ROW)

    return mark if bounds.height else None


def _scatter(frames: SpooledFrames, mark: Marking) -> list[SpooledFrames]:
    parts = [frames.like() for _ in range(MAX_PARTS + 1)]
    for slab in frames.slabs():
        marked = mark(slab).partition_by(_PART, as_dict=True, include_key=False)
        for (index,), rows in marked.items():
            parts[index].add(rows)
    return parts
