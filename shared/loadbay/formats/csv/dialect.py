"""How a file writes its cells, as the regular expressions that take it apart."""

from dataclasses import dataclass
from functools import cached_property

QUOTED = r'"(?:[^"]|"")*"'


@dataclass(frozen=True)
class Dialect:
    """A quote opens a cell only at its start. Anywhere else, as in `5" pipe`, it is text."""

    delimiter: str
    spaced: bool = False  # A space after a delimiter belongs to the delimiter.
    keeps_null: bool = False  # Nothing between two delimiters is null, and only `""` is empty.

    @property
    def separator(self) -> str:
        return self.delimiter + " " * self.spaced

    @cached_property
    def cell(self) -> str:
        """Any cell with the separator before it, however it is quoted."""
        return self._separator + self._content

    @cached_property
    def record(self) -> str:
        """Any record with its line end. One with an open quote runs to the end of the text."""
        return rf"{self._content}(?:{self.cell})*(?:\r\n|\r|\n|\z)"

    @cached_property
    def blank(self) -> str:
        """A record of nothing but separators, blanks and the end-of-file mark of DOS."""
        return rf'^[ \t\x1a]*(?:"")?{self.empty_tail}'

    @cached_property
    def empty_tail(self) -> str:
        return rf'(?:{self._delimiter} *(?:"")?)*$'

    def regular(self, cells: int) -> str:
        """A record of that many cells, quoted as RFC 4180 asks, which polars reads exactly."""
        cell = rf'(?:{QUOTED}|[^"\r\n{self._delimiter}]*)'
        return rf"^{cell}(?:{self._delimiter}{cell}){{{cells - 1}}}$"

    @property
    def _delimiter(self) -> str:
        return rf"\x{ord(self.delimiter):02x}"

    @property
    def _separator(self) -> str:
        return self._delimiter + " ?" * self.spaced

    @property
    def _content(self) -> str:
        return rf'(?:"(?:[^"]|"")*(?:"|\z))?[^\r\n{self._delimiter}]*'
