"""What retention deletes, and when. Mirrors `UnifiedLog.deleteOldSegments`."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from kafkatui.model.config import Retention
from kafkatui.model.schedule import Schedule
from kafkatui.model.segments import Segment, SegmentState, Sized, Stamp, exact_count
from kafkatui.model.topology import Range

CALENDAR_END_MS = 253_402_300_800_000


class Reason(StrEnum):
    TIME = "time"
    SIZE = "size"
    LOG_START = "log_start"


class Certainty(StrEnum):
    EXACT = "exact"
    ESTIMATE = "estimate"
    BOUND = "bound"
    UNKNOWN = "unknown"


_MOST_CERTAIN_FIRST = tuple(Certainty)


def least_certain(*certainties: Certainty) -> Certainty:
    return max(certainties, key=_MOST_CERTAIN_FIRST.index, default=Certainty.EXACT)


class Fate(NamedTuple):
    """What becomes of one live segment. Times are by the broker's clock.

    With no reason, nothing will delete it. With a reason and no dates, that limit will delete it,
    but we cannot say when.
    """

    reason: Reason | None
    certainty: Certainty
    eligible_ms: int | None = None
    from_ms: int | None = None
    by_ms: int | None = None
    held_by: int | None = None
    """Base offset of an older segment whose newer timestamp sets this one's date."""
    projected: bool = False
    """The date comes from the write rate, not from what is stored."""

    def due(self, now_ms: int) -> bool:
        return self.eligible_ms is not None and self.eligible_ms <= now_ms


KEPT = Fate(None, Certainty.EXACT)


def check(live: Sequence[Segment], retention: Retention, at: Range, now_ms: int) -> list[Reason]:
    """Why each of the oldest segments would go if the broker checked at `now_ms`.

    The three passes each walk oldest first and stop at the first segment that stays. Remote
    retention comes to the same result, over the remote and local segments together.
    """
    limit = _deletable(live, at)
    reasons: list[Reason] = []
    for segment in live[:limit]:
        if segment.next_offset is None or segment.next_offset > at.earliest:
            break
        reasons.append(Reason.LOG_START)
    if retention.bytes is not None:
        size = sum(segment.size for segment in live[len(reasons) :])
        for segment in live[len(reasons) : limit]:
            size -= segment.size
            if size < retention.bytes:
                break
            reasons.append(Reason.SIZE)
    if retention.ms is not None:
        for segment in live[len(reasons) : limit]:
            if segment.largest_ms is None or now_ms - segment.largest_ms <= retention.ms:
                break
            reasons.append(Reason.TIME)
    return reasons


def earliest_after(live: Sequence[Segment], deleted: int, at: Range) -> int:
    """The log start offset once the first `deleted` segments are gone."""
    return max(at.earliest, live[deleted - 1].end(at.latest)) if deleted else at.earliest


def _deletable(live: Sequence[Segment], at: Range) -> int:
    """How many segments lie wholly below the high watermark. An empty last one never goes.

    Nothing can be said from an unprobed stretch on.
    """
    count = len(live) - (1 if live and live[-1].empty else 0)
    unprobed = (i for i, each in enumerate(live) if each.state is SegmentState.UNPROBED)
    count = min(count, next(unprobed, count))
    while count and live[count - 1].end(at.latest) > at.latest:
        count -= 1
    return count


def forecast(
    live: Sequence[Segment],
    retention: Retention,
    at: Range,
    schedule: Schedule,
    now_ms: int,
    bytes_per_s: float | None = None,
) -> tuple[Fate, ...]:
    """A fate for each live segment. `now_ms` is by the broker's clock."""
    stalled = retention.compacts and not schedule.cleaner_enabled
    schedule = schedule.for_topic(retention)
    due = check(live, retention, at, now_ms)
    inexact = schedule.assumed or bool(schedule.skew_ms) or retention.tiered or retention.compacts
    later_bytes = sum(segment.size for segment in live)
    clock = _TimePass(retention.ms)
    fates = []
    for index, segment in enumerate(live):
        later_bytes -= segment.size
        if stalled or (segment.next_offset is None and segment.empty):
            fate = KEPT
        elif index < len(due) and due[index] is not Reason.TIME:
            # An earlier pass deletes it, so its timestamp holds back no later segment.
            fate = Fate(due[index], Certainty.EXACT, now_ms)
        else:
            # The active segment fills up before anything can be written after it.
            room = _room(live[-1], retention, bytes_per_s) if segment.next_offset is None else 0
            by_size = _size_fate(later_bytes - room, retention, now_ms, bytes_per_s)
            fate = _sooner(clock.fate(segment), by_size, now_ms, bytes_per_s is not None)
            if segment.state is SegmentState.UNPROBED and fate.reason:
                fate = Fate(fate.reason, Certainty.UNKNOWN)
        if fate.eligible_ms is not None:
            start, by = schedule.window(fate.eligible_ms, now_ms)
            certainty = fate.certainty
            if inexact and certainty is Certainty.EXACT:
                certainty = Certainty.ESTIMATE
            fate = fate._replace(from_ms=start, by_ms=by, certainty=certainty)
        fates.append(fate)
    sure = known_count(live, retention)
    return (*fates[:sure], *map(at_best_estimated, fates[sure:]))


def known_count(live: Sequence[Segment], retention: Retention) -> int:
    """How many of the oldest segments are known well enough for an exact fate."""
    return 0 if rests_on_estimated_sizes(live, retention) else exact_count(live)


def rests_on_estimated_sizes(live: Sequence[Segment], retention: Retention) -> bool:
    """A segment goes by the size of those after it, so the oldest one's own does not matter."""
    return retention.bytes is not None and any(each.sized is not Sized.EXACT for each in live[1:])


def at_best_estimated(fate: Fate) -> Fate:
    """A bound on the date of a segment that may hide another is no bound either."""
    if fate.certainty in (Certainty.EXACT, Certainty.BOUND):
        return fate._replace(certainty=Certainty.ESTIMATE)
    return fate


class _TimePass:
    """Walks segments oldest first. Each waits for the newest timestamp in it or before it."""

    def __init__(self, limit_ms: int | None) -> None:
        self._limit_ms = limit_ms
        self._newest: Segment | None = None
        self._newest_ms = -1
        self._certainty = Certainty.EXACT

    def fate(self, segment: Segment) -> Fate:
        if self._limit_ms is None:
            return KEPT
        if segment.largest_ms is None or self._certainty is Certainty.UNKNOWN:
            self._certainty = Certainty.UNKNOWN
            return Fate(Reason.TIME, Certainty.UNKNOWN)
        if segment.largest_ms >= self._newest_ms:
            self._newest, self._newest_ms = segment, segment.largest_ms
        eligible = self._newest_ms + self._limit_ms + 1
        still_written = segment.next_offset is None
        if segment.stamp is not Stamp.RECORDS or eligible >= CALENDAR_END_MS or still_written:
            self._certainty = Certainty.ESTIMATE
        holder = self._newest.base_offset if self._newest and self._newest is not segment else None
        return Fate(Reason.TIME, self._certainty, eligible, held_by=holder)


def _room(active: Segment, retention: Retention, rate: float | None) -> int:
    rolls_at = min(retention.segment_bytes, (rate or 0) * retention.segment_ms / 1000)
    return max(0, int(rolls_at) - active.size)


def _size_fate(later_bytes: int, retention: Retention, now_ms: int, rate: float | None) -> Fate:
    """A segment goes once the segments after it hold `retention.bytes` by themselves."""
    if retention.bytes is None:
        return KEPT
    if not rate:
        return Fate(Reason.SIZE, Certainty.UNKNOWN)
    missing = max(0, retention.bytes - later_bytes)
    wait_ms = missing / rate * 1000
    return Fate(Reason.SIZE, Certainty.ESTIMATE, now_ms + int(wait_ms) + 1, projected=True)


def _sooner(by_time: Fate, by_size: Fate, now_ms: int, rate_known: bool) -> Fate:
    if by_size.reason is None or by_time.due(now_ms):
        return by_time
    if by_time.eligible_ms is None:
        return by_time if by_time.reason else by_size
    if by_size.eligible_ms is not None and by_size.eligible_ms < by_time.eligible_ms:
        return by_size
    # A burst of writes could still bring the size limit first.
    doubt = Certainty.ESTIMATE if rate_known else Certainty.BOUND
    return by_time._replace(certainty=least_certain(by_time.certainty, doubt))
