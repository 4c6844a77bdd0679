"""Commits entries and their ledger row in one transaction, with a time limit on every wait."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress
from functools import partial
from typing import TypeVar
from uuid import UUID

import asyncpg
from asyncpg import DeadlockDetectedError, UniqueViolationError

from loadbay.errors import Failure, Outage
from loadbay.failpoints import failpoint
from loadbay.postgres import (
    COMMAND_SECONDS,
    LONG_COMMAND_SECONDS,
    borrowed,
    is_outage,
    is_refusal,
    store_errors,
)
from loadbay.store import direct, history, ledger, staged, turns, undo
from loadbay.store.catalog import TableTraits, existing_table, fingerprint, read_traits
from loadbay.store.changes import Overtaken
from loadbay.store.direct import NeedsStaging, Strategy
from loadbay.store.fit import objections
from loadbay.store.stores import Store, Target
from loadbay.store.tables import LiveTable
from loadbay.store.writes import Apply, Chunk, Outcome, Preview, Write

T = TypeVar("T")

_MAX_KNOWN_TARGETS = 1_000
_ATTEMPTS = 5  # Of a write that others keep getting in the way of. It is then an outage.
_BEGIN = """
BEGIN ISOLATION LEVEL READ COMMITTED;
SET LOCAL application_name = 'loadbay writer';
SET LOCAL lock_timeout = {lock_ms};
SET LOCAL idle_in_transaction_session_timeout = {stall_ms};
SET LOCAL jit = off;
SET LOCAL loadbay.superseded = 0;
SET LOCAL loadbay.rows = 0;
"""
# No timeout of the server ends a session that is paused in the middle of a message.
_END_STALLED_WRITERS = """
SELECT pg_terminate_backend(pid) FROM pg_stat_activity
WHERE (datname, usename, application_name) = (current_database(), current_user, 'loadbay writer')
  AND wait_event_type = 'Client' AND state_change < now() - make_interval(secs => $1)
"""


class Writer:
    """Writes to one database. Its methods raise only `Outage` or `Failure`."""

    def __init__(self, pool: asyncpg.Pool, lock_seconds: float = 10) -> None:
        self._pool, self._stall_seconds = pool, 2 * lock_seconds
        self._begin = _BEGIN.format(
            lock_ms=round(lock_seconds * 1000), stall_ms=round(self._stall_seconds * 1000)
        )
        self._has_ledger = False
        self._known: dict[Target, tuple[str | None, LiveTable]] = {}

    async def write(self, write: Write, targets: Mapping[str, Target]) -> Outcome:
        """`targets` are by sink."""
        with store_errors():
            if isinstance(write, Chunk) and write.is_staged:
                return await self._stage(write)
            own = [targets[sink] for sink in _with_work(write, targets)]
            if len(own) > 1:
                own = [targets[sink] for wave in (await self.traits(own)).waves() for sink in wave]
            return await _in_spite_of_others(partial(self._run, write, own))

    async def traits(self, targets: Iterable[Target]) -> TableTraits:
        with store_errors():
            async with borrowed(self._pool, COMMAND_SECONDS) as connection:
                return await read_traits(connection, targets)

    async def forget(self, batch_ids: Sequence[UUID]) -> None:
        """Removes the ledger rows and staged chunks of batches that will never be run again."""
        with store_errors():
            async with self._transaction() as connection:
                await ledger.forget(connection, batch_ids)

    async def expire(self, batch_ids: Sequence[UUID]) -> None:
        """Removes their history too, after which they cannot be undone."""
        with store_errors():
            async with self._transaction() as connection:
                await ledger.forget(connection, batch_ids)
                await history.expire(connection, batch_ids)

    async def changes(
        self, batch_id: UUID, stores: Sequence[str], after: int, limit: int
    ) -> dict[int, history.Change]:
        with store_errors():
            async with self._transaction() as connection:
                return await history.read_changes(connection, batch_id, stores, after, limit)

    async def undo(
        self, stores: Sequence[Store], batch_id: UUID, control_id: UUID, is_preview: bool
    ) -> Outcome | None:
        async def attempt() -> Outcome | None:
            async with self._transaction(stores=stores) as connection:
                await connection.execute("SAVEPOINT preview")
                outcome = await undo.undo(connection, stores, batch_id, control_id)
                failpoint("before-commit")
                if is_preview:
                    await connection.execute("ROLLBACK TO SAVEPOINT preview")
            return outcome

        with store_errors():
            return await _in_spite_of_others(attempt)

    async def abandon(self, batch_id: UUID, generation: int) -> None:
        """The mark commits first, so that no write can begin while the others are stopped."""
        with store_errors():
            for step in (ledger.mark_abandoned, ledger.stop_writers):
                async with self._transaction() as connection:
                    await step(connection, batch_id, generation)

    async def committed(self, batch_id: UUID, generation: int) -> dict[object, Outcome]:
        with store_errors():
            async with self._transaction() as connection:
                return await ledger.committed(connection, batch_id, generation)

    async def _stage(self, chunk: Chunk) -> Outcome:
        outcome = Outcome.of_all(chunk, "staged")
        async with self._transaction(chunk) as connection:
            if first := await ledger.claim(connection, chunk, outcome):
                return first
            await ledger.stage(connection, chunk)
        return outcome

    async def _run(
        self, write: Write, targets: Sequence[Target], strategy: Strategy = Strategy.OPTIMISTIC
    ) -> Outcome:
        try:
            return await self._attempt(write, targets, strategy)
        except (asyncpg.PostgresError, NeedsStaging) as error:
            is_refused = is_refusal(error) or isinstance(error, NeedsStaging)
            # The direct path locks an apply's rows chunk by chunk, the staged path in key order.
            is_tangled = isinstance(error, DeadlockDetectedError) and not isinstance(write, Chunk)
            if strategy is Strategy.STAGED or not (is_refused or is_tangled):
                raise
            is_surprised = (
                isinstance(error, UniqueViolationError) and strategy is Strategy.OPTIMISTIC
            )
        return await self._run(
            write, targets, Strategy.CAUTIOUS if is_surprised else Strategy.STAGED
        )

    async def _attempt(
        self, write: Write, targets: Sequence[Target], strategy: Strategy
    ) -> Outcome:
        expected = Outcome.of_all(write, "written") + Outcome.of_all(write, "inserted")
        async with self._transaction(write, (each.store for each in targets)) as connection:
            if first := await ledger.claim(connection, write, expected):
                return first
            tables = {target: await self._table(connection, target) for target in targets}
            if isinstance(write, Preview):
                outcome = await self._preview(connection, write, tables, strategy)
            else:
                outcome = await self._write_entries(connection, write, tables, strategy)
            failpoint("before-commit")
            if outcome != expected:
                await ledger.amend(connection, write, outcome)
            for apply in write.applies if isinstance(write, Preview) else [write]:
                if isinstance(apply, Apply):
                    await ledger.unstage(connection, apply)
        return outcome

    async def _preview(
        self,
        connection: asyncpg.Connection,
        preview: Preview,
        tables: Mapping[Target, LiveTable],
        strategy: Strategy,
    ) -> Outcome:
        """Only its ledger row commits, so that a repeated request gets the same answer."""
        await connection.execute("SAVEPOINT preview")
        parts, targets = [], {target.sink: target for target in tables}
        for apply in preview.applies:
            sinks = _with_work(apply, targets)
            own = {target: table for target, table in tables.items() if target.sink in sinks}
            parts.append(await self._write_entries(connection, apply, own, strategy))
        stores, most = [target.store.name for target in tables], history.PREVIEW_CHANGES
        changes = await history.read_changes(connection, preview.unit.batch_id, stores, 0, most)
        await connection.execute("ROLLBACK TO SAVEPOINT preview")
        shown = (history.shown(it, [each.store for each in tables]) for it in changes.values())
        return Outcome(parts=tuple(parts), changes=tuple(shown))

    async def _write_entries(
        self,
        connection: asyncpg.Connection,
        write: Chunk | Apply,
        tables: Mapping[Target, LiveTable],
        strategy: Strategy,
    ) -> Outcome:
        unit = write.unit
        needs_all = turns.needs_comparing if unit.is_vetted else turns.is_ordered
        for target in tables if isinstance(write, Chunk) and write.ordinal else ():
            if needs_all(target, tables[target], unit):
                raise Failure(
                    f"The table '{target.store.table}' changed during the load, so the batch may "
                    "be partly written. Replay the batch."
                )
        if not tables:
            outcome = Outcome()
        elif strategy is not Strategy.STAGED and (
            upserts := direct.upserts_for(connection, write, tables)
        ):
            await turns.check_turns(connection, unit, tables)
            is_watched = unit.terms.is_preview
            async with staged.watching(connection, write, tables) if is_watched else nullcontext():
                outcome = await direct.write_entries(connection, write, upserts, strategy)
        else:
            # A foreign key between other tables leaves this one's fingerprint as it was.
            fresh = {target: await existing_table(connection, target.store) for target in tables}
            outcome = await staged.write_entries(connection, write, fresh)
        _check_nothing_is_missing(write, outcome)
        return outcome

    async def _table(self, connection: asyncpg.Connection, target: Target) -> LiveTable:
        """Binary COPY into a column that has changed could store wrong numbers without an error."""
        store = target.store
        current = await fingerprint(connection, store.table)
        if (known := self._known.get(target)) and known[0] == current:
            return known[1]
        table = await existing_table(connection, store)
        if problems := [finding.message for finding in objections(store, table)]:
            raise Failure(f"The table '{store.table}' no longer fits. {' '.join(problems)}")
        if len(self._known) >= _MAX_KNOWN_TARGETS:
            self._known.clear()
        self._known[target] = current, table
        return table

    @asynccontextmanager
    async def _transaction(
        self, write: Write | None = None, stores: Iterable[Store] = ()
    ) -> AsyncIterator[asyncpg.Connection]:
        """Locks the tables against changes of shape, but not against other writers."""
        tables = sorted({store.table for store in stores})
        locks = "".join(f"LOCK {table.sql} IN ROW EXCLUSIVE MODE;" for table in tables)
        if write:
            locks += ledger.writers_lock(write.unit)
        # An apply may take long to commit, too: that is when deferred checks run.
        commit_seconds = None if isinstance(write, Chunk) else LONG_COMMAND_SECONDS
        async with self._pool.acquire(timeout=COMMAND_SECONDS) as connection:
            try:
                if not (write and self._has_ledger):  # Writes look only once, for their speed.
                    await ledger.create(connection)
                    self._has_ledger = True
                await connection.execute(self._begin + locks)
                yield connection
                await connection.execute("COMMIT", timeout=commit_seconds)
            except BaseException as error:
                await self._roll_back(connection, error)
                raise

    async def _roll_back(self, connection: asyncpg.Connection, error: BaseException) -> None:
        if isinstance(error, asyncpg.LockNotAvailableError):
            await connection.execute("ROLLBACK")
            await connection.execute(_END_STALLED_WRITERS, self._stall_seconds)
        elif isinstance(error, Exception) and not is_outage(error):
            await connection.execute("ROLLBACK")
        else:
            # After a failover, or while read-only, only a new session sees the recovery.
            with suppress(asyncpg.InterfaceError):
                connection.terminate()


def _with_work(write: Write, targets: Mapping[str, Target]) -> list[str]:
    """A table is not waited for where there is nothing to do to it."""
    return [
        sink
        for sink, count in write.entry_counts.items()
        if count or (sink in targets and targets[sink].options.allows.removes_rows)
    ]


async def _in_spite_of_others(attempt: Callable[[], Awaitable[T]]) -> T:
    for _ in range(_ATTEMPTS):
        with suppress(Overtaken, DeadlockDetectedError):
            return await attempt()
    raise Outage("Other transactions keep writing the same rows.")


def _check_nothing_is_missing(write: Write, outcome: Outcome) -> None:
    """A failover may have lost staged chunks, and the rest must not pass for the whole."""
    found = sum(map(outcome.total, ("written", "superseded", "refused", "scoped")))
    if found != (expected := sum(write.entry_counts.values())):
        raise Failure(
            f"The database has {found:,} of the {expected:,} entries that were staged in it, so"
            " none of them was written. Replay the batch."
        )
