"""One group, partition by partition, with its outlook in sentences."""

from dataclasses import replace
from typing import ClassVar

from textual.binding import Binding, BindingType

from kafkatui.present import outlooks
from kafkatui.present.groups import GroupLine, group_columns, itemised, partition_column, summed
from kafkatui.present.table import Cell, Table, Tone
from kafkatui.ui.screens.table_screen import TableScreen
from kafkatui.ui.subject import Subject


class GroupScreen(TableScreen[GroupLine]):
    TITLE = "Group"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("r", "open('reset')", "reset", tooltip="Reset its offsets"),
        Binding("l", "open('save')", "lengthen retention", tooltip="Lengthen retention to save it"),
        Binding("e", "open('export')", "export", tooltip="Export what it has yet to read"),
        Binding("m", "open('records')", "records", tooltip="Browse from its commit"),
    ]

    def __init__(self, subject: Subject) -> None:
        self._subject, self._group = subject, subject.group
        super().__init__(f"Group · {self._group}")

    def tick(self) -> None:
        observer, name = self.observer, self._group
        snapshot = observer.snapshot
        self.watcher.look_at(replace(self.watcher.focus, groups=(name,)))
        topics = [
            snapshot.topics[each] for each in observer.topics_of(name) if each in snapshot.topics
        ]
        own = [
            view.readings[name]
            for topic in topics
            for view in topic.partitions
            if name in view.readings
        ]
        columns = [
            each
            for each in group_columns(observer.now())
            if each.title not in ("Group", "State", "Members")
        ]
        if group := snapshot.groups.get(name):
            members = "?" if group.members is None else len(group.members)
            self.list.heading = (
                f"Group · {name} · {group.state} · {group.type} protocol · members: {members}"
            )
        lines = itemised(snapshot, summed(snapshot, own, also=[name]))
        self.list.show(Table([partition_column(), *columns], lines, lambda line: line.tp))
        super().tick()

    def notes(self) -> list[Cell]:
        line, observer = self.list.selected, self.observer
        if line is None or not line.readings:
            return [Cell(line.problem.message, Tone.WARN)] if line and line.problem else []
        reading = line.readings[0]
        notes = [outlooks.sentence(reading, line.group, observer.now(), observer.store.horizon_ms)]
        notes += [Cell(words) for words in [outlooks.on_restart(reading)] if words]
        if member := line.group and line.group.owner(reading.tp):
            notes.append(
                Cell(f"Held by {member.client_id} on {member.host} ({member.id}).", Tone.DIM)
            )
        return notes

    def action_open(self, name: str) -> None:
        from kafkatui.ui.routes import open_route

        subject, line, snapshot = self._subject, self.list.selected, self.observer.snapshot
        if line and line.tp:
            topic, view = snapshot.topics.get(line.tp.topic), snapshot.partition(line.tp)
            subject = replace(
                subject,
                chosen_topic=topic,
                chosen_partition=view,
                line=line,
                scope=line.tp.topic,
                whole_cluster=False,
            )
        open_route(self, name, subject)
