"""Searches a range of records, saying how far it has got."""

import time
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from kafkatui.cluster import metadata
from kafkatui.cluster.brokers import Brokers
from kafkatui.model.problem import Failure
from kafkatui.model.records import Record
from kafkatui.model.topology import OffsetRange, Range, Selection, TopicPartition
from kafkatui.records import reader
from kafkatui.records.browse import PAGE_MEMORY, Browser, Limits
from kafkatui.records.matching import Pattern
from kafkatui.records.reader import Gap, weight
from kafkatui.settings.settings import Settings

MOST_MATCHES = 1000
REPORT_S = 0.2
FOLLOW_S = 0.5
Ends = Mapping[TopicPartition, int]


class Matches(NamedTuple):
    records: list[Record]
    """Those found since the last report."""
    share: float
    cut_short: bool = False


class Arrivals(NamedTuple):
    """The matches among records that are newer than the search."""

    records: list[Record]
    ends: Ends
    """Where to go on."""
    cut_short: bool


def ends_of(limits: Limits) -> Ends:
    return {partition.tp: at.latest for partition, at in limits.items()}


def search(
    settings: Settings, limits: Limits, pattern: Pattern, committed: bool
) -> Iterator[Matches]:
    """What retention deletes during the search can no longer be found, and is passed over."""
    brokers = Brokers(settings)
    metadata.topology(brokers, [])
    yield from _scan(brokers, limits, pattern, committed)


def follow(
    settings: Settings, selection: Selection, ends: Ends, pattern: Pattern, committed: bool
) -> Iterator[Arrivals]:
    """Searches what is written from `ends` on. It waits out a leader that is away."""
    brokers = Brokers(settings)
    browser = Browser(brokers, selection, committed)
    while True:
        try:
            unread = {
                partition: Range(at.clamp(ends.get(partition.tp, at.earliest)), at.latest)
                for partition, at in browser.extent().limits.items()
            }
            reports = list(_scan(brokers, unread, pattern, committed))
        except Failure as failure:
            if failure.problem.code not in reader.PASSING:
                raise
        else:
            ends = {**ends, **ends_of(unread)}
            if records := [record for each in reports for record in each.records]:
                yield Arrivals(records, ends, reports[-1].cut_short)
        time.sleep(FOLLOW_S)


def _scan(brokers: Brokers, limits: Limits, pattern: Pattern, committed: bool) -> Iterator[Matches]:
    total, done = sum(at.span for at in limits.values()) or 1, 0
    fresh: list[Record] = []
    count, size, reported = 0, 0, time.monotonic()
    for partition, at in limits.items():
        wanted = OffsetRange(partition, *at)
        for chunk in reader.read(brokers, wanted, committed=committed, pattern=pattern):
            if isinstance(chunk, Gap):
                continue
            share = (done + chunk.next_offset - at.earliest) / total
            for record in chunk.records:
                fresh.append(record)
                count, size = count + 1, size + weight(record)
                if count >= MOST_MATCHES or size > PAGE_MEMORY:
                    yield Matches(fresh, share, cut_short=True)
                    return
            if time.monotonic() - reported > REPORT_S:
                yield Matches(fresh, share)
                fresh, reported = [], time.monotonic()
        done += at.span
    yield Matches(fresh, 1.0)
