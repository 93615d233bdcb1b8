"""A segment's batches a page at a time, reading little more than is shown."""

from collections import deque
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from kafkatui.disk.batches import Batch, Damage
from kafkatui.disk.segment_file import FIRST_WINDOW, SegmentFile
from kafkatui.records.contents import BatchLine, salvage

BATCHES = 200
BYTES = 16 * FIRST_WINDOW


class BatchPage(NamedTuple):
    lines: Sequence[BatchLine]
    damage: Sequence[Damage]
    length: int
    """Of the whole file."""


def starting(file: SegmentFile, position: int) -> BatchPage:
    lines, damage = [], []
    for found in islice(salvage(file, position), BATCHES):
        if isinstance(found, Damage):
            damage.append(found)
            continue
        lines.append(found[0])
        if found[0].batch.end - position > BYTES:
            break
    return BatchPage(lines, damage, file.length)


def before(file: SegmentFile, batch: Batch) -> BatchPage:
    """Batches cannot be walked backward, so this walks up to it from an index entry."""
    lines: deque[BatchLine] = deque(maxlen=BATCHES)
    damage = []
    start = file.position_before(batch.position - min(BYTES, BATCHES * batch.size))
    for found in salvage(file, start):
        if isinstance(found, Damage):
            damage.append(found)
        elif found[0].batch.position >= batch.position:
            break
        else:
            lines.append(found[0])
    return BatchPage(list(lines), damage, file.length)


def holding(file: SegmentFile, offset: int) -> BatchPage:
    """From the batch with that offset, or the nearest."""
    position = file.position_of(offset)
    for found in salvage(file, position):
        if not isinstance(found, Damage):
            position = found[0].batch.position
            if found[0].batch.last_offset >= offset:
                break
    return starting(file, position)
