"""How fast a group reads and a topic is written, and what follows from that."""

from collections.abc import Sequence
from typing import NamedTuple

from kafkatui.model.outlook import Trend
from kafkatui.model.snapshot import Reading, TopicView
from kafkatui.model.topology import TopicPartition

HOT_FACTOR = 3
"""A hot partition gets this many times the mean of the others."""
HOT_LEAST_OFFSETS = 100
"""With fewer, chance alone can do that."""


class Rates(NamedTuple):
    reads: float | None
    writes: float | None
    catch_up_ms: int | None
    """None if it is unknown, or if the group is not catching up."""


def reads_per_s(reading: Reading) -> float | None:
    trend, pace = reading.outlook.trend, reading.pace
    if trend in (Trend.STOPPED, Trend.STUCK):
        return 0.0
    if pace.stepwise_per_second is None and trend is Trend.CAUGHT_UP:
        return reading.writes_per_s
    return pace.stepwise_per_second


def rates(readings: Sequence[Reading]) -> Rates:
    """Summed over partitions. A sum with an unknown part is unknown."""
    reads = _total([reads_per_s(each) for each in readings])
    writes = _total([each.writes_per_s for each in readings])
    trends = {each.outlook.trend for each in readings}
    if trends and trends <= {Trend.CAUGHT_UP, Trend.KEEPING_UP}:
        # Between two commits every reader has some lag. Clearing more than that takes time.
        return Rates(reads, writes, _catch_up_ms(readings, reads, writes) or 0)
    if trends & {None, Trend.STOPPED, Trend.STUCK}:
        return Rates(reads, writes, None)
    return Rates(reads, writes, _catch_up_ms(readings, reads, writes))


def _total(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) if known and len(known) == len(values) else None


def _catch_up_ms(
    readings: Sequence[Reading], reads: float | None, writes: float | None
) -> int | None:
    if reads is None or writes is None:
        return None
    backlogs = [
        (_backlog(each), (reads_per_s(each) or 0) - (each.writes_per_s or 0)) for each in readings
    ]
    behind = [(backlog, gain) for backlog, gain in backlogs if backlog > 0]
    if not behind:
        return 0
    if all(gain > 0 for _, gain in behind):
        return int(max(backlog / gain for backlog, gain in behind) * 1000)
    # One consumer of several partitions reads them in turns.
    if reads > writes:
        return int(sum(backlog for backlog, _ in behind) / (reads - writes) * 1000)
    return None


def _backlog(reading: Reading) -> float:
    """What is unread, less what it has read or could have read since its last commit."""
    position, pace = reading.position, reading.pace
    if position is None:
        return 0
    since_commit = (reads_per_s(reading) or 0) * pace.still_ms() / 1000
    in_flight = (reading.writes_per_s or 0) * pace.last_step_ms / 1000
    backlog = position.readable - since_commit
    return backlog if backlog > in_flight else 0


def hot_partitions(topic: TopicView) -> set[TopicPartition]:
    """By the last minute's writes."""
    measured = [view for view in topic.partitions if view.writes.per_second is not None]
    seconds = min((view.writes.observed_ms for view in measured), default=0) / 1000
    offsets = [(view.writes.per_second or 0) * seconds for view in measured]
    return {measured[index].tp for index in hot_indexes(offsets)}


def hot_indexes(offsets: Sequence[float]) -> set[int]:
    """Given what each partition was written in the same time."""
    total, others = sum(offsets), len(offsets) - 1
    return {
        index
        for index, own in enumerate(offsets)
        if others and own >= HOT_LEAST_OFFSETS and own >= HOT_FACTOR * (total - own) / others
    }
