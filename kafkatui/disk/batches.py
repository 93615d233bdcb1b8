"""Record batch headers: the same in segment files and in fetch responses."""

import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from crc32c import crc32c

from kafkatui.model.problem import Code, Failure

HEADER = struct.Struct(">qiibIhiqqqhii")
_LEGACY = struct.Struct(">qiIbb")
_SHORTEST_LEGACY = 14
_LENGTH_END = 12
"""A batch's length does not count its first two fields: the base offset and the length."""
_SHORTEST = HEADER.size - _LENGTH_END
LARGEST_BATCH = 64 << 20
"""Stored or expanded. A larger batch is refused before memory is allocated for it."""
CODECS = ("none", "gzip", "snappy", "lz4", "zstd")
Bytes = bytes | memoryview

# The bits of a batch's attributes.
_CODEC_BITS = 0b0000_0111
_LOG_APPEND_TIME_BIT = 0b0000_1000
_TRANSACTIONAL_BIT = 0b0001_0000
_CONTROL_BIT = 0b0010_0000
_DELETE_HORIZON_BIT = 0b0100_0000
_LEGACY_BITS = _CODEC_BITS | _LOG_APPEND_TIME_BIT


class Damage(Failure):
    def __init__(self, position: int, what: str) -> None:
        super().__init__(Code.DAMAGED, f"Damage at byte {position:,}: {what}.")
        self.position = position
        self.what = what


class Batch(NamedTuple):
    position: int
    base_offset: int
    length: int
    leader_epoch: int
    magic: int
    crc: int
    attributes: int
    last_delta: int
    base_timestamp: int
    max_timestamp: int
    producer_id: int
    producer_epoch: int
    base_sequence: int
    record_count: int

    @property
    def size(self) -> int:
        return self.length + _LENGTH_END

    @property
    def end(self) -> int:
        return self.position + self.length + _LENGTH_END

    @property
    def last_offset(self) -> int:
        return self.base_offset + self.last_delta

    @property
    def codec(self) -> str:
        code = self.attributes & _CODEC_BITS
        return CODECS[code] if code < len(CODECS) else "unknown"

    @property
    def log_append_time(self) -> bool:
        return bool(self.attributes & _LOG_APPEND_TIME_BIT)

    @property
    def transactional(self) -> bool:
        return bool(self.attributes & _TRANSACTIONAL_BIT)

    @property
    def control(self) -> bool:
        return bool(self.attributes & _CONTROL_BIT)

    @property
    def delete_horizon_ms(self) -> int | None:
        return self.base_timestamp if self.attributes & _DELETE_HORIZON_BIT else None

    @property
    def opaque(self) -> bool:
        """An old-format compressed wrapper, whose header gives only its last offset."""
        return self.magic < 2 and bool(self.attributes & _CODEC_BITS)

    def crc_ok(self, whole: Bytes) -> bool:
        return self.crc == (crc32c(whole[21:]) if self.magic == 2 else zlib.crc32(whole[16:]))


def header(data: Bytes, at: int, position: int) -> Batch | None:
    """The header at `data[at]`, which is `position` in its file. None if data ends first."""
    have = len(data) - at
    if have >= HEADER.size:
        # Every scan spends most of its time here, so this skips the slower `Batch(...)`.
        # Fields 0, 1 and 3 are the base offset, the length and the magic byte.
        fields = HEADER.unpack_from(data, at)
        if fields[3] == 2 and fields[0] >= 0 and fields[1] >= _SHORTEST:
            return tuple.__new__(Batch, (position, *fields))
    if have < _LEGACY.size:
        return None
    offset, length, crc, magic, attributes = _LEGACY.unpack_from(data, at)
    if not length and not offset:
        raise Damage(position, "zero padding, as in a preallocated file or after a crash")
    shortest = _SHORTEST if magic == 2 else _SHORTEST_LEGACY
    if offset < 0 or not 0 <= magic <= 2 or length < shortest:
        raise Damage(position, "no batch starts here" if position else "this is no log segment")
    if magic == 2 or have < _LEGACY.size + 8:
        return None
    stamp = struct.unpack_from(">q", data, at + _LEGACY.size)[0] if magic else -1
    flags = attributes & _LEGACY_BITS
    return Batch(position, offset, length, -1, magic, crc, flags, 0, stamp, stamp, -1, -1, -1, 1)


def whole_batches(data: bytes) -> Iterator[tuple[Batch, memoryview]]:
    """The batches that `data` holds completely, each with its bytes."""
    view, at = memoryview(data), 0
    while (batch := header(view, at, at)) and (end := batch.end) <= len(view):
        yield batch, view[at:end]
        at = end
