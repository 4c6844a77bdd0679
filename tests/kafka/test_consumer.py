"""The consumer runtime against a real broker, with no service around it."""

import asyncio
from contextlib import asynccontextmanager
from uuid import uuid4

import psutil
import pytest
from aiokafka.consumer.fetcher import Fetcher

from loadbay.control.batch import BatchRun
from loadbay.kafka import clients
from loadbay.kafka.consumer import Consumer
from loadbay.kafka.outbox import Producer
from loadbay.kafka.settings import KafkaSettings
from loadbay.kafka.topics import RECORDS
from tests.kafka.support import prepare

RUN = BatchRun(uuid4(), "channel", "deployment", 0, 10)
HANG_SECONDS = 15


@pytest.fixture
async def producer(kafka_bootstrap):
    kafka = KafkaSettings(bootstrap=kafka_bootstrap, topic_prefix=f"{uuid4().hex}.", partitions=2)
    await prepare(kafka)
    producer = Producer(kafka)
    await producer.start()
    producer.settings = kafka
    yield producer
    await producer.stop()


@asynccontextmanager
async def consuming(producer, folder):
    """Gives a queue that gets each whole stream, and whether it was taken over."""
    finished = asyncio.Queue()

    async def handle(stream):
        data = b"".join([message.payload async for message in stream.messages()])
        finished.put_nowait((data, stream.is_taken_over))

    consumer = Consumer(producer.settings, RECORDS, "group", folder, handle)
    running = asyncio.create_task(consumer.run())
    while not consumer.is_member:
        await asyncio.sleep(0.01)
    await asyncio.sleep(0.01)
    try:
        yield finished
    finally:
        running.cancel()
        await asyncio.gather(running, return_exceptions=True)


async def test_a_stream_that_stands_still_holds_up_no_other(producer, tmp_path):
    slow, aborted = producer.stream(RECORDS, RUN), producer.stream(RECORDS, RUN)
    async with consuming(producer, tmp_path) as finished:
        await slow.send(b"slow ")
        await aborted.send(b"never")
        await aborted.abort()
        await producer.stream(RECORDS, RUN).write([b"x" * 9_000_000], last=True)

        assert await finished.get() == (b"x" * 9_000_000, False)
        await slow.send(b"one", last=True)
        assert await finished.get() == (b"slow one", False)


async def test_a_successor_gets_an_unfinished_stream_whole_and_none_from_before_it(
    producer, tmp_path
):
    unfinished = producer.stream(RECORDS, RUN)
    async with consuming(producer, tmp_path) as finished:
        await producer.stream(RECORDS, RUN).send(b"before", last=True)
        await finished.get()
        await unfinished.send(b"first ")
        await producer.stream(RECORDS, RUN).send(b"after", last=True)
        await finished.get()
    await unfinished.send(b"half", last=True)

    async with consuming(producer, tmp_path) as finished:
        streams = {await finished.get(), await finished.get()}

    assert streams == {(b"after", True), (b"first half", True)}


async def test_a_rebalance_moves_only_the_work_of_partitions_that_move(producer, tmp_path):
    streams = [await producer.spread_stream(RECORDS, RUN, uuid4()) for _ in range(2)]
    async with consuming(producer, tmp_path) as first:
        for stream in streams:
            await stream.send(b"first ")
            await (await producer.spread_stream(RECORDS, RUN, uuid4())).send(b"", last=True)
            await first.get()
        async with consuming(producer, tmp_path) as second:
            for stream in streams:
                await stream.send(b"half", last=True)

            assert await first.get() == (b"first half", False)
            while (taken_over := await second.get()) == (b"", True):
                pass
            assert taken_over == (b"first half", True)
            assert first.empty()


async def test_a_client_whose_fetcher_swallows_its_cancellation_still_closes(producer, monkeypatch):
    fetch, kafka, before = Fetcher._fetch_requests_routine, producer.settings, asyncio.all_tasks()

    async def fetch_on(fetcher):  # In aiokafka this takes a race, which no test can arrange.
        await fetch(fetcher)
        await asyncio.Future()

    monkeypatch.setattr(Fetcher, "_fetch_requests_routine", fetch_on)
    monkeypatch.setattr(clients, "STOP_SECONDS", 0.1)

    async with clients.consuming(kafka, kafka.name("group")) as client:
        client.subscribe([kafka.name(RECORDS)])
        while not client.assignment():
            await asyncio.sleep(0.01)

    async with asyncio.timeout(HANG_SECONDS):
        while left := asyncio.all_tasks() - before:
            await asyncio.wait(left)


async def test_a_client_that_is_slow_to_leave_its_group_leaves_no_task_behind(
    servers, producer, monkeypatch
):
    monkeypatch.setattr(clients, "STOP_SECONDS", 0.1)
    kafka, broker = producer.settings, psutil.Process(servers.running("kafka")[0].pid)
    before = asyncio.all_tasks()

    try:
        async with clients.consuming(kafka, kafka.name("group")) as client:
            client.subscribe([kafka.name(RECORDS)])
            while not client.assignment():
                await asyncio.sleep(0.01)
            broker.suspend()
    finally:
        broker.resume()

    async with asyncio.timeout(HANG_SECONDS):
        while left := asyncio.all_tasks() - before:
            await asyncio.wait(left)
