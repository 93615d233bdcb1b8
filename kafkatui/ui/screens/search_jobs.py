"""What a search's child process runs. It also finds where each record matches.

A regular expression can run for ever, and on a thread it would stop the whole app.
"""

from collections.abc import Iterator
from typing import NamedTuple

from kafkatui.model.topology import Selection
from kafkatui.present.readable import Readable, readable
from kafkatui.records.browse import Extent
from kafkatui.records.query import Query
from kafkatui.records.search import Arrivals, Ends, Matches, follow, search
from kafkatui.settings.settings import Settings


class SearchReport(NamedTuple):
    progress: Matches | Arrivals
    records: list[Readable]


def scan(
    settings: Settings, selection: Selection, extent: Extent, query: Query, committed: bool
) -> Iterator[SearchReport]:
    for matches in search(settings, selection, extent, query, committed):
        yield _report(matches, query)


def watch(
    settings: Settings,
    selection: Selection,
    extent: Extent,
    ends: Ends,
    query: Query,
    committed: bool,
) -> Iterator[SearchReport]:
    for arrivals in follow(settings, selection, extent, ends, query, committed):
        yield _report(arrivals, query)


def _report(progress: Matches | Arrivals, query: Query) -> SearchReport:
    return SearchReport(progress, [readable(each, query.pattern) for each in progress.records])
