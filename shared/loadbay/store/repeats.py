"""Tells, without sorting any entry, whether some key may come twice."""

from collections.abc import Callable
from math import ceil

import polars as pl

from loadbay.store.stores import Store
from loadbay.store.tables import LiveTable

MAX_HASHES = 12_000_000  # Eight bytes each.
_SORTED_AT_ONCE = 1_500_000  # Sorting takes twice their memory again.

_NORMAL_FORMS: dict[str, Callable[[pl.Expr], pl.Expr]] = {
    "uuid": lambda text: text.str.to_lowercase().str.replace_all("[{}-]", ""),
    "bpchar": lambda text: text.str.strip_chars_end(" "),
}
_UNFORESEEABLE = ("citext", "time", "jsonb", "float4", "float8")


class RepeatFinder:
    """It may find a repeat where there is none, but never misses one."""

    def __init__(self, store: Store, table: LiveTable) -> None:
        types = {name: table.columns[store.columns[name]].type for name in store.key}
        names = {name: type.name if type else "" for name, type in types.items()}
        self._key = [
            _NORMAL_FORMS.get(names[name], lambda same: same)(pl.col(name)) for name in names
        ]
        self._is_unsure = table.has_loose_collation or any(
            n in _UNFORESEEABLE for n in names.values()
        )
        self._hashes: list[pl.Series] = []
        self._count = 0

    def add(self, entries: pl.DataFrame) -> None:
        self._is_unsure |= self._count > MAX_HASHES
        if not self._is_unsure:
            self._hashes.append(entries.select(self._key).hash_rows())
            self._count += len(entries)

    def has_repeats(self) -> bool:
        parts = ceil(self._count / _SORTED_AT_ONCE)
        return self._is_unsure or any(self._repeat_in(part, parts) for part in range(parts))

    def _repeat_in(self, part: int, parts: int) -> bool:
        own = (it.filter(it % parts == part) if parts > 1 else it for it in self._hashes)
        hashes = pl.concat(own, rechunk=True).sort()
        return bool((hashes[1:] == hashes[:-1]).any())
