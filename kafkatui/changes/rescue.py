"""Plans an export: which offsets, from where, and whether the disk can take it."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from kafkatui.disk.logs import LogReader
from kafkatui.disk.source import Source
from kafkatui.model import units
from kafkatui.model.problem import Code, Failure
from kafkatui.model.records import Record
from kafkatui.model.snapshot import PartitionView, TopicView
from kafkatui.present.table import Cell, Tone
from kafkatui.records import browse
from kafkatui.records.browse import Cursor, Start
from kafkatui.records.export import Export, ExportPart, OffsetRange, Progress
from kafkatui.records.stored import on_disk, salvage
from kafkatui.watch.observer import Observer

MOST_LISTED = 10


def first_on_hand(view: PartitionView) -> int:
    """The earliest offset, or a lower one while deleted files wait to be unlinked."""
    earliest = view.range.earliest if view.range else 0
    waiting = [each for each in view.log.deleted if not each.replaced] if view.log else []
    return min(earliest, on_disk(view.log)[0].base_offset) if view.log and waiting else earliest


def spans_between(
    observer: Observer, topic: TopicView, start: Start, end: Start
) -> list[OffsetRange]:
    """An offset, a time or a commit may lie below the earliest, if files still have it."""
    if end.kind != "latest" and end.value <= (start.value if start.kind == end.kind else 0):
        raise Failure(Code.USAGE, "The end must lie after the start; it is itself left out.")
    if start.kind == "group" and start.group not in topic.groups:
        raise Failure(Code.UNKNOWN_GROUP, f"'{start.group}' has no commit on '{topic.name}'.")
    limits = browse.ranges(observer.brokers, [view.partition for view in topic.partitions], False)

    def offsets(point: Start) -> Cursor:
        if point.kind == "earliest":
            return {view.partition: first_on_hand(view) for view in topic.partitions}
        if point.kind == "offset":
            return {partition: min(point.value, at.latest) for partition, at in limits.items()}
        if point.kind == "group":
            readings = {view.partition: view.readings.get(point.group) for view in topic.partitions}
            return {p: r.committed if r else limits[p].latest for p, r in readings.items()}
        served = browse.locate(observer.brokers, limits, point)
        if point.kind != "time":
            return served
        return {
            view.partition: _at_time(observer, view, point.value, served[view.partition])
            for view in topic.partitions
        }

    starts, ends = offsets(start), offsets(end)
    return [OffsetRange(partition, starts[partition], ends[partition]) for partition in limits]


def _source(observer: Observer, view: PartitionView) -> Source | None:
    reader = observer.files.reader(view.log.broker) if view.log else None
    return reader.source if isinstance(reader, LogReader) else None


def _at_time(observer: Observer, view: PartitionView, ms: int, served: int) -> int:
    """The first offset at or after that time. `served` is the broker's answer, for its part."""
    source, earliest = _source(observer, view), view.range.earliest if view.range else 0
    if source and view.log:
        start = first_on_hand(view)
        for each in salvage(source, view.log, start, earliest, committed=False, compacted=True):
            if isinstance(each, Record) and (each.timestamp_ms or 0) >= ms:
                return each.offset
    return served


def plan_export(
    observer: Observer,
    topic: TopicView,
    spans: Sequence[OffsetRange],
    path: str,
    *,
    committed: bool = True,
    overwrite: bool = False,
) -> Export:
    views = {view.tp: view for view in topic.partitions}
    parts = []
    compacted = bool(topic.retention and topic.retention.compacts)
    for span in spans:
        view = views[span.partition.tp]
        if view.problem:
            raise Failure.of(view.problem)
        share = (span.end - span.start) / max(1, view.range.span if view.range else 0)
        size = None if view.size is None else int(view.size * min(1.0, share))
        if span.start < span.end:
            parts.append(ExportPart(span, size, view.log, _source(observer, view), compacted))
    target = Path(os.path.expanduser(path)).absolute()
    export = Export(topic.name, parts, target, committed, overwrite, observer.files.local_dirs())
    export.refuse_bad_target()
    return export


def space_warning(export: Export) -> str | None:
    if not export.tight:
        return None
    where = "the disk that holds the broker's log" if export.shares_disk_with_log else "that disk"
    return (
        f"The export needs {units.size(export.expected_size)} or more, and could fill {where}: "
        f"{units.size(export.free)} is free."
    )


def report(export: Export, done: Progress) -> Iterator[Cell]:
    yield Cell(f"Saved {units.count(done.records, 'record')} in {export.path}.", Tone.GOOD)
    for partition, start, end in done.missed[:MOST_LISTED]:
        words = f"{partition.tp}: {units.offsets(start, end)} could not be read, and is not in it."
        yield Cell(words, Tone.WARN)
    if more := len(done.missed[MOST_LISTED:]):
        yield Cell(f"The file's last line lists {more:,} more such ranges.", Tone.WARN)
    if done.missed:
        yield Cell("Such offsets are deleted, damaged, or behind an open transaction.", Tone.DIM)
