"""Which stored records compaction will remove, and why the cleaner has not done so yet."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from enum import StrEnum
from typing import NamedTuple

from kafkatui.disk.source import Read, Source
from kafkatui.model import units
from kafkatui.model.config import Retention
from kafkatui.model.problem import Code, Failure
from kafkatui.model.records import Record
from kafkatui.model.segments import Log
from kafkatui.model.topology import Range
from kafkatui.records.stored import stored_records

LARGEST = 256 << 20
MOST_RECORDS = 1_000_000
MOST_SHOWN = 20_000
PREVIEW_BYTES = 120


class Survival(StrEnum):
    LATEST = "latest"
    SUPERSEDED = "superseded"
    TOMBSTONE = "tombstone"
    KEYLESS = "keyless"
    GAP = "gap"


class JudgedOffset(NamedTuple):
    offset: int
    survival: Survival
    record: Record | None = None
    """Key and value are cut short."""
    other: int | None = None
    """The offset that supersedes it, or at which a gap ends."""


class Analysis(NamedTuple):
    entries: list[JudgedOffset]
    totals: dict[Survival, int]
    cleaner: str
    cut_short: bool


def analyse(
    source: Source,
    log: Log,
    at: Range,
    shown: Range,
    config: Mapping[str, str],
    now_ms: int,
) -> Iterator[Analysis]:
    """Judges the offsets in `shown`, against the rest of the partition where it is small enough."""
    later = [each for each in log.live if each.end(at.latest) > shown.earliest]
    end = at.latest
    if sum(each.size for each in later) > LARGEST:
        end = shown.latest
        if sum(each.size for each in later if each.base_offset < end) > LARGEST:
            raise _too_large()
    newest: dict[bytes, int] = {}
    kept: list[tuple[Record, bytes]] = []
    totals = dict.fromkeys(Survival, 0)
    tombstones: set[int] = set()
    keyed = 0
    for number, record in enumerate(stored_records(source, log, shown.earliest, end)):
        digest = b"" if record.key is None else hashlib.blake2b(record.key, digest_size=12).digest()
        if record.offset >= shown.latest:
            if digest in newest:
                newest[digest] = record.offset
            continue
        if number >= MOST_RECORDS:
            raise _too_large()
        if digest:
            newest[digest] = record.offset
            keyed += 1
            if record.value is None:
                tombstones.add(record.offset)
        else:
            totals[Survival.KEYLESS] += 1
        if len(kept) < MOST_SHOWN:
            kept.append((_abridged(record), digest))
    survivors = [offset for offset in newest.values() if offset < shown.latest]
    totals[Survival.TOMBSTONE] = sum(offset in tombstones for offset in survivors)
    totals[Survival.LATEST] = len(survivors) - totals[Survival.TOMBSTONE]
    totals[Survival.SUPERSEDED] = keyed - len(survivors)
    count = keyed + totals[Survival.KEYLESS]
    totals[Survival.GAP] = shown.span - count
    entries = list(_entries(kept, newest, shown, whole=count == len(kept)))
    cleaner = why_not_cleaned(log, at, config, _checkpoint(source, log), now_ms)
    if end < at.latest:
        cleaner += " Later segments were too large to compare with, and may supersede more."
    yield Analysis(entries, totals, cleaner, count > len(kept))


def _too_large() -> Failure:
    return Failure(
        Code.REFUSED,
        f"The compaction view reads at most {units.size(LARGEST)} and {MOST_RECORDS:,} records. "
        "Choose a single, smaller segment.",
    )


def _abridged(record: Record) -> Record:
    key, value = (each and _start_of(each) for each in (record.key, record.value))
    return record._replace(key=key, value=value, headers=())


def _start_of(data: bytes) -> bytes:
    """Text cut inside a character would be shown as binary."""
    end = PREVIEW_BYTES
    while PREVIEW_BYTES - 3 < end < len(data) and data[end] & 0xC0 == 0x80:
        end -= 1
    return data[:end]


def _entries(
    kept: list[tuple[Record, bytes]], newest: Mapping[bytes, int], shown: Range, whole: bool
) -> Iterator[JudgedOffset]:
    expected = shown.earliest
    for record, digest in kept:
        if record.offset > expected:
            yield JudgedOffset(expected, Survival.GAP, other=record.offset)
        expected = record.offset + 1
        if not digest:
            yield JudgedOffset(record.offset, Survival.KEYLESS, record)
        elif newest[digest] > record.offset:
            yield JudgedOffset(record.offset, Survival.SUPERSEDED, record, newest[digest])
        else:
            survival = Survival.TOMBSTONE if record.value is None else Survival.LATEST
            yield JudgedOffset(record.offset, survival, record)
    if whole and expected < shown.latest:
        yield JudgedOffset(expected, Survival.GAP, other=shown.latest)


def _checkpoint(source: Source, log: Log) -> int | None:
    path = f"{log.directory.rpartition('/')[0]}/cleaner-offset-checkpoint"
    (data,) = source.read([Read(path, 0, 4 << 20)])
    line = rf"^{re.escape(log.tp.topic)} {log.tp.partition} (\d+)$"
    found = re.search(line, data.decode(errors="replace"), re.M)
    return int(found[1]) if found else None


def why_not_cleaned(
    log: Log, at: Range, config: Mapping[str, str], checkpoint: int | None, now_ms: int
) -> str:
    """Follows `LogCleanerManager.cleanableOffsets` and `grabFilthiestCompactedLog`."""
    if not Retention.of(config).compacts:
        return "The cleaner leaves this topic alone: cleanup.policy does not include compact."
    if checkpoint is None or not at.earliest <= checkpoint <= at.latest:
        checkpoint = at.earliest
    closed = log.live[:-1]
    dirty = [each for each in closed if each.end(at.latest) > checkpoint]
    if not dirty:
        done = (
            f"The cleaner has done all below offset {checkpoint:,}. The rest" if closed else "All"
        )
        return (
            f"{done} is in the active segment, which it never touches. That rolls on the first "
            "write after segment.ms or segment.bytes is reached."
        )
    lag = int(config.get("min.compaction.lag.ms", 0))
    ripe = 0
    for segment in dirty:
        if lag and (segment.largest_ms or 0) > now_ms - lag:
            break
        ripe += segment.size
    if not ripe:
        return (
            "The cleaner waits until the oldest uncleaned segment is older than "
            f"min.compaction.lag.ms ({units.duration(lag)})."
        )
    clean = sum(each.size for each in closed) - sum(each.size for each in dirty)
    ratio, needed = ripe / (clean + ripe), float(config.get("min.cleanable.dirty.ratio", 0.5))
    longest = int(config.get("max.compaction.lag.ms", 1 << 63))
    if ratio <= needed and now_ms - (dirty[0].largest_ms or now_ms) <= longest:
        return (
            f"The cleaner waits because {ratio:.0%} of the cleanable bytes are uncleaned, and "
            f"min.cleanable.dirty.ratio asks for more than {needed:.0%}."
        )
    return (
        f"The log is due for cleaning ({ratio:.0%} uncleaned). The cleaner takes the dirtiest log "
        "first; if this lasts, an open transaction or a stopped cleaner may be in the way."
    )
