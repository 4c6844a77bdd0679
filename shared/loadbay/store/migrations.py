"""A store's migration files, and which of them a database has yet to apply."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from loadbay.diagnostics.findings import Findings, Position

_FILE_NAME = re.compile(r"V([0-9]{1,18})__.+\.sql")
_WRAPPED = re.compile(
    r"((?:\s|--.*\n)*+)BEGIN\s*;((?s:.*))\bCOMMIT\s*;?(?:\s|--.*)*+", re.IGNORECASE
)


@dataclass(frozen=True)
class Migration:
    folder: str  # Relative to the package. Its history in a database is kept under this name.
    file_name: str
    version: int
    text: str

    @property
    def position(self) -> Position:
        return Position(f"{self.folder}/{self.file_name}")

    @property
    def checksum(self) -> str:
        return sha256(self.text.strip().encode()).hexdigest()

    @property
    def statements(self) -> str:
        """The text without a `BEGIN` and `COMMIT` around it: activation is one transaction."""
        wrapped = _WRAPPED.fullmatch(self.text)
        return "".join(wrapped.groups()) if wrapped else self.text


def read_migrations(root: Path, folder: str, findings: Findings) -> tuple[Migration, ...]:
    by_version: dict[int, Migration] = {}
    for path in sorted((root / folder).glob("[!.]*.[sS][qQ][lL]")):
        position, named = Position(f"{folder}/{path.name}"), _FILE_NAME.fullmatch(path.name)
        if not named:
            message = f"The migration '{path.name}' is not named like 'V001__create_table.sql'."
        elif twin := by_version.get(int(named[1])):
            message = f"The migration '{path.name}' has the same number as '{twin.file_name}'."
        else:
            try:
                text = path.read_text(encoding="utf-8-sig")
            except (UnicodeDecodeError, OSError):
                message = f"The migration '{path.name}' is not a file of UTF-8 text."
            else:
                by_version[int(named[1])] = Migration(folder, path.name, int(named[1]), text)
                continue
        findings.add("E502", position, message)
    return tuple(by_version[version] for version in sorted(by_version))


def pending_migrations(
    migrations: Sequence[Migration], applied: Mapping[int, str], findings: Findings
) -> list[Migration]:
    """`applied` has the checksums by version. It may hold more, as after a roll-back."""
    latest = max(applied, default=-1)
    for migration in migrations:
        if applied.get(migration.version, migration.checksum) != migration.checksum:
            message = (
                f"The migration '{migration.file_name}' differs from the one that was applied."
                " Restore it, and put the change in a new migration."
            )
            findings.add("E520", migration.position, message)
        elif migration.version not in applied and migration.version < latest:
            message = (
                f"The migration '{migration.file_name}' is new, but number {latest} is already"
                " applied. Give it a higher number."
            )
            findings.add("E520", migration.position, message)
    return [migration for migration in migrations if migration.version > latest]
