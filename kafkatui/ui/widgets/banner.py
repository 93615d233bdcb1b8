"""The top line: which cluster this is, how fresh the view is, and how much is in trouble."""

import operator
from itertools import islice
from typing import Protocol

from rich.style import Style
from textual.containers import Horizontal

from kafkatui.model import units
from kafkatui.model.brokers import ClusterHealth, cluster_health
from kafkatui.model.snapshot import Snapshot
from kafkatui.present.health import read_at_ms, staleness
from kafkatui.present.replication import AILMENTS
from kafkatui.present.table import Cell, Tone, marked
from kafkatui.present.width import clip_middle, width_of
from kafkatui.session.session import Session
from kafkatui.session.subscription import Subscription
from kafkatui.settings.settings import Settings
from kafkatui.ui.theme import banner_style
from kafkatui.ui.widgets.lines import Line, Lines, StyledText, spread

LONGEST_NAME = 26
WIDTH_FOR_DISK, WIDTH_FOR_TOPICS, WIDTH_FOR_BOTH = 82, 92, 92


class Connected(Protocol):
    """The app, as a screen sees it."""

    session: Session
    subscription: Subscription


class Banner(Horizontal):
    """The clock is a widget of its own, since a widget's line is always sent whole."""

    def __init__(self, connected: Connected) -> None:
        settings, subscription = connected.session.settings, connected.subscription
        self._summary, self._clock = (
            _Overview(settings, subscription),
            _Clock(settings, subscription),
        )
        super().__init__(self._summary, self._clock)
        self._clock.tick()

    def health(self, snapshot: Snapshot) -> ClusterHealth:
        return self._summary.health(snapshot)

    def redraw(self) -> None:
        self._summary.redraw()
        self._clock.tick()


def _cluster_name(settings: Settings) -> str:
    """Short enough to leave room for what follows it."""
    return clip_middle(settings.profile or settings.servers.partition(",")[0], LONGEST_NAME)


class _Tinted(Lines):
    """In the profile's colour, if it has one."""

    def __init__(self, settings: Settings, subscription: Subscription) -> None:
        super().__init__()
        self._settings, self._subscription = settings, subscription

    def style_of(self, span: StyledText) -> Style:
        colour = self._settings.colour
        if colour and self.app.no_color:
            return super().style_of(span._replace(cursor=True))
        return banner_style(colour) if colour else super().style_of(span)


class _Overview(_Tinted):
    _counted: tuple[object, int, int] = (None, 0, 0)
    """The topics that were last counted, and how many topics and groups were in trouble."""
    _judged: tuple[object, object, object] = None, None, None
    _health = ClusterHealth({}, {})

    def health(self, snapshot: Snapshot) -> ClusterHealth:
        sources = snapshot.topics, snapshot.brokers, snapshot.broker_problems
        if any(map(operator.is_not, sources, self._judged)):
            self._judged, self._health = sources, cluster_health(snapshot)
        return self._health

    def draw(self, width: int, height: int) -> list[Line]:
        snapshot, settings = self._subscription.snapshot, self._settings
        left = [
            Cell(" kafkatui ", Tone.ACCENT),
            Cell(f" {_cluster_name(settings)}", Tone.STRONG),
        ]
        details = []
        if settings.read_only:
            details.append(Cell("read-only", Tone.ACCENT))
        if down := self.health(snapshot).troubled_brokers:
            details.append(Cell(f"! broker {units.names(map(str, down), 2)} down", Tone.WARN))
        elif snapshot.brokers:
            details.append(Cell(units.count(len(snapshot.brokers), "broker"), Tone.DIM))
        if snapshot.disk and width >= WIDTH_FOR_DISK:
            details.append(Cell(f"disk: {snapshot.disk}", Tone.DIM))
        right = [Cell(f" {text} ", tone) for text, tone in self._trouble(snapshot, width)]
        for detail in details:
            longer = [*left, Cell(" · ", Tone.DIM), detail]
            fits = sum(width_of(cell.text) for cell in longer + right) <= width
            if fits or detail.tone is not Tone.DIM:
                left = longer
        return [spread(left, right, width)]

    def _trouble(self, snapshot: Snapshot, width: int) -> list[Cell]:
        if self._counted[0] is not snapshot.topics:
            hit = [own for topic in snapshot.troubled if (own := topic.groups_in_trouble)]
            self._counted = snapshot.topics, len(hit), len(frozenset().union(*hit))
        _, topics, groups = self._counted
        cells = []
        for ailment, count in islice(self.health(snapshot).counts.items(), 1):
            note = AILMENTS[ailment]._replace(text=f"{count:,} {AILMENTS[ailment].text}")
            cells.append(note._replace(text=marked(note)))
        if groups and (width >= WIDTH_FOR_BOTH or not cells):
            words = f"! {units.count(groups, 'group')} in trouble"
            if width >= WIDTH_FOR_TOPICS and not cells:
                words += f" on {units.count(topics, 'topic')}"
            cells.append(Cell(words, Tone.WARN))
        if snapshot.cluster_id and snapshot.swept < 1:
            cells.append(Cell(f"{snapshot.swept:.0%} checked", Tone.DIM))
        elif snapshot.misses_groups:
            cells.append(Cell("? not all groups seen", Tone.WARN))
        return cells


class _Clock(_Tinted):
    def tick(self) -> None:
        subscription = self._subscription
        at_ms = read_at_ms(subscription.snapshot, subscription.focus.selected) or 0
        words, tone = stale_note(subscription) or Cell(f"updated {units.clock(at_ms)}", Tone.DIM)
        self.say(Cell(f" {words} ", tone))


def stale_note(subscription: Subscription) -> Cell | None:
    freshness, selected = subscription.selected_freshness(), subscription.focus.selected
    return staleness(subscription.snapshot, selected, freshness, paused=subscription.paused)
