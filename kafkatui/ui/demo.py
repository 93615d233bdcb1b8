"""The app as the demo runs it: with a caption, a projector layout, and keys to step through."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from kafkatui.demo.guides import GUIDES, Guide
from kafkatui.demo.scene import Scene
from kafkatui.demo.stage import Stage
from kafkatui.model.events import EventKind
from kafkatui.model.problem import Problem
from kafkatui.present import outlooks, strip
from kafkatui.present.table import Cell, Tone
from kafkatui.session.session import Session
from kafkatui.session.subscription import Subscription
from kafkatui.settings.options import Options
from kafkatui.ui.app import KafkaTui
from kafkatui.ui.background import Jobs
from kafkatui.ui.main.screen import MainScreen
from kafkatui.ui.screens.view import View
from kafkatui.ui.widgets.lines import Line, fitted
from kafkatui.ui.widgets.panel import Panel
from kafkatui.ui.widgets.prose import Prose

READING_S = 5.0
"""How long --auto leaves each result up."""


class Projection(Panel):
    """The selected partition's strip, tall enough for the back of a room."""

    def __init__(self, screen: MainScreen) -> None:
        super().__init__()
        self._panes = screen.panes

    def body(self, width: int, height: int) -> list[Line]:
        panes, view = self._panes, self._panes.partition
        self.heading = str(view.tp) if view else ""
        drawn = strip.draw(view, width, panes.now_ms) if view else None
        if view is None or drawn is None:
            return []
        groups = [
            [Cell(f"{name}  ", Tone.STRONG), outlooks.outlook_cell(each.outlook, panes.now_ms)]
            for name, each in sorted(view.readings.items())
        ]
        tall = max(1, min(7, height - 4 - len(groups))) if drawn.axis else 1
        lines: list[Sequence[Cell]] = [
            drawn.axis,
            *[drawn.bar] * tall,
            drawn.bookmarks,
            [],
            *groups,
        ]
        above = [fitted([], width)] * ((height - len(lines)) // 2)
        return [*above, *(fitted(line, width) for line in lines)][:height]


class Caption(Prose, can_focus=False):
    def footing(self) -> str:
        return "→ next step · < start over · Z projector"


class DemoScreen(MainScreen):
    TITLE = "Demo"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "Z", "project", "projector", tooltip="Show the strip and the caption alone, and back"
        ),
    ]

    def __init__(self, session: Session, subscription: Subscription, *, projector: bool) -> None:
        super().__init__(session, subscription)
        self.projection = Projection(self)
        self._project(projector)

    def content(self) -> ComposeResult:
        yield from super().content()
        yield self.projection

    def tick(self) -> None:
        super().tick()
        self.projection.redraw()

    def action_project(self) -> None:
        self._project(not self.projection.display)
        self.set_focus(self.panes.topics if self.frame.display else None)

    def _project(self, alone: bool) -> None:
        self.projection.display, self.frame.display = alone, not alone
        for pane in self.panes.all:
            pane.can_focus = not alone


class WorldScreen(DemoScreen):
    def news(self) -> Cell:
        if any(each.kind is EventKind.DELETED for each in self.panes.snapshot.events):
            return super().news()
        return Cell(f"Guided demos: kafkatui demo {' | '.join(GUIDES)}", Tone.ACCENT)


class GuideScreen(DemoScreen):
    TITLE = "Guided demo"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right,greater_than_sign", "step", "next step", tooltip="Go on to the next step"),
        Binding("less_than_sign", "start_over", "start over", tooltip="Start the demo over"),
    ]

    def __init__(
        self,
        session: Session,
        subscription: Subscription,
        guide: Guide,
        *,
        auto: bool,
        projector: bool,
    ) -> None:
        super().__init__(session, subscription, projector=projector)
        self.guide, self._auto = guide, auto
        self.scene = Scene(session.settings, guide.topic, guide.group)
        self.caption = Caption(classes="fit")
        self.index, self.result = -1, Cell("")
        self._acting = Jobs(self, self._stumbled)
        self._again = False

    def content(self) -> ComposeResult:
        yield from super().content()
        yield self.caption

    def on_mount(self) -> None:
        self.action_step()

    def on_unmount(self) -> None:
        self.scene.stop_flow()

    def action_step(self) -> None:
        if self._acting.busy:
            self.say("This step is still running.")
        elif self.index + 1 < len(self.guide.steps):
            self.index += 1
            self._caption(Cell("…", Tone.DIM))
            self._acting.run(lambda: self.guide.steps[self.index].act(self.scene), self._acted)

    def action_start_over(self) -> None:
        self._again = self._acting.busy
        if self._again:
            self.say("Starting over when this step ends.")
        else:
            self.index = -1
            self.action_step()

    def _acted(self, words: str) -> None:
        last, index = self.index + 1 == len(self.guide.steps), self.index
        if last:
            words += "  That is all: < starts over."
        self._finish(Cell(words, Tone.ACCENT))
        if self._auto and not last:
            self.set_timer(READING_S, lambda: self.action_step() if self.index == index else None)

    def _stumbled(self, problem: Problem) -> None:
        self._finish(Cell(f"{problem.message} < starts over.", Tone.BAD))

    def _finish(self, result: Cell) -> None:
        self._caption(result)
        self.subscription.refresh()
        self.panes.topics.select(self.guide.topic)
        if self._again:
            self.action_start_over()

    def _caption(self, result: Cell) -> None:
        guide, step, self.result = self.guide, self.guide.steps[self.index], result
        servers = f"--bootstrap-server {self.session.settings.servers}"
        command = step.command.format(b=servers, t=guide.topic, g=guide.group)
        self.caption.heading = f"{guide.title} · step {self.index + 1} of {len(guide.steps)}"
        self.caption.show([Cell(step.watch, Tone.STRONG), Cell(f"$ {command}", Tone.DIM), result])


class DemoApp(KafkaTui):
    CSS_PATH = "app.tcss"
    guide: Guide | None = None
    auto = projector = False

    def action_profiles(self) -> None:
        assert isinstance(self.screen, View)
        self.screen.say("A demo stays on its own broker. Start kafkatui itself for your profiles.")

    def main_screen(self) -> MainScreen:
        if self.guide:
            return GuideScreen(
                self.session,
                self.subscription,
                self.guide,
                auto=self.auto,
                projector=self.projector,
            )
        return WorldScreen(self.session, self.subscription, projector=self.projector)


def demo_app(
    stage: Stage,
    guide: str | None = None,
    *,
    auto: bool = False,
    projector: bool = False,
    ascii_only: bool = False,
    theme: str | None = None,
) -> DemoApp:
    session = Session(stage.settings)
    subscription = session.subscribe(refresh_s=0.5)
    subscription.start()
    app = DemoApp(
        session,
        subscription,
        Options(read_only=stage.settings.read_only),
        ascii_only=ascii_only,
        theme=theme,
    )
    app.guide, app.auto, app.projector = GUIDES.get(guide or ""), auto, projector
    return app
