"""Decides which batches are past retention, and what may therefore be removed."""

from uuid import UUID

from loadbay.control.database import ControlDatabase


class Retention:
    def __init__(self, database: ControlDatabase) -> None:
        self._database = database

    async def expire(self, days: float) -> int:
        """Marks some batches as expired and removes their reports. Gives their number."""
        return int(await self._database.value("expire_batches", days))

    async def deployments_with_expired_ledgers(self) -> list[str]:
        return [row[0] for row in await self._database.rows("list_ledger_deployments")]

    async def expired_ledgers(self, deployment_id: str) -> list[UUID]:
        """Some expired batches that still have ledger rows."""
        return [row[0] for row in await self._database.rows("list_expired_ledgers", deployment_id)]

    async def note_ledgers_removed(self, batch_ids: list[UUID]) -> None:
        await self._database.rows("note_ledgers_removed", batch_ids)

    async def trimmable_offsets(self) -> dict[int, int]:
        """For each partition of the uploads topic, the first offset that is still needed."""
        return dict(map(tuple, await self._database.rows("trimmable_offsets")))
