"""Builds record types from scraps of XSD, and reads cells against them."""

from xml.sax.saxutils import quoteattr

import polars as pl

from loadbay.diagnostics.findings import Findings, Position
from loadbay.schema.checks import CellReader, Spelling
from loadbay.schema.columns import ROW
from loadbay.schema.conventions import Conventions
from loadbay.schema.inline import InlineField, inline_field
from loadbay.schema.types import RecordType
from loadbay.schema.xsd.files import load_schema
from loadbay.schema.xsd.nodes import XS


def xsd(body, attributes=""):
    return f'<xs:schema xmlns:xs="{XS}" {attributes}>\n{body}\n</xs:schema>'


def record(particles, attributes=""):
    content = f"<xs:sequence>{particles}</xs:sequence>{attributes}"
    return f'<xs:element name="r"><xs:complexType>{content}</xs:complexType></xs:element>'


def restriction(base, facets=(), name=None):
    inside = "".join(f"<xs:{facet} value={quoteattr(str(value))}/>" for facet, value in facets)
    named = f' name="{name}"' if name else ""
    derivation = f'<xs:restriction base="{base}">{inside}</xs:restriction>'
    return f"<xs:simpleType{named}>{derivation}</xs:simpleType>"


def load(root, text, name=None, others=None):
    """The record type or None, and the rendered findings."""
    for file, content in {"s/main.xsd": text, **(others or {})}.items():
        (root / file).parent.mkdir(parents=True, exist_ok=True)
        (root / file).write_text(content, encoding="utf-8")
    findings = Findings()
    schema = load_schema(root, "s", findings)
    found = schema and schema.record_type(name, Position("manifest.yaml"), findings)
    return found, [str(finding) for finding in sorted(set(findings.found))]


def field_of(root, simple_type, definitions=""):
    found, findings = load(
        root, xsd(f'<xs:element name="v">{simple_type}</xs:element>{definitions}')
    )
    assert findings == []
    return found.fields[0]


def text_frame(columns):
    frame = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
    return frame.with_columns(pl.int_range(pl.len()).alias(ROW))


def read(field, cells, spelling=Spelling.TABULAR, **conventions):
    """For each cell, its value, or the code of its fault."""
    reader = CellReader(
        RecordType("r", (field,)), {field.name: Conventions(**conventions)}, spelling
    )
    valid, faults = reader.read(text_frame({field.name: cells}))
    assert valid.schema[field.name] == field.type.dtype
    assert len(valid) + len(faults) == len(cells)
    return outcomes(field.name, valid, faults)


def outcomes(name, valid, faults):
    by_row = dict([*valid.select(ROW, name).rows(), *faults.select(ROW, "code").rows()])
    return [by_row[row] for row in range(len(by_row))]


def inline(type, **settings):
    return inline_field(InlineField(name="v", type=type, **settings))
