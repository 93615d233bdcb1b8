"""The main screen: four live panes, and the keys that lead everywhere else.

Other screens are imported when first opened, which keeps them out of the start-up time.
"""

import time
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical

from kafkatui.changes.journal import Journal, Pending
from kafkatui.model import units
from kafkatui.model.events import Event
from kafkatui.model.snapshot import Snapshot
from kafkatui.present.events import ROUTINE, event_cell
from kafkatui.present.gate import visible
from kafkatui.present.health import failure_notes
from kafkatui.present.losses import loss_alert
from kafkatui.present.replication import health_note
from kafkatui.present.table import Cell, text_table
from kafkatui.present.width import clip
from kafkatui.session.scheduler import Focus
from kafkatui.session.session import Session
from kafkatui.session.subscription import Subscription
from kafkatui.ui.background import Jobs
from kafkatui.ui.main.panes import Panes
from kafkatui.ui.main.sizes import shared, topics_width
from kafkatui.ui.main.welcome import Welcome
from kafkatui.ui.screens.view import View
from kafkatui.ui.subject import Pane
from kafkatui.ui.widgets.prose import Notes

SETTLE_S = 0.08
"""While an arrow key repeats, the brokers are not asked about each row that it passes."""
JOURNAL_S = 0.9
MOST_ALERTS = 2
LOSS_OUTRANKS_MS = 3000


def _key(key: str, action: str, name: str, tooltip: str, *, show: bool = False) -> Binding:
    return Binding(key, action, name, show=show, tooltip=tooltip)


class MainScreen(View):
    TITLE = "Main screen"
    AUTO_FOCUS = "#topics"
    BINDINGS: ClassVar[list[BindingType]] = [
        _key("r", "open('reset')", "reset", "Reset a group's offsets", show=True),
        _key("w", "open('why')", "why", "Why: what goes next, and why old data stays", show=True),
        _key("m", "open('records')", "records", "Browse and search records", show=True),
        _key("c", "open('config')", "config", "Config: view and change settings", show=True),
        _key("d", "open('disks')", "disks", "Disks: what fills them", show=True),
        _key(
            "B", "open('brokers')", "brokers", "Brokers: their health, and safe restarts", show=True
        ),
        _key("z", "zoom", "zoom", "Zoom the pane to full size, and back", show=True),
        _key(
            "exclamation_mark",
            "trouble",
            "trouble",
            "Show only what is offline, stuck, at risk or lost",
            show=True,
        ),
        _key("at", "open('events')", "events", "The log of events", show=True),
        _key("1", "pane(0)", "Topics", "Go to the topics"),
        _key("2", "pane(1)", "Partitions", "Go to the partitions"),
        _key("3", "pane(2)", "Segments", "Go to the segments; Enter looks inside one"),
        _key("4", "pane(3)", "Groups", "Go to the groups; Enter explains one"),
        _key("a", "all_groups", "All groups", "Groups of the whole cluster, or of the topic"),
        _key("i", "internal", "Internal", "Show or hide internal topics"),
        _key("b", "replica", "Replica", "Show another broker's segments"),
        _key("number_sign", "count", "Count", "Count the partition's records in its files"),
        _key("C", "open('compaction')", "Compaction", "Compaction view of a partition or segment"),
        _key(
            "v", "open('picture')", "Picture", "View the topic large; a short log shows each record"
        ),
        _key("O", "open('restart')", "On restart", "What the group would get on a restart"),
        _key("W", "open('timeline')", "Timeline", "Timeline of the topic's writes"),
        _key("L", "open('losses')", "Losses", "Losses of the last 30 days"),
        _key("Y", "open('report')", "Report", "Show and copy a report on the group or cluster"),
        _key("e", "open('export')", "Export", "Export records, or rescue deleted ones"),
        _key("A", "open('audit')", "Audit", "Audit: settings and groups that will cause trouble"),
        _key("F", "free_disk", "Free disk", "Free space on a broker's disk, over all topics"),
        _key("f", "open('free')", "Free", "Free space in this topic by a shorter retention"),
        _key("l", "open('save')", "Lengthen", "Lengthen retention to save a group"),
        _key("t", "open('trim')", "Trim", "Trim old records"),
        _key("P", "open('produce')", "Produce", "Produce records"),
        _key("n", "open('create')", "New", "Create a topic"),
        _key("ctrl+d", "open('delete')", "Delete", "Delete the topic or group, after a preview"),
        _key("h", "open('history')", "History", "History of changes"),
        _key("u", "undo", "Undo", "Undo the last change, after a preview"),
        _key("y", "copy", "Copy", "Copy the selected name, offset or path"),
        _key("p", "pause", "Pause", "Pause or resume refreshing"),
        _key("R", "poll", "Refresh", "Refresh now"),
        _key("o", "app.profiles", "Profile", "Switch to another profile"),
        _key("T", "app.flip_theme", "Theme", "Switch between the dark and light themes"),
        Binding("escape", "back", show=False),
    ]

    def __init__(self, session: Session, subscription: Subscription) -> None:
        super().__init__()
        self.panes = Panes(session, subscription)
        self.welcome = Welcome()
        self.alerts = Notes(classes="fit")
        self.zoomed = False
        self.frame = Horizontal(id="panes")
        self._right = Vertical(id="right")
        self._session, self._journal = session, Journal(session.settings)
        self._reading_journal = Jobs(self, self.fail)
        self._journal_due = 0.0
        self._pending: list[Pending] = []
        self._journal_seen = False
        self._selected: object = None
        self._settling = self._told_of_memory = False
        self._losses_noted: tuple[object, list[Cell]] = None, []

    def content(self) -> ComposeResult:
        yield self.alerts
        yield self.welcome
        with self.frame:
            yield self.panes.topics
            with self._right:
                yield from self.panes.all[1:]

    def tick(self) -> None:
        subscription, snapshot = self.subscription, self.subscription.snapshot
        if subscription.paused:
            self.panes.show_again()
        else:
            swept, selected = subscription.swept_freshness(), subscription.selected_freshness()
            self.panes.show(snapshot, swept, selected)
        self.offer_connections(snapshot.cluster_id is None and snapshot.problem is not None)
        failures = failure_notes(snapshot)[:MOST_ALERTS]
        self.alerts.show(
            [
                *failures,
                *self._health_notes(snapshot),
                *self._pending_notes(),
                *self._loss_notes(snapshot),
            ]
        )
        if snapshot.memory_problem and not self._told_of_memory:
            self._told_of_memory = True
            self.fail(snapshot.memory_problem)
        self._look()
        self._read_journal(snapshot.cluster_id)
        super().tick()

    def offer_connections(self, offered: bool) -> None:
        if offered != self.welcome.display:
            self.welcome.display, self.frame.display = offered, not offered
            if offered:
                self.welcome.offer()
            self.action_pane(0)

    def go_to(self, pane: Pane, name: str) -> None:
        self.panes.go_to(pane, name)
        self.action_pane(3 if pane is Pane.GROUPS else 0)

    def on_resize(self) -> None:
        self.call_after_refresh(self._share_room)

    def _share_room(self) -> None:
        topics, *others = self.panes.all
        if self.zoomed:
            for pane in self.panes.all:
                pane.styles.width = pane.styles.height = "1fr"
            return
        topics.styles.width = topics_width(self.size.width, self.panes.longest_name)
        if height := self.frame.size.height:
            heights = shared(height, self.panes.wanted_heights())
            # The last takes what is left, also until the next call, if the frame changes.
            for pane, own in zip(others[:-1], heights, strict=False):
                pane.styles.height = own

    def news(self) -> Cell:
        events, topic = self.panes.events, self.panes.topic
        notable = [each for each in events[-100:] if each.kind not in ROUTINE]
        own = [each for each in notable if topic and each.topic == topic.name]
        recent = [each for each in own if notable[-1].at_ms - each.at_ms < 30_000] or notable
        if not recent:
            return Cell("")
        last = max(recent[-6:], key=_newsworthiness)
        words, tone = event_cell(last)
        room, dated = self.size.width - 2, f"{units.clock(last.at_ms)} {words}"
        return Cell(dated if len(dated) <= room else clip(visible(words), room), tone)

    def _health_notes(self, snapshot: Snapshot) -> list[Cell]:
        note = None if snapshot.problem else health_note(self.banner.health(snapshot))
        return [note._replace(text=f"{note.text} B shows them.")] if note else []

    def _loss_notes(self, snapshot: Snapshot) -> list[Cell]:
        if self._losses_noted[0] is not snapshot.unnoticed:
            self._losses_noted = snapshot.unnoticed, loss_alert(snapshot.unnoticed)
        return self._losses_noted[1]

    def _read_journal(self, cluster_id: str | None) -> None:
        if cluster_id and time.monotonic() > self._journal_due and not self._reading_journal.busy:
            self._journal_due = time.monotonic() + JOURNAL_S
            self._reading_journal.run(lambda: self._find_pending(cluster_id), self._take_pending)

    def _find_pending(self, cluster_id: str) -> list[Pending]:
        found = self._journal.pending(cluster_id)
        if not found:
            self._session.expect_restores({})
            return []
        from kafkatui.changes.pending import restores, with_present_state

        self._session.expect_restores(restores(found))
        return [with_present_state(self._session, each) for each in found]

    def _take_pending(self, pending: list[Pending]) -> None:
        first_look, self._journal_seen, self._pending = not self._journal_seen, True, pending
        if first_look and self._abandoned_id and self.is_active:
            self.action_undo()

    @property
    def _abandoned_id(self) -> str | None:
        return next((each.entry.id for each in self._pending if each.abandoned), None)

    def _pending_notes(self) -> list[Cell]:
        if not self._pending:
            return []
        from kafkatui.present.changes.journal import pending_note

        notes = []
        for pending in self._pending[:MOST_ALERTS]:
            words, tone = pending_note(pending, self.session.now())
            if pending.abandoned:
                words += " Press u to preview the restore."
            notes.append(Cell(words, tone))
        return notes

    def on_table_view_moved(self) -> None:
        panes = self.panes
        topic, view = panes.topic, panes.partition
        selected = (topic.name if topic else None, view.tp if view else None)
        if selected != self._selected:
            self._selected = selected
            panes.show_selection()
        if not self._settling:
            self._settling = True
            self.set_timer(SETTLE_S, self._settled)

    def _settled(self) -> None:
        self._settling = False
        self._look()

    def _look(self) -> None:
        if not self._settling:
            self.subscription.look_at(self.wanted_focus())
            self._share_room()

    def wanted_focus(self) -> Focus:
        return self.panes.focus()

    def on_table_view_chosen(self) -> None:
        panes = self.panes
        if panes.segments.has_focus:
            self.action_open("segment")
        elif panes.groups.has_focus:
            self.action_open("group")
        else:
            self.action_pane(1 if panes.topics.has_focus else 2)

    def action_open(self, name: str) -> None:
        from kafkatui.ui.routes import ROUTES

        self.open(lambda: ROUTES[name](self.panes.subject(self.session)))

    def action_undo(self) -> None:
        from kafkatui.ui.wizards.simple import undo_wizard

        self.app.push_screen(undo_wizard(self.session, self._abandoned_id))

    def action_pane(self, index: int) -> None:
        chosen = self.panes.all[index]
        for pane in self.panes.all:
            pane.display = not self.zoomed or pane is chosen
        self._right.display = not (self.zoomed and index == 0)
        self.frame.set_class(self.zoomed, "zoomed")
        self.set_focus(self.welcome if self.welcome.display else chosen)
        self._share_room()

    @property
    def _index(self) -> int:
        return next((index for index, pane in enumerate(self.panes.all) if pane is self.focused), 0)

    def action_zoom(self) -> None:
        self.zoomed = not self.zoomed
        self.action_pane(self._index)

    def action_back(self) -> None:
        if self.zoomed:
            self.action_zoom()
        else:
            self.action_pane(1 if self._index == 2 else 0)

    def action_all_groups(self) -> None:
        self.panes.all_groups = not self.panes.all_groups
        self.action_pane(3)
        self.tick()

    def action_internal(self) -> None:
        self.panes.internal = not self.panes.internal
        self.say(f"Internal topics are {'shown' if self.panes.internal else 'hidden'}.")
        self.tick()

    def action_trouble(self) -> None:
        self.panes.trouble_only = not self.panes.trouble_only
        self.tick()

    def action_pause(self) -> None:
        self.subscription.pause(not self.subscription.paused)
        self.tick()

    def action_poll(self) -> None:
        self.subscription.pause(False)

    def text_to_copy(self) -> str | None:
        return self.panes.text_to_copy()

    def action_replica(self) -> None:
        from kafkatui.ui.dialogs.picker import Picker

        if (view := self.panes.partition) is None:
            return
        tp, leader, replicas, _ = view.partition

        def choose(row: list[str] | None) -> None:
            if row:
                self.panes.replicas = {} if int(row[0]) == leader else {tp: int(row[0])}
                self._look()

        rows = [[str(each), "leader" if each == leader else "follower"] for each in replicas]
        self.app.push_screen(
            Picker(f"Whose segments of {tp}?", text_table(["Broker", "Role"], rows)), choose
        )

    def action_count(self) -> None:
        from kafkatui.records.child import Child
        from kafkatui.session.topics import RecordCount, count_records

        def report(found: RecordCount) -> None:
            records = units.count(found.records, "record")
            if found.local_only:
                self.say(f"{found.tp} has {records} on disk, and more in remote storage alone.")
            else:
                self.say(f"{found.tp} holds {records} in a span of {found.span:,} offsets.")

        if (view := self.panes.partition) is not None:
            self.say(f"Counting the records of {view.tp}…")
            self.jobs.stream(Child(count_records, self.session.settings, view.tp), report)


def _newsworthiness(event: Event) -> int:
    """The newest event wins, except over a loss that came just before it."""
    return event.at_ms + LOSS_OUTRANKS_MS if event.lost else event.at_ms
