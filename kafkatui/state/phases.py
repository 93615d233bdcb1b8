"""Learns when the checks run from the moves of a log's start, where no file tells it."""

from collections.abc import Sequence
from dataclasses import replace

from kafkatui.model.facts import OffsetsSeen, Seen, TiersSeen
from kafkatui.model.forecast import Fate, Reason
from kafkatui.model.schedule import CheckPhase, Schedule
from kafkatui.model.segments import Boundaries, Segment, Tier
from kafkatui.model.snapshot import PartitionView, Snapshot, TopicView
from kafkatui.model.topology import Range


def with_moved_starts(snapshot: Snapshot, fact: OffsetsSeen) -> Snapshot:
    """Of the usual check. A tiered topic's log start moves with remote retention instead."""
    for tp, found in fact.partitions.items():
        view = snapshot.partition(tp)
        if view is None or not view.fates or not isinstance(found.range, Range):
            continue
        topic, log = snapshot.topics[tp.topic], view.leader_log
        if log is None or log.directory or not _is_same(topic, fact) or not _by_check(topic):
            continue
        start = found.range.earliest
        if start != view.earliest and _was_due(view, log.live, view.fates, start, fact.seen):
            snapshot = _with_check(snapshot, log.broker, view.at_ms, fact.seen)
    return snapshot


def with_moved_local_starts(snapshot: Snapshot, fact: TiersSeen) -> Snapshot:
    for tp, tiers in fact.tiers.items():
        view = snapshot.partition(tp)
        if view is None or view.tiers is None or tiers is None or tiers.local_start is None:
            continue
        log, start = view.leader_log, tiers.local_start
        if log is None or log.directory or not _is_same(snapshot.topics[tp.topic], fact):
            continue
        is_moved = start != view.tiers.local_start
        if is_moved and _was_due(view, log.local, view.local_fates, start, fact.seen):
            snapshot = _with_check(snapshot, log.broker, view.tiers_at_ms, fact.seen)
    return snapshot


def remote_phase(
    view: PartitionView, topic: TopicView, earliest: int, seen: Seen, since_ms: int
) -> CheckPhase | None:
    """Once the log starts at `earliest`. The leader may have restarted at `since_ms`."""
    phase, log, retention = view.remote_phase, view.leader_log, topic.retention
    if phase and phase.at_ms - view.schedule.skew_ms < since_ms:
        return None
    if log is None or retention is None or not retention.tiered or earliest == view.earliest:
        return phase
    # With copying off, the usual check moves the log start too.
    by_remote = [each for each in log.live if retention.uploads or each.tier is Tier.REMOTE]
    if not _was_due(view, by_remote, view.fates, earliest, seen):
        return phase
    return _narrowed(view.schedule.for_topic(retention), view.at_ms, seen, since_ms) or phase


def _is_same(topic: TopicView, fact: OffsetsSeen | TiersSeen) -> bool:
    return topic.topic.id == fact.topic_ids[topic.name]


def _by_check(topic: TopicView) -> bool:
    retention = topic.retention
    return retention is not None and not retention.compacts and not retention.tiered


def _was_due(
    view: PartitionView, segments: Sequence[Segment], fates: Sequence[Fate], start: int, seen: Seen
) -> bool:
    """A trim also moves the log start, but hardly to the very end of a segment that is due."""
    for segment, fate in zip(segments, fates, strict=False):
        is_known_end = segment.boundaries in (Boundaries.EXACT, Boundaries.MAY_HIDE)
        if is_known_end and segment.end(view.latest or 0) == start:
            is_due = fate.due(seen.answered_ms + view.schedule.skew_ms)
            return is_due and fate.reason is not Reason.LOG_START
    return False


def _with_check(snapshot: Snapshot, broker: int, before_ms: int | None, seen: Seen) -> Snapshot:
    timing = snapshot.timing(broker)
    phase = _narrowed(timing.schedule, before_ms, seen, timing.since_ms)
    if phase is None:
        return snapshot
    timing = timing._replace(schedule=timing.schedule.with_phase(phase))
    return replace(snapshot, timings={**snapshot.timings, broker: timing})


def _narrowed(
    schedule: Schedule, before_ms: int | None, seen: Seen, since_ms: int
) -> CheckPhase | None:
    """A check ran after the look at `before_ms`. None if that tells nothing."""
    if before_ms is None or before_ms < since_ms or schedule.assumed:
        return None
    if not 0 <= seen.asked_ms - before_ms <= seen.answered_ms - before_ms < schedule.check_ms / 2:
        return None
    return schedule.seen_between(before_ms + schedule.skew_ms, seen.answered_ms + schedule.skew_ms)
