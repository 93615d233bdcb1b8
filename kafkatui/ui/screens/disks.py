"""What fills the log directories, and the ways to relieve one."""

import time
from collections.abc import Sequence
from typing import ClassVar

from textual.binding import Binding, BindingType

from kafkatui.model.disks import LogDir
from kafkatui.model.problem import Code, Failure
from kafkatui.model.topology import Selection
from kafkatui.present.disks import DiskLine, disk_table, summary
from kafkatui.present.table import Cell, Table
from kafkatui.session.disks import DiskMeter
from kafkatui.session.session import Session
from kafkatui.ui.screens.config import ConfigScreen
from kafkatui.ui.screens.table_screen import TableScreen
from kafkatui.ui.wizards.config import free_wizard
from kafkatui.ui.wizards.simple import trim_wizard


class DisksScreen(TableScreen[DiskLine]):
    TITLE = "Disks"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "f",
            "free",
            "free space",
            tooltip="Preview a retention that visible groups allow; so does Enter",
        ),
        Binding("t", "trim", "trim", tooltip="Trim the topic"),
        Binding("c", "config", "config", tooltip="View and change the topic's settings"),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__("Disks", keeps_top=False)
        self._meter = DiskMeter(session)
        self._summaries: list[Cell] = []
        self._due = 0.0

    def tick(self) -> None:
        if time.monotonic() > self._due and not self.jobs.busy:
            self._due = time.monotonic() + 2 + len(self.list.table.items) / 1000
            self.jobs.run(self._measure, self._take)
        super().tick()

    def _measure(self) -> tuple[Table[DiskLine], list[Cell]]:
        dirs = self._meter.measure().directories

        def fullest(each: LogDir) -> float:
            return (each.free or 0) / each.total if each.total else -1

        return disk_table(dirs), [summary(each) for each in sorted(dirs, key=fullest)]

    def _take(self, found: tuple[Table[DiskLine], list[Cell]]) -> None:
        table, self._summaries = found
        self.list.show(table)

    def notes(self) -> Sequence[Cell]:
        return self._summaries

    def on_table_view_chosen(self) -> None:
        self.action_free()

    def action_free(self) -> None:
        self.open(lambda: free_wizard(self.session, self._topic()))

    def action_trim(self) -> None:
        self.open(lambda: trim_wizard(self.session, Selection(self._topic())))

    def action_config(self) -> None:
        self.open(lambda: ConfigScreen(self._topic()))

    def _topic(self) -> str:
        if (line := self.list.selected) is None:
            raise Failure(Code.USAGE, "No partition is selected.")
        topic = line.replica.topic
        if topic not in self.subscription.snapshot.topics:
            raise Failure(Code.USAGE, f"{topic} is not a topic that retention settings govern.")
        return topic
