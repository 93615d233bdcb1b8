"""A segment's largest timestamp, from timestamp queries."""

from typing import NamedTuple

from kafkatui.collect.probes.wire import LARGEST_LONG, ProbeWire
from kafkatui.model.forecast import CALENDAR_END_MS
from kafkatui.model.segments import Stamp

_GROWTH = 16


class Dated(NamedTuple):
    largest_ms: int | None
    stamp: Stamp
    """With `DOUBTFUL`, the broker goes by this timestamp or a later one."""


def dated(seen_ms: int, stamp: Stamp = Stamp.RECORDS) -> Dated:
    return Dated(None, Stamp.UNKNOWN) if seen_ms < 0 else Dated(seen_ms, stamp)


def largest_stamp(
    wire: ProbeWire, base: int, end: int, seen_ms: int, *, latest: int, maybe_trimmed: bool
) -> Dated:
    """`seen_ms` is the largest of the batches that were read, and is the answer for a log in order.

    A query gives the first record of the whole log from a time on. So no record before `end` is
    that late if the answer lies at or past `end`.
    """
    largest, at_most, step = seen_ms, None, 1
    while at_most is None or largest < at_most:
        asked = largest + step if at_most is None else (largest + at_most + 1) // 2
        if asked >= LARGEST_LONG or largest >= CALENDAR_END_MS:
            return dated(largest, Stamp.DOUBTFUL)
        offset, stamp_ms = wire.first_from(asked)
        if offset is None and maybe_trimmed and _is_hidden(wire, asked, latest):
            return dated(largest, Stamp.DOUBTFUL)
        if offset is None or stamp_ms is None or offset >= end:
            at_most = asked - 1
        elif offset < base:  # An older segment holds a later record, and no query gets past it.
            return dated(largest, Stamp.DOUBTFUL)
        else:
            largest, step = max(stamp_ms, asked), step * _GROWTH
    return dated(largest)


def _is_hidden(wire: ProbeWire, asked_ms: int, latest: int) -> bool:
    """A trimmed record still dates its segment. A query that ends on one finds nothing."""
    newest = wire.newest()
    if newest is None:
        return True
    offset, stamp_ms = newest
    return stamp_ms is not None and stamp_ms >= asked_ms and (offset or 0) < latest


def newest_stamp(wire: ProbeWire, base: int, seen_ms: int) -> Dated | None:
    """Of the active segment, in one request. None where the broker cannot tell."""
    offset, stamp_ms = wire.newest() or (None, None)
    if offset is None or stamp_ms is None:
        return None
    if offset >= base or stamp_ms <= seen_ms:
        return dated(max(stamp_ms, seen_ms))
    return dated(seen_ms, Stamp.DOUBTFUL)
