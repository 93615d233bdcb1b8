"""The shorter forms: trim, produce, create, delete and undo."""

import contextlib
import io
import weakref
from collections.abc import Sequence
from typing import BinaryIO

from kafkatui.changes import many
from kafkatui.changes.guard import Guard, running_guard
from kafkatui.changes.plans.plan import Plan
from kafkatui.changes.plans.produce import Phase, ProduceRequest
from kafkatui.changes.plans.topics import CreateRequest
from kafkatui.changes.plans.trim import SlowestGroup, TrimRequest
from kafkatui.changes.produce import plan_produce
from kafkatui.changes.steps import plan_of
from kafkatui.changes.topics import MOST_PARTITIONS, MOST_REPLICAS, plan_create
from kafkatui.changes.undo import find_entry, plan_undo
from kafkatui.model import units
from kafkatui.model.globs import is_glob
from kafkatui.model.points import AtOffset, AtTime, Latest
from kafkatui.model.problem import Code, Failure
from kafkatui.model.topology import Selection
from kafkatui.present.changes.produce import progress_words
from kafkatui.records.loading import Format, open_input, parse_headers
from kafkatui.session.session import Session
from kafkatui.settings import parse, topic_values
from kafkatui.ui.subject import Pane, Subject
from kafkatui.ui.widgets.form import Field, Values
from kafkatui.ui.widgets.refusal import BrokerError, blame, read, refusal, required
from kafkatui.ui.wizards import fields as shared
from kafkatui.ui.wizards.fields import chosen
from kafkatui.ui.wizards.frame import Wizard

SLOWEST = "slowest group"
_TRIM_POINTS = {
    SLOWEST: "Deletes only what every group on the topic has committed.",
    "offset": "Deletes every record below an offset, read or not.",
    "time": "Deletes up to the first record at or after a time, read or not.",
    "latest": "Deletes every record, read or not.",
}
_FORMATS = {
    "lines": "Each line is a value, without a key.",
    "keyed": "Each line is key:value, split at the first colon.",
    "records": "Each line is a record in JSON, as an export writes it.",
}
_SOURCES = {"typing": "Type or paste the records here.", "file": "Read the records from a file."}


def trim_wizard(session: Session, *selections: Selection) -> Wizard:
    fields = [
        Field("topic", "Topics", " ".join(map(str, selections)), "Like: orders:0,2 clicks.*"),
        Field("to", "Delete up to", choices=_TRIM_POINTS),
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
        required(values, "topic", "Name a topic.")
        named = read(values, "topic", shared.read_selections)
        with blame("topic", Code.UNKNOWN_TOPIC), blame("offset", Code.OUT_OF_RANGE):
            return many.plan_trims(session, named, TrimRequest(named[0], to))

    return Wizard(session, "Trim", fields, plan, focus="to")


def produce_wizard(subject: Subject) -> Wizard:
    session, topic = subject.session, subject.topic.name
    fields = [
        Field("format", "Format", choices=_FORMATS, remember_as="produce format"),
        Field("source", "From", choices=_SOURCES, remember_as="produce source"),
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

    def report(phase: Phase, count: int) -> None:
        wizard.report(progress_words(phase, count))

    def plan(values: Values) -> Plan:
        source = "path" if values["source"] == "file" else "typed"
        file: BinaryIO = io.BytesIO(values["typed"].encode(errors="replace"))
        if source == "path":
            if values["path"].strip() in ("", "-"):
                raise refusal("path", "Name the file.")
            with blame("path"):
                file = files.enter_context(open_input(values["path"].strip()))
        partition = read(values, "partition", shared.optional_integer)
        if (partition or 0) < 0:
            raise refusal("partition", "Partitions are numbered from 0.")
        stamp = None
        if values["time"].strip():
            stamp = read(values, "time", lambda text: parse.instant(text, session.now())).ms
        form = Format(values["format"], null_marker=values["null"] or None)
        headers = read(values, "headers", lambda text: parse_headers(text.split()))
        request = ProduceRequest(topic, file, form, partition, headers, stamp, progress=report)
        with blame(source, Code.BAD_INPUT), blame("partition", Code.UNKNOWN_TOPIC):
            return plan_of(session, [plan_produce(session, request)])

    wizard = Wizard(session, f"Produce to {topic}", fields, plan)
    weakref.finalize(wizard, files.close)
    return wizard


def create_wizard(subject: Subject) -> Wizard:
    session, default = subject.session, "Empty means the broker's default, or the preset's."
    fields = [
        Field("name", "Name", hint="Letters, digits, dots, hyphens and _."),
        Field("partitions", "Partitions", "1", default),
        Field("replicas", "Replicas", hint=default),
        Field("preset", "Preset", choices=_presets()),
        Field("settings", "Settings", hint="Optional, like: retention.ms=7d segment.bytes=100MiB"),
    ]

    def plan(values: Values) -> Plan:
        selection = read(values, "name", shared.read_one_selection)
        if selection.partitions is not None or is_glob(selection.topic):
            raise refusal("name", "A topic's name has no colon, * or ?.")
        request = CreateRequest(
            selection.topic,
            _count(values, "partitions", MOST_PARTITIONS),
            _count(values, "replicas", MOST_REPLICAS),
            None if values["preset"] == "none" else values["preset"],
            read(values, "settings", shared.read_assignments),
        )
        with (
            blame("replicas", BrokerError.INVALID_REPLICATION_FACTOR),
            blame("name", BrokerError.INVALID_TOPIC, BrokerError.TOPIC_ALREADY_EXISTS),
            blame("partitions", BrokerError.INVALID_PARTITIONS),
            blame("settings", BrokerError.INVALID_CONFIG, Code.BAD_INPUT),
        ):
            return plan_of(session, [plan_create(session, request)])

    return Wizard(session, "Create a topic", fields, plan)


def _presets() -> dict[str, str]:
    hints = {"none": "The broker's defaults, and whatever is given under Settings."}
    for name, settings in topic_values.PRESETS.items():
        parts = [f"{key}={value}" for key, value in settings.items()]
        if replicas := topic_values.PRESET_REPLICAS.get(name):
            parts.append(f"{replicas} replicas")
        hints[name] = f"Sets {', '.join(parts)}."
    return hints


def _count(values: Values, field: str, most: int) -> int | None:
    count = read(values, field, shared.optional_integer)
    if count is not None and not 0 < count <= most:
        raise refusal(field, f"Give 1 to {most:,} {field}.")
    return count


def delete_wizard(subject: Subject) -> Wizard:
    if subject.pane is Pane.GROUPS:
        return delete_groups_wizard(subject.session, subject.groups)
    if subject.pane is Pane.TOPICS:
        return delete_topics_wizard(subject.session, subject.topic_names)
    raise Failure(Code.USAGE, "Ctrl+D deletes in the topics and groups panes. t trims records.")


def delete_groups_wizard(session: Session, groups: Sequence[str]) -> Wizard:
    title = f"Delete {'group' if len(groups) == 1 else 'groups'} {units.names(groups, 2)}"
    return Wizard(session, title, [], lambda _: many.plan_group_deletions(session, groups, 0))


def delete_topics_wizard(session: Session, topics: Sequence[str]) -> Wizard:
    title = f"Delete {'topic' if len(topics) == 1 else 'topics'} {units.names(topics, 2)}"
    return Wizard(session, title, [], lambda _: many.plan_topic_deletions(session, topics))


def undo_wizard(session: Session, entry_id: str | None) -> Wizard:
    def plan(_: Values) -> Plan | Guard:
        entry = find_entry(session, entry_id)
        return running_guard(entry.id) or plan_undo(session, entry)

    return Wizard(session, "Undo", [], plan)
