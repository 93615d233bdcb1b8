"""Inside a segment: its batches a page at a time, their records, and its indexes."""

from collections.abc import Callable
from itertools import islice
from typing import Any, ClassVar

from textual.binding import Binding, BindingType

from kafkatui.disk import decode
from kafkatui.disk.batches import Batch, Damage
from kafkatui.disk.segment_file import SegmentFile
from kafkatui.model import units
from kafkatui.model.problem import Code, Failure, require
from kafkatui.model.records import Record
from kafkatui.present.records import record_columns
from kafkatui.present.table import Cell, Table, Tone, text_table
from kafkatui.records import contents, pages
from kafkatui.records.child import Child
from kafkatui.records.contents import BatchLine, Scan
from kafkatui.records.stored import file_of
from kafkatui.settings import parse
from kafkatui.ui.screens.compaction import CompactionScreen
from kafkatui.ui.screens.dialog import Ask
from kafkatui.ui.screens.record import RecordScreen
from kafkatui.ui.screens.table_screen import TableScreen
from kafkatui.ui.subject import Subject
from kafkatui.ui.widgets.form import Field
from kafkatui.ui.widgets.table import TableView

MOST_RECORDS = 20_000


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
        super().__init__(f"Segment · {line.view.tp} · {line.segment.files[0].name}")
        self._subject, self._line = subject, line
        self._damage: list[Cell] = []
        self._verdict = Cell("")
        self._length = line.segment.size
        self._child: Child[Scan] | None = None

    def _file(self) -> SegmentFile:
        """At its latest known size, since an active segment grows."""
        view, log, segment, _ = self._line
        now = self.observer.snapshot.partition(view.tp)
        live = now.log.live if now and now.log and now.log.broker == log.broker else ()
        segment = next(
            (each for each in live if each.files[0].name == segment.files[0].name), segment
        )
        return file_of(require(self.observer.files.reader(log.broker)).source, log, segment)

    def on_mount(self) -> None:
        self._load(lambda file: pages.starting(file, 0))

    def on_unmount(self) -> None:
        if self._child:
            self._child.cancel()

    def _load(
        self, read: Callable[[SegmentFile], pages.BatchPage], *, at_end: bool = False
    ) -> None:
        def take(page: pages.BatchPage) -> None:
            self._length = page.length
            if not page.lines and not page.damage and self.list.rows:
                self.say("There are no more batches that way.")
                return
            self._damage = [Cell(str(each), Tone.BAD) for each in page.damage[:3]]
            empty = Cell("The segment holds no batch.", Tone.DIM)
            table = Table(
                contents.batch_columns(), page.lines, lambda line: line.batch.position, empty
            )
            self.list.show(table, afresh=True)
            if at_end:
                self.list.action_jump(-1)

        self.jobs.run(lambda: read(self._file()), take)

    def notes(self) -> list[Cell]:
        notes = []
        if lines := self.list.table.items:
            shown = (
                f"Bytes {lines[0].batch.position:,} to {lines[-1].batch.end:,} of {self._length:,}"
            )
            notes.append(Cell(f"{shown}. Enter shows a batch's records.", Tone.DIM))
        return [*notes, *self._damage, *[self._verdict] * bool(self._verdict.text)]

    def on_table_view_overrun(self, event: TableView.Overrun) -> None:
        if not self.jobs.busy:
            self.action_turn(event.direction)

    def action_turn(self, direction: int) -> None:
        if not (lines := self.list.table.items):
            return
        if direction < 0:
            self._load(lambda file: pages.before(file, lines[0].batch), at_end=True)
        else:
            self._load(lambda file: pages.starting(file, lines[-1].batch.end))

    def action_go(self) -> None:
        def go(offset: int | None) -> None:
            if offset is not None:
                self._load(lambda file: pages.holding(file, offset))

        ask = Ask(
            "Go to", [Field("offset", "Offset")], lambda values: parse.integer(values["offset"])
        )
        self.app.push_screen(ask, go)

    def on_table_view_chosen(self) -> None:
        if line := self.list.selected:
            self.app.push_screen(
                _BatchScreen(
                    self._line.view.tp.topic, self._line.view.tp.partition, line.batch, self._file
                )
            )

    def action_indexes(self) -> None:
        self.app.push_screen(_IndexScreen(self._file))

    def action_compaction(self) -> None:
        try:
            self.app.push_screen(CompactionScreen(self._subject))
        except Failure as failure:
            self.fail(failure.problem)

    def action_verify(self) -> None:
        def report(scan: Scan) -> None:
            batches = units.count(scan.batches, "batch", "batches")
            words = f"{batches}, {units.count(scan.records, 'record')}."
            faults = [
                f"Wrong CRC at byte {units.names(map(units.number, scan.wrong_crcs))}."
            ] * bool(scan.wrong_crcs)
            faults += [scan.damage] if scan.damage else []
            if faults:
                self._verdict = Cell(" ".join([words, *faults]), Tone.BAD)
            else:
                done = scan.share >= 1
                self._verdict = (
                    Cell(f"{words} Every CRC is right.", Tone.GOOD)
                    if done
                    else Cell(f"{scan.share:.0%}: {words}")
                )
            self.list.redraw()

        self.on_unmount()
        self._child = Child(contents.scan, self._file())
        self.jobs.stream(self._child, report)


class _BatchScreen(TableScreen[Record]):
    def __init__(
        self, topic: str, partition: int, batch: Batch, file: Callable[[], SegmentFile]
    ) -> None:
        super().__init__(f"Batch at byte {batch.position:,} · {topic}-{partition}")
        self._topic, self._partition, self._batch, self._file = topic, partition, batch, file
        self._notes: list[Cell] = []

    def on_mount(self) -> None:
        def read() -> list[Record]:
            batch, whole = self._file().batch_at(self._batch.position)
            if (batch.base_offset, batch.crc) != (self._batch.base_offset, self._batch.crc):
                raise Failure(Code.CHANGED, "The segment was rewritten since it was opened.")
            records: list[Record] = []
            try:
                records.extend(islice(decode.records(batch, whole, self._partition), MOST_RECORDS))
            except Damage as damage:
                self._notes = [Cell(str(damage), Tone.BAD)]
            if len(records) == MOST_RECORDS:
                self._notes = [
                    Cell(f"Only the first {MOST_RECORDS:,} records are shown.", Tone.WARN)
                ]
            return records

        empty = Cell("The batch holds no record.", Tone.DIM)
        self.jobs.run(
            read, lambda records: self.list.show(Table(record_columns(), records, empty=empty))
        )

    def notes(self) -> list[Cell]:
        return self._notes

    def on_table_view_chosen(self) -> None:
        if record := self.list.selected:
            self.app.push_screen(RecordScreen(self._topic, record))


class _IndexScreen(TableScreen[Any]):
    def __init__(self, file: Callable[[], SegmentFile]) -> None:
        super().__init__("Indexes · / filters by kind")
        self._file = file

    def on_mount(self) -> None:
        def read() -> Table[Any]:
            file = self._file()
            file.read(0, 1)  # Missing indexes read as empty, which would hide that all is gone.
            rows = [
                _entry(row)
                for kind in contents.INDEX_KINDS[::-1]
                for row in contents.index_rows(file, kind)
            ]
            table = text_table(["File", ">Offset", "Says"], rows)
            return Table(
                table.columns,
                rows,
                empty=Cell("The indexes are sparse, and have no entry yet.", Tone.DIM),
            )

        self.jobs.run(read, self.list.show)


def _entry(row: dict[str, Any]) -> list[str]:
    if row["type"] == "index":
        return [".index", f"{row['offset']:,}", f"is in the batch at byte {row['position']:,}"]
    if row["type"] == "timeindex":
        return [
            ".timeindex",
            f"{row['offset']:,}",
            f"newest so far: {units.instant(row['timestamp_ms'], precise=True)}",
        ]
    span = units.offsets(row["first_offset"], row["last_offset"] + 1)
    return [".txnindex", span, f"aborted by producer {row['producer_id']}"]
