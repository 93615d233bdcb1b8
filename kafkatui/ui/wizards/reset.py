"""The reset forms: the whole one, and those that start from a record."""

import os
from pathlib import Path

from kafkatui.changes import reset_csv
from kafkatui.changes.plan import Plan
from kafkatui.changes.reset import ResetPlan, ResetRequest
from kafkatui.model.problem import Code, Failure
from kafkatui.model.records import Record
from kafkatui.model.reset import Scenario, Target
from kafkatui.model.topology import Selection
from kafkatui.settings import parse
from kafkatui.ui.subject import Subject
from kafkatui.ui.widgets.form import YES_NO, Field, Values
from kafkatui.ui.wizards.export import file_name
from kafkatui.ui.wizards.fields import chosen, read_selections, read_time, time_fields
from kafkatui.ui.wizards.frame import Wizard
from kafkatui.watch.observer import Observer

SETTLE_MS = 600
"""Short, because the open preview goes on watching for a moving commit."""
_SCENARIOS = {
    "earliest": Scenario.EARLIEST,
    "latest": Scenario.LATEST,
    "offset": Scenario.OFFSET,
    "shift": Scenario.SHIFT,
    "time": Scenario.TIME,
    "current": Scenario.CURRENT,
    "file": Scenario.LISTED,
}


def reset_wizard(subject: Subject) -> Wizard:
    observer, group = subject.observer, subject.line.name if subject.line else ""
    scope = "" if subject.whole_cluster else subject.scope
    if scope and subject.topic.name not in [each.topic for each in read_selections(scope)]:
        group = ""  # Other topics are marked, and it may never have read them.
    if skips := {each.tp: each.skip.start for each in subject.readings if each.skip and group}:
        # A group that jumped to the end is offered the way back.
        topic = next(iter(skips)).topic
        scope = (
            f"{topic}:{','.join(str(tp.partition) for tp in sorted(skips) if tp.topic == topic)}"
        )
    fields = [
        Field("group", "Group", group, "It need not exist yet."),
        Field(
            "to",
            "Reset to",
            hint="current keeps the commits, and gives latest where there is none.",
            choices=list(_SCENARIOS),
        ),
        Field(
            "offset",
            "Offset",
            hint="An offset outside the log becomes its nearest end.",
            when=chosen("to", "offset"),
        ),
        Field(
            "shift", "Shift by", hint="-100 goes back; 100 skips ahead.", when=chosen("to", "shift")
        ),
        *time_fields(chosen("to", "time")),
        Field(
            "file", "CSV file", hint="Rows of topic,partition,offset.", when=chosen("to", "file")
        ),
        Field(
            "topics",
            "Topics",
            scope,
            "Like: orders payments:0,2. Empty means wherever the group has a commit.",
            when=lambda values: values["to"] != "file",
        ),
        Field(
            "stranded",
            "Only out of range",
            hint="Leave alone the commits that are still in the log.",
            choices=YES_NO,
        ),
        Field("rewind", "Only rewind", hint="Never move a commit forward.", choices=YES_NO),
        Field("export", "Save plan as CSV", hint="Optional: a new file for the previewed offsets."),
    ]

    saved: set[str] = set()

    def plan(values: Values) -> Plan:
        scenario, name = _SCENARIOS[values["to"]], values["group"]
        value, caveat, listed = 0, "", {}
        if scenario in (Scenario.OFFSET, Scenario.SHIFT):
            value = parse.integer(values[values["to"]])
        elif scenario is Scenario.TIME:
            value, caveat = read_time(values, observer.now())
        elif scenario is Scenario.LISTED:
            listed = reset_csv.read(values["file"].strip(), [name])[name]
        target = Target(
            scenario, value, listed, values["stranded"] == "yes", values["rewind"] == "yes"
        )
        selections = [] if listed else read_selections(values["topics"])
        made = ResetPlan(
            observer, ResetRequest(name, target, selections, SETTLE_MS, caveat, values["file"])
        )
        if path := values["export"].strip():
            text = reset_csv.write([(name, move) for move in made.moves], with_group=False)
            _save(path, text, own=path in saved)
            saved.add(path)
        return made

    return Wizard(
        observer,
        "Reset offsets",
        fields,
        plan,
        focus="to" if group else "group",
        preview_at_once=bool(skips),
    )


def _save(path: str, text: str, *, own: bool) -> None:
    try:
        with open(os.path.expanduser(path), "w" if own else "x") as file:
            file.write(text)
    except OSError as error:
        raise Failure(
            Code.BAD_INPUT, f"Cannot create {path}: {error.strerror}. Choose another name."
        ) from None


def record_wizard(
    observer: Observer, topic: str, record: Record, group: str, *, past: bool
) -> Wizard:
    """To a record, or just past it, on its partition only."""
    where = f"{topic}-{record.partition}"
    saved = file_name(f"{where}-skipped", observer.now())
    fields = [
        Field("group", "Group", group, f"Only its commit on {where} moves."),
        Field(
            "save",
            "Save skipped in",
            saved,
            "Whatever the group passes over is written here first.",
        ),
    ]

    def plan(values: Values) -> Plan:
        if not values["save"].strip():
            raise Failure(Code.USAGE, "Name a file for the skipped records.")
        request = ResetRequest(
            values["group"],
            Target(Scenario.OFFSET, record.offset + past),
            [Selection(topic, (record.partition,))],
            SETTLE_MS,
            save_skipped=Path(os.path.expanduser(values["save"].strip())).absolute(),
        )
        return ResetPlan(observer, request)

    title = f"{'Skip past' if past else 'Replay from'} offset {record.offset:,} of {where}"
    return Wizard(observer, title, fields, plan)
