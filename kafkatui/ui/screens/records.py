"""The record browser."""

import json
from collections.abc import Callable, Mapping
from typing import ClassVar

from textual.binding import Binding, BindingType

from kafkatui.model.points import AtCommit, AtOffset, Earliest, Latest, Point
from kafkatui.model.problem import Code, Problem
from kafkatui.model.records import Record
from kafkatui.model.snapshot import PartitionView
from kafkatui.model.topology import Partition, Selection
from kafkatui.present.records import record_columns
from kafkatui.present.table import Cell, Table, Tone
from kafkatui.present.why import emptiness
from kafkatui.records.browse import Browser, Cursor, Extent, Limits, Page
from kafkatui.records.child import Child
from kafkatui.records.matching import Pattern
from kafkatui.records.query import Query
from kafkatui.records.search import Arrivals, Matches, ends_of, follow, search
from kafkatui.records.shape import to_json
from kafkatui.ui.dialogs.dialog import Ask
from kafkatui.ui.screens.record import RecordScreen
from kafkatui.ui.screens.record_search import Search
from kafkatui.ui.screens.table_screen import TableScreen
from kafkatui.ui.subject import Pane, Subject
from kafkatui.ui.widgets.form import Field, Values, yes_no
from kafkatui.ui.widgets.refusal import blame, refusal
from kafkatui.ui.widgets.table import TableView
from kafkatui.ui.wizards import fields as shared
from kafkatui.ui.wizards.export import ExportDialog
from kafkatui.ui.wizards.reset import record_wizard

PAGE = 200
OLDER, NEWER = -1, 1


class RecordsScreen(TableScreen[Record]):
    TITLE = "Records"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left_square_bracket", "turn(-1)", "older", tooltip="The page before"),
        Binding("right_square_bracket", "turn(1)", "newer", tooltip="The page after"),
        Binding("o", "go", "go to", tooltip="Go to an offset, a time or a group's commit"),
        Binding("F", "find", "find", tooltip="Search keys, values and headers; Esc cancels"),
        Binding("f", "follow", "follow", tooltip="Follow new records, or stop"),
        Binding("r", "reset(False)", "replay", tooltip="Reset a group to this record"),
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
        Binding("y", "copy", "Copy", show=False, tooltip="Copy the record as JSON"),
    ]

    def __init__(self, subject: Subject) -> None:
        super().__init__("Records")
        self._topic, self._partition = subject.topic.name, subject.partition.tp.partition
        self._group = subject.line.name if subject.line else ""
        self._all = subject.pane is Pane.TOPICS and len(subject.topic.partitions) > 1
        self._origin: Point = Latest()
        if subject.pane is Pane.GROUPS and self._group:
            self._origin = AtCommit(self._group)
        elif subject.pane is Pane.SEGMENTS and subject.segment:
            self._origin = AtOffset(subject.segment.segment.base_offset)
        self._committed = self._following = False
        self._page: Page | None = None
        self._offline: Mapping[Partition, Problem] = {}
        self._search: Search | None = None

    @property
    def _newest_first(self) -> bool:
        return self._origin == Latest()

    @property
    def _selection(self) -> Selection:
        return Selection(self._topic, None if self._all else (self._partition,))

    def on_mount(self) -> None:
        self._open(self._origin)

    def on_unmount(self) -> None:
        self._end_search()

    def tick(self) -> None:
        follows_pages = self._following and not self._search
        if follows_pages and not self.jobs.busy and (page := self._page):
            self._load(lambda browser, limits: _newest(browser, limits, page), keep_place=True)
        super().tick()

    def news(self) -> Cell:
        if self._search:
            return Cell(self._search.words(following=self._following), Tone.ACCENT)
        return super().news()

    def fail(self, problem: Problem) -> None:
        if self._search:
            self._search.stop()
            self._following = False
            self._show_matches(self._search)
        super().fail(problem)

    def notes(self) -> list[Cell]:
        notes = [
            Cell(f"{partition.tp} is left out. {why.message}", Tone.WARN)
            for partition, why in self._offline.items()
        ]
        topic = self.subscription.snapshot.topics.get(self._topic)
        for view in topic.partitions if topic else ():
            asked, earliest = self._asked_offset(view), view.earliest
            if asked is not None and earliest is not None and asked < earliest:
                words = f"{view.tp}: {asked:,} was deleted; {earliest:,} is the earliest."
                notes.append(Cell(words, Tone.WARN))
        return notes[:3]

    def _asked_offset(self, view: PartitionView) -> int | None:
        """Where the user asked to start on this partition, if that was an offset or a commit."""
        origin = self._origin
        if not self._selection.includes(view.tp.partition):
            return None
        if isinstance(origin, AtCommit) and origin.group in view.readings:
            return view.readings[origin.group].committed
        return origin.offset if isinstance(origin, AtOffset) else None

    def _browser(self) -> Browser:
        return self.session.browser(self._selection, committed=self._committed)

    def _open(self, origin: Point) -> None:
        self._origin = origin
        self._following = self._following and self._newest_first
        direction = OLDER if self._newest_first else NEWER

        def first(browser: Browser, limits: Limits) -> Page:
            return _turned(browser, limits, browser.locate(limits, origin), direction)

        self._load(first)

    def _load(
        self,
        read: Callable[[Browser, Limits], Page],
        *,
        keep_place: bool = False,
        direction: int | None = None,
    ) -> None:
        browser = self._browser()

        def work() -> tuple[Extent, Page]:
            extent = browser.extent()
            return extent, read(browser, extent.limits)

        def take(found: tuple[Extent, Page]) -> None:
            extent, page = found
            self._offline = extent.offline
            if direction and not page.records:
                self.say(f"There is no {'newer' if direction == NEWER else 'older'} record.")
                return
            self._page = page
            records = page.records[::-1] if self._newest_first else page.records
            self._show(records, _why_none(extent.limits), afresh=not keep_place)
            turned_up = NEWER if self._newest_first else OLDER
            if direction == turned_up:
                self.list.action_jump(-1)

        self._end_search()
        self.jobs.run(work, take)

    def _show(self, records: list[Record], empty: Cell, *, afresh: bool) -> None:
        title = ["Records"]
        title.append(
            f"{self._topic}, all partitions" if self._all else f"{self._topic}-{self._partition}"
        )
        if self._search:
            title.append("matches")
        else:
            title.append("newest first" if self._newest_first else "oldest first")
        title.append("committed only" if self._committed else "uncommitted too")
        if self._following:
            title.append("following")
        self.list.heading = " · ".join(title)
        table = Table(record_columns(), records, lambda each: (each.partition, each.offset), empty)
        self.list.show(table, afresh=afresh)

    def _end_search(self) -> None:
        if self._search:
            self._search.stop()
        self._search = None

    def on_table_view_chosen(self) -> None:
        if record := self.list.selected:
            self.app.push_screen(RecordScreen(self._topic, record))

    def on_table_view_overrun(self, event: TableView.Overrun) -> None:
        if not (self._search or self._following or self.list.how.filter or self.jobs.busy):
            self.action_turn(-event.direction if self._newest_first else event.direction)

    def action_turn(self, direction: int) -> None:
        if self._search:
            self.say("These are all the matches. Esc goes back to the pages.")
        elif page := self._page:
            self._following, cursor = False, page.end if direction == NEWER else page.start
            self._load(
                lambda browser, limits: _turned(browser, limits, cursor, direction),
                direction=direction,
            )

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
            self._begin_search(self._search.pattern)
        else:
            self._open(self._origin)

    def action_go(self) -> None:
        def read(values: Values) -> Point:
            point = shared.read_point(values, "from", self.session.now())
            if isinstance(point, AtCommit):
                with blame("group", Code.UNKNOWN_GROUP):
                    browser.locate(browser.extent().limits, point)
            return point

        browser, to_group = self._browser(), shared.chosen("from", "group")
        places = {
            "offset": "The same offset on each partition.",
            "time": "The first record at or after a time.",
            "group": "The next record that a group will read.",
        }
        fields = [
            Field("from", "Go to", choices=places, remember_as="go to"),
            Field("offset", "Offset", when=shared.chosen("from", "offset")),
            *shared.time_fields(shared.chosen("from", "time")),
            Field("group", "Group", self._group, "To its commit.", when=to_group),
        ]
        ask = Ask("Go to", fields, read, asks_cluster=to_group)
        self.app.push_screen(ask, lambda start: self._open(start) if start else None)

    def action_find(self) -> None:
        def read(values: Values) -> Pattern:
            if not values["text"]:
                raise refusal("text", "Type what to look for.")
            with blame("text"):
                return Pattern(values["text"], values["regex"] == "yes", values["case"] == "yes")

        def begin(pattern: Pattern | None) -> None:
            if pattern:
                self._following = False
                self._begin_search(pattern)

        where = "In keys, values and headers, from the oldest record on."
        regex = yes_no(yes="The text is a Python regular expression.", no="The text is literal.")
        case = yes_no(yes="Upper and lower case are the same.", no="The case must match.")
        fields = [
            Field("text", "Find", hint=where, remember_as="search text"),
            Field("regex", "Regular expression", choices=regex, remember_as="search regex"),
            Field("case", "Ignore case", choices=case, remember_as="search case"),
        ]
        self.app.push_screen(Ask("Search", fields, read), begin)

    def _begin_search(self, pattern: Pattern) -> None:
        def scan(extent: Extent) -> None:
            settings, query, found.extent = self.session.settings, Query(pattern), extent
            child = Child(search, settings, self._selection, extent, query, self._committed)
            found.child, found.ends, self._offline = child, ends_of(extent.limits), extent.offline
            self.jobs.stream(child, take, lambda: self._after_scan(found))

        def take(matches: Matches) -> None:
            found.take(matches)
            self._show_matches(found)

        self._end_search()
        found = self._search = Search(pattern)
        self._show_matches(found)
        self.jobs.run(self._browser().extent, scan)

    def _after_scan(self, found: Search) -> None:
        """Ends what the search is doing. If follow is on, it goes on with new records."""

        def take(arrivals: Arrivals) -> None:
            found.take_arrivals(arrivals)
            self._show_matches(found)

        found.stop()
        self.jobs.drop()
        if self._following and found.ends is None:
            self._begin_search(found.pattern)
            return
        if self._following and found.ends and found.extent:
            settings, committed = self.session.settings, self._committed
            child = Child(
                follow,
                settings,
                self._selection,
                found.extent,
                found.ends,
                Query(found.pattern),
                committed,
            )
            found.child, found.followed = child, True
            self.jobs.stream(child, take)
        self._show_matches(found)

    def _show_matches(self, found: Search) -> None:
        # As on a page that follows, what arrives goes to the top.
        records = found.records[::-1] if found.followed else list(found.records)
        empty = Cell("Searching…" if found.scanning else "No record matches.", Tone.DIM)
        self._show(records, empty, afresh=not records)
        self.tick()

    def action_back(self) -> None:
        if self._search and self._search.scanning:
            self._following = False
            self._after_scan(self._search)
        elif self._search:
            self._open(self._origin)
        else:
            self.dismiss()

    def action_reset(self, past: bool) -> None:
        if record := self.list.selected:
            self.app.push_screen(
                record_wizard(self.session, self._topic, record, self._group, past=past)
            )

    def action_export(self) -> None:
        self.app.push_screen(ExportDialog(self.session, self._selection, committed=self._committed))

    def action_copy(self) -> None:
        if record := self.list.selected:
            self.copy(json.dumps(to_json(record)), "the record")


def _turned(browser: Browser, limits: Limits, cursor: Cursor, direction: int) -> Page:
    # By number, since a partition's leader may have changed since the last page.
    known = {partition.tp: offset for partition, offset in cursor.items()}
    cursor = {each: known.get(each.tp, at.earliest) for each, at in limits.items()}
    if direction == NEWER:
        return browser.forward(limits, cursor, PAGE)
    return browser.backward(limits, cursor, PAGE)


def _newest(browser: Browser, limits: Limits, shown: Page) -> Page:
    ends = {partition: at.latest for partition, at in limits.items()}
    return shown if ends == shown.end else browser.backward(limits, ends, PAGE)


def _why_none(limits: Limits) -> Cell:
    if any(at.span for at in limits.values()):
        return Cell("No record from here on. [ shows those before.", Tone.DIM)
    if len(limits) == 1:
        return Cell(emptiness(*limits.values()))
    written = any(at.latest for at in limits.values())
    cause = "their records were deleted" if written else "nothing was ever written"
    return Cell(f"All partitions are empty: {cause}.")
