"""A page of records, merged by time from several partitions, fetching little more than is shown."""

import heapq
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kafkatui.model.records import Record
from kafkatui.model.topology import OffsetRange, Partition
from kafkatui.records.lanes import Gap, GapCause
from kafkatui.records.reader import Enough, Reader, weight, whole_records

LEAST_SHARE = 8
GROWTH = 4


class Merged(NamedTuple):
    records: list[Record]
    """In the order of reading."""
    gaps: list[Gap]


@dataclass
class _Source:
    """One partition: the records that are ready for the page, and the offsets not yet read."""

    rest: OffsetRange
    reach: int = 1
    """Going back: how many offsets the next step covers. The first only learns a record's size."""
    ready: deque[Record] = field(default_factory=deque)


def merged(
    reader: Reader, ranges: Sequence[OffsetRange], count: int, memory: int, *, backward: bool
) -> Merged:
    """From the start of each range or, `backward`, from its end."""
    sources = {each.partition: _Source(each) for each in ranges if each.length > 0}
    page, size = Merged([], []), 0
    heap: list[tuple[int, int]] = []
    dry, share = list(sources.values()), max(LEAST_SHARE, count // max(1, len(sources)))
    places = {partition.tp.partition: place for place, partition in enumerate(sources)}
    order = list(sources.values())
    while len(page.records) < count and size <= memory:
        # No record can be chosen while some partition may hold an earlier one.
        while waiting := [each for each in dry if not each.ready and each.rest.length > 0]:
            enough = Enough(min(share, count - len(page.records)), (memory - size) // len(waiting))
            step = _step_back if backward else _step_on
            page.gaps.extend(step(reader, {each.rest.partition: each for each in waiting}, enough))
            share *= GROWTH
        for source in dry:
            if source.ready:
                record = source.ready[0]
                when = record.timestamp_ms or 0
                heapq.heappush(heap, (-when if backward else when, places[record.partition]))
        if not heap:
            break
        source = order[heapq.heappop(heap)[1]]
        page.records.append(source.ready.popleft())
        size += weight(page.records[-1])
        dry = [source]
    return page


def _step_on(reader: Reader, sources: dict[Partition, _Source], enough: Enough) -> list[Gap]:
    gaps, counts = [], dict.fromkeys(sources, 0)
    for piece in reader.read([each.rest for each in sources.values()], whole_records, enough):
        source = sources[piece.partition]
        source.rest = source.rest._replace(start=piece.next_offset)
        if isinstance(piece, Gap):
            gaps.append(piece)
        else:
            source.ready += piece.found
            counts[piece.partition] += len(piece.found)
    for partition, source in sources.items():
        had_enough = counts[partition] >= enough.records or _size(source.ready) >= enough.memory
        if not (source.ready and had_enough):
            source.rest = source.rest._replace(start=source.rest.end)
    return gaps


def _step_back(reader: Reader, sources: dict[Partition, _Source], enough: Enough) -> list[Gap]:
    """Kafka reads forward only, so this steps back, further each time that it finds few records."""
    steps = {
        partition: each.rest._replace(start=max(each.rest.start, each.rest.end - each.reach))
        for partition, each in sources.items()
    }
    gaps, sizes, overflowed = [], dict.fromkeys(sources, 0), set()
    for piece in reader.read(list(steps.values()), whole_records):
        partition, ready = piece.partition, sources[piece.partition].ready
        if isinstance(piece, Gap):
            gaps.append(piece)
            continue
        ready.extendleft(piece.found)
        sizes[partition] += _size(piece.found)
        while len(ready) > max(1, enough.records) or (
            sizes[partition] > 2 * enough.memory and len(ready) > 1
        ):
            sizes[partition] -= weight(ready.pop())
            overflowed.add(partition)
    ended = {gap.partition for gap in gaps if gap.cause is not GapCause.DAMAGED}
    for partition, source in sources.items():
        start, ready = steps[partition].start, source.ready
        if partition in overflowed:
            source.rest, source.reach = source.rest._replace(end=ready[-1].offset), len(ready)
        elif partition in ended:
            source.rest = source.rest._replace(end=source.rest.start)
        else:
            source.rest = source.rest._replace(end=start)
            source.reach = _next_reach(source, sizes[partition], enough)
    return gaps


def _next_reach(source: _Source, size: int, enough: Enough) -> int:
    """As many offsets as should hold enough, going by the last step."""
    if not source.ready:
        return max(LEAST_SHARE, source.reach * GROWTH)
    found = len(source.ready)
    wanted = min(enough.records * GROWTH, enough.memory * found // size)
    return max(1, wanted * source.reach // found)


def _size(records: Sequence[Record]) -> int:
    return sum(map(weight, records))
