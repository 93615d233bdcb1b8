"""Decompression that never expands past a limit."""

import struct
import zlib
from collections.abc import Iterator

from kafkatui.disk.batches import LARGEST_BATCH, Batch, Bytes, Damage
from kafkatui.model.units import size

_XERIAL = b"\x82SNAPPY\x00"
_GZIP_FORMAT = 16 + zlib.MAX_WBITS


class _TooLarge(Exception):
    pass


def expand(batch: Batch, data: Bytes) -> bytes:
    if batch.codec == "none":
        return bytes(data)
    import cramjam

    try:
        if batch.codec == "gzip":
            return _gzip(data)
        if batch.codec == "snappy":
            return _snappy(bytes(data))
        if batch.codec != "unknown":
            return _framed(batch.codec, bytes(data))
        what = "its codec is unknown"
    except _TooLarge:
        what = f"the batch expands past the limit of {size(LARGEST_BATCH)}"
    except (zlib.error, struct.error, cramjam.DecompressionError):
        what = f"its {batch.codec} data cannot be decompressed"
    raise Damage(batch.position, what)


def _gzip(data: Bytes) -> bytes:
    stream = zlib.decompressobj(_GZIP_FORMAT)
    expanded = stream.decompress(data, LARGEST_BATCH + 1)
    if len(expanded) > LARGEST_BATCH:
        raise _TooLarge
    if not stream.eof:
        raise zlib.error
    return expanded


def _snappy(data: bytes) -> bytes:
    from cramjam import snappy

    # Java wraps raw blocks in xerial's framing; librdkafka writes one bare block.
    expanded = bytearray()
    for block in _xerial_blocks(data) if data.startswith(_XERIAL) else [data]:
        if len(expanded) + snappy.decompress_raw_len(block) > LARGEST_BATCH:
            raise _TooLarge
        expanded += memoryview(snappy.decompress_raw(block))
    return bytes(expanded)


def _xerial_blocks(data: bytes) -> Iterator[bytes]:
    at = len(_XERIAL) + 8
    while at < len(data):
        (length,) = struct.unpack_from(">I", data, at)
        if not length:
            raise struct.error
        yield data[at + 4 : at + 4 + length]
        at += 4 + length


def _framed(codec: str, data: bytes) -> bytes:
    """Frames need not state their size, so the buffer grows until the content fits."""
    import cramjam

    room = min(LARGEST_BATCH, max(1 << 16, 8 * len(data)))
    while True:
        buffer = bytearray(room)
        try:
            length = getattr(cramjam, codec).decompress_into(data, buffer)
            return bytes(memoryview(buffer)[:length])
        except cramjam.DecompressionError as error:
            # cramjam reports a full buffer only in its message; the error has no code.
            if "whole buffer" not in str(error):
                raise
        del buffer
        if room == LARGEST_BATCH:
            raise _TooLarge
        room = min(LARGEST_BATCH, room * 4)
