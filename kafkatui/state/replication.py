"""Events about brokers that leave or join, and about replicas that fall out of sync."""

from collections.abc import Iterator

from kafkatui.model.events import Event, EventKind
from kafkatui.model.snapshot import Snapshot, TopicView

MOST_TOPICS = 5
"""A dead broker touches nearly every topic. Past this many, one event stands for them all."""


def replication_events(before: Snapshot, now: Snapshot, now_ms: int) -> Iterator[Event]:
    # A ZooKeeper-mode broker that is starting lists no brokers at all.
    if before.brokers and now.brokers:
        for broker in sorted(before.brokers.keys() ^ now.brokers.keys()):
            kind = EventKind.BROKER_UP if broker in now.brokers else EventKind.BROKER_DOWN
            yield Event(kind, now_ms, None, broker=broker)
    if before.topics is now.topics:
        return
    changed: dict[EventKind, dict[str, int]] = {}
    for name, new in now.topics.items():
        old = before.topics.get(name)
        if old and old is not new and old.topic.id == new.topic.id and old.ailment != new.ailment:
            kind, partitions = _change(old, new)
            changed.setdefault(kind, {})[name] = partitions
    for kind in reversed(EventKind):  # The worst comes last, and so stays in the ticker.
        counts = changed.get(kind, {})
        if len(counts) > MOST_TOPICS:
            yield Event(kind, now_ms, None, partitions=sum(counts.values()))
        else:
            yield from (Event(kind, now_ms, name, partitions=n) for name, n in counts.items())


def _change(old: TopicView, new: TopicView) -> tuple[EventKind, int]:
    if new.ailment:
        return EventKind(new.ailment), len(new.ailing[new.ailment])
    return EventKind.IN_SYNC, max(map(len, old.ailing.values()))
