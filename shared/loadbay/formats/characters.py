"""Text in small pieces, for the formats in which a line end is only white space."""

import io
from collections.abc import Iterator

from loadbay.formats.reader import Unreadable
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
