"""The compaction view: what becomes of each record, and why the cleaner waits."""

from kafkatui.model import units
from kafkatui.present.cleaning import cleaner_sentence
from kafkatui.present.records import brief
from kafkatui.present.table import Cell, Column, Table, Tone
from kafkatui.records.compaction import Analysis, JudgedOffset, Survival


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
    Column(
        "Key",
        lambda entry: brief(entry.record.key) if entry.record else "",
        elastic=True,
        prose=True,
    ),
    Column(
        "Value",
        lambda entry: brief(entry.record.value) if entry.record else "",
        elastic=True,
        prose=True,
    ),
]


def compaction_table(found: Analysis) -> Table[JudgedOffset]:
    empty = Cell("No record is stored here.", Tone.DIM)
    return Table(_COLUMNS, found.entries, lambda entry: entry.offset, empty)


def compaction_notes(found: Analysis) -> list[Cell]:
    totals = found.totals
    if not any(totals.values()):
        return []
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
