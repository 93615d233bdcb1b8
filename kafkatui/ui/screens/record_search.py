"""A search of the record browser: what it has found, and how far it has got."""

import heapq
from collections import defaultdict
from dataclasses import dataclass, field

from kafkatui.model import units
from kafkatui.model.decoded import DecodedRecord, latest_of
from kafkatui.model.problem import Problem
from kafkatui.present.keys import key_verdict
from kafkatui.present.readable import Readable
from kafkatui.present.table import Cell
from kafkatui.present.width import clip
from kafkatui.records.browse import PAGE_MEMORY, Extent
from kafkatui.records.child import Child
from kafkatui.records.query import Query
from kafkatui.records.search import MOST_MATCHES, Ends, Matches
from kafkatui.records.stream import decoded_weight
from kafkatui.ui.screens.search_jobs import SearchReport

LONGEST_QUOTE = 40
VERDICT_BESIDE_KEY = 180
"""The preview has the whole value, so the verdict ends after about this many columns."""


@dataclass
class Search:
    query: Query
    committed: bool
    records: list[Readable] = field(default_factory=list)
    """In the order found; those of a key, oldest first."""
    gaps: list[Problem] = field(default_factory=list)
    child: Child[SearchReport] | None = None
    extent: Extent | None = None
    ends: Ends | None = None
    """Where following starts. None until the ends of the log have been read."""
    share: float = 0.0
    scanning: bool = True
    """It is still going through the records that were there when it began."""
    at_limit: bool = False
    followed: bool = False
    count: int = 0
    """Of all matches, also those that were not kept."""
    last: dict[int, DecodedRecord] = field(default_factory=dict)
    """The last match of each partition."""

    @property
    def newest_first(self) -> bool:
        return self.followed or self.query.key is not None

    def take(self, report: SearchReport) -> None:
        progress = report.progress
        self.gaps += [each for each in progress.gaps if each not in self.gaps]
        self.count += len(report.records)
        self.last |= {each.record.partition: each.found for each in report.records}
        self.records += report.records
        if self.query.key is not None:
            self.records = _by_age(self.records)
        if isinstance(progress, Matches):
            self.share, self.at_limit = progress.share, progress.cut_short
        else:
            self.ends = progress.ends
        if self.newest_first:
            self._drop_oldest()

    def _drop_oldest(self) -> None:
        del self.records[:-MOST_MATCHES]
        size = sum(decoded_weight(each.found) for each in self.records)
        while size > PAGE_MEMORY and len(self.records) > 1:
            size -= decoded_weight(self.records.pop(0).found)

    def stop(self) -> None:
        self.scanning = False
        if self.child:
            self.child.cancel()

    def verdict(self) -> Cell | None:
        """For a key, once the log has been gone through."""
        query, extent = self.query, self.extent
        if query.key is None or extent is None or self.scanning:
            return None
        all_read = self.share == 1 and not self.gaps and len(extent.limits) == extent.partitions
        whole = all_read and not (query.pattern or query.where)
        key, latest = clip(query.key, LONGEST_QUOTE), latest_of(self.last.values())
        text, tone = key_verdict(key, latest, self.count, whole=whole, committed=self.committed)
        return Cell(clip(text, VERDICT_BESIDE_KEY + len(key)), tone)

    def words(self, *, following: bool, waited_s: int | None) -> str:
        count = units.count(len(self.records), "match", "matches")
        found = f"{count} for {_wanted(self.query)} in {self.share:.0%} of the log"
        if self.scanning and waited_s:
            return f"{found}. Waiting: no progress for {waited_s} s. Esc stops."
        if self.scanning:
            return f"{found}. Esc stops."
        if following:
            found += " and in new records"
        if self.count > len(self.records):
            return f"{found}. That is the limit: older ones are left out. Esc goes back."
        if self.at_limit:
            return f"{found}. That is the limit. Esc goes back."
        if self.share < 1 and not following:
            return f"{found}. Stopped. Esc goes back."
        return f"{found}. Esc goes back."


def _by_age(records: list[Readable]) -> list[Readable]:
    """Within a partition the offset decides, and between partitions the time."""
    by_partition = defaultdict(list)
    for each in records:
        by_partition[each.record.partition].append(each)
    return list(heapq.merge(*by_partition.values(), key=lambda each: each.record.timestamp_ms or 0))


def _wanted(query: Query) -> str:
    parts = []
    if query.pattern:
        parts.append(f"'{clip(query.pattern.text, LONGEST_QUOTE)}'")
    if query.key is not None:
        parts.append(f"key '{clip(query.key, LONGEST_QUOTE)}'")
    if query.where:
        parts.append(clip(query.where.text, LONGEST_QUOTE))
    return " and ".join(parts)
