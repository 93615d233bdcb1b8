"""One record in full."""

import json
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from kafkatui.model import units
from kafkatui.model.records import Record
from kafkatui.model.topology import TopicPartition
from kafkatui.present.readable import LONGEST_SHOWN, Readable
from kafkatui.present.record_detail import TITLE_WIDTH, Limit
from kafkatui.present.records import why_raw
from kafkatui.present.table import Cell, Tone
from kafkatui.records.shape import encode, to_json
from kafkatui.records.texts import unescaped
from kafkatui.ui.screens.view import View
from kafkatui.ui.widgets.record_view import RecordView
from kafkatui.ui.wizards.resend import resend_wizard

IN_FULL = Limit(LONGEST_SHOWN, 2000, "y copies the whole record.")


def record_line(topic: str, record: Record) -> str:
    """With its topic, so that loading it into another does not keep its partition."""
    return json.dumps({"topic": topic, **to_json(record)})


class RecordScreen(View):
    TITLE = "Record"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "match(1)", "next", tooltip="The next match in this record"),
        Binding("p", "match(-1)", "previous", tooltip="The previous match in this record"),
        Binding("y", "copy_record", "copy record", tooltip="Copy the record as JSON"),
        Binding("v", "copy_value", "copy value", tooltip="Copy its value; base64 if it is binary"),
        Binding("d", "copy_decoded", "copy decoded", tooltip="Copy its value as it is decoded"),
        Binding("P", "resend", "send again", tooltip="Send it again, edited or to another topic"),
        Binding("o", "copy_offset", "copy offset", tooltip="Copy its offset"),
    ]

    def __init__(self, topic: str, shown: Readable, hit_index: int = 0) -> None:
        super().__init__()
        record = shown.record
        self._topic, self._shown, self._record = topic, shown, record
        title = f"Record · {topic}-{record.partition} · offset {record.offset:,}"
        when = "(none)" if record.timestamp_ms is None else units.instant_both(record.timestamp_ms)
        self.about = TopicPartition(topic, record.partition)
        self.view = RecordView(title, IN_FULL)
        self.view.lead = [[Cell("Time".ljust(TITLE_WIDTH), Tone.STRONG), Cell(when, Tone.DIM)]]
        self.view.shown, self.view.hit_index = shown, hit_index

    def content(self) -> ComposeResult:
        yield self.view

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "match" or bool(self._shown.hits)

    def action_match(self, by: int) -> None:
        if not self.view.step(by):
            self.say(f"This is the {'last' if by > 0 else 'first'} match in this record.")

    def action_copy_record(self) -> None:
        self.copy(record_line(self._topic, self._record), "the record")

    def action_copy_value(self) -> None:
        text, _ = encode(self._record.value)
        self.copy(text or "", "the value")

    def action_copy_decoded(self) -> None:
        decoded = self._shown.found.value
        text, encoding = encode(self._record.value)
        if decoded and decoded.problem:
            self.say(f"The value is not decoded. {why_raw(decoded)}", Tone.WARN)
        elif decoded:
            self.copy(decoded.text, "the decoded value")
        elif encoding == "base64":
            self.say("The value is binary, and has no schema. v copies it as base64.", Tone.WARN)
        else:
            self.copy(unescaped(text or ""), "the value")

    def action_copy_offset(self) -> None:
        self.copy(str(self._record.offset), "the offset")

    def action_resend(self) -> None:
        self.app.push_screen(resend_wizard(self.session, self._topic, self._record))
