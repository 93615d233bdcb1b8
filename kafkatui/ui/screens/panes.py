"""The four panes, filled from a snapshot and from what is selected in the pane before."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from kafkatui.model import units
from kafkatui.model.outlook import SEVERITY, Status
from kafkatui.model.problem import Code, Problem
from kafkatui.model.snapshot import PartitionView, Snapshot, TopicView
from kafkatui.model.topology import TopicPartition
from kafkatui.present import fates, outlooks, strip
from kafkatui.present.groups import GroupLine, blind_spots, group_columns, summed
from kafkatui.present.panes import (
    SegmentLine,
    partition_columns,
    segment_columns,
    segment_lines,
    topic_columns,
)
from kafkatui.present.table import Cell, Table, Tone
from kafkatui.ui.background import Jobs
from kafkatui.ui.widgets.prose import laid_out
from kafkatui.ui.widgets.table import TableView
from kafkatui.watch.scheduler import Focus

WAITING = Cell("Reading…", Tone.DIM)
NOTHING_CHOSEN = Cell("No topic is selected.", Tone.DIM)
MOST_LOGS = 32
Drawn = Sequence[Sequence[Cell]]


class Panes:
    def __init__(self, horizon_ms: int) -> None:
        self.topics: TableView[TopicView] = TableView(markable=True, id="topics")
        self.partitions: TableView[PartitionView] = TableView(markable=True, id="partitions")
        self.segments: TableView[SegmentLine] = TableView(id="segments")
        self.groups: TableView[GroupLine] = TableView(id="groups")
        self.all: list[TableView[Any]] = [self.topics, self.partitions, self.segments, self.groups]
        self.topics.tells_left_out = False
        self.topics.extra = self._under_topics
        self.partitions.extra = self._under_partitions
        self.segments.extra = self._under_segments
        self.groups.extra = self._under_groups
        self.internal = self.all_groups = self.trouble_only = False
        self.replicas: dict[TopicPartition, int] = {}
        self.snapshot, self.now_ms, self.horizon_ms = Snapshot(), 0, horizon_ms
        self._sources: dict[str, tuple[object, ...]] = {}
        self._subjects: dict[str, object] = {}
        self._topic_columns = topic_columns()
        self._summing = Jobs(self.groups, lambda _: None)
        self._summed_at = 0

    @property
    def topic(self) -> TopicView | None:
        return self.topics.selected

    @property
    def partition(self) -> PartitionView | None:
        return self.partitions.selected

    def show(self, snapshot: Snapshot, now_ms: int) -> None:
        self.snapshot, self.now_ms = snapshot, now_ms
        self._show_topics()
        self.show_selection()

    def show_selection(self) -> None:
        self._show_partitions()
        self._show_segments()
        self._show_groups()

    def focus(self) -> Focus:
        near = [self.partition, *self.partitions.in_view][:MOST_LOGS]
        return Focus(
            detailed=(self.topic.name,) if self.topic else (),
            topics=tuple(topic.name for topic in self.topics.in_view),
            groups=tuple(line.name for line in self.groups.in_view if self.all_groups),
            logs=tuple(sorted({view.tp for view in near if view})),
            replicas=dict(self.replicas),
        )

    def _changed(self, pane: str, *sources: object) -> bool:
        """By identity: a snapshot shares whatever has not changed with the one before."""
        before, self._sources[pane] = self._sources.get(pane, ()), sources
        return len(before) != len(sources) or any(
            a is not b for a, b in zip(before, sources, strict=True)
        )

    def _other(self, pane: str, subject: object) -> bool:
        before, self._subjects[pane] = self._subjects.get(pane), subject
        return before != subject

    def _show_topics(self) -> None:
        snapshot, items = self.snapshot, self.topics.table.items
        if self._changed("topics", snapshot.topics, self.internal, self.trouble_only):
            items = [
                topic
                for _, topic in sorted(snapshot.topics.items())
                if self.internal or not topic.topic.internal
                if not self.trouble_only or topic.groups_in_trouble
            ]
        empty = Cell(
            "No topics yet, or none that this account may see. Press n to create one.", Tone.DIM
        )
        if snapshot.cluster_id is None:
            empty = Cell("Not connected." if snapshot.problem else "Connecting…", Tone.DIM)
        elif self.trouble_only:
            empty = Cell("No topic is known to be in trouble. Press ! to see all.", Tone.DIM)
        self.topics.heading = f"1 Topics {len(items):,}" + " in trouble" * self.trouble_only
        self.topics.show(
            Table(self._topic_columns, items, lambda each: each.name, empty, _topic_text)
        )

    def _show_partitions(self) -> None:
        topic, title = self.topic, ["2 Partitions"]
        if topic:
            title.append(topic.name)
            if retention := topic.retention:
                title.append("keeps " * (not retention.compacts) + fates.keeps(retention))
            title += ["settings not readable"] if topic.config_problem else []
        self.partitions.heading = " · ".join(title)
        columns = partition_columns(topic.retention if topic else None, self.now_ms)
        items = topic.partitions if topic else ()
        table = Table(columns, items, lambda view: view.tp, NOTHING_CHOSEN)
        self.partitions.show(table, afresh=self._other("partitions", topic and topic.topic.id))

    def _show_segments(self) -> None:
        topic, view, items = self.topic, self.partition, self.segments.table.items
        if self._changed("segments", view):
            items = segment_lines(view) if view else []
        title, empty = ["3 Segments"], NOTHING_CHOSEN
        if view:
            title.append(str(view.tp))
            empty = _problem(view.log_problem) if view.log_problem else WAITING
        if view and view.log and len(view.partition.replicas) > 1:
            title.append(
                f"broker {view.log.broker}, {'the leader' if view.leader_log else 'a FOLLOWER'}"
            )
        if view and view.log and self.now_ms - view.log_at_ms > 10_000:
            title.append(f"{units.age(self.now_ms - view.log_at_ms)} old")
        self.segments.heading = " · ".join(title)
        columns = segment_columns(topic.retention if topic else None, self.now_ms)
        table = Table(columns, items, lambda line: line.segment.files[0].name, empty)
        self.segments.show(table, afresh=self._other("segments", view and view.tp))

    def _show_groups(self) -> None:
        snapshot, topic, view = self.snapshot, self.topic, self.partition
        afresh = self._other("groups", self.all_groups or (topic and topic.name))
        items = [] if afresh else self.groups.table.items
        several = topic is not None and len(topic.partitions) > 1
        committed = (
            None
            if self.all_groups
            else f"Commit P{view.tp.partition}"
            if view and several
            else "Committed"
        )
        if self.all_groups:
            self._sum_all(afresh)
        elif self._changed("groups", topic, view, snapshot.groups, self.trouble_only) or afresh:
            self._summing.drop()
            items = self._wanted(
                summed(snapshot, topic.readings() if topic else (), view and view.tp)
            )
        scope = "whole cluster" if self.all_groups else topic.name if topic else ""
        self.groups.heading = " · ".join(
            filter(None, ["4 Groups", scope, "in trouble" * self.trouble_only])
        )
        columns = group_columns(self.now_ms, committed=committed)
        empty = WAITING if items else self._no_groups()
        self.groups.show(
            Table(columns, items, lambda line: line.name, empty, _group_text), afresh=afresh
        )

    def _sum_all(self, afresh: bool) -> None:
        """Over every commit of the cluster, so in the background and not for each snapshot."""
        snapshot = self.snapshot
        rested = self.now_ms - self._summed_at > 1000 + len(snapshot.groups) // 3
        toggled = self._changed("trouble", self.trouble_only)
        if (
            afresh
            or toggled
            or (rested and not self._summing.busy and self._changed("groups", snapshot))
        ):
            self._summed_at = self.now_ms
            self._summing.run(
                lambda: self._wanted(summed(snapshot, snapshot.readings(), also=snapshot.groups)),
                lambda lines: self.groups.show(replace(self.groups.table, items=lines)),
            )

    def _wanted(self, lines: list[GroupLine]) -> list[GroupLine]:
        if not self.trouble_only:
            return lines
        bad = SEVERITY[Status.AT_RISK]
        return [line for line in lines if (worst := line.worst) and worst.urgency[0] >= bad]

    def _no_groups(self) -> Cell:
        snapshot = self.snapshot
        if not self.all_groups and not self.topic:
            return NOTHING_CHOSEN
        unread = not self.all_groups and self.topic and self.topic.partitions[0].at_ms is None
        if not snapshot.groups_listed or unread or self._summing.busy:
            return WAITING
        words = "No visible group has a commit on this topic. Press a for the whole cluster."
        if self.all_groups or self.trouble_only:
            words = (
                "No group is known to be in trouble."
                if self.trouble_only
                else "No group is visible."
            )
        return Cell(" ".join([words, *(note.text for note in blind_spots(snapshot))]), Tone.DIM)

    def _under_topics(self, width: int, height: int) -> Drawn:
        """The selected topic in full, where the pane is too narrow for every column."""
        topic = self.topic
        if topic is None or width > 64 or height < 16:
            return []
        name = laid_out([Cell(topic.name, Tone.STRONG)], width)[:4]
        facts = [(each.title, each.cell(topic)) for each in self._topic_columns[1:]]
        lines = [[Cell(f"{title:8}", Tone.DIM), cell] for title, cell in facts]
        return [[Cell("─" * width, Tone.DIM)], *name, *lines]

    def _under_partitions(self, width: int, height: int) -> Drawn:
        view = self.partition
        if view and view.problem:
            return laid_out([_problem(view.problem)], width)[: max(1, min(3, height - 2))]
        drawn = strip.draw(view, width, self.now_ms) if view and height >= 3 else None
        return drawn[: 3 if height >= 6 else 2] if drawn else []

    def _under_segments(self, width: int, height: int) -> Drawn:
        line = self.segments.selected
        if line is None or not self.segments.has_focus or height < 3:
            return []
        stem = f"{line.log.directory}/{line.segment.base_offset:020}"
        files = "  ".join(
            f"{file.name[20:]} {units.size(file.size)}" for file in line.segment.files
        )
        where = [Cell("…" * (len(stem) > width) + stem[-(width - 1) :], Tone.DIM)] * (height >= 7)
        return laid_out([*where, Cell(files, Tone.DIM)], width)[: height // 2]

    def _under_groups(self, width: int, height: int) -> Drawn:
        line = self.groups.selected
        spare = height - min(len(self.groups.rows), max(2, height // 2))
        if (
            line is None
            or spare < 1
            or not (self.groups.has_focus or height - len(self.groups.rows) > 3)
        ):
            return []
        notes = [_problem(line.problem)] if line.problem else []
        if worst := line.worst:
            notes.append(outlooks.sentence(worst, line.group, self.now_ms, self.horizon_ms))
            notes += [Cell(words, Tone.DIM) for words in [outlooks.on_restart(worst)] if words]
            if worst.outlook.status is Status.SKIPPED:
                notes.append(Cell("Press r to preview the reset back.", Tone.ACCENT))
            elif worst.outlook.status is Status.AT_RISK:
                notes.append(
                    Cell(
                        "Press l for a retention that saves it, or e to export its unread records.",
                        Tone.DIM,
                    )
                )
        if line.group and line.group.members:
            members = [f"{each.client_id} on {each.host}" for each in line.group.members]
            words = f"{units.count(len(members), 'member')}: {units.names(members, 2)}."
            notes.append(Cell(words, Tone.DIM))
        # Whole notes only: half a sentence misleads. Enter shows them all.
        while len(notes) > 1 and len(laid_out(notes, width)) > spare:
            notes.pop()
        lines = laid_out(notes, width)
        return lines if len(lines) <= spare else [[Cell("Enter explains this group.", Tone.DIM)]]


def _problem(problem: Problem) -> Cell:
    return Cell(problem.message, Tone.DIM if problem.code is Code.NO_DISK else Tone.WARN)


def _topic_text(topic: TopicView) -> str:
    return (
        f"{topic.name} {outlooks.short(topic.worst.outlook).text}"
        if topic.groups_in_trouble and topic.worst
        else topic.name
    )


def _group_text(line: GroupLine) -> str:
    worst = line.worst
    status = outlooks.short(worst.outlook).text if worst else ""
    return f"{line.name} {line.group.state if line.group else ''} {status}"
