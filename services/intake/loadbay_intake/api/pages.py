"""What needs no key: the console's files, and the description of the API."""

from functools import cache
from pathlib import Path

from aiohttp import web
from ruamel.yaml import YAML

from loadbay_intake.api.answers import as_json

_CONSOLE = Path(__file__).parent.parent / "console"


def page_routes() -> list[web.AbstractRouteDef]:
    return [
        web.get("/", _console),
        web.static("/console", _CONSOLE),
        web.get("/openapi.json", _openapi),
    ]


async def _console(_: web.Request) -> web.FileResponse:
    return web.FileResponse(_CONSOLE / "index.html")


async def _openapi(_: web.Request) -> web.Response:
    return as_json(_description())


@cache
def _description() -> object:
    return YAML(typ="safe").load(Path(__file__).with_name("openapi.yaml"))
