"""Positions over time. Each tier keeps one sample a slot, and the coarser ones keep it longer."""

from collections.abc import Iterable, Iterator
from sqlite3 import Connection
from typing import NamedTuple

import msgspec

from kafkatui.model.history import Sample
from kafkatui.model.units import DAY, HOUR, MINUTE, SECOND


class Resolution(NamedTuple):
    slot_ms: int
    kept_ms: int


TIERS = (
    Resolution(5 * SECOND, 10 * MINUTE),
    Resolution(MINUTE, 90 * MINUTE),
    Resolution(30 * MINUTE, 3 * DAY),
    Resolution(4 * HOUR, 30 * DAY),
)
MOST_BYTES = 90 << 20
"""Past this, the oldest samples go early."""

Row = tuple[int, int, int, int, int, int, int]


def rows(series: int, sample: Sample, last_ms: int) -> Iterator[Row]:
    """For each tier in which the series' last sample, of `last_ms`, had another slot."""
    for number, tier in enumerate(TIERS):
        slot, into_ms = divmod(sample.at_ms, tier.slot_ms)
        if slot != last_ms // tier.slot_ms:
            lag = sample.latest - sample.committed
            yield number, slot, series, into_ms, sample.partitions, sample.latest, lag


def add(connection: Connection, new: Iterable[Row]) -> None:
    connection.executemany(
        "INSERT OR IGNORE INTO samples VALUES (?, ?, ?, ?, ?, ?, ?)", sorted(new)
    )


_OF_ONE_SERIES = """
    WITH RECURSIVE wanted(slot) AS (
        SELECT :first UNION ALL SELECT slot + 1 FROM wanted WHERE slot < :last)
    SELECT samples.slot * :slot_ms + into_ms, partitions, latest, latest - lag
    FROM wanted CROSS JOIN samples
    ON tier = :tier AND samples.slot = wanted.slot AND series = :series"""


def since(connection: Connection, series: int, from_ms: int, now_ms: int) -> list[Sample]:
    """From each tier in turn, until one reaches back that far. In no order."""
    found: list[Sample] = []
    for number, tier in enumerate(TIERS):
        first = max(from_ms, now_ms - tier.kept_ms) // tier.slot_ms - 1
        terms = {"first": first, "last": now_ms // tier.slot_ms, "slot_ms": tier.slot_ms}
        stored = connection.execute(_OF_ONE_SERIES, {**terms, "tier": number, "series": series})
        found += msgspec.convert(stored.fetchall(), list[Sample])
        if tier.kept_ms >= now_ms - from_ms:
            break
    return found


def thin(connection: Connection, now_ms: int, longest_ms: int) -> None:
    for number, tier in enumerate(TIERS):
        kept_ms = min(tier.kept_ms, longest_ms)
        _drop_before(connection, number, (now_ms - kept_ms) // tier.slot_ms - 1)
    for number in reversed(range(len(TIERS))):
        while _used_bytes(connection) > MOST_BYTES:
            query = "SELECT min(slot) FROM samples WHERE tier = ?"
            (oldest,) = connection.execute(query, (number,)).fetchone()
            if not isinstance(oldest, int) or not _drop_before(connection, number, oldest + 1):
                break


def _drop_before(connection: Connection, tier: int, slot: int) -> int:
    statement = "DELETE FROM samples WHERE tier = ? AND slot < ?"
    return connection.execute(statement, (tier, slot)).rowcount


def _used_bytes(connection: Connection) -> int:
    """Free pages are used again, so the file grows no further than this has been."""
    pages, free, size = (
        connection.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * size)
