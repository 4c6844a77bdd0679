"""Cuts a stream of JSON text into values, each checked and kept exactly as it is written."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, repeat
from typing import NoReturn

import msgspec

from loadbay.formats.characters import piece_size
from loadbay.formats.reader import Unreadable, past_limit
from loadbay.limits import Limits

Raw = bytes | msgspec.Raw  # The text of one value.
Run = tuple[Sequence[Raw], Sequence[int]]  # Items of an array, and the line of each.

_SPACE = re.compile(r"[ \t\n]*")
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"|[][{}]')
_LONGEST_TOKEN = len(r"\ud83d\ude00")  # A fault this near the end may be only a cut.
_SHORT_ARRAY = 16  # Items that are read one by one before runs are tried.
_AS_BRACES = bytes.maketrans(b"[", b"{")
_NOT_OPENERS = bytes(set(range(256)) - set(b"{[\0"))
_RUN = msgspec.json.Decoder(list[msgspec.Raw])


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


# Objects become tuples of pairs, so that a repeated key shows. Numbers stay text.
EXACT = json.JSONDecoder(
    object_pairs_hook=tuple, parse_int=str, parse_float=str, parse_constant=_refuse_constant
)


class Scanner:
    def __init__(self, pieces: Iterator[str], limits: Limits, line: int = 1) -> None:
        self._pieces, self._limits = pieces, limits
        self._text, self._at = "", 0
        self.line = line

    def peek(self) -> str:
        """Moves to the next character that is not white space. It is empty at the end."""
        while True:
            space = _SPACE.match(self._text, self._at)
            assert space
            self._advance(space.end())
            if self._at < len(self._text) or not self._fill(1):
                return self._text[self._at : self._at + 1]

    def take(self, characters: str) -> str:
        found = self.peek()
        if not found or found not in characters:
            raise self.unexpected(" or ".join(map(repr, characters)))
        self._at += 1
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
            yield (item,), (line,)

    def value(self, depth: int) -> bytes:
        """The next value, which lies inside `depth` objects and arrays."""
        self.peek()
        is_last = False
        while (end := self._end_of_value(is_last)) is None:
            held = len(self._text) - self._at
            self.check_size(held - _LONGEST_TOKEN)
            is_last = not self._fill(2 * held + 1)
        text = self._text[self._at : end]
        if depth + text.count("{") + text.count("[") > self._limits.max_nesting_depth:
            self.check_depth(depth + _depth(text))
        self.check_size(len(raw := text.encode()))
        self._advance(end)
        return raw

    def check_size(self, size: int) -> None:
        if size > self._limits.max_record_bytes:
            raise past_limit("A record's size", self._limits, "max_record_bytes", self.line)

    def check_depth(self, depth: int) -> None:
        if depth > self._limits.max_nesting_depth:
            raise self._too_deep()

    def _end_of_value(self, is_last: bool) -> int | None:
        """None where more text is needed to tell."""
        sure_until = len(self._text) - (0 if is_last else _LONGEST_TOKEN)
        try:
            end = EXACT.raw_decode(self._text, self._at)[1]
        except json.JSONDecodeError as error:
            is_open = error.msg.startswith("Unterminated")
            if not is_last and (is_open or error.pos > sure_until):
                return None
            self._advance(error.pos)
            is_cut = is_open or error.pos == len(self._text)
            reason = error.msg.removesuffix(" at").lower()
            raise self._malformed("the text is cut off" if is_cut else reason) from None
        except ValueError as error:
            raise self._malformed(str(error)) from None
        except RecursionError:
            raise self._too_deep() from None
        return end if end <= sure_until else None

    def _run(self, depth: int) -> Run | None:
        """Guesses where an item ends. Only a right guess leaves text that parses as an array."""
        size = piece_size(self._limits)
        self._fill(size)
        window = self._text[self._at : self._at + size].encode()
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
        self._advance(self._at + characters)
        return items, _lines(items, line, self.line, joint[1].count(b"\n"))

    def _advance(self, to: int) -> None:
        self.line += self._text.count("\n", self._at, to)
        self._at = to

    def _fill(self, wanted: int) -> bool:
        """Reads on until `wanted` characters are at hand, and says whether any came."""
        missing, more = wanted - len(self._text) + self._at, []
        while missing > 0 and (piece := next(self._pieces, "")):
            more.append(piece)
            missing -= len(piece)
        if more:
            self._text, self._at = "".join([self._text[self._at :], *more]), 0
        return bool(more)

    def _malformed(self, reason: str) -> Unreadable:
        return Unreadable("MALFORMED_DOCUMENT", f"This is not valid JSON: {reason}.", self.line)

    def _too_deep(self) -> Unreadable:
        return past_limit("The depth of nesting", self._limits, "max_nesting_depth", self.line)


def _lines(items: Sequence[Raw], first: int, last: int, between: int) -> Sequence[int]:
    if last - first == between * (len(items) - 1):
        return list(accumulate(repeat(between, len(items) - 1), initial=first))
    return list(accumulate((bytes(i).count(b"\n") + between for i in items[:-1]), initial=first))


def may_nest(values: Sequence[Raw], depth: int) -> bool:
    """False where no value has enough brackets to be nested deeper than `depth`."""
    brackets = b"\0".join(values).translate(_AS_BRACES, _NOT_OPENERS)
    return b"{" * max(depth + 1, 0) in brackets


def _depth(text: str) -> int:
    steps = {"{": 1, "[": 1, "}": -1, "]": -1}
    return max(accumulate(steps.get(token, 0) for token in _STRING_OR_BRACKET.findall(text)))
