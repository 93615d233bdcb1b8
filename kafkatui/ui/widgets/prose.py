"""Notes, wrapped to the width."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from rich.cells import chop_cells
from textual.geometry import Size

from kafkatui.present.gate import visible
from kafkatui.present.table import MARKS, Cell, marked
from kafkatui.present.width import width_of
from kafkatui.ui.widgets.lines import Line, fitted
from kafkatui.ui.widgets.panel import Panel, more

Drawing = Callable[[int], Sequence[Sequence[Cell]]]
"""Lines that lay themselves out for a width."""
Block = Cell | Drawing


@lru_cache(maxsize=512)
def wrapped(note: Cell, width: int) -> tuple[Cell, ...]:
    """Later lines start under the first word, after any indent or sign."""
    text = visible(marked(note) if note.text else "")
    if width_of(text) <= width or width < 8:
        return (Cell(text, note.tone),)
    lead = len(text) - len(text.lstrip(" "))
    if note.tone in MARKS or text.startswith(("$ ", "- ")):
        lead += 2
    lead = min(lead, width // 2)
    lines, used = [text[:lead]], lead
    for word in text[lead:].split(" "):
        for piece in chop_cells(word, width - lead) or [""]:
            size = width_of(piece)
            if used > lead and used + 1 + size > width:
                lines.append(" " * lead)
                used = lead
            if used > lead:
                lines[-1] += " "
                used += 1
            lines[-1] += piece
            used += size
    return tuple(Cell(line, note.tone) for line in lines)


def laid_out(blocks: Iterable[Block], width: int) -> list[Sequence[Cell]]:
    lines: list[Sequence[Cell]] = []
    for block in blocks:
        if isinstance(block, Cell):
            lines += [[each] for each in wrapped(block, width)]
        else:
            lines += block(width)
    return lines


class Prose(Panel):
    blocks: Sequence[Block] = ()
    _layout: tuple[int, list[Sequence[Cell]]] = (-1, [])

    def show(self, blocks: Sequence[Block]) -> None:
        if blocks != self.blocks:
            before = self.length
            self.blocks = blocks
            self._layout = (-1, [])
            self.redraw()
            if self.length != before or not before:
                self.refresh(layout=True)

    def _lines(self, width: int) -> list[Sequence[Cell]]:
        if self._layout[0] != width:
            self._layout = width, laid_out(self.blocks, width)
        return self._layout[1]

    def body(self, width: int, height: int) -> list[Line]:
        lines = self._lines(width)
        self.length, self.room = len(lines), height
        self.top = max(0, min(self.top, self.length - height))
        shown = lines[self.top : self.top + height]
        if not self.framed and (hidden := self.length - self.top - height) > 0 and shown:
            shown[-1] = [more(hidden + 1)]
        return [fitted(line, width) for line in shown]

    def footing(self) -> str:
        hidden = self.length - self.top - self.room
        return more(hidden).text if hidden > 0 else ""

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        if self.framed:
            return len(self._lines(width - 4)) + 2
        return len(self._lines(width))


class Notes(Prose, can_focus=False):
    """Without a frame, and skipped by Tab."""

    def __init__(self, *, id: str | None = None, classes: str = "") -> None:
        super().__init__(framed=False, id=id, classes=classes)
