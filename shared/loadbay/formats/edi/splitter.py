"""Cuts a file into segments, by the separators and the character set of each interchange."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO

from loadbay.formats.edi.dialects import Dialect
from loadbay.formats.edi.segments import Segment, Syntax
from loadbay.formats.lines.blocks import read_text
from loadbay.formats.nested.characters import PIECE_CHARACTERS, Cursor, check_record_size, pieces
from loadbay.formats.reader import Unreadable, past_limit
from loadbay.limits import Limits

_PADDING = " \t\n\0\x1a\ufeff"  # What editors and transfers leave around an interchange.
_HEAD = 1_000  # Characters in which an interchange declares its separators.
_TAG = re.compile("[A-Z][A-Z0-9]{1,2}")
_BEFORE_BINARY = {"BIN": 2, "BDS": 3}  # Elements, with the tag. The last is the length.
_UNDECODED = re.compile("[\udc80-\udcff]")


class Splitter(Cursor):
    def __init__(
        self, dialect: Dialect, stream: BinaryIO, encoding: str | None, limits: Limits
    ) -> None:
        self._dialect, self._limits, self._is_decoded = dialect, limits, encoding is not None
        # The character set comes later in the text, so bytes that are not UTF-8 are kept till then.
        blocks = iter(lambda: stream.read(PIECE_CHARACTERS), b"")
        undecoded = codecs.iterdecode(blocks, "utf-8", "surrogateescape")
        super().__init__(pieces(read_text(stream, encoding) if encoding else undecoded, limits))
        self._is_in_declared_charset = False
        self.notices: dict[str, None] = {}

    def __iter__(self) -> Iterator[Segment]:
        if not self.skip(_any_of(_PADDING)):
            raise malformed(f"The file is empty. It has no {self._dialect.name} interchange.", 1)
        while self.ahead:
            syntax = self._opening()
            yield from self._interchange(syntax)
            self.skip(_any_of(_PADDING + syntax.terminator))

    def _opening(self) -> Syntax:
        self.fill(_HEAD)
        head = self.text[self.at : self.at + _HEAD]
        if not (opening := self._dialect.opening(head)):
            header = self._dialect.levels[0].header
            message = f"An interchange should start here with a whole {header} segment"
            hint = " If the file is UTF-16, set `encoding`." if "\0" in head else ""
            raise malformed(f"{message}, not with {head[:20]!a}.{hint}", self.line)
        self.advance(self.at + opening[1])
        self._is_in_declared_charset = False
        return replace(opening[0], charset=None) if self._is_decoded else opening[0]

    def _interchange(self, syntax: Syntax) -> Iterator[Segment]:
        trailer = self._dialect.levels[0].trailer
        while found := self._next(syntax):
            if found[0]:
                yield (segment := self._segment(*found, syntax))
                if segment.tag == trailer:
                    return
        # The last terminator is often left out. The control number shows that nothing else is.
        self.skip(_any_of(_PADDING))
        line, rest = self.line, self.text[self.at :].rstrip(_PADDING)
        self.advance(len(self.text))
        if not rest.replace("\n", "").startswith(trailer + syntax.element):
            raise malformed(f"The file is cut off: it ends before {trailer}.", line)
        yield self._segment(rest, line, syntax)

    def _next(self, syntax: Syntax) -> tuple[str, int] | None:
        while not (found := syntax.segment.match(self.text, self.at)):
            check_record_size(self.ahead, self._limits, self.line)
            if not self.grow():
                return None
        line = self.line + self.text.count("\n", self.at, found.start(1))
        self.advance(found.end())
        return found[1], line

    def _segment(self, text: str, line: int, syntax: Syntax) -> Segment:
        check_record_size(len(text), self._limits, line)
        elements = syntax.elements(self._unwrap(text, line, syntax) if "\n" in text else text)
        if not text.isascii() and not self._is_decoded:
            elements = self._decode(elements, syntax, line)
        if not _TAG.fullmatch(elements[0]):
            raise malformed(f"{text[:20]!a} does not start with a segment's tag.", line)
        if len(elements) > self._limits.max_columns:
            raise past_limit("A segment's count of elements", self._limits, "max_columns", line)
        return Segment(elements, syntax, line, len(text))

    def _unwrap(self, text: str, line: int, syntax: Syntax) -> str:
        """Line breaks are data only in a binary element, whose length then vouches for them."""
        if leading := _BEFORE_BINARY.get(text.partition(syntax.element)[0]):
            *_, length, data = "", *text.split(syntax.element, leading)
            if length.lstrip("0") != str(len(data)):
                raise malformed("Binary data does not have the length that it declares.", line)
            return text
        if "\n" in text.rstrip("\n"):
            self.notices["Line breaks inside segments were read as wrapping, not data."] = None
        return text.replace("\n", "")

    def _decode(self, elements: list[str], syntax: Syntax, line: int) -> list[str]:
        """UTF-8 under another declaration is common, and other text is hardly ever valid UTF-8."""
        own = syntax.component + syntax.repetition
        runs = re.compile(f"[^\0-\x7f\ud800-\ud80f{re.escape(own)}]+")
        foreign = "".join(runs.findall("".join(elements)))
        self._is_in_declared_charset |= bool(_UNDECODED.search(foreign))
        if not self._is_in_declared_charset:
            if foreign and syntax.charset:
                self.notices[f"Text declared as {syntax.charset} is UTF-8, and read so."] = None
            return elements
        charset = syntax.charset or "UTF-8"

        def decode(run: re.Match[str]) -> str:
            return run[0].encode("utf-8", "surrogateescape").decode(charset)

        try:
            return [runs.sub(decode, element) for element in elements]
        except UnicodeDecodeError:
            message = f"The segment has bytes that are not valid {charset}. Set `encoding`."
            raise Unreadable("INVALID_ENCODING", message, line) from None


def _any_of(characters: str) -> re.Pattern[str]:
    return re.compile(f"[{re.escape(characters)}]+")


def malformed(message: str, line: int) -> Unreadable:
    return Unreadable("MALFORMED", message, line)
