"""The journal as a list, and a temporary change as it runs and ends."""

from collections.abc import Sequence

from kafkatui.changes.entry import SUBJECT_KEYS, Ending, EntryState, JournalEntry, to_json
from kafkatui.changes.guard import ended_as_asked
from kafkatui.changes.journal import Pending
from kafkatui.model import units
from kafkatui.present.table import Cell, Column, Json, Table, Tone

_TONES = {
    EntryState.APPLIED: Tone.PLAIN,
    EntryState.RESTORED: Tone.DIM,
    EntryState.FAILED: Tone.DIM,
}


def history_table(entries: Sequence[JournalEntry]) -> Table[JournalEntry]:
    def state(entry: JournalEntry) -> Cell:
        if entry.pending:
            return Cell("! to restore", Tone.WARN)
        return Cell(entry.state, _TONES.get(entry.state, Tone.WARN))

    columns: list[Column[JournalEntry]] = [
        Column("Id", lambda entry: Cell(entry.id, Tone.DIM), rank=3),
        Column("When", lambda entry: units.instant(entry.at_ms, None), lambda e: e.at_ms, rank=1),
        Column("Who", lambda entry: Cell(entry.who, Tone.DIM), rank=2, elastic=True),
        Column("State", state),
        Column("Change", lambda entry: entry.summary, elastic=True),
    ]
    empty = Cell("No change has been made to this cluster from here.", Tone.DIM)
    return Table(columns, entries, lambda entry: entry.id, empty)


def history_row(entry: JournalEntry) -> Json:
    """A row of `changes` names its group or topic only where `subject` lists several."""
    changes = to_json(entry)["changes"]
    if len(entry.subjects) == 1 and entry.kind in SUBJECT_KEYS:
        for change in changes:
            del change[SUBJECT_KEYS[entry.kind]]
    return {
        "id": entry.id,
        "at_ms": entry.at_ms,
        "who": entry.who,
        "kind": entry.kind,
        "subject": ", ".join(entry.subjects),
        "summary": entry.summary,
        "state": entry.state,
        "pending": entry.pending,
        "undoes": entry.undoes,
        "note": entry.note,
        "cluster_id": entry.cluster_id,
        "changes": changes,
    }


def progress(entry: JournalEntry, now_ms: int) -> str:
    terms = entry.temporary
    assert terms
    if terms.ended_by and entry.state is EntryState.UNKNOWN:
        return f"It is put back as soon as it shows. {entry.note}".strip()
    if terms.ended_by:
        return f"Restoring… {entry.note}".strip()
    left = units.countdown((terms.deadline_ms or now_ms) - now_ms)
    if not terms.until_deleted:
        return f"Restores in {left}."
    done = f"{terms.reached} of {units.count(terms.target_count, 'partition')}"
    return f"Waiting for the broker's check: {done} done. Restores in {left} at the latest."


def pending_note(pending: Pending, now_ms: int) -> Cell:
    entry = pending.entry
    if not pending.abandoned:
        return Cell(f"Temporary: {entry.summary}. {progress(entry, now_ms)}", Tone.WARN)
    if pending.old_in_place:
        words = f"Not closed: {entry.summary}. The old settings are in place now"
        if entry.may_yet_land(now_ms):
            return Cell(f"{words}, but the write was not confirmed, and may yet land.", Tone.WARN)
        return Cell(f"{words}, but its guardian did not record that.", Tone.WARN)
    cause = entry.note or "Its guardian did not finish."
    return Cell(f"NOT restored: {entry.summary}. {cause}", Tone.BAD)


def ending_notes(entry: JournalEntry, *, recorded: bool) -> list[Cell]:
    """Once the guardian has ended."""
    if recorded or entry.state is not EntryState.RESTORED:
        return [_ending(entry)]
    words = (
        "That could not be written to the journal, which still lists the change as pending. "
        f"Once it can be written, `kafkatui undo {entry.id} --execute` closes it."
    )
    return [_ending(entry), Cell(words, Tone.WARN)]


def _ending(entry: JournalEntry) -> Cell:
    terms = entry.temporary
    assert terms
    if entry.state is not EntryState.RESTORED:
        cause = entry.note or "Its guardian process was killed."
        way_back = f"`kafkatui undo {entry.id}` previews the way back."
        return Cell(f"NOT restored. {cause} {way_back}", Tone.BAD)
    if not ended_as_asked(entry):
        cause = "timed out" if terms.ended_by is Ending.DEADLINE else "was cut short"
        return Cell(f"The wait {cause} before the deletion was seen. {entry.note}", Tone.WARN)
    if terms.until_deleted:
        return Cell(f"The deletion was seen. {entry.note}", Tone.GOOD)
    return Cell(entry.note, Tone.GOOD)
