"""Works out a partition's fates and its groups' outlooks from what was last read of it."""

from collections.abc import Mapping

from kafkatui.model import tiered
from kafkatui.model.config import Retention
from kafkatui.model.forecast import Certainty, check, forecast
from kafkatui.model.groups import Group, Position
from kafkatui.model.habit import expiry_ms
from kafkatui.model.headroom import UNKNOWN_HEADROOM, headroom
from kafkatui.model.outlook import Caveat, Evidence, Outlook, Status, Trend, assess
from kafkatui.model.pace import Pace
from kafkatui.model.segments import Log
from kafkatui.model.snapshot import PartitionView, Reading, Readings, TopicView
from kafkatui.model.topology import Range

FRESH_LOG_MS = 10_000
KEEP_LOG_MS = 90_000
SHARP_PHASE_MS, ROUGHEST_PHASE_MS = 300, 3_000
FEW_READINGS = 2
"""For so few, keeping what follows from them costs more memory than it saves time."""
UNSEEN = Outlook.unknown()


def appraise(
    view: PartitionView,
    retention: Retention | None,
    groups: Mapping[str, Group],
    now_ms: int,
    horizon_ms: int,
    commits_kept_ms: int | None = None,
    *,
    skims: bool = False,
) -> PartitionView:
    if view.log and now_ms - view.log_at_ms > KEEP_LOG_MS:
        view = view._replace(log=None)
    if view.log or view.fates:
        view = _with_fates(view, retention)
    if not view.readings:
        return view
    skew_ms = view.schedule.skew_ms
    size = size_under(view, retention)
    if skims and _is_plainly_safe(view, retention):
        expiries = (_expiry_ms(each, groups, commits_kept_ms) for each in view.readings.values())
        if all(at_ms is None or at_ms > now_ms + horizon_ms for at_ms in expiries):
            return view
    without_files = Evidence(
        now_ms + skew_ms, horizon_ms, retention, view.writes, skew_ms, view.bound, size
    )
    log = view.leader_log if retention else None
    with_files = without_files
    if log:
        with_files = without_files._replace(segments=log.live, fates=view.fates)
    log_is_old = now_ms - view.log_at_ms > FRESH_LOG_MS
    log_is_newer = view.at_ms is not None and view.log_at_ms > view.at_ms

    def outlook(
        reading: Reading, position: Position, evidence: Evidence, group: Group | None
    ) -> Outlook:
        live = group is not None and group.live and not group.has_left(view.tp.topic)
        # A group that had members and has none now has stopped, whatever its rhythm was.
        has_stopped = group is not None and bool(group.protocol) and not live
        found = assess(
            position,
            evidence,
            live=live,
            commits=reading.pace,
            unread=reading.unread,
            skip=reading.skip,
            habit=None if has_stopped else reading.habit,
        )
        if found.status is Status.LOST:
            return found
        if reading.problem:
            return Outlook.unknown(Caveat.NOT_READ)
        if log and log_is_newer and position.readable and reading.next_offset < log.first_offset:
            return Outlook.unknown(Caveat.LOG_START_MOVED)
        uncommitted = found.status is Status.AT_RISK and reading.committed is None
        if uncommitted and group and group.has_member_on(view.tp.topic):
            return Outlook.unknown(Caveat.NO_COMMIT_WHILE_RUNNING)
        if reading.share and reading.share.uncertain and found.status is not Status.UNKNOWN:
            return _of_uncertain_share(
                found, position._replace(committed=reading.share.resume), evidence
            )
        return found

    def judged(reading: Reading) -> Reading:
        position, group = reading.position, groups.get(reading.group)
        if position is None:
            unknown = Outlook.unknown(Caveat.NOT_READ) if reading.problem else UNSEEN
            return reading._replace(outlook=unknown, headroom=UNKNOWN_HEADROOM)
        evidence = with_files
        # An old listing still holds for closed segments, but not for what was written since.
        if log and log_is_old and reading.first_unread >= log.live[-1].base_offset:
            evidence = without_files
        found, left = outlook(reading, position, evidence, group), UNKNOWN_HEADROOM
        if found.trend is not None and found.caveat is not Caveat.MAY_BE_UNFINISHED:
            left = headroom(position, evidence, reading.unread, found.trend)
        expires_ms = _expiry_ms(reading, groups, commits_kept_ms)
        if (
            group
            and not group.live
            and expires_ms is not None
            and expires_ms <= now_ms + horizon_ms
        ):
            found = _with_expiry(found, position, expires_ms)
        return reading._replace(
            outlook=found, headroom=left, writes_per_s=writes_per_s, expires_ms=expires_ms
        )

    writes_per_s = view.writes.per_second
    readings = {name: judged(each) for name, each in view.readings.items()}
    return view._replace(readings=Readings(readings) if len(readings) > FEW_READINGS else readings)


def _is_plainly_safe(view: PartitionView, retention: Retention | None) -> bool:
    """Every commit is in the log, and the cheap facts rule out a loss within the horizon."""
    if retention is None or view.range is None or view.problem:
        return False
    earliest, latest = view.range
    commits = []
    for each in view.readings.values():
        if each.committed is None or each.problem or each.skip or each.share:
            return False
        commits.append(each.committed)
    slowest = Position(min(commits), view.range)
    is_in_log = earliest <= slowest.committed and max(commits) <= latest
    return is_in_log and not is_exposed(slowest, retention, size_under(view, retention), view.bound)


def _expiry_ms(reading: Reading, groups: Mapping[str, Group], kept_ms: int | None) -> int | None:
    group = groups.get(reading.group)
    if reading.habit and group and kept_ms:
        return expiry_ms(reading.habit, group, reading.tp.topic, kept_ms)
    return None


def _with_expiry(found: Outlook, position: Position, expires_ms: int) -> Outlook:
    """Without its commit, a consumer starts where its `auto.offset.reset` says."""
    if found.trend is not Trend.STOPPED or found.in_trouble:
        return found
    return found._replace(
        status=Status.AT_RISK,
        certainty=Certainty.ESTIMATE,
        offsets=position.readable,
        at_ms=expires_ms,
        caveat=Caveat.COMMIT_EXPIRES,
    )


def _of_uncertain_share(found: Outlook, at_worst: Position, evidence: Evidence) -> Outlook:
    """A group that reads on finishes its older records too. One that stands still may not have."""
    stands_still = found.trend in (Trend.STOPPED, Trend.STUCK)
    if found.status is Status.SAFE and stands_still:
        worst = assess(at_worst, evidence, live=False, commits=Pace())
        if worst.status is not Status.SAFE:
            return Outlook.unknown(Caveat.MAY_BE_UNFINISHED)._replace(trend=found.trend)
    return found._replace(certainty=Certainty.ESTIMATE)


def size_under(view: PartitionView, retention: Retention | None) -> int | None:
    """The size that `retention.bytes` is held against."""
    if retention is None or not retention.tiered:
        return view.size
    return view.whole_size if view.tiers else None


def _with_fates(view: PartitionView, retention: Retention | None) -> PartitionView:
    log = view.log
    if log is None or view.range is None or retention is None:
        return view._replace(fates=(), local_fates=())
    at = listed_range(view, log, view.range, retention)
    # Forecast from when the segments were last known to be there: a later check may have run.
    present_ms = view.log_at_ms
    if view.at_ms is not None and at.earliest >= view.range.earliest:
        present_ms = max(present_ms, view.at_ms)
    terms = retention, at, view.schedule, present_ms + view.schedule.skew_ms, view.bytes_per_s
    if not retention.tiered:
        return view._replace(fates=forecast(log.live, *terms), local_fates=())
    local_fates = tiered.local_fates(log, *terms)
    if view.leader_log:
        return view._replace(fates=tiered.record_fates(log, *terms), local_fates=local_fates)
    # A follower only ever deletes its own copy.
    return view._replace(fates=local_fates if log.local == log.live else (), local_fates=())


def listed_range(view: PartitionView, log: Log, at: Range, retention: Retention | None) -> Range:
    """The offsets as they were when the files were listed.

    With newer offsets, a deletion that the listing missed would look like a trim.
    """
    earliest = at.earliest if view.listed_earliest is None else view.listed_earliest
    # The listing can be ahead of the last offsets read; the watermark follows in a moment.
    latest = max(at.latest, log.live[-1].base_offset)
    if earliest > log.first_offset and retention and not retention.tiered:
        # A check raises the log start a moment before it renames the files.
        now = view.log_at_ms + view.schedule.skew_ms
        due = len(check(log.live, retention, Range(log.first_offset, latest), now))
        if any(segment.next_offset == earliest for segment in log.live[:due]):
            earliest = log.first_offset
    return Range(earliest, latest)


def is_exposed(
    position: Position | None, retention: Retention | None, size: int | None, bound: int | None
) -> bool:
    """Whether the cheap facts leave a loss possible, so that a closer look is worth its cost."""
    if position is None or retention is None or not position.readable:
        return False
    if retention.bytes is not None and (size is None or 2 * size >= retention.bytes):
        return True
    return retention.ms is not None and (bound is None or position.first_unread < bound)


def has_exposed_reader(view: PartitionView, retention: Retention | None) -> bool:
    slowest = Readings.of(view.readings).slowest if view.readings else None
    return is_exposed(slowest, retention, size_under(view, retention), view.bound)


def has_reader_behind(view: PartitionView, retention: Retention | None) -> bool:
    if retention is None or retention.unlimited:
        return False
    return bool(view.unread())


def rough_check_ms(view: PartitionView, topic: TopicView, now_ms: int) -> int | None:
    """From when on the next deletion may come, if the phase of its check is known only roughly.

    Times are by the viewer's clock.
    """
    fate, retention = view.next_fate, topic.retention
    if retention is None or fate is None or fate.eligible_ms is None:
        return None
    if (view.files and not retention.tiered) or view.listed_earliest != view.earliest:
        return None
    schedule = view.schedule.for_topic(retention)
    check = schedule.next_check(max(fate.eligible_ms, now_ms + schedule.skew_ms))
    if check is None or not SHARP_PHASE_MS < check.error_ms <= ROUGHEST_PHASE_MS:
        return None
    return check.at_ms - check.error_ms - schedule.skew_ms
