"""Saving records to a file, with progress and a way to stop."""

import os
from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from kafkatui.model import units
from kafkatui.model.points import AtOffset, Latest
from kafkatui.model.problem import Code, Problem
from kafkatui.model.topology import OffsetRange, Selection
from kafkatui.present.export import export_notes, progress_words, space_warning
from kafkatui.present.table import Cell, Tone
from kafkatui.records import export
from kafkatui.records.child import Child
from kafkatui.records.export import Export, Progress
from kafkatui.session.export import look_to_export, plan_export, ranges_between
from kafkatui.session.session import Session
from kafkatui.ui.background import Jobs
from kafkatui.ui.dialogs.dialog import CANCEL, CLOSE, Dialog
from kafkatui.ui.subject import Pane, Subject
from kafkatui.ui.widgets.form import Field, Form, Values, yes_no
from kafkatui.ui.widgets.prose import Notes
from kafkatui.ui.widgets.refusal import blame, read, refusal, required
from kafkatui.ui.wizards import fields as shared
from kafkatui.ui.wizards.fields import chosen

EXPORT = "Export"


def file_name(stem: str, now_ms: int) -> str:
    return f"{stem}-{units.moment(now_ms):%Y%m%d-%H%M%S}.jsonl"


def export_dialog(subject: Subject) -> "ExportDialog":
    """For what the focused pane has selected: a group's unread records, a segment, or the rest."""
    session, topic, line = subject.session, Selection(subject.topic.name), subject.segment
    if subject.pane is Pane.SEGMENTS and line:
        segment = OffsetRange(line.view.partition, line.segment.base_offset, line.end)
        return ExportDialog(session, topic, ranges=[segment])
    if subject.pane is Pane.PARTITIONS:
        return ExportDialog(session, subject.partition.tp.selection)
    return ExportDialog(session, topic, group=subject.group if subject.pane is Pane.GROUPS else "")


def _extent_fields(group: str) -> list[Field]:
    starts = {
        "oldest": "From the oldest record, also in .log.deleted files that are still on disk.",
        "offset": "From the same offset on each partition.",
        "time": "From the first record at or after a time.",
        "group": "From a group's commit.",
    }
    unread = "All that it has yet to read."
    return [
        Field("from", "From", "group" if group else "oldest", choices=starts),
        Field("offset", "Offset", when=chosen("from", "offset")),
        *shared.time_fields(chosen("from", "time")),
        Field("group", "Group", group, unread, when=chosen("from", "group")),
        Field("end", "Before offset", hint="Empty means up to the present end."),
    ]


def _option_fields(committed: bool) -> list[Field]:
    aborted = yes_no(
        yes="Records of aborted and open transactions are saved too.",
        no="Records of aborted and open transactions are left out.",
    )
    overwrite = yes_no(yes="A file of that name is replaced.", no="An existing file is refused.")
    force = yes_no(
        yes="It goes on even if the export could fill the disk.",
        no="It does not start if the export could fill the disk.",
    )
    return [
        Field("aborted", "Uncommitted too", "no" if committed else "yes", choices=aborted),
        Field("overwrite", "Overwrite", choices=overwrite),
        Field("force", "Even if disk fills", choices=force),
    ]


class ExportDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "scroll(-1)", show=False),
        Binding("down,j", "scroll(1)", show=False),
    ]

    def __init__(
        self,
        session: Session,
        selection: Selection,
        *,
        ranges: Sequence[OffsetRange] = (),
        group: str = "",
        committed: bool = True,
    ) -> None:
        """Without `ranges`, the form asks where to start and end. They may be of many topics."""
        self._topics = sorted({each.partition.tp.topic for each in ranges})
        is_of_many = len(self._topics) > 1
        what = units.count(len(self._topics), "topic") if is_of_many else str(selection)
        if ranges:
            what = f"{units.count(sum(each.length for each in ranges), 'offset')} of {what}"
        actions = {EXPORT: self.press_export, CANCEL: self.close, CLOSE: self.close}
        super().__init__(f"Export {what}", actions)
        self._session, self._selection, self._ranges = session, selection, ranges
        stem = "-".join(map(str, (selection.topic, *(selection.partitions or ()))))
        where = "JSON Lines, on the machine that runs kafkatui. P loads it back."
        fields = [Field("path", "File", file_name(stem, session.now()), where)]
        if is_of_many:
            fields = [Field("path", "Directory", ".", f"It gets one file for each topic. {where}")]
        if not ranges:
            fields += _extent_fields(group)
        self.form = Form([*fields, *_option_fields(committed)])
        self.notes = Notes()
        self._ended: list[Cell] = []
        self._jobs = Jobs(self, self._failed)
        self._child: Child[tuple[int, Progress]] | None = None

    def content(self) -> ComposeResult:
        yield self.form
        yield self.notes

    def on_mount(self) -> None:
        self.offer(EXPORT, CANCEL)
        self.form.focus_field()

    def on_unmount(self) -> None:
        if self._child:
            self._child.cancel()

    def on_resize(self) -> None:
        """Many gaps and partitions that are left out must not push the button off the screen."""
        self.notes.styles.max_height = max(1, self.size.height - 5)

    def action_scroll(self, by: int) -> None:
        self.notes.action_move(by)

    def on_form_submitted(self) -> None:
        self.press_export()

    def press_export(self) -> None:
        values = self.form.values
        if not self._jobs.busy:
            self._jobs.run(lambda: self._plan(values), self._start)

    def _plan(self, values: Values) -> list[Export]:
        path, now_ms = required(values, "path", "Name the file."), self._session.now()
        if len(self._topics) > 1:
            orders = [
                self._order(values, Selection(name), os.path.join(path, file_name(name, now_ms)))
                for name in self._topics
            ]
        else:
            orders = [self._order(values, self._selection, path)]
        if export.could_fill_disk(orders) and values["force"] != "yes":
            raise refusal("force", space_warning(*orders))
        return orders

    def _order(self, values: Values, selection: Selection, path: str) -> Export:
        session = self._session
        topic = look_to_export(session, selection)
        ranges = [each for each in self._ranges if each.partition.tp.topic == topic.name]
        if not ranges:
            start = shared.read_point(values, "from", session.now())
            end = read(values, "end", shared.optional_integer)
            with blame("end", Code.USAGE), blame("group", Code.UNKNOWN_GROUP):
                ranges = ranges_between(
                    session, topic, start, Latest() if end is None else AtOffset(end)
                )
        with blame("path", Code.REFUSED, Code.BAD_INPUT):
            return plan_export(
                session,
                topic,
                ranges,
                path,
                committed=values["aborted"] == "no",
                overwrite=values["overwrite"] == "yes",
            )

    def _start(self, orders: Sequence[Export]) -> None:
        def report(news: tuple[int, Progress]) -> None:
            index, progress = news
            if progress.done:
                self._ended += export_notes(orders[index], progress)
            if progress.done and index + 1 == len(orders):
                self.notes.show(sorted(self._ended, key=_is_good) if index else self._ended)
                self.offer(CLOSE, focus=CLOSE)
            else:
                words = f"{progress_words(progress)}. Cancelling leaves them in a .partial file."
                which = f"Topic {index + 1} of {len(orders)}: " if len(orders) > 1 else ""
                self.notes.show([Cell(which + words)])

        self.form.display = False
        self.notes.show([Cell("Starting…", Tone.DIM)])
        self.offer(CANCEL, focus=CANCEL)
        self._child = Child(export.run_each, self._session.settings, orders)
        self._jobs.stream(self._child, report)

    def _failed(self, problem: Problem) -> None:
        if self.form.display:
            self.form.complain(problem)
        else:
            self.notes.show([Cell(problem.message, Tone.BAD), *self._ended])
            self.offer(CLOSE, focus=CLOSE)


def _is_good(note: Cell) -> bool:
    return note.tone is Tone.GOOD
