"""The log of what was seen to happen."""

from kafkatui.model import units
from kafkatui.model.events import Event
from kafkatui.model.topology import TopicPartition
from kafkatui.present.events import event_cell, event_place, event_words
from kafkatui.present.table import Cell, Column, Table, Tone
from kafkatui.ui.screens.table_screen import TableScreen

_COLUMNS: list[Column[Event]] = [
    Column(
        "Time", lambda event: Cell(units.clock(event.at_ms), Tone.DIM), lambda event: event.at_ms
    ),
    Column("Where", event_place, elastic=True),
    Column("Event", event_words, elastic=True, prose=True),
]
_NONE_YET = Cell("Nothing has happened since kafkatui started.", Tone.DIM)


class EventsScreen(TableScreen[Event]):
    TITLE = "Events"

    def __init__(self) -> None:
        super().__init__("Events · newest first")

    def tick(self) -> None:
        self.list.show(Table(_COLUMNS, self.subscription.snapshot.events[::-1], empty=_NONE_YET))
        super().tick()

    def partition(self) -> TopicPartition | None:
        event = self.list.selected
        return TopicPartition(event.topic, event.partition or 0) if event and event.topic else None

    def notes(self) -> list[Cell]:
        return [event_cell(event)] if (event := self.list.selected) else []
