"""Reads a package's folder into channels that are ready to judge and load files."""

from collections.abc import Generator, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from loadbay.diagnostics.config import Config, read_yaml
from loadbay.diagnostics.findings import Findings, Position, closest
from loadbay.errors import RejectScope
from loadbay.formats.events import Event, File
from loadbay.limits import Limits
from loadbay.packages.channels import ChannelConfig, read_channels
from loadbay.packages.datastores import Datastores
from loadbay.packages.declarations import Codecs, Declarations, Name, read_declarations
from loadbay.pgp.decryption import decrypted
from loadbay.pipeline.compiler import compile_plan
from loadbay.pipeline.graph import Graph
from loadbay.pipeline.nodes.sink import target_of
from loadbay.pipeline.plan import Plan
from loadbay.pipeline.vars import Vars, naming_channel, read_vars
from loadbay.pipeline.yaml import read_pipeline
from loadbay.sources.decoding import TakeLetters, decode
from loadbay.sources.edits import Edits
from loadbay.sources.source import Codec
from loadbay.store.lookup_definition import TableLookup, check_against
from loadbay.store.stores import Database, Store, Target


class _Identity(Config):
    name: Name
    version: Name
    description: str = ""


@dataclass(frozen=True)
class Channel:
    config: ChannelConfig
    plan: Plan
    targets: dict[str, Target]  # By sink.
    lookups: dict[str, TableLookup] = field(default_factory=dict)  # By node.
    graph: Graph | None = None  # What the plan was compiled from.

    @property
    def name(self) -> str:
        return self.config.name

    def decode(
        self,
        files: Iterable[File],
        limits: Limits,
        edits: Edits | None = None,
        take_letters: TakeLetters | None = None,
        is_trial: bool = False,
    ) -> Generator[Event, None, None]:
        """A trial keeps no text for reports."""
        plain = decrypted(files, self.config.pgp, limits, self.config.ignores)
        # Where a field is sensitive, a record's other cells decide whether one may be quoted.
        keeps_text = not is_trial or self.plan.has_sensitive
        sources, ignores = self.plan.sources, self.config.ignores
        return decode(sources, plain, limits, keeps_text, edits, take_letters, ignores)


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    channels: dict[str, Channel]
    stores: dict[str, Store]  # Those that a sink writes.
    expression_secrets: frozenset[str] = frozenset()

    def channel(self, name: str | None) -> Channel | None:
        """A package's only channel needs no name."""
        if name is None and len(self.channels) == 1:
            [name] = self.channels
        return self.channels.get(name or "")

    @property
    def lookups(self) -> list[TableLookup]:
        return [each for channel in self.channels.values() for each in channel.lookups.values()]

    @property
    def databases(self) -> dict[Database, list[str]]:
        """Each with the names of the stores that are written or read there."""
        places = {name: store.database for name, store in self.stores.items()}
        places |= {each.store_name: each.database for each in self.lookups}
        grouped: dict[Database, list[str]] = {}
        for name, database in places.items():
            grouped.setdefault(database, []).append(name)
        return grouped

    @property
    def secret_references(self) -> tuple[str, ...]:
        keys = (
            key for channel in self.channels.values() for key in channel.config.secret_references
        )
        databases = (part for database in self.databases for part in database if part)
        return tuple(sorted({*keys, *databases, *self.expression_secrets}))


def load_package(root: Path) -> Package:
    """Runs every static check, and raises `Refused` with all that they find."""
    findings = Findings()
    identity = _read_identity(root, findings)
    declared = read_declarations(root, "channels", findings)
    configs = read_channels(declared, findings)
    codecs = Codecs(root, findings)
    datastores = Datastores(root, codecs, findings)
    graphs = _read_graphs(root, findings)
    pipelines = _pair_up(declared, graphs, findings)
    vars = {name: read_vars(node["vars"]) for name, node in declared.by_name.items()}
    plans = _compile(pipelines, _channel_codecs(declared, codecs), vars, datastores, findings)
    lookups = {name: datastores.locate(plan) for name, plan in plans.items()}
    stores = datastores.define(filter(None, graphs))
    for plan in plans.values():
        _check_one_database(plan, stores, findings)
    for lookup in (each for own in lookups.values() for each in own.values()):
        if lookup.store_name in stores:
            check_against(stores[lookup.store_name], lookup, findings)
    findings.raise_if_any()
    assert identity is not None
    channels = {
        name: Channel(
            config, plans[name], _targets(plans[name], stores), lookups[name], pipelines[name]
        )
        for name, config in configs.items()
    }
    return Package(identity.name, identity.version, channels, stores, frozenset(findings.secrets))


def _read_identity(root: Path, findings: Findings) -> _Identity | None:
    if (node := read_yaml(root, "package.yaml", findings)) is None:
        return None
    if isinstance(node["version"].value, int | float):
        node.value["version"] = node["version"].as_written  # YAML reads 1.10 as the number 1.1.
    return node.parse(_Identity, findings)


def _read_graphs(root: Path, findings: Findings) -> list[Graph | None]:
    def files(*patterns: str) -> list[str]:
        paths = (path for pattern in patterns for path in root.glob(pattern))
        return sorted(path.relative_to(root).as_posix() for path in paths)

    pipelines = files("pipelines/**/*.yaml", "pipelines/**/*.yml")
    graphs = [read_pipeline(root, file, findings) for file in pipelines]
    if processes := files("bpmn/**/*.bpmn"):
        from loadbay.pipeline.bpmn.process import read_process  # Most packages do without it.

        graphs += [read_process(root, file, findings) for file in processes]
    return graphs


def _pair_up(
    channels: Declarations, graphs: list[Graph | None], findings: Findings
) -> dict[str, Graph]:
    """The pipeline of each channel. A misspelt channel stands for the one that was meant."""
    nodes, pipelines = channels.by_name, dict[str, Graph]()
    claims = [(name, graph) for graph in graphs if graph for name in graph.channels]
    for name, graph in claims:
        if name.text in nodes and (other := pipelines.setdefault(name.text, graph)) is not graph:
            message = f"The channel '{name.text}' already has the pipeline '{other.name.text}'."
            findings.add("E115", name.position, message)
    for name, graph in claims:
        if name.text not in nodes and channels.is_complete:
            meant = closest(name.text, nodes.keys() - pipelines.keys())
            findings.add("E113", name.position, f"There is no channel '{name.text}'.", meant)
            pipelines |= {meant: graph} if meant else {}
    for idle in nodes.keys() - pipelines.keys() if all(graphs) else ():
        findings.add("E114", nodes[idle]["name"].position, f"The channel '{idle}' has no pipeline.")
    if channels.is_complete and not nodes and not claims:
        findings.add("E114", Position("channels.yaml"), "The package has no channel.")
    return pipelines


def _channel_codecs(channels: Declarations, codecs: Codecs) -> dict[str, Codec | None]:
    """None for a channel that names no codec. One whose codec has a mistake is left out."""
    found: dict[str, Codec | None] = {}
    for name, node in channels.by_name.items():
        if node["codec"].value is None:
            found[name] = None
        elif codec := codecs.find(node["codec"], may_be_bare=True):
            found[name] = codec
    return found


def _compile(
    pipelines: dict[str, Graph],
    codecs: dict[str, Codec | None],
    vars: dict[str, Vars],
    datastores: Datastores,
    findings: Findings,
) -> dict[str, Plan]:
    def compile_for(channel: str, graph: Graph) -> Plan | None:
        own = Findings(secrets=findings.secrets)
        plan = compile_plan(graph, codecs[channel], datastores.types_for(graph), own, vars[channel])
        findings.found += [naming_channel(finding, channel) for finding in own.found]
        return plan

    def compile_all() -> dict[str, Plan]:
        plans = {name: compile_for(name, pipelines[name]) for name in pipelines if name in codecs}
        return {name: plan for name, plan in plans.items() if plan is not None}

    plans = compile_all()
    return compile_all() if datastores.take_types_from(plans.values()) else plans


def _check_one_database(plan: Plan, stores: dict[str, Store], findings: Findings) -> None:
    """What is written all or nothing to a store with `commit: batch` needs one transaction."""
    used = [(sink, stores[sink.store]) for sink in plan.sinks.values() if sink.store in stores]
    atomic = next((store for _, store in used if store.commits_whole_batch), None)
    if atomic is None or plan.scope is RejectScope.RECORD:
        return
    for sink, store in used:
        if store.database != atomic.database:
            message = (
                f"The store '{atomic.name}' has 'commit: batch', but the sink '{sink.name}' "
                "writes to another database, and one transaction cannot span both."
            )
            findings.add("E117", sink.position, message)


def _targets(plan: Plan, stores: dict[str, Store]) -> dict[str, Target]:
    return {name: target_of(sink, stores[sink.store]) for name, sink in plan.sinks.items()}
