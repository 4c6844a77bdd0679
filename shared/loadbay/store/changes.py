"""Carries out the changes that have been worked out for some tables, for a load or for an undo.

A statement that a table refuses is halved until the rows are found.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import asyncpg

from loadbay.postgres import BLAMELESS_STATES, LONG_COMMAND_SECONDS, OUTAGE_STATES, REFUSAL_STATES
from loadbay.store.names import literal, quote
from loadbay.store.reasons import Objection
from loadbay.store.statements import Scratch, Statements, assignments, listed

Action = Literal["insert", "update", "delete", "remove"]

NUMBER = '"$entry"'
# Of the changes that `bisect` picks. One that is not the last of its key waits to be named.
PICKED = f"{NUMBER} BETWEEN $1 AND $2 AND ($3 IS NULL OR {NUMBER} = ANY ($3))"
CHANGING = """"$action" IN ('insert', 'update', 'delete', 'remove')"""

_NOTES = {
    "$entry": "int8",
    "$action": "text",  # An `Action`, or else the reason for which there is none.
    "$is_last": "bool",
    "$previous": "int8",  # The entry of the same key that takes its place if it is refused.
    "$way": "int2",
    "$row": "int8",
    "$differs": "bool",  # In more than its lineage.
    "$displaces": "bool",
    "$cascade": "text",  # A table in which a foreign key changes rows because of it.
}
_BISECT = "SELECT * FROM loadbay.bisect_entries($1, $2, $3, $4, $5, $6)"
# A visible row whose transaction is still in progress is one of this transaction's own.
_IS_OF_ANOTHER = (
    "pg_xact_status((pg_current_xact_id()::text::int8 - age(stored.xmin))::text::xid8)"
    " IS DISTINCT FROM 'in progress'"
)


class Overtaken(Exception):
    """Someone else has added a key that was found absent. The transaction must start again."""


async def bisect(
    connection: asyncpg.Connection, statement: str, numbers: int | Collection[int], limit: int
) -> tuple[int, dict[int, Objection]]:
    """Takes these numbers, or all up to this one. Gives the rows written and the refusals."""
    picked = (numbers, None) if isinstance(numbers, int) else (0, sorted(numbers))
    arguments = statement, *picked, limit, REFUSAL_STATES, (*OUTAGE_STATES, *BLAMELESS_STATES)
    steps = await connection.fetch(_BISECT, *arguments, timeout=LONG_COMMAND_SECONDS)
    refused = {entry: Objection(*rest) for entry, _, *rest in steps if rest[1] is not None}
    return sum(step["written"] for step in steps), refused


@dataclass(frozen=True)
class Columns:
    """Those that each action writes. Without any to mark, `remove` deletes."""

    inserted: Sequence[str]
    updated: Sequence[str]
    marked: Sequence[str] = ()


class ChangeSet:
    """One table's changes, in a temporary table that has each row as it is to be.

    The stored rows are locked by whoever fills it, so the changes stay right until they are made.
    """

    def __init__(
        self,
        connection: asyncpg.Connection,
        sql: Statements,
        columns: Columns,
        lock: str = "FOR NO KEY UPDATE",
    ) -> None:
        self.connection, self.sql, self.columns, self.lock = connection, sql, columns, lock
        types = {name: sql.table.type_sql[name] for name in (*sql.key, *columns.inserted)}
        self.table = Scratch(f"changes {sql.store.table.sql}", _NOTES | types)
        self.insert_order = NUMBER
        self.notes_cascades = False
        self.max_refusals = 0
        self.refused: dict[int, tuple[Action, Objection]] = {}
        self.written = Counter[str]()  # By action. A trigger may have left some rows out.
        self._lasts: dict[Action, int] = {}  # The greatest number of each action.

    @property
    def is_given_up(self) -> bool:
        return len(self.refused) >= self.max_refusals

    async def write(self, tables: Collection[object]) -> None:
        """Rows go first where they may, since a new row may need a unique value that they hold."""
        lasts = f'SELECT "$action", max({NUMBER}) FROM {self.table} WHERE "$is_last" GROUP BY 1'
        await self._execute(self.table.indexed(NUMBER))
        self._lasts = dict(await self.connection.fetch(lasts, timeout=LONG_COMMAND_SECONDS))
        if self.sql.table.descendants.isdisjoint(tables):
            await self.remove()
        writes: list[Action] = ["update", "insert"]
        await self._run_first(*writes[:: -1 if self.sql.table.refers_to_itself else 1])

    async def remove(self) -> None:
        await self._run_first("delete", "remove")

    async def retry(self) -> int:
        """Runs again what another row may have been in the way of. Gives how many now pass."""
        before = len(self.refused)
        again = {number: it[0] for number, it in self.refused.items() if it[1].is_of_key}
        for number in again:
            del self.refused[number]
        await self._run_named(again)
        return before - len(self.refused)

    async def fall_back(self) -> int:
        """Gives each refused key its entry before, and so on. Says how many were tried."""
        shift = (
            f'WITH refused AS (UPDATE {self.table} SET "$is_last" = false'
            f' WHERE {NUMBER} = ANY ($1) AND "$is_last" RETURNING "$previous")'
            f' UPDATE {self.table} SET "$is_last" = true'
            f' WHERE {NUMBER} = ANY (ARRAY(SELECT "$previous" FROM refused))'
            f' RETURNING {NUMBER}, "$action"'
        )
        numbers, count = list(self.refused), 0
        while numbers and not self.is_given_up:
            earlier = dict(await self.connection.fetch(shift, numbers))
            await self._run_named(earlier)
            numbers, count = (
                [each for each in earlier if each in self.refused],
                count + len(earlier),
            )
        return count

    async def _run_first(self, *actions: Action) -> None:
        for action in actions:
            if last := self._lasts.pop(action, None):
                await self._run(action, last)

    async def _run_named(self, actions: dict[int, Action]) -> None:
        for action in ("delete", "remove", "update", "insert"):
            if numbers := [number for number in actions if actions[number] == action]:
                await self._run(action, numbers)

    async def _run(self, action: Action, numbers: int | Collection[int]) -> None:
        if self.is_given_up:
            return
        for statement in self._cascade_searches(action, numbers) if self.notes_cascades else ():
            await self._execute(statement)
        limit = self.max_refusals - len(self.refused)
        written, refused = await bisect(self.connection, self._statement(action), numbers, limit)
        self.written[action] += written
        self.refused |= {number: (action, objection) for number, objection in refused.items()}
        twins = [number for number, objection in refused.items() if objection.state == "23505"]
        if action == "insert" and twins:
            is_taken = self.sql.is_stored(self.lock, _IS_OF_ANOTHER)
            search = f"SELECT 1 FROM {self.table} excluded WHERE {NUMBER} = ANY ($1) AND {is_taken}"
            if await self.connection.fetchval(search, twins):
                raise Overtaken

    def _statement(self, action: Action) -> str:
        sql, columns, rows = self.sql, self.columns, f"{self.table} AS excluded"
        picked = f"""{PICKED} AND "$action" = '{action}' AND ("$is_last" OR $3 IS NOT NULL)"""
        if action == "insert":
            names = listed(columns.inserted)
            return (
                f"INSERT INTO {sql.store.table.sql} ({names}) OVERRIDING SYSTEM VALUE"
                f" SELECT {names} FROM {rows} WHERE {picked} ORDER BY {self.insert_order}"
            )
        if self._deletes(action):
            return f"DELETE FROM {sql.stored} USING {rows} WHERE {sql.same_key} AND {picked}"
        changes = assignments(columns.updated if action == "update" else columns.marked)
        return f"UPDATE {sql.stored} SET {changes} FROM {rows} WHERE {sql.same_key} AND {picked}"

    def _deletes(self, action: Action) -> bool:
        return action == "delete" or (action == "remove" and not self.columns.marked)

    def _cascade_searches(self, action: Action, numbers: int | Collection[int]) -> Iterator[str]:
        """They note the rows that others still refer to, just before those change with them."""
        sql, deletes = self.sql, self._deletes(action)
        written = {"update": self.columns.updated, "remove": self.columns.marked}.get(action, ())
        among = (
            "true" if isinstance(numbers, int) else f"{NUMBER} IN ({','.join(map(str, numbers))})"
        )
        own = f"""{sql.same_key} AND "$action" = '{action}' AND "$is_last" AND {among}"""
        for cascade in sql.table.cascades:
            moved = [name for name in cascade.columns.values() if name in written]
            if not (cascade.on_delete if deletes else cascade.on_update and moved):
                continue
            tests = [f"child.{quote(a)} = stored.{quote(b)}" for a, b in cascade.columns.items()]
            if not deletes:
                sides = (f"({listed(moved, side)})" for side in ("stored", "excluded"))
                tests.append(" IS DISTINCT FROM ".join(sides))
            elif cascade.table == sql.store.table:  # A row that goes too is in the history.
                going = (
                    f"""SELECT {listed(sql.key)} FROM {self.table} WHERE "$action" = '{action}'"""
                )
                tests.append(f'({listed(sql.key, "child")}) NOT IN ({going} AND "$is_last")')
            # Only this lock keeps a new row from referring to it.
            both = f"{sql.stored}, {self.table} AS excluded"
            yield f"SELECT count(*) FROM (SELECT FROM {both} WHERE {own} FOR UPDATE OF stored) AS _"
            yield (
                f'UPDATE {self.table} AS excluded SET "$cascade" = {literal(cascade.table)}'
                f" FROM {sql.stored} WHERE {own} AND EXISTS"
                f" (SELECT FROM {cascade.table.sql} AS child WHERE {' AND '.join(tests)})"
            )

    async def _execute(self, statement: str) -> None:
        await self.connection.execute(statement, timeout=LONG_COMMAND_SECONDS)


async def finish(sets: Sequence[ChangeSet], falls_back: bool = False) -> None:
    """Once each is written, parents first, this removes rows, children first."""
    for changes in reversed(sets):
        await changes.remove()
    while not any(changes.is_given_up for changes in sets):
        if sum([await changes.retry() for changes in sets]):
            continue
        for changes in sets if falls_back else ():
            if await changes.fall_back():
                break  # Its children may now find their parents.
        else:
            return
