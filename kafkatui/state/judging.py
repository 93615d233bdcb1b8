"""Judges partitions by everything that the snapshot knows, and puts them back into it."""

from collections.abc import Iterable
from dataclasses import replace

from kafkatui.model.appraise import appraise
from kafkatui.model.config import Retention
from kafkatui.model.snapshot import PartitionView, Snapshot, TopicView
from kafkatui.model.temporary import across_restore


def judged(view: PartitionView, topic: TopicView, snapshot: Snapshot, now_ms: int) -> PartitionView:
    # Until the settings have been asked for, only a loss can be told.
    if not topic.configured and not view.overtaken:
        return view
    kept_ms = snapshot.commits_kept_ms if view.readings else None
    skims = snapshot.skims and snapshot.is_wide(topic.name)

    def under(view: PartitionView, retention: Retention | None, horizon_ms: int) -> PartitionView:
        return appraise(view, retention, snapshot.groups, now_ms, horizon_ms, kept_ms, skims=skims)

    change, during = snapshot.temporary.get(topic.name), topic.retention
    if change and during and change.topic_id == topic.topic.id and change.until_ms > now_ms:
        after = Retention.of({**topic.values, **change.restores})
        if not after.has_limits_of(during):
            until_ms, horizon_ms = change.until_ms, snapshot.horizon_ms
            return across_restore(view, under, during, after, now_ms, until_ms, horizon_ms)
    return under(view, during, snapshot.horizon_ms)


def with_views(snapshot: Snapshot, views: Iterable[PartitionView]) -> Snapshot:
    changed: dict[str, list[PartitionView]] = {}
    for view in views:
        name, index = view.tp
        if name not in changed:
            changed[name] = list(snapshot.topics[name].partitions)
        changed[name][index] = view
    if not changed:
        return snapshot
    topics = dict(snapshot.topics)
    for name, partitions in changed.items():
        topics[name] = replace(topics[name], partitions=tuple(partitions))
    return replace(snapshot, topics=topics)
