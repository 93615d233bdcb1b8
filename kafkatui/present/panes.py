"""The columns for topics, partitions and segments, and their JSON rows."""

from collections.abc import Sequence
from typing import NamedTuple

from kafkatui.model import units
from kafkatui.model.config import Retention
from kafkatui.model.forecast import Certainty, Fate
from kafkatui.model.problem import Code, Problem
from kafkatui.model.segments import Log, Segment, SegmentState
from kafkatui.model.snapshot import PartitionView, TopicView
from kafkatui.present import fates, outlooks
from kafkatui.present.table import NOTHING, UNKNOWN, Cell, Column, Json, Tone, figure

_IN_BRIEF = {
    Code.NOT_AUTHORIZED: "not authorised",
    Code.NO_LEADER: "offline",
    Code.TIMEOUT: "no answer",
    Code.UNREACHABLE: "unreachable",
}


def in_brief(problem: Problem) -> Cell:
    return Cell(_IN_BRIEF.get(problem.code, problem.code.replace("_", " ")), Tone.WARN)


def error_of(problem: Problem | None) -> Json:
    return {"error": problem.code, "message": problem.message} if problem else {}


def topic_columns() -> list[Column[TopicView]]:
    def retention(topic: TopicView) -> Cell | str:
        if topic.retention:
            return fates.keeps(topic.retention)
        return in_brief(topic.config_problem) if topic.config_problem else Cell("…", Tone.DIM)

    def size(topic: TopicView) -> Cell | str:
        return UNKNOWN if topic.size is None else "≥" * topic.size_partial + units.size(topic.size)

    def status(topic: TopicView) -> Cell:
        if topic.unreadable and not topic.groups_in_trouble:
            return Cell(f"? {topic.unreadable} unread", Tone.WARN)
        return outlooks.short(topic.worst.outlook) if topic.worst else Cell("")

    def name(topic: TopicView) -> Cell:
        return Cell(topic.name, Tone.DIM if topic.topic.internal else Tone.PLAIN)

    return [
        Column("Topic", name, lambda topic: topic.name, elastic=True),
        figure("Parts", lambda topic: len(topic.partitions), rank=3),
        Column("Keeps", retention, lambda t: t.retention and t.retention.ms, rank=1),
        Column("Size", size, lambda topic: topic.size, right=True, rank=2),
        figure("Groups", lambda topic: len(topic.groups) or None, rank=4, missing=NOTHING),
        Column("Status", status, lambda topic: topic.worst and topic.worst.urgency, signed=True),
    ]


def topic_row(topic: TopicView) -> Json:
    retention = topic.retention
    problems = [topic.config_problem, *(each.problem for each in topic.partitions)]
    return {
        "topic": topic.name,
        "topic_id": topic.topic.id,
        "partitions": len(topic.partitions),
        "internal": topic.topic.internal,
        "retention": retention and fates.keeps(retention),
        "retention_ms": retention and retention.ms,
        "retention_bytes": retention and retention.bytes,
        "size_bytes": topic.size,
        "size_partial": topic.size_partial,
        "groups": len(topic.groups),
        "status": topic.worst and topic.worst.outlook.status,
        **error_of(next(filter(None, problems), None)),
    }


def partition_columns(retention: Retention | None, now_ms: int) -> list[Column[PartitionView]]:
    def in_sync(view: PartitionView) -> Cell:
        have, want = len(view.partition.in_sync), len(view.partition.replicas)
        return Cell(f"{have}/{want}", Tone.WARN if have < want else Tone.PLAIN)

    def leader(view: PartitionView) -> Cell | str:
        return Cell("none", Tone.BAD) if (id_ := view.partition.leader) is None else str(id_)

    def next_deletion(view: PartitionView) -> Cell | str:
        if view.problem:
            words = in_brief(view.problem).text
            age = "" if view.at_ms is None else f", data {units.age(now_ms - view.at_ms)} old"
            return Cell(words + age, Tone.WARN)
        if retention and retention.unlimited and not (view.fates and view.fates[0].reason):
            return Cell("never", Tone.DIM)
        if not view.fates or view.leader_log is None:
            return NOTHING if view.range and not view.range.span else UNKNOWN
        now = now_ms + view.schedule.skew_ms
        cell = fates.fate_cell(view.fates[0], now, local_only=bool(retention and retention.tiered))
        if view.fates[0].from_ms is None or (retention and retention.tiered):
            return Cell("–" if view.fates[0].reason is None else cell.text, Tone.DIM)
        return Cell(fates.when(view.fates[0], now), cell.tone)

    return [
        figure("P", lambda view: view.tp.partition),
        Column("Leader", leader, lambda view: view.partition.leader, right=True, rank=5),
        Column("ISR", in_sync, right=True, rank=4),
        figure("Earliest", lambda view: view.range and view.range.earliest),
        figure("Latest", lambda view: view.range and view.range.latest),
        figure("Span", lambda view: view.range and view.range.span, rank=3),
        figure("Records", lambda view: view.records, rank=6),
        figure("Writes", lambda view: view.writes.per_second, units.rate, rank=2, missing=NOTHING),
        figure("Size", lambda view: view.size, units.size, rank=1),
        Column(
            "Next deletion",
            next_deletion,
            lambda view: view.fates[0].from_ms if view.fates else None,
            elastic=True,
        ),
    ]


def partition_row(view: PartitionView) -> Json:
    return {
        **view.tp._asdict(),
        "leader": view.partition.leader,
        "replicas": list(view.partition.replicas),
        "in_sync": list(view.partition.in_sync),
        "earliest": view.range and view.range.earliest,
        "latest": view.range and view.range.latest,
        "span": view.range and view.range.span,
        "records": view.records,
        "size_bytes": view.size,
        "size_error": view.size_problem.code if view.size is None and view.size_problem else None,
        **error_of(view.problem),
    }


class SegmentLine(NamedTuple):
    view: PartitionView
    log: Log
    segment: Segment
    fate: Fate | None

    @property
    def end(self) -> int:
        return self.segment.end(self.view.range.latest if self.view.range else 0)


def segment_lines(view: PartitionView) -> list[SegmentLine]:
    if (log := view.log) is None:
        return []
    known: Sequence[Fate | None] = view.fates or [None] * len(log.live)
    lines = [SegmentLine(view, log, segment, None) for segment in log.deleted]
    lines += [SegmentLine(view, log, *pair) for pair in zip(log.live, known, strict=True)]
    return sorted(lines, key=lambda line: line.segment.base_offset)


def segment_columns(retention: Retention | None, now_ms: int) -> list[Column[SegmentLine]]:
    def tone(line: SegmentLine) -> Tone:
        return Tone.DIM if line.segment.state is SegmentState.DELETED else Tone.PLAIN

    def fate(line: SegmentLine) -> Cell:
        now = now_ms + line.view.schedule.skew_ms
        if line.segment.state is SegmentState.DELETED:
            return fates.deleted_cell(line.segment, retention, now)
        local_only = line.view.leader_log is None or bool(retention and retention.tiered)
        return fates.fate_cell(line.fate, now, local_only=local_only) if line.fate else UNKNOWN

    def files(line: SegmentLine) -> Cell:
        return Cell(" ".join(f".{f.name.split('.')[1]}" for f in line.segment.files), Tone.DIM)

    return [
        Column(
            "Offsets",
            lambda line: Cell(units.offsets(line.segment.base_offset, line.end), tone(line)),
            lambda line: line.segment.base_offset,
            right=True,
        ),
        figure("Size", lambda line: line.segment.size, units.size, rank=1),
        Column(
            "Newest",
            lambda line: fates.newest_cell(line.segment, now_ms + line.view.schedule.skew_ms),
            lambda line: line.segment.largest_ms,
            right=True,
            rank=2,
        ),
        Column("State", lambda line: Cell(line.segment.state, tone(line)), rank=3),
        Column("Fate", fate, lambda line: line.fate and line.fate.from_ms, elastic=True),
        Column("Files", files, rank=4),
    ]


def segment_row(line: SegmentLine) -> Json:
    segment, fate = line.segment, line.fate
    gone = segment.state is SegmentState.DELETED
    return {
        **line.view.tp._asdict(),
        "broker": line.log.broker,
        "base_offset": segment.base_offset,
        "next_offset": line.end,
        "size_bytes": segment.size,
        "largest_timestamp_ms": segment.largest_ms if segment.size else None,
        "timestamp_source": segment.stamp,
        "records": segment.records,
        "state": segment.state,
        "replaced": segment.replaced,
        "eligible_at_ms": fate.eligible_ms if fate and not fate.projected else None,
        "reason": fate and fate.reason,
        "deletes_from_ms": fate and fate.from_ms,
        "deletes_by_ms": fate and fate.by_ms,
        "certainty": fate.certainty if fate else Certainty.EXACT if gone else Certainty.UNKNOWN,
        "directory": line.log.directory,
        "files": [file.name for file in segment.files],
    }
