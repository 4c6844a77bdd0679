"""The label on every message. Messages form numbered streams, each of one batch."""

from typing import NamedTuple
from uuid import UUID

import msgspec
from aiokafka import ConsumerRecord

from loadbay.compression import zstd
from loadbay.control.batch import BatchRun

FORMAT_VERSION = 2  # Uploads must stay readable in every version. In 1, none is compressed.
_HEADER = "loadbay"


class FileFacts(msgspec.Struct, frozen=True, omit_defaults=True):
    """What the sender said about a file."""

    name: str | None = None
    content_type: str | None = None
    charset: str | None = None
    content_encoding: str | None = None


class MessageHeader(msgspec.Struct, frozen=True, omit_defaults=True):
    version: int
    run: BatchRun
    stream: UUID
    number: int  # From 0. A repeated number is dropped, and a gap breaks the stream.
    last: bool = False
    aborted: bool = False  # The sender gave up.
    file: FileFacts | None = None  # Uploads: a file starts with this message.
    is_compressed: bool = False  # Uploads: the payload is a zstd frame.
    again: bool = False  # Uploads: stands for the sealed upload, which is to be read again.
    sink: str | None = None  # Entries: a sink of the database that the write is for.
    request: UUID | None = None  # Results: the stream of entries that this one answers.

    def headers(self) -> list[tuple[str, bytes]]:
        return [(_HEADER, msgspec.json.encode(self))]


class Message(NamedTuple):
    label: MessageHeader
    payload: bytes

    def inflated(self) -> "Message":
        if not self.label.is_compressed:
            return self
        label = msgspec.structs.replace(self.label, is_compressed=False)
        return Message(label, zstd.decompress(self.payload))


_decode_label = msgspec.json.Decoder(MessageHeader).decode


def read_message(record: ConsumerRecord) -> Message | None:
    """None for a message that names no batch."""
    try:
        return Message(_decode_label(dict(record.headers).get(_HEADER) or b""), record.value or b"")
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None
