"""The control row decides between workers that race."""

import asyncio
import time

import pytest

from loadbay.control.batch import Seal, Status, Summary
from loadbay.control.batches import Batches
from loadbay.control.database import ControlDatabase
from loadbay.control.deployments import Deployments
from loadbay.packages.archive import seal
from tests.fleet import CALL_LOG

SEAL = Seal(0, 0, 0, 1, "hash")


@pytest.fixture
async def database(database_url):
    async with ControlDatabase.open(database_url, 4) as database:
        await asyncio.gather(*(database.migrate() for _ in range(4)))
        yield database


@pytest.fixture
def batches(database):
    return Batches(database)


@pytest.fixture
async def run(database, batches):
    archive, deployments = seal(CALL_LOG), Deployments(database)
    await deployments.save(archive, archive.load())
    number = await deployments.request_activation(archive.id, None)
    await deployments.go_live(number, archive.id, archive.load())
    return await batches.begin("cdr-upload", archive.id, 10)


async def test_ids_are_version_7_and_rise_even_if_the_clock_goes_back(database, batches):
    first, _ = await batches.mint()
    async with database.connection() as connection:
        await connection.execute("UPDATE loadbay.clock SET tick = tick + 4096 * 3600000::bigint")
    ahead, _ = await batches.mint()

    ids = [(await batches.mint())[0] for _ in range(50)]

    assert first.version == 7
    assert (first.int >> 80) / 1000 == pytest.approx(time.time(), abs=600)
    assert [first, ahead, *ids] == sorted({first, ahead, *ids})


async def test_an_unsealed_batch_cannot_load_and_once_discarded_cannot_be_sealed(batches, run):
    assert await batches.advance(run, Status.LOADING, Summary()) is None

    await batches.discard_abandoned(0)

    assert not await batches.seal(run, SEAL, None)


async def test_a_sealed_batch_is_never_discarded_and_is_started_again(batches, run):
    assert await batches.seal(run, SEAL, None)

    await batches.discard_abandoned(0)

    assert not await batches.discard_unsealed(run)
    assert [batch.run for batch in await batches.claim_stalled(0)] == [run]
    assert await batches.claim_stalled(60) == []


async def test_a_worker_that_is_out_of_date_changes_nothing(batches, run):
    await batches.seal(run, SEAL, None)
    await batches.advance(run, Status.LOADED, Summary())
    assert not await batches.fail(run, "late")

    replayed = await batches.replay(run.batch_id)

    assert await batches.advance(run, Status.REJECTED, Summary()) is None
    assert await batches.get(run.batch_id) == replayed
    assert (replayed.status, replayed.generation) == (Status.VALIDATING, 1)
