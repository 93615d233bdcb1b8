"""The one mutable thing: the newest snapshot, and the rules by which findings enter it."""

import threading
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from kafkatui.model.appraise import appraise
from kafkatui.model.config import Retention
from kafkatui.model.events import Event, Kind
from kafkatui.model.groups import Group
from kafkatui.model.problem import Problem
from kafkatui.model.snapshot import PartitionView, Snapshot, TopicView
from kafkatui.model.topology import Topic, TopicPartition, Topology
from kafkatui.watch.differences import Told, log_events, offset_events

KEPT_EVENTS = 500
Finding = Callable[[PartitionView], PartitionView]


class Store:
    def __init__(self, now: Callable[[], int], horizon_ms: int) -> None:
        self.snapshot = Snapshot()
        self.horizon_ms = horizon_ms
        self.on_change: Callable[[], None] = lambda: None
        self.on_event: Callable[[Event], None] = lambda _: None
        self._now = now
        self._lock = threading.RLock()
        self._told: dict[TopicPartition, Told] = {}
        self._values: dict[str, Mapping[str, str]] = {}
        self._listed = False
        self._hushed_until = 0.0

    def hush(self, seconds: float) -> None:
        """Asks the threads that work on snapshots to leave the interpreter to the caller."""
        self._hushed_until = time.monotonic() + seconds

    def give_way(self) -> None:
        if (left := self._hushed_until - time.monotonic()) > 0:
            time.sleep(left)

    def update(self, events: Iterable[Event] = (), **fields: Any) -> None:
        with self._lock:
            if fresh := tuple(events):
                fields["events"] = (*self.snapshot.events, *fresh)[-KEPT_EVENTS:]
            self.snapshot = replace(self.snapshot, **fields)
            for event in fresh:
                self.on_event(event)
        self.on_change()

    def set_topology(self, found: Topology, asked: Collection[str] | None) -> None:
        """`asked` names the topics that were asked about; None is all."""
        with self._lock:
            now, topics, events = self._now(), dict(self.snapshot.topics), []
            for name in list(topics if asked is None else asked):
                old, new = topics.get(name), found.topics.get(name)
                # History goes by topic id: a namesake starts afresh.
                if old and (new is None or new.id != old.topic.id):
                    self._forget(topics.pop(name))
                    events.append(Event(Kind.TOPIC_DELETED, now, name))
            for name, topic in found.topics.items():
                if name not in topics:
                    topics[name] = TopicView.unseen(topic)
                    events += [Event(Kind.TOPIC_CREATED, now, name)] * self._listed
                elif topics[name].topic != topic:
                    topics[name] = _reshaped(topics[name], topic)
            self._listed = self._listed or asked is None
            self.update(
                events,
                at_ms=now,
                problem=None,
                cluster_id=found.cluster_id,
                brokers=found.brokers,
                topics=topics if topics != self.snapshot.topics else self.snapshot.topics,
            )

    def set_configs(self, found: Mapping[str, Mapping[str, str] | Problem]) -> None:
        with self._lock:
            topics, events = dict(self.snapshot.topics), []
            for name in found.keys() & topics.keys():
                values, before = found[name], self._values.get(name)
                if isinstance(values, Problem):
                    self._values.pop(name, None)
                    topics[name] = replace(topics[name], retention=None, config_problem=values)
                elif values != before or topics[name].retention is None:
                    shared = values.keys() & before.keys() if before else ()
                    changes = {k: (before[k], values[k]) for k in sorted(shared) if before}
                    if changes := {
                        key: pair for key, pair in changes.items() if pair[0] != pair[1]
                    }:
                        events.append(
                            Event(Kind.CONFIG_CHANGED, self._now(), name, changes=changes)
                        )
                    self._values[name] = values
                    retention = Retention.of(values)
                    topics[name] = replace(topics[name], retention=retention, config_problem=None)
            self.update(events, topics=topics)

    def set_groups(self, found: Mapping[str, Group | Problem]) -> None:
        with self._lock:
            known = self.snapshot.groups
            changed = {n: g for n, g in found.items() if isinstance(g, Group) and known.get(n) != g}
            if changed:
                self.update(groups={**known, **changed})

    def set_group_problems(self, found: Mapping[str, object]) -> None:
        with self._lock:
            known = self.snapshot.group_problems
            problems = {name: each for name, each in known.items() if name not in found}
            problems |= {name: each for name, each in found.items() if isinstance(each, Problem)}
            if problems != known:
                self.update(group_problems=problems)

    def set_offsets(
        self, ids: Mapping[str, str], findings: Mapping[TopicPartition, Finding]
    ) -> None:
        self._merge(ids, findings, lambda old, new, _: offset_events(old, new, self._now()))

    def set_logs(self, ids: Mapping[str, str], findings: Mapping[TopicPartition, Finding]) -> None:
        def events(old: PartitionView, new: PartitionView, topic: TopicView) -> Iterable[Event]:
            if new.log is None or new.range is None:
                return ()
            told = self._told.setdefault(new.tp, Told(new.range.earliest))
            return log_events(old, new, topic.retention, told, self._now())

        self._merge(ids, findings, events)

    def _merge(
        self,
        ids: Mapping[str, str],
        findings: Mapping[TopicPartition, Finding],
        differences: Callable[[PartitionView, PartitionView, TopicView], Iterable[Event]],
    ) -> None:
        """Findings about a topic that has since been replaced by a namesake are dropped."""
        with self._lock:
            snapshot, now = self.snapshot, self._now()
            changed: dict[str, list[PartitionView]] = {}
            events: list[Event] = []
            for tp, finding in findings.items():
                self.give_way()
                topic, old = snapshot.topics.get(tp.topic), snapshot.partition(tp)
                if topic is None or old is None or topic.topic.id != ids[tp.topic]:
                    continue
                new = finding(old)
                # Until the settings have been asked for, only a loss can be told.
                if topic.configured or new.overtaken:
                    new = appraise(new, topic.retention, snapshot.groups, now, self.horizon_ms)
                if tp.topic not in changed:
                    changed[tp.topic] = list(topic.partitions)
                changed[tp.topic][tp.partition] = new
                events += differences(old, new, topic)
            topics = dict(snapshot.topics)
            for name, partitions in changed.items():
                topics[name] = replace(topics[name], partitions=tuple(partitions))
            self.update(events, topics=topics)

    def _forget(self, topic: TopicView) -> None:
        self._values.pop(topic.name, None)
        for partition in topic.partitions:
            self._told.pop(partition.tp, None)


def _reshaped(view: TopicView, topic: Topic) -> TopicView:
    partitions = [
        view.partitions[index]._replace(partition=partition)
        if index < len(view.partitions)
        else PartitionView(partition)
        for index, partition in enumerate(topic.partitions)
    ]
    return replace(view, topic=topic, partitions=tuple(partitions))
