"""Inside a segment: its batches a page at a time, their records, and its indexes."""

from collections.abc import Callable
from typing import Any, ClassVar

from textual.binding import Binding, BindingType

from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.topology import TopicPartition
from kafkatui.present.contents import batch_columns, indexes_table, scan_note
from kafkatui.present.readable import Readable, readable
from kafkatui.present.table import Cell, Table, Tone
from kafkatui.records.child import Child
from kafkatui.records.contents import BatchLine, Scan
from kafkatui.records.pages import BatchPage
from kafkatui.session.files import MOST_RECORDS, OpenSegment
from kafkatui.settings import parse
from kafkatui.ui.dialogs.dialog import Ask
from kafkatui.ui.screens.compaction import CompactionScreen
from kafkatui.ui.screens.record_list import RecordList
from kafkatui.ui.screens.table_screen import TableScreen
from kafkatui.ui.subject import Subject
from kafkatui.ui.widgets.form import Field
from kafkatui.ui.widgets.table import TableView


class SegmentScreen(TableScreen[BatchLine]):
    TITLE = "Inside a segment"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left_square_bracket", "turn(-1)", "earlier", tooltip="The batches before"),
        Binding("right_square_bracket", "turn(1)", "later", tooltip="The batches after"),
        Binding("o", "go", "go to", tooltip="Go to an offset, by the index"),
        Binding(
            "x", "indexes", "indexes", tooltip="The offset, time and aborted-transaction indexes"
        ),
        Binding("v", "verify", "verify", tooltip="Check every CRC in the file"),
        Binding("C", "compaction", "compaction", tooltip="Which records are superseded"),
    ]

    def __init__(self, subject: Subject) -> None:
        if (line := subject.segment) is None:
            raise Failure(Code.USAGE, "No segment is selected.")
        if not line.segment.files:
            message = "Looking inside a segment needs its file. Press m for its records."
            raise Failure(Code.NO_DISK, message)
        super().__init__(f"Segment · {line.view.tp} · {line.segment.files[0].name}")
        self._subject, self._line, self.about = subject, line, line.view.tp
        self._damage: list[Cell] = []
        self._verdict: Cell | None = None
        self._length = line.segment.size
        self._child: Child[Scan] | None = None

    def _segment(self) -> OpenSegment:
        """At its latest known size, since an active segment grows."""
        view, log, segment, *_ = self._line
        now = self.subscription.snapshot.partition(view.tp)
        live = now.files.live if now and now.files and now.files.broker == log.broker else ()
        segment = next(
            (each for each in live if each.files[0].name == segment.files[0].name), segment
        )
        return OpenSegment(self.session, log, segment)

    def on_mount(self) -> None:
        self._load(lambda segment: segment.page_at(0))

    def on_unmount(self) -> None:
        if self._child:
            self._child.cancel()

    def _load(self, read: Callable[[OpenSegment], BatchPage], *, at_end: bool = False) -> None:
        def take(page: BatchPage) -> None:
            self._length = page.length
            if not page.lines and not page.damage and self.list.rows:
                self.say("There are no more batches that way.")
                return
            self._damage = [Cell(str(each), Tone.BAD) for each in page.damage[:3]]
            empty = Cell("The segment holds no batch.", Tone.DIM)
            table = Table(batch_columns(), page.lines, lambda line: line.batch.position, empty)
            self.list.show(table, afresh=True)
            if at_end:
                self.list.action_jump(-1)

        segment = self._segment()
        self.jobs.run(lambda: read(segment), take)

    def notes(self) -> list[Cell]:
        notes = []
        if lines := self.list.table.items:
            shown = (
                f"Bytes {lines[0].batch.position:,} to {lines[-1].batch.end:,} of {self._length:,}"
            )
            notes.append(Cell(f"{shown}. Enter shows a batch's records.", Tone.DIM))
        notes += self._damage
        return [*notes, self._verdict] if self._verdict else notes

    def on_table_view_overrun(self, event: TableView.Overrun) -> None:
        if not self.jobs.busy:
            self.action_turn(event.direction)

    def action_turn(self, direction: int) -> None:
        if not (lines := self.list.table.items):
            return
        if direction < 0:
            self._load(lambda segment: segment.page_before(lines[0]), at_end=True)
        else:
            self._load(lambda segment: segment.page_at(lines[-1].batch.end))

    def action_go(self) -> None:
        def go(offset: int | None) -> None:
            if offset is not None:
                self._load(lambda segment: segment.page_holding(offset))

        ask = Ask(
            "Go to", [Field("offset", "Offset")], lambda values: parse.integer(values["offset"])
        )
        self.app.push_screen(ask, go)

    def on_table_view_chosen(self) -> None:
        if line := self.list.selected:
            self.app.push_screen(_BatchScreen(self._line.view.tp, self._segment(), line))

    def action_indexes(self) -> None:
        self.app.push_screen(_IndexScreen(self._segment()))

    def action_compaction(self) -> None:
        self.open(lambda: CompactionScreen(self._subject))

    def action_verify(self) -> None:
        def report(scan: Scan) -> None:
            self._verdict = scan_note(scan)
            self.list.redraw()

        def start(child: Child[Scan]) -> None:
            self._child = child
            self.jobs.stream(child, report)

        self.on_unmount()
        self.jobs.run(self._segment().scan, start)


class _BatchScreen(RecordList):
    def __init__(self, tp: TopicPartition, segment: OpenSegment, line: BatchLine) -> None:
        super().__init__(f"Batch at byte {line.batch.position:,} · {tp}", tp.topic)
        self._segment, self._line = segment, line
        self._notes: list[Cell] = []

    def on_mount(self) -> None:
        session = self.session

        def read() -> tuple[list[Readable], Problem | None]:
            found, decoder = self._segment.records(self._line), session.decoder(self.topic)
            return [readable(decoder.decode(each)) for each in found.records], found.damage

        self.jobs.run(read, lambda found: self._take(*found))

    def _take(self, records: list[Readable], damage: Problem | None) -> None:
        if damage:
            self._notes = [Cell(damage.message, Tone.BAD)]
        elif len(records) == MOST_RECORDS:
            self._notes = [Cell(f"Only the first {MOST_RECORDS:,} records are shown.", Tone.WARN)]
        self.show_records(records, Cell("The batch holds no record.", Tone.DIM), afresh=True)

    def notes(self) -> list[Cell]:
        return self._notes


class _IndexScreen(TableScreen[Any]):
    def __init__(self, segment: OpenSegment) -> None:
        super().__init__("Indexes · / filters by kind")
        self._segment = segment

    def on_mount(self) -> None:
        self.jobs.run(lambda: indexes_table(self._segment.index_entries()), self.list.show)
