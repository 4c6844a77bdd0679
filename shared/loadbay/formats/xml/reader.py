"""Compiles a source's paths, and its XSD if that describes whole documents, into a reader."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from lxml import etree

from loadbay.diagnostics.config import Config, Yaml
from loadbay.diagnostics.findings import Findings
from loadbay.formats.nested.gathering import Gatherer
from loadbay.formats.nested.outline import Place, outline
from loadbay.formats.reader import Cells, Notice, Reader, Section, Shape, Unreadable
from loadbay.formats.xml.elements import Element, Elements, local_name
from loadbay.formats.xml.markup import Markup
from loadbay.formats.xml.parser import SAFELY
from loadbay.formats.xml.paths import Paths, with_alternatives
from loadbay.formats.xml.pruning import needed_by
from loadbay.formats.xml.walker import Layout, Walker, no_records
from loadbay.limits import Limits


class XmlOptions(Config):
    record_path: str = ""
    namespaces: dict[str, str] = {}  # noqa: RUF012


@dataclass(frozen=True)
class XmlReader:
    layout: Layout
    sections: Sequence[Section]
    record_element: str | None  # Where an XSD has the record as a global element.
    document_elements: frozenset[str]  # The XSD's other global elements.

    def read(
        self, stream: BinaryIO, encoding: str | None, limits: Limits
    ) -> Iterator[Cells | Notice]:
        markup = Markup(stream, encoding, limits)
        layout = self._layout(markup)
        tabulate = {name: elements.tabulate for name, elements in layout.elements.items()}
        gatherer = Gatherer(self.sections, tabulate, limits)
        walker = Walker(layout, markup, gatherer, limits)
        yield from gatherer.frames(walker.document())
        if walker.strays.names and not self.layout.record_path:
            names = f"'{layout.record_path[-1]}' and {walker.strays}"
            message = f"The root has {names}. Set `record_path` to say which are the records."
            raise Unreadable("MALFORMED", message)
        if walker.strays.names and not walker.has_records:
            raise no_records(layout.record_path, str(walker.strays))
        yield from walker.ignored.review(gatherer.valued)

    def _layout(self, markup: Markup) -> Layout:
        """Without `record_path`, the records are the children of the root, whatever its name."""
        layout = self.layout
        if not layout.record_path:
            root, child, *_ = *markup.first_names(), "record", "record"
            path = (root,) if root == self.record_element else (root, child)
            layout = replace(layout, root=outline(path, (), {}, Findings()), record_path=path)
        is_described = self.document_elements.intersection(map(local_name, layout.root.children))
        return layout if is_described else replace(layout, schema=None)


def compile_reader(
    options: Yaml, shape: Shape, sections: Sequence[Section], findings: Findings, xsd: Path | None
) -> Reader | None:
    known = len(findings.found)
    settings = options.parse(XmlOptions, findings)
    if settings is None:
        return None
    paths = Paths(settings.namespaces, findings)
    at = options["record_path"].position
    records = paths.locator(settings.record_path, at) if settings.record_path else ()
    if sections and not settings.record_path:
        findings.add("E103", at, "The key 'record_path' is missing. An envelope needs it.")
    locators = {s.name: paths.locator(s.locator, s.position) for s in sections}
    fields: dict[str | None, Place] = {None: paths.fields(shape, options.position)}
    fields |= {s.name: paths.fields(s.shape, s.position) for s in sections}
    declared = frozenset(_global_elements(xsd, set()) if xsd else ())
    is_from_xsd = any(field.path for field in shape.type.fields)
    record_element = shape.type.name if is_from_xsd and shape.type.name in declared else None
    documents = declared - {record_element}
    schema = etree.XMLSchema(_parse(xsd)) if xsd and documents else None
    if any(finding.code != "E102" for finding in findings.found[known:]):
        return None
    root = with_alternatives(outline(records or None, sections, locators, findings))
    elements = {name: Elements(place) for name, place in fields.items()}
    needed = needed_by(fields[section.name] for section in sections)
    layout = Layout(root, records, elements, needed, schema)
    return XmlReader(layout, sections, record_element, documents)


def _global_elements(xsd: Path, seen: set[Path]) -> Iterator[str]:
    """Of a schema and of those that it takes in, whose paths were checked when it was loaded."""
    seen.add(xsd.resolve())
    for child in _parse(xsd).iterfind("*"):
        if local_name(child.tag) == "element":
            yield child.get("name")
        other = (xsd.parent / child.get("schemaLocation", "")).resolve()
        if other.is_file() and other not in seen:
            yield from _global_elements(other, seen)


def _parse(xsd: Path) -> Element:
    return etree.parse(xsd, etree.XMLParser(**SAFELY)).getroot()
