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

LINGER_S = 0.3
"""How long a whole plan waits for rival writes from other machines before it reads back."""
_log = logging.getLogger(__name__)
Summarise = Callable[[Sequence[Step]], str]
"""Words the steps for the journal, which keeps the sentence for people and never reads it."""


class ClusterAccess(Protocol):
    """What applying a plan needs of the cluster."""

    settings: Settings

    def now(self) -> int: ...

    def cluster_id(self) -> str: ...

    def plan_again(self, step: Step) -> Step: ...

    def write(self, step: Step, fresh: Step) -> Written:
        """Writes exactly what `step` previewed, and reads it back. `fresh` knows the leaders."""


class _SessionAccess:
    def __init__(self, session: Session, plan: Plan) -> None:
        self._session, self.settings = session, session.settings
        self._linger_s = LINGER_S / max(1, len(plan.steps))

    def now(self) -> int:
        return self._session.now()

    def cluster_id(self) -> str:
        return self._session.cluster_id()

    def plan_again(self, step: Step) -> Step:
        return plan_again(self._session, step)

    def write(self, step: Step, fresh: Step) -> Written:
        return write(self._session, step, fresh, self._linger_s)


def apply(session: Session, plan: Plan, summarise: Summarise) -> Outcome:
    """A step that is blocked, or whose preconditions fail, is left out, and the others go on."""
    return apply_with(_SessionAccess(session, plan), plan, summarise)


def apply_with(cluster: ClusterAccess, plan: Plan, summarise: Summarise) -> Outcome:
    if cluster.settings.read_only:
        return Outcome([Refused(step, step.blocker or READ_ONLY) for step in plan.steps])
    if terms_of(plan.steps):
        return _apply_temporary(cluster, plan, summarise)
    journal = Journal(cluster.settings)
    results: list[StepResult] = []
    entry: JournalEntry | None = None
    with contextlib.ExitStack() as owned:
        for step in plan.steps:
            with contextlib.ExitStack() as turn:
                # Just before its own write, because the steps before it may have taken a while.
                fresh = _checked(cluster, step, turn)
                if not isinstance(fresh, Step):
                    results.append(fresh)
                    continue
                # The entry grows step by step. If this process is killed, undo then leaves alone
                # the groups that were refused or never reached.
                sent = [each for each in results if isinstance(each, Written)]
                try:
                    if entry is None:
                        entry = _new_entry(cluster, plan)
                        owned.enter_context(journal.owning(entry.id))
                    intended = _with_steps(entry, [*sent, Written.whole(step)], summarise)
                    journal.write(replace(intended, unanswered_ms=cluster.now()))
                except Failure as failure:
                    results.append(Refused(step, failure.problem))
                    entry = entry if sent else None
                    continue
                results.append(_written(cluster, step, fresh))
        if entry:
            entry = _ended(entry, results, summarise, cluster.now())
        return _recorded(journal, plan, Outcome(results, entry))


def _checked(
    cluster: ClusterAccess, step: Step, turn: contextlib.ExitStack
) -> Step | Refused | NotNeeded:
    """The step as it is planned now, if that still agrees with the preview.

    Until `turn` is closed, no other kafkatui with this journal checks the same subject.
    """
    if step.blocker:
        return Refused(step, step.blocker)
    if step.idle:
        return NotNeeded(step)
    try:
        if step.takes_turns:
            journal = Journal(cluster.settings)
            turn.enter_context(journal.taking_turns(cluster.cluster_id(), step.subject))
    except Failure as failure:
        return Refused(step, failure.problem)
    try:
        fresh = cluster.plan_again(step)
    except Exception as error:
        problem = problem_of(error)
        return Refused(step, Problem(problem.code, f"Nothing was written. {problem.message}"))
    if fresh.blocker:
        return Refused(step, Objection(Breach.BLOCKED, blocker=fresh.blocker), fresh)
    if objection := step.objection(fresh):
        return Refused(step, objection, fresh)
    return fresh


def _written(cluster: ClusterAccess, step: Step, fresh: Step) -> Written:
    try:
        return cluster.write(step, fresh)
    except Exception as error:
        problem = problem_of(error)
        _log.warning("The %s failed: %s", step.kind, problem.code, exc_info=error)
        return Written.stopped(step, problem)


def _new_entry(cluster: ClusterAccess, plan: Plan) -> JournalEntry:
    """It lists no step yet."""
    now_ms = cluster.now()
    return JournalEntry(
        kind=plan.steps[0].kind,
        subjects=(),
        summary="",
        changes=(),
        topic_ids={},
        temporary=None,
        undoes=plan.undoes,
        id=new_id(now_ms),
        cluster_id=cluster.cluster_id(),
        who=f"{_user()}@{socket.gethostname()}",
        at_ms=now_ms,
        state=EntryState.INTENDED,
        note="",
    )


def _with_steps(entry: JournalEntry, sent: Sequence[Written], summarise: Summarise) -> JournalEntry:
    steps = [each.step for each in sent]
    return replace(
        entry,
        subjects=tuple(step.subject for step in steps),
        summary=summarise(steps),
        changes=tuple(change for each in sent for change in each.changes),
        topic_ids={name: topic_id for step in steps for name, topic_id in step.topic_ids.items()},
        temporary=terms_of(steps),
    )


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return str(os.getuid())


def _ended(
    entry: JournalEntry, results: Sequence[StepResult], summarise: Summarise, now_ms: int
) -> JournalEntry:
    sent = [each for each in results if isinstance(each, Written)]
    state = combined(each.state for each in sent)
    return replace(
        _with_steps(entry, sent, summarise),
        state=state,
        note=_first_failure(sent),
        unanswered_ms=now_ms if state is EntryState.UNKNOWN else None,
    )


def _recorded(journal: Journal, plan: Plan, outcome: Outcome) -> Outcome:
    """An undo that found nothing to write has no entry, and still closes the one it undoes."""
    try:
        if outcome.entry:
            journal.write(outcome.entry)
        if plan.undoes and outcome.ok and plan.closes_undone:
            undone = journal.entry(plan.undoes)
            journal.write(replace(undone, state=EntryState.RESTORED, unanswered_ms=None))
    except Failure as failure:
        return Outcome(outcome.results, outcome.entry, journal_problem=failure.problem)
    return outcome


def _first_failure(sent: Sequence[Written]) -> str:
    for each in sent:
        if problem := each.problem or next(iter(each.failures), None):
            return problem.message if len(sent) == 1 else f"{each.step.subject}: {problem.message}"
    return ""


def _apply_temporary(cluster: ClusterAccess, plan: Plan, summarise: Summarise) -> Outcome:
    """All the steps are checked first, because the guardian writes them all."""
    with contextlib.ExitStack() as turn:
        checked = {step.subject: _checked(cluster, step, turn) for step in plan.steps}
        results = {name: each for name, each in checked.items() if not isinstance(each, Step)}
        ready = [step for step in plan.steps if step.subject not in results]
        guarded = _hand_to_guardian(cluster, plan, ready, summarise) if ready else Outcome([])
    by_subject = {**results, **{each.step.subject: each for each in guarded.results}}
    in_order = [by_subject[step.subject] for step in plan.steps]
    return Outcome(in_order, guarded.entry, guard=guarded.guard, watched=guarded.watched)


def _hand_to_guardian(
    cluster: ClusterAccess, plan: Plan, steps: Sequence[Step], summarise: Summarise
) -> Outcome:
    """Once the guardian has started, it alone writes the journal entry."""
    journal, whole = Journal(cluster.settings), [Written.whole(step) for step in steps]
    try:
        entry = _with_steps(_new_entry(cluster, plan), whole, summarise)
        guard = _start_guardian(cluster.settings, journal, entry)
    except Failure as failure:
        return Outcome([Refused(step, failure.problem) for step in steps])
    report = guard.wait_for_write()
    # The deadline is set once the write is read back. A brief change may be over already.
    if report and report.deadline_ms is not None:
        return Outcome(whole, guard.entry(), guard=guard)
    guard.restore_now()
    problem = Problem(Code.UNCONFIRMED, "The guardian process did not report.")
    if report:
        problem = Problem(report.error or Code.UNCONFIRMED, report.note)
    stopped = [Written.stopped(step, problem) for step in steps]
    return Outcome(stopped, guard.entry(), watched=report is not None)


def _start_guardian(settings: Settings, journal: Journal, entry: JournalEntry) -> Guard:
    with journal.owning(entry.id) as lock:
        journal.write(entry)
        try:
            return Guard(settings, entry, lock)
        except OSError as error:
            message = f"Nothing was written. The guardian process cannot start: {error.strerror}."
            journal.write(replace(entry, state=EntryState.FAILED, note=message))
            raise Failure(Code.REFUSED, message) from None
