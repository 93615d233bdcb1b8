"""The columns for topics, partitions and segments, and their JSON rows."""

from collections.abc import Callable, Container
from dataclasses import replace

from kafkatui.model import units
from kafkatui.model.config import Retention
from kafkatui.model.health import Freshness
from kafkatui.model.history import WRITES, Series
from kafkatui.model.outlook import Status
from kafkatui.model.problem import Code, Problem
from kafkatui.model.replication import Ailment
from kafkatui.model.segments import SegmentState
from kafkatui.model.snapshot import PartitionView, Snapshot, TopicView, Urgency
from kafkatui.model.topology import TopicPartition
from kafkatui.present import fates, outlooks
from kafkatui.present.charts import sparkline
from kafkatui.present.health import old_cell
from kafkatui.present.replication import IN_BRIEF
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
    snapshot: Snapshot, freshness_of: Callable[[TopicView], Freshness], *, trends: bool = False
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
        if topic.local_only and all(view.size is not None for view in topic.partitions):
            return f"{units.size(topic.size)} local"
        return f"≥{units.size(topic.size)}" if topic.size_partial else units.size(topic.size)

    def groups(topic: TopicView) -> Cell | str:
        if snapshot.misses_groups:
            return f"≥{len(topic.groups):,}" if topic.groups else UNKNOWN
        return units.number(len(topic.groups)) if topic.groups else NOTHING

    def writes(topic: TopicView) -> Cell:
        trend = snapshot.trends.get(Series(WRITES, topic.name))
        return sparkline(trend.writes if trend else [])

    def status(topic: TopicView) -> Cell:
        if topic.ailment and (topic.ailment is Ailment.OFFLINE or not topic.groups_in_trouble):
            return IN_BRIEF[topic.ailment]
        if not topic.groups_in_trouble:
            if losses := snapshot.unnoticed_on(topic):
                is_sure = any(loss.is_sure for loss in losses)
                return Cell("✗ had lost", Tone.BAD) if is_sure else Cell("? maybe lost", Tone.WARN)
            if topic.unreadable:
                return Cell(f"? {topic.unreadable} unseen", Tone.WARN)
            if (age_ms := freshness_of(topic).age_if_old(topic.offsets_at_ms)) is not None:
                return old_cell(age_ms)
            if topic.worst and groups_failed:
                return Cell("? unknown", Tone.DIM)
        return outlooks.brief(topic.worst) if topic.worst else Cell("")

    def urgency(topic: TopicView) -> Urgency | None:
        return topic.worst.urgency if topic.worst else None

    parts: Column[TopicView] = figure("Parts", lambda topic: len(topic.partitions))
    return [
        Column("Topic", name, lambda topic: topic.name, elastic=True),
        replace(parts, rank=3, spare=True),
        Column("Keeps", keeps, time_limit, rank=1),
        Column("Size", size, lambda topic: topic.size, right=True, rank=2),
        Column(
            "Groups",
            groups,
            lambda topic: len(topic.groups) or None,
            right=True,
            rank=4,
            spare=True,
        ),
        *([Column("Writes", writes, rank=5, spare=True)] if trends else []),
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
        "local_only": topic.local_only,
        "groups": None if misses_groups and not topic.groups else len(topic.groups),
        "groups_partial": misses_groups,
        "status": status,
        **error_of(next(filter(None, problems), None)),
    }


def partition_columns(
    retention: Retention | None,
    freshness: Freshness,
    *,
    write_rate: bool = True,
    hot: Container[TopicPartition] = (),
) -> list[Column[PartitionView]]:
    def in_sync(view: PartitionView) -> Cell:
        have, want = len(view.partition.in_sync), len(view.partition.replicas)
        return Cell(f"{have}/{want}", Tone.WARN if have < want else Tone.PLAIN)

    def leader(view: PartitionView) -> Cell | str:
        return Cell("none", Tone.BAD) if (id_ := view.partition.leader) is None else str(id_)

    def writes(view: PartitionView) -> Cell | str:
        if (rate := view.writes.per_second) is None:
            return NOTHING
        return Cell(f"hot {units.rate(rate)}", Tone.WARN) if view.tp in hot else units.rate(rate)

    def records(view: PartitionView) -> Cell | str:
        if view.records is None:
            return UNKNOWN
        return f"{view.records:,} local" if view.local_only else units.number(view.records)

    columns: list[Column[PartitionView]] = [
        figure("P", lambda view: view.tp.partition),
        Column("Leader", leader, lambda view: view.partition.leader, right=True, rank=5),
        Column("ISR", in_sync, right=True, rank=4),
        figure("Earliest", lambda view: view.earliest),
        figure("Latest", lambda view: view.latest),
        figure("Span", lambda view: view.span, rank=3),
        Column("Records", records, lambda view: view.records, right=True, rank=6),
    ]
    if write_rate:
        columns.append(Column("Writes", writes, lambda v: v.writes.per_second, right=True, rank=2))
    return [
        *columns,
        Column("Size", size_cell, lambda view: view.size, right=True, rank=1),
        Column(
            "Next deletion",
            lambda view: _next_deletion(view, retention, freshness),
            lambda view: view.next_fate.from_ms if view.next_fate else None,
            elastic=True,
        ),
    ]


def size_cell(view: PartitionView) -> Cell | str:
    if view.size is None:
        return UNKNOWN
    return f"{units.size(view.size)} local" if view.local_only else units.size(view.size)


def _next_deletion(view: PartitionView, retention: Retention | None, freshness: Freshness) -> Cell:
    """Or why the row cannot be believed."""
    if view.problem:
        words = in_brief(view.problem).text
        if view.at_ms is not None:
            words += f", data {units.age(freshness.now_ms - view.at_ms)} old"
        return Cell(words, Tone.WARN)
    if (age_ms := freshness.age_if_old(view.at_ms)) is not None:
        return Cell(f"data {units.age(age_ms)} old", Tone.WARN)
    fate = view.next_fate
    if retention and retention.unlimited and not (fate and fate.reason):
        return Cell("never", Tone.DIM)
    if fate is None or view.leader_log is None:
        return NOTHING if view.span == 0 else UNKNOWN
    if fate.reason is None:
        return NOTHING
    broker_now = freshness.now_ms + view.schedule.skew_ms
    if view.leader_log.live[view.next_index].state is SegmentState.UNPROBED:
        return UNKNOWN
    cell = fates.fate_cell(fate, broker_now)
    if fate.from_ms is None:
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
        "local_only": view.local_only,
        "local_earliest": view.tiers.local_start if view.tiers else view.earliest,
        "remote_size_bytes": view.remote_size,
        **error_of(view.problem),
    }
