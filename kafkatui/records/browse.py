"""Pages of records, forward and back, over one partition or several."""

import heapq
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Literal, NamedTuple

from kafkatui.cluster import groups, offsets
from kafkatui.cluster.brokers import Brokers
from kafkatui.model.problem import Code, Failure, Problem, require
from kafkatui.model.records import Record
from kafkatui.model.reset import clamp
from kafkatui.model.topology import Partition, Range
from kafkatui.present.why import emptiness
from kafkatui.records.reader import PAGE_BYTES, chunks, weight

PAGE_MEMORY = 24 << 20
LONGEST_STEP = 10_000
Cursor = Mapping[Partition, int]


class Start(NamedTuple):
    kind: Literal["earliest", "latest", "offset", "time", "group"]
    value: int = 0
    group: str = ""


class Page(NamedTuple):
    records: list[Record]
    """Oldest first."""
    start: Cursor
    end: Cursor


def ranges(
    brokers: Brokers, partitions: Sequence[Partition], committed: bool
) -> dict[Partition, Range]:
    found = offsets.ranges(brokers, partitions, stable=committed)
    return {partition: require(found[partition.tp]) for partition in partitions}


def reachable(
    brokers: Brokers, partitions: Sequence[Partition], committed: bool
) -> tuple[dict[Partition, Range], dict[Partition, Problem]]:
    """Like `ranges`, but fails only if no partition answers."""
    found = offsets.ranges(brokers, partitions, stable=committed)
    problems = {p: each for p in partitions if isinstance(each := found[p.tp], Problem)}
    wanted = [partition for partition in partitions if partition not in problems] or partitions
    return {partition: require(found[partition.tp]) for partition in wanted}, problems


def why_empty(brokers: Brokers, partition: Partition, at: Range, committed: bool) -> str:
    """For a range without offsets, which for a committed reader need not be an empty log."""
    if committed and ranges(brokers, [partition], False)[partition].span:
        return f"An open transaction holds back all from offset {at.latest:,} on."
    return emptiness(at)


def locate(brokers: Brokers, limits: Mapping[Partition, Range], start: Start) -> Cursor:
    """Within the limits. Where a group has no commit, that partition starts at its end."""
    asked: dict[Partition, int | None] = dict.fromkeys(limits, start.value)
    if start.kind in ("earliest", "latest"):
        asked = dict.fromkeys(limits, 0 if start.kind == "earliest" else None)
    elif start.kind == "time":
        found = offsets.at_times(brokers, dict.fromkeys(limits, start.value))
        asked = {partition: require(found[partition.tp]).offset for partition in limits}
    elif start.kind == "group":
        _, commits = groups.look_up(brokers, start.group)
        asked = {each: commits[each.tp].offset if each.tp in commits else None for each in limits}
        if all(offset is None for offset in asked.values()):
            raise Failure(Code.UNKNOWN_GROUP, f"Group '{start.group}' has no commit here.")
    return {
        partition: limits[partition].latest if offset is None else clamp(offset, limits[partition])
        for partition, offset in asked.items()
    }


def forward(
    brokers: Brokers, limits: Mapping[Partition, Range], cursor: Cursor, count: int, committed: bool
) -> Page:
    start = {partition: clamp(offset, limits[partition]) for partition, offset in cursor.items()}
    step, room = _shares(count, len(start))
    streams = [
        _read_on(brokers, partition, offset, limits[partition].latest, step, room, committed)
        for partition, offset in start.items()
    ]
    records = _take(heapq.merge(*streams, key=_when), count, PAGE_MEMORY)
    reached = {record.partition: record.offset + 1 for record in records}
    end = {each: reached.get(each.tp.partition, offset) for each, offset in start.items()}
    return Page(records, start, end)


def backward(
    brokers: Brokers, limits: Mapping[Partition, Range], cursor: Cursor, count: int, committed: bool
) -> Page:
    end = {partition: clamp(offset, limits[partition]) for partition, offset in cursor.items()}
    step, room = _shares(count, len(end))
    streams = [
        _read_back(brokers, partition, limits[partition].earliest, offset, step, room, committed)
        for partition, offset in end.items()
    ]
    records = _take(heapq.merge(*streams, key=_when, reverse=True), count, PAGE_MEMORY)
    reached = {record.partition: record.offset for record in records}
    start = {each: reached.get(each.tp.partition, offset) for each, offset in end.items()}
    return Page(records[::-1], start, end)


def last(
    brokers: Brokers, limits: Mapping[Partition, Range], count: int, committed: bool
) -> Cursor:
    """Where the newest `count` records start, however many pages they fill."""
    cursor: Cursor = {partition: at.latest for partition, at in limits.items()}
    while count:
        page = backward(brokers, limits, cursor, min(count, LONGEST_STEP), committed)
        if not page.records:
            break
        cursor, count = page.start, count - len(page.records)
    return cursor


def _when(record: Record) -> int:
    return record.timestamp_ms or 0


def _shares(count: int, partitions: int) -> tuple[int, int]:
    """The records, and the memory, that each partition may hold ready for a page."""
    return max(8, count // max(1, partitions)), PAGE_MEMORY // max(1, partitions)


def _take(records: Iterator[Record], count: int, room: int) -> list[Record]:
    taken, size = [], 0
    for record in islice(records, count):
        taken.append(record)
        size += weight(record)
        if size > room:
            break
    return taken


def _read(
    brokers: Brokers, partition: Partition, start: int, end: int, committed: bool
) -> Iterator[Record]:
    found = chunks(brokers, partition, start, end, committed=committed, size=PAGE_BYTES)
    return chain.from_iterable(chunk.records for chunk in found)


def _read_on(
    brokers: Brokers,
    partition: Partition,
    start: int,
    end: int,
    step: int,
    room: int,
    committed: bool,
) -> Iterator[Record]:
    """Keeps a few records between fetches, not the batches that they came in."""
    while found := _take(_read(brokers, partition, start, end, committed), step, room):
        yield from found
        start, step = found[-1].offset + 1, step * 4


def _read_back(
    brokers: Brokers,
    partition: Partition,
    earliest: int,
    end: int,
    step: int,
    room: int,
    committed: bool,
) -> Iterator[Record]:
    """Kafka reads forward only, so this steps back, further each time that it finds a gap."""
    reach = step
    while end > earliest:
        start = max(earliest, end - reach)
        found: deque[Record] = deque()
        size, full = 0, False
        for record in _read(brokers, partition, start, end, committed):
            found.append(record)
            size += weight(record)
            while len(found) > step or (size > room and len(found) > 1):
                size, full = size - weight(found.popleft()), True
        yield from reversed(found)
        if full:
            end, reach = found[0].offset, len(found)
        else:
            end, reach = start, reach if len(found) == reach == step else reach * 4
