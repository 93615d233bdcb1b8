"""Which topics there are, and their settings."""

from collections.abc import Mapping
from dataclasses import replace

from kafkatui.model.config import Retention
from kafkatui.model.events import Event, EventKind
from kafkatui.model.facts import ClusterFailed, SettingsSeen, TopicsSeen
from kafkatui.model.health import is_outdated
from kafkatui.model.problem import Problem
from kafkatui.model.segments import Tiers
from kafkatui.model.snapshot import PartitionView, Snapshot, TopicView
from kafkatui.model.topology import Topic
from kafkatui.state.judging import judged
from kafkatui.state.replication import replication_events


def with_topics(snapshot: Snapshot, fact: TopicsSeen) -> tuple[Snapshot, list[Event]]:
    cluster_id, asked_ms, now_ms = fact.seen
    ages = snapshot.topic_ages
    topics, events = dict(snapshot.topics), []
    names = [*topics, *fact.topics] if fact.asked is None else sorted(fact.asked)
    changed = False
    for name in dict.fromkeys(names):
        old, new = topics.get(name), fact.topics.get(name)
        if (old.topic if old else None) == new or ages.has_newer(name, asked_ms):
            continue
        changed = True
        if old and new and new.id == old.topic.id:
            topics[name] = _reshaped(old, new)
            continue
        # History goes by topic id: a new topic of the same name starts afresh.
        if old:
            del topics[name]
            kind = EventKind.TOPIC_HIDDEN if name in fact.denied else EventKind.TOPIC_DELETED
            events.append(Event(kind, now_ms, name))
        if new:
            topics[name] = TopicView.unseen(new)
            # Before the first full listing, a topic is only new to us.
            if ages.listed_ms is not None:
                events.append(Event(EventKind.TOPIC_CREATED, now_ms, name))
    updated = replace(
        snapshot,
        cluster_id=cluster_id,
        answered_ms=now_ms,
        problem=None,
        topics=topics if changed else snapshot.topics,
        topic_ages=ages.after(fact.asked, asked_ms),
    )
    if not is_outdated(asked_ms, snapshot.brokers_at_ms):
        updated = replace(updated, brokers=fact.brokers, brokers_at_ms=asked_ms)
    return updated, [*events, *replication_events(snapshot, updated, now_ms)]


def with_failure(snapshot: Snapshot, fact: ClusterFailed) -> Snapshot:
    """A request that times out often ends after a later one has been answered."""
    if is_outdated(fact.seen.asked_ms, snapshot.brokers_at_ms):
        return snapshot
    return replace(snapshot, problem=fact.problem)


def _reshaped(view: TopicView, topic: Topic) -> TopicView:
    """With other leaders, replicas or a new number of partitions."""
    known = {each.tp: each for each in view.partitions}
    partitions = []
    for each in topic.partitions:
        old = known.get(each.tp, PartitionView(each))
        if old.partition.leader != each.leader:
            old = old._replace(remote_phase=None, tiers=Tiers() if old.tiers else None)
        partitions.append(old._replace(partition=each))
    return replace(view, topic=topic, partitions=tuple(partitions))


def with_settings(snapshot: Snapshot, fact: SettingsSeen) -> tuple[Snapshot, list[Event]]:
    _, asked_ms, now_ms = fact.seen
    topics, events = dict(snapshot.topics), []
    for name, values in fact.values.items():
        old = topics.get(name)
        if old is None or old.topic.id != fact.topic_ids.get(name):
            continue
        if is_outdated(asked_ms, old.values_at_ms):
            continue
        if isinstance(values, Problem):
            new = replace(old, retention=None, config_problem=values)
        else:
            retention = Retention.of(values)
            new = TopicView(old.topic, old.partitions, retention, None, values, asked_ms)
            if changes := _changes(old.values, values):
                events.append(Event(EventKind.CONFIG_CHANGED, now_ms, name, changes=changes))
        if old.retention is not None and new.retention != old.retention:
            new = _judged_again(new, old.retention, snapshot, now_ms)
        topics[name] = new
    unanswered = any(topics[name].settings_unanswered for name in fact.values if name in topics)
    return replace(snapshot, topics=topics, settings_unanswered=unanswered), events


def _changes(
    before: Mapping[str, str], now: Mapping[str, str]
) -> dict[str, tuple[str | None, str | None]]:
    """Among the keys that both reads asked for."""
    shared = sorted(before.keys() & now.keys())
    return {key: (before[key], now[key]) for key in shared if before[key] != now[key]}


def _judged_again(topic: TopicView, old: Retention, snapshot: Snapshot, now_ms: int) -> TopicView:
    """A verdict that rests on the old retention must not be shown beside the new one."""
    same_time_limit = topic.retention is not None and topic.retention.ms == old.ms
    partitions = []
    for view in topic.partitions:
        if not same_time_limit:
            view = view._replace(bound=None)
        partitions.append(judged(view, topic, snapshot, now_ms))
    return replace(topic, partitions=tuple(partitions))
