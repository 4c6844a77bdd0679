"""Query parameters, typed and bounded."""

from typing import Annotated, TypeVar
from uuid import UUID

import msgspec
from aiohttp import web
from msgspec import Meta, Struct

from loadbay.control.batch import Status
from loadbay_intake import problems

Limit = Annotated[int, Meta(ge=1, le=1000)]
Offset = Annotated[int, Meta(ge=0, le=2**62)]


class Waiting(Struct):
    wait: Annotated[float, Meta(ge=0, le=3600)] = 0


class Page(Struct):
    cursor: Offset | None = None
    limit: Limit = 100


class BatchFilter(Struct):
    channel: Annotated[str, Meta(pattern=r"^[A-Za-z0-9._+-]*\Z")] | None = None
    status: Status | None = None
    cursor: UUID | None = None
    limit: Limit = 100


Parameters = TypeVar("Parameters", bound=Struct)


def parameters(request: web.Request, shape: type[Parameters]) -> Parameters:
    try:
        return msgspec.convert(dict(request.query), shape, strict=False)
    except (msgspec.ValidationError, UnicodeError) as invalid:
        raise problems.bad_request(f"A query parameter is wrong: {invalid}.") from None


def next_page(request: web.Request, cursor: object) -> str:
    return str(request.rel_url.update_query(cursor=str(cursor)))
