"""Gathers what the audit's rules need: one look at everything, and three timestamp queries."""

from collections.abc import Mapping

from kafkatui.cluster import offsets
from kafkatui.model import audit as rules
from kafkatui.model.findings import Audit
from kafkatui.model.problem import Code, Problem
from kafkatui.model.scope import Depth, Groups, Scope, Topics
from kafkatui.model.snapshot import Snapshot
from kafkatui.model.topology import TopicPartition
from kafkatui.session.session import Session

_DEPTH = Depth(
    settings=True,
    more_settings=rules.AUDITED_KEYS,
    settings_optional=True,
    offsets=True,
    sizes=True,
    members=True,
)


def audit(session: Session, outage_ms: int, unused_ms: int) -> Audit:
    snapshot = session.look_aside(Scope(Topics.ALL, Groups.ALL), _DEPTH)
    stopped = [name for name, group in snapshot.groups.items() if not group.live]
    snapshot = session.with_commit_times(snapshot, stopped)
    limits = rules.AuditLimits(session.now(), outage_ms, unused_ms)
    return rules.audit(snapshot, _dated(session, snapshot, limits), limits)


def _dated(session: Session, snapshot: Snapshot, limits: rules.AuditLimits) -> rules.TimeAnswers:
    brokers, problems = session.brokers, {}

    def answered(
        found: Mapping[TopicPartition, offsets.Found | Problem],
    ) -> dict[TopicPartition, offsets.Found]:
        for tp, answer in found.items():
            if isinstance(answer, Problem):
                problems[tp.topic] = answer
        return {tp: answer for tp, answer in found.items() if not isinstance(answer, Problem)}

    def stamps(found: Mapping[TopicPartition, offsets.Found]) -> dict[TopicPartition, int]:
        return {tp: each.timestamp_ms for tp, each in found.items() if each.timestamp_ms}

    topics = [each for each in snapshot.topics.values() if not each.topic.internal]
    stored = {view.tp: view for topic in topics for view in topic.partitions if view.span}
    partitions = [view.partition for view in stored.values()]
    oldest_ms = stamps(answered(offsets.at_times(brokers, dict.fromkeys(partitions, 0))))

    newest = offsets.newest_stamps(brokers, partitions)
    # Before Kafka 3.0 there is no such query, but a record from the future can still be found.
    unasked = [
        stored[tp].partition
        for tp, answer in newest.items()
        if isinstance(answer, Problem) and answer.code is Code.UNSUPPORTED
    ]
    newest |= offsets.at_times(brokers, dict.fromkeys(unasked, limits.now_ms + rules.FUTURE_MS))

    # And where none is recent, the newest is at least that old.
    recent_ms = max(0, limits.now_ms - limits.unused_ms)
    for tp, each in answered(offsets.at_times(brokers, dict.fromkeys(unasked, recent_ms))).items():
        if each.offset is None:
            newest[tp] = each._replace(timestamp_ms=recent_ms)

    kept_from = {}
    for tp, view in stored.items():
        retention = snapshot.topics[tp.topic].retention
        if retention and retention.ms is not None and view.unread():
            from_ms = limits.now_ms + limits.outage_ms - retention.ms
            if from_ms > oldest_ms.get(tp, 0):
                kept_from[view.partition] = from_ms
    outlasting = {
        tp: (stored[tp].latest or 0) if each.offset is None else each.offset
        for tp, each in answered(offsets.at_times(brokers, kept_from)).items()
    }
    return rules.TimeAnswers(oldest_ms, stamps(answered(newest)), outlasting, problems)
