"""What is needed to say why a partition's records are still there."""

from typing import NamedTuple

from kafkatui.model.cleaning import Cleaning
from kafkatui.model.config import Config, Retention
from kafkatui.model.snapshot import PartitionView, Snapshot


class NewestRecord(NamedTuple):
    """The record with the largest timestamp."""

    offset: int
    timestamp_ms: int


class PartitionCase(NamedTuple):
    snapshot: Snapshot
    view: PartitionView
    retention: Retention
    config: Config
    oldest_ms: int | None
    """The first readable record's timestamp."""
    now_ms: int
    newest: NewestRecord | None = None
    cleaning: Cleaning | None = None
    """Of a compacted partition whose files can be read."""

    @property
    def broker_now(self) -> int:
        return self.now_ms + self.view.schedule.skew_ms
