"""Turns the files of a batch into its documents: inflates them, and opens zips."""

import codecs
import gzip
import io
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any, BinaryIO, cast

from loadbay.compression import zstd
from loadbay.formats.events import File
from loadbay.formats.reader import Unreadable, past_limit
from loadbay.limits import MB, Limits
from loadbay.scratch import ScratchFile

PEEK_BYTES = 1 << 17  # How much of a document `peek` shows: enough for the widest header.

ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # The others inflate without a bound.
_ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
_MAGIC = {"gzip": b"\x1f\x8b", "zstd": b"\x28\xb5\x2f\xfd"}
_DAMAGE = (gzip.BadGzipFile, EOFError, zlib.error, zstd.ZstdError, zipfile.BadZipFile)
_ZIP_DAMAGE = (zipfile.BadZipFile, NotImplementedError, ValueError, OverflowError)

_DIRECTORY_BYTES_PER_FILE = 1_000


class Unpacker:
    """Counts a batch's documents and inflated bytes against the limits."""

    def __init__(self, limits: Limits, ignores: Callable[[str], bool] | None = None) -> None:
        """`ignores` says which files of a zip to pass over, by their paths."""
        self._limits, self._ignores = limits, ignores
        self._files = self._inflated_bytes = 0

    def documents(self, file: File) -> Iterator[tuple[File, Unreadable | None]]:
        """Each document with a stream that can `peek`, or with the reason why it has none."""
        try:
            file = self._inflated(file)
            if _is_zip(file):
                yield from self._unzip(file)
            else:
                self._count_files(1)
                yield file, None
        except Unreadable as fault:
            yield file, fault

    def _inflated(self, file: File) -> File:
        """A compressed file may be compressed again for the transfer, so there are two rounds."""
        stream = stream_of(cast(io.BufferedIOBase, file.stream).readinto)
        declared = (file.content_encoding or "identity").removeprefix("x-")
        if declared != "identity":
            if declared not in _MAGIC:
                message = f"The encoding '{declared}' cannot be read. Use gzip or zstd."
                raise Unreadable("UNSUPPORTED_FORMAT", message)
            stream = self._inflate(stream, declared)
        head = stream.peek(1)
        if found := next((name for name, magic in _MAGIC.items() if head.startswith(magic)), None):
            stream = self._inflate(stream, found)
        return replace(file, stream=stream, content_encoding=None)

    def _inflate(self, stream: BinaryIO, method: str) -> io.BufferedReader:
        return self._capped(gzip.open(stream) if method == "gzip" else zstd.open(stream), method)

    def _capped(self, stream: Any, method: str) -> io.BufferedReader:
        def read_into(buffer: memoryview) -> int:
            try:
                size: int = stream.readinto(buffer)
            except _DAMAGE:
                raise _damaged(method) from None
            self._inflated_bytes += size
            if self._inflated_bytes > self._limits.max_inflated_bytes:
                raise past_limit(self._limits, "max_inflated_bytes")
            return size

        return stream_of(read_into)

    def _unzip(
        self, file: File, is_inner: bool = False
    ) -> Iterator[tuple[File, Unreadable | None]]:
        """A workbook is a zip too, and is given whole."""
        # A zip is read from its end, so it has to be whole first.
        with _ZipSpool(self._limits) as spool:
            shutil.copyfileobj(file.stream, spool)
            try:
                archive = zipfile.ZipFile(spool)
            except _ZIP_DAMAGE:
                raise _damaged("zip") from None
            if _is_workbook(archive):
                self._count_files(0 if is_inner else 1)
                spool.seek(0)
                yield replace(file, stream=stream_of(spool.readinto)), None
                return
            if is_inner:
                raise Unreadable("UNSUPPORTED_FORMAT", "A zip inside a zip is not opened.")
            for member in self._members(archive):
                document = File(
                    file.stream, member.filename, charset=file.charset, source=file.source
                )
                try:
                    document = self._inflated(replace(document, stream=self._open(archive, member)))
                    if _is_zip(document):
                        yield from self._unzip(document, is_inner=True)
                    else:
                        yield document, None
                except Unreadable as fault:
                    yield document, fault

    def _members(self, archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
        members = [member for member in archive.infolist() if not _is_clutter(member.filename)]
        self._count_files(len(members))
        if sum(member.file_size for member in members) > self._limits.max_inflated_bytes:
            raise past_limit(self._limits, "max_inflated_bytes")
        if not members:
            raise Unreadable("EMPTY_DOCUMENT", "The zip holds no file.")
        kept = [each for each in members if not (self._ignores and self._ignores(each.filename))]
        if not kept:
            raise Unreadable("EMPTY_DOCUMENT", "The channel ignores every file of the zip.")
        return kept

    def _open(self, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> BinaryIO:
        if member.compress_type not in ZIP_METHODS or member.flag_bits & 1:
            message = "A file in a zip must be stored or deflated, and have no password."
            raise Unreadable("UNSUPPORTED_FORMAT", message)
        if not 0 <= member.header_offset < archive.start_dir:
            raise _damaged("zip")
        try:
            return self._capped(archive.open(member), "zip")
        except _ZIP_DAMAGE:
            raise _damaged("zip") from None

    def _count_files(self, count: int) -> None:
        self._files += count
        if self._files > self._limits.max_files:
            raise past_limit(self._limits, "max_files")


def peek(document: File) -> bytes:
    """The start of a document that `Unpacker` gave."""
    return cast(io.BufferedReader, document.stream).peek(1)


def is_empty(document: File) -> bool:
    head = peek(document)
    return len(head) < PEEK_BYTES and not head.removeprefix(codecs.BOM_UTF8).strip()


def is_packed(head: bytes) -> bool:
    return head.startswith((*_ZIP_MAGIC, *_MAGIC.values()))


def _is_zip(file: File) -> bool:
    return peek(file).startswith(_ZIP_MAGIC)


def _is_workbook(archive: zipfile.ZipFile) -> bool:
    names = {name.replace("\\", "/") for name in archive.namelist()}
    if "[Content_Types].xml" in names and not any(name.startswith("xl/") for name in names):
        raise not_a_workbook()
    return "[Content_Types].xml" in names or {"mimetype", "META-INF/manifest.xml"} <= names


def not_a_workbook() -> Unreadable:
    return Unreadable("UNSUPPORTED_FORMAT", "This is an Office file, but not a workbook.")


def _is_clutter(name: str) -> bool:
    """Folders, and what macOS, Windows and an open spreadsheet add to a zip unasked."""
    path = PurePosixPath(name)
    if path.name.startswith(("~$", ".~lock.")):
        return True
    return name.endswith("/") or "__MACOSX" in path.parts or path.name in (".DS_Store", "Thumbs.db")


def _damaged(method: str) -> Unreadable:
    return Unreadable("DAMAGED_ARCHIVE", f"The {method} data is damaged or has been cut off.")


def stream_of(read_into: Callable[[memoryview], int]) -> io.BufferedReader:
    return io.BufferedReader(_Raw(read_into), PEEK_BYTES)


class _Raw(io.RawIOBase):
    def __init__(self, read_into: Callable[[memoryview], int]) -> None:
        self._read_into = read_into

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._read_into(buffer)


class _ZipSpool(ScratchFile):
    """The zip module reads a directory whole, so an oversized one is refused before that."""

    def __init__(self, limits: Limits) -> None:
        super().__init__()
        self._limits = limits

    def read(self, size: int | None = -1, /) -> bytes:
        if (size or 0) > max(8 * MB, self._limits.max_files * _DIRECTORY_BYTES_PER_FILE):
            raise past_limit(self._limits, "max_files")
        return super().read(size)
