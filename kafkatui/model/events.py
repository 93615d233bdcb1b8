"""Things that were seen to happen."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from kafkatui.model.config import Retention
from kafkatui.model.forecast import Fate, Reason


class EventKind(StrEnum):
    ROLLED = "rolled"
    ANNOUNCED = "announced"
    ELIGIBLE = "eligible"
    DELETED = "deleted"
    UNLINKED = "unlinked"
    COMPACTED = "compacted"
    TRIMMED = "trimmed"
    EARLIEST_MOVED = "earliest_moved"
    OVERDUE = "overdue"
    OVERTAKEN = "overtaken"
    SKIPPED = "skipped"
    CONFIG_CHANGED = "config_changed"
    TOPIC_CREATED = "topic_created"
    TOPIC_DELETED = "topic_deleted"
    TOPIC_HIDDEN = "topic_hidden"
    BROKER_DOWN = "broker_down"
    BROKER_UP = "broker_up"
    OFFLINE = "offline"
    UNDER_MIN_ISR = "under_min_isr"
    UNDER_REPLICATED = "under_replicated"
    IN_SYNC = "in_sync"


@dataclass(frozen=True, slots=True)
class Event:
    kind: EventKind
    at_ms: int
    topic: str | None
    """None where it concerns a broker, or many topics at once."""
    partition: int | None = None
    start: int | None = None
    end: int | None = None
    """The first offset after those concerned."""
    size: int | None = None
    reason: Reason | None = None
    """None where the cause was not observed."""
    fate: Fate | None = None
    """With times by the viewer's clock, as `at_ms` is."""
    group: str | None = None
    lost: Mapping[str, int] = field(default_factory=dict)
    local_only: bool = False
    """A follower's copy, or a tiered topic's local one: the records can still be read."""
    changes: Mapping[str, tuple[str | None, str | None]] = field(default_factory=dict)
    broker: int | None = None
    partitions: int | None = None
    """How many are offline, under their minimum, under-replicated or in sync again."""


class Reported(NamedTuple):
    """What events have said of one partition's log, so that each thing is said once."""

    earliest: int
    retention: Retention | None = None
    announced_below: int = 0
    announced_active: int | None = None
    """An active segment is announced again once it is closed, when its date is final."""
    eligible_below: int = 0
    due_since: tuple[int, int] | None = None
    """The oldest segment's base offset, and since when it has been seen waiting."""
    overdue: int | None = None
    """The base offset of the segment that was reported as overdue."""
