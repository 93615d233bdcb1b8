"""The app's searches, as jobs for a child process. They say how far they have got."""

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from kafkatui.cluster.brokers import Brokers
from kafkatui.decoding.decoder import Decoder
from kafkatui.model.decoded import DecodedRecord
from kafkatui.model.problem import Problem
from kafkatui.model.topology import Selection, TopicPartition
from kafkatui.records.browse import PAGE_MEMORY, Browser, Extent, Limits
from kafkatui.records.query import Filter, Query
from kafkatui.records.stream import Stream, decoded_weight
from kafkatui.settings.settings import Settings

MOST_MATCHES = 1000
REPORT_S = 0.2
Ends = Mapping[TopicPartition, int]


class Matches(NamedTuple):
    records: list[DecodedRecord]
    """Those found since the last report."""
    share: float
    cut_short: bool = False
    gaps: Sequence[Problem] = ()
    """What could not be searched since the last report."""


class Arrivals(NamedTuple):
    """The matches among records that are newer than the search."""

    records: list[DecodedRecord]
    ends: Ends
    """Where to go on."""
    gaps: Sequence[Problem] = ()


def ends_of(limits: Limits) -> Ends:
    return {partition.tp: at.latest for partition, at in limits.items()}


def search(
    settings: Settings, selection: Selection, extent: Extent, query: Query, committed: bool
) -> Iterator[Matches]:
    """It stops at a limit, except for a key: there the last match is the one that counts."""
    starts = {partition.tp: at.earliest for partition, at in extent.limits.items()}
    fresh: list[DecodedRecord] = []
    gaps: list[Problem] = []
    count, size, reported = 0, 0, time.monotonic()
    for found in _stream(settings, selection, extent, starts, query, committed).read(follow=False):
        if found.gap:
            gaps.append(found.gap)
        for record in found.records:
            fresh.append(record)
            count, size = count + 1, size + decoded_weight(record)
            if query.key is None and (count >= MOST_MATCHES or size > PAGE_MEMORY):
                yield Matches(fresh, found.share, True, gaps)
                return
        if found.caught_up or len(fresh) >= MOST_MATCHES or time.monotonic() - reported > REPORT_S:
            yield Matches(fresh, found.share, False, gaps)
            fresh, gaps, reported = [], [], time.monotonic()


def follow(
    settings: Settings,
    selection: Selection,
    extent: Extent,
    ends: Ends,
    query: Query,
    committed: bool,
) -> Iterator[Arrivals]:
    """Searches what is written from `ends` on. It waits out a leader that is away."""
    stream = _stream(settings, selection, extent, ends, query, committed)
    for found in stream.read(follow=True):
        if found.records or found.gap:
            yield Arrivals(found.records, dict(stream.positions), [found.gap] if found.gap else [])


def _stream(
    settings: Settings,
    selection: Selection,
    extent: Extent,
    starts: Ends,
    query: Query,
    committed: bool,
) -> Stream:
    browser = Browser(Brokers(settings), selection, committed)
    browser.extent(may_be_offline=True)  # This learns the brokers, and proves the leaders.
    cursor = {each: starts[each.tp] for each in extent.limits}
    return Stream(
        browser, extent, cursor, Filter(query, Decoder(settings.decoding, selection.topic))
    )
