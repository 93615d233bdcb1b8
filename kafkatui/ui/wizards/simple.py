"""The shorter forms: trim, produce, create, delete and undo."""

import contextlib
import io
import weakref
from typing import BinaryIO, Literal

from kafkatui.changes.groups import DeleteGroupPlan
from kafkatui.changes.plan import Plan
from kafkatui.changes.produce import ProducePlan, ProduceRequest
from kafkatui.changes.temporary import Guard, running_guard
from kafkatui.changes.topics import CreatePlan, CreateRequest, DeleteTopicPlan
from kafkatui.changes.trim import TrimPlan, TrimRequest
from kafkatui.changes.undo import find_entry, plan_undo
from kafkatui.model.problem import Code, Failure
from kafkatui.present import catalogue
from kafkatui.records.loading import FORMATS, Format, open_input, parse_headers
from kafkatui.settings import parse
from kafkatui.ui.subject import Subject
from kafkatui.ui.widgets.form import Field, Values
from kafkatui.ui.wizards import fields as shared
from kafkatui.ui.wizards.fields import chosen
from kafkatui.ui.wizards.frame import Wizard
from kafkatui.ui.wizards.reset import SETTLE_MS
from kafkatui.watch.observer import Observer

_TRIMS: dict[str, Literal["slowest", "offset", "time", "latest"]] = {
    "slowest group": "slowest",
    "offset": "offset",
    "time": "time",
    "latest": "latest",
}


def trim_wizard(observer: Observer, scope: str) -> Wizard:
    fields = [
        Field("topic", "Topic", scope, "Like orders or orders:0,2."),
        Field(
            "to",
            "Delete up to",
            hint="Everything below this point goes at once.",
            choices=list(_TRIMS),
        ),
        Field(
            "offset",
            "Offset",
            hint="This becomes the earliest offset.",
            when=chosen("to", "offset"),
        ),
        *shared.time_fields(chosen("to", "time")),
    ]

    def plan(values: Values) -> Plan:
        to, value, caveat = _TRIMS[values["to"]], 0, ""
        if to == "offset":
            value = parse.integer(values["offset"])
        elif to == "time":
            value, caveat = shared.read_time(values, observer.now())
        return TrimPlan(
            observer, TrimRequest(shared.read_one_selection(values["topic"]), to, value, caveat)
        )

    return Wizard(observer, "Trim", fields, plan, focus="to")


def produce_wizard(subject: Subject) -> Wizard:
    observer, topic = subject.observer, subject.topic.name
    shapes = "lines: a value on each line. keyed: key:value. records: JSON, as exported."
    fields = [
        Field("format", "Format", hint=shapes, choices=FORMATS),
        Field("source", "From", choices=("typing", "file")),
        Field(
            "typed",
            "Records",
            hint="One on each line. Tab moves on.",
            lines=True,
            when=chosen("source", "typing"),
        ),
        Field(
            "path",
            "File",
            hint="All of it is checked before anything is sent.",
            when=chosen("source", "file"),
        ),
        Field("partition", "Partition", hint="Empty leaves it to the key, or to the file."),
        Field("headers", "Headers", hint="Optional, like: source=replay attempt=2"),
        Field("time", "Timestamp (UTC)", hint="Empty means now, or what the file says."),
        Field(
            "null",
            "Null marker",
            hint="A key or value spelled so is null: a tombstone.",
            when=chosen("format", "lines", "keyed"),
        ),
    ]
    files = contextlib.ExitStack()

    def plan(values: Values) -> Plan:
        file: BinaryIO = io.BytesIO(values["typed"].encode(errors="replace"))
        if values["source"] == "file":
            if values["path"].strip() in ("", "-"):
                raise Failure(Code.USAGE, "Name the file.")
            file = files.enter_context(open_input(values["path"].strip()))
        stamp = parse.instant(values["time"], observer.now()).ms if values["time"].strip() else None
        request = ProduceRequest(
            topic,
            file,
            Format(values["format"], null_marker=values["null"] or None),
            shared.optional_integer(values["partition"]),
            parse_headers(values["headers"].split()),
            stamp,
        )
        if (request.partition or 0) < 0:
            raise Failure(Code.USAGE, "Partitions are numbered from 0.")
        return ProducePlan(observer, request)

    wizard = Wizard(observer, f"Produce to {topic}", fields, plan)
    weakref.finalize(wizard, files.close)
    return wizard


def create_wizard(subject: Subject) -> Wizard:
    observer, default = subject.observer, "Empty means the broker's default, or the preset's."
    fields = [
        Field("name", "Name"),
        Field("partitions", "Partitions", "1", default),
        Field("replicas", "Replicas", hint=default),
        Field(
            "preset",
            "Preset",
            hint="The preview lists what it sets.",
            choices=("none", *catalogue.PRESETS),
        ),
        Field("settings", "Settings", hint="Optional, like: retention.ms=7d segment.bytes=100MiB"),
    ]

    def plan(values: Values) -> Plan:
        selection = shared.read_one_selection(values["name"])
        if selection.partitions is not None:
            raise Failure(Code.USAGE, "A topic's name has no colon.")
        request = CreateRequest(
            selection.topic,
            shared.optional_integer(values["partitions"]),
            shared.optional_integer(values["replicas"]),
            None if values["preset"] == "none" else values["preset"],
            shared.read_assignments(values["settings"]),
        )
        return CreatePlan(observer, request)

    return Wizard(observer, "Create a topic", fields, plan)


def delete_wizard(subject: Subject) -> Wizard:
    observer = subject.observer
    if subject.pane == "groups":
        group = subject.group
        return Wizard(
            observer, f"Delete group {group}", [], lambda _: DeleteGroupPlan(observer, group)
        )
    if subject.pane != "topics":
        raise Failure(Code.USAGE, "Ctrl+D deletes in the topics and groups panes. t trims records.")
    topic = subject.topic.name
    return Wizard(observer, f"Delete topic {topic}", [], lambda _: DeleteTopicPlan(observer, topic))


def undo_wizard(observer: Observer, entry_id: str | None) -> Wizard:
    def plan(_: Values) -> Plan | Guard:
        found = find_entry(observer, entry_id).id
        return running_guard(found) or plan_undo(observer, found, SETTLE_MS)

    return Wizard(observer, "Undo", [], plan)
