"""A service's settings. Each is set by its name in capitals, after `LOADBAY_`."""

from pathlib import Path
from tempfile import gettempdir
from typing import Literal

from pydantic import PositiveFloat, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    """See also `KafkaSettings` and `Limits`."""

    model_config = SettingsConfigDict(env_prefix="LOADBAY_", env_ignore_empty=True)

    host: str = "127.0.0.1"
    port: int = 8080
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    admin_key: SecretStr | None = None  # Without it, nobody may deploy, retry or replay by HTTP.
    deployments_dir: Path | None = None  # Archives that appear here are deployed.
    spool_dir: Path = Path(gettempdir())

    database_url: SecretStr  # TLS is set in the URL: `?sslmode=verify-full&sslrootcert=FILE`.
    control_pool_size: PositiveInt = 4
    store_pool_size: PositiveInt = 2  # How many chunks one loader writes to a database at once.

    workers: PositiveInt = 3  # How many batches a replica decodes or judges at once.
    chunk_rows: PositiveInt = 25_000  # A batch keeps the value that it was accepted with.
    chunks_in_flight: PositiveInt = 16  # Per channel and orchestrator.
    stall_seconds: PositiveFloat = 20  # Work that nobody reports on for this long is sent again.
    drain_seconds: PositiveFloat = 300  # How long a migration waits for older batches.
    retention_days: PositiveFloat = 30
