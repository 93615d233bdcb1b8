"""Where a reset puts each partition. Agrees with `kafka-consumer-groups.sh --reset-offsets`."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from kafkatui.model.groups import Commit, first_unread
from kafkatui.model.points import Answers, AtCommit, AtTime, Point, offset_of
from kafkatui.model.problem import Code, Failure
from kafkatui.model.shares import ShareProgress
from kafkatui.model.topology import Range, TopicPartition


@dataclass(frozen=True, slots=True)
class Target:
    point: Point
    shift: int | None = None
    """Added to the commit that the point names."""
    only_out_of_range: bool = False
    only_rewind: bool = False
    copies: bool = False
    """The point is another group's commit."""


class Adjustment(StrEnum):
    """Why a partition does not go to the target."""

    DELETED = "deleted"
    BEYOND_END = "beyond_end"
    NO_RECORD_AFTER = "no_record_after"
    NO_COMMIT = "no_commit"
    NO_SOURCE_COMMIT = "no_source_commit"
    IN_RANGE = "in_range"
    WOULD_SKIP = "would_skip"


_LEFT_ALONE = (Adjustment.NO_SOURCE_COMMIT, Adjustment.IN_RANGE, Adjustment.WOULD_SKIP)


class Move(NamedTuple):
    tp: TopicPartition
    old: Commit | None
    new: Commit | None
    """None means no commit."""
    range: Range
    asked: int | None = None
    adjustment: Adjustment | None = None
    reads_topic: bool = False
    """The group has a commit somewhere on this topic, so all that no commit covers is unread."""
    share: ShareProgress | None = None
    """Of a share group, whose `old` is its start offset."""

    @property
    def reached(self) -> int | None:
        """How far the group has read."""
        if self.share:
            return self.share.position
        return self.old.offset if self.old else None

    @property
    def way_back(self) -> Commit | None:
        """What an undo must write."""
        return Commit(self.share.resume) if self.share else self.old

    @property
    def left_alone(self) -> bool:
        return self.adjustment in _LEFT_ALONE

    @property
    def writes(self) -> bool:
        """There is a commit to store, or one to remove."""
        return not self.left_alone and (self.old, self.new) != (None, None)

    @property
    def strands(self) -> bool:
        """The new commit lies outside the log."""
        return self.new is not None and self.new.offset != self.range.clamp(self.new.offset)

    @property
    def replayed(self) -> int:
        return max(0, -self._distance)

    @property
    def skipped(self) -> int:
        """Readable offsets passed over. Those already deleted are not skipped by the reset."""
        if self.skip_is_bound and self.share and self.new:
            return self.share.most_unfinished_below(self.range.clamp(self.new.offset), self.range)
        return max(0, self._distance)

    @property
    def skip_is_bound(self) -> bool:
        """`skipped` is the most that it can be, as we cannot see which records are finished."""
        if self.share is None or self.new is None or self.left_alone:
            return False
        has_gaps = self.share.resume < self.share.position
        passes_all = self.new.offset >= self.range.latest
        return self.share.lag is None or (has_gaps and not passes_all)

    @property
    def skips_from(self) -> int:
        """No offset below this is skipped."""
        start = self.way_back.offset if self.way_back else None
        return self.range.clamp(first_unread(start, self.range))

    @property
    def _distance(self) -> int:
        if self.new is None or self.left_alone or not (self.old or self.reads_topic):
            return 0
        if self.reached == self.new.offset:
            return 0
        start = first_unread(self.reached, self.range)
        return self.range.clamp(self.new.offset) - self.range.clamp(start)


def move(
    tp: TopicPartition, target: Target, old: Commit | None, at: Range, answers: Answers
) -> Move:
    if target.copies and tp not in answers:
        return Move(tp, old, old, at, None, Adjustment.NO_SOURCE_COMMIT)
    asked, adjustment = _aim(tp, target, at, answers)
    # As in Kafka's tool, --to-current alone keeps an offset that is out of range.
    keeps_commit = isinstance(target.point, AtCommit) and target.shift is None and not target.copies
    offset = asked if keeps_commit else at.clamp(asked)
    if offset != asked:
        adjustment = Adjustment.DELETED if asked < offset else Adjustment.BEYOND_END
    in_range = old is None or at.earliest <= old.offset <= at.latest
    if target.only_out_of_range and in_range:
        return Move(tp, old, old, at, asked, Adjustment.IN_RANGE)
    if target.only_rewind and (old is None or offset > first_unread(old.offset, at)):
        return Move(tp, old, old, at, asked, Adjustment.WOULD_SKIP)
    return Move(tp, old, Commit(offset), at, asked, adjustment)


def share_move(
    tp: TopicPartition, target: Target, share: ShareProgress, at: Range, answers: Answers
) -> Move:
    """The same rules, from the group's position. A rewind must pass no unfinished record."""
    planned = move(tp, target, Commit(share.position), at, answers)
    start = Commit(share.start)
    planned = planned._replace(old=start, share=share)
    if target.only_rewind and planned.skipped:
        planned = planned._replace(adjustment=Adjustment.WOULD_SKIP)
    return planned._replace(new=start) if planned.left_alone else planned


def _aim(
    tp: TopicPartition, target: Target, at: Range, answers: Answers
) -> tuple[int, Adjustment | None]:
    offset = offset_of(target.point, tp, at, answers)
    if offset is not None:
        return offset + (target.shift or 0), None
    if target.shift is not None:
        message = f"{tp} has no commit to shift from. Leave it out, or reset to an offset."
        raise Failure(Code.REFUSED, message)
    if isinstance(target.point, AtTime):
        return at.latest, Adjustment.NO_RECORD_AFTER
    return at.latest, Adjustment.NO_COMMIT
