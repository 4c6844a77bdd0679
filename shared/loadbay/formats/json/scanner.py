"""Cuts a stream of JSON text into values, each checked and kept exactly as it is written."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, repeat
from typing import NoReturn

import msgspec
from msgspec import Raw

from loadbay.formats.nested import Cursor, piece_size
from loadbay.formats.reader import Unreadable, check_record_size, malformed, past_limit
from loadbay.limits import Limits

Run = tuple[Sequence[Raw], Sequence[int]]  # Items of an array, and the line of each.

_SPACE = re.compile(r"[ \t\n]+")
_STRING_OR_BRACKET = re.compile(r'"(?>[^"\\]++|\\.)*+"|[][{}]')
_LONGEST_TOKEN = len(r"\ud83d\ude00")  # A fault this near the end may be only a cut.
_SHORT_ARRAY = 16  # Items that are read one by one before runs are tried.
_AS_BRACES = bytes.maketrans(b"[", b"{")
_NOT_OPENERS = bytes(set(range(256)) - set(b"{[\0"))
_RUN = msgspec.json.Decoder(list[Raw])


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


# Objects become tuples of pairs, so that a repeated key shows. Numbers stay text.
EXACT = json.JSONDecoder(
    object_pairs_hook=tuple, parse_int=str, parse_float=str, parse_constant=_refuse_constant
)


class Scanner(Cursor):
    def __init__(self, pieces: Iterator[str], limits: Limits, line: int = 1) -> None:
        super().__init__(pieces, line)
        self._limits = limits

    def peek(self) -> str:
        return self.skip(_SPACE)

    def take(self, characters: str) -> str:
        found = self.peek()
        if not found or found not in characters:
            raise self.unexpected(" or ".join(map(repr, characters)))
        self.at += 1
        return found

    def unexpected(self, expected: str) -> Unreadable:
        found = repr(self.peek()) if self.peek() else "the end of the file"
        return self._malformed(f"expected {expected}, found {found}")

    def object_keys(self) -> Iterator[str]:
        """The keys of an object. The caller reads each one's value."""
        self.take("{")
        mark = self.take("}") if self.peek() == "}" else ","
        while mark == ",":
            if self.peek() != '"':
                raise self.unexpected("a key in double quotes")
            key = json.loads(self.value(0))
            self.take(":")
            yield key
            mark = self.take(",}")

    def array_indexes(self) -> Iterator[int]:
        """The indexes of an array. The caller reads each one's item."""
        self.take("[")
        index, mark = 0, self.take("]") if self.peek() == "]" else ","
        while mark == ",":
            yield index
            index, mark = index + 1, self.take(",]")

    def runs(self, depth: int) -> Iterator[Run]:
        """The items of an array, many at a time where they are laid out alike."""
        singles = _SHORT_ARRAY
        for _ in self.array_indexes():
            self.peek()
            if singles <= 0 and (run := self._run(depth)):
                yield run
                continue
            line, item = self.line, self.value(depth)
            # A failed run has cost a piece's parsing, which is not risked again at once.
            singles = singles - 1 if singles > 0 else piece_size(self._limits) // len(item)
            yield (Raw(item),), (line,)

    def value(self, depth: int) -> bytes:
        """The next value, which lies inside `depth` objects and arrays."""
        self.peek()
        is_last = False
        while (end := self._end_of_value(is_last)) is None:
            check_record_size(self.ahead - _LONGEST_TOKEN, self._limits, self.line)
            is_last = not self.grow()
        text = self.text[self.at : end]
        if depth + text.count("{") + text.count("[") > self._limits.max_nesting_depth:
            self.check_depth(depth + _depth(text))
        check_record_size(len(raw := text.encode()), self._limits, self.line)
        self.advance(end)
        return raw

    def check_depth(self, depth: int) -> None:
        if depth > self._limits.max_nesting_depth:
            raise past_limit(self._limits, "max_nesting_depth", self.line)

    def _end_of_value(self, is_last: bool) -> int | None:
        """None where more text is needed to tell."""
        sure_until = len(self.text) - (0 if is_last else _LONGEST_TOKEN)
        try:
            end = EXACT.raw_decode(self.text, self.at)[1]
        except json.JSONDecodeError as error:
            is_open = error.msg.startswith("Unterminated")
            if not is_last and (is_open or error.pos > sure_until):
                return None
            self.advance(error.pos)
            is_cut = is_open or error.pos == len(self.text)
            reason = error.msg.removesuffix(" at").lower()
            raise self._malformed("the text is cut off" if is_cut else reason) from None
        except ValueError as error:
            raise self._malformed(str(error)) from None
        except RecursionError:
            raise past_limit(self._limits, "max_nesting_depth", self.line) from None
        return end if end <= sure_until else None

    def _run(self, depth: int) -> Run | None:
        """Guesses where an item ends. Only a right guess leaves text that parses as an array."""
        size = piece_size(self._limits)
        self.fill(size)
        window = self.text[self.at : self.at + size].encode()
        opening = window[: window.find(b":") + 1]
        joint = re.search(rb"\}(\s*,\s*)" + re.escape(opening[:100]), window)
        if not joint:
            return None
        text = window[: window.rfind(joint[0]) + 1]
        try:
            items = _RUN.decode(b"[%b]" % text)
        except (msgspec.DecodeError, RecursionError):
            return None
        if joint[1].join(items) != text or may_nest(items, self._limits.max_nesting_depth - depth):
            return None
        line, characters = self.line, len(text) if text.isascii() else len(text.decode())
        self.advance(self.at + characters)
        return items, _lines(items, line, self.line, joint[1].count(b"\n"))

    def _malformed(self, reason: str) -> Unreadable:
        return malformed(f"This is not valid JSON: {reason}.", self.line)


def _lines(items: Sequence[Raw], first: int, last: int, between: int) -> Sequence[int]:
    if last - first == between * (len(items) - 1):
        return list(accumulate(repeat(between, len(items) - 1), initial=first))
    return list(accumulate((bytes(i).count(b"\n") + between for i in items[:-1]), initial=first))


def may_nest(values: Sequence[Raw | bytes], depth: int) -> bool:
    """False where no value has enough brackets to be nested deeper than `depth`."""
    brackets = b"\0".join(values).translate(_AS_BRACES, _NOT_OPENERS)
    return b"{" * max(depth + 1, 0) in brackets


def _depth(text: str) -> int:
    steps = {"{": 1, "[": 1, "}": -1, "]": -1}
    return max(accumulate(steps.get(token, 0) for token in _STRING_OR_BRACKET.findall(text)))
