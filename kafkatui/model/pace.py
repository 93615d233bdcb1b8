"""How fast a counter moves, from the samples seen of it."""

from typing import NamedTuple

WINDOW_MS = 60_000
SHORTEST_MS = 900
SPACING_MS = 5_000
Samples = tuple[tuple[int, int], ...]


class Pace(NamedTuple):
    """Recent samples of a counter that only grows. A step back starts it afresh."""

    samples: Samples = ()
    moves: Samples = ()
    """The samples in which the counter differed from the sample before."""

    def add(self, at_ms: int, value: int) -> "Pace":
        if not self.samples or value < self.samples[-1][1]:
            return Pace(((at_ms, value),))
        moves = self.moves if value == self.samples[-1][1] else _thinned(self.moves, at_ms, value)
        return Pace(_thinned(self.samples, at_ms, value), moves)

    def with_moves(self, moves: Samples) -> "Pace":
        """With the exact moments of its last moves, which the looks only come near."""
        if not self.samples or moves[-1][1] != self.samples[-1][1]:
            return self
        earlier = tuple(move for move in moves[:1] if move[0] < self.samples[0][0])
        return Pace((*earlier, *self.samples), moves)

    @property
    def moved_ms(self) -> int | None:
        """When it was last seen to have moved."""
        return self.moves[-1][0] if self.moves else None

    @property
    def observed_ms(self) -> int:
        return self.samples[-1][0] - self.samples[0][0] if self.samples else 0

    @property
    def per_second(self) -> float | None:
        if self.observed_ms < SHORTEST_MS:
            return None
        return (self.samples[-1][1] - self.samples[0][1]) * 1000 / self.observed_ms

    @property
    def stepwise_per_second(self) -> float | None:
        """The rate of a counter that rises in steps, as a commit does: from move to move."""
        if len(self.moves) < 2:
            return None
        (start, first), (before, _), (end, last) = self.moves[0], *self.moves[-2:]
        late = max(0, self.still_ms() - max(end - before, SPACING_MS))
        return (last - first) * 1000 / (end - start + late) if end - start >= SHORTEST_MS else None

    @property
    def last_step_ms(self) -> int:
        """The time between its last two moves."""
        return self.moves[-1][0] - self.moves[-2][0] if len(self.moves) > 1 else 0

    def still_ms(self) -> int:
        """For how long it has been seen not to move."""
        if not self.samples:
            return 0
        return self.samples[-1][0] - (self.moved_ms or self.samples[0][0])


def _thinned(kept: Samples, at_ms: int, value: int) -> Samples:
    if len(kept) > 1 and kept[-1][0] - kept[-2][0] < SPACING_MS:
        kept = kept[:-1]
    while len(kept) > 1 and at_ms - kept[1][0] >= WINDOW_MS:
        kept = kept[1:]
    return (*kept, (at_ms, value))
