"""Reads a group's standing, and writes its commits."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from kafkatui.changes.entry import CommitChange, JournalEntry, with_problem
from kafkatui.changes.journal import Journal
from kafkatui.changes.plans.groups import Rhythm, Standing, change_of
from kafkatui.changes.reading_back import READ_BACK_S, comes_true, late_write_s
from kafkatui.cluster import groups, metadata, shares, writes
from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.groups import Commits
from kafkatui.cluster.writes import Refusals, TopicIds
from kafkatui.model import habit, units
from kafkatui.model.groups import SHARE, Commit, same_commit
from kafkatui.model.problem import Code, Failure, Problem, require
from kafkatui.model.reset import Move
from kafkatui.model.topology import TopicPartition
from kafkatui.records import commit_log
from kafkatui.session.session import Session

LONGEST_NAME = 32_000
SETTLE_POLL_S = 0.25
JUST_NOW_MS = 60_000


def standing(session: Session, name: str, before: Standing | None = None) -> Standing:
    """With the standing `before`, it also tells whether a hidden reader has committed since."""
    if not name or len(name.encode(errors="replace")) > LONGEST_NAME:
        raise Failure(Code.USAGE, "Name the group.")
    if name != name.encode(errors="replace").decode():
        raise Failure(Code.USAGE, f"'{name}' is not UTF-8, as a group's name must be.")
    group, commits = groups.look_up(session.brokers, name)
    progress = {}
    if group.is_share:
        progress = shares.progress(session.brokers, name)
        commits = {tp: Commit(each.start) for tp, each in progress.items()}
    if before is None:
        return Standing(group, commits, shares=progress)
    now = before.followed_by(group, commits, session.now())._replace(shares=progress)
    if now.moved_ms != before.moved_ms:
        return now._replace(moved_by=_change_that_wrote(session, before, now))
    return now


def _change_that_wrote(session: Session, before: Standing, now: Standing) -> JournalEntry | None:
    """Of our own journal: another kafkatui may have reset the group this very moment."""
    moved = dict(now.commits.items() - before.commits.items())
    try:
        entries = Journal(session.settings).recent(
            session.cluster_id(), session.now() - 2 * JUST_NOW_MS
        )
    except Failure:
        return None
    for entry in entries:
        if session.now() - entry.at_ms > JUST_NOW_MS:
            break
        own = (each for each in entry.commit_changes if each.group == now.group.name)
        written = {each.tp: each.new_commit for each in own}
        if all(same_commit(written.get(tp), commit) for tp, commit in moved.items()):
            return entry
    return None


def settle(session: Session, names: Iterable[str], settle_ms: int) -> dict[str, Standing]:
    """Reads the groups, and waits to see whether a consumer commits without being a member.

    It returns how they stood before the wait, for `standing` to compare with.
    """
    first = {name: standing(session, name) for name in names}
    doubtful = {name: each for name, each in first.items() if each.may_hide_reader}
    deadline = time.monotonic() + settle_ms / 1000
    for name, rhythm in _rhythms(session, doubtful).items():
        first[name] = first[name]._replace(rhythm=rhythm)
    watch(session, doubtful, deadline)
    return first


def watch(session: Session, first: Mapping[str, Standing], deadline: float) -> bool:
    """Until the monotonic `deadline`, or until all have moved. Returns whether any has."""
    unmoved = list(first)
    while unmoved and time.monotonic() < deadline:
        time.sleep(SETTLE_POLL_S)
        found = groups.commits(session.brokers, dict.fromkeys(unmoved))
        unmoved = [
            name
            for name in unmoved
            if isinstance(found[name], Problem) or found[name] == first[name].commits
        ]
    return len(unmoved) < len(first)


def _rhythms(session: Session, standings: Mapping[str, Standing]) -> dict[str, Rhythm]:
    """Of the groups whose next commit may still come, after a longer pause than we can wait for."""
    if not standings:
        return {}
    names = {tp.topic for each in standings.values() for tp in each.commits}
    topics = metadata.topology(session.brokers, names).topics
    marks = session.memory.marks({name: topic.id for name, topic in topics.items()})
    histories, now_ms, found = commit_log.histories(session.brokers, standings), session.now(), {}
    for name, standing in standings.items():
        for tp, commit in standing.commits.items():
            mark = marks.get(tp, {}).get(name)
            known = habit.followed(
                mark.habit if mark else None, commit.offset, now_ms, None, live=False
            )
            if history := histories.get(name):
                known = habit.with_history(known, history.commits.get(tp, ()), None, None)
            is_due = now_ms - known.since_ms < known.longest_pause_ms
            if known.moved and is_due and (known.rhythm_ms or 0) > habit.COMMIT_INTERVAL_MS:
                found[name] = Rhythm(known.rhythm_ms or 0, known.since_ms)
    return found


class GroupWriter(NamedTuple):
    """Reads and writes one group's commits or, for a share group, its start offsets."""

    brokers: Brokers
    name: str
    group_type: str
    ids: TopicIds

    def read(self) -> Commits:
        if self.group_type == SHARE:
            return shares.starts(self.brokers, self.name)
        return require(groups.commits(self.brokers, {self.name: None})[self.name])

    def reset(self, moves: Sequence[Move]) -> Refusals:
        brokers, name, group_type, ids = self
        if group_type == SHARE:
            starts = {move.tp: move.new.offset if move.new else None for move in moves}
            return _attempt(starts, lambda: writes.set_share_starts(brokers, name, starts, ids))
        refused: Refusals = {}
        if new := {move.tp: move.new for move in moves if move.new}:
            refused |= _attempt(new, lambda: writes.commit(brokers, name, new, ids))
        if dropped := [move for move in moves if move.new is None]:
            refused |= self.delete(dropped)
        return refused

    def delete(self, moves: Sequence[Move]) -> Refusals:
        """A share group loses its start offsets on the whole of each topic."""
        brokers, name, group_type, ids = self
        write = writes.delete_share_starts if group_type == SHARE else writes.delete_commits
        tps = [move.tp for move in moves]
        return _attempt(tps, lambda: write(brokers, name, tps, ids))


def write_moves(
    group: GroupWriter,
    moves: Sequence[Move],
    write: Callable[[Sequence[Move]], Refusals],
    linger_s: float,
) -> list[CommitChange]:
    """Kafka commits each partition by itself, so each is read back.

    It has no conditional commit. So the old ones are read at the last moment, and the new ones
    only after `linger_s`, by when a rival who read the same old ones has written too.
    """
    _refuse_changed(group.read(), moves)
    refused = write(moves)
    time.sleep(linger_s)
    if len(refused) == len(moves) and not _in_doubt(moves, refused):
        changes = (change_of(group.name, group.group_type, move) for move in moves)
        return [with_problem(change, refused[change.tp]) for change in changes]
    found = _read_back(group, moves, refused)
    return [_result(group, move, found, refused.get(move.tp)) for move in moves]


def _refuse_changed(found: Commits, moves: Sequence[Move]) -> None:
    for move in moves:
        if not same_commit(found.get(move.tp), move.old):
            message = f"Nothing was written: the commit of {move.tp} has changed since the preview."
            raise Failure(Code.CHANGED, message)


def _attempt(tps: Iterable[TopicPartition], write: Callable[[], Refusals]) -> Refusals:
    try:
        return write()
    except Failure as failure:
        return dict.fromkeys(tps, failure.problem)


def _in_doubt(moves: Sequence[Move], refused: Refusals) -> list[Move]:
    return [m for m in moves if m.tp in refused and refused[m.tp].code is Code.UNCONFIRMED]


def _read_back(group: GroupWriter, moves: Sequence[Move], refused: Refusals) -> Commits | Problem:
    """Goes on reading for a while if a commit that got no answer does not show yet."""
    in_doubt = _in_doubt(moves, refused)
    readings: list[Commits] = []

    def settled() -> bool:
        found = group.read()
        metadata.same_topics(group.brokers, group.ids)
        readings.append(found)
        return all(same_commit(found.get(move.tp), move.new) for move in in_doubt)

    try:
        comes_true(settled, late_write_s(group.brokers.settings) if in_doubt else READ_BACK_S)
    except Failure as failure:
        if not readings:
            return failure.problem
    return readings[-1]


def _result(
    group: GroupWriter, move: Move, found: Commits | Problem, refusal: Problem | None
) -> CommitChange:
    change = change_of(group.name, group.group_type, move)
    if isinstance(found, Problem):
        unread = Problem(Code.UNCONFIRMED, f"Accepted, but not read back. {found.message}")
        return with_problem(change, refusal or unread)
    now = found.get(move.tp)
    shows = same_commit(now, move.new)
    if refusal:
        # After an unanswered request, only a value that was not there before shows that it landed.
        landed = refusal.code is Code.UNCONFIRMED and shows and not same_commit(move.old, move.new)
        return change if landed else with_problem(change, refusal)
    if shows:
        return change
    reads = "no commit" if now is None else units.number(now.offset)
    message = f"Written, but it now reads {reads}: another reset or a consumer overwrote it."
    return replace(with_problem(change, Problem(Code.CHANGED, message)), overwritten=True)
