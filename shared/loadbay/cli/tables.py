"""Tables for a terminal, in which text from a file stays text: no markup, no escapes."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

_LONGEST_VALUE = 60
_UNWRAPPED = 10_000  # A width at which nothing wraps, for output that goes to a pipe or a file.


def plain(value: object) -> str:
    """Spells out the characters that a terminal would obey or hide."""
    text = "" if value is None else str(value)
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import console, table, text  # Slow to import, and a clean file needs no table.

    grid = table.Table(box=None, pad_edge=False)
    for heading in headings:
        grid.add_column(heading, overflow="fold")
    for row in rows:
        grid.add_row(*(text.Text(plain(cell)) for cell in row))
    screen = console.Console(width=None if sys.stdout.isatty() else _UNWRAPPED)
    with screen.capture() as drawn:
        screen.print(grid)
    print("\n".join(line.rstrip() for line in drawn.get().splitlines()))


def print_issues(issues: list[dict[str, Any]], total: int, name_documents: bool = False) -> None:
    """Prints the first issues of a batch that has `total` of them."""
    names = ["line", "field", "code", "message"]
    if any(issue["value"] and issue["value"] not in issue["message"] for issue in issues):
        names.insert(2, "value")
    if name_documents or len({issue["document"] for issue in issues}) > 1:
        names.insert(0, "document")
    shown = [issue | {"value": _shorten(issue["value"])} for issue in issues]
    if shown:
        print_table([name.title() for name in names], ([row[n] for n in names] for row in shown))
    if total > len(issues):
        print(f"{total - len(issues):,} more not shown.")


def _shorten(value: str | None) -> str | None:
    return f"{value[:_LONGEST_VALUE]}…" if value and len(value) > _LONGEST_VALUE else value
