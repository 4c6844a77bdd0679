"""PostgreSQL with TLS and a synchronous standby, and PgBouncer in transaction mode."""

import shutil
import signal
from contextlib import suppress
from dataclasses import dataclass

import psutil

from loadbay.devstack import postgres, processes, tools
from loadbay.devstack.home import LOOPBACK
from loadbay.postgres import DRIVER_ERRORS
from tests.accounts import eventually
from tests.fleet import query
from tests.pgbouncer import PROGRAM

ROLE, OWNER = "loadbay", "postgres"
DEBIAN_PACKAGES = ("pgbouncer", "libc-ares2", "libevent-2.1-7")
ACCESS = f"""
hostssl all {ROLE} {LOOPBACK}/32 scram-sha-256
host all,replication {OWNER} {LOOPBACK}/32 scram-sha-256
"""
POOLER = """
[databases]
{database} = host={host} port={server_port}
[pgbouncer]
listen_addr = {host}
listen_port = {port}
unix_socket_dir =
pool_mode = transaction
max_client_conn = 500
auth_type = scram-sha-256
auth_file = {folder}/users.txt
client_tls_sslmode = require
client_tls_key_file = {folder}/key.pem
client_tls_cert_file = {folder}/certificate.pem
server_tls_sslmode = verify-ca
server_tls_ca_file = {folder}/certificate.pem
server_login_retry = 1
log_connections = 0
log_disconnections = 0
"""


class Unprivileged(processes.Member):
    """PostgreSQL and PgBouncer both refuse to run as root."""

    def write(self, name, text):
        if not self.folder.exists():
            self.folder.mkdir(mode=0o700)
            postgres._hand_over(self.folder)
        (self.folder / name).write_text(text)
        (self.folder / name).chmod(0o600)
        postgres._hand_over(self.folder / name)

    def take_keys(self):
        for name in ("key.pem", "certificate.pem"):
            self.write(name, (self.home / "keys" / name).read_text())

    @property
    def options(self):
        return postgres._account() | {"env": {"PGPASSWORD": self.state.database_password}}

    def url(self, user, database):
        password = self.state.database_password
        return f"postgresql://{user}:{password}@{LOOPBACK}:{self.port}/{database}"


@dataclass
class Server(Unprivileged):
    pair: "Pair"
    is_stale: bool = True  # Its data is missing, or is that of a former primary.

    def start(self):
        programs, data = self.pair.programs, self.folder / "data"
        if self.is_stale:
            self.take_keys()
            shutil.rmtree(data, ignore_errors=True)
            self._create(programs, data) if self is self.pair.primary else self._copy(
                programs, data
            )
            self.is_stale = False
        self.write("access.conf", ACCESS)
        settings = postgres.SETTINGS | {
            "port": self.port,
            "hba_file": self.folder / "access.conf",
            "ssl": "on",
            "ssl_key_file": self.folder / "key.pem",
            "ssl_cert_file": self.folder / "certificate.pem",
            "synchronous_standby_names": "*",
            "wal_keep_size": "1GB",
            "wal_retrieve_retry_interval": "200ms",
            "log_lock_waits": "on",
        }
        (data / "postmaster.pid").unlink(missing_ok=True)
        flags = [f"--{name}={value}" for name, value in settings.items()]
        return self.spawn([programs / "postgres", "-D", data, *flags], **self.options)

    def is_ready(self):
        """Neither is of use until the standby acknowledges commits."""
        in_step = (
            "SELECT FROM pg_stat_replication WHERE sync_state = 'sync' AND state = 'streaming'"
        )
        with suppress(OSError, *DRIVER_ERRORS):
            return bool(query(self.pair.primary.url(OWNER, "postgres"), in_step))
        return False

    def _create(self, programs, data):
        self.write("password", self.state.database_password)
        access = ["-U", OWNER, f"--pwfile={self.folder}/password", "--auth=scram-sha-256"]
        tools.run([programs / "initdb", "-D", data, *access, "-E", "UTF8"], **self.options)

    def _copy(self, programs, data):
        source = self.pair.primary.url(OWNER, "postgres")
        while postgres.connection_problem(source):
            assert self.pair.primary_process(), "the primary has ended"
        how = ["--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--no-manifest"]
        command = [programs / "pg_basebackup", "-D", data, "-d", f"{source}?sslmode=disable", *how]
        tools.run(command, **self.options)


class Pair:
    """Its one database has its name."""

    def __init__(self, fleet, name, version):
        self._fleet, self.name = fleet, name
        self.programs = postgres._install(f"postgresql={version}") / "bin"
        self.primary, self.standby = (
            Server(f"{name}-{number}", fleet.home, fleet.state, self) for number in (1, 2)
        )
        fleet.keep(self.primary)
        eventually(self.primary_process)
        fleet.keep(self.standby)

    @property
    def url(self):
        return f"{self.primary.url(OWNER, self.name)}?sslmode=disable"

    def primary_process(self):
        return self._fleet.kept[self.primary.label].process

    def kill(self, server):
        """With every session, as when its machine stops."""
        kept = self._fleet.kept[server.label]
        with kept.held:
            self._kill(kept)

    def promote(self):
        """The primary dies, and comes back as a copy of its successor."""
        kept = self._fleet.kept[self.primary.label]
        with kept.held:
            self._kill(kept)
            assert query(self.standby.url(OWNER, "postgres"), "SELECT pg_promote()")[0][0]
            self.primary, self.standby = self.standby, self.primary
            self.standby.is_stale = True

    def _kill(self, kept):
        postmaster = kept.process
        postmaster.suspend()  # So that it starts no more.
        sessions = postmaster.children()
        for session in sessions:
            with suppress(psutil.NoSuchProcess):
                session.kill()
        kept.end()
        processes.stop(sessions, signal.SIGKILL)


def pgbouncer_command(folder):
    """The machine's own or, as conda-forge has none, Debian's, unpacked into the folder."""
    if PROGRAM:
        return [PROGRAM]
    folder.mkdir()
    tools.run(["apt-get", "download", *DEBIAN_PACKAGES], cwd=folder)
    for package in list(folder.glob("*.deb")):
        tools.run(["dpkg-deb", "--extract", package, folder])
    libraries = ":".join(map(str, folder.glob("usr/lib/*-gnu")))
    return [shutil.which("env"), f"LD_LIBRARY_PATH={libraries}", folder / "usr/sbin/pgbouncer"]


@dataclass
class Pooler(Unprivileged):
    pair: Pair
    command: list

    def start(self):
        self.take_keys()
        self.write("users.txt", f'"{ROLE}" "{self.state.database_password}"\n')
        self.point_at_primary()
        return self.spawn([*self.command, self.folder / "pgbouncer.ini"], **self.options)

    def is_ready(self):
        return postgres.connection_problem(self.url(ROLE, self.pair.name)) is None

    def point_at_primary(self):
        """It reads this on SIGHUP."""
        places = {"host": LOOPBACK, "port": self.port, "server_port": self.pair.primary.port}
        self.write(
            "pgbouncer.ini", POOLER.format(database=self.pair.name, folder=self.folder, **places)
        )
