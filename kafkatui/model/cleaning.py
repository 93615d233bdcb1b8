"""Why the log cleaner has not compacted a partition yet."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

from kafkatui.model.config import Retention
from kafkatui.model.segments import Log
from kafkatui.model.topology import Range


class CleanerState(Enum):
    NOT_COMPACTED = auto()
    ALL_ACTIVE = auto()
    REST_ACTIVE = auto()
    """Everything else has been cleaned."""
    TOO_YOUNG = auto()
    TOO_CLEAN = auto()
    DUE = auto()


class Cleaning(NamedTuple):
    """Why the cleaner has not removed what it could, with the figures of that reason."""

    state: CleanerState
    cleaned_below: int = 0
    least_age_ms: int = 0
    dirty_ratio: float = 0.0
    needed_ratio: float = 0.0


def why_not_cleaned(
    log: Log, at: Range, config: Mapping[str, str], checkpoint: int | None, now_ms: int
) -> Cleaning:
    """Follows `LogCleanerManager.cleanableOffsets` and `grabFilthiestCompactedLog`."""
    if not Retention.of(config).compacts:
        return Cleaning(CleanerState.NOT_COMPACTED)
    if checkpoint is None or not at.earliest <= checkpoint <= at.latest:
        checkpoint = at.earliest
    closed = log.live[:-1]
    dirty = [each for each in closed if each.end(at.latest) > checkpoint]
    if not closed:
        return Cleaning(CleanerState.ALL_ACTIVE)
    if not dirty:
        return Cleaning(CleanerState.REST_ACTIVE, cleaned_below=checkpoint)
    lag = int(config.get("min.compaction.lag.ms", 0))
    ripe = 0
    for segment in dirty:
        if lag and (segment.largest_ms or 0) > now_ms - lag:
            break
        ripe += segment.size
    if not ripe:
        return Cleaning(CleanerState.TOO_YOUNG, least_age_ms=lag)
    clean = sum(each.size for each in closed) - sum(each.size for each in dirty)
    ratio, needed = ripe / (clean + ripe), float(config.get("min.cleanable.dirty.ratio", 0.5))
    longest = int(config.get("max.compaction.lag.ms", 1 << 63))
    overdue = now_ms - (dirty[0].largest_ms or now_ms) > longest
    state = CleanerState.DUE if ratio > needed or overdue else CleanerState.TOO_CLEAN
    return Cleaning(state, dirty_ratio=ratio, needed_ratio=needed)
