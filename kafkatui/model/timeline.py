"""A topic's writes over time, as timestamp queries show them."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from kafkatui.model.habit import CommitHistory
from kafkatui.model.history import Sample, Window
from kafkatui.model.problem import Problem
from kafkatui.model.rates import hot_indexes
from kafkatui.model.topology import Range, TopicPartition


class Bucket(NamedTuple):
    from_ms: int
    to_ms: int
    offsets: int | None
    """None where retention has deleted what was written then."""


class Timeline(NamedTuple):
    window: Window
    offsets: Mapping[TopicPartition, Sequence[int]]
    """For each edge of the window, the first offset that is stamped then or later."""
    ranges: Mapping[TopicPartition, Range]
    whole_from_ms: int | None
    """Older records have been deleted. None if none has."""
    problems: Mapping[TopicPartition, Problem]
    """The partitions that are left out."""

    @property
    def buckets(self) -> list[Bucket]:
        totals = [sum(own) for own in zip(*self.offsets.values(), strict=True)]
        found = []
        for (from_ms, to_ms), (start, end) in zip(
            pairwise(self.window.edges), pairwise(totals), strict=True
        ):
            is_gone = self.whole_from_ms is not None and from_ms < self.whole_from_ms
            found.append(Bucket(from_ms, to_ms, None if is_gone and start == end else end - start))
        return found

    @property
    def stamped_later(self) -> int:
        """The offsets from the first record on that is stamped after the window."""
        return sum(self.ranges[tp].latest - own[-1] for tp, own in self.offsets.items())

    @property
    def hot(self) -> dict[TopicPartition, float]:
        """Each with its share of the writes."""
        tps, written = list(self.offsets), [own[-1] - own[0] for own in self.offsets.values()]
        return {tps[index]: written[index] / sum(written) for index in hot_indexes(written)}


def samples_of(
    timeline: Timeline, history: CommitHistory, tps: Sequence[TopicPartition]
) -> list[Sample]:
    """A group's past on these partitions, for the edges at which all of it is known."""
    if not tps or any(tp not in timeline.offsets or not history.commits.get(tp) for tp in tps):
        return []
    known_from_ms = max(timeline.whole_from_ms or 0, *(history.commits[tp][0].at_ms for tp in tps))
    samples = []
    for index, at_ms in enumerate(timeline.window.edges):
        if at_ms >= known_from_ms:
            latest = [timeline.offsets[tp][index] for tp in tps]
            committed = [history.offset_at(tp, at_ms) for tp in tps]
            reached = sum(map(min, latest, committed))
            samples.append(Sample(at_ms, len(tps), sum(latest), reached))
    return samples
