"""Judges groups once, for `groups` and `check`. What could not be seen is unknown, never fine."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from kafkatui.model.groups import Coverage
from kafkatui.model.outlook import COMMIT_INTERVAL_MS, Caveat, Status, Trend
from kafkatui.model.problem import Problem
from kafkatui.model.scope import Depth, Groups, Scope, Topics
from kafkatui.model.snapshot import Reading, Snapshot
from kafkatui.model.topology import Selection
from kafkatui.session.session import Session

SAMPLE_MS = 2 * COMMIT_INTERVAL_MS
WRITES_MS = 2000
"""A write rate is quick to measure, so it is measured even when no sampling was asked for."""
SAMPLE_STEP_S = 0.5
"""Short, because a rate is measured between the moments at which a commit is seen to move."""


class Unjudged(NamedTuple):
    """A group, or (None) any number of them, about which nothing can be said."""

    group: str | None
    problem: Problem


class Verdict(NamedTuple):
    snapshot: Snapshot
    groups: list[str]
    readings: list[Reading]
    unjudged: list[Unjudged]

    @property
    def status(self) -> Status:
        """The worst, where a skip counts as a loss."""
        statuses = {reading.outlook.status for reading in self.readings}
        if statuses & {Status.LOST, Status.SKIPPED}:
            return Status.LOST
        if Status.AT_RISK in statuses:
            return Status.AT_RISK
        if self.unjudged or Status.UNKNOWN in statuses:
            return Status.UNKNOWN
        return Status.SAFE


def judge(
    session: Session,
    group: str | None,
    depth: Depth,
    *,
    ignore: Sequence[str] = (),
    visible_only: bool = False,
    sample_ms: int = SAMPLE_MS,
) -> Verdict:
    """One group or all. Goes on looking for up to `sample_ms` while a verdict needs a rate."""
    scope = Scope(Topics.READ_BY_GROUPS, Groups.ALL, ignored=ignore)
    if group is not None:
        scope = Scope(Topics.READ_BY_GROUPS, [group])
        depth = replace(depth, detailed=True, sparing=False)
    snapshot = session.look(scope, replace(depth, clocks=depth.outlook, members=True))
    if depth.outlook:
        snapshot = _sampled(session, snapshot, replace(depth, topology=False), sample_ms)
    names = [name for name in snapshot.groups if not scope.ignores(name)]
    unjudged = [Unjudged(name, problem) for name, problem in snapshot.group_problems.items()]
    accepted = visible_only and snapshot.coverage is Coverage.VISIBLE
    if snapshot.listing_problem and not accepted:
        unjudged.append(Unjudged(None, snapshot.listing_problem))
    readings = sorted(snapshot.readings(), key=lambda reading: (reading.group, reading.tp))
    return Verdict(snapshot, names, readings, unjudged)


def _sampled(session: Session, snapshot: Snapshot, depth: Depth, sample_ms: int) -> Snapshot:
    started = session.now()
    while (elapsed := session.now() - started) < max(sample_ms, WRITES_MS):
        undecided = {
            each.tp.topic
            for each in snapshot.readings()
            if each.outlook.caveat is Caveat.WRITES_UNMEASURED
            or (elapsed < sample_ms and _may_change(snapshot, each, elapsed))
        }
        if not undecided:
            break
        time.sleep(SAMPLE_STEP_S)
        scope = Scope([Selection(name) for name in undecided], must_exist=False)
        snapshot = session.look(scope, depth, snapshot)
    return snapshot


def _may_change(snapshot: Snapshot, reading: Reading, elapsed_ms: int) -> bool:
    """Whether more watching could change this verdict."""
    outlook, group = reading.outlook, snapshot.groups.get(reading.group)
    if outlook.status in (Status.SAFE, Status.LOST) or reading.problem or group is None:
        return False
    if outlook.status is Status.UNKNOWN:
        return outlook.awaits_rate
    # Without members it may still be read through assign(), which only a moving commit shows.
    may_have_hidden_reader = not group.protocol and elapsed_ms < COMMIT_INTERVAL_MS
    return outlook.trend is not Trend.STOPPED or may_have_hidden_reader
