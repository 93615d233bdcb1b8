"""Where a group's consumer would start now, under each `auto.offset.reset`."""

from typing import NamedTuple

from kafkatui.model.snapshot import Reading


class Starts(NamedTuple):
    earliest: int
    latest: int
    none: int | None
    """None where the consumer stops with an error."""


def starts(reading: Reading) -> Starts | None:
    """None if it is not known, and for a share group, which has a setting of its own."""
    at, committed = reading.range, reading.committed
    if at is None or reading.problem or reading.share:
        return None
    if committed is not None and at.earliest <= committed <= at.latest:
        return Starts(committed, committed, committed)
    return Starts(at.earliest, at.latest, None)
