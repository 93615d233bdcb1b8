"""What a segment's files hold: batches with their state, records, and index entries."""

import os
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from kafkatui.disk import decode, indexes
from kafkatui.disk.batches import Batch, Damage
from kafkatui.disk.indexes import Aborted, OffsetEntry, TimeEntry
from kafkatui.disk.segment_file import LARGEST_INDEX, SegmentFile
from kafkatui.disk.source import LocalSource
from kafkatui.model import units
from kafkatui.model.records import Record
from kafkatui.settings.settings import Disk

IndexEntry = OffsetEntry | TimeEntry | Aborted
INDEX_KINDS = ("index", "timeindex", "txnindex")


class BatchKind(Enum):
    DATA = auto()
    OLD_FORMAT = auto()
    MARKER = auto()
    ABORTED = auto()
    TRANSACTIONAL = auto()


class BatchLine(NamedTuple):
    batch: Batch
    crc_ok: bool
    kind: BatchKind
    marker: str | None = None

    @property
    def aborted(self) -> bool:
        """A `.txnindex` beside the file says so."""
        return self.kind is BatchKind.ABORTED


def open_file(disk: Disk, path: str) -> SegmentFile:
    """On this machine, or through the disk command."""
    if not disk.command:
        return SegmentFile.open(LocalSource(), path)
    from kafkatui.disk.command import CommandSource

    return SegmentFile.open(CommandSource(disk.command), path)


def lines(file: SegmentFile, position: int = 0) -> Iterator[tuple[BatchLine, memoryview]]:
    aborted: dict[int, list[Aborted]] | None = None
    for batch, whole in file.batches(position):
        sound = batch.crc_ok(whole)
        if batch.magic < 2:
            yield BatchLine(batch, sound, BatchKind.OLD_FORMAT), whole
        elif batch.control:
            yield BatchLine(batch, sound, BatchKind.MARKER, _marker(batch, whole)), whole
        elif batch.transactional:
            if aborted is None:
                aborted = _aborted_by_producer(file)
            undone = _is_aborted(batch, aborted.get(batch.producer_id, []))
            kind = BatchKind.ABORTED if undone else BatchKind.TRANSACTIONAL
            yield BatchLine(batch, sound, kind), whole
        else:
            yield BatchLine(batch, sound, BatchKind.DATA), whole


def _marker(batch: Batch, whole: memoryview) -> str | None:
    try:
        return decode.marker(batch, whole)
    except Damage:
        return "damaged"


def _aborted_by_producer(file: SegmentFile) -> dict[int, list[Aborted]]:
    found: dict[int, list[Aborted]] = {}
    for each in sorted(file.aborted()):
        found.setdefault(each.producer_id, []).append(each)
    return found


def _is_aborted(batch: Batch, aborted: Sequence[Aborted]) -> bool:
    begun = bisect_right(aborted, batch.base_offset, key=lambda each: each.first_offset)
    return begun > 0 and batch.base_offset < aborted[begun - 1].last_offset


def salvage(file: SegmentFile, start: int = 0) -> Iterator[tuple[BatchLine, memoryview] | Damage]:
    """Like `lines`, but tells of damage and goes on at the next sound batch."""
    position: int | None = start
    while position is not None:
        try:
            yield from lines(file, position)
            return
        except Damage as damage:
            yield damage
            position = file.resume_after(damage.position)


def index_kind(path: str) -> str | None:
    """Also under a further ending, such as `.deleted`, `.swap` or `.bak`."""
    _, *endings = os.path.basename(path).split(".")
    kind = next((each for each in reversed(endings) if each in (*INDEX_KINDS, "log")), None)
    return None if kind == "log" else kind


def dump(file: SegmentFile, *, with_records: bool) -> Iterator[BatchLine | Record | Damage]:
    """Every batch, followed by its records if they are asked for, and any damage."""
    for found in salvage(file):
        if isinstance(found, Damage):
            yield found
            continue
        line, whole = found
        yield line
        if not line.crc_ok:
            yield Damage(line.batch.position, "this batch's CRC is wrong")
        if with_records and not line.batch.control:
            try:
                yield from decode.records(line.batch, whole, file.partition or 0)
            except Damage as damage:
                yield damage


def index_entries(file: SegmentFile, kind: str) -> Sequence[IndexEntry]:
    """Of the file itself if it is such an index, or else of the one beside it."""
    data = file.read(0, LARGEST_INDEX) if index_kind(file.path) == kind else file.index(kind)
    if kind == "txnindex":
        return indexes.aborted_entries(data)
    if kind == "timeindex":
        return indexes.time_entries(data, file.base_offset)
    return indexes.offset_entries(data, file.base_offset)


def sound_entries(file: SegmentFile, kind: str) -> tuple[Sequence[IndexEntry], Damage | None]:
    """For a file that is itself an index: its entries up to the first damage, and that damage."""
    entries, size = index_entries(file, kind), indexes.ENTRIES[kind].size
    before = None
    for number, entry in enumerate(entries):
        rising = _rising_fields(entry, file.base_offset)
        if rising is None or (before and any(a < b for a, b in zip(rising, before, strict=True))):
            what = f"an entry out of order; is this a .{kind} file?"
            return entries[:number], Damage(number * size, what)
        before = rising
    if len(entries) == LARGEST_INDEX // size:
        what = f"only {units.size(LARGEST_INDEX)} of an index is read"
        return entries, Damage(len(entries) * size, what)
    if torn := file.length % size:
        return entries, Damage(file.length - torn, "the file ends inside an entry")
    return entries, None


def _rising_fields(entry: IndexEntry, base_offset: int) -> tuple[int, ...] | None:
    """The fields that never fall from one entry to the next. None if the entry is impossible."""
    if isinstance(entry, Aborted):
        possible = entry.producer_id >= 0 and 0 <= entry.first_offset <= entry.last_offset
        return (entry.last_offset,) if possible else None
    value = entry.position if isinstance(entry, OffsetEntry) else entry.timestamp_ms
    return (entry.offset, value) if entry.offset >= base_offset and value >= 0 else None


class Scan(NamedTuple):
    share: float
    batches: int
    records: int
    wrong_crcs: list[int]
    """The positions of the first few."""
    damage: str | None = None


def scan(file: SegmentFile) -> Iterator[Scan]:
    """Checks every CRC, and counts."""
    batches = records = reported = 0
    wrong: list[int] = []
    damage = None
    for found in salvage(file):
        if isinstance(found, Damage):
            damage = damage or str(found)
            continue
        batch = found[0].batch
        batches += 1
        if not batch.control:
            records += batch.record_count
        if len(wrong) < 10 and not found[0].crc_ok:
            wrong.append(batch.position)
        if batch.end - reported > 16 << 20:
            reported = batch.end
            yield Scan(batch.end / file.length, batches, records, wrong, damage)
    yield Scan(1.0, batches, records, wrong, damage)
