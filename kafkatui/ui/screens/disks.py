"""What fills the log directories, and the ways to relieve one."""

import time
from collections.abc import Sequence
from typing import ClassVar

from textual.binding import Binding, BindingType

from kafkatui.model.disks import LogDir
from kafkatui.present.disks import DiskLine, disk_table, summary
from kafkatui.present.table import Cell, Table, Tone
from kafkatui.ui.screens.config import ConfigScreen
from kafkatui.ui.screens.table_screen import TableScreen
from kafkatui.ui.wizards.config import free_wizard
from kafkatui.ui.wizards.simple import trim_wizard
from kafkatui.watch.disks import DiskMeter
from kafkatui.watch.observer import Observer


class DisksScreen(TableScreen[DiskLine]):
    TITLE = "Disks"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "f",
            "relieve('free')",
            "free space",
            tooltip="Preview the shortest safe retention; so does Enter",
        ),
        Binding("t", "relieve('trim')", "trim", tooltip="Trim the topic"),
        Binding("c", "relieve('config')", "config", tooltip="View and change the topic's settings"),
    ]

    def __init__(self, observer: Observer) -> None:
        super().__init__("Disks")
        self._meter = DiskMeter(observer)
        self._summaries: list[Cell] = []
        self._due = 0.0

    def tick(self) -> None:
        if time.monotonic() > self._due and not self.jobs.busy:
            self._due = time.monotonic() + 2 + len(self.list.table.items) / 1000
            self.jobs.run(self._measure, self._take)
        super().tick()

    def _measure(self) -> tuple[Table[DiskLine], list[Cell]]:
        dirs = self._meter.measure()

        def fullest(each: LogDir) -> float:
            return (each.free or 0) / each.total if each.total else -1

        return disk_table(dirs), [summary(each) for each in sorted(dirs, key=fullest)]

    def _take(self, found: tuple[Table[DiskLine], list[Cell]]) -> None:
        table, self._summaries = found
        self.list.show(table)

    def notes(self) -> Sequence[Cell]:
        return self._summaries

    def on_table_view_chosen(self) -> None:
        self.action_relieve("free")

    def action_relieve(self, how: str) -> None:
        if (line := self.list.selected) is None:
            return
        observer, topic = self.observer, line.replica.topic
        if topic not in observer.snapshot.topics:
            self.say(f"{topic} is not a topic that retention settings govern.", Tone.WARN)
        elif how == "config":
            self.app.push_screen(ConfigScreen(topic))
        else:
            self.app.push_screen((free_wizard if how == "free" else trim_wizard)(observer, topic))
