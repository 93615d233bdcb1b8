"""Judges groups once, for `groups` and `check`. What could not be seen is unknown, never fine."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from kafkatui.model.groups import Coverage
from kafkatui.model.habit import COMMIT_INTERVAL_MS
from kafkatui.model.losses import Loss
from kafkatui.model.outlook import Caveat, Status, Trend
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.scope import LAG, OUTLOOK, Depth, Files, Groups, Scope, Topics
from kafkatui.model.snapshot import Reading, Snapshot
from kafkatui.model.topology import Selection
from kafkatui.session.session import Session

SAMPLE_MS = 2 * COMMIT_INTERVAL_MS
WRITES_MS = 2000
"""A write rate is quick to measure, so it is measured even when no sampling was asked for."""
SAMPLE_STEP_S = 0.5
"""Short, because a rate is measured between the moments at which a commit is seen to move."""


Awaits = Callable[[Reading], bool]


class Unjudged(NamedTuple):
    """A group, or (None) any number of them, about which nothing can be said."""

    group: str | None
    problem: Problem


class Verdict(NamedTuple):
    snapshot: Snapshot
    groups: list[str]
    readings: list[Reading]
    unjudged: list[Unjudged]
    losses: list[Loss]
    """All that are on record for the groups that were asked about, also for any that are gone."""


def judge(
    session: Session,
    group: str | None,
    depth: Depth,
    *,
    ignore: Sequence[str] = (),
    visible_only: bool = False,
    sample_ms: int = SAMPLE_MS,
    awaits: Awaits | None = None,
) -> Verdict:
    """One group or all. Goes on looking for up to `sample_ms` while a verdict needs a rate.

    It also does so while some reading `awaits` a figure.
    """
    scope = Scope(Topics.READ_BY_GROUPS, Groups.ALL, ignored=ignore)
    depth = replace(depth, headroom=depth.outlook)
    if group is not None:
        scope = Scope(Topics.READ_BY_GROUPS, [group])
        files = Files.UNREAD if depth.outlook else depth.files
        depth = replace(depth, detailed=True, sparing=False, files=files)
    snapshot = session.look(scope, replace(depth, clocks=depth.outlook, members=True))
    if depth.outlook:
        still = {name for topic in snapshot.topics.values() for name in topic.groups_standing_still}
        snapshot = session.with_commit_log(snapshot, still)
        snapshot = _sampled(session, snapshot, replace(depth, topology=False), sample_ms, awaits)

    def is_asked(name: str) -> bool:
        """In the app, the snapshot also holds what the lanes have seen of other groups."""
        return group in (None, name) and not scope.ignores(name)

    names = list(filter(is_asked, snapshot.groups))
    unjudged = [Unjudged(*each) for each in snapshot.group_problems.items() if is_asked(each[0])]
    accepted = visible_only and snapshot.coverage is Coverage.VISIBLE
    if snapshot.listing_problem and not accepted:
        unjudged.append(Unjudged(None, snapshot.listing_problem))
    readings = [each for each in snapshot.readings() if is_asked(each.group)]
    readings.sort(key=lambda reading: (reading.group, reading.tp))
    losses = [each for each in snapshot.losses if is_asked(each.group)]
    return Verdict(snapshot, names, readings, unjudged, losses)


def judge_also_if_gone(
    session: Session,
    group: str | None,
    *,
    ignore: Sequence[str] = (),
    visible_only: bool = False,
    sample_ms: int,
    awaits: Awaits | None = None,
) -> Verdict:
    """A group whose commits have expired is gone, and still has a past."""
    try:
        return judge(
            session,
            group,
            OUTLOOK,
            ignore=ignore,
            visible_only=visible_only,
            sample_ms=sample_ms,
            awaits=awaits,
        )
    except Failure as failure:
        if failure.problem.code is not Code.UNKNOWN_GROUP:
            raise
        # Only a whole listing proves that its commits are gone.
        snapshot = session.look(Scope(Topics.READ_BY_GROUPS, Groups.ALL), LAG)
        if losses := [each for each in snapshot.losses if each.group == group]:
            return Verdict(snapshot, [], [], [Unjudged(group, failure.problem)], losses)
        raise


def _sampled(
    session: Session, snapshot: Snapshot, depth: Depth, sample_ms: int, awaits: Awaits | None
) -> Snapshot:
    started = session.now()
    while (elapsed := session.now() - started) < max(sample_ms, WRITES_MS):
        undecided = {
            each.tp.topic
            for each in snapshot.readings()
            if _awaits_writes(snapshot, each)
            or (elapsed < sample_ms and _may_change(snapshot, each, elapsed, sample_ms))
            or (elapsed < sample_ms and awaits and awaits(each))
        }
        if not undecided:
            break
        time.sleep(SAMPLE_STEP_S)
        scope = Scope([Selection(name) for name in undecided], must_exist=False)
        snapshot = session.look(scope, depth, snapshot)
    return snapshot


def _awaits_writes(snapshot: Snapshot, reading: Reading) -> bool:
    """Under a size limit, the verdict and the headroom hang on the write rate."""
    if reading.outlook.caveat is Caveat.WRITES_UNMEASURED:
        return True
    retention = snapshot.topics[reading.tp.topic].retention
    is_sized = retention is not None and retention.bytes is not None
    is_unmeasured = reading.writes_per_s is None and not reading.problem
    return is_sized and is_unmeasured and not reading.headroom.known


def awaits_rates(reading: Reading) -> bool:
    if reading.problem:
        return False
    is_moving = reading.outlook.trend not in (None, Trend.STOPPED, Trend.CAUGHT_UP, Trend.STUCK)
    return is_moving or reading.writes_per_s is None


def awaits_trend(reading: Reading) -> bool:
    return reading.outlook.trend is Trend.MEASURING


def _may_change(snapshot: Snapshot, reading: Reading, elapsed_ms: int, sample_ms: int) -> bool:
    """Whether more watching could change this verdict."""
    outlook, group = reading.outlook, snapshot.groups.get(reading.group)
    if outlook.status in (Status.SAFE, Status.LOST) or reading.problem or group is None:
        return False
    if outlook.status is Status.UNKNOWN:
        return outlook.awaits_rate
    # Without members it may still be read through assign(), which only a moving commit shows.
    # Whoever asks for a longer sample than the usual one has readers that commit less often.
    patience_ms = sample_ms if sample_ms > SAMPLE_MS else COMMIT_INTERVAL_MS
    may_have_hidden_reader = not group.protocol and elapsed_ms < patience_ms
    return outlook.trend is not Trend.STOPPED or may_have_hidden_reader
