"""Finds where one segment ends: predicts its roll as `LogSegment.shouldRoll` does, and proves it.

A proven end may hide an earlier one, if the settings were others then. So a segment is exact only
if the broker listed it, or it was read whole, or its roll is too sharp to be there by chance.
"""

from typing import NamedTuple

from kafkatui.collect.probes import dates
from kafkatui.collect.probes.budget import KIB, MIB
from kafkatui.collect.probes.reads import Reads
from kafkatui.collect.probes.stretch import Stretch
from kafkatui.model.config import Retention
from kafkatui.model.segments import Boundaries, FoundBy, Segment, SegmentState, Sized

SHARPNESS = 50
"""The head that is read without a roll is this many times the window in which the roll may lie."""
NEAR = 512 * KIB
"""A replica that was a follower rolled between two fetches, and so near the predicted batch."""
SAMPLED, MOST_SAMPLED = 768 * KIB, 3 * MIB
SAMPLED_FOR_A_PROOF = 0.01
"""Of a large segment. A rougher estimate would leave more to scan than the budget allows."""
LIGHT_READ = 2 * MIB
PAST_THE_SMALLEST = MIB + 256 * KIB
"""A little more than the least `segment.bytes`."""
_LARGEST_FACTOR = 1000


class Effort(NamedTuple):
    lists: bool = False
    """Someone is looking at the segments, so an estimated end is worth proving."""
    insists: bool = False
    """A verdict hangs on it, so even the active segment is worth reading whole."""
    weighs: bool = False
    """A size limit is in play, which takes exact sizes."""

    def __or__(self, other: "Effort") -> "Effort":
        return Effort(*(mine or theirs for mine, theirs in zip(self, other, strict=True)))


class SearchTerms(NamedTuple):
    retention: Retention
    effort: Effort
    latest: int
    limit: int
    """The segment ends here at the latest."""
    closed: bool
    """`limit` is a boundary, and not just the end of the log."""
    listed: bool
    """The broker says that no boundary comes before `limit`."""
    proven: bool
    """An earlier search has shown that."""
    room: int
    """The bytes that this segment may cost."""
    whole_up_to: int
    """A segment of up to this size is read whole, without a prediction."""
    bytes_left: int | None
    """From this segment's base to the end of the log."""
    maybe_trimmed: bool
    """The log may start inside a segment."""
    is_first: bool


class _End(NamedTuple):
    offset: int | None
    """None for the active segment."""
    boundaries: Boundaries


class _TimeRoll(NamedTuple):
    first: int
    last: int | None
    """Later than `first` by the jitter. None if the roll may be still to come."""


def search(reads: Reads, terms: SearchTerms) -> Segment | None:
    """None if the segment does not end where its settings say, and is too large to read."""
    return _Search(reads, terms).segment()


class _Search:
    def __init__(self, reads: Reads, terms: SearchTerms) -> None:
        self._reads, self._terms, self._wire = reads, terms, reads.wire
        self._at_limit = terms.limit if terms.closed else None

    def segment(self) -> Segment | None:
        reads, terms = self._reads, self._terms
        end = self._known_end() if terms.listed or terms.proven else self._probed_end()
        if self._is_read_whole() and not terms.listed:
            end = _End(self._end_of_head(), Boundaries.EXACT)
        if end is None:
            return None
        if end.boundaries is Boundaries.EXACT and not terms.listed and self._has_gap(end.offset):
            end = end._replace(boundaries=Boundaries.ESTIMATE)
        size, sized = self._size(end.offset)
        largest_ms, stamp = self._date(end.offset)
        return Segment(
            reads.base,
            size,
            SegmentState.ACTIVE if end.offset is None else SegmentState.CLOSED,
            largest_ms,
            stamp,
            end.offset,
            found_by=FoundBy.BROKER if terms.listed else FoundBy.PROBE,
            boundaries=end.boundaries,
            sized=sized,
        )

    def _end_of_head(self) -> int | None:
        """A remote segment can reach past the local start, from where the local ones count."""
        head = self._reads.head
        if not head.closed:
            return self._at_limit
        return head.end if self._at_limit is None else min(head.end, self._at_limit)

    def _known_end(self) -> _End:
        if self._reads.size_until(self._terms.limit) <= self._terms.whole_up_to:
            self._read_head(2 * self._terms.whole_up_to)
        return _End(self._at_limit, Boundaries.EXACT)

    def _probed_end(self) -> _End | None:
        """Whatever it returns is overruled if the segment has been read whole on the way."""
        reads, terms = self._reads, self._terms
        if self._is_read_whole():
            return None
        by_time = self._time_roll()
        until = by_time.first if by_time else terms.limit
        roll, size = self._weigh(until)
        by_size = roll < until
        if size <= terms.whole_up_to:
            self._read_head(2 * terms.whole_up_to)
            if self._is_read_whole():
                return None
        closing = None
        if by_time and not by_size:
            closing = self._scan_around_time(by_time)
            if closing and self._is_sharp(closing, by_time):
                return _End(closing.end, Boundaries.EXACT)
        self._read_head(self._worth_reading(size, bool(by_time or by_size or terms.closed)))
        if self._is_read_whole():
            return None
        if by_size and terms.effort.lists:
            closing = reads.scan_around(roll, terms.limit, self._room)
        if closing:
            return _End(closing.end, Boundaries.MAY_HIDE)
        if by_size:
            return _End(max(roll, reads.head.end), Boundaries.ESTIMATE)
        if by_time is None or by_time.last is None:
            return _End(self._at_limit, Boundaries.MAY_HIDE)
        if terms.retention.jitter_ms and by_time.last > reads.head.end:
            return _End(by_time.last, Boundaries.ESTIMATE)
        return None

    def _time_roll(self) -> _TimeRoll | None:
        """The next segment starts with the first batch stamped after the first's + segment.ms."""
        if self._reads.head.first_ms < 0:
            return None
        due_ms = self._due_ms
        first = self._first_after(due_ms - self._jitter_ms)
        if first is None:
            return None
        return _TimeRoll(first, self._first_after(due_ms) if self._jitter_ms else first)

    def _first_after(self, time_ms: int) -> int | None:
        offset, terms = self._reads.first_after(time_ms), self._terms
        last = terms.limit if terms.closed else terms.limit - 1
        return offset if offset is not None and offset <= last else None

    def _weigh(self, until: int) -> tuple[int, float]:
        terms = self._terms
        most = terms.retention.segment_bytes
        if until == terms.latest and terms.bytes_left is not None and terms.bytes_left <= most:
            return until, terms.bytes_left
        sampled = SAMPLED
        if terms.effort.lists:
            sampled = min(MOST_SAMPLED, max(SAMPLED, int(most * SAMPLED_FOR_A_PROOF)))
        return self._reads.weigh(until, most, sampled)

    def _scan_around_time(self, roll: _TimeRoll) -> Stretch | None:
        reads, limit = self._reads, self._terms.limit
        window = ((roll.last or limit) - roll.first) * reads.head.bytes_per_offset
        return reads.scan_around(roll.first, limit, min(self._affordable, NEAR + 2 * window))

    def _is_sharp(self, closing: Stretch, roll: _TimeRoll) -> bool:
        """Whether a boundary that other settings made would hardly lie just there.

        Such settings roll less often than the head is long, in time and in bytes.
        """
        reads, due_ms = self._reads, self._due_ms
        after = reads.batch(closing.end)
        window_ms = max(after.first_ms, due_ms) - min(closing.last_ms, due_ms - self._jitter_ms)
        if SHARPNESS * window_ms >= self._terms.retention.segment_ms:
            return False
        needed_ms = reads.head.first_ms + SHARPNESS * window_ms
        needed_offset = self._first_after(needed_ms)
        if needed_offset is None:
            return False
        density = reads.head.bytes_per_offset
        missed_by = 0 if after.start <= roll.first < after.end else abs(closing.end - roll.first)
        batch = max(closing.last_size, reads.head.size / reads.head.batches)
        needed_size = SHARPNESS * (batch + missed_by * density)
        if max(needed_size, (needed_offset - reads.base) * density) > self._affordable:
            return False
        self._read_head(needed_size)
        reads.read_head(self._affordable, needed_offset + 1)
        is_long_enough = reads.head.largest_ms >= needed_ms and reads.head.size >= needed_size
        return is_long_enough and not self._may_be_a_multiple(closing.end, window_ms)

    def _may_be_a_multiple(self, end: int, window_ms: int) -> bool:
        """Seven rolls at 1 day also end where one at 7 days does, and that is no chance.

        Rolls at any whole fraction of segment.ms have one at 1/p of it, for a prime factor p.
        """
        reads, segment_ms = self._reads, self._terms.retention.segment_ms
        for prime in _prime_factors(segment_ms):
            due_ms = reads.head.first_ms + segment_ms // prime
            if due_ms + window_ms < reads.head.largest_ms:
                break
            start = self._first_after(due_ms - window_ms)
            until = self._first_after(due_ms + window_ms)
            if start is None or until is None:
                return True
            if (until - start) * reads.head.bytes_per_offset > self._room:
                return True
            if reads.closes_between(start - 1, min(until, end - 1)):
                return True
        return False

    def _worth_reading(self, size: float, ends_there: bool) -> float:
        """How much of the head to read, of a segment that is about `size` bytes long."""
        terms = self._terms
        # The prediction for a trimmed segment counts from the wrong record.
        unpredictable = terms.is_first and terms.maybe_trimmed and terms.effort.lists
        if (ends_there or terms.effort.insists or unpredictable) and size <= self._affordable:
            return self._affordable
        return PAST_THE_SMALLEST if any(terms.effort) else 0

    def _has_gap(self, end: int | None) -> bool:
        """After compaction, a base offset can lie anywhere in the gap between two batches."""
        reads = self._reads
        if reads.head.start > reads.base and not self._terms.is_first:
            return True
        return end is not None and end != self._at_limit and reads.batch(end).start > end

    def _size(self, end: int | None) -> tuple[int, Sized]:
        reads = self._reads
        if self._is_read_whole():
            return reads.head.size, Sized.EXACT
        size = reads.size_until(self._terms.limit) if end is None else reads.measure(end)
        return size, Sized.ESTIMATE

    def _date(self, end: int | None) -> dates.Dated:
        reads, terms = self._reads, self._terms
        seen_ms, until = reads.head.largest_ms, terms.limit if end is None else end
        if self._is_read_whole():
            if not (terms.is_first and terms.maybe_trimmed):
                return dates.dated(seen_ms)
            until = max(until, reads.head.end)
        elif end is None and (found := dates.newest_stamp(self._wire, reads.base, seen_ms)):
            return found
        else:
            seen_ms = max(seen_ms, self._wire.read(until - 1, 1).largest_ms)
        return dates.largest_stamp(
            self._wire,
            reads.base,
            until,
            seen_ms,
            latest=terms.latest,
            maybe_trimmed=terms.maybe_trimmed,
        )

    def _is_read_whole(self) -> bool:
        return self._reads.has_read_until(self._terms.limit)

    def _read_head(self, size: float) -> None:
        self._reads.read_head(min(size, self._reads.head.size + self._room), self._terms.limit)

    @property
    def _due_ms(self) -> int:
        return self._reads.head.first_ms + self._terms.retention.segment_ms

    @property
    def _jitter_ms(self) -> int:
        return min(self._terms.retention.jitter_ms, self._terms.retention.segment_ms)

    @property
    def _room(self) -> int:
        return max(0, self._terms.room - self._reads.cost)

    @property
    def _affordable(self) -> int:
        """The size to which the head may grow."""
        most = self._reads.head.size + self._room
        return most if any(self._terms.effort) else min(most, LIGHT_READ)


def _prime_factors(number: int) -> list[int]:
    """Those up to `_LARGEST_FACTOR`, the smallest first."""
    primes: list[int] = []
    for factor in range(2, _LARGEST_FACTOR):
        if number % factor == 0 and all(factor % prime for prime in primes):
            primes.append(factor)
    return primes
