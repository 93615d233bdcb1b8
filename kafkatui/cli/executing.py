"""The shape that every changing command shares: preview, and with --execute, apply."""

import errno
import os
import sys
import time
from collections.abc import Sequence
from typing import NamedTuple

import click

from kafkatui.changes.apply import apply
from kafkatui.changes.guard import Guard, ended_as_asked
from kafkatui.changes.journal import Pending
from kafkatui.changes.outcome import NotNeeded, Outcome, Refused, StepResult, Written, is_ok
from kafkatui.changes.pending import restores, with_present_state
from kafkatui.changes.plans.free import FreePlan
from kafkatui.changes.plans.plan import READ_ONLY, Plan
from kafkatui.changes.steps import settled
from kafkatui.changes.undo import plan_undo
from kafkatui.cli import output
from kafkatui.model import units
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.present.changes import journal, plans
from kafkatui.present.changes.folded import MOST_ROWS
from kafkatui.present.changes.free import free_rows
from kafkatui.present.panes import error_of
from kafkatui.present.table import Cell, Json, Tone
from kafkatui.session.session import Session

UNSURE = "`kafkatui history` shows what was written."
_NOT_THE_NAME = Problem(Code.REFUSED, "That is not the name; nothing was written.")


class OutputStyle(NamedTuple):
    """With JSON, or with `quiet`, the words go to standard error."""

    as_json: bool
    quiet: bool = False
    details: bool = False


def execute(
    session: Session, plan: Plan, style: OutputStyle, *, really: bool, yes: bool, settle_ms: int
) -> int:
    run = _Run(session, plan, style)
    if not really:
        return run.dry()
    try:
        return run.for_real(yes, settle_ms)
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EBADF, errno.ENOSPC):
            raise
        # Ending quietly, as a listing does under `head`, would pass for success.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise Failure(
            Code.UNCONFIRMED, f"The output was closed early, or is full. {UNSURE}"
        ) from None


class _Run:
    def __init__(self, session: Session, plan: Plan, style: OutputStyle) -> None:
        self._session, self._plan, self._style = session, plan, style
        self._as_json = style.as_json
        self._stream = sys.stderr if style.as_json or style.quiet else sys.stdout

    def dry(self) -> int:
        self._show()
        for message in dict.fromkeys(
            step.blocker.message for step in self._plan.steps if step.blocker
        ):
            output.notes([Cell(message, Tone.BAD)], sys.stderr)
        if self._plan.read_only:
            output.warn(READ_ONLY.message)
        output.say("This was a dry run. Add --execute to make the change.", Tone.STRONG, sys.stderr)
        if self._as_json:
            output.json_array(self._rows(None))
        return 1 if self._plan.unplanned else 0

    def for_real(self, yes: bool, settle_ms: int = 0) -> int:
        self._show()
        if yes or _is_confirmed(self._plan):
            output.progress("Checking once more…")
            self._plan = settled(self._session, self._plan, settle_ms)
            output.progress("")
            outcome = self._apply()
        else:
            outcome = Outcome([Refused(step, _NOT_THE_NAME) for step in self._plan.steps])
        if fresh := outcome.to_preview_again(self._plan, self._session.now()):
            again = _Run(self._session, fresh, self._style)
            if not yes and _name_to_ask_for(fresh):
                output.warn(plans.refusal(outcome.outdated[0]).message)
                return again.for_real(yes)
            if fresh.applicable:
                output.say("As things stand now:", Tone.ACCENT, self._stream)
                again._show()
        output.notes(plans.outcome_totals(outcome, self._plan), self._stream)
        for result in outcome.results:
            self._report(result)
        output.notes(plans.closing_notes(outcome), sys.stderr)
        ok = outcome.ok and self._plan.is_whole
        if isinstance(self._plan, FreePlan) and self._plan.shortfall and not self._plan.steps:
            ok = False
        if outcome.guard and not self._follow(outcome.guard):
            ok = False
        if outcome.entry:
            output.say(f"Journal entry: {outcome.entry.id}", Tone.DIM, self._stream)
        if self._as_json:
            output.json_array(self._rows(outcome))
        return 0 if ok else 1

    def _show(self) -> None:
        plan, stream = self._plan, self._stream
        preview = plans.plan_preview(plan, self._session.settings, details=self._style.details)
        output.say(f"{preview.title} (as of {units.clock(plan.as_of_ms)})", Tone.STRONG, stream)
        output.notes(preview.verdict, stream)
        if preview.table and not self._as_json:
            output.table(preview.table, stream)
        if preview.picture and not self._as_json:
            for line in preview.picture.lines(min(100, output.width(stream)), plan.as_of_ms):
                output.line(line, stream)
        output.notes(preview.notes, stream)
        if topics := {offsets.partition.tp.topic for offsets in plan.at_stake}:
            export = f"kafkatui export {min(topics) if len(topics) == 1 else 'TOPIC'} --output FILE"
            output.say(f"To save the records first: {export}", Tone.DIM, stream)
        for command in preview.commands:
            output.line([Cell(f"$ {command}", Tone.DIM)], stream)
        if preview.is_folded:
            output.say("Add --details to see each partition.", Tone.DIM, stream)
        stream.flush()
        output.notes(plans.plan_notes(plan), sys.stderr)

    def _apply(self) -> Outcome:
        try:
            return apply(self._session, self._plan, plans.summary)
        except KeyboardInterrupt:
            output.warn(f"Interrupted. {UNSURE}")
            raise

    def _report(self, result: StepResult) -> None:
        """Prints how one step ended. Where much has ended well, one line each will do."""
        worded, is_one = plans.step_result(result), len(self._plan.steps) == 1
        is_short = is_one and worded.table is not None and len(worded.table.items) <= MOST_ROWS
        has_table = is_short or self._style.details or not is_ok(result)
        if worded.table and has_table and not self._as_json:
            output.table(worded.table, self._stream)
        first, *others = worded.notes
        if not is_one:
            first = first._replace(text=f"{result.step.subject}: {first.text}")
        output.notes([first, *others], self._stream if is_ok(result) else sys.stderr)

    def _rows(self, outcome: Outcome | None) -> list[Json]:
        plan = self._plan
        if isinstance(plan, FreePlan):
            problems = plans.problems_by_partition(outcome) if outcome else {}
            return self._with_blocker(None, free_rows(plan, problems))
        results = outcome.results if outcome else [NotNeeded(step) for step in plan.steps]
        rows = [row for result in results for row in self._rows_of(result)]
        key = "group" if plan.steps[0].kind.of_groups else "topic"
        return rows + [{key: name, **error_of(why)} for name, why in plan.unplanned.items()]

    def _rows_of(self, result: StepResult) -> list[Json]:
        rows = plans.step_result(result).rows
        if rows is None:
            problem = result.problem if isinstance(result, Written) else None
            if isinstance(result, Refused):
                problem = plans.refusal(result)
            previewed = plans.step_preview(result.step, self._session.settings).rows
            rows = [{**row, **error_of(problem)} for row in previewed]
        return self._with_blocker(result.step.blocker, rows)

    def _with_blocker(self, blocker: Problem | None, rows: Sequence[Json]) -> list[Json]:
        blocker = blocker or (READ_ONLY if self._plan.read_only else None)
        return [{**row, "blocked": blocker.code if blocker else None} for row in rows]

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
