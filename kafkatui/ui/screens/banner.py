"""The top line: which cluster this is, how fresh the view is, and how much is in trouble."""

from rich.style import Style
from textual.containers import Horizontal

from kafkatui.model import units
from kafkatui.model.snapshot import Snapshot
from kafkatui.present.table import Cell, Tone
from kafkatui.ui.theme import banner_style
from kafkatui.ui.widgets.lines import Line, Lines, StyledText, spread
from kafkatui.watch.scheduler import Watcher

OLD_AFTER_REFRESHES = 3


class Banner(Horizontal):
    """The clock is a widget of its own, since a widget's line is always sent whole."""

    def __init__(self, watcher: Watcher) -> None:
        self._summary, self._clock = _Summary(watcher), _Clock(watcher)
        super().__init__(self._summary, self._clock)

    def redraw(self) -> None:
        self._summary.redraw()
        self._clock.tick()


class _Tinted(Lines):
    """In the profile's colour, if it has one."""

    def __init__(self, watcher: Watcher) -> None:
        super().__init__()
        self._watcher = watcher

    def style_of(self, span: StyledText) -> Style:
        colour = self._watcher.observer.settings.colour
        if colour and self.app.no_color:
            return super().style_of(span._replace(cursor=True))
        return banner_style(colour) if colour else super().style_of(span)


class _Summary(_Tinted):
    _counted: tuple[object, int, int] = (None, 0, 0)

    def draw(self, width: int, height: int) -> list[Line]:
        observer = self._watcher.observer
        snapshot, settings = observer.snapshot, observer.settings
        name = [
            Cell(" kafkatui ", Tone.ACCENT),
            Cell(f" {settings.profile or settings.servers}", Tone.STRONG),
        ]
        facts = [Cell("read-only", Tone.ACCENT)] * settings.read_only
        if down := snapshot.broker_problems:
            facts.append(Cell(f"! broker {units.names(map(str, down), 2)} down", Tone.WARN))
        elif snapshot.brokers:
            facts.append(Cell(units.count(len(snapshot.brokers), "broker"), Tone.DIM))
        if snapshot.disk and width >= 82:
            facts.append(Cell(f"disk: {snapshot.disk}", Tone.DIM))
        left = name + [cell for fact in facts for cell in (Cell(" · ", Tone.DIM), fact)]
        right = [Cell(f" {text} ", tone) for text, tone in self._trouble(snapshot, width)]
        return [spread(left, right, width)]

    def _trouble(self, snapshot: Snapshot, width: int) -> list[Cell]:
        if self._counted[0] is not snapshot.topics:
            hit = [
                found for topic in snapshot.topics.values() if (found := topic.groups_in_trouble)
            ]
            self._counted = snapshot.topics, len(hit), len(frozenset().union(*hit))
        _, topics, groups = self._counted
        where = f" on {units.count(topics, 'topic')}" * (width >= 92)
        cells = [Cell(f"! {units.count(groups, 'group')} in trouble{where}", Tone.WARN)] * bool(
            groups
        )
        if snapshot.cluster_id and snapshot.swept < 1:
            cells.append(Cell(f"{snapshot.swept:.0%} checked", Tone.DIM))
        elif snapshot.listing_problem or snapshot.group_problems:
            cells.append(Cell("? not all groups seen", Tone.WARN))
        return cells


class _Clock(_Tinted):
    def tick(self) -> None:
        at_ms = self._watcher.observer.snapshot.at_ms or 0
        words, tone = staleness(self._watcher) or Cell(f"updated {units.clock(at_ms)}", Tone.DIM)
        self.say(Cell(f" {words} ", tone))


def staleness(watcher: Watcher) -> Cell | None:
    """Why the snapshot cannot be taken for the present, if it cannot."""
    snapshot = watcher.observer.snapshot
    if snapshot.at_ms is None:
        return (
            Cell("no connection", Tone.BAD) if snapshot.problem else Cell("connecting…", Tone.DIM)
        )
    age = watcher.observer.now() - snapshot.at_ms
    if watcher.paused:
        return Cell(f"PAUSED, {units.age(age)} old", Tone.WARN)
    if snapshot.problem or age > OLD_AFTER_REFRESHES * watcher.refresh_s * 1000 + 1000:
        return Cell(f"OLD DATA: {units.age(age)}", Tone.BAD)
    return None
