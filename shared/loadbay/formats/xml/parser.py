"""The XML parser, set up safely, with its errors as faults of the document."""

import re
from collections.abc import Iterable, Iterator

from lxml import etree

from loadbay.formats.nested.characters import too_deep
from loadbay.formats.reader import Unreadable, past_limit
from loadbay.formats.xml.elements import Element, local_name
from loadbay.formats.xml.markup import StartLines
from loadbay.limits import Limits

SAFELY = {"resolve_entities": "internal", "load_dtd": False, "no_network": True}

_DEEPEST = 256  # The parser's own limit.
_NOISE = re.compile(r"^line \d+: b['\"]|['\"]$|, line \d+, column \d+$|\{[^{}\s]*:[^{}\s]*\}")


class Parser:
    """Tells of the elements of some local names, and builds a tree that its user must prune."""

    def __init__(
        self, names: Iterable[str], schema: etree.XMLSchema | None, limits: Limits
    ) -> None:
        self._starts, self._limits = StartLines(names), limits
        self.line = 1  # That the text so far has reached.
        self.validates = schema is not None
        self._parser = etree.XMLPullParser(
            events=("start", "end"),
            tag=[f"{{*}}{name}" for name in names],
            schema=schema,
            encoding="utf-8",
            remove_comments=True,
            remove_pis=True,
            collect_ids=False,
            **SAFELY,
        )

    def expect(self, text: str) -> None:
        """Comes before the text is fed, in one part or several."""
        self._starts.scan(text, self.line)

    def feed(self, text: str) -> Iterator[tuple[Element, int | None]]:
        """Each element with its line when it starts, and with None when it ends."""
        line, fault = self.line, None
        self.line += text.count("\n")
        try:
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
            raise Unreadable("MALFORMED", message, line)

    def skip_to(self, line: int) -> None:
        """Keeps the parser's count of lines right, past content that was read without it."""
        self._parser.feed(b"<!--%b-->" % (b"\n" * (line - self.line)))
        self.line = line

    def close(self) -> Element:
        try:
            return self._parser.close()
        except etree.XMLSyntaxError as error:
            raise self._fault(error.msg, error.lineno) from None

    def check_depth(self, root: Element) -> None:
        if root.xpath(f"boolean({'/*' * (min(self._limits.max_nesting_depth, _DEEPEST) + 1)})"):
            raise too_deep(self._limits, self.line)

    def _fault(self, reason: str, line: int | None) -> Unreadable:
        if "Excessive depth" in reason:
            return too_deep(self._limits, self.line)
        if "XML_PARSE_HUGE" in reason:
            return past_limit("A value's size", self._limits, "max_cell_bytes", line)
        message = f"This is not well-formed XML: {_NOISE.sub('', reason).strip()[:300]}."
        return Unreadable("MALFORMED", message, line or self.line)
