"""Brokers, topics and partitions, as the cluster's metadata describes them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple


class TopicPartition(NamedTuple):
    topic: str
    partition: int

    def __str__(self) -> str:
        return f"{self.topic}-{self.partition}"

    @property
    def selection(self) -> "Selection":
        return Selection(self.topic, (self.partition,))


class Broker(NamedTuple):
    id: int
    host: str
    port: int
    rack: str | None = None


class Partition(NamedTuple):
    tp: TopicPartition
    leader: int | None
    replicas: tuple[int, ...]
    in_sync: tuple[int, ...]


class Topic(NamedTuple):
    name: str
    id: str
    """In Kafka's spelling, base64url. Empty on brokers that have no topic ids."""
    internal: bool
    partitions: tuple[Partition, ...]
    leader_epochs: tuple[int, ...] = ()
    """By partition. While one stays the same, that partition's leader has the same files."""


@dataclass(frozen=True, slots=True)
class Topology:
    cluster_id: str
    brokers: Mapping[int, Broker]
    topics: Mapping[str, Topic]
    denied: frozenset[str] = frozenset()
    """Of the topics that were asked for by name, those that this account may not see."""


class Range(NamedTuple):
    """The readable offsets of a partition: from the log start up to the high watermark."""

    earliest: int
    latest: int

    @property
    def span(self) -> int:
        return self.latest - self.earliest

    def clamp(self, offset: int) -> int:
        return min(max(offset, self.earliest), self.latest)


class OffsetRange(NamedTuple):
    """Some offsets of one partition. `end` is the first that is not included."""

    partition: Partition
    start: int
    end: int

    @property
    def length(self) -> int:
        return self.end - self.start


class Selection(NamedTuple):
    """A topic, and some of its partitions or (None) all."""

    topic: str
    partitions: tuple[int, ...] | None = None

    def __str__(self) -> str:
        """As a person would type it."""
        if self.partitions is None:
            return self.topic
        return f"{self.topic}:{','.join(map(str, self.partitions))}"

    def includes(self, partition: int) -> bool:
        return self.partitions is None or partition in self.partitions


def selections_of(tps: Iterable[TopicPartition]) -> list[Selection]:
    """One for each topic, in the order of their names."""
    by_topic: dict[str, list[int]] = {}
    for tp in sorted(set(tps)):
        by_topic.setdefault(tp.topic, []).append(tp.partition)
    return [Selection(topic, tuple(partitions)) for topic, partitions in by_topic.items()]


def merged(ranges: Iterable[OffsetRange]) -> list[OffsetRange]:
    """One for each partition, which covers all that are given of it."""
    found: dict[Partition, OffsetRange] = {}
    for partition, start, end in ranges:
        known = found.get(partition, OffsetRange(partition, start, end))
        found[partition] = OffsetRange(partition, min(start, known.start), max(end, known.end))
    return list(found.values())
