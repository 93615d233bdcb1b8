"""The segments that probes have proven, so that a later run need not fetch them again."""

from collections.abc import Sequence
from sqlite3 import Connection
from typing import NamedTuple

import msgspec

from kafkatui.collect.past import LeaderLog
from kafkatui.model.segments import FoundBy, Segment, SegmentState, Sized, Stamp
from kafkatui.model.units import DAY

KEPT_MS = 7 * DAY
MOST_SEGMENTS = 200
"""Of one partition: the oldest, which are the next to go."""
MOST_LOGS = 2000


class _Stored(NamedTuple):
    base_offset: int
    next_offset: int | None
    size: int
    sized: Sized
    largest_ms: int | None
    stamp: Stamp
    found_by: FoundBy | None
    records: int | None


def segments(connection: Connection, log: LeaderLog) -> list[Segment]:
    query = """SELECT CAST(segments AS BLOB) FROM segments
        WHERE topic_id = ? AND part = ? AND leader_epoch = ?"""
    row = connection.execute(query, log).fetchone()
    stored = msgspec.msgpack.decode(row[0] or b"", type=list[_Stored]) if row else []
    return [Segment(state=SegmentState.CLOSED, **each._asdict()) for each in stored]


def keep(connection: Connection, log: LeaderLog, proven: Sequence[Segment], now_ms: int) -> None:
    stored = [
        _Stored(*(getattr(each, name) for name in _Stored._fields))
        for each in proven[:MOST_SEGMENTS]
    ]
    row = *log, now_ms, msgspec.msgpack.encode(stored)
    connection.execute("INSERT OR REPLACE INTO segments VALUES (?, ?, ?, ?, ?)", row)


def thin(connection: Connection, now_ms: int) -> None:
    statement = """DELETE FROM segments WHERE at_ms < ?
        OR rowid IN (SELECT rowid FROM segments ORDER BY at_ms DESC LIMIT -1 OFFSET ?)"""
    connection.execute(statement, (now_ms - KEPT_MS, MOST_LOGS))
