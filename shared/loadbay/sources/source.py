"""A pipeline's source and its codec, compiled: the records, and a reader for each format."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from loadbay.diagnostics.config import Config, Yaml, read_yaml
from loadbay.diagnostics.findings import Findings, Position
from loadbay.formats.reader import RECORD_TYPE, Reader, Section, Shape, Spec, text_record
from loadbay.formats.registry import FORMATS
from loadbay.schema.checks import CellReader
from loadbay.schema.types import RecordType
from loadbay.sources.checking import RecordChecker
from loadbay.sources.settings import (
    FULL_MANIFEST,
    Declared,
    EnvelopeCompiler,
    Manifest,
    Reading,
    SourceConfig,
    declare_inline,
)

if TYPE_CHECKING:
    from loadbay.schema.xsd.files import Schema

MANIFEST = "codec-manifest.yaml"


@dataclass(frozen=True)
class Codec:
    manifest: Manifest
    node: Yaml
    schema: "Schema | None" = None  # A bare codec has none.

    @property
    def formats(self) -> tuple[str, ...]:
        return self.manifest.formats

    def record_type(
        self,
        findings: Findings,
        name: str | None = None,
        at: Position | None = None,
        xml_path: str = "",
    ) -> RecordType | None:
        """Asked for only where it is needed: an XSD for whole documents may have no flat type.

        `name`, which is written `at`, goes before the manifest's `element`.
        """
        if self.schema is None:
            return None
        steps = [step.rpartition(":")[2] for step in xml_path.removeprefix("/").split("/")]
        at = at or self.node["element"].position
        return self.schema.record_type(name or self.manifest.element, at, findings, steps)


def load_codec(root: Path, folder: str, findings: Findings) -> Codec | None:
    """Reads the manifest and the XSD in `folder`, a path relative to the package's root."""
    # Slow to import, and many packages have no XSD.
    from loadbay.schema.xsd.files import load_schema

    node = read_yaml(root, (Path(folder) / MANIFEST).as_posix(), findings)
    manifest = node.parse(FULL_MANIFEST, findings) if node else None
    schema = load_schema(root, folder, findings)
    if node is None or manifest is None or schema is None:
        return None
    for name in FORMATS:
        if node[name].value is not None and name not in manifest.formats:
            message = f"The block '{name}' has no effect, as `formats` does not list it."
            findings.add("E250", node[name].key_position, message)
    return Codec(manifest, node, schema)


def bare_codec(format_name: str) -> Codec | None:
    """A format with no schema, which gives untyped text. None if there is no such format."""
    if format_name not in FORMATS:
        return None
    nowhere = Position("channels.yaml")
    manifest = Manifest.model_validate({"formats": [format_name]})
    return Codec(manifest, Yaml.of(None, nowhere))


@dataclass(frozen=True)
class Decoder:
    """Everything that takes one format of one source from bytes to typed values."""

    reader: Reader
    shape: Shape
    records: RecordChecker
    sections: Mapping[str, CellReader]


@dataclass(frozen=True)
class Source:
    name: str
    config: SourceConfig
    record: RecordType | None  # None without a schema, until `with_columns` names the fields.
    sections: tuple[Section, ...]
    encoding: str | None
    decoders: Mapping[str, Decoder]
    _compiler: "_Compiler" = field(repr=False)

    @property
    def formats(self) -> tuple[str, ...]:
        """Those that it declares. `decoders` also has those that can stand in for them."""
        return self._compiler.formats

    def options(self, format_name: str) -> Config | None:
        """Those of one of its `formats`, as its reader got them."""
        written = self._compiler.options(format_name)
        return written.parse(FORMATS[format_name].reader_type.model_for(written), Findings())

    def with_columns(self, names: Iterable[str], findings: Findings | None = None) -> "Source":
        """Gives a source without a schema the fields that its pipeline reads, as optional text."""
        compiler = replace(self._compiler, findings=findings or Findings())
        return compiler.source(compiler.as_text(names)) or self


def compile_source(
    name: str, config: Yaml, codec: Codec | None, findings: Findings
) -> Source | None:
    """`config` is the source's `config:` block, and `codec` is that of its channel."""
    if (settings := config.parse(SourceConfig, findings)) is None:
        return None
    formats = (settings.type,) if settings.type else codec.formats if codec else ()
    if not formats:
        message = f"The source '{name}' needs a `type`, or a channel whose codec lists `formats`."
        findings.add("E250", config.key_position, message)
        return None
    inherited = codec.manifest if codec else Reading()
    envelope = EnvelopeCompiler(formats, settings.over(inherited), findings)
    sections = envelope.compile(config["envelope"])
    compiler = _Compiler(
        name, config, settings, codec, formats, inherited, sections or [], findings
    )
    declared = compiler.declare()
    if declared is None or sections is None:
        return None
    source = compiler.source(declared)
    has_fields = source and source.record and source.record.by_name.keys() - {RECORD_TYPE}
    return source if source is None or has_fields else replace(source, record=None)


@dataclass(frozen=True)
class _Compiler:
    name: str
    node: Yaml
    config: SourceConfig
    codec: Codec | None
    formats: tuple[str, ...]
    inherited: Reading
    sections: list[Section]
    findings: Findings

    def declare(self) -> Declared | None:
        """The record type, from `schema:`, else the codec's XSD. Else the format may have one."""
        if self.config.schema_:
            declared = declare_inline(self.name, self.node["schema"], self.findings)
        elif self.codec and self.codec.schema:
            path = self.options("xml")["record_path"].value if "xml" in self.formats else None
            record = self.codec.record_type(self.findings, xml_path=str(path or ""))
            manifest, node = self.codec.manifest, self.codec.node
            declared = (
                Declared(record).with_settings(manifest, node, self.findings) if record else None
            )
        else:
            return self.as_text(())
        return declared and declared.with_settings(self.config, self.node, self.findings)

    def as_text(self, names: Iterable[str]) -> Declared:
        return Declared(text_record(self.name, names), (self.config.fields,))

    def source(self, declared: Declared) -> Source | None:
        found = {name: self._decoder(name, declared) for name in self.formats}
        decoders = {name: decoder for name, decoder in found.items() if decoder is not None}
        if len(decoders) < len(found):
            return None
        records = {decoder.shape.type for decoder in decoders.values()}
        if len(records) > 1:
            message = f"The formats of '{self.name}' must all have the same `records`, or none."
            self.findings.add("E250", self.node.key_position, message)
            return None
        for own in list(decoders.values()):
            for name, reader in own.reader.stand_ins().items():
                decoders.setdefault(name, replace(own, reader=reader))
        sections = tuple(self.sections)
        encoding = self.config.encoding or self.inherited.encoding
        record = _record_of(records.pop(), sections)
        return Source(self.name, self.config, record, sections, encoding, decoders, self)

    def options(self, format_name: str) -> Yaml:
        own = self.node["options"]
        is_inherited = own.value is None and self.codec and format_name in self.codec.formats
        return self.codec.node[format_name] if self.codec and is_inherited else own

    def _decoder(self, format_name: str, declared: Declared) -> Decoder | None:
        xsd = self.codec.schema if self.codec else None
        spelling, base = FORMATS[format_name].spelling, self.config.over(self.inherited)
        options, shape = self.options(format_name), declared.shape(spelling, base)
        reader = FORMATS[format_name].compile_reader(
            Spec(options, shape, self.sections, self.findings, xsd)
        )
        if reader is None:
            return None
        shape = replace(declared, type=reader.record or declared.type).shape(spelling, base)
        if len(set(shape.columns.values())) < len(shape.columns):
            message = f"Two fields of '{self.name}' have the same `column`."
            self.findings.add("E251", self.node.key_position, message)
        has_controls = bool(self.config.controls) or any(each.controls for each in self.sections)
        records = RecordChecker(shape, reader.record_types, spelling, has_controls)
        sections = {
            section.name: CellReader(section.shape.type, section.shape.conventions, spelling)
            for section in self.sections
        }
        return Decoder(reader, shape, records, sections)


def _record_of(declared: RecordType, sections: Sequence[Section]) -> RecordType:
    """The type that the pipeline sees. The record of an empty group may lack a required field."""
    if not any(section.keep_empty for section in sections):
        return declared
    return replace(declared, fields=tuple(replace(own, optional=True) for own in declared.fields))
