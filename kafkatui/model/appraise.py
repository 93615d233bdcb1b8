"""Works out a partition's fates and its groups' outlooks from what was last read of it."""

from collections.abc import Mapping

from kafkatui.model.config import Retention
from kafkatui.model.forecast import Certainty, check, forecast
from kafkatui.model.groups import Group
from kafkatui.model.outlook import Evidence, Outlook, Status, assess
from kafkatui.model.segments import Log
from kafkatui.model.snapshot import PartitionView, Reading
from kafkatui.model.topology import Range

FRESH_LOG_MS = 10_000
KEEP_LOG_MS = 90_000
UNSEEN = Outlook(Status.UNKNOWN, Certainty.UNKNOWN)


def appraise(
    view: PartitionView,
    retention: Retention | None,
    groups: Mapping[str, Group],
    now_ms: int,
    horizon_ms: int,
) -> PartitionView:
    broker_now = now_ms + view.schedule.skew_ms
    if view.log and now_ms - view.log_at_ms > KEEP_LOG_MS:
        view = view._replace(log=None, fates=())
    if view.log and view.range and retention:
        at = listed_range(view, view.log, view.range, retention)
        # As of when the segments were last seen to be there: a check since may have taken them.
        unmoved = at.earliest >= view.range.earliest
        seen = max(view.log_at_ms, (view.at_ms or 0) * unmoved) + view.schedule.skew_ms
        fates = forecast(view.log.live, retention, at, view.schedule, seen, view.bytes_per_s)
        view = view._replace(fates=fates)
    elif view.fates:
        view = view._replace(fates=())
    if not view.readings:
        return view
    log = view.leader_log if retention and not retention.tiered else None
    known = (broker_now, horizon_ms, retention, view.writes, view.schedule.skew_ms, view.bound)
    diskless = Evidence(*known, view.size)
    with_disk = Evidence(*known, view.size, log.live, view.fates) if log else diskless

    def outlook(reading: Reading) -> Outlook:
        position = reading.position
        if position is None:
            return UNSEEN._replace(note=reading.problem.message if reading.problem else "")
        # An old listing still holds for closed segments, but not for what was written since.
        outrun = log and reading.committed >= log.live[-1].base_offset
        group = groups.get(reading.group)
        found = assess(
            position,
            diskless if outrun and now_ms - view.log_at_ms > FRESH_LOG_MS else with_disk,
            live=group is not None and group.live,
            commits=reading.pace,
            unread=reading.unread,
            skip=reading.skip,
        )
        if reading.problem and found.status is not Status.LOST:
            return UNSEEN._replace(note=reading.problem.message)
        return found

    readings = {name: each._replace(outlook=outlook(each)) for name, each in view.readings.items()}
    return view._replace(readings=readings)


def listed_range(view: PartitionView, log: Log, at: Range, retention: Retention | None) -> Range:
    """The offsets that go with a listing: a deletion that it missed must not pass for a trim."""
    first = log.live[0].base_offset
    earliest = at.earliest if view.listed_earliest is None else view.listed_earliest
    # The listing can be ahead of the last offsets read; the watermark follows in a moment.
    latest = max(at.latest, log.live[-1].base_offset)
    if earliest > first and retention:
        # A check raises the log start a moment before it renames the files.
        now = view.log_at_ms + view.schedule.skew_ms
        due = len(check(log.live, retention, Range(first, latest), now))
        if any(segment.next_offset == earliest for segment in log.live[:due]):
            earliest = first
    return Range(earliest, latest)


def exposed(view: PartitionView, retention: Retention | None, reading: Reading) -> bool:
    """Whether the cheap facts leave a loss possible, so that a closer look is worth its cost."""
    position = reading.position
    if position is None or retention is None or not position.readable:
        return False
    if retention.bytes is not None and (view.size is None or 2 * view.size >= retention.bytes):
        return True
    return retention.ms is not None and (view.bound is None or reading.committed < view.bound)
