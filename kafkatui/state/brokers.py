"""Each broker's health, its check interval, the phase of its checks, and its clock."""

from dataclasses import replace

from kafkatui.model import facts
from kafkatui.model.problem import Code, Problem
from kafkatui.model.schedule import (
    CHECK_KEY,
    CLEANER_BACKOFF_KEY,
    CLEANER_ENABLED_KEY,
    COMMITS_KEPT_KEY,
    REMOTE_PERIOD_KEY,
    SKEW_TOLERANCE_MS,
    Schedule,
    Timing,
)
from kafkatui.model.segments import Log
from kafkatui.model.snapshot import Snapshot
from kafkatui.model.units import MINUTE

COARSE_ERROR_MS = 500


def with_connections(snapshot: Snapshot, fact: facts.BrokersSeen) -> Snapshot:
    timings = {}
    for broker, drops in fact.drops.items():
        timing = snapshot.timing(broker)
        if timing.drops is not None and drops > timing.drops:
            # A restart changes the phase, and may have changed the settings.
            schedule = replace(timing.schedule, phase_ms=None)
            timing = Timing(schedule, problem=timing.problem, since_ms=fact.seen.answered_ms)
        timings[broker] = timing._replace(drops=max(drops, timing.drops or 0))
    problems = {b: each for b, each in fact.problems.items() if not _is_retired(snapshot, b)}
    if (timings, problems) == (snapshot.timings, snapshot.broker_problems):
        return snapshot
    return replace(snapshot, timings=timings, broker_problems=problems)


def _is_retired(snapshot: Snapshot, broker: int) -> bool:
    """It has left the cluster and holds no replica, which is no fault."""
    if broker in snapshot.brokers:
        return False
    partitions = (each for topic in snapshot.topics.values() for each in topic.topic.partitions)
    return not any(broker in partition.replicas for partition in partitions)


def with_settings(snapshot: Snapshot, fact: facts.BrokerSettingsSeen) -> Snapshot:
    for broker, values in fact.values.items():
        timing = snapshot.timing(broker)._replace(answered=True, problem=None)
        if isinstance(values, Problem):
            if values.code is not Code.NOT_AUTHORIZED:
                timing = timing._replace(answered=False, problem=values)
        elif CHECK_KEY in values:
            schedule = replace(
                timing.schedule,
                check_ms=max(1, int(values[CHECK_KEY])),
                cleaner_ms=max(1, int(values.get(CLEANER_BACKOFF_KEY, Schedule().cleaner_ms))),
                cleaner_enabled=values.get(CLEANER_ENABLED_KEY) != "false",
                remote_ms=max(1, int(values.get(REMOTE_PERIOD_KEY, Schedule().remote_ms))),
                assumed=False,
            )
            timing = timing._replace(schedule=schedule)
            if COMMITS_KEPT_KEY in values:
                timing = timing._replace(commits_kept_ms=int(values[COMMITS_KEPT_KEY]) * MINUTE)
        snapshot = _with_timing(snapshot, broker, timing)
    return snapshot


def with_clock(snapshot: Snapshot, fact: facts.ClockSeen) -> Snapshot:
    timing = _skewed(snapshot.timing(fact.broker), fact.least_ms, fact.most_ms)
    return _with_timing(snapshot, fact.broker, timing)


def with_commit_times(snapshot: Snapshot, fact: facts.CommitTimesSeen) -> Snapshot:
    """Without disk access, only the timestamps that a broker puts on commits show its clock.

    None can lie in the broker's future, and a new one cannot be older than our last look.
    """
    for broker, stamp in fact.newest_ms.items():
        timing = snapshot.timing(broker)
        most_ms = None
        if timing.newest_commit:
            last_stamp, last_asked_ms = timing.newest_commit
            if stamp > last_stamp:
                most_ms = stamp - last_asked_ms
        timing = _skewed(timing, stamp - fact.seen.answered_ms, most_ms)
        timing = timing._replace(newest_commit=(stamp, fact.seen.asked_ms))
        snapshot = _with_timing(snapshot, broker, timing)
    return snapshot


def _skewed(timing: Timing, least_ms: int | None, most_ms: int | None) -> Timing:
    """Keeps the known skew if it lies within these limits, and else moves it into them."""
    skew = known = timing.schedule.skew_ms
    if least_ms is not None:
        skew = max(skew, least_ms)
    if most_ms is not None:
        skew = min(skew, most_ms)
    if least_ms is not None and most_ms is not None:
        precise = most_ms - least_ms < SKEW_TOLERANCE_MS
        if precise and skew != known:
            skew = (least_ms + most_ms) // 2
    if abs(skew) <= SKEW_TOLERANCE_MS:
        skew = 0
    return timing._replace(schedule=replace(timing.schedule, skew_ms=skew))


def with_deletions(snapshot: Snapshot, fact: facts.LogsSeen) -> Snapshot:
    """Learns the phase of the checks from the deleted segments in a listing."""
    for tp, log in fact.logs.items():
        if isinstance(log, Log) and log.deleted and _is_deleted_at_checks(snapshot, tp.topic):
            # A follower's truncation also renames files, but not those at the front.
            expired = [each.deleted_ms or 0 for each in log.deleted if not each.replaced]
            if expired:
                snapshot = _with_check(snapshot, fact.broker, max(expired), coarse=log.coarse)
    return snapshot


def with_deleted_files(snapshot: Snapshot, fact: facts.DeletedFilesSeen) -> Snapshot:
    for tp, renamed_ms in fact.renamed_ms:
        view = snapshot.partition(tp)
        # A follower also renames files when it truncates, which is not at a check.
        leads = view is not None and view.partition.leader == fact.broker
        if leads and _is_deleted_at_checks(snapshot, tp.topic):
            snapshot = _with_check(snapshot, fact.broker, renamed_ms, coarse=fact.coarse)
    return snapshot


def _is_deleted_at_checks(snapshot: Snapshot, name: str) -> bool:
    """The cleaner renames a compacted topic's files at any time."""
    topic = snapshot.topics.get(name)
    return topic is not None and topic.retention is not None and not topic.retention.compacts


def _with_check(snapshot: Snapshot, broker: int, renamed_ms: int, *, coarse: bool) -> Snapshot:
    """A retention check renamed a file at this moment, by the broker's clock."""
    timing = snapshot.timing(broker)
    known = timing.schedule
    is_later_check = known.phase_ms is None or renamed_ms > known.phase_ms + known.check_ms // 2
    if not is_later_check or known.assumed or renamed_ms - known.skew_ms < timing.since_ms:
        return snapshot
    error = COARSE_ERROR_MS if coarse else 0
    schedule = replace(known, phase_ms=renamed_ms + error, phase_error_ms=error)
    return _with_timing(snapshot, broker, timing._replace(schedule=schedule))


def _with_timing(snapshot: Snapshot, broker: int, timing: Timing) -> Snapshot:
    if snapshot.timings.get(broker) == timing:
        return snapshot
    return replace(snapshot, timings={**snapshot.timings, broker: timing})
