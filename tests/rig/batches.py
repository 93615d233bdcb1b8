"""Segment files built by kafka-python's encoder, which shares no code with our decoder."""

import struct

from crc32c import crc32c
from kafka.record.default_records import DefaultRecordBatchBuilder
from kafka.record.legacy_records import LegacyRecordBatchBuilder

from kafkatui.disk.segment_file import SegmentFile
from kafkatui.disk.source import LocalSource
from kafkatui.model.records import Record

NAME = f"{0:020}.log"
CODECS = {"none": 0, "gzip": 1, "snappy": 2, "xerial": 2, "lz4": 3, "zstd": 4}
XERIAL = b"\x82SNAPPY\x00" + struct.pack(">ii", 1, 1)


def compress(codec, data):
    import gzip

    import cramjam

    if codec == "xerial":
        blocks = (compress("snappy", data[at : at + 4096]) for at in range(0, len(data), 4096))
        return XERIAL + b"".join(struct.pack(">i", len(block)) + block for block in blocks)
    functions = {
        "none": bytes,
        "gzip": lambda plain: gzip.compress(plain, 1, mtime=0),
        "snappy": cramjam.snappy.compress_raw,
        "lz4": cramjam.lz4.compress,
        "zstd": cramjam.zstd.compress,
    }
    return bytes(functions[codec](data))


def sealed(data):
    """With the length and CRC that fit its bytes, so that damage gets past both."""
    fields = struct.pack(">i", len(data) - 12), data[12:17], struct.pack(">I", crc32c(data[21:]))
    return b"".join([data[:8], *fields, data[21:]])


def with_body(data, codec, body):
    return sealed(data[:22] + bytes([data[22] & ~7 | CODECS[codec]]) + data[23:61] + body)


def batch(records, codec="none", producer=None, control=False):
    """A batch from a `producer` is transactional."""
    identity = (-1, -1, -1) if producer is None else (producer, 0, 0)
    builder = DefaultRecordBatchBuilder(2, 0, producer is not None, *identity, batch_size=1 << 30)
    base = records[0].offset
    for each in records:
        stamp = -1 if each.timestamp_ms is None else each.timestamp_ms
        builder.append(each.offset - base, stamp, each.key, each.value, list(each.headers))
    data = builder.build()
    data[:8] = struct.pack(">q", base)
    data[22] |= 32 * control
    return with_body(bytes(data), codec, compress(codec, bytes(data[61:])))


def marker(offset, producer, kind):
    key = struct.pack(">hh", 0, kind == "commit")
    return batch([Record(0, offset, 1, key, bytes(6))], producer=producer, control=True)


def old_batch(magic, records, codec="none"):
    builder = LegacyRecordBatchBuilder(magic, CODECS[codec], 1 << 30)
    relative = records[0].offset if magic and codec != "none" else 0
    for each in records:
        builder.append(each.offset - relative, each.timestamp_ms, each.key, each.value)
    data = builder.build()
    if codec != "none":
        data[:8] = struct.pack(">q", records[-1].offset)
    return bytes(data)


def plain(*offsets):
    return [Record(0, offset, 1000 + offset, b"k", b"value %d" % offset) for offset in offsets]


def random_records(dice, first=0, pieces=None):
    """Sizes on both sides of each varint's limits, gaps, and timestamps out of order."""

    def field():
        if pieces:
            text = b"".join(dice.choices(pieces, k=dice.choice([1, 3, 8, 40])))
        else:
            text = dice.randbytes(dice.choice([1, 5, 63, 64, 200, 200, 8191, 8192]))
        return dice.choice([None, b"", text, text, text])

    def name():
        return (field() or b"").decode(errors="ignore") if pieces else dice.choice(["a", "", "ü"])

    records = []
    for _ in range(dice.randint(1, 12)):
        stamp = dice.choice([None, 0, -86_400_000, 1 << 60, dice.randrange(1 << 41)])
        headers = tuple((name(), field()) for _ in range(dice.choice([0, 0, 1, 3])))
        records.append(Record(0, first, stamp, field(), field(), headers))
        first += dice.choice([1, 1, 1, 70, 9000])
    return records


def segment(directory, data, name=NAME):
    (directory / name).write_bytes(data)
    return SegmentFile.open(LocalSource(), str(directory / name))
