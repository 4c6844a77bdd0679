"""YAML read into typed models, with the position of every key kept for findings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, TypeVar, get_args

from pydantic import (
    AliasChoices,
    AliasGenerator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
)
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.tokens import TagToken

from loadbay.diagnostics.findings import Findings, Position, closest

Key = str | int

# The keys under which someone may have written a secret, whose value no finding repeats.
_SECRET_KEY = re.compile(r"'(auth|apikey|value|sql|\w+[-_]ref)'")

# In the words of YAML, where pydantic has those of Python.
_REASONS = {
    **dict.fromkeys(["model_type", "dict_type"], "it should be a block of keys"),
    **dict.fromkeys(["tuple_type", "list_type"], "it should be a list"),
    "string_type": "it should be text",
}


class Config(BaseModel):
    """A block of settings. A key may be written with hyphens or with underscores."""

    SEPARATOR: ClassVar[str] = "_"  # The spelling that suggestions use.

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        alias_generator=AliasGenerator(
            validation_alias=lambda name: AliasChoices(name, name.replace("_", "-"))
        ),
    )


Model = TypeVar("Model", bound=Config)

# For a list whose only item may be written bare.
ONE_OR_MANY = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)


@dataclass(frozen=True)
class Yaml:
    """One value in a YAML file. A key that is absent gives None at its parent's position."""

    value: Any
    position: Position
    key_position: Position
    lines: tuple[str, ...]

    @classmethod
    def of(cls, value: Any, at: Position) -> "Yaml":
        """Settings that come from no YAML file, and so are all in one place."""
        return cls(value, at, at, ())

    def __getitem__(self, key: Key) -> "Yaml":
        spellings = (key, key.replace("_", "-")) if isinstance(key, str) else (key,)
        places = _places(self.value, self.position)
        written = next((spelling for spelling in spellings if spelling in places), None)
        if written is None:
            return Yaml(None, self.position, self.position, self.lines)
        place = places[written]
        key_at, value_at = (
            Position(self.position.file, line + 1, column + 1)
            for line, column in (place[:2], place[-2:])
        )
        return Yaml(self.value[written], value_at, key_at, self.lines)

    def __iter__(self) -> Iterator["Yaml"]:
        """The items of a list, and nothing for any other value."""
        count = len(self.value) if isinstance(self.value, list) else 0
        return (self[index] for index in range(count))

    @property
    def text_position(self) -> Position:
        """Where a string's own text starts, after a quote or below a block marker."""
        at = self.position
        marker = self.lines[at.line - 1][at.column - 1 : at.column] if self.lines else ""
        if marker in ("|", ">"):
            first = next((line for line in self.lines[at.line :] if line.strip()), "")
            return Position(at.file, at.line + 1, len(first) - len(first.lstrip()) + 1)
        return at.within(1, 2) if marker in ("'", '"') else at

    @property
    def as_written(self) -> str:
        """The text of a number or a time, which its value may not show."""
        rest = self.lines[self.position.line - 1][self.position.column - 1 :]
        without_anchor = re.sub(r"^&\S+\s+", "", rest)
        return re.split(r"[,\]}#]", without_anchor)[0].strip()

    def parse(self, model: type[Model], findings: Findings) -> Model | None:
        """An unknown key is reported and passed over, so that it hides no other finding."""
        data = {} if self.value is None else self.value
        try:
            return model.model_validate(data)
        except ValidationError as invalid:
            errors = invalid.errors()
        for error in errors:
            self._report(error, model, findings)
        if any(error["type"] != "extra_forbidden" for error in errors):
            return None
        return model.model_validate(data, extra="ignore")

    def _report(self, error: ErrorDetails, model: type[Config], findings: Findings) -> None:
        node, name = self, "this block"
        for key in error["loc"]:
            # A union's member adds a step to the path that the file does not have.
            if (child := node[key]).position != node.position or child.value is not None:
                node, name = child, f"'{key}'" if isinstance(key, str) else name
        last = str(error["loc"][-1]) if error["loc"] else ""
        if error["type"] == "extra_forbidden":
            message = f"Unknown key '{last}'."
            hint = closest(last, _keys(model, hyphens="_" not in last))
            if hint == last:
                message, hint = f"The key '{last}' belongs at another level.", ""
            findings.add("E102", node.key_position, message, hint)
        elif error["type"] == "missing":
            findings.add("E103", node.position, f"The key '{last}' is missing.")
        else:
            reason = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
            reason = _REASONS.get(error["type"], reason)
            if error["type"] == "string_type" and not isinstance(node.value, dict | list):
                reason += ", in quotes if it looks like a number, a date, true, false or null"
            is_hidden = isinstance(node.value, dict | list | None) or _SECRET_KEY.fullmatch(name)
            shown = "" if is_hidden else f" '{node.value}'"
            choices = error.get("ctx", {}).get("expected", "").split("'")[1::2]
            message = f"The value{shown} of {name} is wrong: {reason}."
            findings.add("E104", node.position, message, closest(str(node.value), choices))


def read_yaml(root: Path, file: str, findings: Findings) -> Yaml | None:
    """Reads `file`, a path relative to the package's root."""
    start = Position(file)
    try:
        text = (root / file).read_text(encoding="utf-8-sig")
        _refuse_tags(text)
        return Yaml(YAML().load(text), start, start, (*text.split("\n"), ""))
    except FileNotFoundError:
        findings.add("E100", start, f"The file '{file}' is missing.")
    except (YAMLError, ValueError, OSError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        at = Position(file, mark.line + 1, mark.column + 1) if mark else start
        findings.add("E101", at, f"This is not valid YAML: {_problem(error)}.")
    return None


def _refuse_tags(text: str) -> None:
    """Pydantic would take bytes or a set where a lookup by position finds no text or list."""
    for token in YAML().scan(text) if "!" in text else ():
        if isinstance(token, TagToken):
            problem = "a value that starts with '!' needs quotes, as tags are not supported"
            raise MarkedYAMLError(problem=problem, problem_mark=token.start_mark)


def _places(value: Any, at: Position) -> dict[Key, list[int]]:
    """Where each key or item is written, including the keys that `<<` merges in."""
    if type(value) in (dict, list):  # Not read from YAML, so all of it is in one place.
        keys = value if isinstance(value, dict) else range(len(value))
        return {key: [at.line - 1, at.column - 1] for key in keys}
    places = getattr(getattr(value, "lc", None), "data", None) or {}
    for merged in getattr(value, "merge", ()):
        places = _places(merged, at) | places
    return places


def _problem(error: Exception) -> str:
    """The parser's reason, cut short of any value that it quotes, which may be a secret."""
    if isinstance(error, UnicodeError):
        return "the file is not UTF-8 text"
    reason = str(getattr(error, "problem", None) or error).partition("\n")[0].removeprefix("but ")
    return re.sub(r"( with value|(?<=undefined alias)).*", "", reason)


def _keys(annotation: Any, hyphens: bool, seen: frozenset[type] = frozenset()) -> Iterator[str]:
    """Every key that a model, or a model inside it, accepts."""
    if not (isinstance(annotation, type) and issubclass(annotation, Config)):
        for argument in get_args(annotation):
            yield from _keys(argument, hyphens, seen)
    elif annotation not in seen:
        for name, field in annotation.model_fields.items():
            spelling = annotation.SEPARATOR if hyphens else "_"
            yield field.alias or name.replace("_", spelling)
            yield from _keys(field.annotation, hyphens, seen | {annotation})
