"""The compaction view: what becomes of each record, and why the cleaner waits."""

from kafkatui.model import units
from kafkatui.present.records import brief
from kafkatui.present.table import Cell, Column, Table, Tone
from kafkatui.records.compaction import Analysis, CleanerState, Cleaning, JudgedOffset, Survival

_ROLLS = "That segment rolls on the first write after segment.ms or segment.bytes is reached."


def _survival(entry: JudgedOffset) -> Cell:
    return {
        Survival.LATEST: Cell("latest for its key", Tone.GOOD),
        Survival.SUPERSEDED: Cell(f"superseded by {entry.other or 0:,}", Tone.WARN),
        Survival.TOMBSTONE: Cell("tombstone", Tone.ACCENT),
        Survival.KEYLESS: Cell("no key: compaction would drop it", Tone.BAD),
        Survival.GAP: Cell("gap: compacted away, or no data", Tone.DIM),
    }[entry.survival]


def _offsets(entry: JudgedOffset) -> str:
    if entry.survival is Survival.GAP:
        return units.offsets(entry.offset, entry.other or 0)
    return units.number(entry.offset)


_COLUMNS: list[Column[JudgedOffset]] = [
    Column("Offset", _offsets, lambda entry: entry.offset, right=True),
    Column("Standing", _survival),
    Column("Key", lambda entry: brief(entry.record.key) if entry.record else "", elastic=True),
    Column("Value", lambda entry: brief(entry.record.value) if entry.record else "", elastic=True),
]


def compaction_table(found: Analysis) -> Table[JudgedOffset]:
    empty = Cell("No record is stored here.", Tone.DIM)
    return Table(_COLUMNS, found.entries, lambda entry: entry.offset, empty)


def compaction_notes(found: Analysis) -> list[Cell]:
    totals = found.totals
    counts = (
        f"{totals[Survival.LATEST]:,} latest, {totals[Survival.SUPERSEDED]:,} superseded, "
        f"{units.count(totals[Survival.TOMBSTONE], 'tombstone')}, "
        f"{totals[Survival.KEYLESS]:,} without a key, "
        f"{units.count(totals[Survival.GAP], 'offset')} in gaps."
    )
    if found.cut_short:
        counts += " Only the first are listed."
    cleaner = cleaner_sentence(found.cleaning)
    if found.later_unread:
        cleaner += " Later segments were too large to compare with, and may supersede more."
    return [Cell(counts, Tone.STRONG), Cell(cleaner)]


def cleaner_sentence(cleaning: Cleaning) -> str:
    match cleaning.state:
        case CleanerState.NOT_COMPACTED:
            return "The cleaner leaves this topic alone: cleanup.policy does not include compact."
        case CleanerState.ALL_ACTIVE:
            words = "Every record is in the active segment, and the cleaner skips that one."
            return f"{words} {_ROLLS}"
        case CleanerState.REST_ACTIVE:
            return (
                f"The cleaner has done all below offset {cleaning.cleaned_below:,}. The rest is "
                f"in the active segment, and the cleaner skips that one. {_ROLLS}"
            )
        case CleanerState.TOO_YOUNG:
            return (
                "The cleaner waits until the oldest uncleaned segment is older than "
                f"min.compaction.lag.ms ({units.duration(cleaning.least_age_ms)})."
            )
        case CleanerState.TOO_CLEAN:
            return (
                f"The cleaner waits because {cleaning.dirty_ratio:.0%} of the cleanable bytes are "
                f"uncleaned, and min.cleanable.dirty.ratio asks for more than "
                f"{cleaning.needed_ratio:.0%}."
            )
        case CleanerState.DUE:
            return (
                f"The log is due for cleaning ({cleaning.dirty_ratio:.0%} uncleaned). The cleaner "
                "takes the dirtiest log first; if this lasts, an open transaction or a stopped "
                "cleaner may be in the way."
            )
