"""A segment's batches and indexes, as tables and as JSON."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from kafkatui.disk.batches import Damage
from kafkatui.disk.indexes import Aborted, OffsetEntry, TimeEntry
from kafkatui.model import units
from kafkatui.present.records import stamp
from kafkatui.present.table import NOTHING, Cell, Column, Json, Table, Tone, figure, text_table
from kafkatui.records.contents import BatchKind, BatchLine, IndexEntry, Scan

PLAIN_HEADING = "       First         Last Records     At byte    Bytes Codec   Producer CRC   Kind"
_PLAIN_LINE = "%12s %12d %7s %11d %8d %-6s %9s %-5s %s\n"
"""Twice as fast as an f-string with widths."""


def kind_words(line: BatchLine) -> str:
    match line.kind:
        case BatchKind.DATA:
            return "data"
        case BatchKind.OLD_FORMAT:
            return f"old format v{line.batch.magic}"
        case BatchKind.MARKER:
            return f"{line.marker or 'emptied'} marker"
        case BatchKind.ABORTED:
            return "aborted"
        case BatchKind.TRANSACTIONAL:
            return "transactional"


class BatchRow(Struct, gc=False):
    """As JSON. A large segment has so many that a dict for each would take a fifth of the time."""

    type: str
    base_offset: int | None
    last_offset: int
    count: int | None
    codec: str
    crc_ok: bool
    crc: int
    position: int
    size_bytes: int
    magic: int
    max_timestamp_ms: int | None
    log_append_time: bool
    leader_epoch: int | None
    producer_id: int | None
    producer_epoch: int | None
    base_sequence: int | None
    transactional: bool
    control: bool
    marker: str | None
    aborted: bool | None
    delete_horizon_ms: int | None


def batch_row(line: BatchLine) -> BatchRow:
    batch, crc_ok, kind, marker = line
    has_producer, is_opaque = batch.producer_id >= 0, batch.opaque
    return BatchRow(
        "batch",
        None if is_opaque else batch.base_offset,
        batch.last_offset,
        None if is_opaque else batch.record_count,
        batch.codec,
        crc_ok,
        batch.crc,
        batch.position,
        batch.size,
        batch.magic,
        None if batch.max_timestamp == -1 else batch.max_timestamp,
        batch.log_append_time,
        batch.leader_epoch if batch.leader_epoch >= 0 else None,
        batch.producer_id if has_producer else None,
        batch.producer_epoch if has_producer else None,
        batch.base_sequence if batch.base_sequence >= 0 else None,
        batch.transactional,
        batch.control,
        marker,
        # Without an index entry it may have been committed, be open, or have lost its index.
        None if kind is BatchKind.TRANSACTIONAL else kind is BatchKind.ABORTED,
        batch.delete_horizon_ms,
    )


def plain_line(line: BatchLine) -> str:
    """In fixed columns, for a stream whose later rows are not known yet."""
    batch = line.batch
    first, count = ("?", "?") if batch.opaque else (batch.base_offset, batch.record_count)
    producer = "-" if batch.producer_id < 0 else f"{batch.producer_id}/{batch.producer_epoch}"
    crc = "ok" if line.crc_ok else "WRONG"
    where = first, batch.last_offset, count, batch.position, batch.size
    return _PLAIN_LINE % (*where, batch.codec, producer, crc, kind_words(line))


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
        if line.aborted or line.marker == "abort":
            return Cell(kind_words(line), Tone.WARN)
        return Cell(kind_words(line), Tone.DIM if line.kind is BatchKind.DATA else Tone.PLAIN)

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


def damage_row(damage: Damage) -> Json:
    return {
        "type": "damage",
        "position": damage.position,
        "error": damage.problem.code,
        "message": damage.problem.message,
    }


def index_row(kind: str, entry: IndexEntry) -> Json:
    return {"type": kind, **entry._asdict()}


def plain_index_table(entries: Sequence[IndexEntry]) -> Table[Any]:
    """Of one index, which has at least one entry."""
    titles = [f">{name}" for name in entries[0]._fields]
    return text_table(titles, [[str(value) for value in entry] for entry in entries])


def indexes_table(entries: Sequence[IndexEntry]) -> Table[Any]:
    rows = [_index_line(entry) for entry in entries]
    columns = text_table(["File", ">Offset", "Says"], rows).columns
    empty = Cell("The indexes are sparse, and have no entry yet.", Tone.DIM)
    return Table(columns, rows, empty=empty)


def _index_line(entry: IndexEntry) -> list[str]:
    match entry:
        case OffsetEntry(offset, position):
            return [".index", f"{offset:,}", f"is in the batch at byte {position:,}"]
        case TimeEntry(timestamp_ms, offset):
            newest = units.instant(timestamp_ms, precise=True)
            return [".timeindex", f"{offset:,}", f"newest so far: {newest}"]
        case Aborted(producer_id, first_offset, last_offset):
            offsets = units.offsets(first_offset, last_offset + 1)
            return [".txnindex", offsets, f"aborted by producer {producer_id}"]


def scan_note(scan: Scan) -> Cell:
    batches = units.count(scan.batches, "batch", "batches")
    counts = f"{batches}, {units.count(scan.records, 'record')}."
    faults = []
    if scan.wrong_crcs:
        faults.append(f"Wrong CRC at byte {units.names(map(units.number, scan.wrong_crcs))}.")
    if scan.damage:
        faults.append(scan.damage)
    if faults:
        return Cell(" ".join([counts, *faults]), Tone.BAD)
    if scan.share < 1:
        return Cell(f"{scan.share:.0%}: {counts}")
    return Cell(f"{counts} Every CRC is right.", Tone.GOOD)
