"""Reads a sealed upload again from its offsets, for a retry, a replay or a stalled batch."""

import asyncio
import hashlib
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from uuid import UUID

from aiokafka import TopicPartition
from aiokafka.errors import OffsetOutOfRangeError

from loadbay.control.batch import Seal
from loadbay.errors import Failure, Outage
from loadbay.kafka.clients import consuming
from loadbay.kafka.messages import Message, read_message
from loadbay.kafka.settings import KafkaSettings
from loadbay.kafka.topics import TIMEOUT_SECONDS, UPLOADS

LOST = "The sealed upload is no longer whole in Kafka."


async def read_upload(kafka: KafkaSettings, batch_id: UUID, seal: Seal) -> AsyncIterator[Message]:
    """The last message is given only if all the bytes are those that were sealed."""
    digest, number = hashlib.sha256(), 0
    async with aclosing(_messages(kafka, seal, seal.first_offset)) as messages:
        async for message in messages:
            if message and (message.label.stream, message.label.number) == (batch_id, number):
                message = await asyncio.to_thread(message.inflated)
                await asyncio.to_thread(digest.update, message.payload)
                if message.label.last and digest.hexdigest() != seal.sha256:
                    break
                yield message
                if message.label.last:
                    return
                number += 1
    raise Failure(f"{LOST} Abandon the batch, and send the file again.")


async def is_kept(kafka: KafkaSettings, batch_id: UUID, seal: Seal) -> bool:
    """Kafka trims only from the start, and a topic that was made anew reuses its offsets."""
    for offset in {seal.first_offset, seal.last_offset}:
        if not await is_at(kafka, batch_id, seal, offset):
            return False
    return True


async def is_at(kafka: KafkaSettings, batch_id: UUID, seal: Seal, offset: int) -> bool:
    async with aclosing(_messages(kafka, seal, offset)) as messages:
        message = await anext(messages, None)
    return message is not None and message.label.stream == batch_id


async def _messages(
    kafka: KafkaSettings, seal: Seal, offset: int
) -> AsyncGenerator[Message | None, None]:
    topic = kafka.name(UPLOADS)
    partition = TopicPartition(topic, seal.partition)
    async with consuming(kafka, on_lost_offset="none") as client:
        client.assign([partition])
        if (await client.end_offsets([partition]))[partition] <= seal.last_offset:
            return
        client.seek(partition, offset)
        while await client.position(partition) <= seal.last_offset:
            try:
                fetched = await client.getmany(timeout_ms=TIMEOUT_SECONDS * 1000)
            except OffsetOutOfRangeError:
                return
            if not fetched:
                raise Outage("Kafka did not deliver the sealed upload in time.")
            for record in fetched[partition]:
                yield read_message(record)
