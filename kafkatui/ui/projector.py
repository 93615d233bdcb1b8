"""The demo's main screen, which can give way to one large picture."""

from dataclasses import replace
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from kafkatui.present.projection import Projected
from kafkatui.session.scheduler import Focus
from kafkatui.session.session import Session
from kafkatui.session.subscription import Subscription
from kafkatui.ui.main.screen import MainScreen
from kafkatui.ui.widgets.projection import Projection, focus_on


class DemoScreen(MainScreen):
    TITLE = "Demo"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("Z", "project", "projector", tooltip="Switch between the picture and the panes"),
    ]

    def __init__(self, session: Session, subscription: Subscription, *, projector: bool) -> None:
        super().__init__(session, subscription)
        self.projection = Projection(session, self.tick)
        self.keys.leading = ("project",)
        self._project(projector)

    def content(self) -> ComposeResult:
        yield from super().content()
        yield self.projection

    def picture(self) -> Projected | None:
        topic, view = self.panes.topic, self.panes.partition
        return self.projection.picture_of(topic, view.tp.partition) if topic and view else None

    def wanted_focus(self) -> Focus:
        shown = self.projection.shown
        focus = super().wanted_focus()
        if shown is None:
            return focus
        own = focus_on(shown)
        if self.projection.display:
            return own
        return replace(
            focus,
            detailed=tuple(dict.fromkeys(focus.detailed + own.detailed)),
            logs=tuple(dict.fromkeys(focus.logs + own.logs)),
        )

    def tick(self) -> None:
        self.projection.show(self.picture())
        super().tick()

    def offer_connections(self, offered: bool) -> None:
        """A demo has its own broker."""

    def action_project(self) -> None:
        self._project(not self.projection.display)
        self.set_focus(self.panes.topics if self.frame.display else self.projection)

    def _project(self, alone: bool) -> None:
        self.projection.display, self.frame.display = alone, not alone
        for pane in self.panes.all:
            pane.can_focus = not alone
