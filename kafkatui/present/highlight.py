"""Stretches of a key or value as cells, with a search's matches marked."""

from bisect import bisect_right
from collections.abc import Callable

from kafkatui.present.readable import Hit, Part
from kafkatui.present.table import Cell, Tone

Row = list[Cell]
_DOTS = {code: "." for code in range(256) if not 32 <= code < 127}


def dotted(binary: str) -> str:
    return binary.translate(_DOTS)


def hexadecimal(binary: str) -> str:
    return binary.encode("latin-1").hex()


class Highlighter:
    def __init__(self, part: Part, current: Hit | None) -> None:
        self.text, self._spans = part.text, part.spans
        self.current = current.span if current and current.part is part else None
        self._ends = [end for _, end in part.spans]

    def cells(
        self, start: int, end: int, tone: Tone = Tone.PLAIN, spell: Callable[[str], str] = str
    ) -> Row:
        """The text from `start` to `end`, in `tone` where it is no match."""
        cells = []
        for index in range(bisect_right(self._ends, start), len(self._spans)):
            span = self._spans[index]
            first, last = max(span[0], start), min(span[1], end)
            if first >= end:
                break
            if first > start:
                cells.append(Cell(spell(self.text[start:first]), tone))
            mark = Tone.CURRENT_MATCH if span == self.current else Tone.MATCH
            cells.append(Cell(spell(self.text[first:last]), mark))
            start = last
        if start < end:
            cells.append(Cell(spell(self.text[start:end]), tone))
        return cells
