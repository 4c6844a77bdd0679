"""The elements of an XSD, their references, and the simple types that they define."""

from dataclasses import dataclass, replace
from typing import Any

from lxml import etree

from loadbay.diagnostics.findings import Mistake, Position
from loadbay.schema.builtins import BUILTINS, builtin_type, list_of, union_of, whitespace_of
from loadbay.schema.types import Facet, SimpleType

XS = "http://www.w3.org/2001/XMLSchema"
XML = "http://www.w3.org/XML/1998/namespace"

Name = tuple[str, str, str]  # What is defined (`type`, `element`, ...), its namespace, its name.


@dataclass(frozen=True, eq=False)
class Node:
    """An element of an XSD, with what is needed to follow its references."""

    element: Any
    file: str
    namespace: str
    definitions: dict[Name, "Node"]

    @property
    def tag(self) -> str:
        return str(etree.QName(self.element).localname)

    @property
    def position(self) -> Position:
        return Position(self.file, self.element.sourceline)

    def get(self, attribute: str, default: str = "") -> str:
        return str(self.element.get(attribute, default)).strip()

    def is_true(self, attribute: str) -> bool:
        return self.get(attribute) in ("true", "1")

    def children(self, *tags: str) -> list["Node"]:
        """Those with one of the tags, or all but annotations."""
        nodes = (replace(self, element=child) for child in self.element.iterchildren(f"{{{XS}}}*"))
        return [
            node for node in nodes if node.tag in tags or not (tags or node.tag == "annotation")
        ]

    def follow(self, kind: str, reference: str) -> "Node | str":
        """The definition that a qualified name refers to, or the name of a built-in type."""
        prefix, _, name = reference.rpartition(":")
        namespace = self.element.nsmap.get(prefix or None) or ""
        if not namespace and not self.element.getroottree().getroot().get("targetNamespace"):
            namespace = self.namespace  # An included file without a namespace takes its includer's.
        if prefix == "xml":
            namespace = XML
        if namespace != XS and (kind, namespace, name) not in self.definitions:
            message = f"This is not a valid XSD: the {kind} '{reference}' is not defined."
            raise Mistake("E200", self.position, message)
        return name if namespace == XS else self.definitions[kind, namespace, name]

    def unsupported(self, what: str) -> Mistake:
        return Mistake("E202", self.position, f"{what} is not supported.")


_NOT_FACETS = ("simpleType", "attribute", "attributeGroup", "anyAttribute")


def declared_type(node: Node, attribute: str) -> Node | str:
    """The type that an attribute names, or else the one written inside. Without either, text."""
    if node.get(attribute):
        return node.follow("type", node.get(attribute))
    inside = node.children("simpleType", "complexType")
    return inside[0] if inside else "anySimpleType"


def read_simple(type: Node | str) -> SimpleType:
    if isinstance(type, str):
        return builtin_type("anySimpleType" if type == "anyType" else type)
    [derivation] = type.children()
    if derivation.tag == "list":
        return list_of(read_simple(declared_type(derivation, "itemType")))
    if derivation.tag == "union":
        named = [derivation.follow("type", name) for name in derivation.get("memberTypes").split()]
        return union_of(*map(read_simple, [*named, *derivation.children()]))
    return restricted(read_simple(declared_type(derivation, "base")), derivation)


def restricted(base: SimpleType, restriction: Node) -> SimpleType:
    values: dict[str, list[str]] = {}
    for facet in restriction.children():
        if facet.tag not in _NOT_FACETS:
            values.setdefault(facet.tag, []).append(_facet_value(base, facet))
    return base.restrict(*(Facet(name, tuple(texts)) for name, texts in values.items()))


def normalized(simple: SimpleType, text: str) -> str:
    """A value written in the XSD itself, after its type's whiteSpace facet."""
    whitespace = whitespace_of(simple)
    spaced = text if whitespace == "preserve" else text.translate(dict.fromkeys(b"\t\r\n", " "))
    return " ".join(filter(None, spaced.split(" "))) if whitespace == "collapse" else spaced


def _facet_value(base: SimpleType, facet: Node) -> str:
    text: str = facet.element.get("value")
    if facet.tag == "pattern":
        return text
    if not facet.tag.endswith(("enumeration", "clusive")):
        return text.strip()
    text, builtin = normalized(base, text), BUILTINS[base.builtin]
    if builtin.parse(text) is None:
        message = f"This is not a valid XSD: the {facet.tag} '{text}' is not {builtin.form}."
        raise Mistake("E200", facet.position, message)
    return text
