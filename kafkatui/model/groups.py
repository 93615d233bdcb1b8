"""Consumer groups and where they stand."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from kafkatui.model.topology import Range, TopicPartition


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


@dataclass(frozen=True, slots=True)
class Member:
    id: str
    client_id: str
    host: str
    assigned: frozenset[TopicPartition]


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

    @property
    def exists(self) -> bool:
        return self.state != "Dead"

    @property
    def live(self) -> bool:
        """Any state that we do not know counts as live."""
        return self.state not in ("Empty", "Dead") or bool(self.members)

    @property
    def has_commits(self) -> bool:
        """Share groups keep their progress elsewhere, so nothing can be said of their loss."""
        return self.type != "share"

    @property
    def resettable(self) -> bool:
        return self.type in ("classic", "consumer")

    def owner(self, tp: TopicPartition) -> Member | None:
        return next((member for member in self.members or () if tp in member.assigned), None)


class Position(NamedTuple):
    committed: int
    range: Range

    @property
    def lag(self) -> int:
        return self.range.latest - self.committed

    @property
    def lost(self) -> int:
        return max(0, self.range.earliest - self.committed)

    @property
    def readable(self) -> int:
        return max(0, self.range.latest - max(self.committed, self.range.earliest))
