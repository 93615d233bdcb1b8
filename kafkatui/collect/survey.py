"""One read of some partitions: commits, then offsets, then what tells whether a group is safe."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, TypeVar

from kafkatui.cluster import groups, log_dirs, offsets, shares
from kafkatui.cluster.brokers import NOT_WAITED_FOR, Brokers
from kafkatui.cluster.groups import Commits
from kafkatui.collect.peek import peek
from kafkatui.collect.sources import Sources
from kafkatui.model.appraise import is_exposed
from kafkatui.model.facts import OffsetsSeen, PartitionSeen
from kafkatui.model.groups import Commit, Position, first_unread
from kafkatui.model.outlook import Unread
from kafkatui.model.problem import Problem
from kafkatui.model.scope import Depth
from kafkatui.model.shares import ShareProgress
from kafkatui.model.snapshot import Snapshot
from kafkatui.model.topology import Partition, Range, TopicPartition

T = TypeVar("T")
MOST_PEEKS = 200
MOST_IDLE_PEEKS = 24
"""For groups in no danger, whose next record is read only to say how far behind they are."""
CommitRequest = dict[str, dict[str, list[int]]]
"""Partition numbers, by group and topic."""


class _Peek(NamedTuple):
    partition: Partition
    committed: int
    start: int
    """Where to fetch: past what is deleted, and past the markers that were seen before."""
    markers_until: int
    """From the commit up to here there are only markers."""
    lag: int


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
        if depth.sizes:
            self._sizes = self._waited_for(log_dirs.leader_sizes(self._brokers, self._partitions))
        if depth.outlook:
            self._read_bounds(asked_ms)
            self._read_unread(detailed, depth.sparing)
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
        """Of whole topics, since a commit on any partition makes a group a reader of them all."""
        request: CommitRequest = {}
        for topic, view in self._topics.items():
            own = list(range(len(view.partitions)))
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
            for group in self._known.joined_without_commit.get(topic, ()):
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

    def _read_unread(self, detailed: Collection[str], sparing: bool) -> None:
        """Fetches at a commit once. The answer holds for as long as the commit stays there."""
        needed: list[_Peek] = []
        optional: list[_Peek] = []
        for partition in self._partitions:
            if isinstance(at := self._ranges[partition.tp], Problem):
                continue
            for committed in self._first_unread(partition.tp, at):
                if (wanted := self._peek_for(partition, committed, at)) is None:
                    continue
                # A last offset may be a marker, which we can tell only while it is still there.
                if wanted.lag == 1 or self._is_exposed(partition.tp, Position(committed, at)):
                    needed.append(wanted)
                elif partition.tp.topic in detailed:
                    optional.append(wanted)
        if sparing:
            needed = sorted(needed, key=lambda each: each.lag)[:MOST_PEEKS]
            optional = sorted(optional, key=lambda each: -each.lag)[:MOST_IDLE_PEEKS]
        peeks = needed + optional
        found = peek(self._brokers, [(each.partition, each.start) for each in peeks])
        for each in peeks:
            answer = found[each.partition.tp, each.start]
            if answer is NOT_WAITED_FOR:
                self._not_waited_for.add(each.partition.tp)
            elif not isinstance(answer, Problem):
                self._take_unread(each, answer)
        self._sources.markers.save()

    def _peek_for(self, partition: Partition, committed: int, at: Range) -> _Peek | None:
        """None if we know what lies at this commit."""
        tp, topic = partition.tp, self._topics[partition.tp.topic]
        readings = topic.partitions[tp.partition].readings.values()
        known = next((r.unread for r in readings if r.first_unread == committed and r.unread), None)
        if known is None:
            end = self._sources.markers.end_of(topic.topic.id, tp.partition, committed)
            known = Unread(end, found=False) if end else None
        markers_until = committed
        if known:
            self._unread.setdefault(tp, {})[committed] = known
            markers_until = known.offset
        start = max(at.earliest, markers_until)
        if (known and known.found) or start >= at.latest:
            return None
        return _Peek(partition, committed, start, markers_until, at.latest - start)

    def _is_exposed(self, tp: TopicPartition, position: Position) -> bool:
        topic, size = self._topics[tp.topic], self._sizes.get(tp)
        if not isinstance(size, int):
            size = topic.partitions[tp.partition].size
        return is_exposed(position, topic.retention, size, self._bounds.get(tp))

    def _take_unread(self, asked: _Peek, answer: Unread) -> None:
        tp = asked.partition.tp
        if asked.markers_until < asked.start:
            # The offsets in between are deleted, and may have been records.
            answer = Unread(asked.markers_until, answer.timestamp_ms)
        elif not answer.found and answer.offset > asked.committed:
            topic_id = self._topics[tp.topic].topic.id
            self._sources.markers.add(topic_id, tp.partition, asked.committed, answer.offset)
        self._unread.setdefault(tp, {})[asked.committed] = answer
