"""A segment's batches and indexes, as tables and as JSON."""

import os
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from kafkatui.disk import decode, indexes
from kafkatui.disk.batches import Batch, Damage
from kafkatui.disk.segment_file import LARGEST_INDEX, SegmentFile
from kafkatui.model import units
from kafkatui.present.records import stamp
from kafkatui.present.table import NOTHING, Cell, Column, Json, Tone, figure

PLAIN_HEADING = "       First         Last Records     At byte    Bytes Codec   Producer CRC   Kind"
_PLAIN_LINE = "%12s %12d %7s %11d %8d %-6s %9s %-5s %s\n"
"""Twice as fast as an f-string with widths."""
INDEX_KINDS = ("index", "timeindex", "txnindex")


class BatchLine(NamedTuple):
    batch: Batch
    crc_ok: bool
    marker: str | None
    aborted: bool
    """A `.txnindex` beside the file says so."""

    @property
    def kind(self) -> str:
        if self.batch.magic == 2 and not self.batch.attributes & 48:
            return "data"
        if self.batch.magic < 2:
            return f"old format v{self.batch.magic}"
        if self.batch.control:
            return f"{self.marker or 'emptied'} marker"
        return "aborted" if self.aborted else "transactional"


def lines(file: SegmentFile, position: int = 0) -> Iterator[tuple[BatchLine, memoryview]]:
    aborted: dict[int, list[tuple[int, int]]] | None = None
    for batch, whole in file.batches(position):
        sound = batch.crc_ok(whole)
        if not batch.attributes & 48:
            yield BatchLine(batch, sound, None, False), whole
            continue
        if aborted is None:
            aborted = {}
            for each in sorted(file.aborted()):
                spans = aborted.setdefault(each.producer_id, [])
                spans.append((each.first_offset, each.last_offset))
        spans = aborted.get(batch.producer_id, [])
        begun = bisect_right(spans, batch.base_offset, key=lambda span: span[0])
        undone = begun > 0 and batch.base_offset < spans[begun - 1][1]
        try:
            marker = decode.marker(batch, whole)
        except Damage:
            marker = "damaged"
        yield BatchLine(batch, sound, marker, undone), whole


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


def batch_row(line: BatchLine) -> Json:
    batch = line.batch
    has_producer = batch.producer_id >= 0
    return {
        "type": "batch",
        "base_offset": None if batch.opaque else batch.base_offset,
        "last_offset": batch.last_offset,
        "count": None if batch.opaque else batch.record_count,
        "codec": batch.codec,
        "crc_ok": line.crc_ok,
        "crc": batch.crc,
        "position": batch.position,
        "size_bytes": batch.size,
        "magic": batch.magic,
        "max_timestamp_ms": None if batch.max_timestamp == -1 else batch.max_timestamp,
        "log_append_time": batch.log_append_time,
        "leader_epoch": batch.leader_epoch if batch.leader_epoch >= 0 else None,
        "producer_id": batch.producer_id if has_producer else None,
        "producer_epoch": batch.producer_epoch if has_producer else None,
        "base_sequence": batch.base_sequence if batch.base_sequence >= 0 else None,
        "transactional": batch.transactional,
        "control": batch.control,
        "marker": line.marker,
        # Without an index entry it may have been committed, be open, or have lost its index.
        "aborted": line.aborted or (None if batch.transactional and not batch.control else False),
        "delete_horizon_ms": batch.delete_horizon_ms,
    }


def plain_line(line: BatchLine) -> str:
    """In fixed columns, for a stream whose later rows are not known yet."""
    batch = line.batch
    first, count = ("?", "?") if batch.opaque else (batch.base_offset, batch.record_count)
    producer = "-" if batch.producer_id < 0 else f"{batch.producer_id}/{batch.producer_epoch}"
    crc = "ok" if line.crc_ok else "WRONG"
    where = first, batch.last_offset, count, batch.position, batch.size
    return _PLAIN_LINE % (*where, batch.codec, producer, crc, line.kind)


def batch_columns() -> list[Column[BatchLine]]:
    def span(line: BatchLine) -> str:
        batch = line.batch
        return (
            f"…{batch.last_offset:,}"
            if batch.opaque
            else units.offsets(batch.base_offset, batch.last_offset + 1)
        )

    def producer(line: BatchLine) -> Cell | str:
        batch = line.batch
        return NOTHING if batch.producer_id < 0 else f"{batch.producer_id}/{batch.producer_epoch}"

    def kind(line: BatchLine) -> Cell:
        odd = line.aborted or line.marker == "abort"
        return Cell(
            line.kind, Tone.WARN if odd else Tone.DIM if line.kind == "data" else Tone.PLAIN
        )

    def newest(line: BatchLine) -> Cell:
        return stamp(None if line.batch.max_timestamp == -1 else line.batch.max_timestamp)

    return [
        Column("Offsets", span, lambda line: line.batch.base_offset, right=True),
        figure("Records", lambda line: None if line.batch.opaque else line.batch.record_count),
        figure("At byte", lambda line: line.batch.position, rank=3),
        figure("Size", lambda line: line.batch.size, units.size, rank=1),
        Column("Codec", lambda line: line.batch.codec, rank=2),
        Column("Newest (UTC)", newest, rank=5),
        Column("Producer", producer, right=True, rank=4),
        Column("Kind", kind),
        Column(
            "CRC", lambda line: Cell("✓", Tone.GOOD) if line.crc_ok else Cell("✗ wrong", Tone.BAD)
        ),
    ]


def index_kind(path: str) -> str | None:
    """Also under a further ending, such as `.deleted`, `.swap` or `.bak`."""
    endings = os.path.basename(path).split(".")[:0:-1]
    kind = next((each for each in endings if each in (*INDEX_KINDS, "log")), None)
    return None if kind == "log" else kind


def index_damage(file: SegmentFile, kind: str, rows: Sequence[Json]) -> Damage | None:
    """For the rows of a file that is itself an index. The first `position` bytes are sound."""
    size = indexes.ENTRIES[kind].size
    before = None
    for number, row in enumerate(rows):
        if kind == "txnindex":
            now: tuple[int, ...] = (row["last_offset"],)
            sound = row["producer_id"] >= 0 and 0 <= row["first_offset"] <= row["last_offset"]
        else:
            now = (row["offset"], row["position" if kind == "index" else "timestamp_ms"])
            sound = row["offset"] >= file.base_offset and now[1] >= 0
        if not sound or (before and any(a < b for a, b in zip(now, before, strict=True))):
            return Damage(number * size, f"an entry out of order; is this a .{kind} file?")
        before = now
    if len(rows) == LARGEST_INDEX // size:
        return Damage(len(rows) * size, f"only {units.size(LARGEST_INDEX)} of an index is read")
    if torn := file.length % size:
        return Damage(file.length - torn, "the file ends inside an entry")
    return None


def index_rows(file: SegmentFile, kind: str) -> list[Json]:
    """Of the file itself if it is such an index, or else of the one beside it."""
    data = file.read(0, LARGEST_INDEX) if index_kind(file.path) == kind else file.index(kind)
    entries: Sequence[Any]
    if kind == "txnindex":
        entries = indexes.aborted_entries(data)
    else:
        parse = indexes.offset_entries if kind == "index" else indexes.time_entries
        entries = parse(data, file.base_offset)
    return [{"type": kind, **entry._asdict()} for entry in entries]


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
        batches, records = batches + 1, records + (0 if batch.control else batch.record_count)
        if len(wrong) < 10 and not found[0].crc_ok:
            wrong.append(batch.position)
        if batch.end - reported > 16 << 20:
            reported = batch.end
            yield Scan(batch.end / file.length, batches, records, wrong, damage)
    yield Scan(1.0, batches, records, wrong, damage)
