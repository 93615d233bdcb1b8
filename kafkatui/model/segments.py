"""A replica's log, as its files or its broker's answers show it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from kafkatui.model.problem import Problem
from kafkatui.model.topology import TopicPartition


class File(NamedTuple):
    name: str
    size: int
    modified_ms: int
    changed_ms: int
    """ctime. Renaming sets it, so for a `.deleted` file it is the moment of deletion."""


class SegmentState(StrEnum):
    ACTIVE = "active"
    CLOSED = "closed"
    DELETED = "deleted"
    UNPROBED = "unprobed"
    """Offsets that may lie in any number of segments."""


class FoundBy(StrEnum):
    FILES = "files"
    BROKER = "broker"
    """The broker listed where its segments start."""
    PROBE = "probe"


class Boundaries(StrEnum):
    """How well it is known where a segment ends."""

    EXACT = "exact"
    MAY_HIDE = "may_hide"
    """Its end is proven, or it is the last. Another boundary may hide before that."""
    ESTIMATE = "estimate"
    UNKNOWN = "unknown"


class Sized(StrEnum):
    EXACT = "exact"
    ESTIMATE = "estimate"
    UNKNOWN = "unknown"


class Tier(StrEnum):
    LOCAL = "local"
    REMOTE = "remote"
    BOTH = "both"


class Stamp(StrEnum):
    """Where a segment's largest timestamp comes from."""

    RECORDS = "records"
    MTIME = "mtime"
    """The records carry none, so the broker goes by the file's modification time."""
    DOUBTFUL = "doubtful"
    """The broker may hold another value: the index is damaged, or a probe cannot see it."""
    UNKNOWN = "unknown"


class Segment(NamedTuple):
    base_offset: int
    size: int
    state: SegmentState
    largest_ms: int | None
    stamp: Stamp = Stamp.RECORDS
    next_offset: int | None = None
    """The following segment's base offset; None for the active one."""
    files: tuple[File, ...] = ()
    """The `.log` file first."""
    replaced: bool = False
    """Deleted by the cleaner, which wrote a compacted copy: no loss."""
    records: int | None = None
    """Readable records, without transaction markers, where they have been counted."""
    found_by: FoundBy | None = FoundBy.FILES
    boundaries: Boundaries = Boundaries.EXACT
    sized: Sized = Sized.EXACT
    tier: Tier = Tier.LOCAL

    @property
    def exact(self) -> bool:
        return self.boundaries is Boundaries.EXACT

    @property
    def empty(self) -> bool:
        return self.size == 0 and self.sized is Sized.EXACT

    @property
    def deleted_ms(self) -> int | None:
        return self.files[0].changed_ms if self.state is SegmentState.DELETED else None

    def end(self, latest: int) -> int:
        """The first offset that is not in this segment."""
        return max(latest, self.base_offset) if self.next_offset is None else self.next_offset


@dataclass(frozen=True, slots=True)
class Log:
    tp: TopicPartition
    broker: int
    directory: str | None
    """None where no file was read."""
    live: tuple[Segment, ...]
    """Oldest first; the last is active."""
    deleted: tuple[Segment, ...] = ()
    coarse: bool = False
    """File times are known to the second only."""
    files_problem: Problem | None = None
    """Why no file was read."""
    probe_problem: Problem | None = None
    """Why a probe stopped short."""

    @property
    def first_offset(self) -> int:
        return self.live[0].base_offset

    @property
    def size(self) -> int:
        return sum(segment.size for segment in self.live)

    @property
    def local(self) -> tuple[Segment, ...]:
        """Those on the broker's own disk. They are the last of `live`."""
        if self.live[0].tier is not Tier.REMOTE:
            return self.live
        return tuple(segment for segment in self.live if segment.tier is not Tier.REMOTE)

    @property
    def local_size(self) -> int:
        return sum(segment.size for segment in self.local)

    def count_below(self, earliest: int) -> int:
        """How many segments lie wholly below the log start, and only wait to be removed."""
        ends = (segment.next_offset for segment in self.live)
        return next(index for index, end in enumerate(ends) if end is None or end > earliest)

    @property
    def in_files(self) -> "Log | None":
        """The part whose files can be read."""
        if self.directory is None:
            return None
        return replace(self, live=self.local) if self.live[0].tier is Tier.REMOTE else self

    @property
    def records(self) -> int | None:
        """On the broker's own disk."""
        counts = [segment.records for segment in self.local]
        return None if None in counts else sum(count or 0 for count in counts)


class Tiers(NamedTuple):
    """Where a tiered partition's records are. None is unknown."""

    local_start: int | None = None
    """The first offset on the broker's own disk."""
    uploaded_end: int | None = None
    """The first offset that is not in remote storage yet. Kafka tells it from 3.9."""

    def tier_of(self, base_offset: int) -> Tier:
        if self.local_start is not None and base_offset < self.local_start:
            return Tier.REMOTE
        uploaded = self.uploaded_end is not None and base_offset < self.uploaded_end
        return Tier.BOTH if uploaded else Tier.LOCAL


def exact_count(live: Sequence[Segment]) -> int:
    """How many of the oldest segments have exact boundaries."""
    return next((index for index, each in enumerate(live) if not each.exact), len(live))


def exact_size(segments: Sequence[Segment]) -> int | None:
    if any(each.sized is not Sized.EXACT for each in segments):
        return None
    return sum(each.size for each in segments)
