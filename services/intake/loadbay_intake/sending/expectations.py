"""What a channel expects of a file. It names no table or secret, so its sender may see it."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from loadbay.formats import fixed_width
from loadbay.formats.csv import reader as csv
from loadbay.formats.lines import SheetOptions
from loadbay.formats.registry import FORMATS
from loadbay.packages.compile import Channel
from loadbay.pipeline.plan import scope_of
from loadbay.schema.types import Dependency
from loadbay.sources.edits import DOC
from loadbay.sources.source import Source
from loadbay_intake.sending.columns import Column, columns_of

TEMPLATE_FORMATS = ("xlsx", "csv")


@dataclass(frozen=True)
class Table:
    """How the rows of a source lie in a CSV file or a sheet."""

    columns: list[Column | None]  # In their places. None is a column that is not read.
    options: SheetOptions
    delimiter: str = ","
    has_header: bool = True


def record_columns(source: Source) -> dict[str, Column]:
    return columns_of(source.decoders[source.formats[0]].shape)


def envelope_columns(source: Source, with_groups: bool = True) -> dict[str, Column]:
    """By their names in issues and edits."""
    return {
        f"{DOC}{section.name}.{name}": column
        for section in source.sections
        if with_groups or not section.groups
        for name, column in columns_of(section.shape).items()
    }


def table_of(source: Source) -> Table | None:
    """None unless it takes one plain table."""
    name = next((each for each in ("csv", "xlsx") if each in source.formats), None)
    if not name or not isinstance(options := source.options(name), SheetOptions):
        return None
    if not (shape := source.decoders[name].shape).type.fields:
        return None
    as_csv = options if isinstance(options, csv.OneType) else csv.OneType()
    places: dict[int, Column] = {}
    at = -1
    for field, column in columns_of(shape).items():
        at += 1
        while as_csv.header and (at in places or at in shape.columns.values()):
            at += 1
        places[at := shape.columns.get(field, at)] = column
    columns = [places.get(at) for at in range(max(places) + 1)]
    return Table(columns, options, as_csv.delimiter, as_csv.header)


def templates_of(source: Source) -> list[str]:
    """Without headings, a template would be an empty file."""
    table = table_of(source)
    return [it for it in TEMPLATE_FORMATS if table and table.has_header and it in source.decoders]


def describe_channel(channel: Channel) -> dict[str, Any]:
    plan = channel.plan
    expect = channel.config.expect
    return {
        "sources": [_describe_source(source, channel) for source in plan.sources],
        "removesRows": any(sink.options.allows.removes_rows for sink in plan.sinks.values()),
        "encrypted": channel.config.pgp is not None,
        "due": expect and next(expect.windows(datetime.now(UTC)))[1],
    }


def _describe_source(source: Source, channel: Channel) -> dict[str, Any]:
    columns, table, positions = record_columns(source), table_of(source), _positions(source)
    dependencies = source.record.dependencies if source.record else ()
    return {
        "name": source.name,
        "optional": source.config.optional,
        "fileNames": [
            each.removeprefix("./").rpartition("/")[2]
            for each in (source.config.glob, *source.config.paths)
            if each
        ],
        "formats": [{"name": name, "suffixes": FORMATS[name].suffixes} for name in source.decoders],
        "encoding": source.encoding,
        "table": table
        and {
            "header": table.has_header,
            "delimiter": table.delimiter,
            "skipFirst": table.options.skip_first,
            "skipLast": table.options.skip_last or 0,
            "sheet": table.options.sheet,
            "order": [column and column.field.name for column in table.columns],
        },
        "templates": templates_of(source),
        "rejects": scope_of(source, channel.plan.scope).value,
        "columns": [it.describe() | {"position": positions.get(at)} for at, it in columns.items()],
        "envelope": [it.describe() | {"name": at} for at, it in envelope_columns(source).items()],
        "rules": list(dict.fromkeys(_in_words(each, columns) for each in dependencies)),
        "controls": [check.text for check in channel.plan.controls.get(source.name, ())],
    }


def _positions(source: Source) -> dict[str, dict[str, int]]:
    """Of the columns in a fixed-width file that has one type of record."""
    options = source.options("fixed-width") if "fixed-width" in source.formats else None
    if not isinstance(options, fixed_width.OneType):
        return {}
    places = fixed_width.LineLayout(options.fields, options.unit).places
    return {field: {"start": start + 1, "width": width} for field, (start, width) in places.items()}


def _in_words(dependency: Dependency, columns: dict[str, Column]) -> str:
    given, others = (
        " or ".join(columns[name].heading for name in names)
        for names in (dependency.beside, dependency.others)
    )
    if dependency.excludes:
        return f"Fill in {given}, or else {others}, but not both."
    return f"Fill in {others}" + (f" wherever {given} is filled in." if given else " on every row.")
