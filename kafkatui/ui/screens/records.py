"""The record browser."""

import json
from collections.abc import Callable, Mapping
from typing import ClassVar

from textual.binding import Binding, BindingType

from kafkatui.cluster import metadata
from kafkatui.model import units
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.records import Record
from kafkatui.model.topology import Partition, Range
from kafkatui.present.records import record_columns
from kafkatui.present.table import Cell, Table, Tone
from kafkatui.present.why import emptiness
from kafkatui.records import browse, search
from kafkatui.records.browse import Page, Start
from kafkatui.records.child import Child
from kafkatui.records.matching import Pattern
from kafkatui.records.search import Matches
from kafkatui.records.shape import to_json
from kafkatui.ui.screens.dialog import Ask
from kafkatui.ui.screens.record import RecordScreen
from kafkatui.ui.screens.table_screen import TableScreen
from kafkatui.ui.subject import Subject
from kafkatui.ui.widgets.form import YES_NO, Field, Values
from kafkatui.ui.widgets.table import TableView
from kafkatui.ui.wizards import fields as shared
from kafkatui.ui.wizards.export import ExportDialog
from kafkatui.ui.wizards.reset import record_wizard

PAGE = 200
Limits = Mapping[Partition, Range]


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
        Binding(
            "O", "start('earliest')", "Oldest", show=False, tooltip="Start from the oldest record"
        ),
        Binding(
            "N", "start('latest')", "Newest", show=False, tooltip="Start from the newest record"
        ),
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
        self._all = subject.pane == "topics" and len(subject.topic.partitions) > 1
        self._origin = Start("latest")
        if subject.pane == "groups" and self._group:
            self._origin = Start("group", group=self._group)
        elif subject.pane == "segments" and subject.segment:
            self._origin = Start("offset", subject.segment.segment.base_offset)
        self._committed = self._following = False
        self._page: Page | None = None
        self._offline: Mapping[Partition, Problem] = {}
        self._child: Child[Matches] | None = None
        self._found = ""
        """How the search stands, while its matches are shown."""

    @property
    def _newest_first(self) -> bool:
        return self._origin.kind == "latest"

    def on_mount(self) -> None:
        self._open(self._origin)

    def on_unmount(self) -> None:
        self._stop_search()

    def tick(self) -> None:
        if self._following and not self.jobs.busy and self._page:
            page = self._page
            self._load(lambda limits: self._latest(limits, page), keep_place=True)
        super().tick()

    def news(self) -> Cell:
        return Cell(self._found, Tone.ACCENT) if self._found else super().news()

    def notes(self) -> list[Cell]:
        notes = [
            Cell(f"{p.tp} is left out. {why.message}", Tone.WARN)
            for p, why in self._offline.items()
        ]
        start, topic = self._origin, self.observer.snapshot.topics.get(self._topic)
        for view in topic.partitions if topic and start.kind in ("offset", "group") else ():
            reading = view.readings.get(start.group)
            asked = start.value if start.kind == "offset" else reading and reading.committed
            shown = self._all or view.tp.partition == self._partition
            if shown and view.range and asked is not None and asked < view.range.earliest:
                words = (
                    f"{view.tp}: {asked:,} was deleted; {view.range.earliest:,} is the earliest."
                )
                notes.append(Cell(words, Tone.WARN))
        return notes[:3]

    def _limits(self) -> Limits:
        brokers = self.observer.brokers
        partitions = metadata.topic(brokers, self._topic).partitions
        chosen = partitions if self._all else partitions[self._partition : self._partition + 1]
        if not chosen:
            raise Failure(Code.UNKNOWN_TOPIC, f"'{self._topic}' no longer has that partition.")
        limits, self._offline = browse.reachable(brokers, chosen, self._committed)
        return limits

    def _read(self, limits: Limits, cursor: browse.Cursor, direction: int) -> Page:
        # By number, since a partition's leader may have changed since the last page.
        known = {partition.tp: offset for partition, offset in cursor.items()}
        cursor = {each: known.get(each.tp, at.earliest) for each, at in limits.items()}
        read = browse.forward if direction > 0 else browse.backward
        return read(self.observer.brokers, limits, cursor, PAGE, self._committed)

    def _latest(self, limits: Limits, shown: Page) -> Page:
        ends = {partition: at.latest for partition, at in limits.items()}
        return shown if ends == shown.end else self._read(limits, ends, -1)

    def _open(self, start: Start) -> None:
        def first(limits: Limits) -> Page:
            cursor = browse.locate(self.observer.brokers, limits, start)
            return self._read(limits, cursor, -1 if start.kind == "latest" else 1)

        self._origin, self._following = start, self._following and start.kind == "latest"
        self._load(first)

    def _load(
        self, read: Callable[[Limits], Page], *, keep_place: bool = False, direction: int = 0
    ) -> None:
        def work() -> tuple[Limits, Page]:
            limits = self._limits()
            return limits, read(limits)

        def take(found: tuple[Limits, Page]) -> None:
            limits, page = found
            if direction and not page.records:
                self.say(f"There is no {'newer' if direction > 0 else 'older'} record.")
                return
            self._page = page
            records = page.records[::-1] if self._newest_first else page.records
            self._show(records, _why_none(limits), afresh=not keep_place)
            if direction and (direction < 0) != self._newest_first:
                self.list.action_jump(-1)

        self._stop_search()
        self.jobs.run(work, take)

    def _show(self, records: list[Record], empty: Cell, *, afresh: bool) -> None:
        where = (
            f"{self._topic}, all partitions" if self._all else f"{self._topic}-{self._partition}"
        )
        order = (
            "matches" if self._found else "newest first" if self._newest_first else "oldest first"
        )
        modes = [
            order,
            "committed only" if self._committed else "uncommitted too",
            *["following"] * self._following,
        ]
        self.list.heading = " · ".join(["Records", where, *modes])
        self.list.show(
            Table(record_columns(), records, lambda each: each[:2], empty), afresh=afresh
        )

    def _stop_search(self) -> None:
        if self._child:
            self._child.cancel()
        self._child, self._found = None, ""

    def on_table_view_chosen(self) -> None:
        if record := self.list.selected:
            self.app.push_screen(RecordScreen(self._topic, record))

    def on_table_view_overrun(self, event: TableView.Overrun) -> None:
        if not (self._found or self._following or self.list.how.filter or self.jobs.busy):
            self.action_turn(-event.direction if self._newest_first else event.direction)

    def action_turn(self, direction: int) -> None:
        if self._found:
            self.say("These are all the matches. Esc goes back to the pages.")
        elif page := self._page:
            self._following, cursor = False, page.end if direction > 0 else page.start
            self._load(lambda limits: self._read(limits, cursor, direction), direction=direction)

    def action_start(self, kind: str) -> None:
        self._open(Start("latest" if kind == "latest" else "earliest"))

    def action_follow(self) -> None:
        self._following = not self._following
        self._open(Start("latest"))

    def action_widen(self) -> None:
        self._all = not self._all
        self._open(self._origin)

    def action_isolate(self) -> None:
        self._committed = not self._committed
        self._open(self._origin)

    def action_go(self) -> None:
        fields = [
            Field("from", "Go to", choices=("offset", "time", "group")),
            Field("offset", "Offset", when=shared.chosen("from", "offset")),
            *shared.time_fields(shared.chosen("from", "time")),
            Field(
                "group", "Group", self._group, "To its commit.", when=shared.chosen("from", "group")
            ),
        ]
        ask = Ask(
            "Go to",
            fields,
            lambda values: shared.read_start(values, self.observer.now()),
            focus="offset",
        )
        self.app.push_screen(ask, lambda start: self._open(start) if start else None)

    def action_find(self) -> None:
        def read(values: Values) -> Pattern:
            if not values["text"]:
                raise Failure(Code.USAGE, "Type what to look for.")
            return Pattern(values["text"], values["regex"] == "yes", values["case"] == "yes")

        fields = [
            Field("text", "Find", hint="In keys, values and headers, from the oldest record on."),
            Field("regex", "Regular expression", choices=YES_NO),
            Field("case", "Ignore case", choices=YES_NO),
        ]
        self.app.push_screen(Ask("Search", fields, read), self._search)

    def _search(self, pattern: Pattern | None) -> None:
        if pattern is None:
            return
        found: list[Record] = []

        def report(matches: Matches) -> None:
            found.extend(matches.records)
            count = units.count(len(found), "match", "matches")
            self._found = f"{count} for '{pattern.text}' in {matches.share:.0%} of the log. "
            over = matches.cut_short or matches.share >= 1
            self._found += "That is the limit. " * matches.cut_short + (
                "Esc goes back." if over else "Esc stops."
            )
            empty = Cell("No record matches." if over else "Searching…", Tone.DIM)
            self._show(list(found), empty, afresh=len(found) == len(matches.records))
            self.tick()

        def begin(limits: Limits) -> None:
            self._child = Child(
                search.search, self.observer.settings, limits, pattern, self._committed
            )
            report(Matches([], 0))
            self.jobs.stream(self._child, report)

        self._stop_search()
        self._following = False
        self.jobs.run(self._limits, begin)

    def action_back(self) -> None:
        if self._child and self.jobs.busy:
            self._child.cancel()
            self.jobs.drop()
            self._found = self._found.replace("Esc stops.", "Stopped. Esc goes back.")
            self.tick()
        elif self._found:
            self._open(self._origin)
        else:
            self.dismiss()

    def action_reset(self, past: bool) -> None:
        if record := self.list.selected:
            self.app.push_screen(
                record_wizard(self.observer, self._topic, record, self._group, past=past)
            )

    def action_export(self) -> None:
        scope = self._topic if self._all else f"{self._topic}:{self._partition}"
        self.app.push_screen(ExportDialog(self.observer, scope, committed=self._committed))

    def action_copy(self) -> None:
        if record := self.list.selected:
            self.copy(json.dumps(to_json(record)), "the record")


def _why_none(limits: Limits) -> Cell:
    if any(at.span for at in limits.values()):
        return Cell("No record from here on. [ shows those before.", Tone.DIM)
    if len(limits) == 1:
        return Cell(emptiness(*limits.values()))
    written = any(at.latest for at in limits.values())
    cause = "their records were deleted" if written else "nothing was ever written"
    return Cell(f"All partitions are empty: {cause}.")
