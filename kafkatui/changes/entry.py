"""A journal entry, its typed payload, and the JSON that it is stored as."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import UNSET, Struct, UnsetType

from kafkatui.model.groups import SHARE, STREAMS, Commit
from kafkatui.model.problem import Code, Problem
from kafkatui.model.topology import TopicPartition
from kafkatui.model.units import MINUTE

FORMAT_VERSION = 3
_VERSION_WITHOUT_GROUP_TYPES = 2
LATE_WRITE_MS = 15 * MINUTE
"""For how long a write that got no answer is expected to land: about as long as TCP retries."""


class ChangeKind(StrEnum):
    RESET = "reset"
    CONFIG = "config"
    TRIM = "trim"
    PRODUCE = "produce"
    CREATE_TOPIC = "create-topic"
    DELETE_TOPIC = "delete-topic"
    DELETE_GROUP = "delete-group"
    DELETE_OFFSETS = "delete-offsets"

    @property
    def of_groups(self) -> bool:
        """Its subjects are groups, and not topics."""
        return self in (ChangeKind.RESET, ChangeKind.DELETE_GROUP, ChangeKind.DELETE_OFFSETS)


class EntryState(StrEnum):
    INTENDED = "intended"
    APPLIED = "applied"
    PARTIAL = "partial"
    UNKNOWN = "unknown"
    FAILED = "failed"
    RESTORED = "restored"


class Change(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One row of an entry: what was written to one partition, setting or topic."""

    error: Code | None = None
    message: str | None = None
    overwritten: bool = False
    """It landed, and something else was written over it before it was read back."""

    @property
    def problem(self) -> Problem | None:
        return None if self.error is None else Problem(self.error, self.message or "")

    @property
    def in_doubt(self) -> bool:
        return self.error in (Code.UNCONFIRMED, Code.INTERNAL)

    @property
    def may_have_landed(self) -> bool:
        """False where it was never sent, or the broker refused it."""
        return self.error is None or self.in_doubt or self.overwritten


C = TypeVar("C", bound=Change)


def with_problem(change: C, problem: Problem | None) -> C:
    if problem is None:
        return change
    return msgspec.structs.replace(change, error=problem.code, message=problem.message)


class StoredCommit(Struct, frozen=True):
    offset: int
    metadata: str
    leader_epoch: int | None


class CommitChange(Change, frozen=True):
    group: str
    topic: str
    partition: int
    old: StoredCommit | None
    new: StoredCommit | None
    """None is no commit."""
    group_type: str | None = None
    """`share` or `streams`. None is a consumer group, of either protocol."""

    @classmethod
    def of(
        cls, group: str, group_type: str, tp: TopicPartition, old: Commit | None, new: Commit | None
    ) -> "CommitChange":
        stored_old = StoredCommit(*old) if old else None
        stored_new = StoredCommit(*new) if new else None
        stored_type = group_type if group_type in (SHARE, STREAMS) else None
        return cls(group, tp.topic, tp.partition, stored_old, stored_new, stored_type)

    @property
    def tp(self) -> TopicPartition:
        return TopicPartition(self.topic, self.partition)

    @property
    def old_commit(self) -> Commit | None:
        return _commit_of(self.old)

    @property
    def new_commit(self) -> Commit | None:
        return _commit_of(self.new)


def _commit_of(stored: StoredCommit | None) -> Commit | None:
    if stored is None:
        return None
    return Commit(stored.offset, stored.metadata, stored.leader_epoch)


class SettingChange(Change, frozen=True):
    topic: str
    name: str
    old: str | None
    new: str | None
    """None is no override."""
    inherited: str | None
    """The value without an override, which some accounts cannot read while one is set."""


class TrimChange(Change, frozen=True):
    topic: str
    partition: int
    old: int
    new: int


class ProduceChange(Change, frozen=True):
    """The fields after `records` are set once the write has ended."""

    topic: str
    partition: int
    records: int
    written: int | UnsetType = UNSET
    unconfirmed: int | UnsetType = UNSET
    first_offset: int | UnsetType | None = UNSET
    last_offset: int | UnsetType | None = UNSET
    count: int | UnsetType = UNSET
    """What a version 1 entry may have instead of `records`."""


class CreatedTopic(Change, frozen=True):
    topic: str
    partitions: int
    replicas: int
    config: dict[str, str]


class DeletedTopic(Change, frozen=True):
    topic: str
    partitions: int
    config: dict[str, str]


class Ending(StrEnum):
    """Why a temporary change was taken back."""

    DELETED = "deleted"
    DEADLINE = "deadline"
    INTERRUPTED = "interrupted"
    UNCONFIRMED = "unconfirmed"


class Terms(Struct, frozen=True):
    """Of a temporary change."""

    limit_ms: int
    check_ms: int
    until_deleted: bool
    targets: dict[str, dict[int, int]]
    """By topic and partition: the earliest offset that shows that a check has run."""
    sure: bool
    """Every target will be reached. Otherwise they are bounds."""
    reached: int = 0
    deadline_ms: int | None = None
    """Set once the change has been written and read back."""
    ended_by: Ending | None = None

    @property
    def target_count(self) -> int:
        return sum(len(own) for own in self.targets.values())


class Entry(Struct, Generic[C], frozen=True, omit_defaults=True):
    kind: ChangeKind
    subjects: tuple[str, ...]
    """The groups or topics."""
    summary: str
    changes: tuple[C, ...]
    topic_ids: dict[str, str]
    temporary: Terms | None
    undoes: str | None
    id: str
    cluster_id: str
    who: str
    at_ms: int
    state: EntryState
    note: str
    unanswered_ms: int | None = None
    """When the last write was sent that has had no answer."""

    @property
    def pending(self) -> bool:
        """A temporary change that may still be in force."""
        closed = self.state in (EntryState.RESTORED, EntryState.FAILED)
        return self.temporary is not None and not closed

    def may_yet_land(self, now_ms: int) -> bool:
        if self.unanswered_ms is not None:
            return now_ms - self.unanswered_ms < LATE_WRITE_MS
        unsettled = self.state in (EntryState.UNKNOWN, EntryState.INTENDED)
        return unsettled and now_ms - self.at_ms < LATE_WRITE_MS

    @property
    def commit_changes(self) -> list[CommitChange]:
        return [each for each in self.changes if isinstance(each, CommitChange)]

    def setting_changes(self, topic: str) -> list[SettingChange]:
        settings = (each for each in self.changes if isinstance(each, SettingChange))
        return [each for each in settings if each.topic == topic]


JournalEntry = Entry[Change]

_STORED_AS: Mapping[ChangeKind, Any] = {
    ChangeKind.RESET: Entry[CommitChange],
    ChangeKind.DELETE_GROUP: Entry[CommitChange],
    ChangeKind.DELETE_OFFSETS: Entry[CommitChange],
    ChangeKind.CONFIG: Entry[SettingChange],
    ChangeKind.TRIM: Entry[TrimChange],
    ChangeKind.PRODUCE: Entry[ProduceChange],
    ChangeKind.CREATE_TOPIC: Entry[CreatedTopic],
    ChangeKind.DELETE_TOPIC: Entry[DeletedTopic],
}
SUBJECT_KEYS: Mapping[ChangeKind, str] = {
    ChangeKind.RESET: "group",
    ChangeKind.DELETE_GROUP: "group",
    ChangeKind.DELETE_OFFSETS: "group",
    ChangeKind.CONFIG: "topic",
    ChangeKind.DELETE_TOPIC: "topic",
}
"""The key that version 1 left out of each row, because an entry had only one subject."""


def to_json(entry: JournalEntry) -> dict[str, Any]:
    """`subject` is only for programs that read the files and know version 1."""
    fields = msgspec.to_builtins(entry, str_keys=True)
    # An older release can go on undoing the rest. It would take these for consumer groups.
    typed = any(change.group_type for change in entry.commit_changes)
    version = FORMAT_VERSION if typed else _VERSION_WITHOUT_GROUP_TYPES
    return {"version": version, "subject": ", ".join(entry.subjects), **fields}


def from_json(stored: dict[str, Any]) -> JournalEntry:
    """Raises KeyError, TypeError or ValueError for a damaged one."""
    kind = ChangeKind(stored["kind"])
    if stored["version"] == 1:
        stored = _from_version_1(stored, kind)
    entry: JournalEntry = msgspec.convert(stored, _STORED_AS[kind], str_keys=True)
    return entry


def _from_version_1(stored: dict[str, Any], kind: ChangeKind) -> dict[str, Any]:
    subject, changes, terms = stored["subject"], stored["changes"], stored["temporary"]
    if kind in SUBJECT_KEYS:
        changes = [{SUBJECT_KEYS[kind]: subject, **change} for change in changes]
    if kind is ChangeKind.RESET:
        changes = [{"overwritten": dict(c).get("error") == Code.CHANGED, **c} for c in changes]
    if kind is ChangeKind.PRODUCE:
        changes = [{"records": dict(change).get("count"), **change} for change in changes]
    if terms is not None:
        terms = {**terms, "targets": {subject: terms["targets"]}}
    return {**stored, "subjects": [subject], "changes": changes, "temporary": terms}
