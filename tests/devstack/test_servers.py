"""PostgreSQL, Kafka and the stack's folder, without the services."""

import asyncio
import os
import signal
import socket
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import asyncpg
import psutil
import pytest

from loadbay.devstack import processes, supervisor
from loadbay.devstack.home import StackError, State, write_state
from loadbay.devstack.postgres import connection_problem
from loadbay.devstack.stack import Stack, ensure_database
from tests.fleet import query


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    closed = tmp_path_factory.mktemp("closed")
    closed.chmod(0o700)
    stack = Stack(closed / "a home, with ünusual 'signs'")
    yield stack
    stack.down(wipe=True)


@pytest.fixture
def url(stack):
    return stack.start("postgres").local_database_url


def test_commands_at_once_start_one_database(stack, monkeypatch):
    monkeypatch.setenv("LOADBAY_HOME", str(stack.home))
    with ThreadPoolExecutor(3) as pool:
        urls = set(pool.map(lambda _: ensure_database(), range(3)))

    assert urls == {stack.state.database_url}
    assert [process.name for process in stack.running()] == ["postgres"]
    assert (stack.home / "logs" / "postgres.log").read_text().count("starting PostgreSQL") == 1


def test_the_database_is_durable_and_private(stack, url):
    shown = {row["name"]: row["setting"] for row in query(url, "SHOW ALL")}
    assert shown["fsync"] == shown["synchronous_commit"] == shown["full_page_writes"] == "on"
    assert shown["listen_addresses"] == "127.0.0.1"
    assert shown["search_path"] == "public"
    with pytest.raises(asyncpg.InvalidPasswordError):
        query(url.replace(stack.state.database_password, "wrong"), "SELECT 1")
    assert psutil.Process(stack.running("postgres")[0].pid).uids().effective != 0
    for private, mode in ((stack.home / "stack.json", 0o600), (stack.home.parent, 0o700)):
        assert stat.S_IMODE(private.stat().st_mode) == mode


def test_the_databases_log_does_not_quote_a_refused_row(stack, url):
    query(url, "CREATE TABLE checked (cell text CHECK (cell = ''))")
    with pytest.raises(asyncpg.CheckViolationError):
        query(url, "INSERT INTO checked VALUES ('private-cell')")

    log = (stack.home / "logs" / "postgres.log").read_text()
    assert "checked_cell_check" in log
    assert "private-cell" not in log


async def test_a_killed_database_restarts_although_a_backend_is_still_busy(stack, url):
    query(url, "CREATE TABLE kept AS SELECT 7 AS number")
    busy = await asyncpg.connect(url)
    work = asyncio.create_task(busy.execute("DO $$ BEGIN LOOP END LOOP; END $$"))
    while not query(url, "SELECT FROM pg_stat_activity WHERE query LIKE 'DO %'"):
        await asyncio.sleep(0.01)

    os.kill(stack.running("postgres")[0].pid, signal.SIGKILL)

    assert stack.start("postgres").local_database_url == url
    assert query(url, "SELECT number FROM kept")[0]["number"] == 7
    with pytest.raises((asyncpg.PostgresError, OSError)):
        await work


def test_two_stacks_that_choose_at_once_get_different_ports(monkeypatch):
    port = supervisor.free_port()
    monkeypatch.setattr(supervisor, "PORTS", [port] * 100)

    socket.create_server(("127.0.0.1", port)).close()
    with pytest.raises(StackError, match="No port"):
        supervisor.free_port()


def test_a_port_that_was_taken_meanwhile_is_given_up(stack, url):
    stack.down()
    with socket.create_server(("127.0.0.1", stack.state.ports["postgres"])):
        moved = stack.start("postgres").local_database_url

    assert moved != url
    assert query(moved, "SELECT 1")[0][0] == 1


def test_a_failure_names_the_process_and_shows_its_log(stack, url):
    stack.down()
    overrides = stack.home / "postgres" / "data" / "postgresql.auto.conf"
    overrides.write_text("no_such_setting = 1\n")

    with pytest.raises(StackError, match=r"(?s)^postgres stopped while starting.*no_such_setting"):
        stack.start("postgres")
    overrides.write_text("")


def test_alter_system_overrides_the_stacks_tuning(stack, url):
    query(url, "ALTER SYSTEM SET max_connections = 77")
    stack.down()
    assert query(stack.start("postgres").local_database_url, "SHOW max_connections")[0][0] == "77"


def test_a_reused_pid_is_not_taken_for_ours(tmp_path):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as stranger:
        write_state(tmp_path, State(processes={"loader": (stranger.pid, 1.0)}))
        assert Stack(tmp_path).running() == []
        Stack(tmp_path).down()
        stranger.communicate(b"\n")
    assert stranger.returncode == 0


def test_a_zombie_is_not_running():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as child:
        identity = processes.identify(child.pid)
        processes.stop([processes.find(identity)], signal.SIGKILL)
        assert psutil.Process(child.pid).status() == psutil.STATUS_ZOMBIE
        assert processes.find(identity) is None


def test_wiping_deletes_only_what_is_ours(stack, url):
    (stack.home / "notes.txt").touch()
    server = psutil.Process(stack.running("postgres")[0].pid)

    stack.down(wipe=True)

    assert [path.name for path in stack.home.iterdir()] == ["notes.txt"]
    assert not server.is_running() or server.status() == psutil.STATUS_ZOMBIE


def test_a_folder_with_somebody_elses_logs_is_neither_used_nor_wiped(tmp_path):
    (tmp_path / "logs").mkdir()
    with pytest.raises(StackError, match="has a `logs` that Loadbay did not make"):
        Stack(tmp_path).start("postgres")
    Stack(tmp_path).down(wipe=True)
    assert [path.name for path in tmp_path.iterdir()] == ["logs"]


class Slow(processes.Member):
    """Takes `seconds` to install, and is ready once `needs` has been started."""

    seconds, needs = 0, "postgres"

    def start(self):
        time.sleep(self.seconds)
        return self.spawn([sys.executable, "-c", "import time; time.sleep(60)"])

    def is_ready(self):
        return self.needs in self.state.processes


@pytest.fixture
def impatient(tmp_path, monkeypatch):
    monkeypatch.setattr(supervisor, "READY_SECONDS", 0.5)
    monkeypatch.setattr(supervisor, "PROGRESS_SECONDS", 0.05)
    state = State()
    yield supervisor.Supervisor(tmp_path, state), state
    Stack(tmp_path).down()


def test_a_process_that_never_gets_ready_is_named(impatient, tmp_path):
    starter, state = impatient
    with pytest.raises(StackError, match=r"^intake was not ready within 0\.5 seconds\. Its log"):
        starter.bring_up([Slow("intake", tmp_path, state)])


def test_a_slow_installation_shows_progress_and_costs_the_others_no_time(
    impatient, tmp_path, capsys
):
    starter, state = impatient
    server, service = Slow("kafka", tmp_path, state), Slow("intake", tmp_path, state)
    server.seconds, server.needs, service.needs = 1, "kafka", "kafka"

    starter.bring_up([server, service])

    assert "Waiting for kafka, intake\n" in capsys.readouterr().err


def test_a_session_that_is_ended_as_it_starts_is_a_problem_and_no_crash(postgres_url, monkeypatch):
    execute = asyncpg.Connection.execute

    async def ended_first(connection, statement):
        # The server's last message has been read, but not yet the end of its stream.
        connection._protocol.data_received(b"E\0\0\0\x13SFATAL\0C57P01\0\0")
        return await execute(connection, statement)

    monkeypatch.setattr(asyncpg.Connection, "execute", ended_first)

    assert "cannot switch to state" in connection_problem(postgres_url)
