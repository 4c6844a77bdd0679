"""Versioned migrations of Loadbay's own tables, in the schema `loadbay`."""

from collections.abc import Sequence

import asyncpg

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
        await connection.execute(_LOCK)
        # Asking first lets a role that may not create schemas use one that was made for it.
        if not await connection.fetchval(_HAS_SCHEMA):
            await connection.execute("CREATE SCHEMA loadbay")
        if not await connection.fetchval(_HAS_VERSIONS):
            await connection.execute(_CREATE_VERSIONS)
        for name, script in await unapplied_scripts(connection, component, scripts):
            await connection.execute(script)
            await connection.execute(_RECORD, component, name)


async def unapplied_scripts(
    connection: asyncpg.Connection, component: str, scripts: Scripts
) -> Scripts:
    if not await connection.fetchval(_HAS_VERSIONS):
        return scripts
    applied = {row["name"] for row in await connection.fetch(_APPLIED, component)}
    return [(name, script) for name, script in scripts if name not in applied]
