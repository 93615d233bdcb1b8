"""The frame that every change shares: form, preview, confirmation, result."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal

from kafkatui.changes.config import ConfigPlan
from kafkatui.changes.plan import Changed, Outcome, Picture, Plan, apply
from kafkatui.changes.reset import ResetPlan
from kafkatui.changes.temporary import Guard, progress
from kafkatui.model import units
from kafkatui.model.problem import Code, Problem
from kafkatui.present import strip
from kafkatui.present.table import Cell, Table, Tone
from kafkatui.ui.background import Jobs
from kafkatui.ui.screens.dialog import WIDEST, Dialog
from kafkatui.ui.widgets.form import Field, Form, Values, text_input
from kafkatui.ui.widgets.lines import Lines
from kafkatui.ui.widgets.prose import Block, Notes
from kafkatui.ui.widgets.table import TableView
from kafkatui.ui.wizards.export import ExportDialog
from kafkatui.watch.observer import Observer

RECHECK_S = 1.0


class Wizard(Dialog[None]):
    BUTTONS = ("Preview", "Cancel", "Close", "Back", "Rescue first", "Restore now", "Apply")
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "copy", show=False),
        Binding("up,k", "scroll(-1)", show=False),
        Binding("down,j", "scroll(1)", show=False),
    ]

    def __init__(
        self,
        observer: Observer,
        title: str,
        fields: Sequence[Field],
        planner: Callable[[Values], Plan | Guard],
        *,
        focus: str | None = None,
        preview_at_once: bool = False,
    ) -> None:
        """`planner` runs in the background, and may give a running temporary change to follow.

        `focus` names the field to start in.
        """
        super().__init__(title)
        self.observer, self._title, self._planner, self._first_field = (
            observer,
            title,
            planner,
            focus,
        )
        self._at_once = preview_at_once or not fields
        self.form = Form(fields)
        self.rows: TableView[Any] = TableView(framed=False)
        self.notes = Notes()
        self._prompt = Lines()
        self._typed = text_input("typed")
        self._name_row = Horizontal(self._prompt, self._typed, id="confirmation")
        self.stage = "form"
        self.plan: Plan | None = None
        self.outcome: Outcome | None = None
        self._guard: Guard | None = None
        self._guarded: Sequence[Cell] = ()
        self._jobs = Jobs(self, self._failed)
        self._rechecks = Jobs(self, self._recheck_failed)
        self._unchecked = False

    def content(self) -> ComposeResult:
        yield from (self.form, self.rows, self.notes, self._name_row)

    def on_mount(self) -> None:
        self.set_interval(RECHECK_S, self._keep_current)
        self.press_back()
        if self._at_once:
            self.press_preview()

    def on_resize(self) -> None:
        self._share_height()

    def _share_height(self) -> None:
        """The notes come first, but the table keeps a few rows, and the buttons always show."""
        room = self.size.height - 4 - self._name_row.display
        wanted = self.notes.get_content_height(
            self.size, self.size, min(self.size.width, WIDEST) - 4
        )
        rows = min(len(self.rows.rows) + 1, max(4, room - wanted)) * self.rows.display
        self.rows.styles.max_height = rows
        self.notes.styles.max_height = max(1, room - rows)
        self.rows.can_focus = len(self.rows.rows) + 1 > rows

    def _enter(
        self, stage: str, notes: Sequence[Block] = (), table: Table[Any] | None = None
    ) -> None:
        self.stage = stage
        self.form.display, self.notes.display = stage == "form", stage != "form"
        self.rows.display = bool(table and table.items)
        plan = self.plan if stage == "preview" else None
        self._name_row.display = bool(plan and plan.preview.confirm_name and _applicable(plan))
        self.rows.show(table or Table([], []), afresh=True)
        self.notes.top = 0
        self.notes.show([*[Cell("")] * self.rows.display, *notes])
        self._share_height()

    def on_form_submitted(self) -> None:
        self.press_preview()

    def on_input_submitted(self) -> None:
        self.set_focus(self.buttons["Apply"])

    def press_back(self) -> None:
        self._jobs.drop()
        self._enter("form")
        self.entitle(self._title, "↑↓ field · ◂▸ choice · Enter previews · Esc closes")
        self.offer("Preview", "Cancel")
        if self.form.fields:
            self.form.focus_field(self._first_field)

    def press_preview(self) -> None:
        values = self.form.values
        self._enter("planning", [Cell("Working out what this would do…", Tone.DIM)])
        self.offer("Cancel", focus="Cancel")
        self._jobs.run(lambda: self._planner(values), self._planned)

    def _planned(self, found: Plan | Guard) -> None:
        if isinstance(found, Guard):
            self._guarding(found, [Cell(f"Temporary: {found.entry().summary}", Tone.WARN)])
        else:
            self._preview(found)

    def _failed(self, problem: Problem) -> None:
        if self.stage == "planning" and self.form.fields:
            self.press_back()
            self.form.complain(problem.message)
        else:
            self._enter("done", [Cell(problem.message, Tone.BAD)])
            self.entitle(self._title)
            self.offer("Close", *["Back"] * bool(self.form.fields), focus="Close")

    def _preview(self, plan: Plan, *lead: Cell) -> None:
        self.plan, preview, self._unchecked = plan, plan.preview, False
        self._rechecks.drop()
        blocks: list[Block] = [*lead]
        if blocker := plan.blocker:
            waiting = " Waiting for that; this preview follows." * (
                blocker.code is Code.GROUP_ACTIVE
            )
            blocks.append(Cell(blocker.message + waiting, Tone.BAD))
        blocks += [_pictured(preview.picture, preview.as_of_ms)] if preview.picture else []
        blocks += [*preview.notes, *(Cell(f"$ {each}", Tone.DIM) for each in preview.commands)]
        name = preview.confirm_name or ""
        demand = f"This cannot be undone. Type {name if len(name) <= 20 else 'the topic name'} "
        self._prompt.say(Cell(demand, Tone.WARN), Cell("> ", Tone.ACCENT))
        self._typed.value = ""
        self._enter("preview", blocks, preview.table)
        as_of = f"{preview.title} · as of {units.clock(preview.as_of_ms)}"
        self.entitle(as_of, "↑↓ scroll · Tab next · y copies the command · Esc back")
        one_topic = len({span.partition.tp.topic for span in preview.at_stake}) == 1
        offered = ["Back"] * bool(self.form.fields) + ["Rescue first"] * one_topic
        # Cancel has the focus, also when the preview has just changed under the user's finger.
        self.offer("Cancel", *offered, *["Apply"] * _applicable(plan), focus="Cancel")

    def _keep_current(self) -> None:
        if self.stage == "guarding":
            self._follow_guard()
        elif (
            self.stage == "preview" and self.plan and self.plan.watched and not self._rechecks.busy
        ):
            self._rechecks.run(self.plan.again, self._rechecked)

    def _recheck_failed(self, problem: Problem) -> None:
        if self.stage == "preview" and self.plan and self.is_active and not self._unchecked:
            self._preview(self.plan, Cell(f"This may be out of date. {problem.message}", Tone.BAD))
            self._unchecked = True

    def _rechecked(self, fresh: Plan) -> None:
        plan = self.plan
        if self.stage == "preview" and plan and self.is_active:
            objection = plan.objection(fresh)
            if self._unchecked or fresh.blocker != plan.blocker or (objection and fresh.blocker):
                self._preview(fresh)
            elif objection:
                self._preview(fresh, Cell(f"Previewed again: {objection}", Tone.WARN))

    def press_apply(self) -> None:
        plan = self.plan
        if self.stage != "preview" or plan is None:
            return
        if plan.preview.confirm_name not in (None, self._typed.value.strip()):
            self.set_focus(self._typed)
            return

        def attempt() -> Outcome | Changed:
            try:
                return apply(plan)
            except Changed as changed:
                return changed

        self._enter("applying", [Cell("Checking once more, journalling, writing…", Tone.DIM)])
        self.offer()
        self.set_focus(None)
        self._jobs.run(attempt, self._applied)

    def _applied(self, outcome: Outcome | Changed) -> None:
        if isinstance(outcome, Changed):
            self._preview(outcome.fresh, Cell(str(outcome), Tone.WARN))
            return
        self.outcome = outcome
        if isinstance(self.plan, ConfigPlan) and self.plan.guard and outcome.ok:
            self._guarding(self.plan.guard, outcome.notes)
        else:
            self._finish(outcome)

    def _guarding(self, guard: Guard, notes: Sequence[Cell]) -> None:
        self._guard, self._guarded = guard, notes
        self._enter("guarding")
        self.entitle(self._title, "It runs on if you close this; u or quitting restores it")
        self.offer("Close", "Restore now", focus="Close")
        self._follow_guard()

    def _follow_guard(self) -> None:
        guard = self._guard
        assert guard
        if guard.finished:
            self._jobs.run(guard.result, self._finish)
        elif not self._jobs.busy:
            self._jobs.run(
                lambda: progress(guard.entry(), self.observer.now()),
                lambda words: self.notes.show([*self._guarded, Cell(words, Tone.STRONG)]),
            )

    def _finish(self, outcome: Outcome) -> None:
        self.outcome = outcome
        entry = (
            [
                Cell(
                    f"Journal entry {outcome.entry.id}. Press h on the main screen for all.",
                    Tone.DIM,
                )
            ]
            if outcome.entry
            else []
        )
        self._enter("done", [*outcome.notes, *entry], outcome.table)
        self.entitle(self._title)
        self.offer("Close", focus="Close")

    def press_restore_now(self) -> None:
        if self._guard:
            self._guard.restore_now()

    def press_rescue_first(self) -> None:
        if self.plan:
            spans = self.plan.preview.at_stake
            # A reset's preview lists aborted records too, as a consumer by default reads them.
            topic, committed = spans[0].partition.tp.topic, not isinstance(self.plan, ResetPlan)
            self.app.push_screen(
                ExportDialog(self.observer, topic, spans=spans, committed=committed)
            )

    def press_close(self) -> None:
        self.close()

    def action_back(self) -> None:
        if self.stage in ("planning", "preview") and self.form.fields:
            self.press_back()
        elif self.stage != "applying":
            self.close()

    def action_scroll(self, by: int) -> None:
        if self.stage == "form":
            (self.focus_next if by > 0 else self.focus_previous)()
        else:
            self.notes.action_move(by)

    def action_copy(self) -> None:
        if self.stage == "preview" and self.plan and self.plan.preview.commands:
            self.app.copy_to_clipboard("\n".join(self.plan.preview.commands))
            self.entitle(self.plan.preview.title, "Copied (by OSC 52, if your terminal allows it)")


def _applicable(plan: Plan) -> bool:
    return not plan.blocker and not plan.preview.idle


def _pictured(picture: Picture, now_ms: int) -> Block:
    def draw(width: int) -> list[list[Cell]]:
        lines = []
        for label, after in (("now  ", None), ("then ", picture.earliest_after)):
            drawn = strip.draw(picture.view, width - 5, now_ms, after) or ()
            leads = (label, "     ") if picture.view.readings else (label,)
            lines += [
                [Cell(lead, Tone.DIM), *line] for lead, line in zip(leads, drawn, strict=False)
            ]
        return lines

    return draw
