"""A partition's files, opened for the segment viewer and the compaction view."""

from itertools import islice
from typing import NamedTuple

from kafkatui.cluster import configs
from kafkatui.disk import decode
from kafkatui.disk.batches import Damage
from kafkatui.disk.segment_file import SegmentFile
from kafkatui.model.problem import Code, Failure, Problem, require
from kafkatui.model.records import Record
from kafkatui.model.segments import Log, Segment
from kafkatui.model.topology import Range, TopicPartition
from kafkatui.records import contents, pages
from kafkatui.records.child import Child
from kafkatui.records.compaction import Analysis, analyse
from kafkatui.records.contents import BatchLine, IndexEntry, Scan
from kafkatui.records.pages import BatchPage
from kafkatui.records.stored import file_of
from kafkatui.session.session import Session
from kafkatui.session.topics import look_at_topic

MOST_RECORDS = 20_000


class BatchRecords(NamedTuple):
    records: list[Record]
    """At most `MOST_RECORDS`."""
    damage: Problem | None


class OpenSegment:
    """Every method reads the file, so the app calls them in the background."""

    def __init__(self, session: Session, log: Log, segment: Segment) -> None:
        self._session, self._log, self._segment = session, log, segment

    def page_at(self, position: int) -> BatchPage:
        return pages.starting(self._file(), position)

    def page_before(self, line: BatchLine) -> BatchPage:
        return pages.before(self._file(), line.batch)

    def page_holding(self, offset: int) -> BatchPage:
        return pages.holding(self._file(), offset)

    def records(self, line: BatchLine) -> BatchRecords:
        batch, whole = self._file().batch_at(line.batch.position)
        if (batch.base_offset, batch.crc) != (line.batch.base_offset, line.batch.crc):
            raise Failure(Code.CHANGED, "The segment was rewritten since it was opened.")
        records: list[Record] = []
        decoded = decode.records(batch, whole, self._log.tp.partition)
        try:
            records.extend(islice(decoded, MOST_RECORDS))
        except Damage as damage:
            return BatchRecords(records, damage.problem)
        return BatchRecords(records, None)

    def index_entries(self) -> list[IndexEntry]:
        file = self._file()
        file.read(0, 1)  # Missing indexes read as empty, which would hide that the segment is gone.
        kinds = reversed(contents.INDEX_KINDS)
        return [entry for kind in kinds for entry in contents.index_entries(file, kind)]

    def scan(self) -> Child[Scan]:
        return Child(contents.scan, self._file())

    def _file(self) -> SegmentFile:
        source = require(self._session.sources.log_reader(self._log.broker)).source
        return file_of(source, self._log, self._segment)


def compaction_analysis(
    session: Session, tp: TopicPartition, segment: Segment | None
) -> Child[Analysis]:
    """Of one segment, or of the whole partition."""
    view = look_at_topic(session, tp.selection, readers=False).topic.partitions[0]
    if problem := view.problem or view.files_problem:
        raise Failure.of(problem)
    if view.files is None or view.range is None:
        raise Failure(Code.NO_DISK, "The compaction view needs the segment files.")
    shown = view.range
    if segment:
        start = max(segment.base_offset, shown.earliest)
        shown = Range(start, max(start, segment.end(shown.latest)))
    source = require(session.sources.log_reader(view.files.broker)).source
    values = require(configs.topic_values(session.brokers, [tp.topic], None)[tp.topic])
    return Child(analyse, source, view.files, view.range, shown, values, session.now())
