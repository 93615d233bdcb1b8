"""Losses as they stay on record, and how two looks at one commit show them."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from kafkatui.model.forecast import Certainty, Reason
from kafkatui.model.groups import Position
from kafkatui.model.habit import Habit
from kafkatui.model.outlook import Unread, is_near_end
from kafkatui.model.topology import Range, TopicPartition
from kafkatui.model.units import DAY

KEPT_MS = 30 * DAY
"""After a loss has ended."""


class LossKind(StrEnum):
    LOST = "lost"
    SKIPPED = "skipped"
    EXPIRED = "expired"


class Loss(NamedTuple):
    """The memory stores these fields in this order."""

    group: str
    tp: TopicPartition
    topic_id: str
    kind: LossKind
    start: int
    end: int
    """The first offset after those concerned."""
    certainty: Certainty
    """A bound may have happened between two looks, to all of these offsets or to none."""
    at_ms: int
    """When it was first seen."""
    after_ms: int | None = None
    """It had not happened by then."""
    first_ms: int | None = None
    last_ms: int | None = None
    """The records are stamped between these two."""
    reason: Reason | None = None
    ended_ms: int | None = None
    """None while the group is still out of range."""
    dismissed: bool = False
    reset_ms: int | None = None
    """When a change of our own dealt with it."""
    grown_ms: int | None = None
    """When it was last seen to have grown."""

    @property
    def offsets(self) -> int:
        return self.end - self.start

    @property
    def is_sure(self) -> bool:
        return self.certainty is not Certainty.BOUND

    @property
    def needs_attention(self) -> bool:
        """The group's position no longer shows it, and nobody has taken note of it."""
        return self.ended_ms is not None and not self.dismissed and self.reset_ms is None


class SegmentDate(NamedTuple):
    end: int
    largest_ms: int


class Mark(NamedTuple):
    """What one look saw of one commit. The memory stores these fields in this order."""

    habit: Habit
    range: Range
    unread: Unread | None = None
    keeps_up: bool = False
    """There is no sign that it has stopped or is falling back."""
    runs_out_ms: int | None = None
    reason: Reason | None = None
    """These two are its headroom."""
    dates: tuple[SegmentDate, ...] = ()
    """Of the segments from the commit on, so that their records can be dated once they are gone."""
    lost_from: int | None = None
    """The start of the loss that it is in."""
    gone: bool = False
    """The commit expired or was deleted. A look from before that must not bring it back."""
    is_share: bool = False

    @property
    def position(self) -> Position:
        at_commit = Position(self.habit.offset, self.range)
        return at_commit.past(self.unread.offset) if self.unread else at_commit

    @property
    def next_record_ms(self) -> int | None:
        return None if self.unread is None or self.unread.after_gap else self.unread.timestamp_ms


class Sighting(NamedTuple):
    """A new mark, with what else that look knew."""

    group: str
    tp: TopicPartition
    topic_id: str
    mark: Mark
    oldest_ms: int | None = None
    """The timestamp of the first readable record."""
    cause: Reason | None = None
    """Of the last deletion, if it was seen."""
    limit_ms: int | None = None
    """The topic's `retention.ms`."""


def carried_on(before: Mark | None, now: Mark) -> Mark:
    """The new mark, with what only the earlier one knew."""
    if before is not None and not before.gone and before.habit.offset == now.habit.offset:
        if before.next_record_ms is not None and now.next_record_ms is None:
            now = now._replace(unread=before.unread)
        if before.dates and not now.dates:
            now = now._replace(dates=before.dates)
        if now.reason is None and before.reason is not None:
            now = now._replace(runs_out_ms=before.runs_out_ms, reason=before.reason)
    position = now.position
    if not position.lost:
        return now
    start = position.committed
    # It may commit records that it had fetched before they were deleted. That is the same loss.
    if (
        before
        and before.lost_from is not None
        and before.lost_from <= start < before.range.earliest
    ):
        start = before.lost_from
    return now._replace(lost_from=start)


def losses_between(before: Mark | None, seen: Sighting) -> Iterator[Loss]:
    """`seen.mark` has been through `carried_on`."""
    now = seen.mark
    if before is not None and before.gone:
        before = None
    if now.lost_from is not None:
        yield _seen_loss(before, seen, now.lost_from)
    if before is not None and now.lost_from != before.position.committed:
        yield from _unseen_losses(before, seen)


def _seen_loss(before: Mark | None, seen: Sighting, start: int) -> Loss:
    now, end = seen.mark, seen.mark.range.earliest
    # A lone offset that nobody has fetched may have been a transaction marker.
    maybe_marker = end - start == 1 and now.next_record_ms is None
    loss = _loss(seen, LossKind.LOST, start, end, Certainty.EXACT)
    if maybe_marker:
        loss = loss._replace(certainty=Certainty.BOUND)
    return _explained(loss._replace(first_ms=now.next_record_ms), before, seen)


def _unseen_losses(before: Mark, seen: Sighting) -> Iterator[Loss]:
    """It has moved past offsets that are gone now. Whether it read them first cannot be told."""
    now, was = seen.mark, before.position
    earliest, committed, at_ms = now.range.earliest, now.position.committed, now.habit.seen_ms
    if before.keeps_up or was.committed >= earliest or committed <= was.committed:
        return
    start, end = max(was.committed, was.range.earliest), min(earliest, committed)
    if start < end:
        loss = _loss(seen, LossKind.LOST, start, end, Certainty.BOUND)
        first_ms = None if was.lost else before.next_record_ms
        yield _explained(loss._replace(first_ms=first_ms, ended_ms=at_ms), before, seen)
    left = Position(earliest, Range(earliest, max(earliest, was.range.latest)))
    if committed > earliest and is_near_end(committed, left) and not now.is_share:
        skip = _loss(seen, LossKind.SKIPPED, earliest, committed, Certainty.BOUND)
        yield skip._replace(after_ms=before.habit.seen_ms, first_ms=seen.oldest_ms, ended_ms=at_ms)


def _loss(seen: Sighting, kind: LossKind, start: int, end: int, certainty: Certainty) -> Loss:
    at_ms = seen.mark.habit.seen_ms
    return Loss(seen.group, seen.tp, seen.topic_id, kind, start, end, certainty, at_ms)


def _explained(loss: Loss, before: Mark | None, seen: Sighting) -> Loss:
    """With when and why it happened, and the time of its last record."""
    after_ms, reason, dates = None, seen.cause, seen.mark.dates
    if before is not None:
        dates += before.dates
        if not before.position.lost or not loss.is_sure:
            after_ms = before.habit.seen_ms
        has_run_out = before.runs_out_ms is not None and before.runs_out_ms <= loss.at_ms
        if reason is None and has_run_out:
            reason = before.reason
    inside = [each for each in dates if loss.start < each.end <= loss.end]
    last_ms = seen.oldest_ms
    if any(each.end == loss.end for each in inside):
        last_ms = max(each.largest_ms for each in inside)
        if reason is None and seen.limit_ms is not None and last_ms + seen.limit_ms < loss.at_ms:
            reason = Reason.TIME  # It may have been shortened since the last look.
    if last_ms is not None and loss.first_ms is not None and last_ms < loss.first_ms:
        last_ms = None  # The timestamps are not in order.
    return loss._replace(after_ms=after_ms, reason=reason, last_ms=last_ms)


def expiry(before: Mark, seen: Sighting, kept_ms: int | None) -> Loss | None:
    """Of a commit that is gone. `seen` has the time of that look, and the log's range.

    None if nothing was unread, or if it was too young to expire, and so was deleted on purpose.
    """
    habit, at_ms, at = before.habit, seen.mark.habit.seen_ms, seen.mark.range
    start = max(before.position.committed, before.range.earliest)
    if before.gone or before.is_share or start >= at.latest:
        return None
    known_starts = [each for each in (habit.committed_ms, habit.ran_ms) if each is not None]
    if kept_ms is not None and known_starts and min(known_starts) + kept_ms > at_ms:
        return None
    is_due = kept_ms is not None and max([habit.since_ms, *known_starts]) + kept_ms <= at_ms
    # It could also have read on, and have expired later.
    is_sure = is_due and kept_ms is not None and at_ms - habit.seen_ms < kept_ms
    certainty = Certainty.EXACT if is_sure else Certainty.BOUND
    loss = _loss(seen, LossKind.EXPIRED, start, at.latest, certainty)
    first_ms = None if before.position.lost else before.next_record_ms
    return loss._replace(after_ms=habit.seen_ms, first_ms=first_ms, ended_ms=at_ms)


def merged(known: Loss, again: Loss) -> Loss:
    """One loss that was seen twice. If it has grown, or has begun again, it is news again."""
    if again.ended_ms is not None and known.ended_ms is not None:
        return known
    end, last_ms = max(known.end, again.end), again.last_ms
    if again.end <= known.end and known.last_ms is not None:
        last_ms = min(known.last_ms, again.last_ms or known.last_ms)
    has_grown = again.end > known.end
    is_news = has_grown or known.ended_ms is not None
    return known._replace(
        end=end,
        certainty=again.certainty if again.is_sure else known.certainty,
        first_ms=known.first_ms or again.first_ms,
        last_ms=last_ms,
        reason=known.reason or again.reason,
        ended_ms=again.ended_ms,
        dismissed=known.dismissed and not is_news,
        reset_ms=None,
        grown_ms=max(known.at_ms, again.at_ms) if has_grown else known.grown_ms,
    )
