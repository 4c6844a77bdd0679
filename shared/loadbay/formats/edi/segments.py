"""Cuts X12 and EDIFACT into segments, by the separators and charset of each interchange."""

import codecs
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from operator import add
from typing import BinaryIO, NamedTuple

from loadbay.formats.lines import LINE_END, read_text
from loadbay.formats.nested import PIECE_CHARACTERS, Cursor, piece_size, pieces
from loadbay.formats.reader import Unreadable, check_record_size, malformed, past_limit
from loadbay.limits import Limits

Repeats = list[list[str]]  # The components of each repetition of an element.


@dataclass(frozen=True)
class Syntax:
    element: str
    component: str
    terminator: str
    repetition: str = ""
    release: str = ""
    has_decimal_comma: bool = False
    has_exponents: bool = True
    charset: str | None = None
    has_escapes: bool = False

    @cached_property
    def segment(self) -> re.Pattern[str]:
        """A segment's text, after any white space, and then its terminator."""
        end, release = re.escape(self.terminator), re.escape(self.release)
        text = rf"(?>[^{end}{release}]++|{release}\n*+.)*+" if release else f"[^{end}]*+"
        return re.compile(rf"[ \t\n]*+({text}){end}", re.DOTALL)

    @cached_property
    def _separators(self) -> str:
        return self.element + self.component + self.terminator + self.repetition + self.release

    def elements(self, text: str) -> list[str]:
        """A released character is hidden as a lone surrogate, which no decoded text has."""
        if self.release and self.release in text:
            text = re.sub(f"(?s){re.escape(self.release)}(.)", self._hide, text)
        return text.split(self.element)

    def hidden(self, data: str) -> str:
        """With each separator in it as if it were released."""
        return data.translate({ord(mark): 0xD800 + at for at, mark in enumerate(self._separators)})

    def repeats(self, element: str) -> Repeats:
        repeats = element.split(self.repetition) if self.repetition else [element]
        return [[*map(self.text, repeat.split(self.component))] for repeat in repeats]

    def text(self, part: str) -> str:
        """Without release characters, and with any separators inside it as they were written."""
        return part if part.isascii() else part.translate(self._shown)

    def value(self, element: str) -> str:
        """Its first component, without padding."""
        return self.text(element.partition(self.component)[0]).strip()

    def _hide(self, released: re.Match[str]) -> str:
        index = self._separators.find(released[1])
        if index >= 0:
            return chr(0xD800 + index)
        # Nobody releases a letter or a space, so there it is the sender's text: "why? because".
        return released[0] if released[1].isalnum() or released[1] == " " else released[1]

    @cached_property
    def _shown(self) -> dict[int, str]:
        """A separator may also be a byte that is no character, which then stands as Latin-1."""
        bytes_ = {code: chr(code - 0xDC00) for code in range(0xDC80, 0xDD00)}
        return bytes_ | dict(enumerate(self._separators.translate(bytes_), 0xD800))


class Segment(NamedTuple):
    elements: list[str]  # The tag, and then the elements from position 1.
    syntax: Syntax
    line: int

    @property
    def tag(self) -> str:
        return self.elements[0]

    def raw(self, position: int) -> str:
        return self.elements[position] if position < len(self.elements) else ""

    def value(self, position: int) -> str:
        return self.syntax.value(self.raw(position))


class Run(NamedTuple):
    """One segment, or several in a row that neither open nor close anything."""

    segments: Sequence[list[str]]  # The elements of each.
    syntax: Syntax
    lines: Sequence[int]
    size: int

    @property
    def first(self) -> Segment:
        return Segment(self.segments[0], self.syntax, self.lines[0])


_ISO_8859 = dict(zip("CDEFGHIJKL", (1, 2, 5, 7, 3, 4, 6, 8, 9, 15), strict=True))
_CHARSETS = {f"UNO{level}": f"ISO-8859-{part}" for level, part in _ISO_8859.items()}
_ISO_2022 = "UNOX"  # Escapes switch to character sets whose bytes may look like separators.

# Sixteen elements, of which the last is one character, in text that may be wrapped anywhere.
_ISA = re.compile(r"I\n*S\n*A\n*([^A-Za-z0-9 \n])(?:(?:(?!\1)[\s\S])*\1){15}\n*(.)(\n*)([\s\S]?)")
_UNA = re.compile(r"U\n*N\n*A" + r"\n*(.)" * 5 + r"(?:\n*([^\w \t\n])|\n)[ \t\n]*")


@dataclass(frozen=True)
class Level:
    """One layer of the envelope. Its trailer has a count, and then the control number."""

    name: str
    header: str
    trailer: str
    control: int  # The position of the control number in the header.
    is_numeric: bool = False  # Leading zeros of the control number mean nothing.


@dataclass(frozen=True)
class Standard:
    name: str
    levels: tuple[Level, Level, Level]  # The interchange, the group and the message.
    opening: Callable[[str], tuple[Syntax, int] | None]  # And where the first segment starts.
    parties: tuple[int, int]  # Positions of the sender and the receiver in the first segment.
    prepared: tuple[int, ...]  # Positions of its date and time.
    message_type: int  # Its position in a message's header.
    unenclosed: frozenset[str] = frozenset()  # Segments that need no message around them.
    binary: tuple[tuple[str, int], ...] = ()  # Segments that end in raw data, and its position.


def _x12_opening(head: str) -> tuple[Syntax, int] | None:
    if not (isa := _ISA.match(head)):
        return None
    element, component, line_end, following = isa.groups()
    ends_at_line = following == " " or (
        bool(line_end) and (following.isalnum() or following in "\t")
    )
    terminator = "\n" if ends_at_line else following
    *_, repetition, version = isa[0].replace("\n", "").split(element)[:13]
    # Before version 00402 that position holds a code, and there are no repetitions.
    repeats = version >= "00402" and len(repetition) == 1 and not repetition.isalnum()
    repetition = repetition.strip() if repeats and repetition != component else ""
    return _if_distinct(Syntax(element, component, terminator, repetition), 0)


def _edifact_opening(head: str) -> tuple[Syntax, int] | None:
    if advice := _UNA.match(head):
        component, element, decimal, release, repetition, terminator = advice.groups("\n")
    elif head.startswith("UNB\x1d"):  # The defaults of character set B.
        component, element, decimal, release, repetition, terminator = "\x1f\x1d,  \x1c"
    else:
        component, element, decimal, release, repetition, terminator = ":+,?*'"
    start = advice.end() if advice else 0
    identifier = f"UNB{re.escape(element)}(\\w*)(?:{re.escape(component)}([0-9]))?"
    if not (header := re.match(identifier, head[start:].replace("\n", ""))):
        return None
    is_version_4 = (header[2] or "1") >= "4"
    syntax = Syntax(
        element,
        component,
        terminator,
        repetition.strip(" ") if is_version_4 else "",
        release.strip(" "),
        # Version 4 allows either mark in any value, whatever UNA has in that place.
        has_decimal_comma=is_version_4 or decimal == ",",
        has_exponents=is_version_4,
        charset=_CHARSETS.get(header[1]),
        has_escapes=header[1] == _ISO_2022,
    )
    return _if_distinct(syntax, start)


def _if_distinct(syntax: Syntax, start: int) -> tuple[Syntax, int] | None:
    marks = syntax.element + syntax.component + syntax.terminator + syntax.release
    marks += syntax.repetition
    is_usable = syntax.terminator and len(set(marks)) == len(marks)
    return (syntax, start) if is_usable and not re.search(r"[A-Za-z0-9 ]", marks) else None


X12 = Standard(
    "X12",
    (
        Level("interchange", "ISA", "IEA", 13, is_numeric=True),
        Level("group", "GS", "GE", 6, is_numeric=True),
        Level("message", "ST", "SE", 2),
    ),
    _x12_opening,
    parties=(6, 8),
    prepared=(9, 10),
    message_type=1,
    unenclosed=frozenset({"TA1", "TA3", "ISB", "ISE", "S1S", "S1E", "S3S", "S3E"}),
    binary=(("BIN", 2), ("BDS", 3)),
)

EDIFACT = Standard(
    "EDIFACT",
    (
        Level("interchange", "UNB", "UNZ", 5),
        Level("group", "UNG", "UNE", 5),
        Level("message", "UNH", "UNT", 1),
    ),
    _edifact_opening,
    parties=(2, 3),
    prepared=(4,),
    message_type=2,
)


_PADDING = " \t\n\0\x1a\ufeff"  # What editors and transfers leave around an interchange.
_HEAD = 1_000  # Characters in which an interchange declares its separators.
_TAG = re.compile("[A-Z][A-Z0-9]{1,2}")
_LINE_ENDS = ("\n", "\r\n", "\r")
_UNDECODED = re.compile("[\udc80-\udcff]")


class Tokenizer(Cursor):
    def __init__(
        self,
        standard: Standard,
        marks: Iterable[str],
        stream: BinaryIO,
        encoding: str | None,
        limits: Limits,
    ) -> None:
        """`marks` are the tags that open or close a section."""
        self._standard, self._limits, self._is_decoded = standard, limits, encoding is not None
        # The character set comes later in the text, so bytes that are not UTF-8 are kept till then.
        blocks = iter(lambda: stream.read(PIECE_CHARACTERS), b"")
        undecoded = codecs.iterdecode(blocks, "utf-8", "surrogateescape")
        texts = read_text(stream, encoding) if encoding else undecoded
        super().__init__(
            pieces(self._noting_line_ends(texts) if standard.binary else texts, limits)
        )
        self._binary = dict(standard.binary)
        envelope = (tag for level in standard.levels for tag in (level.header, level.trailer))
        self._alone = frozenset({*marks, *envelope, *standard.unenclosed, *self._binary})
        self._octets = encoding if encoding and len("a".encode(encoding)) == 1 else "utf-8"
        self._line_ends, self._first_noted = bytearray(), 1
        self._is_in_declared_charset = False
        self.notices: dict[str, None] = {}

    def __iter__(self) -> Iterator[Run]:
        if not self.skip(_any_of(_PADDING)):
            raise malformed(f"The file is empty. It has no {self._standard.name} interchange.", 1)
        while self.ahead:
            syntax = self._opening()
            yield from self._interchange(syntax)
            self.skip(_any_of(_PADDING + syntax.terminator))

    def _opening(self) -> Syntax:
        self.fill(_HEAD)
        head = self.text[self.at : self.at + _HEAD]
        if not (opening := self._standard.opening(head)):
            header = self._standard.levels[0].header
            message = f"An interchange should start here with a whole {header} segment"
            hint = " If the file is UTF-16, set `encoding`." if "\0" in head else ""
            raise malformed(f"{message}, not with {head[:20]!a}.{hint}", self.line)
        self.advance(self.at + opening[1])
        self._is_in_declared_charset = False
        return replace(opening[0], charset=None) if self._is_decoded else opening[0]

    def _interchange(self, syntax: Syntax) -> Iterator[Run]:
        trailer, limits = self._standard.levels[0].trailer, self._limits
        plain = _plain_run(syntax, self._alone, min(limits.max_columns, piece_size(limits)))
        while True:
            if matched := plain.match(self.text, self.at):
                yield self._run(matched, syntax)
            if not (found := self._next(syntax)):
                break
            text, line, data = found
            if text:
                yield (run := self._segment(text, line, syntax, data))
                if run.first.tag == trailer:
                    return
        # The last terminator is often left out. The control number shows that nothing else is.
        self.skip(_any_of(_PADDING))
        line, rest = self.line, self.text[self.at :].rstrip(_PADDING)
        self.advance(len(self.text))
        if not rest.replace("\n", "").startswith(trailer + syntax.element):
            raise malformed(f"The file is cut off: it ends before {trailer}.", line)
        yield self._segment(rest, line, syntax)

    def _run(self, matched: re.Match[str], syntax: Syntax) -> Run:
        gap, ending = matched["gap"], syntax.terminator + matched["gap"]
        texts = matched[0][len(gap) : -1].split(ending)
        first, step = self.line + len(gap), ending.count("\n")
        lines = range(first, first + step * len(texts), step) if step else [first] * len(texts)
        self.advance(matched.end())
        return Run([text.split(syntax.element) for text in texts], syntax, lines, len(matched[0]))

    def _next(self, syntax: Syntax) -> tuple[str, int, str | None] | None:
        """A segment's text and line, and any binary data, which the text then stops before."""
        while not (found := syntax.segment.match(self.text, self.at)):
            check_record_size(self.ahead, self._limits, self.line)
            if not self.grow():
                return None
        line = self.line + self.text.count("\n", self.at, found.start(1))
        text = found[1]
        if (position := self._binary.get(text[:3])) and text[3:4] == syntax.element:
            *leading, rest = text.split(syntax.element, position)
            self.advance(found.end(1) - len(rest))
            length = leading[-1] if len(leading) == position else ""
            return syntax.element.join(leading), line, self._data(length, syntax, line)
        self.advance(found.end())
        return text, line, None

    def _data(self, length: str, syntax: Syntax, line: int) -> str:
        """Binary data may hold any separator, so only its length in bytes says where it ends."""
        if re.fullmatch("[0-9]{1,15}", length):
            check_record_size(size := int(length), self._limits, line)
            self.fill(size + 1)
            first, *others = self.text[self.at : self.at + size].split("\n")
            at = self.line - self._first_noted
            ends = map(_LINE_ENDS.__getitem__, self._line_ends[at : at + len(others)])
            written = first + "".join(map(add, ends, others))
            octets = written.encode(self._octets, "surrogateescape")[:size]
            data = octets.decode(self._octets, "surrogateescape")
            end = self.at + len(data) - data.count("\r\n")
            if len(octets) == size and self.text.startswith(syntax.terminator, end):
                self.advance(end + 1)
                return data
        raise malformed("Binary data does not have the length that it declares.", line)

    def _noting_line_ends(self, texts: Iterator[str]) -> Iterator[str]:
        """Each is about to become a line feed, but binary data must keep its own."""
        whole = io.IncrementalNewlineDecoder(None, translate=False)
        for text in map(whole.decode, texts):
            del self._line_ends[: self.line - self._first_noted]
            self._first_noted = self.line
            ends = LINE_END.findall(text) if "\r" in text else "\n" * text.count("\n")
            self._line_ends.extend(map(_LINE_ENDS.index, ends))
            yield text
        self._line_ends.append(_LINE_ENDS.index("\r"))
        yield whole.decode("", final=True)

    def _segment(self, text: str, line: int, syntax: Syntax, data: str | None = None) -> Run:
        check_record_size(len(text), self._limits, line)
        if syntax.has_escapes and "\x1b" in text:
            message = "The segment switches character sets. Set `encoding`, such as iso-2022-jp."
            raise Unreadable("INVALID_ENCODING", message, line)
        elements = syntax.elements(self._unwrap(text) if "\n" in text else text)
        if data is not None:
            elements.append(syntax.hidden(data))
            text += data
        if not text.isascii() and not self._is_decoded:
            elements = self._decode(elements, syntax, line)
        if not _TAG.fullmatch(elements[0]):
            raise malformed(f"{text[:20]!a} does not start with a segment's tag.", line)
        if len(elements) > self._limits.max_columns:
            raise past_limit(self._limits, "max_columns", line, "A segment's count of elements")
        return Run([elements], syntax, [line], len(text))

    def _unwrap(self, text: str) -> str:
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


@lru_cache
def _plain_run(syntax: Syntax, alone: frozenset[str], longest: int) -> re.Pattern[str]:
    """Segments of printable ASCII that need only be split, and are too short to pass a limit."""
    element, end = re.escape(syntax.element), re.escape(syntax.terminator)
    printable = {*map(chr, range(0x20, 0x7F)), syntax.element, syntax.component, syntax.repetition}
    text = re.escape("".join(filter(str.isascii, printable - {syntax.terminator, syntax.release})))
    tag = f"(?!(?:{'|'.join(alone)})[{element}{end}]){_TAG.pattern}"
    segment = f"{tag}(?={element}|{end})[{text}]{{0,{max(longest - 4, 0)}}}+{end}"
    return re.compile(f"(?P<gap>\n?){segment}(?>(?P=gap){segment})*+" if longest > 3 else "(?!)")


def _any_of(characters: str) -> re.Pattern[str]:
    return re.compile(f"[{re.escape(characters)}]+")
