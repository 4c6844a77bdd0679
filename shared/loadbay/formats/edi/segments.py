"""A segment of X12 or EDIFACT, and the separators that take it apart."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

Repeats = list[list[str]]  # The components of each repetition of an element.


@dataclass(frozen=True)
class Syntax:
    element: str
    component: str
    terminator: str
    repetition: str = ""
    release: str = ""
    has_decimal_comma: bool = False
    charset: str | None = None

    @cached_property
    def segment(self) -> re.Pattern[str]:
        """A segment's text, after any white space, and then its terminator."""
        end, release = re.escape(self.terminator), re.escape(self.release)
        text = rf"(?:[^{end}{release}]++|{release}\n*+.)*+" if release else f"[^{end}]*+"
        return re.compile(rf"[ \t\n]*+({text}){end}", re.DOTALL)

    @cached_property
    def _separators(self) -> str:
        return self.element + self.component + self.terminator + self.repetition + self.release

    def elements(self, text: str) -> list[str]:
        """A released character is hidden as a lone surrogate, which no decoded text has."""
        if self.release and self.release in text:
            text = re.sub(f"(?s){re.escape(self.release)}(.)", self._hide, text)
        return text.split(self.element)

    def repeats(self, element: str) -> Repeats:
        repeats = element.split(self.repetition) if self.repetition else [element]
        return [[*map(self.text, repeat.split(self.component))] for repeat in repeats]

    def text(self, part: str) -> str:
        """Without release characters, and with any separators inside it as they were written."""
        return part if part.isascii() else part.translate(self._shown)

    def _hide(self, released: re.Match[str]) -> str:
        index = self._separators.find(released[1])
        if index >= 0:
            return chr(0xD800 + index)
        # Nobody releases a letter or a space, so there it is the sender's text: "why? because".
        return released[0] if released[1].isalnum() or released[1] == " " else released[1]

    @cached_property
    def _shown(self) -> dict[int, str]:
        """A separator may also be a byte that is no character, which then stands as Latin-1."""
        bytes_ = {code: chr(code - 0xDC00) for code in range(0xDC80, 0xDD00)}
        return bytes_ | dict(enumerate(self._separators.translate(bytes_), 0xD800))


class Segment(NamedTuple):
    elements: list[str]  # The tag, and then the elements from position 1.
    syntax: Syntax
    line: int
    size: int

    @property
    def tag(self) -> str:
        return self.elements[0]

    def raw(self, position: int) -> str:
        return self.elements[position] if position < len(self.elements) else ""

    def value(self, position: int) -> str:
        """An element's first component, without padding."""
        return self.syntax.text(self.raw(position).partition(self.syntax.component)[0]).strip()
