"""Loads files in this process, with the functions that the services call and no broker."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from loadbay.control.batch import Batch, Run
from loadbay.control.batches import Batches
from loadbay.control.database import ControlDatabase
from loadbay.control.deployments import Deployments
from loadbay.control.reports import Reports
from loadbay.formats.decoding import decode
from loadbay.formats.events import File
from loadbay.limits import Limits
from loadbay.loading.activation import activate_stores
from loadbay.loading.databases import Databases
from loadbay.loading.patience import GIVE_UP_SECONDS
from loadbay.loading.release import Release
from loadbay.loading.settings import LoadSettings
from loadbay.loading.summaries import Summariser, final_status
from loadbay.packages.archive import Archive
from loadbay.packages.loading import Channel
from loadbay.plan.running.judging import BatchFacts, judge
from loadbay.plan.spooling.spool import Spool
from loadbay.store.writes import Outage, StoreFault

CONNECTIONS = 3
PATIENCE_SECONDS = 30


async def load_files(
    control: ControlDatabase, archive: Archive, channel: Channel, files: Iterable[File]
) -> Batch:
    """The batch takes its place in the same order as the fleet's, and is listed with them."""
    databases = Databases(control.url, CONNECTIONS)
    GIVE_UP_SECONDS.set(PATIENCE_SECONDS)
    try:
        await control.migrate()
        await Deployments(control).save(archive, archive.load())
        used = {target.store.database for target in channel.targets.values()}
        await activate_stores(databases, archive.load(), used)
        return await _load(control, databases, archive.id, channel, files)
    finally:
        databases.close()


async def _load(
    control: ControlDatabase,
    databases: Databases,
    deployment_id: str,
    channel: Channel,
    files: Iterable[File],
) -> Batch:
    batches, limits, plan = Batches(control), Limits(), channel.plan
    batch_id, started = await batches.mint()
    settings = LoadSettings()
    run = Run(batch_id, channel.name, deployment_id, 0, settings.chunk_rows)
    with Spool(settings.spool_dir) as spool:
        events = decode(plan.sources, files, limits, plan.keeps_text)
        facts = BatchFacts(str(batch_id), channel.name, run.chunk_rows)
        verdict = judge(plan, facts, events, spool, limits)
        write = partial(databases.write, targets=channel.targets)
        release = Release(run, channel, verdict, write, asyncio.Semaphore(CONNECTIONS))
        try:
            await release.to_stores(databases)
        finally:
            with suppress(Outage, StoreFault):  # No chunk of this batch can come again.
                await databases.forget(
                    (each.store for each in channel.targets.values()), [batch_id]
                )
        summary = await Summariser(Reports(control), batch_id, verdict).summary(
            release.counts, True
        )
        return await batches.record(run, started, final_status(verdict), summary)
