"""Searches a range of records, saying how far it has got."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from kafkatui.cluster import metadata
from kafkatui.cluster.brokers import Brokers
from kafkatui.model.records import Record
from kafkatui.model.topology import OffsetRange
from kafkatui.records import reader
from kafkatui.records.browse import PAGE_MEMORY, Limits
from kafkatui.records.matching import Pattern
from kafkatui.records.reader import Gap, weight
from kafkatui.settings.settings import Settings

MOST_MATCHES = 1000
REPORT_S = 0.2


class Matches(NamedTuple):
    records: list[Record]
    """Those found since the last report."""
    share: float
    cut_short: bool = False


def search(
    settings: Settings, limits: Limits, pattern: Pattern, committed: bool
) -> Iterator[Matches]:
    """What retention deletes during the search can no longer be found, and is passed over."""
    brokers = Brokers(settings)
    metadata.topology(brokers, [])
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
