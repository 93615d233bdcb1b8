"""Sparklines, bar charts and a time axis. Height carries the value, so they need no colour."""

import math
from collections.abc import Callable, Sequence

from kafkatui.model import units
from kafkatui.model.history import Curves, Window
from kafkatui.present.table import NOTHING, Cell, Tone

BARS = " ▁▂▃▄▅▆▇█"
"""By eighths. A known zero has the lowest bar, and only what is unknown has none."""
STEPS = len(BARS) - 1
LONE_ROW_STEPS = 6
"""A chart of one row leaves a gap, so that it does not run into the one above."""
LABEL_WIDTH, FIGURE_WIDTH = 7, 16
LABEL_SPACING = 22

Drawn = list[list[Cell]]


def bars(values: Sequence[float | None], height: int = 1, top: float | None = None) -> list[str]:
    """Top row first. The scale runs from 0 to `top`, or else to the largest value."""
    top = top or max((value for value in values if value), default=1)
    highest = LONE_ROW_STEPS if height == 1 else height * STEPS

    def level(value: float | None) -> int:
        return 0 if value is None else 1 + math.ceil(value / top * (highest - 1) - 1e-9)

    levels = [level(value) for value in values]
    return [
        "".join(BARS[min(STEPS, max(0, each - row * STEPS))] for each in levels)
        for row in reversed(range(height))
    ]


def sparkline(values: Sequence[float | None]) -> Cell:
    """What has not moved gets none, so that the eye goes to what has."""
    has_moved = len({value for value in values if value is not None}) > 1
    return Cell(bars(values)[0], Tone.ACCENT) if has_moved else NOTHING


def share_bar(share: float, width: int) -> str:
    """Half high, so that bars under each other stay apart. Any share at all shows."""
    filled = min(width, math.ceil(share * width - 1e-9))
    return "▄" * filled + "▁" * (width - filled)


def time_axis(window: Window, width: int) -> str:
    """Each label starts at its own moment. The window ends now."""
    line, length_ms = "", window.to_ms - window.from_ms
    for column in range(0, width - LABEL_SPACING * 3 // 4, LABEL_SPACING):
        moment_ms = window.from_ms + length_ms * column // width
        line = line.ljust(column) + units.recent(moment_ms, window.to_ms)
    return line.ljust(width - 3) + "now"


def chart_width(width: int) -> int:
    return max(8, width - LABEL_WIDTH - FIGURE_WIDTH)


def group_charts(curves: Curves, window: Window, lag_height: int) -> Drawn:
    """Reads and writes share a scale, so that they can be compared."""
    fastest = max((value for value in (*curves.reads, *curves.writes) if value), default=None)
    return [
        *_chart("lag", curves.lag, lambda lag: units.number(round(lag)), lag_height, None),
        *_chart("reads", curves.reads, units.rate, 1, fastest),
        *_chart("writes", curves.writes, units.rate, 1, fastest),
        [Cell(" " * LABEL_WIDTH + time_axis(window, window.buckets), Tone.DIM)],
    ]


def _chart(
    label: str,
    values: Sequence[float | None],
    words: Callable[[float], str],
    height: int,
    top: float | None,
) -> Drawn:
    known = [value for value in values if value is not None]
    peak = f" max {words(max(known))}" if known else " not known yet"
    tone = Tone.ACCENT if label == "lag" else Tone.GOOD if label == "reads" else Tone.PLAIN
    first, *rest = bars(values, height, top)
    return [
        [Cell(label.ljust(LABEL_WIDTH), Tone.DIM), Cell(first, tone), Cell(peak, Tone.DIM)],
        *([Cell(" " * LABEL_WIDTH), Cell(row, tone)] for row in rest),
    ]
