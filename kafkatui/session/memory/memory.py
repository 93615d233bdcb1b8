"""The memory, as looks, changes and screens use it."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from sqlite3 import Connection

from kafkatui.collect.past import LeaderLog, Marks
from kafkatui.model.history import Sample, Series
from kafkatui.model.losses import KEPT_MS, Loss
from kafkatui.model.problem import Problem
from kafkatui.model.reset import Move
from kafkatui.model.segments import Segment
from kafkatui.model.snapshot import Snapshot, TopicView
from kafkatui.model.topology import TopicPartition
from kafkatui.model.units import HOUR, MINUTE, SECOND
from kafkatui.session.memory import ledger, proven, recording, samples, series
from kafkatui.session.memory.file import MemoryFile, counter, memory_path, set_counter

TOPICS_AT_ONCE = 200
"""In one transaction, for which other processes wait."""
THIN_EVERY_MS = MINUTE
KEPT_WITHOUT_FILE_MS = HOUR
PACE_MS, PACE_PER_COMMIT_MS = 5 * SECOND, 2
"""How often a topic that is refreshed all the time is stored, while nothing goes wrong on it."""


class Memory:
    """Safe to share between threads. It never fails: `problem` says if its file did."""

    def __init__(
        self, cluster_id: Callable[[], str | None], now: Callable[[], int], *, on_disk: bool
    ) -> None:
        self._cluster_id, self._now, self._on_disk = cluster_id, now, on_disk
        self._opened: MemoryFile | None = None
        self._opening, self._recording = threading.Lock(), threading.Lock()
        self._recorded: dict[str, TopicView] = {}
        self._absences_at_ms: int | None = None
        self._ledger: tuple[list[int], Sequence[Loss]] = [], ()

    @property
    def _file(self) -> MemoryFile:
        """Nothing asks for it before the cluster has answered."""
        with self._opening:
            if self._opened is None:
                cluster_id = self._cluster_id() if self._on_disk else None
                self._opened = MemoryFile(memory_path(cluster_id) if cluster_id else None)
            return self._opened

    @property
    def problem(self) -> Problem | None:
        return self._opened.problem if self._opened else None

    @property
    def lasts(self) -> bool:
        """Whether what is recorded now goes into the file."""
        return self._file.in_use

    def close(self) -> None:
        self._on_disk = False
        if self._opened:
            self._opened.close()

    def record(self, snapshot: Snapshot, *, paced: bool = False) -> None:
        """What has changed since the last call."""
        with self._recording:
            due = [each for each in snapshot.topics.values() if self._is_due(each, paced)]
            for start in range(0, len(due), TOPICS_AT_ONCE):
                topics = due[start : start + TOPICS_AT_ONCE]
                self._file.write(partial(recording.record_topics, snapshot=snapshot, topics=topics))
            self._recorded |= {topic.name: topic for topic in due}
            if snapshot.readers_at_ms != self._absences_at_ms:
                self._absences_at_ms = snapshot.readers_at_ms
                self._recorded = {n: t for n, t in self._recorded.items() if n in snapshot.topics}
                self._file.write(partial(recording.record_absences, snapshot=snapshot))
            if due:
                self._file.write(self._thin)

    def _is_due(self, topic: TopicView, paced: bool) -> bool:
        last = self._recorded.get(topic.name)
        if last is topic or topic.offsets_at_ms is None:
            return False
        if last is None or not paced or last.groups_in_trouble != topic.groups_in_trouble:
            return True
        if topic.groups_in_trouble and _starts(last) != _starts(topic):
            return True
        commits = len(topic.groups) * len(topic.partitions)
        elapsed_ms = abs(topic.offsets_at_ms - (last.offsets_at_ms or 0))
        is_deeper = topic.groups != last.groups or topic.configured != last.configured
        return is_deeper or elapsed_ms >= max(PACE_MS, PACE_PER_COMMIT_MS * commits)

    def _thin(self, connection: Connection) -> None:
        now_ms = self._now()
        if abs(now_ms - counter(connection, "thinned_ms")) >= THIN_EVERY_MS:
            set_counter(connection, "thinned_ms", now_ms)
            for table in (series, ledger, proven):
                table.thin(connection, now_ms)
            samples.thin(connection, now_ms, KEPT_MS if self.lasts else KEPT_WITHOUT_FILE_MS)

    def note_change(self, group: str, topic_ids: Mapping[str, str], moves: Sequence[Move]) -> None:
        """We have written these commits, or deleted them."""
        at_ms = self._now()
        self._file.write(lambda db: recording.record_own_change(db, group, topic_ids, moves, at_ms))

    def losses(self) -> Sequence[Loss]:
        """Newest first. It is the same object until the ledger changes."""
        revisions = self._file.read(ledger.revision)
        if revisions != self._ledger[0]:
            stored = (loss for each in self._file.read(ledger.everything) for loss in each)
            by_key = {ledger.key_of(loss): loss for loss in stored}
            self._ledger = revisions, sorted(by_key.values(), key=lambda loss: -loss.at_ms)
        return self._ledger[1]

    def dismiss(self, losses: Sequence[Loss]) -> None:
        self._file.write(lambda connection: ledger.dismiss(connection, losses))

    def samples(self, wanted: Mapping[Series, str], from_ms: int) -> dict[Series, Sequence[Sample]]:
        """`wanted` has the id of each series' topic. Oldest first."""
        now_ms = self._now()

        def read(connection: Connection, key: Series) -> list[Sample]:
            number = series.id_of(connection, key, wanted[key])
            return [] if number is None else samples.since(connection, number, from_ms, now_ms)

        return {key: _in_order(self._file.read(partial(read, key=key))) for key in wanted}

    def marks(self, topic_ids: Mapping[str, str]) -> Marks:
        found: Marks = {}

        def read(connection: Connection) -> None:
            for topic, topic_id in topic_ids.items():
                for group, stored in series.of_topic(connection, topic).items():
                    for partition, mark in stored.marks.items():
                        if stored.topic_id == topic_id and not mark.gone:
                            found.setdefault(TopicPartition(topic, partition), {})[group] = mark

        self._file.read(read)
        return found

    def proven(self, log: LeaderLog) -> Sequence[Segment]:
        return next(iter(self._file.read(lambda db: proven.segments(db, log))), ())

    def keep_proven(self, log: LeaderLog, segments: Sequence[Segment]) -> None:
        self._file.write(lambda db: proven.keep(db, log, segments, self._now()))


def _starts(topic: TopicView) -> list[int | None]:
    return [view.earliest for view in topic.partitions]


def _in_order(parts: Iterable[Iterable[Sample]]) -> list[Sample]:
    return sorted({sample.at_ms: sample for part in parts for sample in part}.values())
