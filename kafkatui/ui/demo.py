"""The app as the demo runs it."""

from kafkatui.demo.guides import GUIDES, Guide
from kafkatui.demo.stage import Stage
from kafkatui.model.events import EventKind
from kafkatui.present.table import Cell, Tone
from kafkatui.session.session import Session
from kafkatui.settings.options import Options
from kafkatui.ui.app import KafkaTui
from kafkatui.ui.guide import GuideScreen
from kafkatui.ui.main.screen import MainScreen
from kafkatui.ui.projector import DemoScreen
from kafkatui.ui.screens.view import View


class WorldScreen(DemoScreen):
    def news(self) -> Cell:
        if any(each.kind is EventKind.DELETED for each in self.panes.snapshot.events):
            return super().news()
        return Cell(f"Guided demos: kafkatui demo {' | '.join(GUIDES)}", Tone.ACCENT)


class DemoApp(KafkaTui):
    CSS_PATH = "app.tcss"
    guide: Guide | None = None
    auto = projector = False

    def action_profiles(self) -> None:
        assert isinstance(self.screen, View)
        self.screen.say("A demo stays on its own broker. Start kafkatui itself for your profiles.")

    def main_screen(self) -> MainScreen:
        if self.guide:
            return GuideScreen(self.session, self.subscription, self.guide, auto=self.auto)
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
