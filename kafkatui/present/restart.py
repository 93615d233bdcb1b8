"""What a group would get on a restart. Its consumers' own setting cannot be seen."""

from collections.abc import Sequence

from kafkatui.model import units
from kafkatui.model.restart import starts
from kafkatui.model.snapshot import Reading
from kafkatui.present.table import UNKNOWN, Cell, Column, Json, Table, Tone


def restart_table(readings: Sequence[Reading]) -> Table[Reading]:
    def commit(reading: Reading) -> Cell | str:
        return Cell("none", Tone.DIM) if reading.committed is None else f"{reading.committed:,}"

    def under(index: int, title: str) -> Column[Reading]:
        return Column(title, lambda reading: _outcome(reading, index))

    columns: list[Column[Reading]] = [
        Column("Partition", lambda each: str(each.tp), lambda each: each.tp, elastic=True),
        Column("Commit", commit, lambda each: each.committed, right=True, rank=1),
        *(under(*each) for each in enumerate(("earliest", "latest (default)", "none"))),
    ]
    rows = sorted(readings, key=lambda each: (not _depends(each), each.tp))
    return Table(columns, rows, lambda each: each.tp, Cell("It has no commits.", Tone.DIM))


def _depends(reading: Reading) -> bool:
    found = starts(reading)
    return found is not None and found.none is None


def _outcome(reading: Reading, index: int) -> Cell:
    found, at = starts(reading), reading.range
    if found is None or at is None:
        return UNKNOWN
    if (start := found[index]) is None:
        return Cell("✗ error", Tone.BAD)
    if found.none is None and start > at.earliest:
        return Cell(f"✗ skips {at.span:,}", Tone.BAD)
    return Cell(f"{at.latest - start:,} from {start:,}")


def restart_notes(readings: Sequence[Reading]) -> list[Cell]:
    if any(each.share for each in readings):
        return [Cell("A share group goes on by itself. auto.offset.reset does not apply to it.")]
    known = [each for each in readings if starts(each)]
    notes = []
    if depending := [each for each in known if _depends(each)]:
        stored = units.count(sum(each.range.span for each in depending if each.range), "offset")
        words = (
            f"{units.count(len(depending), 'partition has', 'partitions have')} no valid commit. "
            f"With earliest the group reads {stored} there. With latest it skips them. "
            "With none it stops with an error."
        )
        notes.append(Cell(words, Tone.WARN))
    elif known:
        words = "The group resumes at its commits, so auto.offset.reset makes no difference."
        notes.append(Cell(words, Tone.GOOD if len(known) == len(readings) else Tone.PLAIN))
    if unseen := len(readings) - len(known):
        notes.append(Cell(f"{units.count(unseen, 'partition')} cannot be read.", Tone.WARN))
    return notes


def restart_keys(reading: Reading | None) -> Json:
    found = starts(reading) if reading else None
    return {"on_restart": found._asdict() if found else None}
