"""Which stored records are superseded, which are tombstones, and where the gaps are."""

from typing import ClassVar

from textual.binding import Binding, BindingType

from kafkatui.cluster import configs
from kafkatui.model import units
from kafkatui.model.problem import Code, Failure, require
from kafkatui.model.segments import SegmentState
from kafkatui.model.topology import Range, Selection
from kafkatui.present.records import brief
from kafkatui.present.table import Cell, Column, Table, Tone
from kafkatui.records.child import Child
from kafkatui.records.compaction import Analysis, JudgedOffset, Survival, analyse
from kafkatui.ui.screens.table_screen import TableScreen
from kafkatui.ui.subject import Subject


def _survival(entry: JudgedOffset) -> Cell:
    return {
        Survival.LATEST: Cell("latest for its key", Tone.GOOD),
        Survival.SUPERSEDED: Cell(f"superseded by {entry.other or 0:,}", Tone.WARN),
        Survival.TOMBSTONE: Cell("tombstone", Tone.ACCENT),
        Survival.KEYLESS: Cell("no key: compaction would drop it", Tone.BAD),
        Survival.GAP: Cell("gap: compacted away, or no data", Tone.DIM),
    }[entry.survival]


def _offsets(entry: JudgedOffset) -> str:
    return units.offsets(
        entry.offset, (entry.other or 0) if entry.record is None else entry.offset + 1
    )


_COLUMNS: list[Column[JudgedOffset]] = [
    Column("Offset", _offsets, lambda entry: entry.offset, right=True),
    Column("Standing", _survival),
    Column("Key", lambda entry: brief(entry.record.key) if entry.record else "", elastic=True),
    Column("Value", lambda entry: brief(entry.record.value) if entry.record else "", elastic=True),
]


class CompactionScreen(TableScreen[JudgedOffset]):
    TITLE = "Compaction"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("R", "read", "read again", tooltip="Read the files again"),
    ]

    def __init__(self, subject: Subject) -> None:
        self._tp = subject.partition.tp
        self._segment = subject.segment if subject.pane == "segments" else None
        if self._segment and self._segment.segment.state is SegmentState.DELETED:
            raise Failure(
                Code.USAGE, "That segment is deleted. Enter shows what its file still holds."
            )
        which = f" · segment {self._segment.segment.base_offset:,}" if self._segment else ""
        super().__init__(f"Compaction · {self._tp}{which}")
        self._notes: list[Cell] = []
        self._child: Child[Analysis] | None = None

    def on_mount(self) -> None:
        self.action_read()

    def on_unmount(self) -> None:
        if self._child:
            self._child.cancel()

    def action_read(self) -> None:
        self.on_unmount()
        self.jobs.run(self._prepare, lambda child: self.jobs.stream(child, self._take))

    def _prepare(self) -> Child[Analysis]:
        observer, (topic, partition) = self.observer, self._tp
        view = observer.inspect(Selection(topic, (partition,)), readers=False).partitions[0]
        if problem := view.problem or view.log_problem:
            raise Failure.of(problem)
        if view.log is None or view.range is None:
            raise Failure(Code.NO_DISK, "The compaction view needs the segment files.")
        shown = view.range
        if line := self._segment:
            start = max(line.segment.base_offset, shown.earliest)
            shown = Range(start, max(start, line.segment.end(shown.latest)))
        source = require(observer.files.reader(view.log.broker)).source
        values = require(configs.topic_values(observer.brokers, [topic], None)[topic])
        self._child = Child(analyse, source, view.log, view.range, shown, values, observer.now())
        return self._child

    def _take(self, found: Analysis) -> None:
        totals = found.totals
        counts = (
            f"{totals[Survival.LATEST]:,} latest, {totals[Survival.SUPERSEDED]:,} superseded, "
            f"{units.count(totals[Survival.TOMBSTONE], 'tombstone')}, "
            f"{totals[Survival.KEYLESS]:,} without a key, "
            f"{units.count(totals[Survival.GAP], 'offset')} in gaps."
        )
        cut = " Only the first are listed." * found.cut_short
        self._notes = [Cell(counts + cut, Tone.STRONG), Cell(found.cleaner)]
        self.list.show(
            Table(
                _COLUMNS,
                found.entries,
                lambda entry: entry.offset,
                Cell("No record is stored here.", Tone.DIM),
            )
        )

    def notes(self) -> list[Cell]:
        return self._notes
