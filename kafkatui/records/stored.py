"""Records straight from segment files, including those that are only waiting to be unlinked."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence

from kafkatui.disk import decode
from kafkatui.disk.batches import Batch, Damage
from kafkatui.disk.segment_file import SegmentFile
from kafkatui.disk.source import Source
from kafkatui.model.records import Record
from kafkatui.model.segments import Log, Segment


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
            for each, whole in file.batches():
                if each.control and (kind := decode.marker(each, whole)):
                    self._ends[each.producer_id].append((each.base_offset, kind))


def stored_records(
    source: Source, log: Log, start: int, end: int, *, committed: bool = True
) -> Iterator[Record]:
    """In offset order, without markers and, if `committed`, without aborted or open records."""
    segments = [each for each in on_disk(log) if each.end(end) > start]
    files = [file_of(source, log, segment) for segment in segments]
    transactions = Transactions(files)
    for file in files:
        if file.base_offset >= end:
            return
        for batch, whole in file.batches():
            if batch.control or batch.last_offset < start:
                continue
            if not batch.crc_ok(whole):
                raise Damage(batch.position, f"a batch in {file.path} has a wrong CRC")
            if not committed or transactions.outcome(batch) == "commit":
                for record in decode.records(batch, whole, log.tp.partition):
                    if record.offset >= end:
                        return
                    if record.offset >= start:
                        yield record
