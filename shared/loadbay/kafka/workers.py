"""Runs blocking work in threads that take turns. A thread that waits holds no turn."""

import asyncio
import contextvars
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from loadbay.errors import WorkDropped
from loadbay.kafka.messages import Message

T = TypeVar("T")

MAX_THREADS = 1024  # One for each batch in progress, most of them asleep.
TURN_SECONDS = 0.5  # Work that takes longer, such as a large join, goes on without its turn.


class Turn:
    """How the threads of one piece of work ask the event loop for something."""

    def __init__(self, turns: asyncio.Semaphore) -> None:
        self._turns = turns
        self._loop = asyncio.get_running_loop()
        self._asked: set[asyncio.Task[object]] = set()
        self._expiry: asyncio.TimerHandle | None = None
        self._ended = False

    async def take(self) -> None:
        await self._turns.acquire()
        self._give_up()  # Another of its threads may have taken a turn meanwhile.
        self._expiry = self._loop.call_later(TURN_SECONDS, self._give_up)

    def wait(self, ask: Callable[[], Awaitable[T]]) -> T:
        """Lets others work until the answer is there, and then queues for a turn again."""
        answer, error = asyncio.run_coroutine_threadsafe(self._step_aside(ask), self._loop).result()
        if error:
            raise error
        return answer  # type: ignore[return-value]

    def end(self) -> None:
        self._ended = True
        for asked in self._asked:
            asked.cancel()
        self._give_up()

    async def _step_aside(
        self, ask: Callable[[], Awaitable[T]]
    ) -> tuple[T | None, BaseException | None]:
        asked = asyncio.current_task()
        assert asked
        self._asked.add(asked)
        asked.add_done_callback(self._asked.discard)
        try:
            if self._ended:
                raise asyncio.CancelledError
            self._give_up()
            answer = await ask()
            await self.take()
            return answer, None
        except asyncio.CancelledError:
            return None, WorkDropped("its task was cancelled")
        except (Exception, WorkDropped) as error:
            return None, error

    def _give_up(self) -> None:
        if self._expiry:
            self._expiry.cancel()
            self._expiry = None
            self._turns.release()


class Workers:
    def __init__(self, count: int) -> None:
        self._turns = asyncio.Semaphore(count)
        # Work must have a thread before it takes a turn, or the threads would wait for it forever.
        self._free_threads = asyncio.Semaphore(MAX_THREADS)
        self._threads = ThreadPoolExecutor(MAX_THREADS, "worker")

    async def run(
        self, stream: AsyncIterator[Message], work: Callable[[Iterator[Message], Turn], T]
    ) -> T:
        """A stream of one message, as a small file is, is worked on in a single turn."""
        turn = Turn(self._turns)

        def messages(message: Message) -> Iterator[Message]:
            yield message
            while not message.label.last:
                yield (message := turn.wait(lambda: anext(stream)))

        async with self._free_threads:
            blocking = messages(await anext(stream))
            await turn.take()
            try:
                in_context = contextvars.copy_context().run
                loop = asyncio.get_running_loop()
                return await loop.run_in_executor(self._threads, in_context, work, blocking, turn)
            finally:
                turn.end()
