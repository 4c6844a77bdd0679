"""Reads records that have exactly the declared shape by one pattern, without building a tree.

The pattern matches only well-formed text that `Elements` would read the same way, with no fault
and nothing ignored. Whatever it does not match is left to the parser.
"""

import html
import re
from functools import lru_cache
from itertools import accumulate, repeat
from typing import Any, NamedTuple

from loadbay.formats.outline import Place
from loadbay.formats.xml.elements import Row, attributes_of, child_elements

_SPACE = r"[ \t\n]*+"
_TEXT = r"[^<>\x00-\x08\x0b-\x1f\ufffe\uffff]*+"
_ATTRIBUTE_TEXT = r'[^<>"\x00-\x1f\ufffe\uffff]*+'
_OTHER_REFERENCE = re.compile(r"&(?!(?:amp|lt|gt|quot|apos);)")
_PLAIN_NAME = re.compile(r"@?(?!xmlns)[A-Za-z_][\w.-]*", re.ASCII)
_MAX_PLACES = 300  # Bounds the time that compiling the pattern takes.


class Run(NamedTuple):
    cells: Row  # Rows, end to end.
    lines: list[int]  # Of each record, and then of what follows them.
    length: int


@lru_cache(maxsize=64)
def template(fields: Place, prefix: str, name: str) -> re.Pattern[str] | None:
    """Its groups are the whole record and then its cells. `prefix` has its colon."""
    places = list(fields.walk())
    is_plain = len(places) <= _MAX_PLACES and all(
        all(map(_PLAIN_NAME.fullmatch, place.children))
        and not (place.fields and child_elements(place))
        for place in places
    )
    return re.compile(f"({_element(fields, re.escape(prefix), name)})") if is_plain else None


def leading_run(pattern: re.Pattern[str], text: str, line: int) -> Run | None:
    """The records at the very start of `text`, as far as they match without a gap."""
    if "&" in text and (reference := _OTHER_REFERENCE.search(text)):
        text = text[: reference.start()]
    if not pattern.match(text):
        return None
    parts: list[Any] = pattern.split(text)
    stride = pattern.groups + 1
    gaps = parts[::stride]
    count = next((index for index, gap in enumerate(gaps) if gap), len(gaps) - 1)
    del parts[count * stride :]
    del parts[::stride]
    records = parts[:: pattern.groups]
    parts[:: pattern.groups] = [None] * count
    if "&" in text:
        parts = [html.unescape(cell) if cell and "&" in cell else cell for cell in parts]
    lines = list(accumulate(map(str.count, records, repeat("\n")), initial=line))
    return Run(parts, lines, sum(map(len, records)))


def _element(place: Place, prefix: str, name: str) -> str:
    tag = prefix + re.escape(name)
    start = f"<{tag}" + "".join(
        rf'(?:[ \t\n]++{re.escape(attribute)}="({_ATTRIBUTE_TEXT})"|)'
        for attribute in attributes_of(place)
    )
    if place.fields:
        # One group serves both forms, so that <a/> gives empty text as <a></a> does.
        return f"{start} ?/?>((?<!/>){_TEXT}|(?<=/>))(?:(?<!/>)</{tag}>|(?<=/>)){_SPACE}"
    children = "".join(
        f"(?:{_element(inner, prefix, step)}|)" for step, inner in child_elements(place).items()
    )
    return f"{start}(?:>{_SPACE}{children}</{tag}>| ?/>){_SPACE}"
