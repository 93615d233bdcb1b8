"""Each group's commit on a partition, and what the looks before this one add to it."""

from collections.abc import Mapping

from kafkatui.model import habit
from kafkatui.model.appraise import UNSEEN
from kafkatui.model.facts import CommitLogSeen, OffsetsSeen, PartitionSeen
from kafkatui.model.groups import Group, Position, first_unread
from kafkatui.model.habit import CommitHistory, PastCommit
from kafkatui.model.outlook import detect_skip
from kafkatui.model.pace import Pace
from kafkatui.model.problem import Problem
from kafkatui.model.snapshot import PartitionView, Reading, Snapshot
from kafkatui.model.topology import TopicPartition
from kafkatui.state.judging import judged, with_views


def readings_after(
    old: PartitionView, found: PartitionSeen, fact: OffsetsSeen, groups: Mapping[str, Group]
) -> dict[str, Reading]:
    """A group that did not answer keeps its last reading, with that reading's age."""
    readings, at_ms = {}, fact.seen.asked_ms
    for name in found.committed:
        group = groups.get(name)
        live = group is not None and group.live
        readings[name] = _reading(old.readings.get(name), name, old.tp, found, at_ms, live=live)
    for name, reading in old.readings.items():
        if problem := fact.groups.get(name):
            readings[name] = reading._replace(problem=problem)
    return readings


def _reading(
    old: Reading | None,
    group: str,
    tp: TopicPartition,
    found: PartitionSeen,
    at_ms: int,
    *,
    live: bool,
) -> Reading:
    committed, at = found.committed[group], found.range
    known = old.habit if old else None
    if known is None and (mark := found.marks.get(group)):
        known = mark.habit
    if isinstance(at, Problem):
        if old and old.committed == committed:
            return old._replace(problem=at)
        pace, skip = (old.pace, old.skip) if old else (Pace(), None)
        return Reading(group, tp, committed, None, UNSEEN, at_ms, pace, skip, None, at, habit=known)
    start = first_unread(committed, at)
    pace, skip, unread = Pace(), None, found.unread.get(start)
    if old and unread is None and old.first_unread == start:
        unread = old.unread
    if old and (old.committed is None) == (committed is None):
        pace = old.pace
    if old and committed is not None:
        # Where the last look had no range, a jump cannot be told, but a known skip still counts.
        position = Position(committed, at)
        before = Position(old.next_offset, old.range) if old.range else position
        skip = detect_skip(before, position, old.skip)
    # Without a commit it stands still, however the log start moves.
    pace = pace.add(at_ms, committed or 0)
    if share := found.shares.get(group):
        skip = None  # Overtaken, it goes on from the log start, and never jumps to the end.
    next_offset, now, blocked_by = max(start, unread.offset) if unread else start, None, None
    if committed is not None:
        work_ms = (unread.timestamp_ms if unread else None) or at_ms
        has_work = next_offset < at.latest
        now = habit.followed(known, committed, at_ms, work_ms if has_work else None, live=live)
        if found.transaction and found.transaction.start == next_offset:
            blocked_by = found.transaction
    return Reading(
        group,
        tp,
        committed,
        at,
        UNSEEN,
        at_ms,
        pace,
        skip,
        unread,
        share=share,
        habit=now,
        blocked_by=blocked_by,
    )


def with_commit_log(snapshot: Snapshot, fact: CommitLogSeen) -> Snapshot:
    views = []
    for name in snapshot.topics_of(fact.histories) & snapshot.topics.keys():
        topic = snapshot.topics[name]
        for view in topic.partitions:
            readings = {
                group: _with_history(reading, fact.histories.get(group), view.schedule.skew_ms)
                for group, reading in view.readings.items()
            }
            if view.at_ms is not None and readings != view.readings:
                # As of the look at its offsets, which is all that the verdicts rest on.
                at_ms = max(view.at_ms, view.log_at_ms)
                views.append(judged(view._replace(readings=readings), topic, snapshot, at_ms))
    return with_views(snapshot, views)


def _with_history(reading: Reading, history: CommitHistory | None, skew_ms: int) -> Reading:
    if history is None or reading.habit is None or reading.share:
        return reading

    def ours(moment_ms: int | None) -> int | None:
        return None if moment_ms is None else moment_ms - skew_ms

    stored = history.commits.get(reading.tp, ())
    commits = [PastCommit(each.at_ms - skew_ms, each.offset) for each in stored]
    while commits and commits[-1].at_ms > reading.at_ms:
        commits.pop()  # It has committed again since the look.
    next_ms = ours(reading.unread.timestamp_ms) if reading.unread else None
    known = habit.with_history(reading.habit, commits, ours(history.emptied_ms), next_ms)
    pace = reading.pace
    if known.in_rhythm and len(moves := habit.moves_of(commits)[1:]) > 1:
        pace = pace.with_moves(tuple(moves[-habit.RHYTHM_MOVES :]))
    return reading._replace(habit=known, pace=pace)
