"""What JSON, XML and EDI share: text in pieces, a tree of declared paths, and rows as frames."""

import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from decimal import Decimal
from difflib import SequenceMatcher
from functools import cached_property
from itertools import count
from typing import Any

import polars as pl

from loadbay.diagnostics.findings import Findings
from loadbay.formats.lines import line_feeds
from loadbay.formats.reader import (
    BLOCK_BYTES,
    BROKEN,
    EMPTY,
    Cells,
    Notice,
    Section,
    Unreadable,
    check_cell_sizes,
    check_record_size,
    malformed,
)
from loadbay.limits import Limits
from loadbay.schema.columns import LINE, group_column

# Small enough for a parser's work on one piece to stay in the processor's cache.
PIECE_CHARACTERS = 128 << 10


def piece_size(limits: Limits) -> int:
    """No record that is over its limit fits into two pieces, whatever its characters."""
    return max(1, min(PIECE_CHARACTERS, limits.max_record_bytes // 8))


def pieces(texts: Iterator[str], limits: Limits) -> Iterator[str]:
    """No piece is empty, and every line end is a line feed."""
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    size = piece_size(limits)
    line = 1
    try:
        for text in map(line_ends.decode, texts):
            line += line_feeds(text)
            yield from (text[start : start + size] for start in range(0, len(text), size))
    except Unreadable as fault:
        line += len(line_ends.decode("", final=True))
        raise Unreadable(fault.code, fault.message, line) from None
    yield from line_ends.decode("", final=True)


def whole_lines(pieces: Iterator[str], limits: Limits) -> Iterator[tuple[int, str]]:
    """Runs of lines without their last line end, each after the number of its first."""
    first, unfinished = 1, ""
    for piece in pieces:
        text, end, unfinished = (unfinished + piece).rpartition("\n")
        if end:
            yield first, text
            first += line_feeds(text) + 1
        check_record_size(len(unfinished), limits, first)
    yield first, unfinished


_MAX_EXPONENT = 400  # Past the range of every type, so the cell's own check refuses it.
_EXPONENT = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)[eE]([-+]?[0-9]{1,6})")


def without_exponent(number: str) -> str:
    """`1.5E3` as `1500`, by its digits. Any other text stays as it is."""
    found = _EXPONENT.fullmatch(number)
    return format(Decimal(number), "f") if found and abs(int(found[1])) <= _MAX_EXPONENT else number


class Cursor:
    """A place in text that comes in pieces. What lies before it is let go."""

    def __init__(self, pieces: Iterator[str], line: int = 1) -> None:
        self._pieces = pieces
        self.text, self.at, self.line = "", 0, line

    @property
    def ahead(self) -> int:
        return len(self.text) - self.at

    def advance(self, to: int) -> None:
        self.line += line_feeds(self.text[self.at : to])
        self.at = to

    def fill(self, wanted: int) -> bool:
        """Reads on until `wanted` characters lie ahead, and says whether any came."""
        missing, more = wanted - self.ahead, []
        while missing > 0 and (piece := next(self._pieces, "")):
            more.append(piece)
            missing -= len(piece)
        if more:
            self.text, self.at = "".join([self.text[self.at :], *more]), 0
        return bool(more)

    def grow(self) -> bool:
        """Doubles what lies ahead, so that trying a long value again and again stays linear."""
        return self.fill(2 * self.ahead + 1)

    def skip(self, run: re.Pattern[str]) -> str:
        """Moves past a run of characters, and gives the next one, or nothing at the end."""
        while True:
            if found := run.match(self.text, self.at):
                self.advance(found.end())
            if self.ahead or not self.fill(1):
                return self.text[self.at : self.at + 1]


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
    # Of those at one place, a group comes before what is inside it.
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


def local_name(tag: str) -> str:
    return tag.rpartition("}")[2]


def outermost_first(sections: Iterable[Section]) -> list[Section]:
    return sorted(sections, key=lambda each: (len(each.groups), not each.is_group))


def _letters(name: str) -> str:
    return (name[:1] + name[1:].replace("_", "").replace("-", "")).replace(" ", "").casefold()


def _are_alike(one: str, other: str) -> bool:
    """Another first letter makes another word, as with `Strd` and `Ustrd`."""
    one, other = (_letters(name.lstrip("@")) for name in (one, other))
    return one[:1] == other[:1] and SequenceMatcher(None, one, other).ratio() >= 0.85


def _is_within(inner: Steps, outer: Steps) -> bool:
    return inner[: len(outer)] == outer


MAX_ROWS = 50_000  # Tiny records cost more in memory than their size in the file suggests.
_MAX_CELLS = 1_000_000  # And a field costs as much where a record leaves it out.
NAMES_IN_A_NOTICE = 20
_MAX_MEMBERS = 200

Columns = dict[str, list[str | None]]
Tabulate = Callable[[list[Any]], Columns]  # From a reader's own form of rows to their text.


@dataclass
class _Pending:
    tabulate: Tabulate
    groups: dict[str, list[int | None]]
    items: list[Any] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    empty: list[int] = field(default_factory=list)  # The rows that stand for empty groups.

    def slices(self, size: int) -> Iterator["_Pending"]:
        """A reader may add many rows at once. Each has the same number of items."""
        if len(self.lines) <= size:
            yield self
            return
        stride = len(self.items) // len(self.lines)
        for start in range(0, len(self.lines), size):
            rows = slice(start, start + size)
            groups = {name: ordinals[rows] for name, ordinals in self.groups.items()}
            items = self.items[start * stride : (start + size) * stride]
            empty = [row - start for row in self.empty if start <= row < start + size]
            yield _Pending(self.tabulate, groups, items, self.lines[rows], empty)


class RowBuffer:
    """Rows are filed under their section's name, and records under None."""

    def __init__(
        self,
        sections: Sequence[Section],
        tabulate: Mapping[str | None, Tabulate],
        width: int,
        limits: Limits,
        blank: Sequence[Any],
    ) -> None:
        """`blank` has the items of a record without values."""
        self._limits, self._blank = limits, blank
        self._unfilled: dict[str, int] = {}  # The line of each open group that needs a record yet.
        self._ordinals = {section.name: count() for section in sections if section.is_group}
        self._pending = {None: _Pending(tabulate[None], {name: [] for name in self._ordinals})} | {
            section.name: _Pending(tabulate[section.name], {name: [] for name in section.groups})
            for section in sections
        }
        self._max_rows = min(MAX_ROWS, max(1, _MAX_CELLS // max(1, width)))
        self._bytes = self._rows = 0
        self.open_groups: dict[str, int] = {}
        self.has_empty_groups = False  # That were given a record.
        self.valued: set[str] = set()  # The fields that have a value in some record.

    @classmethod
    def of_cells(
        cls, sections: Sequence[Section], fields: Mapping[str | None, Iterable[str]], limits: Limits
    ) -> "RowBuffer":
        """For rows that have the text of each field, and then `BROKEN`."""
        slots = {
            section: {name: slot for slot, name in enumerate([*names, BROKEN])}
            for section, names in fields.items()
        }
        tabulate = {section: by_position(own, len(own)) for section, own in slots.items()}
        width = len(slots[None])
        return cls(sections, tabulate, width - 1, limits, [None] * width)

    def open(self, section: Section, line: int) -> None:
        if section.is_group:
            self.open_groups[section.name] = next(self._ordinals[section.name])
        if section.keep_empty:
            self._unfilled[section.name] = line

    def leave(self, section: Section) -> None:
        """Inner groups are left first, so that the record of one serves those around it."""
        if (line := self._unfilled.get(section.name)) is not None:
            self._pending[None].empty.append(len(self._pending[None].lines))
            self.add(self._blank, (line,), 0)
            self.has_empty_groups = True
        self.open_groups.pop(section.name, None)

    def close(self, section: Section, items: Sequence[Any], line: int, size: int) -> None:
        self.add(items, (line,), size, section.name)
        self.leave(section)

    def add(
        self, items: Sequence[Any], lines: Sequence[int], size: int, section: str | None = None
    ) -> None:
        """One row for each of `lines`, which together take `size` bytes of the file."""
        pending = self._pending[section]
        pending.items += items
        pending.lines += lines
        for group, ordinals in pending.groups.items():
            ordinals += [self.open_groups.get(group)] * len(lines)
        if self._unfilled and lines and section is None:
            self._unfilled.clear()
        self._bytes += size
        self._rows += len(lines)

    def frames(self, steps: Iterable[None]) -> Iterator[Cells]:
        """Runs a reader, which yields wherever its rows may be taken away."""
        try:
            for _ in steps:
                if self._bytes >= BLOCK_BYTES or self._rows >= self._max_rows:
                    yield from self._drain()
        except Unreadable:
            yield from self._drain()
            raise
        yield from self._drain()

    def _drain(self) -> Iterator[Cells]:
        for section, pending in self._pending.items():
            if pending.lines:
                self._pending[section] = _Pending(pending.tabulate, {g: [] for g in pending.groups})
                for part in pending.slices(2 * self._max_rows):
                    yield Cells(self._frame(section, part), section)
        self._bytes = self._rows = 0

    def _frame(self, section: str | None, pending: _Pending) -> pl.DataFrame:
        columns = pending.tabulate(pending.items)
        if not any(columns[BROKEN]):
            del columns[BROKEN]
        elif section:
            line, why = next(
                pair for pair in zip(pending.lines, columns[BROKEN], strict=True) if pair[1]
            )
            raise malformed(f"The section '{section}' cannot be read. {why}", line)
        nothing, texts = pl.Series(dtype=pl.String).clear(len(pending.lines)), []
        for name, cells in columns.items():
            # Most columns are empty where the type is wide and sparse.
            if cells[0] is None and cells.count(None) == len(cells):
                texts.append(nothing.alias(name))
                continue
            texts.append(column := pl.Series(name, cells, pl.String))
            if name != BROKEN:
                check_cell_sizes(column, pending.lines, self._limits, f"The size of '{name}'")
            if section is None:
                self.valued.add(name)
        numbers = {LINE: pending.lines} | {group_column(g): o for g, o in pending.groups.items()}
        others = [pl.Series(name, cells, pl.Int64) for name, cells in numbers.items()]
        if pending.empty:
            others.append(
                pl.Series(EMPTY, [False] * len(pending.lines)).scatter(pending.empty, True)
            )
        return pl.DataFrame(texts + others)


def by_position(slots: Mapping[str, int], width: int) -> Tabulate:
    """For rows of `width` cells each, laid end to end in one list."""
    return lambda cells: {name: cells[slot::width] for name, slot in slots.items()}


class Ignored:
    """The first few names that a document has and its source does not declare."""

    def __init__(self) -> None:
        self.names: dict[str, None] = {}
        self._members: dict[tuple[Place, str], None] = {}

    def add(self, name: str) -> None:
        if len(self.names) <= NAMES_IN_A_NOTICE:
            self.names[name[:100]] = None

    def __str__(self) -> str:
        listed = ", ".join(map(repr, list(self.names)[:NAMES_IN_A_NOTICE]))
        return listed + (" and others" if len(self.names) > NAMES_IN_A_NOTICE else "")

    def add_member(self, name: str, place: Place, path: str = "") -> None:
        """A name inside a record, at a place where it may be the misspelling of another."""
        self.add(path + name)
        if len(self._members) < _MAX_MEMBERS:
            self._members[place, name[:100]] = None

    @property
    def has_misspelling(self) -> bool:
        return any(place.resembling(name, set()) for place, name in self._members)

    def review(self, valued: Set[str]) -> Iterator[Notice]:
        """Refuses a document that lacks a field throughout, and has a name much like it."""
        if self.names:
            yield Notice(f"Not declared, and so ignored: {self}.")
        for place, name in self._members:
            if declared := place.resembling(name, valued):
                message = (
                    f"No record has a value for {declared!r}, and the undeclared {name!r} is much "
                    "like it. Correct the file, set the field's `path`, or declare both."
                )
                raise Unreadable("BAD_HEADER", message)
