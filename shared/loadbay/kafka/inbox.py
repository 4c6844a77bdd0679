"""One incoming stream, whose messages wait in memory while there is room, and then on disk."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from pathlib import Path

from loadbay.errors import WorkDropped
from loadbay.kafka.messages import Message, MessageHeader
from loadbay.scratch import ScratchFile

IDLE_SECONDS = 300


@dataclass
class InboxBudget:
    """The space that all of a consumer's inboxes share."""

    directory: Path
    free_memory_bytes: int = 48 << 20
    waiting_bytes: int = 0


@dataclass(frozen=True)
class _OnDisk:
    read: Callable[[], bytes]
    size: int

    def __len__(self) -> int:
        return self.size


class StreamReader:
    def __init__(
        self,
        label: MessageHeader,
        age_seconds: float,
        room: InboxBudget,
        is_taken_over: bool = False,
    ) -> None:
        self.label = label  # That of the first message.
        self.age_seconds = age_seconds  # Of the first message, when it was read.
        self.is_taken_over = is_taken_over  # It is older than this reader's turn at its partition.
        self.is_complete = False
        self._room = room
        self._waiting: deque[tuple[MessageHeader, bytes | _OnDisk]] = deque()
        self._arrived = asyncio.Event()
        self._next_number = 0
        self._file: ScratchFile | None = None
        self._starved_since: float | None = None
        self._dropped: str | None = None

    @property
    def starved_seconds(self) -> float:
        """How long its reader has been waiting for the next message."""
        return 0 if self._starved_since is None else time.monotonic() - self._starved_since

    async def put(self, message: Message) -> None:
        label, payload = message
        if self._dropped or label.number < self._next_number:
            return
        if label.aborted or label.number > self._next_number:
            self.drop("its sender gave up" if label.aborted else "a message is missing")
            return
        try:
            kept = await self._keep(payload)
        except OSError as error:
            self.drop(f"the spool cannot be written: {error.strerror}")
            return
        self._waiting.append((label, kept))
        self._room.waiting_bytes += len(kept)
        self._next_number += 1
        self.is_complete = label.last
        self._arrived.set()
        if self._dropped:
            self.drop(self._dropped)

    async def messages(self) -> AsyncIterator[Message]:
        last = False
        while not last:
            await self._wait_until(lambda: bool(self._waiting))
            label, kept = self._take()
            if isinstance(kept, _OnDisk):
                kept = await asyncio.to_thread(kept.read)
            last = label.last
            yield Message(label, kept)

    async def completion(self) -> None:
        await self._wait_until(lambda: self.is_complete)

    def drop(self, reason: str) -> None:
        self._dropped = reason
        while self._waiting:
            self._take()
        self._file = None  # A read that is under way keeps it open.
        self._arrived.set()

    async def _wait_until(self, is_met: Callable[[], bool]) -> None:
        while not is_met():
            if self._dropped:
                raise WorkDropped(self._dropped)
            self._arrived.clear()
            self._starved_since = time.monotonic()
            try:
                await asyncio.wait_for(self._arrived.wait(), IDLE_SECONDS)
            except TimeoutError:
                self.drop("its sender fell silent")
            self._starved_since = None

    async def _keep(self, payload: bytes) -> bytes | _OnDisk:
        if len(payload) <= self._room.free_memory_bytes:
            self._room.free_memory_bytes -= len(payload)
            return payload
        return await asyncio.to_thread(self._write, payload)

    def _take(self) -> tuple[MessageHeader, bytes | _OnDisk]:
        label, kept = self._waiting.popleft()
        self._room.waiting_bytes -= len(kept)
        if isinstance(kept, bytes):
            self._room.free_memory_bytes += len(kept)
        return label, kept

    def _write(self, payload: bytes) -> _OnDisk:
        file = self._file = self._file or ScratchFile(self._room.directory)
        return _OnDisk(file.append(payload), len(payload))
