"""A screen that is one table, with notes under it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Generic, TypeVar

from textual.app import ComposeResult

from kafkatui.model.problem import Problem
from kafkatui.present.table import Cell, Table, Tone
from kafkatui.ui.screens.view import View
from kafkatui.ui.widgets.prose import laid_out
from kafkatui.ui.widgets.table import TableView

T = TypeVar("T")


class TableScreen(View, Generic[T]):
    def __init__(self, title: str, *, keeps_top: bool = True) -> None:
        super().__init__()
        self.list: TableView[T] = TableView(title, keeps_top=keeps_top)
        self.list.table = Table([], [], empty=Cell("Reading…", Tone.DIM))
        self.list.under_rows = self._under

    def content(self) -> ComposeResult:
        yield self.list

    def notes(self) -> Sequence[Cell]:
        return []

    def text_to_copy(self) -> str | None:
        """The selected row."""
        if (item := self.list.selected) is None:
            return None
        return "  ".join(column.cell(item).text.strip() for column in self.list.table.columns)

    def _under(self, width: int, height: int) -> Sequence[Sequence[Cell]]:
        lines = laid_out(self.notes(), width)
        room = max(height // 2, height - len(self.list.rows) - 1)
        if len(lines) > room:
            lines = [*lines[: room - 1], [Cell("… more in a taller window", Tone.DIM)]]
        return [[Cell("─" * width, Tone.DIM)], *lines] if lines else []

    def fail(self, problem: Problem) -> None:
        """In place of the rows while there are none, where it cannot be missed."""
        if self.list.table.items:
            super().fail(problem)
        else:
            self.list.show(replace(self.list.table, empty=Cell(problem.message, Tone.BAD)))
