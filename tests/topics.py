"""Kafka, as another program would use it."""

import asyncio

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient


def produce(bootstrap, topic, value, compression=None, **options):
    async def send():
        async with AIOKafkaProducer(
            bootstrap_servers=bootstrap, compression_type=compression
        ) as producer:
            await producer.send_and_wait(topic, value, **options)

    asyncio.run(send())


def consume(bootstrap, topic):
    """Everything that the topic holds."""

    async def read():
        options = {"bootstrap_servers": bootstrap, "auto_offset_reset": "earliest"}
        async with AIOKafkaConsumer(topic, fetch_max_wait_ms=20, **options) as consumer:
            records = []
            for partition, end in (await consumer.end_offsets(consumer.assignment())).items():
                while await consumer.position(partition) < end:
                    records += (await consumer.getmany(partition, timeout_ms=200)).get(
                        partition, []
                    )
            return records

    return asyncio.run(read())


def administer(bootstrap, action):
    async def act():
        admin = AIOKafkaAdminClient(bootstrap_servers=bootstrap)
        await admin.start()
        try:
            return await action(admin)
        finally:
            await admin.close()

    return asyncio.run(act())
