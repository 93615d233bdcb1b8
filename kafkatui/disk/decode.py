"""The records inside a batch."""

import struct
from collections.abc import Iterator

from kafkatui.disk.batches import HEADER, Batch, Bytes, Damage, header
from kafkatui.disk.codecs import expand
from kafkatui.model.records import Record

MOST_HEADERS = 100_000
"""For one record. A header can take 2 bytes in a batch but 60 in memory."""
_MARKERS = {0: "abort", 1: "commit"}

# Each byte of a varint holds seven bits of the number. A byte below 128 is the last one.
_NUMBER_BITS = 0b0111_1111
_SIGN_BIT = 0b0000_0001
_SHIFTS = tuple(range(7, 70, 7))
"""For the bytes after the first. A varint has at most ten."""


def records(batch: Batch, whole: Bytes, partition: int = 0) -> Iterator[Record]:
    """Decodes one record at a time."""
    try:
        if batch.magic < 2:
            yield from _legacy(batch, bytes(whole), partition)
            return
        data = expand(batch, whole[HEADER.size :])
        append_time = batch.max_timestamp if batch.log_append_time else None
        for start, end in _spans(data, batch.record_count):
            yield _record(batch, data, start, end, partition, append_time)
    except (IndexError, ValueError, struct.error):
        raise Damage(batch.position, "a record in this batch is malformed") from None


def marker(batch: Batch, whole: Bytes) -> str | None:
    """`commit`, `abort` or `control`; None for data, and for a marker that the cleaner emptied."""
    record = next(records(batch, whole), None) if batch.control else None
    if record is None:
        return None
    # A control record's key is a version and a type, of two bytes each.
    if record.key is None or len(record.key) <= 2:
        return "control"
    return _MARKERS.get(int.from_bytes(record.key[2:4]), "control")


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """The number at `data[at]`, and the position after it."""
    value = data[at]
    if value >= 128:
        value &= _NUMBER_BITS
        for shift in _SHIFTS:
            at += 1
            byte = data[at]
            value |= (byte & _NUMBER_BITS) << shift
            if byte < 128:
                break
        else:
            raise ValueError
    # Kafka stores 0, -1, 1, -2, 2 as 0, 1, 2, 3, 4.
    if value & _SIGN_BIT:
        return -(value >> 1) - 1, at + 1
    return value >> 1, at + 1


def _spans(data: bytes, count: int) -> Iterator[tuple[int, int]]:
    end = 0
    for _ in range(count):
        length, start = _varint(data, end)
        end = start + length
        if length < 6 or end > len(data):
            raise ValueError
        yield start, end
    if end != len(data):
        raise ValueError


def _blob(data: bytes, at: int, end: int) -> tuple[bytes | None, int]:
    length, at = _varint(data, at)
    if not -1 <= length <= end - at:
        raise ValueError
    return (None, at) if length < 0 else (data[at : at + length], at + length)


def _record(
    batch: Batch, data: bytes, at: int, end: int, partition: int, append_time: int | None
) -> Record:
    time_delta, at = _varint(data, at + 1)
    offset_delta, at = _varint(data, at)
    key, at = _blob(data, at, end)
    value, at = _blob(data, at, end)
    count, at = _varint(data, at)
    if not 0 <= count <= end - at:
        raise ValueError
    if count > MOST_HEADERS:
        raise Damage(batch.position, f"a record has more than {MOST_HEADERS:,} headers")
    headers = []
    for _ in range(count):
        name, at = _blob(data, at, end)
        content, at = _blob(data, at, end)
        headers.append(((name or b"").decode(errors="replace"), content))
    if at != end or not 0 <= offset_delta <= batch.last_delta:
        raise ValueError
    stamp = batch.base_timestamp + time_delta if append_time is None else append_time
    offset = batch.base_offset + offset_delta
    return Record(partition, offset, None if stamp == -1 else stamp, key, value, tuple(headers))


def _legacy(batch: Batch, whole: bytes, partition: int) -> Iterator[Record]:
    if not batch.opaque:
        yield _message(batch, whole, partition)
        return
    data = expand(batch, _message(batch, whole, partition).value or b"")
    # Inner offsets are absolute in v0 and relative in v1. The wrapper has the last absolute one.
    last = max((each.base_offset for each, _ in _wrapped(batch, data)), default=0)
    for each, message in _wrapped(batch, data):
        record = _message(each, message, partition)
        stamp = batch.max_timestamp if batch.log_append_time else record.timestamp_ms
        yield record._replace(offset=record.offset + batch.base_offset - last, timestamp_ms=stamp)


def _wrapped(wrapper: Batch, data: bytes) -> Iterator[tuple[Batch, bytes]]:
    at = 0
    while at < len(data):
        each = header(data, at, wrapper.position)
        if each is None or each.magic == 2 or each.opaque:
            raise ValueError
        yield each, data[at : at + each.size]
        at += each.size


def _message(batch: Batch, whole: bytes, partition: int) -> Record:
    at = 26 if batch.magic else 18
    fields = []
    for _ in range(2):
        (length,) = struct.unpack_from(">i", whole, at)
        at += 4
        if not -1 <= length <= len(whole) - at:
            raise ValueError
        fields.append(None if length < 0 else whole[at : at + length])
        at += max(0, length)
    stamp = None if batch.max_timestamp < 0 else batch.max_timestamp
    return Record(partition, batch.base_offset, stamp, fields[0], fields[1])
