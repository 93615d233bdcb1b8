"""The shape of every change: plan, preview, check again, journal, write, read back."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from kafkatui.changes.journal import Entry, EntryState, Journal, stamp
from kafkatui.cluster import metadata
from kafkatui.model.problem import Code, Failure, Problem, problem_of
from kafkatui.model.snapshot import PartitionView
from kafkatui.present.gate import shell_command
from kafkatui.present.table import Cell, Json, Table, Tone
from kafkatui.records.export import OffsetRange
from kafkatui.watch.observer import Observer

READ_BACK_S = 6
READ_ONLY = Problem(Code.READ_ONLY, "kafkatui was started read-only, so this cannot be applied.")


class Picture(NamedTuple):
    """A partition, to be drawn as it is and as it would be."""

    view: PartitionView
    earliest_after: int


@dataclass(frozen=True)
class Preview:
    title: str
    as_of_ms: int
    notes: Sequence[Cell]
    table: Table[Any] | None = None
    rows: Sequence[Json] = ()
    commands: Sequence[str] = ()
    """The same change with Kafka's own tools."""
    blocker: Problem | None = None
    confirm_name: str | None = None
    """To be typed before something that cannot be undone."""
    picture: Picture | None = None
    at_stake: Sequence[OffsetRange] = ()
    """Records that the change deletes or skips, which can be saved first."""
    idle: bool = False
    """There is nothing to write."""


@dataclass(frozen=True)
class Outcome:
    state: EntryState
    notes: Sequence[Cell]
    table: Table[Any] | None = None
    rows: Sequence[Json] | None = None
    """None where the preview's rows say it all."""
    changes: list[dict[str, Any]] | None = None
    """For the journal, where the write taught us more than the plan knew."""
    entry: Entry | None = field(default=None, compare=False)

    @property
    def ok(self) -> bool:
        return self.state in (EntryState.APPLIED, EntryState.RESTORED)


class Plan(ABC):
    observer: Observer
    preview: Preview
    watched = False
    """Whether it is cheap enough to check again every second or two while it is on screen."""

    @abstractmethod
    def again(self) -> "Plan":
        """The same request, planned afresh."""

    @abstractmethod
    def objection(self, fresh: Any) -> str | None:
        """Which of this plan's preconditions the fresh plan shows to have failed.

        It changes neither plan, so it may be asked as often as a preview is refreshed.
        """

    def take_leaders(self, fresh: Any) -> None:  # noqa: B027
        """Called before the write, for a plan that holds on to where it writes."""

    @abstractmethod
    def entry(self) -> Entry: ...

    @abstractmethod
    def write(self, entry: Entry, lock: int) -> Outcome:
        """Writes exactly what was previewed and reads it back. Only `apply` calls this."""

    @property
    def blocker(self) -> Problem | None:
        return self.preview.blocker or (READ_ONLY if self.observer.settings.read_only else None)

    def tool(self, script: str, *words: object) -> str:
        return shell_command([script, *self.observer.settings.tool_options, *words])


class Changed(Failure):
    def __init__(self, objection: str, fresh: Plan) -> None:
        super().__init__(Code.CHANGED, f"Nothing was written: {objection}")
        self.fresh = fresh


def apply(plan: Plan) -> Outcome:
    observer = plan.observer
    if observer.settings.read_only:
        raise Failure.of(READ_ONLY)
    if plan.preview.blocker:
        raise Failure.of(plan.preview.blocker)
    if plan.preview.idle:
        return Outcome(EntryState.APPLIED, [Cell("Nothing needed to change.", Tone.GOOD)])
    try:
        fresh = plan.again()
    except Failure as failure:
        raise Failure(failure.problem.code, f"Nothing was written. {failure}") from None
    if objection := (fresh.blocker and fresh.blocker.message) or plan.objection(fresh):
        raise Changed(objection, fresh)
    plan.take_leaders(fresh)
    journal = Journal(observer.settings)
    cluster_id = metadata.cluster_id(observer.brokers)
    entry = replace(plan.entry(), cluster_id=cluster_id, **stamp(observer.now()))
    with journal.owning(entry.id) as lock:
        journal.write(entry)
        try:
            outcome = plan.write(entry, lock)
        except Exception as error:
            problem = problem_of(error)
            rows = [{**row, "error": problem.code} for row in plan.preview.rows]
            outcome = Outcome(state_after(problem), [Cell(problem.message, Tone.BAD)], rows=rows)
        # A guardian that has taken over keeps the entry itself.
        return outcome if outcome.entry else _record(journal, entry, outcome)


def state_after(problem: Problem) -> EntryState:
    unsure = problem.code in (Code.UNCONFIRMED, Code.INTERNAL)
    return EntryState.UNKNOWN if unsure else EntryState.FAILED


def _record(journal: Journal, entry: Entry, outcome: Outcome) -> Outcome:
    note = "" if outcome.ok else outcome.notes[0].text
    entry = replace(entry, state=outcome.state, changes=outcome.changes or entry.changes, note=note)
    notes = list(outcome.notes)
    try:
        journal.write(entry)
        if entry.undoes and outcome.ok:
            journal.write(replace(journal.entry(entry.undoes), state=EntryState.RESTORED))
    except Failure as failure:
        notes.append(Cell(f"The result could not be recorded. {failure}", Tone.WARN))
    return replace(outcome, notes=notes, entry=entry)


def read_back(check: Callable[[], bool], what: str) -> None:
    """Brokers learn of a change a moment after the controller has accepted it."""
    deadline, cause = time.monotonic() + READ_BACK_S, "it does not show yet."
    while time.monotonic() < deadline:
        try:
            if check():
                return
        except Failure as failure:
            cause = str(failure)
        time.sleep(0.1)
    raise Failure(Code.UNCONFIRMED, f"{what} was accepted, but could not be read back: {cause}")
