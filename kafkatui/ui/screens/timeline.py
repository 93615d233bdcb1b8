"""A topic's writes over time, with a cursor from which to browse or reset."""

from dataclasses import replace
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from kafkatui.model import units
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.timeline import Timeline
from kafkatui.model.topology import Selection
from kafkatui.present import timeline as words
from kafkatui.present.table import Cell, Tone
from kafkatui.session.timeline import timeline
from kafkatui.ui.screens.records import RecordsScreen
from kafkatui.ui.screens.view import View
from kafkatui.ui.subject import Pane, Subject
from kafkatui.ui.widgets.lines import Line, fitted
from kafkatui.ui.widgets.panel import Panel
from kafkatui.ui.widgets.prose import laid_out
from kafkatui.ui.wizards.reset import reset_wizard

SPANS_MS = (None, units.DAY, 6 * units.HOUR, units.HOUR, 10 * units.MINUTE)
"""None reaches back to the oldest record."""
TALLEST = 16


class TimelineChart(Panel):
    timeline: Timeline | None = None
    waiting = Cell("Reading…", Tone.DIM)
    cursor = 0

    def body(self, width: int, height: int) -> list[Line]:
        if (found := self.timeline) is None:
            return [fitted(line, width) for line in laid_out([self.waiting], width)]
        above = laid_out([words.timeline_headline(found), Cell("")], width)
        chosen = words.bucket_note(found.buckets[self.cursor], found.window.to_ms)
        below = laid_out([Cell(""), chosen, *words.timeline_notes(found)], width)
        tall = max(1, min(TALLEST, height - len(above) - len(below) - 2))
        chart = words.timeline_chart(found, width, tall, self.cursor)
        return [fitted(line, width) for line in (*above, *chart, *below)][:height]

    def action_move(self, by: int) -> None:
        if self.timeline:
            self.cursor = max(0, min(self.cursor + by, self.timeline.window.buckets - 1))
            self.length, self.room = self.timeline.window.buckets, self.timeline.window.buckets
            self.redraw()

    def on_click(self, event: events.Click) -> None:
        if self.timeline:
            each = words.columns_each(self.timeline, self.size.width - 4)
            self.action_move((event.x - 2 - words.SCALE_WIDTH) // each - self.cursor)


class TimelineScreen(View):
    TITLE = "Timeline"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left,h", "move(-1)", "earlier", tooltip="Move the cursor back"),
        Binding("right,l", "move(1)", "later", tooltip="Move the cursor on"),
        Binding("m,enter", "records", "records", tooltip="Browse records from the cursor"),
        Binding("r", "reset", "reset", tooltip="Reset a group to the cursor's time"),
        Binding("z", "zoom", "zoom", tooltip="Show all, a day, 6 hours, an hour or 10 minutes"),
        Binding("R", "read", "Read again", show=False, tooltip="Read it again"),
    ]

    def __init__(self, subject: Subject) -> None:
        super().__init__()
        self._selection = Selection(subject.topic.name)
        if subject.pane in (Pane.PARTITIONS, Pane.SEGMENTS):
            self._selection = subject.partition.tp.selection
        elif subject.pane is Pane.GROUPS:
            subject = replace(subject, pane=Pane.TOPICS)
        self.about = subject.partition.tp
        self._subject = replace(subject, selections=(self._selection,))
        self._span = 0
        self.chart = TimelineChart(f"Timeline · {self._selection}")

    def content(self) -> ComposeResult:
        yield self.chart

    def on_mount(self) -> None:
        self.action_read()

    def action_read(self) -> None:
        session, since_ms = self.session, SPANS_MS[self._span]
        self.jobs.run(lambda: timeline(session, self._selection, since_ms), self._take)

    def _take(self, found: Timeline) -> None:
        self.chart.timeline = found
        self.chart.action_move(found.window.buckets)

    def fail(self, problem: Problem) -> None:
        self.chart.timeline, self.chart.waiting = None, Cell(problem.message, Tone.BAD)
        self.chart.redraw()

    def action_move(self, by: int) -> None:
        self.chart.action_move(by)

    def action_zoom(self) -> None:
        self._span = (self._span + 1) % len(SPANS_MS)
        self.action_read()

    def action_records(self) -> None:
        self.open(lambda: RecordsScreen(self._at_cursor()))

    def action_reset(self) -> None:
        self.open(lambda: reset_wizard(self._at_cursor()))

    def _at_cursor(self) -> Subject:
        if (found := self.chart.timeline) is None:
            raise Failure(Code.USAGE, "The timeline has not been read.")
        return replace(self._subject, moment_ms=found.buckets[self.chart.cursor].from_ms)
