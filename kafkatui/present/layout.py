"""Fits a table's columns into a width."""

from collections.abc import Sequence
from typing import Any

from kafkatui.present.table import Column

GAP = 2
COMFORTABLE = 22
"""An elastic column is cut to this width before any column is dropped."""
NARROWEST = 6
"""If the remaining columns still do not fit, it is cut as far as this width."""


def fit(columns: Sequence[Column[Any]], wanted: Sequence[int], room: int) -> dict[int, int]:
    """The width of each column that is shown, by its index."""

    def least(index: int) -> int:
        return min(wanted[index], COMFORTABLE) if columns[index].elastic else wanted[index]

    shown: list[int] = []
    for index in sorted(range(len(columns)), key=lambda index: columns[index].rank):
        needs = wanted.__getitem__ if columns[index].spare else least
        if not columns[index].rank or sum(map(needs, [*shown, index])) + GAP * len(shown) <= room:
            shown.append(index)
    widths = {index: wanted[index] for index in sorted(shown)}
    if sum(map(least, shown)) + GAP * (len(shown) - 1) > room:
        widths |= {index: 1 for index in shown if columns[index].signed}
    elastic = [index for index in shown if columns[index].elastic]
    excess = sum(widths.values()) + GAP * (len(shown) - 1) - room
    while excess > 0 and elastic:
        widest = max(elastic, key=widths.__getitem__)
        if widths[widest] <= NARROWEST:
            break
        step = max(1, min(excess, widths[widest] - room))
        widths[widest] -= step
        excess -= step
    return widths
