"""The shape that every changing command shares: preview, and with --execute, apply."""

import os
import sys
import time
from collections.abc import Sequence
from typing import TextIO

import click

from kafkatui.changes.config import ConfigPlan
from kafkatui.changes.plan import Outcome, Plan, apply
from kafkatui.changes.temporary import Guard, progress
from kafkatui.cli import output
from kafkatui.model import units
from kafkatui.model.problem import Code, Failure
from kafkatui.present import strip
from kafkatui.present.panes import error_of
from kafkatui.present.table import Cell, Json, Tone

UNSURE = "`kafkatui history` shows what was written."


def execute(
    plans: Sequence[Plan], *, really: bool, yes: bool, as_json: bool, quiet: bool = False
) -> int:
    """With JSON, or with `quiet`, the words go to standard error and leave the output to data."""
    try:
        return _execute(plans, really, yes, as_json, sys.stderr if as_json or quiet else sys.stdout)
    except BrokenPipeError:
        if not really:
            raise
        # Ending quietly, as a listing does under `head`, would pass for success.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise Failure(Code.UNCONFIRMED, f"The output was closed early. {UNSURE}") from None


def _execute(plans: Sequence[Plan], really: bool, yes: bool, as_json: bool, stream: TextIO) -> int:
    rows: list[Json] = []
    status = 0
    for plan in plans:
        _show(plan, stream, tables=not as_json)
        problem = plan.blocker if really else None
        outcome = None
        try:
            if really and not problem:
                _confirm(plan, yes)
                outcome = _follow(plan, _apply(plan), stream)
        except Failure as failure:
            problem = failure.problem
        if problem or plan.preview.blocker:
            said = problem or plan.preview.blocker
            output.notes([Cell(said.message, Tone.BAD)] if said else [], sys.stderr)
        if outcome and outcome.table and not as_json:
            output.table(outcome.table, stream)
        if outcome:
            output.notes(outcome.notes, stream if outcome.ok else sys.stderr)
        if outcome and outcome.entry:
            output.say(f"Journal entry: {outcome.entry.id}", Tone.DIM, stream)
        found = outcome.rows if outcome and outcome.rows is not None else plan.preview.rows
        blocked = plan.preview.blocker and plan.preview.blocker.code
        rows += [{**row, "blocked": blocked, **error_of(problem)} for row in found]
        status = status or int(bool(problem or (outcome and not outcome.ok)))
    if not really:
        output.say("This was a dry run. Add --execute to make the change.", Tone.STRONG, sys.stderr)
    if as_json:
        output.json_array(rows)
    return status


def _show(plan: Plan, stream: TextIO, *, tables: bool) -> None:
    preview = plan.preview
    output.say(f"{preview.title} (as of {units.clock(preview.as_of_ms)})", Tone.STRONG, stream)
    if tables and preview.table:
        output.table(preview.table, stream)
    if tables and preview.picture:
        view, after = preview.picture
        for label, earliest in (("now ", None), ("then", after)):
            drawn = strip.draw(view, min(100, output.width(stream)) - 5, preview.as_of_ms, earliest)
            for lead, line in zip((label, "    "), drawn or (), strict=False):
                output.line([Cell(f"{lead} ", Tone.DIM), *line], stream)
    output.notes(preview.notes, stream)
    if preview.at_stake:
        topic = preview.at_stake[0].partition.tp.topic
        output.say(
            f"To save the records first: kafkatui export {topic} --output FILE", Tone.DIM, stream
        )
    for command in preview.commands:
        output.line([Cell(f"$ {command}", Tone.DIM)], stream)
    stream.flush()


def _confirm(plan: Plan, yes: bool) -> None:
    name = plan.preview.confirm_name
    if not name or yes or plan.preview.idle or not (sys.stdin.isatty() and sys.stderr.isatty()):
        return
    question = f"This cannot be undone. Type {name} to go on"
    if click.prompt(question, "", show_default=False, err=True).strip() != name:
        raise Failure(Code.REFUSED, "That is not the name; nothing was written.")


def _apply(plan: Plan) -> Outcome:
    try:
        return apply(plan)
    except KeyboardInterrupt:
        output.warn(f"Interrupted. {UNSURE}")
        raise


def _follow(plan: Plan, outcome: Outcome, stream: TextIO) -> Outcome:
    guard = plan.guard if isinstance(plan, ConfigPlan) else None
    if guard is None or not outcome.ok:
        return outcome
    try:
        output.notes(outcome.notes, stream)
        output.say(
            f"{progress(guard.entry(), plan.observer.now())} Ctrl+C restores now.",
            stream=sys.stderr,
        )
        _wait(guard, plan)
    except KeyboardInterrupt:
        guard.restore_now()
        output.say("Restoring. A second Ctrl+C leaves that to the guardian.", stream=sys.stderr)
        _wait(guard, plan)
    return guard.result()


def _wait(guard: Guard, plan: Plan) -> None:
    while not guard.finished:
        output.progress(progress(guard.entry(), plan.observer.now()))
        time.sleep(0.2)
    output.progress("")
