"""The one diagnostic type, for configuration, schemas and expressions alike."""

import re
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from importlib.resources import files
from typing import TypeVar

from loadbay.diagnostics.wording import did_you_mean
from loadbay.errors import BadInput

Result = TypeVar("Result")

# True while a stored deployment is opened. It was accepted under the rules and limits of its day.
IS_ACCEPTED = ContextVar("IS_ACCEPTED", default=False)


@dataclass(frozen=True, order=True)
class Position:
    """A place in a package. The file is relative to its root; lines and columns count from 1."""

    file: str
    line: int = 1
    column: int = 1

    def within(self, line: int, column: int) -> "Position":
        """The place of a line and column in a block of text that starts here."""
        return replace(self, line=self.line + line - 1, column=self.column + column - 1)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@dataclass(frozen=True, order=True)
class Finding:
    position: Position
    code: str
    message: str
    suggestion: str = ""

    def __str__(self) -> str:
        return f"{self.position}: {self.code} {self.message}{did_you_mean(self.suggestion)}"


class Mistake(Exception):
    """Ends the compiling of one part of a package. `Findings.attempt` collects it."""

    def __init__(self, code: str, position: Position, message: str, suggestion: str = "") -> None:
        self.finding = Finding(position, code, message, suggestion)
        super().__init__(str(self.finding))


class Refused(BadInput):
    """A package or a deployment cannot be used, for these findings."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self.findings = sorted(set(findings))
        super().__init__("\n".join(map(str, self.findings)))


@dataclass
class Findings:
    """Collects findings, so that one run reports them all."""

    found: list[Finding] = field(default_factory=list)
    secrets: set[str] = field(default_factory=set)  # The references that expressions have named.

    def add(self, code: str, position: Position, message: str, suggestion: str = "") -> None:
        """The message is a full sentence that quotes the offending text."""
        self.found.append(Finding(position, code, message, suggestion))

    def forbid(self, code: str, position: Position, message: str) -> None:
        """Adds a finding that the package compiles in spite of, and that spares a stored one."""
        if not IS_ACCEPTED.get():
            self.add(code, position, message)

    def attempt(self, work: Callable[[], Result]) -> Result | None:
        """The work's result, or None where it raised a `Mistake`, which is then a finding."""
        try:
            return work()
        except Mistake as mistake:
            self.found.append(mistake.finding)
            return None

    def raise_if_any(self) -> None:
        if self.found:
            raise Refused(self.found)


def closest(word: str, known: Iterable[str]) -> str:
    """The known name that `word` is probably a misspelling of, or an empty string."""
    by_lower_case = {name.lower(): name for name in known}
    matches = get_close_matches(word.lower(), by_lower_case, n=1, cutoff=0.7)
    return by_lower_case[matches[0]] if matches else ""


_HEADING = re.compile(r"^## (?=\w+: )", re.MULTILINE)


def explanations() -> dict[str, str]:
    """By code, in order. Each text starts with a line such as `E100: A file is missing`."""
    pages = (files(__package__) / "explanations").iterdir()
    texts = (page.read_text(encoding="utf-8") for page in pages if page.name.endswith(".md"))
    sections = sorted(section for text in texts for section in _HEADING.split(text)[1:])
    return {section.partition(":")[0]: section.strip() for section in sections}
