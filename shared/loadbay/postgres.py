"""What every use of PostgreSQL needs: pools, the kind of each error, and versioned scripts."""

import asyncio
import re
import socket
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Any

import asyncpg

from loadbay.database_url import DatabaseUrl, invalid_url
from loadbay.errors import BadInput, Failure, Outage

CONNECT_SECONDS = 10
COMMAND_SECONDS = 120
LONG_COMMAND_SECONDS = 6 * 3600  # For a migration, or for one statement over a whole batch.

# The last is raised where a server has ended a session between two of its statements.
DRIVER_ERRORS = (asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError)

# Each is the start of an SQLSTATE. An error in neither list is a fault, and is not retried.
OUTAGE_STATES = (
    "08",  # The connection failed.
    "25006",  # The database is read-only.
    "25P03",  # The server ended a transaction that stood idle.
    "25P04",  # The server ended a transaction that took too long.
    "40001",  # Serialization failure.
    "40003",  # The statement's completion is unknown.
    "40P01",  # Deadlock.
    "53",  # Out of disk, memory or connections.
    "55P03",  # A lock was not granted in time.
    "57",  # Cancelled, shutting down or starting up.
    "58030",  # An I/O error.
)
REFUSAL_STATES = (
    "21000",  # Two keys of one statement are equal to the table, though their bytes differ.
    "22",  # A value that the column cannot take.
    "23",  # A constraint.
    "54000",  # A row or an index entry that is too large.
    "P0",  # A trigger raised an exception, or failed an assertion.
)
# Of those, a malformed COPY and a sequence that has run out are no fault of a row's.
BLAMELESS_STATES = ("22P03", "22P04", "2200H")
# PgBouncer has the state 08P01 for all its errors. No waiting mends these.
_POOLER_REFUSALS = re.compile(
    "unsupported startup parameter|no such (user|database)|authentication failed|SSL required"
    "|not allowed in statement pooling"
)
# A missing privilege, and a sequence that has run out. Their texts have only names in them.
_VALUELESS_STATES = ("42501", "2200H")
# The same work would meet the same limit again.
_LIMITS = {"57014": "statement_timeout", "53400": "temp_file_limit", "25P04": "transaction_timeout"}


class Server:
    """Makes connections to one database, by whichever of its hosts takes them."""

    def __init__(self, url: str, connect_seconds: float = CONNECT_SECONDS) -> None:
        self._url = DatabaseUrl.parse(url)
        self._hosts = list(self._url.hosts)
        self._seconds = self._url.connect_seconds or max(2, connect_seconds / len(self._hosts))
        self.is_pooled = False  # Each transaction may then get another session.

    async def connect(self, **options: Any) -> asyncpg.Connection:
        """The driver has one time limit for all hosts, which a silent first one would use up."""
        *earlier, last = self._hosts
        for host in earlier:
            try:
                return await self._connect(host, options)
            except Exception as error:
                if not is_outage(error):
                    raise
        return await self._connect(last, options)

    async def open_pool(self, size: int, **options: Any) -> asyncpg.Pool:
        """Connects on first use. Sessions are not reset on release, which saves a round trip."""
        return await asyncpg.create_pool(
            connect=lambda _, **given: self.connect(**given),
            min_size=0,
            max_size=size,
            reset=_keep_session,
            **options,
        )

    async def _connect(self, host: str, options: dict[str, Any]) -> asyncpg.Connection:
        was_pooled, connection = self.is_pooled, None
        uncached = {"statement_cache_size": 0} if was_pooled else {}
        try:
            async with asyncio.timeout(self._seconds):
                connection = await asyncpg.connect(host, **options, **uncached)
                _set_socket_options(connection, self._url)
                # A pooler makes up the process id that it tells its clients.
                is_own = f"SELECT WHERE pg_backend_pid() = {connection.get_server_pid():d}"
                if was_pooled or await connection.execute(is_own) == "SELECT 1":
                    return connection
        except BaseException as error:
            if connection:
                connection.terminate()
            self._hosts.sort(key=lambda each: each == host)
            if isinstance(error, asyncpg.ClientConfigurationError):
                raise Failure(f"The database's URL cannot be used: {error.args[0]}") from None
            if isinstance(error, ValueError) and not isinstance(error, OSError):
                raise invalid_url() from None  # Its message may quote the password.
            raise
        connection.terminate()
        self.is_pooled = True
        return await self._connect(host, options)


async def open_pool(
    url: str, size: int, user: str | None = None, password: str | None = None
) -> asyncpg.Pool:
    return await Server(url).open_pool(
        size, user=user, password=password, command_timeout=COMMAND_SECONDS
    )


@asynccontextmanager
async def borrowed(pool: asyncpg.Pool, seconds: float) -> AsyncIterator[asyncpg.Connection]:
    """One that may be stuck is closed: the pool would wait for a server that stands still."""
    async with pool.acquire(timeout=seconds) as connection:
        try:
            yield connection
        except BaseException as error:
            if is_outage(error) or not isinstance(error, Exception):
                with suppress(asyncpg.InterfaceError):
                    connection.terminate()
                # After a failover, the idle ones lead to the wrong server too.
                if isinstance(error, TimeoutError | asyncpg.ReadOnlySQLTransactionError):
                    await pool.expire_connections()
            raise


async def _keep_session(connection: asyncpg.Connection) -> None:
    """In place of the driver's reset, for code that changes no more than its transaction."""


def _set_socket_options(connection: asyncpg.Connection, url: DatabaseUrl) -> None:
    own = connection._transport.get_extra_info("socket")  # The driver has no setting for these.
    for option in url.socket_options if own.family != socket.AF_UNIX else ():
        own.setsockopt(*option)


def is_outage(error: BaseException) -> bool:
    if isinstance(error, asyncpg.PostgresError):
        if _state(error) == "08P01" and _POOLER_REFUSALS.search(str(error.message)):
            return False
        # This state ends a session only where its database does not accept connections for now.
        is_closed = _state(error) == "55000" and error.severity_en == "FATAL"
        return is_closed or _state(error).startswith(OUTAGE_STATES)
    if isinstance(error, Outage | OSError | asyncpg.TargetServerAttributeNotMatched):
        return True
    if isinstance(error, asyncpg.InterfaceError | asyncpg.InternalClientError):
        # The driver has no class of its own for a connection that was lost between two calls.
        return any(text in str(error) for text in ("closed", "released back", "switch to state"))
    return False


def is_refusal(error: BaseException) -> bool:
    """Whether the table objects to a row, and would take others."""
    if not isinstance(error, asyncpg.PostgresError) or _state(error) in BLAMELESS_STATES:
        return False
    is_policy = _state(error) == "42501" and "row-level security policy" in str(error.message)
    has_own_state = error.server_source_function == "exec_stmt_raise" and not is_outage(error)
    return is_policy or has_own_state or _state(error).startswith(REFUSAL_STATES)


def exceeded_limit(error: BaseException) -> str | None:
    """The setting that stopped a statement. Only its text tells a time-out from a cancellation."""
    if not isinstance(error, asyncpg.PostgresError) or "user request" in str(error.message):
        return None
    is_of_sign_in = _state(error) == "57014" and error.severity_en == "FATAL"
    return None if is_of_sign_in else _LIMITS.get(_state(error))


@contextmanager
def store_errors() -> Iterator[None]:
    """Turns the driver's errors into `Outage` and `Failure`."""
    try:
        yield
    except (BadInput, Outage, Failure):
        raise
    except Exception as error:
        if limit := exceeded_limit(error):
            raise Failure(
                f"The database stopped a statement at its {limit}. Raise that for Loadbay's role"
                f" (ALTER ROLE … SET {limit}), and try again."
            ) from None
        raise (Outage if is_outage(error) else Failure)(_describe(error)) from None


def _state(error: asyncpg.PostgresError) -> str:
    return str(error.sqlstate or "")


def _describe(error: Exception) -> str:
    """Leaves out whatever may quote a row."""
    if isinstance(error, asyncpg.PostgresError):
        message = "The table refused a row" if is_refusal(error) else error.message or error
        # A function may have made its own text, or its statement, from a row.
        is_dynamic = "EXECUTE" in (error.context or "") and _state(error) not in _VALUELESS_STATES
        if error.server_source_function == "exec_stmt_raise" or is_dynamic:
            message = message if is_refusal(error) else "A trigger or a function failed"
        return f"{message} (SQLSTATE {_state(error)})"
    return f"{type(error).__name__}: {error}" if is_outage(error) else type(error).__name__


def read_queries(path: Path) -> dict[str, str]:
    """The text below each `-- name: x` line, by that name. Importing aiosql would take 45 ms."""
    _, *parts = re.split(r"^-- name: (\w+)\n", path.read_text(encoding="utf-8"), flags=re.MULTILINE)
    return {name: text.strip() for name, text in zip(parts[::2], parts[1::2], strict=True)}


# The lock also covers creating the schema, for which `IF NOT EXISTS` alone is a race.
_LOCK = "SELECT pg_advisory_xact_lock(hashtextextended('loadbay.schema', 0))"
_CREATE_VERSIONS = """
CREATE TABLE loadbay.schema_versions (
    component  text,
    name       text,
    applied_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (component, name)
)"""
_HAS_SCHEMA = "SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'loadbay')"
_HAS_VERSIONS = """
SELECT EXISTS (SELECT FROM pg_tables WHERE (schemaname, tablename) = ('loadbay', 'schema_versions'))
"""
_APPLIED = "SELECT name FROM loadbay.schema_versions WHERE component = $1"
_RECORD = "INSERT INTO loadbay.schema_versions (component, name) VALUES ($1, $2)"

Scripts = Sequence[tuple[str, str]]


async def migrate_own_schema(
    connection: asyncpg.Connection, component: str, scripts: Scripts
) -> None:
    """Applies each named script once and in order, however many processes start together."""
    if not await unapplied_scripts(connection, component, scripts):
        return
    async with connection.transaction():
        await connection.execute(_LOCK, timeout=LONG_COMMAND_SECONDS)
        # Asking first lets a role that may not create schemas use one that was made for it.
        if not await connection.fetchval(_HAS_SCHEMA):
            await connection.execute("CREATE SCHEMA loadbay")
        if not await connection.fetchval(_HAS_VERSIONS):
            await connection.execute(_CREATE_VERSIONS)
        for name, script in await unapplied_scripts(connection, component, scripts):
            await connection.execute(script, timeout=LONG_COMMAND_SECONDS)
            await connection.execute(_RECORD, component, name)


async def unapplied_scripts(
    connection: asyncpg.Connection, component: str, scripts: Scripts
) -> Scripts:
    if not await connection.fetchval(_HAS_VERSIONS):
        return scripts
    applied = {row["name"] for row in await connection.fetch(_APPLIED, component)}
    return [(name, script) for name, script in scripts if name not in applied]
