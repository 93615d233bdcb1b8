"""Whether a group will lose records on one partition, and how soon."""

from bisect import bisect_right
from collections.abc import Sequence
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from kafkatui.model.config import Retention
from kafkatui.model.forecast import Certainty, Fate, Reason, least_certain, rests_on_estimated_sizes
from kafkatui.model.groups import Position
from kafkatui.model.habit import COMMIT_INTERVAL_MS, Habit
from kafkatui.model.pace import Pace
from kafkatui.model.segments import FoundBy, Segment, Stamp

PATIENCE_MS = 120_000
"""A live group whose next record is younger than this is between commits, not behind."""
LEAST_PATIENCE_MS = 8_000
"""One commit interval, and the time until we see the commit."""


class Status(StrEnum):
    """Best first."""

    SAFE = "safe"
    UNKNOWN = "unknown"
    AT_RISK = "at_risk"
    SKIPPED = "skipped"
    LOST = "lost"


SEVERITY = {status: rank for rank, status in enumerate(Status)}


class Trend(StrEnum):
    CAUGHT_UP = "caught_up"
    KEEPING_UP = "keeping_up"
    CATCHING_UP = "catching_up"
    FALLING_BACK = "falling_back"
    STUCK = "stuck"
    STOPPED = "stopped"
    MEASURING = "measuring"


class Caveat(Enum):
    """Why an outlook is unknown, or at risk without a deletion in sight."""

    PACE_UNMEASURED = auto()
    WRITES_UNMEASURED = auto()
    BEYOND_END = auto()
    COMMIT_EXPIRES = auto()
    """The broker is about to drop the commit, while records wait behind it."""
    NO_COMMIT_WHILE_RUNNING = auto()
    """Records are about to go, and a member may have read them without committing."""
    MAY_BE_UNFINISHED = auto()
    """Records are about to go that a share group, which stands still, may not have finished."""
    RETENTION_UNKNOWN = auto()
    TIMESTAMPS_UNREADABLE = auto()
    TIME_QUERY_FAILED = auto()
    NEXT_RECORD_UNREADABLE = auto()
    SIZE_UNKNOWN = auto()
    LOG_START_MOVED = auto()
    """The files show a deletion that the offsets and commits, read before it, do not."""
    NOT_READ = auto()
    """The reading has a problem, which says why."""


class Skip(NamedTuple):
    """A group that was out of range and turned up at the end: the offsets it passed over."""

    start: int
    end: int
    lost: int


class Outlook(NamedTuple):
    status: Status
    certainty: Certainty = Certainty.EXACT
    trend: Trend | None = None
    offsets: int | None = None
    """How many were lost, were skipped, or go first."""
    at_ms: int | None = None
    """The earliest moment of the loss, by the viewer's clock."""
    reason: Reason | None = None
    behind_ms: int | None = None
    caveat: Caveat | None = None

    @classmethod
    def unknown(cls, caveat: Caveat | None = None) -> "Outlook":
        """Without a caveat, the partition has not been judged yet."""
        return cls(Status.UNKNOWN, Certainty.UNKNOWN, caveat=caveat)

    @property
    def in_trouble(self) -> bool:
        return SEVERITY[self.status] >= SEVERITY[Status.AT_RISK]

    @property
    def awaits_rate(self) -> bool:
        return self.caveat in (Caveat.PACE_UNMEASURED, Caveat.WRITES_UNMEASURED)


class Evidence(NamedTuple):
    """What is known of a partition. Times are by the broker's clock."""

    now_ms: int
    horizon_ms: int
    retention: Retention | None
    writes: Pace
    skew_ms: int = 0
    bound: int | None = None
    """Time retention cannot move the log start past this offset within the horizon."""
    size: int | None = None
    segments: Sequence[Segment] = ()
    """The leader's, in both tiers."""
    fates: Sequence[Fate] = ()


class Unread(NamedTuple):
    """What a fetch at a commit found."""

    offset: int
    """The first real record from there on. If `found` is false, only markers lie below this."""
    timestamp_ms: int | None = None
    found: bool = True
    after_gap: bool = False
    """That record was deleted already, and the timestamp is of the first that is left."""


def assess(
    position: Position,
    evidence: Evidence,
    *,
    live: bool,
    commits: Pace,
    unread: Unread | None = None,
    skip: Skip | None = None,
    habit: Habit | None = None,
) -> Outlook:
    position = position.past(unread.offset) if unread else position
    behind = _behind(position, evidence, unread)
    trend = _trend(position, evidence, live, commits, behind, habit)
    if position.lost:
        verdict = Outlook(Status.LOST, offsets=position.lost)
    elif skip is not None:
        verdict = Outlook(Status.SKIPPED, Certainty.ESTIMATE, offsets=skip.end - skip.start)
    elif position.lag < 0:
        verdict = Outlook(Status.AT_RISK, caveat=Caveat.BEYOND_END)
    else:
        verdict = _foresee(position, evidence, trend, commits.stepwise_per_second or 0.0, behind)
        time_limit = evidence.retention is not None and evidence.retention.ms is not None
        timed = time_limit and position.readable > 0
        if evidence.skew_ms and timed and verdict.status is not Status.UNKNOWN:
            verdict = verdict._replace(certainty=Certainty.ESTIMATE)
    if verdict.at_ms is not None and evidence.skew_ms:
        verdict = verdict._replace(at_ms=verdict.at_ms - evidence.skew_ms)
    return verdict._replace(trend=None if position.lag < 0 else trend, behind_ms=behind)


def is_near_end(committed: int, before: Position) -> bool:
    """A slow reader has fallen back again by the time of its first commit after a jump."""
    return committed >= before.range.latest - before.readable // 4


def detect_skip(before: Position, now: Position, known: Skip | None) -> Skip | None:
    """A skip is remembered until the group goes back or the skipped offsets are deleted."""
    if before.lost and before.readable and is_near_end(now.committed, before):
        known = Skip(before.range.earliest, now.committed, before.lost)
    if known is None or now.committed < known.end or now.range.earliest >= known.end:
        return None
    return known


def _behind(position: Position, evidence: Evidence, unread: Unread | None) -> int | None:
    if not position.readable:
        return None if position.lost else 0
    if unread is None or unread.timestamp_ms is None:
        return None
    return max(0, evidence.now_ms - unread.timestamp_ms)


def _trend(
    position: Position,
    evidence: Evidence,
    live: bool,
    commits: Pace,
    behind: int | None,
    habit: Habit | None,
) -> Trend:
    reads, writes = commits.stepwise_per_second, evidence.writes.per_second or 0.0
    if position.lag <= 0:
        return Trend.CAUGHT_UP
    rhythm_ms = habit.rhythm_ms if habit and habit.in_rhythm else None
    # A consumer that uses assign() has no members, yet its commit moves.
    just_moved = commits.moved_ms is not None and commits.still_ms() < 3 * COMMIT_INTERVAL_MS
    if not live and not just_moved and rhythm_ms is None:
        return Trend.STOPPED
    patience = _patience(position, evidence, rhythm_ms or 0)
    if behind is None and writes:
        behind = int(position.lag / writes * 1000)
    if behind is not None and behind <= patience and not position.lost:
        return Trend.KEEPING_UP
    if rhythm_ms is None and _has_stood_too_long(commits, habit, patience):
        return Trend.STUCK
    if not reads or commits.observed_ms < COMMIT_INTERVAL_MS:
        return Trend.MEASURING
    return Trend.CATCHING_UP if reads >= writes else Trend.FALLING_BACK


def _has_stood_too_long(commits: Pace, habit: Habit | None, patience_ms: int) -> bool:
    still_ms, has_moved = commits.still_ms(), commits.moved_ms is not None
    if habit:
        still_ms, has_moved = habit.waited_ms, has_moved or habit.moved
        if habit.live_ms is not None and habit.seen_ms - habit.live_ms < habit.longest_pause_ms:
            return False  # It may have only just started, and its first commit is not due.
    return still_ms >= max(patience_ms if has_moved else 0, COMMIT_INTERVAL_MS)


def _patience(position: Position, evidence: Evidence, rhythm_ms: int) -> int:
    """How far behind still counts as keeping up: well short of how long a record is kept."""
    retention, writes = evidence.retention, evidence.writes.per_second
    kept = 3 * PATIENCE_MS
    if retention and retention.ms is not None:
        kept = min(kept, retention.ms)
    if retention and retention.bytes is not None and writes and evidence.size:
        offsets = retention.bytes * position.range.span / evidence.size
        kept = min(kept, max(LEAST_PATIENCE_MS, int(offsets / writes * 1000)))
    patience = max(kept // 3, min(kept, LEAST_PATIENCE_MS))
    # A commit trails the reading by up to one pause.
    return patience + rhythm_ms if kept == 3 * PATIENCE_MS else min(patience + rhythm_ms, kept)


def _foresee(
    position: Position, evidence: Evidence, trend: Trend, reads: float, behind: int | None
) -> Outlook:
    retention = evidence.retention
    if not position.readable:
        return Outlook(Status.SAFE)
    if retention is None:
        return Outlook.unknown(Caveat.RETENTION_UNKNOWN)
    if retention.unlimited:
        return Outlook(Status.SAFE)
    if trend in (Trend.STOPPED, Trend.STUCK, Trend.MEASURING):
        reads = 0.0
    elif trend is Trend.KEEPING_UP:
        # Over a short window the commit interval makes any measured rate lumpy.
        reads = max(reads, evidence.writes.per_second or 0.0, position.lag / PATIENCE_MS * 1000)
    by_segments = _by_segments(position, evidence, trend, reads) if evidence.fates else None
    if by_segments:
        verdicts = [by_segments]
        if rests_on_estimated_sizes(evidence.segments, retention):
            # Estimated sizes must not clear a group that the partition's size puts at risk.
            verdicts += [_by_size(position, _without_segments(evidence), trend, reads)]
        if trend is Trend.FALLING_BACK and verdicts[0].status is Status.SAFE:
            # The segments that will overtake it may not have been written yet.
            verdicts += [_by_age(position, evidence, trend, reads, behind)]
            verdicts += [_by_size(position, evidence, trend, reads)]
        elif evidence.writes.per_second is None and verdicts[0].status is Status.SAFE:
            # Without a write rate the fates know nothing of when the size limit is reached.
            verdicts += [_by_size(position, evidence, trend, reads)]
    else:
        bare = _without_segments(evidence)
        verdicts = [
            _by_age(position, bare, trend, reads, behind),
            _by_size(position, bare, trend, reads),
        ]
    if len(verdicts) == 1 and verdicts[0].status is Status.SAFE:
        return verdicts[0]
    worst = max(verdicts, key=lambda verdict: (SEVERITY[verdict.status], -(verdict.at_ms or 0)))
    if worst.status is Status.SAFE:
        # Report the weaker certainty: one estimate makes the verdict an estimate.
        doubts = [each.certainty for each in verdicts]
        guessed = Certainty.ESTIMATE in doubts
        return worst._replace(certainty=Certainty.ESTIMATE if guessed else least_certain(*doubts))
    if trend is Trend.MEASURING:
        return Outlook.unknown(Caveat.PACE_UNMEASURED)
    return worst


def _without_segments(evidence: Evidence) -> Evidence:
    return evidence._replace(segments=(), fates=()) if evidence.fates else evidence


def _by_segments(
    position: Position, evidence: Evidence, trend: Trend, reads: float
) -> Outlook | None:
    """Race the group against each deletion. The first that it does not outrun is the loss.

    None if the race reaches a segment that a probe could not pin down: it may go sooner.
    """
    now, (committed, at) = evidence.now_ms, position
    first = bisect_right(evidence.segments, committed, key=lambda segment: segment.base_offset)
    start = max(0, first - 1)
    certainty = Certainty.ESTIMATE if reads else Certainty.EXACT
    sized = evidence.retention is not None and evidence.retention.bytes is not None
    for index in range(start, len(evidence.fates)):
        segment, fate = evidence.segments[index], evidence.fates[index]
        undated = segment.largest_ms is None and not segment.empty
        if not segment.exact or (undated and segment.found_by is not FoundBy.FILES):
            return None
        if fate.reason is None:
            break
        if (sized and not fate.due(now)) or segment.stamp is not Stamp.RECORDS:
            certainty = Certainty.ESTIMATE
        if fate.from_ms is None:
            if fate.reason is Reason.TIME:
                all_files = evidence.segments[0].found_by is FoundBy.FILES
                return Outlook.unknown(Caveat.TIMESTAMPS_UNREADABLE) if all_files else None
            if evidence.writes.per_second != 0 and trend is not Trend.KEEPING_UP:
                return _by_size(position, evidence, trend, reads)
            break
        if fate.from_ms > now + evidence.horizon_ms:
            break
        if trend is Trend.KEEPING_UP and fate.reason is Reason.TIME:
            break
        reached = committed + int(reads * max(0, fate.from_ms - now) / 1000)
        if (missed := segment.end(at.latest) - reached) > 0:
            certainty = certainty if fate.certainty is Certainty.EXACT else Certainty.ESTIMATE
            return Outlook(Status.AT_RISK, certainty, None, missed, fate.from_ms, fate.reason)
    return Outlook(Status.SAFE, certainty)


def _by_age(
    position: Position, evidence: Evidence, trend: Trend, reads: float, behind: int | None
) -> Outlook:
    """Without segments: no record goes before it is `retention.ms` old."""
    limit = evidence.retention.ms if evidence.retention else None
    if limit is None:
        return Outlook(Status.SAFE)
    if trend is Trend.KEEPING_UP:
        return Outlook(Status.SAFE, Certainty.ESTIMATE)
    if evidence.bound is None:
        return Outlook.unknown(Caveat.TIME_QUERY_FAILED)
    exposed = evidence.bound - position.committed
    if exposed <= 0:
        return Outlook(Status.SAFE, Certainty.BOUND)
    writes = evidence.writes.per_second or 0.0
    if behind is None:
        if not reads:
            return Outlook(Status.AT_RISK, Certainty.BOUND, offsets=exposed, reason=Reason.TIME)
        if not writes:
            return Outlook.unknown(Caveat.NEXT_RECORD_UNREADABLE)
        behind = int(position.lag / writes * 1000)
    wait = float(max(0, limit - behind))
    if wait > evidence.horizon_ms and not reads:
        return Outlook(Status.SAFE, Certainty.BOUND)
    if reads and wait:
        # Seconds of log that the group gets through in a second.
        speed = reads / (writes or position.lag / max(behind, 1) * 1000)
        if speed >= 1:
            return Outlook(Status.SAFE, Certainty.ESTIMATE)
        wait /= 1 - speed
        done_first = reads > writes and position.lag / (reads - writes) * 1000 < wait
        if done_first or wait > evidence.horizon_ms:
            return Outlook(Status.SAFE, Certainty.ESTIMATE)
    certainty, offsets = (Certainty.ESTIMATE, None) if reads else (Certainty.BOUND, exposed)
    at_ms = evidence.now_ms + int(wait)
    return Outlook(Status.AT_RISK, certainty, None, offsets, at_ms, Reason.TIME)


def _by_size(position: Position, evidence: Evidence, trend: Trend, reads: float) -> Outlook:
    """Without segments: a record stays while less than `retention.bytes` lies after it."""
    retention = evidence.retention
    if retention is None or retention.bytes is None:
        return Outlook(Status.SAFE)
    if evidence.size is None:
        return Outlook.unknown(Caveat.SIZE_UNKNOWN)
    per_offset = evidence.size / max(position.range.span, 1)
    room = retention.bytes - position.readable * per_offset
    writes = evidence.writes.per_second
    if room <= 0 and not evidence.fates:
        wait = 0.0
    elif writes is None:
        # Also for a group that seems to keep up: only the write rate can tell whether it does.
        return Outlook.unknown(Caveat.WRITES_UNMEASURED)
    elif trend is Trend.KEEPING_UP or writes <= reads or not per_offset:
        return Outlook(Status.SAFE, Certainty.ESTIMATE)
    else:
        wait = max(0.0, room) / ((writes - reads) * per_offset) * 1000
    if wait > evidence.horizon_ms:
        return Outlook(Status.SAFE, Certainty.ESTIMATE)
    at_ms = evidence.now_ms + int(wait)
    return Outlook(Status.AT_RISK, Certainty.ESTIMATE, at_ms=at_ms, reason=Reason.SIZE)
