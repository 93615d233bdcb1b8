"""A whole plan in words: its previews, its summary, its refusals and its results."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from kafkatui.changes.entry import LATE_WRITE_MS, ChangeKind, EntryState, TrimChange
from kafkatui.changes.outcome import NotNeeded, Outcome, Refused, StepResult, Written, is_ok
from kafkatui.changes.plans.config import ConfigStep, TopicGoneStep
from kafkatui.changes.plans.free import FreePlan
from kafkatui.changes.plans.groups import DeleteGroupStep, DeleteOffsetsStep, ResetStep
from kafkatui.changes.plans.plan import Breach, Objection, Plan, Step
from kafkatui.changes.plans.produce import ProduceStep
from kafkatui.changes.plans.topics import CreateStep, DeleteTopicStep
from kafkatui.changes.plans.trim import TrimStep
from kafkatui.model import units
from kafkatui.model.problem import Code, Problem
from kafkatui.model.topology import TopicPartition
from kafkatui.present.changes import config, free, groups, produce, topics, trim
from kafkatui.present.changes.folded import MOST_ROWS, folded_notes, folded_table
from kafkatui.present.changes.preview import Preview, Result
from kafkatui.present.changes.verdicts import verdict
from kafkatui.present.table import NOTHING, Cell, Column, Table, Tone, marked, text_table
from kafkatui.settings.settings import Settings

LONGEST_COMMANDS = 600
"""In characters. More is left to the details."""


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
    causes: dict[str, list[str]] = {}
    for name, why in plan.passed_over.items():
        causes.setdefault(why.message.replace(f"'{name}'", "it"), []).append(name)
    for cause, names in causes.items():
        notes.append(
            Cell(f"Left out: {units.names(names)}. {cause[:1].upper()}{cause[1:]}", Tone.WARN)
        )
    if any(step.irreversible and "" in step.topic_ids.values() for step in plan.steps):
        words = "This cluster has no topic ids, so a topic that is made again would go unnoticed."
        notes.append(Cell(words, Tone.DIM))
    for entry in plan.unsettled:
        words = f"{entry.id} ({entry.summary}) is not confirmed, and may yet land after this."
        if entry.id == plan.undoes:
            words += " So its entry stays open, and can be undone again."
        notes.append(Cell(words, Tone.WARN))
    return notes


def plan_preview(plan: Plan, settings: Settings, *, details: bool = False) -> Preview:
    """All the steps as one preview. Without `details`, a large one is folded."""
    if isinstance(plan, FreePlan):
        return free.free_preview(plan, settings, details=details)
    steps, lead = plan.steps, list(verdict(plan.steps))
    previews = [step_preview(step, settings) for step in steps]
    if len(previews) == 1:
        preview = replace(previews[0], verdict=lead)
        is_long = preview.table is not None and len(preview.table.items) > MOST_ROWS
        if is_long and not details and (table := folded_table(steps)):
            return replace(preview, table=table, is_folded=True)
        return preview
    commands = [command for each in previews for command in each.commands]
    if steps[0].kind is ChangeKind.TRIM:
        commands = trim.trim_commands(plan.at_stake, settings)
    rows = [row for each in previews for row in each.rows]
    if details:
        notes = [note for each in previews for note in (Cell(each.title, Tone.ACCENT), *each.notes)]
        table = _joined(steps, [each.table for each in previews])
        return Preview(_title(steps), notes, table, rows, commands, verdict=lead)
    notes, table = folded_notes(steps, previews), folded_table(steps)
    if sum(map(len, commands)) > LONGEST_COMMANDS:
        commands = []
    return Preview(_title(steps), notes, table, rows, commands, verdict=lead, is_folded=True)


def _joined(steps: Sequence[Step], tables: Sequence[Table[Any] | None]) -> Table[Any] | None:
    """The steps' tables under each other, with each row's group or topic in front."""
    present = [(step, table) for step, table in zip(steps, tables, strict=True) if table]
    if not present:
        return None

    def joined(like: Column[Any]) -> Column[tuple[str, Table[Any], Any]]:
        def show(row: tuple[str, Table[Any], Any]) -> Cell | str:
            _, table, item = row
            return next((c.show(item) for c in table.columns if c.title == like.title), NOTHING)

        return Column(like.title, show, right=like.right, elastic=like.elastic)

    # A tiered topic has other columns than a plain one.
    columns = {column.title: column for _, table in present for column in table.columns}
    title = "Group" if steps[0].kind.of_groups else "Topic"
    subject: Column[tuple[str, Table[Any], Any]] = Column(title, lambda row: row[0], elastic=True)
    rows = [(step.subject, table, item) for step, table in present for item in table.items]
    return Table([subject, *map(joined, columns.values())], rows)


def _title(steps: Sequence[Step]) -> str:
    match steps[0]:
        case ResetStep() as first:
            return f"Reset {len(steps):,} groups {groups.reset_aim(first.request.target)}"
        case ConfigStep() | TopicGoneStep():
            return f"Change the settings of {len(steps):,} topics"
        case TrimStep():
            return f"Trim {len(steps):,} topics"
    return f"Delete {len(steps):,} {'groups' if steps[0].kind.of_groups else 'topics'}"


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
    if subjects and isinstance(plan, FreePlan):
        return "free"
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


def outcome_totals(outcome: Outcome, plan: Plan | None = None) -> list[Cell]:
    """What a change of several steps came to."""
    notes, results = [], outcome.results
    if len(results) > 1:
        noun = "groups" if results[0].step.kind.of_groups else "topics"
        done = sum(is_ok(each) for each in results)
        words = f"{done:,} of {len(results):,} {noun} are done."
        notes.append(Cell(words, Tone.GOOD if outcome.ok else Tone.BAD))
    if isinstance(plan, FreePlan) and (freed := free.freed_note(plan, outcome)):
        notes.append(freed)
    return notes


def outcome_result(outcome: Outcome, plan: Plan | None = None) -> Result:
    """All the steps as one result: a row for each, and in full those that did not end well."""
    results = [step_result(each) for each in outcome.results]
    totals, closing = outcome_totals(outcome, plan), closing_notes(outcome)
    if len(results) == 1:
        return Result([*results[0].notes, *totals, *closing], results[0].table)
    notes, rows = list(totals), []
    for ended, result in zip(outcome.results, results, strict=True):
        first = result.notes[0]
        row: list[Cell | str] = [ended.step.subject, first._replace(text=marked(first))]
        rows.append(row)
        if not is_ok(ended):
            notes += [Cell(ended.step.subject, Tone.ACCENT), *result.notes]
    title = "Group" if outcome.results[0].step.kind.of_groups else "Topic"
    return Result([*notes, *closing], text_table([title, "Result"], rows))


def problems_by_partition(outcome: Outcome) -> dict[TopicPartition, Problem]:
    """Of a change that trims."""
    problems: dict[TopicPartition, Problem] = {}
    for each in outcome.results:
        if isinstance(each, Refused):
            problems |= {offsets.partition.tp: refusal(each) for offsets in each.step.at_stake}
        elif isinstance(each, Written):
            trims = (change for change in each.changes if isinstance(change, TrimChange))
            problems |= {
                TopicPartition(c.topic, c.partition): c.problem for c in trims if c.problem
            }
    return problems
