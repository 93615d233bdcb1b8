"""A partition with so few records that each can be drawn."""

from collections.abc import Mapping
from typing import NamedTuple

from kafkatui.model.decoded import DecodedRecord
from kafkatui.model.snapshot import PartitionView

MOST_OFFSETS, MOST_BYTES = 24, 1 << 20
MOST_DELETED = 4
"""How many offsets below the log start are still drawn."""


class ShortLog(NamedTuple):
    records: Mapping[int, DecodedRecord]
    """By offset. Those below the log start were read before they were deleted."""
    read_below: int
    """An offset below this that has no record is a hole."""


def is_short(view: PartitionView) -> bool:
    if view.range is None or view.problem or view.local_only:
        return False
    return view.range.span <= MOST_OFFSETS and (view.size or 0) <= MOST_BYTES


def superseded(log: ShortLog) -> set[int]:
    """The offsets of the records whose key has a newer record."""
    keyed = [each.record for _, each in sorted(log.records.items()) if each.record.key is not None]
    newest = {record.key: record.offset for record in keyed}
    return {record.offset for record in keyed if newest[record.key] != record.offset}
