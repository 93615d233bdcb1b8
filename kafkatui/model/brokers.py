"""Each broker's share of the cluster, and what stopping it would do."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from kafkatui.model.groups import Coverage
from kafkatui.model.replication import Ailment
from kafkatui.model.snapshot import Snapshot
from kafkatui.model.topology import Partition, TopicPartition


class BrokerState(StrEnum):
    UP = "up"
    UNREACHABLE = "unreachable"
    """The cluster lists it, and it does not answer us."""
    DOWN = "down"


class Doubt(Enum):
    """Why a restart cannot be called safe, although no harm was found."""

    SILENT_BROKER = auto()
    HIDDEN_TOPICS = auto()
    MINIMUM_UNKNOWN = auto()
    QUORUM_UNKNOWN = auto()


class Restart(NamedTuple):
    """What stopping one broker now would do."""

    offline: Sequence[TopicPartition]
    under_min_isr: Sequence[TopicPartition]
    """Those that keep a leader."""
    loses_quorum: bool = False
    doubt: Doubt | None = None

    @property
    def harms(self) -> bool:
        return bool(self.offline or self.under_min_isr or self.loses_quorum)

    @property
    def is_safe(self) -> bool | None:
        if self.harms:
            return False
        return None if self.doubt else True


class BrokerHealth(NamedTuple):
    id: int
    state: BrokerState
    leaders: int
    replicas: int
    ailing: Mapping[Ailment, int]
    """Of the partitions that it holds a replica of."""
    restart: Restart | None
    """None for a broker that is down."""


class ClusterHealth(NamedTuple):
    states: Mapping[int, BrokerState]
    counts: Mapping[Ailment, int]
    """Worst first, and without zeros."""

    @property
    def troubled_brokers(self) -> list[int]:
        return [broker for broker, state in self.states.items() if state is not BrokerState.UP]

    @property
    def is_well(self) -> bool:
        return not self.counts and not self.troubled_brokers


def cluster_health(snapshot: Snapshot) -> ClusterHealth:
    counts: Counter[Ailment] = Counter()
    known = {*snapshot.brokers, *snapshot.broker_problems}
    for topic in snapshot.troubled:
        for ailment, partitions in topic.ailing.items():
            counts[ailment] += len(partitions)
            known.update(broker for each in partitions for broker in each.replicas)
    states = {broker: _state(snapshot, broker) for broker in sorted(known)}
    return ClusterHealth(states, {each: counts[each] for each in Ailment if counts[each]})


def _state(snapshot: Snapshot, broker: int) -> BrokerState:
    if broker not in snapshot.brokers:
        return BrokerState.DOWN
    return BrokerState.UNREACHABLE if broker in snapshot.broker_problems else BrokerState.UP


def minimum_unknown(snapshot: Snapshot) -> list[str]:
    """The topics whose `min.insync.replicas` could not be read."""
    return [name for name, topic in snapshot.topics.items() if topic.least_in_sync is None]


def brokers_health(snapshot: Snapshot) -> list[BrokerHealth]:
    states = cluster_health(snapshot).states
    held: dict[int, list[Partition]] = {broker: [] for broker in states}
    ailing: dict[int, Counter[Ailment]] = {broker: Counter() for broker in states}
    for topic in snapshot.topics.values():
        for partition in topic.topic.partitions:
            for broker in held.keys() & partition.replicas:
                held[broker].append(partition)
        for ailment, partitions in topic.ailing.items():
            for broker in (broker for each in partitions for broker in each.replicas):
                ailing[broker][ailment] += 1
    return [
        BrokerHealth(
            broker,
            state,
            sum(each.leader == broker for each in held[broker]),
            len(held[broker]),
            ailing[broker],
            None if state is BrokerState.DOWN else _restart(snapshot, states, broker, held[broker]),
        )
        for broker, state in states.items()
    ]


def _restart(
    snapshot: Snapshot, states: Mapping[int, BrokerState], broker: int, held: Sequence[Partition]
) -> Restart:
    down = {each for each, state in states.items() if state is BrokerState.DOWN}
    silent = {each for each, state in states.items() if state is BrokerState.UNREACHABLE}
    serving = [each for each in held if each.leader is not None and broker in each.in_sync]
    found = _without(snapshot, broker, down, serving)
    if silent - {broker} and _without(snapshot, broker, down | silent, serving).harms:
        return found._replace(doubt=Doubt.SILENT_BROKER)
    if snapshot.coverage is Coverage.VISIBLE:
        return found._replace(doubt=Doubt.HIDDEN_TOPICS)
    if any(snapshot.topics[each.tp.topic].least_in_sync is None for each in serving):
        return found._replace(doubt=Doubt.MINIMUM_UNKNOWN)
    return found._replace(doubt=Doubt.QUORUM_UNKNOWN) if snapshot.voters is None else found


def _without(
    snapshot: Snapshot, broker: int, down: Collection[int], serving: Sequence[Partition]
) -> Restart:
    gone, offline, under_min_isr = {broker, *down}, [], []
    for partition in serving:
        left = sum(each not in gone for each in partition.in_sync)
        if not left:
            offline.append(partition.tp)
        elif left < (snapshot.topics[partition.tp.topic].least_in_sync or 0):
            under_min_isr.append(partition.tp)
    voters = snapshot.voters or frozenset()
    loses_quorum = broker in voters and 2 * len(voters - gone) <= len(voters)
    return Restart(sorted(offline), sorted(under_min_isr), loses_quorum)
