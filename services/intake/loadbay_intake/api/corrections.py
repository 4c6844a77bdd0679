"""`/batches/{id}/corrections`: edits over a stored upload, and the record of them."""

import asyncio
from collections import Counter
from typing import Annotated, Any

import msgspec
import polars as pl
from aiohttp import web

from loadbay.batch.corrections import (
    BadEdit,
    NotCorrectable,
    check_state,
    family_of,
    start_correction,
)
from loadbay.control.batch import Batch, BatchRun, Report
from loadbay.control.batches import Sending
from loadbay.control.lifecycle import State
from loadbay.pipeline.lineage import line_of
from loadbay.schema.columns import pack_row
from loadbay.schema.faults import MASK
from loadbay.schema.rows import deserialised
from loadbay.service.runtime import Service
from loadbay.sources.edits import DOC, EDITS
from loadbay_intake import problems
from loadbay_intake.api.access import Access
from loadbay_intake.api.answers import as_json
from loadbay_intake.api.batches import live_channel_of, requested_batch
from loadbay_intake.api.bodies import Body, wait_to_continue
from loadbay_intake.api.downloads import is_sensitive
from loadbay_intake.api.parameters import Page, next_page, parameters, sending_of
from loadbay_intake.api.receipts import answer_for
from loadbay_intake.api.reports import review_of
from loadbay_intake.capture import Capture
from loadbay_intake.refusals import too_large
from loadbay_intake.routing import Routing
from loadbay_intake.sending.review import IssueFilter

EDIT_BYTES = 100  # What an edit may take on average, within the limit on their number.
MAX_OF_MANY = 200  # Each reads the batch's issues.

Ordinal = Annotated[int, msgspec.Meta(ge=0, lt=2**39)]


class Edit(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    document: str | Ordinal = 0  # Its name, or its place in the batch.
    row: Ordinal | None = None
    field: str | None = None
    value: str | int | bool | msgspec.UnsetType | None = msgspec.UNSET
    drop: bool = False
    occurrence: Ordinal = 0  # Of the group that a `$doc` field is in.
    # Either of these stands for an edit of each row that has an issue, in place of `row`.
    where: IssueFilter | None = None
    replace: str | None = None  # The text that the cell must have.

    @property
    def is_of_many(self) -> bool:
        return self.where is not None or self.replace is not None

    @property
    def text(self) -> str | None:
        value = None if self.value is msgspec.UNSET else self.value
        return value if value is None or isinstance(value, str) else str(value).lower()


class Request(msgspec.Struct, forbid_unknown_fields=True):
    edits: list[Edit]
    preview: bool = False
    overwrite: bool = False


class CorrectionsApi:
    def __init__(
        self, service: Service, routing: Routing, access: Access, capture: Capture
    ) -> None:
        self._service, self._routing, self._access, self._capture = (
            service,
            routing,
            access,
            capture,
        )

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/batches/{id}/corrections", self._correct, expect_handler=wait_to_continue),
            web.get("/batches/{id}/corrections", self._list),
            web.get("/batches/{id}/edits", self._edits),
        ]

    async def _correct(self, request: web.Request) -> web.Response:
        service, asked = self._service, sending_of(request)
        batch = await requested_batch(service, self._access, request)
        channel, body = await live_channel_of(self._routing, batch), await self._read(request)
        names = [document["name"] for document in (await family_of(service, batch)).documents]
        edits = await self._expanded(batch, body.edits, names)

        async def start(run: BatchRun) -> Batch:
            return await start_correction(service, run, channel, batch, edits)

        terms = Sending(
            preview=asked.preview or body.preview, overwrite=asked.overwrite or body.overwrite
        )
        try:
            correction = await self._capture.derive(batch.channel, terms, start)
        except BadEdit as mistake:
            raise problems.bad_request(str(mistake)) from None
        except NotCorrectable as refusal:
            raise problems.conflict(str(refusal)) from None
        return await answer_for(service, channel, correction.id, terms.preview)

    async def _expanded(self, batch: Batch, edits: list[Edit], names: list[str]) -> pl.DataFrame:
        """In their order, since a later edit of a cell goes over an earlier."""
        single = await asyncio.to_thread(_as_frame, edits, names)
        many = [(number, edit) for number, edit in enumerate(edits) if edit.is_of_many]
        if not many:
            return single
        if len(many) > MAX_OF_MANY:
            raise problems.bad_request(f"Up to {MAX_OF_MANY} edits may have `where` or `replace`.")
        review, parts, taken = await review_of(self._service, batch), [], 0
        for before, (number, edit) in enumerate(many):
            wanted = edit.where or IssueFilter()
            own = await review.edits(wanted, edit.field, edit.replace, edit.text)
            if own.is_empty():
                raise problems.bad_request(f"edits[{number}] fits no row that has an issue.")
            parts += [single[taken : number - before], own]
            taken = number - before
            if sum(map(len, parts)) > (limits := self._service.limits).max_edits:
                raise too_large("The correction", limits.describe("max_edits"))
        return pl.concat([*parts, single[taken:]])

    async def _list(self, request: web.Request) -> web.Response:
        """`mend` is the batch whose issues are still to be mended, unless there is a `refusal`."""
        batch = await requested_batch(self._service, self._access, request)
        family, refusal = await family_of(self._service, batch), None
        try:
            check_state(family)
        except NotCorrectable as reason:
            refusal = str(reason)
        judged = (it for it in reversed(family.corrections) if it.is_loaded or _was_judged(it))
        latest = next(judged, family.origin)
        return as_json(
            {
                "origin": str(family.origin.id),
                "items": [each.describe() for each in family.corrections],
                "mend": str(latest.id) if latest.summary.issues.row_count and not refusal else None,
                "refusal": refusal,
                "sensitive": await is_sensitive(self._service, batch),
            }
        )

    async def _read(self, request: web.Request) -> Request:
        limits, data = self._service.limits, bytearray()
        async for piece in Body(request, limits).pieces():
            data += piece
            if len(data) > limits.max_edits * EDIT_BYTES + limits.max_cell_bytes:
                raise too_large("The correction", limits.describe("max_edits"))
        try:
            return await asyncio.to_thread(msgspec.json.decode, data, type=Request)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise problems.bad_request(f"The body is not a list of edits: {error}.") from None

    async def _edits(self, request: web.Request) -> web.Response:
        batch, page = (
            await requested_batch(self._service, self._access, request),
            parameters(request, Page),
        )
        rows = await self._service.database.rows("get_correction", batch.id)
        if not rows or rows[0]["applied"] is None:
            return as_json({"items": [], "next": None})
        applied, start = (
            await asyncio.to_thread(deserialised, rows[0]["applied"]),
            page.cursor or 0,
        )
        origin = (await family_of(self._service, batch)).origin
        results = (each.summary.documents for each in (batch, *origin.generations))
        names = [document["name"] for document in max(results, key=len)]
        at = batch.describe()["createdAt"]
        report = next(
            (it.summary.lines for it in origin.generations if it.summary.lines.id), Report()
        )
        lines = [frame async for frame in self._service.reports.frames(origin.id, report)]

        def describe(edit: dict[str, Any]) -> dict[str, Any]:
            is_of_record = not (edit["field"] or "").startswith(DOC)
            line = line_of(lines, pack_row(edit["document"], edit["row"])) if is_of_record else None
            name = names[edit["document"]]
            return edit | {"document": name, "line": line, "drop": edit["field"] is None, "at": at}

        shown = applied.slice(start, page.limit).to_dicts()
        items = await asyncio.to_thread(lambda: list(map(describe, shown)))
        end = start + page.limit
        return as_json(
            {"items": items, "next": next_page(request, end) if end < len(applied) else None}
        )


def _was_judged(correction: Batch) -> bool:
    """One that read no rows, or was refused after they had passed, has none to mend."""
    summary = correction.summary
    return correction.state is State.REJECTED and summary.counts.read > 0 and bool(summary.lines.id)


def _as_frame(edits: list[Edit], names: list[str]) -> pl.DataFrame:
    """Checks them all, and gives those that name their row."""
    counts = Counter(names)
    ordinals: dict[str | int, int] = {
        name: at for at, name in enumerate(names) if counts[name] == 1
    }
    ordinals |= {at: at for at in range(len(names))}
    rows = []
    for number, edit in enumerate(edits):
        is_of_envelope = (edit.field or "").startswith(DOC)
        row = edit.occurrence if is_of_envelope else edit.row
        is_cell = edit.field is not None and edit.value is not msgspec.UNSET
        if edit.is_of_many and (
            row is not None or edit.document or (edit.drop and edit.replace is not None)
        ):
            problem = "picks its rows itself, so it takes no row, document or `$doc` field"
            raise problems.bad_request(f"edits[{number}] {problem}, and `replace` takes no `drop`.")
        if edit.replace == MASK:
            raise problems.bad_request(f"edits[{number}]: a mask may stand for any value.")
        if edit.document not in ordinals:
            problem = "has no one document of that name. Give its name, or its place from 0"
            raise problems.bad_request(f"edits[{number}]: the batch {problem}.")
        has_rows = row is not None or edit.is_of_many
        if not has_rows or is_cell == edit.drop or (edit.drop and edit.field is not None):
            problem = "needs a row, and either a field with its value or `drop: true`"
            raise problems.bad_request(f"edits[{number}] {problem}.")
        if not edit.is_of_many:
            rows.append((ordinals[edit.document], row, edit.field, edit.text if is_cell else None))
    return pl.DataFrame(rows, EDITS, orient="row")
