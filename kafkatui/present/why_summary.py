"""`why` for a topic with too many partitions to explain one by one."""

from collections.abc import Sequence

from kafkatui.model import units
from kafkatui.model.appraise import UNSEEN
from kafkatui.model.explanation import PartitionCase
from kafkatui.model.outlook import Status
from kafkatui.present import fates
from kafkatui.present.table import Cell, Tone

MOST_IN_FULL = 8
_TROUBLE = {Status.LOST: "have lost records", Status.AT_RISK: "are at risk"}


def most_pressing(cases: Sequence[PartitionCase]) -> PartitionCase:
    """That of the worst-off group, or else that with the oldest record."""

    def urgency(case: PartitionCase) -> tuple[float, int]:
        rank = max((r.urgency[0] for r in case.view.readings.values() if r.in_trouble), default=0)
        return rank, -(case.oldest_ms or case.now_ms)

    return max(cases, key=urgency)


def topic_summary(cases: Sequence[PartitionCase]) -> list[Cell]:
    views, now_ms = [case.view for case in cases], cases[0].broker_now
    offsets = units.count(sum(view.span or 0 for view in views), "offset")
    notes = [Cell(f"{units.count(len(views), 'partition')} hold {offsets}.", Tone.STRONG)]
    dated = [(f.from_ms, v.tp, f) for v in views if (f := v.next_fate) and f.from_ms is not None]
    if dated:
        _, tp, fate = min(dated, key=lambda each: each[:2])
        notes.append(
            Cell(f"The first segment that is known to go is of {tp}, {fates.when(fate, now_ms)}.")
        )
    readings = (reading for view in views for reading in view.readings.values())
    statuses = {
        (r.outlook.status, r.group) for r in readings if r.outlook is not UNSEEN or r.problem
    }
    for status, words in _TROUBLE.items():
        if groups := sorted(group for own, group in statuses if own is status):
            notes.append(Cell(f"These groups {words}: {units.names(groups)}.", Tone.BAD))
    if unknown := sorted(group for own, group in statuses if own is Status.UNKNOWN):
        notes.append(Cell(f"Not known to be safe: {units.names(unknown)}.", Tone.WARN))
    if unseen := [str(view.tp) for view in views if view.problem]:
        notes.append(Cell(f"These cannot be read: {units.names(unseen)}.", Tone.WARN))
    return notes
