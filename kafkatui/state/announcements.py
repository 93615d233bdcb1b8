"""Events about deletions that are still to come: announced, eligible and overdue."""

from collections.abc import Sequence
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from kafkatui.model.config import Retention
from kafkatui.model.events import Event, EventKind, Reported
from kafkatui.model.forecast import Fate, least_certain
from kafkatui.model.segments import FoundBy, Log, Segment, Stamp, exact_size
from kafkatui.model.snapshot import PartitionView
from kafkatui.model.topology import Range

OVERDUE_GRACE_MS = 30_000
"""On top of two check intervals. A broker's first check comes 30 s after it starts."""
LEAD_MS = 10_000
"""What goes this soon is announced even if it is not next: checks can outpace our listings."""


class Fated(NamedTuple):
    segment: Segment
    fate: Fate


def announce(
    view: PartitionView,
    log: Log,
    at: Range,
    retention: Retention,
    reported: Reported,
    now_ms: int,
    event: partial[Event],
) -> tuple[list[Event], Reported]:
    """`event` makes an event about this partition. `log.live` goes with `view.fates`."""
    skew_ms = view.schedule.skew_ms
    broker_now = now_ms + skew_ms
    if reported.retention != retention:
        reported = reported._replace(
            retention=retention, announced_active=None, announced_below=0, eligible_below=0
        )
    fated = [Fated(*pair) for pair in zip(log.live, view.fates, strict=True)]
    due = list(takewhile(lambda each: each.fate.due(broker_now) and not each.fate.projected, fated))
    waiting = fated[len(due) :]

    def about(kind: EventKind, run: Sequence[Fated], size: int | None = None) -> Event:
        start, end = run[0].segment.base_offset, run[-1].segment.end(at.latest)
        fate = _one_fate(run, skew_ms)
        return event(kind, start=start, end=end, size=size, reason=fate.reason, fate=fate)

    events = []
    if waiting:  # A write can put off an active segment that was eligible.
        below = min(reported.eligible_below, waiting[0].segment.base_offset)
        reported = reported._replace(eligible_below=below)
    if newly_due := [each for each in due if each.segment.base_offset >= reported.eligible_below]:
        reported = reported._replace(eligible_below=newly_due[-1].segment.end(at.latest))
        size = exact_size([each.segment for each in newly_due])
        events.append(about(EventKind.ELIGIBLE, newly_due, size))

    runs, reported = _coming(waiting, fated[0].fate.by_ms or 0, broker_now, reported)
    events += [about(EventKind.ANNOUNCED, run) for run in runs]

    oldest, fate = fated[0]
    start = oldest.base_offset
    # A tiered segment also waits for its upload, and a probed one may have a later date.
    may_wait = view.tiers is not None or retention.tiered or not _is_surely_dated(oldest)
    if not due or may_wait or view.schedule.assumed or view.problem:
        reported = reported._replace(due_since=None)
    elif reported.due_since is None or reported.due_since[0] != start:
        reported = reported._replace(due_since=(start, now_ms))
    elif reported.overdue != start:
        allowed_ms = 2 * view.schedule.for_topic(retention).check_ms + OVERDUE_GRACE_MS
        if now_ms - reported.due_since[1] > allowed_ms:
            reported, end = reported._replace(overdue=start), oldest.end(at.latest)
            events.append(event(EventKind.OVERDUE, start=start, end=end, reason=fate.reason))
    return events, reported


def _is_surely_dated(segment: Segment) -> bool:
    if segment.found_by is FoundBy.FILES:
        return True
    return segment.exact and segment.stamp is Stamp.RECORDS


def _coming(
    waiting: Sequence[Fated], next_by_ms: int, broker_now: int, reported: Reported
) -> tuple[list[list[Fated]], Reported]:
    """The unannounced segments that go next or soon, in one run for each check and reason."""
    runs: list[list[Fated]] = []
    for each in waiting:
        segment, fate = each
        soon_ms = next_by_ms
        if segment.next_offset is not None:
            soon_ms = max(soon_ms, broker_now + LEAD_MS)
        if fate.from_ms is None:
            break
        # A burst of writes can bring a projected deletion forward by a whole check.
        may_come_soon = fate.projected and (fate.eligible_ms or 0) <= broker_now + LEAD_MS
        if fate.from_ms > soon_ms and not (may_come_soon and segment.next_offset is not None):
            break
        if segment.base_offset < reported.announced_below:
            continue
        if segment.next_offset is not None:
            reported = reported._replace(announced_below=segment.next_offset)
        elif reported.announced_active == segment.base_offset:
            break
        else:
            reported = reported._replace(announced_active=segment.base_offset)
        head = runs[-1][0].fate if runs else None
        if head is None or head.reason != fate.reason or fate.from_ms > (head.by_ms or 0):
            runs.append([])
        runs[-1].append(each)
    return runs, reported


def _one_fate(run: Sequence[Fated], skew_ms: int) -> Fate:
    """One fate for several segments, by the viewer's clock, as an event's own time is."""

    def ours(moment_ms: int | None) -> int | None:
        return None if moment_ms is None else moment_ms - skew_ms

    first, last = run[0].fate, run[-1].fate
    return first._replace(
        eligible_ms=ours(first.eligible_ms),
        from_ms=ours(first.from_ms),
        by_ms=ours(last.by_ms),
        certainty=least_certain(*(each.fate.certainty for each in run)),
    )
