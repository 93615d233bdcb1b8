"""The one way to write: plan again, compare, journal, write, read back, journal the result."""

import contextlib
import getpass
import logging
import os
import socket
from collections.abc import Callable, Sequence
from typing import Protocol

from msgspec.structs import replace

from kafkatui.changes.entry import EntryState, JournalEntry
from kafkatui.changes.guard import Guard
from kafkatui.changes.journal import Journal, new_id
from kafkatui.changes.outcome import NotNeeded, Outcome, Refused, StepResult, Written, combined
from kafkatui.changes.plans.config import terms_of
from kafkatui.changes.plans.plan import READ_ONLY, Breach, Objection, Plan, Step
from kafkatui.changes.steps import plan_again, write
from kafkatui.model.problem import Code, Failure, Problem, problem_of
from kafkatui.session.session import Session
from kafkatui.settings.settings import Settings

_log = logging.getLogger(__name__)
Summarise = Callable[[Sequence[Step]], str]
"""Words the steps for the journal, which keeps the sentence for people and never reads it."""


class Hands(Protocol):
    """What applying a plan needs of the cluster."""

    settings: Settings

    def now(self) -> int: ...

    def cluster_id(self) -> str: ...

    def plan_again(self, step: Step) -> Step: ...

    def write(self, step: Step, fresh: Step) -> Written:
        """Writes exactly what `step` previewed, and reads it back. `fresh` knows the leaders."""


class _SessionHands:
    def __init__(self, session: Session) -> None:
        self._session, self.settings = session, session.settings

    def now(self) -> int:
        return self._session.now()

    def cluster_id(self) -> str:
        return self._session.cluster_id()

    def plan_again(self, step: Step) -> Step:
        return plan_again(self._session, step)

    def write(self, step: Step, fresh: Step) -> Written:
        return write(self._session, step, fresh)


def apply(session: Session, plan: Plan, summarise: Summarise) -> Outcome:
    """A step that is blocked, or whose preconditions fail, is left out, and the others go on."""
    return apply_with(_SessionHands(session), plan, summarise)


def apply_with(hands: Hands, plan: Plan, summarise: Summarise) -> Outcome:
    if hands.settings.read_only:
        return Outcome([Refused(step, step.blocker or READ_ONLY) for step in plan.steps])
    if terms_of(plan.steps):
        return _apply_temporary(hands, plan, summarise)
    journal = Journal(hands.settings)
    results: list[StepResult] = []
    entry = None
    with contextlib.ExitStack() as owned:
        for index, step in enumerate(plan.steps):
            # Just before its own write, because the steps before it may have taken a while.
            fresh = _checked(hands, step)
            if not isinstance(fresh, Step):
                results.append(fresh)
                continue
            if entry is None:
                coming = [each for each in plan.steps[index:] if not each.blocker and not each.idle]
                try:
                    entry = _intended(hands, plan, coming, summarise)
                    owned.enter_context(journal.owning(entry.id))
                    journal.write(entry)
                except Failure as failure:
                    unsent = [Refused(each, failure.problem) for each in plan.steps[index:]]
                    return Outcome([*results, *unsent])
            results.append(_written(hands, step, fresh))
        if entry is None:
            return Outcome(results)
        return _recorded(journal, entry, results, summarise)


def _checked(hands: Hands, step: Step) -> Step | Refused | NotNeeded:
    """The step as it is planned now, if that still agrees with the preview."""
    if step.blocker:
        return Refused(step, step.blocker)
    if step.idle:
        return NotNeeded(step)
    try:
        fresh = hands.plan_again(step)
    except Exception as error:
        problem = problem_of(error)
        return Refused(step, Problem(problem.code, f"Nothing was written. {problem.message}"))
    if fresh.blocker:
        return Refused(step, Objection(Breach.BLOCKED, blocker=fresh.blocker), fresh)
    if objection := step.objection(fresh):
        return Refused(step, objection, fresh)
    return fresh


def _written(hands: Hands, step: Step, fresh: Step) -> Written:
    try:
        return hands.write(step, fresh)
    except Exception as error:
        problem = problem_of(error)
        _log.warning("The %s failed: %s", step.kind, problem.code, exc_info=error)
        return Written.stopped(step, problem)


def _intended(
    hands: Hands, plan: Plan, steps: Sequence[Step], summarise: Summarise
) -> JournalEntry:
    now_ms = hands.now()
    return JournalEntry(
        kind=steps[0].kind,
        subjects=tuple(step.subject for step in steps),
        summary=summarise(steps),
        changes=tuple(change for step in steps for change in step.changes()),
        topic_ids=_topic_ids(steps),
        temporary=terms_of(steps),
        undoes=plan.undoes,
        id=new_id(now_ms),
        cluster_id=hands.cluster_id(),
        who=f"{_user()}@{socket.gethostname()}",
        at_ms=now_ms,
        state=EntryState.INTENDED,
        note="",
    )


def _topic_ids(steps: Sequence[Step]) -> dict[str, str]:
    return {name: topic_id for step in steps for name, topic_id in step.topic_ids.items()}


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return str(os.getuid())


def _recorded(
    journal: Journal, entry: JournalEntry, results: Sequence[StepResult], summarise: Summarise
) -> Outcome:
    """The entry keeps only the steps that were sent, so that undo takes back only those."""
    written = [each for each in results if isinstance(each, Written)]
    steps = [each.step for each in written]
    problems = [problem for each in written for problem in (each.problem, *each.failures)]
    entry = replace(
        entry,
        subjects=tuple(step.subject for step in steps),
        summary=summarise(steps),
        changes=tuple(change for each in written for change in each.changes),
        topic_ids=_topic_ids(steps),
        state=combined(each.state for each in written),
        note=next((problem.message for problem in problems if problem), ""),
    )
    outcome = Outcome(results, entry)
    try:
        journal.write(entry)
        if entry.undoes and outcome.ok:
            journal.write(replace(journal.entry(entry.undoes), state=EntryState.RESTORED))
    except Failure as failure:
        return Outcome(results, entry, journal_problem=failure.problem)
    return outcome


def _apply_temporary(hands: Hands, plan: Plan, summarise: Summarise) -> Outcome:
    """The guardian writes all the steps, and from then on it alone writes the journal entry."""
    checked = [(step, _checked(hands, step)) for step in plan.steps]
    steps = [step for step, fresh in checked if isinstance(fresh, Step)]

    def results(result_of: Callable[[Step], StepResult]) -> list[StepResult]:
        return [result_of(step) if isinstance(now, Step) else now for step, now in checked]

    if not steps:
        return Outcome(results(NotNeeded))
    journal = Journal(hands.settings)
    try:
        entry = _intended(hands, plan, steps, summarise)
        with journal.owning(entry.id) as lock:
            journal.write(entry)
            guard = Guard(hands.settings, entry, lock)
    except (Failure, OSError) as error:
        unsent = problem_of(error)
        return Outcome(results(lambda step: Refused(step, unsent)))
    entry = guard.wait_for_write()
    # The deadline is set once the write is read back. A brief change may be over already.
    if entry.temporary and entry.temporary.deadline_ms is not None:
        return Outcome(results(Written.whole), entry, guard=guard)
    guard.restore_now()
    cause = entry.note or "The guardian process did not report."
    problem = Problem(Code.UNCONFIRMED, cause)
    if entry.state is EntryState.FAILED:
        problem = next(filter(None, (change.problem for change in entry.changes)), problem)
    return Outcome(results(lambda step: Written.stopped(step, problem)), entry)
