"""One record in a frame. It scrolls to the current match."""

from kafkatui.present.highlight import Row
from kafkatui.present.readable import MOST_SPANS, Hit, Readable
from kafkatui.present.record_detail import Limit, detail
from kafkatui.present.table import Tone
from kafkatui.ui.widgets.lines import Line, fitted
from kafkatui.ui.widgets.panel import Panel, more


class RecordView(Panel):
    def __init__(self, title: str, limit: Limit, *, keys: str = "") -> None:
        """`keys` is named in the frame where there is room."""
        super().__init__(title)
        self.shown: Readable | None = None
        self.hit_index = 0
        self.lead: list[Row] = []
        """Rows to go above the record."""
        self._limit, self._keys = limit, keys
        self._rows: list[Row] = []
        self._rows_width: int | None = None

    @property
    def hit(self) -> Hit | None:
        return self.shown.hits[self.hit_index] if self.shown and self.shown.hits else None

    def show(self, shown: Readable | None, hit_index: int = 0) -> None:
        if shown is not self.shown:
            self.top = 0
        self.shown, self.hit_index, self._rows_width = shown, hit_index, None
        self.redraw()

    def step(self, by: int) -> bool:
        """To the next or previous match of this record, if it has one."""
        index = self.hit_index + by
        if self.shown is None or not 0 <= index < len(self.shown.hits):
            return False
        self.show(self.shown, index)
        return True

    def body(self, width: int, height: int) -> list[Line]:
        if self._rows_width != width:
            rows = detail(self.shown, self.hit, width, self._limit) if self.shown else []
            self._rows, self._rows_width = self.lead + rows, width
            if self.hit:
                self._reveal_match(height)
        self.length, self.room = len(self._rows), height
        self.top = max(0, min(self.top, self.length - height))
        return [fitted(row, width) for row in self._rows[self.top : self.top + height]]

    def _reveal_match(self, height: int) -> None:
        marked = [
            y for y, row in enumerate(self._rows) for cell in row if cell.tone is Tone.CURRENT_MATCH
        ]
        if marked and not self.top <= marked[0] <= marked[-1] < self.top + height:
            self.top = marked[0] - height // 3

    def footing(self) -> str:
        parts = []
        if self.shown and (hits := self.shown.hits):
            has_more = any(len(hit.part.spans) == MOST_SPANS for hit in hits)
            parts.append(f"match {self.hit_index + 1:,} of {len(hits):,}{'+' if has_more else ''}")
        if (hidden := self.length - self.top - self.room) > 0:
            parts.append(more(hidden).text)
        if self._keys and len(" · ".join([self._keys, *parts])) <= self.size.width - 6:
            parts.insert(0, self._keys)
        return " · ".join(parts)
