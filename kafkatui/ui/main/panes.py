"""The four panes, filled from a snapshot and from what is selected in the pane before."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

from kafkatui.model import units
from kafkatui.model.appraise import FRESH_LOG_MS
from kafkatui.model.events import Event
from kafkatui.model.health import Freshness
from kafkatui.model.outlook import Status
from kafkatui.model.problem import Code, Problem
from kafkatui.model.rates import hot_partitions
from kafkatui.model.snapshot import PartitionView, Snapshot, TopicView
from kafkatui.model.topology import Selection, TopicPartition, selections_of
from kafkatui.present import groups as group_lines
from kafkatui.present import outlooks, strip
from kafkatui.present.groups import GroupLine, blind_spots, outlook_note, summed
from kafkatui.present.losses import total_note, totals
from kafkatui.present.panes import partition_columns, retention_title, topic_columns
from kafkatui.present.replication import AILMENTS
from kafkatui.present.segments import SegmentLine, how_found, segment_columns, segment_lines
from kafkatui.present.table import Cell, Column, Table, Tone
from kafkatui.session.scheduler import Focus
from kafkatui.session.session import Session
from kafkatui.ui.background import Jobs
from kafkatui.ui.subject import Pane, Subject
from kafkatui.ui.widgets.prose import laid_out
from kafkatui.ui.widgets.table import TableView

WAITING = Cell("Reading…", Tone.DIM)
NOTHING_CHOSEN = Cell("No topic is selected.", Tone.DIM)
MOST_LOGS = 32
Drawn = Sequence[Sequence[Cell]]


class Panes:
    def __init__(self) -> None:
        self.topics: TableView[TopicView] = TableView(markable=True, id=Pane.TOPICS)
        self.partitions: TableView[PartitionView] = TableView(markable=True, id=Pane.PARTITIONS)
        self.segments: TableView[SegmentLine] = TableView(keeps_top=True, id=Pane.SEGMENTS)
        self.groups: TableView[GroupLine] = TableView(markable=True, id=Pane.GROUPS)
        self.all: list[TableView[Any]] = [self.topics, self.partitions, self.segments, self.groups]
        self.topics.footer_shows_cut_columns = False
        self.topics.under_rows = self._under_topics
        self.partitions.under_rows = self._under_partitions
        self.segments.under_rows = self._under_segments
        self.groups.under_rows = self._under_groups
        self.internal = self.all_groups = self.trouble_only = False
        self.replicas: dict[TopicPartition, int] = {}
        self.snapshot = Snapshot()
        self._swept_freshness = self._selected_freshness = Freshness(0)
        self._selected_name: str | None = None
        self._sources: dict[Pane, tuple[object, ...]] = {}
        self._subjects: dict[Pane, object] = {}
        self._summing = Jobs(self.groups, self._summing_failed)
        self._summing_problem: Problem | None = None
        self._summed = self.snapshot
        self._summed_at = 0
        self._hot: set[TopicPartition] = set()
        self._summed_trouble_only = False

    @property
    def topic(self) -> TopicView | None:
        return self.topics.selected

    @property
    def partition(self) -> PartitionView | None:
        return self.partitions.selected

    @property
    def now_ms(self) -> int:
        return self._swept_freshness.now_ms

    @property
    def events(self) -> Sequence[Event]:
        """Only those that the groups pane reflects, so that the ticker is never ahead of it."""
        return self._summed.events if self.all_groups else self.snapshot.events

    @property
    def focused(self) -> Pane:
        return next((Pane(each.id) for each in self.all if each.has_focus and each.id), Pane.TOPICS)

    def subject(self, session: Session) -> Subject:
        topic, view, line = self.topic, self.partition, self.groups.selected
        selections = self._selections()
        if self.all_groups and self.focused is Pane.GROUPS:
            selections = []
            if line and (worst := line.worst):
                topic = self.snapshot.topics.get(worst.tp.topic)
                view = self.snapshot.partition(worst.tp)
        segment = self.segments.selected
        marked = tuple(sorted(map(str, self.groups.marks)))
        return Subject(session, topic, view, segment, line, self.focused, tuple(selections), marked)

    def _selections(self) -> list[Selection]:
        if marked := [view.tp for view in self.partitions.rows if view.tp in self.partitions.marks]:
            return selections_of(marked)
        if self.topics.marks:
            return [Selection(name) for name in sorted(map(str, self.topics.marks))]
        return [Selection(self.topic.name)] if self.topic else []

    def text_to_copy(self) -> str | None:
        """Of the focused pane's row: a name, an offset or a path."""
        match self.focused:
            case Pane.TOPICS if self.topic:
                return self.topic.name
            case Pane.PARTITIONS if self.partition and self.partition.range:
                return str(self.partition.range.earliest)
            case Pane.SEGMENTS if line := self.segments.selected:
                if not line.segment.files:
                    return str(line.segment.base_offset)
                return f"{line.log.directory}/{line.key}"
            case Pane.GROUPS if group := self.groups.selected:
                return group.name if group.committed is None else str(group.committed)
        return None

    def show(self, snapshot: Snapshot, swept: Freshness, selected: Freshness) -> None:
        """The selected topic is refreshed more often than the rest, so it is old sooner."""
        self.snapshot, self._swept_freshness, self._selected_freshness = snapshot, swept, selected
        self._selected_name = self.topic.name if self.topic else None
        self.show_again()

    def show_again(self) -> None:
        self._show_topics()
        self.show_selection()

    @property
    def _topic_freshness(self) -> Freshness:
        """Once the selection has moved on, its new topic was last read by a sweep."""
        same = self.topic is not None and self.topic.name == self._selected_name
        return self._selected_freshness if same else self._swept_freshness

    @property
    def _group_freshness(self) -> Freshness:
        return self._swept_freshness if self.all_groups else self._topic_freshness

    def _freshness_of(self, topic: TopicView) -> Freshness:
        selected = topic.name == self._selected_name
        return self._selected_freshness if selected else self._swept_freshness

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
            listed=(self.partition.tp,) if self.partition else (),
            replicas=dict(self.replicas),
        )

    def _changed(self, pane: Pane, *sources: object) -> bool:
        """By identity: a snapshot shares whatever has not changed with the one before."""
        before, self._sources[pane] = self._sources.get(pane, ()), sources
        return len(before) != len(sources) or any(
            a is not b for a, b in zip(before, sources, strict=True)
        )

    def _is_other(self, pane: Pane, subject: object) -> bool:
        """Whether the pane is now about something else than when this was last asked."""
        before, self._subjects[pane] = self._subjects.get(pane), subject
        return before != subject

    def _show_topics(self) -> None:
        snapshot, items = self.snapshot, self.topics.table.items
        if self._changed(
            Pane.TOPICS, snapshot.topics, snapshot.unnoticed, self.internal, self.trouble_only
        ):
            items = [
                topic
                for _, topic in sorted(snapshot.topics.items())
                if self.internal or not topic.topic.internal or (self.trouble_only and topic.ailing)
                if not self.trouble_only or snapshot.needs_attention(topic)
            ]
        empty = Cell(
            "No topics yet, or none that this account may see. Press n to create one.", Tone.DIM
        )
        if snapshot.cluster_id is None:
            empty = Cell("Not connected." if snapshot.problem else "Connecting…", Tone.DIM)
        elif self.trouble_only:
            empty = Cell("No topic is known to be in trouble. Press ! to see all.", Tone.DIM)
        self.topics.heading = f"1 Topics {len(items):,}"
        if self.trouble_only:
            self.topics.heading += " in trouble"
        columns = topic_columns(snapshot, self._freshness_of, trends=True)
        self.topics.show(Table(columns, items, lambda each: each.name, empty, _topic_text))

    def _show_partitions(self) -> None:
        topic, title = self.topic, ["2 Partitions"]
        if topic:
            title.append(topic.name)
            if keeps := retention_title(topic, self.now_ms):
                title.append(keeps)
        self.partitions.heading = " · ".join(title)
        if self._changed(Pane.PARTITIONS, topic):
            self._hot = hot_partitions(topic) if topic else set()
        retention = topic.retention if topic else None
        columns = partition_columns(retention, self._topic_freshness, hot=self._hot)
        items = topic.partitions if topic else ()
        table = Table(columns, items, lambda view: view.tp, NOTHING_CHOSEN)
        identity = (topic.name, topic.topic.id) if topic else None
        self.partitions.show(table, afresh=self._is_other(Pane.PARTITIONS, identity))

    def _show_segments(self) -> None:
        topic, view, items = self.topic, self.partition, self.segments.table.items
        if self._changed(Pane.SEGMENTS, view):
            items = segment_lines(view) if view else []
        title, empty = ["3 Segments"], NOTHING_CHOSEN
        if view:
            title.append(str(view.tp))
            empty = _problem(view.log_problem) if view.log_problem else WAITING
        if view and view.log and view.files is None:
            title.append("no disk")
        elif view and view.log and len(view.partition.replicas) > 1:
            title.append(
                f"broker {view.log.broker}, {'the leader' if view.leader_log else 'a FOLLOWER'}"
            )
        if view and view.log and self.now_ms - view.log_at_ms > FRESH_LOG_MS:
            title.append(f"{units.age(self.now_ms - view.log_at_ms)} old")
        self.segments.heading = " · ".join(title)
        logs = [view.log] if view and view.log else []
        columns = segment_columns(topic.retention if topic else None, self.now_ms, logs)
        table = Table(columns, items, lambda line: line.key, empty)
        if empty is not WAITING or items:
            self.segments.shrink_if_empty(table)
        self.segments.show(table, afresh=self._is_other(Pane.SEGMENTS, view.tp if view else None))

    def _show_groups(self) -> None:
        snapshot, topic, view = self.snapshot, self.topic, self.partition
        scope = topic.name if topic else None
        if self.all_groups:
            scope = "whole cluster"
        afresh = self._is_other(Pane.GROUPS, scope)
        items = [] if afresh else self.groups.table.items
        if self.all_groups:
            self._sum_all(afresh)
        elif (
            self._changed(
                Pane.GROUPS, topic, view, snapshot.groups, snapshot.unnoticed, self.trouble_only
            )
            or afresh
        ):
            self._summing.drop()
            self._summed = snapshot
            readings = topic.readings() if topic else ()
            items = self._wanted(summed(snapshot, readings, view.tp if view else None))
        title = ["4 Groups", scope, "in trouble" if self.trouble_only else None]
        self.groups.heading = " · ".join(filter(None, title))
        empty = WAITING if items else self._no_groups()
        table = Table(self._group_columns(), items, lambda line: line.name, empty, _group_text)
        if empty is not WAITING or items:
            self.groups.shrink_if_empty(table)
        self.groups.show(table, afresh=afresh)

    def _group_columns(self) -> list[Column[GroupLine]]:
        topic, view = self.topic, self.partition
        columns, freshness = group_lines.name_columns(), self._group_freshness
        if not self.all_groups:
            if topic and view and len(topic.partitions) > 1:
                columns.append(group_lines.commit_column(f"Commit P{view.tp.partition}"))
            else:
                columns.append(group_lines.commit_column())
        lag, *others = group_lines.lag_columns()
        trend = group_lines.lag_trend_column(self.snapshot)
        return [*columns, lag, trend, *others, *group_lines.outlook_columns(freshness)]

    def _sum_all(self, afresh: bool) -> None:
        """Over every commit of the cluster, so in the background and not for each snapshot."""
        snapshot = self.snapshot
        rested = self.now_ms - self._summed_at > 1000 + len(snapshot.groups) // 3
        wanted = rested or _has_new_loss(self._summed, snapshot)
        due = wanted and not self._summing.busy and self._changed(Pane.GROUPS, snapshot)
        if afresh or due or self._summed_trouble_only != self.trouble_only:
            self._summed_at, self._summed_trouble_only = self.now_ms, self.trouble_only
            self._summing.run(
                lambda: self._wanted(summed(snapshot, snapshot.readings(), also=snapshot.groups)),
                lambda lines: self._show_summed(snapshot, lines),
            )

    def _show_summed(self, snapshot: Snapshot, lines: list[GroupLine]) -> None:
        self._summed, self._summing_problem = snapshot, None
        self.groups.show(replace(self.groups.table, items=lines))

    def _summing_failed(self, problem: Problem) -> None:
        self._summing_problem = problem
        self.groups.show(replace(self.groups.table, items=[], empty=_problem(problem)))

    def _wanted(self, lines: list[GroupLine]) -> list[GroupLine]:
        if self.trouble_only:
            lines = [line for line in lines if line.in_trouble]
        return group_lines.least_headroom_first(lines, self.now_ms)

    def _no_groups(self) -> Cell:
        snapshot = self.snapshot
        if not self.all_groups and not self.topic:
            return NOTHING_CHOSEN
        if self.all_groups and self._summing_problem:
            return _problem(self._summing_problem)
        unseen = not self.all_groups and self.topic and self.topic.partitions[0].at_ms is None
        if not snapshot.groups_listed or unseen or self._summing.busy:
            return WAITING
        if self.trouble_only:
            words = "No group is known to be in trouble."
        elif self.all_groups:
            words = "No group is visible."
        else:
            words = "No visible group has a commit on this topic. Press a for the whole cluster."
        return Cell(" ".join([words, *(note.text for note in blind_spots(snapshot))]), Tone.DIM)

    def _under_topics(self, width: int, height: int) -> Drawn:
        """The selected topic in full, where the pane is too narrow for every column."""
        topic = self.topic
        if topic is None or width > 64 or height < 16:
            return []
        name = laid_out([Cell(topic.name, Tone.STRONG)], width)[:4]
        facts = [(each.title, each.cell(topic)) for each in self.topics.table.columns[1:]]
        lines = [[Cell(f"{title:8}", Tone.DIM), cell] for title, cell in facts]
        return [[Cell("─" * width, Tone.DIM)], *name, *lines]

    def _under_partitions(self, width: int, height: int) -> Drawn:
        view = self.partition
        if view and view.problem:
            return laid_out([_problem(view.problem)], width)[: max(1, min(3, height - 2))]
        drawn = strip.draw(view, width, self.now_ms) if view and height >= 3 else None
        if view is None or drawn is None:
            return []
        if height >= 7:
            return [strip.time_axis(view, width, self.now_ms), *drawn]
        return drawn[: 3 if height >= 6 else 2]

    def _under_segments(self, width: int, height: int) -> Drawn:
        line = self.segments.selected
        if line is None or height < 3:
            return []
        if not line.segment.files:
            return self._about_probes(line, width, height)
        if not self.segments.has_focus:
            return []
        stem = f"{line.log.directory}/{line.segment.base_offset:020}"
        files = "  ".join(
            f"{file.name[20:]} {units.size(file.size)}" for file in line.segment.files
        )
        notes = [Cell(files, Tone.DIM)]
        if height >= 7:
            notes.insert(0, Cell(stem if len(stem) <= width else f"…{stem[1 - width :]}", Tone.DIM))
        return laid_out(notes, width)[: height // 2]

    def _about_probes(self, line: SegmentLine, width: int, height: int) -> Drawn:
        notes = [Cell(how_found(line.segment), Tone.DIM)] if self.segments.has_focus else []
        is_roomy = height > len(self.segments.rows)
        if (problem := line.log.probe_problem) and (is_roomy or not line.segment.exact):
            notes.append(_problem(problem))
        return laid_out(notes, width)[: height // 2]

    def _under_groups(self, width: int, height: int) -> Drawn:
        line = self.groups.selected
        spare = height - min(len(self.groups.rows), max(2, height // 2))
        roomy = height - len(self.groups.rows) > 3
        if line is None or spare < 1 or not (self.groups.has_focus or roomy):
            return []
        worst = line.worst
        outlook = outlook_note(line, self._group_freshness, self.snapshot.horizon_ms)
        notes = [outlook] if outlook else []
        notes[:0] = [total_note(each, self.now_ms) for each in totals(line.losses)[:1]]
        if line.problem and (worst is None or worst.outlook.in_trouble):
            notes.insert(0, _problem(line.problem))
        if worst and worst.outlook.in_trouble:
            if restart := outlooks.on_restart(worst):
                notes.append(Cell(restart, Tone.DIM))
            has_left = line.group and line.group.has_left(worst.tp.topic)
            if worst.outlook.status is Status.LOST and has_left:
                notes.append(
                    Cell("Press Enter, then Ctrl+D, to delete those commits.", Tone.ACCENT)
                )
            elif worst.outlook.status is Status.SKIPPED:
                notes.append(Cell("Press r to preview the reset back.", Tone.ACCENT))
            elif worst.outlook.status is Status.AT_RISK and worst.outlook.reason:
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


def _has_new_loss(before: Snapshot, now: Snapshot) -> bool:
    known = before.events[-1] if before.events else None
    new_events = takewhile(lambda event: event is not known, reversed(now.events))
    return any(event.lost for event in new_events)


def _problem(problem: Problem) -> Cell:
    return Cell(problem.message, Tone.DIM if problem.code is Code.NO_DISK else Tone.WARN)


def _topic_text(topic: TopicView) -> str:
    words = [topic.name, *(AILMENTS[each].text for each in topic.ailing)]
    if topic.groups_in_trouble and topic.worst:
        words.append(outlooks.brief(topic.worst).text)
    return " ".join(words)


def _group_text(line: GroupLine) -> str:
    worst = line.worst
    status = outlooks.brief(worst).text if worst else ""
    return f"{line.name} {line.group.state if line.group else ''} {status}"
