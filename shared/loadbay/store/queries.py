"""Named SQL, kept in `.sql` files beside the code that runs it."""

import re
from pathlib import Path


def read_queries(path: Path) -> dict[str, str]:
    """The text below each `-- name: x` line, by that name."""
    _, *parts = re.split(r"^-- name: (\w+)\n", path.read_text(encoding="utf-8"), flags=re.MULTILINE)
    return {name: text.strip() for name, text in zip(parts[::2], parts[1::2], strict=True)}
