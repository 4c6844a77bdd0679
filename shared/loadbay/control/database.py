"""The connection to the control schema, which runs named queries and reports outages as such."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import asyncpg
import msgspec

from loadbay.errors import Outage
from loadbay.postgres import Server, borrowed, is_outage, migrate_own_schema, read_queries

TIMEOUT_SECONDS = 8
IDLE_SECONDS = 15  # A paused process must not keep its locks from its successor.

_FOLDER = Path(__file__).parent
QUERIES = {
    name: text
    for path in _FOLDER.glob("queries/*.sql")
    for name, text in read_queries(path).items()
}


class _Connection(asyncpg.Connection):  # type: ignore[misc]
    @asynccontextmanager
    async def transaction(self, **options: Any) -> AsyncIterator[None]:
        """The limit is the transaction's own, since a pooler keeps no setting of a session."""
        transaction = super().transaction(**options)
        await transaction.start()
        try:
            await self.execute(f"SET LOCAL idle_in_transaction_session_timeout = '{IDLE_SECONDS}s'")
            yield
        except Exception as error:
            # After an outage or a cancellation, `borrowed` closes the connection. A rollback would
            # wait for a silent server, and its own error would then hide the cancellation.
            if not is_outage(error):
                await transaction.rollback()
            raise
        await transaction.commit()


class ControlDatabase:
    def __init__(self, url: str, server: Server, pool: asyncpg.Pool) -> None:
        self.url = url
        self._server, self._pool = server, pool

    @classmethod
    @asynccontextmanager
    async def open(cls, url: str, pool_size: int) -> AsyncIterator["ControlDatabase"]:
        """Connects to nothing yet. Call `migrate` first."""
        server = Server(url, TIMEOUT_SECONDS)
        pool = await server.open_pool(
            pool_size,
            command_timeout=TIMEOUT_SECONDS,
            connection_class=_Connection,
            init=_speak_json,
        )
        try:
            yield cls(url, server, pool)
        finally:
            pool.terminate()

    @property
    def is_pooled(self) -> bool:
        return self._server.is_pooled

    async def migrate(self) -> None:
        paths = sorted(_FOLDER.glob("migrations/*.sql"))
        scripts = [(path.stem, path.read_text(encoding="utf-8")) for path in paths]
        async with self.connection() as connection:
            await migrate_own_schema(connection, "control", scripts)

    @asynccontextmanager
    async def connection(self) -> AsyncIterator[asyncpg.Connection]:
        try:
            async with borrowed(self._pool, TIMEOUT_SECONDS) as connection:
                self.check_writable(connection)
                yield connection
        except Exception as error:
            if is_outage(error) and not isinstance(error, Outage):
                raise Outage(f"The control database is unavailable: {error!r}") from error
            raise

    def check_writable(self, connection: asyncpg.Connection) -> None:
        """Even for reading, since a server that was replaced has a state that is out of date.

        The server reports these settings unasked. A pooler repeats what it was once told.
        """
        told = connection.get_settings()
        modes = (
            getattr(told, it, "") for it in ("in_hot_standby", "default_transaction_read_only")
        )
        if "on" in modes and not self.is_pooled:
            raise asyncpg.ReadOnlySQLTransactionError("it is read-only")

    @asynccontextmanager
    async def request(self) -> AsyncIterator[asyncpg.Connection]:
        """A connection for short work, with one deadline for all of it."""
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS), self.connection() as connection:
                yield connection
        except TimeoutError:
            raise Outage("The control database did not answer in time.") from None

    async def rows(self, query: str, *arguments: object) -> list[asyncpg.Record]:
        async with self.request() as connection:
            rows: list[asyncpg.Record] = await connection.fetch(QUERIES[query], *arguments)
        return rows

    async def value(self, query: str, *arguments: object) -> Any:
        """The first column of the first row, or None."""
        rows = await self.rows(query, *arguments)
        return rows[0][0] if rows else None


async def _speak_json(connection: asyncpg.Connection) -> None:
    await connection.set_type_codec(
        "json",
        schema="pg_catalog",
        encoder=msgspec.json.encode,
        decoder=msgspec.json.decode,
        format="binary",
    )
