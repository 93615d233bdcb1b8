"""Positions over time, and the lag and rates that a chart shows of them."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from kafkatui.model.units import MINUTE

WRITES = ""
"""In place of a group's name, for the series of a topic's own writes."""
LEAST_GAP_MS = 3 * MINUTE
GAP_BUCKETS = 3
"""Samples that are further apart than both of these have a gap between them."""

TREND_BUCKETS = 8

Values = list[float | None]
"""One for each bucket. None is unknown."""


class Series(NamedTuple):
    group: str
    topic: str


class Sample(NamedTuple):
    """Sums over some partitions of one topic."""

    at_ms: int
    partitions: int
    latest: int
    committed: int


class Window(NamedTuple):
    from_ms: int
    to_ms: int
    buckets: int

    @property
    def edges(self) -> list[int]:
        length = self.to_ms - self.from_ms
        return [self.from_ms + length * n // self.buckets for n in range(self.buckets + 1)]


class Curves(NamedTuple):
    lag: Values
    reads: Values
    writes: Values
    """The rates are in offsets a second."""


class _Point(NamedTuple):
    at_ms: int
    partitions: int
    latest: float
    committed: float


def curves(series: Iterable[Sequence[Sample]], window: Window) -> Curves:
    """The sum of several series. A bucket is unknown if it is so in any of them."""
    return summed_curves([_curves(samples, window) for samples in series], window.buckets)


def summed_curves(each: Sequence[Curves], buckets: int) -> Curves:
    if not each:
        return Curves([None] * buckets, [None] * buckets, [None] * buckets)
    return Curves(*(list(map(_total, zip(*own, strict=True))) for own in zip(*each, strict=True)))


def window_of(
    series: Iterable[Sequence[Sample]], now_ms: int, longest_ms: int, buckets: int
) -> Window:
    """From the first sample on, so that a short past still fills a chart."""
    first_ms = min((samples[0].at_ms for samples in series if samples), default=now_ms)
    return Window(min(now_ms - MINUTE, max(first_ms, now_ms - longest_ms)), now_ms, buckets)


def _total(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) if len(known) == len(values) else None


def _curves(samples: Sequence[Sample], window: Window) -> Curves:
    found = Curves([], [], [])
    gap_ms = max(LEAST_GAP_MS, GAP_BUCKETS * (window.to_ms - window.from_ms) // window.buckets)
    for from_ms, to_ms in pairwise(window.edges):
        points = list(_points(samples, from_ms, to_ms, gap_ms))
        found.lag.append(max(0.0, points[-1].latest - points[-1].committed) if points else None)
        reads = writes = None
        if points and points[0].partitions == points[-1].partitions:
            first, last = points[0], points[-1]
            reads = _rate(last.committed - first.committed, last.at_ms - first.at_ms)
            writes = _rate(last.latest - first.latest, last.at_ms - first.at_ms)
        found.reads.append(reads)
        found.writes.append(writes)
    return found


def _rate(offsets: float, elapsed_ms: int) -> float | None:
    """A step back is a reset, and no reading."""
    return offsets * 1000 / elapsed_ms if elapsed_ms > 0 and offsets >= 0 else None


def _points(samples: Sequence[Sample], from_ms: int, to_ms: int, gap_ms: int) -> Iterator[_Point]:
    """What is known of one bucket: its edges, and the samples between them."""
    first = bisect_left(samples, from_ms, key=lambda sample: sample.at_ms)
    end = bisect_left(samples, to_ms, key=lambda sample: sample.at_ms)
    if opening := _between(samples, first, from_ms, gap_ms):
        yield opening
    yield from (_Point(*sample) for sample in samples[first:end])
    if closing := _between(samples, end, to_ms, gap_ms):
        yield closing


def _between(samples: Sequence[Sample], index: int, at_ms: int, gap_ms: int) -> _Point | None:
    """On the line from the sample before `index` to the one at it."""
    if index < len(samples) and samples[index].at_ms == at_ms:
        return _Point(*samples[index])
    if not 0 < index < len(samples):
        return None
    before, after = samples[index - 1], samples[index]
    is_gap = after.at_ms - before.at_ms > gap_ms and before[1:] != after[1:]
    if is_gap or before.partitions != after.partitions:
        return None
    share = (at_ms - before.at_ms) / (after.at_ms - before.at_ms)
    return _Point(
        at_ms,
        before.partitions,
        before.latest + share * (after.latest - before.latest),
        before.committed + share * (after.committed - before.committed),
    )


def filled_in(
    seen: Mapping[Series, Sequence[Sample]],
    inferred: Mapping[Series, Sequence[Sample]],
    gap_ms: int,
) -> dict[Series, Sequence[Sample]]:
    """What was seen, and what was inferred wherever no look came near."""
    joined: dict[Series, Sequence[Sample]] = {}
    for key, own in seen.items():
        near = {each.at_ms // gap_ms + step for each in own for step in (-1, 0, 1)}
        others = [each for each in inferred.get(key, ()) if each.at_ms // gap_ms not in near]
        joined[key] = sorted([*own, *others])
    return joined
