"""The frame that every change shares: form, preview, confirmation, result."""

from collections.abc import Callable, Sequence
from enum import StrEnum
from functools import partial
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from kafkatui.changes.apply import apply
from kafkatui.changes.entry import ChangeKind, JournalEntry
from kafkatui.changes.guard import Guard, ended_as_asked
from kafkatui.changes.outcome import Outcome, Refused
from kafkatui.changes.plans.plan import Breach, Plan
from kafkatui.changes.steps import refreshed, settled
from kafkatui.model import units
from kafkatui.model.habit import COMMIT_INTERVAL_MS
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.topology import Selection, merged
from kafkatui.present.changes import journal, plans
from kafkatui.present.changes.preview import Preview
from kafkatui.present.table import Cell, Table, Tone
from kafkatui.session.session import Session
from kafkatui.ui.background import Jobs
from kafkatui.ui.dialogs.dialog import CANCEL, CLOSE, WIDEST, Dialog
from kafkatui.ui.widgets.form import Field, Form, Values
from kafkatui.ui.widgets.prose import Block, Notes
from kafkatui.ui.widgets.table import TableView
from kafkatui.ui.wizards.confirmation import Confirmation
from kafkatui.ui.wizards.export import ExportDialog

RECHECK_S = 1.0
SETTLE_MS = COMMIT_INTERVAL_MS
PREVIEW, BACK, RESCUE, RESTORE, APPLY = "Preview", "Back", "Rescue first", "Restore now", "Apply"
DETAILS = "Details"


class WizardStage(StrEnum):
    FORM = "form"
    PLANNING = "planning"
    PREVIEW = "preview"
    APPLYING = "applying"
    GUARDING = "guarding"
    """A temporary change is in force."""
    DONE = "done"


class Wizard(Dialog[None]):
    has_ticks = False
    """Space unticks a row of the preview."""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y,ctrl+y", "copy", show=False),
        Binding("up,k", "scroll(-1)", show=False),
        Binding("down,j", "scroll(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
    ]

    def __init__(
        self,
        session: Session,
        title: str,
        fields: Sequence[Field],
        planner: Callable[[Values], Plan | Guard],
        *,
        focus: str | None = None,
        preview_at_once: bool = False,
        save: Callable[[Plan, Values], Sequence[Cell]] = lambda *_: (),
    ) -> None:
        """`planner` runs in the background, and may give a running temporary change to follow.

        `focus` names the field to start in. `save` is given each plan that goes on screen, and
        says where it has saved it.
        """
        actions = {
            PREVIEW: self.press_preview,
            CANCEL: self.close,
            CLOSE: self.close,
            BACK: self.press_back,
            DETAILS: self.press_details,
            RESCUE: self.press_rescue,
            RESTORE: self.press_restore,
            APPLY: self.press_apply,
        }
        super().__init__(title, actions)
        self._session, self._title, self._planner = session, title, planner
        self._save, self._at_once = save, preview_at_once or not fields
        self.form = Form(fields, focus)
        self._lead = Notes()
        self._details = False
        self.rows: TableView[Any] = TableView(framed=False)
        self.notes = Notes()
        self._confirmation = Confirmation()
        self.stage = WizardStage.FORM
        self.plan: Plan | None = None
        self.succeeded = False
        self._shown: Preview | None = None
        self._guard: Guard | None = None
        self._guard_notes: Sequence[Cell] = ()
        self._jobs = Jobs(self, self._failed)
        self._rechecks = Jobs(self, self._recheck_failed)
        self._unchecked = False

    def content(self) -> ComposeResult:
        yield from (self.form, self._lead, self.rows, self.notes, self._confirmation)

    def on_mount(self) -> None:
        self.set_interval(RECHECK_S, self._keep_current)
        self.press_back()
        if self._at_once:
            self.press_preview()

    def on_resize(self) -> None:
        self._share_height()

    def _share_height(self) -> None:
        """The notes come first, but the table keeps a few rows, and the buttons always show."""
        room = self.size.height - (6 if self._confirmation.display else 5)
        width = min(self.size.width, WIDEST) - 4
        if self._lead.display:
            lead = min(room // 2, self._lead.get_content_height(self.size, self.size, width))
            self._lead.styles.max_height = lead
            room -= lead
        wanted = self.notes.get_content_height(self.size, self.size, width)
        all_rows = len(self.rows.rows) + 1
        rows = min(all_rows, max(4, room // 3, room - wanted)) if self.rows.display else 0
        self.rows.styles.max_height = rows
        self.notes.styles.max_height = max(1, room - rows)
        self.rows.can_focus = all_rows > rows or self.has_ticks

    def _enter(
        self,
        stage: WizardStage,
        notes: Sequence[Block] = (),
        table: Table[Any] | None = None,
        *,
        asks_name: bool = False,
        lead: Sequence[Cell] = (),
    ) -> None:
        self.stage = stage
        self._lead.display = bool(lead)
        self._lead.show(lead)
        self.form.display = stage is WizardStage.FORM
        self.notes.display = stage is not WizardStage.FORM
        self.rows.display = bool(table and table.items)
        self._confirmation.display = asks_name
        self.rows.show(table or Table([], []), afresh=True)
        self.notes.top = 0
        self.notes.show([Cell(""), *notes] if self.rows.display else notes)
        self._share_height()

    def on_form_submitted(self) -> None:
        self.press_preview()

    def on_input_submitted(self) -> None:
        if self._confirmation.check():
            self.set_focus(self.buttons[APPLY])

    def press_back(self) -> None:
        self._jobs.drop()
        self._enter(WizardStage.FORM)
        self.entitle(self._title, "↑↓ field · ◂▸ choice · Enter previews · Esc closes")
        self.offer(PREVIEW, CANCEL)
        if self.form.fields:
            self.form.focus_field()

    def press_preview(self) -> None:
        values = self.form.values
        self._enter(WizardStage.PLANNING, [Cell("Working out what this would do…", Tone.DIM)])
        self.offer(CANCEL, focus=CANCEL)
        self._jobs.run(lambda: self._planner(values), self._planned)

    def report(self, words: str) -> None:
        """From any thread, while a plan is being made or applied."""

        def show() -> None:
            if self.stage in (WizardStage.PLANNING, WizardStage.APPLYING):
                self.notes.show([Cell(f"{words}…", Tone.DIM)])

        self.call_later(show)

    def _planned(self, found: Plan | Guard) -> None:
        if isinstance(found, Guard):
            self._guarding(found, [Cell(f"Temporary: {found.entry().summary}", Tone.WARN)])
        else:
            self._preview(found)

    def _failed(self, problem: Problem) -> None:
        if self.stage is WizardStage.PLANNING and self.form.fields:
            self.press_back()
            self.form.complain(problem)
        else:
            self._finish([Cell(problem.message, Tone.BAD)], may_go_back=True)

    def _preview(self, plan: Plan, *lead: Cell, keep_typed: bool = False) -> None:
        try:
            # Not in the background, where the file could fall behind the screen.
            saved = self._save(plan, self.form.values)
        except Failure as failure:
            if self.stage is WizardStage.PLANNING:
                self._failed(failure.problem)
                return
            saved = [Cell(f"This plan is not saved. {failure}", Tone.BAD)]
        preview = plans.plan_preview(plan, self._session.settings, details=self._details)
        self.plan, self._shown, self._unchecked = plan, preview, False
        self._rechecks.drop()
        blocks: list[Block] = [*map(_blocker_note, dict.fromkeys(plan.blockers)), *saved]
        blocks += plans.plan_notes(plan)
        if preview.picture:
            blocks.append(partial(preview.picture.lines, now_ms=plan.as_of_ms))
        blocks += [*preview.notes, *(Cell(f"$ {each}", Tone.DIM) for each in preview.commands)]
        name = plans.confirmation(plan) if plan.applicable else None
        self._confirmation.ask(name, keep_typed=keep_typed)
        self._enter(
            WizardStage.PREVIEW,
            blocks,
            preview.table,
            asks_name=name is not None,
            lead=[*lead, *preview.verdict],
        )
        as_of = f"{preview.title} · as of {units.clock(plan.as_of_ms)}"
        copy_key = "Ctrl+Y" if name else "y"
        copying = f" · {copy_key} copies the command" if preview.commands else ""
        if self.has_ticks and not self._details:
            copying = " · Space in the list unticks"
        self.entitle(as_of, f"↑↓ scroll · Tab next{copying} · Esc back")
        offered = [CANCEL]
        if self.form.fields:
            offered.append(BACK)
        if preview.is_folded or self._details:
            offered.append(DETAILS)
        if plan.at_stake:
            offered.append(RESCUE)
        if plan.applicable:
            offered.append(APPLY)
        self.offer(*offered)
        self._focus_preview()

    def press_details(self) -> None:
        if self.plan:
            self._details = not self._details
            self._preview(self.plan, keep_typed=True)

    def _focus_preview(self) -> None:
        """Never on Apply, also when the preview has just changed under the user's finger."""
        asks_name = self._confirmation.display
        self.set_focus(self._confirmation.input if asks_name else self.buttons[CANCEL])

    def _keep_current(self) -> None:
        plan = self.plan
        if self.stage is WizardStage.GUARDING:
            self._follow_guard()
        elif self._previewing and plan and plan.watched and not self._rechecks.busy:
            self._rechecks.run(lambda: refreshed(self._session, plan), self._rechecked)

    @property
    def _previewing(self) -> bool:
        return self.stage is WizardStage.PREVIEW and self.is_active

    def _recheck_failed(self, problem: Problem) -> None:
        if self._previewing and self.plan and not self._unchecked:
            self._preview(self.plan, Cell(f"This may be out of date. {problem.message}", Tone.BAD))
            self._unchecked = True

    def _rechecked(self, fresh: Plan) -> None:
        plan = self.plan
        if not self._previewing or plan is None:
            return
        objection = plan.objection(fresh)
        if objection and not plan.can_follow(objection):
            words = f"This cannot be applied any more: {plans.objection_words(objection)}"
            self._finish([Cell(words, Tone.BAD)])
        elif self._unchecked or fresh.blockers != plan.blockers or (objection and fresh.blockers):
            self._preview(fresh)
        elif objection:
            words = f"Previewed again: {plans.objection_words(objection)}"
            # Records come of age all the time, and must not wipe out a name half typed.
            only_more = objection.breach is Breach.MORE_DELETED
            self._preview(fresh, Cell(words, Tone.WARN), keep_typed=only_more)

    def press_apply(self) -> None:
        plan = self.plan
        if self.stage is not WizardStage.PREVIEW or plan is None:
            return
        if not self._confirmation.check():
            return
        working = Cell("Checking once more, journalling, writing…", Tone.DIM)
        self._enter(WizardStage.APPLYING, [working])
        self.offer()
        self.set_focus(None)
        session = self._session
        self._jobs.run(
            lambda: apply(session, settled(session, plan, SETTLE_MS), plans.summary), self._applied
        )

    def _applied(self, outcome: Outcome) -> None:
        refused = [each for each in outcome.results if isinstance(each, Refused)]
        if self.plan and (fresh := outcome.to_preview_again(self.plan, self._session.now())):
            self._preview(fresh, Cell(plans.refusal(outcome.outdated[0]).message, Tone.WARN))
            return
        self.succeeded = outcome.ok
        result = plans.outcome_result(outcome, self.plan)
        if outcome.guard:
            self._guarding(outcome.guard, result.notes)
        elif outcome.entry:
            self._finish([*result.notes, _entry_note(outcome.entry)], result.table)
        else:
            self._finish(result.notes, may_go_back=bool(refused))

    def _guarding(self, guard: Guard, notes: Sequence[Cell]) -> None:
        self._guard, self._guard_notes = guard, notes
        self._enter(WizardStage.GUARDING)
        self.entitle(self._title, "It runs on if you close this; u or quitting restores it")
        self.offer(CLOSE, RESTORE, focus=CLOSE)
        self._follow_guard()

    def _follow_guard(self) -> None:
        guard = self._guard
        assert guard

        def ended(entry: JournalEntry) -> None:
            self.succeeded = ended_as_asked(entry)
            notes = journal.ending_notes(entry, recorded=guard.recorded)
            self._finish([*notes, _entry_note(entry)])

        def running(entry: JournalEntry) -> None:
            progress = Cell(journal.progress(entry, self._session.now()), Tone.STRONG)
            self.notes.show([*self._guard_notes, progress])

        if guard.finished:
            self._jobs.run(guard.entry, ended)
        elif not self._jobs.busy:
            self._jobs.run(guard.entry, running)

    def _finish(
        self, notes: Sequence[Cell], table: Table[Any] | None = None, *, may_go_back: bool = False
    ) -> None:
        self._enter(WizardStage.DONE, notes, table)
        self.entitle(self._title)
        if may_go_back and self.form.fields:
            self.offer(CLOSE, BACK, focus=CLOSE)
        else:
            self.offer(CLOSE, focus=CLOSE)

    def press_restore(self) -> None:
        if self._guard:
            self._guard.restore_now()

    def press_rescue(self) -> None:
        if self.plan:
            ranges = merged(self.plan.at_stake)
            topic = Selection(ranges[0].partition.tp.topic)
            # A reset's preview lists aborted records too, as a consumer by default reads them.
            committed = self.plan.steps[0].kind is not ChangeKind.RESET
            dialog = ExportDialog(self._session, topic, ranges=ranges, committed=committed)
            self.app.push_screen(dialog, lambda _: self._focus_preview())

    def action_back(self) -> None:
        if self.stage in (WizardStage.PLANNING, WizardStage.PREVIEW) and self.form.fields:
            self.press_back()
        elif self.stage is not WizardStage.APPLYING:
            self.close()

    def action_scroll(self, by: int) -> None:
        if self.stage is not WizardStage.FORM:
            self.notes.action_move(by)
        elif by > 0:
            self.focus_next()
        else:
            self.focus_previous()

    def action_page(self, direction: int) -> None:
        self.notes.action_page(direction)

    def action_copy(self) -> None:
        if self.stage is WizardStage.PREVIEW and self._shown and self._shown.commands:
            self.app.copy_to_clipboard("\n".join(self._shown.commands))
            self.entitle(self._shown.title, "Copied (by OSC 52, if your terminal allows it)")


def _blocker_note(blocker: Problem) -> Cell:
    if blocker.code is Code.GROUP_ACTIVE:
        return Cell(f"{blocker.message} Waiting for that; this preview follows.", Tone.BAD)
    return Cell(blocker.message, Tone.BAD)


def _entry_note(entry: JournalEntry) -> Cell:
    return Cell(f"Journal entry {entry.id}. Press h on the main screen for all.", Tone.DIM)
