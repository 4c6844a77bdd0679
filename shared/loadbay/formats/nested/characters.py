"""Text in small pieces, for the formats in which a line end is only white space."""

import io
import re
from collections.abc import Iterator

from loadbay.formats.reader import Unreadable, past_limit
from loadbay.limits import Limits

# Small enough for a parser's work on one piece to stay in the processor's cache.
PIECE_CHARACTERS = 128 << 10


def piece_size(limits: Limits) -> int:
    """No record that is over its limit fits into two pieces, whatever its characters."""
    return max(1, min(PIECE_CHARACTERS, limits.max_record_bytes // 8))


def pieces(texts: Iterator[str], limits: Limits) -> Iterator[str]:
    """No piece is empty, and every line end is a line feed."""
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    size = piece_size(limits)
    line = 1
    try:
        for text in map(line_ends.decode, texts):
            line += text.count("\n")
            yield from (text[start : start + size] for start in range(0, len(text), size))
    except Unreadable as fault:
        line += len(line_ends.decode("", final=True))
        raise Unreadable(fault.code, fault.message, line) from None
    yield from line_ends.decode("", final=True)


def check_record_size(size: int, limits: Limits, line: int) -> None:
    if size > limits.max_record_bytes:
        raise past_limit("A record's size", limits, "max_record_bytes", line)


def too_deep(limits: Limits, line: int) -> Unreadable:
    return past_limit("The depth of nesting", limits, "max_nesting_depth", line)


class Cursor:
    """A place in text that comes in pieces. What lies before it is let go."""

    def __init__(self, pieces: Iterator[str], line: int = 1) -> None:
        self._pieces = pieces
        self.text, self.at, self.line = "", 0, line

    @property
    def ahead(self) -> int:
        return len(self.text) - self.at

    def advance(self, to: int) -> None:
        self.line += self.text.count("\n", self.at, to)
        self.at = to

    def fill(self, wanted: int) -> bool:
        """Reads on until `wanted` characters lie ahead, and says whether any came."""
        missing, more = wanted - self.ahead, []
        while missing > 0 and (piece := next(self._pieces, "")):
            more.append(piece)
            missing -= len(piece)
        if more:
            self.text, self.at = "".join([self.text[self.at :], *more]), 0
        return bool(more)

    def grow(self) -> bool:
        """Doubles what lies ahead, so that trying a long value again and again stays linear."""
        return self.fill(2 * self.ahead + 1)

    def skip(self, run: re.Pattern[str]) -> str:
        """Moves past a run of characters, and gives the next one, or nothing at the end."""
        while True:
            if found := run.match(self.text, self.at):
                self.advance(found.end())
            if self.ahead or not self.fill(1):
                return self.text[self.at : self.at + 1]
