"""The local PostgreSQL server."""

import asyncio
import hashlib
import os
import pwd
import shutil
import signal
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil

from loadbay.devstack import processes, tools
from loadbay.devstack.home import LOOPBACK, write_private
from loadbay.errors import Failure
from loadbay.postgres import DRIVER_ERRORS, Server

OLDEST_VERSION = 15
INSTALLED_VERSION = 17
USUAL_PLACES = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin", "opt/homebrew/opt/postgresql*/bin")
SYSTEM_CACHE = Path("/var/cache/loadbay")

SETTINGS = {
    "listen_addresses": LOOPBACK,
    "unix_socket_directories": "",
    "timezone": "UTC",
    "max_connections": 300,
    "max_wal_size": "8GB",
    "min_wal_size": "1GB",
    "wal_buffers": "64MB",
    "checkpoint_timeout": "15min",
    "work_mem": "32MB",
    "jit": "off",
    # By default the control schema would come first, since it has the same name as the role.
    "search_path": "public",
    # The detail and context of an error quote the row, and cell values stay out of logs.
    "log_error_verbosity": "terse",
    "log_min_error_statement": "panic",
}


class Postgres(processes.Member):
    def start(self) -> processes.Identity:
        self.folder.mkdir(exist_ok=True)
        self.folder.chmod(0o711)  # Each thing in it is private to PostgreSQL's account.
        programs = _find_programs(self.folder / "data" / "PG_VERSION")
        self._write("postgresql.conf", self._configuration())
        with _reachable(self.folder) as (folder, options):
            if not (self.folder / "data").exists():
                self._create(programs, folder, options)
            # A killed server leaves backends and a pid file, and either stops the next one.
            self.stop_orphans()
            (self.folder / "data" / "postmaster.pid").unlink(missing_ok=True)
            flags = [f"--config_file={folder}/postgresql.conf", f"--cluster_name={self._title}"]
            return self.spawn([programs / "postgres", "-D", folder / "data", *flags], **options)

    def is_ready(self) -> bool:
        return connection_problem(self.state.local_database_url) is None

    def stop_orphans(self) -> None:
        orphans = [
            process
            for process in psutil.process_iter(["cmdline"])
            if " ".join(process.info["cmdline"] or ()).startswith(f"postgres: {self._title}:")
            or f"--cluster_name={self._title}" in (process.info["cmdline"] or ())
        ]
        processes.stop(orphans, signal.SIGQUIT)

    def _configuration(self) -> str:
        buffers_mb = min(1024, psutil.virtual_memory().total // 2**20 // 8)
        settings = SETTINGS | {"port": self.port, "shared_buffers": f"{buffers_mb}MB"}
        return "".join(f"{name} = '{value}'\n" for name, value in settings.items())

    @property
    def _title(self) -> str:
        """Every backend shows this in its command line."""
        return "loadbay-" + hashlib.sha256(bytes(self.folder.resolve())).hexdigest()[:12]

    def _create(self, programs: Path, folder: Path, options: dict[str, Any]) -> None:
        """Works on a draft, so that an interruption leaves no half-made database."""
        shutil.rmtree(self.folder / "draft", ignore_errors=True)
        (self.folder / "draft").mkdir(mode=0o700)
        _hand_over(self.folder / "draft")
        self._write("password", self.state.database_password)
        draft = ["-D", str(folder / "draft")]
        access = ["--username=loadbay", "--auth=scram-sha-256", f"--pwfile={folder}/password"]
        tools.run([programs / "initdb", *draft, *access, "-E", "UTF8", "--locale=C"], **options)
        alone = [str(programs / "postgres"), "--single", *draft, "--exit_on_error=on", "postgres"]
        tools.run(alone, stdin="CREATE DATABASE loadbay\n", **options)
        (self.folder / "password").unlink()
        (self.folder / "draft").rename(self.folder / "data")

    def _write(self, name: str, text: str) -> None:
        write_private(self.folder / name, text)
        _hand_over(self.folder / name)


def connection_problem(url: str) -> str | None:
    async def connect() -> None:
        connection = await Server(url, processes.PROBE_SECONDS).connect()
        await connection.close(timeout=processes.PROBE_SECONDS)

    try:
        with ThreadPoolExecutor(1) as thread:  # The caller's may be running a loop already.
            thread.submit(asyncio.run, connect()).result()
    except (Failure, OSError, *DRIVER_ERRORS) as error:
        return str(error) or "it did not answer in time"
    return None


def _account() -> dict[str, Any]:
    """Options for a subprocess. PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": [], "cwd": "/"}


def _hand_over(path: Path) -> None:
    if account := _account():
        os.chown(path, account["user"], account["group"])


@contextmanager
def _reachable(folder: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """The folder as PostgreSQL must name it, and the options to run PostgreSQL with.

    The folders above root's may be closed to other accounts, so it is handed over already open.
    """
    options = _account() | {"env": {"PATH": os.defpath, "LC_ALL": "C"}}
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if _account() and psutil.LINUX:
            yield Path(f"/proc/self/fd/{descriptor}"), options | {"pass_fds": [descriptor]}
        else:
            yield folder, options
    finally:
        os.close(descriptor)


def _find_programs(version_file: Path) -> Path:
    """Existing data needs the very version that wrote it."""
    needed = int(version_file.read_text()) if version_file.exists() else None
    on_path = [Path(found).resolve().parent] if (found := shutil.which("initdb")) else []
    usual = [folder for pattern in USUAL_PLACES for folder in Path("/").glob(pattern)]
    for folder in on_path + sorted(usual, reverse=True):
        version = tools.major_version(folder / "postgres", **_account())
        if version == needed or (needed is None and version >= OLDEST_VERSION):
            return folder
    return _install(f"postgresql={needed or INSTALLED_VERSION}") / "bin"


def _install(spec: str) -> Path:
    if not _account():
        return tools.install(spec)
    # Another account must be able to run it, which root's own cache and umask may not allow.
    umask = os.umask(0o022)
    try:
        return tools.install(spec, SYSTEM_CACHE)
    finally:
        os.umask(umask)
