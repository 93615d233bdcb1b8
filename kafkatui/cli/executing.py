"""The shape that every changing command shares: preview, and with --execute, apply."""

import errno
import os
import sys
import time
from collections.abc import Sequence
from typing import TextIO

import click

from kafkatui.changes.apply import apply
from kafkatui.changes.entry import EntryState
from kafkatui.changes.guard import Guard, ended_as_asked
from kafkatui.changes.journal import Pending
from kafkatui.changes.outcome import Outcome, Refused, StepResult, Written
from kafkatui.changes.pending import restores, with_present_state
from kafkatui.changes.plans.plan import READ_ONLY, Plan, Step
from kafkatui.changes.undo import plan_undo
from kafkatui.cli import output
from kafkatui.model import units
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.present.changes import journal, plans
from kafkatui.present.changes.preview import Preview
from kafkatui.present.panes import error_of
from kafkatui.present.table import Cell, Json, Tone
from kafkatui.session.session import Session

UNSURE = "`kafkatui history` shows what was written."
_NOT_THE_NAME = Problem(Code.REFUSED, "That is not the name; nothing was written.")


def execute(
    session: Session, plan: Plan, *, really: bool, yes: bool, as_json: bool, quiet: bool = False
) -> int:
    """With JSON, or with `quiet`, the words go to standard error and leave the output to data."""
    run = _Run(session, plan, as_json, sys.stderr if as_json or quiet else sys.stdout)
    if not really:
        return run.dry()
    try:
        return run.for_real(yes)
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EBADF, errno.ENOSPC):
            raise
        # Ending quietly, as a listing does under `head`, would pass for success.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise Failure(
            Code.UNCONFIRMED, f"The output was closed early, or is full. {UNSURE}"
        ) from None


class _Run:
    def __init__(self, session: Session, plan: Plan, as_json: bool, stream: TextIO) -> None:
        self._session, self._plan, self._as_json, self._stream = session, plan, as_json, stream
        self._previews = [plans.step_preview(step, session.settings) for step in plan.steps]

    def dry(self) -> int:
        rows = []
        for step, preview in zip(self._plan.steps, self._previews, strict=True):
            self._show(step, preview)
            if step.blocker:
                output.notes([Cell(step.blocker.message, Tone.BAD)], sys.stderr)
            rows += self._rows(step, preview.rows, None)
        output.notes(plans.plan_notes(self._plan), sys.stderr)
        if self._plan.read_only:
            output.warn(READ_ONLY.message)
        output.say("This was a dry run. Add --execute to make the change.", Tone.STRONG, sys.stderr)
        if self._as_json:
            output.json_array(rows)
        return 0

    def for_real(self, yes: bool) -> int:
        self._show_all()
        if yes or _is_confirmed(self._plan):
            outcome = self._apply()
        else:
            outcome = Outcome([Refused(step, _NOT_THE_NAME) for step in self._plan.steps])
        if fresh := outcome.to_preview_again(self._plan, self._session.now()):
            again = _Run(self._session, fresh, self._as_json, self._stream)
            if not yes and _name_to_ask_for(fresh):
                output.warn(plans.refusal(outcome.outdated[0]).message)
                return again.for_real(yes)
            if fresh.applicable:
                output.say("As things stand now:", Tone.ACCENT, self._stream)
                again._show_all()
        rows = []
        for result, preview in zip(outcome.results, self._previews, strict=True):
            rows += self._report(result, preview)
        output.notes(plans.closing_notes(outcome), sys.stderr)
        ok = outcome.ok and not self._plan.left_out
        if outcome.guard and not self._follow(outcome.guard):
            ok = False
        if outcome.entry:
            output.say(f"Journal entry: {outcome.entry.id}", Tone.DIM, self._stream)
        if self._as_json:
            output.json_array(rows)
        return 0 if ok else 1

    def _show_all(self) -> None:
        for step, preview in zip(self._plan.steps, self._previews, strict=True):
            self._show(step, preview)
        output.notes(plans.plan_notes(self._plan), sys.stderr)

    def _show(self, step: Step, preview: Preview) -> None:
        stream, as_of_ms = self._stream, self._plan.as_of_ms
        output.say(f"{preview.title} (as of {units.clock(as_of_ms)})", Tone.STRONG, stream)
        if preview.table and not self._as_json:
            output.table(preview.table, stream)
        if preview.picture and not self._as_json:
            for line in preview.picture.lines(min(100, output.width(stream)), as_of_ms):
                output.line(line, stream)
        output.notes(preview.notes, stream)
        if step.at_stake:
            export = f"kafkatui export {step.at_stake[0].partition.tp.topic} --output FILE"
            output.say(f"To save the records first: {export}", Tone.DIM, stream)
        for command in preview.commands:
            output.line([Cell(f"$ {command}", Tone.DIM)], stream)
        stream.flush()

    def _apply(self) -> Outcome:
        try:
            return apply(self._session, self._plan, plans.summary)
        except KeyboardInterrupt:
            output.warn(f"Interrupted. {UNSURE}")
            raise

    def _report(self, result: StepResult, preview: Preview) -> list[Json]:
        """Prints how one step ended, and returns its rows."""
        worded = plans.step_result(result)
        problem, failed = None, False
        if isinstance(result, Refused):
            problem, failed = plans.refusal(result), True
        elif isinstance(result, Written):
            problem, failed = result.problem, result.state is not EntryState.APPLIED
        if worded.table and not self._as_json:
            output.table(worded.table, self._stream)
        notes = worded.notes
        if len(self._plan.steps) > 1:
            notes = [Cell(f"{result.step.subject}:", Tone.ACCENT), *notes]
        output.notes(notes, sys.stderr if failed else self._stream)
        if worded.rows is None:
            return self._rows(result.step, preview.rows, problem)
        return self._rows(result.step, worded.rows, None)

    def _rows(self, step: Step, rows: Sequence[Json], problem: Problem | None) -> list[Json]:
        blocker = step.blocker or (READ_ONLY if self._plan.read_only else None)
        blocked = blocker.code if blocker else None
        return [{**row, "blocked": blocked, **error_of(problem)} for row in rows]

    def _follow(self, guard: Guard) -> bool:
        """Waits until a temporary change is over. True if it ended as it was meant to."""
        try:
            progress = journal.progress(guard.entry(), self._session.now())
            output.say(f"{progress} Ctrl+C restores now.", stream=sys.stderr)
            self._wait(guard)
        except KeyboardInterrupt:
            guard.restore_now()
            output.say("Restoring. A second Ctrl+C leaves that to the guardian.", stream=sys.stderr)
            self._wait(guard)
        entry = guard.entry()
        ok = ended_as_asked(entry)
        notes = journal.ending_notes(entry, recorded=guard.recorded)
        output.notes(notes, self._stream if ok else sys.stderr)
        return ok

    def _wait(self, guard: Guard) -> None:
        while not guard.finished:
            output.progress(journal.progress(guard.entry(), self._session.now()))
            time.sleep(0.2)
        output.progress("")


def _name_to_ask_for(plan: Plan) -> str | None:
    """Nothing prompts where there is no terminal."""
    if plan.applicable and sys.stdin.isatty() and sys.stderr.isatty():
        return plans.confirmation(plan)
    return None


def _is_confirmed(plan: Plan) -> bool:
    if (name := _name_to_ask_for(plan)) is None:
        return True
    question = f"This cannot be undone. Type {name} to go on"
    typed: str = click.prompt(question, "", show_default=False, err=True)
    return typed.strip() == name


def heed_pending(session: Session, pending: Sequence[Pending]) -> None:
    session.expect_restores(restores(pending))
    for each in pending:
        if each.abandoned:
            _warn_of_abandoned(session, each)


def _warn_of_abandoned(session: Session, pending: Pending) -> None:
    """A temporary change that nothing is looking after, with a preview of its restore."""
    pending = with_present_state(session, pending)
    notes = [journal.pending_note(pending, session.now())]
    try:
        aim = "close"
        if not pending.old_in_place:
            notes += plans.plan_preview(plan_undo(session, pending.entry), session.settings).notes
            aim = "restore"
        notes.append(Cell(f"To {aim} it: kafkatui undo {pending.entry.id} --execute"))
    except Failure as failure:
        notes.append(Cell(str(failure)))
    output.notes(notes, sys.stderr)
