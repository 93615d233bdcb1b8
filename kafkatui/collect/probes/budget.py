"""How much probes may ask of a cluster."""

import threading
import time
from collections.abc import Callable

KIB, MIB = 1 << 10, 1 << 20
PER_PARTITION = 16 * MIB
"""For the segments that are still in the log. What a deleted one cost is given back."""
PER_COMMAND = 256 * MIB
COMMAND_S = 20.0
BACKGROUND_PER_S = 100_000
BACKGROUND_BURST = 4 * MIB
KEPT_FOR_THE_NEXT = 2 * MIB
"""A long listing leaves this much of the burst, so that what comes on screen is probed at once."""
BACKGROUND_S = 1.0
"""For one look. The next look goes on where it stopped."""
PER_REQUEST = KIB
"""Charged on top of the answer's size, so that small requests are limited too."""
LONGEST_REST_S = 30.0
"""In the background, between two looks at an active segment that is being written to."""
THROTTLED_REST_S = 60.0


class Allowance:
    """A token bucket of bytes. A request is made while any is left, and paid for afterwards."""

    def __init__(
        self, most: int, per_s: int = 0, monotonic: Callable[[], float] = time.monotonic
    ) -> None:
        self._most, self._per_s, self._monotonic = most, per_s, monotonic
        self._left, self._counted_at = float(most), monotonic()
        self._lock = threading.Lock()

    @property
    def left(self) -> float:
        return self._after(0)

    def spend(self, size: int) -> None:
        self._after(size + PER_REQUEST)

    def _after(self, spent: int) -> float:
        with self._lock:
            now = self._monotonic()
            earned = (now - self._counted_at) * self._per_s
            self._left, self._counted_at = min(self._most, self._left + earned) - spent, now
            return self._left
