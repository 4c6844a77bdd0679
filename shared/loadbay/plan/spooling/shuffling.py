"""Sorts and partitions shelves of any size, a slab at a time."""

from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter

import polars as pl

from loadbay.plan.spooling import spool
from loadbay.plan.spooling.spool import Shelf
from loadbay.records.columns import RECORD_BITS, ROW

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


def ordered(shelf: Shelf, then_by: Sequence[str] = ()) -> Shelf:
    """Merges frames that are each sorted so. Ties keep their order. Only overlaps are rewritten."""
    result = shelf.like()
    for cluster in _overlapping(shelf):
        if len(cluster.pieces) == 1 or (cluster.first == cluster.last and not then_by):
            result.pieces += cluster.pieces
        elif cluster.size > spool.SLAB_BYTES and (ranges := _ranges(cluster, then_by)):
            for part in _scatter(cluster, ranges):
                result.pieces += ordered(part, then_by).pieces
        else:
            result.add(by_row(cluster.whole(), then_by))
    return result


def partitions(
    shelves: Sequence[Shelf], keys: Sequence[str], passes: int = 0
) -> Iterator[Sequence[Shelf]]:
    """Parts the shelves alike by key, until the first one's part is small or has few keys."""
    if shelves[0].size <= spool.SLAB_BYTES or not keys or passes == MAX_PASSES:
        yield shelves
        return
    part = (pl.struct(keys).hash(seed=passes) % _part_count(shelves[0])).alias(_PART)

    def mark(slab: pl.DataFrame) -> pl.DataFrame:
        return by_row(slab).with_columns(part)

    for parts in zip(*(_scatter(shelf, mark) for shelf in shelves), strict=True):
        yield from partitions(parts, keys, passes + 1)


def _overlapping(shelf: Shelf) -> list[Shelf]:
    """Clusters of frames whose rows overlap, each in the shelf's own order."""
    clusters: list[Shelf] = []
    cluster_of: dict[int, Shelf] = {}
    reach = -1
    for piece in sorted(shelf.pieces, key=attrgetter("first")):
        if piece.first > reach:
            clusters.append(shelf.like())
        cluster_of[piece.first] = clusters[-1]
        reach = max(reach, piece.last)
    for piece in shelf.pieces:
        cluster_of[piece.first].pieces.append(piece)
    return clusters


def _part_count(shelf: Shelf) -> int:
    return min(MAX_PARTS, shelf.size * 3 // (spool.SLAB_BYTES * 2) + 1)


def _ranges(shelf: Shelf, then_by: Sequence[str]) -> Marking | None:
    """Marks rows by ascending ranges of the sort key. None where they all have the same."""
    if shelf.first < shelf.last:
        span = (shelf.last - shelf.first) // _part_count(shelf) + 1
        part = ((pl.col(ROW) - shelf.first) // span).alias(_PART)
        return lambda slab: by_row(slab, then_by).with_columns(part)
    # One record has very many matches in a join. Samples of their keys bound the ranges.
    samples = []
    for frame in shelf:
        keys = frame.select(then_by)
        samples += [keys.row(index) for index in (0, keys.height // 2, -1)]
    distinct = pl.DataFrame(samples, keys.schema, orient="row").unique().sort(then_by)
    bounds = distinct[1 :: distinct.height // MAX_PARTS + 1].with_columns(pl.lit(1).alias(_PART))

    def mark(slab: pl.DataFrame) -> pl.DataFrame:
        mixed = pl.concat([slab.clear(), bounds, slab], how="diagonal")
        counted = mixed.sort(then_by, maintain_order=True).with_columns(pl.col(_PART).cum_count())
        return counted.drop_nulls(ROW)

    return mark if bounds.height else None


def _scatter(shelf: Shelf, mark: Marking) -> list[Shelf]:
    parts = [shelf.like() for _ in range(MAX_PARTS + 1)]
    for slab in shelf.slabs():
        marked = mark(slab).partition_by(_PART, as_dict=True, include_key=False)
        for (index,), rows in marked.items():
            parts[index].add(rows)
    return parts
