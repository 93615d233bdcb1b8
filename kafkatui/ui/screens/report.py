"""The report on a group or the cluster. It is copied as soon as it is written."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from kafkatui.changes.account import account
from kafkatui.model import units
from kafkatui.model.problem import Problem
from kafkatui.present.report import report
from kafkatui.present.table import Cell, Tone
from kafkatui.ui.screens.view import View
from kafkatui.ui.widgets.prose import Prose

SINCE_MS = 7 * units.DAY


class ReportScreen(View):
    TITLE = "Report"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "copy", "copy", tooltip="Copy the report, as Markdown"),
    ]

    def __init__(self, group: str | None) -> None:
        super().__init__()
        self._group, self._markdown = group, ""
        self.prose = Prose(f"Report · {'whole cluster' if group is None else group}")

    def content(self) -> ComposeResult:
        yield self.prose

    def on_mount(self) -> None:
        def write() -> str:
            # The subscription has measured the rates already.
            return report(account(session, self._group, since_ms=SINCE_MS, sample_ms=0))

        session = self.session
        self.prose.show([Cell("Reading…", Tone.DIM)])
        self.jobs.run(write, self._take)

    def _take(self, markdown: str) -> None:
        self._markdown, lines = markdown, markdown.splitlines()
        self.prose.show([Cell(x, Tone.ACCENT if x.startswith("#") else Tone.PLAIN) for x in lines])
        self.action_copy()

    def fail(self, problem: Problem) -> None:
        self.prose.show([Cell(problem.message, Tone.BAD)])

    def action_copy(self) -> None:
        if self._markdown:
            self.copy(self._markdown, "the report")
