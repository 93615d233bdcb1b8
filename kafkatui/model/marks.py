"""What is worth remembering of a topic's readings."""

from collections.abc import Iterator, Mapping

from kafkatui.model.events import EventKind
from kafkatui.model.forecast import Reason
from kafkatui.model.groups import Group
from kafkatui.model.habit import COMMIT_INTERVAL_MS, Habit
from kafkatui.model.losses import Mark, SegmentDate, Sighting
from kafkatui.model.outlook import Trend
from kafkatui.model.snapshot import PartitionView, Reading, Snapshot, TopicView
from kafkatui.model.topology import TopicPartition

MOST_DATES = 16

Causes = Mapping[tuple[TopicPartition, int | None], Reason | None]
"""Why a partition's log start moved, by the offset that it moved to."""


def causes_seen(snapshot: Snapshot) -> Causes:
    causes: dict[tuple[TopicPartition, int | None], Reason | None] = {}
    for event in snapshot.events:
        is_deletion = event.kind in (EventKind.DELETED, EventKind.TRIMMED)
        if is_deletion and event.topic and event.partition is not None and not event.local_only:
            reason = Reason.LOG_START if event.kind is EventKind.TRIMMED else event.reason
            causes[TopicPartition(event.topic, event.partition), event.end] = reason
    return causes


def sightings(topic: TopicView, groups: Mapping[str, Group], causes: Causes) -> Iterator[Sighting]:
    """One for each commit that the last look could read."""
    limit_ms = topic.retention.ms if topic.retention else None
    for view in topic.partitions:
        cause = causes.get((view.tp, view.earliest))
        for name, reading in view.readings.items():
            habit, at = reading.habit, reading.range
            if habit is None or at is None or reading.problem:
                continue
            if not topic.configured and at.earliest - reading.next_offset == 1:
                continue  # Only a deeper look can tell whether that was a transaction marker.
            keeps_up = _keeps_up(reading, habit, groups.get(name))
            left = reading.headroom
            is_dated = left.reason is not None and not left.past_horizon
            mark = Mark(
                habit,
                at,
                reading.unread,
                keeps_up,
                left.until_ms if is_dated else None,
                left.reason if is_dated else None,
                () if keeps_up else _dates(view, reading.next_offset),
                is_share=reading.share is not None,
            )
            yield Sighting(name, view.tp, topic.topic.id, mark, view.oldest_ms, cause, limit_ms)


def _keeps_up(reading: Reading, habit: Habit, group: Group | None) -> bool:
    """A reader that keeps up passes offsets that are deleted later, and that is no loss."""
    outlook = reading.outlook
    if outlook.in_trouble or outlook.trend in (Trend.STOPPED, Trend.STUCK, Trend.FALLING_BACK):
        return False
    if habit.live_ms is not None or outlook.trend in (Trend.KEEPING_UP, Trend.CATCHING_UP):
        return True
    if group is None or group.protocol:
        return False
    # It never had members, so it may be read through assign().
    is_new_to_us = habit.seen_ms - habit.since_ms < 3 * COMMIT_INTERVAL_MS
    return habit.in_rhythm or (is_new_to_us and (habit.moved or outlook.trend is None))


def _dates(view: PartitionView, start: int) -> tuple[SegmentDate, ...]:
    log = view.leader_log
    if log is None:
        return ()
    dates = []
    for segment in (*log.deleted, *log.live):
        end = segment.end(view.listed_latest or 0)
        if end > start and segment.exact and segment.largest_ms and not segment.replaced:
            dates.append(SegmentDate(end, segment.largest_ms))
            if len(dates) == MOST_DATES:
                break
    return tuple(dates)
