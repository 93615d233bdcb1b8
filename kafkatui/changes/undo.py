"""The way back from a journal entry."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from kafkatui.changes.config import plan_config
from kafkatui.changes.entry import (
    Change,
    ChangeKind,
    CommitChange,
    EntryState,
    JournalEntry,
    SettingChange,
)
from kafkatui.changes.groups import plan_reset, plan_resets
from kafkatui.changes.journal import Journal, second_of
from kafkatui.changes.pending import unsettled
from kafkatui.changes.plans.config import ConfigRequest, ConfigStep, RestoresSettings, TopicGoneStep
from kafkatui.changes.plans.groups import ResetRequest, ResetStep, Restore
from kafkatui.changes.plans.overrides import same
from kafkatui.changes.plans.plan import Plan, Step
from kafkatui.cluster import metadata
from kafkatui.model import units
from kafkatui.model.groups import Commit, same_commit
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.topology import TopicPartition
from kafkatui.session.session import Session

SHORT_ID = 6
_RESULT_RECORDED = (EntryState.APPLIED, EntryState.PARTIAL, EntryState.UNKNOWN)
_FINAL = {
    ChangeKind.TRIM: (
        "Trimmed records cannot come back. If they were exported, `produce` loads the file."
    ),
    ChangeKind.DELETE_TOPIC: (
        "A deleted topic's records cannot come back. Its settings are in the journal."
    ),
    ChangeKind.PRODUCE: "Written records cannot be taken back.",
    ChangeKind.CREATE_TOPIC: "To take it back, delete the topic.",
}


def find_entry(session: Session, entry_id: str | None) -> JournalEntry:
    """By its id or the end of it. None is the last change that wrote anything."""
    entries, unreadable = Journal(session.settings).history(session.cluster_id())
    if entry_id is None:
        found = next((each for each in entries if each.state is not EntryState.FAILED), None)
        newest_unreadable = max(unreadable, default=None)
        # It may be the last change, and undoing the one before it would be a surprise.
        if newest_unreadable and (not found or second_of(newest_unreadable) >= second_of(found.id)):
            words = f"The newest journal entry, {newest_unreadable}, cannot be read."
            raise Failure(Code.JOURNAL, f"{words} Name the change to undo: see `kafkatui history`.")
        if found:
            found = _half_undone_by(found, entries) or found
    else:
        found = next((e for e in entries if entry_id in (e.id, e.id[-SHORT_ID:])), None)
    if found is None:
        what = f"change '{entry_id}'" if entry_id else "change"
        message = f"The journal has no {what} for this cluster. See `kafkatui history`."
        raise Failure(Code.REFUSED, message)
    return found


def _half_undone_by(last: JournalEntry, entries: Sequence[JournalEntry]) -> JournalEntry | None:
    """If the last change was an undo that left its entry open, the next undo goes on with that."""
    for entry in entries:
        if entry.id == last.undoes and entry.state is not EntryState.RESTORED:
            return entry
    return None


def still_to_undo(entry: JournalEntry, entries: Sequence[JournalEntry]) -> JournalEntry:
    """Without the groups or topics that an earlier undo has put back. They may have moved on."""
    rows = [
        change
        for each in entries
        if each.undoes == entry.id and each.state in _RESULT_RECORDED
        for change in each.changes
    ]
    failed = {_subject_of(change) for change in rows if change.error}
    done = {_subject_of(change) for change in rows} - failed
    done -= {_subject_of(change) for change in _in_doubt(entry)}  # They may have landed since.
    if done.issuperset(entry.subjects):
        return entry
    changes = tuple(change for change in entry.changes if _subject_of(change) not in done)
    return replace(entry, changes=changes)


def _in_doubt(entry: JournalEntry) -> list[Change]:
    if entry.state is EntryState.INTENDED:
        return list(entry.changes)
    if entry.state is not EntryState.UNKNOWN:
        return []
    if entry.temporary:
        return list(entry.changes)
    return [change for change in entry.changes if change.in_doubt]


def _has_landed(change: Change, steps: Mapping[str, Step]) -> bool:
    """Whether the look that planned the undo saw it. A write is sent once, so it lands once."""
    step = steps.get(_subject_of(change))
    if isinstance(change, CommitChange) and isinstance(step, ResetStep):
        share = step.standing.shares.get(change.tp)
        if share and share.position != share.start:
            return False  # The write would have cleared what the group has finished.
        return same_commit(step.standing.commits.get(change.tp), change.new_commit)
    if isinstance(change, SettingChange) and isinstance(step, ConfigStep):
        return same({change.name: change.new}, step.old)
    return False


def _subject_of(change: Change) -> str:
    assert isinstance(change, CommitChange | SettingChange)
    return change.group if isinstance(change, CommitChange) else change.topic


def plan_undo(session: Session, entry: JournalEntry, settle_ms: int = 0) -> Plan:
    """One plan for all the groups or topics of the entry."""
    journal = Journal(session.settings)
    _refuse_without_way_back(journal, entry)
    gone = sorted(metadata.deleted(session.brokers, entry.topic_ids))
    if len(gone) == len(entry.topic_ids):
        if entry.pending:
            closing = [TopicGoneStep(name, entry.topic_ids[name]) for name in gone]
            return _undoing(session, entry, closing, {})
        cause = f"{units.names(gone)} was deleted since" if gone else "it held no commits"
        raise Failure(Code.REFUSED, f"Nothing of {entry.id} can come back: {cause}.")
    entry = still_to_undo(entry, journal.history(entry.cluster_id).entries)
    steps: Sequence[Step]
    left_out: dict[str, Problem] = {}
    if entry.kind is ChangeKind.CONFIG:
        steps = [plan_config(session, request) for request in settings_to_restore(entry, gone)]
    else:
        steps, left_out = _plan_restores(session, commits_to_restore(entry, gone), settle_ms)
    if not steps:
        raise Failure(Code.REFUSED, f"Nothing that {entry.id} wrote can come back.")
    return _undoing(session, entry, steps, left_out)


def _undoing(
    session: Session, entry: JournalEntry, steps: Sequence[Step], left_out: Mapping[str, Problem]
) -> Plan:
    for step in steps:
        for name, topic_id in step.topic_ids.items():
            if entry.topic_ids.get(name, topic_id) != topic_id:
                raise Failure(
                    Code.CHANGED, f"'{name}' was deleted and made again since {entry.id}."
                )
    by_subject, others = {step.subject: step for step in steps}, unsettled(session, steps)
    if all(_has_landed(change, by_subject) for change in _in_doubt(entry)):
        others = [each for each in others if each.id != entry.id]
    return Plan(tuple(steps), session.now(), session.settings.read_only, entry.id, left_out, others)


def _plan_restores(
    session: Session, requests: Sequence[ResetRequest], settle_ms: int
) -> tuple[list[ResetStep], dict[str, Problem]]:
    """A group that cannot be read now is left out, so that the others can still come back."""
    try:
        return plan_resets(session, requests, settle_ms), {}
    except Failure:
        if len(requests) == 1:
            raise
    left_out = {}
    for request in requests:
        try:
            plan_reset(session, request)
        except Failure as failure:
            left_out[request.group] = failure.problem
    others = [request for request in requests if request.group not in left_out]
    if not others:
        raise Failure.of(left_out[requests[0].group])
    return plan_resets(session, others, settle_ms), left_out


def _refuse_without_way_back(journal: Journal, entry: JournalEntry) -> None:
    if journal.owned(entry.id):
        message = f"{entry.id} is still running."
        if entry.temporary and entry.temporary.ended_by:
            message += " Its guardian puts the old settings back as soon as it can."
        elif entry.temporary:
            message += " Ending the kafkatui that made it restores it now."
        raise Failure(Code.REFUSED, message)
    if entry.state is EntryState.RESTORED:
        raise Failure(Code.REFUSED, f"{entry.id} ({entry.summary}) was already taken back.")
    if entry.state is EntryState.FAILED:
        raise Failure(Code.REFUSED, f"{entry.id} ({entry.summary}) wrote nothing.")
    if entry.undoes and _was_temporary(journal, entry.undoes):
        message = f"{entry.id} ended a temporary change, which undo would bring back permanently."
        raise Failure(Code.REFUSED, f"{message} To make it again, use set-config.")
    if entry.kind in _FINAL:
        raise Failure(Code.REFUSED, f"{entry.summary}: {_FINAL[entry.kind]}")


def _was_temporary(journal: Journal, entry_id: str) -> bool:
    try:
        return journal.entry(entry_id).temporary is not None
    except Failure:
        return False  # Old entries may be deleted at will.


def settings_to_restore(entry: JournalEntry, gone: Sequence[str]) -> list[ConfigRequest]:
    """What the broker refused was never written, and is not ours to put back."""
    requests = []
    for topic in entry.subjects:
        changes = [each for each in entry.setting_changes(topic) if each.may_have_landed]
        if changes and topic not in gone:
            old = {change.name: change.old for change in changes}
            requests.append(ConfigRequest(topic, old, purpose=RestoresSettings(changes, gone)))
    return requests


def commits_to_restore(entry: JournalEntry, gone: Sequence[str]) -> list[ResetRequest]:
    by_group: dict[str, dict[TopicPartition, Commit | None]] = {}
    types = {change.group: change.group_type for change in entry.commit_changes}
    for change in entry.commit_changes:
        if change.may_have_landed and change.topic not in gone:
            by_group.setdefault(change.group, {})[change.tp] = change.old_commit
    return [
        ResetRequest(group, Restore(own, entry.id, gone, types[group]))
        for group, own in by_group.items()
    ]
