"""Walks an XML document along a source's paths, keeping only the tree that is still needed."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import BinaryIO, NamedTuple

from lxml import etree

from loadbay.diagnostics.config import Config
from loadbay.diagnostics.findings import Findings
from loadbay.formats.nested import Ignored, Place, RowBuffer, Steps, local_name, outline
from loadbay.formats.reader import (
    Cells,
    Notice,
    Reader,
    ReaderType,
    Section,
    Spec,
    Unreadable,
    check_record_size,
    malformed,
)
from loadbay.formats.xml.elements import Element, Elements, Row, place_of, written_name
from loadbay.formats.xml.parser import Markup, Parser
from loadbay.formats.xml.paths import (
    POSITION,
    RECORDS,
    Condition,
    Paths,
    Test,
    conditions_at,
    split_at_condition,
)
from loadbay.formats.xml.template import Template
from loadbay.limits import Limits

MAX_NODES = 500_000  # Each takes a few hundred bytes in a tree, however short it is in the file.


# By name, how many elements the sections may need to see: of any, or of those that fit a condition.
Needed = dict[str, dict[Condition | None, int]]


def needed_by(sections: Iterable[Place], chosen: Iterable[Condition]) -> Needed:
    """One more than is declared is enough to show that there are too many."""
    needed: Needed = {}

    def need(step: str, condition: Condition | None, place: Place) -> None:
        declared = max(map(int, filter(str.isdigit, place.children)), default=1)
        counts = needed.setdefault(step, {})
        counts[condition] = max(counts.get(condition, 0), declared + 1)

    conditions = list(chosen)
    for place in (place for fields in sections for place in fields.walk()):
        for step, inner in place.children.items():
            conditions += (own := conditions_at(inner))
            for condition in own:
                need(step, condition, inner.children[condition])
            if not own:
                need(step, None, inner)
    # What a condition reads is kept wherever it holds, however many others there are.
    for steps, value in (test for condition in conditions for test in condition.tests):
        for at, step in enumerate(steps):
            need(step, Condition([Test(steps[at + 1 :], value)]), Place())
    return needed


class Pruner:
    """Keeps the parser's tree small, by dropping what has been read and what never will be."""

    def __init__(self, needed: Needed, limits: Limits) -> None:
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
        seen: Counter[tuple[str, Condition | None]] = Counter()
        kept = [
            at
            for at, (tag, child) in enumerate(zip(tags[:-1], element, strict=False))
            if self._is_needed(child, tag, seen)
        ]
        for before, after in reversed(list(pairwise([-1, *kept, len(tags) - 1]))):
            self._drop(element, before + 1, after)
        if tags and self.is_stray(place, tags[-1]):
            while len(element := element[-1]):
                self._drop(element, 0, len(element) - 1)

    def _is_needed(
        self, element: Element, tag: str, seen: Counter[tuple[str, Condition | None]]
    ) -> bool:
        is_needed = False
        for step in self._needed.keys() & {tag, local_name(tag)}:
            for condition, count in self._needed[step].items():
                if seen[step, condition] < count and (not condition or condition.fits(element)):
                    seen[step, condition] += 1
                    is_needed = True
        return is_needed

    def _drop(self, element: Element, start: int, end: int) -> None:
        if end > start:
            del element[start:end]
            self.reset()


# The validator gives no line, so it is fed by the line. In a long document that is too slow,
# and it is fed by the record.
_LINES_VALIDATED_SINGLY = 20_000
_SAMPLES = 3


@dataclass(frozen=True)
class XmlPlan:
    root: Place
    record_path: Steps
    elements: Mapping[str | None, Elements]  # Of each section, and under None of a record.
    conditions: Mapping[str, Condition]  # Of the sections whose element must fit one.
    needed: Needed
    schema: etree.XMLSchema | None


class _Open(NamedTuple):
    element: Element
    place: Place
    line: int
    records: int = 0  # How many came before it.


class Walker:
    def __init__(self, plan: XmlPlan, markup: Markup, buffer: RowBuffer, limits: Limits) -> None:
        self._plan, self._markup, self._buffer, self._limits = plan, markup, buffer, limits
        names = {local_name(step) for place in plan.root.walk() for step in place.children}
        self._parser = Parser(names, plan.schema, limits)
        self._way = {p for p in plan.root.walk() if any(inner.has_records for inner in p.walk())}
        self._open = [_Open(None, plan.root, 1)]
        self._root: Element | None = None
        self._record: Element | None = None  # Set while the parser stands just after one.
        self._template: Template | None = None
        self._samples: list[Element] = []  # Sound records that the template could not read.
        self._pruner = Pruner(plan.needed, limits)
        self._positions: dict[str | None, tuple[object, int]] = {}  # The last, after its groups.
        self.records, self.has_groups = 0, False
        self.ignored = Ignored()
        self.strays = Ignored()  # Elements found where the way to the records should go on.

    def document(self) -> Iterator[None]:
        for text in self._markup.texts(lambda: self._parser.line):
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
            self._template = Template(self._plan.elements[None], record)
        while self._samples:
            self._template.learn(self._samples.pop())
        run = self._template.leading_run(text, self._parser.line)
        if run is None or not self._template.is_for(record):
            return text
        self._add_records(run.cells, run.lines[:-1], run.length)
        self._parser.skip_to(run.lines[-1])
        return text[run.length :]

    def _parse(self, text: str) -> None:
        self._pruner.grow(text)
        self._buffer.add((), (), len(text))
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
        if element.getparent() is parent.element and (place := place_of(element.tag, parent.place)):
            self._open.append(_Open(element, place, line, self.records))
            self._root = self._open[1].element
            for section in place.sections:
                if section.name not in self._plan.conditions:
                    self._buffer.open(section, line)
                    self.has_groups |= section.is_group

    def _end(self, closed: _Open) -> None:
        element, place, line, records_before = closed
        self._pruner.reset()
        if place.has_records:
            self._add_record(element, line)
            return
        self._look_over(element, place)
        for section in reversed(place.sections):
            if condition := self._plan.conditions.get(section.name):
                if not condition.fits(element):
                    continue
                self._buffer.open(section, line)
            elements = self._plan.elements[section.name]
            row = elements.row(element, Ignored())
            self._number(row, section.name)
            if slot := elements.slot_of(RECORDS):
                row[slot] = str(self.records - records_before)
            self._buffer.close(section, row, line, 0)

    def _add_record(self, element: Element, line: int) -> None:
        row = self._plan.elements[None].row(element, self.ignored)
        self._add_records(row, [line], 0)
        self._record = element
        self._markup.cut_before = f"<{written_name(element)}"
        if len(self._samples) < _SAMPLES and row[0] is None:
            self._samples.append(element)

    def _add_records(self, rows: Row, lines: Sequence[int], size: int) -> None:
        self._number(rows, None)
        self._buffer.add(rows, lines, size)
        self.records += len(lines)

    def _number(self, rows: Row, section: str | None) -> None:
        """Gives each row its place from 1, in the innermost group around it."""
        elements = self._plan.elements[section]
        if slot := elements.slot_of(POSITION):
            groups = [pair for pair in self._buffer.open_groups.items() if pair[0] != section]
            before, last = self._positions.get(section, (None, 0))
            first = last + 1 if before == groups else 1
            positions = range(first, first + len(rows) // elements.width)
            rows[slot :: elements.width] = map(str, positions)
            self._positions[section] = groups, positions[-1]

    def _prune(self) -> None:
        if self._root is not None:
            self._parser.check_depth(self._root)
        for element, place, *_ in self._open[1:]:
            if not place.has_records:
                self._pruner.prune(element, place, self._look_over(element, place))
        try:
            self._pruner.check_size(self._open[-1].line)
        except Unreadable:
            if self._root is None:
                raise no_records(self._plan.record_path, "another root") from None
            raise

    def _look_over(self, element: Element, place: Place) -> list[str]:
        """Gives the tags of its children, and notes those that might have been records."""
        tags = [child.tag for child in element]
        for tag in dict.fromkeys(tags) if place in self._way else ():
            if self._pruner.is_stray(place, tag):
                self.strays.add_member(local_name(tag), place, tag.removesuffix(local_name(tag)))
                self.ignored.add(local_name(tag))
        return tags


def no_records(path: Steps, instead: str) -> Unreadable:
    message = f"There are no records at '/{'/'.join(path)}'. The file has {instead} instead."
    return malformed(f"{message} Check `record_path`.")


def with_alternatives(root: Place) -> Place:
    """Makes a step `a|b` two ways to one place."""
    for place in list(root.walk()):
        steps = place.children.items()
        place.children = {name: inner for step, inner in steps for name in step.split("|")}
    return root


class XmlOptions(Config):
    record_path: str = ""
    namespaces: dict[str, str] = {}  # noqa: RUF012


@dataclass(frozen=True)
class XmlReader(Reader):
    plan: XmlPlan
    sections: Sequence[Section]
    record_element: str | None  # Where an XSD has the record as a global element.
    document_elements: frozenset[str]  # The XSD's other global elements.

    def read(
        self, stream: BinaryIO, encoding: str | None, limits: Limits
    ) -> Iterator[Cells | Notice]:
        markup = Markup(stream, encoding, limits)
        plan = self._plan(markup)
        tabulate = {name: elements.tabulate for name, elements in plan.elements.items()}
        width = plan.elements[None].width
        buffer = RowBuffer(self.sections, tabulate, width, limits, [None] * width)
        walker = Walker(plan, markup, buffer, limits)
        yield from buffer.frames(walker.document())
        if walker.strays.names and not self.plan.record_path:
            names = f"'{plan.record_path[-1]}' and {walker.strays}"
            message = f"The root has {names}. Set `record_path` to say which are the records."
            raise malformed(message)
        # Where groups may be empty, other elements in them are no sign of a wrong path.
        may_be_empty = walker.has_groups and any(each.keep_empty for each in self.sections)
        may_be_empty &= not walker.strays.has_misspelling
        if walker.strays.names and not (walker.records or may_be_empty):
            raise no_records(plan.record_path, str(walker.strays))
        yield from walker.ignored.review(buffer.valued)

    def _plan(self, markup: Markup) -> XmlPlan:
        """Without `record_path`, the records are the children of the root, whatever its name."""
        plan = self.plan
        if not plan.record_path:
            root, child, *_ = *markup.first_names(), "record", "record"
            path = (root,) if root == self.record_element else (root, child)
            plan = replace(plan, root=outline(path, (), {}, Findings()), record_path=path)
        is_described = self.document_elements.intersection(map(local_name, plan.root.children))
        return plan if is_described else replace(plan, schema=None)


def _compile(settings: XmlOptions, spec: Spec) -> Reader | None:
    options, shape, sections = spec.options, spec.shape, spec.sections
    findings, xsd, known = spec.findings, spec.xsd, len(spec.findings.found)
    paths = Paths(settings.namespaces, findings)
    at = options["record_path"].position
    records = paths.locator(settings.record_path, at) if settings.record_path else ()
    if sections and not settings.record_path:
        findings.add("E103", at, "The key 'record_path' is missing. An envelope needs it.")
    if split_at_condition(records)[1]:
        message = "`record_path` takes no condition. Choose records with `filter` in a transform."
        findings.add("E280", at, message)
    # A section is read from its first element with a condition, once that has ended.
    split = {s.name: split_at_condition(paths.locator(s.locator, s.position)) for s in sections}
    locators = {name: steps for name, (steps, _, _) in split.items()}
    conditions = {name: condition for name, (_, condition, _) in split.items() if condition}
    for section in sections:
        if section.name in conditions:
            _check_condition(section, split[section.name][2], locators, records, spec)
    fields: dict[str | None, Place] = {None: paths.fields(shape, options.position)}
    fields |= {s.name: paths.fields(s.shape, s.position, split[s.name][2]) for s in sections}
    declared = xsd.main.global_elements if xsd else frozenset()
    is_from_xsd = any(field.path for field in shape.type.fields)
    record_element = shape.type.name if is_from_xsd and shape.type.name in declared else None
    documents = declared - {record_element}
    schema = xsd.main.validator() if xsd and documents else None
    if len(findings.found) > known:
        return None
    root = with_alternatives(outline(records or None, sections, locators, findings))
    elements = {name: Elements(place) for name, place in fields.items()}
    needed = needed_by((fields[section.name] for section in sections), conditions.values())
    plan = XmlPlan(root, records, elements, conditions, needed, schema)
    return XmlReader(plan, sections, record_element, documents)


XML = ReaderType(_compile, XmlOptions)


def _check_condition(
    section: Section, rest: Steps, locators: Mapping[str, Steps], records: Steps, spec: Spec
) -> None:
    """Whether an element fits is known at its end, too late for what would need its group."""
    own = locators[section.name]
    inner = [each for each in spec.sections if section.name in each.groups and each is not section]
    encloses = section.is_group and (inner or rest or records[: len(own)] == own)
    if encloses or any("|" in step and not split_at_condition((step,))[1] for step in rest):
        message = (
            f"'{section.locator}' cannot have this condition. A group takes one only on its last "
            "step, and only if it encloses no records or sections. No `|` can follow one."
        )
        spec.findings.add("E281", section.position, message)
