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
        line, _ = found
        lines.append(line)
        if line.batch.end - position > BYTES:
            break
    return BatchPage(lines, damage, file.length)


def before(file: SegmentFile, batch: Batch) -> BatchPage:
    """The page before `batch`. Batches can only be read forward, so it starts at an index entry."""
    lines: deque[BatchLine] = deque(maxlen=BATCHES)
    damage = []
    start = file.position_before(batch.position - min(BYTES, BATCHES * batch.size))
    for found in salvage(file, start):
        if isinstance(found, Damage):
            damage.append(found)
            continue
        line, _ = found
        if line.batch.position >= batch.position:
            break
        lines.append(line)
    return BatchPage(list(lines), damage, file.length)


def holding(file: SegmentFile, offset: int) -> BatchPage:
    """From the batch with that offset, or the nearest."""
    position = file.position_of(offset)
    for found in salvage(file, position):
        if not isinstance(found, Damage):
            line, _ = found
            position = line.batch.position
            if line.batch.last_offset >= offset:
                break
    return starting(file, position)
