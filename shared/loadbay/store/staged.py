"""The staged path: all of a unit's entries are compared with their tables, and then written.

It takes every mode and option, and it alone can say which rows a table refuses.
"""

from collections import Counter
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from math import ceil

import asyncpg
import polars as pl

from loadbay.errors import Failure
from loadbay.postgres import LONG_COMMAND_SECONDS, is_refusal
from loadbay.schema.columns import ROW
from loadbay.store import ledger, turns
from loadbay.store.changes import NUMBER, PICKED, ChangeSet, bisect, finish
from loadbay.store.comparison import Comparison
from loadbay.store.direct import NeedsStaging
from loadbay.store.encoding import Payload, as_payload, wire_columns
from loadbay.store.history import PREVIEW_CHANGES, Recorder
from loadbay.store.names import quote
from loadbay.store.narrowing import unfit_marks
from loadbay.store.options import DELETES, SCOPE
from loadbay.store.reasons import Objection, reasons
from loadbay.store.repeats import RepeatFinder
from loadbay.store.statements import listed
from loadbay.store.stores import Target
from loadbay.store.tables import LiveTable
from loadbay.store.writes import NO_ENTRIES, TOO_MANY_REMOVED, Apply, Chunk, Outcome, Refusal
from loadbay.threads import compute

MAX_NAMED_ROWS = 1_000  # Of a unit that one refusal has rejected anyway.
MAX_REFUSED_ROWS = 100_000  # Left out of one transaction, beyond the size of a chunk.

_UNDO = "ROLLBACK TO SAVEPOINT unit"
_CHECK_NOW = "SET CONSTRAINTS ALL IMMEDIATE"
_WORK_MEMORY = "SET LOCAL work_mem = '128MB'"  # For the one big join.
_SAMPLE_ENTRIES = 2_000
_WRITTEN = ("insert", "update", "delete")
_SKIP = {"unchanged": "skip"}
_BLIND_DELETE = "'delete_when' is true only because the file lacks the column that it reads"


class _Rejected(Exception):
    def __init__(self, refusals: Sequence[Refusal]) -> None:
        self.refusals = tuple(refusals)


class _Deferred(Exception):
    """A constraint that is checked at the end has objected, and names no row."""

    def __init__(self, error: asyncpg.PostgresError) -> None:
        self.error = error


async def write_entries(
    connection: asyncpg.Connection, write: Chunk | Apply, tables: Mapping[Target, LiveTable]
) -> Outcome:
    """`tables` has parents before children."""
    await connection.execute(f"{_WORK_MEMORY}; SET CONSTRAINTS ALL DEFERRED; SAVEPOINT unit")
    try:
        try:
            outcome = await _write_unit(connection, write, tables)
        except _Deferred as deferred:
            await connection.execute(f"{_UNDO}; {_CHECK_NOW}")
            if write.unit.is_atomic:
                raise _Rejected(await _traced(connection, write, tables, deferred.error)) from None
            outcome = await _write_unit(connection, write, tables)
        if not any(map(outcome.total, ("written", "superseded", "removed", "scoped"))):
            await connection.execute(_UNDO)  # It has said nothing of any row, so it holds no turn.
    except _Rejected as rejected:
        await connection.execute(_UNDO)
        outcome = Outcome.of_all(write, "refused", rejected.refusals)
    await connection.execute("RELEASE SAVEPOINT unit")
    return outcome


@asynccontextmanager
async def watching(
    connection: asyncpg.Connection, write: Chunk | Apply, tables: Mapping[Target, LiveTable]
) -> AsyncIterator[None]:
    """Records the first changes that the direct path makes in the block, for a preview."""
    loads = []
    for group in chain(*_rounds(list(tables))):
        # Equal rows are not shown, so they need no second look.
        skipping = [replace(it, options=it.options.model_copy(update=_SKIP)) for it in group]
        total, chunk_count = sum(write.entry_counts[each.sink] for each in group), 1
        most_rows: int | None = 2 * PREVIEW_CHANGES  # Enough where most rows change.
        while True:
            load = StoreLoad(connection, write, skipping, tables[group[0]])
            await load.fill(chunk_count, most_rows)
            try:
                await load.compare()
            except _Rejected:
                raise NeedsStaging from None
            is_whole = max(load.entry_count, chunk_count) >= total
            if is_whole or not (shortfall := await load.recorder.shortfall()):
                break
            chunk_count = 1 if most_rows else ceil(min(chunk_count * shortfall, total))
            most_rows = None
        loads.append(load)
    yield
    await connection.execute(_CHECK_NOW, timeout=LONG_COMMAND_SECONDS)
    for load in loads:
        await load.recorder.record(None)


async def _write_unit(
    connection: asyncpg.Connection, write: Chunk | Apply, tables: Mapping[Target, LiveTable]
) -> Outcome:
    await turns.check_turns(connection, write.unit, tables)
    outcome, rounds = Outcome(), list(_rounds(list(tables)))
    for groups in rounds:
        loads = [StoreLoad(connection, write, group, tables[group[0]]) for group in groups]
        for count, load in enumerate(loads, 1):
            await load.fill()
            await load.compare()
            await load.check_removals()
            await load.changes.write([each.store.table for each in loads])
            if load.is_lost:  # Later sinks may refer to the rows that are missing.
                await _stop_if_lost(write, loads[:count])
        await finish([load.changes for load in loads], falls_back=not write.unit.is_atomic)
        await _stop_if_lost(write, loads)
        if groups is rounds[-1]:
            await _check_deferred(connection)
        first = None
        for load in loads:
            outcome += await load.outcome()
            first = await load.recorder.record(first)
    return outcome


def _rounds(targets: Sequence[Target]) -> Iterator[list[list[Target]]]:
    """The sinks of one store are written together. Another store of its table starts a round."""
    groups: dict[object, list[Target]] = {}
    for target in targets:
        groups.setdefault((target.store.name, target.options.version), []).append(target)
    together: list[list[Target]] = []
    for group in groups.values():
        if any(other[0].store.table == group[0].store.table for other in together):
            yield together
            together = []
        together.append(group)
    yield together


async def _stop_if_lost(write: Chunk | Apply, loads: Sequence["StoreLoad"]) -> None:
    for load in loads:
        if write.unit.is_atomic and load.refusal_count:
            raise _Rejected(await load.refusals())
        if load.refusal_count >= load.max_refusals:
            raise Failure(
                f"The table '{load.store.table}' refuses over {load.max_refusals - 1:,} rows of "
                "this batch, which is the limit for a batch that is written in one transaction."
            )


async def _check_deferred(connection: asyncpg.Connection) -> None:
    try:
        await connection.execute(_CHECK_NOW, timeout=LONG_COMMAND_SECONDS)
    except asyncpg.PostgresError as error:
        raise _Deferred(error) if is_refusal(error) else error from None


async def _traced(
    connection: asyncpg.Connection,
    write: Chunk | Apply,
    tables: Mapping[Target, LiveTable],
    error: asyncpg.PostgresError,
) -> Sequence[Refusal]:
    """A deferred key can be traced to its rows. A deferred trigger may judge many rows at once."""
    (reason,), named = await reasons(connection, [Objection.of(error)]), list[Refusal]()
    try:
        if error.constraint_name:
            await _write_unit(connection, write, tables)
    except _Rejected as rejected:
        named = [refusal for refusal in rejected.refusals if refusal.message.endswith(reason)]
    sinks = (each.sink for each in tables if each.store.table.name == error.table_name)
    return named or [Refusal(next(sinks, next(iter(tables)).sink), None, reason)]


class StoreLoad:
    """The entries of one store's sinks, on their way into its table."""

    def __init__(
        self,
        connection: asyncpg.Connection,
        write: Chunk | Apply,
        targets: Sequence[Target],
        table: LiveTable,
    ) -> None:
        self._connection, self._write, unit = connection, write, write.unit
        self._plan = plan = Comparison(targets, table, unit)
        self.store = plan.sql.store
        chunk_rows = write.entries.height if isinstance(write, Chunk) else 0
        most = MAX_NAMED_ROWS if unit.is_atomic else max(MAX_REFUSED_ROWS, chunk_rows) + 1
        self.changes = ChangeSet(connection, plan.sql, plan.columns, plan.lock)
        self.max_refusals = self.changes.max_refusals = most
        self.changes.notes_cascades = self.store.has_history and not unit.terms.is_preview
        if not plan.is_ordered:
            self.changes.insert_order = plan.key_order
        self.recorder = Recorder(self.changes, unit)
        self._repeats = RepeatFinder(self.store, table)
        self._counts = {target.sink: Counter[str]() for target in targets}
        self._numbered = 0
        self._refusals: list[Refusal] = []  # Those that were known before anything was written.
        for problem in (each for target in plan.replacing for each in unfit_marks(target, table)):
            raise Failure(problem)

    @property
    def entry_count(self) -> int:
        return sum(fates["entries"] for fates in self._counts.values())

    @property
    def refusal_count(self) -> int:
        return len(self._refusals) + len(self.changes.refused)

    @property
    def is_lost(self) -> bool:
        """Whether the unit cannot be written, whatever the other tables' rows may settle."""
        if self.refusal_count >= self.max_refusals:
            return True
        are_final = (not objection.is_of_key for _, objection in self.changes.refused.values())
        return self._write.unit.is_atomic and bool(self._refusals or any(are_final))

    async def fill(self, most_chunks: int | None = None, most_rows: int | None = None) -> None:
        """Of each sink, it takes so many chunks, and of each of those so many rows."""
        plan, connection = self._plan, self._connection
        await connection.execute(plan.buffer.emptied())
        for sink in self._counts:
            encode = partial(self._encode, sink, most_rows)
            async for payload in ledger.chunks(connection, self._write, sink, encode, most_chunks):
                await payload.copy_to(connection, plan.buffer.name)
        plan.has_repeats = await compute(self._numbered, self._repeats.has_repeats)

    async def compare(self) -> None:
        """Fills `changes`. Text that a column cannot read is searched for only after an error."""
        if not self._plan.sql.parses:
            return await self._compare()
        await self._execute("SAVEPOINT comparison")
        try:
            await self._compare()
        except asyncpg.PostgresError as error:
            if not is_refusal(error):
                raise
            await self._execute("ROLLBACK TO SAVEPOINT comparison")
            await self._drop_unreadable()
            if self.is_lost:
                await _stop_if_lost(self._write, [self])
            await self._compare()
        return await self._execute("RELEASE SAVEPOINT comparison")

    async def check_removals(self) -> None:
        plan, table = self._plan, self.store.table
        has_entries = any(self._counts[target.sink]["entries"] for target in plan.replacing)
        if plan.replacing and not (has_entries or plan.scope_columns):
            message = f"The batch has no entries for '{table}', so it would remove every row there."
            raise _Rejected([Refusal(plan.replacing[0].sink, None, message, NO_ENTRIES)])
        limits = {each.sink: each.options.max_removed for each in plan.targets}
        if self._write.unit.terms.allow_removals or not any(limits.values()):
            return
        going = """"$is_last" AND "$action" IN ('delete', 'remove')"""
        removed = await self._value(f"SELECT count(*) FROM {self.changes.table} WHERE {going}")
        exceeded = {sink: it for sink, it in limits.items() if it and not it.allows(removed, 0)}
        in_scope = await self._value(plan.count_in_scope) if exceeded else 0
        for sink, limit in exceeded.items():
            if not limit.allows(removed, in_scope):
                message = (
                    f"The batch would remove {removed:,} of the {in_scope:,} rows in scope from "
                    f"'{table}', and max_removed allows {limit.text}. If that is meant, run or "
                    "replay it with --allow-removals."
                )
                raise _Rejected([Refusal(sink, None, message, TOO_MANY_REMOVED)])

    async def refusals(self) -> list[Refusal]:
        refused = {number: objection for number, (_, objection) in self.changes.refused.items()}
        found = [*self._refusals, *await self._named(self.changes.table, refused)]
        # Rows that could not be removed are no entries, so each reason is given once.
        distinct = [*(each for each in found if each.row is not None)]
        distinct += dict.fromkeys(each for each in found if each.row is None)
        return sorted(distinct, key=lambda refusal: refusal.row or 0)[: self.max_refusals]

    async def outcome(self) -> Outcome:
        groups = (
            'SELECT "$way", "$action", "$is_last", "$displaces", count(*)'
            f""" FROM {self.changes.table} WHERE "$action" NOT IN ('no row', 'exists')"""
            f" AND {NUMBER} <> ALL ($1) GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4"
        )
        rows = await self._connection.fetch(
            groups, list(self.changes.refused), timeout=LONG_COMMAND_SECONDS
        )
        done, refusals = self.changes.written.copy(), await self.refusals()
        for way, action, is_last, displaces, count in rows:
            fates = self._counts[self._plan.ways[way].target.sink]
            if not is_last or action == "superseded" or (displaces and action == "update"):
                fates["superseded"] += count
            elif count := min(count, done[action]):  # A trigger may leave a row as it was.
                fates[action] += count
                done[action] -= count
        for refusal in refusals:
            self._counts[refusal.sink]["refused"] += 1
        return sum((_counted(*each) for each in self._counts.items()), Outcome({}, tuple(refusals)))

    def _encode(self, sink: str, most_rows: int | None, entries: pl.DataFrame) -> Payload:
        plan, is_scope, entries = self._plan, SCOPE in entries, entries.slice(0, most_rows)
        self._counts[sink]["scoped" if is_scope else "entries"] += len(entries)
        entries, unfit = plan.sql.narrowing.split(entries)
        if is_scope:  # A combination that does not fit is no row's.
            entries = entries.unique(entries.drop(ROW).columns)
        else:
            self._refuse(sink, unfit)
            entries = self._without_blind_deletes(sink, entries)
            self._repeats.add(entries)
        first, self._numbered = self._numbered + 1, self._numbered + len(entries)
        numbers = pl.int_range(first, self._numbered + 1, eager=True).alias("$entry")
        notes = numbers, plan.way_of(sink, entries), entries[ROW]
        return as_payload([*notes, *wire_columns(entries, plan.sql).values()])

    def _without_blind_deletes(self, sink: str, entries: pl.DataFrame) -> pl.DataFrame:
        for gap in (each for each in self._write.unit.gaps_of(sink) if DELETES in each.stand_ins):
            is_blind = pl.col(DELETES) & gap.covers(pl.col(ROW))
            rows = entries.filter(is_blind)[ROW]
            self._refuse(sink, [(row, _BLIND_DELETE) for row in rows], "MISSING_COLUMN")
            entries = entries.filter(~is_blind)
        return entries

    def _refuse(self, sink: str, found: list[tuple[int, str]], *code: str) -> None:
        room = max(self.max_refusals - len(self._refusals), 0)
        self._refusals += [Refusal(sink, row, reason, *code) for row, reason in found[:room]]

    async def _compare(self) -> None:
        plan, changes = self._plan, self.changes.table
        if plan.scope_columns:
            await self._execute(f"{plan.scope.emptied()}; {plan.fill_scope}; ANALYZE {plan.scope}")
            nulls = (
                f"SELECT true FROM {plan.scope} WHERE num_nulls({listed(plan.scope_columns)}) > 0"
            )
            plan.has_null_scope = bool(await self._value(f"{nulls} LIMIT 1"))
        if plan.is_worth_sifting:
            has_rows = f"SELECT EXISTS (SELECT FROM {plan.sql.stored})"
            plan.has_rows = bool(await self._value(has_rows))
        if is_sifted := await self._is_worth_sifting():
            statistics = f"ANALYZE {plan.buffer} ({listed(plan.sql.key)})"
            await self._execute(f"{plan.differing.emptied()}; {statistics}; {plan.sift}")
        await self._execute(changes.emptied())
        await self._by_index(plan.decide(changes, is_sifted))
        if plan.replacing and is_sifted:
            await self._by_index(plan.decide_missing(changes, self._numbered))
        if any(way.only_inserts or way.only_updates for way in plan.ways):
            await self._apply_rules()
        await self.recorder.look_before()

    async def _is_worth_sifting(self) -> bool:
        """It finds what a snapshot lacks. Otherwise it only pays where most rows are equal."""
        plan = self._plan
        if not (plan.has_rows and plan.is_worth_sifting):
            return False
        if plan.replacing or self._numbered < 10 * _SAMPLE_ENTRIES:
            return True
        return not await self._by_index(plan.most_differ(100 * _SAMPLE_ENTRIES / self._numbered))

    async def _apply_rules(self) -> None:
        table = self.store.table
        rules = {
            "no row": (f"'{table}' has no row with this key, and the sink only updates", "NO_ROW"),
            "exists": (f"the key exists already in '{table}', and the sink only inserts",),
        }
        search = (
            f'SELECT "$way", "$row", "$action" FROM {self.changes.table}'
            ' WHERE "$action" = ANY ($1) ORDER BY "$row" LIMIT $2'
        )
        found = await self._connection.fetch(
            search, list(rules), self.max_refusals, timeout=LONG_COMMAND_SECONDS
        )
        ways = self._plan.ways
        self._refusals += [
            Refusal(ways[way].target.sink, row, *rules[it]) for way, row, it in found
        ]

    async def _drop_unreadable(self) -> None:
        plan = self._plan
        counts = ", ".join(f"count({quote(name)})" for name in plan.sql.types)
        await self._execute(plan.buffer.indexed(NUMBER))
        reading = f"SELECT {counts} FROM {plan.entries} WHERE {PICKED}"
        _, refused = await bisect(self._connection, reading, self._numbered, self.max_refusals)
        self._refusals += await self._named(plan.buffer, refused)
        drop = f"DELETE FROM {plan.buffer} WHERE {NUMBER} = ANY ($1)"
        await self._connection.execute(drop, list(refused))

    async def _named(self, table: object, refused: dict[int, Objection]) -> list[Refusal]:
        if not refused:
            return []
        search = f'SELECT {NUMBER}, "$way", "$row" FROM {table} WHERE {NUMBER} = ANY ($1)'
        rows = await self._connection.fetch(search, list(refused))
        texts = await reasons(self._connection, [refused[number] for number, _, _ in rows])
        missing = "a row that the batch does not have could not be removed: "
        return [
            Refusal(self._plan.ways[way].target.sink, row, missing * (row is None) + text)
            for (_, way, row), text in zip(rows, texts, strict=True)
        ]

    async def _by_index(self, statement: str) -> int:
        return await self._value("SELECT loadbay.run_by_index($1)", statement)

    async def _value(self, query: str, *arguments: object) -> int:
        value: int = await self._connection.fetchval(
            query, *arguments, timeout=LONG_COMMAND_SECONDS
        )
        return value

    async def _execute(self, statements: str) -> None:
        await self._connection.execute(statements, timeout=LONG_COMMAND_SECONDS)


def _counted(sink: str, fates: Counter[str]) -> Outcome:
    """An entry that was given no action equals its row."""
    written = fates["entries"] - fates["superseded"] - fates["refused"]
    return Outcome.of(
        sink,
        written=written,
        inserted=fates["insert"],
        deleted=fates["delete"],
        unchanged=written - sum(fates[action] for action in _WRITTEN),
        removed=fates["remove"],
        superseded=fates["superseded"],
        refused=fates["refused"],
        scoped=fates["scoped"],
    )
