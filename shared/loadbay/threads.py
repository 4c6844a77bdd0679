"""Keeps work on large frames off the event loop, and runs its stages side by side."""

import asyncio
from collections.abc import AsyncIterator, Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

# Below this, handing the work to a thread would cost more than doing it.
SMALL_ROWS = 500
SMALL_BYTES = 1 << 20  # The same, for a thread that must first be started.


async def compute(row_count: int, work: Callable[[], T]) -> T:
    return work() if row_count < SMALL_ROWS else await asyncio.to_thread(work)


async def computed(row_count: int, items: Iterator[T]) -> AsyncIterator[T]:
    while (item := await compute(row_count, lambda: next(items, None))) is not None:
        yield item


def one_ahead(items: Iterator[T], size_of: Callable[[T], int]) -> Generator[T, None, None]:
    """From the first large item on, a thread makes the next while the caller works on this one.

    Closing it waits for that thread, so it must be closed by its caller and not by the collector.
    """
    while (item := next(items, None)) is not None and size_of(item) < SMALL_BYTES:
        yield item
    if item is not None:
        with ThreadPoolExecutor(1) as thread:
            while item is not None:
                coming = thread.submit(next, items, None)
                yield item
                del item  # Or it would stay in memory while the caller waits.
                item = coming.result()
