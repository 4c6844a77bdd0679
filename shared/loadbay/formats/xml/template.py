"""Reads records that look like earlier ones by one pattern, without building a tree."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, repeat
from operator import contains
from typing import Any, NamedTuple

from loadbay.formats.lines import line_feeds
from loadbay.formats.nested import Place, local_name
from loadbay.formats.xml.elements import Element, Elements, Row, has_child_elements, written_name
from loadbay.formats.xml.paths import Condition, Test, below, conditions_at

_NEVER = "(?!)"
_SPACE = r"[ \t\n]*+"
_TEXT = "[^<]*+"  # Searching for what else it must not hold is quicker than a class of characters.
_FORBIDDEN = [*(chr(code) for code in range(32) if chr(code) not in "\t\n"), "\ufffe", "\uffff"]
_ATTRIBUTE_TEXT = r'[^<>"\t\n]*+'
_OTHER_REFERENCE = re.compile(r"&(?!(?:amp|lt|gt|quot|apos);)")

# These bound the time that goes into compiling patterns.
_MAX_COMPILES = 30
_MAX_SIZE = 300
_MAX_DEPTH = 20


class Run(NamedTuple):
    cells: Row  # Rows, end to end.
    lines: Sequence[int]  # Of each record, and then of what follows them.
    length: int


@dataclass
class _Form:
    """The attributes and the children that an element has been seen with, in their order."""

    attributes: list[str] = field(default_factory=list)
    children: list[str] = field(default_factory=list)
    forms: dict[str, "_Form"] = field(default_factory=dict)
    # Where conditions choose among elements, the form of those that fit each, or that fit none.
    variants: dict[Condition | None, "_Form"] = field(default_factory=dict)

    def learn(self, element: Element, place: Place, depth: int = 0) -> None:
        if conditions := conditions_at(place):
            fitted = [condition for condition in conditions if condition.fits(element)]
            if len(fitted) < 2:
                form = self.variants.setdefault(fitted[0] if fitted else None, _Form())
                form.learn(element, place.children[fitted[0]] if fitted else Place(), depth)
            return
        _merge(self.attributes, [name for name in element.attrib if name[0] != "{"])
        children = list(element) if depth < _MAX_DEPTH else []
        _merge(self.children, [local_name(child.tag) for child in children])
        for child in children:
            name = local_name(child.tag)
            inner = _first(place).children.get(name, Place())
            self.forms.setdefault(name, _Form()).learn(child, inner, depth + 1)

    def size(self) -> int:
        inner = (*self.forms.values(), *self.variants.values())
        return 1 + len(self.attributes) + sum(form.size() for form in inner)


class _Tests(NamedTuple):
    """What an element's text must show, for the conditions of the elements around it."""

    held: Sequence[Test] = ()
    failed: Sequence[Test] = ()

    def below(self, step: str) -> "_Tests":
        return _Tests(below(self.held, step), below(self.failed, step))

    def lookahead(self, end: str) -> str:
        """Before a value that `end` follows. One with a reference in it is left to the parser."""
        held, failed = ([test.value for test in tests if not test.steps] for tests in self)
        parts = [_NEVER if end in value else f"(?={re.escape(value)}{end})" for value in held]
        parts += [f"(?!{_SPACE}{re.escape(value)}{_SPACE}{end})" for value in failed]
        return f"(?=[^{end}&]*+{end}){''.join(parts)}" if parts else ""


class Template:
    """The pattern is learned from records that the parser has read without fault.

    It matches only well-formed text that `Elements` would read the same way, and leaves all else
    to the parser.
    """

    def __init__(self, elements: Elements, record: Element) -> None:
        self._elements, self._name = elements, local_name(record.tag)
        self._prefix = written_name(record).removesuffix(self._name)  # Of all elements in it too.
        self._form = _Form()
        self._pattern: re.Pattern[str] | None = None
        self._has_empty = False  # Allowing for `<a/>` makes the pattern slower by a third.
        self._slots: list[int | None] = []  # Where each group of the pattern goes in a row.
        steps = (step for place in elements.fields.walk() for step in place.children)
        self._compiles_left = 0 if any("{" in step for step in steps) else _MAX_COMPILES

    def is_for(self, record: Element) -> bool:
        return written_name(record) == self._prefix + self._name

    def learn(self, record: Element) -> None:
        if not self._compiles_left or record.xpath("count(.//*) + count(.//@*)") > _MAX_SIZE:
            return
        known = self._form.size(), self._has_empty
        self._form.learn(record, self._elements.fields)
        self._has_empty |= record.xpath("boolean(descendant-or-self::*[not(node())])")
        if (self._form.size(), self._has_empty) != known or self._pattern is None:
            self._compiles_left = self._compiles_left - 1 if self._form.size() < _MAX_SIZE else 0
            self._slots = []
            parts = self._element(self._form, self._elements.fields, self._name, _Tests())
            self._pattern = re.compile(f"({''.join(parts)})")

    def leading_run(self, text: str, line: int) -> Run | None:
        """The records at the very start of `text`, as far as they match without a gap."""
        text = _plain_start(text)
        if not self._pattern or not self._pattern.match(text):
            return None
        parts: list[Any] = self._pattern.split(text)
        stride, width = self._pattern.groups + 1, self._elements.width
        gaps = parts[::stride]
        count = next((index for index, gap in enumerate(gaps) if gap), len(gaps) - 1)
        cells: Row = [None] * (count * width)
        for group, slot in enumerate(self._slots, 2):
            if slot is not None:
                cells[slot::width] = parts[group : count * stride : stride]
        if "&" in text:
            cells = [html.unescape(cell) if cell and "&" in cell else cell for cell in cells]
        records = parts[1 : count * stride : stride]
        length = sum(map(len, records))
        if line_feeds(text[:length]) == count and all(map(contains, records, repeat("\n"))):
            return Run(cells, range(line, line + count + 1), length)
        lines = accumulate(map(str.count, records, repeat("\n")), initial=line)
        return Run(cells, list(lines), length)

    def _element(self, form: _Form, place: Place, name: str, tests: _Tests) -> Iterator[str]:
        tag = re.escape(self._prefix + name)
        is_leaf = place.fields or not (form.children or has_child_elements(place))
        needed = {test.steps[0] if test.steps else "." for test in tests.held}
        matched = [*(f"@{own}" for own in form.attributes), *(["."] if is_leaf else form.children)]
        yield f"<{tag}" if needed.issubset(matched) else _NEVER
        for attribute in form.attributes:
            step = f"@{attribute}"
            value = self._value(place.children.get(step, Place()), _ATTRIBUTE_TEXT)
            value = tests.below(step).lookahead('"') + value
            yield rf'(?:[ \t\n]++{re.escape(attribute)}="{value}"{"" if step in needed else "|"})'
        if is_leaf and not self._has_empty:
            yield f">{tests.lookahead('<')}{self._value(place, _TEXT)}</{tag}>{_SPACE}"
            return
        if is_leaf:
            # One group serves both spellings, so that <a/> gives empty text as <a></a> does.
            value = self._value(place, "(?<!/>)[^<>]*+|(?<=/>)")
            opening = ">" if "." in needed else " ?/?>"
            yield f"{opening}{tests.lookahead('<')}{value}(?:(?<!/>)</{tag}>|(?<=/>)){_SPACE}"
            return
        yield f"(?:>{_SPACE}"
        for child in form.children:
            yield self._child(
                form.forms[child], place.children.get(child), child, tests.below(child)
            )
        may_be_empty = needed.isdisjoint(form.children)
        yield f"</{tag}>{'| ?/>' if may_be_empty else ''}){_SPACE}"

    def _child(self, form: _Form, place: Place | None, name: str, tests: _Tests) -> str:
        if place and conditions_at(place):
            return _NEVER if tests.held else self._choice(form, place, name, tests)
        pattern = "".join(self._element(form, _first(place or Place()), name, tests))
        return pattern if tests.held else f"(?:{pattern}|)" if place else f"(?:{pattern})*"

    def _choice(self, form: _Form, place: Place, name: str, outer: _Tests) -> str:
        """Elements in any order, each of which plainly fits one condition, or none."""
        branches = []
        for condition, own in form.variants.items():
            held = condition.tests if condition else ()
            others = (other for other in conditions_at(place) if other != condition)
            failed = [[test for test in other.tests if test not in held][-1] for other in others]
            once, chosen = "", Place()
            if condition:
                # An empty group marks the first that fits. A second is left to the parser.
                self._slots.append(None)
                once, chosen = f"(?({len(self._slots) + 1}){_NEVER})()", place.children[condition]
            tests = _Tests(held, [*failed, *outer.failed])
            branches.append(once + "".join(self._element(own, _first(chosen), name, tests)))
        return f"(?:{'|'.join(branches)})*" if branches else ""

    def _value(self, place: Place, pattern: str) -> str:
        if not place.fields:
            return f"(?:{pattern})"
        self._slots.append(self._elements.slots[place])
        return f"({pattern})"


def _plain_start(text: str) -> str:
    """Up to the first character or reference that only the parser can judge."""
    stops = list(map(text.find, _FORBIDDEN))
    if "]" in text:
        stops.append(text.find("]]>"))
    if "&" in text and (reference := _OTHER_REFERENCE.search(text)):
        stops.append(reference.start())
    return text[: min((stop for stop in stops if stop >= 0), default=len(text))]


def _first(place: Place) -> Place:
    """Of numbered elements, a second is left to the parser."""
    return place.children.get("1", Place()) if any(map(str.isdigit, place.children)) else place


def _merge(known: list[Any], seen: list[Any]) -> None:
    """Puts each new item after the one that it followed."""
    position = 0
    for item in seen:
        if item not in known:
            known.insert(position, item)
        position = known.index(item) + 1
