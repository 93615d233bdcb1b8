"""Consumer groups and where they stand."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from kafkatui.model.topology import Range, TopicPartition

CLASSIC, CONSUMER, SHARE, STREAMS = "classic", "consumer", "share", "streams"


class Coverage(Enum):
    """How much of the cluster's groups and commits a look has seen."""

    COMPLETE = auto()
    VISIBLE = auto()
    """All that this account may see."""
    UNCERTAIN = auto()
    """The cluster does not say whether it hides any."""
    PARTIAL = auto()
    """A broker did not answer, so groups may be missing."""


class Commit(NamedTuple):
    offset: int
    metadata: str = ""
    leader_epoch: int | None = None


def same_commit(one: Commit | None, other: Commit | None) -> bool:
    """Not every broker keeps the leader epoch, so that is left out."""
    if one is None or other is None:
        return one is other
    return (one.offset, one.metadata) == (other.offset, other.metadata)


@dataclass(frozen=True, slots=True)
class Member:
    id: str
    client_id: str
    host: str
    assigned: frozenset[TopicPartition]
    subscribed: frozenset[str] | None = None
    """None where the broker does not say, as during a rebalance."""

    def reads(self, topic: str) -> bool:
        return topic in (self.subscribed or ()) or any(tp.topic == topic for tp in self.assigned)


@dataclass(frozen=True, slots=True)
class Group:
    name: str
    type: str
    """`classic`, `consumer` (KIP-848), `share` or `streams`."""
    state: str
    protocol: str
    """Empty for a group that never had members: one made by a reset or by `assign()`."""
    members: tuple[Member, ...] | None = None
    """None until the group has been described."""
    repartition_topics: tuple[str, ...] = ()
    changelog_topics: tuple[str, ...] = ()
    """Those of a streams group's topology, once it has been described."""

    @property
    def exists(self) -> bool:
        return self.state != "Dead"

    @property
    def live(self) -> bool:
        """Any state that we do not know counts as live."""
        return self.state not in ("Empty", "Dead") or bool(self.members)

    @property
    def is_share(self) -> bool:
        """It has start offsets in place of commits: see `model.shares`."""
        return self.type == SHARE

    @property
    def of_known_type(self) -> bool:
        """A later Kafka may bring a type whose rules we do not know."""
        return self.type in (CLASSIC, CONSUMER, SHARE, STREAMS)

    @property
    def member_topics(self) -> set[str]:
        topics: set[str] = set()
        for member in self.members or ():
            topics.update(member.subscribed or (), (tp.topic for tp in member.assigned))
        return topics

    @property
    def hides_subscriptions(self) -> bool:
        """It runs consumers, and what they read is not known. Connect's workers read nothing."""
        if not self.live or self.protocol not in (CONSUMER, SHARE, STREAMS):
            return False
        return self.members is None or any(each.subscribed is None for each in self.members)

    def has_member_on(self, topic: str) -> bool:
        return any(member.reads(topic) for member in self.members or ())

    def has_left(self, topic: str) -> bool:
        """It is running, and we have seen that no member subscribes to this topic."""
        if self.state != "Stable" or not self.members or self.has_member_on(topic):
            return False
        return all(member.subscribed is not None for member in self.members)

    def owner(self, tp: TopicPartition) -> Member | None:
        return next((member for member in self.members or () if tp in member.assigned), None)


def first_unread(committed: int | None, at: Range) -> int:
    """A commit beyond the end was not made by reading this log, and so covers none of it."""
    if committed is None or committed > at.latest:
        return at.earliest
    return committed


class Position(NamedTuple):
    committed: int
    range: Range

    @property
    def first_unread(self) -> int:
        return first_unread(self.committed, self.range)

    def past(self, next_offset: int) -> "Position":
        """Where only transaction markers lie between the commit and `next_offset`."""
        if next_offset <= self.committed:
            return self
        return Position(min(next_offset, self.range.latest), self.range)

    @property
    def lag(self) -> int:
        return self.range.latest - self.committed

    @property
    def lost(self) -> int:
        return max(0, self.range.earliest - self.committed)

    @property
    def readable(self) -> int:
        return self.range.latest - max(self.first_unread, self.range.earliest)
