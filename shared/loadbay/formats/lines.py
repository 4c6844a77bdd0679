"""A stream of bytes as blocks of whole lines of text, and the signs that the last was cut off."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import BinaryIO

import polars as pl
from pydantic import Field

from loadbay.diagnostics.config import Config
from loadbay.formats.reader import BLOCK_BYTES, Unreadable, check_record_size, malformed, past_limit
from loadbay.limits import Limits
from loadbay.schema.columns import LINE

TEXT = "$text"  # A record as it is in the file, without its line end.
HEAD_LINES = 50  # The first block has at least these, so that a header is never cut from its rows.
MAX_FRAME_CELLS = 500_000  # Short lines in a wide layout must not multiply into a huge frame.

_MAX_LINES = 500_000
_MAX_SKIPPED = 10_000
LINE_END = re.compile(r"\r\n|\r|\n")
_MARK = re.compile(r"(?<![^\r\n])\ufeff")
_LONE_CR = re.compile(r"\r(?!\n)")
_NOT_CHARSETS = {"idna", "punycode", "raw-unicode-escape", "undefined", "unicode-escape", "utf-7"}

# No valid input decodes to a lone surrogate, so one marks the place where decoding stopped.
_INVALID = "\udfff"
codecs.register_error("loadbay", lambda error: (_INVALID, len(error.object)))


@dataclass(frozen=True)
class Block:
    """Whole lines, each with its line end."""

    text: str
    line: int  # The number of the first.
    is_ended: bool = True  # Whether the file has the last line end.

    @cached_property
    def count(self) -> int:
        text = self.text
        return line_feeds(text) + (
            text.count("\r") - text.count("\r\n") if has_lone_cr(text) else 0
        )

    @property
    def numbers(self) -> pl.Series:
        return pl.Series(LINE, range(self.line, self.line + self.count))

    def parts(self) -> Iterator["Block"]:
        """Itself, or halves of it while its lines are so short that their frame would be huge."""
        middle = LINE_END.search(self.text, len(self.text) // 2)
        if self.count <= _MAX_LINES or middle is None or middle.end() == len(self.text):
            yield self
            return
        first = Block(self.text[: middle.end()], self.line)
        yield from first.parts()
        yield from Block(self.text[middle.end() :], self.line + first.count, self.is_ended).parts()

    def below(self, line: int) -> "Block":
        if line < self.line:
            return self
        end = next(islice(LINE_END.finditer(self.text), line - self.line, None), None)
        return Block(self.text[end.end() :] if end else "", line + 1)

    def without_marks(self) -> "Block":
        """Files that are joined keep their byte order marks."""
        return Block(_MARK.sub("", self.text), self.line) if "\ufeff" in self.text else self

    def lines(self) -> pl.DataFrame:
        """`TEXT` and `LINE` of each line."""
        text = self.text
        if has_lone_cr(text):
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        lines = pl.Series(TEXT, [text]).str.split("\n")[0][:-1].alias(TEXT)
        if "\r" in text:
            lines = lines.str.strip_suffix("\r")
        return pl.DataFrame([lines, self.numbers])


def line_feeds(text: str) -> int:
    """Removing a rare byte is three times as quick as `count`, which looks at each in turn."""
    if not text.isascii():
        return text.count("\n")
    return len(text) - len(text.encode().replace(b"\n", b""))


def is_encoding(name: str) -> bool:
    try:
        return codecs.lookup(name).name not in _NOT_CHARSETS and bool("a".encode(name))
    except (LookupError, ValueError):
        return False


def read_text(stream: BinaryIO, encoding: str | None) -> Iterator[str]:
    """Pieces of text, cut anywhere. Invalid bytes end it, after the text before them."""
    decoder = codecs.getincrementaldecoder(encoding or "utf-8")("loadbay")
    at_start, at_end = True, False
    while not at_end:
        data = stream.read(BLOCK_BYTES)
        at_end = len(data) < BLOCK_BYTES
        try:
            text, invalid, _ = decoder.decode(data, at_end).partition(_INVALID)
        except UnicodeError:  # UTF-16 without a byte order mark.
            text, invalid = "", _INVALID
        if text:
            yield text.removeprefix("\ufeff") if at_start else text
            at_start = False
        if invalid:
            raise Unreadable(
                "INVALID_ENCODING",
                f"The line has bytes that are not valid {encoding or 'UTF-8'}. Set `encoding` to "
                "the one that the file was saved in, such as windows-1252 or utf-16.",
            )


class LineOptions(Config):
    skip_first: int = Field(default=0, ge=0, le=_MAX_SKIPPED)
    # 0 says that there is no footer.
    skip_last: int | None = Field(default=None, ge=0, le=_MAX_SKIPPED)


class SheetOptions(LineOptions):
    sheet: str | int | None = None  # Its name, or its place among the visible ones.


class Lines:
    """The blocks of one file, without the lines that its options skip."""

    def __init__(self, pieces: Iterator[str], options: LineOptions, limits: Limits) -> None:
        self._limits, first, last = limits, options.skip_first, options.skip_last or 0
        self.unended: int | None = None  # The last line, once it is seen to lack a line end.
        self.footer = Block("", 0)
        blocks = self._below(_cut_blocks(pieces, limits, HEAD_LINES + first + last), first)
        self.blocks = self._above(blocks, last) if last else blocks

    def _below(self, blocks: Iterator[Block], line: int) -> Iterator[Block]:
        for block in blocks:
            # DOS marks the end of a whole file.
            if not (block.is_ended or block.text.endswith("\x1a\n")):
                self.unended = block.line + block.count - 1
            if (rest := block.below(line)).text:
                yield rest

    def _above(self, blocks: Iterator[Block], count: int) -> Iterator[Block]:
        """Blank lines at the very end are not counted."""
        for block in blocks:
            block = Block(self.footer.text + block.text, self.footer.line or block.line)
            end = len(block.text.rstrip(" \t\r\n,;\x1a"))
            for _ in range(count):
                start = block.text.rfind("\n", 0, end) + 1
                start = max(start, block.text.rfind("\r", start, end) + 1)
                end = max(0, start - 1 - block.text.endswith("\r\n", 0, start))
            kept = Block(block.text[:start], block.line)
            self.footer = Block(block.text[start:], kept.line + kept.count)
            if len(self.footer.text) > self._limits.max_record_bytes:
                what = "The footer's size"
                raise past_limit(self._limits, "max_record_bytes", self.footer.line, what)
            if kept.text:
                yield kept


def _cut_blocks(pieces: Iterator[str], limits: Limits, head_lines: int) -> Iterator[Block]:
    """Joins pieces of text and cuts them after a line end. The last line gets one if need be."""
    line, held, fault = 1, "", None
    try:
        for piece in pieces:
            held += piece
            # A carriage return at the very end may be the first half of a line end.
            end = held.rfind("\n") + 1
            end = max(end, held.rfind("\r", end, -1) + 1)
            check_record_size(len(held) - end - 1, limits)
            block = Block(held[:end], line)
            if end and (line + block.count > head_lines or end > limits.max_record_bytes):
                line, held = line + block.count, held[end:]
                yield from block.parts()
    except Unreadable as raised:
        fault, held = raised, held[: max(held.rfind("\n"), held.rfind("\r")) + 1]
    if held:
        is_ended = held.endswith(("\n", "\r"))
        yield from Block(held if is_ended else held + "\n", line, is_ended).parts()
    if fault:
        raise Unreadable(fault.code, fault.message, line + Block(held, line).count)


def bounded(records: pl.DataFrame, columns: int) -> Iterator[pl.DataFrame]:
    """Slices that stay small when each record is spread over that many columns."""
    return records.iter_slices(max(1, MAX_FRAME_CELLS // max(1, columns)))


def has_lone_cr(text: str) -> bool:
    return "\r" in text and _LONE_CR.search(text) is not None


TOO_MANY_FOR_CHANCE = 10

_SAMPLE_LINES = 100
_DECIMALS = re.compile(r"[0-9]([.,])([0-9]+)$")
_START_OF_A_NUMBER = re.compile(r"[^\w\s]{0,2}([0-9][0-9.,' ]*)?")
_QUANTITY = re.compile(r"[-+]?[1-9][0-9]{0,4}(\.[0-9]+)?")
_AS_ZEROS = str.maketrans("123456789", "0" * 9)


def refuse_cut_off(
    frames: Iterable[pl.DataFrame], lines: Lines, sign_in: Callable[[pl.DataFrame], str | None]
) -> Iterator[pl.DataFrame]:
    """`sign_in` gets the file's first records and its last, and says what shows a cut."""
    first: list[pl.DataFrame] = []
    latest: list[pl.DataFrame] = []
    for rows in frames:
        if (room := _SAMPLE_LINES - sum(map(len, first))) > 0:
            first.append(rows[:room])
        latest.append(rows[max(room, 0) :].tail(_SAMPLE_LINES))
        while sum(map(len, latest[1:])) >= _SAMPLE_LINES:
            del latest[0]
        if len(rows) and rows[LINE][-1] == lines.unended:
            end = pl.concat(latest, how="diagonal").tail(_SAMPLE_LINES)
            if sign := sign_in(pl.concat([*first, end], how="diagonal")):
                yield rows[:-1]
                message = (
                    f"The file seems to be cut off: its last line has no line end, and {sign}. "
                    "If it is whole, end that line."
                )
                raise malformed(message, lines.unended)
        yield rows


def sign_in_cell(others: Sequence[str], last: str) -> str | None:
    """What shows that the file's very last cell is only the start of one like the others."""
    filled = [cell for cell in others if cell]
    if len(filled) < TOO_MANY_FOR_CHANCE or not (last or len(filled) == len(others)):
        return None
    endings = {(end := _DECIMALS.search(cell)) and (end[1], len(end[2])) for cell in filled}
    if len(endings) == 1 and (ending := endings.pop()) and _START_OF_A_NUMBER.fullmatch(last):
        mark, places = ending
        if len(last.partition(mark)[2]) < places:
            return f"has fewer decimals at its end than the {places} that the others have"
    # Codes and dates have one length by rule, and small numbers by chance.
    is_code = len(set(map(len, filled))) == 1 and not all(map(_QUANTITY.fullmatch, filled))
    form = last.translate(_AS_ZEROS)
    is_start = any(cell.translate(_AS_ZEROS).startswith(form) for cell in filled)
    if is_code and is_start and len(last) < len(filled[0]):
        return f"ends in a value shorter than the {len(filled[0])} characters that the others have"
    return None
