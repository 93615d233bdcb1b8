"""Searches a range of records, saying how far it has got."""

import time
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from kafkatui.cluster import metadata
from kafkatui.cluster.brokers import Brokers
from kafkatui.model.records import Record
from kafkatui.model.topology import Partition, Range
from kafkatui.records.browse import PAGE_MEMORY
from kafkatui.records.matching import Pattern
from kafkatui.records.reader import chunks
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
        for chunk in chunks(brokers, partition, *span, committed=committed, pattern=pattern):
            share = (done + chunk.next_offset - span.earliest) / total
            for record in chunk.records:
                fresh.append(record)
                count, size = count + 1, size + len(record.value or b"")
                if count >= MOST_MATCHES or size > PAGE_MEMORY:
                    yield Matches(fresh, share, cut_short=True)
                    return
            if time.monotonic() - reported > REPORT_S:
                yield Matches(fresh, share)
                fresh, reported = [], time.monotonic()
        done += span.span
    yield Matches(fresh, 1.0)
