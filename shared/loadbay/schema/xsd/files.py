"""Reads and checks the XSD files of a codec, without leaving the package."""

import os
import re
from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from lxml import etree

from loadbay.diagnostics.findings import Findings, Mistake, Position, closest
from loadbay.schema.patterns import compile_pattern
from loadbay.schema.types import RecordType
from loadbay.schema.xsd.flattening import flatten, inner_elements
from loadbay.schema.xsd.nodes import XML, XS, Name, Node

_NOT_A_PLAIN_PATH = re.compile(r"^/|[:%\\?#]")
_ONLY_IN_1_1 = (
    "assert", "assertion", "alternative", "openContent", "defaultOpenContent", "override",
    "explicitTimezone",
)  # fmt: skip


@dataclass(frozen=True)
class Schema:
    main: "SchemaFiles"  # The one to validate a whole XML document against.
    elements: dict[str, Node]
    complex_types: dict[str, Node]

    def record_type(
        self, name: str | None, position: Position, findings: Findings, path: Sequence[str] = ()
    ) -> RecordType | None:
        """A global element or complex type by name, else the one at `path`, else the only one."""
        if name is None and (element := self._element_at(path)):
            return flatten(element, findings)
        known = self.complex_types | self.elements
        if name is None and len(self.elements) == 1:
            [name] = self.elements
        if name in known:
            return flatten(known[name], findings)
        if name is None:
            listed = f" ({', '.join(self.elements)})" if self.elements else ""
            message = (
                f"The XSD has {len(self.elements)} global elements{listed}: name the record's."
            )
            findings.add("E204", position, message)
        else:
            message = f"The XSD has no global element or complex type '{name}'."
            findings.add("E204", position, message, closest(name, known))
        return None

    def _element_at(self, steps: Sequence[str]) -> Node | None:
        """The declaration of the element that these names lead to from a document's root."""
        element, within = None, self.elements
        for step in steps:
            if (element := within.get(step)) is None:
                return None
            within = inner_elements(element)
        return element


class SchemaFiles:
    """One XSD file and those that it draws in."""

    def __init__(self, root: Path, file: str, findings: Findings) -> None:
        self.file = file
        self.definitions: dict[Name, Node] = {}
        self.drawn_in: set[str] = set()
        self._root, self._findings = root.resolve(), findings
        self._seen: set[tuple[str, str]] = set()
        self._top = self._read(file, "")

    @property
    def global_elements(self) -> frozenset[str]:
        return frozenset(name for kind, _, name in self.definitions if kind == "element")

    def validator(self) -> etree.XMLSchema:
        return etree.XMLSchema(self._top)

    def check(self) -> None:
        """libxml2 holds the schema to the rules of XSD, so reading it can take them as given."""
        try:
            etree.XMLSchema(_quick_to_check(self._top, self.definitions.values()))
        except etree.XMLSchemaParseError as invalid:
            for error in invalid.error_log.filter_from_errors():
                path = Path(unquote(error.filename.removeprefix("file://")))
                file = os.path.relpath(path, self._root) if path.is_absolute() else self.file
                reason = error.message.replace(f"{{{XS}}}", "xs:").rstrip(". \n")
                at = Position(file, max(error.line, 1))
                self._findings.add("E200", at, f"This is not a valid XSD: {reason}.")

    def _read(self, file: str, inherited_namespace: str) -> Any:
        if (top := self._findings.attempt(lambda: self._parse(file))) is None:
            return None
        namespace = top.get("targetNamespace", inherited_namespace)
        if (file, namespace) not in self._seen:
            self._seen.add((file, namespace))
            self._define(Node(top, file, namespace, self.definitions))
        return top

    def _parse(self, file: str) -> Any:
        path = self._root / file
        if not self._is_inside(file):
            raise Mistake("E201", Position(file), f"'{file}' is not a file inside the package.")
        parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True)
        try:
            top = etree.fromstring(path.read_bytes(), parser, base_url=path.as_uri())
        except etree.XMLSyntaxError as error:
            message = f"This is not well-formed XML: {error.msg}."
            raise Mistake("E200", Position(file, error.lineno or 1), message) from None
        node = Node(top, file, "", self.definitions)
        if top.getroottree().docinfo.doctype:
            raise node.unsupported("A DOCTYPE in an XSD")
        if top.tag != f"{{{XS}}}schema":
            message = f"This is not a valid XSD: its root is not 'schema' in the namespace {XS}."
            raise Mistake("E200", node.position, message)
        return top

    def _define(self, schema: Node) -> None:
        for element in schema.element.iter(f"{{{XS}}}*"):
            self._findings.attempt(partial(_refuse_unusable, replace(schema, element=element)))
        for node in schema.children():
            if node.tag in ("include", "import") and node.get("schemaLocation"):
                self._draw_in(node)
            elif node.get("name"):
                kind = "type" if node.tag.endswith("Type") else node.tag
                self.definitions[kind, node.namespace, node.get("name")] = node

    def _draw_in(self, node: Node) -> None:
        location = node.element.get("schemaLocation")
        file = os.path.normpath(Path(node.file).parent / location)
        if _NOT_A_PLAIN_PATH.search(location) or not self._is_inside(file):
            message = f"The schemaLocation '{location}' is not a file inside the package."
            self._findings.add("E201", node.position, message)
        else:
            self.drawn_in.add(file)
            self._read(file, node.namespace if node.tag == "include" else "")

    def _is_inside(self, file: str) -> bool:
        path = Path(os.path.realpath(self._root / file))
        return not file.startswith("../") and path.is_relative_to(self._root) and path.is_file()


def load_schema(root: Path, folder: str, findings: Findings) -> Schema | None:
    """Reads every `*.xsd` in `folder`, a path relative to the package's root."""
    found_before = len(findings.found)
    paths = sorted(path for path in (root / folder).glob("*.xsd") if path.is_file())
    if not paths:
        findings.add("E201", Position(folder), f"The folder '{folder}' has no .xsd file.")
    read = [SchemaFiles(root, path.relative_to(root).as_posix(), findings) for path in paths]
    # Files that another one draws in are parts of it. Those that draw in each other all count.
    tops = [one for one in read if not any(_is_part(one, other) for other in read)]
    if len(findings.found) == found_before:
        for top in tops:
            top.check()
    if len(findings.found) > found_before:
        return None
    nodes = [node for top in tops for node in top.definitions.values()]
    main = next((top for top in tops if top.global_elements), tops[0])
    return Schema(main, _named(nodes, "element"), _named(nodes, "complexType"))


def _is_part(one: SchemaFiles, other: SchemaFiles) -> bool:
    return one.file in other.drawn_in and other.file not in one.drawn_in


def _named(nodes: list[Node], tag: str) -> dict[str, Node]:
    """By name, or by `file#name` where several definitions have the same one."""
    files: dict[str, dict[str, Node]] = {}
    for node in nodes:
        if node.tag == tag:
            files.setdefault(node.get("name"), {})[Path(node.file).name] = node
    return {
        name if len(by_file) == 1 else f"{file}#{name}": node
        for name, by_file in files.items()
        for file, node in by_file.items()
    }


def _refuse_unusable(node: Node) -> None:
    if node.tag == "redefine":
        raise node.unsupported("xs:redefine")
    if node.tag in _ONLY_IN_1_1:
        raise node.unsupported(f"xs:{node.tag}, of XSD 1.1,")
    if node.get(f"{{{XML}}}base"):
        raise node.unsupported("xml:base")
    if node.tag == "pattern":
        try:
            compile_pattern(source := node.element.get("value", ""))
        except ValueError as reason:
            message = f"The pattern '{source}' cannot be used: {reason}."
            raise Mistake("E203", node.position, message) from None


def _quick_to_check(top: Any, definitions: Iterable[Node]) -> Any:
    """A copy that is as valid, but has required elements where it can.

    libxml2 takes cubic time to show that a sequence of optional elements is unambiguous. One of
    different names always is, if it is all of a type's content and nothing derives from the type.
    """
    bases = (base for node in definitions for base in node.element.xpath(".//@base"))
    derived_from = {base.strip().rpartition(":")[2] for base in bases}
    copy, prefixes = deepcopy(top.getroottree()), {"xs": XS}
    whole = "//xs:complexType[not(@mixed)]/xs:sequence[not(@maxOccurs)]"
    for sequence in copy.xpath(whole, namespaces=prefixes):
        particles = sequence.xpath("xs:*[not(self::xs:annotation)]", namespaces=prefixes)
        single = (one for one in particles if one.get("maxOccurs", "1") == "1")
        names = {one.get("name").strip() for one in single if one.get("name")}
        is_base = sequence.getparent().get("name", "").strip() in derived_from
        if len(names) == len(particles) and not is_base:
            for particle in particles:
                if particle.get("minOccurs") == "0":
                    del particle.attrib["minOccurs"]
    return copy
