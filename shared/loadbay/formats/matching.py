"""Chooses the source that a document belongs to, and the format to read it in."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from loadbay.formats.events import File
from loadbay.formats.reader import Unreadable
from loadbay.formats.registry import FORMATS
from loadbay.formats.sources import Source

_ZIP_TYPES = ("application/zip", "application/x-zip-compressed")

# What clients send when they do not know better. Browsers on Windows call a CSV file Excel's.
_GENERIC_TYPES = (
    None,
    "",
    "*/*",
    "application/octet-stream",
    "binary/octet-stream",
    "application/x-www-form-urlencoded",
    "application/vnd.ms-excel",
    "application/gzip",
    "application/x-gzip",
    "application/zstd",
    "text/plain",
)


def accepts(sources: Sequence[Source], content_type: str | None, file_name: str | None) -> bool:
    """Whether such a file can be for one of the sources. Any CSV may be dead letters."""
    if content_type in (*_ZIP_TYPES, "text/csv"):
        return True
    if content_type in _GENERIC_TYPES and _base_name(file_name).endswith((".zip", ".csv")):
        return True
    return any(len(_formats(source.formats, content_type, file_name)) == 1 for source in sources)


def find_source(sources: Sequence[Source], file: File) -> Source:
    if found := [source for source in sources if source.name == file.source]:
        return found[0]
    if file.name:
        if found := [source for source in sources if _matches(source, file.name)]:
            return found[0]
        candidates = [source for source in sources if not _patterns(source)]
    else:
        candidates = list(sources)
    if len(candidates) > 1:
        candidates = [s for s in candidates if _formats(s.formats, file.content_type, file.name)]
    if len(candidates) == 1:
        return candidates[0]
    takes = "; ".join(
        f"'{source.name}' takes {', '.join(_patterns(source)) or 'any name'}" for source in sources
    )
    problem = "The file's name does not select a source" if file.name else "The file needs a name"
    raise Unreadable("NO_SOURCE", f"{problem}: {takes}.")


def find_format(source: Source, file: File) -> str:
    formats = _formats(source.formats, file.content_type, file.name)
    if len(formats) == 1:
        return formats[0]
    choices = ", or ".join(
        f"{FORMATS[name].content_types[0]} ({FORMATS[name].suffixes[0]})" for name in source.formats
    )
    message = f"The file's content type or the end of its name must say that it is {choices}."
    raise Unreadable("UNSUPPORTED_FORMAT", message)


def _formats(formats: Sequence[str], content_type: str | None, name: str | None) -> list[str]:
    """Those of the formats that the file can be in."""
    declared = [each for each in formats if content_type in FORMATS[each].content_types]
    if declared or content_type not in _GENERIC_TYPES:
        return declared
    named = [each for each in formats if _base_name(name).endswith(FORMATS[each].suffixes)]
    return named or list(formats)


def _patterns(source: Source) -> list[str]:
    paths = [source.config.glob, *source.config.paths]
    return [PurePosixPath(path).name for path in paths if path]


def _matches(source: Source, file_name: str) -> bool:
    name, patterns = _base_name(file_name), map(_base_name, _patterns(source))
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)


def _base_name(name: str | None) -> str:
    """In lower case, without its folders or the suffix of its compression."""
    last = (name or "").replace("\\", "/").rpartition("/")[2]
    return last.lower().removesuffix(".gz").removesuffix(".zst")
