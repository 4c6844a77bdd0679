"""Runs a case of a package's `tests/` as a load would, and gives what tables and topics get."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from urllib.parse import quote

import polars as pl

from loadbay.authoring.expected import ISSUES, TEXT, BadCase, CaseFile, Result, Row, text_of
from loadbay.batch.validate import verdict_on
from loadbay.diagnostics.config import Config, read_yaml
from loadbay.diagnostics.findings import Findings, closest
from loadbay.formats.events import File
from loadbay.packages.archive import TESTS
from loadbay.packages.compile import Channel, Package
from loadbay.pipeline.execute.verdict import Verdict
from loadbay.pipeline.graph import Names
from loadbay.pipeline.plan import Send
from loadbay.schema.columns import RECORD_BITS, ROW
from loadbay.schema.types import MAX_DIGITS, Kind, ValueType
from loadbay.store.lookup_definition import KEY_INDEX, ColumnUse, LookUp, Lookup
from loadbay.store.options import DELETES, SCOPE
from loadbay.store.stores import Target

_INT = ValueType(Kind.INT)
_ISSUE_COLUMNS = {"document": TEXT, "line": _INT, "row": _INT} | dict.fromkeys(
    ("field", "value", "code", "message"), TEXT
)


def file_of(store: str) -> str:
    """A store's name may hold any character."""
    return f"{quote(store, safe=' ')}.csv" if not store.isidentifier() else f"{store}.csv"


def results_of(channel: Channel, verdict: Verdict) -> dict[str, Result]:
    """By file. Whatever the channel can write has one, with or without rows."""
    issues = list(verdict.issue_rows())
    results = {ISSUES: Result(_ISSUE_COLUMNS, ("document", "line", "row", "field"), issues)}
    stores, topics = defaultdict(list), defaultdict(list)
    for target in channel.targets.values():
        stores[file_of(target.store.name)].append(target)
    for send in channel.plan.sends.values():
        topics[send.topic].append(send)
    for file, targets in stores.items():
        results[f"stores/{file}" if file.lower() == ISSUES else file] = _table(targets, verdict)
        if scoped := [target for target in targets if target.options.scope_from]:
            results[f"scopes/{file}"] = _scope(scoped[0], verdict)
    for topic, sends in topics.items():
        results[f"topics/{topic}.csv"] = _messages(sends, verdict)
    return results


def _table(targets: Sequence[Target], verdict: Verdict) -> Result:
    """The entries of a key act one after the other, as they do in a loader."""
    key, version = targets[0].store.key, targets[0].options.version
    entries = [(row, target) for target in targets for row in _rows(_chunks(verdict, target.sink))]
    entries.sort(key=lambda pair: (_rank(pair[0], [version] if version else []), pair[0][ROW]))
    rows: dict[object, Row] = {}
    for entry, target in entries:
        identity = _rank(entry, key)
        if entry.setdefault(DELETES, False):
            rows[identity] = {name: entry[name] for name in (*key, DELETES)}
        elif identity not in rows or rows[identity][DELETES]:
            rows[identity] = entry
        else:
            rows[identity] |= _changes(entry, target, verdict)
    names = {field: name for target in targets for field, name in target.store.columns.items()}
    columns = {
        names[field.name]: _type_of(field.type.dtype)
        for target in targets
        for field in target.store.record.fields
    }
    if any(target.options.delete_when for target in targets):
        names[DELETES], columns[DELETES] = DELETES, ValueType(Kind.BOOL)
    return Result(columns, targets[0].store.key_columns, _renamed(rows.values(), key, names))


def _changes(entry: Row, target: Target, verdict: Verdict) -> Row:
    """What an entry sets in a row that is there already."""
    document, options = entry[ROW] >> RECORD_BITS, target.options
    lacking = verdict.absent.get(target.sink, {}).get(document, ())
    fixed = {*options.insert_only, *verdict.stand_ins.get(target.sink, {}).get(document, ())}
    kept = entry if options.absent == "keep" else lacking
    return {
        name: value
        for name, value in entry.items()
        if name not in fixed and not (value is None and name in kept)
    }


def _scope(target: Target, verdict: Verdict) -> Result:
    fields, store = target.options.scope, target.store
    rows = {_rank(row, fields): row for row in _rows(_chunks(verdict, target.sink, of_scope=True))}
    names: dict[str, str] = {field: store.columns[field] for field in fields}
    columns = {names[one]: _type_of(store.record.by_name[one].type.dtype) for one in fields}
    return Result(columns, tuple(columns), _renamed(rows.values(), fields, names))


def _messages(sends: Sequence[Send], verdict: Verdict) -> Result:
    chunks = [chunk for send in sends for chunk in _chunks(verdict, send.name)]
    columns = {
        name: _type_of(dtype)
        for chunk in chunks
        for name, dtype in chunk.schema.items()
        if not name.startswith("$")
    }
    return Result(columns, sends[0].key, sorted(_rows(chunks), key=lambda row: row[ROW]))


def _chunks(verdict: Verdict, sink: str, of_scope: bool = False) -> Iterator[pl.DataFrame]:
    chunks = (rows.load() for unit in verdict.units for rows in unit.chunks(sink))
    return (chunk for chunk in chunks if (SCOPE in chunk.columns) == of_scope)


def _rows(chunks: Iterable[pl.DataFrame]) -> Iterator[Row]:
    return (row for chunk in chunks for row in chunk.iter_rows(named=True))


def _rank(row: Row, fields: Iterable[str]) -> tuple[tuple[bool, object], ...]:
    """Null comes first."""
    return tuple((row[name] is not None, row[name]) for name in fields)


def _renamed(rows: Iterable[Row], order: Sequence[str], names: dict[str, str]) -> list[Row]:
    ordered = sorted(rows, key=lambda row: _rank(row, order))
    return [{column: row.get(field) for field, column in names.items()} for row in ordered]


def _type_of(dtype: pl.DataType) -> ValueType:
    """Without a field's bounds, so that a wrong expectation shows as a difference."""
    if isinstance(dtype, pl.Decimal):
        return ValueType(Kind.DECIMAL, whole_digits=MAX_DIGITS - dtype.scale, scale=dtype.scale)
    return next((type for type in map(ValueType, Kind) if type.dtype == dtype), TEXT)


BATCH_ID = "019b76da-a800-7000-8000-000000000000"  # Of a batch received at 2026-01-01T00:00:00Z.

_SETTINGS = "case.yaml"

_Texts = tuple[str | None, ...]
_Index = dict[_Texts, list[_Texts]]  # The rows of a table, by the key that they match.


class CaseConfig(Config):
    description: str = ""
    channel: str | None = None
    files: Names = []  # noqa: RUF012


def find_cases(root: Path) -> dict[str, Path]:
    folders = sorted((root / TESTS).glob("[!._]*/"))
    return {folder.name: folder for folder in folders}


def run_case(root: Path, package: Package, case: Path) -> dict[str, Result]:
    """Raises `BadCase`, or `Failure` where the pipeline lacks a secret."""
    config = _read_config(root, case)
    channel, files = _channel(package, config.channel), _opened(_inputs(root, case, config))
    with verdict_on(
        channel, files, batch_id=BATCH_ID, keep_entries=True, look_up=_look_up_in(case)
    ) as verdict:
        return results_of(channel, verdict)


def _read_config(root: Path, case: Path) -> CaseConfig:
    if not (case / _SETTINGS).exists():
        return CaseConfig()
    findings = Findings()
    node = read_yaml(root, f"{TESTS}/{case.name}/{_SETTINGS}", findings)
    config = node.parse(CaseConfig, findings) if node else None
    if config is None or findings.found:
        raise BadCase("\n".join(map(str, findings.found)))
    return config


def _channel(package: Package, name: str | None) -> Channel:
    """Without its `pgp`, so that a case needs no private key."""
    if (channel := package.channel(name)) is None:
        lack = f"There is no channel '{name}'." if name else "The package has several channels."
        choices = closest(name or "", package.channels) or ", ".join(package.channels)
        raise BadCase(f"{lack} Name one as 'channel' in {_SETTINGS}: {choices}.")
    return replace(channel, config=channel.config.model_copy(update={"pgp": None}))


def _inputs(root: Path, case: Path, config: CaseConfig) -> list[tuple[str, Path]]:
    """Each with its name in the batch. One in a folder keeps its path, as in a zip."""
    for file in config.files:
        if not (root / file).is_file():
            raise BadCase(f"There is no file '{file}'. Those of {_SETTINGS} start at the package.")
    own = {
        path.relative_to(case / "input").as_posix(): path
        for path in (case / "input").rglob("*")
        if not path.is_dir()
    }
    inputs = [(Path(file).name, root / file) for file in config.files]
    inputs += [(name, own[name]) for name in sorted(own) if "/." not in f"/{name}"]
    if not inputs:
        raise BadCase(f"It has no file in input/, and no 'files' in {_SETTINGS}.")
    return inputs


def _opened(inputs: list[tuple[str, Path]]) -> Iterator[File]:
    for name, path in inputs:
        with path.open("rb") as stream:
            yield File(stream, name)


def _look_up_in(case: Path) -> LookUp:
    @cache
    def table_of(file: str, match: tuple[ColumnUse, ...], fields: tuple[ColumnUse, ...]) -> _Index:
        if not (case / file).exists():
            columns = ",".join(dict.fromkeys(use.column for use in (*match, *fields)))
            raise BadCase(f"A lookup needs {file}, with the columns {columns}.")
        sheet, rows = CaseFile.read(case, file), defaultdict(list)
        columns_read = (
            map(text_of, sheet.values(use.column, ValueType(use.field.type.kind)))
            for use in (*match, *fields)
        )
        for row in zip(*columns_read, strict=True):
            rows[row[: len(match)]].append(row[len(match) :])
        return rows

    def look_up(lookup: Lookup, keys: pl.DataFrame) -> pl.DataFrame:
        table = table_of(f"lookups/{file_of(lookup.store_name)}", lookup.match, lookup.fields)
        asked = keys.select(use.column for use in lookup.match).iter_rows()
        found = [
            (index, *row)
            for index, key in enumerate(asked)
            for row in table.get(tuple(map(text_of, key)), [])[:2]
        ]
        names = (use.field.name for use in lookup.fields)
        schema = pl.Schema({KEY_INDEX: pl.UInt32} | dict.fromkeys(names, pl.String))
        return pl.DataFrame(found, schema, orient="row")

    return look_up
