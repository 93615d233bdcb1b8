"""A scrolling area that draws its own frame, so that a new title repaints only one line."""

from typing import ClassVar, NamedTuple

from textual import events
from textual.binding import Binding, BindingType

from kafkatui.model import units
from kafkatui.present.gate import visible
from kafkatui.present.table import Cell, Tone
from kafkatui.present.width import clip_title, width_of
from kafkatui.ui.widgets.lines import Line, Lines, StyledText


class _Frame(NamedTuple):
    top_corners: str
    bottom_corners: str
    horizontal: str
    vertical: str
    thumb: str


_LIGHT_FRAME = _Frame("╭╮", "╰╯", "─", "│", "┃")
_HEAVY_FRAME = _Frame("┏┓", "┗┛", "━", "┃", "█")


class Panel(Lines, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", "Up", show=False),
        Binding("down,j", "move(1)", "Down", show=False),
        Binding("pageup", "page(-1)", "A screenful up", show=False),
        Binding("pagedown", "page(1)", "A screenful down", show=False),
        Binding("home,g", "jump(0)", "To the top", show=False),
        Binding("end,G", "jump(-1)", "To the bottom", show=False),
    ]

    def __init__(
        self, title: str = "", *, framed: bool = True, id: str | None = None, classes: str = ""
    ) -> None:
        super().__init__(id=id, classes=classes)
        self.heading, self.framed = title, framed
        self.top = self.room = self.length = 0
        """The first line shown, how many fit, and how many there are."""

    def body(self, width: int, height: int) -> list[Line]:
        raise NotImplementedError

    def footing(self) -> str:
        return ""

    def draw(self, width: int, height: int) -> list[Line]:
        if not self.framed:
            return self.body(width, height)
        if width < 8 or height < 3:
            return []
        lines = self.body(width - 4, height - 2)
        lines += [[StyledText(" " * (width - 4))]] * (height - 2 - len(lines))
        # Without colour, only a heavier line can show the focus.
        frame = _HEAVY_FRAME if self.has_focus and self.app.no_color else _LIGHT_FRAME
        tone = Tone.ACCENT if self.has_focus else Tone.DIM
        left = StyledText(f"{frame.vertical} ", tone)
        right = StyledText(f" {frame.vertical}", tone)
        thumb_y = self._thumb(len(lines))

        def edge(corners: str, words: str, *, at_left: bool) -> Line:
            label = f" {clip_title(visible(words), width - 4)} " if words else ""
            rule = StyledText(frame.horizontal * (width - 2 - width_of(label)), tone)
            named = StyledText(label, Tone.STRONG if at_left and self.has_focus else tone)
            middle = [named, rule] if at_left else [rule, named]
            return [StyledText(corners[0], tone), *middle, StyledText(corners[1], tone)]

        return [
            edge(frame.top_corners, self.heading, at_left=True),
            *(
                [left, *line, StyledText(f" {frame.thumb}", tone) if y == thumb_y else right]
                for y, line in enumerate(lines)
            ),
            edge(frame.bottom_corners, self.footing(), at_left=False),
        ]

    def _thumb(self, height: int) -> int | None:
        hidden = self.length - self.room
        return self.top * (height - 1) // hidden if hidden > 0 else None

    def action_move(self, by: int) -> None:
        self.top = max(0, min(self.top + by, self.length - self.room))
        self.redraw()

    def action_page(self, direction: int) -> None:
        self.action_move(direction * max(1, self.room - 1))

    def action_jump(self, to: int) -> None:
        """`to` is 0 for the first line and -1 for the last."""
        self.action_move(-self.length if to == 0 else self.length)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self.action_move(1)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self.action_move(-1)


def more(hidden: int) -> Cell:
    return Cell(f"↓ {units.count(hidden, 'more line')}", Tone.ACCENT)
