"""An open transaction, which a `read_committed` reader cannot get past."""

from typing import NamedTuple


class OpenTransaction(NamedTuple):
    start: int
    """Its first offset on this partition, which is the last stable offset."""
    producer_id: int | None = None
    name: str | None = None
    """Its `transactional.id`."""
    since_ms: int | None = None
    """It has been open at least since then, by the broker's clock."""
