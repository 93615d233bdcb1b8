"""A segment's largest timestamp and record count, reading as few bytes as possible.

Each inquiry is a generator that yields the reads it needs next, so that one call to a disk source
serves every segment at once.
"""

import contextlib
from collections.abc import Generator, Mapping, Sequence
from typing import NamedTuple

from kafkatui.disk import indexes
from kafkatui.disk.batches import HEADER, LARGEST_BATCH, Batch, Damage, header
from kafkatui.disk.decode import records
from kafkatui.disk.source import Read
from kafkatui.model.segments import File, Stamp

WINDOW = 1 << 20
SCAN_LIMIT = 8 << 20
"""The most of one segment that is read in place of an index."""
SMALL = 1 << 18
_PLAUSIBLE_LEAD_MS = 3_600_000
_ABOVE_ANY_OFFSET = 1 << 63


class Summary(NamedTuple):
    largest_ms: int | None = None
    stamp: Stamp = Stamp.UNKNOWN
    scanned: int = 0
    """The position after the last whole batch, if the file's end has been read."""
    records: int | None = None
    padded: bool = False
    """Zeros follow the last batch, so the file is larger than the segment."""


Inquiry = Generator[Sequence[Read], Sequence[bytes], Summary]


class SegmentFiles(NamedTuple):
    directory: str
    base: int
    by_kind: Mapping[str, File]

    @property
    def log(self) -> File:
        return self.by_kind["log"]

    def read(self, kind: str, start: int, length: int) -> Read:
        name = self.by_kind[kind].name if kind in self.by_kind else "missing"
        return Read(f"{self.directory}/{name}", max(0, start), length)


def closed(files: SegmentFiles, end: int | None, count_from: int | None) -> Inquiry:
    """The last time entry of a closed segment is its maximum, and the broker trusts it too."""
    if count_from is not None or not files.log.size:
        found = yield from _scan(files, Summary(records=0), count_from)
        whole = found.padded or found.scanned == files.log.size or found.stamp is not Stamp.RECORDS
        # Nothing is written to it any more, so a batch that overruns the file is damage.
        return found if whole else found._replace(stamp=Stamp.DOUBTFUL, records=None)
    size = files.by_kind["timeindex"].size if "timeindex" in files.by_kind else 0
    width = indexes.TIME_ENTRY.size
    last = None
    if size and not size % width:
        (tail,) = yield [files.read("timeindex", size - 2 * width, 2 * width)]
        entries = indexes.time_entries(tail, files.base)
        if len(entries) == min(2, size // width) and entries == sorted(entries):
            last = entries[-1]
    if last and (
        last.timestamp_ms < 0 or not files.base <= last.offset < (end or _ABOVE_ANY_OFFSET)
    ):
        last = None
    if last and last.timestamp_ms <= files.log.modified_ms + _PLAUSIBLE_LEAD_MS:
        return Summary(last.timestamp_ms, Stamp.RECORDS)
    # The index is empty, damaged or has a time in the future, so use the batch headers.
    if files.log.size > SCAN_LIMIT and not size:
        (head,) = yield [files.read("log", 0, HEADER.size)]
        with contextlib.suppress(Damage):
            if (first := header(head, 0, 0)) and first.max_timestamp < 0:
                return Summary(None, Stamp.MTIME)
    if files.log.size > SCAN_LIMIT:
        return Summary(last.timestamp_ms, Stamp.DOUBTFUL) if last else Summary()
    found = yield from _scan(files, Summary(), None)
    if found.stamp is Stamp.RECORDS and not (last and last.timestamp_ms == found.largest_ms):
        return found._replace(stamp=Stamp.DOUBTFUL)
    return found


def active(files: SegmentFiles, known: Summary | None, count_from: int | None) -> Inquiry:
    """Its time index lags, so the batches after the last indexed one are read too."""
    size = files.log.size
    if known is None or known.scanned > size or (count_from is not None and known.records is None):
        known = Summary(records=None if count_from is None else 0)
    if count_from is not None or known.padded or size - known.scanned <= SMALL:
        return (yield from _scan(files, known, count_from))
    # The indexes are preallocated; by default they gain at most one entry for 4 KiB of log.
    entries, width = size // 4096 + 2, indexes.OFFSET_ENTRY.size
    while True:
        positions, times = yield [
            files.read("index", 0, entries * width),
            files.read("timeindex", 0, entries * indexes.TIME_ENTRY.size),
        ]
        if len(positions) < entries * width or not any(positions[-width:]):
            break
        entries *= 8
    used = indexes.used_tail(positions, indexes.OFFSET_ENTRY, 2)
    starts = [each.position for each in indexes.offset_entries(used, 0) if each.position < size]
    stamps = indexes.time_entries(indexes.used_tail(times, indexes.TIME_ENTRY, 1), 0)
    # The broker writes the offset entry first, so the newest may have no time entry yet.
    start = max(0, starts[0]) if len(starts) == 2 else 0
    if size - start > SCAN_LIMIT:
        (probe,) = yield [files.read("log", start + SCAN_LIMIT, HEADER.size)]
        if any(probe):  # Neither indexed nor padding: the index is damaged.
            return Summary()
    largest = stamps[-1].timestamp_ms if stamps else None
    found = yield from _scan(files, Summary(largest, Stamp.RECORDS, start), None)
    if start > 0 and not stamps and found.stamp is Stamp.RECORDS:
        # The time index has no entry for the skipped batches, so their timestamps are unknown.
        return found._replace(stamp=Stamp.DOUBTFUL)
    return found


def _scan(files: SegmentFiles, known: Summary, count_from: int | None) -> Inquiry:
    """Updates `known` with the batch headers from `known.scanned` to the end."""
    largest = -1 if known.largest_ms is None or known.stamp is Stamp.MTIME else known.largest_ms
    position, count = known.scanned, known.records
    if count_from is None:
        count = None
    stamp = Stamp.DOUBTFUL if known.stamp is Stamp.DOUBTFUL else Stamp.RECORDS
    size, padded = files.log.size, False
    data, start = b"", position
    while position < size:
        try:
            batch = header(data, position - start, position)
            if batch is None:
                if start + len(data) >= size:
                    break
                length = min(WINDOW, size - position)
                (data,) = yield [files.read("log", position, length)]
                start = position
                if len(data) < min(length, HEADER.size):
                    return Summary()
                continue
            if batch.size > LARGEST_BATCH and batch.end > size:
                raise Damage(position, "a length beyond all limits")
            if batch.end > size:
                break  # An unfinished write.
            if count is not None and count_from is not None and not batch.control:
                count += yield from _count(files, batch, count_from)
        except Damage:
            padded = not any(data[position - start : position - start + 12])
            if not padded:
                stamp, count = Stamp.DOUBTFUL, None
            break
        largest, position = max(largest, batch.max_timestamp), batch.end
    if largest >= 0:
        return Summary(largest, stamp, position, count, padded)
    if stamp is Stamp.DOUBTFUL:
        return Summary()
    return Summary(None, Stamp.MTIME, position, count, padded)


def _count(
    files: SegmentFiles, batch: Batch, start: int
) -> Generator[Sequence[Read], Sequence[bytes], int]:
    if batch.last_offset < start:
        return 0
    if batch.base_offset >= start and not batch.opaque:
        return batch.record_count
    (whole,) = yield [files.read("log", batch.position, batch.size)]
    return sum(1 for record in records(batch, whole) if record.offset >= start)
