"""Where a share group stands on a partition.

It has no commit. Its members finish records in any order, and the broker tells only a start offset
and how many records are unfinished. The start offset trails: it stays at the last batch that was
finished, however long ago that was.
"""

from typing import NamedTuple

from kafkatui.model.problem import Problem
from kafkatui.model.topology import Range


class ShareOffset(NamedTuple):
    """As the broker gives it."""

    start: int
    lag: int | None
    """The unfinished offsets from `start` to the end, deleted ones included. None if not told."""

    def progress(self, at: Range | Problem | None) -> "ShareProgress":
        """`at` must be read before the lag, or records written in between count as finished."""
        if self.lag is None or not isinstance(at, Range):
            return ShareProgress(self.start, self.start, None, self.start)
        position = max(self.start, at.latest - self.lag)
        resume = position if self.lag == 0 else max(self.start, min(position, at.earliest))
        return ShareProgress(self.start, position, self.lag, resume)


class ShareProgress(NamedTuple):
    start: int
    position: int
    """Where its commit would be if it finished records in order. Lag and loss count from here."""
    lag: int | None
    resume: int
    """The highest offset, up to `position`, that passes no unfinished record still in the log."""

    @property
    def uncertain(self) -> bool:
        """Some of the unfinished records may lie below `position`."""
        return self.lag != 0 and self.start < self.position

    def most_unfinished_below(self, offset: int, at: Range) -> int:
        """Of the records that can still be read."""
        return max(0, min(offset - max(self.resume, at.earliest), at.latest - self.position))

    def has_read_since(self, before: "ShareProgress", latest: int | None = None) -> bool:
        """Its start offset need not move when it reads. `latest` was read after `before`."""
        if self.lag is None or before.lag is None:
            return False
        return self.lag < before.lag or (latest is not None and self.position > latest - before.lag)

    def steadied(self, before: "ShareProgress | None", latest: int) -> "ShareProgress":
        """Records written during a look make `position` too low, which is no step back.

        `latest` is read after the lag.
        """
        if before is None or self.lag is None or before.start != self.start:
            return self
        if self.position < before.position <= latest - self.lag:
            return self._replace(position=before.position)
        return self
