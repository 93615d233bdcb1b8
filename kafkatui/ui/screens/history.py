"""The journal's entries for this cluster."""

from typing import ClassVar

from textual.binding import Binding, BindingType

from kafkatui.changes.entry import JournalEntry
from kafkatui.changes.journal import History, Journal
from kafkatui.model.topology import TopicPartition
from kafkatui.present.changes.journal import history_table
from kafkatui.present.table import Cell, Tone
from kafkatui.ui.screens.table_screen import TableScreen
from kafkatui.ui.wizards.simple import undo_wizard


class HistoryScreen(TableScreen[JournalEntry]):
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
        session = self.session
        self.jobs.run(lambda: Journal(session.settings).history(session.cluster_id()), self._take)

    def _take(self, history: History) -> None:
        self._unreadable = [Cell(each.message, Tone.WARN) for each in history.unreadable.values()]
        self.list.show(history_table(history.entries))

    def notes(self) -> list[Cell]:
        entry = self.list.selected
        words = [f"{entry.id} by {entry.who}: {entry.summary}. {entry.note}"] if entry else []
        return [*map(Cell, words), *self._unreadable]

    def on_table_view_chosen(self) -> None:
        self.action_undo()

    def partition(self) -> TopicPartition | None:
        entry = self.list.selected
        return TopicPartition(min(entry.topic_ids), 0) if entry and entry.topic_ids else None

    def text_to_copy(self) -> str | None:
        return entry.id if (entry := self.list.selected) else None

    def action_undo(self) -> None:
        if entry := self.list.selected:
            self.app.push_screen(undo_wizard(self.session, entry.id))
