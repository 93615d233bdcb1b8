"""What a run of batches says about the segment that holds it."""

from enum import Enum, auto
from typing import NamedTuple

from kafkatui.disk.batches import Damage, header, whole_batches


class StretchEnd(Enum):
    CLOSED = auto()
    """The segment ends here."""
    GOES_ON = auto()
    """The answer was cut inside the next batch, so that one is in the same segment."""
    UNSEEN = auto()


class Stretch(NamedTuple):
    """Batches that follow each other in one segment. Timestamps are each batch's largest."""

    start: int
    end: int
    size: int
    batches: int
    first_ms: int
    last_ms: int
    largest_ms: int
    last_size: int
    next_size: int
    """Of the batch that was cut, if its header was read."""
    ending: StretchEnd

    @property
    def closed(self) -> bool:
        return self.ending is StretchEnd.CLOSED

    @property
    def bytes_per_offset(self) -> float:
        return self.size / (self.end - self.start)

    def next_read(self, size: int) -> tuple[int, int]:
        """The offset and size of a fetch that goes on by about `size` bytes.

        A fetch at `end` might start in the next segment unnoticed. Unless that is ruled out, the
        last batch is read again.
        """
        if self.ending is StretchEnd.GOES_ON:
            return self.end, self.next_size + size
        return self.end - 1, self.last_size + size

    def then(self, more: "Stretch") -> "Stretch":
        """With the answer to `next_read`."""
        size, batches = self.size + more.size, self.batches + more.batches
        if more.start < self.end:
            size, batches = size - self.last_size, batches - 1
        return more._replace(
            start=self.start,
            size=size,
            batches=batches,
            first_ms=self.first_ms,
            largest_ms=max(self.largest_ms, more.largest_ms),
        )


def stretch_of(data: bytes) -> Stretch | None:
    """Of the whole batches in a fetch's answer. None if it has none."""
    batches = [batch for batch, _ in whole_batches(data)]
    if not batches:
        return None
    if old := next((batch for batch in batches if batch.opaque), None):
        raise Damage(old.position, "a batch in the old format does not give its first offset")
    first, last = batches[0], batches[-1]
    cut = header(data, last.end, last.end)
    return Stretch(
        start=first.base_offset,
        end=last.last_offset + 1,
        size=last.end,
        batches=len(batches),
        first_ms=first.max_timestamp,
        last_ms=last.max_timestamp,
        largest_ms=max(batch.max_timestamp for batch in batches),
        last_size=last.size,
        next_size=cut.size if cut else 0,
        ending=StretchEnd.GOES_ON if len(data) > last.end else StretchEnd.UNSEEN,
    )
