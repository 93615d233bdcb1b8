"""Which stored records compaction will remove, and why the cleaner has not done so yet."""

import hashlib
from collections.abc import Iterator, Mapping
from enum import StrEnum
from typing import NamedTuple

from kafkatui.disk.checkpoints import cleaner_checkpoint
from kafkatui.disk.source import Source
from kafkatui.model import units
from kafkatui.model.cleaning import Cleaning, why_not_cleaned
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
    cleaning = why_not_cleaned(log, at, config, cleaner_checkpoint(source, log), now_ms)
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
