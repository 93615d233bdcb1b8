"""How a group is doing as a whole, in one line, and what it has lost."""

from kafkatui.model import units
from kafkatui.model.health import Freshness
from kafkatui.model.outlook import Trend
from kafkatui.present.groups import GroupLine
from kafkatui.present.headroom import headroom_figure, pace_words
from kafkatui.present.losses import total_note, totals
from kafkatui.present.table import Cell, Tone

MOST_LOSSES = 2


def group_summary(line: GroupLine, freshness: Freshness) -> list[Cell]:
    now_ms = freshness.now_ms
    losses = [total_note(each, now_ms) for each in totals(line.losses)[:MOST_LOSSES]]
    if not line.readings:
        return losses
    if age_ms := freshness.age_if_old(min(each.at_ms for each in line.readings)):
        return [Cell(f"Last read {units.age(age_ms)} ago.", Tone.WARN), *losses]
    lag = line.sums.lag if line.sums else None
    parts = [
        _trend(line, now_ms),
        "lag ?" if lag is None else f"lag {'≥' if line.any_problem else ''}{lag:,}",
        *pace_words(line.readings),
        f"headroom {headroom_figure(line.headroom, now_ms)}",
    ]
    return [Cell(" · ".join(parts), Tone.STRONG), *losses]


def _trend(line: GroupLine, now_ms: int) -> str:
    if line.trend is None:
        return "Pace unknown"
    words = line.trend.replace("_", " ").capitalize()
    habits = [r.habit for r in line.readings if r.habit and r.outlook.trend is line.trend]
    if line.trend is Trend.STUCK and habits:
        return f"{words} for {units.period(max(each.waited_ms for each in habits))}"
    if line.trend is Trend.STOPPED and habits:
        return f"{words}, no progress since {units.recent(max(x.since_ms for x in habits), now_ms)}"
    return words
