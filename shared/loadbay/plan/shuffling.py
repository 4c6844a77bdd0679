"""Sorts and partitions shelves of any size, a slab at a time."""

from collections.abc import Iterator, Sequence
from operator import attrgetter

import polars as pl

from loadbay.plan import spool
from loadbay.plan.spool import Shelf
from loadbay.records.columns import RECORD_BITS, ROW

MAX_PARTS = 16  # Of one pass. More would leave the spool with very many small frames.
MAX_PASSES = 4  # What is still large after these has few keys, which no pass could part.
_PART = "$part"


def by_row(frame: pl.DataFrame, then_by: Sequence[str] = ()) -> pl.DataFrame:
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
    """The shelf in the order of `ROW`. Ties keep their order, and only overlaps are rewritten."""
    result = shelf.like()
    for cluster in _overlapping(shelf):
        first = min(piece.first for piece in cluster.pieces)
        last = max(piece.last for piece in cluster.pieces)
        if len(cluster.pieces) == 1:
            result.pieces += cluster.pieces
        elif cluster.size <= spool.SLAB_BYTES or first == last:
            for slab in cluster.slabs():
                result.add(by_row(slab, then_by))
        else:
            count = _part_count(cluster)
            span = (last - first) // count + 1
            for part in _scatter(cluster, (pl.col(ROW) - first) // span, count, then_by):
                result.pieces += ordered(part, then_by).pieces
    return result


def partitions(
    shelves: Sequence[Shelf], keys: Sequence[str], passes: int = 0
) -> Iterator[Sequence[Shelf]]:
    """Parts the shelves alike by key, until the first one's part is small or has few keys."""
    if shelves[0].size <= spool.SLAB_BYTES or not keys or passes == MAX_PASSES:
        yield shelves
        return
    count = _part_count(shelves[0])
    part = pl.struct(keys).hash(seed=passes) % count
    for parts in zip(*(_scatter(shelf, part, count) for shelf in shelves), strict=True):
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


def _scatter(shelf: Shelf, part: pl.Expr, count: int, then_by: Sequence[str] = ()) -> list[Shelf]:
    parts = [shelf.like() for _ in range(count)]
    for slab in shelf.slabs():
        if then_by or not slab.get_column(ROW).is_sorted():
            slab = by_row(slab, then_by)
        marked = slab.with_columns(part.alias(_PART))
        for (index,), rows in marked.partition_by(_PART, as_dict=True, include_key=False).items():
            parts[index].add(rows)
    return parts
