"""Which whole segments can leave a broker's disk without costing a visible group a record."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum, auto
from itertools import accumulate
from typing import NamedTuple

from kafkatui.model.groups import first_unread
from kafkatui.model.segments import Log, Segment, SegmentState, Sized
from kafkatui.model.snapshot import PartitionView, Snapshot, TopicView
from kafkatui.model.topic_kinds import holds_state
from kafkatui.model.topology import TopicPartition


class Exclusion(Enum):
    """Why a topic's records stay. Naming the topic lifts the first five."""

    INTERNAL = auto()
    COMPACTED = auto()
    STATE = auto()
    KEEPS_ALL = auto()
    NO_READER = auto()
    NEVER_TRIMMED = auto()
    """Kafka trims only where the policy has `delete`."""
    TIERED = auto()
    UNSEEN = auto()
    NO_SEGMENTS = auto()
    """Its segments could be neither read nor probed."""
    SMALL = auto()
    """Only the largest partitions are looked into."""


def exclusions(snapshot: Snapshot, topic: TopicView) -> tuple[Exclusion | None, Exclusion | None]:
    """What keeps it out in any case, and what keeps it out unless the user names it."""
    retention = topic.retention
    if retention is None:
        return Exclusion.UNSEEN, None
    if not retention.deletes:
        return Exclusion.NEVER_TRIMMED, None
    if retention.tiered:
        return Exclusion.TIERED, None
    has_reader = topic.name in snapshot.topic_groups or topic.name in snapshot.joined_without_commit
    doubts = {
        Exclusion.INTERNAL: topic.topic.internal,
        Exclusion.COMPACTED: retention.compacts,
        Exclusion.STATE: holds_state(topic.topic),
        Exclusion.KEEPS_ALL: retention.unlimited,
        Exclusion.NO_READER: not has_reader,
    }
    return None, next((doubt for doubt, holds in doubts.items() if holds), None)


def needed_from(snapshot: Snapshot, view: PartitionView) -> dict[str, int]:
    """For each group on the topic, the first offset that it still needs of this partition."""
    assert view.range
    topic, needed = view.tp.topic, {}
    for name in (*snapshot.readers_of([topic]), *snapshot.joined_without_commit.get(topic, ())):
        committed = None
        if reading := view.readings.get(name):
            committed = reading.share.resume if reading.share else reading.committed
        needed[name] = first_unread(committed, view.range)
    return needed


class Stock(NamedTuple):
    """One replica's closed segments, by what keeps them."""

    tp: TopicPartition
    earliest: int
    read: Sequence[Segment]
    """The oldest ones, which every visible group has read."""
    held: Mapping[frozenset[str], int]
    """The bytes of the later ones, oldest first, by the groups that have yet to read them."""
    going: int
    """Bytes that are below the log start already, and only wait for the next check."""
    is_estimate: bool


def stock_of(view: PartitionView, log: Log, needed: Mapping[str, int], broker: int) -> Stock:
    """`log` may be the leader's, whose segments this broker's replica only resembles."""
    assert view.range
    earliest, latest = view.range
    below, read = log.count_below(earliest), []
    held: Counter[frozenset[str]] = Counter()
    for segment in log.live[below:]:
        end = segment.next_offset
        is_known = segment.state is not SegmentState.UNPROBED and segment.sized is not Sized.UNKNOWN
        if end is None or end > latest:
            break
        if waiting := frozenset(name for name, offset in needed.items() if offset < end):
            held[waiting] += segment.size
        elif is_known:
            read.append(segment)
        else:
            break
    is_exact = all(each.exact and each.sized is Sized.EXACT for each in read)
    going = sum(each.size for each in log.live[:below])
    return Stock(view.tp, earliest, read, held, going, log.broker != broker or not is_exact)


class Cut(NamedTuple):
    """What goes from one partition. It may be nothing."""

    stock: Stock
    segments: Sequence[Segment]

    @property
    def earliest_after(self) -> int:
        return (self.segments[-1].next_offset or 0) if self.segments else self.stock.earliest

    @property
    def size(self) -> int:
        return sum(each.size for each in self.segments)

    @property
    def newest_ms(self) -> int | None:
        return max(filter(None, (each.largest_ms for each in self.segments)), default=None)


def cuts(stocks: Sequence[Stock], wanted: int) -> list[Cut]:
    """The oldest segments of all partitions, and none without which `wanted` is reached too."""
    by_age = sorted(
        (age, index, stock.tp, stock.read[index].size)
        for stock in stocks
        # A segment cannot go before the older ones of its partition, whatever its own timestamp.
        for index, age in enumerate(accumulate((s.largest_ms or 0 for s in stock.read), max))
    )
    counts: Counter[TopicPartition] = Counter()
    taken, total = [], 0
    for _, index, tp, size in by_age:
        if total >= wanted:
            break
        taken.append((index, tp, size))
        counts[tp] += 1
        total += size
    for index, tp, size in reversed(taken):
        if index == counts[tp] - 1 and total - size >= wanted:
            counts[tp] -= 1
            total -= size
    return [Cut(stock, stock.read[: counts[stock.tp]]) for stock in stocks]


def holders(stocks: Iterable[Stock]) -> list[tuple[frozenset[str], int]]:
    """The bytes that only each set of groups keeps, the most first."""
    total: Counter[frozenset[str]] = Counter()
    for stock in stocks:
        total.update(stock.held)
    return [(groups, size) for groups, size in total.most_common() if size]
