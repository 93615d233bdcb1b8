"""The reset forms: the whole one, and those that start from a record."""

import os
from pathlib import Path

from kafkatui.changes.groups import plan_resets
from kafkatui.changes.plans.groups import ResetRequest
from kafkatui.changes.plans.plan import Plan
from kafkatui.changes.steps import plan_of
from kafkatui.model.points import AtOffset, Point
from kafkatui.model.problem import Code, Failure
from kafkatui.model.records import Record
from kafkatui.model.reset import Target
from kafkatui.model.topology import Selection, selections_of
from kafkatui.session.session import Session
from kafkatui.settings import offsets_csv, parse
from kafkatui.ui.subject import Subject
from kafkatui.ui.widgets.form import YES_NO, Field, Values
from kafkatui.ui.wizards.export import file_name
from kafkatui.ui.wizards.fields import chosen, read_point, read_selections, time_fields
from kafkatui.ui.wizards.frame import Wizard

SETTLE_MS = 600
"""Short, because the open preview goes on watching for a moving commit."""
_CHOICES = ("earliest", "latest", "offset", "shift", "time", "current", "file")


def reset_wizard(subject: Subject) -> Wizard:
    session, selections = subject.session, subject.selections
    group = subject.line.name if subject.line else ""
    if selections and subject.topic.name not in [each.topic for each in selections]:
        group = ""  # Other topics are marked, and it may never have read them.
    # A group that jumped to the end is offered the way back.
    skipped = [reading.tp for reading in subject.readings if reading.skip and group]
    if skipped:
        selections = (selections_of(skipped)[0],)
    saved: set[str] = set()

    def plan(values: Values) -> Plan:
        (step,) = plan_resets(session, [_request(values, session.now())], SETTLE_MS)
        if path := values["export"].strip():
            moves = [(step.subject, move) for move in step.moves]
            _save(path, offsets_csv.write(moves, with_group=False), own=path in saved)
            saved.add(path)
        return plan_of(session, [step])

    return Wizard(
        session,
        "Reset offsets",
        _fields(group, " ".join(map(str, selections))),
        plan,
        focus="to" if group else "group",
        preview_at_once=bool(skipped),
    )


def _fields(group: str, topics: str) -> list[Field]:
    return [
        Field("group", "Group", group, "It need not exist yet."),
        Field(
            "to",
            "Reset to",
            hint="current keeps the commits, and gives latest where there is none.",
            choices=_CHOICES,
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
            topics,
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


def _request(values: Values, now_ms: int) -> ResetRequest:
    group, selections = values["group"], []
    point: Point
    if values["to"] == "file":
        path = values["file"].strip()
        point = offsets_csv.read(path, [group])[group]
    else:
        point, selections = read_point(values, "to", now_ms), read_selections(values["topics"])
    shift = parse.integer(values["shift"]) if values["to"] == "shift" else None
    target = Target(point, shift, values["stranded"] == "yes", values["rewind"] == "yes")
    return ResetRequest(group, target, selections)


def _save(path: str, text: str, *, own: bool) -> None:
    try:
        with open(os.path.expanduser(path), "w" if own else "x") as file:
            file.write(text)
    except OSError as error:
        raise Failure(
            Code.BAD_INPUT, f"Cannot create {path}: {error.strerror}. Choose another name."
        ) from None


def record_wizard(
    session: Session, topic: str, record: Record, group: str, *, past: bool
) -> Wizard:
    """To a record, or just past it, on its partition only."""
    where = f"{topic}-{record.partition}"
    saved = file_name(f"{where}-skipped", session.now())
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
            Target(AtOffset(record.offset + 1 if past else record.offset)),
            [Selection(topic, (record.partition,))],
            save_skipped=Path(os.path.expanduser(values["save"].strip())).absolute(),
        )
        return plan_of(session, plan_resets(session, [request], SETTLE_MS))

    title = f"{'Skip past' if past else 'Replay from'} offset {record.offset:,} of {where}"
    return Wizard(session, title, fields, plan)
