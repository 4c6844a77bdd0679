"""`POST /channels/{name}`: a file comes in, and a receipt or its faults go back."""

import time
from uuid import UUID

from aiohttp import web

from loadbay.control.batches import Sending
from loadbay.kafka.uploads import read_upload
from loadbay.packages.compile import Channel
from loadbay.pgp.decryption import inner_facts
from loadbay.service import metrics
from loadbay.service.runtime import Service
from loadbay.sources.dead_letters import ID_COLUMN
from loadbay.sources.matching import accepts
from loadbay_intake import problems
from loadbay_intake.admission import Admission
from loadbay_intake.api.access import Access, unauthorized
from loadbay_intake.api.answers import as_json, as_problem
from loadbay_intake.api.batches import live_channel_of, requested_batch
from loadbay_intake.api.bodies import MULTIPART, Body, facts_of, wait_to_continue
from loadbay_intake.api.channels import formats_of
from loadbay_intake.api.downloads import kept_upload
from loadbay_intake.api.parameters import sending_of
from loadbay_intake.api.receipts import answer_for
from loadbay_intake.capture import Capture, Upload
from loadbay_intake.routing import Routing

KEY_LENGTH = 255
_DEAD_LETTER_MARK = ID_COLUMN.encode()
_LONGEST_HEADER_BYTES = 256 << 10


class UploadsApi:
    def __init__(
        self,
        service: Service,
        routing: Routing,
        access: Access,
        admission: Admission,
        capture: Capture,
    ) -> None:
        self._service, self._routing, self._access = service, routing, access
        self._admission, self._capture = admission, capture

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/channels/{name}", self._upload, expect_handler=wait_to_continue),
            web.post("/channels/{name}/cancel", self._cancel),
            web.post("/batches/{id}/resend", self._resend),
        ]

    async def _upload(self, request: web.Request) -> web.Response:
        name, has_key = request.match_info["name"], "X-Api-Key" in request.headers
        live = await self._routing.find(name) if has_key else self._routing.channels.get(name)
        if not live or live.channel.config.transport != "http":
            # A key must not tell another's channel from one that does not exist.
            is_reached = self._access.caller(request).reaches(name)
            raise problems.not_found("HTTP channel") if is_reached else unauthorized()
        started, status = time.perf_counter(), 499
        try:
            batch_id, sending = await self._take(request, live.channel)
            response = await answer_for(self._service, live.channel, batch_id, sending.preview)
            status = response.status
            return response
        except Exception as error:
            problem = as_problem(error)
            status = problem.status.value
            raise problem from None
        finally:
            metrics.UPLOADS.labels(live.name, status).inc()
            metrics.ANSWER_SECONDS.labels(live.name).observe(time.perf_counter() - started)

    async def _take(self, request: web.Request, channel: Channel) -> tuple[UUID, Sending]:
        if not self._access.caller(request).reaches(channel.name):
            raise unauthorized()
        facts, sending = facts_of(request), sending_of(request)
        is_form = facts.content_type == MULTIPART
        told, pgp = (facts.content_type, facts.name), channel.config.pgp
        if not is_form and not accepts(channel.plan.sources, *inner_facts(*told) if pgp else told):
            raise _unreadable(channel)
        self._admission.check_size(request.content_length or 0)
        files = Body(request, self._service.limits).files(facts)
        if facts.content_type == "text/csv" and "csv" not in formats_of(channel) and not pgp:
            files = files if facts.content_encoding else _only_dead_letters(files, channel)
        return await self._capture.take(
            channel.name, files, _idempotency_key(request), sending
        ), sending

    async def _cancel(self, request: web.Request) -> web.Response:
        """A closed connection stops an upload only if its last bytes have not left yet."""
        name = request.match_info["name"]
        if not (self._access.caller(request).reaches(name) and await self._routing.find(name)):
            raise problems.not_found("channel")
        if not (key := _idempotency_key(request)):
            raise problems.bad_request("Send the Idempotency-Key of the upload to cancel.")
        taken = await self._capture.cancel(name, key)
        return as_json({"cancelled": not taken, "batchId": taken and str(taken)})

    async def _resend(self, request: web.Request) -> web.Response:
        """A new upload of a batch's stored bytes, as after its preview."""
        service, sending = self._service, sending_of(request)
        batch = await requested_batch(service, self._access, request)
        channel = await live_channel_of(self._routing, batch)
        if batch.origin or channel.config.transport != "http":
            raise problems.conflict("Only a file that was sent over HTTP can be sent again.")
        _, seal = await kept_upload(service, batch)

        async def files() -> Upload:
            async for message in read_upload(service.kafka, batch.id, seal):
                if message.label.file:
                    yield message.label.file
                yield bytes(message.payload)

        sent = await self._capture.take(channel.name, files(), _idempotency_key(request), sending)
        return await answer_for(service, channel, sent, sending.preview)


def _idempotency_key(request: web.Request) -> str | None:
    key = request.headers.get("Idempotency-Key")
    if key is not None and not (0 < len(key) <= KEY_LENGTH and key.isprintable()):
        raise problems.bad_request(f"An Idempotency-Key is 1 to {KEY_LENGTH} printable characters.")
    return key


async def _only_dead_letters(upload: Upload, channel: Channel) -> Upload:
    """Every channel takes its dead letters back as CSV, even one that reads no other CSV."""
    head = b""
    async for item in upload:
        if isinstance(item, bytes) and _DEAD_LETTER_MARK not in head:
            head += item
            if len(head) > _LONGEST_HEADER_BYTES and _DEAD_LETTER_MARK not in head:
                break
        yield item
    if _DEAD_LETTER_MARK not in head:
        raise _unreadable(channel)


def _unreadable(channel: Channel) -> problems.Problem:
    formats = ", ".join(formats_of(channel))
    return problems.unsupported(
        f"This channel reads {formats}. Say which by Content-Type or ?filename=."
    )
