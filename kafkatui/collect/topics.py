"""Facts about topics and their settings."""

from collections.abc import Collection, Iterator, Sequence

from kafkatui.cluster import configs, metadata
from kafkatui.collect.sources import Sources
from kafkatui.model.config import SWEPT_KEYS
from kafkatui.model.facts import ClusterFailed, Fact, SettingsSeen, TopicsSeen
from kafkatui.model.problem import Failure
from kafkatui.model.scope import Depth
from kafkatui.model.snapshot import Snapshot, TopicView

SETTINGS_AGE_MS = 45_000
"""The settings of a topic that is not detailed are read again after this long."""


def topology(sources: Sources, known: Snapshot, names: Collection[str] | None) -> Iterator[Fact]:
    """Of these topics, or (None) of all. Nothing else can be read without it, so it raises."""
    asked_ms = sources.now()
    try:
        found = metadata.topology(sources.brokers, names)
        topics, denied = found.topics, found.denied
        # A listing leaves out what we may not see. Only a request by name tells that from deleted.
        if names is None and (missing := known.topics.keys() - topics.keys()):
            again = metadata.topology(sources.brokers, missing)
            topics, denied = {**topics, **again.topics}, again.denied
    except Failure as failure:
        yield ClusterFailed(sources.seen(asked_ms), failure.problem)
        raise
    asked = None if names is None else frozenset(names)
    yield TopicsSeen(sources.seen(asked_ms), found.brokers, topics, asked, denied)


def settings(
    sources: Sources,
    known: Snapshot,
    names: Collection[str],
    detailed: Collection[str],
    depth: Depth,
) -> Iterator[Fact]:
    """Detailed topics are read whole and every time, so that a change to any key is noticed."""
    if depth.hurried and known.settings_unanswered:
        return
    wanted = [known.topics[name] for name in names if name in known.topics]
    if depth.hurried:
        wanted = [topic for topic in wanted if not topic.settings_unanswered]
    now_ms = sources.now()
    due = [t for t in wanted if t.name not in detailed and _is_due(t, now_ms)]
    if due:
        yield from _settings(sources, due, (*SWEPT_KEYS, *depth.more_settings), depth)
    if whole := [topic for topic in wanted if topic.name in detailed]:
        yield from _settings(sources, whole, None, depth)


def _is_due(topic: TopicView, now_ms: int) -> bool:
    if topic.values_at_ms is None or topic.config_problem:
        return True
    return abs(now_ms - topic.values_at_ms) > SETTINGS_AGE_MS


def _settings(
    sources: Sources, topics: Sequence[TopicView], keys: Sequence[str] | None, depth: Depth
) -> Iterator[Fact]:
    ids = {topic.name: topic.topic.id for topic in topics}
    asked_ms = sources.now()
    try:
        values = configs.topic_values(sources.brokers, ids, keys)
    except Failure as failure:
        yield SettingsSeen(sources.seen(asked_ms), ids, dict.fromkeys(ids, failure.problem))
        if not depth.settings_optional:
            raise
    else:
        yield SettingsSeen(sources.seen(asked_ms), ids, values)
