"""Resetting a group's commits, and deleting a group."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from kafkatui.changes.entry import ChangeKind, CommitChange, JournalEntry
from kafkatui.changes.plans.plan import Breach, Objection, Step
from kafkatui.model import units
from kafkatui.model.decoded import DecodedRecord
from kafkatui.model.groups import Commit, Group
from kafkatui.model.outlook import COMMIT_INTERVAL_MS
from kafkatui.model.points import Answers, AtOffsets
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.reset import Move, Target, move
from kafkatui.model.topology import OffsetRange, Partition, Range, Selection, TopicPartition

SHOWN_RECORDS = 3
SHOWN_SAVED_RECORDS = 20


class Standing(NamedTuple):
    """A group and its commits, as they are now."""

    group: Group
    commits: Mapping[TopicPartition, Commit]
    moved_ms: int | None = None
    """When a commit was last seen to move although the group had no members."""
    moving: bool = False
    moved_by: JournalEntry | None = None
    """The change that moved it, if our journal has it."""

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
        return Standing(group, commits, moved_ms, moving, self.moved_by)

    @property
    def blocker(self) -> Problem | None:
        group = self.group
        if not group.resettable:
            words = f"'{group.name}' is a {group.type} group, which kafkatui cannot change."
            return Problem(Code.UNSUPPORTED, f"{words} Use kafka-{group.type}-groups.sh.")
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
        return not isinstance(self.target.point, AtOffsets)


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

    @property
    def subject(self) -> str:
        return self.request.group

    @property
    def topic_ids(self) -> Mapping[str, str]:
        return self.ids

    @property
    def blocker(self) -> Problem | None:
        return self.standing.blocker

    @property
    def idle(self) -> bool:
        return not any(each.writes for each in self.moves)

    @property
    def at_stake(self) -> list[OffsetRange]:
        """The offsets that the group skips."""
        return [
            OffsetRange(self.partitions[each.tp], each.new.offset - each.skipped, each.new.offset)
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
        return [CommitChange.of(self.subject, each.tp, each.old, each.new) for each in written]

    def objection(self, fresh: Self) -> Objection | None:
        if fresh.ids != self.ids:
            return Objection(Breach.OTHER_TOPICS)
        fresh_moves = {each.tp: each for each in fresh.moves}
        for planned in self.moves:
            now = fresh_moves.get(planned.tp)
            if now is None or now.old != planned.old:
                return Objection(Breach.COMMIT_CHANGED, tp=planned.tp)
            if planned.new and not planned.left_alone and not planned.strands:
                offset = planned.new.offset
                if now.range.clamp(offset) != offset:
                    return Objection(Breach.TARGET_LEFT_LOG, tp=planned.tp, offset=offset)
        return None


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
        old = standing.commits.get(tp)
        if isinstance(target, Restore):
            moves.append(Move(tp, old, target.commits[tp], at))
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
        commits = sorted(self.standing.commits.items())
        return [CommitChange.of(self.subject, tp, commit, None) for tp, commit in commits]

    def objection(self, fresh: Self) -> Objection | None:
        if fresh.standing.commits != self.standing.commits:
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
        if not group.resettable or not group.live:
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
        return [CommitChange.of(self.subject, each.tp, each.old, None) for each in self.moves]

    def objection(self, fresh: Self) -> Objection | None:
        if fresh.ids != self.ids:
            return Objection(Breach.OTHER_TOPICS)
        return None if fresh.changes() == self.changes() else Objection(Breach.COMMIT_CHANGED)
