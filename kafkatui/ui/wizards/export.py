"""Saving records to a file, with progress and a way to stop."""

from collections.abc import Sequence

from textual.app import ComposeResult

from kafkatui.changes import rescue
from kafkatui.model import units
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.topology import Selection
from kafkatui.present.table import Cell, Tone
from kafkatui.records import export
from kafkatui.records.browse import Start
from kafkatui.records.child import Child
from kafkatui.records.export import Export, OffsetRange, Progress
from kafkatui.settings import parse
from kafkatui.ui.background import Jobs
from kafkatui.ui.screens.dialog import Dialog
from kafkatui.ui.subject import Subject
from kafkatui.ui.widgets.form import YES_NO, Field, Form, Values
from kafkatui.ui.widgets.prose import Notes
from kafkatui.ui.wizards import fields as shared
from kafkatui.ui.wizards.fields import chosen
from kafkatui.watch.observer import Observer


def file_name(stem: str, now_ms: int) -> str:
    return f"{stem}-{units.moment(now_ms):%Y%m%d-%H%M%S}.jsonl"


def export_dialog(subject: Subject) -> "ExportDialog":
    """For what the focused pane has selected: a group's unread records, a segment, or the rest."""
    observer, topic, line = subject.observer, subject.topic.name, subject.segment
    if subject.pane == "segments" and line:
        span = OffsetRange(line.view.partition, line.segment.base_offset, line.end)
        return ExportDialog(observer, topic, spans=[span])
    scope = f"{topic}:{subject.partition.tp.partition}" if subject.pane == "partitions" else topic
    return ExportDialog(observer, scope, group=subject.group if subject.pane == "groups" else "")


class ExportDialog(Dialog[None]):
    BUTTONS = ("Export", "Cancel", "Close")

    def __init__(
        self,
        observer: Observer,
        scope: str,
        *,
        spans: Sequence[OffsetRange] = (),
        group: str = "",
        committed: bool = True,
    ) -> None:
        amount = (
            f"{units.count(sum(each.end - each.start for each in spans), 'offset')} of "
            * bool(spans)
        )
        super().__init__(f"Export {amount}{scope}", narrow=True)
        self._observer, self._scope, self._spans = observer, scope, spans
        starts = "oldest includes .log.deleted files, while they are still on disk."
        extent = [
            Field(
                "from", "From", "group" * bool(group), starts, ("oldest", "offset", "time", "group")
            ),
            Field("offset", "Offset", when=chosen("from", "offset")),
            *shared.time_fields(chosen("from", "time")),
            Field(
                "group",
                "Group",
                group,
                "All that it has yet to read.",
                when=chosen("from", "group"),
            ),
            Field("end", "Before offset", hint="Empty means up to the present end."),
        ]
        name = file_name(scope.replace(":", "-"), observer.now())
        self.form = Form(
            [
                Field(
                    "path",
                    "File",
                    name,
                    "JSON Lines, on the machine that runs kafkatui. P loads it back.",
                ),
                *(() if spans else extent),
                Field(
                    "aborted",
                    "Uncommitted too",
                    YES_NO[not committed],
                    "Records of aborted and open transactions.",
                    YES_NO,
                ),
                Field(
                    "overwrite", "Overwrite", hint="Replace the file if it exists.", choices=YES_NO
                ),
                Field(
                    "force",
                    "Even if disk fills",
                    hint="Go on after a warning about free space.",
                    choices=YES_NO,
                ),
            ]
        )
        self.notes = Notes()
        self._jobs = Jobs(self, self._failed)
        self._child: Child[Progress] | None = None

    def content(self) -> ComposeResult:
        yield self.form
        yield self.notes

    def on_mount(self) -> None:
        self.offer("Export", "Cancel")
        self.form.focus_field()

    def on_unmount(self) -> None:
        if self._child:
            self._child.cancel()

    def on_form_submitted(self) -> None:
        self.press_export()

    def press_export(self) -> None:
        values = self.form.values
        if not self._jobs.busy:
            self._jobs.run(lambda: self._plan(values), self._start)

    def press_close(self) -> None:
        self.close()

    def _plan(self, values: Values) -> Export:
        observer, selection = self._observer, parse.selection(self._scope)
        by_group = values.get("from") == "group"
        topic = observer.inspect(
            Selection(selection.topic) if self._spans else selection, readers=by_group
        )
        spans = self._spans or rescue.spans_between(observer, topic, *self._extent(values))
        order = rescue.plan_export(
            observer,
            topic,
            spans,
            values["path"].strip(),
            committed=values["aborted"] == "no",
            overwrite=values["overwrite"] == "yes",
        )
        if (warning := rescue.space_warning(order)) and values["force"] != "yes":
            raise Failure(Code.REFUSED, warning)
        return order

    def _extent(self, values: Values) -> tuple[Start, Start]:
        end = shared.optional_integer(values["end"])
        until = Start("latest") if end is None else Start("offset", end)
        return shared.read_start(values, self._observer.now()), until

    def _start(self, order: Export) -> None:
        def report(progress: Progress) -> None:
            if progress.done:
                self.notes.show(list(rescue.report(order, progress)))
                self.offer("Close", focus="Close")
            else:
                words = f"{progress.share:.0%}, {units.count(progress.records, 'record')}."
                self.notes.show([Cell(f"{words} Cancelling leaves them in a .partial file.")])

        self.form.display = False
        self.notes.show([Cell("Starting…", Tone.DIM)])
        self.offer("Cancel", focus="Cancel")
        self._child = Child(export.run, self._observer.settings, order)
        self._jobs.stream(self._child, report)

    def _failed(self, problem: Problem) -> None:
        self.notes.show([Cell(problem.message, Tone.BAD)])
        if not self.form.display:
            self.offer("Close", focus="Close")
