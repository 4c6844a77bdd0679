"""Zstandard, which is in the standard library from Python 3.14 on."""

import sys

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["compressed", "zstd"]


def compressed(data: bytes) -> bytes:
    """It costs less than Kafka would spend on the bytes that it saves.

    This level takes about as long as lz4, and leaves half as many bytes.
    """
    return zstd.compress(data, 1)
