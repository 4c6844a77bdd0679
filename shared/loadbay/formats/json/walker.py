"""Walks one JSON document along its outline, passing over whatever is not asked for."""

from collections import deque
from collections.abc import Generator, Iterator

import msgspec
from msgspec import Raw

from loadbay.formats.json.scanner import Scanner
from loadbay.formats.nested.gathering import Gatherer, Ignored
from loadbay.formats.nested.outline import Place
from loadbay.formats.reader import Unreadable

EVERY_ITEM = "*"

# Yields wherever rows may be taken away, and returns the parts that sections want, as JSON.
Walk = Generator[None, None, bytes]


class Walker:
    def __init__(
        self, scanner: Scanner, gatherer: Gatherer, way: list[Place], ignored: Ignored
    ) -> None:
        """`way` is every place from the root down to the records."""
        self._scanner, self._gatherer, self._way = scanner, gatherer, way
        self._ignored = ignored
        self.found = self.missed = 0  # Arrays of records, and objects that should have led to one.

    def document(self, root: Place) -> Iterator[None]:
        yield from self._value(root, ())
        if self._scanner.peek():
            raise self._scanner.unexpected("nothing more")

    def _value(self, place: Place, path: tuple[str, ...]) -> Walk:
        scanner = self._scanner
        first, line = scanner.peek(), scanner.line
        if first == "n":
            self.missed += place in self._way
            return scanner.value(len(path))
        for section in place.sections:
            self._gatherer.open(section)
        if place.has_records:
            kept = yield from self._records(path)
        elif not place.children:
            kept = scanner.value(len(path))
        elif first == "[" and all(key.isdigit() or key == EVERY_ITEM for key in place.children):
            kept = yield from self._members(place, path, map(str, scanner.array_indexes()))
        else:
            self._expect("[" if EVERY_ITEM in place.children else "{", path)
            kept = yield from self._members(place, path, scanner.object_keys())
        for section in place.sections:
            # In a wrapper, a section that is one bare value is read like any member.
            wrapped = Raw(msgspec.json.encode({section.name: Raw(kept)}))
            self._gatherer.close(section, [wrapped], line, len(kept))
            yield
        return kept

    def _records(self, path: tuple[str, ...]) -> Walk:
        self._expect("[", path)
        self.found += 1
        for items, lines in self._scanner.runs(len(path) + 1):
            self._gatherer.add(items, lines, sum(map(len, items)))
            yield
        return b"[]"

    def _members(self, place: Place, path: tuple[str, ...], keys: Iterator[str]) -> Walk:
        """Of an object, or of an array whose indexes stand as keys."""
        self._scanner.check_depth(len(path) + 1)
        kept: dict[str, Raw] = {}
        for key in keys:
            if key in kept:
                raise Unreadable("MALFORMED", f"The key {key!r} is repeated.", self._scanner.line)
            if child := place.children.get(EVERY_ITEM):
                yield from self._value(child, (*path, key))
            elif child := place.children.get(key):
                kept[key] = Raw((yield from self._value(child, (*path, key))))
            else:
                if place in self._way and self._scanner.peek() == "[":  # It may hold records.
                    self._ignored.add(key)
                self._skip(len(path) + 1)
        absent = place.children.keys() - {*kept, EVERY_ITEM}
        self.missed += any(place.children[key] in self._way for key in absent)
        return msgspec.json.encode(kept)

    def _skip(self, depth: int) -> None:
        """What is not asked for is still checked, and may be of any size."""
        first = self._scanner.peek()
        self._scanner.check_depth(depth + (first in ("{", "[")))
        if first == "{":
            for _ in self._scanner.object_keys():
                self._skip(depth + 1)
        elif first == "[":
            deque(self._scanner.runs(depth + 1), maxlen=0)
        else:
            self._scanner.value(depth)

    def _expect(self, opener: str, path: tuple[str, ...]) -> None:
        found = self._scanner.peek()
        if found == opener:
            return
        kind = "an array" if opener == "[" else "an object"
        if not found or found not in '{["-0123456789tf':
            raise self._scanner.unexpected(kind)
        where = f"'/{'/'.join(path)}'" if path else "The document"
        hint = "" if path else " Check `record_path`, or send JSON Lines as jsonl."
        message = f"{where} should be {kind}, but starts with {found!r}.{hint}"
        raise Unreadable("MALFORMED", message, self._scanner.line)
