"""Writes a snapshot into the memory: its commits, its samples, and the commits that have gone."""

from collections.abc import Iterable, Mapping, Sequence
from sqlite3 import Connection

from kafkatui.model import losses
from kafkatui.model.groups import Coverage
from kafkatui.model.habit import Habit
from kafkatui.model.history import WRITES, Sample, Series
from kafkatui.model.losses import Mark, Sighting
from kafkatui.model.marks import causes_seen, sightings
from kafkatui.model.reset import Move
from kafkatui.model.snapshot import Snapshot, TopicView
from kafkatui.model.topology import TopicPartition
from kafkatui.model.units import MINUTE
from kafkatui.session.memory import ledger, samples, series
from kafkatui.session.memory.series import StoredSeries

SAMPLE_SPREAD_MS = 3 * MINUTE // 2
"""A sum is stored only if all its parts were read within this time."""


def record_topics(connection: Connection, snapshot: Snapshot, topics: Iterable[TopicView]) -> None:
    causes, changed, rows = causes_seen(snapshot), [], list[samples.Row]()
    for topic in topics:
        at_ms, known = topic.offsets_at_ms or 0, series.of_topic(connection, topic.name)
        if any(each.topic_id != topic.topic.id and each.at_ms > at_ms for each in known.values()):
            continue  # Another process has seen a newer topic of this name.
        by_group: dict[str, list[Sighting]] = {WRITES: []}
        for seen in sightings(topic, snapshot.groups, causes):
            by_group.setdefault(seen.group, []).append(seen)
        for group, own in by_group.items():
            key = Series(group, topic.name)
            stored = series.current(connection, known, key, topic.topic.id, at_ms)
            for seen in own:
                stored.take(connection, seen)
            if len(own) < len(stored.marks):
                _drop_single_commits(connection, snapshot, topic, stored)
            if sample := _sample(topic, group, own):
                rows += samples.rows(stored.id, sample, stored.sampled_ms)
                stored.sampled_ms = sample.at_ms
            stored.at_ms = max(stored.at_ms, at_ms)
            changed.append(stored)
    series.store(connection, changed)
    samples.add(connection, rows)


def _sample(topic: TopicView, group: str, own: Sequence[Sighting]) -> Sample | None:
    times = [view.at_ms for view in topic.partitions if view.at_ms and not view.problem]
    if len(times) < len(topic.partitions) or max(times) - min(times) > SAMPLE_SPREAD_MS:
        return None
    if group == WRITES:
        latest = sum(view.latest or 0 for view in topic.partitions)
        return Sample(max(times), len(times), latest, latest)
    latest = sum(seen.mark.range.latest for seen in own)
    committed = sum(min(seen.mark.habit.offset, seen.mark.range.latest) for seen in own)
    return Sample(max(times), len(own), latest, committed)


def _drop_single_commits(
    connection: Connection, snapshot: Snapshot, topic: TopicView, stored: StoredSeries
) -> None:
    """A group that never had members loses its commits one by one."""
    for view in topic.partitions:
        reading, mark = view.readings.get(stored.key.group), stored.marks.get(view.tp.partition)
        is_gone = reading is not None and reading.committed is None and not reading.problem
        if reading and mark and is_gone and reading.at_ms > mark.habit.seen_ms:
            _drop(connection, snapshot, stored, view.tp.partition, reading.at_ms)


def record_absences(connection: Connection, snapshot: Snapshot) -> None:
    """Absence needs proof: a whole listing, after which each group was asked what it reads."""
    at_ms = snapshot.readers_at_ms
    if at_ms is None or snapshot.coverage is not Coverage.COMPLETE:
        return
    for key in series.with_commits(connection, at_ms):
        is_unasked = key.group in snapshot.groups and key.group not in snapshot.group_topics
        if is_unasked or key.group in snapshot.group_problems:
            continue
        if key.topic in snapshot.group_topics.get(key.group, ()):
            continue
        stored = series.of_topic(connection, key.topic).get(key.group)
        topic = snapshot.topics.get(key.topic)
        if stored is None or (topic is None and snapshot.topic_ages.listed_ms is None):
            continue
        if topic is None or topic.topic.id != stored.topic_id:
            series.forget(connection, stored, at_ms)
            continue
        for partition in stored.marks:
            _drop(connection, snapshot, stored, partition, at_ms)
        series.store(connection, [stored])


def _drop(
    connection: Connection, snapshot: Snapshot, stored: StoredSeries, partition: int, at_ms: int
) -> None:
    mark, name = stored.marks[partition], stored.key.group
    if mark.gone:
        return
    tp, group = TopicPartition(stored.key.topic, partition), snapshot.groups.get(name)
    view = snapshot.partition(tp)
    at = max(mark.range, view.range) if view and view.range else mark.range
    stored.drop(connection, partition, at_ms)
    seen = Sighting(name, tp, stored.topic_id, stored.marks[partition]._replace(range=at))
    # A running group has left that topic, and does not miss its commit.
    if not (group and group.live) and (loss := losses.expiry(mark, seen, snapshot.commits_kept_ms)):
        ledger.enter(connection, loss)


def record_own_change(
    connection: Connection,
    group: str,
    topic_ids: Mapping[str, str],
    moves: Sequence[Move],
    at_ms: int,
) -> None:
    """The jump that we made is no skip, and the commit that we deleted has not expired."""
    for topic in {move.tp.topic for move in moves} & topic_ids.keys():
        known, topic_id = series.of_topic(connection, topic), topic_ids[topic]
        stored = series.current(connection, known, Series(group, topic), topic_id, at_ms)
        for move in (each for each in moves if each.tp.topic == topic):
            _record_move(connection, stored, move, at_ms)
        stored.at_ms = at_ms
        series.store(connection, [stored])


def _record_move(connection: Connection, stored: StoredSeries, move: Move, at_ms: int) -> None:
    group, partition = stored.key.group, move.tp.partition
    before = stored.marks.get(partition)
    # Nobody may have looked since the loss. A lone offset may have been a transaction marker.
    if move.reached is not None and move.range.earliest - move.reached > 1:
        lost = Mark(Habit(move.reached, at_ms, at_ms), move.range)
        stored.take(connection, Sighting(group, move.tp, stored.topic_id, lost))
    if move.new and move.new.offset < move.range.earliest:
        return
    ledger.end(connection, group, move.tp, at_ms)
    ledger.deal_with(connection, group, move.tp, at_ms)
    habit = Habit(move.new.offset if move.new else 0, at_ms, at_ms, committed_ms=at_ms)
    if before:  # A reset does not put off the expiry of a group that has had members.
        habit = habit._replace(ran_ms=before.habit.ran_ms)
    stored.marks[partition] = Mark(habit, move.range, gone=move.new is None)
