"""Sends streams. Their numbering, not Kafka's idempotence, makes a repeated message harmless."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from itertools import count
from typing import Any
from uuid import UUID, uuid4, uuid5

from aiokafka import AIOKafkaProducer
from aiokafka.structs import RecordMetadata

from loadbay.compression import compressed
from loadbay.control.batch import BatchRun
from loadbay.errors import Outage
from loadbay.kafka.messages import FORMAT_VERSION, MessageHeader
from loadbay.kafka.outages import kafka_outages
from loadbay.kafka.settings import KafkaSettings
from loadbay.kafka.topics import MAX_MESSAGE_BYTES, RESULTS, TIMEOUT_SECONDS, UPLOADS

PAYLOAD_BYTES = 4 << 20
_SMALL_BYTES = 16 << 10  # Not worth compressing.


class Producer:
    def __init__(self, kafka: KafkaSettings) -> None:
        self._kafka = kafka
        self._turns = count()
        self._client = AIOKafkaProducer(
            acks="all",
            max_request_size=MAX_MESSAGE_BYTES,
            max_batch_size=256 << 10,
            request_timeout_ms=TIMEOUT_SECONDS * 1000,
            **kafka.client_options(),
        )

    async def start(self) -> None:
        with kafka_outages():
            await self._client.start()

    async def stop(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._client.stop(), 1)

    def stream(self, topic: str, run: BatchRun, stream: UUID | None = None) -> "StreamWriter":
        """A stream for the replica that owns the batch."""
        partition = 0 if topic == RESULTS else None  # Only that one is read, however many exist.
        name, is_raw = self._kafka.name(topic), topic == UPLOADS  # The others come compressed.
        return StreamWriter(self, name, run, stream or uuid4(), partition, compresses=is_raw)

    async def spread_stream(self, topic: str, run: BatchRun, stream: UUID) -> "StreamWriter":
        """A stream for the next partition in turn, so that one batch uses every replica."""
        name = self._kafka.name(topic)
        async with _deadline():
            partitions = sorted(await self._client.partitions_for(name))
        return StreamWriter(
            self, name, run, stream, partitions[next(self._turns) % len(partitions)]
        )

    async def ask_again(self, run: BatchRun) -> None:
        """Has decode start a sealed batch again, from its first byte."""
        # Requests that pile up are one stream, and so are worked on once.
        stream = uuid5(run.batch_id, f"{run.generation} {run.origin}")
        await self.stream(UPLOADS, run, stream).send(b"", last=True, again=True)

    async def enqueue(self, topic: str, value: bytes, **options: Any) -> "asyncio.Future[Any]":
        """Gives the delivery, which `confirm` must be called on."""
        async with _deadline():
            delivery: asyncio.Future[Any] = await self._client.send(topic, value, **options)
        # A stream that is given up leaves its last delivery unread, which asyncio would log.
        delivery.add_done_callback(lambda done: done.cancelled() or done.exception())
        return delivery


async def confirm(delivery: "asyncio.Future[RecordMetadata]") -> RecordMetadata:
    async with _deadline():
        return await asyncio.shield(delivery)


class StreamWriter:
    """One stream. A message is in flight while its sender prepares the next."""

    def __init__(
        self,
        producer: Producer,
        topic: str,
        run: BatchRun,
        stream: UUID,
        partition: int | None,
        compresses: bool = False,
    ) -> None:
        self._producer, self._topic, self._partition = producer, topic, partition
        self._run, self._stream, self._compresses = run, stream, compresses
        self._sent = 0
        self._in_flight: asyncio.Future[RecordMetadata] | None = None
        self.partition = self.first_offset = self.last_offset = -1

    async def send(self, payload: bytes, last: bool = False, **details: Any) -> None:
        """After the last message, returns once Kafka has acknowledged them all."""
        if self._compresses and len(payload) > _SMALL_BYTES:
            payload, details = compressed(payload), details | {"is_compressed": True}
        await self._confirm()
        label = MessageHeader(FORMAT_VERSION, self._run, self._stream, self._sent, last, **details)
        self._in_flight = await self._producer.enqueue(
            self._topic,
            payload,
            key=self._run.batch_id.bytes,
            partition=self._partition,
            headers=label.headers(),
        )
        self._sent += 1
        if last:
            await self._confirm()

    async def write(self, pieces: Iterable[bytes], last: bool = False, **details: Any) -> None:
        """Sends bytes of any length, in as many messages as needed. The first has the details."""
        data = b"".join(pieces)
        for start in range(0, len(data) or 1, PAYLOAD_BYTES):
            end = start + PAYLOAD_BYTES
            await self.send(data[start:end], last and end >= len(data), **details)
            details = {}

    async def abort(self) -> None:
        """Lets the reader stop at once. Without this it stops later, by itself."""
        if self._sent:
            self._in_flight = None
            with suppress(Outage, TimeoutError):
                await asyncio.wait_for(self.send(b"", last=True, aborted=True), 1)

    async def _confirm(self) -> None:
        if self._in_flight:
            stored = await confirm(self._in_flight)
            self._in_flight = None
            self.partition, self.last_offset = stored.partition, stored.offset
            if self.first_offset < 0:
                self.first_offset = stored.offset


@asynccontextmanager
async def _deadline() -> AsyncIterator[None]:
    with kafka_outages():
        async with asyncio.timeout(TIMEOUT_SECONDS):
            yield
