"""The base of every widget here: lines of cells, of which only those that changed are sent."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from kafkatui.present.gate import visible
from kafkatui.present.table import Cell, Tone
from kafkatui.present.width import clip, width_of
from kafkatui.ui.theme import style


class StyledText(NamedTuple):
    """Text that has passed the gate."""

    text: str
    tone: Tone = Tone.PLAIN
    cursor: bool | None = None


Line = list[StyledText]


def fitted(cells: Sequence[Cell], width: int, cursor: bool | None = None) -> Line:
    """Through the gate, and cut or padded to exactly this width."""
    line: Line = []
    for text, tone in cells:
        if text and width > 0:
            shown = clip(visible(text[: width * 4]), width)
            line.append(StyledText(shown, tone, cursor))
            width -= width_of(shown)
    return [*line, StyledText(" " * width, Tone.PLAIN, cursor)] if width > 0 else line


def spread(left: Sequence[Cell], right: Sequence[Cell], width: int) -> Line:
    room = min(width, sum(width_of(visible(cell.text)) for cell in right))
    return fitted(left, width - room) + fitted(right, room)


class Lines(Widget):
    ALLOW_SELECT = False

    def __init__(self, *cells: Cell, id: str | None = None, classes: str = "") -> None:
        super().__init__(id=id, classes=classes)
        self.cells: Sequence[Cell] = cells
        self._drawn: list[Line] = []
        self._drawn_size = Size(0, 0)

    @property
    def text(self) -> str:
        """What it shows."""
        self._redraw_if_resized()
        return "\n".join("".join(span.text for span in line) for line in self._drawn)

    def say(self, *cells: Cell) -> None:
        before, self.cells = self._wanted_width, cells
        self.redraw()
        if self._wanted_width != before:
            self.refresh(layout=True)

    def draw(self, width: int, height: int) -> list[Line]:
        return [fitted(self.cells, width)]

    def style_of(self, span: StyledText) -> Style:
        return style(span.tone, self.app.current_theme.dark, self.app.no_color, span.cursor)

    def redraw(self) -> None:
        width, height = self.size
        if not width or not self.display:
            return
        self._drawn_size = Size(width, height)
        before, self._drawn = self._drawn, self.draw(width, height)[:height]
        if len(before) != len(self._drawn):
            self.refresh()
            return
        pairs = enumerate(zip(before, self._drawn, strict=True))
        if changed := [Region(0, y, width, 1) for y, (old, new) in pairs if old != new]:
            self.refresh(*changed)

    def _redraw_if_resized(self) -> None:
        """Textual can give a widget a new size without sending it a Resize."""
        if self.size != self._drawn_size:
            self.redraw()

    def render_lines(self, crop: Region) -> list[Strip]:
        self._redraw_if_resized()
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        line = self._drawn[y] if y < len(self._drawn) else []
        segments = [Segment(span.text, self.style_of(span)) for span in line]
        return (
            Strip(segments)
            .adjust_cell_length(self._drawn_size.width, self.style_of(StyledText("")))
            .simplify()
        )

    @property
    def _wanted_width(self) -> int:
        return sum(width_of(visible(cell.text)) for cell in self.cells)

    def get_content_width(self, container: Size, viewport: Size) -> int:
        return self._wanted_width

    def on_resize(self) -> None:
        self.redraw()

    def on_show(self) -> None:
        self.redraw()

    def watch_has_focus(self, has_focus: bool) -> None:
        """Replaces Textual's method, which restyles and repaints the whole widget."""
        self.redraw()
