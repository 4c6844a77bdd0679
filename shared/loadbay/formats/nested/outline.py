"""The paths that a source names in a JSON or XML document, merged into one tree."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property

from loadbay.diagnostics.findings import Findings
from loadbay.formats.reader import Section

Steps = tuple[str, ...]


@dataclass(eq=False)
class Place:
    children: dict[str, "Place"] = field(default_factory=dict)
    fields: list[str] = field(default_factory=list)  # Those whose value is here.
    sections: list[Section] = field(default_factory=list)
    has_records: bool = False

    def at(self, steps: Iterable[str]) -> "Place":
        """The place below this one, which is made if it is new."""
        place = self
        for step in steps:
            place = place.children.setdefault(step, Place())
        return place

    def with_fields(self, paths: Mapping[str, Steps]) -> "Place":
        for name, steps in paths.items():
            self.at(steps).fields.append(name)
        return self

    def misspelling(self, name: str) -> str | None:
        """Ignoring a name that differs from a declared one only in its style would lose a value."""
        declared = self._by_letters.get(_letters(name))
        return declared and f"{name[:100]!r} is probably meant to be the declared {declared!r}."

    def resembling(self, name: str, valued: Set[str]) -> str | None:
        """A step from here that leads to none of the `valued` fields, and is spelt like `name`."""
        for step, child in self.children.items():
            fields = [each for place in child.walk() for each in place.fields]
            if valued.isdisjoint(fields) and any(_are_alike(name, own) for own in (step, *fields)):
                return step
        return None

    @cached_property
    def _by_letters(self) -> dict[str, str]:
        return {_letters(step): step for step in self.children}

    def walk(self) -> Iterator["Place"]:
        yield self
        for child in self.children.values():
            yield from child.walk()


def outline(
    records: Steps | None,
    sections: Sequence[Section],
    paths: Mapping[str, Steps],
    findings: Findings,
) -> Place:
    """The whole document. `paths` has each section's locator, by the section's name."""
    root = Place()
    if records is not None:
        root.at(records).has_records = True
    for section in sections:
        steps = paths[section.name]
        root.at(steps).sections.append(section)
        if records is not None and _is_within(steps, records):
            message = f"'{section.locator}' is among the records, where no section can be."
            findings.add("E281", section.position, message)
        for group in section.groups:
            if not _is_within(steps, paths[group]):
                message = f"'{section.locator}' is outside its group '{group}'."
                findings.add("E281", section.position, message)
    return root


def _letters(name: str) -> str:
    return (name[:1] + name[1:].replace("_", "").replace("-", "")).replace(" ", "").casefold()


def _are_alike(one: str, other: str) -> bool:
    """Another first letter makes another word, as with `Strd` and `Ustrd`."""
    one, other = (_letters(name.lstrip("@")) for name in (one, other))
    return one[:1] == other[:1] and SequenceMatcher(None, one, other).ratio() >= 0.85


def _is_within(inner: Steps, outer: Steps) -> bool:
    return inner[: len(outer)] == outer
