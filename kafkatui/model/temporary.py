"""Outlooks under a temporary change of our own: its limits until it ends, and then the old ones."""

from collections.abc import Callable

from kafkatui.model.config import Retention
from kafkatui.model.outlook import Status
from kafkatui.model.snapshot import PartitionView, Reading

Appraise = Callable[[PartitionView, Retention, int], PartitionView]
"""Judges a partition under a retention, and within a horizon."""


def across_restore(
    view: PartitionView,
    appraise: Appraise,
    during: Retention,
    after: Retention,
    now_ms: int,
    until_ms: int,
    horizon_ms: int,
) -> PartitionView:
    first = appraise(view, during, min(horizon_ms, until_ms - now_ms))
    if after.keeps_less_than(during):  # The bound was asked for under the longer limit.
        view = view._replace(bound=view.latest)
    later = appraise(view, after, horizon_ms).readings
    ends_in_sight = until_ms <= now_ms + horizon_ms
    readings = {
        name: _joined(each, later[name], until_ms, ends_in_sight)
        for name, each in first.readings.items()
    }
    return first._replace(readings=readings)


def _joined(during: Reading, after: Reading, until_ms: int, ends_in_sight: bool) -> Reading:
    outlook, left = during.outlook, during.headroom
    if outlook.status is Status.SAFE and ends_in_sight:
        outlook = after.outlook
        if outlook.at_ms is not None and outlook.reason is not None:
            outlook = outlook._replace(at_ms=max(outlook.at_ms, until_ms))
    if left.known and (left.until_ms is None or left.until_ms >= until_ms):
        left = after.headroom
        if left.until_ms is not None:
            left = left._replace(until_ms=max(left.until_ms, until_ms))
    return during._replace(outlook=outlook, headroom=left)
