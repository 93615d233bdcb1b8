"""The two fates of a tiered segment: that of its records, and that of its local copy."""

from kafkatui.model.config import Retention
from kafkatui.model.forecast import Fate, at_best_estimated, forecast
from kafkatui.model.schedule import Schedule
from kafkatui.model.segments import Log, Segment, Tier
from kafkatui.model.topology import Range


def local_fates(
    log: Log, retention: Retention, at: Range, schedule: Schedule, now_ms: int, rate: float | None
) -> tuple[Fate, ...]:
    """One for each of `log.local`. Estimates, because a copy also waits to be uploaded."""
    fates = forecast(log.local, retention.on_disk, at, schedule, now_ms, rate)
    return tuple(map(at_best_estimated, fates))


def record_fates(
    log: Log, retention: Retention, at: Range, schedule: Schedule, now_ms: int, rate: float | None
) -> tuple[Fate, ...]:
    """One for each of `log.live`."""
    fates = forecast(log.live, retention, at, schedule, now_ms, rate)
    pairs = zip(log.live, fates, strict=True)
    return tuple(_in_its_tier(*pair, retention, schedule, now_ms) for pair in pairs)


def _in_its_tier(
    segment: Segment, fate: Fate, retention: Retention, schedule: Schedule, now_ms: int
) -> Fate:
    """Remote retention deletes only what has been uploaded."""
    if segment.tier is Tier.REMOTE or fate.eligible_ms is None or fate.by_ms is None:
        return fate
    checked_from, checked_by = schedule.window(fate.eligible_ms, now_ms)
    if not retention.uploads:
        # With copying off, the usual check deletes local segments, and their records with them.
        if segment.tier is Tier.LOCAL:
            return fate._replace(from_ms=checked_from, by_ms=checked_by)
        return fate._replace(from_ms=min(fate.from_ms or checked_from, checked_from))
    if segment.tier is Tier.BOTH:
        return fate
    # The usual check rolls an active segment. One run then uploads it, and a later one deletes it.
    closed_by = checked_by if segment.next_offset is None else now_ms
    _, by_ms = schedule.for_topic(retention).window(closed_by + schedule.remote_ms, now_ms)
    return fate._replace(by_ms=max(fate.by_ms, by_ms))
