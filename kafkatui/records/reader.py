"""Reads a partition's records from its leader."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from kafkatui.cluster import configs, metadata
from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.fetch import Fetched, fetch
from kafkatui.disk import decode
from kafkatui.disk.batches import Batch, Damage, whole_batches
from kafkatui.model.config import Retention
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.records import Record
from kafkatui.model.topology import Partition
from kafkatui.records.matching import Pattern

PAGE_BYTES, BULK_BYTES = 1 << 17, 4 << 20
LEADER_WAIT_S, QUOTA_WAIT_S = 6, 120
PASSING = (Code.NO_LEADER, Code.UNREACHABLE, Code.TIMEOUT)


class Chunk(NamedTuple):
    records: Iterator[Record]
    next_offset: int


def weight(record: Record) -> int:
    """About what it takes in memory."""
    headers = sum(len(name) + len(value or b"") + 150 for name, value in record.headers)
    return len(record.key or b"") + len(record.value or b"") + headers + 200


def data_batches(fetched: Fetched) -> Iterator[tuple[Batch, memoryview | None]]:
    """Every batch, with its bytes unless it is a marker or was aborted."""
    upcoming, aborting = fetched.aborted[::-1], set()
    for batch, whole in whole_batches(fetched.data):
        while upcoming and upcoming[-1][0] <= batch.last_offset:
            aborting.add(upcoming.pop()[1])
        if batch.producer_id in aborting and decode.marker(batch, whole) == "abort":
            aborting.discard(batch.producer_id)
        hidden = batch.control or (batch.transactional and batch.producer_id in aborting)
        yield batch, None if hidden else whole


def chunks(
    brokers: Brokers,
    partition: Partition,
    start: int,
    end: int,
    *,
    committed: bool,
    pattern: Pattern | None = None,
    size: int = BULK_BYTES,
) -> Iterator[Chunk]:
    """The records from `start` up to `end`, a batch at a time and decoded only on demand."""
    while start < end:
        partition, fetched = _fetch(brokers, partition, start, size, committed)
        before = start
        for batch, whole in data_batches(fetched):
            if batch.last_offset >= start and (batch.base_offset < end or batch.opaque):
                wanted = range(start, end)
                start = batch.last_offset + 1
                found = _records(batch, whole, partition, wanted, pattern) if whole else iter(())
                yield Chunk(found, min(start, end))
            elif batch.base_offset >= end:
                yield Chunk(iter(()), end)
                return
        if start == before:
            if start >= fetched.end or _may_have_gaps(brokers, partition.tp.topic):
                return  # An open transaction, or a gap that compaction left at the end.
            raise Failure(
                Code.DAMAGED,
                f"The broker serves nothing at offset {start:,} of {partition.tp}, though its log "
                "goes on. Start at a later offset, or look for damage in that segment.",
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
        what = str(damage).partition(": ")[2]
        message = f"The batch at offset {batch.base_offset:,} of {tp} cannot be read: {what}"
        raise Failure(Code.DAMAGED, message) from None


def _fetch(
    brokers: Brokers, partition: Partition, offset: int, size: int, committed: bool
) -> tuple[Partition, Fetched]:
    """Follows the leader if it moves."""
    deadline, tp = time.monotonic() + LEADER_WAIT_S, partition.tp
    while True:
        found = fetch(
            brokers, {partition: offset}, size, committed=committed, patience_s=QUOTA_WAIT_S
        )[tp]
        if not isinstance(found, Problem):
            return partition, found
        if found.code is Code.OUT_OF_RANGE:
            raise Failure(found.code, f"Offset {offset:,} of {tp} is no longer in the log.")
        if found.code not in PASSING or time.monotonic() > deadline:
            raise Failure.of(found)
        time.sleep(0.3)
        partition = metadata.topic(brokers, tp.topic).partitions[tp.partition]
