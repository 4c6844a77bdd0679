"""The verdict that an upload would get, from the functions that the services call."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from uuid import UUID

import polars as pl

from loadbay.diagnostics.config import Yaml
from loadbay.diagnostics.findings import Findings
from loadbay.formats.events import Event, File, Records
from loadbay.limits import Limits
from loadbay.packages.channels import ChannelConfig
from loadbay.packages.compile import Channel
from loadbay.pipeline.compiler import compile_plan
from loadbay.pipeline.execute.judge import BatchFacts, judge
from loadbay.pipeline.execute.verdict import Verdict
from loadbay.pipeline.graph import Graph, Name
from loadbay.pipeline.nodes.sink import SendNode
from loadbay.pipeline.nodes.source import SourceNode
from loadbay.pipeline.spool import Spool
from loadbay.sources.source import load_codec
from loadbay.store.lookup_definition import LookUp

_CHUNK_ROWS = 25_000  # Of entries. No ledger ever sees where they are cut here.


@contextmanager
def verdict_on(
    channel: Channel,
    files: Iterable[File],
    watch: Callable[[pl.DataFrame], object] | None = None,
    *,
    batch_id: str | None = None,
    keep_entries: bool = False,
    look_up: LookUp | None = None,
) -> Iterator[Verdict]:
    """`watch` is shown the records that decode without a fault. Lookups need `look_up` to run."""
    plan, limits = channel.plan if look_up else channel.plan.without_lookups(), Limits()
    # An id starts with the time, as any does.
    batch_id = batch_id or str(UUID(int=time.time_ns() // 1_000_000 << 80))
    facts = BatchFacts(batch_id, channel.name, _CHUNK_ROWS)
    events = _watched(channel.decode(files, limits, is_trial=True), watch)
    with Spool() as spool:
        yield judge(plan, facts, events, spool, limits, keep_entries, look_up)


def codec_channel(folder: Path) -> Channel:
    """A channel whose pipeline only decodes, to try a codec by itself. Raises `Refused`."""
    folder, findings = folder.resolve(), Findings()
    # Inside a package, its XSDs may import those of the other codecs.
    root = folder.parent.parent if folder.parent.name == "schemas" else folder
    codec = load_codec(root, folder.relative_to(root).as_posix(), findings)
    findings.raise_if_any()
    assert codec is not None
    if not codec.formats:
        usual = {"formats": ("csv", "json", "jsonl")}
        codec = replace(codec, manifest=codec.manifest.model_copy(update=usual))
    at = codec.node.position
    source = SourceNode(Name("records", at), (), Yaml.of(None, at))
    end = SendNode(Name("end", at), (source.name,), key=(), topic="")
    plan = compile_plan(Graph(source.name, (), (source, end)), codec, {}, findings)
    findings.raise_if_any()
    assert plan is not None
    return Channel(ChannelConfig(name="codec"), plan, {})


def _watched(
    events: Iterator[Event], watch: Callable[[pl.DataFrame], object] | None
) -> Iterator[Event]:
    for event in events:
        if watch and isinstance(event, Records):
            watch(event.valid)
        yield event
