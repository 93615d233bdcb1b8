"""Many partitions are fetched at once, and handed on one after another, in bounded memory."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

from kafkatui.model.problem import Problem
from kafkatui.model.topology import OffsetRange, Partition

T = TypeVar("T")
WIDEST = 512
HELD_BYTES = 32 << 20
"""For the partitions whose turn has not come."""


class Piece(NamedTuple, Generic[T]):
    """What was made of some records."""

    partition: Partition
    found: T
    next_offset: int


class GapCause(Enum):
    DELETED = auto()
    OPEN_TRANSACTION = auto()
    DAMAGED = auto()
    UNAVAILABLE = auto()
    """The partition is offline, or its broker serves nothing."""


class Gap(NamedTuple):
    """Offsets that were asked for, and could not be read."""

    offsets: OffsetRange
    cause: GapCause
    problem: Problem

    @property
    def partition(self) -> Partition:
        return self.offsets.partition

    @property
    def next_offset(self) -> int:
        return self.offsets.end


@dataclass
class Track(Generic[T]):
    """One partition's part of a read."""

    wanted: OffsetRange
    position: int
    held: list[Piece[T] | Gap] = field(default_factory=list)
    held_bytes: int = 0
    records_read: int = 0
    bytes_read: int = 0
    has_enough: bool = False
    failing_since: float | None = None

    @property
    def index(self) -> int:
        return self.wanted.partition.tp.partition

    @property
    def done(self) -> bool:
        return self.has_enough or self.position >= self.wanted.end

    def add(self, found: T, size: int, count: int, next_offset: int) -> None:
        self.held.append(Piece(self.wanted.partition, found, next_offset))
        self.position, self.failing_since = next_offset, None
        self.held_bytes += size
        self.bytes_read += size
        self.records_read += count

    def skip(self, end: int, cause: GapCause, problem: Problem) -> None:
        missed = OffsetRange(self.wanted.partition, self.position, min(end, self.wanted.end))
        self.held.append(Gap(missed, cause, problem))
        self.position = missed.end


class Tracks(Generic[T]):
    """The first track is handed on as it comes. As many others are read ahead as memory allows."""

    def __init__(self, wanted: Sequence[OffsetRange]) -> None:
        self._tracks = deque(Track[T](each, each.start) for each in wanted if each.length > 0)
        self._width = WIDEST

    def __bool__(self) -> bool:
        return bool(self._tracks)

    def to_fetch(self) -> dict[int, Track[T]]:
        """By partition number."""
        while self._width > 2 and self._held_ahead() > HELD_BYTES:
            self._narrow()
        full = self._held_ahead() > HELD_BYTES
        open_tracks = islice(self._tracks, 1 if full else self._width)
        return {track.index: track for track in open_tracks if not track.done}

    def _held_ahead(self) -> int:
        return sum(track.held_bytes for track in islice(self._tracks, 1, self._width))

    def _narrow(self) -> None:
        """The later half is read again later. If it were kept, it would block the nearer half."""
        width = min(self._width, len(self._tracks))
        self._width = max(2, width // 2)
        for place in range(self._width, width):
            wanted = self._tracks[place].wanted
            self._tracks[place] = Track(wanted, wanted.start)

    def hand_on(self) -> Iterator[Piece[T] | Gap]:
        while self._tracks:
            track = self._tracks[0]
            held, track.held, track.held_bytes = track.held, [], 0
            yield from held
            if not track.done:
                return
            self._tracks.popleft()
            if track.bytes_read * self._width < HELD_BYTES // 2:
                self._width = min(WIDEST, self._width + 1)
