"""What probes have found of one leader's log. Closed segments never change, so it is kept."""

import threading
import time
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kafkatui.collect.probes.budget import LONGEST_REST_S
from kafkatui.collect.probes.reads import Reads
from kafkatui.collect.probes.search import SearchTerms
from kafkatui.model.config import Retention
from kafkatui.model.problem import Problem
from kafkatui.model.segments import Boundaries, FoundBy, Segment, SegmentState, Sized, Stamp
from kafkatui.model.topology import Range

COMPACTED_KEPT_S = 300.0


class Shape(NamedTuple):
    """What the cheap requests say of the log."""

    retention: Retention
    range: Range
    local_start: int
    size: int | None
    """Of the local part."""
    rolled_at_end: bool
    """The active segment is empty."""
    has_files: bool
    """The local part is read from files, so only the remote part is probed."""
    check_s: float
    is_deleting: bool
    """A segment is due, so `size` may already lack it."""

    @property
    def has_remote_part(self) -> bool:
        return self.local_start > self.range.earliest

    def is_smaller_than(self, before: "Shape") -> bool:
        return (self.size or 0) < (before.size or 0)

    def is_remote(self, base: int) -> bool:
        return self.has_remote_part and base < self.local_start


@dataclass
class Probe:
    reads: Reads | None
    """None for a segment that an earlier run has proven."""
    remote: bool
    segment: Segment | None = None
    terms: SearchTerms | None = None
    """Of the last search that ran to its end, which was at `ended_at`."""
    ended_at: float = 0.0


class KnownSegments:
    """Hold `lock` while using it."""

    def __init__(self, leader: int) -> None:
        self.leader = leader
        self.lock = threading.Lock()
        self.problem: Problem | None = None
        """Why the last probe stopped short."""
        self.refused_until = 0.0
        self.probes: dict[int, Probe] = {}
        self.boundaries: set[int] = {0}
        """Offsets at which a segment is known to start."""
        self.remembered: Sequence[Segment] = ()
        """What the memory has of this log."""
        self.starts: list[int] = []
        """The broker's last listing."""
        self._shape: Shape | None = None
        self._begun_at = time.monotonic()
        self._trim_hides_until = 0.0

    def catch_up(self, shape: Shape) -> None:
        """Forgets what has left the log, or may have been rewritten."""
        if self._shape and self._is_rewritten(self._shape, shape):
            self.probes, self.boundaries, self.starts = {}, {0}, []
            self._begun_at, self.refused_until = time.monotonic(), 0.0
        if self._shape and _may_be_trim(self._shape, shape):
            self._trim_hides_until = time.monotonic() + shape.check_s
        self._shape, (earliest, latest) = shape, shape.range
        self.probes = {
            base: each for base, each in self.probes.items() if _stays(base, each, shape)
        }
        self.boundaries = {each for each in self.boundaries if each >= earliest}
        if shape.has_remote_part:
            self.boundaries.add(shape.local_start)
        if shape.rolled_at_end:
            self.boundaries.add(latest)

    @property
    def proven(self) -> list[Segment]:
        """The closed local segments whose ends are exact."""
        local = (each.segment for _, each in sorted(self.probes.items()) if not each.remote)
        return [each for each in local if each and each.exact and each.next_offset]

    def recall(self, segments: Sequence[Segment], shape: Shape) -> None:
        """Before the first probe. They count only if the log is still large enough to hold them."""
        ended = [each for each in segments if each.end(0) <= shape.range.latest]
        self.probes = {each.base_offset: Probe(None, False, each) for each in ended}
        if shape.size is None or shape.size < self._least_size(shape):
            self.probes = {}
        else:
            self.boundaries.update(each.end(0) for each in ended)

    def _is_rewritten(self, before: Shape, now: Shape) -> bool:
        if before.retention.compacts != now.retention.compacts:
            return True
        if now.retention.compacts:
            return (
                now.is_smaller_than(before) or time.monotonic() - self._begun_at > COMPACTED_KEPT_S
            )
        # It may have been compacted for a while when nobody looked.
        return now.size is not None and not now.is_deleting and now.size < self._least_size(now)

    def _least_size(self, shape: Shape) -> float:
        """Of the local segments that were closed when the size was read."""
        kept = (each.segment for base, each in self.probes.items() if base >= shape.local_start)
        closed = [each for each in kept if each and each.next_offset]
        closed = [each for each in closed if each.end(0) <= shape.range.latest]
        return sum(each.size if each.sized is Sized.EXACT else each.size / 2 for each in closed)

    def take_listing(self, starts: list[int]) -> None:
        """Its first offset may be a trim's, and its last is the end of the log."""
        self.starts = starts
        self.boundaries.update(starts[1:-1])

    def is_listed(self, base: int) -> bool:
        return len(self.starts) > 1 and self.starts[0] <= base < self.starts[-1]

    def first_base(self, shape: Shape) -> int:
        """Below the log start, if a trim has cut into a segment that was known."""
        return min([shape.range.earliest, *self.probes])

    def starts_whole(self, shape: Shape) -> bool:
        """Whether no trim hides bytes from us. Whole segments stay until the next check."""
        if time.monotonic() < self._trim_hides_until:
            return False
        first = self.first_base(shape)
        return first < shape.range.earliest or first in self.boundaries

    def segments(self, shape: Shape) -> list[Segment]:
        """From the log start on: what was found, and the unprobed stretches between."""
        end = shape.local_start if shape.has_files else shape.range.latest
        boundaries = sorted(self.boundaries)
        found: list[Segment] = []
        base: int | None = self.first_base(shape)
        while base is not None and base < end:
            probe = self.probes.get(base)
            if probe and probe.segment:
                found.append(_as_of(probe, probe.segment, shape.range.latest))
            else:
                found.append(self._unprobed(base, boundary_after(base, boundaries)))
            base = found[-1].next_offset
        if base is not None and not shape.has_files:
            found.append(self._empty_active(base, shape))
        return found

    def _unprobed(self, base: int, end: int | None) -> Segment:
        unknown = Segment(
            base,
            0,
            SegmentState.UNPROBED,
            None,
            Stamp.UNKNOWN,
            end,
            found_by=None,
            boundaries=Boundaries.UNKNOWN,
            sized=Sized.UNKNOWN,
        )
        if end is None or not self.is_listed(base) or end >= self.starts[-1]:
            return unknown
        return unknown._replace(
            state=SegmentState.CLOSED, found_by=FoundBy.BROKER, boundaries=Boundaries.EXACT
        )

    def _empty_active(self, base: int, shape: Shape) -> Segment:
        active = Segment(base, 0, SegmentState.ACTIVE, None, Stamp.UNKNOWN, found_by=FoundBy.BROKER)
        if base > shape.range.latest:  # It has rolled since the offsets were read.
            return active._replace(sized=Sized.UNKNOWN)
        if base in self.boundaries:
            return active
        # A trim up to the end leaves the bytes in place.
        return active._replace(boundaries=Boundaries.MAY_HIDE, sized=Sized.UNKNOWN)


def boundary_after(base: int, boundaries: list[int]) -> int | None:
    index = bisect_right(boundaries, base)
    return boundaries[index] if index < len(boundaries) else None


def _as_of(probe: Probe, segment: Segment, latest: int) -> Segment:
    """An active segment's size must be as old as the offsets, though it is read apart from them."""
    if probe.reads is None or segment.next_offset is not None:
        return segment
    if (end := probe.reads.head.end) == latest:
        return segment
    if end < latest and time.monotonic() - probe.ended_at > 2 * LONGEST_REST_S:
        segment = segment._replace(boundaries=Boundaries.MAY_HIDE)
    return segment._replace(sized=Sized.ESTIMATE)


def _may_be_trim(before: Shape, now: Shape) -> bool:
    """A deletion takes the bytes at once."""
    return now.local_start > before.local_start and not now.is_smaller_than(before)


def _stays(base: int, probe: Probe, shape: Shape) -> bool:
    """An earlier leader may have uploaded other segments, so a remote copy is probed afresh."""
    segment = probe.segment
    if probe.remote != shape.is_remote(base):
        return False
    if base >= shape.range.earliest:
        return True
    return (
        segment is not None and segment.exact and (segment.next_offset or 0) > shape.range.earliest
    )
