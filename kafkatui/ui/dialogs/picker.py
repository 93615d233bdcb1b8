"""Choosing one of a list by typing part of it: the palette, profiles, replicas, groups."""

from typing import TypeVar

from textual import events
from textual.app import ComposeResult

from kafkatui.present.table import Cell, Table, Tone
from kafkatui.ui.dialogs.dialog import Dialog
from kafkatui.ui.widgets.lines import Lines
from kafkatui.ui.widgets.table import TableView

T = TypeVar("T")
MOST_ROWS = 14


class _Matches(TableView[T]):
    def on_key(self, event: events.Key) -> None:
        """The filter is always open, so the dialog handles Enter and Esc."""
        self.typing = True
        if event.key in ("enter", "escape"):
            event.prevent_default()


class Picker(Dialog[T]):
    def __init__(self, title: str, table: Table[T]) -> None:
        super().__init__(title, narrow=True)
        self._typed = Lines()
        self.matches: TableView[T] = _Matches(framed=False, keeps_top=True)
        self.matches.styles.height = min(MOST_ROWS, len(table.items)) + 1
        self.matches.arranges_at_once = True  # Enter may follow the last letter at once.
        self._table = table

    def content(self) -> ComposeResult:
        yield self._typed
        yield self.matches

    def on_mount(self) -> None:
        self.matches.show(self._table)
        self.matches.focus()

    def on_table_view_moved(self) -> None:
        typed = self.matches.how.filter
        hint = "" if typed else "type to narrow"
        self._typed.say(Cell(f"> {typed}▏", Tone.ACCENT), Cell(hint, Tone.DIM))

    def on_table_view_chosen(self) -> None:
        self.close(self.matches.selected)
