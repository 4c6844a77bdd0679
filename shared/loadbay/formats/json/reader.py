"""Compiles a source's paths into readers of JSON and of JSON Lines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO

from loadbay.diagnostics.config import Config, Yaml
from loadbay.diagnostics.findings import Findings, Position
from loadbay.formats.json.lines import read_lines
from loadbay.formats.json.members import UNUSABLE_IN_A_KEY, Members
from loadbay.formats.json.scanner import Scanner
from loadbay.formats.json.walker import EVERY_ITEM, Walker
from loadbay.formats.lines.blocks import read_text
from loadbay.formats.nested.characters import pieces
from loadbay.formats.nested.gathering import Gatherer, Ignored, Tabulate
from loadbay.formats.nested.outline import Place, Steps, outline
from loadbay.formats.reader import Cells, Notice, Reader, Section, Shape, Unreadable
from loadbay.limits import Limits


class JsonOptions(Config):
    record_path: str = ""


@dataclass(frozen=True)
class JsonReader:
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
        gatherer = Gatherer(self.sections, tabulate, limits)
        if self.record_path is None:
            yield from gatherer.frames(read_lines(text, self.root, gatherer, limits))
        else:
            yield from self._document(Scanner(text, limits), gatherer, self.record_path, ignored)
        yield from ignored.review(gatherer.valued)

    def _document(
        self, scanner: Scanner, gatherer: Gatherer, path: Steps, ignored: Ignored
    ) -> Iterator[Cells | Notice]:
        way = [self.root.at(path[:length]) for length in range(len(path) + 1)]
        walker = Walker(scanner, gatherer, way, ignored)
        yield from gatherer.frames(walker.document(self.root))
        absence = f"There is no array of records at '/{'/'.join(path)}'"
        if walker.missed and not walker.found:
            raise Unreadable("MALFORMED", f"{absence}. Check `record_path`.")
        if walker.missed:
            yield Notice(f"{absence} in {walker.missed:,} of the places where one can be.")


def compile_reader(
    options: Yaml, shape: Shape, sections: Sequence[Section], findings: Findings
) -> Reader | None:
    settings = options.parse(JsonOptions, findings)
    if settings is None:
        return None
    path = _steps(settings.record_path)
    records = path[:-1] if path[-1:] == (EVERY_ITEM,) else path
    return _compile(records, options.position, shape, sections, findings)


def compile_lines_reader(
    options: Yaml, shape: Shape, sections: Sequence[Section], findings: Findings
) -> Reader | None:
    options.parse(Config, findings)
    misplaced = [s for s in sections if s.is_group or not _steps(s.locator)]
    for section in misplaced:
        message = f"'{section.name}' cannot be found in JSON Lines, where a section is one line."
        findings.add("E281", section.position, message)
    return None if misplaced else _compile(None, options.position, shape, sections, findings)


def _compile(
    records: Steps | None,
    position: Position,
    shape: Shape,
    sections: Sequence[Section],
    findings: Findings,
) -> Reader | None:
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
            message = f"The path '{shape.paths.get(name, name)}' does not lead to one value."
            findings.add("E280", position, message)
    return paths


def _steps(path: str) -> Steps:
    """A JSON pointer, whose first slash may be left out, or keys with dots between them."""
    if "/" in path:
        steps = [step.replace("~1", "/").replace("~0", "~") for step in path.split("/")]
    else:
        steps = path.removeprefix("$.").replace("[", ".").replace("]", "").split(".")
    return tuple(step for step in steps if step)
