"""Turns two looks at a partition into events. A cause that was not seen is left out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby, takewhile

from kafkatui.model.appraise import FRESH_LOG_MS, listed_range
from kafkatui.model.config import Retention
from kafkatui.model.events import Event, Kind
from kafkatui.model.forecast import Fate, Reason, check, least_certain
from kafkatui.model.outlook import Status
from kafkatui.model.segments import Log, Segment
from kafkatui.model.snapshot import PartitionView
from kafkatui.model.topology import Range

OVERDUE_GRACE_MS = 30_000
"""On top of two check intervals. A broker's first check comes 30 s after it starts."""
LEAD_MS = 10_000
"""What goes this soon is announced even if it is not next: checks can outpace our listings."""
Fated = tuple[Segment, Fate]


@dataclass
class Told:
    """What has been said of one partition's log, so that it is said once."""

    earliest: int
    retention: Retention | None = None
    announced_below: int = 0
    announced_active: int | None = None
    """An active segment is announced again once it is closed, and its date is final."""
    eligible_below: int = 0
    due_since: tuple[int, int] | None = None
    """The oldest segment's base offset, and since when it has been seen waiting."""
    overdue: int | None = None


def offset_events(old: PartitionView, new: PartitionView, now_ms: int) -> Iterator[Event]:
    if old.range is None or new.range is None:
        return
    event = partial(Event, at_ms=now_ms, topic=new.tp.topic, partition=new.tp.partition)
    start, end = old.range.earliest, new.range.earliest
    files_tell = new.leader_log and now_ms - new.log_at_ms < FRESH_LOG_MS
    if end > start and not files_tell:
        yield event(Kind.EARLIEST_MOVED, start=start, end=end, lost=_losers(new, start, end))
    for name, reading in new.readings.items():
        before = old.readings.get(name)
        if before is None or before.range is None:
            continue
        if reading.outlook.status is Status.LOST and before.outlook.status is not Status.LOST:
            count = reading.outlook.offsets or 0
            yield event(Kind.OVERTAKEN, start=end - count, end=end, group=name, lost={name: count})
        if (skip := reading.skip) and skip != before.skip:
            yield event(Kind.SKIPPED, start=skip.start, end=skip.end, group=name)


def log_events(
    old: PartitionView, new: PartitionView, retention: Retention | None, told: Told, now_ms: int
) -> Iterator[Event]:
    log, at = new.log, new.range
    if log is None or at is None:
        return
    local_only = new.leader_log is None or bool(retention and retention.tiered)
    event = partial(
        Event, at_ms=now_ms, topic=new.tp.topic, partition=new.tp.partition, local_only=local_only
    )
    first = log.live[0].base_offset
    at = listed_range(new, log, at, retention)
    if old.log and old.log.broker == log.broker:
        if (base := log.live[-1].base_offset) > old.log.live[-1].base_offset:
            yield event(Kind.ROLLED, start=base)
        gone = _gone(old.log, log)
        reasons = _reasons(old, gone, log, retention, at, now_ms + new.schedule.skew_ms)
        for reason, run in groupby(zip(gone, reasons, strict=True), lambda pair: pair[1]):
            segments = [segment for segment, _ in run]
            start, end = segments[0].base_offset, segments[-1].end(first)
            lost = {} if local_only else _losers(new, max(start, told.earliest), end)
            size = sum(segment.size for segment in segments)
            yield event(Kind.DELETED, start=start, end=end, size=size, reason=reason, lost=lost)
        if at.earliest > max(first, told.earliest) and not local_only:
            start = max(first, told.earliest)
            lost = _losers(new, start, at.earliest)
            yield event(Kind.TRIMMED, start=start, end=at.earliest, lost=lost)
        if retention and retention.compacts:
            yield from _compacted(old.log, log, at, event)
        yield from _unlinked(old.log, log, event)
    told.earliest = max(told.earliest, at.earliest, first)
    if retention and new.fates:
        yield from _foreseen(new, log, at, retention, told, now_ms, event)


def _gone(old: Log, new: Log) -> list[Segment]:
    """With their last size and timestamp, where the renamed files are still there to tell."""
    first = new.live[0].base_offset
    gone = {each.base_offset: each for each in old.live if each.base_offset < first}
    replaced = {each.files[0] for each in old.deleted if each.replaced}
    for each in new.deleted:
        if old.live[0].base_offset <= each.base_offset < first and each.files[0] not in replaced:
            gone[each.base_offset] = each
    bases = sorted(gone)
    ends = [*bases[1:], first]
    return [gone[base]._replace(next_offset=end) for base, end in zip(bases, ends, strict=False)]


def _reasons(
    old: PartitionView,
    gone: Sequence[Segment],
    log: Log,
    retention: Retention | None,
    at: Range,
    broker_now: int,
) -> list[Reason | None]:
    if not gone or retention is None or old.log is None:
        return [None] * len(gone)
    foreseen = {
        segment.base_offset: fate.reason
        for segment, fate in zip(old.log.live[:-1], old.fates, strict=False)
        if fate.due(broker_now) and not fate.projected
    }
    # Only a trim leaves the log start inside a segment.
    start = at.earliest if at.earliest > log.live[0].base_offset else gone[0].base_offset
    latest = max(at.latest, log.live[-1].base_offset)
    replayed = check([*gone, *log.live], retention, Range(start, latest), broker_now)
    return [
        foreseen.get(segment.base_offset) or (replayed[index] if index < len(replayed) else None)
        for index, segment in enumerate(gone)
    ]


def _compacted(old: Log, new: Log, at: Range, event: partial[Event]) -> Iterator[Event]:
    sizes = {each.base_offset: each.size for each in new.live}
    first = new.live[0].base_offset
    shrunk = [
        each
        for each in old.live[:-1]
        if each.base_offset >= first and sizes.get(each.base_offset, 0) < each.size
    ]
    # A follower's truncation also shortens a log, but only at its end.
    if shrunk and new.live[-1].base_offset >= old.live[-1].base_offset:
        start, end = shrunk[0].base_offset, shrunk[-1].end(at.latest)
        yield event(Kind.COMPACTED, start=start, end=end)


def _unlinked(old: Log, new: Log, event: partial[Event]) -> Iterator[Event]:
    first = new.live[0].base_offset
    waiting = {each.base_offset for each in new.deleted}
    if unlinked := [e for e in old.deleted if e.base_offset not in waiting and not e.replaced]:
        start, end = unlinked[0].base_offset, unlinked[-1].end(first)
        yield event(Kind.UNLINKED, start=start, end=end, size=sum(e.size for e in unlinked))


def _foreseen(
    view: PartitionView,
    log: Log,
    at: Range,
    retention: Retention,
    told: Told,
    now_ms: int,
    event: partial[Event],
) -> Iterator[Event]:
    broker_now = now_ms + view.schedule.skew_ms
    oldest, fate = log.live[0], view.fates[0]
    start, end = oldest.base_offset, oldest.end(at.latest)
    if told.retention != retention:
        told.retention, told.announced_active = retention, None
        told.announced_below = told.eligible_below = 0
    pairs = list(zip(log.live, view.fates, strict=True))
    due = list(takewhile(lambda pair: pair[1].due(broker_now) and not pair[1].projected, pairs))
    if len(due) < len(pairs):  # A write can have put off an active segment that was eligible.
        told.eligible_below = min(told.eligible_below, log.live[len(due)].base_offset)
    skew = view.schedule.skew_ms
    if fresh := [(s, f) for s, f in due if s.base_offset >= told.eligible_below]:
        told.eligible_below = fresh[-1][0].end(at.latest)
        yield event(
            Kind.ELIGIBLE,
            start=fresh[0][0].base_offset,
            end=told.eligible_below,
            size=sum(segment.size for segment, _ in fresh),
            reason=fresh[0][1].reason,
            fate=_spanning(fresh, skew),
        )
    for run in _coming(pairs[len(due) :], fate.by_ms or 0, broker_now, told):
        span = {"start": run[0][0].base_offset, "end": run[-1][0].end(at.latest)}
        yield event(Kind.ANNOUNCED, **span, reason=run[0][1].reason, fate=_spanning(run, skew))
    if not due or retention.tiered or view.schedule.assumed or view.problem:
        told.due_since = None
    elif told.due_since is None or told.due_since[0] != start:
        told.due_since = start, now_ms
    elif told.overdue != start:
        allowed = 2 * view.schedule.for_topic(retention).check_ms + OVERDUE_GRACE_MS
        if now_ms - told.due_since[1] > allowed:
            told.overdue = start
            yield event(Kind.OVERDUE, start=start, end=end, reason=fate.reason)


def _coming(
    waiting: Sequence[Fated], next_by_ms: int, broker_now: int, told: Told
) -> list[list[Fated]]:
    """What has not been announced and may go with the next deletion, or soon, by check."""
    runs: list[list[Fated]] = []
    for segment, fate in waiting:
        lead = 0 if segment.next_offset is None else broker_now + LEAD_MS
        if fate.from_ms is None or fate.from_ms > max(next_by_ms, lead):
            break
        if segment.base_offset < told.announced_below:
            continue
        if segment.next_offset is not None:
            told.announced_below = segment.next_offset
        elif told.announced_active == segment.base_offset:
            break
        else:
            told.announced_active = segment.base_offset
        head = runs[-1][0][1] if runs else None
        if head is None or head.reason != fate.reason or fate.from_ms > (head.by_ms or 0):
            runs.append([])
        runs[-1].append((segment, fate))
    return runs


def _spanning(run: Sequence[Fated], skew_ms: int) -> Fate:
    """One fate for several segments, by the viewer's clock, as an event's own time is."""
    first, last = run[0][1], run[-1][1]
    eligible, start, by = (
        None if moment is None else moment - skew_ms
        for moment in (first.eligible_ms, first.from_ms, last.by_ms)
    )
    certainty = least_certain(*(fate.certainty for _, fate in run))
    return first._replace(eligible_ms=eligible, from_ms=start, by_ms=by, certainty=certainty)


def _losers(view: PartitionView, start: int, end: int) -> dict[str, int]:
    counts = {
        name: end - max(start, each.committed, each.unread.offset if each.unread else 0)
        for name, each in view.readings.items()
    }
    return {name: count for name, count in counts.items() if count > 0}
