"""A page of records, merged by time from several partitions, fetching little more than is shown."""

import heapq
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kafkatui.model.records import Record
from kafkatui.model.topology import OffsetRange
from kafkatui.records.reader import Enough, Reader, weight, whole_records
from kafkatui.records.tracks import Gap, GapCause

LEAST_SHARE = 8
READ_AT_FIRST = 4000
"""Over all partitions. Reading more than the page takes saves round trips."""
GROWTH = 4


class Merged(NamedTuple):
    records: list[Record]
    """In the order of reading."""
    gaps: list[Gap]


@dataclass
class _Source:
    """One partition: the records that are ready for the page, and the offsets not yet read."""

    rest: OffsetRange
    share: int
    """How many records its next step reads."""
    ready: deque[Record] = field(default_factory=deque)
    last_step: "_Step | None" = None

    @property
    def index(self) -> int:
        return self.rest.partition.tp.partition

    @property
    def is_dry(self) -> bool:
        return not self.ready and self.rest.length > 0


class _Step(NamedTuple):
    """What going back has found, which tells how far to go next."""

    offsets: int
    records: int
    size: int


def merged(
    reader: Reader, ranges: Sequence[OffsetRange], count: int, memory: int, *, backward: bool
) -> Merged:
    """From the start of each range or, `backward`, from its end."""
    ranges = [each for each in ranges if each.length > 0]
    share = max(LEAST_SHARE, max(count, READ_AT_FIRST) // max(1, len(ranges)))
    sources = [_Source(each, share) for each in ranges]
    step = _step_back if backward else _step_on
    page, size = Merged([], []), 0
    heap: list[tuple[int, int]] = []
    unranked = list(range(len(sources)))
    while len(page.records) < count and size <= memory:
        # No record can be chosen while some partition may hold an earlier one.
        while any(sources[place].is_dry for place in unranked):
            # The others that run low come along, as each step costs a round trip.
            wanted = count - len(page.records)
            low = [
                s for s in sources if s.rest.length > 0 and 2 * len(s.ready) < min(s.share, wanted)
            ]
            room = (memory - size) // len(low)
            low = [each for each in low if not each.ready or _size(each.ready) < room // 2]
            enough = {each.index: Enough(min(each.share, wanted), room) for each in low}
            page.gaps.extend(step(reader, {each.index: each for each in low}, enough))
        for place in unranked:
            if ready := sources[place].ready:
                when = ready[0].timestamp_ms or 0
                heapq.heappush(heap, (-when if backward else when, place))
        if not heap:
            break
        _, place = heapq.heappop(heap)
        source = sources[place]
        page.records.append(source.ready.popleft())
        size += weight(page.records[-1])
        if not source.ready:
            source.share *= GROWTH
        unranked = [place]
    return page


def _step_on(
    reader: Reader, sources: Mapping[int, _Source], enough: Mapping[int, Enough]
) -> list[Gap]:
    gaps: list[Gap] = []
    found: dict[int, list[Record]] = {index: [] for index in sources}
    for piece in reader.read([each.rest for each in sources.values()], whole_records, enough):
        source = sources[piece.partition.tp.partition]
        source.rest = source.rest._replace(start=piece.next_offset)
        if isinstance(piece, Gap):
            gaps.append(piece)
        else:
            found[source.index] += piece.found
    for index, records in found.items():
        source, (most, room) = sources[index], enough[index]
        source.ready += records
        if not records or (len(records) < most and _size(records) < room):
            source.rest = source.rest._replace(start=source.rest.end)
    return gaps


def _step_back(
    reader: Reader, sources: Mapping[int, _Source], enough: Mapping[int, Enough]
) -> list[Gap]:
    """Kafka reads forward only, so this reads from a little further back, and keeps the last."""
    steps = {}
    for index, source in sources.items():
        start = source.rest.end - _reach(source.last_step, enough[index])
        steps[index] = source.rest._replace(start=max(source.rest.start, start))
    tails = {index: _Tail(enough[index]) for index in sources}
    gaps: list[Gap] = []
    for piece in reader.read(list(steps.values()), whole_records):
        if isinstance(piece, Gap):
            gaps.append(piece)
        else:
            tails[piece.partition.tp.partition].add(piece.found)
    ended = {gap.partition.tp.partition for gap in gaps if gap.cause is not GapCause.DAMAGED}
    for index, source in sources.items():
        tail, start = tails[index], steps[index].start
        if tail.overflowed:
            start = tail.records[0].offset
        source.ready += reversed(tail.records)
        source.last_step = _Step(source.rest.end - start, len(tail.records), tail.size)
        nothing_earlier = index in ended and not tail.overflowed
        source.rest = source.rest._replace(end=source.rest.start if nothing_earlier else start)
    return gaps


def _reach(last: _Step | None, enough: Enough) -> int:
    """How many offsets should hold enough. The first step only learns a record's size."""
    if last is None:
        return 1
    if not last.records:
        return last.offsets * GROWTH
    records = min(enough.records, enough.memory * last.records // last.size + 1)
    return max(1, records * last.offsets // last.records)


class _Tail:
    """The last records of a stretch that may hold far more than was expected."""

    def __init__(self, enough: Enough) -> None:
        self._enough = enough
        self.records: deque[Record] = deque()
        self.size, self.overflowed = 0, False

    def add(self, records: Sequence[Record]) -> None:
        self.records += records
        self.size += _size(records)
        most, room = self._enough
        while len(self.records) > most or (self.size > 2 * room and len(self.records) > 1):
            self.size -= weight(self.records.popleft())
            self.overflowed = True


def _size(records: Iterable[Record]) -> int:
    return sum(map(weight, records))
