"""Which stored records compaction will remove, and why the cleaner has not done so yet."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from enum import Enum, StrEnum, auto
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
_UTF8_CONTINUATION = range(0x80, 0xC0)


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


class Analysis(NamedTuple):
    entries: list[JudgedOffset]
    totals: dict[Survival, int]
    cleaning: Cleaning
    cut_short: bool
    """Only the first offsets are listed."""
    later_unread: bool
    """Later segments were too large to compare with."""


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
    totals[Survival.TOMBSTONE] = len(tombstones.intersection(survivors))
    totals[Survival.LATEST] = len(survivors) - totals[Survival.TOMBSTONE]
    totals[Survival.SUPERSEDED] = keyed - len(survivors)
    count = keyed + totals[Survival.KEYLESS]
    totals[Survival.GAP] = shown.span - count
    entries = list(_entries(kept, newest, shown, whole=count == len(kept)))
    cleaning = why_not_cleaned(log, at, config, _checkpoint(source, log), now_ms)
    yield Analysis(entries, totals, cleaning, count > len(kept), later_unread=end < at.latest)


def _too_large() -> Failure:
    return Failure(
        Code.REFUSED,
        f"The compaction view reads at most {units.size(LARGEST)} and {MOST_RECORDS:,} records. "
        "Choose a single, smaller segment.",
    )


def _abridged(record: Record) -> Record:
    return record._replace(key=_start_of(record.key), value=_start_of(record.value), headers=())


def _start_of(data: bytes | None) -> bytes | None:
    """Text cut inside a character would be shown as binary."""
    if data is None:
        return None
    end = PREVIEW_BYTES
    while PREVIEW_BYTES - 3 < end < len(data) and data[end] in _UTF8_CONTINUATION:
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
