"""The audit's rules. Each says only what the numbers at hand show."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from kafkatui.model.brokers import brokers_health, cluster_health
from kafkatui.model.config import MIN_ISR_KEY, Retention, timestamp_limit_key
from kafkatui.model.findings import Audit, Fault, Rule, Severity
from kafkatui.model.problem import Problem
from kafkatui.model.rates import hot_indexes
from kafkatui.model.snapshot import PartitionView, Snapshot, TopicView
from kafkatui.model.topic_kinds import holds_state, is_changelog, is_store
from kafkatui.model.topology import TopicPartition
from kafkatui.model.units import DAY, HOUR, MINUTE
from kafkatui.model.whatif import round_up

UNCLEAN_KEY = "unclean.leader.election.enable"
THROTTLE_KEYS = ("leader.replication.throttled.replicas", "follower.replication.throttled.replicas")
AUDITED_KEYS = (
    UNCLEAN_KEY,
    *THROTTLE_KEYS,
    "message.timestamp.after.max.ms",
    "message.timestamp.difference.max.ms",
)
OUTAGE_MS, UNUSED_MS = 3 * DAY, 7 * DAY
"""The defaults: a long weekend, and a week."""
FUTURE_MS = HOUR
"""As far ahead as Kafka 4 accepts by default."""
LEAST_SKEWED_OFFSETS, LEAST_SKEWED_LEADERS = 1000, 20
SHORTEST_SEGMENT_MS = 10 * MINUTE
MIB = 1 << 20


class TimeAnswers(NamedTuple):
    """What timestamp queries found. Times are by the viewer's clock."""

    oldest_ms: Mapping[TopicPartition, int]
    newest_ms: Mapping[TopicPartition, int]
    outlasting: Mapping[TopicPartition, int]
    """The first offset that retention.ms still keeps when the outage ends."""
    problems: Mapping[str, Problem]
    """By topic, why a query failed."""


class AuditLimits(NamedTuple):
    now_ms: int
    outage_ms: int
    unused_ms: int


def audit(snapshot: Snapshot, dated: TimeAnswers, limits: AuditLimits) -> Audit:
    faults = [*_of_cluster(snapshot, limits), *_unused_groups(snapshot, limits)]
    for topic in snapshot.topics.values():
        if problem := _problem(topic, dated):
            faults.append(Fault(Rule.UNSEEN, Severity.UNKNOWN, topic.name, problem=problem))
        if (retention := topic.retention) is None:
            continue
        faults += [*_state(topic, retention), *_durability(topic), *_throttles(topic)]
        if not topic.topic.internal:
            faults += _outage(topic, retention, dated, limits)
            faults += _timestamps(topic, retention, dated, limits.now_ms)
            faults += [*_skew(topic), *_unused(snapshot, topic, retention, dated, limits)]
    topics = sum(not each.topic.internal for each in snapshot.topics.values())
    return Audit(faults, topics, len(snapshot.groups))


def _problem(topic: TopicView, dated: TimeAnswers) -> Problem | None:
    problems = [topic.config_problem, *(view.problem for view in topic.partitions)]
    if topic.retention and topic.retention.bytes is not None:
        problems += [view.size_problem for view in topic.partitions if view.readings]
    return next(filter(None, problems), dated.problems.get(topic.name))


def _of_cluster(snapshot: Snapshot, limits: AuditLimits) -> Iterator[Fault]:
    if snapshot.listing_problem:
        yield Fault(Rule.UNSEEN, Severity.UNKNOWN, problem=snapshot.listing_problem)
    if unread := snapshot.group_problems:
        yield Fault(
            Rule.UNSEEN, Severity.UNKNOWN, None, sorted(unread), problem=unread[min(unread)]
        )
    kept_ms = snapshot.commits_kept_ms
    if snapshot.groups and kept_ms is not None and kept_ms < limits.outage_ms:
        figures = {"kept_ms": kept_ms, "outage_ms": limits.outage_ms}
        yield Fault(Rule.COMMITS_EXPIRE, Severity.WARNING, figures=figures)
    leaders = {each.id: each.leaders for each in brokers_health(snapshot)}
    if len(leaders) > 1 and cluster_health(snapshot).is_well:
        broker = max(leaders, key=leaders.__getitem__)
        others = (sum(leaders.values()) - leaders[broker]) // (len(leaders) - 1)
        if leaders[broker] >= max(2 * others, others + LEAST_SKEWED_LEADERS):
            figures = {"broker": broker, "leaders": leaders[broker], "others": others}
            yield Fault(Rule.LEADER_SKEW, Severity.INFO, figures=figures)


def _state(topic: TopicView, retention: Retention) -> Iterator[Fault]:
    is_plain_changelog = is_changelog(topic.topic) and not retention.compacts
    if retention.deletes and (is_store(topic.topic) or is_plain_changelog):
        severity = Severity.WARNING if retention.unlimited else Severity.CRITICAL
        limits = {"retention_ms": retention.ms, "retention_bytes": retention.bytes}
        figures = {name: limit for name, limit in limits.items() if limit is not None}
        remedy = {"cleanup.policy": "compact"}
        yield Fault(Rule.STATE_TOPIC, severity, topic.name, (), figures, remedy)


def _durability(topic: TopicView) -> Iterator[Fault]:
    replicas = min(len(each.replicas) for each in topic.topic.partitions)
    least = topic.least_in_sync or 1
    figures = {"replicas": replicas, "min_isr": least}
    if replicas == 1:
        yield Fault(Rule.ONE_REPLICA, Severity.WARNING, topic.name, (), figures)
        return
    if topic.values.get(UNCLEAN_KEY) == "true":
        severity = Severity.CRITICAL if least == 1 else Severity.WARNING
        remedy = {UNCLEAN_KEY: "false"}
        yield Fault(Rule.UNCLEAN_ELECTION, severity, topic.name, (), figures, remedy)
    if least >= replicas:
        remedy = {MIN_ISR_KEY: str(replicas - 1)}
        yield Fault(Rule.NO_SPARE_REPLICA, Severity.WARNING, topic.name, (), figures, remedy)


def _throttles(topic: TopicView) -> Iterator[Fault]:
    """While replicas move, some are out of sync, and a throttle is in use."""
    keys = [key for key in THROTTLE_KEYS if topic.values.get(key)]
    if keys and not topic.ailing:
        yield Fault(Rule.THROTTLE, Severity.WARNING, topic.name, settings=dict.fromkeys(keys))


def _outage(
    topic: TopicView, retention: Retention, dated: TimeAnswers, limits: AuditLimits
) -> Iterator[Fault]:
    """If its groups stopped now, and writes went on as they have."""
    groups: set[str] = set()
    remedy: dict[str, str | None] = {}
    figures = {"outage_ms": limits.outage_ms}
    if retention.ms is not None and (
        late := _overtaken_by_time(topic, retention.ms, dated, limits)
    ):
        groups.update(late)
        figures["retention_ms"] = retention.ms
        remedy["retention.ms"] = str(round_up(limits.outage_ms + max(DAY, *late.values())))
    if retention.bytes is not None:
        needs = [
            (name, _bytes_needed(view, unread, dated, limits))
            for view in topic.partitions
            for name, unread in (dict.fromkeys(view.readings, 0) | view.unread()).items()
        ]
        if short := {name for name, size in needs if size > retention.bytes}:
            most = max(size for _, size in needs)
            groups.update(short)
            figures |= {"retention_bytes": retention.bytes, "needed_bytes": most}
            remedy["retention.bytes"] = str((most * 5 // 4 // MIB + 1) * MIB)
    if groups:
        yield Fault(Rule.OUTAGE, Severity.WARNING, topic.name, sorted(groups), figures, remedy)


def _overtaken_by_time(
    topic: TopicView, limit_ms: int, dated: TimeAnswers, limits: AuditLimits
) -> dict[str, int]:
    """Each such group, with the most that its next record's age can be."""
    ages = dict.fromkeys(topic.groups, 0) if limit_ms < limits.outage_ms else {}
    for view in topic.partitions:
        age_ms = limits.now_ms - dated.oldest_ms.get(view.tp, limits.now_ms)
        for name in view.unread():
            if view.readings[name].first_unread < dated.outlasting.get(view.tp, 0):
                ages[name] = max(ages.get(name, 0), min(age_ms, 2 * limit_ms))
    return ages


def _bytes_needed(view: PartitionView, unread: int, dated: TimeAnswers, limits: AuditLimits) -> int:
    """By the mean rate of what is stored, over at least an hour, so that one burst is no rate."""
    if not view.size or not view.span or view.tp not in dated.oldest_ms or view.local_only:
        return 0
    age_ms = max(HOUR, limits.now_ms - dated.oldest_ms[view.tp])
    return view.size * unread // view.span + view.size * limits.outage_ms // age_ms


def _timestamps(
    topic: TopicView, retention: Retention, dated: TimeAnswers, now_ms: int
) -> Iterator[Fault]:
    if retention.ms is None:
        return
    tps = [view.tp for view in topic.partitions]
    newest = max(tps, key=lambda tp: dated.newest_ms.get(tp, 0))
    if (ahead_ms := dated.newest_ms.get(newest, 0) - now_ms) > FUTURE_MS:
        key = timestamp_limit_key(topic.values, "after")
        # The older key would also refuse records from the past.
        can_prevent = "after" in key and int(topic.values.get(key, 0)) > FUTURE_MS
        figures = {"partition": newest.partition, "ahead_ms": ahead_ms}
        remedy = {key: str(FUTURE_MS)} if can_prevent else {}
        yield Fault(Rule.FUTURE_TIMESTAMP, Severity.WARNING, topic.name, (), figures, remedy)
        return
    oldest_ms = min((dated.oldest_ms[tp] for tp in tps if tp in dated.oldest_ms), default=None)
    shorter_ms = max(SHORTEST_SEGMENT_MS, retention.ms // 4)
    if oldest_ms is None or retention.segment_ms <= max(retention.ms, shorter_ms):
        return
    is_overdue = now_ms - oldest_ms > retention.ms + shorter_ms
    rolls_by_size = any((view.size or 0) >= retention.segment_bytes for view in topic.partitions)
    if is_overdue or not rolls_by_size:
        figures = {
            "segment_ms": retention.segment_ms,
            "retention_ms": retention.ms,
            "oldest_age_ms": max(0, now_ms - oldest_ms),
        }
        severity = Severity.WARNING if is_overdue else Severity.INFO
        remedy = {"segment.ms": str(shorter_ms)}
        yield Fault(Rule.LONG_SEGMENT, severity, topic.name, (), figures, remedy)


def _skew(topic: TopicView) -> Iterator[Fault]:
    spans = [view.span or 0 for view in topic.partitions]
    if not topic.unreadable and max(spans) >= LEAST_SKEWED_OFFSETS and hot_indexes(spans):
        largest = max(spans)
        figures = {
            "partition": spans.index(largest),
            "offsets": largest,
            "others": (sum(spans) - largest) // (len(spans) - 1),
        }
        yield Fault(Rule.SKEW, Severity.INFO, topic.name, (), figures)


def _unused(
    snapshot: Snapshot,
    topic: TopicView,
    retention: Retention,
    dated: TimeAnswers,
    limits: AuditLimits,
) -> Iterator[Fault]:
    """State is read without a group, and may well stay the same for long."""
    is_read = topic.name in snapshot.topic_groups or topic.name in snapshot.joined_without_commit
    if is_read or snapshot.groups_failed or retention.compacts or holds_state(topic.topic):
        return
    stored = [view.tp for view in topic.partitions if view.span]
    if topic.unreadable or any(tp not in dated.newest_ms for tp in stored):
        return
    if stored:
        idle_ms = limits.now_ms - max(dated.newest_ms[tp] for tp in stored)
    elif retention.ms is not None and any(view.latest for view in topic.partitions):
        idle_ms = retention.ms  # Unless it was trimmed, its last record has come of age.
    else:
        return
    if idle_ms >= limits.unused_ms:
        figures = {"idle_ms": idle_ms, "offsets": sum(view.span or 0 for view in topic.partitions)}
        yield Fault(Rule.UNUSED_TOPIC, Severity.INFO, topic.name, (), figures)


def _unused_groups(snapshot: Snapshot, limits: AuditLimits) -> Iterator[Fault]:
    """Brokers drop a stopped group after a week, so half of that time is long already."""
    longest_ms = min(limits.unused_ms, (snapshot.commits_kept_ms or 7 * DAY) // 2)
    active_ms: dict[str, int] = {}
    for reading in snapshot.readings():
        if habit := reading.habit:
            last_ms = max(habit.since_ms, habit.committed_ms or 0, habit.ran_ms or 0)
            active_ms[reading.group] = max(active_ms.get(reading.group, 0), last_ms)
    for name, group in snapshot.groups.items():
        idle_ms = limits.now_ms - active_ms.get(name, limits.now_ms)
        if not group.live and idle_ms >= max(1, longest_ms):
            yield Fault(Rule.UNUSED_GROUP, Severity.INFO, None, [name], {"idle_ms": idle_ms})
