"""What goes next on one partition, and why its oldest record is still there."""

from dataclasses import replace
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from kafkatui.model.explanation import PartitionCase
from kafkatui.model.problem import Problem
from kafkatui.model.snapshot import PartitionView, TopicView
from kafkatui.model.topology import TopicPartition
from kafkatui.present import strip
from kafkatui.present.table import Cell, Tone
from kafkatui.present.why import explain
from kafkatui.session.topics import cases_of
from kafkatui.ui.screens.config import ConfigScreen
from kafkatui.ui.screens.view import View
from kafkatui.ui.widgets.prose import Block, Prose


class WhyScreen(View):
    TITLE = "Why"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("c", "config", "config", tooltip="View and change the topic's settings"),
    ]

    def __init__(self, tp: TopicPartition) -> None:
        super().__init__()
        self._tp, self.prose = tp, Prose(f"Why · {tp}")
        self._case: PartitionCase | None = None
        self._asked_about: object = None

    def content(self) -> ComposeResult:
        yield self.prose

    def tick(self) -> None:
        """The words follow the snapshot; the broker is asked again when the log changes shape."""
        session, focus = self.session, self.subscription.focus
        if self._tp not in focus.logs:
            own = (self._tp,)
            self.subscription.look_at(
                replace(focus, detailed=(self._tp.topic,), logs=own, listed=own)
            )
        snapshot, now = self.subscription.snapshot, session.now()
        view, topic = snapshot.partition(self._tp), snapshot.topics.get(self._tp.topic)
        about = _asked_about(view, topic) if view and topic else ()
        if about != self._asked_about and not self.jobs.busy:
            self._asked_about = about
            self.jobs.run(lambda: cases_of(session, self._tp.selection), self._take)
        if self._case is None:
            self.prose.show(self.prose.blocks or [Cell("Reading…", Tone.DIM)])
        elif view and not self.jobs.busy:
            case = self._case._replace(snapshot=snapshot, view=view, now_ms=now)
            blocks: list[Block] = [
                lambda width: [strip.time_axis(view, width, now)],
                lambda width: strip.draw(view, width, now) or [],
            ]
            for _, title, notes in explain(case, self.subscription.selected_freshness()):
                blocks += [Cell(""), Cell(title, Tone.ACCENT), *notes]
            self.prose.show(blocks)
        super().tick()

    def _take(self, found: list[PartitionCase]) -> None:
        self._case = found[0]
        self.tick()

    def fail(self, problem: Problem) -> None:
        self._case = None
        self.prose.show([Cell(problem.message, Tone.BAD)])

    def action_why(self) -> None:
        """It is on screen already."""

    def text_to_copy(self) -> str | None:
        notes = (block.text for block in self.prose.blocks if isinstance(block, Cell))
        return "\n".join([str(self._tp), *notes])

    def action_config(self) -> None:
        self.app.push_screen(ConfigScreen(self._tp.topic))


def _asked_about(view: PartitionView, topic: TopicView) -> object:
    """The cleaner's state changes with each closed segment, and with the topic's settings."""
    closed = [(each.base_offset, each.size) for each in view.log.live[:-1]] if view.log else []
    compacts = topic.retention is not None and topic.retention.compacts
    return view.earliest, view.span == 0, topic.retention, compacts and (closed, topic.values)
