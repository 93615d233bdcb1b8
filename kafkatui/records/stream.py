"""The records that a query wants, partition after partition, and then as they arrive."""

import time
from collections.abc import Generator, Iterator
from typing import NamedTuple

from kafkatui.cluster.consumer import Fetched
from kafkatui.cluster.partitioner import partition_for
from kafkatui.model.decoded import DecodedRecord
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.topology import OffsetRange, TopicPartition
from kafkatui.records.browse import Browser, Cursor, Extent, Limits
from kafkatui.records.query import Filter
from kafkatui.records.reader import PASSING, Reader, weight
from kafkatui.records.tracks import Gap, GapCause

FOLLOW_S = 0.5
DECODED_WEIGHT = 8
"""Decoded data takes about this many times its bytes."""


class Streamed(NamedTuple):
    records: list[DecodedRecord]
    share: float
    """How much has been read of what there was at the start."""
    gap: Problem | None = None
    caught_up: bool = False
    """All that there is has been read. While following, a wait comes next."""


def decoded_weight(found: DecodedRecord) -> int:
    is_decoded = any(each and not each.problem for each in (found.key, found.value))
    return weight(found.record) * (DECODED_WEIGHT if is_decoded else 1)


class Stream:
    def __init__(self, browser: Browser, extent: Extent, cursor: Cursor, wanted: Filter) -> None:
        self._browser, self._extent, self._filter = browser, extent, wanted
        self.positions = {partition.tp: offset for partition, offset in cursor.items()}
        """Where each partition goes on."""
        self._total = sum(each.length for each in self._unread(extent.limits)) or 1
        self._read = self._matches = 0
        self._unavailable: set[TopicPartition] = set()
        self.passed_over_partitions = False

    def read(self, *, follow: bool) -> Generator[Streamed, None, None]:
        with self._browser.bulk_reader(self._extent) as reader:
            yield from self._stored(reader, follow=follow)
            yield Streamed([], 1.0, caught_up=True)
            while follow:
                time.sleep(FOLLOW_S)
                limits = self._limits_now()
                yield from self._truncations(limits)
                yield from self._pass(reader, self._unread(limits), follow=True)
                yield Streamed([], 1.0, caught_up=True)

    def _stored(self, reader: Reader, *, follow: bool) -> Iterator[Streamed]:
        """A key is sought where Java's producer puts it. Only if it is not there, everywhere."""
        unread, key = self._unread(self._extent.limits), self._filter.key
        if key is not None:
            own = partition_for(key, self._extent.partitions)
            likely = [each for each in unread if each.partition.tp.partition == own]
            unread = [each for each in unread if each not in likely]
            yield from self._pass(reader, likely, follow=follow)
            if self._matches:
                self.positions |= {each.partition.tp: each.end for each in unread}
                self.passed_over_partitions = bool(unread)
                return
        yield from self._pass(reader, unread, follow=follow)

    def _pass(
        self, reader: Reader, unread: list[OffsetRange], *, follow: bool
    ) -> Iterator[Streamed]:
        """While following, what is unavailable now is tried again in the next pass."""
        # Markers at the end of a log give no piece, so each range's end is noted afterwards.
        ends = {each.partition.tp: each.end for each in unread}
        try:
            for piece in reader.read(unread, self._digest):
                tp = piece.partition.tp
                if follow and isinstance(piece, Gap) and piece.cause is GapCause.UNAVAILABLE:
                    del ends[tp]
                    if tp not in self._unavailable:
                        self._unavailable.add(tp)
                        yield Streamed([], self._share, piece.problem)
                    continue
                self._unavailable.discard(tp)
                self._read += piece.next_offset - self.positions[tp]
                self.positions[tp] = piece.next_offset
                if isinstance(piece, Gap):
                    yield Streamed([], self._share, piece.problem)
                else:
                    self._matches += len(piece.found)
                    yield Streamed(piece.found, self._share)
            self.positions |= ends
        except Failure as failure:
            if not follow or failure.problem.code not in PASSING:
                raise

    @property
    def _share(self) -> float:
        return min(1.0, self._read / self._total)

    def _truncations(self, limits: Limits) -> Iterator[Streamed]:
        """After an unclean election, new records take offsets that we have passed."""
        for partition, at in limits.items():
            if self.positions.get(partition.tp, 0) > at.latest:
                self.positions[partition.tp] = at.latest
                message = (
                    f"{partition.tp} was cut back to offset {at.latest:,}; going on from there."
                )
                yield Streamed([], 1.0, Problem(Code.OUT_OF_RANGE, message))

    def _digest(self, fetched: Fetched) -> tuple[list[DecodedRecord], int]:
        found = self._filter.matches_in(fetched)
        return found, sum(map(decoded_weight, found))

    def _unread(self, limits: Limits) -> list[OffsetRange]:
        return [
            OffsetRange(partition, self.positions[partition.tp], at.latest)
            for partition, at in limits.items()
            if self.positions.get(partition.tp, at.latest) < at.latest
        ]

    def _limits_now(self) -> Limits:
        """Empty while the brokers are away."""
        try:
            extent = self._browser.extent(may_be_offline=True)
        except Failure as failure:
            if failure.problem.code not in PASSING:
                raise
            return {}
        if extent.topic_id != self._extent.topic_id:
            name = self._browser.selection.topic
            raise Failure(Code.CHANGED, f"'{name}' was deleted and made again.")
        return extent.limits
