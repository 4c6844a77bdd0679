"""Decodes and screens an upload as it arrives, and sends on what is ready."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import closing
from functools import partial
from itertools import groupby
from typing import NoReturn

from msgspec.structs import asdict

from loadbay.batch.corrections import BadEdit, NotCorrectable, edits_for
from loadbay.batch.letters import LetterEdits
from loadbay.batch.run import facts_of, sealed_batch
from loadbay.control.batch import BatchRun
from loadbay.errors import WorkDropped
from loadbay.failpoints import failpoint
from loadbay.formats.events import File
from loadbay.kafka.inbox import StreamReader
from loadbay.kafka.messages import FileFacts, Message
from loadbay.kafka.outbox import StreamWriter
from loadbay.kafka.topics import RECORDS
from loadbay.kafka.uploads import read_upload
from loadbay.kafka.wire import as_stream, pack
from loadbay.kafka.workers import Turn, Workers
from loadbay.packages.compile import Channel
from loadbay.pipeline.execute.screen import Screened, ScreenedEvent, screen
from loadbay.retry import patiently
from loadbay.schema.rows import serialised
from loadbay.service.runtime import Service
from loadbay.sources.dead_letters import read_letters, refused
from loadbay.sources.edits import Edits
from loadbay.threads import one_ahead

# Smaller events share a message, so that a small file is one message.
FLUSH_BYTES = 256 << 10


class Decoder:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._workers = Workers(service.settings.workers)

    async def decode(self, inbox: StreamReader, channel: Channel) -> None:
        run = inbox.label.run
        upload, edits = inbox.messages(), None
        if inbox.label.again:
            upload = await self._stored(run)
            edits = await patiently(lambda: edits_for(self._service, run))
        outbox = self._service.producer.stream(RECORDS, run)
        try:
            rest = await self._workers.run(
                upload, partial(self._decode, run, channel, edits, outbox)
            )
            if edits and run.origin:
                applied = await asyncio.to_thread(
                    lambda: serialised(channel.plan.shown_edits(edits.applied()))
                )
                saved = "save_applied_edits", run.batch_id, applied, edits.sizes()
                await patiently(partial(self._service.database.rows, *saved))
            await outbox.write(rest, last=True)
        except (Exception, WorkDropped):
            await outbox.abort()
            raise

    async def _stored(self, run: BatchRun) -> AsyncIterator[Message]:
        await sealed_batch(self._service, run)
        owner = await patiently(lambda: self._service.batches.get(run.stamp))
        assert owner and owner.seal
        return read_upload(self._service.kafka, owner.id, owner.seal)

    def _decode(
        self,
        run: BatchRun,
        channel: Channel,
        edits: Edits | None,
        outbox: StreamWriter,
        upload: Iterator[Message],
        turn: Turn,
    ) -> list[bytes]:
        """Sends all but the last pieces, and gives those."""
        failpoint("while-decoding", run.channel)
        take_letters = partial(self._take_letters, run, channel, turn)
        unsent: list[bytes] = []
        events = channel.decode(_files(upload), self._service.limits, edits, take_letters)
        screened = one_ahead(screen(channel.plan, facts_of(run), events), _size)
        with closing(events), closing(screened):
            for pieces in map(pack, screened):
                unsent += pieces
                if sum(map(len, unsent)) >= FLUSH_BYTES:
                    turn.wait(partial(outbox.write, unsent))
                    unsent = []
        return unsent

    def _take_letters(
        self, run: BatchRun, channel: Channel, turn: Turn, files: Iterator[File]
    ) -> NoReturn:
        """The batch becomes a correction, and starts again on the upload that it corrects."""
        edits = LetterEdits(self._service, run, channel)
        try:
            for file in files:
                for letters in read_letters(
                    file, channel.plan.dead_letter_columns, self._service.limits
                ):
                    turn.wait(partial(edits.add, letters))
            turn.wait(partial(sealed_batch, self._service, run))
            turn.wait(edits.start)
        except (BadEdit, NotCorrectable) as refusal:
            raise refused(str(refusal)) from None
        raise WorkDropped("it is a correction now")


def _size(event: ScreenedEvent) -> int:
    return event.size if isinstance(event, Screened) else 0


def _files(upload: Iterator[Message]) -> Iterator[File]:
    """A file runs from a message that describes it to the next one that does."""
    current = (0, FileFacts())

    def file_of(message: Message) -> tuple[int, FileFacts]:
        nonlocal current
        if message.label.file:
            current = (message.label.number, message.label.file)
        return current

    for (_, facts), messages in groupby(map(Message.inflated, upload), file_of):
        yield File(as_stream(message.payload for message in messages), **asdict(facts))
