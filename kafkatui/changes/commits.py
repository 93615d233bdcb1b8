"""Reads a group's standing, and writes its commits."""

import time
from collections.abc import Callable, Iterable, Sequence

from kafkatui.changes.plans.groups import Standing
from kafkatui.cluster import groups, writes
from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.writes import Refusals
from kafkatui.model import units
from kafkatui.model.groups import Commit
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.reset import Move
from kafkatui.model.topology import TopicPartition
from kafkatui.session.session import Session

LONGEST_NAME = 32_000
SETTLE_POLL_S = 0.25


def standing(session: Session, name: str, before: Standing | None = None) -> Standing:
    """With the standing `before`, it also tells whether a hidden reader has committed since."""
    if not name or len(name.encode(errors="replace")) > LONGEST_NAME:
        raise Failure(Code.USAGE, "Name the group.")
    if name != name.encode(errors="replace").decode():
        raise Failure(Code.USAGE, f"'{name}' is not UTF-8, as a group's name must be.")
    group, commits = groups.look_up(session.brokers, name)
    if before is None:
        return Standing(group, commits)
    return before.followed_by(group, commits, session.now())


def settle(session: Session, names: Iterable[str], settle_ms: int) -> dict[str, Standing]:
    """Reads the groups, and waits to see whether a consumer commits without being a member.

    It returns how they stood before the wait, for `standing` to compare with.
    """
    first = {name: standing(session, name) for name in names}
    unmoved = [
        name
        for name, each in first.items()
        if each.commits and not each.blocker and not each.group.protocol
    ]
    deadline = time.monotonic() + settle_ms / 1000
    while unmoved and time.monotonic() < deadline:
        time.sleep(SETTLE_POLL_S)
        found = groups.commits(session.brokers, dict.fromkeys(unmoved))
        unmoved = [
            name
            for name in unmoved
            if isinstance(found[name], Problem) or found[name] == first[name].commits
        ]
    return first


def write_moves(
    brokers: Brokers, group: str, moves: Sequence[Move]
) -> dict[TopicPartition, Problem]:
    """Returns the failures. Kafka commits each partition by itself, so each is read back."""
    refused: dict[TopicPartition, Problem] = {}
    if new := {move.tp: move.new for move in moves if move.new}:
        refused |= _attempt(new, lambda: writes.commit(brokers, group, new))
    if dropped := [move.tp for move in moves if move.new is None]:
        refused |= _attempt(dropped, lambda: writes.delete_commits(brokers, group, dropped))
    try:
        _, found = groups.look_up(brokers, group)
    except Failure as failure:
        unread = Problem(Code.UNCONFIRMED, f"Accepted, but not read back. {failure}")
        return {move.tp: refused.get(move.tp, unread) for move in moves}
    compared = {move.tp: _compare(move, found.get(move.tp), refused.get(move.tp)) for move in moves}
    return {tp: problem for tp, problem in compared.items() if problem}


def _attempt(tps: Iterable[TopicPartition], write: Callable[[], Refusals]) -> Refusals:
    try:
        return write()
    except Failure as failure:
        return dict.fromkeys(tps, failure.problem)


def _compare(move: Move, found: Commit | None, refusal: Problem | None) -> Problem | None:
    shows = _same(found, move.new)
    if refusal is None:
        if shows:
            return None
        reads = "no commit" if found is None else units.number(found.offset)
        return Problem(Code.CHANGED, f"Written, but it now reads {reads}: something overwrote it.")
    # After an unanswered request, only a value that was not there before shows that it landed.
    if refusal.code is Code.UNCONFIRMED and shows and not _same(move.old, move.new):
        return None
    return refusal


def _same(one: Commit | None, other: Commit | None) -> bool:
    if one is None or other is None:
        return one is other
    return (one.offset, one.metadata) == (other.offset, other.metadata)
