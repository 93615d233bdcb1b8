"""What a look found: plain, comparable data. `state` folds facts into a snapshot."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import NamedTuple

from kafkatui.model.config import TemporarySettings
from kafkatui.model.groups import Coverage, Group
from kafkatui.model.habit import CommitHistory
from kafkatui.model.health import Lane
from kafkatui.model.history import Curves, Series
from kafkatui.model.losses import Loss, Mark
from kafkatui.model.outlook import Unread
from kafkatui.model.problem import Problem
from kafkatui.model.segments import Log, Tiers
from kafkatui.model.shares import ShareProgress
from kafkatui.model.topology import Broker, Range, Topic, TopicPartition
from kafkatui.model.transactions import OpenTransaction


class Seen(NamedTuple):
    """Where and when a fact was seen, by the viewer's clock."""

    cluster_id: str | None
    """None until the cluster has answered once."""
    asked_ms: int
    """The fact is at least this new. Its age, and its order among facts, go by this."""
    answered_ms: int


@dataclass(frozen=True, slots=True)
class TopicsSeen:
    seen: Seen
    brokers: Mapping[int, Broker]
    topics: Mapping[str, Topic]
    asked: frozenset[str] | None
    """The names that were asked for, or None for all. One that is not in `topics` is gone."""
    denied: frozenset[str] = frozenset()
    """Or else it is one of these, which the account may no longer see."""


@dataclass(frozen=True, slots=True)
class ClusterFailed:
    """No broker answered the request for topics."""

    seen: Seen
    problem: Problem


@dataclass(frozen=True, slots=True)
class SettingsSeen:
    seen: Seen
    topic_ids: Mapping[str, str]
    values: Mapping[str, Mapping[str, str] | Problem]


@dataclass(frozen=True, slots=True)
class GroupsListed:
    seen: Seen
    groups: Mapping[str, Group]
    coverage: Coverage
    problem: Problem | None = None
    """Why the coverage is not complete."""


@dataclass(frozen=True, slots=True)
class GroupsDescribed:
    seen: Seen
    groups: Mapping[str, Group]


@dataclass(frozen=True, slots=True)
class CommitsHidden:
    """The account may not see every topic, so a group can have commits that we do not see."""

    seen: Seen
    problem: Problem


@dataclass(frozen=True, slots=True)
class ReadersSeen:
    """The topics on which each of these groups has commits."""

    seen: Seen
    topics: Mapping[str, frozenset[str] | Problem]
    last_of_listing: bool = False
    """With this fact, every listed group has been asked."""


class PartitionSeen(NamedTuple):
    range: Range | Problem
    committed: Mapping[str, int | None] = MappingProxyType({})
    """By group. Every group that is known to read the topic was asked.

    None is a group that has no commit here, although it reads the topic and records are stored.
    """
    size: int | Problem | None = None
    """None where it was not asked for."""
    bound: int | None = None
    """Time retention cannot move the log start past this offset within the horizon."""
    unread: Mapping[int, Unread] = MappingProxyType({})
    """What a fetch found at each group's first unread offset."""
    awaits_figures: bool = False
    """A size, bound or fetch was slow, and was not waited for."""
    shares: Mapping[str, ShareProgress] = MappingProxyType({})
    """By share group. Its `committed` is the position in this."""
    marks: Mapping[str, Mark] = MappingProxyType({})
    """What earlier runs saw of the commits that are new to this one."""
    oldest_ms: int | None = None
    transaction: OpenTransaction | None = None
    """One that begins where a group's reading ends."""


@dataclass(frozen=True, slots=True)
class OffsetsSeen:
    seen: Seen
    topic_ids: Mapping[str, str]
    partitions: Mapping[TopicPartition, PartitionSeen]
    groups: Mapping[str, Problem | None]
    """The groups that were asked, each with the reason if its commits could not be read."""
    retention_ms: Mapping[str, int]
    """For each topic, the limit that its bounds were worked out for."""

    def by_topic(self) -> dict[str, "OffsetsSeen"]:
        """The same news in parts, which can be folded one by one in any order."""
        found: dict[str, dict[TopicPartition, PartitionSeen]] = {}
        for tp, seen in self.partitions.items():
            found.setdefault(tp.topic, {})[tp] = seen
        return {name: replace(self, partitions=own) for name, own in found.items()}


@dataclass(frozen=True, slots=True)
class TiersSeen:
    seen: Seen
    topic_ids: Mapping[str, str]
    tiers: Mapping[TopicPartition, Tiers | None]
    """None where the topic is no longer tiered."""


@dataclass(frozen=True, slots=True)
class LogsSeen:
    """One broker's segments of some partitions."""

    seen: Seen
    topic_ids: Mapping[str, str]
    broker: int
    logs: Mapping[TopicPartition, Log | Problem]
    earliest_before: Mapping[TopicPartition, int]
    """Each log start, as it was known just before the files were listed."""
    source: str | None = None
    """Where the files are read, such as `local`."""


@dataclass(frozen=True, slots=True)
class BrokersSeen:
    """How our connections to each broker are doing."""

    seen: Seen
    drops: Mapping[int, int]
    """A count that rises whenever the broker may have restarted."""
    problems: Mapping[int, Problem]


@dataclass(frozen=True, slots=True)
class QuorumSeen:
    seen: Seen
    voters: frozenset[int]


@dataclass(frozen=True, slots=True)
class BrokerSettingsSeen:
    seen: Seen
    values: Mapping[int, Mapping[str, str] | Problem]


@dataclass(frozen=True, slots=True)
class ClockSeen:
    """A broker's clock is ahead of ours by between these amounts. None is no limit."""

    seen: Seen
    broker: int
    least_ms: int | None
    most_ms: int | None


@dataclass(frozen=True, slots=True)
class CommitTimesSeen:
    """The timestamp that each broker gave to the newest commit that it stores."""

    seen: Seen
    newest_ms: Mapping[int, int]


@dataclass(frozen=True, slots=True)
class DeletedFilesSeen:
    """When each `.log.deleted` file on one broker was renamed, by that broker's clock."""

    seen: Seen
    broker: int
    renamed_ms: tuple[tuple[TopicPartition, int], ...]
    coarse: bool
    """The times are known to the second only."""


@dataclass(frozen=True, slots=True)
class LaneEnded:
    """One run of a refresh lane is over, with a problem or without."""

    seen: Seen
    lane: Lane
    problem: Problem | None


@dataclass(frozen=True, slots=True)
class SweepAdvanced:
    seen: Seen
    share: float
    """Of all topics, the share that has been looked at once."""


@dataclass(frozen=True, slots=True)
class CommitLogSeen:
    seen: Seen
    histories: Mapping[str, CommitHistory]


@dataclass(frozen=True, slots=True)
class TemporaryChangesSeen:
    """All that the journal shows to be in force, by topic."""

    seen: Seen
    settings: Mapping[str, TemporarySettings]


@dataclass(frozen=True, slots=True)
class LedgerSeen:
    seen: Seen
    losses: Sequence[Loss]
    problem: Problem | None
    """Why the memory's file could not be used."""


@dataclass(frozen=True, slots=True)
class TrendsSeen:
    seen: Seen
    curves: Mapping[Series, Curves]


Fact = (
    TopicsSeen
    | ClusterFailed
    | SettingsSeen
    | GroupsListed
    | GroupsDescribed
    | CommitsHidden
    | ReadersSeen
    | OffsetsSeen
    | TiersSeen
    | LogsSeen
    | BrokersSeen
    | QuorumSeen
    | BrokerSettingsSeen
    | ClockSeen
    | CommitTimesSeen
    | DeletedFilesSeen
    | LaneEnded
    | SweepAdvanced
    | CommitLogSeen
    | TemporaryChangesSeen
    | LedgerSeen
    | TrendsSeen
)
