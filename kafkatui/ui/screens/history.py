"""The journal's entries for this cluster."""

from typing import ClassVar

from textual.binding import Binding, BindingType

from kafkatui.changes.journal import Entry, Journal
from kafkatui.changes.undo import history_table
from kafkatui.cluster.metadata import cluster_id
from kafkatui.present.table import Cell, Tone
from kafkatui.ui.screens.table_screen import TableScreen
from kafkatui.ui.wizards.simple import undo_wizard


class HistoryScreen(TableScreen[Entry]):
    TITLE = "History"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "u", "undo", "undo", tooltip="Preview the way back from this change; so does Enter"
        ),
    ]

    def __init__(self) -> None:
        super().__init__("History · this cluster")
        self._unreadable: list[Cell] = []

    def on_screen_resume(self) -> None:
        brokers, journal = self.observer.brokers, Journal(self.observer.settings)

        def take(entries: list[Entry]) -> None:
            self._unreadable = [Cell(each.message, Tone.WARN) for each in journal.unreadable]
            self.list.show(history_table(entries))

        self.jobs.run(lambda: journal.entries(cluster_id(brokers)), take)

    def notes(self) -> list[Cell]:
        entry = self.list.selected
        words = [f"{entry.id} by {entry.who}: {entry.summary}. {entry.note}"] if entry else []
        return [*map(Cell, words), *self._unreadable]

    def on_table_view_chosen(self) -> None:
        self.action_undo()

    def action_undo(self) -> None:
        if entry := self.list.selected:
            self.app.push_screen(undo_wizard(self.observer, entry.id))
