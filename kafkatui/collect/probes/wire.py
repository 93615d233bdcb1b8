"""A probe's requests about one partition, within its allowance.

The proof of a boundary: a fetch never crosses the end of a segment. An answer that is shorter than
asked for, and ends below the high watermark, therefore ends where a segment does.
"""

import time
from dataclasses import dataclass

from kafkatui.cluster import offsets
from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.fetch import THROTTLED, RawBatches, fetch
from kafkatui.cluster.offsets import Found
from kafkatui.collect.probes import stops
from kafkatui.collect.probes.budget import MIB, THROTTLED_REST_S, Allowance
from kafkatui.collect.probes.stretch import Stretch, StretchEnd, stretch_of
from kafkatui.disk.batches import Damage
from kafkatui.model.problem import Code, Failure, Problem, require
from kafkatui.model.topology import Partition

EMPTY_ANSWERS = 3
"""A slow remote read gives an empty answer, and the next often finds its index in the cache."""
LARGEST_LONG = 2**63 - 1
PAST_THE_BATCH = 64
ROOM_FOR_ANY_BATCH = 2 * MIB
_AS_STOP = {Code.NOT_AUTHORIZED: stops.NEEDS_READ, Code.OUT_OF_RANGE: stops.LOG_MOVED}


@dataclass
class Leader:
    """What probes have learned of one broker."""

    id: int
    lists_segments: bool = True
    cuts_batches: bool | None = None
    """Apache Kafka sends a slice of a file. Other brokers send whole batches, or fewer at will."""
    rests_until: float = 0.0


@dataclass(frozen=True)
class Limits:
    allowance: Allowance
    deadline: float
    when_reached: Problem
    to_leave: int = 0
    """Of the allowance."""


class ProbeWire:
    """Every method raises `Failure` when the probe must stop."""

    def __init__(
        self, brokers: Brokers, leader: Leader, partition: Partition, limits: Limits
    ) -> None:
        self._brokers, self._leader = brokers, leader
        self._partition, self._limits = partition, limits
        self.bytes_read = 0

    def read(self, offset: int, size: int) -> Stretch:
        """From the batch that holds `offset`: about `size` bytes, and at least that batch."""
        # However slow the timestamp queries were, each look makes one fetch and so gets further.
        self.check_limits(in_time=not self.bytes_read)
        stretch, answer = self._stretch(offset, size)
        seems_closed = len(answer.data) < size and stretch.end < answer.end
        if self._leader.cuts_batches is None:
            self._test_storage(offset, stretch, seems_closed)
        if seems_closed and stretch.ending is StretchEnd.UNSEEN and self._is_confirmed(stretch):
            return stretch._replace(ending=StretchEnd.CLOSED)
        return stretch

    def first_from(self, time_ms: int) -> Found:
        """The first record that is stamped at or after this time."""
        self._limits.allowance.spend(0)
        found = offsets.at_times(self._brokers, {self._partition: time_ms})
        return require(found[self._partition.tp])

    def newest(self) -> Found | None:
        """The local record with the largest timestamp. None before Kafka 3.0."""
        self._limits.allowance.spend(0)
        found = offsets.newest_stamps(self._brokers, [self._partition])[self._partition.tp]
        if isinstance(found, Problem) and found.code is Code.UNSUPPORTED:
            return None
        return require(found)

    def starts(self) -> list[int]:
        """As `offsets.segment_starts`. Empty from Kafka 4.0."""
        if not self._leader.lists_segments:
            return []
        try:
            found = offsets.segment_starts(self._brokers, self._leader.id, self._partition.tp)
        except Failure as failure:
            if failure.problem.code is not Code.UNSUPPORTED:
                raise
            self._leader.lists_segments = False
            return []
        self._limits.allowance.spend(8 * len(found))
        return found

    def check_limits(self, *, in_time: bool = False) -> None:
        if self._leader.cuts_batches is False:
            raise Failure.of(stops.OTHER_STORAGE)
        if time.monotonic() < self._leader.rests_until:
            raise Failure.of(stops.THROTTLED)
        is_late = not in_time and time.monotonic() > self._limits.deadline
        if self._limits.allowance.left <= self._limits.to_leave or is_late:
            raise Failure.of(self._limits.when_reached)

    def _is_confirmed(self, stretch: Stretch) -> bool:
        """A quota or `fetch.max.bytes` can also shorten an answer, by chance after a batch."""
        if stretch.batches == 1:
            return True
        answer = self._fetch(stretch.end - 1, stretch.last_size + PAST_THE_BATCH)
        return len(answer.data) == stretch.last_size

    def _test_storage(self, offset: int, stretch: Stretch, seems_closed: bool) -> None:
        if stretch.ending is StretchEnd.GOES_ON:
            self._leader.cuts_batches = True
        elif stretch.batches > 1:
            _, answer = self._stretch(offset, stretch.size - 1)
            self._leader.cuts_batches = len(answer.data) == stretch.size - 1
        elif seems_closed and self._stretch(offset, ROOM_FOR_ANY_BATCH)[0].batches > 1:
            self._leader.cuts_batches = False
        if self._leader.cuts_batches is False:
            raise Failure.of(stops.OTHER_STORAGE)

    def _stretch(self, offset: int, size: int) -> tuple[Stretch, RawBatches]:
        for _ in range(EMPTY_ANSWERS):
            answer = self._fetch(offset, size)
            try:
                stretch = stretch_of(answer.data)
            except Damage:
                raise Failure.of(stops.UNREADABLE) from None
            if stretch:
                return stretch, answer
        raise Failure.of(stops.NO_DATA)

    def _fetch(self, offset: int, size: int) -> RawBatches:
        asked = {self._partition: offset}
        answer = fetch(self._brokers, asked, size, committed=False)[self._partition.tp]
        if answer is THROTTLED:
            self._leader.rests_until = time.monotonic() + THROTTLED_REST_S
            raise Failure.of(stops.THROTTLED)
        if isinstance(answer, Problem):
            raise Failure.of(_AS_STOP.get(answer.code, answer))
        self._limits.allowance.spend(len(answer.data))
        self.bytes_read += len(answer.data)
        return answer
