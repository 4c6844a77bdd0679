"""Compiles a source node: its record type, the streams that it gives, and its controls."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from loadbay.diagnostics.findings import Findings, Position
from loadbay.expressions.controls import compile_control
from loadbay.expressions.cxl import parse_expression
from loadbay.expressions.tree import Node, Program, names
from loadbay.formats.codecs import Codec
from loadbay.formats.reader import Section
from loadbay.formats.sources import Source, compile_source
from loadbay.plan import graph as nodes
from loadbay.plan.controls import Check
from loadbay.plan.envelopes import FACTS, SOURCE_ROW, doc_fields
from loadbay.plan.graph import Graph, SourceNode
from loadbay.plan.streams import Stream, texts
from loadbay.records.types import Field, RecordType

Stores = Mapping[str, RecordType | None]
_Written = tuple[str, Node | None, Section | None]  # A control's text, its tree and its group.


def compile_source_node(
    node: SourceNode, graph: Graph, codec: Codec | None, stores: Stores, findings: Findings
) -> tuple[Source, list[Stream], list[Check]] | None:
    name = node.name.text
    if (source := compile_source(name, node.config, codec, findings)) is None:
        return None
    _check_strategy(node, source, graph, findings)
    written = list(_controls(node, source, findings))
    if source.record is None:
        controls = _plain_names(parsed for _, parsed, _ in written)
        replied = sorted(graph.reply.reads) if graph.reply else []
        source = source.with_columns(
            [*_read_from(name, graph, stores), *controls, *replied], findings
        )
    if source.record is None:
        return None
    context = {
        **_constant_in(None, source),
        **doc_fields(source.sections),
        SOURCE_ROW.name: SOURCE_ROW,
    }
    records = Stream(name, source.record, context, frozenset([name]), frozenset([name]))
    groups = [
        Stream(
            f"{name}.{group.name}",
            _optional(group.shape.type),
            _constant_in(group, source),
            records.sources,
        )
        for group in source.sections
        if group.is_group
    ]
    checks = [
        Check(text, control, records, group and group.name)
        for text, parsed, group in written
        if parsed
        and (
            control := compile_control(
                parsed, records.scope, findings, set(_constant_in(group, source))
            )
        )
    ]
    return (source, [records, *groups], checks) if len(checks) == len(written) else None


def _check_strategy(node: SourceNode, source: Source, graph: Graph, findings: Findings) -> None:
    settings = {
        "dlq_granularity": source.config.dlq_granularity == "document",
        "max_rejected": source.config.max_rejected is not None,
    }
    for key, is_set in settings.items():
        if is_set and graph.fail_fast:
            message = (
                f"'{key}: {node.config[key].value}' needs 'error_handling.strategy: continue'. "
                "Under fail_fast one failing record rejects the whole batch."
            )
            findings.add("E430", node.config[key].key_position, message)


def _controls(node: SourceNode, source: Source, findings: Findings) -> Iterator[_Written]:
    """Those of groups come first, since they say more closely where a file is wrong."""
    written: list[tuple[str, Position, Section | None]] = [
        (text, position, group) for group in source.sections for text, position in group.controls
    ]
    written += [(item.value, item.text_position, None) for item in node.config["controls"]]
    for text, position, group in written:
        yield " ".join(text.split()), parse_expression(text, position, findings), group


def _constant_in(group: Section | None, source: Source) -> dict[str, Field]:
    """The `$` fields that have one value throughout a group, or throughout the document."""
    around = set(group.groups if group else ())
    sections = (section for section in source.sections if around.issuperset(section.groups))
    return {**{field.name: field for field in FACTS}, **doc_fields(sections)}


def _optional(record: RecordType) -> RecordType:
    return replace(record, fields=tuple(replace(field, optional=True) for field in record.fields))


def _read_from(name: str, graph: Graph, stores: Stores, seen: Sequence[str] = ()) -> Iterator[str]:
    """The fields that a pipeline reads from a node. They are all that a bare codec knows of."""
    for node in graph.nodes:
        ports = [
            at
            for at, input in enumerate(node.inputs)
            if name in (input.text, input.text.partition(".")[0])
        ]
        if not ports or node.name.text in seen:
            continue
        passes_on = isinstance(node, nodes.RouteNode | nodes.MergeNode)
        match node:
            case nodes.TransformNode(program=program):
                yield from _plain_names([program])
                passes_on = program is not None and not program.emits
            case nodes.AggregateNode(group_by=group_by, program=program):
                yield from (text for text in texts(group_by) if not text.startswith("$"))
                yield from _plain_names([program])
            case nodes.RouteNode(conditions=conditions):
                yield from _plain_names(condition for _, condition in conditions)
            case nodes.CombineNode(qualifiers=qualifiers, where=where, program=program):
                for qualifier, _, field in (
                    text.partition(".") for text in _plain_names([where, program])
                ):
                    if field and qualifier in (qualifiers[port] for port in ports):
                        yield field
            case nodes.SinkNode(store=store, key=key, version=version):
                yield from record.by_name if (record := stores.get(store.text)) else ()
                yield from texts([*key, *filter(None, [version])])
            case nodes.SendNode(key=key):
                yield from texts(key)
        if passes_on:
            yield from _read_from(node.name.text, graph, stores, [*seen, node.name.text])


def _plain_names(trees: Iterable[Node | Program | None]) -> list[str]:
    return [name for tree in trees if tree for name in names(tree) if not name.startswith("$")]
