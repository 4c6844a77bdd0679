"""How a sink writes. Each option is declared here once, and reaches the SQL as it was written."""

import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated, Any, Literal, NewType

from pydantic import BeforeValidator, Field, PlainValidator

from loadbay.diagnostics.config import ONE_OR_MANY, Config
from loadbay.store.modes import MODES, Mode

FieldName = NewType("FieldName", str)  # Lint checks such an option against the sink's input.
FieldNames = Annotated[tuple[FieldName, ...], ONE_OR_MANY]

# Columns that entries may have beside their fields.
DELETES = "$deletes"  # Boolean: the entry deletes its key.
SCOPE = "$scope"  # Marks a chunk that has no entries, but the combinations of `scope_from`.


@dataclass(frozen=True)
class RemovalLimit:
    text: str  # Such as `500` or `5%`.

    def allows(self, removed: int, in_scope: int) -> bool:
        if self.text.endswith("%"):
            return removed * 100 <= Fraction(self.text[:-1]) * in_scope
        return removed <= int(self.text)


def _removal_limit(value: object) -> RemovalLimit:
    text = str(value).replace(" ", "")
    if not re.fullmatch(r"[0-9]{1,18}|(100|[0-9]{1,2}(\.[0-9]{1,9})?)%", text):
        raise ValueError("it should be a number of rows, such as 500, or a share, such as 5%")
    return RemovalLimit(text)


class Marking(Config):
    values: dict[str, Any] = Field(min_length=1, alias="set", validation_alias="set")


def _marking(value: object) -> object:
    if value != "delete" and not isinstance(value, dict):
        raise ValueError("it should be 'delete' or {set: {FIELD: VALUE}}")
    return None if value == "delete" else value


def _condition(value: object) -> object:
    return "true" if value is True else value


class WriteOptions(Config):
    mode: Literal[*MODES] = "upsert"  # type: ignore[valid-type]
    version: FieldName | None = None  # It decides the winner before the order of arrival does.
    scope: FieldNames = ()
    scope_from: str | None = None
    missing: Annotated[Marking | None, BeforeValidator(_marking)] = None  # None deletes.
    max_removed: Annotated[
        RemovalLimit | None, PlainValidator(_removal_limit, json_schema_input_type=int | str)
    ] = None
    delete_when: Annotated[str | None, BeforeValidator(_condition)] = None
    absent: Literal["clear", "keep"] = "clear"
    insert_only: FieldNames = ()
    unchanged: Literal["rewrite", "skip"] | None = None  # The default depends on the table.

    @property
    def allows(self) -> Mode:
        return MODES[self.mode]

    @property
    def inserts(self) -> bool:
        return self.allows.adds_rows and self.delete_when != "true"

    @property
    def writes_whole_rows(self) -> bool:
        """Whether an entry gives its row all of its values, whatever that held before."""
        is_partial = self.absent == "keep" or self.insert_only
        removes = self.allows.removes_rows or self.delete_when
        return self.allows.adds_rows and not (is_partial or removes)
