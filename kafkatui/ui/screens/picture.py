"""A topic drawn large. A short partition shows each of its records."""

from textual.app import ComposeResult

from kafkatui.model.topology import TopicPartition
from kafkatui.session.session import Session
from kafkatui.ui.screens.view import View
from kafkatui.ui.widgets.projection import Projection, focus_on


class PictureScreen(View):
    TITLE = "Picture"

    def __init__(self, session: Session, tp: TopicPartition) -> None:
        super().__init__()
        self.about, self.projection = tp, Projection(session, self.tick)

    def content(self) -> ComposeResult:
        yield self.projection

    def tick(self) -> None:
        assert self.about
        topic = self.subscription.snapshot.topics.get(self.about.topic)
        shown = self.projection.picture_of(topic, self.about.partition) if topic else None
        self.projection.show(shown)
        if shown:
            self.subscription.look_at(focus_on(shown))
        super().tick()
