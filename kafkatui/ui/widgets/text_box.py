"""A field of several lines. It is apart from the other controls because it is slow to import."""

from textual.widgets import TextArea


class TextBox(TextArea):
    """Up on the first line and down on the last leave it, as they leave any other field."""

    def __init__(self, name: str, text: str, *, wraps: bool) -> None:
        super().__init__(text, id=name, compact=True, highlight_cursor_line=False, soft_wrap=wraps)
        self.cursor_blink = False

    def action_cursor_up(self, select: bool = False) -> None:
        if not select and self.navigator.is_first_wrapped_line(self.cursor_location):
            self.screen.focus_previous()
        else:
            super().action_cursor_up(select)

    def action_cursor_down(self, select: bool = False) -> None:
        if not select and self.navigator.is_last_wrapped_line(self.cursor_location):
            self.screen.focus_next()
        else:
            super().action_cursor_down(select)
