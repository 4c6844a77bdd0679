"""What commands print, and how they exit. Text from a file stays text: no markup, no escapes."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

import typer

# Exit statuses, which scripts rely on.
REFUSED = 1
WRONG_USAGE = 2
UNREACHABLE = 3

_LONGEST_VALUE = 60
_UNWRAPPED = 10_000  # A width at which nothing wraps, for output that goes to a pipe or a file.
SHOWN_ISSUES = 20
SHOWN_CHANGES = 50
_CHANGES = ("inserted", "updated", "unchanged", "deleted", "removed")

Batch = dict[str, Any]
Change = dict[str, Any]


def stop(status: int, reason: object) -> NoReturn:
    typer.echo(str(reason), err=True)
    raise typer.Exit(status)


def plain(value: object) -> str:
    """Spells out the characters that a terminal would obey or hide."""
    text = "" if value is None else str(value)
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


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


def print_batch(
    batch: Batch, issues: list[dict[str, Any]], as_json: bool, changes: list[Change] | None = None
) -> None:
    if as_json:
        lists = {"issues": issues} | ({} if changes is None else {"changes": changes})
        print(json.dumps(batch | lists, indent=2))
        return
    counts = {name: f"{count:,}" for name, count in batch["counts"].items()}
    print(f"Batch {batch['batchId']} on {batch['channel']}: {batch['status']}")
    print("Records: {read} read, {accepted} accepted, {rejected} rejected".format_map(counts))
    print(
        "Entries: {written} written, {superseded} superseded, "
        "{deadLettered} dead-lettered".format_map(counts)
    )
    since = ", all taken back" if batch["status"] == "undone" else ""
    for store, own in batch["stores"].items():
        done = (f"{own[name]:,} {name}" for name in _CHANGES if own.get(name))
        print(f"  {plain(store)}: {', '.join(done) or 'no change'}{since}")
    if batch["waitingFor"]:
        print(f"It is waiting for batch {batch['waitingFor']}.")
    for name, verb in (("corrects", "corrects"), ("correctedBy", "is corrected by")):
        if batch[name]:
            print(f"It {verb} batch {batch[name]}.")
    if batch["repeatOf"]:
        print(f"It has the same bytes as batch {batch['repeatOf']}.")
    for earlier in batch["generations"][:-1]:
        written = f"{earlier['counts']['written']:,} written"
        print(f"Generation {earlier['generation']}: {earlier['status']}, {written}")
    for warning in batch["warnings"]:
        print(f"Warning: {plain(warning)}")
    if batch["error"]:
        print(f"Error: {plain(batch['error'])}")
    if len(batch["documents"]) > 1:
        print()
        names = ("name", "status", "read", "accepted", "rejected")
        rows = ([document[name] for name in names] for document in batch["documents"])
        print_table(["Document", *(name.title() for name in names[1:])], rows)
    if issues:
        print()
        print_issues(issues[:SHOWN_ISSUES], batch["issueCount"])
    if changes:
        print()
        print_changes(changes[:SHOWN_CHANGES], batch)


def print_outages(status: dict[str, Any], channel: str) -> None:
    """Of the parts that a batch of this channel needs."""
    stores = [store for store in status["stores"] if channel in store["channels"]]
    kinds = {"server": status["servers"], "service": status["services"], "store": stores}
    for kind, parts in kinds.items():
        for part in (part for part in parts if part["status"] == "DOWN"):
            said = f"The {kind} '{part['name']}' is down. {part.get('problem') or ''}"
            print(plain(said.rstrip()))


def print_changes(changes: list[Change], batch: Batch) -> None:
    """A line for each column that differs, or one for a row that comes or goes."""
    rows: list[list[object]] = []
    for change in changes:
        key, before, after = change["key"], change["before"], change["after"]
        head = [change["store"], _listed(key), change["action"]]
        if before and after:
            differing = [name for name in after if before.get(name) != after[name]] or [""]
            lines = [
                [name, *(_cell(row[name]) if name else "" for row in (before, after))]
                for name in differing
            ]
        else:
            rest = _listed({name: it for name, it in (before or after).items() if name not in key})
            lines = [["", rest if before else "", rest if after else ""]]
        rows += [[*(["", "", ""] if at else head), *line] for at, line in enumerate(lines)]
    print_table(["Store", "Key", "Change", "Column", "Before", "After"], rows)
    changed = sum(batch["counts"][name] for name in _CHANGES if name != "unchanged")
    if changed > len(changes) >= SHOWN_CHANGES:
        print(f"{changed - len(changes):,} more not shown.")


def _listed(values: dict[str, Any]) -> str:
    return ", ".join(f"{name}={_cell(value)}" for name, value in values.items())


def _cell(value: object) -> str:
    return value if isinstance(value, str) and value not in ("", "null") else json.dumps(value)


def print_batches(batches: list[Batch]) -> None:
    rows = (
        (
            batch["batchId"],
            batch["createdAt"][:19].replace("T", " "),
            batch["channel"],
            ", ".join(batch["files"][:2]) + ", …" * (len(batch["files"]) > 2),
            batch["status"],
            f"{batch['counts']['read']:,}",
            f"{batch['issueCount']:,}",
        )
        for batch in batches
    )
    print_table(["Batch", "Started (UTC)", "Channel", "Files", "Status", "Records", "Issues"], rows)


def exit_for(batch: Batch, strict: bool = False) -> typer.Exit:
    """Dead letters are what `strategy: continue` asked for, so such a load is done."""
    is_bad = batch["status"] in ("rejected", "failed", "abandoned")
    return typer.Exit(REFUSED if is_bad or (strict and batch["issueCount"]) else 0)
