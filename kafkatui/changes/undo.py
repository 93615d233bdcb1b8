"""The journal as a list, and the way back from each entry."""

from collections.abc import Sequence
from dataclasses import replace

from kafkatui.changes.config import ConfigPlan, ConfigRequest
from kafkatui.changes.journal import Entry, EntryState, Journal
from kafkatui.changes.overrides import overrides_of, same
from kafkatui.changes.plan import Plan
from kafkatui.changes.reset import ResetPlan, ResetRequest
from kafkatui.changes.temporary import progress
from kafkatui.cluster import configs, metadata
from kafkatui.model import units
from kafkatui.model.groups import Commit
from kafkatui.model.problem import Code, Failure
from kafkatui.model.reset import Scenario, Target
from kafkatui.model.topology import TopicPartition
from kafkatui.present.table import Cell, Column, Json, Table, Tone
from kafkatui.watch.observer import Observer

_FINAL = {
    "trim": "Trimmed records cannot come back. If they were exported, `produce` loads the file.",
    "delete-topic": "A deleted topic's records cannot come back. Its settings are in the journal.",
    "produce": "Written records cannot be taken back.",
    "create-topic": "To take it back, delete the topic.",
}
_MAYBE_WRITTEN = (None, Code.UNCONFIRMED, Code.CHANGED)
_TONES = {
    EntryState.APPLIED: Tone.PLAIN,
    EntryState.RESTORED: Tone.DIM,
    EntryState.FAILED: Tone.DIM,
}


def history_table(entries: Sequence[Entry]) -> Table[Entry]:
    def state(entry: Entry) -> Cell:
        if entry.pending:
            return Cell("! to restore", Tone.WARN)
        return Cell(entry.state, _TONES.get(entry.state, Tone.WARN))

    columns: list[Column[Entry]] = [
        Column("Id", lambda entry: Cell(entry.id, Tone.DIM), rank=3),
        Column("When", lambda entry: units.instant(entry.at_ms, None), lambda e: e.at_ms, rank=1),
        Column("Who", lambda entry: Cell(entry.who, Tone.DIM), rank=2, elastic=True),
        Column("State", state),
        Column("Change", lambda entry: entry.summary, elastic=True),
    ]
    empty = Cell("No change has been made to this cluster from here.", Tone.DIM)
    return Table(columns, entries, lambda entry: entry.id, empty)


def history_row(entry: Entry) -> Json:
    names = (
        "id",
        "at_ms",
        "who",
        "kind",
        "subject",
        "summary",
        "state",
        "pending",
        "undoes",
        "note",
    )
    return {name: getattr(entry, name) for name in (*names, "cluster_id", "changes")}


def pending_note(journal: Journal, entry: Entry, now_ms: int) -> Cell:
    if journal.owned(entry.id):
        return Cell(f"Temporary: {entry.summary}. {progress(entry, now_ms)}", Tone.WARN)
    cause = entry.note or "Its guardian did not finish."
    return Cell(f"NOT restored: {entry.summary}. {cause}", Tone.BAD)


def restore_notes(observer: Observer, journal: Journal, entry: Entry) -> list[Cell]:
    """An abandoned temporary change, with a preview of its restore."""
    notes = [pending_note(journal, entry, observer.now())]
    try:
        # By an observer of its own, so that nothing it reads leaks into the command at hand.
        preview = plan_undo(Observer(observer.settings), entry.id).preview
    except Failure as failure:
        return [*notes, Cell(str(failure))]
    return [*notes, *preview.notes, Cell(f"To restore it: kafkatui undo {entry.id} --execute")]


def plan_undo(observer: Observer, entry_id: str | None = None, settle_ms: int = 0) -> Plan:
    journal = Journal(observer.settings)
    entry = find_entry(observer, entry_id)
    if journal.owned(entry.id):
        words = f"{entry.id} is still in hand. {progress(entry, observer.now())}"
        raise Failure(Code.REFUSED, f"{words} Ending the kafkatui that made it restores it now.")
    if entry.state in (EntryState.RESTORED, EntryState.FAILED):
        what = "was already taken back" if entry.state is EntryState.RESTORED else "wrote nothing"
        raise Failure(Code.REFUSED, f"{entry.id} ({entry.summary}) {what}.")
    if entry.kind not in ("config", "reset", "delete-group"):
        raise Failure(Code.REFUSED, f"{entry.summary}: {_FINAL.get(entry.kind, 'it has no undo.')}")
    topics = metadata.topology(observer.brokers, entry.topic_ids).topics
    kept = {name for name, topic in topics.items() if topic.id == entry.topic_ids[name]}
    gone = sorted(entry.topic_ids.keys() - kept)
    if not kept:
        if entry.pending and not observer.settings.read_only:
            journal.write(replace(entry, state=EntryState.RESTORED, note="The topic was deleted."))
        cause = f"{units.names(gone)} was deleted since" if gone else "it held no commits"
        raise Failure(Code.REFUSED, f"Nothing of {entry.id} can come back: {cause}.")
    try:
        if entry.kind == "config":
            return _undo_config(observer, entry)
        return _undo_commits(observer, entry, gone, settle_ms)
    except (KeyError, TypeError, AttributeError):
        raise Failure(Code.JOURNAL, f"The journal entry {entry.id} is damaged.") from None


def find_entry(observer: Observer, entry_id: str | None) -> Entry:
    """None is the last change that wrote anything."""
    journal = Journal(observer.settings)
    entries = journal.entries(metadata.cluster_id(observer.brokers))
    if entry_id is None:
        entries = [entry for entry in entries if entry.state is not EntryState.FAILED][:1]
        if journal.newest_unreadable[:15] >= (entries[0].id[:15] if entries else "0"):
            # It may be the last change, and undoing the one before it would be a surprise.
            words = f"The newest journal entry, {journal.newest_unreadable}, cannot be read."
            raise Failure(Code.JOURNAL, f"{words} Name the change to undo: see `kafkatui history`.")
    else:
        entries = [entry for entry in entries if entry_id in (entry.id, entry.id[-6:])]
    if not entries:
        what = f"change '{entry_id}'" if entry_id else "change"
        raise Failure(
            Code.REFUSED, f"The journal has no {what} for this cluster. See `kafkatui history`."
        )
    return entries[0]


def _undo_config(observer: Observer, entry: Entry) -> Plan:
    old = {change["name"]: change["old"] for change in entry.changes}
    new = {change["name"]: change["new"] for change in entry.changes}
    now = overrides_of(configs.topic_config(observer.brokers, entry.subject), old)
    notes = [
        Cell("Only the settings come back: whatever was deleted meanwhile does not.", Tone.DIM)
    ]
    if not same(new, now) and not same(old, now):
        notes.append(
            Cell("These settings were changed again since; this overwrites that.", Tone.WARN)
        )
    return ConfigPlan(observer, ConfigRequest(entry.subject, old, None, tuple(notes), entry))


def _undo_commits(observer: Observer, entry: Entry, gone: Sequence[str], settle_ms: int) -> Plan:
    restore = {
        TopicPartition(each["topic"], each["partition"]): each["old"] and Commit(**each["old"])
        for each in entry.changes
        # What the broker refused was never written, and is not ours to put back.
        if each["topic"] not in gone and each.get("error") in _MAYBE_WRITTEN
    }
    if not restore:
        raise Failure(Code.REFUSED, f"Nothing that {entry.id} wrote can come back.")
    caveat = (
        "Only the commits come back: what consumers did meanwhile, and deleted records, do not."
    )
    if gone:
        caveat += f" Nor do those on {units.names(gone)}, deleted since."
    target = Target(Scenario.CURRENT)
    request = ResetRequest(
        entry.subject, target, (), settle_ms, caveat, restore=restore, undoes=entry
    )
    return ResetPlan(observer, request)
