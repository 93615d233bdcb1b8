"""Which stored records are superseded, which are tombstones, and where the gaps are."""

from typing import ClassVar

from textual.binding import Binding, BindingType

from kafkatui.model.problem import Code, Failure
from kafkatui.model.segments import SegmentState
from kafkatui.present.compaction import compaction_notes, compaction_table
from kafkatui.present.table import Cell
from kafkatui.records.child import Child
from kafkatui.records.compaction import Analysis, JudgedOffset
from kafkatui.session.files import compaction_analysis
from kafkatui.ui.screens.table_screen import TableScreen
from kafkatui.ui.subject import Pane, Subject


class CompactionScreen(TableScreen[JudgedOffset]):
    TITLE = "Compaction"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("R", "read", "read again", tooltip="Read the files again"),
    ]

    def __init__(self, subject: Subject) -> None:
        self._tp = subject.partition.tp
        line = subject.segment if subject.pane is Pane.SEGMENTS else None
        self._segment = line.segment if line else None
        if self._segment and self._segment.state is SegmentState.DELETED:
            raise Failure(
                Code.USAGE, "That segment is deleted. Enter shows what its file still holds."
            )
        which = f" · segment {self._segment.base_offset:,}" if self._segment else ""
        super().__init__(f"Compaction · {self._tp}{which}")
        self.about = self._tp
        self._notes: list[Cell] = []
        self._child: Child[Analysis] | None = None

    def on_mount(self) -> None:
        self.action_read()

    def on_unmount(self) -> None:
        if self._child:
            self._child.cancel()

    def action_read(self) -> None:
        def start(child: Child[Analysis]) -> None:
            self._child = child
            self.jobs.stream(child, self._take)

        self.on_unmount()
        session = self.session
        self.jobs.run(lambda: compaction_analysis(session, self._tp, self._segment), start)

    def _take(self, found: Analysis) -> None:
        self._notes = compaction_notes(found)
        self.list.show(compaction_table(found))

    def notes(self) -> list[Cell]:
        return self._notes
