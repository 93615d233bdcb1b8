"""Deleting the records below a point."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from kafkatui.changes.entry import ChangeKind, TrimChange
from kafkatui.changes.plans.plan import Breach, Objection, Step, further_loss
from kafkatui.model import units
from kafkatui.model.freeing import needed_from
from kafkatui.model.points import Answers, AtOffset, AtTime, Latest, offset_or_latest
from kafkatui.model.problem import Code, Failure, Problem, inapplicable
from kafkatui.model.snapshot import PartitionView, Snapshot, TopicView
from kafkatui.model.topology import OffsetRange, Range, Selection, TopicPartition
from kafkatui.model.whatif import WhatIf, trim_effect


@dataclass(frozen=True)
class SlowestGroup:
    """On each partition, the lowest commit of all the groups that read the topic."""


@dataclass(frozen=True)
class ReadSegments:
    """Whole segments that all groups have read, as `free` has chosen them."""


@dataclass(frozen=True)
class TrimRequest:
    selection: Selection
    to: AtOffset | AtTime | Latest | SlowestGroup | ReadSegments


@dataclass(frozen=True)
class TrimStep(Step):
    kind = ChangeKind.TRIM

    request: TrimRequest
    targets: Mapping[TopicPartition, int]
    what_if: WhatIf

    @property
    def subject(self) -> str:
        return self.what_if.topic.name

    @property
    def topic_ids(self) -> Mapping[str, str]:
        return {self.subject: self.what_if.topic.topic.id}

    @property
    def idle(self) -> bool:
        return not self.at_stake

    @property
    def irreversible(self) -> bool:
        return True

    @property
    def at_stake(self) -> list[OffsetRange]:
        return self.what_if.at_stake

    @property
    def emptied(self) -> list[TopicPartition]:
        """The partitions that lose all of their records."""
        effects = [each for each in self.what_if.effects if each.at_stake]
        return [each.view.tp for each in effects if each.earliest_after == each.view.latest]

    def changes(self) -> list[TrimChange]:
        return [TrimChange(*each.partition.tp, each.start, each.end) for each in self.at_stake]

    def objection(self, fresh: Self) -> Objection | None:
        return further_loss(self.what_if, fresh.what_if)

    def can_follow(self, objection: Objection) -> bool:
        """The fresh step keeps the offsets, which fit neither a new topic nor a slower group."""
        replaced = objection.breach is Breach.TOPIC_REPLACED
        return not replaced and not isinstance(self.request.to, SlowestGroup | ReadSegments)


def trim_step(
    request: TrimRequest,
    snapshot: Snapshot,
    answers: Answers,
    previewed: Mapping[TopicPartition, int] | None = None,
) -> TrimStep:
    """To check a preview again, `previewed` holds its offsets, which are the ones to be written."""
    topic = snapshot.select(request.selection)
    if topic.retention and topic.retention.compacts and not topic.retention.deletes:
        message = f"'{topic.name}' is compacted, and Kafka trims only where the policy has delete."
        raise inapplicable(message)
    if isinstance(request.to, SlowestGroup) and snapshot.blind:
        raise Failure(Code.REFUSED, f"The slowest group cannot be known. {_why_blind(snapshot)}")
    if isinstance(request.to, ReadSegments):
        refuse_unseen_readers(snapshot)
    ranges = {view.tp: _range(view) for view in topic.partitions}
    if previewed is not None:
        targets = previewed
    elif isinstance(request.to, SlowestGroup):
        targets = _slowest_commits(snapshot, topic)
    else:
        assert not isinstance(request.to, ReadSegments)
        targets = {tp: offset_or_latest(request.to, tp, at, answers) for tp, at in ranges.items()}
        if isinstance(request.to, AtOffset):
            _refuse_unwritten(request.to.offset, ranges)
    effects = [trim_effect(v, ranges[v.tp], targets.get(v.tp, 0)) for v in topic.partitions]
    return TrimStep(request, targets, WhatIf(snapshot, topic, effects))


def refuse_unseen_readers(snapshot: Snapshot) -> None:
    """Groups that this account may never see are only warned of."""
    if snapshot.groups_failed or snapshot.unplaced_groups:
        message = f"What the groups have read cannot be known. {_why_blind(snapshot)}"
        raise Failure(Code.REFUSED, message)


def _why_blind(snapshot: Snapshot) -> str:
    if snapshot.listing_problem:
        return snapshot.listing_problem.message
    unread = [*snapshot.group_problems, *snapshot.unplaced_groups]
    return f"What {units.names(unread)} has read is not known."


def _range(view: PartitionView) -> Range:
    if view.problem or view.range is None:
        raise Failure.of(view.problem or Problem(Code.TIMEOUT, f"{view.tp} could not be read."))
    return view.range


def _refuse_unwritten(offset: int, ranges: Mapping[TopicPartition, Range]) -> None:
    for tp, at in ranges.items():
        if not 0 <= offset <= at.latest:
            message = f"{tp} has no offset {offset:,}: its latest is {at.latest:,}."
            raise Failure(Code.OUT_OF_RANGE, message)


def _slowest_commits(snapshot: Snapshot, topic: TopicView) -> dict[TopicPartition, int]:
    if not snapshot.readers_of([topic.name]):
        raise inapplicable(f"No group has a commit on '{topic.name}'.")
    return {view.tp: min(needed_from(snapshot, view).values()) for view in topic.partitions}
