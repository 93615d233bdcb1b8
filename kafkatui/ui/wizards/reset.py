"""The reset forms: the whole one, and those that start from a record."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from kafkatui.changes.groups import plan_resets
from kafkatui.changes.many import plan_group_resets
from kafkatui.changes.plans.groups import ResetRequest, ResetStep
from kafkatui.changes.plans.plan import Plan
from kafkatui.changes.steps import plan_of
from kafkatui.model import units
from kafkatui.model.points import AtCommit, AtOffset, Point
from kafkatui.model.problem import Code
from kafkatui.model.records import Record
from kafkatui.model.reset import Target
from kafkatui.model.topology import Selection, selections_of
from kafkatui.present.table import Cell, Tone
from kafkatui.session.names import groups_named
from kafkatui.session.session import Session
from kafkatui.settings import offsets_csv, parse
from kafkatui.ui.subject import Subject
from kafkatui.ui.widgets.form import Field, Values, yes_no
from kafkatui.ui.widgets.refusal import blame, read, refusal, required
from kafkatui.ui.wizards.export import file_name
from kafkatui.ui.wizards.fields import chosen, read_group, read_point, read_selections, time_fields
from kafkatui.ui.wizards.frame import Wizard

_CHOICES = {
    "earliest": "The first offset that can still be read. The group reads everything again.",
    "latest": "The end of the log. The group skips all that it has not read.",
    "offset": "The same offset on each partition.",
    "shift": "Each commit moves back or ahead by a number of offsets.",
    "time": "The first record at or after a time, or latest if there is none.",
    "current": "Each commit stays as it is. A partition without one gets latest.",
    "group": "The commits of another group. A partition without one is left alone.",
    "file": "The offsets in a file: a saved plan, saved --describe output, or rpk's seek file.",
}


def reset_wizard(subject: Subject) -> Wizard:
    session, selections = subject.session, subject.selections
    group = subject.line.name if subject.line else ""
    if selections and subject.topic.name not in [each.topic for each in selections]:
        group = ""  # Other topics are marked, and it may never have read them.
    # A group that jumped to the end is offered the way back.
    skipped = [reading.tp for reading in subject.readings if reading.skip and group]
    marked = subject.marked_groups
    if subject.moment_ms is not None or marked:
        skipped = []
    if skipped:
        selections = (selections_of(skipped)[0],)

    def plan(values: Values) -> Plan:
        with blame("group", Code.UNKNOWN_GROUP):
            groups = marked or groups_named(session, [read_group(values)])
        requests = _requests(values, groups, session.now())
        topics = "file" if values["to"] == "file" else "topics"
        with (
            blame("group", Code.USAGE, Code.BAD_INPUT),
            blame(topics, Code.UNKNOWN_TOPIC, Code.REFUSED),
            blame("source", Code.UNKNOWN_GROUP),
        ):
            return plan_group_resets(session, requests, 0)

    fields = _fields(group, " ".join(map(str, selections)), subject.moment_ms)

    return Wizard(
        session,
        f"Reset {units.names(marked, 2)}" if marked else "Reset offsets",
        [field for field in fields if not (marked and field.name == "group")],
        plan,
        focus="to" if group or marked else "group",
        preview_at_once=bool(skipped),
        save=_PlanFiles().save,
    )


def _fields(group: str, topics: str, moment_ms: int | None) -> list[Field]:
    return [
        Field("group", "Group", group, "It need not exist yet. A glob names several."),
        Field("to", "Reset to", "" if moment_ms is None else "time", choices=_CHOICES),
        Field(
            "offset",
            "Offset",
            hint="An offset outside the log becomes its nearest end.",
            when=chosen("to", "offset"),
        ),
        Field(
            "shift", "Shift by", hint="-100 goes back; 100 skips ahead.", when=chosen("to", "shift")
        ),
        *time_fields(chosen("to", "time"), moment_ms),
        Field(
            "file", "CSV file", hint="Rows of topic,partition,offset.", when=chosen("to", "file")
        ),
        Field("source", "Copy from", hint="The other group.", when=chosen("to", "group")),
        Field(
            "topics",
            "Topics",
            topics,
            "Like: orders:0,2 clicks.* Empty means wherever the group has a commit.",
            when=lambda values: values["to"] != "file",
        ),
        Field(
            "stranded",
            "Only out of range",
            choices=yes_no(
                yes="Commits that are still in the log are left alone.",
                no="Commits move whether or not they are still in the log.",
            ),
        ),
        Field(
            "rewind",
            "Only rewind",
            choices=yes_no(yes="No commit moves forward.", no="Commits may move forward too."),
        ),
        Field("export", "Save plan as CSV", hint="Optional: a new file for the previewed offsets."),
    ]


def _requests(values: Values, groups: Sequence[str], now_ms: int) -> list[ResetRequest]:
    to, selections = values["to"], []
    points: Mapping[str, Point]
    if to == "file":
        path = required(values, "file", "Name the file.")
        with blame("file"):
            points = offsets_csv.read(path, groups)
    elif to == "group":
        points = dict.fromkeys(groups, AtCommit(required(values, "source", "Name the group.")))
    else:
        points = {name: read_point({**values, "group": name}, "to", now_ms) for name in groups}
    if to != "file":
        selections = read(values, "topics", read_selections)
    shift = read(values, "shift", parse.integer) if to == "shift" else None
    limits = values["stranded"] == "yes", values["rewind"] == "yes"
    return [
        ResetRequest(name, Target(point, shift, *limits, copies=to == "group"), selections)
        for name, point in points.items()
    ]


class _PlanFiles:
    """The CSV files that one wizard has made. It writes over those, and over no other."""

    def __init__(self) -> None:
        self._made: set[str] = set()

    def save(self, plan: Plan, values: Values) -> list[Cell]:
        if not (typed := values["export"].strip()):
            return []
        steps = [step for step in plan.steps if isinstance(step, ResetStep)]
        moves = [(step.subject, move) for step in steps for move in step.moves]
        text = offsets_csv.write(moves, with_group=len(steps) > 1)
        path = os.path.abspath(os.path.expanduser(typed))
        try:
            with open(path, "w" if path in self._made else "x") as file:
                self._made.add(path)
                file.write(text)
        except OSError as error:
            words = f"Cannot write {typed}: {error.strerror}. Choose another name."
            raise refusal("export", words) from None
        return [Cell(f"This plan is saved in {typed}.", Tone.DIM)]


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
        name = read_group(values)
        path = required(values, "save", "Name a file for the skipped records.")
        request = ResetRequest(
            name,
            Target(AtOffset(record.offset + 1 if past else record.offset)),
            [Selection(topic, (record.partition,))],
            save_skipped=Path(os.path.expanduser(path)).absolute(),
        )
        with blame("group", Code.USAGE), blame("save", Code.REFUSED, Code.BAD_INPUT):
            return plan_of(session, plan_resets(session, [request]))

    title = f"{'Skip past' if past else 'Replay from'} offset {record.offset:,} of {where}"
    return Wizard(session, title, fields, plan)
