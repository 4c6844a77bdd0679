"""Keeps the parser's tree small, by dropping what has been read and what never will be."""

from collections import Counter
from collections.abc import Iterable

from loadbay.formats.nested.characters import check_record_size
from loadbay.formats.nested.outline import Place
from loadbay.formats.reader import Unreadable
from loadbay.formats.xml.elements import Element, local_name, place_of
from loadbay.limits import Limits

MAX_NODES = 500_000  # Each takes a few hundred bytes in a tree, however short it is in the file.


def needed_by(sections: Iterable[Place]) -> dict[str, int]:
    """One more of each name than is declared is enough to show that there are too many."""
    needed: dict[str, int] = {}
    for place in (place for fields in sections for place in fields.walk()):
        for step, inner in place.children.items():
            declared = max(map(int, filter(str.isdigit, inner.children)), default=1)
            needed[step] = max(needed.get(step, 0), declared + 1)
    return needed


class Pruner:
    def __init__(self, needed: dict[str, int], limits: Limits) -> None:
        self._needed, self._limits = needed, limits
        self._characters = self._nodes = 0  # What the tree has grown by since anything left it.

    def grow(self, text: str) -> None:
        self._characters += len(text)
        self._nodes += text.count("<") + text.count("=")

    def reset(self) -> None:
        self._characters = self._nodes = 0

    def check_size(self, line: int) -> None:
        check_record_size(self._characters, self._limits, line)
        if self._nodes > MAX_NODES:
            message = f"A record is over the limit of {MAX_NODES:,} tags and attributes."
            raise Unreadable("LIMIT_EXCEEDED", message, line)

    def is_stray(self, place: Place, tag: str) -> bool:
        return not (place_of(tag, place) or tag in self._needed or local_name(tag) in self._needed)

    def prune(self, element: Element, place: Place, tags: list[str]) -> None:
        """`tags` are those of its children. The last stays: the parser is still building it."""
        seen: Counter[str] = Counter()
        position = unwanted = 0
        for tag in tags[:-1]:
            step = tag if tag in self._needed else local_name(tag)
            if seen[step] < self._needed.get(step, 0):
                seen[step] += 1
                self._drop(element, position, position + unwanted)
                position, unwanted = position + 1, 0
            else:
                unwanted += 1
        self._drop(element, position, position + unwanted)
        if tags and self.is_stray(place, tags[-1]):
            while len(element := element[-1]):
                self._drop(element, 0, len(element) - 1)

    def _drop(self, element: Element, start: int, end: int) -> None:
        if end > start:
            del element[start:end]
            self.reset()
