"""Which commits of a survey are worth a fetch. An answer holds while the commit stays there."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from kafkatui.cluster.brokers import NOT_WAITED_FOR, Brokers
from kafkatui.collect.past import Marks
from kafkatui.collect.peek import peek
from kafkatui.collect.sources import Sources
from kafkatui.model.appraise import is_exposed
from kafkatui.model.groups import Position
from kafkatui.model.outlook import PATIENCE_MS, Unread
from kafkatui.model.problem import Problem
from kafkatui.model.scope import Depth
from kafkatui.model.snapshot import PartitionView, Snapshot
from kafkatui.model.topology import Partition, Range, TopicPartition

MOST_PEEKS = 200
MOST_IDLE_PEEKS = 24
"""For groups in no danger, whose next record is read only to say how far behind they are."""
MOST_FOR_HEADROOM, MOST_FOR_HEADROOM_PACED = 2500, 300
"""The memory keeps the answers, so a later look gets to the others."""


class _Peek(NamedTuple):
    partition: Partition
    committed: int
    start: int
    """Where to fetch: past what is deleted, and past the markers that were seen before."""
    markers_until: int
    """From the commit up to here there are only markers."""
    lag: int


class NextRecords:
    def __init__(self, sources: Sources, brokers: Brokers, known: Snapshot, marks: Marks) -> None:
        self._sources, self._brokers, self._known, self._marks = sources, brokers, known, marks
        self._needed: list[_Peek] = []
        self._optional: list[_Peek] = []
        self._unread: dict[TopicPartition, dict[int, Unread]] = {}
        self.not_waited_for: set[TopicPartition] = set()

    def want(
        self,
        partition: Partition,
        at: Range,
        commits: Iterable[int],
        size: int | None,
        bound: int | None,
    ) -> None:
        retention = self._known.topics[partition.tp.topic].retention
        for committed in commits:
            if (wanted := self._peek_for(partition, committed, at)) is None:
                continue
            # A last offset may be a marker, which we can tell only while it is still there.
            if wanted.lag == 1 or is_exposed(Position(committed, at), retention, size, bound):
                self._needed.append(wanted)
            else:
                self._optional.append(wanted)

    def read(
        self, detailed: Collection[str], depth: Depth
    ) -> dict[TopicPartition, dict[int, Unread]]:
        """By partition and commit."""
        needed, furthest_first = self._needed, sorted(self._optional, key=lambda each: -each.lag)
        shown = [each for each in furthest_first if each.partition.tp.topic in detailed]
        if depth.sparing:
            needed = sorted(needed, key=lambda each: each.lag)[:MOST_PEEKS]
            shown = shown[:MOST_IDLE_PEEKS]
        peeks = needed + shown
        if depth.headroom:
            most = MOST_FOR_HEADROOM_PACED if depth.paced else MOST_FOR_HEADROOM
            peeks += [each for each in furthest_first if self._decides_headroom(each)][:most]
        found = peek(self._brokers, [(each.partition, each.start) for each in peeks])
        for each in peeks:
            answer = found[each.partition.tp, each.start]
            if answer is NOT_WAITED_FOR:
                self.not_waited_for.add(each.partition.tp)
            elif not isinstance(answer, Problem):
                self._take(each, answer)
        self._sources.markers.save()
        return self._unread

    def _view(self, tp: TopicPartition) -> PartitionView:
        return self._known.topics[tp.topic].partitions[tp.partition]

    def _decides_headroom(self, wanted: _Peek) -> bool:
        """For a reader that keeps up, the write rate tells the age of its next record."""
        tp = wanted.partition.tp
        retention, view = self._known.topics[tp.topic].retention, self._view(tp)
        if retention is None or retention.ms is None:
            return False
        has_stayed = any(each.first_unread == wanted.committed for each in view.readings.values())
        return has_stayed or wanted.lag > (view.writes.per_second or 0) * PATIENCE_MS / 1000

    def _peek_for(self, partition: Partition, committed: int, at: Range) -> _Peek | None:
        """None if we know what lies at this commit."""
        known, markers_until = self._known_at(partition.tp, committed), committed
        if known:
            self._unread.setdefault(partition.tp, {})[committed] = known
            markers_until = known.offset
        start = max(at.earliest, markers_until)
        if (known and known.found) or start >= at.latest:
            return None
        return _Peek(partition, committed, start, markers_until, at.latest - start)

    def _known_at(self, tp: TopicPartition, committed: int) -> Unread | None:
        for reading in self._view(tp).readings.values():
            if reading.unread and reading.first_unread == committed:
                return reading.unread
        topic = self._known.topics[tp.topic].topic
        for mark in self._marks.get(tp, {}).values() if topic.id else ():
            is_in_log = mark.habit.offset <= mark.range.latest
            if mark.habit.offset == committed and is_in_log and mark.next_record_ms is not None:
                return mark.unread
        end = self._sources.markers.end_of(topic.id, tp.partition, committed)
        return Unread(end, found=False) if end else None

    def _take(self, asked: _Peek, answer: Unread) -> None:
        tp = asked.partition.tp
        if asked.markers_until < asked.start:
            # The offsets in between are deleted, and may have been records.
            answer = Unread(asked.markers_until, answer.timestamp_ms, after_gap=True)
        elif not answer.found and answer.offset > asked.committed:
            topic_id = self._known.topics[tp.topic].topic.id
            self._sources.markers.add(topic_id, tp.partition, asked.committed, answer.offset)
        self._unread.setdefault(tp, {})[asked.committed] = answer
