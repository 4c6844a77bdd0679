"""Reads records that look like earlier ones by one pattern, without building a tree.

The pattern is learned from records that the parser has read without fault. It matches only
well-formed text that `Elements` would read the same way, and leaves all else to the parser.
"""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, repeat
from typing import Any, NamedTuple

from loadbay.formats.nested.outline import Place
from loadbay.formats.xml.elements import (
    Element,
    Elements,
    Row,
    has_child_elements,
    local_name,
    written_name,
)

_SPACE = r"[ \t\n]*+"
_TEXT = r"[^<>\x00-\x08\x0b-\x1f\ufffe\uffff]*+"
_ATTRIBUTE_TEXT = r'[^<>"\x00-\x1f\ufffe\uffff]*+'
_OTHER_REFERENCE = re.compile(r"&(?!(?:amp|lt|gt|quot|apos);)")

# These bound the time that goes into compiling patterns.
_MAX_LESSONS = 30
_MAX_SIZE = 300
_MAX_DEPTH = 20


class Run(NamedTuple):
    cells: Row  # Rows, end to end.
    lines: list[int]  # Of each record, and then of what follows them.
    length: int


@dataclass
class _Form:
    """The attributes and the children that an element has been seen with, in their order."""

    attributes: list[str] = field(default_factory=list)
    children: list[str] = field(default_factory=list)
    forms: dict[str, "_Form"] = field(default_factory=dict)

    def learn(self, element: Element, depth: int = 0) -> None:
        _merge(self.attributes, [name for name in element.attrib if name[0] != "{"])
        children = list(element) if depth < _MAX_DEPTH else []
        _merge(self.children, [local_name(child.tag) for child in children])
        for child in children:
            self.forms.setdefault(local_name(child.tag), _Form()).learn(child, depth + 1)

    def size(self) -> int:
        return 1 + len(self.attributes) + sum(form.size() for form in self.forms.values())


class Template:
    def __init__(self, elements: Elements, record: Element) -> None:
        self._elements, self._name = elements, local_name(record.tag)
        self._prefix = written_name(record).removesuffix(self._name)  # Of all elements in it too.
        self._form = _Form()
        self._pattern: re.Pattern[str] | None = None
        self._slots: list[int] = []  # Where each group of the pattern goes in a row.
        steps = (step for place in elements.fields.walk() for step in place.children)
        self._lessons = 0 if any("{" in step for step in steps) else _MAX_LESSONS

    def is_for(self, record: Element) -> bool:
        return written_name(record) == self._prefix + self._name

    def learn(self, record: Element) -> None:
        if not self._lessons or record.xpath("count(.//*) + count(.//@*)") > _MAX_SIZE:
            return
        size = self._form.size()
        self._form.learn(record)
        if self._form.size() > size or self._pattern is None:
            self._lessons = self._lessons - 1 if self._form.size() < _MAX_SIZE else 0
            self._slots = []
            whole = "".join(self._element(self._form, self._elements.fields, self._name))
            self._pattern = re.compile(f"({whole})")

    def leading_run(self, text: str, line: int) -> Run | None:
        """The records at the very start of `text`, as far as they match without a gap."""
        if "&" in text and (reference := _OTHER_REFERENCE.search(text)):
            text = text[: reference.start()]
        if not self._pattern or not self._pattern.match(text):
            return None
        parts: list[Any] = self._pattern.split(text)
        stride, width = self._pattern.groups + 1, self._elements.width
        gaps = parts[::stride]
        count = next((index for index, gap in enumerate(gaps) if gap), len(gaps) - 1)
        cells: Row = [None] * (count * width)
        for group, slot in enumerate(self._slots, 2):
            cells[slot::width] = parts[group : count * stride : stride]
        if "&" in text:
            cells = [html.unescape(cell) if cell and "&" in cell else cell for cell in cells]
        records = parts[1 : count * stride : stride]
        lines = list(accumulate(map(str.count, records, repeat("\n")), initial=line))
        return Run(cells, lines, sum(map(len, records)))

    def _element(self, form: _Form, place: Place, name: str) -> Iterator[str]:
        tag = re.escape(self._prefix + name)
        yield f"<{tag}"
        for attribute in form.attributes:
            value = self._value(place.children.get(f"@{attribute}", Place()), _ATTRIBUTE_TEXT)
            yield rf'(?:[ \t\n]++{re.escape(attribute)}="{value}"|)'
        if place.fields or not (form.children or has_child_elements(place)):
            # One group serves both spellings, so that <a/> gives empty text as <a></a> does.
            value = self._value(place, f"(?<!/>){_TEXT}|(?<=/>)")
            yield f" ?/?>{value}(?:(?<!/>)</{tag}>|(?<=/>)){_SPACE}"
            return
        yield f"(?:>{_SPACE}"
        for child in form.children:
            inner = place.children.get(child)
            if inner and any(map(str.isdigit, inner.children)):  # A second is left to the parser.
                inner = inner.children.get("1", Place())
            pattern = "".join(self._element(form.forms[child], inner or Place(), child))
            yield f"(?:{pattern}|)" if inner else f"(?:{pattern})*"
        yield f"</{tag}>| ?/>){_SPACE}"

    def _value(self, place: Place, pattern: str) -> str:
        if not place.fields:
            return f"(?:{pattern})"
        self._slots.append(self._elements.slots[place])
        return f"({pattern})"


def _merge(known: list[Any], seen: list[Any]) -> None:
    """Puts each new item after the one that it followed."""
    position = 0
    for item in seen:
        if item not in known:
            known.insert(position, item)
        position = known.index(item) + 1
