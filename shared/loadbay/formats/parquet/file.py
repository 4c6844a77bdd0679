"""Reads the header and the rows of a Parquet file, in frames of a bounded size."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import polars as pl
import pyarrow as pa
from pyarrow import parquet

from loadbay.formats.csv.header import Header, HeaderFinder, Row, SkippedContent
from loadbay.formats.lines import MAX_FRAME_CELLS
from loadbay.formats.parquet.values import spell
from loadbay.formats.reader import (
    BLOCK_BYTES,
    Cells,
    Notice,
    Unreadable,
    check_cell_sizes,
    flaw_column,
    malformed,
    past_limit,
)
from loadbay.limits import Limits
from loadbay.schema.columns import LINE

_FRAME_BYTES = 4 * BLOCK_BYTES


def column_names(stream: BinaryIO) -> list[str]:
    """Of those that a field can read."""
    with _refusing_damage():
        return [each.name.strip() for each in _open(stream).schema_arrow if _is_plain(each.type)]


def read_cells(stream: BinaryIO, finder: HeaderFinder, limits: Limits) -> Iterator[Cells | Notice]:
    with _refusing_damage():
        file = _open(stream)
        header = _header(finder, file.schema_arrow, limits)
        if file.metadata.num_rows * len(header.names) > limits.max_inflated_bytes:
            raise past_limit(limits, "max_inflated_bytes")
        line = size = 0
        for count, arrays in _Batches(stream, file, sorted(header.readers)).read():
            if (size := size + _size(arrays)) > limits.max_inflated_bytes:
                raise past_limit(limits, "max_inflated_bytes")
            lines = pl.Series(LINE, range(line + 1, (line := line + count) + 1))
            yield Cells(_frame(header, arrays, lines, limits), absent=header.absent)
    yield from SkippedContent(header, len(header.names)).notices()


def _header(finder: HeaderFinder, schema: Any, limits: Limits) -> Header:
    if not any(names := [name.strip() for name in schema.names]):
        raise Unreadable("BAD_HEADER", "The file has no named column.")
    header = finder.among([Row(names, 1, 1)], limits)
    try:
        finder.check(header)
    except Unreadable as fault:
        raise Unreadable(fault.code, fault.message) from None  # The header is on no line.
    for name, at in header.places.items():
        if not _is_plain(type_ := schema.field(at).type):
            message = (
                f"The column '{names[at]}' is of the type {str(type_)[:100]}, but '{name}' "
                "takes one plain value. Flatten the column, or store it as text."
            )
            raise Unreadable("BAD_HEADER", message)
    return header


def _frame(
    header: Header, arrays: dict[int, list[Any]], lines: pl.Series, limits: Limits
) -> pl.DataFrame:
    columns, flaws = [lines], []
    for at, (field, conventions) in header.readers.items():
        text, flaw = spell(arrays[at], field, conventions)
        check_cell_sizes(text, lines, limits)
        columns.append(text.alias(str(at)))
        if flaw is not None:
            flaws.append(flaw.alias(flaw_column(field.name)))
    return pl.DataFrame([*header.fields(pl.DataFrame(columns)), lines, *flaws])


class _Batches:
    """Some columns, in batches whose size does not depend on how well they were packed."""

    def __init__(self, stream: BinaryIO, file: Any, places: list[int]) -> None:
        self._file, self._places = file, places
        counts = [_leaves(each.type) for each in file.schema_arrow]
        self._leaves = [sum(counts[:at]) for at in places]
        types = {leaf: file.schema.column(leaf).physical_type for leaf in self._leaves}
        self._texts = [leaf for leaf in self._leaves if types[leaf] == "BYTE_ARRAY"]
        self._as_dictionaries = _open(stream, read_dictionary=self._texts)
        # The old timestamp type overflows as nanoseconds, and loses them as microseconds.
        self._old = [leaf for leaf in self._leaves if types[leaf] == "INT96"]
        self._as_nanoseconds = _open(stream, coerce_int96_timestamp_unit="ns")

    def read(self) -> Iterator[tuple[int, dict[int, list[Any]]]]:
        """The number of rows, and each column's array. An old timestamp has a second."""
        for group in range(self._file.num_row_groups):
            size = self._batch_rows(group)
            finer = self._as_nanoseconds.reader.iter_batches(size, [group], self._old, False)
            for batch in self._file.reader.iter_batches(size, [group], self._leaves, False):
                batch.validate(full=True)
                arrays = {
                    at: [array] for at, array in zip(self._places, batch.columns, strict=True)
                }
                for leaf, array in zip(
                    self._old, next(finer).columns if self._old else (), strict=True
                ):
                    arrays[self._places[self._leaves.index(leaf)]].append(array)
                yield batch.num_rows, arrays

    def _batch_rows(self, group: int) -> int:
        facts = self._file.metadata.row_group(group)
        stored = sum(facts.column(leaf).total_uncompressed_size for leaf in self._leaves)
        row_bytes = 1 + max(0, stored) // max(1, facts.num_rows)
        # Every row may repeat the longest text of a dictionary, which comes with the first row.
        if packed := [leaf for leaf in self._texts if facts.column(leaf).has_dictionary_page]:
            first = next(self._as_dictionaries.reader.iter_batches(1, [group], packed, False), None)
            for array in first.columns if first else ():
                if pa.types.is_dictionary(array.type) and len(array.dictionary):
                    row_bytes += (
                        pl.Series(array.dictionary).cast(pl.Binary).bin.size().top_k(1).item()
                    )
        return int(
            max(1, min(MAX_FRAME_CELLS // max(1, len(self._leaves)), _FRAME_BYTES // row_bytes))
        )


def _is_plain(type_: Any) -> bool:
    type_ = getattr(type_, "storage_type", type_)
    return not (pa.types.is_nested(type_) or pa.types.is_duration(type_))


def _leaves(type_: Any) -> int:
    """How many of the file's own columns hold it."""
    type_ = getattr(type_, "storage_type", type_)
    return sum(_leaves(type_.field(at).type) for at in range(type_.num_fields)) or 1


def _size(arrays: dict[int, list[Any]]) -> int:
    return sum(each[0].nbytes for each in arrays.values())


def _open(stream: BinaryIO, **options: Any) -> Any:
    options.setdefault("coerce_int96_timestamp_unit", "us")
    return parquet.ParquetFile(
        stream, buffer_size=1 << 16, pre_buffer=False, page_checksum_verification=True, **options
    )


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except Unreadable:
        raise
    except (pa.ArrowException, OSError, ValueError, pl.exceptions.PolarsError) as error:
        if "encrypt" in str(error).lower():
            message = "The Parquet file is encrypted. Send it without encryption."
            raise Unreadable("UNSUPPORTED_FORMAT", message) from None
        message = "The file is not Parquet, or it is damaged or has been cut off."
        raise malformed(message) from None
