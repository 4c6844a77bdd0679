"""Where the columns of a line are, and how lines are cut at those places."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import polars as pl
from pydantic import Field

from loadbay.diagnostics.config import Config
from loadbay.formats.lines.blocks import TEXT
from loadbay.formats.reader import BROKEN

Unit = Literal["characters", "bytes"]

# A line in which each character is followed by a line feed for each of its bytes after the first,
# so that cutting it by characters cuts the original by bytes. Only lines beyond ASCII need it.
BY_BYTES = "$by_bytes"

_ASCII = re.compile(r"[\x00-\x7f]+")
_MAX_POSITION = 1_000_000


class Column(Config):
    name: str | None = None  # A column without one is filler.
    width: int = Field(gt=0, le=_MAX_POSITION)
    start: int | None = Field(None, gt=0, le=_MAX_POSITION)  # From 1, or after the one before.


class Layout:
    def __init__(self, columns: Sequence[Column], unit: Unit | None) -> None:
        self.unit = unit
        self.places: dict[str, tuple[int, int]] = {}
        self.length = end = 0
        for column in columns:
            start = column.start - 1 if column.start else end
            end = start + column.width
            self.length = max(self.length, end)
            if column.name is not None:
                self.places[column.name] = start, column.width

    def cut(self, lines: pl.DataFrame) -> pl.DataFrame:
        """Adds each named column without its padding, and `BROKEN` unless every line is sound."""
        if BY_BYTES in lines.columns:
            return lines.with_columns(self._cells_in_either_unit)
        if (lines[TEXT].str.len_bytes() > self.length).any():
            return lines.with_columns(*self._cells, self._too_long(pl.col(TEXT)))
        return lines.with_columns(self._cells)

    @cached_property
    def _cells(self) -> list[pl.Expr]:
        return self._slices(pl.col(TEXT))

    def _slices(self, line: pl.Expr) -> list[pl.Expr]:
        return [
            line.str.slice(start, width).str.strip_chars(" ").alias(name)
            for name, (start, width) in self.places.items()
        ]

    @cached_property
    def _cells_in_either_unit(self) -> list[pl.Expr]:
        text, wide = pl.col(TEXT), pl.col(BY_BYTES)
        by_bytes = [cell.str.replace_all("\n", "", literal=True) for cell in self._slices(wide)]
        is_full = {"characters": text.str.len_chars() == self.length}
        is_full["bytes"] = wide.str.len_chars() == self.length
        uses_bytes = pl.lit(self.unit == "bytes") if self.unit else is_full["bytes"]
        pairs = list(zip(by_bytes, self._cells, strict=True))
        if self.unit:
            other = "bytes" if self.unit == "characters" else "characters"
            is_doubtful = is_full[other] & pl.any_horizontal(False, *(a != b for a, b in pairs))
            doubt = f"The line has the layout's length in {other}, but `unit` is {self.unit}."
        else:
            is_doubtful = (text != wide) & ~is_full["characters"] & ~is_full["bytes"]
            doubt = (
                "The line has multi-byte characters, and its length is not the layout's in "
                "characters or in bytes. Set `unit` to the one that the widths count."
            )
        edges = {edge for start, width in self.places.values() for edge in (start, start + width)}
        is_torn = pl.any_horizontal(False, *(wide.str.slice(edge, 1) == "\n" for edge in edges))
        line = pl.when(uses_bytes).then(wide).otherwise(text)
        fault = (
            pl.when(is_doubtful)
            .then(pl.lit(doubt))
            .when(uses_bytes & is_torn)
            .then(pl.lit("Counted in bytes, a column ends inside a character. Check `unit`."))
            .otherwise(self._too_long(line))
        )
        return [*(pl.when(uses_bytes).then(a).otherwise(b) for a, b in pairs), fault.alias(BROKEN)]

    def _too_long(self, line: pl.Expr) -> pl.Expr:
        unit = self.unit or "characters"
        length = line.str.strip_chars_end(" ").str.len_chars()
        message = pl.format(f"The line has {{}} {unit}, but the layout has {self.length}.", length)
        return pl.when(length > self.length).then(message).alias(BROKEN)


def byte_spellings(text: str, encoding: str | None) -> dict[str, str]:
    """How `BY_BYTES` writes each multi-byte character of the text."""
    if text.isascii():
        return {}
    encoding = encoding or "utf-8"
    narrowest = len("a".encode(encoding))
    extra = {
        character: len(character.encode(encoding, "replace")) - narrowest
        for character in set(_ASCII.sub("", text))
    }
    return {character: character + "\n" * count for character, count in extra.items() if count > 0}
