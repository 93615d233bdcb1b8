"""Pages of records, forward and back, over one partition or several."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from kafkatui.cluster import metadata, offsets, points
from kafkatui.cluster.brokers import Brokers
from kafkatui.model.points import Point, offset_or_latest
from kafkatui.model.problem import Failure, Problem, require
from kafkatui.model.records import Record
from kafkatui.model.topology import OffsetRange, Partition, Range, Selection
from kafkatui.records import paging
from kafkatui.records.paging import Merged
from kafkatui.records.reader import BULK, Reader

PAGE_BYTES, LEAST_FETCH_BYTES = 256 << 10, 16 << 10
PAGE_MEMORY = 24 << 20
LONGEST_STEP = 10_000
Cursor = Mapping[Partition, int]
Limits = Mapping[Partition, Range]


class Extent(NamedTuple):
    """What can be read of a topic now."""

    topic_id: str
    limits: Limits
    offline: Mapping[Partition, Problem]
    partitions: int
    """Of the whole topic."""


class Page(NamedTuple):
    records: list[Record]
    """Oldest first."""
    start: Cursor
    end: Cursor
    gaps: Sequence[Problem] = ()
    """What could not be read on the way."""


class Browser:
    """Reads some partitions of one topic. Close it, as it keeps a consumer between pages."""

    def __init__(
        self,
        brokers: Brokers,
        selection: Selection,
        committed: bool,
        patience_s: float | None = None,
    ) -> None:
        self._brokers, self.selection, self.committed = brokers, selection, committed
        self._patience_s = patience_s
        self._topic_id: str | None = None
        self._idle: list[Reader] = []
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """It may take a moment. A page that is being read is finished first."""
        self._closed = True
        with contextlib.suppress(IndexError):
            while True:
                self._idle.pop().close()

    def extent(self, *, may_be_offline: bool = False) -> Extent:
        """Fails if no partition answers, unless the whole topic `may_be_offline`."""
        topic = metadata.topic(self._brokers, self.selection.topic)
        partitions = metadata.select(topic, self.selection)
        found = offsets.ranges(self._brokers, partitions, stable=self.committed)
        limits = {p: at for p in partitions if isinstance(at := found[p.tp], Range)}
        offline = {p: why for p in partitions if isinstance(why := found[p.tp], Problem)}
        if not limits and not may_be_offline:
            raise Failure.of(offline[partitions[0]])
        self._topic_id = topic.id
        return Extent(topic.id, limits, offline, len(topic.partitions))

    def is_held_back(self, partition: Partition) -> bool:
        """For a partition with nothing to read: whether an open transaction is the cause."""
        if not self.committed:
            return False
        return require(offsets.ranges(self._brokers, [partition])[partition.tp]).span > 0

    def locate(self, limits: Limits, point: Point) -> Cursor:
        """Within the limits. Where a group has no valid commit, it has all of them yet to read."""
        answers = points.ask_to_read(self._brokers, point, list(limits))
        return {p: at.clamp(offset_or_latest(point, p.tp, at, answers)) for p, at in limits.items()}

    def bulk_reader(self, extent: Extent) -> Reader:
        return Reader(
            self._brokers, self.selection.topic, extent.topic_id, committed=self.committed
        )

    def forward(self, limits: Limits, cursor: Cursor, count: int) -> Page:
        start = {partition: limits[partition].clamp(offset) for partition, offset in cursor.items()}
        ranges = [OffsetRange(each, offset, limits[each].latest) for each, offset in start.items()]
        records, gaps = self._merged(ranges, count, backward=False)
        reached = {record.partition: record.offset + 1 for record in records}
        end = {each: reached.get(each.tp.partition, offset) for each, offset in start.items()}
        return Page(records, start, end, [gap.problem for gap in gaps])

    def backward(self, limits: Limits, cursor: Cursor, count: int) -> Page:
        end = {partition: limits[partition].clamp(offset) for partition, offset in cursor.items()}
        ranges = [OffsetRange(each, limits[each].earliest, offset) for each, offset in end.items()]
        records, gaps = self._merged(ranges, count, backward=True)
        reached = {record.partition: record.offset for record in records}
        start = {each: reached.get(each.tp.partition, offset) for each, offset in end.items()}
        return Page(records[::-1], start, end, [gap.problem for gap in gaps])

    def last(self, limits: Limits, count: int) -> tuple[Cursor, list[Problem]]:
        """Where the newest `count` records start, and what could not be read on the way there."""
        gaps: list[Problem] = []
        cursor: Cursor = {partition: at.latest for partition, at in limits.items()}
        while count:
            page = self.backward(limits, cursor, min(count, LONGEST_STEP))
            gaps += page.gaps
            if not page.records:
                break
            cursor, count = page.start, count - len(page.records)
        return cursor, gaps

    def _merged(self, ranges: Sequence[OffsetRange], count: int, *, backward: bool) -> Merged:
        """A page that was given up may still be under way, so each takes a reader for itself."""
        if self._topic_id is None:
            self._topic_id = metadata.topic(self._brokers, self.selection.topic).id
        try:
            reader = self._idle.pop()
        except IndexError:
            reader = self._page_reader(self._topic_id, len(ranges))
        if reader.topic_id != self._topic_id:
            reader.close()
            reader = self._page_reader(self._topic_id, len(ranges))
        try:
            return paging.merged(reader, ranges, count, PAGE_MEMORY, backward=backward)
        finally:
            self._idle.append(reader)
            if self._closed:
                self.close()

    def _page_reader(self, topic_id: str, partitions: int) -> Reader:
        share = max(LEAST_FETCH_BYTES, PAGE_BYTES // max(1, partitions))
        return Reader(
            self._brokers,
            self.selection.topic,
            topic_id,
            committed=self.committed,
            appetite=BULK._replace(bytes_per_partition=share, queued_records=1),
            patience_s=self._patience_s,
        )
