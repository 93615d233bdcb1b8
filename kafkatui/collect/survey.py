"""One read of some partitions: commits, then offsets, then what tells whether a group is safe."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TypeVar

from kafkatui.cluster import groups, log_dirs, offsets, shares
from kafkatui.cluster.brokers import NOT_WAITED_FOR, Brokers
from kafkatui.cluster.groups import Commits
from kafkatui.collect.blockers import blockers
from kafkatui.collect.next_records import NextRecords
from kafkatui.collect.past import Marks
from kafkatui.collect.sources import Sources
from kafkatui.model.facts import OffsetsSeen, PartitionSeen
from kafkatui.model.groups import Commit, first_unread
from kafkatui.model.outlook import Unread
from kafkatui.model.problem import Problem
from kafkatui.model.scope import Depth
from kafkatui.model.shares import ShareProgress
from kafkatui.model.snapshot import PartitionView, Snapshot
from kafkatui.model.topology import Partition, Range, TopicPartition
from kafkatui.model.transactions import OpenTransaction

T = TypeVar("T")
CommitRequest = dict[str, dict[str, list[int]]]
"""Partition numbers, by group and topic."""


class Survey:
    def __init__(
        self, sources: Sources, brokers: Brokers, known: Snapshot, partitions: Sequence[Partition]
    ) -> None:
        self._sources, self._brokers, self._known = sources, brokers, known
        self._partitions = [each for each in partitions if known.partition(each.tp)]
        self._topics = {each.tp.topic: known.topics[each.tp.topic] for each in self._partitions}
        self._ranges: Mapping[TopicPartition, Range | Problem] = {}
        self._committed: dict[TopicPartition, dict[str, int | None]] = {}
        self._shares: dict[TopicPartition, dict[str, ShareProgress]] = {}
        self._sizes: Mapping[TopicPartition, int | Problem] = {}
        self._bounds: dict[TopicPartition, int] = {}
        self._unread: dict[TopicPartition, dict[int, Unread]] = {}
        self._not_waited_for: set[TopicPartition] = set()
        self._marks: Marks = {}
        self._oldest: dict[TopicPartition, int] = {}
        self._transactions: Mapping[TopicPartition, OpenTransaction] = {}

    def run(
        self, depth: Depth, detailed: Collection[str], just_read: Mapping[str, Commits | Problem]
    ) -> OffsetsSeen:
        """`just_read` holds all the commits of the groups that this look has already asked."""
        readers = self._other_readers(just_read)
        ends = self._ends_before_share_lags(readers)
        commits = {**self._read_commits(readers, ends), **just_read}
        # After the commits, so that no lag is negative.
        asked_ms = self._sources.now()
        unplaced = {tp: at for tp, at in ends.items() if isinstance(at, Problem)}
        self._ranges = offsets.ranges(self._brokers, self._partitions) | unplaced
        self._take_commits(commits)
        self._steady_shares()
        self._take_missing_commits(commits)
        self._recall()
        if depth.sizes:
            self._sizes = self._waited_for(log_dirs.leader_sizes(self._brokers, self._partitions))
        if depth.outlook:
            self._read_bounds(asked_ms)
            self._read_unread(detailed, depth)
            self._read_oldest(detailed)
            self._transactions = blockers(self._brokers, self._known, self._waiting(detailed))
        return OffsetsSeen(
            self._sources.seen(asked_ms),
            {name: view.topic.id for name, view in self._topics.items()},
            {each.tp: self._found(each.tp) for each in self._partitions},
            {group: own if isinstance(own, Problem) else None for group, own in commits.items()},
            self._time_limits(),
        )

    def _found(self, tp: TopicPartition) -> PartitionSeen:
        return PartitionSeen(
            self._ranges[tp],
            self._committed.get(tp, {}),
            self._sizes.get(tp),
            self._bounds.get(tp),
            self._unread.get(tp, {}),
            tp in self._not_waited_for,
            shares=self._shares.get(tp, {}),
            marks=self._marks.get(tp, {}),
            oldest_ms=self._oldest.get(tp),
            transaction=self._transactions.get(tp),
        )

    def _waited_for(self, found: Mapping[TopicPartition, T]) -> dict[TopicPartition, T]:
        self._not_waited_for.update(tp for tp in found if found[tp] is NOT_WAITED_FOR)
        return {tp: each for tp, each in found.items() if each is not NOT_WAITED_FOR}

    def _first_unread(self, tp: TopicPartition, at: Range) -> set[int]:
        return {first_unread(offset, at) for offset in self._committed.get(tp, {}).values()}

    def _time_limits(self) -> dict[str, int]:
        return {
            name: topic.retention.ms
            for name, topic in self._topics.items()
            if topic.retention and topic.retention.ms is not None
        }

    def _other_readers(self, just_read: Collection[str]) -> CommitRequest:
        """Of whole topics, since a commit on any partition makes a group a reader of them all.

        Of a wide topic, the list of groups has to do for that.
        """
        request: CommitRequest = {}
        for topic, view in self._topics.items():
            own = list(range(len(view.partitions)))
            if self._known.is_wide(topic):
                own = [each.tp.partition for each in self._partitions if each.tp.topic == topic]
            joined = self._known.joined_without_commit.get(topic, ())
            for group in (*self._known.topic_groups.get(topic, ()), *joined):
                if group not in just_read:
                    request.setdefault(group, {})[topic] = own
        return request

    def _is_share(self, name: str) -> bool:
        group = self._known.groups.get(name)
        return group is not None and group.is_share

    def _ends_before_share_lags(
        self, readers: CommitRequest
    ) -> Mapping[TopicPartition, Range | Problem]:
        topics = {topic for name, own in readers.items() if self._is_share(name) for topic in own}
        if not topics:
            return {}
        return offsets.ranges(self._brokers, [p for p in self._partitions if p.tp.topic in topics])

    def _read_commits(
        self, request: CommitRequest, ends: Mapping[TopicPartition, Range | Problem]
    ) -> dict[str, Commits | Problem]:
        """A share group's position stands in for its commit. `ends` were read before this."""
        of_shares = {name: own for name, own in request.items() if self._is_share(name)}
        others = {name: own for name, own in request.items() if name not in of_shares}
        found = groups.commits(self._brokers, others)
        for name, own in shares.with_lag(self._brokers, of_shares).items():
            if isinstance(own, Problem):
                found[name] = own
                continue
            wanted = {topic: set(partitions) for topic, partitions in request[name].items()}
            tps = [tp for tp in own if tp.partition in wanted.get(tp.topic, ())]
            for tp in tps:
                self._shares.setdefault(tp, {})[name] = own[tp].progress(ends.get(tp))
            found[name] = {tp: Commit(self._shares[tp][name].position) for tp in tps}
        return found

    def _steady_shares(self) -> None:
        for tp, own in self._shares.items():
            if not isinstance(at := self._ranges.get(tp), Range):
                continue
            readings = self._topics[tp.topic].partitions[tp.partition].readings
            for name in own.keys() & readings.keys():
                steady = own[name].steadied(readings[name].share, at.latest)
                if steady != own[name]:
                    own[name], self._committed[tp][name] = steady, steady.position

    def _take_commits(self, commits: Mapping[str, Commits | Problem]) -> None:
        """A moving commit can look overtaken by offsets read after it, so it is read again."""
        suspects: CommitRequest = {}
        for group, own in commits.items():
            if isinstance(own, Problem):
                continue
            for tp, commit in own.items():
                if (at := self._ranges.get(tp)) is None:
                    continue
                self._committed.setdefault(tp, {})[group] = commit.offset
                overtaken = isinstance(at, Range) and commit.offset < at.earliest
                if overtaken and not self._is_known_loss(group, tp, commit.offset):
                    suspects.setdefault(group, {}).setdefault(tp.topic, []).append(tp.partition)
        for group, own in self._read_commits(suspects, self._ranges).items():
            if isinstance(own, Problem):
                continue
            for tp, commit in own.items():
                if isinstance(at := self._ranges[tp], Range):
                    self._committed[tp][group] = min(commit.offset, at.latest)

    def _take_missing_commits(self, commits: Mapping[str, Commits | Problem]) -> None:
        readers: dict[str, set[str]] = {}
        for group, own in commits.items():
            if not isinstance(own, Problem):
                for topic in {tp.topic for tp in own}:
                    readers.setdefault(topic, set()).add(group)
        for topic in self._topics:
            listed = self._known.topic_groups.get(topic, ()) if self._known.is_wide(topic) else ()
            for group in (*listed, *self._known.joined_without_commit.get(topic, ())):
                if not isinstance(commits.get(group), Problem):
                    readers.setdefault(topic, set()).add(group)
        for tp, at in self._ranges.items():
            if isinstance(at, Problem) or at.span:
                missing = readers.get(tp.topic, set()) - self._committed.get(tp, {}).keys()
                for group in sorted(missing):
                    self._committed.setdefault(tp, {})[group] = None

    def _is_known_loss(self, group: str, tp: TopicPartition, committed: int) -> bool:
        reading = self._topics[tp.topic].partitions[tp.partition].readings.get(group)
        if reading is None or reading.position is None:
            return False
        return reading.committed == committed and reading.position.lost > 0

    def _read_bounds(self, now_ms: int) -> None:
        """Only where some group has something left to read."""
        limits, times = self._time_limits(), {}
        for partition in self._partitions:
            tp, at = partition.tp, self._ranges[partition.tp]
            if isinstance(at, Problem) or tp.topic not in limits:
                continue
            if any(offset < at.latest for offset in self._first_unread(tp, at)):
                broker_now = now_ms + self._known.timing(partition.leader).schedule.skew_ms
                times[partition] = max(0, broker_now + self._known.horizon_ms - limits[tp.topic])
        for tp, found in self._waited_for(offsets.at_times(self._brokers, times)).items():
            if isinstance(at := self._ranges[tp], Range) and not isinstance(found, Problem):
                first_kept = at.latest if found.offset is None else found.offset
                self._bounds[tp] = min(first_kept, at.latest)

    def _read_unread(self, detailed: Collection[str], depth: Depth) -> None:
        records = NextRecords(self._sources, self._brokers, self._known, self._marks)
        for partition in self._partitions:
            tp, at = partition.tp, self._ranges[partition.tp]
            if isinstance(at, Range) and tp in self._committed:
                size = self._sizes.get(tp)
                records.want(
                    partition,
                    at,
                    self._first_unread(tp, at),
                    size if isinstance(size, int) else self._view(tp).size,
                    self._bounds.get(tp),
                )
        self._unread = records.read(detailed, depth)
        self._not_waited_for |= records.not_waited_for

    def _recall(self) -> None:
        """Only for commits that this process has not seen yet."""
        new = {
            tp.topic
            for tp, own in self._committed.items()
            if not own.keys() <= self._view(tp).readings.keys()
        }
        if new:
            ids = {name: self._topics[name].topic.id for name in new}
            self._marks = self._sources.past.marks(ids)

    def _view(self, tp: TopicPartition) -> PartitionView:
        return self._topics[tp.topic].partitions[tp.partition]

    def _readable(self) -> Iterator[tuple[Partition, Range]]:
        for partition in self._partitions:
            if isinstance(at := self._ranges[partition.tp], Range) and at.span:
                yield partition, at

    def _read_oldest(self, detailed: Collection[str]) -> None:
        """It dates the strip's left end, and the records that a group has lost."""
        wanted = []
        for partition, at in self._readable():
            tp, view = partition.tp, self._view(partition.tp)
            if view.oldest_ms is not None and view.earliest == at.earliest:
                continue
            retention = self._topics[tp.topic].retention
            # On a tiered topic it is a remote read.
            is_cheap = tp.topic in detailed and retention is not None and not retention.tiered
            marks = self._marks.get(tp, {}).values()
            commits = [*self._first_unread(tp, at), *(mark.habit.offset for mark in marks)]
            if is_cheap or any(commit < at.earliest for commit in commits):
                wanted.append(partition)
        for tp, found in offsets.at_times(self._brokers, dict.fromkeys(wanted, 0)).items():
            if not isinstance(found, Problem) and found.timestamp_ms is not None:
                self._oldest[tp] = found.timestamp_ms

    def _waiting(self, detailed: Collection[str]) -> dict[Partition, set[int]]:
        """Where groups that may be running stand still, with records before them."""
        waiting: dict[Partition, set[int]] = {}
        for partition, at in self._readable():
            tp, readings = partition.tp, self._view(partition.tp).readings
            for name, committed in self._committed.get(tp, {}).items():
                group, before = self._known.groups.get(name), readings.get(name)
                may_run = tp.topic in detailed or (group is not None and group.live)
                if committed is None or not may_run or (before and before.committed != committed):
                    continue
                unread = self._unread.get(tp, {}).get(committed)
                if (start := unread.offset if unread else committed) < at.latest:
                    waiting.setdefault(partition, set()).add(start)
        return waiting
