"""A list of records, with a preview of the selected one."""

from collections.abc import Sequence
from typing import ClassVar, cast

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container

from kafkatui.model.topology import TopicPartition
from kafkatui.present.readable import Readable
from kafkatui.present.record_detail import Limit
from kafkatui.present.record_table import record_columns
from kafkatui.present.records import stamp
from kafkatui.present.table import Cell, Table
from kafkatui.ui.screens.record import RecordScreen, record_line
from kafkatui.ui.screens.table_screen import TableScreen
from kafkatui.ui.widgets.form import Remembering
from kafkatui.ui.widgets.record_view import RecordView
from kafkatui.ui.wizards.resend import resend_wizard

SIDE_BY_SIDE = 110
"""The columns that the preview needs to stand beside the list."""
IN_PREVIEW = Limit(8 << 10, 100, "Enter shows more.")
"""Small, because it is laid out at each move of the cursor."""


class RecordList(TableScreen[Readable]):
    TITLE = "Lists of records"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("P", "resend", "send again", tooltip="Send it again, edited or to another topic"),
        Binding("z", "preview", "Preview", show=False, tooltip="Hide the preview, or show it"),
        Binding("J", "scroll(1)", "Preview down", show=False, tooltip="Scroll the preview down"),
        Binding("K", "scroll(-1)", "Preview up", show=False, tooltip="Scroll the preview up"),
        Binding("y", "copy", "Copy", show=False, tooltip="Copy the record as JSON"),
        Binding("enter", "open", show=False),
    ]

    def __init__(self, title: str, topic: str) -> None:
        super().__init__(title)
        self.topic = topic
        self.preview = RecordView("Preview", IN_PREVIEW, keys="J K scroll · z hides")
        self._both = Container(self.list, self.preview, id="records")
        self._columns = record_columns(lambda: self.preview.hit)
        self._remembered = cast(Remembering, self.app).remembered
        self.preview.display = self._remembered.get("preview") != "hidden"
        self._both.set_class(self.app.size.width < SIDE_BY_SIDE, "stacked")

    def content(self) -> ComposeResult:
        yield self._both

    def on_resize(self, event: events.Resize) -> None:
        self._both.set_class(event.size.width < SIDE_BY_SIDE, "stacked")

    def show_records(self, records: Sequence[Readable], empty: Cell, *, afresh: bool) -> None:
        table = Table(self._columns, records, lambda each: each.place, empty)
        self.list.show(table, afresh=afresh)
        self.on_table_view_moved()  # At once, so that no frame previews a record of the old list.

    def on_table_view_moved(self) -> None:
        if self.list.selected is not self.preview.shown:
            self._preview_selected()

    def _preview_selected(self, hit_index: int = 0) -> None:
        shown = self.list.selected
        self.preview.heading = _title(shown) if shown else "Preview"
        self.preview.show(shown, hit_index)
        if self.preview.hit:
            self.list.redraw()

    def step_to_match(self, by: int) -> None:
        """Through the matches of the selected record, and then on to its neighbour."""
        if self.preview.step(by):
            self.list.redraw()
        elif 0 <= self.list.cursor + by < len(self.list.rows):
            self.list.action_move(by)
            hits = self.list.rows[self.list.cursor].hits
            self._preview_selected(len(hits) - 1 if hits and by < 0 else 0)
        elif self.list.rows:
            self.say(f"This is the {'last' if by > 0 else 'first'} match.")

    def on_table_view_chosen(self) -> None:
        self.action_open()

    def action_open(self) -> None:
        self.on_table_view_moved()
        if shown := self.list.selected:
            self.app.push_screen(RecordScreen(self.topic, shown, self.preview.hit_index))

    def action_preview(self) -> None:
        self.preview.display = not self.preview.display
        self._remembered["preview"] = "shown" if self.preview.display else "hidden"
        self.set_focus(self.list)
        if not self.preview.display:
            self.say("The preview is hidden. z shows it again.")

    def action_scroll(self, direction: int) -> None:
        self.preview.action_move(direction * max(1, self.preview.room // 2))

    def partition(self) -> TopicPartition | None:
        shown = self.list.selected
        return TopicPartition(self.topic, shown.record.partition if shown else 0)

    def action_copy(self) -> None:
        if shown := self.list.selected:
            self.copy(record_line(self.topic, shown.record), "the record")

    def action_resend(self) -> None:
        if shown := self.list.selected:
            self.app.push_screen(resend_wizard(self.session, self.topic, shown.record))


def _title(shown: Readable) -> str:
    partition, offset, timestamp_ms, *_ = shown.record
    when = "no timestamp" if timestamp_ms is None else f"{stamp(timestamp_ms).text} UTC"
    return f"{partition}@{offset:,} · {when}"
