"""A batch's issues, dead letters and line numbers, kept as frames so that millions stay cheap."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any
from uuid import UUID

import orjson
import polars as pl

from loadbay.control.batch import Batch, Report
from loadbay.control.database import ControlDatabase
from loadbay.pipeline.reports import DOCUMENT, shown_issues
from loadbay.schema.rows import deserialised

LISTED_ISSUES = 1000


class Reports:
    def __init__(self, database: ControlDatabase) -> None:
        self._database = database

    async def save_part(
        self, batch_id: UUID, report_id: UUID, first_row: int, frame: bytes
    ) -> None:
        await self._database.rows("save_report_part", batch_id, report_id, first_row, frame)

    async def frames(
        self, batch_id: UUID, report: Report, start: int = 0
    ) -> AsyncIterator[pl.DataFrame]:
        """The report from its row `start` on. It ends early where retention has removed it."""
        while start < report.row_count:
            rows = await self._database.rows("get_report_part", batch_id, report.id, start)
            if not rows:
                return
            first_row, stored = rows[0]
            frame = (await asyncio.to_thread(_opened, stored)).slice(start - first_row)
            yield frame
            start += frame.height

    async def first_issues(self, batch: Batch) -> list[dict[str, object]]:
        return await self.page(batch.id, batch.summary.issues, 0, LISTED_ISSUES)

    async def previewed(self, batch: Batch, start: int, limit: int) -> list[dict[str, Any]]:
        """The changes that a preview found."""
        rows = await self.page(batch.id, batch.summary.changes, start, limit)
        return [orjson.loads(str(row["change"])) for row in rows]

    async def page(
        self, batch_id: UUID, report: Report, start: int, limit: int
    ) -> list[dict[str, object]]:
        items: list[dict[str, object]] = []
        async for frame in self.frames(batch_id, report, start):
            items += frame.head(limit - len(items)).to_dicts()
            if len(items) == limit:
                break
        return items


def _opened(stored: bytes) -> pl.DataFrame:
    frame = deserialised(stored)
    return shown_issues(frame) if DOCUMENT in frame else frame
