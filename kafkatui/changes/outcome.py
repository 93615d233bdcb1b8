"""How a change ended, step by step."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from kafkatui.changes.entry import Change, EntryState, JournalEntry, with_problem
from kafkatui.changes.guard import Guard
from kafkatui.changes.plans.plan import Objection, Plan, Step
from kafkatui.model.problem import Code, Problem
from kafkatui.model.topology import TopicPartition


@dataclass(frozen=True)
class Written:
    """A step that was sent to the cluster, however that ended."""

    step: Step
    state: EntryState
    changes: Sequence[Change]
    """For the journal, each with its own error."""
    problem: Problem | None = None
    """What ended the whole step early."""
    earliest: Mapping[TopicPartition, int] = field(default_factory=dict)
    """Of a trim: the log starts that were read back."""
    saved_records: int | None = None
    """Of a reset: how many skipped records were saved first."""

    @classmethod
    def whole(cls, step: Step) -> "Written":
        return cls(step, EntryState.APPLIED, step.changes())

    @classmethod
    def stopped(cls, step: Step, problem: Problem) -> "Written":
        changes = [with_problem(change, problem) for change in step.changes()]
        return cls(step, state_after(problem), changes, problem)

    @property
    def failures(self) -> list[Problem]:
        return [problem for change in self.changes if (problem := change.problem)]


@dataclass(frozen=True)
class Refused:
    """A step of which nothing was sent."""

    step: Step
    reason: Problem | Objection
    fresh: Step | None = None
    """With an objection: the step as it would be planned now."""


@dataclass(frozen=True)
class NotNeeded:
    step: Step


StepResult = Written | Refused | NotNeeded


@dataclass(frozen=True)
class Outcome:
    results: Sequence[StepResult]
    """One for each step of the plan."""
    entry: JournalEntry | None = None
    """None if nothing was sent."""
    journal_problem: Problem | None = None
    """Why the result could not be recorded."""
    guard: Guard | None = None
    """For a temporary change: the line to the guardian that will take it back."""
    watched: bool = False
    """A temporary change was not confirmed, and its guardian lives on to watch for it."""

    @property
    def ok(self) -> bool:
        return all(is_ok(result) for result in self.results)

    @property
    def outdated(self) -> list[Refused]:
        """The steps that no longer agreed with their preview."""
        return [each for each in self.results if isinstance(each, Refused) and each.fresh]

    def to_preview_again(self, plan: Plan, now_ms: int) -> Plan | None:
        """The plan as it stands now, if nothing was sent because its preview was outdated."""
        if self.entry or not self.outdated:
            return None
        for each in self.outdated:
            if isinstance(each.reason, Objection) and not plan.can_follow(each.reason):
                return None
        fresh = {each.step.subject: each.fresh for each in self.outdated}
        steps = tuple(fresh.get(step.subject) or step for step in plan.steps)
        return replace(plan, steps=steps, as_of_ms=now_ms)


def is_ok(result: StepResult) -> bool:
    if isinstance(result, Written):
        return result.state is EntryState.APPLIED
    return isinstance(result, NotNeeded)


def state_after(problem: Problem) -> EntryState:
    unsure = problem.code in (Code.UNCONFIRMED, Code.INTERNAL)
    return EntryState.UNKNOWN if unsure else EntryState.FAILED


def state_of_changes(changes: Iterable[Change]) -> EntryState:
    """For changes that the broker accepts or refuses one by one."""

    def state(change: Change) -> EntryState:
        if change.problem is None:
            return EntryState.APPLIED
        if change.overwritten:
            return EntryState.PARTIAL
        return state_after(change.problem)

    return combined(map(state, changes))


def combined(states: Iterable[EntryState]) -> EntryState:
    distinct = set(states)
    if EntryState.UNKNOWN in distinct:
        return EntryState.UNKNOWN
    return distinct.pop() if len(distinct) == 1 else EntryState.PARTIAL
