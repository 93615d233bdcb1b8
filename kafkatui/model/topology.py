"""Brokers, topics and partitions, as the cluster's metadata describes them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple


class TopicPartition(NamedTuple):
    topic: str
    partition: int

    def __str__(self) -> str:
        return f"{self.topic}-{self.partition}"


class Broker(NamedTuple):
    id: int
    host: str
    port: int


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


@dataclass(frozen=True, slots=True)
class Topology:
    cluster_id: str
    brokers: Mapping[int, Broker]
    topics: Mapping[str, Topic]


class Range(NamedTuple):
    """The readable offsets of a partition: from the log start up to the high watermark."""

    earliest: int
    latest: int

    @property
    def span(self) -> int:
        return self.latest - self.earliest


class Selection(NamedTuple):
    """A topic, and some of its partitions or (None) all."""

    topic: str
    partitions: tuple[int, ...] | None = None
