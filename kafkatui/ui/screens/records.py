"""The record browser: pages of a topic, or the matches of a search."""

import time
from collections.abc import Callable
from typing import ClassVar

from textual.binding import Binding, BindingType

from kafkatui.model.points import AtCommit, AtOffset, AtTime, Earliest, Latest, Point
from kafkatui.model.problem import Problem
from kafkatui.model.topology import Selection
from kafkatui.present.readable import Readable
from kafkatui.present.table import Cell, Tone
from kafkatui.present.unread import deleted_starts, gap_notes
from kafkatui.records.browse import Extent
from kafkatui.records.child import Child
from kafkatui.records.query import Query
from kafkatui.records.search import ends_of
from kafkatui.ui.background import in_background
from kafkatui.ui.screens.record_find import find_dialog
from kafkatui.ui.screens.record_go_to import go_to_dialog
from kafkatui.ui.screens.record_list import RecordList
from kafkatui.ui.screens.record_pages import NEWER, OLDER, Pages, ShownPage, why_none
from kafkatui.ui.screens.record_search import Search
from kafkatui.ui.screens.search_jobs import SearchReport, scan, watch
from kafkatui.ui.subject import Pane, Subject
from kafkatui.ui.widgets.table import TableView
from kafkatui.ui.wizards.export import ExportDialog
from kafkatui.ui.wizards.reset import record_wizard

SLOW_S = 2
"""After this long without an answer, the screen says that it waits."""


class RecordsScreen(RecordList):
    TITLE = "Records"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "match(1)", "next", tooltip="The next match, in this record or the next"),
        Binding("p", "match(-1)", "previous", tooltip="The previous match"),
        Binding("F", "find", "find", tooltip="Search by text, expression or key; Esc cancels"),
        Binding("f", "follow", "follow", tooltip="Follow new records, or stop"),
        Binding("left_square_bracket", "turn(-1)", "older", tooltip="The page before"),
        Binding("right_square_bracket", "turn(1)", "newer", tooltip="The page after"),
        Binding("o", "go", "go to", tooltip="Go to an offset, a time or a group's commit"),
        Binding("r", "reset(False)", "reset group", tooltip="Reset a group to this record"),
        Binding(
            "x", "reset(True)", "skip", tooltip="Reset a group just past it, saving what is skipped"
        ),
        Binding("e", "export", "export", tooltip="Export records"),
        Binding("O", "oldest", "Oldest", show=False, tooltip="Start from the oldest record"),
        Binding("N", "newest", "Newest", show=False, tooltip="Start from the newest record"),
        Binding(
            "a", "widen", "Partitions", show=False, tooltip="All partitions, or the selected one"
        ),
        Binding("i", "isolate", "Isolation", show=False, tooltip="Committed records only, or all"),
    ]

    def __init__(self, subject: Subject) -> None:
        super().__init__("Records", subject.topic.name)
        self._partition = subject.partition.tp.partition
        self._group = subject.line.name if subject.line else ""
        self._has_several = len(subject.topic.partitions) > 1
        self._all = subject.pane is Pane.TOPICS and self._has_several
        self._origin: Point = Latest()
        if subject.moment_ms is not None:
            self._origin = AtTime(subject.moment_ms)
        elif subject.pane is Pane.GROUPS and self._group:
            self._origin = AtCommit(self._group)
        elif subject.pane is Pane.SEGMENTS and subject.segment:
            self._origin = AtOffset(subject.segment.segment.base_offset)
        self._committed = self._following = False
        self._pages = Pages(subject.session, self._selection, committed=False)
        self._page: ShownPage | None = None
        self._search: Search | None = None
        self._notes: list[Cell] = []
        self._waiting_since = time.monotonic()

    @property
    def _newest_first(self) -> bool:
        return self._origin == Latest()

    @property
    def _selection(self) -> Selection:
        return Selection(self.topic, None if self._all else (self._partition,))

    def on_mount(self) -> None:
        self._open(self._origin)

    def on_unmount(self) -> None:
        if self._search:
            self._search.stop()
        in_background(self._pages.browser.close)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "match" or self._search is not None

    def tick(self) -> None:
        follows_pages = self._following and not self._search
        if follows_pages and not self.jobs.busy and (page := self._page):
            self._load(lambda pages: pages.newest(page), keep_place=True)
        self.list.redraw()  # Its notes depend on the snapshot.
        super().tick()

    def news(self) -> Cell:
        waited = time.monotonic() - self._waiting_since
        waited_s = int(waited) if self.jobs.busy and waited >= SLOW_S else None
        if self._search:
            words = self._search.words(following=self._following, waited_s=waited_s)
            return Cell(words, Tone.ACCENT)
        if waited_s:
            return Cell(f"Waiting for records for {waited_s} s. Esc goes back.", Tone.WARN)
        return super().news()

    def fail(self, problem: Problem) -> None:
        if self._search:
            self._search.stop()
            self._following = False
            self._show_matches(self._search)
        super().fail(problem)

    def notes(self) -> list[Cell]:
        topic = self.subscription.snapshot.topics.get(self.topic)
        if topic is None or self._search:
            return self._notes
        selection = self._selection
        views = [view for view in topic.partitions if selection.includes(view.tp.partition)]
        return self._notes + deleted_starts(views, self._origin)

    def _open(self, origin: Point) -> None:
        self._origin = origin
        self._following = self._following and self._newest_first
        self._load(lambda pages: pages.at(origin))

    def _load(
        self,
        read: Callable[[Pages], ShownPage],
        *,
        keep_place: bool = False,
        direction: int | None = None,
    ) -> None:
        def take(shown: ShownPage) -> None:
            self._notes = gap_notes(shown.extent.offline, shown.page.gaps)
            if direction and not shown.records:
                self.list.redraw()
                which = "newer" if direction == NEWER else "older"
                self.say(f"There is no {which} record{' that can be read' if self._notes else ''}.")
                return
            self._page = shown
            records = shown.records[::-1] if self._newest_first else shown.records
            self._show(records, why_none(shown.extent.limits), afresh=not keep_place)
            turned_up = NEWER if self._newest_first else OLDER
            if direction == turned_up:
                self.list.action_jump(-1)
            self.redraw_status()

        self._switch_to(None)
        pages = self._pages
        self.jobs.run(lambda: read(pages), take)

    def _switch_to(self, search: Search | None) -> None:
        """Ends the search that ran, and starts to wait for a page or for this one."""
        if self._search:
            self._search.stop()
        self._search, self._waiting_since = search, time.monotonic()
        self.keys.redraw()
        browser = self._pages.browser
        if (browser.selection, browser.committed) != (self._selection, self._committed):
            in_background(browser.close)
            self._pages = Pages(self.session, self._selection, committed=self._committed)

    def _show(self, records: list[Readable], empty: Cell, *, afresh: bool) -> None:
        title = [f"{self.topic} (all)" if self._all else f"{self.topic}-{self._partition}"]
        if self._search:
            title.append("matches")
        if self._following:
            title.append("following")
        elif not self._search:
            title.append("newest first" if self._newest_first else "oldest first")
        title.append("committed only" if self._committed else "uncommitted too")
        self.list.heading = " · ".join(title)
        self.show_records(records, empty, afresh=afresh)

    def on_table_view_overrun(self, event: TableView.Overrun) -> None:
        if not (self._search or self._following or self.list.how.filter or self.jobs.busy):
            self.action_turn(-event.direction if self._newest_first else event.direction)

    def action_turn(self, direction: int) -> None:
        if self._search:
            self.say("These are all the matches. Esc goes back to the pages.")
        elif page := self._page:
            self._following = False
            self._load(lambda pages: pages.beside(page, direction), direction=direction)

    def action_oldest(self) -> None:
        self._open(Earliest())

    def action_newest(self) -> None:
        self._open(Latest())

    def action_follow(self) -> None:
        self._following = not self._following
        if not (found := self._search):
            self._open(Latest())
        elif found.scanning:
            self._show_matches(found)
        else:
            self._after_scan(found)

    def action_widen(self) -> None:
        self._all = not self._all
        self._read_again()

    def action_isolate(self) -> None:
        self._committed = not self._committed
        self._read_again()

    def _read_again(self) -> None:
        if self._search:
            self._begin_search(self._search.query)
        else:
            self._open(self._origin)

    def action_go(self) -> None:
        ask = go_to_dialog(self.session, self._pages.browser, self._group)
        self.app.push_screen(ask, lambda start: self._open(start) if start else None)

    def action_find(self) -> None:
        def begin(query: Query | None) -> None:
            if query is None:
                return
            if query.key is not None and self._has_several:
                self._all = True  # The key chooses its partition.
            self._following = False
            self._begin_search(query)

        self.app.push_screen(find_dialog(self.session, self.topic), begin)

    def action_match(self, by: int) -> None:
        self.step_to_match(by)

    def _begin_search(self, query: Query) -> None:
        def start(extent: Extent) -> None:
            found.extent, found.ends = extent, ends_of(extent.limits)
            settings = self.session.settings
            found.child = Child(scan, settings, self._selection, extent, query, self._committed)
            self.jobs.stream(found.child, self._take_report, lambda: self._after_scan(found))

        found = Search(query, self._committed)
        self._switch_to(found)
        self._show_matches(found)
        self.jobs.run(self._pages.browser.extent, start)

    def _take_report(self, report: SearchReport) -> None:
        if found := self._search:
            self._waiting_since = time.monotonic()
            found.take(report)
            self._show_matches(found)

    def _after_scan(self, found: Search) -> None:
        """Ends what the search is doing. If follow is on, it goes on with new records."""
        found.stop()
        self.jobs.drop()
        if self._following and found.ends is None:
            self._begin_search(found.query)
            return
        if self._following and found.ends and found.extent:
            settings, selection, committed = self.session.settings, self._selection, self._committed
            child = Child(
                watch, settings, selection, found.extent, found.ends, found.query, committed
            )
            found.child, found.followed = child, True
            self.jobs.stream(child, self._take_report)
        self._show_matches(found)

    def _show_matches(self, found: Search) -> None:
        self._notes = gap_notes(found.extent.offline if found.extent else {}, found.gaps)
        if verdict := found.verdict():
            self._notes.insert(0, verdict)
        records = found.records[::-1] if found.newest_first else list(found.records)
        empty = Cell("Searching…" if found.scanning else "No record matches.", Tone.DIM)
        self._show(records, empty, afresh=not records)
        self.redraw_status()

    def action_back(self) -> None:
        if self._search and self._search.scanning:
            self._following = False
            self._after_scan(self._search)
        elif self._search:
            self._open(self._origin)
        else:
            self.dismiss()

    def action_reset(self, past: bool) -> None:
        if shown := self.list.selected:
            wizard = record_wizard(self.session, self.topic, shown.record, self._group, past=past)
            self.app.push_screen(wizard)

    def action_export(self) -> None:
        self.app.push_screen(ExportDialog(self.session, self._selection, committed=self._committed))
