"""Reads a partition's records from its leader. Browsing, search and export all read here."""

import time
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from kafkatui.cluster import configs, metadata, offsets
from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.fetch import Fetched, fetch
from kafkatui.collect.peek import data_batches
from kafkatui.disk import decode
from kafkatui.disk.batches import Batch, Damage
from kafkatui.model.config import Retention
from kafkatui.model.problem import Code, Failure, Problem, require
from kafkatui.model.records import Record
from kafkatui.model.topology import OffsetRange, Partition
from kafkatui.records.matching import Pattern

PAGE_BYTES, BULK_BYTES = 1 << 17, 4 << 20
LEADER_WAIT_S, QUOTA_WAIT_S = 6, 120
PASSING = (Code.NO_LEADER, Code.UNREACHABLE, Code.TIMEOUT)


class Chunk(NamedTuple):
    records: Iterator[Record]
    next_offset: int


class GapCause(Enum):
    DELETED = auto()
    OPEN_TRANSACTION = auto()
    COMPACTION = auto()
    """The broker serves nothing more, and the topic is or may be compacted."""


class Gap(NamedTuple):
    """Offsets that were asked for, and that the broker does not serve."""

    start: int
    next_offset: int
    cause: GapCause


def weight(record: Record) -> int:
    """About what it takes in memory."""
    headers = sum(len(name) + len(value or b"") + 150 for name, value in record.headers)
    return len(record.key or b"") + len(record.value or b"") + headers + 200


def read(
    brokers: Brokers,
    wanted: OffsetRange,
    *,
    committed: bool,
    pattern: Pattern | None = None,
    size: int = BULK_BYTES,
) -> Iterator[Chunk | Gap]:
    """A batch at a time, decoded only on demand. It goes on past what retention deletes."""
    partition, start, end = wanted
    while start < end:
        partition, fetched = _fetch(brokers, partition, start, size, committed)
        if fetched is None:
            gap = _deleted(brokers, partition, start, end)
            yield gap
            start = gap.next_offset
            continue
        before = start
        for batch, whole in data_batches(fetched):
            if batch.base_offset >= end and not batch.opaque:
                yield Chunk(iter(()), end)
                return
            if batch.last_offset >= start:
                unread, start = range(start, end), min(batch.last_offset + 1, end)
                found = _records(batch, whole, partition, unread, pattern) if whole else iter(())
                yield Chunk(found, start)
                if start == end:
                    return
        if start == before:
            yield _unserved(brokers, OffsetRange(partition, start, end), fetched.end)
            return


def _deleted(brokers: Brokers, partition: Partition, start: int, end: int) -> Gap:
    """The one recovery from an offset that is out of range: go on at the log start."""
    earliest = require(offsets.ranges(brokers, [partition])[partition.tp]).earliest
    if earliest <= start:  # So it lies beyond the end: the log was truncated or made again.
        message = f"Offset {start:,} of {partition.tp} is no longer in the log."
        raise Failure(Code.OUT_OF_RANGE, message)
    return Gap(start, min(earliest, end), GapCause.DELETED)


def _unserved(brokers: Brokers, rest: OffsetRange, readable_end: int) -> Gap:
    partition, start, end = rest
    if start >= readable_end:
        return Gap(start, end, GapCause.OPEN_TRANSACTION)
    if _may_have_gaps(brokers, partition.tp.topic):
        return Gap(start, end, GapCause.COMPACTION)
    raise Failure(
        Code.DAMAGED,
        f"The broker serves nothing at offset {start:,} of {partition.tp}, though its log goes "
        "on. Start at a later offset, or look for damage in that segment.",
    )


def _may_have_gaps(brokers: Brokers, topic: str) -> bool:
    values = configs.topic_values(brokers, [topic], ["cleanup.policy"])[topic]
    return isinstance(values, Problem) or Retention.of(values).compacts


def _records(
    batch: Batch, whole: memoryview, partition: Partition, wanted: range, pattern: Pattern | None
) -> Iterator[Record]:
    tp = partition.tp
    try:
        if not batch.crc_ok(whole):
            raise Damage(0, "its CRC is wrong")
        sieve = pattern.sieve if pattern else None
        for record in decode.records(batch, whole, tp.partition, sieve):
            if record.offset in wanted and (pattern is None or pattern.matches(record)):
                yield record
    except Damage as damage:
        where = f"The batch at offset {batch.base_offset:,} of {tp}"
        message = f"{where} cannot be read: {damage.what}."
        raise Failure(Code.DAMAGED, message) from None


def _fetch(
    brokers: Brokers, partition: Partition, offset: int, size: int, committed: bool
) -> tuple[Partition, Fetched | None]:
    """Follows the leader if it moves. None if the offset is out of range."""
    deadline, tp = time.monotonic() + LEADER_WAIT_S, partition.tp
    while True:
        found = fetch(
            brokers, {partition: offset}, size, committed=committed, patience_s=QUOTA_WAIT_S
        )[tp]
        if not isinstance(found, Problem):
            return partition, found
        if found.code is Code.OUT_OF_RANGE:
            return partition, None
        if found.code not in PASSING or time.monotonic() > deadline:
            raise Failure.of(found)
        time.sleep(0.3)
        partition = metadata.topic(brokers, tp.topic).partitions[tp.partition]
