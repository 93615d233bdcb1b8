"""A search of the record browser: what it has found, and how far it has got."""

from dataclasses import dataclass, field

from kafkatui.model import units
from kafkatui.model.records import Record
from kafkatui.records.browse import PAGE_MEMORY, Extent
from kafkatui.records.child import Child
from kafkatui.records.matching import Pattern
from kafkatui.records.reader import weight
from kafkatui.records.search import MOST_MATCHES, Arrivals, Ends, Matches


@dataclass
class Search:
    pattern: Pattern
    records: list[Record] = field(default_factory=list)
    """In the order found."""
    child: Child[Matches] | Child[Arrivals] | None = None
    extent: Extent | None = None
    ends: Ends | None = None
    """Where following starts. None until the ends of the log have been read."""
    share: float = 0.0
    scanning: bool = True
    """It is still going through the records that were there when it began."""
    at_limit: bool = False
    followed: bool = False
    dropped: bool = False
    """Following has found more than can be kept."""

    def take(self, matches: Matches) -> None:
        self.records += [each.record for each in matches.records]
        self.share, self.at_limit = matches.share, matches.cut_short

    def take_arrivals(self, arrivals: Arrivals) -> None:
        """At the limit, the oldest matches make room."""
        self.ends = arrivals.ends
        self.records += [each.record for each in arrivals.records]
        size = sum(map(weight, self.records))
        while len(self.records) > MOST_MATCHES or (size > PAGE_MEMORY and len(self.records) > 1):
            size -= weight(self.records.pop(0))
            self.dropped = True

    def stop(self) -> None:
        self.scanning = False
        if self.child:
            self.child.cancel()

    def words(self, *, following: bool) -> str:
        count = units.count(len(self.records), "match", "matches")
        found = f"{count} for '{self.pattern.text}' in {self.share:.0%} of the log"
        if self.scanning:
            return f"{found}. Esc stops."
        if following:
            found += " and in new records"
        if self.dropped:
            return f"{found}. That is the limit: older ones are left out. Esc goes back."
        if self.at_limit:
            return f"{found}. That is the limit. Esc goes back."
        if self.share < 1 and not following:
            return f"{found}. Stopped. Esc goes back."
        return f"{found}. Esc goes back."
