"""Stages that run side by side."""

import asyncio
import threading
from contextlib import closing
from types import SimpleNamespace

import pytest

from loadbay.errors import WorkDropped
from loadbay.kafka.messages import Message
from loadbay.kafka.workers import Workers
from loadbay.threads import SMALL_BYTES, one_ahead


def test_a_thread_starts_only_after_the_first_large_item():
    sizes, own = [1, 2, SMALL_BYTES, 3, 4], threading.get_ident()
    made = ((size, threading.get_ident() == own) for size in sizes)

    taken = list(one_ahead(made, lambda item: item[0]))

    assert taken == list(zip(sizes, [True, True, True, False, False], strict=True))


def test_an_error_comes_after_the_items_before_it():
    def items():
        yield from (SMALL_BYTES, SMALL_BYTES)
        raise ValueError

    taken = []
    with pytest.raises(ValueError):
        for item in one_ahead(items(), int):
            taken.append(item)
    assert taken == [SMALL_BYTES] * 2


async def messages(count, then_silent=False):
    for number in range(1, count + 1):
        await asyncio.sleep(0)
        yield Message(SimpleNamespace(last=number == count and not then_silent), b"")
    await asyncio.Event().wait()


async def test_two_threads_that_wait_at_once_lose_no_turn():
    def work(stream, turn):
        with closing(one_ahead(stream, lambda _: SMALL_BYTES)) as ahead:
            return [turn.wait(lambda: asyncio.sleep(0, 1)) for _ in ahead]

    workers = Workers(2)

    assert await workers.run(messages(200), work) == [1] * 200
    assert workers._turns._value == 2


async def test_work_that_is_cancelled_frees_both_its_waiting_threads():
    loop, waiting, ended = asyncio.get_running_loop(), asyncio.Event(), asyncio.Event()

    async def for_ever():
        waiting.set()
        await asyncio.Event().wait()

    def work(stream, turn):
        with pytest.raises(WorkDropped), closing(one_ahead(stream, lambda _: SMALL_BYTES)) as ahead:
            for _ in ahead:
                turn.wait(for_ever)
        loop.call_soon_threadsafe(ended.set)

    running = asyncio.create_task(Workers(1).run(messages(1, then_silent=True), work))
    await waiting.wait()
    running.cancel()

    assert await ended.wait()
