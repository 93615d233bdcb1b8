"""The entries of `.index`, `.timeindex` and `.txnindex` files."""

import math
import struct
from collections.abc import Iterator
from typing import NamedTuple

OFFSET_ENTRY = struct.Struct(">ii")
TIME_ENTRY = struct.Struct(">qi")
ABORT_ENTRY = struct.Struct(">hqqqq")
ENTRIES = {"index": OFFSET_ENTRY, "timeindex": TIME_ENTRY, "txnindex": ABORT_ENTRY}


class OffsetEntry(NamedTuple):
    offset: int
    position: int


class TimeEntry(NamedTuple):
    timestamp_ms: int
    offset: int


class Aborted(NamedTuple):
    producer_id: int
    first_offset: int
    last_offset: int
    last_stable_offset: int


def offset_entries(data: bytes, base: int) -> list[OffsetEntry]:
    return [OffsetEntry(base + delta, position) for delta, position in _used(OFFSET_ENTRY, data)]


def time_entries(data: bytes, base: int) -> list[TimeEntry]:
    return [TimeEntry(stamp, base + delta) for stamp, delta in _used(TIME_ENTRY, data)]


def aborted_entries(data: bytes) -> list[Aborted]:
    return [Aborted(*fields[1:]) for fields in _used(ABORT_ENTRY, data)]


def used_tail(data: bytes, entry: struct.Struct, count: int) -> bytes:
    """The bytes of the last entries before the padding."""
    end = math.ceil(len(data.rstrip(b"\0")) / entry.size) * entry.size
    return data[max(0, end - count * entry.size) : end]


def _used(entry: struct.Struct, data: bytes) -> Iterator[tuple[int, ...]]:
    """An active segment's indexes are preallocated with zeros."""
    for fields in entry.iter_unpack(data[: len(data) - len(data) % entry.size]):
        if not any(fields):
            return
        yield fields
