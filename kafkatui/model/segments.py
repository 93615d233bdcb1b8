"""A replica's log as its files show it."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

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


class Stamp(StrEnum):
    """Where a segment's largest timestamp comes from."""

    RECORDS = "records"
    MTIME = "mtime"
    """The records carry none, so the broker goes by the file's modification time."""
    DOUBTFUL = "doubtful"
    """The index is damaged or implausible; the broker may hold another value."""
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
    directory: str
    live: tuple[Segment, ...]
    """Oldest first; the last is active."""
    deleted: tuple[Segment, ...] = ()
    coarse: bool = False
    """File times are known to the second only."""

    @property
    def first_offset(self) -> int:
        return self.live[0].base_offset

    @property
    def size(self) -> int:
        return sum(segment.size for segment in self.live)

    @property
    def records(self) -> int | None:
        counts = [segment.records for segment in self.live]
        return None if None in counts else sum(count or 0 for count in counts)
