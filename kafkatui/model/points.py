"""A point in a log, as reset, trim, browse and export all name it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from kafkatui.model.topology import Range, TopicPartition


@dataclass(frozen=True, slots=True)
class Earliest:
    pass


@dataclass(frozen=True, slots=True)
class Latest:
    pass


@dataclass(frozen=True, slots=True)
class AtOffset:
    offset: int


class Unused(Enum):
    OTHER_GROUP = auto()
    REPEATED = auto()
    NO_OFFSET = auto()


class UnusedRow(NamedTuple):
    line: int
    group: str
    tp: TopicPartition
    reason: Unused


@dataclass(frozen=True, slots=True)
class AtOffsets:
    """An offset of its own for each partition."""

    offsets: Mapping[TopicPartition, int]
    file: str = ""
    """Where they were read, if from a file."""
    unused: Sequence[UnusedRow] = ()


@dataclass(frozen=True, slots=True)
class AtTime:
    """The first record that is stamped at or after a moment."""

    ms: int
    short_fraction: str = ""
    """Digits such as `5`, typed after the seconds, which Kafka's tools take for milliseconds."""
    assumed_utc: bool = False
    """No zone was typed, and local time is not UTC."""


@dataclass(frozen=True, slots=True)
class AtCommit:
    group: str


Point = Earliest | Latest | AtOffset | AtOffsets | AtTime | AtCommit
Answers = Mapping[TopicPartition, int | None]
"""What the cluster says of a time or a commit. See `cluster.points.ask`."""


def offset_of(point: Point, tp: TopicPartition, at: Range, answers: Answers) -> int | None:
    """None where no record is that late, or the group has no commit. It may lie outside `at`."""
    match point:
        case Earliest():
            return at.earliest
        case Latest():
            return at.latest
        case AtOffset():
            return point.offset
        case AtOffsets():
            return point.offsets[tp]
        case AtTime() | AtCommit():
            return answers.get(tp)


def offset_or_latest(point: Point, tp: TopicPartition, at: Range, answers: Answers) -> int:
    offset = offset_of(point, tp, at, answers)
    return at.latest if offset is None else offset
