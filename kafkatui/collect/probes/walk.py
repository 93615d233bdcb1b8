"""Probes one partition's segments, oldest first, until a goal or the budget is reached."""

import time

from kafkatui.collect.probes import stops
from kafkatui.collect.probes.budget import KIB, LONGEST_REST_S, MIB, PER_PARTITION
from kafkatui.collect.probes.goals import Goal
from kafkatui.collect.probes.known import KnownSegments, Probe, Shape, boundary_after
from kafkatui.collect.probes.reads import Reads
from kafkatui.collect.probes.search import Effort, SearchTerms, search
from kafkatui.collect.probes.wire import ProbeWire
from kafkatui.model.problem import Failure, Problem
from kafkatui.model.segments import Boundaries, Sized
from kafkatui.model.units import SECOND

ALWAYS_WHOLE, WHOLE_IN_A_SMALL_LOG = 128 * KIB, MIB
LOOKS_IN_A_LIFETIME = 10
REFUSED_REST_S = 300.0


class Walk:
    """It sends nothing while what is known still reaches the goal."""

    def __init__(self, known: KnownSegments, wire: ProbeWire, shape: Shape, *, paced: bool) -> None:
        self._known, self._wire, self._shape, self._paced = known, wire, shape, paced
        self._has_asked_for_listing = False

    def towards(self, goal: Goal) -> None:
        known, shape = self._known, self._shape
        if time.monotonic() < known.refused_until:
            return
        known.problem, first = None, known.first_base(shape)
        try:
            if shape.has_remote_part:
                if not goal.local and self._reaches(goal, first, shape.local_start):
                    return
                first = shape.local_start
            if not shape.has_files:
                self._reaches(goal, first, shape.range.latest)
        except Failure as failure:
            known.problem = failure.problem
            if failure.problem in (stops.NEEDS_READ, stops.UNREADABLE, stops.COMPACTED):
                known.refused_until = time.monotonic() + REFUSED_REST_S

    def _reaches(self, goal: Goal, base: int, end: int) -> bool:
        """Within one tier. If there are two to probe, each has half of the budget."""
        shape, size = self._shape, 0
        room = PER_PARTITION
        if shape.has_remote_part and not shape.has_files:
            room //= 2
        while base < end:
            probe = self._known.probes.get(base)
            if probe is None and room <= 0:
                return self._stopped(stops.OVER_BUDGET)
            if probe is None or not self._is_settled(probe, goal.effort):
                probe = self._search(base, goal.effort, room, size)
            segment = probe.segment
            if segment is None:
                return self._stopped(stops.UNPREDICTABLE)
            room -= probe.reads.cost if probe.reads else 0
            size += segment.size
            if segment.next_offset is None or goal.is_reached(segment, size):
                return True
            if segment.boundaries is Boundaries.ESTIMATE:
                return self._stopped(stops.UNPROVEN)
            base = segment.next_offset
        return False

    def _stopped(self, problem: Problem) -> bool:
        self._known.problem = problem
        return False

    def _is_settled(self, probe: Probe, effort: Effort) -> bool:
        segment, terms, shape = probe.segment, probe.terms, self._shape
        if segment and probe.reads is None:
            return segment.sized is Sized.EXACT or not effort.weighs
        if terms is None:
            return False
        is_closed = segment is not None and segment.next_offset is not None
        if segment and is_closed and segment.exact:
            return segment.sized is Sized.EXACT or terms.effort.weighs or not effort.weighs
        if terms.effort | effort != terms.effort or terms.retention != shape.retention:
            return False
        if is_closed or segment is None:
            return True
        if max(self._known.boundaries, default=0) > segment.base_offset:
            return False
        is_resting = self._paced and time.monotonic() - probe.ended_at < self._rest_s()
        return terms.latest >= shape.range.latest or is_resting

    def _rest_s(self) -> float:
        """Short enough that a roll is found long before that segment can be deleted."""
        retention = self._shape.retention
        limits = (retention, retention.on_disk)
        lifetimes = [each.ms for each in limits if each.ms is not None]
        if any(each.bytes is not None for each in limits):
            probes = self._known.probes.values()
            heads = [probe.reads.head for probe in probes if probe.reads]
            lifetimes.append(max(h.largest_ms for h in heads) - min(h.first_ms for h in heads))
        return min([LONGEST_REST_S, *(ms / SECOND / LOOKS_IN_A_LIFETIME for ms in lifetimes)])

    def _search(self, base: int, effort: Effort, room: int, size_before: int) -> Probe:
        known, shape = self._known, self._shape
        probe = known.probes.get(base)
        if probe and probe.segment and probe.segment.next_offset is None and not self._paced:
            probe.segment, probe.terms = None, None  # Better unprobed than outdated.
        if not shape.retention.compacts:  # Its refusal need not wait for the allowance.
            self._wire.check_limits()
        if not self._has_asked_for_listing and not shape.is_remote(base):
            self._has_asked_for_listing = True
            known.take_listing(self._wire.starts())
        if shape.retention.compacts and not known.is_listed(base):
            raise Failure.of(stops.COMPACTED)
        if probe is None:
            probe = known.probes[base] = Probe(Reads(self._wire, base), shape.is_remote(base))
        if probe.reads is None:
            probe.reads = Reads(self._wire, base)
        if probe.terms:
            effort |= probe.terms.effort
        terms = self._terms(base, effort, room, size_before)
        if probe.segment and probe.segment.exact and probe.segment.next_offset == terms.limit:
            terms = terms._replace(proven=True)
        probe.reads.wire = self._wire
        probe.segment = segment = search(probe.reads, terms)
        probe.terms, probe.ended_at = terms, time.monotonic()
        if segment and segment.next_offset and segment.boundaries is not Boundaries.ESTIMATE:
            known.boundaries.add(segment.next_offset)
        return probe

    def _terms(self, base: int, effort: Effort, room: int, size_before: int) -> SearchTerms:
        known, shape = self._known, self._shape
        listed = known.is_listed(base)
        boundary = boundary_after(base, sorted(known.boundaries))
        # The listing is newer than the offsets, and tells of no roll after its own end.
        latest = known.starts[-1] if listed else shape.range.latest
        size = None if shape.is_remote(base) else shape.size
        whole_up_to = ALWAYS_WHOLE
        if size is not None and size <= PER_PARTITION and not self._paced:
            whole_up_to = WHOLE_IN_A_SMALL_LOG
        if effort.weighs and (size is None or size <= PER_PARTITION):
            whole_up_to = max(whole_up_to, room)
        return SearchTerms(
            retention=shape.retention,
            effort=effort,
            latest=latest,
            limit=latest if boundary is None else boundary,
            closed=boundary is not None,
            listed=listed,
            proven=False,
            room=room,
            whole_up_to=whole_up_to,
            bytes_left=None if size is None else max(0, size - size_before),
            maybe_trimmed=shape.range.earliest not in known.boundaries,
            is_first=base <= shape.range.earliest,
        )
