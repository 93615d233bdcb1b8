"""What one group would get on a restart, without joining it."""

from kafkatui.model.snapshot import Reading
from kafkatui.model.topology import TopicPartition
from kafkatui.present.restart import restart_notes, restart_table
from kafkatui.present.table import Cell
from kafkatui.ui.screens.table_screen import TableScreen


class RestartScreen(TableScreen[Reading]):
    TITLE = "On restart"

    def __init__(self, group: str) -> None:
        super().__init__(f"On restart · {group} · offsets to read, by auto.offset.reset")
        self._group = group

    def tick(self) -> None:
        self.follow_group(self._group)
        self.list.show(restart_table(self.subscription.snapshot.readings_of(self._group)))
        super().tick()

    def partition(self) -> TopicPartition | None:
        return reading.tp if (reading := self.list.selected) else None

    def notes(self) -> list[Cell]:
        return restart_notes(self.list.table.items)
