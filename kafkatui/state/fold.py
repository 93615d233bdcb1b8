"""The one way in which a snapshot changes."""

from collections.abc import Sequence
from dataclasses import replace

from kafkatui.model import facts
from kafkatui.model.events import Event
from kafkatui.model.losses import Loss
from kafkatui.model.snapshot import Snapshot
from kafkatui.state import brokers, groups, partitions, phases, readings, topics

KEPT_EVENTS = 500


def fold(snapshot: Snapshot, fact: facts.Fact) -> tuple[Snapshot, Sequence[Event]]:
    """The snapshot once `fact` is known, and what it shows to have happened."""
    ours, theirs = snapshot.cluster_id, fact.seen.cluster_id
    if ours is not None and theirs is not None and ours != theirs:
        return snapshot, ()
    snapshot, events = _dispatch(snapshot, fact)
    if events:
        snapshot = replace(snapshot, events=(*snapshot.events, *events)[-KEPT_EVENTS:])
    return snapshot, events


def _dispatch(snapshot: Snapshot, fact: facts.Fact) -> tuple[Snapshot, Sequence[Event]]:
    match fact:
        case facts.TopicsSeen():
            return topics.with_topics(snapshot, fact)
        case facts.ClusterFailed():
            return topics.with_failure(snapshot, fact), ()
        case facts.SettingsSeen():
            return topics.with_settings(snapshot, fact)
        case facts.GroupsListed():
            return groups.with_listing(snapshot, fact), ()
        case facts.GroupsDescribed():
            return groups.with_members(snapshot, fact), ()
        case facts.CommitsHidden():
            return groups.with_hidden_commits(snapshot, fact), ()
        case facts.ReadersSeen():
            return groups.with_readers(snapshot, fact), ()
        case facts.OffsetsSeen():
            snapshot = phases.with_moved_starts(snapshot, fact)
            return partitions.with_offsets(groups.with_problems(snapshot, fact.groups), fact)
        case facts.TiersSeen():
            return partitions.with_tiers(phases.with_moved_local_starts(snapshot, fact), fact), ()
        case facts.LogsSeen():
            return partitions.with_logs(brokers.with_deletions(snapshot, fact), fact)
        case facts.BrokersSeen():
            return brokers.with_connections(snapshot, fact), ()
        case facts.QuorumSeen():
            return replace(snapshot, voters=fact.voters), ()
        case facts.BrokerSettingsSeen():
            return brokers.with_settings(snapshot, fact), ()
        case facts.ClockSeen():
            return brokers.with_clock(snapshot, fact), ()
        case facts.CommitTimesSeen():
            return brokers.with_commit_times(snapshot, fact), ()
        case facts.DeletedFilesSeen():
            return brokers.with_deleted_files(snapshot, fact), ()
        case facts.LaneEnded():
            return _with_lane(snapshot, fact), ()
        case facts.SweepAdvanced():
            return replace(snapshot, swept=fact.share), ()
        case facts.CommitLogSeen():
            return readings.with_commit_log(snapshot, fact), ()
        case facts.TemporaryChangesSeen():
            return replace(snapshot, temporary=fact.settings), ()
        case facts.LedgerSeen():
            return _with_ledger(snapshot, fact), ()
        case facts.TrendsSeen():
            return replace(snapshot, trends=fact.curves), ()


def _with_lane(snapshot: Snapshot, fact: facts.LaneEnded) -> Snapshot:
    if snapshot.lane_problems.get(fact.lane) == fact.problem:
        return snapshot
    problems = {lane: each for lane, each in snapshot.lane_problems.items() if lane != fact.lane}
    if fact.problem:
        problems[fact.lane] = fact.problem
    return replace(snapshot, lane_problems=problems)


def _with_ledger(snapshot: Snapshot, fact: facts.LedgerSeen) -> Snapshot:
    unnoticed: dict[str, list[Loss]] = {}
    for loss in fact.losses:
        if loss.needs_attention:
            unnoticed.setdefault(loss.group, []).append(loss)
    return replace(snapshot, losses=fact.losses, unnoticed=unnoticed, memory_problem=fact.problem)
