"""The panel that draws a topic large, and reads the records that it needs for that."""

from collections.abc import Callable, Sequence

from textual.message_pump import MessagePump

from kafkatui.model.snapshot import PartitionView, TopicView
from kafkatui.present import projection
from kafkatui.present.projection import Projected
from kafkatui.present.table import Cell, Tone
from kafkatui.session.scheduler import Focus
from kafkatui.session.session import Session
from kafkatui.session.short_logs import ShortLogs
from kafkatui.ui.background import Jobs
from kafkatui.ui.widgets.lines import Line, fitted
from kafkatui.ui.widgets.panel import Panel, more

MOST_PARTITIONS = 8


class RecordFeed:
    """Keeps the records of short partitions current, in the background."""

    def __init__(self, session: Session, owner: MessagePump, changed: Callable[[], object]) -> None:
        self.short_logs, self._changed = ShortLogs(session), changed
        self._jobs = Jobs(owner, lambda _: None)

    def follow(self, topic: TopicView, views: Sequence[PartitionView]) -> bool:
        """Returns whether the records that it has are those of these views."""
        outdated = self.short_logs.outdated(topic, views)
        if outdated and not self._jobs.busy:
            self._jobs.run(lambda: self.short_logs.read(topic, outdated), lambda _: self._changed())
        return not outdated


class Projection(Panel):
    def __init__(self, session: Session, changed: Callable[[], object]) -> None:
        super().__init__()
        self._session, self._feed = session, RecordFeed(session, self, changed)
        self.shown: Projected | None = None
        self.is_current = False

    def picture_of(self, topic: TopicView, partition: int = 0) -> Projected:
        """Of the few partitions among which that one is."""
        first = partition - partition % MOST_PARTITIONS
        views = topic.partitions[first : first + MOST_PARTITIONS] or topic.partitions[:1]
        self.is_current = self._feed.follow(topic, views)
        return Projected(topic, views, self._feed.short_logs.logs(topic), self._session.now())

    def show(self, shown: Projected | None) -> None:
        self.shown, self.heading = shown, shown.topic.name if shown else ""
        if shown and len(shown.views) < len(shown.topic.partitions):
            self.heading += f" · {len(shown.views)} of {len(shown.topic.partitions):,} partitions"
        self.redraw()

    def body(self, width: int, height: int) -> list[Line]:
        if self.shown is None:
            return [fitted([Cell("There is no topic to draw yet.", Tone.DIM)], width)]
        head = projection.head(self.shown)
        lines, legend = projection.body(self.shown, width, height - len(head))
        self.length, self.room = len(lines), max(1, height - len(head) - len(legend))
        self.top = max(0, min(self.top, self.length - self.room))
        lines = lines[self.top : self.top + self.room]
        above = (self.room - len(lines)) // 2
        blank: list[list[Cell]] = [[]]
        middle = blank * above + lines + blank * (self.room - len(lines) - above)
        return [fitted(line, width) for line in (*head, *middle, *legend)][:height]

    def footing(self) -> str:
        hidden = self.length - self.top - self.room
        return more(hidden).text if hidden > 0 else ""


def focus_on(shown: Projected) -> Focus:
    tps = tuple(view.tp for view in shown.views)
    return Focus(detailed=(shown.topic.name,), logs=tps, listed=tps)
