"""Makes a package's tables ready, in all of its databases or in none."""

from collections.abc import Collection
from contextlib import AsyncExitStack

from loadbay.diagnostics.findings import Findings
from loadbay.loading.databases import Databases, by_database
from loadbay.packages.loading import Channel, Package
from loadbay.store.activation import activate, has_changes
from loadbay.store.shapes import read_shapes
from loadbay.store.stores import Database, Target


async def needs_migration(databases: Databases, package: Package, database: Database) -> bool:
    async with databases.connection(database) as connection:
        stores = by_database(package.stores.values())[database]
        return any([await has_changes(connection, store) for store in stores])


async def activate_stores(
    databases: Databases, package: Package, among: Collection[Database] | None = None
) -> None:
    """Raises `Refused`, and then nothing has changed."""
    findings = Findings()
    async with AsyncExitStack() as transactions:
        for database, stores in by_database(package.stores.values()).items():
            if among is not None and database not in among:
                continue
            connection = await transactions.enter_async_context(databases.connection(database))
            await transactions.enter_async_context(connection.transaction())
            await activate(connection, stores)
            for channel in filter(_spans_databases, package.channels.values()):
                here = [
                    each for each in channel.targets.values() if each.store.database == database
                ]
                shapes = await read_shapes(connection, here)
                for target in (each for each in here if shapes.can_refuse(each.sink)):
                    findings.add("E703", target.store.position, spanning(channel, target))
        findings.raise_if_any()


def spanning(channel: Channel, target: Target) -> str:
    return (
        f"The store '{target.store.name}' must be loaded in one transaction, "
        f"but the channel '{channel.name}' writes to another database too."
    )


def _spans_databases(channel: Channel) -> bool:
    """With units that must be written completely or not at all."""
    plan = channel.plan
    by_document = any(source.config.dlq_granularity == "document" for source in plan.sources)
    databases = {target.store.database for target in channel.targets.values()}
    return len(databases) > 1 and (plan.fail_fast or by_document)
