"""The columns for topics, partitions and segments, and their JSON rows."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from kafkatui.model import units
from kafkatui.model.config import Retention
from kafkatui.model.forecast import Certainty, Fate
from kafkatui.model.health import Freshness
from kafkatui.model.outlook import Status
from kafkatui.model.problem import Code, Problem
from kafkatui.model.segments import Log, Segment, SegmentState
from kafkatui.model.snapshot import PartitionView, Snapshot, TopicView
from kafkatui.present import fates, outlooks
from kafkatui.present.health import old_cell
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


def topic_columns(
    snapshot: Snapshot, freshness_of: Callable[[TopicView], Freshness]
) -> list[Column[TopicView]]:
    groups_failed = snapshot.groups_failed

    def name(topic: TopicView) -> Cell:
        return Cell(topic.name, Tone.DIM if topic.topic.internal else Tone.PLAIN)

    def keeps(topic: TopicView) -> Cell | str:
        if topic.retention:
            return fates.keeps(topic.retention)
        return in_brief(topic.config_problem) if topic.config_problem else Cell("…", Tone.DIM)

    def time_limit(topic: TopicView) -> int | None:
        return topic.retention.ms if topic.retention else None

    def size(topic: TopicView) -> Cell | str:
        if topic.size is None:
            return UNKNOWN
        return f"≥{units.size(topic.size)}" if topic.size_partial else units.size(topic.size)

    def groups(topic: TopicView) -> Cell | str:
        if snapshot.misses_groups:
            return f"≥{len(topic.groups):,}" if topic.groups else UNKNOWN
        return units.number(len(topic.groups)) if topic.groups else NOTHING

    def status(topic: TopicView) -> Cell:
        if not topic.groups_in_trouble:
            if topic.unreadable:
                return Cell(f"? {topic.unreadable} unseen", Tone.WARN)
            if (age_ms := freshness_of(topic).age_if_old(topic.offsets_at_ms)) is not None:
                return old_cell(age_ms)
            if topic.worst and groups_failed:
                return Cell("? unknown", Tone.DIM)
        return outlooks.short(topic.worst.outlook) if topic.worst else Cell("")

    def urgency(topic: TopicView) -> tuple[int, int] | None:
        return topic.worst.urgency if topic.worst else None

    return [
        Column("Topic", name, lambda topic: topic.name, elastic=True),
        figure("Parts", lambda topic: len(topic.partitions), rank=3),
        Column("Keeps", keeps, time_limit, rank=1),
        Column("Size", size, lambda topic: topic.size, right=True, rank=2),
        Column("Groups", groups, lambda topic: len(topic.groups) or None, right=True, rank=4),
        Column("Status", status, urgency, signed=True),
    ]


def retention_title(topic: TopicView, now_ms: int) -> str | None:
    """What the topic keeps. If its settings cannot be read now, what it kept, and when."""
    if topic.retention:
        return _keeps_in_full(topic.retention)
    if topic.config_problem is None:
        return None
    if topic.values_at_ms is None:
        return "settings not readable"
    age = units.age(now_ms - topic.values_at_ms)
    return f"settings {age} old: {_keeps_in_full(Retention.of(topic.values))}"


def _keeps_in_full(retention: Retention) -> str:
    return fates.keeps(retention) if retention.compacts else f"keeps {fates.keeps(retention)}"


def topic_row(snapshot: Snapshot, topic: TopicView) -> Json:
    retention, misses_groups = topic.retention, snapshot.misses_groups
    status = topic.worst.outlook.status if topic.worst else None
    if status is Status.SAFE and snapshot.groups_failed:
        status = Status.UNKNOWN
    problems = [topic.config_problem, *(each.problem for each in topic.partitions)]
    return {
        "topic": topic.name,
        "topic_id": topic.topic.id,
        "partitions": len(topic.partitions),
        "internal": topic.topic.internal,
        "retention": fates.keeps(retention) if retention else None,
        "retention_ms": retention.ms if retention else None,
        "retention_bytes": retention.bytes if retention else None,
        "size_bytes": topic.size,
        "size_partial": topic.size_partial,
        "groups": None if misses_groups and not topic.groups else len(topic.groups),
        "groups_partial": misses_groups,
        "status": status,
        **error_of(next(filter(None, problems), None)),
    }


def partition_columns(
    retention: Retention | None, freshness: Freshness, *, write_rate: bool = True
) -> list[Column[PartitionView]]:
    def in_sync(view: PartitionView) -> Cell:
        have, want = len(view.partition.in_sync), len(view.partition.replicas)
        return Cell(f"{have}/{want}", Tone.WARN if have < want else Tone.PLAIN)

    def leader(view: PartitionView) -> Cell | str:
        return Cell("none", Tone.BAD) if (id_ := view.partition.leader) is None else str(id_)

    def writes(view: PartitionView) -> float | None:
        return view.writes.per_second

    columns: list[Column[PartitionView]] = [
        figure("P", lambda view: view.tp.partition),
        Column("Leader", leader, lambda view: view.partition.leader, right=True, rank=5),
        Column("ISR", in_sync, right=True, rank=4),
        figure("Earliest", lambda view: view.earliest),
        figure("Latest", lambda view: view.latest),
        figure("Span", lambda view: view.span, rank=3),
        figure("Records", lambda view: view.records, rank=6),
    ]
    if write_rate:
        columns.append(figure("Writes", writes, units.rate, rank=2, missing=NOTHING))
    return [
        *columns,
        figure("Size", lambda view: view.size, units.size, rank=1),
        Column(
            "Next deletion",
            lambda view: _next_deletion(view, retention, freshness),
            lambda view: view.fates[0].from_ms if view.fates else None,
            elastic=True,
        ),
    ]


def _next_deletion(view: PartitionView, retention: Retention | None, freshness: Freshness) -> Cell:
    """Or why the row cannot be believed."""
    if view.problem:
        words = in_brief(view.problem).text
        if view.at_ms is not None:
            words += f", data {units.age(freshness.now_ms - view.at_ms)} old"
        return Cell(words, Tone.WARN)
    if (age_ms := freshness.age_if_old(view.at_ms)) is not None:
        return Cell(f"data {units.age(age_ms)} old", Tone.WARN)
    fate = view.fates[0] if view.fates else None
    if retention and retention.unlimited and not (fate and fate.reason):
        return Cell("never", Tone.DIM)
    if fate is None or view.leader_log is None:
        return NOTHING if view.span == 0 else UNKNOWN
    if fate.reason is None:
        return NOTHING
    broker_now = freshness.now_ms + view.schedule.skew_ms
    tiered = retention is not None and retention.tiered
    cell = fates.fate_cell(fate, broker_now, local_only=tiered)
    if fate.from_ms is None or tiered:
        return Cell(cell.text, Tone.DIM)
    return Cell(fates.when(fate, broker_now), cell.tone)


def partition_row(view: PartitionView) -> Json:
    return {
        **view.tp._asdict(),
        "leader": view.partition.leader,
        "replicas": list(view.partition.replicas),
        "in_sync": list(view.partition.in_sync),
        "earliest": view.earliest,
        "latest": view.latest,
        "span": view.span,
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
        return self.segment.end(self.view.latest or 0)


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
        Column("Fate", fate, lambda line: line.fate.from_ms if line.fate else None, elastic=True),
        Column("Files", files, rank=4),
    ]


def segment_row(line: SegmentLine) -> Json:
    segment, fate = line.segment, line.fate
    certainty = Certainty.EXACT if segment.state is SegmentState.DELETED else Certainty.UNKNOWN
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
        "reason": fate.reason if fate else None,
        "deletes_from_ms": fate.from_ms if fate else None,
        "deletes_by_ms": fate.by_ms if fate else None,
        "certainty": fate.certainty if fate else certainty,
        "directory": line.log.directory,
        "files": [file.name for file in segment.files],
    }
