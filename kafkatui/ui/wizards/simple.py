"""The shorter forms: trim, produce, create, delete and undo."""

import contextlib
import io
import weakref
from typing import BinaryIO

from kafkatui.changes.groups import plan_delete_groups
from kafkatui.changes.guard import Guard, running_guard
from kafkatui.changes.plans.plan import Plan
from kafkatui.changes.plans.produce import ProduceRequest
from kafkatui.changes.plans.topics import CreateRequest
from kafkatui.changes.plans.trim import SlowestGroup, TrimRequest
from kafkatui.changes.produce import plan_produce
from kafkatui.changes.steps import plan_of
from kafkatui.changes.topics import plan_create, plan_delete_topic
from kafkatui.changes.trim import plan_trim
from kafkatui.changes.undo import find_entry, plan_undo
from kafkatui.model.points import AtOffset, AtTime, Latest
from kafkatui.model.problem import Code, Failure
from kafkatui.model.topology import Selection
from kafkatui.records.loading import FORMATS, Format, open_input, parse_headers
from kafkatui.session.session import Session
from kafkatui.settings import parse, topic_values
from kafkatui.ui.subject import Pane, Subject
from kafkatui.ui.widgets.form import Field, Values
from kafkatui.ui.wizards import fields as shared
from kafkatui.ui.wizards.fields import chosen
from kafkatui.ui.wizards.frame import Wizard
from kafkatui.ui.wizards.reset import SETTLE_MS

SLOWEST = "slowest group"


def trim_wizard(session: Session, selection: Selection) -> Wizard:
    fields = [
        Field("topic", "Topic", str(selection), "Like orders or orders:0,2."),
        Field(
            "to",
            "Delete up to",
            hint="Everything below this point goes at once.",
            choices=(SLOWEST, "offset", "time", "latest"),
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
        to = (
            SlowestGroup()
            if values["to"] == SLOWEST
            else shared.read_point(values, "to", session.now())
        )
        assert isinstance(to, AtOffset | AtTime | Latest | SlowestGroup)
        request = TrimRequest(shared.read_one_selection(values["topic"]), to)
        return plan_of(session, [plan_trim(session, request)])

    return Wizard(session, "Trim", fields, plan, focus="to")


def produce_wizard(subject: Subject) -> Wizard:
    session, topic = subject.session, subject.topic.name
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
        stamp = parse.instant(values["time"], session.now()).ms if values["time"].strip() else None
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
        return plan_of(session, [plan_produce(session, request)])

    wizard = Wizard(session, f"Produce to {topic}", fields, plan)
    weakref.finalize(wizard, files.close)
    return wizard


def create_wizard(subject: Subject) -> Wizard:
    session, default = subject.session, "Empty means the broker's default, or the preset's."
    fields = [
        Field("name", "Name"),
        Field("partitions", "Partitions", "1", default),
        Field("replicas", "Replicas", hint=default),
        Field(
            "preset",
            "Preset",
            hint="The preview lists what it sets.",
            choices=("none", *topic_values.PRESETS),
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
        return plan_of(session, [plan_create(session, request)])

    return Wizard(session, "Create a topic", fields, plan)


def delete_wizard(subject: Subject) -> Wizard:
    if subject.pane is Pane.GROUPS:
        return _delete_group_wizard(subject.session, subject.group)
    if subject.pane is Pane.TOPICS:
        return _delete_topic_wizard(subject.session, subject.topic.name)
    raise Failure(Code.USAGE, "Ctrl+D deletes in the topics and groups panes. t trims records.")


def _delete_group_wizard(session: Session, group: str) -> Wizard:
    def plan(_: Values) -> Plan:
        return plan_of(session, plan_delete_groups(session, [group]))

    return Wizard(session, f"Delete group {group}", [], plan)


def _delete_topic_wizard(session: Session, topic: str) -> Wizard:
    def plan(_: Values) -> Plan:
        return plan_of(session, [plan_delete_topic(session, topic)])

    return Wizard(session, f"Delete topic {topic}", [], plan)


def undo_wizard(session: Session, entry_id: str | None) -> Wizard:
    def plan(_: Values) -> Plan | Guard:
        entry = find_entry(session, entry_id)
        return running_guard(entry.id) or plan_undo(session, entry, SETTLE_MS)

    return Wizard(session, "Undo", [], plan)
