"""Walks one XML document along its outline, keeping only the tree that is still needed."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from lxml import etree

from loadbay.formats.characters import check_record_size
from loadbay.formats.gathering import Gatherer, Ignored
from loadbay.formats.outline import Place, Steps
from loadbay.formats.reader import Unreadable
from loadbay.formats.xml.elements import Element, Elements, local_name, written_name
from loadbay.formats.xml.markup import Markup
from loadbay.formats.xml.parser import Parser
from loadbay.formats.xml.template import Template
from loadbay.limits import Limits

# The validator gives no line, so it is fed by the line. In a long document that is too slow,
# and it is fed by the record.
_LINES_VALIDATED_SINGLY = 20_000
_SAMPLES = 3
_MAX_NODES = 500_000  # Each takes a few hundred bytes in a tree, however short it is in the file.


@dataclass(frozen=True)
class Layout:
    root: Place
    record_path: Steps
    elements: Mapping[str | None, Elements]  # Of each section, and under None of a record.
    kept: Mapping[str, int]  # How many elements of each name the sections may need to see.
    schema: etree.XMLSchema | None


class _Open(NamedTuple):
    element: Element
    place: Place
    line: int


@dataclass
class _Held:
    """What the tree has grown by since anything left it."""

    characters: int = 0
    nodes: int = 0


class Walker:
    def __init__(self, layout: Layout, markup: Markup, gatherer: Gatherer, limits: Limits) -> None:
        self._layout, self._markup, self._gatherer, self._limits = layout, markup, gatherer, limits
        names = {local_name(step) for place in layout.root.walk() for step in place.children}
        self._parser = Parser(names, layout.schema, limits)
        self._way = {p for p in layout.root.walk() if any(inner.has_records for inner in p.walk())}
        self._open = [_Open(None, layout.root, 1)]
        self._root: Element | None = None
        self._record: Element | None = None  # Set while the parser stands just after one.
        self._template: Template | None = None
        self._samples: list[Element] = []  # Sound records that the template could not read.
        self._held = _Held()
        self.has_records = False
        self.ignored = Ignored()
        self.strays = Ignored()  # Elements found where the way to the records should go on.

    def document(self) -> Iterator[None]:
        for text in self._markup:
            if rest := self._read_by_template(text):
                self._parse(rest)
                self._prune()
            yield
        root = self._parser.close()
        if self._root is None:
            self.strays.add(root.tag)

    def _read_by_template(self, text: str) -> str:
        """Gives what is left of the text."""
        record, parent = self._record, self._open[-1].element
        if record is None or parent is None or self._parser.validates:
            return text
        # The next record's name must mean the same without any declaration of its own.
        means_the_same = parent.nsmap.get(record.prefix) == etree.QName(record).namespace
        if not means_the_same or not text.startswith(self._markup.cut_before):
            return text
        if self._template is None:
            self._template = Template(self._layout.elements[None], record)
        while self._samples:
            self._template.learn(self._samples.pop())
        run = self._template.leading_run(text, self._parser.line)
        if run is None or not self._template.is_for(record):
            return text
        self._gatherer.add(run.cells, run.lines[:-1], run.length)
        self._parser.skip_to(run.lines[-1])
        return text[run.length :]

    def _parse(self, text: str) -> None:
        self._held.characters += len(text)
        self._held.nodes += text.count("<") + text.count("=")
        self._gatherer.add((), (), len(text))
        self._parser.expect(text)
        if not self._parser.validates:
            # Fed by itself, the last character shows whether the text ends with a record.
            last = max(0, len(text.rstrip(" \t\n")) - 1)
            parts = [text[:last], text[last:]]
        elif self._parser.line < _LINES_VALIDATED_SINGLY:
            parts = re.split(r"(?<=\n)", text)
        else:
            parts = re.split(f"(?={re.escape(self._markup.cut_before)})", text)
        for part in parts:
            self._record = None
            for element, line in self._parser.feed(part):
                if line is not None:
                    self._start(element, line)
                elif element is self._open[-1].element:
                    self._end(self._open.pop())

    def _start(self, element: Element, line: int) -> None:
        parent = self._open[-1]
        if element.getparent() is parent.element and (place := _step(parent.place, element.tag)):
            self._open.append(_Open(element, place, line))
            self._root = self._open[1].element
            for section in place.sections:
                self._gatherer.open(section)

    def _end(self, closed: _Open) -> None:
        element, place, line = closed
        self._held = _Held()
        if place.has_records:
            self._add_record(element, line)
            return
        self._note_strays(place, [child.tag for child in element])
        for section in place.sections:
            row = self._layout.elements[section.name].row(element, Ignored())
            self._gatherer.close(section, row, line, 0)

    def _add_record(self, element: Element, line: int) -> None:
        row = self._layout.elements[None].row(element, self.ignored)
        self._gatherer.add(row, (line,), 0)
        self.has_records, self._record = True, element
        self._markup.cut_before = f"<{written_name(element)}"
        if len(self._samples) < _SAMPLES and row[0] is None:
            self._samples.append(element)

    def _prune(self) -> None:
        """The last child of an open element stays, because the parser is still building it."""
        if self._root is not None:
            self._parser.check_depth(self._root)
        for element, place, _ in self._open[1:]:
            if not place.has_records:
                self._drop_children(element, place)
        if self._root is None and self._held.nodes > _MAX_NODES:
            raise no_records(self._layout.record_path, "another root")
        line = self._open[-1].line
        check_record_size(self._held.characters, self._limits, line)
        if self._held.nodes > _MAX_NODES:
            message = f"A record is over the limit of {_MAX_NODES:,} tags and attributes."
            raise Unreadable("LIMIT_EXCEEDED", message, line)

    def _drop_children(self, element: Element, place: Place) -> None:
        tags = [child.tag for child in element]
        self._note_strays(place, tags)
        seen: Counter[str] = Counter()
        position = unwanted = 0
        for tag in tags[:-1]:
            step = tag if tag in self._layout.kept else local_name(tag)
            if seen[step] < self._layout.kept.get(step, 0):
                seen[step] += 1
                self._drop(element, position, position + unwanted)
                position, unwanted = position + 1, 0
            else:
                unwanted += 1
        self._drop(element, position, position + unwanted)
        if tags and self._is_stray(place, tags[-1]):
            while len(element := element[-1]):
                self._drop(element, 0, len(element) - 1)

    def _drop(self, element: Element, start: int, end: int) -> None:
        if end > start:
            del element[start:end]
            self._held = _Held()

    def _note_strays(self, place: Place, tags: list[str]) -> None:
        for tag in dict.fromkeys(tags) if place in self._way else ():
            if self._is_stray(place, tag):
                self.strays.add(tag)
                if not place.sections:
                    self.ignored.add(local_name(tag))

    def _is_stray(self, place: Place, tag: str) -> bool:
        kept = self._layout.kept
        return not (_step(place, tag) or tag in kept or local_name(tag) in kept)


def no_records(path: Steps, instead: str) -> Unreadable:
    message = f"There are no records at '/{'/'.join(path)}'. The file has {instead} instead."
    return Unreadable("MALFORMED", f"{message} Check `record_path`.")


def _step(place: Place, tag: str) -> Place | None:
    return place.children.get(tag) or place.children.get(local_name(tag))
