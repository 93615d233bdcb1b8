"""One record in full."""

import json
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from kafkatui.model.records import Record
from kafkatui.present.records import detail
from kafkatui.records.shape import encode, to_json
from kafkatui.ui.screens.view import View
from kafkatui.ui.widgets.prose import Prose


class RecordScreen(View):
    TITLE = "Record"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "copy_record", "copy record", tooltip="Copy the record as JSON"),
        Binding("v", "copy_value", "copy value", tooltip="Copy its value; base64 if it is binary"),
        Binding("o", "copy_offset", "copy offset", tooltip="Copy its offset"),
    ]

    def __init__(self, topic: str, record: Record) -> None:
        super().__init__()
        self._record = record
        self.prose = Prose(f"Record · {topic}-{record.partition} · offset {record.offset:,}")

    def content(self) -> ComposeResult:
        yield self.prose

    def on_mount(self) -> None:
        self.prose.show(detail(self._record))

    def action_copy_record(self) -> None:
        self.copy(json.dumps(to_json(self._record)), "the record")

    def action_copy_value(self) -> None:
        text, _ = encode(self._record.value)
        self.copy(text or "", "the value")

    def action_copy_offset(self) -> None:
        self.copy(str(self._record.offset), "the offset")
