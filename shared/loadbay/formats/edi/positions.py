"""Where a field is in a segment, and which segments a source or a section means."""

import re
from dataclasses import dataclass

import orjson

from loadbay.formats.edi.envelope import CONTEXT, Envelope
from loadbay.formats.edi.segments import Segment

FACTS = (*CONTEXT, "position", "tag", "elements")

_SELECTOR = re.compile(r"([A-Z][A-Z0-9]{1,2})(?:[*+](.+))?")
_POSITION = re.compile(
    r"(?:(?P<tag>[A-Z][A-Z0-9]{1,2}?)[.-]?(?=[0-9]{2}(?![0-9]))|e)?(?P<element>[0-9]{1,2})"
    r"(?:\[(?P<repeat>[1-9][0-9]{0,3})\])?(?:[.-](?P<component>0?[1-9][0-9]?))?"
)
_COMMA_DECIMAL = re.compile(r"\s*-?[0-9]*,[0-9]*\s*")


@dataclass(frozen=True)
class Selector:
    """`N1`, or `N1*ST` for only those whose first element starts with the component ST."""

    tag: str
    qualifier: str | None = None

    @classmethod
    def parse(cls, text: str) -> "Selector | None":
        return cls(*found.groups()) if (found := _SELECTOR.fullmatch(text)) else None

    def matches(self, segment: Segment) -> bool:
        return segment.tag == self.tag and self.qualifier in (None, segment.value(1))


class Repeated(Exception):
    """An element has repetitions where its field declares one value."""

    def __init__(self, tag: str, element: int) -> None:
        super().__init__(f"{tag}{element:02} repeats, but is declared once.")
        self.element = element


@dataclass(frozen=True)
class Fact:
    """Something that every segment has, under one of the names in `FACTS`."""

    name: str

    def read(self, segment: Segment, envelope: Envelope) -> str | None:
        match self.name:
            case "position":
                return str(envelope.position)
            case "tag":
                return segment.tag
            case "elements":
                return _as_json(segment)
        return envelope.context[self.name]


@dataclass(frozen=True)
class Element:
    tag: str | None
    element: int
    repeat: int | None
    component: int | None
    is_number: bool

    @classmethod
    def parse(cls, text: str, is_number: bool) -> "Element | None":
        found = _POSITION.fullmatch(text)
        if not found or not int(found["element"]):
            return None
        repeat, component = (int(n) if n else None for n in found.group("repeat", "component"))
        return cls(found["tag"], int(found["element"]), repeat, component, is_number)

    def read(self, segment: Segment, envelope: Envelope) -> str | None:
        if self.tag not in (None, segment.tag):
            return None
        syntax, text = segment.syntax, segment.raw(self.element)
        if syntax.repetition and segment.tag != "ISA":
            if self.repeat is None and syntax.repetition in text:
                raise Repeated(segment.tag, self.element)
            text = _part(text, syntax.repetition, self.repeat or 1)
        elif self.repeat not in (None, 1):
            return None
        text = syntax.text(
            _part(text, syntax.component, self.component) if self.component else text
        )
        if self.is_number and syntax.has_decimal_comma and _COMMA_DECIMAL.fullmatch(text):
            return text.replace(",", ".")
        return text or None


def _part(text: str, separator: str, number: int) -> str:
    return "".join(text.split(separator)[number - 1 : number])


def _as_json(segment: Segment) -> str:
    """A simple element is a string, a composite an array, and one that repeats an object."""
    syntax, elements = segment.syntax, segment.elements[1:]
    joined = "".join(elements)
    is_simple = syntax.component not in joined and not (
        syntax.repetition and syntax.repetition in joined
    )
    if is_simple or segment.tag == "ISA":  # Its elements hold the separators themselves.
        return orjson.dumps(
            elements if joined.isascii() else [*map(syntax.text, elements)]
        ).decode()
    return orjson.dumps([_shape(syntax.repeats(element)) for element in elements]).decode()


def _shape(repeats: list[list[str]]) -> object:
    values = [components if len(components) > 1 else components[0] for components in repeats]
    return {"repeats": values} if len(values) > 1 else values[0]
