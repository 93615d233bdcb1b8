"""One record, wherever it was read."""

from typing import NamedTuple

Headers = tuple[tuple[str, bytes | None], ...]


class Record(NamedTuple):
    partition: int
    offset: int
    timestamp_ms: int | None
    key: bytes | None
    value: bytes | None
    headers: Headers = ()


class Draft(NamedTuple):
    """A record to be written. Where it has no partition or timestamp, the producer chooses."""

    key: bytes | None
    value: bytes | None
    headers: Headers = ()
    partition: int | None = None
    timestamp_ms: int | None = None
    """-1 is Kafka's "no timestamp"."""

    @property
    def size(self) -> int:
        """An upper limit on the bytes that it takes in a batch."""
        size = len(self.key or b"") + len(self.value or b"") + 32
        for name, value in self.headers:
            size += len(name.encode()) + len(value or b"") + 10
        return size


def looks_like_seconds(timestamp_ms: int | None) -> bool:
    """A date of our time in seconds falls, when read as milliseconds, in early 1970."""
    return timestamp_ms is not None and 10**9 <= timestamp_ms < 10**10
