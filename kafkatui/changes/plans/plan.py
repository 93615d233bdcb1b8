"""A plan: one step for each group or topic that a change covers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import ClassVar, NamedTuple, Self

from kafkatui.changes.entry import Change, ChangeKind, JournalEntry
from kafkatui.model.problem import Code, Inapplicable, Problem
from kafkatui.model.snapshot import Reading
from kafkatui.model.topology import OffsetRange, TopicPartition
from kafkatui.model.whatif import WhatIf

READ_ONLY = Problem(Code.READ_ONLY, "kafkatui was started read-only, so this cannot be applied.")
TOLERATED_GROWTH = 0.1
"""A busy topic ages while its preview is read. Without some slack, none could be confirmed."""


class Breach(Enum):
    """A precondition that held at the preview, and does not hold now."""

    BLOCKED = auto()
    TOPIC_REPLACED = auto()
    OTHER_TOPICS = auto()
    OTHER_PARTITIONS = auto()
    OTHER_GROUP_TYPE = auto()
    COMMIT_CHANGED = auto()
    TARGET_LEFT_LOG = auto()
    SETTINGS_CHANGED = auto()
    FILE_CHANGED = auto()
    MORE_READERS = auto()
    MORE_LOSERS = auto()
    GROUP_WENT_BACK = auto()
    LESS_VISIBLE = auto()
    MORE_DELETED = auto()
    MORE_EFFECTS = auto()


class Objection(NamedTuple):
    """A breach, with whichever details it has."""

    breach: Breach
    groups: Sequence[str] = ()
    tp: TopicPartition | None = None
    offset: int | None = None
    blocker: Problem | None = None


class Step(ABC):
    """What a change does to one group or one topic. Every kind is a frozen dataclass."""

    kind: ClassVar[ChangeKind]
    watched: ClassVar[bool] = False
    """Whether it is cheap enough to plan again every second while it is on screen."""
    takes_turns: ClassVar[bool] = True
    """Whether two of these on one subject must not run at once."""

    @property
    @abstractmethod
    def subject(self) -> str: ...

    @property
    @abstractmethod
    def topic_ids(self) -> Mapping[str, str]: ...

    @abstractmethod
    def changes(self) -> Sequence[Change]:
        """What it writes, as the journal keeps it."""

    @abstractmethod
    def objection(self, fresh: Self) -> Objection | None:
        """Its preconditions: how the same step, planned again just now, must not differ."""

    def can_follow(self, objection: Objection) -> bool:
        """Whether the step that `objection` compared it with still does what was asked."""
        return True

    @property
    def blocker(self) -> Problem | None:
        """Why it cannot be applied as things stand."""
        return None

    @property
    def idle(self) -> bool:
        """There is nothing to write."""
        return False

    @property
    def irreversible(self) -> bool:
        """It may destroy records, so the user must type a name first."""
        return False

    @property
    def at_stake(self) -> Sequence[OffsetRange]:
        """Records that it deletes or skips, which can be saved first."""
        return ()


@dataclass(frozen=True)
class Plan:
    """It has one preview, one confirmation, one journal entry and one undo."""

    steps: tuple[Step, ...]
    """All of one kind."""
    as_of_ms: int
    read_only: bool = False
    undoes: str | None = None
    """The id of the journal entry that it takes back."""
    left_out: Mapping[str, Problem] = field(default_factory=dict)
    """Of an undo: the groups for which no step could be planned."""
    unsettled: Sequence[JournalEntry] = ()
    """Earlier changes of the same groups or topics, which may yet land on top of this one."""
    passed_over: Mapping[str, Problem] = field(default_factory=dict)
    """Those that a glob matched or that were marked, and for which no step could be planned."""

    @property
    def is_whole(self) -> bool:
        return not self.left_out and not self.unplanned

    @property
    def unplanned(self) -> dict[str, Problem]:
        """Those that it passes over by a fault."""
        return {n: why for n, why in self.passed_over.items() if not isinstance(why, Inapplicable)}

    @property
    def ready(self) -> list[Step]:
        """The steps that have something to write and are not blocked."""
        return [step for step in self.steps if not step.blocker and not step.idle]

    @property
    def blockers(self) -> list[Problem]:
        found = [step.blocker for step in self.steps if step.blocker]
        if self.read_only and len(found) < len(self.steps):
            found.append(READ_ONLY)
        return found

    @property
    def closes_undone(self) -> bool:
        """Once written, it leaves nothing of the entry that it undoes, and nothing can follow."""
        return not self.left_out and all(each.id != self.undoes for each in self.unsettled)

    @property
    def watched(self) -> bool:
        return all(step.watched for step in self.steps)

    @property
    def applicable(self) -> bool:
        return bool(self.ready) and not self.read_only

    @property
    def at_stake(self) -> list[OffsetRange]:
        return [offsets for step in self.steps for offsets in step.at_stake]

    def can_follow(self, objection: Objection) -> bool:
        """Whether it can be previewed again. Old values mean nothing to a topic made since."""
        if self.undoes and objection.breach in (Breach.TOPIC_REPLACED, Breach.OTHER_TOPICS):
            return False
        return all(step.can_follow(objection) for step in self.steps)

    def objection(self, fresh: "Plan") -> Objection | None:
        pairs = zip(self.steps, fresh.steps, strict=True)
        return next(filter(None, (step.objection(now) for step, now in pairs)), None)


def has_grown(previewed: int, fresh: int) -> bool:
    return fresh > previewed * (1 + TOLERATED_GROWTH)


def further_loss(previewed: WhatIf, fresh: WhatIf) -> Objection | None:
    """The preconditions of every step that deletes records."""
    if fresh.topic.topic.id != previewed.topic.topic.id:
        return Objection(Breach.TOPIC_REPLACED)
    known_losses, losses = previewed.losses, fresh.losses
    if more := sorted(losses.keys() - known_losses.keys()):
        return Objection(Breach.MORE_LOSERS, more)
    for before, now in zip(previewed.effects, fresh.effects, strict=False):
        for name in now.losses:
            if _went_back(before.view.readings.get(name), now.view.readings.get(name)):
                return Objection(Breach.GROUP_WENT_BACK, [name], now.view.tp)
    if fresh.blind and not previewed.blind:
        return Objection(Breach.LESS_VISIBLE)
    hit = sorted(name for name in losses if has_grown(known_losses[name], losses[name]))
    if hit or has_grown(previewed.offsets_at_stake, fresh.offsets_at_stake):
        return Objection(Breach.MORE_DELETED, hit)
    return None


def _went_back(before: Reading | None, now: Reading | None) -> bool:
    return before is not None and now is not None and now.first_unread < before.first_unread
