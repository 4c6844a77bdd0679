"""Reads JSON and JSON Lines along the paths that a source declares, passing over the rest."""

import re
from collections import deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import BinaryIO

import msgspec
from msgspec import Raw

from loadbay.diagnostics.config import Config
from loadbay.diagnostics.findings import Findings, Position
from loadbay.formats.json.members import UNUSABLE_IN_A_KEY, Members
from loadbay.formats.json.scanner import EXACT, Scanner, may_nest
from loadbay.formats.lines import line_feeds, read_text
from loadbay.formats.nested import (
    Ignored,
    Place,
    RowBuffer,
    Steps,
    Tabulate,
    outline,
    pieces,
    whole_lines,
)
from loadbay.formats.reader import (
    Cells,
    Notice,
    Reader,
    ReaderType,
    Section,
    Shape,
    Spec,
    Unreadable,
    check_record_size,
    malformed,
)
from loadbay.limits import Limits

_LINES = re.compile(r"\s*\{[^\n]*\}[ \t\r]*\n\s*\{")  # No one JSON value starts so.
_ARRAY_OF_OBJECTS = re.compile(r"\s*\[\s*\{")
_VALUE = msgspec.json.Decoder(Raw)


def read_lines(
    pieces: Iterator[str], envelope: Place, buffer: RowBuffer, limits: Limits
) -> Iterator[None]:
    """Every line is a value by itself, so a bad line costs only its own record."""
    for first, text in whole_lines(pieces, limits):
        may_have_section = any(key in text for key in envelope.children) or (
            bool(envelope.children) and "\\" in text
        )
        if not may_have_section and (values := _plain_values(text, limits)):
            buffer.add(values, range(first, first + len(values)), len(text))
        else:
            for number, line in enumerate(text.encode().split(b"\n"), first):
                if line.strip():
                    _read_line(line.decode(), number, envelope, buffer, limits)
        yield


def _plain_values(text: str, limits: Limits) -> list[Raw] | None:
    """None unless each line is one value that is within the limits."""
    if len(lines := text.encode()) > limits.max_record_bytes:
        return None
    try:
        values = _VALUE.decode_lines(lines)
    except (msgspec.DecodeError, RecursionError):
        return None
    # The decoder takes any space between two values, and a line end inside one.
    if len(values) != line_feeds(text) + 1 or may_nest(values, limits.max_nesting_depth):
        return None
    joined = b"\n".join(values)
    is_plain = joined == lines or joined == b"\n".join(map(bytes.strip, lines.split(b"\n")))
    return values if is_plain else None


def _read_line(line: str, number: int, envelope: Place, buffer: RowBuffer, limits: Limits) -> None:
    scanner = Scanner(iter([line]), limits, number)
    check_record_size(len(line), limits, number)
    try:
        value = scanner.value(0)
        if scanner.peek():
            raise scanner.unexpected("the end of the line")
    except Unreadable as fault:
        if fault.code != "MALFORMED":
            raise
        buffer.add([f"{fault.message} The line is: {line[:200]}"], [number], len(line))
        return
    members = EXACT.decode(line) if envelope.children else None
    if isinstance(members, tuple) and members and all(k in envelope.children for k, _ in members):
        walker = Walker(Scanner(iter([line]), limits, number), buffer, [], Ignored())
        list(walker.document(envelope))
    else:
        buffer.add([Raw(value)], [number], len(line))


EVERY_ITEM = "*"

# Yields wherever rows may be taken away, and returns the parts that sections want, as JSON.
Walk = Generator[None, None, bytes]


class Walker:
    """Walks one document along its outline."""

    def __init__(
        self, scanner: Scanner, buffer: RowBuffer, way: list[Place], ignored: Ignored
    ) -> None:
        """`way` is every place from the root down to the records."""
        self._scanner, self._buffer, self._way = scanner, buffer, way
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
            self._buffer.open(section, line)
        if place.has_records:
            kept = yield from self._records(path)
        elif not place.children:
            kept = scanner.value(len(path))
        elif first == "[" and all(key.isdigit() or key == EVERY_ITEM for key in place.children):
            kept = yield from self._members(place, path, map(str, scanner.array_indexes()))
        else:
            self._expect("[" if EVERY_ITEM in place.children else "{", path)
            kept = yield from self._members(place, path, scanner.object_keys())
        for section in reversed(place.sections):
            # In a wrapper, a section that is one bare value is read like any member.
            wrapped = Raw(msgspec.json.encode({section.name: Raw(kept)}))
            self._buffer.close(section, [wrapped], line, len(kept))
            yield
        return kept

    def _records(self, path: tuple[str, ...]) -> Walk:
        self._expect("[", path)
        self.found += 1
        for items, lines in self._scanner.runs(len(path) + 1):
            self._buffer.add(items, lines, sum(map(len, items)))
            yield
        return b"[]"

    def _members(self, place: Place, path: tuple[str, ...], keys: Iterator[str]) -> Walk:
        """Of an object, or of an array whose indexes stand as keys."""
        self._scanner.check_depth(len(path) + 1)
        kept: dict[str, Raw] = {}
        for key in keys:
            if key in kept:
                raise malformed(f"The key {key!r} is repeated.", self._scanner.line)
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
        raise malformed(message, self._scanner.line)


class JsonOptions(Config):
    record_path: str = ""


@dataclass(frozen=True)
class JsonReader(Reader):
    root: Place
    record_path: Steps | None  # None for JSON Lines.
    fields: dict[str | None, tuple[Place, Shape]]  # Of each section, and under None of a record.
    sections: Sequence[Section]

    def read(
        self, stream: BinaryIO, encoding: str | None, limits: Limits
    ) -> Iterator[Cells | Notice]:
        text = pieces(read_text(stream, encoding), limits)
        ignored = Ignored()
        tabulate: dict[str | None, Tabulate] = {
            name: Members(place, shape, Ignored() if name else ignored).tabulate
            for name, (place, shape) in self.fields.items()
        }
        width = len(self.fields[None][1].type.fields)
        buffer = RowBuffer(self.sections, tabulate, width, limits, [Raw(b"{}")])
        first = next(text, "")
        text, is_bare = chain([first], text), self.record_path == () and not self.sections
        has_names = not all(map(str.isdigit, self.fields[None][0].children))
        if self.record_path is None and has_names and _ARRAY_OF_OBJECTS.match(first):
            message = "This is a JSON array, where each line should be one object."
            raise malformed(f"{message} Send JSON Lines, or set `type: json`.", 1)
        if self.record_path is None or (is_bare and _LINES.match(first)):
            yield from buffer.frames(read_lines(text, self.root, buffer, limits))
        else:
            yield from self._document(Scanner(text, limits), buffer, self.record_path, ignored)
        yield from ignored.review(buffer.valued)

    def stand_ins(self) -> Mapping[str, Reader]:
        """JSON Lines are often called JSON."""
        return {"json": self} if self.record_path is None else {}

    def _document(
        self, scanner: Scanner, buffer: RowBuffer, path: Steps, ignored: Ignored
    ) -> Iterator[Cells | Notice]:
        way = [self.root.at(path[:length]) for length in range(len(path) + 1)]
        walker = Walker(scanner, buffer, way, ignored)
        yield from buffer.frames(walker.document(self.root))
        # Such a group may leave its array out, unless another array stands in its place.
        if buffer.has_empty_groups and (walker.found or not ignored.names):
            return
        absence = f"There is no array of records at '/{'/'.join(path)}'"
        if walker.missed and not walker.found:
            raise malformed(f"{absence}. Check `record_path`.")
        if walker.missed:
            yield Notice(f"{absence} in {walker.missed:,} of the places where one can be.")


def _compile_document(options: JsonOptions, spec: Spec) -> Reader | None:
    path = _steps(options.record_path)
    return _compile(path[:-1] if path[-1:] == (EVERY_ITEM,) else path, spec)


def _compile_lines(options: Config, spec: Spec) -> Reader | None:
    misplaced = [s for s in spec.sections if s.is_group or not _steps(s.locator)]
    for section in misplaced:
        message = f"'{section.name}' cannot be found in JSON Lines, where a section is one line."
        spec.findings.add("E281", section.position, message)
    return None if misplaced else _compile(None, spec)


JSON = ReaderType(_compile_document, JsonOptions)
JSON_LINES = ReaderType(_compile_lines)


def _compile(records: Steps | None, spec: Spec) -> Reader | None:
    shape, sections, findings = spec.shape, spec.sections, spec.findings
    position = spec.options.position
    known = len(findings.found)
    locators = {section.name: _steps(section.locator) for section in sections}
    root = outline(records, sections, locators, findings)
    record = Place().with_fields(_paths(shape, position, findings))
    fields: dict[str | None, tuple[Place, Shape]] = {None: (record, shape)}
    for section in sections:
        paths = _paths(section.shape, section.position, findings, may_be_whole=True)
        root.at(locators[section.name]).with_fields(paths)
        fields[section.name] = Place({section.name: Place().with_fields(paths)}), section.shape
    if any(_is_read_two_ways(place) for place in root.walk()) and len(findings.found) == known:
        message = "An array that is read item by item cannot also be read by index or key."
        findings.add("E281", position, message)
    return JsonReader(root, records, fields, sections) if len(findings.found) == known else None


def _is_read_two_ways(place: Place) -> bool:
    return (place.has_records or EVERY_ITEM in place.children) and (
        len(place.children) + place.has_records > 1
    )


def _paths(
    shape: Shape, position: Position, findings: Findings, may_be_whole: bool = False
) -> dict[str, Steps]:
    paths = {
        name: _steps(shape.paths[name]) if name in shape.paths else (name,)
        for name in shape.type.by_name
    }
    inner = {steps[:length] for steps in paths.values() for length in range(len(steps))}
    for name, steps in paths.items():
        is_unusable = EVERY_ITEM in steps or UNUSABLE_IN_A_KEY.search("".join(steps))
        if is_unusable or steps in inner or not (steps or may_be_whole):
            message = f"The path '{shape.path(name)}' does not lead to one value."
            findings.add("E280", position, message)
    return paths


def _steps(path: str) -> Steps:
    """A JSON pointer, whose first slash may be left out, or keys with dots between them."""
    if "/" in path:
        steps = [step.replace("~1", "/").replace("~0", "~") for step in path.split("/")]
    else:
        steps = path.removeprefix("$.").replace("[", ".").replace("]", "").split(".")
    return tuple(step for step in steps if step)
