"""A whole plan in words: its previews, its summary, its refusals and its results."""

from collections.abc import Sequence
from typing import Any

from kafkatui.changes.entry import LATE_WRITE_MS, EntryState
from kafkatui.changes.outcome import NotNeeded, Outcome, Refused, StepResult, Written
from kafkatui.changes.plans.config import ConfigStep, TopicGoneStep
from kafkatui.changes.plans.groups import DeleteGroupStep, DeleteOffsetsStep, ResetStep
from kafkatui.changes.plans.plan import Breach, Objection, Plan, Step
from kafkatui.changes.plans.produce import ProduceStep
from kafkatui.changes.plans.topics import CreateStep, DeleteTopicStep
from kafkatui.changes.plans.trim import TrimStep
from kafkatui.model import units
from kafkatui.model.problem import Code, Problem
from kafkatui.present.changes import config, groups, produce, topics, trim
from kafkatui.present.changes.preview import Preview, Result
from kafkatui.present.table import Cell, Column, Table, Tone
from kafkatui.settings.settings import Settings


def step_preview(step: Step, settings: Settings) -> Preview:
    match step:
        case ResetStep():
            return groups.reset_preview(step, settings)
        case DeleteGroupStep():
            return groups.delete_group_preview(step, settings)
        case DeleteOffsetsStep():
            return groups.delete_offsets_preview(step, settings)
        case TopicGoneStep():
            return config.topic_gone_preview(step)
        case ConfigStep():
            return config.config_preview(step, settings)
        case TrimStep():
            return trim.trim_preview(step, settings)
        case ProduceStep():
            return produce.produce_preview(step, settings)
        case CreateStep():
            return topics.create_preview(step, settings)
        case DeleteTopicStep():
            return topics.delete_topic_preview(step, settings)
    raise TypeError(step)


def plan_notes(plan: Plan) -> list[Cell]:
    """What concerns the plan as a whole."""
    notes = [
        Cell(f"'{name}' is left out; undo again once it can be read. {why.message}", Tone.BAD)
        for name, why in plan.left_out.items()
    ]
    if any(step.irreversible and "" in step.topic_ids.values() for step in plan.steps):
        words = "This cluster has no topic ids, so a topic that is made again would go unnoticed."
        notes.append(Cell(words, Tone.DIM))
    for entry in plan.unsettled:
        words = f"{entry.id} ({entry.summary}) is not confirmed, and may yet land after this."
        if entry.id == plan.undoes:
            words += " So its entry stays open, and can be undone again."
        notes.append(Cell(words, Tone.WARN))
    return notes


def plan_preview(plan: Plan, settings: Settings) -> Preview:
    """All the steps as one preview."""
    previews = [step_preview(step, settings) for step in plan.steps]
    if len(previews) == 1:
        return previews[0]
    return Preview(
        title=summary(plan.steps),
        notes=[note for each in previews for note in (Cell(each.title, Tone.ACCENT), *each.notes)],
        table=_joined(plan.steps, [each.table for each in previews]),
        rows=[row for each in previews for row in each.rows],
        commands=[command for each in previews for command in each.commands],
    )


def _joined(steps: Sequence[Step], tables: Sequence[Table[Any] | None]) -> Table[Any] | None:
    """The steps' tables under each other, with each row's group or topic in front."""
    present = [(step, table) for step, table in zip(steps, tables, strict=True) if table]
    if not present:
        return None

    def shifted(column: Column[Any]) -> Column[tuple[str, Any]]:
        title, right, elastic = column.title, column.right, column.elastic
        return Column(title, lambda row: column.show(row[1]), right=right, elastic=elastic)

    title = "Group" if steps[0].kind.of_groups else "Topic"
    subject: Column[tuple[str, Any]] = Column(title, lambda row: row[0], elastic=True)
    rows = [(step.subject, item) for step, table in present for item in table.items]
    return Table([subject, *map(shifted, present[0][1].columns)], rows)


def summary(steps: Sequence[Step]) -> str:
    """One line for the journal."""
    first, subjects = steps[0], units.names(step.subject for step in steps)
    match first:
        case ResetStep():
            return f"Reset {subjects} {groups.reset_aim(first.request.target)}"
        case DeleteGroupStep():
            return f"Delete {'group' if len(steps) == 1 else 'groups'} {subjects}"
        case DeleteOffsetsStep():
            return f"Delete the commits of {subjects} on {units.names(map(str, first.selections))}"
        case TopicGoneStep():
            return f"Close the temporary change of {subjects}, deleted since"
        case ConfigStep() if len(steps) == 1:
            return config.config_summary(first)
        case ConfigStep():
            own = [step for step in steps if isinstance(step, ConfigStep)]
            keys = dict.fromkeys(key for step in own for key in step.request.values)
            return f"{subjects}: {', '.join(keys)}"
        case TrimStep():
            count = sum(offsets.length for step in steps for offsets in step.at_stake)
            return f"Trim {units.count(count, 'offset')} from {subjects}"
        case ProduceStep():
            count = sum(s.census.counts.total() for s in steps if isinstance(s, ProduceStep))
            return f"Produce {units.count(count, 'record')} to {subjects}"
        case CreateStep():
            return f"Create {subjects}"
        case DeleteTopicStep():
            return f"Delete {'topic' if len(steps) == 1 else 'topics'} {subjects}"
    raise TypeError(first)


def confirmation(plan: Plan) -> str | None:
    """What the user must type before something that cannot be undone."""
    subjects = [step.subject for step in plan.ready if step.irreversible]
    if len(subjects) > 1:
        return f"{len(subjects)} topics"
    return subjects[0] if subjects else None


def objection_words(objection: Objection) -> str:
    groups, tp = units.names(objection.groups), objection.tp
    match objection.breach:
        case Breach.BLOCKED:
            assert objection.blocker
            return objection.blocker.message
        case Breach.TOPIC_REPLACED:
            return "the topic was deleted and made again since the preview."
        case Breach.OTHER_TOPICS:
            return "the topics are no longer those of the preview."
        case Breach.OTHER_PARTITIONS:
            return "the topic was given more partitions since the preview."
        case Breach.OTHER_GROUP_TYPE:
            return "the group is no longer of the type that it had at the preview."
        case Breach.COMMIT_CHANGED if tp:
            return f"the commit of {tp} has changed since the preview."
        case Breach.COMMIT_CHANGED:
            return "its commits have changed since the preview."
        case Breach.TARGET_LEFT_LOG:
            return f"offset {objection.offset:,} of {tp} has left the log since the preview."
        case Breach.SETTINGS_CHANGED:
            return "someone changed these settings since the preview."
        case Breach.FILE_CHANGED:
            return "the file has changed since it was checked."
        case Breach.MORE_READERS:
            return f"{groups} began to read it since the preview."
        case Breach.MORE_LOSERS:
            return f"{groups} would now lose records too."
        case Breach.GROUP_WENT_BACK:
            return f"{groups} has gone back on {tp}, and would now lose more."
        case Breach.LESS_VISIBLE:
            return "less can be seen now than at the preview."
        case Breach.MORE_DELETED if objection.groups:
            return f"{groups} would now lose more than the preview said."
        case Breach.MORE_DELETED:
            return "more records would now be deleted than the preview said."
        case Breach.MORE_EFFECTS:
            return "the change would now do more than the preview said."


def refusal(refused: Refused) -> Problem:
    if isinstance(refused.reason, Problem):
        return refused.reason
    return Problem(Code.CHANGED, f"Nothing was written: {objection_words(refused.reason)}")


def step_result(result: StepResult) -> Result:
    if isinstance(result, NotNeeded):
        return Result([Cell("Nothing needed to change.", Tone.GOOD)])
    if isinstance(result, Refused):
        return Result([Cell(refusal(result).message, Tone.BAD)])
    return _written(result)


def _written(written: Written) -> Result:
    step = written.step
    if isinstance(step, ProduceStep):
        return produce.produce_result(step, written)
    if written.problem:
        return Result([Cell(written.problem.message, Tone.BAD)])
    match step:
        case ResetStep():
            return groups.reset_result(step, written)
        case DeleteOffsetsStep():
            return groups.commits_result(step.subject, step.moves, written)
        case TopicGoneStep():
            words = "The entry is closed."
        case TrimStep():
            return trim.trim_result(step, written)
        case ConfigStep():
            words = f"Written and read back. {config.config_summary(step)}"
        case CreateStep():
            words = f"Created {step.subject}; every partition answers."
        case _:
            words = f"Deleted {step.subject}."
    return Result([Cell(words, Tone.GOOD)])


def closing_notes(outcome: Outcome) -> list[Cell]:
    """What concerns the change as a whole."""
    notes = []
    entry = outcome.entry
    if entry and entry.temporary and not outcome.guard and entry.state is not EntryState.FAILED:
        words = (
            f"It is NOT guarded. To put the old settings back: kafkatui undo {entry.id} --execute"
        )
        if outcome.watched:
            words = (
                f"The guardian watches for {units.duration(LATE_WRITE_MS)}, and puts the old "
                "settings back as soon as it sees the new ones. Until then `kafkatui history` "
                "shows it pending."
            )
        notes.append(Cell(words, Tone.WARN))
    elif entry and entry.state is EntryState.UNKNOWN:
        words = "The outcome is unknown, and is journalled so. Look again before you repeat it."
        notes.append(Cell(words, Tone.WARN))
    if outcome.journal_problem:
        words = f"The result could not be recorded. {outcome.journal_problem.message}"
        notes.append(Cell(words, Tone.WARN))
    return notes


def outcome_result(outcome: Outcome) -> Result:
    """All the steps as one result."""
    results = [step_result(each) for each in outcome.results]
    if len(results) == 1:
        return Result([*results[0].notes, *closing_notes(outcome)], results[0].table)
    steps = [each.step for each in outcome.results]
    notes = []
    for step, result in zip(steps, results, strict=True):
        notes += [Cell(step.subject, Tone.ACCENT), *result.notes]
    table = _joined(steps, [result.table for result in results])
    return Result([*notes, *closing_notes(outcome)], table)
