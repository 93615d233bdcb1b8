"""Sending a record again, to its own topic or another, as it is or edited."""

import io
import json
from dataclasses import replace

from kafkatui.changes.plans.plan import Plan
from kafkatui.changes.plans.produce import ProduceRequest
from kafkatui.changes.produce import plan_produce
from kafkatui.changes.steps import plan_of
from kafkatui.model import units
from kafkatui.model.problem import Code
from kafkatui.model.records import Record
from kafkatui.present import editable
from kafkatui.records.loading import Format
from kafkatui.records.shape import to_json
from kafkatui.session.session import Session
from kafkatui.ui.widgets.form import Field, Values
from kafkatui.ui.widgets.refusal import BrokerError, blame, read, refusal
from kafkatui.ui.wizards.fields import chosen, read_one_selection
from kafkatui.ui.wizards.frame import Wizard

LONGEST_KEY, LONGEST_VALUE = 2 << 10, 64 << 10
"""In bytes. More does not fit a line, and makes a text box slow."""
TEXT, BASE64, NULL, UNCHANGED = "text", "base64", "null", "unchanged"
_TIMES = {
    "now": "It gets the time at which it is sent.",
    "original": "It keeps its timestamp, and retention counts from that.",
}


def resend_wizard(session: Session, topic: str, record: Record) -> Wizard:
    stays = (
        f"On its own topic it stays on partition {record.partition}, unless you edit the key. "
        "Otherwise the key chooses. orders:2 names a partition."
    )
    fields = [
        Field("topic", "To topic", topic, stays),
        *_data_fields("key", record.key, lines=False),
        *_data_fields("value", record.value, lines=True),
        *_header_fields(record),
        Field("time", "Timestamp", choices=_TIMES),
    ]

    def plan(values: Values) -> Plan:
        target = read(values, "topic", read_one_selection)
        if target.partitions and len(target.partitions) > 1:
            raise refusal("topic", "Name one partition, or none.")
        edited = _edited(record, values)
        row = {**to_json(edited), "topic": topic}
        if target.topic != topic or edited.key != record.key:
            del row["partition"]
        if values["time"] == "now":
            del row["timestamp_ms"]
        line = io.BytesIO(json.dumps(row).encode())
        partition = target.partitions[0] if target.partitions else None
        request = ProduceRequest(target.topic, line, Format("records"), partition)
        with blame("topic", Code.UNKNOWN_TOPIC, Code.REFUSED, BrokerError.INVALID_TOPIC):
            return plan_of(session, [plan_produce(session, request)])

    title = f"Send again: {topic}-{record.partition} offset {record.offset:,}"
    return Wizard(session, title, fields, plan)


def _data_fields(name: str, data: bytes | None, *, lines: bool) -> list[Field]:
    """A choice of spelling, and a field for each spelling that starts with the same bytes."""
    forms = {
        TEXT: "UTF-8 text. Empty is 0 bytes, which is not null.",
        BASE64: "Any bytes, such as Avro or text with control characters.",
        NULL: "No value. On a compacted topic that deletes the key." if lines else "No key.",
    }
    content = data or b""
    too_long = len(content) > (LONGEST_VALUE if lines else LONGEST_KEY)
    if too_long:
        size = units.size(len(content))
        forms = {UNCHANGED: f"At {size} it is too long to edit, but you can replace it.", **forms}
        content = b""
    text = editable.as_lines(content) if lines else editable.as_line(content)
    if too_long:
        form = UNCHANGED
    elif data is None:
        form = NULL
    else:
        form = BASE64 if text is None else TEXT
    label, choice = name.title(), f"{name}_as"
    leaving = " Tab moves on." if lines else ""
    as_text = Field(
        name, label, text or "", forms[TEXT] + leaving, lines=lines, when=chosen(choice, TEXT)
    )
    as_base64 = replace(
        as_text,
        name=f"{name}_base64",
        value=editable.as_base64(content),
        hint=f"In base64. {forms[BASE64]}{leaving}",
        when=chosen(choice, BASE64),
    )
    return [Field(choice, f"{label} as", form, choices=forms), as_text, as_base64]


def _header_fields(record: Record) -> list[Field]:
    text = editable.header_lines(record.headers)
    hint = (
        'One on each line: name=text, name="JSON string", name=base64:AAE=, '
        "or a bare name for null. Tab moves on."
    )
    field = Field("headers", "Headers", text, hint, lines=True, wraps=False)
    if len(text) <= LONGEST_VALUE:
        return [field]
    forms = {UNCHANGED: "They are too long to edit, but you can replace them.", TEXT: hint}
    replacement = replace(field, value="", when=chosen("headers_as", TEXT))
    return [Field("headers_as", "Headers as", choices=forms), replacement]


def _edited(record: Record, values: Values) -> Record:
    key, value = _data(values, "key", record.key), _data(values, "value", record.value)
    headers = record.headers
    if values.get("headers_as") != UNCHANGED:
        headers = read(values, "headers", editable.read_headers)
    return record._replace(key=key, value=value, headers=headers)


def _data(values: Values, name: str, original: bytes | None) -> bytes | None:
    form = values[f"{name}_as"]
    if form == TEXT:
        return read(values, name, lambda text: editable.from_lines(text, original or b""))
    if form == BASE64:
        return read(values, f"{name}_base64", editable.from_base64)
    return original if form == UNCHANGED else None
