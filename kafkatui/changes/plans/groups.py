"""Resetting a group's commits, and deleting a group."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple, Self

from kafkatui.changes.entry import ChangeKind, CommitChange, JournalEntry
from kafkatui.changes.plans.plan import Breach, Objection, Step
from kafkatui.model import units
from kafkatui.model.decoded import DecodedRecord
from kafkatui.model.groups import SHARE, Commit, Group
from kafkatui.model.habit import COMMIT_INTERVAL_MS
from kafkatui.model.points import Answers, AtOffsets
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.reset import Move, Target, move, share_move
from kafkatui.model.shares import ShareProgress
from kafkatui.model.topology import OffsetRange, Partition, Range, Selection, TopicPartition

SHOWN_RECORDS = 3
SHOWN_SAVED_RECORDS = 20


class Rhythm(NamedTuple):
    every_ms: int
    last_ms: int


class Standing(NamedTuple):
    """A group and its commits, as they are now."""

    group: Group
    commits: Mapping[TopicPartition, Commit]
    """Of a share group, the start offsets."""
    moved_ms: int | None = None
    """When a commit was last seen to move although the group had no members."""
    moving: bool = False
    moved_by: JournalEntry | None = None
    """The change that moved it, if our journal has it."""
    shares: Mapping[TopicPartition, ShareProgress] = MappingProxyType({})
    rhythm: Rhythm | None = None
    """It never had members, and yet has been committing regularly until just now."""

    @property
    def may_hide_reader(self) -> bool:
        """It never had members, so only a moving commit would show that it is in use."""
        return bool(self.commits) and not self.blocker and not self.group.protocol

    def reached(self, tp: TopicPartition) -> int:
        """How far the group has read."""
        return self.shares[tp].position if tp in self.shares else self.commits[tp].offset

    def way_back(self, tp: TopicPartition) -> Commit:
        """What an undo must write."""
        return Commit(self.shares[tp].resume) if tp in self.shares else self.commits[tp]

    def followed_by(
        self, group: Group, commits: Mapping[TopicPartition, Commit], now_ms: int
    ) -> "Standing":
        """The standing at a later look, which shows whether a hidden reader is committing."""
        moved_ms = self.moved_ms
        # Commits that only vanish, by expiry or with their topic, are no sign of a reader.
        new_commits = commits.items() - self.commits.items()
        if new_commits and not self.group.live and not group.live:
            moved_ms = now_ms
        moving = moved_ms is not None and now_ms - moved_ms < COMMIT_INTERVAL_MS
        return Standing(group, commits, moved_ms, moving, self.moved_by, rhythm=self.rhythm)

    @property
    def blocker(self) -> Problem | None:
        group = self.group
        if not group.of_known_type:
            words = f"'{group.name}' is a {group.type} group, which kafkatui cannot change."
            return Problem(Code.UNSUPPORTED, words)
        if group.live:
            who = units.names(f"{each.client_id} on {each.host}" for each in group.members or ())
            words = f"has members: {who}" if who else f"is in use ({group.state})"
            return Problem(Code.GROUP_ACTIVE, f"'{group.name}' {words}. Stop them first.")
        if self.moving and (rival := self.moved_by):
            words = f"'{group.name}' was changed just now by {rival.who}: {rival.summary}"
            return Problem(Code.CHANGED, f"{words} ({rival.id}). Preview it again.")
        if self.moving:
            return Problem(
                Code.GROUP_ACTIVE,
                f"'{group.name}' looks Empty, but its commit is moving: someone else has reset it, "
                "or a consumer reads through assign(), and this would be overwritten. Stop that "
                "first.",
            )
        return None


@dataclass(frozen=True)
class Restore:
    """Commits to put back exactly as a journal entry has them."""

    commits: Mapping[TopicPartition, Commit | None]
    entry_id: str
    deleted_topics: Sequence[str] = ()
    """Topics of that entry that have been deleted since."""
    group_type: str | None = None
    """As that entry has it: None for a consumer group."""


@dataclass(frozen=True)
class ResetRequest:
    group: str
    target: Target | Restore
    selections: Sequence[Selection] = ()
    """Empty means every partition that has a commit."""
    save_skipped: Path | None = None

    @property
    def of_all_commits(self) -> bool:
        """Neither the user, nor a file, nor a journal entry has named the partitions."""
        if self.selections or isinstance(self.target, Restore):
            return False
        return not isinstance(self.target.point, AtOffsets) and not self.target.copies


@dataclass(frozen=True)
class ResetStep(Step):
    kind = ChangeKind.RESET
    watched = True

    request: ResetRequest
    standing: Standing
    ids: Mapping[str, str]
    partitions: Mapping[TopicPartition, Partition]
    moves: Sequence[Move]
    skipped_records: Sequence[DecodedRecord] = ()
    next_records: Sequence[DecodedRecord] = ()
    """The first few of each, if the account may read them."""
    without_commit: Sequence[TopicPartition] = ()
    """They hold records, and are left out only because the request names no topic."""
    supported: bool = True
    """The broker can reset a group of this type."""

    @property
    def subject(self) -> str:
        return self.request.group

    @property
    def topic_ids(self) -> Mapping[str, str]:
        return self.ids

    @property
    def group_type(self) -> str:
        """After the write. Commits make a classic group, and start offsets a share group."""
        group, target = self.standing.group, self.request.target
        if not group.exists and isinstance(target, Restore) and target.group_type == SHARE:
            return SHARE
        return group.type

    @property
    def blocker(self) -> Problem | None:
        target = self.request.target
        if isinstance(target, Restore) and (target.group_type == SHARE) != (
            self.group_type == SHARE
        ):
            return Problem(
                Code.CHANGED,
                f"'{self.subject}' is now a {self.group_type} group, and {target.entry_id} changed "
                f"a {target.group_type or 'consumer'} group of that name. Delete it first.",
            )
        if not self.supported:
            words = f"'{self.subject}' is a share group, and resetting one needs Kafka 4.2."
            return Problem(Code.UNSUPPORTED, words)
        return self.standing.blocker

    @property
    def idle(self) -> bool:
        return not any(each.writes for each in self.moves)

    @property
    def at_stake(self) -> list[OffsetRange]:
        """The offsets that the group skips."""
        return [
            OffsetRange(self.partitions[each.tp], each.skips_from, each.new.offset)
            for each in self.moves
            if each.skipped and each.new and each.new.offset <= each.range.latest
        ]

    @property
    def to_read(self) -> list[OffsetRange]:
        """What the group reads next, on each partition that moves."""
        return [
            OffsetRange(self.partitions[each.tp], each.new.offset, each.range.latest)
            for each in self.moves
            if each.new and not each.left_alone
            if each.range.earliest <= each.new.offset < each.range.latest
        ]

    @property
    def saves_skipped(self) -> bool:
        return self.request.save_skipped is not None and bool(self.at_stake)

    @property
    def most_skipped_shown(self) -> int:
        return SHOWN_SAVED_RECORDS if self.request.save_skipped else SHOWN_RECORDS

    def changes(self) -> list[CommitChange]:
        written = [each for each in self.moves if each.writes]
        return [change_of(self.subject, self.group_type, each) for each in written]

    def objection(self, fresh: Self) -> Objection | None:
        if fresh.ids != self.ids:
            return Objection(Breach.OTHER_TOPICS)
        if _other_type(self.group_type, fresh.group_type):
            return Objection(Breach.OTHER_GROUP_TYPE)
        fresh_moves = {each.tp: each for each in fresh.moves}
        for planned in self.moves:
            now = fresh_moves.get(planned.tp)
            if now is None or _has_moved(planned, now):
                return Objection(Breach.COMMIT_CHANGED, tp=planned.tp)
            if planned.new and not planned.left_alone and not planned.strands:
                offset = planned.new.offset
                if now.range.clamp(offset) != offset:
                    return Objection(Breach.TARGET_LEFT_LOG, tp=planned.tp, offset=offset)
        return None


def change_of(group: str, group_type: str, planned: Move) -> CommitChange:
    return CommitChange.of(group, group_type, planned.tp, planned.way_back, planned.new)


def _has_moved(planned: Move, now: Move) -> bool:
    if (
        planned.share
        and now.share
        and now.share.has_read_since(planned.share, planned.range.latest)
    ):
        return True
    return (now.tp, now.old) != (planned.tp, planned.old)


def _other_type(previewed: str, now: str) -> bool:
    """The other types keep their commits alike, and a group can change from one to another."""
    return (previewed == SHARE) != (now == SHARE)


def reset_step(
    request: ResetRequest,
    standing: Standing,
    topic_ids: Mapping[str, str],
    ranges: Mapping[Partition, Range],
    answers: Answers,
) -> ResetStep:
    target, moves = request.target, []
    topics_read = {tp.topic for tp in standing.commits}
    for partition in sorted(ranges, key=lambda each: each.tp):
        tp, at = partition.tp, ranges[partition]
        old, share = standing.commits.get(tp), standing.shares.get(tp)
        if isinstance(target, Restore):
            moves.append(Move(tp, old, target.commits[tp], at, share=share))
        elif share:
            moves.append(share_move(tp, target, share, at, answers))
        else:
            planned = move(tp, target, old, at, answers)
            moves.append(planned._replace(reads_topic=tp.topic in topics_read))
    step = ResetStep(request, standing, topic_ids, {each.tp: each for each in ranges}, moves)
    if step.saves_skipped and len(topic_ids) > 1:
        raise Failure(Code.USAGE, "Skipped records can be saved for one topic at a time.")
    return step


@dataclass(frozen=True)
class DeleteGroupStep(Step):
    kind = ChangeKind.DELETE_GROUP
    watched = True

    standing: Standing
    ids: Mapping[str, str]

    @property
    def subject(self) -> str:
        return self.standing.group.name

    @property
    def topic_ids(self) -> Mapping[str, str]:
        return self.ids

    @property
    def blocker(self) -> Problem | None:
        return self.standing.blocker

    def changes(self) -> list[CommitChange]:
        standing = self.standing
        return [
            CommitChange.of(self.subject, standing.group.type, tp, standing.way_back(tp), None)
            for tp in sorted(standing.commits)
        ]

    def objection(self, fresh: Self) -> Objection | None:
        if _other_type(self.standing.group.type, fresh.standing.group.type):
            return Objection(Breach.OTHER_GROUP_TYPE)
        if fresh.standing.commits != self.standing.commits:
            return Objection(Breach.COMMIT_CHANGED)
        before, now = self.standing.shares, fresh.standing.shares
        if any(now[tp].has_read_since(before[tp]) for tp in before.keys() & now.keys()):
            return Objection(Breach.COMMIT_CHANGED)
        return None if fresh.ids == self.ids else Objection(Breach.OTHER_TOPICS)


@dataclass(frozen=True)
class DeleteOffsetsStep(Step):
    """Removes a group's commits on topics that it no longer reads. The group may be running."""

    kind = ChangeKind.DELETE_OFFSETS
    watched = True

    selections: Sequence[Selection]
    standing: Standing
    ids: Mapping[str, str]
    moves: Sequence[Move]

    @property
    def subject(self) -> str:
        return self.standing.group.name

    @property
    def topic_ids(self) -> Mapping[str, str]:
        return self.ids

    @property
    def blocker(self) -> Problem | None:
        group = self.standing.group
        # Kafka deletes a share group's offsets only while it has no members.
        if group.is_share or not group.of_known_type or not group.live:
            return self.standing.blocker
        for topic in self.ids:
            if group.has_member_on(topic):
                words = f"'{group.name}' has a member that subscribes to {topic}. Stop it first."
                return Problem(Code.GROUP_ACTIVE, words)
            if not group.has_left(topic):
                words = f"'{group.name}' is in use ({group.state}), and may subscribe to {topic}."
                return Problem(Code.GROUP_ACTIVE, words)
        return None

    def changes(self) -> list[CommitChange]:
        return [change_of(self.subject, self.standing.group.type, each) for each in self.moves]

    def objection(self, fresh: Self) -> Objection | None:
        if fresh.ids != self.ids:
            return Objection(Breach.OTHER_TOPICS)
        if _other_type(self.standing.group.type, fresh.standing.group.type):
            return Objection(Breach.OTHER_GROUP_TYPE)
        if len(fresh.moves) != len(self.moves) or any(map(_has_moved, self.moves, fresh.moves)):
            return Objection(Breach.COMMIT_CHANGED)
        return None
