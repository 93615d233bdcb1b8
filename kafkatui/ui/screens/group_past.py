"""The top of the group view: how the group is doing, and its lag and rates over time."""

import time
from collections.abc import Mapping, Sequence

from textual.geometry import Size

from kafkatui.model import units
from kafkatui.model.history import LEAST_GAP_MS, Sample, Series, curves, filled_in, window_of
from kafkatui.model.snapshot import Snapshot
from kafkatui.present import charts
from kafkatui.present.table import Cell
from kafkatui.session.session import Session
from kafkatui.session.timeline import BUCKETS, group_past
from kafkatui.ui.background import Jobs
from kafkatui.ui.widgets.lines import Line, fitted
from kafkatui.ui.widgets.panel import Panel
from kafkatui.ui.widgets.prose import laid_out

SPANS_MS = (units.HOUR, units.DAY, 7 * units.DAY, 30 * units.DAY, 10 * units.MINUTE)
READ_AGAIN_S = 3.0
Samples = Mapping[Series, Sequence[Sample]]


class GroupPast(Panel, can_focus=False):
    def __init__(self, session: Session, group: str) -> None:
        super().__init__(f"Group · {group}", classes="fit")
        self._session, self._group = session, group
        self._notes: Sequence[Cell] = ()
        self._span, self._due, self._read_at_ms = 0, 0.0, session.now()
        self._seen: Samples = {}
        self._inferred: Samples | None = None
        """From the broker's log of commits. It is read once for each span."""
        # What cannot be read leaves a gap in the charts, and the rows under them say why.
        self._recalling, self._inferring = Jobs(self, lambda _: None), Jobs(self, lambda _: None)

    def show(self, snapshot: Snapshot, notes: Sequence[Cell]) -> None:
        session, span_ms = self._session, SPANS_MS[self._span]
        topics = snapshot.topics_of([self._group]) & snapshot.topics.keys()
        if topics and time.monotonic() >= self._due and not self._recalling.busy:
            self._due = time.monotonic() + READ_AGAIN_S
            wanted = {Series(self._group, name): snapshot.topics[name].topic.id for name in topics}
            self._recalling.run(
                lambda: session.memory.samples(wanted, session.now() - span_ms), self._take_seen
            )
        is_read = all(self._group in snapshot.topics[name].groups for name in topics)
        if topics and is_read and self._inferred is None:
            self._inferred = {}
            self._inferring.run(
                lambda: group_past(session, snapshot, self._group, span_ms), self._take_inferred
            )
        width, before, self._notes = max(1, self.size.width - 4), self._notes, notes
        if len(laid_out(notes, width)) != len(laid_out(before, width)):
            self.refresh(layout=True)
        self.redraw()

    def zoom(self) -> None:
        self._span, self._due, self._inferred = (self._span + 1) % len(SPANS_MS), 0.0, None
        self._recalling.drop()

    def _take_seen(self, samples: Samples) -> None:
        self._seen, self._read_at_ms = samples, self._session.now()
        self.redraw()

    def _take_inferred(self, samples: Samples) -> None:
        self._inferred = samples
        self.redraw()

    @property
    def _lag_height(self) -> int:
        """2 lines of 24, 6 of 36 and 10 of 50."""
        return max(2, (self.app.size.height - 18) // 3)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        frame, rates_and_axis = 2, 3
        return len(laid_out(self._notes, width - 4)) + self._lag_height + rates_and_axis + frame

    def body(self, width: int, height: int) -> list[Line]:
        span_ms = SPANS_MS[self._span]
        near_ms = min(LEAST_GAP_MS, span_ms // BUCKETS)
        series = filled_in(self._seen, self._inferred or {}, near_ms).values()
        window = window_of(series, self._read_at_ms, span_ms, charts.chart_width(width))
        drawn = charts.group_charts(curves(series, window), window, self._lag_height)
        return [fitted(line, width) for line in (*laid_out(self._notes, width), *drawn)][:height]

    def footing(self) -> str:
        return f"up to {units.duration(SPANS_MS[self._span])} · z changes that"
