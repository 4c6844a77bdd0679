"""A batch's control row. A transition is a compare-and-set, so a late worker changes nothing."""

from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

import asyncpg
import msgspec

from loadbay.control.batch import Batch, BatchRun, Counts, Seal, Summary
from loadbay.control.database import QUERIES, ControlDatabase
from loadbay.control.lifecycle import LOADED, TRANSITIONS, Effect, Event, State
from loadbay.failpoints import failpoint

_MAY_BE_OPEN = (State.LOADED_WITH_ERRORS, State.REJECTED)
_RESTARTED = "It was waiting for its turn, and started again on a new deployment."


class Selection(NamedTuple):
    """Which batches to list. None stands for any."""

    channels: list[str] | None
    packages: list[str] | None
    states: list[State] | None
    file: str | None = None  # A part of a file's name.
    since: datetime | None = None
    until: datetime | None = None
    is_preview: bool | None = None
    is_correction: bool | None = None
    is_repeat: bool | None = None
    is_open: bool | None = None  # Something of its upload is still to be mended.
    related: UUID | None = None  # The batch that they correct, repeat or preview.
    waiting_for: UUID | None = None


class Sending(NamedTuple):
    """What the sender of a batch asks for."""

    repeat: bool = False
    preview: bool = False
    overwrite: bool = False
    allow_removals: bool = False  # Only in process. An upload is kept, and is replayed with it.


class Between(NamedTuple):
    """Batches of one kind that lie between two others."""

    deployment_id: str
    channel: str
    is_receiving: bool
    newest: str


class Batches:
    def __init__(self, database: ControlDatabase) -> None:
        self._database = database

    async def begin(
        self, channel: str, deployment_id: str, chunk_rows: int, sending: Sending
    ) -> BatchRun | None:
        """None where the channel is held for a migration, or has moved to another deployment."""
        terms = sending.repeat, sending.preview, sending.overwrite
        batch_id = await self._database.value(
            "begin_batch", channel, deployment_id, chunk_rows, *terms
        )
        return batch_id and BatchRun(
            plain(batch_id), channel, deployment_id, 0, chunk_rows, sending.preview
        )

    @asynccontextmanager
    async def begin_in_process(
        self, channel: str, deployment_id: str, chunk_rows: int, sending: Sending
    ) -> AsyncIterator[BatchRun]:
        """Holds the batch's lock. Whoever finds it free knows that this process has gone."""
        async with self._database.connection() as connection:
            try:
                # The lock is taken before the row can be seen.
                async with self._database.request() as other, other.transaction():
                    batch_id = await other.fetchval(
                        QUERIES["begin_in_process"], channel, deployment_id, chunk_rows, *sending
                    )
                    await connection.execute(QUERIES["hold_in_process"].format(id=batch_id))
                yield BatchRun(
                    plain(batch_id), channel, deployment_id, 0, chunk_rows, sending.preview
                )
            finally:
                with suppress(asyncpg.InterfaceError):
                    connection.terminate()

    async def seal(
        self,
        run: BatchRun,
        seal: Seal,
        idempotency_key: str | None = None,
        files: Sequence[str] = (),
    ) -> bool:
        """False where the upload was given up, or another one took its key. It may be repeated."""
        sources, target, *_ = TRANSITIONS[Event.SEAL]
        failpoint("before-seal")
        try:
            is_sealed = await self._database.value(
                "seal_batch", run.batch_id, sources, target, seal, idempotency_key, "\n".join(files)
            )
        except asyncpg.UniqueViolationError:
            return False
        failpoint("after-seal")
        return bool(is_sealed)

    async def discard_unsealed(self, run: BatchRun) -> bool:
        return bool(await self._database.value("discard_batch", run.batch_id))

    async def move(self, run: BatchRun, event: Event, **columns: Any) -> Batch | None:
        """None where the event does not apply, or the batch has been replayed since."""
        async with self._database.request() as connection:
            return await _move(connection, run, event, columns)

    async def fail(self, run: BatchRun, error: str) -> Batch | None:
        return await self.move(run, Event.FAIL, error=error.replace("\0", ""))

    async def retry(self, batch: Batch) -> Batch | None:
        return await self.move(batch.run, Event.RETRY, error=None, redrives=0)

    async def abandon(self, batch: Batch, event: Event, error: str | None) -> Batch | None:
        """Frees its idempotency key, so that the file can be sent again."""
        return await self.move(
            batch.run, event, error=error, accepted=batch.was_loaded, idempotency_key=None
        )

    async def replay(self, batch: Batch, allow_removals: bool = False) -> Batch | None:
        """None also where its channel is gone, is held, or has passed to another package."""
        async with self._database.request() as connection, connection.transaction():
            if not (deployment_id := await connection.fetchval(QUERIES["lock_replay"], batch.id)):
                return None
            columns = _next_generation(batch, deployment_id) | {"allow_removals": allow_removals}
            return await _move(connection, batch.run, Event.REPLAY, columns)

    async def save_counts(self, run: BatchRun, states: Collection[State], counts: Counts) -> bool:
        """False where the batch is no longer in one of these states."""
        arguments = run.batch_id, run.generation, states, counts
        return bool(await self._database.value("save_counts", *arguments))

    async def touch(self, batch_ids: Collection[UUID], is_arriving: bool = True) -> None:
        """Says that these batches are being worked on, so that they are not taken for stalled.

        Only intake keeps an upload that is arriving alive.
        """
        if batch_ids:
            await self._database.rows("touch_batches", list(batch_ids), is_arriving)

    async def claim_stalled(self, stall_seconds: float) -> list[Batch]:
        return await self._all("claim_stalled_batches", stall_seconds)

    async def discard_silent_uploads(self, silent_seconds: float) -> None:
        await self._database.rows("discard_silent_uploads", silent_seconds)

    async def orphans(self) -> list[Batch]:
        """Unfinished batches of commands that are no longer running."""
        return await self._all("list_orphans")

    async def claim_effects(self, among: Collection[Effect]) -> list[tuple[int, Effect, BatchRun]]:
        """Those that are due. Each is due again, after a growing pause, until it is done."""
        effects = []
        for row in await self._database.rows("claim_effects", among):
            ids = {name: row[name] and plain(row[name]) for name in ("batch_id", "origin")}
            run = msgspec.convert({**row, **ids}, BatchRun)
            effects.append((row["id"], Effect(row["effect"]), run))
        return effects

    async def effect_done(self, number: int) -> None:
        await self._database.rows("finish_effect", number)

    async def is_fenced(self, batch_id: UUID) -> bool:
        return not await self._database.rows("list_fences", batch_id)

    async def get(self, batch_id: UUID) -> Batch | None:
        return await self._one("get_batch", batch_id)

    async def get_by_key(self, channel: str, idempotency_key: str) -> Batch | None:
        return await self._one("get_batch_by_key", channel, idempotency_key)

    async def get_unfinished(self, run: BatchRun) -> Batch | None:
        batch = await self.get(run.batch_id)
        return batch if batch and batch.run == run and not batch.is_final else None

    async def original_of(self, batch_id: UUID, or_partly_written: bool) -> UUID | None:
        """The latest accepted batch of its channel that has its bytes."""
        original = await self._database.value("find_original", batch_id, or_partly_written)
        return original and plain(original)

    async def between(self, batch_id: UUID, original: UUID) -> list[Between]:
        """Those of other files that have written, or may yet."""
        rows = await self._database.rows("list_between", batch_id, original)
        return [Between(*row) for row in rows]

    async def newest(self, selection: Selection, before: UUID | None, limit: int) -> list[Batch]:
        async with self._database.request() as connection, connection.transaction(readonly=True):
            # A plan made for any arguments could use none of the indexes.
            await connection.execute("SET LOCAL plan_cache_mode = force_custom_plan")
            arguments = *selection, before, limit, *_cases(selection.file or "")
            rows = await connection.fetch(QUERIES["list_batches"], *arguments)
        return list(map(read_batch, rows))

    async def left_open(self, batches: Sequence[Batch]) -> dict[UUID, Batch]:
        """For each of these that is open: itself, or the correction that has left out least."""
        ids = [each.id for each in batches if each.state in _MAY_BE_OPEN]
        rows = await self._database.rows("list_left_open", ids) if ids else []
        return {plain(row["upload"]): read_batch(row) for row in rows}

    async def count_open(self) -> list[tuple[str, State, int, float]]:
        """Channel, state, count, and the oldest one's age in seconds."""
        rows = await self._database.rows("count_open_batches")
        return [(channel, State(state), count, age) for channel, state, count, age in rows]

    async def _all(self, query: str, *arguments: object) -> list[Batch]:
        return list(map(read_batch, await self._database.rows(query, *arguments)))

    async def _one(self, query: str, *arguments: object) -> Batch | None:
        return next(iter(await self._all(query, *arguments)), None)


async def derive(
    connection: asyncpg.Connection, batch: Batch, origin: Batch, columns: dict[str, Any]
) -> Batch | None:
    """A batch with no bytes of its own shares the seal, so that the upload is not trimmed."""
    assert origin.seal
    columns = columns | {"origin": origin.id, "files": batch.files or origin.files}
    if not batch.seal:
        seal = origin.seal
        columns |= {"seal": seal, "partition": seal.partition, "first_offset": seal.first_offset}
    return await _move(connection, batch.run, Event.DERIVE, columns)


async def restart_waiting(
    connection: asyncpg.Connection, package: str, channels: list[str], deployment_id: str
) -> None:
    """In the transaction that ends a migration's hold on these channels."""
    for row in await connection.fetch(QUERIES["list_held_waiters"], package, channels):
        batch = read_batch(row)
        ended = msgspec.structs.replace(batch, state=State.ABANDONED, error=_RESTARTED)
        await _move(connection, batch.run, Event.RESTART, _next_generation(ended, deployment_id))


def _cases(text: str) -> tuple[str, str]:
    """Its other letters as capitals and small, since a database may know only those of ASCII."""
    pairs = {(letter.upper(), letter.lower()) for letter in text if not letter.isascii()}
    simple = [pair for pair in pairs if len("".join(pair)) == 2]
    return "".join(capital for capital, _ in simple), "".join(small for _, small in simple)


def _next_generation(batch: Batch, deployment_id: str) -> dict[str, Any]:
    return {
        "generation": batch.generation + 1,
        "deployment_id": deployment_id,
        "earlier": batch.generations,
        "summary": Summary(),
        "error": None,
        "redrives": 0,
        "lost_place": True,
    }


async def _move(
    connection: asyncpg.Connection, run: BatchRun, event: Event, columns: dict[str, Any]
) -> Batch | None:
    sources, target, effect, only_held_up = TRANSITIONS[event]
    if target in LOADED and (summary := columns.get("summary")):
        left_out = None if target is State.LOADED else summary.dead_letters.row_count
        columns = columns | {"dead_letters": left_out}
    arguments = [
        run.batch_id,
        run.generation,
        sources,
        target,
        target.is_final,
        effect,
        only_held_up,
    ]
    changes = "".join(f", {name} = ${at}" for at, name in enumerate(columns, len(arguments) + 1))
    statement = QUERIES["move_batch"].format(changes=changes)
    row = await connection.fetchrow(statement, *arguments, *columns.values())
    return row and read_batch(row)


def read_batch(row: asyncpg.Record) -> Batch:
    ids = {
        name: row[name] and plain(row[name])
        for name in ("id", "repeat_of", "waiting_for", "origin", "corrects", "corrected_by")
    }
    return msgspec.convert({**row, **ids}, Batch)


def plain(batch_id: UUID) -> UUID:
    """asyncpg gives a subclass of its own, which encoders do not know."""
    return UUID(bytes=batch_id.bytes)
