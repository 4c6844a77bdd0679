"""JSON Lines: every line is a value by itself, so a bad line costs only its own record."""

from collections.abc import Iterator

import msgspec
from msgspec import Raw

from loadbay.formats.json.scanner import EXACT, Scanner, may_nest
from loadbay.formats.json.walker import Walker
from loadbay.formats.nested.characters import check_record_size, piece_size
from loadbay.formats.nested.gathering import Gatherer, Ignored
from loadbay.formats.nested.outline import Place
from loadbay.formats.reader import Unreadable
from loadbay.limits import Limits

_VALUE = msgspec.json.Decoder(Raw)


def read_lines(
    pieces: Iterator[str], envelope: Place, gatherer: Gatherer, limits: Limits
) -> Iterator[None]:
    first, unfinished = 1, ""
    for piece in pieces:
        text, end, unfinished = (unfinished + piece).rpartition("\n")
        if end:
            first += _read_block(text, first, envelope, gatherer, limits)
            yield
        check_record_size(len(unfinished), limits, first)
    _read_block(unfinished, first, envelope, gatherer, limits)


def _read_block(text: str, first: int, envelope: Place, gatherer: Gatherer, limits: Limits) -> int:
    lines = text.encode().split(b"\n")
    may_have_section = any(key in text for key in envelope.children) or (
        bool(envelope.children) and "\\" in text
    )
    if not may_have_section and (values := _plain_values(lines, limits)):
        gatherer.add(values, range(first, first + len(lines)), len(text))
        return len(lines)
    for number, line in enumerate(lines, first):
        if line.strip():
            _read_line(line.decode(), number, envelope, gatherer, limits)
    return len(lines)


def _plain_values(lines: list[bytes], limits: Limits) -> list[Raw] | None:
    if max(map(len, lines)) > piece_size(limits) or may_nest(lines, limits.max_nesting_depth):
        return None
    try:
        return list(map(_VALUE.decode, lines))
    except (msgspec.DecodeError, RecursionError):
        return None


def _read_line(line: str, number: int, envelope: Place, gatherer: Gatherer, limits: Limits) -> None:
    scanner = Scanner(iter([line]), limits, number)
    check_record_size(len(line), limits, number)
    try:
        value = scanner.value(0)
        if scanner.peek():
            raise scanner.unexpected("the end of the line")
    except Unreadable as fault:
        if fault.code != "MALFORMED":
            raise
        gatherer.add([f"{fault.message} The line is: {line[:200]}"], [number], len(line))
        return
    members = EXACT.decode(line) if envelope.children else None
    if isinstance(members, tuple) and members and all(k in envelope.children for k, _ in members):
        walker = Walker(Scanner(iter([line]), limits, number), gatherer, [], Ignored())
        list(walker.document(envelope))
    else:
        gatherer.add([Raw(value)], [number], len(line))
