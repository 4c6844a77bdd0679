"""The paths by which a source names elements and attributes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from loadbay.diagnostics.findings import Findings, Position, closest
from loadbay.formats.nested.outline import Place, Steps
from loadbay.formats.reader import Shape

_NAME = r"[^\W\d][\w.-]*"
_ELEMENT = re.compile(f"(?:{_NAME}:)?{_NAME}")
_STEP = rf"(?:\.|{_ELEMENT.pattern}(?:\[[1-9][0-9]{{0,3}}\])?)"
_FIELD_PATH = re.compile(f"(?:{_STEP}/)*(?:{_STEP}|@{_ELEMENT.pattern})")
_XML_NAMESPACE = {"xml": "http://www.w3.org/XML/1998/namespace"}


@dataclass(frozen=True)
class Paths:
    namespaces: Mapping[str, str]
    findings: Findings

    def locator(self, path: str, position: Position) -> Steps:
        """Names of elements from the root, each of which may have alternatives."""
        steps = [step.split("|") for step in path.removeprefix("/").split("/")]
        if not all(_ELEMENT.fullmatch(name) for names in steps for name in names):
            message = f"The path '{path}' should be names of elements from the root, as in /a/b."
            self.findings.add("E280", position, message)
            return ()
        return tuple("|".join(self._name(name, position) for name in names) for names in steps)

    def fields(self, shape: Shape, position: Position) -> Place:
        written = {name: shape.paths.get(name, name) for name in shape.type.by_name}
        paths = {name: self._steps(path, position) for name, path in written.items()}
        root = Place().with_fields(paths)
        for name, steps in paths.items():
            places = (root.at(steps[:length]) for length in range(len(steps) + 1))
            if any(map(_is_numbered_and_not, places)) and not any(map(str.isdigit, steps)):
                message = f"The path '{written[name]}' needs an index, as the others there have."
                self.findings.add("E280", position, message)
        return root

    def _steps(self, path: str, position: Position) -> Steps:
        if not _FIELD_PATH.fullmatch(path):
            self.findings.add("E280", position, f"The path '{path}' is not of the form a/b[2]/@c.")
            return ()
        steps = re.findall(r"(@?)([^/[\]]+)", path)
        return tuple(at + self._name(name, position) for at, name in steps if name != ".")

    def _name(self, written: str, position: Position) -> str:
        prefix, _, name = written.rpartition(":")
        namespace = {**_XML_NAMESPACE, **self.namespaces}.get(prefix)
        if prefix and not namespace:
            message = f"The prefix of '{written}' is not among the `namespaces` of the options."
            self.findings.add("E280", position, message, closest(prefix, self.namespaces))
        return f"{{{namespace}}}{name}" if prefix else name


def _is_numbered_and_not(place: Place) -> bool:
    numbered = sum(map(str.isdigit, place.children))
    return 0 < numbered < len(place.children) + len(place.fields)


def with_alternatives(root: Place) -> Place:
    """Makes a step `a|b` two ways to one place."""
    for place in list(root.walk()):
        steps = place.children.items()
        place.children = {name: inner for step, inner in steps for name in step.split("|")}
    return root
