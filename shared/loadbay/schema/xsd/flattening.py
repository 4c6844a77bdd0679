"""Flattens an element or a complex type to a record's fields, and the rules across them."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import polars as pl

from loadbay.diagnostics.findings import Findings, Mistake
from loadbay.schema.facets import is_valid
from loadbay.schema.sizing import value_type
from loadbay.schema.types import Dependency, Facet, Field, RecordType, SimpleType
from loadbay.schema.xsd.nodes import Node, declared_type, normalized, read_simple, restricted

Names = tuple[str, ...]


@dataclass(frozen=True)
class Group:
    """Parts that occur together or, in a choice, of which only one occurs."""

    parts: "tuple[Part, ...]" = ()
    optional: bool = False
    is_choice: bool = False


Part = Group | Field


def fields_of(part: Part, may_be_left_out: bool = False) -> Iterator[Field]:
    if isinstance(part, Field):
        yield replace(part, optional=part.optional or may_be_left_out)
    else:
        for inner in part.parts:
            yield from fields_of(inner, may_be_left_out or part.optional or part.is_choice)


def conditional_names(part: Part) -> Names:
    """The fields whose presence says something about other fields."""
    if isinstance(part, Field):
        return ()
    if (part.optional or part.is_choice) and len(_names(part)) > 1:
        return _names(part)
    return sum(map(conditional_names, part.parts), ())


def dependencies_of(part: Part, around: Names = ()) -> Iterator[Dependency]:
    """`around` is the fields of the nearest group that may be left out, if there is one."""
    names = _names(part)
    around = names if part.optional else around
    has_neighbours = len(around) > len(names)
    if isinstance(part, Field):
        if has_neighbours:
            yield Dependency(around, names)
        return
    if part.is_choice:
        branches = list(filter(None, map(_names, part.parts)))
        for at, branch in enumerate(branches[1:], 1):
            yield Dependency(sum(branches[:at], ()), branch, excludes=True)
        if not _may_be_empty(part) and (has_neighbours or not around):
            yield Dependency(around, names)
    for inner in part.parts:
        yield from dependencies_of(inner, _names(inner) if part.is_choice else around)


def _names(part: Part) -> Names:
    return tuple(field.name for field in fields_of(part))


def _may_be_empty(part: Part) -> bool:
    if isinstance(part, Field):
        return part.optional
    emptiable = list(map(_may_be_empty, part.parts))
    return part.optional or all(emptiable) or (part.is_choice and any(emptiable))


MAX_DEPTH = 100
MAX_PARTS = 20_000

_PARTICLES = ("element", "sequence", "all", "choice", "group", "any")
_ATTRIBUTES = ("attribute", "attributeGroup", "anyAttribute")

Steps = tuple[str, ...]  # From the record's element down.


@dataclass(frozen=True)
class _Content:
    """What a type allows inside an element, its base types' share included."""

    text: SimpleType | None
    particles: tuple[Node, ...]
    attributes: dict[str, Node]


def flatten(node: Node, findings: Findings) -> RecordType | None:
    found_before = len(findings.found)
    walk = _Walk(node, findings)
    whole = walk.guarded(node, lambda: walk.inside(node, ()))
    # A default there would bring in a group, or a branch of a choice, that a record left out.
    conditional = conditional_names(whole)
    for name in conditional:
        if "default" in (declaration := walk.nodes[name]).element.attrib:
            what = f"The default of '{name}', inside a choice or an optional group,"
            findings.found.append(declaration.unsupported(what).finding)
    fields = [
        replace(one, default=None) if one.name in conditional else one for one in fields_of(whole)
    ]
    if not fields and len(findings.found) == found_before:
        what = f"The record '{walk.name}', which has no field,"
        findings.found.append(node.unsupported(what).finding)
    if len(findings.found) > found_before:
        return None
    return RecordType(walk.name, tuple(fields), tuple(dependencies_of(whole)))


def inner_elements(element: Node) -> dict[str, Node]:
    """The elements with a complex type that an element can hold, by name."""
    found: dict[str, Node] = {}
    with suppress(Mistake, RecursionError):  # They are reported if it is flattened.
        particles = list(_content(_element_type(element)).particles)
        for particle in map(_referred, particles):
            if particle.tag != "element":
                particles += particle.children(*_PARTICLES)
            elif getattr(_element_type(particle), "tag", None) == "complexType":
                found[particle.get("name")] = particle
    return found


class _Walk:
    def __init__(self, record: Node, findings: Findings) -> None:
        self.name, self._findings = record.get("name"), findings
        self._substitutes = [n for n in record.definitions.values() if n.get("substitutionGroup")]
        self._open: list[object] = []
        self._parts = 0
        self._paths: dict[str, str] = {}
        self.nodes: dict[str, Node] = {}  # Where each field is declared.

    def guarded(self, node: Node, read: Callable[[], Part]) -> Part:
        """Reports a part that cannot be used and goes on, so that one run names them all."""
        self._parts += 1
        if self._parts > MAX_PARTS + 1:
            return Group()
        return self._findings.attempt(lambda: self._enter(node, read)) or Group()

    def _enter(self, node: Node, read: Callable[[], Part]) -> Part:
        if node.element in self._open:
            raise node.unsupported("A type that contains itself")
        if self._parts > MAX_PARTS or len(self._open) == MAX_DEPTH:
            raise node.unsupported(f"A record of over {MAX_PARTS:,} parts or {MAX_DEPTH} levels")
        self._open.append(node.element)
        try:
            return read()
        except RecursionError:
            raise node.unsupported("So long a chain of derived types") from None
        finally:
            self._open.pop()

    def inside(self, element: Node, steps: Steps) -> Group:
        """The content of an element, or of a complex type that stands for the record's."""
        type = _element_type(element) if element.tag == "element" else element
        _refuse_open_ended(element, type, self._substitutes)
        content = _content(type)
        parts: list[Part] = []
        if content.text:
            parts.append(self._field(element, content.text, steps))
        parts += [self._particle(node, steps) for node in content.particles]
        parts += [self._attribute(node, steps) for node in content.attributes.values()]
        return Group(tuple(parts), optional=element.is_true("nillable") and not content.text)

    def _particle(self, node: Node, steps: Steps) -> Part:
        def read() -> Group:
            name = node.get("name") or node.get("ref")
            if node.tag == "any":
                raise node.unsupported("xs:any in a record")
            if node.get("maxOccurs", "1").lstrip("+0") != "1":
                what = f"xs:{node.tag} '{name}'" if name else f"xs:{node.tag}"
                raise node.unsupported(f"A repeating {what} (maxOccurs) in a record")
            target = _referred(node)
            if node.tag == "element":
                parts = [self.inside(target, (*steps, target.get("name")))]
                return Group(tuple(parts), _is_zero(node, "minOccurs"))
            inner = tuple(self._particle(child, steps) for child in target.children())
            return Group(inner, _is_zero(node, "minOccurs"), is_choice=node.tag == "choice")

        return Group() if _is_zero(node, "maxOccurs") else self.guarded(node, read)

    def _attribute(self, use: Node, steps: Steps) -> Part:
        def read() -> Field:
            if use.tag == "anyAttribute":
                raise use.unsupported("xs:anyAttribute in a record")
            declaration = _referred(use)
            simple = read_simple(declared_type(declaration, "type"))
            has_value = {"default", "fixed"} & set(use.element.attrib)
            path = (*steps, f"@{declaration.get('name')}")
            field = self._field(use if has_value else declaration, simple, path)
            is_required = use.get("use") == "required"
            return replace(field, default=None) if is_required else replace(field, optional=True)

        return Group() if use.get("use") == "prohibited" else self.guarded(use, read)

    def _field(self, node: Node, simple: SimpleType, steps: Steps) -> Field:
        name = "_".join(step.lstrip("@") for step in steps) or self.name
        path = "/".join(steps) or "."
        if name in self._paths:
            message = f"'{self._paths[name]}' and '{path}' would both be the field '{name}'."
            raise Mistake("E205", node.position, message)
        self._paths[name], self.nodes[name] = path, node
        default = _default(node, simple)
        if default is not None and "fixed" in node.element.attrib:
            simple = simple.restrict(Facet("enumeration", (default,)))
        nillable = node.is_true("nillable")
        return Field(name, value_type(simple), nillable, simple, default, nillable, path)


def _default(node: Node, simple: SimpleType) -> str | None:
    text = node.element.get("fixed", node.element.get("default"))
    if text is not None and not pl.DataFrame([[text]]).select(is_valid(simple, pl.first())).item():
        message = f"This is not a valid XSD: the default '{text}' is not a value of its type."
        raise Mistake("E200", node.position, message)
    return None if text is None else normalized(simple, text)


def _referred(node: Node) -> Node:
    target = node.follow(node.tag, node.get("ref")) if node.get("ref") else node
    assert isinstance(target, Node)
    return target


def _is_zero(node: Node, attribute: str) -> bool:
    return not node.get(attribute, "1").lstrip("+-0")


def _element_type(element: Node) -> Node | str:
    type, head = declared_type(element, "type"), element.get("substitutionGroup")
    inherited = element.follow("element", head) if head and type == "anySimpleType" else None
    return _element_type(inherited) if isinstance(inherited, Node) else type


def _refuse_open_ended(element: Node, type: Node | str, substitutes: list[Node]) -> None:
    """Refuses what lets a document, and not the schema, decide which fields there are."""
    name = element.get("name")
    for constraint in element.children("unique", "key", "keyref"):
        raise constraint.unsupported(f"xs:{constraint.tag} in a record")
    for node in (element, type):
        if isinstance(node, Node) and node.is_true("abstract"):
            raise node.unsupported(f"The abstract xs:{node.tag} '{node.get('name')}' in a record")
    for other in substitutes:
        head = other.follow("element", other.get("substitutionGroup"))
        if getattr(head, "element", None) is element.element:
            raise other.unsupported(f"A substitutionGroup for '{name}' in a record")


def _content(type: Node | str) -> _Content:
    if isinstance(type, str) or type.tag == "simpleType":
        return _Content(read_simple(type), (), {})
    wrappers = type.children("simpleContent", "complexContent")
    if any(node.is_true("mixed") for node in (type, *wrappers)):
        raise type.unsupported("Mixed content in a record")
    if not wrappers:
        return _Content(None, tuple(type.children(*_PARTICLES)), _attributes(type))
    [derivation] = wrappers[0].children()
    base = _content(derivation.follow("type", derivation.get("base")))
    text = base.text if wrappers[0].tag == "simpleContent" else None
    particles = tuple(derivation.children(*_PARTICLES))
    if derivation.tag == "extension":
        text, particles = base.text, base.particles + particles
    elif text:
        inner = derivation.children("simpleType")
        text = restricted(read_simple(inner[0]) if inner else text, derivation)
    return _Content(text, particles, base.attributes | _attributes(derivation))


def _attributes(parent: Node) -> dict[str, Node]:
    found: dict[str, Node] = {}
    for node in parent.children(*_ATTRIBUTES):
        if node.tag == "attributeGroup":
            found |= _attributes(_referred(node))
        else:
            found[node.get("name") or node.get("ref")] = node
    return found
