"""Pages of records, forward and back, over one partition or several."""

import heapq
from collections import deque
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from kafkatui.cluster import metadata, offsets, points
from kafkatui.cluster.brokers import Brokers
from kafkatui.model.points import Point, offset_or_latest
from kafkatui.model.problem import Failure, Problem, require
from kafkatui.model.records import Record
from kafkatui.model.topology import OffsetRange, Partition, Range, Selection
from kafkatui.records import reader
from kafkatui.records.matching import Pattern
from kafkatui.records.reader import BULK_BYTES, PAGE_BYTES, Chunk, Gap, weight

PAGE_MEMORY = 24 << 20
LONGEST_STEP = 10_000
Cursor = Mapping[Partition, int]
Limits = Mapping[Partition, Range]


class Extent(NamedTuple):
    """What can be read of a topic now."""

    topic_id: str
    limits: Limits
    offline: Mapping[Partition, Problem]


class Page(NamedTuple):
    records: list[Record]
    """Oldest first."""
    start: Cursor
    end: Cursor


class _Share(NamedTuple):
    """What each partition may hold ready for a page."""

    records: int
    memory: int

    @classmethod
    def of(cls, count: int, partitions: int) -> "_Share":
        return cls(max(8, count // max(1, partitions)), PAGE_MEMORY // max(1, partitions))


class Browser:
    """Reads some partitions of one topic. No group is joined and nothing is committed."""

    def __init__(self, brokers: Brokers, selection: Selection, committed: bool) -> None:
        self._brokers, self.selection, self.committed = brokers, selection, committed

    def extent(self, *, may_be_offline: bool = False) -> Extent:
        """Fails if no partition answers, unless the whole topic `may_be_offline`."""
        topic = metadata.topic(self._brokers, self.selection.topic)
        partitions = metadata.select(topic, self.selection)
        found = offsets.ranges(self._brokers, partitions, stable=self.committed)
        limits = {p: at for p in partitions if isinstance(at := found[p.tp], Range)}
        offline = {p: why for p in partitions if isinstance(why := found[p.tp], Problem)}
        if not limits and not may_be_offline:
            raise Failure.of(offline[partitions[0]])
        return Extent(topic.id, limits, offline)

    def is_held_back(self, partition: Partition) -> bool:
        """For a partition with nothing to read: whether an open transaction is the cause."""
        if not self.committed:
            return False
        return require(offsets.ranges(self._brokers, [partition])[partition.tp]).span > 0

    def locate(self, limits: Limits, point: Point) -> Cursor:
        """Within the limits. Where a group has no valid commit, it has all of them yet to read."""
        answers = points.ask_to_read(self._brokers, point, list(limits))
        return {p: at.clamp(offset_or_latest(point, p.tp, at, answers)) for p, at in limits.items()}

    def read(
        self, wanted: OffsetRange, pattern: Pattern | None = None, size: int = BULK_BYTES
    ) -> Iterator[Chunk | Gap]:
        committed = self.committed
        return reader.read(self._brokers, wanted, committed=committed, pattern=pattern, size=size)

    def forward(self, limits: Limits, cursor: Cursor, count: int) -> Page:
        start = {partition: limits[partition].clamp(offset) for partition, offset in cursor.items()}
        share = _Share.of(count, len(start))
        streams = [
            self._read_on(OffsetRange(partition, offset, limits[partition].latest), share)
            for partition, offset in start.items()
        ]
        records = _take(heapq.merge(*streams, key=_when), count, PAGE_MEMORY)
        reached = {record.partition: record.offset + 1 for record in records}
        end = {each: reached.get(each.tp.partition, offset) for each, offset in start.items()}
        return Page(records, start, end)

    def backward(self, limits: Limits, cursor: Cursor, count: int) -> Page:
        end = {partition: limits[partition].clamp(offset) for partition, offset in cursor.items()}
        share = _Share.of(count, len(end))
        streams = [
            self._read_back(OffsetRange(partition, limits[partition].earliest, offset), share)
            for partition, offset in end.items()
        ]
        records = _take(heapq.merge(*streams, key=_when, reverse=True), count, PAGE_MEMORY)
        reached = {record.partition: record.offset for record in records}
        start = {each: reached.get(each.tp.partition, offset) for each, offset in end.items()}
        return Page(records[::-1], start, end)

    def last(self, limits: Limits, count: int) -> Cursor:
        """Where the newest `count` records start, however many pages they fill."""
        cursor: Cursor = {partition: at.latest for partition, at in limits.items()}
        while count:
            page = self.backward(limits, cursor, min(count, LONGEST_STEP))
            if not page.records:
                break
            cursor, count = page.start, count - len(page.records)
        return cursor

    def _records(self, wanted: OffsetRange) -> Iterator[Record]:
        for found in self.read(wanted, size=PAGE_BYTES):
            if isinstance(found, Chunk):
                yield from found.records

    def _read_on(self, wanted: OffsetRange, share: _Share) -> Iterator[Record]:
        """Keeps a few records between fetches, not the batches that they came in."""
        step = share.records
        while found := _take(self._records(wanted), step, share.memory):
            yield from found
            wanted, step = wanted._replace(start=found[-1].offset + 1), step * 4

    def _read_back(self, wanted: OffsetRange, share: _Share) -> Iterator[Record]:
        """Kafka reads forward only, so this steps back, further each time that it finds a gap."""
        partition, earliest, end = wanted
        reach = share.records
        while end > earliest:
            start = max(earliest, end - reach)
            found: deque[Record] = deque()
            size, overflowed = 0, False
            for record in self._records(OffsetRange(partition, start, end)):
                found.append(record)
                size += weight(record)
                while len(found) > share.records or (size > share.memory and len(found) > 1):
                    size -= weight(found.popleft())
                    overflowed = True
            yield from reversed(found)
            without_gaps = len(found) == reach and reach == share.records
            if overflowed:
                end, reach = found[0].offset, len(found)
            elif without_gaps:
                end = start
            else:
                end, reach = start, reach * 4


def _when(record: Record) -> int:
    return record.timestamp_ms or 0


def _take(records: Iterator[Record], count: int, room: int) -> list[Record]:
    taken, size = [], 0
    for record in islice(records, count):
        taken.append(record)
        size += weight(record)
        if size > room:
            break
    return taken
