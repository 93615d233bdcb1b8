"""Judges every group once, for `check`. What could not be seen is unknown, never fine."""

import time
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from kafkatui.model.outlook import (
    COMMIT_INTERVAL_MS,
    WRITES_UNMEASURED,
    Status,
    Trend,
)
from kafkatui.model.problem import Code, Problem
from kafkatui.model.snapshot import Reading
from kafkatui.watch.observer import HIDDEN_GROUPS, Depth, Observer

SAMPLE_MS = 2 * COMMIT_INTERVAL_MS
WRITES_MS = 2000
"""A write rate takes so little time to measure that it always is."""
SAMPLE_STEP_S = 0.5
"""Short, because a rate is measured between the moments at which a commit is seen to move."""


class Blind(NamedTuple):
    """A group, or (None) any number of them, about which nothing can be said."""

    group: str | None
    problem: Problem


class Verdict(NamedTuple):
    groups: list[str]
    readings: list[Reading]
    blind: list[Blind]

    @property
    def exit_code(self) -> int:
        statuses = {reading.outlook.status for reading in self.readings}
        if statuses & {Status.LOST, Status.SKIPPED}:
            return 2
        if Status.AT_RISK in statuses:
            return 1
        return 3 if self.blind or Status.UNKNOWN in statuses else 0


def judge(
    observer: Observer,
    group: str | None,
    *,
    depth: Depth,
    ignore: Sequence[str] = (),
    visible_only: bool = False,
    sample_ms: int = SAMPLE_MS,
) -> Verdict:
    """Watches for up to `sample_ms`, but only while some verdict hangs on a rate."""
    observer.read_topology()

    def wanted(name: str) -> bool:
        return name == group or not any(fnmatchcase(name, pattern) for pattern in ignore)

    if group is None:
        commits = observer.read_commits(filter(wanted, observer.list_groups()))
    else:
        commits = observer.read_group(group)
    names = list(filter(wanted, observer.snapshot.groups))
    topics = {topic for name in commits for topic in observer.topics_of(name)}
    if group is not None and depth.outlook:
        depth = Depth(detailed=topics, thorough=True)
    if depth.outlook:
        observer.sound_clocks()
    observer.survey(observer.partitions_of(topics), depth, commits=commits)
    if depth.outlook:
        observer.files.read(observer.exposed(topics))
        _sample(observer, depth, sample_ms)
    observer.read_members(name for name in names if observer.snapshot.groups[name].live)
    snapshot = observer.snapshot
    blind = [Blind(name, problem) for name, problem in snapshot.group_problems.items()]
    blind += [
        Blind(name, Problem(Code.UNSUPPORTED, f"'{name}' is a share group, which has no commits."))
        for name in names
        if not snapshot.groups[name].has_commits
    ]
    problem = snapshot.listing_problem
    if problem and not (visible_only and problem is HIDDEN_GROUPS):
        blind.append(Blind(None, problem))
    readings = sorted(snapshot.readings(), key=lambda reading: (reading.group, reading.tp))
    return Verdict(names, readings, blind)


def _sample(observer: Observer, depth: Depth, sample_ms: int) -> None:
    started = observer.now()
    while (elapsed := observer.now() - started) < max(sample_ms, WRITES_MS):
        open_ = {
            each.tp.topic
            for each in observer.snapshot.readings()
            if each.outlook.note == WRITES_UNMEASURED
            or (elapsed < sample_ms and _open(observer, each, elapsed))
        }
        if not open_:
            return
        time.sleep(SAMPLE_STEP_S)
        observer.survey(observer.partitions_of(open_), depth)
        observer.files.read(observer.exposed(open_))


def _open(observer: Observer, reading: Reading, elapsed_ms: int) -> bool:
    """Whether more watching could change this verdict."""
    outlook, group = reading.outlook, observer.snapshot.groups.get(reading.group)
    if outlook.status in (Status.SAFE, Status.LOST) or reading.problem or group is None:
        return False
    if outlook.status is Status.UNKNOWN:
        return outlook.awaits_rate
    # Without members it may still be read through assign(), which only a moving commit shows.
    hidden_reader = not group.protocol and elapsed_ms < COMMIT_INTERVAL_MS
    return outlook.trend is not Trend.STOPPED or hidden_reader
