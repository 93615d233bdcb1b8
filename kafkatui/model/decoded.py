"""A record's key and value as people can read them."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from kafkatui.model.problem import Problem
from kafkatui.model.records import Record


class Decoded(NamedTuple):
    """A key or value that is, or looks like, more than plain bytes."""

    source: str
    """How it was read, such as "Avro, schema id 7"."""
    data: Any = None
    """Only what JSON can hold."""
    problem: Problem | None = None
    """Why it stays raw."""

    @property
    def text(self) -> str:
        """As it is shown, and searched."""
        return (
            self.data if isinstance(self.data, str) else json.dumps(self.data, ensure_ascii=False)
        )


class DecodedRecord(NamedTuple):
    record: Record
    key: Decoded | None = None
    value: Decoded | None = None
    """None for plain bytes, text or JSON."""


def latest_of(records: Iterable[DecodedRecord]) -> DecodedRecord | None:
    """Within a partition the offset decides, as for compaction; between partitions, the time."""
    in_order = sorted(records, key=lambda found: found.record.offset)
    last = {found.record.partition: found for found in in_order}
    return max(last.values(), key=lambda found: found.record.timestamp_ms or 0, default=None)
