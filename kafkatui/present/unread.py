"""What a page or a search of records could not read."""

from collections.abc import Iterator, Mapping, Sequence

from kafkatui.model import units
from kafkatui.model.points import AtCommit, AtOffset, Point
from kafkatui.model.problem import Problem
from kafkatui.model.snapshot import PartitionView
from kafkatui.model.topology import Partition
from kafkatui.present.table import Cell, Tone

MOST_NOTES = 3


def gap_notes(offline: Mapping[Partition, Problem], gaps: Sequence[Problem]) -> list[Cell]:
    notes = [
        Cell(f"{each.tp} is left out. {why.message}", Tone.WARN) for each, why in offline.items()
    ]
    notes += [Cell(gap.message, Tone.WARN) for gap in gaps]
    if more := len(notes[MOST_NOTES:]):
        notes[MOST_NOTES:] = [Cell(f"And {units.count(more, 'more gap')}.", Tone.WARN)]
    return notes


def deleted_starts(views: Sequence[PartitionView], origin: Point) -> list[Cell]:
    """Where the user asked to start at an offset or a commit that is gone."""
    return list(_deleted_starts(views, origin))[:MOST_NOTES]


def _deleted_starts(views: Sequence[PartitionView], origin: Point) -> Iterator[Cell]:
    for view in views:
        asked, earliest = origin.offset if isinstance(origin, AtOffset) else None, view.earliest
        if isinstance(origin, AtCommit) and origin.group in view.readings:
            asked = view.readings[origin.group].committed
        if asked is not None and earliest is not None and asked < earliest:
            yield Cell(
                f"{view.tp}: {asked:,} was deleted; {earliest:,} is the earliest.", Tone.WARN
            )
