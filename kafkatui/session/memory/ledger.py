"""The losses on record. Each process that sees one writes the same row."""

import time
from collections.abc import Callable, Iterable
from sqlite3 import Connection

import msgspec

from kafkatui.model.losses import KEPT_MS, Loss, merged
from kafkatui.model.topology import TopicPartition
from kafkatui.session.memory.file import counter, set_counter

MOST_LOSSES = 50_000
"""Past this, those that ended first are dropped."""
_KEY = "grp = ? AND topic = ? AND part = ? AND topic_id = ? AND kind = ? AND start = ?"
_decode = msgspec.msgpack.Decoder(Loss).decode

Key = tuple[str, str, int, str, str, int]


def key_of(loss: Loss) -> Key:
    return loss.group, loss.tp.topic, loss.tp.partition, loss.topic_id, loss.kind.value, loss.start


def revision(connection: Connection) -> int:
    """It changes with every change of the ledger, by any process."""
    return counter(connection, "ledger")


def everything(connection: Connection) -> list[Loss]:
    return _select(connection, "1", ())


def enter(connection: Connection, loss: Loss) -> None:
    known = next(iter(_select(connection, _KEY, key_of(loss))), None)
    if (now := merged(known, loss) if known else loss) != known:
        _store(connection, now)


def end(
    connection: Connection, group: str, tp: TopicPartition, at_ms: int, but_start: int | None = None
) -> None:
    """The group is no longer in the loss that it was in."""
    _change(
        connection,
        _of_commit(connection, group, tp),
        lambda loss: loss.ended_ms is None and loss.start != but_start,
        ended_ms=at_ms,
    )


def deal_with(connection: Connection, group: str, tp: TopicPartition, at_ms: int) -> None:
    losses = _of_commit(connection, group, tp)
    _change(connection, losses, lambda loss: loss.reset_ms is None, reset_ms=at_ms)


def dismiss(connection: Connection, losses: Iterable[Loss]) -> None:
    """As they were shown: one that has grown since stays."""
    ends = {key_of(loss): loss.end for loss in losses}
    stored = [each for key in ends for each in _select(connection, _KEY, key)]
    _change(connection, stored, lambda loss: loss.end == ends[key_of(loss)], dismissed=True)


def thin(connection: Connection, now_ms: int) -> None:
    query = (
        "SELECT ended_ms FROM losses ORDER BY ended_ms IS NULL DESC, ended_ms DESC LIMIT 1 OFFSET ?"
    )
    first_too_many = connection.execute(query, (MOST_LOSSES,)).fetchone()
    before_ms = now_ms - KEPT_MS
    if first_too_many and isinstance(first_too_many[0], int):
        before_ms = max(before_ms, first_too_many[0])
    if connection.execute("DELETE FROM losses WHERE ended_ms <= ?", (before_ms,)).rowcount:
        _revise(connection)


def _of_commit(connection: Connection, group: str, tp: TopicPartition) -> list[Loss]:
    return _select(connection, "grp = ? AND topic = ? AND part = ?", (group, *tp))


def _select(connection: Connection, where: str, values: tuple[object, ...]) -> list[Loss]:
    rows = connection.execute(f"SELECT CAST(loss AS BLOB) FROM losses WHERE {where}", values)
    return [_decode(stored or b"") for (stored,) in rows]


def _change(
    connection: Connection,
    losses: Iterable[Loss],
    applies: Callable[[Loss], bool],
    **values: int | bool,
) -> None:
    for loss in filter(applies, losses):
        _store(connection, loss._replace(**values))  # type: ignore[arg-type]


def _store(connection: Connection, loss: Loss) -> None:
    row = *key_of(loss), loss.ended_ms, msgspec.msgpack.encode(loss)
    connection.execute("INSERT OR REPLACE INTO losses VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
    _revise(connection)


def _revise(connection: Connection) -> None:
    # By the clock, so that a file that was begun again does not repeat a number.
    set_counter(connection, "ledger", max(time.time_ns(), revision(connection) + 1))
