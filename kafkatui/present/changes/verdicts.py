"""The first lines of a preview: what the whole change comes to."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TypeVar

from kafkatui.changes.plans.config import ConfigStep
from kafkatui.changes.plans.groups import DeleteGroupStep, DeleteOffsetsStep, ResetStep
from kafkatui.changes.plans.plan import Step
from kafkatui.changes.plans.topics import DeleteTopicStep
from kafkatui.changes.plans.trim import TrimStep
from kafkatui.model import units
from kafkatui.model.forecast import Certainty, least_certain
from kafkatui.model.whatif import WhatIf
from kafkatui.present.groups import among
from kafkatui.present.table import Cell, Tone

S = TypeVar("S", bound=Step)


def of_kind(steps: Sequence[Step], kind: type[S]) -> list[S]:
    return [step for step in steps if isinstance(step, kind)]


def verdict(steps: Sequence[Step]) -> Iterator[Cell]:
    """None for making a topic or records: there the one note says it all."""
    if resets := of_kind(steps, ResetStep):
        yield _of_resets(resets)
    elif configs := of_kind(steps, ConfigStep):
        yield _of_settings(configs)
    elif trims := of_kind(steps, TrimStep):
        yield _of_deletions([step.what_if for step in trims], "")
    elif topics := of_kind(steps, DeleteTopicStep):
        yield _of_topics(topics)
    elif groups := of_kind(steps, DeleteGroupStep):
        commits = units.count(sum(len(step.standing.commits) for step in groups), "position")
        yield Cell(f"Deletes {units.count(len(groups), 'group')} with {commits}.", Tone.WARN)
    elif offsets := of_kind(steps, DeleteOffsetsStep):
        count = sum(len(step.moves) for step in offsets)
        yield Cell(f"Deletes the position on {units.count(count, 'partition')}.", Tone.WARN)
    if len(steps) > 1 and (blocked := sum(step.blocker is not None for step in steps)):
        yield Cell(f"{blocked:,} of {len(steps):,} cannot be changed now.", Tone.BAD)


def _of_resets(steps: Sequence[ResetStep]) -> Cell:
    moves = [move for step in steps for move in step.moves]
    moved = sum(move.writes and move.old != move.new for move in moves)
    skipped, again = sum(m.skipped for m in moves), sum(m.replayed for m in moves)
    whose = f" of {len(steps):,} groups" if len(steps) > 1 else ""
    most = "up to " if any(m.skipped and m.skip_is_bound for m in moves) else ""
    words = (
        f"Moves {units.count(moved, 'partition')}{whose}. "
        f"Offsets passed over: {most}{skipped:,}. Read again: {again:,}."
    )
    if again and len(steps) > 1:
        words += " Their side effects repeat."
    return Cell(words, Tone.BAD if skipped else Tone.WARN if again else Tone.STRONG)


def _of_settings(steps: Sequence[ConfigStep]) -> Cell:
    changed = [step for step in steps if not step.already_set]
    lead = f"Changes {units.count(len(changed), 'topic')}. "
    if len(steps) == 1 and (steps[0].changes_limits or steps[0].may_destroy_any):
        lead = ""
    if any(step.may_destroy_any for step in steps):
        return Cell(f"{lead}This can delete any number of records: see below.", Tone.BAD)
    limited = [step.what_if for step in steps if step.changes_limits]
    if not limited:
        return Cell(lead.strip(), Tone.STRONG)
    found = _of_deletions(limited, " at the next check")
    if found.tone is not Tone.BAD and (later := {g for s in steps for g in s.later_losers}):
        risk = f"Later checks put {units.count(len(later), 'group')} at risk."
        return Cell(f"{lead}{found.text} {risk}", Tone.WARN)
    return found._replace(text=lead + found.text)


def _of_deletions(what_ifs: Sequence[WhatIf], when: str) -> Cell:
    hit = [each for each in what_ifs if each.at_stake]
    certainty = least_certain(*(each.certainty for each in what_ifs))
    losses: Counter[str] = Counter()
    for each in hit:
        losses.update(each.losses)
    unknown = " Some partitions cannot be judged." if certainty is Certainty.UNKNOWN else ""
    if not hit:
        seen = " that can be seen" if unknown else ""
        return Cell(
            f"Deletes no record{seen}{when}.{unknown}", Tone.WARN if unknown else Tone.STRONG
        )
    most = "" if certainty is Certainty.EXACT else "up to "
    words = f"Deletes {most}{units.count(sum(each.offsets_at_stake for each in hit), 'offset')}"
    if len(what_ifs) > 1:
        sizes = [each.bytes_freed for each in hit]
        if None not in sizes:
            is_estimate = any(e.sizes_estimated for each in hit for e in each.effects)
            words += f" ({'~' if is_estimate else ''}{units.size(sum(filter(None, sizes)))})"
        words += f" from {units.count(len(hit), 'topic')}"
    words += f"{when}."
    if losses:
        who = units.names((f"{name} ({most}{count:,})" for name, count in losses.most_common()), 2)
        return Cell(f"{words} Not yet read by {who}.{unknown}", Tone.BAD)
    if len(what_ifs) > 1 and not unknown and (groups := {g for w in hit for g in w.topic.groups}):
        words += f" No unread record is lost by {among(len(groups), hit[0].snapshot)} reading them."
    return Cell(words + unknown, Tone.WARN)


def _of_topics(steps: Sequence[DeleteTopicStep]) -> Cell:
    least = "at least " if any(step.topic.unreadable for step in steps) else ""
    stored = units.count(sum(step.stored for step in steps), "offset")
    words = f"Deletes {units.count(len(steps), 'topic')} with {least}{stored}."
    if behind := sorted({name for step in steps for name in step.topic.unread()}):
        words += f" Not read to the end by {units.names(behind, 2)}."
    return Cell(words, Tone.BAD)
