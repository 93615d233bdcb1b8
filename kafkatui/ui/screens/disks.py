"""What fills the log directories, and the ways to relieve one."""

import time
from collections.abc import Hashable, Sequence
from typing import ClassVar

from textual.binding import Binding, BindingType

from kafkatui.model.disks import LogDir
from kafkatui.model.problem import Code, Failure
from kafkatui.model.topology import Selection, TopicPartition
from kafkatui.present.disks import DiskLine, disk_table, summary
from kafkatui.present.table import Cell, Tone
from kafkatui.session.disks import DiskMeter, DiskUse
from kafkatui.session.session import Session
from kafkatui.ui.screens.config import ConfigScreen
from kafkatui.ui.screens.table_screen import TableScreen
from kafkatui.ui.wizards.config import free_wizard
from kafkatui.ui.wizards.simple import trim_wizard


class DisksScreen(TableScreen[DiskLine]):
    TITLE = "Disks"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f", "free", "free space", tooltip="Free space on this broker, or in this topic"),
        Binding("F", "free_disk", "Free disk", show=False, tooltip="Free space on this broker"),
        Binding("t", "trim", "trim", tooltip="Trim the topic"),
        Binding("c", "config", "config", tooltip="View and change the topic's settings"),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__("Disks · Enter opens a line", keeps_top=False)
        self._meter = DiskMeter(session)
        self._summaries: dict[tuple[int, str], Cell] = {}
        self._due = 0.0
        self._directories: list[LogDir] = []
        self._flipped: set[Hashable] = set()
        """The lines that the user has opened or closed. Only a lone broker starts open."""

    def tick(self) -> None:
        if time.monotonic() > self._due and not self.jobs.busy:
            self._due = (
                time.monotonic() + 2 + sum(len(d.replicas) for d in self._directories) / 1000
            )
            self.jobs.run(self._meter.measure, self._take)
        super().tick()

    def _take(self, found: DiskUse) -> None:
        self._directories = found.directories
        self._summaries = {(each.broker, each.path): summary(each) for each in found.directories}
        self._show()

    def _show(self) -> None:
        self.list.show(disk_table(self._directories, self._is_open))

    def _is_open(self, line: DiskLine) -> bool:
        starts_open = line.topic is None and len(self._directories) == 1
        return starts_open != (line.key in self._flipped)

    def notes(self) -> Sequence[Cell]:
        """Of the selected line's directory, and of any that is in trouble."""
        line = self.list.selected
        own = (line.directory.broker, line.directory.path) if line else None
        return [
            note for key, note in self._summaries.items() if key == own or note.tone is Tone.WARN
        ]

    def on_table_view_chosen(self) -> None:
        if (line := self.list.selected) and line.replica is None:
            self._flipped ^= {line.key}
            self._show()
        else:
            self.action_free()

    def partition(self) -> TopicPartition | None:
        line = self.list.selected
        if line is None or line.topic is None:
            return None
        return max(line.replicas, key=lambda replica: replica.size).tp

    def text_to_copy(self) -> str | None:
        return (line.topic or line.directory.path) if (line := self.list.selected) else None

    def action_free(self) -> None:
        if (line := self.list.selected) and line.topic is None:
            self.action_free_disk()
        else:
            self.open(lambda: free_wizard(self.session, self._topic()))

    def action_free_disk(self) -> None:
        self.free_disk(line.directory.broker if (line := self.list.selected) else None)

    def action_trim(self) -> None:
        self.open(lambda: trim_wizard(self.session, Selection(self._topic())))

    def action_config(self) -> None:
        self.open(lambda: ConfigScreen(self._topic()))

    def _topic(self) -> str:
        if (line := self.list.selected) is None or (topic := line.topic) is None:
            raise Failure(Code.USAGE, "That needs a topic. Enter opens a broker's topics.")
        if topic not in self.subscription.snapshot.topics:
            raise Failure(Code.USAGE, f"{topic} is not a topic that retention settings govern.")
        return topic
