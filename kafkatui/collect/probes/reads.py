"""The fetches into one segment. They are kept, so that a probe that was paused repeats none."""

from itertools import pairwise

from kafkatui.collect.probes.budget import KIB, MIB
from kafkatui.collect.probes.stretch import Stretch
from kafkatui.collect.probes.wire import LARGEST_LONG, ProbeWire

SAMPLE = 16 * KIB
CHUNK = 256 * KIB
FOR_A_SIZE = 4 * SAMPLE
_SHORTEST_STEP = 512 * KIB
_WIDEST_RING = MIB


class Reads:
    def __init__(self, wire: ProbeWire, base: int) -> None:
        self.wire, self.base = wire, base
        self.cost = 0
        """The bytes that were fetched for what is kept here."""
        self._kept: dict[tuple[int, int], Stretch] = {}
        self._found_after: dict[int, int] = {}
        self._opening = self.sample(base)
        self.head = self._opening
        """All from the segment's base on, as far as it has been read."""

    def sample(self, offset: int) -> Stretch:
        return self._read(offset, SAMPLE)

    def batch(self, offset: int) -> Stretch:
        return self._read(offset, 1)

    def first_after(self, time_ms: int) -> int | None:
        """The first record of the log that is stamped later. None unless it is past the base."""
        if time_ms not in self._found_after and time_ms < LARGEST_LONG:
            offset = self.wire.first_from(time_ms + 1).offset
            if offset is not None and offset > self.base:
                self._found_after[time_ms] = offset
        return self._found_after.get(time_ms)

    def has_read_until(self, limit: int) -> bool:
        return self.head.closed or self.head.end >= limit

    def read_head(self, size: float, limit: int) -> None:
        """Until the head has this size, or the segment ends, or `limit` is reached."""
        while self.head.size < size and not self.has_read_until(limit):
            wanted = min(CHUNK, max(SAMPLE, int(size) - self.head.size))
            before = self.head
            self.head = before.then(self._fetch(*before.next_read(wanted)))
            if self.head == before:  # The high watermark has fallen back.
                return

    def weigh(self, limit: int, segment_bytes: int, for_samples: int) -> tuple[int, float]:
        """The offset at which `segment_bytes` is reached, or else `limit`, and the bytes before it.

        Where it samples does not depend on `limit`, so a log that grows is not sampled again.
        """
        offset, size = self._opening.end, float(self._opening.size)
        density = self._opening.bytes_per_offset
        longest_step = max(_SHORTEST_STEP, segment_bytes / self._samples_in(for_samples))
        while True:
            # Short steps at first, because the first records say little about the later ones.
            ahead = offset + max(1, int(min(longest_step, 3 * size) / density))
            roll = offset + max(0, int((segment_bytes - size) / density))
            if roll <= ahead and roll < limit:
                return roll, segment_bytes
            if ahead >= limit:
                return limit, size + max(0, limit - offset) * density
            there = self.sample(ahead).bytes_per_offset
            size += (ahead - offset) * (density + there) / 2
            offset, density = ahead, there

    def measure(self, end: int) -> int:
        """An estimate of the bytes before `end`, from a few more samples."""
        unread, count = end - self.head.end, self._samples_in(FOR_A_SIZE)
        if unread * self.head.bytes_per_offset > count * SAMPLE:
            for index in range(1, count + 1):
                self.sample(self.head.end + unread * index // (count + 1))
        return self.size_until(end)

    def size_until(self, end: int) -> int:
        """The same from what has been read so far."""
        head = self.head
        points = {head.end: head.bytes_per_offset}
        for each in self._kept.values():
            if head.end < each.start < end and each.size >= SAMPLE // 2:
                points[each.start] = each.bytes_per_offset
        points[max(end, head.end)] = points[max(points)]
        parts = pairwise(sorted(points.items()))
        return head.size + int(sum((b - a) * (at_a + at_b) / 2 for (a, at_a), (b, at_b) in parts))

    def scan_around(self, centre: int, limit: int, most: float) -> Stretch | None:
        """The stretch that closes a segment nearest to `centre`, within about `most` bytes."""
        sample = self.batch(centre)
        density = self._opening.bytes_per_offset if sample.size < KIB else sample.bytes_per_offset
        low = high = sample.start
        if low > self.base and (found := self._scan(low - 1, low, density)):
            return found
        ring, scanned = 2.0 * SAMPLE, 0.0
        while scanned < most and (low > self.head.end or high < limit - 1):
            width = max(1, int(ring / density))
            later = (high, min(high + width, limit - 1))
            earlier = (max(low - width, self.head.end - 1), low)
            for start, until in (later, earlier):
                if start < until:
                    if found := self._scan(start, until, density):
                        return found
                    scanned += ring
                    density = max(density, self.sample(start).bytes_per_offset / 2)
            low, high = min(low, earlier[0]), later[1]
            ring = min(2 * ring, _WIDEST_RING)
        return None

    def closes_between(self, start: int, until: int) -> bool:
        found = self._scan(start, until, self.head.bytes_per_offset)
        return found is not None and found.end <= until

    def _scan(self, start: int, until: int, density: float) -> Stretch | None:
        """The stretch that closes the segment of `start`, if `until` is not in that segment."""
        stretch = self.sample(start)
        while not stretch.closed and stretch.end <= until:
            wanted = min(CHUNK, SAMPLE + int((until - stretch.end) * density))
            before, stretch = stretch, stretch.then(self._read(*stretch.next_read(wanted)))
            if stretch == before:
                break
        return stretch if stretch.closed else None

    def _samples_in(self, size: int) -> int:
        """A sample is at least one batch, so large batches allow for few."""
        return max(2, size // max(SAMPLE, self._opening.size))

    def _read(self, offset: int, size: int) -> Stretch:
        if (offset, size) not in self._kept:
            self._kept[offset, size] = self._fetch(offset, size)
        return self._kept[offset, size]

    def _fetch(self, offset: int, size: int) -> Stretch:
        before = self.wire.bytes_read
        stretch = self.wire.read(offset, size)
        self.cost += self.wire.bytes_read - before
        return stretch
