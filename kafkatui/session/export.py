"""Prepares an export: which offsets, from where, and to which file."""

import os
from collections.abc import Sequence
from pathlib import Path

from kafkatui.cluster import metadata, points
from kafkatui.disk.logs import LogReader
from kafkatui.disk.source import Source
from kafkatui.model.points import AtOffset, AtTime, Earliest, Point, offset_or_latest
from kafkatui.model.problem import Code, Failure
from kafkatui.model.records import Record
from kafkatui.model.scope import Depth, Files, Scope
from kafkatui.model.snapshot import PartitionView, TopicView
from kafkatui.model.topology import OffsetRange, Partition, Selection
from kafkatui.records.export import Export, ExportPart, LeftOut
from kafkatui.records.reader import Reader
from kafkatui.records.stored import on_disk, salvage
from kafkatui.session.session import Session

_TO_EXPORT = Depth(settings=True, offsets=True, sizes=True, files=Files.ALL, settings_optional=True)


def look_to_export(session: Session, selection: Selection) -> TopicView:
    """No more than an export needs, since each request costs a round trip of a rescue's minute."""
    return session.look(Scope([selection]), _TO_EXPORT).select(selection)


def ranges_between(
    session: Session, topic: TopicView, start: Point, end: Point
) -> list[OffsetRange]:
    """A point may lie below the earliest offset, since deleted files may still hold it."""
    if _is_backwards(start, end):
        raise Failure(Code.USAGE, "The end must lie after the start; it is itself left out.")
    views = [(view, view.range) for view in topic.partitions if view.range and not view.problem]
    partitions = [view.partition for view, _ in views]

    def locate(point: Point) -> dict[Partition, int]:
        answers = points.ask_to_read(session.brokers, point, partitions)
        located = {}
        for view, at in views:
            served = min(max(0, offset_or_latest(point, view.tp, at, answers)), at.latest)
            deleted = _in_deleted_files(session, view, point)
            located[view.partition] = served if deleted is None else deleted
        return located

    starts, ends = locate(start), locate(end)
    return [OffsetRange(each, starts[each], ends[each]) for each in partitions]


def _is_backwards(start: Point, end: Point) -> bool:
    if isinstance(end, AtOffset):
        return end.offset <= (start.offset if isinstance(start, AtOffset) else 0)
    if isinstance(end, AtTime):
        return end.ms <= (start.ms if isinstance(start, AtTime) else 0)
    return False


def _in_deleted_files(session: Session, view: PartitionView, point: Point) -> int | None:
    """The point's offset, if it lies in files that are deleted and wait to be unlinked."""
    log, earliest = view.files, view.earliest
    if log is None or earliest is None or all(each.replaced for each in log.deleted):
        return None
    first = min(earliest, on_disk(log)[0].base_offset)
    if isinstance(point, Earliest):
        return first
    if isinstance(point, AtTime) and (source := _source(session, view)):
        for each in salvage(source, log, first, earliest, committed=False, compacted=True):
            if isinstance(each, Record) and (each.timestamp_ms or 0) >= point.ms:
                return each.offset
    return None


def _source(session: Session, view: PartitionView) -> Source | None:
    reader = session.sources.log_reader(view.files.broker) if view.files else None
    return reader.source if isinstance(reader, LogReader) else None


def local_log_dirs(session: Session) -> list[str]:
    """The brokers' directories on this machine, which no export may be written into."""
    readers = [session.sources.log_reader(broker) for broker in list(session.brokers.known)]
    local = [each for each in readers if isinstance(each, LogReader) and not each.source.remote]
    return [directory for each in local for directory in each.log_dirs]


def plan_export(
    session: Session,
    topic: TopicView,
    ranges: Sequence[OffsetRange],
    path: str,
    *,
    committed: bool = True,
    overwrite: bool = False,
) -> Export:
    views = {view.tp: view for view in topic.partitions}
    left_out = [LeftOut(view.tp, view.problem) for view in views.values() if view.problem]
    if len(left_out) == len(views):
        raise Failure.of(left_out[0].problem)
    compacted = topic.retention is not None and topic.retention.compacts
    parts = []
    for wanted in ranges:
        view = views[wanted.partition.tp]
        if wanted.length > 0 and not view.problem:
            share = min(1.0, wanted.length / max(1, view.span or 0))
            size = None if view.whole_size is None else int(view.whole_size * share)
            parts.append(ExportPart(wanted, size, view.files, _source(session, view), compacted))
    target = Path(os.path.expanduser(path)).absolute()
    export = Export(
        topic.name,
        topic.topic.id,
        len(topic.topic.partitions),
        parts,
        target,
        committed,
        overwrite,
        local_log_dirs(session),
        left_out,
    )
    export.refuse_bad_target()
    return export


def connected_reader(session: Session, selection: Selection, *, committed: bool) -> Reader:
    """It connects while the export is being planned. Pass it to `records.export.save`."""
    topic = metadata.topic(session.brokers, selection.topic)
    reader = Reader(session.brokers, topic.name, topic.id, committed=committed)
    reader.connect(metadata.select(topic, selection))
    return reader
