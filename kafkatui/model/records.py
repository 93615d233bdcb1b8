"""One record, wherever it was read."""

from collections.abc import Sequence
from typing import NamedTuple

Headers = tuple[tuple[str, bytes | None], ...]
_RECORD_OVERHEAD = 32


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
        size = len(self.key or b"") + len(self.value or b"") + _RECORD_OVERHEAD
        for name, value in self.headers:
            size += len(name.encode()) + len(value or b"") + 10
        return size


class Drafts(NamedTuple):
    """Successive records of an input, by column, so that millions can be checked quickly."""

    lines: Sequence[int]
    keys: list[bytes | None]
    values: list[bytes | None]
    headers: list[Headers]
    partitions: list[int | None]
    stamps: list[int | None]

    @classmethod
    def of(cls, lines: Sequence[int], rows: Sequence[Draft]) -> "Drafts":
        keys, values, headers, partitions, stamps = map(list, zip(*rows, strict=True))
        return cls(lines, keys, values, headers, partitions, stamps)

    def rows(self) -> list[Draft]:
        return list(map(Draft, self.keys, self.values, self.headers, self.partitions, self.stamps))

    @property
    def size(self) -> int:
        """The sum of each `Draft.size`."""
        if any(self.headers):
            return sum(each.size for each in self.rows())
        data = sum(map(len, filter(None, self.keys))) + sum(map(len, filter(None, self.values)))
        return data + _RECORD_OVERHEAD * len(self.lines)


def looks_like_seconds(timestamp_ms: int | None) -> bool:
    """A date of our time in seconds falls, when read as milliseconds, in early 1970."""
    return timestamp_ms is not None and 10**9 <= timestamp_ms < 10**10
