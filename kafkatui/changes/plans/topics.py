"""Creating and deleting a topic."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from kafkatui.changes.entry import ChangeKind, CreatedTopic, DeletedTopic
from kafkatui.changes.plans.plan import Breach, Objection, Step, has_grown
from kafkatui.model.snapshot import Snapshot, TopicView
from kafkatui.model.topology import OffsetRange


@dataclass(frozen=True)
class CreateRequest:
    name: str
    partitions: int | None = None
    replicas: int | None = None
    preset: str | None = None
    values: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class CreateStep(Step):
    kind = ChangeKind.CREATE_TOPIC

    request: CreateRequest
    values: Mapping[str, str]
    """The preset's, and then the request's own."""
    partitions: int
    replicas: int
    """These two are -1 where the broker will choose, and does not tell this account what."""

    @property
    def subject(self) -> str:
        return self.request.name

    @property
    def topic_ids(self) -> Mapping[str, str]:
        return {}

    @property
    def min_in_sync(self) -> int:
        return int(self.values.get("min.insync.replicas", 1))

    def changes(self) -> list[CreatedTopic]:
        return [CreatedTopic(self.subject, self.partitions, self.replicas, dict(self.values))]

    def objection(self, fresh: Self) -> Objection | None:
        return None  # The broker itself refuses a name that has been taken since.


@dataclass(frozen=True)
class DeleteTopicStep(Step):
    kind = ChangeKind.DELETE_TOPIC

    snapshot: Snapshot
    topic: TopicView
    overrides: Mapping[str, str]
    """Kept in the journal. Empty if they could not be read."""

    @property
    def subject(self) -> str:
        return self.topic.name

    @property
    def topic_ids(self) -> Mapping[str, str]:
        return {self.subject: self.topic.topic.id}

    @property
    def irreversible(self) -> bool:
        return True

    @property
    def at_stake(self) -> list[OffsetRange]:
        return self.topic.stored()

    @property
    def live_readers(self) -> list[str]:
        groups = self.snapshot.groups
        live = [groups[name] for name in self.readers if name in groups and groups[name].live]
        return sorted(group.name for group in live if not group.has_left(self.subject))

    @property
    def readers(self) -> set[str]:
        return {*self.topic.groups, *self.snapshot.joined_without_commit.get(self.subject, ())}

    @property
    def stored(self) -> int:
        return sum(offsets.length for offsets in self.at_stake)

    @property
    def blind(self) -> bool:
        return self.snapshot.blind or self.topic.unreadable > 0

    def changes(self) -> list[DeletedTopic]:
        return [DeletedTopic(self.subject, len(self.topic.partitions), dict(self.overrides))]

    def objection(self, fresh: Self) -> Objection | None:
        if fresh.topic_ids != self.topic_ids:
            return Objection(Breach.TOPIC_REPLACED)
        more = (fresh.readers - self.readers) | ({*fresh.live_readers} - {*self.live_readers})
        if more:
            return Objection(Breach.MORE_READERS, sorted(more))
        if fresh.blind and not self.blind:
            return Objection(Breach.LESS_VISIBLE)
        if has_grown(self.stored, fresh.stored):
            return Objection(Breach.MORE_DELETED)
        return None
