"""Builds the reader of a file with `records`, and checks its layouts against what reads them."""

from collections.abc import Sequence

from loadbay.diagnostics.config import Yaml
from loadbay.diagnostics.findings import Findings, closest
from loadbay.formats.lines.tabular import check_layout, named_columns, refuse_repeats
from loadbay.formats.multi_record.cutters import (
    CsvCutter,
    CsvRecords,
    Cutter,
    FixedWidthCutter,
    FixedWidthRecords,
)
from loadbay.formats.multi_record.groups import counted_types
from loadbay.formats.multi_record.reader import MultiRecordReader
from loadbay.formats.reader import RECORD_TYPE, Reader, Section, Shape


def compile_csv_reader(
    options: Yaml, shape: Shape, sections: Sequence[Section], findings: Findings
) -> Reader | None:
    if (config := options.parse(CsvRecords, findings)) is None:
        return None
    return _compile(CsvCutter(config), options["records"], shape, sections, findings)


def compile_fixed_width_reader(
    options: Yaml, shape: Shape, sections: Sequence[Section], findings: Findings
) -> Reader | None:
    if (config := options.parse(FixedWidthRecords, findings)) is None:
        return None
    return _compile(FixedWidthCutter(config), options["records"], shape, sections, findings)


def _compile(
    cutter: Cutter, records: Yaml, shape: Shape, sections: Sequence[Section], findings: Findings
) -> Reader | None:
    known = len(findings.found)
    refuse_repeats((record["tag"] for record in records), "tag", findings)
    for record in records:
        refuse_repeats(named_columns(record["fields"]), "column", findings)
    for section in sections:
        _check_section(section, cutter, findings)
    if RECORD_TYPE in shape.type.by_name or any(RECORD_TYPE in each for each in cutter.columns):
        message = f"The field '{RECORD_TYPE}' is added to every record, and cannot be declared."
        findings.add("E251", records.key_position, message)
    if len(findings.found) > known:
        return None
    reader = MultiRecordReader(cutter, shape, sections)
    columns = [name for at in reader.data_variants for name in named_columns(records[at]["fields"])]
    check_layout(shape, columns, records.key_position, findings)
    return reader


def _check_section(section: Section, cutter: Cutter, findings: Findings) -> None:
    columns: dict[str, set[str]] = {}
    for variant, names in zip(cutter.variants, cutter.columns, strict=True):
        if not variant.skip:
            columns.setdefault(variant.name, set()).update(names)
    counted = counted_types([section])
    for type_ in (section.locator, section.until, *counted.values()):
        if type_ is not None and type_ not in columns:
            message = f"The record type '{type_}' is not among `records`."
            findings.add("E254", section.position, message, closest(type_, columns))
    for name in section.shape.type.by_name if section.locator in columns else ():
        column, known = section.shape.paths.get(name, name), columns[section.locator]
        if column not in known and column not in counted:
            message = f"The layout of '{section.locator}' has no column '{column}'."
            findings.add("E253", section.position, message, closest(column, known))
