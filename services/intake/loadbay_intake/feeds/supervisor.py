"""Keeps one feed running for each live channel that has a folder or a topic."""

import asyncio
from functools import partial

from loadbay.packages.channels import ChannelConfig
from loadbay.service.runtime import Service, repeat_forever
from loadbay_intake.capture import Capture
from loadbay_intake.feeds.folder import DropFolder
from loadbay_intake.feeds.topic import read_topic
from loadbay_intake.routing import Routing

PAUSE_SECONDS = 0.5


class Feeds:
    def __init__(self, service: Service, routing: Routing, capture: Capture) -> None:
        self._service, self._routing, self._capture = service, routing, capture

    async def run(self) -> None:
        running: dict[ChannelConfig, asyncio.Task[None]] = {}
        try:
            while True:
                configs = (live.channel.config for live in self._routing.channels.values())
                wanted = {config for config in configs if config.transport != "http"}
                for config in running.keys() - wanted:
                    running.pop(config).cancel()
                for config in wanted - running.keys():
                    feed = partial(self._feed, config)
                    running[config] = asyncio.create_task(repeat_forever(feed, PAUSE_SECONDS))
                await asyncio.sleep(PAUSE_SECONDS)
        finally:
            for task in running.values():
                task.cancel()
            await asyncio.gather(*running.values(), return_exceptions=True)

    async def _feed(self, config: ChannelConfig) -> None:
        if config.transport == "file":
            await DropFolder(self._service, self._capture, config).run()
        else:
            await read_topic(self._service, self._capture, config)
