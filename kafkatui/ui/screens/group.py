"""One group, partition by partition, with its outlook in sentences."""

from dataclasses import replace
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from kafkatui.model.topology import Selection, TopicPartition
from kafkatui.present import groups as group_lines
from kafkatui.present import outlooks
from kafkatui.present.group_summary import group_summary
from kafkatui.present.groups import GroupLine, itemised, summed
from kafkatui.present.table import Cell, Table, Tone
from kafkatui.ui.screens.group_past import GroupPast
from kafkatui.ui.screens.records import RecordsScreen
from kafkatui.ui.screens.report import ReportScreen
from kafkatui.ui.screens.restart import RestartScreen
from kafkatui.ui.screens.table_screen import TableScreen
from kafkatui.ui.subject import Subject
from kafkatui.ui.wizards.config import save_wizard
from kafkatui.ui.wizards.delete_offsets import delete_offsets_wizard
from kafkatui.ui.wizards.export import export_dialog
from kafkatui.ui.wizards.reset import reset_wizard


class GroupScreen(TableScreen[GroupLine]):
    TITLE = "Group"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("r", "reset", "reset", tooltip="Reset its offsets"),
        Binding("O", "restart", "on restart", tooltip="What it gets under each auto.offset.reset"),
        Binding("l", "save", "lengthen retention", tooltip="Lengthen retention to save it"),
        Binding("e", "export", "export", tooltip="Export what it has yet to read"),
        Binding("m", "records", "records", tooltip="Browse from its commit"),
        Binding("y,Y", "report", "report", tooltip="Show and copy its report"),
        Binding("z", "zoom", "Zoom", show=False, tooltip="Show a longer or shorter past"),
        Binding(
            "ctrl+d",
            "delete_offsets",
            "delete commits",
            tooltip="Delete its commits on this topic, after a preview",
        ),
    ]

    def __init__(self, subject: Subject) -> None:
        self._subject, self._group = replace(subject, marked_groups=()), subject.group
        super().__init__("Partitions")
        self.past = GroupPast(subject.session, self._group)

    def content(self) -> ComposeResult:
        yield self.past
        yield self.list

    def tick(self) -> None:
        subscription, name = self.subscription, self._group
        snapshot, freshness = subscription.snapshot, subscription.swept_freshness()
        self.follow_group(name)
        own = snapshot.readings_of(name)
        if group := snapshot.groups.get(name):
            members = "?" if group.members is None else len(group.members)
            self.past.heading = (
                f"Group · {name} · {group.state} · {group.type} protocol · members: {members}"
            )
        columns = [
            group_lines.partition_column(),
            group_lines.commit_column("Position" if group and group.is_share else "Committed"),
            *group_lines.lag_columns(),
            *group_lines.rate_columns(),
            *group_lines.outlook_columns(freshness),
        ]
        (whole,) = summed(snapshot, own, also=[name])
        self.list.show(Table(columns, itemised(snapshot, [whole]), lambda line: line.tp))
        self.past.show(snapshot, group_summary(whole, freshness))
        super().tick()

    def notes(self) -> list[Cell]:
        line, session = self.list.selected, self.session
        if line is None:
            return []
        freshness = self.subscription.swept_freshness()
        outlook = group_lines.outlook_note(line, freshness, session.horizon_ms)
        if outlook is None:
            return [Cell(line.problem.message, Tone.WARN)] if line.problem else []
        reading, notes = line.readings[0], [outlook]
        if restart := outlooks.on_restart(reading):
            notes.append(Cell(restart))
        if line.group:
            notes += group_lines.holder_notes(line.group, reading.tp)
        return notes

    def partition(self) -> TopicPartition | None:
        return line.tp if (line := self.list.selected) else None

    def action_restart(self) -> None:
        self.app.push_screen(RestartScreen(self._group))

    def action_report(self) -> None:
        self.app.push_screen(ReportScreen(self._group))

    def action_zoom(self) -> None:
        self.past.zoom()
        self.tick()

    def action_reset(self) -> None:
        self.open(lambda: reset_wizard(self._row_subject()))

    def action_delete_offsets(self) -> None:
        self.open(lambda: delete_offsets_wizard(self._row_subject()))

    def action_save(self) -> None:
        self.open(lambda: save_wizard(self._row_subject()))

    def action_export(self) -> None:
        self.open(lambda: export_dialog(self._row_subject()))

    def action_records(self) -> None:
        self.open(lambda: RecordsScreen(self._row_subject()))

    def _row_subject(self) -> Subject:
        line, snapshot = self.list.selected, self.subscription.snapshot
        if line is None or line.tp is None:
            return self._subject
        return replace(
            self._subject,
            chosen_topic=snapshot.topics.get(line.tp.topic),
            chosen_partition=snapshot.partition(line.tp),
            line=line,
            selections=(Selection(line.tp.topic),),
        )
