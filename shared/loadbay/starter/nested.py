"""Finds the records of a JSON or XML sample, and the paths of their values."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import product
from typing import BinaryIO

from loadbay.formats.json.scanner import EXACT, Scanner
from loadbay.formats.nested import Steps, local_name, pieces
from loadbay.formats.reader import past_limit
from loadbay.formats.xml.elements import XSI
from loadbay.formats.xml.parser import Markup, Parser
from loadbay.limits import Limits
from loadbay.starter.names import field_names
from loadbay.starter.outlines import Group, Heading, Outline, Unsuitable


def json_outline(texts: Iterator[str], format_name: str) -> Outline:
    """The records are the lines, or else the objects of the array that has the most values."""
    scanner, is_lines = Scanner(pieces(texts, Limits()), Limits()), format_name == "jsonl"
    found: dict[Steps, Counter[Steps]] = defaultdict(Counter)
    for array, inside in _places_in_lines(scanner) if is_lines else _places(scanner, ()):
        if inside:
            found[array][inside] += 1
    if not found:
        raise Unsuitable("The file has no array of objects, and is not one object on each line.")
    array = max(found, key=lambda each: found[each].total())
    # A null may stand where other records have an object.
    objects = {steps[:end] for steps in found[array] for end in range(len(steps))}
    headings = [Heading(_pointer(steps)) for steps in found[array] if steps not in objects]
    options = {"record_path": _pointer(array)} if array else {}
    return Outline(format_name, options, headings)


def _places(scanner: Scanner, steps: Steps) -> Iterator[tuple[Steps, Steps]]:
    """For every plain value in an array, the path of the array and that inside its item."""
    scanner.check_depth(len(steps))
    if scanner.peek() == "{":
        for key in scanner.object_keys():
            yield from _places(scanner, (*steps, key))
    elif scanner.peek() == "[":
        for items, _ in scanner.runs(len(steps) + 1):
            for item in items:
                yield from product([steps], _places_in(EXACT.decode(bytes(item).decode()), ()))
    else:
        scanner.value(len(steps))


def _places_in_lines(scanner: Scanner) -> Iterator[tuple[Steps, Steps]]:
    while scanner.peek():
        yield from product([()], _places_in(EXACT.decode(scanner.value(0).decode()), ()))


def _places_in(value: object, steps: Steps) -> Iterator[Steps]:
    """Arrays inside a record are left out."""
    if isinstance(value, tuple):
        for key, member in value:
            yield from _places_in(member, (*steps, key))
    elif not isinstance(value, list):
        yield steps


def _pointer(steps: Steps) -> str:
    if len(steps) == 1 and re.fullmatch(r"\w+", steps[0]):
        return steps[0]
    return "".join("/" + step.replace("~", "~0").replace("/", "~1") for step in steps)


def xml_outline(stream: BinaryIO, encoding: str | None) -> Outline:
    """The records are the repeated elements that have most values in and around them."""
    values, repeated = _count_values(Markup(stream, encoding, Limits()))
    elements = {steps[:end] for steps in values for end in range(1, len(steps))}
    parents = {steps[:-1] for steps in elements}
    # An empty element may stand where others have children, or be there for its attributes.
    with_attributes = {steps[:-1] for steps in values if steps[-1] != "."}
    for steps in [steps for steps in values if steps[-1] == "."]:
        if steps[:-1] in parents or (steps[:-1] in with_attributes and not values[steps]):
            del values[steps]
    weights = Counter[Steps]()
    for steps, count in values.items():
        if (owner := _owner(steps, repeated)) and (owner in parents or owner in with_attributes):
            weights[owner] += count
    kept = {steps: sum(weights[steps[:end]] for end in range(len(steps) + 1)) for steps in weights}
    if not (records := max(kept, key=kept.__getitem__) if kept else _only_child(elements)):
        raise Unsuitable("The file has no values.")
    around = [records[:end] for end in range(1, len(records) + 1)]
    paths: dict[Steps, list[str]] = {steps: [] for steps in around}
    for steps in values:
        if (owner := _owner(steps, repeated.union(around))) in paths:
            paths[owner].append("/".join(steps[len(owner) :]).removesuffix("/."))
    headings = [Heading(path, label=records[-1] * (path == ".")) for path in paths.pop(records)]
    enclosing = [steps for steps in paths if paths[steps]]
    groups = []
    for name, steps in zip(field_names(each[-1] for each in enclosing), enclosing, strict=True):
        groups.append(Group(name, "/" + "/".join(steps), steps in repeated))
        headings += [Heading(path, group=name, label=f"{name}/{path}") for path in paths[steps]]
    return Outline("xml", {"record_path": "/" + "/".join(records)}, headings, groups)


def _count_values(markup: Markup) -> tuple[dict[Steps, int], set[Steps]]:
    """How often each path has a value, and the elements that repeat inside their parent."""
    limits, values, repeated = Limits(), defaultdict[Steps, int](int), set()
    parser, siblings = Parser(["*"], None, limits), [set[str]()]
    steps: Steps = ()
    for text in markup.texts(lambda: parser.line):
        parser.expect(text)
        for element, line in parser.feed(text):
            if line is None:
                values[*steps, "."] += bool((element.text or "").strip())
                steps = steps[:-1]
                siblings.pop()
                element.clear()
                while steps and element.getprevious() is not None:
                    del element.getparent()[0]
                continue
            steps = (*steps, local_name(element.tag))
            if steps[-1] in siblings[-1]:
                repeated.add(steps)
            siblings[-1].add(steps[-1])
            siblings.append(set())
            for name in element.attrib:
                if not name.startswith(XSI):
                    values[*steps, f"@{local_name(name)}"] += 1
        if len(values) > 4 * limits.max_columns:
            raise past_limit(limits, "max_columns", what="The number of different elements")
    parser.close()
    return values, repeated


def _owner(steps: Steps, owners: set[Steps]) -> Steps:
    """The innermost of some elements that a value is in."""
    return next((steps[:end] for end in range(len(steps), 0, -1) if steps[:end] in owners), ())


def _only_child(elements: set[Steps]) -> Steps:
    """Where nothing repeats, the record is what the elements that have one child lead to."""
    steps: Steps = ()
    while len(children := [each for each in elements if each[:-1] == steps]) == 1:
        [steps] = children
    return steps
