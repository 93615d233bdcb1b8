"""The losses on record."""

from collections.abc import Sequence
from typing import ClassVar

from textual.binding import Binding, BindingType

from kafkatui.model import units
from kafkatui.model.losses import Loss
from kafkatui.model.topology import TopicPartition
from kafkatui.present.losses import loss_note, loss_table
from kafkatui.present.table import Cell, Tone
from kafkatui.ui.screens.report import ReportScreen
from kafkatui.ui.screens.table_screen import TableScreen


class LossesScreen(TableScreen[Loss]):
    TITLE = "Losses"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("x", "dismiss_one", "dismiss", tooltip="Dismiss this loss. It stays on record"),
        Binding("X", "dismiss_all", "dismiss all", tooltip="Dismiss all that are listed"),
        Binding("y,Y", "report", "report", tooltip="Show and copy the report on its group"),
    ]

    def __init__(self) -> None:
        super().__init__("Losses · last 30 days")

    def tick(self) -> None:
        snapshot = self.subscription.snapshot
        if snapshot.cluster_id is not None:
            self.list.show(loss_table(snapshot.losses, self.session.now()))
        super().tick()

    def notes(self) -> list[Cell]:
        notes = [loss_note(loss, self.session.now())] if (loss := self.list.selected) else []
        if problem := self.subscription.snapshot.memory_problem:
            notes.append(Cell(problem.message, Tone.WARN))
        return notes

    def partition(self) -> TopicPartition | None:
        return loss.tp if (loss := self.list.selected) else None

    def action_dismiss_one(self) -> None:
        self._dismiss([loss] if (loss := self.list.selected) else [])

    def action_dismiss_all(self) -> None:
        self._dismiss(self.list.rows)

    def _dismiss(self, losses: Sequence[Loss]) -> None:
        session, amount = self.session, units.count(len(losses), "loss", "losses")
        if losses:
            self.jobs.run(
                lambda: session.dismiss(losses), lambda _: self.say(f"Dismissed {amount}.")
            )

    def action_report(self) -> None:
        self.app.push_screen(ReportScreen(loss.group if (loss := self.list.selected) else None))
