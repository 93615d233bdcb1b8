"""How long a group could stand still on one partition before it loses a record."""

from bisect import bisect_right
from collections.abc import Iterable
from typing import NamedTuple

from kafkatui.model.config import Retention
from kafkatui.model.forecast import CALENDAR_END_MS, Certainty, Reason
from kafkatui.model.groups import Position
from kafkatui.model.outlook import Evidence, Trend, Unread
from kafkatui.model.segments import exact_count


class Headroom(NamedTuple):
    certainty: Certainty
    """A bound says that there is at least this much."""
    until_ms: int | None = None
    """When a retention check may first delete its next record. None is never, or unknown."""
    reason: Reason | None = None
    past_horizon: bool = False
    """All that is known is that it outlasts the horizon, which `until_ms` is the end of."""

    @property
    def known(self) -> bool:
        return self.certainty is not Certainty.UNKNOWN

    def left_ms(self, now_ms: int) -> int | None:
        return None if self.until_ms is None else max(0, self.until_ms - now_ms)


UNKNOWN_HEADROOM = Headroom(Certainty.UNKNOWN)
ENDLESS = Headroom(Certainty.EXACT)
_ENDLESS_WITHOUT_WRITES = Headroom(Certainty.ESTIMATE)


def least(headrooms: Iterable[Headroom]) -> Headroom:
    """Unknown if one of them is, or if there are none."""
    found = None
    for each in headrooms:
        if each.certainty is Certainty.UNKNOWN:
            return each
        if found is None or _is_less(each, found):
            found = each
    return found or UNKNOWN_HEADROOM


def _is_less(one: Headroom, other: Headroom) -> bool:
    if one.until_ms is None:
        return other == ENDLESS
    return other.until_ms is None or one.until_ms < other.until_ms


def headroom(
    position: Position, evidence: Evidence, unread: Unread | None, trend: Trend | None
) -> Headroom:
    """By the viewer's clock."""
    position = position.past(unread.offset) if unread else position
    retention = evidence.retention
    if position.lost:
        return Headroom(Certainty.EXACT, evidence.now_ms - evidence.skew_ms)
    if retention is None or position.lag < 0:
        return UNKNOWN_HEADROOM
    if retention.unlimited:
        return ENDLESS
    found = _by_segments(position, evidence, retention) if evidence.fates else None
    if found is None:
        found = _by_age(position, evidence, retention, unread, trend)
        if retention.bytes is not None:
            found = least((found, _by_size(position, evidence, retention.bytes)))
    if found.until_ms is not None and found.until_ms >= CALENDAR_END_MS:
        return Headroom(found.certainty)
    if found.until_ms is None or not evidence.skew_ms:
        return found
    return found._replace(certainty=Certainty.ESTIMATE, until_ms=found.until_ms - evidence.skew_ms)


def _by_segments(position: Position, evidence: Evidence, retention: Retention) -> Headroom | None:
    """From the fate of the segment that holds its next record, if that has a date."""
    segments = evidence.segments
    index = bisect_right(segments, position.committed, key=lambda each: each.base_offset) - 1
    if not position.readable or not 0 <= index < exact_count(segments[: index + 1]):
        return None
    fate = evidence.fates[index]
    # A fate that is a bound says "no later", and headroom needs "no sooner".
    if fate.eligible_ms is None or fate.certainty not in (Certainty.EXACT, Certainty.ESTIMATE):
        return None
    certainty: Certainty = fate.certainty
    if segments[index].next_offset is None and retention.bytes is None:
        certainty = Certainty.BOUND  # Each write puts the active segment's date off.
    return Headroom(certainty, fate.eligible_ms, fate.reason)


def _by_age(
    position: Position,
    evidence: Evidence,
    retention: Retention,
    unread: Unread | None,
    trend: Trend | None,
) -> Headroom:
    """No record goes before it is `retention.ms` old."""
    limit_ms, now_ms = retention.ms, evidence.now_ms
    if limit_ms is None:
        return ENDLESS
    if not position.readable:
        return Headroom(Certainty.ESTIMATE, now_ms + limit_ms, Reason.TIME)
    if unread and unread.timestamp_ms is not None and unread.timestamp_ms >= 0:
        return Headroom(Certainty.BOUND, unread.timestamp_ms + limit_ms, Reason.TIME)
    if trend is Trend.KEEPING_UP and (writes := evidence.writes.per_second):
        behind_ms = int(position.lag / writes * 1000)
        return Headroom(Certainty.ESTIMATE, now_ms - behind_ms + limit_ms, Reason.TIME)
    if evidence.bound is not None and position.committed >= evidence.bound:
        until_ms = now_ms + evidence.horizon_ms
        return Headroom(Certainty.BOUND, until_ms, Reason.TIME, past_horizon=True)
    return UNKNOWN_HEADROOM


def _by_size(position: Position, evidence: Evidence, limit: int) -> Headroom:
    """A record stays while less than `retention.bytes` lies after it."""
    writes = evidence.writes.per_second
    if evidence.size is None:
        return UNKNOWN_HEADROOM
    per_offset = evidence.size / max(position.range.span, 1)
    room = limit - position.readable * per_offset
    if room <= 0 and position.readable and not evidence.fates:
        return Headroom(Certainty.BOUND, evidence.now_ms, Reason.SIZE)
    if writes is None:
        return UNKNOWN_HEADROOM
    if not writes or not per_offset:
        return _ENDLESS_WITHOUT_WRITES
    wait_ms = int(max(0.0, room) / (writes * per_offset) * 1000)
    return Headroom(Certainty.ESTIMATE, evidence.now_ms + wait_ms, Reason.SIZE)
