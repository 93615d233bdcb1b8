"""Where a reset puts each partition. Agrees with `kafka-consumer-groups.sh --reset-offsets`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from kafkatui.model.groups import Commit
from kafkatui.model.problem import Code, Failure
from kafkatui.model.topology import Range, TopicPartition


class Scenario(StrEnum):
    EARLIEST = "earliest"
    LATEST = "latest"
    CURRENT = "current"
    OFFSET = "offset"
    SHIFT = "shift"
    TIME = "time"
    LISTED = "listed"


@dataclass(frozen=True, slots=True)
class Target:
    scenario: Scenario
    value: int = 0
    """The offset, the shift, or the instant in epoch milliseconds."""
    offsets: Mapping[TopicPartition, int] = field(default_factory=dict)
    only_out_of_range: bool = False
    only_rewind: bool = False


class Adjustment(StrEnum):
    """Why a partition does not go where the scenario points."""

    DELETED = "deleted"
    BEYOND_END = "beyond_end"
    NO_RECORD_AFTER = "no_record_after"
    NO_COMMIT = "no_commit"
    IN_RANGE = "in_range"
    WOULD_SKIP = "would_skip"


class Move(NamedTuple):
    tp: TopicPartition
    old: Commit | None
    new: Commit | None
    """None means no commit."""
    range: Range
    asked: int | None = None
    adjustment: Adjustment | None = None

    @property
    def left_alone(self) -> bool:
        return self.adjustment in (Adjustment.IN_RANGE, Adjustment.WOULD_SKIP)

    @property
    def writes(self) -> bool:
        """There is a commit to store, or one to remove."""
        return not self.left_alone and (self.old, self.new) != (None, None)

    @property
    def strands(self) -> bool:
        """The new commit lies outside the log."""
        return self.new is not None and self.new.offset != clamp(self.new.offset, self.range)

    @property
    def replayed(self) -> int:
        return max(0, -self._distance)

    @property
    def skipped(self) -> int:
        """Readable offsets passed over. Those already deleted are not skipped by the reset."""
        return max(0, self._distance)

    @property
    def _distance(self) -> int:
        if self.old is None or self.new is None:
            return 0
        return clamp(self.new.offset, self.range) - clamp(self.old.offset, self.range)


def clamp(offset: int, at: Range) -> int:
    return min(max(offset, at.earliest), at.latest)


def move(
    tp: TopicPartition, target: Target, old: Commit | None, at: Range, found: int | None = None
) -> Move:
    """`found` is the first offset stamped at or after the target's time, if there is one."""
    asked, adjustment = _aim(tp, target, old, at, found)
    offset = asked if target.scenario is Scenario.CURRENT else clamp(asked, at)
    if offset != asked:
        adjustment = Adjustment.DELETED if asked < offset else Adjustment.BEYOND_END
    in_range = old is None or at.earliest <= old.offset <= at.latest
    if target.only_out_of_range and in_range:
        return Move(tp, old, old, at, asked, Adjustment.IN_RANGE)
    if target.only_rewind and (old is None or offset > old.offset):
        return Move(tp, old, old, at, asked, Adjustment.WOULD_SKIP)
    return Move(tp, old, Commit(offset), at, asked, adjustment)


def _aim(
    tp: TopicPartition, target: Target, old: Commit | None, at: Range, found: int | None
) -> tuple[int, Adjustment | None]:
    match target.scenario:
        case Scenario.EARLIEST:
            return at.earliest, None
        case Scenario.LATEST:
            return at.latest, None
        case Scenario.CURRENT:
            return (old.offset, None) if old else (at.latest, Adjustment.NO_COMMIT)
        case Scenario.OFFSET:
            return target.value, None
        case Scenario.TIME:
            return (at.latest, Adjustment.NO_RECORD_AFTER) if found is None else (found, None)
        case Scenario.LISTED:
            return target.offsets[tp], None
        case Scenario.SHIFT:
            if old is None:
                raise Failure(
                    Code.REFUSED,
                    f"{tp} has no commit to shift from. Leave it out, or reset to an offset.",
                )
            return old.offset + target.value, None
