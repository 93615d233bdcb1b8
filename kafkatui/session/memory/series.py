"""The last look at each commit. Putting a new one in its place is what finds a loss."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from sqlite3 import Connection

import msgspec

from kafkatui.model.health import is_outdated
from kafkatui.model.history import Series
from kafkatui.model.losses import KEPT_MS, Mark, Sighting, carried_on, losses_between
from kafkatui.model.topology import TopicPartition
from kafkatui.session.memory import ledger
from kafkatui.session.memory.file import numbers

_decode = msgspec.msgpack.Decoder(dict[int, Mark]).decode


@dataclass
class StoredSeries:
    id: int
    key: Series
    topic_id: str
    at_ms: int = 0
    sampled_ms: int = 0
    marks: dict[int, Mark] = field(default_factory=dict)
    """By partition."""

    def take(self, connection: Connection, seen: Sighting) -> None:
        """Unless another process has stored a newer look."""
        before, at_ms = self.marks.get(seen.tp.partition), seen.mark.habit.seen_ms
        if before and is_outdated(at_ms, before.habit.seen_ms):
            return
        now = self.marks[seen.tp.partition] = carried_on(before, seen.mark)
        self.at_ms = at_ms
        if now.lost_from is None and (before is None or before.habit.offset >= now.range.earliest):
            return  # Nothing that it had yet to read has left the log.
        if before and before.lost_from not in (None, now.lost_from):
            ledger.end(connection, seen.group, seen.tp, at_ms, but_start=now.lost_from)
        for loss in losses_between(before, seen._replace(mark=now)):
            ledger.enter(connection, loss)

    def drop(self, connection: Connection, partition: int, at_ms: int) -> None:
        """The commit is gone."""
        mark = self.marks[partition]
        self.marks[partition] = Mark(mark.habit._replace(seen_ms=at_ms), mark.range, gone=True)
        self.at_ms = at_ms
        if mark.lost_from is not None:
            ledger.end(connection, self.key.group, TopicPartition(self.key.topic, partition), at_ms)


def of_topic(connection: Connection, topic: str) -> dict[str, StoredSeries]:
    """By group."""
    query = """SELECT CAST(grp AS TEXT), topic_id, CAST(marks AS BLOB), id, at_ms, sampled_ms
        FROM series WHERE topic = ?"""
    found = {}
    for group, topic_id, marks, *figures in connection.execute(query, (topic,)).fetchall():
        number, at_ms, sampled_ms = numbers(*figures)
        key = Series(group, topic)
        found[group] = StoredSeries(number, key, topic_id, at_ms, sampled_ms, _decode(marks or b""))
    return found


def current(
    connection: Connection,
    known: Mapping[str, StoredSeries],
    key: Series,
    topic_id: str,
    at_ms: int,
) -> StoredSeries:
    """History goes by topic id: that of an earlier topic of this name is dropped."""
    if series := known.get(key.group):
        if series.topic_id == topic_id:
            return series
        forget(connection, series, at_ms)
    statement = "INSERT INTO series VALUES (NULL, ?, ?, ?, 0, 0, 0, x'80')"
    number = connection.execute(statement, (key.topic, key.group, topic_id)).lastrowid
    return StoredSeries(number or 0, key, topic_id)


def forget(connection: Connection, series: StoredSeries, at_ms: int) -> None:
    """Its topic is gone. Its samples go when they are old."""
    for partition in series.marks:
        series.drop(connection, partition, at_ms)
    connection.execute("DELETE FROM series WHERE id = ?", (series.id,))


def store(connection: Connection, changed: Iterable[StoredSeries]) -> None:
    rows = [
        (
            each.at_ms,
            each.sampled_ms,
            all(mark.gone for mark in each.marks.values()),
            msgspec.msgpack.encode(each.marks),
            each.id,
        )
        for each in changed
    ]
    statement = "UPDATE series SET at_ms = ?, sampled_ms = ?, gone = ?, marks = ? WHERE id = ?"
    connection.executemany(statement, rows)


def with_commits(connection: Connection, before_ms: int) -> list[Series]:
    """Those that had a commit at their last look, if that was before this moment."""
    query = "SELECT grp, topic FROM series WHERE NOT gone AND at_ms < ?"
    return msgspec.convert(connection.execute(query, (before_ms,)).fetchall(), list[Series])


def id_of(connection: Connection, key: Series, topic_id: str) -> int | None:
    query = "SELECT id FROM series WHERE topic = ? AND grp = ? AND topic_id = ?"
    row = connection.execute(query, (key.topic, key.group, topic_id)).fetchone()
    return int(row[0]) if row else None


def thin(connection: Connection, now_ms: int) -> None:
    for key in with_commits(connection, now_ms - KEPT_MS):
        if series := of_topic(connection, key.topic).get(key.group):
            forget(connection, series, now_ms)
    connection.execute("DELETE FROM series WHERE at_ms < ?", (now_ms - KEPT_MS,))
