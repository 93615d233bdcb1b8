"""Turns two looks at a partition into events. A cause that was not seen is left out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

from kafkatui.model.appraise import FRESH_LOG_MS, listed_range
from kafkatui.model.config import Retention
from kafkatui.model.events import Event, EventKind, Reported
from kafkatui.model.forecast import Reason, check
from kafkatui.model.outlook import Status, Trend
from kafkatui.model.segments import Log, Segment, SegmentState, Sized, exact_size
from kafkatui.model.snapshot import PartitionView
from kafkatui.model.topology import Range
from kafkatui.state.announcements import announce


def offset_events(old: PartitionView, new: PartitionView, now_ms: int) -> Iterator[Event]:
    if old.range is None or new.range is None:
        return
    event = partial(Event, at_ms=now_ms, topic=new.tp.topic, partition=new.tp.partition)
    start, end = old.range.earliest, new.range.earliest
    files_will_report = new.leader_log and now_ms - new.log_at_ms < FRESH_LOG_MS
    if end > start and not files_will_report:
        yield event(EventKind.EARLIEST_MOVED, start=start, end=end, lost=_losers(new, start, end))
    for name, reading in new.readings.items():
        before = old.readings.get(name)
        if before is None or before.range is None:
            continue
        if reading.outlook.status is Status.LOST and before.outlook.status is not Status.LOST:
            count = reading.outlook.offsets or 0
            yield event(
                EventKind.OVERTAKEN, start=end - count, end=end, group=name, lost={name: count}
            )
        if (skip := reading.skip) and skip != before.skip:
            yield event(EventKind.SKIPPED, start=skip.start, end=skip.end, group=name)


def log_events(
    old: PartitionView, new: PartitionView, retention: Retention | None, now_ms: int
) -> tuple[list[Event], PartitionView]:
    """What a new listing shows to have happened or to be coming. The view notes what was said."""
    if new.range is None:
        return [], new
    if new.log is None:
        return _left_to_the_files(old, new.range, now_ms), new
    events = list(_rolled(old.log, new.log, new, now_ms))
    is_follower = new.leader_log is None
    if retention and retention.tiered and not is_follower:
        local, local_reported = _log_events(
            _local_copies(old), _local_copies(new), retention.on_disk, now_ms, local_only=True
        )
        own, reported = _log_events(
            _readable(old), _readable(new), retention, now_ms, local_only=False
        )
        return events + local + own, new._replace(reported=reported, local_reported=local_reported)
    on_disk = retention.on_disk if retention else None
    own, reported = _log_events(old, new, on_disk, now_ms, local_only=is_follower)
    return events + own, new._replace(reported=reported)


def _local_copies(view: PartitionView) -> PartitionView:
    log = replace(view.log, live=view.log.local) if view.log else None
    return view._replace(log=log, fates=view.local_fates, reported=view.local_reported)


def _readable(view: PartitionView) -> PartitionView:
    """A tiered log without the local copies whose records remote retention has deleted."""
    if view.log is None:
        return view
    gone = view.log.count_below(view.listed_earliest or 0)
    log = replace(view.log, live=view.log.live[gone:], deleted=())
    return view._replace(log=log, fates=view.fates[gone:])


def _rolled(old: Log | None, new: Log, view: PartitionView, now_ms: int) -> Iterator[Event]:
    if old is None or old.broker != new.broker:
        return
    before, now = old.live[-1], new.live[-1]
    if now.base_offset <= before.base_offset:
        return
    if new.directory or _is_new_boundary(before, new.live):
        yield Event(EventKind.ROLLED, now_ms, *view.tp, start=now.base_offset)


def _is_new_boundary(before: Segment, live: Sequence[Segment]) -> bool:
    """Probes also find old boundaries, and a trim moves the start of a log's only segment."""
    if not before.state is live[-1].state is SegmentState.ACTIVE:
        return False
    if len(live) == 1:
        return live[0].empty
    return before.exact or (live[-2].largest_ms or 0) >= (before.largest_ms or 0)


def _log_events(
    old: PartitionView,
    new: PartitionView,
    retention: Retention | None,
    now_ms: int,
    *,
    local_only: bool,
) -> tuple[list[Event], Reported | None]:
    log = new.log
    if log is None or new.range is None:
        return [], new.reported
    reported = new.reported or Reported(new.range.earliest)
    event = partial(
        Event, at_ms=now_ms, topic=new.tp.topic, partition=new.tp.partition, local_only=local_only
    )
    first, at = log.first_offset, listed_range(new, log, new.range, retention)
    events = []
    if old.log and old.log.broker == log.broker:
        gone = _gone(old.log, log)
        reasons = _reasons(old, gone, log, retention, at, now_ms + new.schedule.skew_ms)
        for reason, run in groupby(zip(gone, reasons, strict=True), lambda pair: pair[1]):
            segments = [segment for segment, _ in run]
            start, end = segments[0].base_offset, segments[-1].end(first)
            lost = {} if local_only else _losers(new, max(start, reported.earliest), end)
            if reason or (segments[0].files and (local_only or new.tiers is None)):
                size = exact_size(segments)
                deleted = partial(event, EventKind.DELETED, size=size, reason=reason)
                events.append(deleted(start=start, end=end, lost=lost))
            elif not local_only:  # It may as well have been a trim.
                start = max(start, reported.earliest)
                events.append(event(EventKind.EARLIEST_MOVED, start=start, end=end, lost=lost))
        start = max(first, reported.earliest)
        if at.earliest > start and not local_only:
            lost = _losers(new, start, at.earliest)
            events.append(event(EventKind.TRIMMED, start=start, end=at.earliest, lost=lost))
        if retention and retention.compacts and old.log.directory and log.directory:
            events += _compacted(old.log, log, at, event)
        events += _unlinked(old.log, log, event)
    reported = reported._replace(earliest=max(reported.earliest, at.earliest, first))
    if retention and new.fates:
        coming, reported = announce(new, log, at, retention, reported, now_ms, event)
        events += coming
    return events, reported


def _left_to_the_files(old: PartitionView, at: Range, now_ms: int) -> list[Event]:
    """A move of the log start that the next listing was to report, now that it has failed."""
    if old.leader_log is None or old.reported is None or old.at_ms is None:
        return []
    start, end = old.reported.earliest, at.earliest
    if end <= start or old.at_ms - old.log_at_ms >= FRESH_LOG_MS:
        return []
    lost = _losers(old, start, end)
    return [Event(EventKind.EARLIEST_MOVED, now_ms, *old.tp, start=start, end=end, lost=lost)]


def _gone(old: Log, new: Log) -> list[Segment]:
    """The segments deleted between two listings. A renamed file gives a segment's final size."""
    first = new.first_offset
    gone = {each.base_offset: each for each in old.live if each.base_offset < first}
    replaced = {each.files[0] for each in old.deleted if each.replaced}
    for each in new.deleted:
        if old.live[0].base_offset <= each.base_offset < first and each.files[0] not in replaced:
            gone[each.base_offset] = each
    bases = sorted(gone)
    ends = [*bases[1:], first]
    return [_ending_at(gone[base], end) for base, end in zip(bases, ends, strict=False)]


def _ending_at(segment: Segment, end: int) -> Segment:
    """A probed segment whose end was not known may have had more bytes, or fewer."""
    if not segment.files and segment.next_offset != end:
        segment = segment._replace(sized=Sized.ESTIMATE)
    return segment._replace(next_offset=end)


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
        if segment.files or segment.end(at.latest) <= log.first_offset
    }
    # Only a trim leaves the log start inside a segment.
    start = at.earliest if at.earliest > log.live[0].base_offset else gone[0].base_offset
    latest = max(at.latest, log.live[-1].base_offset)
    replayed = check([*gone, *log.live], retention, Range(start, latest), broker_now)
    cut = next(each for each in reversed(old.log.live) if each.base_offset <= gone[-1].base_offset)
    if not cut.files and cut.end(old.listed_latest or 0) > log.first_offset:
        replayed = replayed[: len(gone) - 1]  # The log now starts inside it, as after a trim.
    return [
        foreseen.get(segment.base_offset) or (replayed[index] if index < len(replayed) else None)
        for index, segment in enumerate(gone)
    ]


def _compacted(old: Log, new: Log, at: Range, event: partial[Event]) -> Iterator[Event]:
    sizes = {each.base_offset: each.size for each in new.live}
    first = new.first_offset
    shrunk = [
        each
        for each in old.live[:-1]
        if each.base_offset >= first and sizes.get(each.base_offset, 0) < each.size
    ]
    # A follower's truncation also shortens a log, but only at its end.
    if shrunk and new.live[-1].base_offset >= old.live[-1].base_offset:
        start, end = shrunk[0].base_offset, shrunk[-1].end(at.latest)
        yield event(EventKind.COMPACTED, start=start, end=end)


def _unlinked(old: Log, new: Log, event: partial[Event]) -> Iterator[Event]:
    first = new.first_offset
    waiting = {each.base_offset for each in new.deleted}
    if unlinked := [e for e in old.deleted if e.base_offset not in waiting and not e.replaced]:
        start, end = unlinked[0].base_offset, unlinked[-1].end(first)
        yield event(EventKind.UNLINKED, start=start, end=end, size=sum(e.size for e in unlinked))


def _losers(view: PartitionView, start: int, end: int) -> dict[str, int]:
    """Those that are out of range, and those that are known to have had no commit to cover it."""
    counts = {}
    for name, reading in view.readings.items():
        if reading.outlook.status is Status.LOST:
            counts[name] = end - max(start, reading.next_offset)
        elif reading.committed is None and reading.outlook.trend is Trend.STOPPED:
            counts[name] = end - start
    return {name: count for name, count in counts.items() if count > 0}
