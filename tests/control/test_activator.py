"""A store that was down when its deployment went live is made ready by a batch."""

import asyncio
from contextlib import closing

from loadbay.batch.databases import Databases
from loadbay.control.batches import Sending
from loadbay.control.control import Control
from loadbay.control.database import ControlDatabase
from loadbay.packages.archive import seal
from loadbay_orchestrator.activator import Activator
from tests.fleet import query
from tests.store.live import package, sink, source

HANG_SECONDS = 15


async def begin_on(control, archive):
    deployments, compiled = control.deployments, archive.load()
    await deployments.save(archive, compiled)
    number = await deployments.request_activation(archive.id, None)
    await deployments.go_live(number, archive.id, compiled)
    return await control.batches.begin("in", archive.id, 10, Sending()), compiled.channels["in"]


async def test_a_batch_that_waits_to_migrate_does_not_keep_an_older_one_from_it(
    database_url, tmp_path
):
    one, two = (seal(package(tmp_path, source(it), sink())) for it in ("id:int", "id:int name?"))
    async with ControlDatabase.open(database_url, 4) as database:
        await database.migrate()
        control = Control(database)
        # The last waits for the other deployment's batch, which may wait for the first.
        first, _, last = [await begin_on(control, archive) for archive in (one, two, one)]

        with closing(Databases(database_url, 2)) as databases:
            activator = Activator(control, databases)
            async with asyncio.timeout(HANG_SECONDS):
                await asyncio.gather(activator.prepare(*last), activator.prepare(*first))

    assert query(database_url, "SELECT id FROM item") == []
