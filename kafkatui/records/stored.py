"""Records straight from segment files, including those that are only waiting to be unlinked."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kafkatui.disk import decode
from kafkatui.disk.batches import Batch, Damage
from kafkatui.disk.segment_file import SegmentFile
from kafkatui.disk.source import Source
from kafkatui.model.problem import Failure
from kafkatui.model.records import Record
from kafkatui.model.segments import Log, Segment
from kafkatui.model.topology import Range


def file_of(source: Source, log: Log, segment: Segment) -> SegmentFile:
    return SegmentFile(source, f"{log.directory}/{segment.files[0].name}", segment.size)


def on_disk(log: Log) -> list[Segment]:
    """Oldest first, without the files that the cleaner has replaced."""
    return [*(segment for segment in log.deleted if not segment.replaced), *log.live]


class Transactions:
    """Tells how a batch's transaction ended, which may be in a later segment. Ask in order."""

    def __init__(self, files: Sequence[SegmentFile]) -> None:
        self._files = files
        self._ends: dict[int, deque[tuple[int, str]]] = defaultdict(deque)

    def outcome(self, batch: Batch) -> str:
        """`commit`, `abort` or `open`; `commit` too for a batch outside any transaction."""
        if not batch.transactional:
            return "commit"
        while True:
            ends = self._ends[batch.producer_id]
            while ends and ends[0][0] < batch.base_offset:
                ends.popleft()
            if ends:
                return ends[0][1]
            if not self._files:
                return "open"
            file, self._files = self._files[0], self._files[1:]
            try:
                for each, whole in file.batches():
                    if each.control and (kind := decode.marker(each, whole)):
                        self._ends[each.producer_id].append((each.base_offset, kind))
            except Failure:
                # A marker may be lost here. Stop, so that a later one is not used in its place.
                self._files = ()


class Unreadable(NamedTuple):
    offsets: Range
    failure: Failure | None = None
    """None if the files are undamaged but lack these offsets or the end of their transaction."""


def stored_records(
    source: Source, log: Log, start: int, end: int, *, committed: bool = True
) -> Iterator[Record]:
    """In offset order, without markers and, if `committed`, without aborted or open records."""
    for each in salvage(source, log, start, end, committed=committed, compacted=True):
        if isinstance(each, Record):
            yield each
        elif each.failure:
            raise each.failure


def salvage(
    source: Source, log: Log, start: int, end: int, *, committed: bool, compacted: bool
) -> Iterator[Record | Unreadable]:
    """Like `stored_records`, but yields `Unreadable` for what it cannot read, and continues."""
    segments = [each for each in on_disk(log) if each.end(end) > start]
    files = [file_of(source, log, segment) for segment in segments]
    transactions = Transactions(files)
    for segment, file in zip(segments, files, strict=True):
        if start < (first := min(segment.base_offset, end)):
            yield Unreadable(Range(start, first))
            start = first
        if start >= (stop := min(segment.end(end), end)):
            continue
        try:
            for batch, whole in file.batches():
                if batch.last_offset < start:
                    continue
                offsets = range(start, min(batch.last_offset + 1, stop))
                if not batch.crc_ok(whole):
                    damage = Damage(batch.position, f"a batch in {file.path} has a wrong CRC")
                    yield Unreadable(Range(start, offsets.stop), damage)
                elif not batch.control:
                    outcome = transactions.outcome(batch) if committed else "commit"
                    if outcome == "open":
                        yield Unreadable(Range(start, offsets.stop))
                    elif outcome == "commit":
                        for record in decode.records(batch, whole, log.tp.partition):
                            if record.offset in offsets:
                                yield record
                                start = record.offset + 1
                start = offsets.stop
                if start == stop:
                    break
        except Failure as failure:
            yield Unreadable(Range(start, stop), failure)
        else:
            # Only the cleaner makes gaps. The active segment may have grown since it was listed.
            if start < stop and not (compacted and segment.next_offset is not None):
                yield Unreadable(Range(start, stop))
        start = stop
