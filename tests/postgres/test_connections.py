"""URLs as providers hand them out, and servers that change their part."""

import asyncio
import socket
from contextlib import AsyncExitStack
from urllib.parse import urlsplit

import pytest

from loadbay.control.database import ControlDatabase
from loadbay.database_url import DatabaseUrl
from loadbay.devstack.stack import Stack
from loadbay.errors import Failure, Outage
from loadbay.packages.compile import load_package
from loadbay.postgres import Server, store_errors
from loadbay.retry import patiently
from loadbay.store.writer import Writer
from tests.cluster.network import lose
from tests.fleet import query
from tests.pgbouncer import at_ports
from tests.postgres.loads import ROWS, TABLE
from tests.store.live import package, sink

HANG_SECONDS = 15


def silence(connection):
    lose(connection._transport.get_extra_info("socket"), 1)


async def ask(url, sql="SELECT inet_server_port()"):
    connection = await Server(url).connect()
    try:
        return await connection.fetchval(sql)
    finally:
        connection.terminate()


@pytest.mark.parametrize(
    "parameters",
    [
        "channel_binding=prefer&gssencmode=disable&sslsni=1&sslcompression=0",
        "connect_timeout=10&keepalives=0&tcp_user_timeout=9000&ssl=false",
        "pgbouncer=true&client_encoding=LATIN1&load_balance_hosts=random",
    ],
)
async def test_a_parameter_of_libpq_is_taken(postgres_url, parameters):
    assert await ask(f"{postgres_url}?{parameters}", "SELECT 'é€'") == "é€"


async def test_settings_reach_the_server_and_the_socket(postgres_url):
    given = "options=-c%20work_mem%3D3MB&application_name=mine&keepalives_count=7"
    connection = await Server(f"{postgres_url}?{given}").connect()
    own = connection._transport.get_extra_info("socket")

    assert own.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
    assert own.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPCNT) == 7
    assert own.getsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT) == 25_000
    assert await connection.fetchval("SHOW work_mem") == "3MB"
    assert await connection.fetchval("SHOW application_name") == "mine"
    await connection.close()


@pytest.mark.parametrize(
    ("parameter", "told"),
    [
        ("channel_binding=require", "has channel_binding=require, which Loadbay cannot provide"),
        ("gssencmode=require", "has gssencmode=require, which Loadbay cannot provide"),
        ("require_auth=scram-sha-256", "has require_auth=scram-sha-256, which"),
        ("sslrootcert=system&sslmode=require", "sslrootcert=system needs sslmode=verify-full"),
        ("connect_timeout=soon", "connect_timeout must be a whole number"),
        ("ssl=yes", "`sslmode` parameter must be one of"),
        ("sslmode=always", "`sslmode` parameter must be one of"),
    ],
)
async def test_what_cannot_be_honoured_is_refused_by_name(postgres_url, parameter, told):
    with pytest.raises(Failure, match=told):
        await ask(f"{postgres_url}?{parameter}")


@pytest.mark.parametrize(
    "parameter", ["ssl=true", "ssl=True", "ssl=require", "requiressl=1", "sslrootcert=system"]
)
async def test_a_url_that_asks_for_tls_never_goes_without(postgres_url, parameter):
    with pytest.raises(ConnectionError, match="rejected SSL upgrade"):
        await ask(f"{postgres_url}?{parameter}")


@pytest.mark.parametrize(
    "url", ["postgresql://me:se/cret@127.0.0.1/db", "mysql://me:secret@127.0.0.1"]
)
async def test_a_malformed_url_is_not_quoted(url):
    with pytest.raises(Failure, match="URL is not valid") as refused:
        await ask(url)
    assert "cret" not in str(refused.value)


def test_each_host_of_a_list_gets_its_port():
    url = DatabaseUrl.parse("postgresql:///db?host=::1,[::1],localhost,localhost:7&port=1,2,3,4")
    places = [urlsplit(host).netloc for host in url.hosts]
    assert places == ["[::1]:1", "[::1]:2", "localhost:3", "localhost:7"]


async def test_a_silent_host_is_passed_over_and_then_asked_last(postgres_url):
    port = urlsplit(postgres_url).port
    with socket.create_server(("127.0.0.1", 0)) as silent:
        ports = f"{silent.getsockname()[1]},{port}"
        account = urlsplit(postgres_url).netloc.partition("@")[0]
        server = Server(
            f"postgresql://{account}@/loadbay?host=127.0.0.1,127.0.0.1&port={ports}&connect_timeout=1"
        )
        await (await server.connect()).close()
        silent.accept()[0].close()
        await (await server.connect()).close()
        silent.setblocking(False)
        with pytest.raises(BlockingIOError):
            silent.accept()


async def test_a_statement_that_is_sent_to_a_vanished_server_is_an_outage(postgres_url):
    connection = await Server(f"{postgres_url}?tcp_user_timeout=500").connect()
    silence(connection)
    async with asyncio.timeout(HANG_SECONDS):
        with pytest.raises(Outage), store_errors():
            await connection.execute("SELECT")


async def test_a_writer_gives_up_its_dead_connections_after_one_has_timed_out(
    database_url, tmp_path
):
    query(database_url, TABLE.format(more=""))
    targets = load_package(package(tmp_path, ROWS, sink())).channels["in"].targets.values()
    pool = await Server(database_url).open_pool(2, command_timeout=1)
    async with pool.acquire() as one, pool.acquire() as two:
        dead = [each._transport.get_extra_info("socket") for each in (one, two)]
    for own in dead:
        lose(own, 1)

    async with asyncio.timeout(HANG_SECONDS):
        with pytest.raises(Outage):
            await Writer(pool).traits(targets)
        found = await asyncio.gather(*(Writer(pool).traits(targets) for _ in dead))

    assert [each.tables["to_item"].primary_key for each in found] == [("id",)] * 2
    pool.terminate()


async def test_a_transaction_on_a_silent_server_can_be_cancelled(database_url):
    async def transact():
        async with database.connection() as connection, connection.transaction():
            silence(connection)
            asyncio.get_running_loop().call_soon(task.cancel)
            await connection.execute("SELECT")

    async with ControlDatabase.open(database_url, 1) as database:
        await asyncio.wait([task := asyncio.create_task(transact())])

        assert task.cancelled()
        async with database.connection() as connection:
            assert not connection.is_in_transaction()


async def test_the_control_pool_follows_the_host_that_takes_writes(tmp_path):
    stacks = [Stack(tmp_path / name) for name in ("one", "two")]

    def make_read_only(url, is_on):
        query(url, f"ALTER SYSTEM SET default_transaction_read_only = {is_on}")
        query(url, "SELECT pg_reload_conf()")

    async def port_in_use():
        async with database.connection() as connection:
            return await connection.fetchval("SELECT inet_server_port()")

    async with AsyncExitStack() as running:
        for stack in stacks:
            running.callback(stack.down, wipe=True)
        one, two = (stack.start("postgres").local_database_url for stack in stacks)
        ports = [urlsplit(url).port for url in (one, two)]
        query(two, f"ALTER ROLE loadbay PASSWORD '{urlsplit(one).password}'")
        two = at_ports(one, ports[1])
        database = await running.enter_async_context(ControlDatabase.open(at_ports(one, *ports), 3))
        assert await asyncio.gather(*(port_in_use() for _ in range(3))) == [ports[0]] * 3

        make_read_only(one, True)
        while await patiently(port_in_use) != ports[1]:
            await asyncio.sleep(0.01)
        assert await asyncio.gather(*(port_in_use() for _ in range(3))) == [ports[1]] * 3

        make_read_only(two, True)
        with pytest.raises(Outage):
            while await port_in_use():
                await asyncio.sleep(0.01)
