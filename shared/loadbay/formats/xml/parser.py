"""XML text on its way through the parser, which is set up safely, with its lines counted."""

import codecs
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import BinaryIO, cast

from lxml import etree

from loadbay.formats.lines import is_encoding, read_text
from loadbay.formats.nested import local_name, pieces
from loadbay.formats.reader import Unreadable, check_record_size, malformed, past_limit
from loadbay.formats.xml.elements import Element
from loadbay.limits import Limits

_DECLARED_ENCODING = re.compile(rb"\s*<\?xml\s[^>]*?encoding\s*=\s*[\"']([\w.-]+)")
_NOT_TAGS = re.compile(r"(?s)<!--.*?-->|<!\[CDATA\[.*?]]>|<\?.*?\?>|(<!--|<!\[CDATA\[|<\?).*")
_START_TAG = re.compile(r"<(?:[^\s<>/:]+:)?([^\0- <>/:!{}*\ufffe\uffff]+)[\s/>]")
_LONGEST_PREFIX = 1_000
_LONGEST_PROLOGUE = 1_000_000


class Markup:
    """Gives text that ends just before a `<`, so that no tag is ever cut in two."""

    def __init__(self, stream: BinaryIO, encoding: str | None, limits: Limits) -> None:
        head = stream.read(200)
        rejoined = cast(BinaryIO, _Rejoined(head, stream))
        self._pieces = pieces(read_text(rejoined, encoding or _own_encoding(head)), limits)
        self._limits = limits
        self.cut_before = "<"  # A tag to cut before, where there is a choice.

    def first_names(self) -> list[str]:
        """The local names of the root and of its first child, as far as there are any."""
        head, names = "", []
        for piece in self._pieces:
            head += piece
            names = _START_TAG.findall(_NOT_TAGS.sub("", head))
            if len(names) > 1 or len(head) > _LONGEST_PROLOGUE:
                break
        self._pieces = chain([head], self._pieces)
        return names[:2]

    def texts(self, line: Callable[[], int]) -> Iterator[str]:
        """`line` gives the one that those so far have reached, which the parser counts anyway."""
        held = ""
        for piece in self._pieces:
            held += piece
            cut = 0
            for end in "> \n":  # The whole name, or `<order` would also cut before `<order_id>`.
                cut = max(cut, held.rfind(self.cut_before + end, cut))
            if (cut := cut if cut > 0 else held.rfind("<")) > 0:
                yield held[:cut]
                held = held[cut:]
            check_record_size(len(held), self._limits, line())
        yield held


class StartLines:
    """The lines on which the elements of some names start. The parser's own stop at 65,535."""

    def __init__(self, names: Iterable[str]) -> None:
        self._lines: dict[str, deque[int]] = {name: deque() for name in names}
        self._unclosed = ""  # The opening of a comment or the like that goes on in the next text.

    def scan(self, text: str, first_line: int) -> None:
        tags = self._tags_only(text)
        if "!" in tags and (start := tags.find("<!DOCTYPE")) >= 0:
            line = first_line + tags.count("\n", 0, start)
            raise malformed("A DOCTYPE is not allowed. Remove it.", line)
        for name, lines in self._lines.items():
            line, counted = first_line, 0
            for start in _starts(name, tags):
                line, counted = line + tags.count("\n", counted, start), start
                lines.append(line)

    def pop(self, name: str) -> int | None:
        """None only in text that is not well-formed."""
        lines = self._lines.get(name)
        return lines.popleft() if lines else None

    def _tags_only(self, text: str) -> str:
        text, self._unclosed = self._unclosed + text, ""
        return _NOT_TAGS.sub(self._blank, text) if "!" in text or "?" in text else text

    def _blank(self, match: re.Match[str]) -> str:
        self._unclosed = match[1] or ""
        return "\n" * match[0].count("\n")


class _Rejoined:
    def __init__(self, head: bytes, rest: BinaryIO) -> None:
        self._head, self._rest = head, rest

    def read(self, size: int) -> bytes:
        head, self._head = self._head[:size], self._head[size:]
        return head + self._rest.read(size - len(head))


def _starts(name: str, text: str) -> Iterator[int]:
    """A pattern that starts with the name is many times quicker than one that starts with `<`."""
    escaped = re.escape(name)
    for found in re.finditer(rf"{escaped}(?<=[<:]{escaped})[\s/>]", text):
        start = found.start() - 1
        if text[start] == ":":
            start = text.rfind("<", max(0, start - _LONGEST_PREFIX), start)
            if start < 0 or not _START_TAG.fullmatch(text, start, found.end()):
                continue
        yield start


def _own_encoding(head: bytes) -> str | None:
    """XML states its encoding, by a byte order mark or else in its declaration."""
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if not (declared := _DECLARED_ENCODING.match(head)):
        return None
    if not is_encoding(name := declared[1].decode()):
        raise Unreadable("INVALID_ENCODING", f"The declared encoding '{name}' is not known.", 1)
    return name


_MAX_SKIPPED_LINES = 100_000
_DEEPEST = 256  # The parser's own limit.
_NOISE = re.compile(r"^line \d+: b['\"]|['\"]$|, line \d+, column \d+$|\{[^{}\s]*:[^{}\s]*\}")


class Parser:
    """Tells of the elements of some local names, and builds a tree that its user must prune."""

    def __init__(
        self, names: Iterable[str], schema: etree.XMLSchema | None, limits: Limits
    ) -> None:
        self._starts, self._limits = StartLines(names), limits
        self.line = 1  # That the text so far has reached.
        self._skipped_lines = 0
        self.validates = schema is not None
        self._parser = etree.XMLPullParser(
            events=("start", "end"),
            tag=[f"{{*}}{name}" for name in names],
            schema=schema,
            encoding="utf-8",
            remove_comments=True,
            remove_pis=True,
            collect_ids=False,
            resolve_entities="internal",
            load_dtd=False,
            no_network=True,
        )

    def expect(self, text: str) -> None:
        """Comes before the text is fed, in one part or several."""
        self._starts.scan(text, self.line)

    def feed(self, text: str) -> Iterator[tuple[Element, int | None]]:
        """Each element with its line when it starts, and with None when it ends."""
        line, fault = self.line, None
        self.line += text.count("\n")
        try:
            self._catch_up()
            self._parser.feed(text.encode())
        except etree.XMLSyntaxError as error:
            fault = self._fault(error.msg, error.lineno)
        for event, element in self._parser.read_events():
            is_start = event == "start"
            yield element, (self._starts.pop(local_name(element.tag)) or line) if is_start else None
        if fault:
            raise fault
        for entry in self._parser.feed_error_log.filter_from_errors():
            if entry.domain != etree.ErrorDomains.SCHEMASV:
                raise self._fault(entry.message, entry.line)
            message = f"The document breaks its XSD. {_NOISE.sub('', entry.message)[:1000]}"
            raise malformed(message, line)

    def skip_to(self, line: int) -> None:
        """Past content that was read without the parser."""
        self._skipped_lines += line - self.line
        self.line = line
        if self._skipped_lines >= _MAX_SKIPPED_LINES:
            self._catch_up()

    def close(self) -> Element:
        try:
            self._catch_up()
            return self._parser.close()
        except etree.XMLSyntaxError as error:
            raise self._fault(error.msg, error.lineno) from None

    def check_depth(self, root: Element) -> None:
        if root.xpath(f"boolean({'/*' * (min(self._limits.max_nesting_depth, _DEEPEST) + 1)})"):
            raise past_limit(self._limits, "max_nesting_depth", self.line)

    def _catch_up(self) -> None:
        """Keeps the parser's own count of lines right. Each feed must wait for the GIL again."""
        if self._skipped_lines:
            self._parser.feed(b"<!--%b-->" % (b"\n" * self._skipped_lines))
            self._skipped_lines = 0

    def _fault(self, reason: str, line: int | None) -> Unreadable:
        if "Excessive depth" in reason:
            return past_limit(self._limits, "max_nesting_depth", self.line)
        if "XML_PARSE_HUGE" in reason:
            return past_limit(self._limits, "max_cell_bytes", line, "A value's size")
        message = f"This is not well-formed XML: {_NOISE.sub('', reason).strip()[:300]}."
        return malformed(message, line or self.line)
