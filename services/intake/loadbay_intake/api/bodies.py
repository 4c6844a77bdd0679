"""A request's body as the files of an upload. It ends cleanly only if all of it arrived."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from http import HTTPStatus
from typing import TypeVar

from aiohttp import BodyPartReader, HttpVersion11, web
from aiohttp.http import HttpProcessingError
from aiohttp.multipart import content_disposition_filename, parse_content_disposition

from loadbay.kafka.messages import FileFacts
from loadbay.limits import Limits
from loadbay_intake import problems
from loadbay_intake.capture import LEAST_MESSAGE_BYTES, Upload
from loadbay_intake.facts import file_facts
from loadbay_intake.problems import Problem

T = TypeVar("T")

MULTIPART = "multipart/form-data"
ENCODINGS = ("gzip", "x-gzip", "zstd")
_BROKEN_BODY = (
    OSError,
    ValueError,
    LookupError,
    RuntimeError,
    HttpProcessingError,
    web.RequestPayloadError,
)


def facts_of(request: web.Request) -> FileFacts:
    try:
        _, parameters = parse_content_disposition(request.headers.get("Content-Disposition"))
        name = request.query.get("filename") or content_disposition_filename(parameters)
    except (ValueError, LookupError):
        raise problems.bad_request("The header Content-Disposition is malformed.") from None
    encoding = request.headers.get("Content-Encoding", "identity").strip().lower()
    if encoding != "identity" and (encoding not in ENCODINGS or request.content_type == MULTIPART):
        raise problems.unsupported("Content-Encoding may be gzip or zstd, on a single file.")
    compression = None if encoding == "identity" else encoding.removeprefix("x-")
    return file_facts(name, request.headers.get("Content-Type"), compression)


async def wait_to_continue(_: web.Request) -> None:
    """Takes the place of aiohttp's own `100 Continue`, which it sends before any key is checked."""


class Body:
    def __init__(self, request: web.Request, limits: Limits) -> None:
        self._request, self._limits = request, limits

    async def files(self, facts: FileFacts) -> Upload:
        if facts.content_type == MULTIPART:
            items: Upload = self._parts()
        else:
            yield facts
            items = self.pieces()
        async for item in items:
            yield item

    async def pieces(self) -> AsyncIterator[bytes]:
        await self._invite()
        while piece := await self._receive(self._request.content.readany()):
            yield piece

    async def _parts(self) -> Upload:
        await self._invite()
        parts, is_empty = await self._receive(self._request.multipart()), True
        while (part := await self._receive(parts.next())) is not None:
            if not isinstance(part, BodyPartReader) or not part.filename:
                raise problems.bad_request("Each part of a form must be a file with a name.")
            transfer = part.headers.get("Content-Transfer-Encoding", "binary").lower()
            if transfer not in ("binary", "8bit", "7bit"):
                raise problems.unsupported("A part may have no Content-Transfer-Encoding.")
            yield file_facts(part.filename, part.headers.get("Content-Type"), None)
            while not part.at_eof():
                yield bytes(await self._receive(part.read_chunk(LEAST_MESSAGE_BYTES // 4)))
            is_empty = False
        if is_empty:
            raise problems.bad_request("The form holds no file.")

    async def _invite(self) -> None:
        is_asked = self._request.headers.get("Expect", "").lower() == "100-continue"
        if is_asked and self._request.version == HttpVersion11:
            await self._request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")

    async def _receive(self, reading: Awaitable[T]) -> T:
        try:
            async with asyncio.timeout(self._limits.max_idle_seconds):
                return await reading
        except TimeoutError:
            detail = f"The upload stood still past {self._limits.describe('max_idle_seconds')}."
            raise Problem(HTTPStatus.REQUEST_TIMEOUT, "idle", detail) from None
        except _BROKEN_BODY:
            raise problems.bad_request("The request's body is cut off or malformed.") from None
