"""Turns two looks at a partition into events. A cause that was not seen is left out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from kafkatui.model.appraise import FRESH_LOG_MS
from kafkatui.model.config import Retention
from kafkatui.model.events import Event, Kind
from kafkatui.model.forecast import Reason, check
from kafkatui.model.outlook import Status
from kafkatui.model.segments import Log, Segment
from kafkatui.model.snapshot import PartitionView
from kafkatui.model.topology import Range

OVERDUE_GRACE_MS = 30_000
"""On top of two check intervals. A broker's first check comes 30 s after it starts."""


@dataclass
class Told:
    """What has been said of one partition's log, so that it is said once."""

    earliest: int
    announced: tuple[int, Retention] | None = None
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
            lost = {name: end - reading.committed}
            yield event(Kind.OVERTAKEN, start=reading.committed, end=end, group=name, lost=lost)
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
    if (new.at_ms or 0) > new.log_at_ms:
        # Offsets newer than the listing may reflect a deletion that it missed, not a trim.
        at = at._replace(earliest=min(at.earliest, max(first, told.earliest)))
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
        yield from _rewritten(old.log, log, at, event)
    told.earliest = max(told.earliest, at.earliest, first)
    if retention and new.fates:
        yield from _foreseen(new, log, at, retention, told, now_ms, event)


def _gone(old: Log, new: Log) -> list[Segment]:
    """With their last size and timestamp, where the renamed files are still there to tell."""
    first = new.live[0].base_offset
    gone = {each.base_offset: each for each in old.live if each.base_offset < first}
    for each in new.deleted:
        if not each.replaced and each.base_offset >= old.live[0].base_offset:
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


def _rewritten(old: Log, new: Log, at: Range, event: partial[Event]) -> Iterator[Event]:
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
    due = [(s, f) for s, f in zip(log.live, view.fates, strict=True) if f.due(broker_now)]
    if fresh := [(s, f) for s, f in due if s.base_offset >= told.eligible_below]:
        told.eligible_below = fresh[-1][0].end(at.latest)
        yield event(
            Kind.ELIGIBLE,
            start=fresh[0][0].base_offset,
            end=told.eligible_below,
            size=sum(segment.size for segment, _ in fresh),
            reason=fresh[0][1].reason,
            fate=fresh[0][1],
        )
    elif not due and fate.from_ms is not None and told.announced != (start, retention):
        told.announced, told.eligible_below = (start, retention), 0
        yield event(Kind.ANNOUNCED, start=start, end=end, reason=fate.reason, fate=fate)
    if not fate.due(broker_now) or retention.tiered or view.schedule.assumed:
        told.due_since = None
    elif told.due_since is None or told.due_since[0] != start:
        told.due_since = start, now_ms
    elif told.overdue != start:
        allowed = 2 * view.schedule.for_topic(retention).check_ms + OVERDUE_GRACE_MS
        if now_ms - told.due_since[1] > allowed:
            told.overdue = start
            yield event(Kind.OVERDUE, start=start, end=end, reason=fate.reason)


def _losers(view: PartitionView, start: int, end: int) -> dict[str, int]:
    counts = {
        name: end - max(start, each.committed, each.unread.offset if each.unread else 0)
        for name, each in view.readings.items()
    }
    return {name: count for name, count in counts.items() if count > 0}
