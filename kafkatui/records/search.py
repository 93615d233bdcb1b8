"""Searches a range of records, saying how far it has got."""

import time
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from kafkatui.cluster import metadata
from kafkatui.cluster.brokers import Brokers
from kafkatui.model.problem import Code, Failure
from kafkatui.model.records import Record
from kafkatui.model.topology import Partition, Range
from kafkatui.records.browse import PAGE_MEMORY, ranges
from kafkatui.records.matching import Pattern
from kafkatui.records.reader import Chunk, chunks, weight
from kafkatui.settings.settings import Settings

MOST_MATCHES = 1000
REPORT_S = 0.2


class Matches(NamedTuple):
    records: list[Record]
    """Those found since the last report."""
    share: float
    cut_short: bool = False


def search(
    settings: Settings, spans: Mapping[Partition, Range], pattern: Pattern, committed: bool
) -> Iterator[Matches]:
    brokers = Brokers(settings)
    metadata.topology(brokers, [])
    total, done = sum(span.span for span in spans.values()) or 1, 0
    fresh: list[Record] = []
    count, size, reported = 0, 0, time.monotonic()
    for partition, span in spans.items():
        for chunk in _surviving(brokers, partition, span, pattern, committed):
            share = (done + chunk.next_offset - span.earliest) / total
            for record in chunk.records:
                fresh.append(record)
                count, size = count + 1, size + weight(record)
                if count >= MOST_MATCHES or size > PAGE_MEMORY:
                    yield Matches(fresh, share, cut_short=True)
                    return
            if time.monotonic() - reported > REPORT_S:
                yield Matches(fresh, share)
                fresh, reported = [], time.monotonic()
        done += span.span
    yield Matches(fresh, 1.0)


def _surviving(
    brokers: Brokers, partition: Partition, span: Range, pattern: Pattern, committed: bool
) -> Iterator[Chunk]:
    """What retention takes during the search can no longer be found, and is passed over."""
    start, end = span
    while True:
        try:
            for chunk in chunks(
                brokers, partition, start, end, committed=committed, pattern=pattern
            ):
                yield chunk
                start = chunk.next_offset
            return
        except Failure as failure:
            if failure.problem.code is not Code.OUT_OF_RANGE:
                raise
            earliest = ranges(brokers, [partition], committed)[partition].earliest
            if earliest <= start:
                raise
            start = earliest
