"""Runs blocking work in threads that take turns. A thread that waits holds no turn."""

import asyncio
import contextvars
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from loadbay.messaging.inbox import Abandoned

T = TypeVar("T")

MAX_THREADS = 4096  # One for each batch in progress, most of them asleep.


class Turn:
    """How a working thread asks the event loop for something."""

    def __init__(self, turns: asyncio.Semaphore) -> None:
        self._turns = turns
        self._loop = asyncio.get_running_loop()
        self._asked: asyncio.Task[object] | None = None
        self._held = True
        self._ended = False

    def wait(self, ask: Callable[[], Awaitable[T]]) -> T:
        """Lets others work until the answer is there, and then queues for a turn again."""
        answer, error = asyncio.run_coroutine_threadsafe(self._step_aside(ask), self._loop).result()
        if error:
            raise error
        return answer  # type: ignore[return-value]

    def iterate(self, items: AsyncIterator[T]) -> Iterator[T]:
        while (item := self.wait(lambda: anext(items, None))) is not None:
            yield item

    def end(self) -> None:
        self._ended = True
        if self._asked:
            self._asked.cancel()
        self._give_up_turn()

    async def _step_aside(
        self, ask: Callable[[], Awaitable[T]]
    ) -> tuple[T | None, BaseException | None]:
        self._asked = asyncio.current_task()
        try:
            if self._ended:
                raise asyncio.CancelledError
            self._give_up_turn()
            answer = await ask()
            self._held = await self._turns.acquire()
            return answer, None
        except asyncio.CancelledError:
            return None, Abandoned("its task was cancelled")
        except (Exception, Abandoned) as error:
            return None, error

    def _give_up_turn(self) -> None:
        if self._held:
            self._held = False
            self._turns.release()


class Workers:
    def __init__(self, count: int) -> None:
        self._turns = asyncio.Semaphore(count)
        self._threads = ThreadPoolExecutor(MAX_THREADS, "worker")

    async def run(self, work: Callable[[Turn], T]) -> T:
        await self._turns.acquire()
        turn = Turn(self._turns)
        try:
            in_context = contextvars.copy_context().run
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(self._threads, in_context, work, turn)
        finally:
            turn.end()
