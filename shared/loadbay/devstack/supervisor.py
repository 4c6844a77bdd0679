"""Brings processes up, all at once, and ends them. The caller holds the home's lock."""

import atexit
import random
import signal
import socket
import threading
import time
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from pathlib import Path

from loadbay.devstack import processes, tools
from loadbay.devstack.home import LOOPBACK, StackError, State, write_state
from loadbay.devstack.processes import Member

READY_SECONDS = 180
PROGRESS_SECONDS = 10
LOG_TAIL_BYTES = 16_384

# On SIGTERM, PostgreSQL would wait for its clients to leave.
SERVER_STOPS = {"kafka": signal.SIGTERM, "postgres": signal.SIGINT}

# Below the ports that systems give to outgoing connections, one of which could otherwise take
# the port of a process that is being restarted.
PORTS = range(15_000, 30_000)


class Supervisor:
    def __init__(self, home: Path, state: State) -> None:
        self._home = home
        self._state = state
        self._saving = threading.Lock()
        self._starting: set[str] = set()
        self._is_over = threading.Event()

    def assign_ports(self, members: Iterable[Member]) -> None:
        """A process keeps its ports, unless another program has taken one meanwhile."""
        ports = self._state.ports
        for member in members:
            is_running = processes.find(self._state.processes.get(member.label))
            for label in (member.label, *member.further_ports):
                if label not in ports or not (is_running or _is_free(ports[label])):
                    ports[label] = free_port(ports.values())

    def move(self, label: str, port: int) -> None:
        state = self._state
        if state.ports.get(label) == port and processes.find(state.processes.get(label)):
            return
        if not _is_free(port):
            raise StackError(f"{label} cannot listen on port {port}: it is in use or reserved.")
        self.stop([label])
        state.ports = {other: used for other, used in state.ports.items() if used != port}
        state.ports[label] = port

    def bring_up(self, members: Sequence[Member]) -> None:
        self.stop(member.label for member in members if self._is_outdated(member))
        with ThreadPoolExecutor(len(members)) as pool:
            try:
                self._follow({pool.submit(self._ensure, member): member for member in members})
            finally:
                self._is_over.set()

    def stop(self, labels: Iterable[str]) -> None:
        """Services go first, so that they can finish their work on the servers."""
        found = {label: processes.find(self._state.processes.get(label)) for label in labels}
        running = {label: process for label, process in found.items() if process}
        servers = [(running.pop(name, None), request) for name, request in SERVER_STOPS.items()]
        processes.stop(list(running.values()), signal.SIGTERM)
        for server, request in servers:
            processes.stop([server] if server else [], request)
        for label in found:
            self._state.processes.pop(label, None)
        write_state(self._home, self._state)

    def _is_outdated(self, member: Member) -> bool:
        process = processes.find(self._state.processes.get(member.label))
        return process is not None and member.is_outdated(process)

    def _follow(self, pending: dict[Future[None], Member]) -> None:
        deadline = time.monotonic() + READY_SECONDS
        while True:
            for done in wait(pending, PROGRESS_SECONDS, FIRST_EXCEPTION).done:
                done.result()
                del pending[done]
            if not (awaited := list(pending.values())):
                return
            if self._starting:  # The others may need what is still being installed.
                deadline = time.monotonic() + READY_SECONDS
            elif time.monotonic() > deadline:
                raise _failure(awaited[0], f"was not ready within {READY_SECONDS} seconds")
            tools.say("Waiting for " + ", ".join(member.label for member in awaited))

    def _ensure(self, member: Member) -> None:
        """A process that was killed a moment ago may still look alive, so this keeps looking."""
        is_new = False
        while not self._is_over.is_set():
            if not processes.find(self._state.processes.get(member.label)):
                if is_new:
                    raise _failure(member, "stopped while starting")
                self._start(member)
                is_new = True
            elif member.is_ready():
                return
            time.sleep(0.1)

    def _start(self, member: Member) -> None:
        tools.say(f"Starting {member.label}")
        self._starting.add(member.label)
        try:
            identity = member.start()
        except (StackError, OSError) as error:
            raise StackError(f"{member.label} could not be started: {error}") from error
        with self._saving:
            self._starting.remove(member.label)
            self._state.processes[member.label] = identity
            write_state(self._home, self._state)


def free_port(reserved: Collection[int] = ()) -> int:
    """No other stack chooses it while this process lives, even before anything listens on it."""
    for port in random.SystemRandom().sample(PORTS, 100):
        if port not in reserved and _is_free(port) and _claim(port):
            return port
    raise StackError(f"No port of {LOOPBACK} is free to listen on.")


def _claim(port: int) -> bool:
    """By the UDP port of the same number, which leaves the TCP one free."""
    claim = socket.socket(type=socket.SOCK_DGRAM)
    try:
        claim.bind((LOOPBACK, port))
    except OSError:
        claim.close()
        return False
    atexit.register(claim.close)
    return True


def _is_free(port: int) -> bool:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError:
        return False
    return True


def _failure(member: Member, what: str) -> StackError:
    with member.log.open("rb") as log:
        log.seek(max(0, member.log.stat().st_size - LOG_TAIL_BYTES))
        ending = tools.last_lines(log.read().decode(errors="replace"))
    return StackError(f"{member.label} {what}. Its log, {member.log}, ends:\n{ending}")
