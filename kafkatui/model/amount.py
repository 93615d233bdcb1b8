"""How much space to free."""

import math
from typing import NamedTuple


class Amount(NamedTuple):
    size: int = 0
    percent: float | None = None
    """Of the broker's logs, in place of a size."""

    def bytes_of(self, logs: int) -> int:
        return self.size if self.percent is None else math.ceil(logs * self.percent / 100)
