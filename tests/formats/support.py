"""Compiles a source from YAML text, and gathers what `decode` makes of some bytes."""

import io
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import dedent

from loadbay.diagnostics.config import read_yaml
from loadbay.diagnostics.findings import Findings
from loadbay.formats.events import DocumentEnd, DocumentStart, File, Records, SectionRows
from loadbay.limits import Limits
from loadbay.schema.columns import LINE, ROW
from loadbay.schema.faults import worded
from loadbay.sources.decoding import decode
from loadbay.sources.source import compile_source, load_codec

EXAMPLES = Path(__file__).parents[2] / "examples"
SAMPLES = EXAMPLES / "call-log" / "sample"
LIMITS = Limits()


def compile_text(text, findings, name="things", codec=None):
    with TemporaryDirectory() as folder:
        (Path(folder) / "source.yaml").write_text(dedent(text).lstrip("\n"), encoding="utf-8")
        config = read_yaml(Path(folder), "source.yaml", findings)
    return compile_source(name, config, codec, findings)


@cache
def source(text, name="things"):
    findings = Findings()
    compiled = compile_text(text, findings, name)
    findings.raise_if_any()
    return compiled


@cache
def calls(text=""):
    findings = Findings()
    codec = load_codec(EXAMPLES / "call-log", "schemas/cdr", findings)
    compiled = compile_text(text, findings, "calls", codec)
    findings.raise_if_any()
    return compiled


@dataclass
class Document:
    name: str
    source: str | None
    rows: list = field(default_factory=list)  # The valid records, without `ROW`.
    lines: list = field(default_factory=list)  # Of every record.
    arrived: list = field(default_factory=list)
    issues: list = field(default_factory=list)  # Line, field, code, message.
    sections: dict = field(default_factory=dict)
    faults: list = field(default_factory=list)  # Line, code, message.
    warnings: tuple = ()

    def add(self, event):
        if isinstance(event, Records):
            lines = dict(event.arrived.select(ROW, LINE).rows())
            self.rows += event.valid.drop(ROW).rows()
            self.lines += lines.values()
            self.arrived += event.arrived.drop(ROW, LINE).rows()
            self.issues += [
                (lines[row], name, *why) for row, name, _, *why in worded(event.faults).rows()
            ]
        elif isinstance(event, SectionRows):
            self.sections.setdefault(event.section, []).extend(event.rows.drop(LINE).rows())
        elif isinstance(event, DocumentEnd):
            self.faults = [(fault.line, fault.code, fault.message) for fault in event.faults]
            self.warnings = event.warnings


def file(data, name=None, **facts):
    return File(io.BytesIO(data.encode() if isinstance(data, str) else data), name, **facts)


def read_all(sources, files, limits=LIMITS):
    documents = []
    for event in decode(sources, files, limits, keep_text=True):
        if isinstance(event, DocumentStart):
            documents.append(Document(event.name, event.source))
        documents[-1].add(event)
    return documents


def read(compiled, data, limits=LIMITS, **facts):
    (document,) = read_all([compiled], [file(data, **facts)], limits)
    return document
