"""The Parquet format. Any CSV source has this reader, so pyarrow is imported only to read."""

from collections.abc import Iterator
from typing import BinaryIO

from loadbay.formats.csv.header import HeaderFinder
from loadbay.formats.reader import (
    Cells,
    Notice,
    Reader,
    ReaderType,
    Shape,
)
from loadbay.limits import Limits

PARQUET = ReaderType(lambda _, spec: ParquetReader(spec.shape), is_table=True)


class ParquetReader(Reader):
    def __init__(self, shape: Shape, may_have_totals: bool = True) -> None:
        self._finder, self.may_have_totals = HeaderFinder(shape), may_have_totals

    def read(
        self, stream: BinaryIO, encoding: str | None, limits: Limits
    ) -> Iterator[Cells | Notice]:
        from loadbay.formats.parquet.file import read_cells

        return read_cells(stream, self._finder, limits)
