"""The four panes, filled from a snapshot and from what is selected in the pane before."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any

from kafkatui.model import units
from kafkatui.model.appraise import FRESH_LOG_MS
from kafkatui.model.events import Event
from kafkatui.model.health import Freshness
from kafkatui.model.problem import Problem
from kafkatui.model.rates import hot_partitions
from kafkatui.model.replication import Ailment
from kafkatui.model.short_log import ShortLog, is_short
from kafkatui.model.snapshot import PartitionView, Snapshot, TopicView
from kafkatui.model.topology import Selection, TopicPartition, selections_of
from kafkatui.present import boxes, outlooks
from kafkatui.present import groups as group_lines
from kafkatui.present.groups import GroupLine, blind_spots, summed
from kafkatui.present.panes import partition_columns, retention_title, topic_columns
from kafkatui.present.replication import AILMENTS
from kafkatui.present.segments import SegmentLine, segment_columns, segment_lines
from kafkatui.present.table import Cell, Column, Table, Tone
from kafkatui.session.scheduler import Focus
from kafkatui.session.session import Session
from kafkatui.session.subscription import Subscription
from kafkatui.ui.background import Jobs
from kafkatui.ui.main import footnotes
from kafkatui.ui.main.footnotes import problem_note
from kafkatui.ui.subject import Pane, Subject
from kafkatui.ui.widgets.projection import RecordFeed
from kafkatui.ui.widgets.table import TableView

WAITING = Cell("Reading…", Tone.DIM)
NOTHING_CHOSEN = Cell("No topic is selected.", Tone.DIM)
MOST_LOGS = 32
COMMITS_PER_MS, HOT_MS_EACH = 3, 10
"""Sums and hot partitions are worked out again after a rest that grows with their number."""
Drawn = Sequence[Sequence[Cell]]


class Panes:
    def __init__(self, session: Session, subscription: Subscription) -> None:
        self._subscription = subscription
        self.topics: TableView[TopicView] = TableView(markable=True, id=Pane.TOPICS)
        self.partitions: TableView[PartitionView] = TableView(markable=True, id=Pane.PARTITIONS)
        self.segments: TableView[SegmentLine] = TableView(keeps_top=True, id=Pane.SEGMENTS)
        self.groups: TableView[GroupLine] = TableView(markable=True, id=Pane.GROUPS)
        self.all: list[TableView[Any]] = [self.topics, self.partitions, self.segments, self.groups]
        self.topics.footer_shows_cut_columns = False
        self.topics.under_rows = partial(footnotes.of_topics, self.topics)
        self.partitions.under_rows = self._under_partitions
        self.segments.under_rows = self._under_segments
        self.groups.under_rows = self._under_groups
        self._records = RecordFeed(session, self.segments, self.segments.redraw)
        self._named: dict[str, bool] = {}
        """All topics in the order of their names, each with whether it is Kafka's own."""
        self.longest_name = 0
        self._heights: list[int] = []
        self._has_opened = False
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
        self._summed_at = self._hot_at = 0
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
        return self._summed.events if self._sums_slowly else self.snapshot.events

    @property
    def _sums_slowly(self) -> bool:
        return self.all_groups or (
            self.topic is not None and self.snapshot.is_wide(self.topic.name)
        )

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
        marked = tuple(sorted(self.snapshot.groups.keys() & self.groups.marks))
        return Subject(session, topic, view, segment, line, self.focused, tuple(selections), marked)

    def _selections(self) -> list[Selection]:
        if marked := [view.tp for view in self.partitions.rows if view.tp in self.partitions.marks]:
            return selections_of(marked)
        if names := self.snapshot.topics.keys() & self.topics.marks:
            return [Selection(name) for name in sorted(names)]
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
                view = None if self.all_groups else self.partition
                reading = view.readings.get(group.name) if view else None
                committed = reading.committed if reading else None
                return group.name if committed is None else str(committed)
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
            items = self._listed_topics()
        empty = Cell(
            "No topics yet, or none that this account may see. Press n to create one.", Tone.DIM
        )
        if snapshot.cluster_id is None:
            empty = Cell("Not connected." if snapshot.problem else "Connecting…", Tone.DIM)
        elif self.trouble_only:
            empty = Cell("No topic is known to be in trouble. Press ! to see all.", Tone.DIM)
        which = " in trouble" if self.trouble_only else ""
        self.topics.heading = f"[1] Topics{which} ({len(items):,})"
        columns = topic_columns(snapshot, self._freshness_of, trends=True)
        self.topics.show(Table(columns, items, lambda each: each.name, empty, _topic_text))
        self._open_on_trouble()

    def _listed_topics(self) -> list[TopicView]:
        """Those that need attention first, the worst on top."""
        snapshot, topics = self.snapshot, self.snapshot.topics
        if topics.keys() != self._named.keys():
            self._named = {name: topics[name].topic.internal for name in sorted(topics)}
            shown = (name for name, is_internal in self._named.items() if not is_internal)
            self.longest_name = max(map(len, shown), default=0)
        pressing = snapshot.needing_attention
        troubled = [topics[name] for name in sorted(pressing)]
        troubled.sort(key=lambda topic: _gravity(snapshot, topic), reverse=True)
        if self.trouble_only:
            return troubled
        hidden = set() if self.internal else {name for name, own in self._named.items() if own}
        calm = [topics[name] for name in self._named if name not in pressing and name not in hidden]
        return [topic for topic in troubled if topic.name not in hidden] + calm

    def _open_on_trouble(self) -> None:
        """Once, and only while the user has not begun to look at something else."""
        topics = self.topics
        if self._has_opened or not topics.rows:
            return
        is_in_use = topics.is_moved or topics.how.filter or self.focused is not Pane.TOPICS
        if not is_in_use and topics.rows[0].name in self.snapshot.needing_attention:
            topics.select(topics.rows[0].name)
        self._has_opened = bool(is_in_use) or self.snapshot.swept == 1

    def go_to(self, pane: Pane, name: str) -> None:
        self.trouble_only = False
        if pane is Pane.GROUPS:
            self.all_groups = True
        elif (topic := self.snapshot.topics.get(name)) and topic.topic.internal:
            self.internal = True
        table: TableView[Any] = self.groups if pane is Pane.GROUPS else self.topics
        table.rearrange(table.how._replace(filter=""))
        self.show_again()
        table.select(name)

    def wanted_heights(self) -> list[int]:
        """Of the three on the right. They only grow while a topic stays selected, to hold still."""
        boxes = footnotes.BOXES_HEIGHT if self._short_log() else 0
        wanted = [
            3 + len(self.partitions.rows) + footnotes.STRIP_HEIGHT,
            4 + max(1, len(self.segments.rows)) + boxes,
            3 + len(self.groups.rows) + (footnotes.OUTLOOK_HEIGHT if self.groups.rows else 1),
        ]
        self._heights = list(map(max, wanted, self._heights or wanted))
        return self._heights

    def _show_partitions(self) -> None:
        topic, title = self.topic, ["[2] Partitions"]
        if topic:
            title.append(topic.name)
            if keeps := retention_title(topic, self.now_ms):
                title.append(keeps)
        self.partitions.heading = " · ".join(title)
        identity = (topic.name, topic.topic.id) if topic else None
        afresh = self._is_other(Pane.PARTITIONS, identity)
        rested = self.now_ms - self._hot_at > HOT_MS_EACH * len(self.partitions.rows)
        if afresh or (rested and self._changed(Pane.PARTITIONS, topic)):
            self._hot, self._hot_at = hot_partitions(topic) if topic else set(), self.now_ms
        retention = topic.retention if topic else None
        columns = partition_columns(retention, self._topic_freshness, hot=self._hot)
        items = topic.partitions if topic else ()
        table = Table(columns, items, lambda view: view.tp, NOTHING_CHOSEN)
        if afresh:
            self._heights = []
        self.partitions.show(table, afresh=afresh)

    def _show_segments(self) -> None:
        topic, view, items = self.topic, self.partition, self.segments.table.items
        if self._changed(Pane.SEGMENTS, view):
            items = segment_lines(view) if view else []
        title, empty = ["[3] Segments"], NOTHING_CHOSEN
        if view:
            title.append(str(view.tp))
            empty = problem_note(view.log_problem) if view.log_problem else WAITING
        if view and view.log and view.files is None:
            title.append("no disk")
        elif view and view.log and len(view.partition.replicas) > 1:
            title.append(f"{'leader' if view.leader_log else 'FOLLOWER'} {view.log.broker}")
        if view and view.log and self.now_ms - view.log_at_ms > FRESH_LOG_MS:
            title.append(f"{units.age(self.now_ms - view.log_at_ms)} old")
        self.segments.heading = " · ".join(title)
        logs = [view.log] if view and view.log else []
        columns = segment_columns(topic.retention if topic else None, self.now_ms, logs)
        table = Table(columns, items, lambda line: line.key, empty)
        self.segments.show(table, afresh=self._is_other(Pane.SEGMENTS, view.tp if view else None))

    def _show_groups(self) -> None:
        snapshot, topic, view = self.snapshot, self.topic, self.partition
        scope = topic.name if topic else None
        if self.all_groups:
            scope = "whole cluster"
        afresh = self._is_other(Pane.GROUPS, scope)
        items = [] if afresh else self.groups.table.items
        if self._sums_slowly:
            self._sum_in_background(afresh)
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
        title = ["[4] Groups", scope, "in trouble" if self.trouble_only else None]
        self.groups.heading = " · ".join(filter(None, title))
        empty = WAITING if items else self._no_groups()
        table = Table(self._group_columns(), items, lambda line: line.name, empty, _group_text)
        self.groups.show(table, afresh=afresh)

    def _group_columns(self) -> list[Column[GroupLine]]:
        topic, view = self.topic, self.partition
        columns, freshness = group_lines.name_columns(), self._group_freshness
        if not self.all_groups:
            if topic and view and len(topic.partitions) > 1:
                columns.append(group_lines.commit_column(f"Commit P{view.tp.partition}", view))
            else:
                columns.append(group_lines.commit_column())
        lag, *others = group_lines.lag_columns()
        trend = group_lines.lag_trend_column(self.snapshot)
        return [*columns, lag, trend, *others, *group_lines.outlook_columns(freshness)]

    def _sum_in_background(self, afresh: bool) -> None:
        """Over very many commits, so not for each snapshot."""
        snapshot, topic = self.snapshot, None if self.all_groups else self.topic
        tp = self.partition.tp if topic and self.partition else None
        commits = sum(len(line.readings) for line in self.groups.table.items)
        rest_ms = 1000 + commits // COMMITS_PER_MS
        if self._subscription.is_typing:
            rest_ms *= 2  # It slows keys down, so it waits for a pause if one comes.
        rested = self.now_ms - self._summed_at > rest_ms
        wanted = rested or _has_new_loss(self._summed, snapshot)
        due = wanted and not self._summing.busy and self._changed(Pane.GROUPS, snapshot)

        def lines() -> list[GroupLine]:
            if topic is None:
                return self._wanted(summed(snapshot, snapshot.readings(), also=snapshot.groups))
            found = summed(snapshot, topic.readings(), tp)
            for line in found:
                self._subscription.yield_to_keys()
                group_lines.work_out(line)
            return self._wanted(found)

        if afresh or due or self._summed_trouble_only != self.trouble_only:
            self._summed_at, self._summed_trouble_only = self.now_ms, self.trouble_only
            self._summing.run(lines, lambda found: self._show_summed(snapshot, found))

    def _show_summed(self, snapshot: Snapshot, lines: list[GroupLine]) -> None:
        self._summed, self._summing_problem = snapshot, None
        self.groups.show(replace(self.groups.table, items=lines))

    def _summing_failed(self, problem: Problem) -> None:
        self._summing_problem = problem
        self.groups.show(replace(self.groups.table, items=[], empty=problem_note(problem)))

    def _wanted(self, lines: list[GroupLine]) -> list[GroupLine]:
        if self.trouble_only:
            lines = [line for line in lines if line.in_trouble]
        return group_lines.least_headroom_first(lines, self.now_ms)

    def _no_groups(self) -> Cell:
        snapshot = self.snapshot
        if not self.all_groups and not self.topic:
            return NOTHING_CHOSEN
        if self.all_groups and self._summing_problem:
            return problem_note(self._summing_problem)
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

    def _under_partitions(self, width: int, height: int) -> Drawn:
        return footnotes.of_partitions(self.partitions, self.now_ms, width, height)

    def _short_log(self) -> ShortLog | None:
        """Records are read only while the user is in this pane."""
        topic, view = self.topic, self.partition
        if not (topic and view and self.segments.has_focus and is_short(view)):
            return None
        self._records.follow(topic, [view])
        return self._records.short_logs.logs(topic).get(view.tp)

    def _under_segments(self, width: int, height: int) -> Drawn:
        topic, view, boxed = self.topic, self.partition, None
        if topic and view and (log := self._short_log()):
            compacts = topic.retention is not None and topic.retention.compacts
            room = height - min(len(self.segments.rows), max(1, height // 3))
            boxed = boxes.draw(view, log, width, room, compacts=compacts)
        left = height - len(boxed or ())
        return [*(boxed or ()), *footnotes.of_segments(self.segments, width, left)]

    def _under_groups(self, width: int, height: int) -> Drawn:
        horizon_ms = self.snapshot.horizon_ms
        return footnotes.of_groups(self.groups, self._group_freshness, horizon_ms, width, height)


def _gravity(snapshot: Snapshot, topic: TopicView) -> tuple[bool, float, int]:
    """Offline, then by what is wrong with its groups, and then by what else ails it."""
    rank = topic.worst.urgency[0] if topic.worst and topic.groups_in_trouble else 0
    past = 1 if snapshot.unnoticed_on(topic) else 0
    return topic.ailment is Ailment.OFFLINE, max(rank, past), len(topic.ailing)


def _has_new_loss(before: Snapshot, now: Snapshot) -> bool:
    known = before.events[-1] if before.events else None
    new_events = takewhile(lambda event: event is not known, reversed(now.events))
    return any(event.lost for event in new_events)


def _topic_text(topic: TopicView) -> str:
    words = [topic.name, *(AILMENTS[each].text for each in topic.ailing)]
    if topic.groups_in_trouble and topic.worst:
        words.append(outlooks.brief(topic.worst).text)
    return " ".join(words)


def _group_text(line: GroupLine) -> str:
    worst = line.worst
    status = outlooks.brief(worst).text if worst else ""
    return f"{line.name} {line.group.state if line.group else ''} {status}"
