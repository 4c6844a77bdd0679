"""The one list of formats, with what selects each and how its reader is built."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import BinaryIO

from loadbay.formats.events import File
from loadbay.formats.reader import Reader, ReaderType, Spec
from loadbay.schema.checks import Spelling
from loadbay.scratch import ScratchFile


@dataclass(frozen=True)
class Format:
    name: str
    content_types: tuple[str, ...]
    suffixes: tuple[str, ...]
    # Its `ReaderType`, as `module:NAME`. It is named and not imported, so that a package loads
    # only the libraries that its formats need.
    reader: str
    locator: str = "record_type"  # The key that finds a section of the envelope.
    spelling: Spelling = Spelling.TABULAR
    seeks: bool = False  # Its reader gets a whole file that can seek.
    magic: tuple[bytes, ...] = ()  # What such a file starts with, whatever it is called.

    @property
    def reader_type(self) -> ReaderType:
        found: ReaderType = resolve_name(f"{__package__}.{self.reader}")
        return found

    def compile_reader(self, spec: Spec) -> Reader | None:
        kind = self.reader_type
        model = kind.model_for(spec.options)
        for section in spec.sections if kind.is_table and model is kind.options else ():
            message = f"The section '{section.name}' needs record types: list them under `records`."
            spec.findings.add("E254", section.position, message)
        options = spec.options.parse(model, spec.findings)
        return kind.build(options, spec) if options else None

    @contextmanager
    def opened(self, stream: BinaryIO) -> Iterator[BinaryIO]:
        """The stream as the reader needs it."""
        if not self.seeks:
            yield stream
            return
        with ScratchFile() as whole:
            shutil.copyfileobj(stream, whole)
            whole.seek(0)
            yield whole

    def is_type_of(self, file: File) -> bool:
        return file.content_type in self.content_types

    def is_name_of(self, file: File) -> bool:
        return path_parts(file.name or "")[-1].endswith(self.suffixes)


_FORMATS = [
    Format(
        "csv",
        ("text/csv", "application/csv", "text/tab-separated-values"),
        (".csv", ".tsv"),
        "csv.reader:CSV",
    ),
    Format(
        "xlsx",
        (
            "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
            "application/vnd.ms-excel.sheet.macroenabled.12",
            "application/vnd.oasis.opendocument.spreadsheet",
        ),
        (".xlsx", ".xlsm", ".xls", ".ods"),
        "workbook.reader:WORKBOOK",
        seeks=True,
        # Other zips are unpacked first.
        magic=(b"PK\x03\x04", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"),
    ),
    Format(
        "parquet",
        ("application/vnd.apache.parquet", "application/x-parquet", "application/parquet"),
        (".parquet",),
        "parquet.reader:PARQUET",
        seeks=True,
        magic=(b"PAR1\x15",),  # With the first byte of a page, since a heading may be `PAR1`.
    ),
    Format("fixed-width", ("text/plain",), (".txt", ".dat", ".prn"), "fixed_width:FIXED_WIDTH"),
    Format(
        "json",
        ("application/json", "text/json"),
        (".json",),
        "json.reader:JSON",
        "json_pointer",
        Spelling.JSON,
    ),
    Format(
        "jsonl",
        ("application/x-ndjson", "application/ndjson", "application/jsonl"),
        (".jsonl", ".ndjson"),
        "json.reader:JSON_LINES",
        "json_pointer",
        Spelling.JSON,
    ),
    Format(
        "xml",
        ("application/xml", "text/xml"),
        (".xml",),
        "xml.reader:XML",
        "xml_path",
        Spelling.XML,
    ),
    Format("x12", ("application/edi-x12",), (".x12", ".edi"), "edi.reader:X12_READER", "segment"),
    Format(
        "edifact",
        ("application/edifact",),
        (".edifact", ".edi"),
        "edi.reader:EDIFACT_READER",
        "segment",
    ),
    Format("bai2", ("application/x-bai2",), (".bai", ".bai2"), "statements.bai2:BAI2"),
    Format(
        "mt940",
        ("application/x-mt940",),
        (".sta", ".mt940", ".940"),
        "statements.mt940:MT940",
    ),
]
FORMATS = {each.name: each for each in _FORMATS}


def format_by_content(head: bytes) -> str | None:
    return next((each.name for each in _FORMATS if head.startswith(each.magic)), None)


def path_parts(path: str) -> list[str]:
    """In lower case, without the suffix of its compression."""
    return path.lower().removesuffix(".gz").removesuffix(".zst").replace("\\", "/").split("/")
