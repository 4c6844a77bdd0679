"""A correction is a batch that reads another's stored upload, with edits laid over it."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import polars as pl

from loadbay.batch.turns import Turns, overtaken_by, uses
from loadbay.control.batch import Batch, BatchRun, Generation
from loadbay.control.batches import derive, read_batch
from loadbay.control.control import Control
from loadbay.control.database import QUERIES
from loadbay.control.lifecycle import LOADED, State
from loadbay.errors import BadInput, WorkDropped
from loadbay.limits import Limits
from loadbay.packages.compile import Channel
from loadbay.pipeline.execute.correcting import MadeKeys, Unstored
from loadbay.pipeline.execute.envelopes import doc_fields
from loadbay.pipeline.execute.verdict import Verdict
from loadbay.pipeline.plan import Plan
from loadbay.schema.columns import RECORD_BITS, ROW
from loadbay.schema.faults import MASK
from loadbay.schema.rows import deserialised, serialised
from loadbay.sources.dead_letters import DOCUMENT, RECORD, identified
from loadbay.sources.edits import EDITS, IS_DROP, IS_OF_ENVELOPE, Edits

ROW_LEFT_BEHIND = "ROW_LEFT_BEHIND"

_INSTEAD = "Send the corrected file instead."


class NotCorrectable(BadInput):
    """The batch is in no state to be corrected."""


class BadEdit(BadInput):
    """An edit names no cell that can be changed."""


@dataclass(frozen=True)
class Family:
    """An upload's own batch, and its corrections in their order."""

    origin: Batch
    corrections: list[Batch]

    @property
    def results(self) -> list[tuple[UUID, Generation]]:
        members = (self.origin, *self.corrections)
        kept = (member for member in members if member.state is not State.UNDONE)
        return [(member.id, each) for member in kept for each in member.generations]

    @property
    def documents(self) -> list[dict[str, Any]]:
        """Each with the most records that any run has read, since drops make them fewer."""
        merged: dict[int, dict[str, Any]] = {}
        for _, result in self.results:
            for ordinal, document in enumerate(result.summary.documents):
                read = max(document["read"], merged.get(ordinal, document)["read"])
                merged[ordinal] = document | {"read": read}
        return list(merged.values())


async def family_of(control: Control, batch: Batch) -> Family:
    origin = await control.batches.get(batch.origin) if batch.origin else batch
    assert origin
    rows = await control.database.rows("list_corrections", origin.id)
    return Family(origin, list(map(read_batch, rows)))


async def stored_letters(
    control: Control, batch_id: UUID, result: Generation
) -> AsyncIterator[pl.DataFrame]:
    """With their `ROW`, and the parts of their ids."""
    async for frame in control.reports.frames(batch_id, result.summary.dead_letters):
        yield identified(frame).with_columns(packed(DOCUMENT, RECORD).alias(ROW))


def packed(document: str, record: str) -> pl.Expr:
    return pl.col(document) * (1 << RECORD_BITS) + pl.col(record)


def check_state(family: Family) -> None:
    origin = family.origin
    if origin.is_preview:
        raise NotCorrectable("A preview cannot be corrected. Upload the file first.")
    if not origin.has_upload:
        why = (
            "is past retention" if origin.expired else "came by `loadbay run`, which keeps no file"
        )
        raise NotCorrectable(f"Batch {origin.id} {why}. {_INSTEAD}")
    if origin.state not in (*LOADED, State.REJECTED):
        raise NotCorrectable(
            f"Batch {origin.id} is {origin.state.status}, so it cannot be corrected."
        )
    if origin.repeat_of and not origin.accepted:
        raise NotCorrectable(
            f"Batch {origin.id} repeats batch {origin.repeat_of}. Correct that one."
        )
    for other in family.corrections:
        if not other.is_final or other.state is State.FAILED:
            raise NotCorrectable(f"Its correction {other.id} is still {other.state.status}.")


async def start_correction(
    control: Control, run: BatchRun, channel: Channel, corrected: Batch, edits: pl.DataFrame
) -> Batch:
    """Makes a batch that has begun into a correction, and has it decoded."""
    family, batch = await family_of(control, corrected), await control.batches.get_unfinished(run)
    if not batch:
        raise WorkDropped("its batch has ended")
    check_state(family)
    unstored, documents = await unstored_of(control, family), family.documents
    _check_edits(edits, channel, documents, unstored)
    if channel.plan.has_sensitive:  # A cell that is still masked keeps its original.
        edits = edits.filter(pl.col("value").ne_missing(MASK))
    if not batch.overwrite:
        later = await Turns(control).overtaker(family.origin, list(uses(channel)))
        if later:
            raise NotCorrectable(
                f"{overtaken_by(later)} Say `overwrite` to correct it all the same."
            )
    sizes = [None if at in unstored.documents else it["read"] for at, it in enumerate(documents)]
    # The deployment that numbered the records reads them so again, even past where it stopped.
    is_read_anew = run.deployment_id != family.origin.deployment_id
    numbered = {str(at): it["read"] for at, it in enumerate(documents) if is_read_anew}
    frames = await asyncio.to_thread(
        lambda: (serialised(edits), serialised(unstored.rows.to_frame(ROW)))
    )
    async with control.database.request() as connection, connection.transaction():
        origin = await connection.fetchrow(QUERIES["lock_origin"], family.origin.id)
        corrections = await connection.fetch(QUERIES["list_corrections"], family.origin.id)
        if Family(read_batch(origin), list(map(read_batch, corrections))) != family:
            raise NotCorrectable(
                "Another correction or a replay has just begun. Try again after it."
            )
        await connection.execute(
            QUERIES["save_correction"], batch.id, family.origin.id, sizes, numbered, *frames
        )
        columns = {"corrects": corrected.id, "lost_place": not batch.overwrite}
        if not (derived := await derive(connection, batch, family.origin, columns)):
            raise WorkDropped("its batch has ended")
    return derived


async def edits_for(control: Control, run: BatchRun) -> Edits | None:
    """A correction has every edit before it. A replay has those up to the last that was loaded."""
    if not (run.generation or run.origin):  # It ran before any correction, and may be caught up.
        return None
    rows = await control.database.rows("list_edits", run.stamp, run.batch_id)
    own = rows.pop() if rows and rows[-1]["is_own"] else None
    while not own and rows and not rows[-1]["is_loaded"]:
        rows.pop()
    if not (own or rows):
        return None
    sizes = {at: size for at, size in enumerate(own["sizes"] if own else ()) if size is not None}
    owns = [own] if own else []
    numbered = {int(at): size for row in (*owns, *rows) for at, size in row["numbered"].items()}
    return await asyncio.to_thread(lambda: Edits(_edits(rows), _edits(owns), sizes, numbered))


async def earlier_edits(control: Control, origin: UUID) -> pl.DataFrame:
    return _edits(await control.database.rows("list_edits", origin, None))


async def unstored_for(control: Control, batch: Batch) -> Unstored | None:
    """None unless it is a correction of an upload that is partly stored."""
    rows = await control.database.rows("get_correction", batch.id) if batch.corrects else None
    if not rows or all(size is None for size in rows[0]["sizes"]):
        return None
    documents = frozenset(at for at, size in enumerate(rows[0]["sizes"]) if size is None)
    return Unstored(documents, deserialised(rows[0]["unstored"]).to_series())


async def row_left_behind(
    control: Control, batch: Batch, plan: Plan, verdict: Verdict
) -> str | None:
    """Why a correction would leave a row that its file does not make, since it removes none."""
    family, made = await family_of(control, batch), MadeKeys(verdict, plan)
    loaded = [each for each in family.results if each[1].state in LOADED]
    batch_id, latest = max(loaded, key=lambda each: each[1].finished_at or batch.created_at)
    async for rows in control.reports.frames(batch_id, latest.summary.provisional):
        for row, store, _ in (await asyncio.to_thread(made.lacking, rows)).head(1).rows():
            document, record = divmod(row, 1 << RECORD_BITS)
            return (
                f"The store '{store}' has a row that was made from row {record} of "
                f"'{family.documents[document]['name']}', and that the corrected file no longer "
                "makes. A correction removes no row, so that one would stay. Say `overwrite` to "
                "correct it all the same, and remove the row yourself."
            )
    return None


def _edits(rows: Iterable[Any]) -> pl.DataFrame:
    return pl.concat([EDITS.to_frame(), *(deserialised(row["edits"]) for row in rows)])


async def unstored_of(control: Control, family: Family) -> Unstored:
    """What every run that loaded has left out."""
    none = pl.Series(ROW, dtype=pl.Int64)
    unstored = Unstored(frozenset(range(len(family.documents))), none)
    for batch_id, result in family.results:
        if result.state in LOADED:
            documents = enumerate(result.summary.documents)
            rejected = frozenset(at for at, it in documents if it["status"] == "rejected")
            rows = [frame[ROW] async for frame in stored_letters(control, batch_id, result)]
            unstored &= Unstored(rejected, pl.concat([none, *rows]))
    if not unstored.documents and unstored.rows.is_empty():
        raise NotCorrectable(
            f"Every record of batch {family.origin.id} is stored. Send a new file."
        )
    return unstored


def _check_edits(
    edits: pl.DataFrame, channel: Channel, documents: list[dict[str, Any]], unstored: Unstored
) -> None:
    limits, sources = Limits(), {source.name: source for source in channel.plan.sources}
    if edits.height > limits.max_edits:
        raise BadEdit(f"The number of edits is past {limits.describe('max_edits')}. {_INSTEAD}")
    for (ordinal,), own in edits.partition_by("document", as_dict=True).items():
        name, source = documents[ordinal]["name"], sources.get(documents[ordinal]["source"])
        fields = (
            [*source.record.by_name, *doc_fields(source.sections)]
            if source and source.record
            else []
        )
        is_open = pl.lit(ordinal in unstored.documents) | (
            ~IS_OF_ENVELOPE & unstored.has(packed("document", "row"))
        )
        mistakes = {
            "'{name}' has no field '{field}'.": ~IS_DROP & ~pl.col("field").is_in(fields),
            "'{name}' has no row {row}.": ~IS_OF_ENVELOPE
            & (pl.col("row") >= documents[ordinal]["read"]),
            "Records of '{name}' are stored, so '{field}' cannot be edited.": ~is_open
            & IS_OF_ENVELOPE,
            "Row {row} of '{name}' is not a dead letter, so it cannot be edited.": ~is_open,
        }
        for message, is_wrong in mistakes.items():
            for edit in own.filter(is_wrong).head(1).iter_rows(named=True):
                raise BadEdit(message.format(name=name, **edit))
