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
    """Later lines hang under the first word, past any indent or sign."""
    text = visible(marked(note) if note.text else "")
    if width_of(text) <= width or width < 8:
        return (Cell(text, note.tone),)
    lead = len(text) - len(text.lstrip(" ")) + 2 * (note.tone in MARKS or text.startswith("$ "))
    lead = min(lead, width // 2)
    lines, used = [text[:lead]], lead
    for word in text[lead:].split(" "):
        for piece in chop_cells(word, width - lead) or [""]:
            size = width_of(piece)
            if used > lead and used + 1 + size > width:
                lines.append(" " * lead)
                used = lead
            lines[-1] += " " * (used > lead) + piece
            used += size + (used > lead)
    return tuple(Cell(line, note.tone) for line in lines)


def laid_out(blocks: Iterable[Block], width: int) -> list[Sequence[Cell]]:
    lines: list[Sequence[Cell]] = []
    for block in blocks:
        lines += (
            [[each] for each in wrapped(block, width)] if isinstance(block, Cell) else block(width)
        )
    return lines


class Prose(Panel):
    blocks: Sequence[Block] = ()
    _layout: tuple[int, list[Sequence[Cell]]] = (-1, [])

    def show(self, blocks: Sequence[Block]) -> None:
        if blocks != self.blocks:
            self.blocks, self._layout, before = blocks, (-1, []), self.length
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
        return len(self._lines(width - 4 * self.framed)) + 2 * self.framed


class Notes(Prose, can_focus=False):
    """Without a frame, and passed over by Tab."""

    def __init__(self, *, id: str | None = None, classes: str = "") -> None:
        super().__init__(framed=False, id=id, classes=classes)
