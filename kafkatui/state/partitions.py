"""Each partition's offsets, commits and segments, and the verdicts that follow from them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TypeVar

from kafkatui.model.events import Event
from kafkatui.model.facts import LogsSeen, OffsetsSeen, PartitionSeen, Seen, TiersSeen
from kafkatui.model.health import is_outdated
from kafkatui.model.problem import Problem
from kafkatui.model.schedule import CheckPhase, Schedule
from kafkatui.model.snapshot import PartitionView, Snapshot, TopicView
from kafkatui.model.topology import TopicPartition
from kafkatui.state.differences import log_events, offset_events
from kafkatui.state.judging import judged, with_views
from kafkatui.state.phases import remote_phase
from kafkatui.state.readings import readings_after

T = TypeVar("T")


def with_offsets(snapshot: Snapshot, fact: OffsetsSeen) -> tuple[Snapshot, list[Event]]:
    _, asked_ms, now_ms = fact.seen
    views: list[PartitionView] = []
    events: list[Event] = []
    for topic, old, found in _matched(snapshot, fact.topic_ids, fact.partitions):
        limit_ms = topic.retention.ms if topic.retention else None
        if found.bound is not None and fact.retention_ms.get(topic.name) != limit_ms:
            found = found._replace(bound=None)  # Retention changed while the look was under way.
        if not is_outdated(asked_ms, old.at_ms):
            new = _with_range(old, found, topic, snapshot, fact.seen)
            if found.committed or old.readings:
                new = new._replace(readings=readings_after(old, found, fact, snapshot.groups))
        elif old.awaits_figures and not found.awaits_figures:
            new = _with_late_figures(old, found)
        else:
            continue
        new = judged(new, topic, snapshot, now_ms)
        events += offset_events(old, new, now_ms)
        views.append(new)
    return with_views(snapshot, views), events


def with_tiers(snapshot: Snapshot, fact: TiersSeen) -> Snapshot:
    _, asked_ms, now_ms = fact.seen
    views = []
    for topic, old, tiers in _matched(snapshot, fact.topic_ids, fact.tiers):
        if not is_outdated(asked_ms, old.tiers_at_ms):
            new = old._replace(tiers=tiers, tiers_at_ms=asked_ms)
            views.append(new if tiers == old.tiers else judged(new, topic, snapshot, now_ms))
    return with_views(snapshot, views)


def with_logs(snapshot: Snapshot, fact: LogsSeen) -> tuple[Snapshot, list[Event]]:
    _, asked_ms, now_ms = fact.seen
    views, events = [], []
    for topic, old, log in _matched(snapshot, fact.topic_ids, fact.logs):
        if is_outdated(asked_ms, old.log_at_ms):
            continue
        if isinstance(log, Problem):
            new = old._replace(log=None, log_problem=log)
        else:
            has_leaders_files = log.directory and log.broker == old.partition.leader
            new = old._replace(
                log=log,
                log_at_ms=asked_ms,
                log_problem=None,
                size=log.local_size if has_leaders_files else old.size,
                schedule=_schedule(snapshot, log.broker, old.remote_phase),
                listed_earliest=fact.earliest_before[old.tp],
                listed_latest=old.latest,
            )
        new = judged(new, topic, snapshot, now_ms)
        happened, new = log_events(old, new, topic.retention, now_ms)
        events += happened
        views.append(new)
    return replace(with_views(snapshot, views), disk=fact.source), events


def _matched(
    snapshot: Snapshot, topic_ids: Mapping[str, str], found: Mapping[TopicPartition, T]
) -> Iterator[tuple[TopicView, PartitionView, T]]:
    """Leaves out what was found of a topic that is gone, or was made again under its name."""
    for tp, value in found.items():
        topic, view = snapshot.topics.get(tp.topic), snapshot.partition(tp)
        if topic and view and topic.topic.id == topic_ids[tp.topic]:
            yield topic, view, value


def _schedule(snapshot: Snapshot, broker: int | None, remote: CheckPhase | None) -> Schedule:
    schedule = snapshot.timing(broker).schedule
    return replace(schedule, remote_phase=remote) if remote else schedule


def _with_range(
    old: PartitionView, found: PartitionSeen, topic: TopicView, snapshot: Snapshot, seen: Seen
) -> PartitionView:
    leader, at_ms = old.partition.leader, seen.asked_ms
    if isinstance(found.range, Problem):
        view = old._replace(schedule=_schedule(snapshot, leader, None), problem=found.range)
    else:
        since_ms = snapshot.timing(leader).since_ms
        is_same_start = found.range.earliest == old.earliest
        remote = remote_phase(old, topic, found.range.earliest, seen, since_ms)
        view = old._replace(
            schedule=_schedule(snapshot, leader, remote),
            remote_phase=remote,
            range=found.range,
            at_ms=at_ms,
            problem=None,
            writes=old.writes.add(at_ms, found.range.latest),
            bound=old.bound if found.awaits_figures and found.bound is None else found.bound,
            awaits_figures=found.awaits_figures,
            oldest_ms=found.oldest_ms or (old.oldest_ms if is_same_start else None),
        )
    return _with_size(view, found)


def _with_late_figures(old: PartitionView, found: PartitionSeen) -> PartitionView:
    """From a look that was slow to get them, and whose offsets are outdated by now."""
    readings = {
        name: each._replace(unread=each.unread or found.unread.get(each.first_unread))
        for name, each in old.readings.items()
    }
    return _with_size(old._replace(bound=found.bound, readings=readings), found)


def _with_size(view: PartitionView, found: PartitionSeen) -> PartitionView:
    if isinstance(found.size, Problem):
        files = view.files
        return view._replace(size=files.local_size if files else None, size_problem=found.size)
    if found.size is not None:
        return view._replace(size=found.size, size_problem=None)
    return view
