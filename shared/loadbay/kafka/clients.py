"""Kafka consumers, set up so that nothing is committed or skipped unasked."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiokafka import AIOKafkaConsumer

from loadbay.kafka.outages import kafka_outages
from loadbay.kafka.settings import KafkaSettings
from loadbay.kafka.topics import MAX_MESSAGE_BYTES, TIMEOUT_SECONDS

STOP_SECONDS = 2

_stopping: set[asyncio.Task[None]] = set()


@asynccontextmanager
async def consuming(
    kafka: KafkaSettings, group: str | None = None, on_lost_offset: str = "earliest"
) -> AsyncIterator[AIOKafkaConsumer]:
    client = AIOKafkaConsumer(
        group_id=group,
        enable_auto_commit=False,
        isolation_level="read_committed",
        auto_offset_reset=on_lost_offset,
        max_partition_fetch_bytes=MAX_MESSAGE_BYTES,
        fetch_max_bytes=MAX_MESSAGE_BYTES,
        fetch_max_wait_ms=200,
        session_timeout_ms=kafka.session_seconds * 1000,
        heartbeat_interval_ms=500,
        rebalance_timeout_ms=TIMEOUT_SECONDS * 500,
        request_timeout_ms=TIMEOUT_SECONDS * 1000,
        metadata_max_age_ms=10_000,
        **kafka.client_options(),
    )
    try:
        with kafka_outages():
            await client.start()
            yield client
    finally:
        await _stop(client)


async def _stop(client: AIOKafkaConsumer) -> None:
    """One that is slow to leave its group is not cut short, or its tasks and sockets would stay."""
    stopping = asyncio.create_task(_close(client))
    _stopping.add(stopping)
    stopping.add_done_callback(_stopping.discard)
    await asyncio.wait([stopping], timeout=STOP_SECONDS)
    if not stopping.done():
        client.unsubscribe()  # Its listener may go on to serve another client.


async def _close(client: AIOKafkaConsumer) -> None:
    """aiokafka's fetcher swallows a cancellation that comes just as it loses its partitions."""
    closing = asyncio.create_task(client.stop())
    while not (await asyncio.wait([closing], timeout=STOP_SECONDS))[0]:
        if client._fetcher:  # It has no public handle.
            client._fetcher._fetch_task.cancel()
    await closing
