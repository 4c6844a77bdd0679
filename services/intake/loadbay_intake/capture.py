"""Makes an upload durable, however it came. Only a sealed upload is answered for, or loaded."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from functools import partial
from uuid import UUID

import structlog

from loadbay.control.batch import Batch, BatchRun, Seal
from loadbay.control.batches import Sending
from loadbay.control.changes import DEPLOYMENTS
from loadbay.errors import Outage, WorkDropped
from loadbay.kafka.messages import FileFacts
from loadbay.kafka.outbox import StreamWriter
from loadbay.kafka.topics import UPLOADS
from loadbay.retry import within
from loadbay.service import metrics
from loadbay.service.runtime import Service
from loadbay.service.traces import span
from loadbay_intake.admission import Admission
from loadbay_intake.refusals import Deferral, Refusal
from loadbay_intake.routing import Routing

log = structlog.get_logger()

# Each file is announced by its facts, and its bytes follow.
Upload = AsyncIterator[FileFacts | bytes]

# Larger messages cost less, as long as few uploads are each gathering one in memory.
LEAST_MESSAGE_BYTES, MOST_MESSAGE_BYTES, GATHERED_BYTES = 1 << 20, 3 << 20, 24 << 20
PATIENCE_SECONDS = 8
SILENCE_SECONDS = 20  # The longest wait for a migration. Proxies cut a silent request at 60.

_PLAINLY = Sending()


class Capture:
    def __init__(self, service: Service, routing: Routing, admission: Admission) -> None:
        self._service, self._batches = service, service.batches
        self._routing, self._admission = routing, admission
        self._unsealed: dict[UUID, asyncio.Timeout] = {}  # Each with the means to end it.

    async def take(
        self,
        channel: str,
        upload: Upload,
        idempotency_key: str | None = None,
        sending: Sending = _PLAINLY,
    ) -> UUID:
        """The id of the sealed batch. Where the key has been used, that is the first batch's."""
        with self._admission.admitted(channel):
            names: list[str] = []
            upload = _noting_names(self._admission.limited(upload), names)
            idempotency_key = None if sending.preview else idempotency_key
            if first := await self._first_with(channel, idempotency_key):
                return _repeat_of(first, await _hash(upload))
            run = await self._begin(channel, sending)
            outbox = self._service.producer.stream(UPLOADS, run, stream=run.batch_id)
            try:
                return await self._seal(
                    run, await self._receive(run, upload, outbox), idempotency_key, names
                )
            except Exception:
                await self._give_up(run, outbox)
                raise

    async def derive(
        self, channel: str, sending: Sending, start: Callable[[BatchRun], Awaitable[Batch]]
    ) -> Batch:
        """Begins a batch that has no bytes of its own. `start` gives it those of another."""
        with self._admission.admitted(channel):
            run = await self._begin(channel, sending)
            try:
                return await start(run)
            except (Exception, WorkDropped) as error:
                await self._give_up(run)
                if isinstance(error, WorkDropped):
                    raise Outage(str(error)) from None
                raise

    async def cancel(self, channel: str, idempotency_key: str) -> UUID | None:
        """Takes the key, so that no upload is sealed under it. Gives the batch of one that is."""
        claim = partial(self._service.database.rows, "cancel_upload", channel, idempotency_key)
        await within(PATIENCE_SECONDS, claim)
        first = await self._first_with(channel, idempotency_key)
        return first.id if first and first.seal else None

    async def report_progress(self) -> None:
        """Keeps slow uploads from being discarded as silent, unless they hold others up."""
        if not (arriving := list(self._unsealed)):
            return
        await self._batches.touch(arriving)
        seconds = self._service.limits.max_hold_seconds
        for (batch_id,) in await self._service.database.rows(
            "list_slow_holders", arriving, seconds
        ):
            if (deadline := self._unsealed.get(batch_id)) and not deadline.expired():
                deadline.reschedule(0)

    async def _receive(self, run: BatchRun, upload: Upload, outbox: StreamWriter) -> Seal:
        try:
            async with asyncio.timeout(None) as deadline:
                self._unsealed[run.batch_id] = deadline
                with span("receive", run, is_root=True):
                    return await _send(upload, outbox, self._message_bytes)
        except TimeoutError:
            if not deadline.expired():
                raise
            limit = self._service.limits.describe("max_hold_seconds")
            raise Deferral("slow", f"The upload kept a later batch waiting past {limit}.") from None
        finally:
            del self._unsealed[run.batch_id]

    def _message_bytes(self) -> int:
        share = GATHERED_BYTES // len(self._unsealed)
        return max(LEAST_MESSAGE_BYTES, min(share, MOST_MESSAGE_BYTES))

    async def _begin(self, channel: str, sending: Sending) -> BatchRun:
        """Waits while a migration holds the channel."""

        async def begin() -> BatchRun | None:
            if not (live := self._routing.channels.get(channel)):
                return None
            chunk_rows = self._service.settings.chunk_rows
            return await self._batches.begin(channel, live.deployment_id, chunk_rows, sending)

        async def begin_anew() -> BatchRun | None:
            if run := await begin():
                return run
            await self._routing.refresh()
            return await begin()

        look = partial(within, PATIENCE_SECONDS, begin_anew)
        if not (run := await self._service.changes.wait_for(DEPLOYMENTS, look, SILENCE_SECONDS)):
            raise Deferral("held", "The channel is waiting for a migration.")
        return run

    async def _seal(self, run: BatchRun, seal: Seal, key: str | None, names: list[str]) -> UUID:
        """The key is claimed here, so of two uploads at once the first to be whole has it."""
        if await within(PATIENCE_SECONDS, lambda: self._batches.seal(run, seal, key, names)):
            metrics.UPLOAD_BYTES.labels(run.channel).inc(seal.size_bytes)
            log.info("sealed", batch=str(run.batch_id), channel=run.channel, bytes=seal.size_bytes)
            return run.batch_id
        await self._batches.discard_unsealed(run)
        if first := await self._first_with(run.channel, key):
            return _repeat_of(first, seal.sha256)
        raise Deferral("unavailable", "The upload stood still for too long. Send it again.")

    async def _first_with(self, channel: str, key: str | None) -> Batch | None:
        if key is None:
            return None
        return await within(PATIENCE_SECONDS, lambda: self._batches.get_by_key(channel, key))

    async def _give_up(self, run: BatchRun, outbox: StreamWriter | None = None) -> None:
        """Not waited for long, since the sender waits too. Recovery removes what is left."""
        with suppress(Outage, TimeoutError):
            if await asyncio.wait_for(self._batches.discard_unsealed(run), 1) and outbox:
                await outbox.abort()


async def _noting_names(upload: Upload, names: list[str]) -> Upload:
    async for item in upload:
        if isinstance(item, FileFacts) and item.name:
            names.append(item.name)
        yield item


async def _send(upload: Upload, outbox: StreamWriter, message_bytes: Callable[[], int]) -> Seal:
    digest, size, files = hashlib.sha256(), 0, 0
    unsent: list[bytes] = []
    unsent_bytes, starting = 0, None
    async for item in upload:
        is_next_file = isinstance(item, FileFacts) and (starting or unsent)
        if is_next_file or unsent_bytes >= message_bytes():
            await outbox.write(unsent, file=starting)
            unsent, unsent_bytes, starting = [], 0, None
        if isinstance(item, FileFacts):
            starting, files = item, files + 1
        else:
            digest.update(item)
            unsent.append(item)
            unsent_bytes += len(item)
            size += len(item)
    await outbox.write(unsent, last=True, file=starting)
    return Seal(
        size, digest.hexdigest(), outbox.partition, outbox.first_offset, outbox.last_offset, files
    )


async def _hash(upload: Upload) -> str:
    digest = hashlib.sha256()
    async for item in upload:
        if isinstance(item, bytes):
            digest.update(item)
    return digest.hexdigest()


def _repeat_of(first: Batch, sha256: str) -> UUID:
    if not first.seal:
        raise Refusal("conflict", "The upload with this Idempotency-Key was cancelled.")
    if first.seal.sha256 == sha256:
        return first.id
    raise Refusal(
        "conflict", f"This Idempotency-Key belongs to batch {first.id}, with other bytes."
    )
