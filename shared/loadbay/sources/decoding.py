"""Takes the files of a batch to events: documents of typed, checked records."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain
from typing import NoReturn

from loadbay.formats.events import DocumentEnd, DocumentFault, DocumentStart, Event, File
from loadbay.formats.lines import is_encoding
from loadbay.formats.reader import Cells, Notice, Unreadable
from loadbay.formats.registry import FORMATS
from loadbay.formats.unpacking import Unpacker, is_empty
from loadbay.limits import Limits
from loadbay.schema.columns import pack_row
from loadbay.schema.rows import size_of
from loadbay.sources import dead_letters
from loadbay.sources.checking import Chunker, EnvelopeChecker
from loadbay.sources.edits import DocumentEdits, Edits
from loadbay.sources.matching import find_format, find_source
from loadbay.sources.source import Decoder, Source
from loadbay.sources.totals import Totals
from loadbay.threads import one_ahead

UNNAMED = "upload"
_ONLY_TO_A_CHANNEL = (
    "Dead letters are edits to a stored upload, so send them to its channel, and by themselves. "
    "`loadbay upload --preview` shows what they would change."
)

TakeLetters = Callable[[Iterator[File]], NoReturn]


@dataclass(frozen=True)
class _Document:
    start: DocumentStart
    source: Source
    decoder: Decoder
    content: Iterator[Cells | Notice]
    totals: Totals | None = None


@dataclass(frozen=True)
class _Refused:
    start: DocumentStart
    reason: Unreadable


def decode(
    sources: Sequence[Source],
    files: Iterable[File],
    limits: Limits,
    keep_text: bool,
    edits: Edits | None = None,
    take_letters: TakeLetters | None = None,
    ignores: Callable[[str], bool] | None = None,
) -> Generator[Event, None, None]:
    """Events come as the bytes do, and the same files always give the same events.

    `take_letters` is given an upload that starts with a CSV of dead letters, and must raise.
    A large file is read in a second thread, which ends when the events do, or are closed.
    """
    unpacked = _unpacked(files, Unpacker(limits, ignores))
    for ordinal, document in enumerate(_documents(sources, unpacked, limits, take_letters)):
        own = edits.of(ordinal) if edits else None
        yield document.start
        if isinstance(document, _Refused):
            yield DocumentEnd((_fault(document.reason),))
        else:
            with closing(one_ahead(document.content, _size)) as content:
                yield from _read(replace(document, content=content), ordinal, keep_text, own)


def _size(found: Cells | Notice) -> int:
    return size_of(found.frame) if isinstance(found, Cells) else 0


def _documents(
    sources: Sequence[Source],
    documents: Iterator[tuple[File, Unreadable | None]],
    limits: Limits,
    take_letters: TakeLetters | None,
) -> Iterator[_Document | _Refused]:
    for ordinal, (file, fault) in enumerate(documents):
        if fault:
            yield _Refused(_start(file), fault)
        elif not dead_letters.is_dead_letters(file):
            yield _open(sources, file, limits)
        elif ordinal or not take_letters:
            yield _Refused(_start(file), dead_letters.refused(_ONLY_TO_A_CHANNEL))
        else:
            try:
                take_letters(_only_letters(chain([(file, None)], documents)))
            except Unreadable as refusal:
                yield _Refused(_start(file), refusal)
                return


def _unpacked(
    files: Iterable[File], unpacker: Unpacker
) -> Iterator[tuple[File, Unreadable | None]]:
    for file, fault in chain.from_iterable(map(unpacker.documents, files)):
        if not fault and file.charset and not is_encoding(file.charset):
            message = f"The charset '{file.charset[:100]}' is not known."
            fault = Unreadable("INVALID_ENCODING", message)
        yield file, fault


def _only_letters(documents: Iterable[tuple[File, Unreadable | None]]) -> Iterator[File]:
    for file, fault in documents:
        if fault or not dead_letters.is_dead_letters(file):
            raise fault or dead_letters.refused(_ONLY_TO_A_CHANNEL)
        yield file


def _open(sources: Sequence[Source], file: File, limits: Limits) -> _Document | _Refused:
    source = None
    try:
        source = find_source(sources, file)
        format_name = find_format(source, file)
        if is_empty(file):
            raise Unreadable("EMPTY_DOCUMENT", "The file is empty.")
    except Unreadable as fault:
        return _Refused(_start(file, source), fault)
    decoder = source.decoders[format_name]

    def content() -> Iterator[Cells | Notice]:
        with FORMATS[format_name].opened(file.stream) as stream:
            yield from decoder.reader.read(stream, source.encoding or file.charset, limits)

    totals = Totals(decoder.shape) if decoder.reader.may_have_totals else None
    return _Document(_start(file, source, format_name), source, decoder, content(), totals)


def _read(
    document: _Document, ordinal: int, keep_text: bool, edits: DocumentEdits | None
) -> Iterator[Event]:
    envelope = EnvelopeChecker(document.source.sections, document.decoder.sections)
    records = Chunker(document.decoder.records, pack_row(ordinal), keep_text, document.totals)
    sections = {section.name: section for section in document.source.sections}
    warnings, last_faults = [], []
    absent: tuple[str, ...] = ()
    try:
        for found in document.content:
            if isinstance(found, Notice):
                warnings.append(_storable(found.message))
            elif found.frame.is_empty():
                continue
            elif found.section is not None:
                rows = envelope.check(found.section, found.frame)
                yield edits.section(sections[found.section], rows) if edits else rows
            else:
                absent = found.absent
                yield from (
                    edits.records(records, found)
                    if edits
                    else records.chunks(found.frame, found.origin)
                )
        if edits:
            edits.check_end()
    except Unreadable as fault:
        last_faults.append(_fault(fault))
    warnings += document.totals.warnings() if document.totals else []
    faults = sorted(envelope.faults, key=lambda fault: fault.line or 0) + last_faults
    yield DocumentEnd(tuple(faults), tuple(warnings), absent)


def _start(
    file: File, source: Source | None = None, format_name: str | None = None
) -> DocumentStart:
    name = _storable(file.name or UNNAMED)
    return DocumentStart(name, source.name if source else None, format=format_name)


def _fault(reason: Unreadable) -> DocumentFault:
    return DocumentFault(reason.code, _storable(reason.message), reason.line)


def _storable(text: str) -> str:
    """Names from a file end up in PostgreSQL, which takes neither a NUL nor invalid text."""
    return text.replace("\0", "\N{SYMBOL FOR NULL}").encode(errors="replace").decode()
