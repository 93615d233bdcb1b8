"""Completes what the files gave with what the leaders tell."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from kafkatui.cluster.brokers import Brokers
from kafkatui.collect.past import LeaderLog, Past
from kafkatui.collect.probes import budget, stops
from kafkatui.collect.probes.assembly import assembled
from kafkatui.collect.probes.budget import Allowance
from kafkatui.collect.probes.goals import Goal
from kafkatui.collect.probes.known import KnownSegments, Shape
from kafkatui.collect.probes.walk import Walk
from kafkatui.collect.probes.wire import Leader, Limits, ProbeWire
from kafkatui.model.config import Retention
from kafkatui.model.problem import Code, Problem
from kafkatui.model.segments import Log, Sized
from kafkatui.model.snapshot import PartitionView
from kafkatui.model.topology import Range, TopicPartition
from kafkatui.model.units import SECOND


class ProbeRequest(NamedTuple):
    view: PartitionView
    range: Range
    topic_id: str
    retention: Retention
    files: Log | Problem
    """The leader's files, or why there are none."""
    goals: Sequence[Goal]
    leader_epoch: int | None = None

    @property
    def in_memory(self) -> LeaderLog | None:
        """None where an earlier run's segments cannot be told to be these."""
        retention, epoch = self.retention, self.leader_epoch
        if (
            not self.topic_id
            or epoch is None
            or epoch < 0
            or retention.compacts
            or retention.tiered
        ):
            return None
        return LeaderLog(self.topic_id, self.view.tp.partition, epoch)


class Prober:
    """Safe to share between threads."""

    def __init__(self, brokers: Brokers, past: Past) -> None:
        self._brokers, self._past = brokers, past
        self._background = Allowance(budget.BACKGROUND_BURST, budget.BACKGROUND_PER_S)
        self._leaders: dict[int, Leader] = {}
        self._known: dict[TopicPartition, tuple[str, KnownSegments]] = {}

    def limits(self, *, paced: bool) -> Limits:
        """For one look, over all brokers."""
        now = time.monotonic()
        if paced:
            return Limits(self._background, now + budget.BACKGROUND_S, stops.IN_PROGRESS)
        allowance = Allowance(budget.PER_COMMAND)
        return Limits(allowance, now + budget.COMMAND_S, stops.OVER_COMMAND_LIMIT)

    def keep_only(self, topics: Mapping[str, object]) -> None:
        for tp in [tp for tp in list(self._known) if tp.topic not in topics]:
            self._known.pop(tp, None)

    def logs(
        self, broker: int, wanted: Sequence[ProbeRequest], limits: Limits, *, paced: bool
    ) -> dict[TopicPartition, Log | Problem]:
        """Of one leader's partitions. Each gets its cheapest goal before any gets a further one."""
        leader = self._leaders.setdefault(broker, Leader(broker))
        found: dict[TopicPartition, Log | Problem] = {}
        for rank in range(max([1, *(len(each.goals) for each in wanted)])):
            for each in wanted:
                if rank == 0 or rank < len(each.goals):
                    goal = each.goals[rank] if each.goals else None
                    found[each.view.tp] = self._log(leader, each, goal, limits, paced)
        return found

    def _log(
        self,
        leader: Leader,
        wanted: ProbeRequest,
        goal: Goal | None,
        limits: Limits,
        paced: bool,
    ) -> Log | Problem:
        view, files, is_on = wanted.view, wanted.files, self._brokers.settings.probe
        shape = _shape(wanted)
        if isinstance(files, Problem) and not is_on:
            return _both(stops.TURNED_OFF, files)
        if shape is None:
            return _both(stops.TIERS_UNKNOWN, files) if isinstance(files, Problem) else files
        known = self._known_of(wanted, leader.id, shape)
        with known.lock:
            known.catch_up(shape)
            if goal is not None and is_on:
                to_leave = budget.KEPT_FOR_THE_NEXT if paced and goal.effort.lists else 0
                own = replace(limits, to_leave=to_leave)
                wire = ProbeWire(self._brokers, leader, view.partition, own)
                Walk(known, wire, shape, paced=paced).towards(goal)
                if wanted.in_memory and (proven := known.proven) != list(known.remembered):
                    known.remembered = proven
                    self._past.keep_proven(wanted.in_memory, proven)
            probed, starts_whole = known.segments(shape), known.starts_whole(shape)
            problem = known.problem if is_on else stops.TURNED_OFF
            has_begun = bool(known.probes)
        local_files = files.live if isinstance(files, Log) else None
        live = assembled(probed, shape, local_files, view.tiers, starts_whole=starts_whole)
        if all(each.exact and each.sized is not Sized.UNKNOWN for each in probed):
            problem = None
        if isinstance(files, Log):
            return replace(files, live=live, probe_problem=problem)
        if has_begun or problem in stops.PASSING or not shape.range.span:
            return Log(view.tp, leader.id, None, live, files_problem=files, probe_problem=problem)
        return _both(problem, files) if problem else files

    def _known_of(self, wanted: ProbeRequest, leader: int, shape: Shape) -> KnownSegments:
        """Each replica rolls by itself, so what was found holds for one leader only."""
        topic_id, known = self._known.get(wanted.view.tp, ("", None))
        if known is None or (topic_id, known.leader) != (wanted.topic_id, leader):
            known = KnownSegments(leader)
            if wanted.in_memory and self._brokers.settings.probe:
                known.remembered = self._past.proven(wanted.in_memory)
                known.recall(known.remembered, shape)
            self._known[wanted.view.tp] = wanted.topic_id, known
        return known


def _shape(wanted: ProbeRequest) -> Shape | None:
    view, at, files = wanted.view, wanted.range, wanted.files
    local_start: int | None = at.earliest
    if isinstance(files, Log):
        local_start = files.first_offset
    elif wanted.retention.tiered:
        local_start = view.tiers.local_start if view.tiers else None
    if local_start is None:
        return None
    all_uploaded = view.tiers is not None and view.tiers.uploaded_end == at.latest
    rolled_at_end = all_uploaded or (view.size == 0 and local_start == at.latest)
    fates = (*view.fates[:1], *view.local_fates[:1])
    read_ms = (view.at_ms or 0) + view.schedule.skew_ms + SECOND
    return Shape(
        wanted.retention,
        at,
        local_start,
        view.size,
        rolled_at_end,
        has_files=isinstance(files, Log),
        check_s=view.schedule.check_ms / SECOND,
        is_deleting=any(fate.projected or fate.due(read_ms) for fate in fates),
    )


def _both(probing: Problem, files: Problem) -> Problem:
    return Problem(Code.NO_DISK, f"{probing.message} {files.message}")
