"""Everything known of a cluster at one moment. Nothing in it is changed once published."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from types import MappingProxyType
from typing import NamedTuple

from kafkatui.model.config import Retention
from kafkatui.model.events import Event
from kafkatui.model.forecast import Fate
from kafkatui.model.groups import Group, Position
from kafkatui.model.outlook import SEVERITY, Outlook, Skip, Status, Unread
from kafkatui.model.pace import Pace
from kafkatui.model.problem import Problem
from kafkatui.model.schedule import Schedule
from kafkatui.model.segments import Log
from kafkatui.model.topology import Broker, Partition, Range, Topic, TopicPartition


class Reading(NamedTuple):
    """One group on one partition."""

    group: str
    tp: TopicPartition
    committed: int
    range: Range | None
    outlook: Outlook
    at_ms: int
    pace: Pace = Pace()
    skip: Skip | None = None
    unread: Unread | None = None
    problem: Problem | None = None
    """Why the last look failed; the values are then those of `at_ms`."""

    @property
    def position(self) -> Position | None:
        return None if self.range is None else Position(self.committed, self.range)

    @property
    def urgency(self) -> tuple[int, int]:
        return SEVERITY[self.outlook.status], -(self.outlook.at_ms or 0)


class PartitionView(NamedTuple):
    partition: Partition
    range: Range | None = None
    at_ms: int | None = None
    problem: Problem | None = None
    writes: Pace = Pace()
    size: int | None = None
    size_problem: Problem | None = None
    log: Log | None = None
    """The leader's segments or, where only a follower's can be read, those."""
    log_at_ms: int = 0
    log_problem: Problem | None = None
    fates: tuple[Fate, ...] = ()
    """One for each of `log.live`, or none while retention is unknown."""
    schedule: Schedule = Schedule()
    bound: int | None = None
    readings: Mapping[str, Reading] = MappingProxyType({})
    listed_earliest: int | None = None
    """The log start as it was known just before `log` was listed."""

    @property
    def tp(self) -> TopicPartition:
        return self.partition.tp

    @property
    def records(self) -> int | None:
        """The files can be newer than the offsets, but the count must go with the span."""
        count = self.leader_log.records if self.leader_log else None
        return min(count, self.range.span) if count and self.range else count

    @property
    def overtaken(self) -> bool:
        earliest = self.range.earliest if self.range else 0
        return any(each.committed < earliest for each in self.readings.values())

    @property
    def bytes_per_s(self) -> float | None:
        """The write rate, at the size that an offset has in the newest segments."""
        rate = self.writes.per_second
        if not rate or not self.log or not self.range:
            return rate and None
        newest = self.log.live[-3:]
        offsets = self.range.latest - newest[0].base_offset
        return rate * sum(each.size for each in newest) / offsets if offsets > 0 else None

    @property
    def leader_log(self) -> Log | None:
        """Replicas roll and delete separately, and only the leader's deletions lose records."""
        return self.log if self.log and self.log.broker == self.partition.leader else None


@dataclass(frozen=True)
class TopicView:
    topic: Topic
    partitions: tuple[PartitionView, ...]
    retention: Retention | None = None
    config_problem: Problem | None = None

    @classmethod
    def unseen(cls, topic: Topic) -> "TopicView":
        return cls(topic, tuple(PartitionView(partition) for partition in topic.partitions))

    @property
    def name(self) -> str:
        return self.topic.name

    @property
    def configured(self) -> bool:
        """Whether its settings have been asked for."""
        return self.retention is not None or self.config_problem is not None

    def readings(self) -> Iterator[Reading]:
        for partition in self.partitions:
            yield from partition.readings.values()

    @cached_property
    def groups(self) -> frozenset[str]:
        return frozenset(name for partition in self.partitions for name in partition.readings)

    @cached_property
    def worst(self) -> Reading | None:
        return max(self.readings(), key=lambda reading: reading.urgency, default=None)

    @cached_property
    def groups_in_trouble(self) -> frozenset[str]:
        bad = SEVERITY[Status.AT_RISK]
        return frozenset(each.group for each in self.readings() if each.urgency[0] >= bad)

    @cached_property
    def size(self) -> int | None:
        """Of the leaders whose size is known; see `size_partial`."""
        sizes = [each.size for each in self.partitions if each.size is not None]
        return sum(sizes) if sizes else None

    @property
    def size_partial(self) -> bool:
        return any(partition.size is None for partition in self.partitions)

    @cached_property
    def unreadable(self) -> int:
        return sum(partition.problem is not None for partition in self.partitions)


@dataclass(frozen=True)
class Snapshot:
    at_ms: int | None = None
    """When the cluster last answered."""
    cluster_id: str | None = None
    brokers: Mapping[int, Broker] = field(default_factory=dict)
    topics: Mapping[str, TopicView] = field(default_factory=dict)
    groups: Mapping[str, Group] = field(default_factory=dict)
    problem: Problem | None = None
    broker_problems: Mapping[int, Problem] = field(default_factory=dict)
    groups_listed: bool = False
    listing_problem: Problem | None = None
    """Why `groups` may lack some: a broker did not answer, or we may not see them all."""
    group_problems: Mapping[str, Problem] = field(default_factory=dict)
    """Groups whose commits could not be read."""
    swept: float = 0.0
    """The share of topics that have been looked at."""
    disk: str | None = None
    """Where files are read, in words."""
    events: tuple[Event, ...] = ()

    def partition(self, tp: TopicPartition) -> PartitionView | None:
        topic = self.topics.get(tp.topic)
        if topic is None or not 0 <= tp.partition < len(topic.partitions):
            return None
        return topic.partitions[tp.partition]

    def readings(self) -> Iterator[Reading]:
        for topic in self.topics.values():
            yield from topic.readings()
