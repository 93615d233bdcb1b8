"""One look at some partitions: commits, then offsets, then what tells whether a group is safe."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from kafkatui.cluster import groups, log_dirs, offsets
from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.groups import Commits
from kafkatui.model.appraise import UNSEEN, exposed
from kafkatui.model.groups import Position
from kafkatui.model.outlook import Unread, detect_skip
from kafkatui.model.pace import Pace
from kafkatui.model.problem import Problem
from kafkatui.model.schedule import Schedule
from kafkatui.model.snapshot import PartitionView, Reading, Snapshot
from kafkatui.model.topology import Partition, Range, TopicPartition
from kafkatui.records.peek import peek
from kafkatui.watch.markers import Markers
from kafkatui.watch.store import Finding

MOST_PEEKS = 200
MOST_IDLE_PEEKS = 24
"""For groups in no danger, whose next record is read only to say how far behind they are."""


@dataclass
class Survey:
    brokers: Brokers
    snapshot: Snapshot
    partitions: Sequence[Partition]
    at_ms: int
    schedules: Mapping[int | None, Schedule]
    commits: dict[str, Commits | Problem] = field(default_factory=dict)
    ranges: Mapping[TopicPartition, Range | Problem] = field(default_factory=dict)
    sizes: Mapping[TopicPartition, int | Problem] = field(default_factory=dict)
    bounds: dict[TopicPartition, int | None] = field(default_factory=dict)
    unread: dict[tuple[TopicPartition, int], Unread] = field(default_factory=dict)
    _committed: dict[TopicPartition, dict[str, int]] = field(default_factory=dict)

    def read_commits(self, readers: Mapping[str, Collection[str]]) -> None:
        wanted: dict[str, dict[str, list[int]]] = {}
        for tp, *_ in self.partitions:
            for group in readers.get(tp.topic, ()):
                wanted.setdefault(group, {}).setdefault(tp.topic, []).append(tp.partition)
        self.commits = groups.commits(self.brokers, wanted)

    def read_ranges(self) -> None:
        """After the commits, so that no lag is negative.

        A moving commit can then look overtaken, so any that newly does is read once more.
        """
        self.ranges = offsets.ranges(self.brokers, self.partitions)
        suspects: dict[str, dict[str, list[int]]] = {}
        for group, commits in self.commits.items():
            for tp, commit in () if isinstance(commits, Problem) else commits.items():
                if (at := self.ranges.get(tp)) is None:
                    continue
                self._committed.setdefault(tp, {})[group] = commit.offset
                if isinstance(at, Range) and commit.offset < at.earliest:
                    view = self.snapshot.partition(tp)
                    known = view.readings.get(group) if view else None
                    if not (known and known.committed == commit.offset and known.outlook.offsets):
                        suspects.setdefault(group, {}).setdefault(tp.topic, []).append(tp.partition)
        for group, commits in groups.commits(self.brokers, suspects).items():
            for tp, commit in () if isinstance(commits, Problem) else commits.items():
                if isinstance(at := self.ranges[tp], Range):
                    self._committed[tp][group] = min(commit.offset, at.latest)

    def read_sizes(self) -> None:
        self.sizes = log_dirs.leader_sizes(self.brokers, self.partitions)

    def read_bounds(self, horizon_ms: int) -> None:
        """Only where some group has something left to read."""
        times = {}
        for partition in self.partitions:
            tp, at = partition.tp, self.ranges[partition.tp]
            retention = self.snapshot.topics[tp.topic].retention
            if isinstance(at, Range) and retention and retention.ms is not None:
                if min(self._committed.get(tp, {}).values(), default=at.latest) >= at.latest:
                    continue
                now = self.at_ms + self.schedules[partition.leader].skew_ms
                times[partition] = max(0, now + horizon_ms - retention.ms)
        for tp, found in offsets.at_times(self.brokers, times).items():
            if isinstance(at := self.ranges[tp], Range) and not isinstance(found, Problem):
                self.bounds[tp] = (
                    at.latest if found.offset is None else min(found.offset, at.latest)
                )

    def read_unread(
        self,
        markers: Markers,
        detailed: Collection[str],
        thorough: bool,
        give_way: Callable[[], None],
    ) -> None:
        """Fetches at a commit once; the answer holds for as long as the commit stays."""
        needed: list[tuple[Partition, int, int]] = []
        optional: list[tuple[Partition, int, int]] = []
        for partition in self.partitions:
            tp, topic = partition.tp, self.snapshot.topics[partition.tp.topic]
            if tp not in self._committed or not isinstance(at := self.ranges[tp], Range):
                continue
            give_way()
            view = self._apply(partition, topic.partitions[tp.partition])
            for reading in view.readings.values():
                known, commit = reading.unread, reading.committed
                if known is None and (end := markers.end_of(topic.topic.id, tp.partition, commit)):
                    known = self.unread[tp, commit] = Unread(end, found=False)
                start = max(at.earliest, known.offset if known else commit)
                if (known and known.found) or start >= at.latest:
                    continue
                # A last offset may be a marker, which can be told only while it is there.
                if start == at.latest - 1 or exposed(view, topic.retention, reading):
                    needed.append((partition, commit, start))
                elif tp.topic in detailed:
                    optional.append((partition, commit, start))
        if not thorough:
            optional.sort(key=lambda spot: spot[2] - self._latest(spot[0].tp))
            needed.sort(key=lambda spot: self._latest(spot[0].tp) - spot[2])
            needed, optional = needed[:MOST_PEEKS], optional[:MOST_IDLE_PEEKS]
        found = peek(self.brokers, [(partition, at) for partition, _, at in needed + optional])
        for (tp, *_), commit, start in needed + optional:
            answer, at = found[tp, start], self.ranges[tp]
            if isinstance(answer, Problem) or isinstance(at, Problem):
                continue
            blank_until = self._blank_until(tp, commit)
            if blank_until < start:  # What lay between is gone, and cannot be vouched for.
                answer = Unread(blank_until, answer.timestamp_ms)
            elif not answer.found and answer.offset > commit:
                topic_id = self.snapshot.topics[tp.topic].topic.id
                markers.add(topic_id, tp.partition, commit, answer.offset)
            self.unread[tp, commit] = answer
        markers.save()

    def findings(self) -> dict[TopicPartition, Finding]:
        return {partition.tp: partial(self._apply, partition) for partition in self.partitions}

    def _latest(self, tp: TopicPartition) -> int:
        return at.latest if isinstance(at := self.ranges[tp], Range) else 0

    def _blank_until(self, tp: TopicPartition, commit: int) -> int:
        view = self.snapshot.partition(tp)
        earlier = (
            [r.unread for r in view.readings.values() if r.committed == commit] if view else []
        )
        known = [self.unread.get((tp, commit)), *earlier]
        return max((each.offset for each in known if each), default=commit)

    def _apply(self, partition: Partition, old: PartitionView) -> PartitionView:
        if old.at_ms is not None and old.at_ms > self.at_ms:
            return old  # A later look got here first.
        tp, at = partition.tp, self.ranges[partition.tp]
        schedule = self.schedules[partition.leader]
        if isinstance(at, Problem):
            view = old._replace(schedule=schedule, problem=at)
        else:
            view = old._replace(
                schedule=schedule,
                range=at,
                at_ms=self.at_ms,
                problem=None,
                writes=old.writes.add(self.at_ms, at.latest),
                bound=self.bounds.get(tp),
            )
        if isinstance(size := self.sizes.get(tp), Problem):
            view = view._replace(size=view.log.size if view.log else None, size_problem=size)
        elif size is not None:
            view = view._replace(size=size, size_problem=None)
        committed = self._committed.get(tp, {})
        if not committed and not old.readings:
            return view
        readings = {
            group: self._reading(group, tp, offset, at, old.readings.get(group))
            for group, offset in committed.items()
        }
        for group, reading in old.readings.items():
            if isinstance(problem := self.commits.get(group), Problem):
                readings[group] = reading._replace(problem=problem)
        return view._replace(readings=readings)

    def _reading(
        self, group: str, tp: TopicPartition, offset: int, at: Range | Problem, old: Reading | None
    ) -> Reading:
        if isinstance(at, Problem):
            if old and old.committed == offset:
                return old._replace(problem=at)
            return Reading(group, tp, offset, None, UNSEEN, self.at_ms, problem=at)
        unread = self.unread.get((tp, offset))
        if old is None:
            pace = Pace().add(self.at_ms, offset)
            return Reading(group, tp, offset, at, UNSEEN, self.at_ms, pace, None, unread)
        before = old.position
        if before and old.unread:
            before = before._replace(committed=max(old.committed, old.unread.offset))
        skip = before and detect_skip(before, Position(offset, at), old.skip)
        unread = unread or (old.unread if old.committed == offset else None)
        pace = old.pace.add(self.at_ms, offset)
        return Reading(group, tp, offset, at, UNSEEN, self.at_ms, pace, skip, unread)
