"""How fast a counter moves, from the samples seen of it."""

from typing import NamedTuple

WINDOW_MS = 60_000
SHORTEST_MS = 900
SPACING_MS = 5_000


class Pace(NamedTuple):
    """Recent samples of a counter that only grows. A step back starts it afresh."""

    samples: tuple[tuple[int, int], ...] = ()
    moved_ms: int | None = None
    """When it was last seen to have moved."""

    def add(self, at_ms: int, value: int) -> "Pace":
        if not self.samples or value < self.samples[-1][1]:
            return Pace(((at_ms, value),))
        moved = at_ms if value != self.samples[-1][1] else self.moved_ms
        kept = self.samples
        if len(kept) > 1 and kept[-1][0] - kept[-2][0] < SPACING_MS:
            kept = kept[:-1]
        while len(kept) > 1 and at_ms - kept[1][0] >= WINDOW_MS:
            kept = kept[1:]
        return Pace((*kept, (at_ms, value)), moved)

    @property
    def observed_ms(self) -> int:
        return self.samples[-1][0] - self.samples[0][0] if self.samples else 0

    @property
    def per_second(self) -> float | None:
        if self.observed_ms < SHORTEST_MS:
            return None
        return (self.samples[-1][1] - self.samples[0][1]) * 1000 / self.observed_ms

    def still_ms(self) -> int:
        """For how long it has been seen not to move."""
        if not self.samples:
            return 0
        return self.samples[-1][0] - (self.moved_ms or self.samples[0][0])
