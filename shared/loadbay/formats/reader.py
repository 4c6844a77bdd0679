"""What a format's reader is asked to find, and the untyped text that it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, BinaryIO

import polars as pl

from loadbay.diagnostics.config import Config, Yaml
from loadbay.diagnostics.findings import Findings, Position
from loadbay.errors import BadInput
from loadbay.limits import Limits
from loadbay.schema.conventions import Conventions
from loadbay.schema.types import Field, Kind, RecordType, ValueType

if TYPE_CHECKING:
    from loadbay.schema.xsd.files import Schema

BLOCK_BYTES = 4 << 20  # About this much of a file becomes one chunk of records.

# An optional String column: why the record's shape is wrong, such as a cell too many.
BROKEN = "$broken"
# An optional Boolean column: the record stands for a group that has none, and so has no values.
EMPTY = "$empty"

RECORD_TYPE = "record_type"  # The field that names the type of each record of a multi-record file.


@dataclass(frozen=True)
class Shape:
    """A record type, and where each field is in a file if that is not simply under its name."""

    type: RecordType
    paths: Mapping[str, str] = field(default_factory=dict)
    aliases: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # Other header names.
    conventions: Mapping[str, Conventions] = field(default_factory=dict)
    columns: Mapping[str, int] = field(default_factory=dict)  # Places in a table, from 0.

    def path(self, name: str) -> str:
        return self.paths.get(name, name)


def flaw_column(field: str) -> str:
    """An optional String column: why the field's cell has no sound value, whatever its text."""
    return f"$flaw.{field}"


def text_record(name: str, fields: Iterable[str]) -> RecordType:
    text = (Field(each, ValueType(Kind.STRING), optional=True) for each in dict.fromkeys(fields))
    return RecordType(name, tuple(text))


@dataclass(frozen=True)
class Section:
    """A part of the envelope. A group is a section that repeats and encloses records."""

    name: str
    shape: Shape
    locator: str  # A JSON pointer, an XML path, a record type or a segment's tag.
    position: Position
    is_group: bool = False
    until: str | None = None  # The record type or the segment that closes a group.
    groups: tuple[str, ...] = ()  # Those that enclose it, outermost first, and a group itself.
    controls: tuple[tuple[str, Position], ...] = ()
    keep_empty: bool = False  # An occurrence without records gives one whose fields are null.


@dataclass(frozen=True)
class Origin:
    """Where the records of a workbook are, so that an issue can name its cell."""

    sheet: str
    letters: Mapping[str, str]  # The column of each field that has one.


@dataclass(frozen=True)
class Cells:
    """Records in file order, or occurrences of a section, as text.

    The frame has one String column per field (null where the file has nothing), `LINE`, and
    `group_column` for each group that can enclose it.
    """

    frame: pl.DataFrame
    section: str | None = None
    absent: tuple[str, ...] = ()  # The fields that the document's header has no column for.
    origin: Origin | None = None


@dataclass(frozen=True)
class Notice:
    """Something harmless that the sender should hear of, such as an ignored column."""

    message: str


class Unreadable(BadInput):
    """A fault of the whole document. Its reader stops, after giving the records before it."""

    def __init__(self, code: str, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.code, self.message, self.line = code, message, line

    def in_sheet(self, sheet: str) -> "Unreadable":
        row = f"row {self.line} of " if self.line else ""
        return Unreadable(self.code, f"{self.message} See {row}the sheet '{sheet}'.", self.line)


def malformed(message: str, line: int | None = None) -> Unreadable:
    return Unreadable("MALFORMED", message, line)


# What each limit measures.
_MEASURES = {
    "max_cell_bytes": "A cell's size",
    "max_record_bytes": "A record's size",
    "max_columns": "The number of columns",
    "max_nesting_depth": "The depth of nesting",
    "max_inflated_bytes": "The inflated size",
    "max_files": "The number of files",
}


def past_limit(limits: Limits, name: str, line: int | None = None, what: str = "") -> Unreadable:
    message = f"{what or _MEASURES[name]} is over {limits.describe(name)}."
    return Unreadable("LIMIT_EXCEEDED", message, line)


def check_record_size(size: int, limits: Limits, line: int | None = None) -> None:
    if size > limits.max_record_bytes:
        raise past_limit(limits, "max_record_bytes", line)


def check_cell_sizes(
    cells: pl.Series, lines: Sequence[int] | pl.Series, limits: Limits, what: str = ""
) -> None:
    if cells.estimated_size() > limits.max_cell_bytes:
        for row in (cells.str.len_bytes() > limits.max_cell_bytes).arg_true():
            raise past_limit(limits, "max_cell_bytes", lines[row], what)


@dataclass(frozen=True)
class Spec:
    """What a format's reader is built from. Mistakes in it go to `findings`."""

    options: Yaml
    shape: Shape  # It has no fields where the source has no schema.
    sections: Sequence[Section]
    findings: Findings
    xsd: "Schema | None" = None


class Reader(ABC):
    record: RecordType | None = None  # Set where the format adds fields to those of the shape.
    record_types: Mapping[str, RecordType] = {}  # What each `RECORD_TYPE` must fit.
    may_have_totals = False  # Nothing but its content tells a line of totals from a record.

    @abstractmethod
    def read(
        self, stream: BinaryIO, encoding: str | None, limits: Limits
    ) -> Iterator[Cells | Notice]:
        """Reads one document in bounded memory. The stream seeks only if the format asks."""

    def stand_ins(self) -> Mapping[str, "Reader"]:
        """Readers of the other formats that can hold the same records, by their names."""
        return {}


@dataclass(frozen=True)
class ReaderType:
    """A format's options, and the function that builds its reader from them and a `Spec`."""

    build: Callable[[Any, Spec], Reader | None]
    options: type[Config] = Config
    tagged_options: type[Config] | None = None  # Where they list several types under `records`.
    is_table: bool = False  # It has no sections, unless it has such types.

    def model_for(self, options: Yaml) -> type[Config]:
        is_tagged = options["records"].value is not None
        return self.tagged_options if self.tagged_options and is_tagged else self.options


def refuse_repeats(names: Iterable[Yaml], what: str, findings: Findings) -> None:
    seen = set()
    for name in names:
        if name.value in seen:
            findings.add("E251", name.position, f"The {what} '{name.value}' is declared twice.")
        seen.add(name.value)
