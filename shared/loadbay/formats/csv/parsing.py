"""The CSV parser of polars, used only on text that it is known to read exactly.

By itself it pads short rows, drops stray quotes and carriage returns, and keeps blank rows.
"""

import polars as pl

from loadbay.formats.csv.dialect import Dialect
from loadbay.formats.lines.blocks import Block, has_lone_cr

# The parser has a fixed cost, and below this size splitting the lines is quicker.
MIN_CHARACTERS = 50_000


def parse(text: str, dialect: Dialect, width: int) -> pl.DataFrame:
    """Columns "0", "1", and so on."""
    # Without a header of ours, polars would look for compression or a BOM in the first record.
    header = dialect.delimiter.join(f'"{index}"' for index in range(width))
    data = f"{header}\n{text}".encode()
    return pl.read_csv(
        data,
        separator=dialect.delimiter,
        infer_schema=False,
        empty_string_is_null=dialect.keeps_null,
    )


def parse_clean(block: Block, dialect: Dialect, width: int, max_bytes: int) -> pl.DataFrame | None:
    """The cells of a block without quotes, if every line is a record of `width` cells."""
    text = block.text
    if len(text) < max(MIN_CHARACTERS, block.count * width):
        return None
    if '"' in text or dialect.spaced or has_lone_cr(text):
        return None
    try:
        cells = parse(text, dialect, width)
    except pl.exceptions.PolarsError:  # A row has too many cells.
        return None
    sizes = cells.select(pl.sum_horizontal(pl.all().str.len_bytes())).to_series()
    # Each cell is followed by one byte, so a row with too few leaves the block too short.
    expected = sizes.sum() + block.count * width + (text.count("\r") if "\r" in text else 0)
    is_whole = expected == (len(text) if text.isascii() else len(text.encode()))
    is_small = (sizes + width <= max_bytes).all()
    # Blanks sort before "!", and one column without any shows that no row is blank.
    is_filled = any(not column.has_nulls() and str(column.min()) >= "!" for column in cells)
    return cells if len(cells) == block.count and is_whole and is_small and is_filled else None
