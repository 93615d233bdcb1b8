"""A large change in few lines: rows with the same outcome as one, and each note once."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from kafkatui.changes.plans.config import ConfigStep
from kafkatui.changes.plans.groups import DeleteGroupStep, DeleteOffsetsStep, ResetStep
from kafkatui.changes.plans.plan import Step
from kafkatui.changes.plans.topics import DeleteTopicStep
from kafkatui.changes.plans.trim import TrimStep
from kafkatui.model import units
from kafkatui.model.forecast import Certainty
from kafkatui.model.reset import Adjustment, Move
from kafkatui.model.topology import TopicPartition
from kafkatui.model.whatif import Effect, WhatIf
from kafkatui.present.changes.preview import Preview, Tally
from kafkatui.present.changes.verdicts import of_kind
from kafkatui.present.table import NOTHING, UNKNOWN, Cell, Table, Tone, text_table

MOST_ROWS = 12
"""A longer table is folded. Of more topics, only those with a loss keep their own row."""
_ADJUSTMENTS = {
    None: "",
    Adjustment.DELETED: "the target was deleted, so earliest",
    Adjustment.BEYOND_END: "the target is not written yet, so latest",
    Adjustment.NO_RECORD_AFTER: "no record after that time, so latest",
    Adjustment.NO_COMMIT: "no commit to keep, so latest",
    Adjustment.NO_SOURCE_COMMIT: "left alone: nothing to copy",
    Adjustment.IN_RANGE: "left alone: not out of range",
    Adjustment.WOULD_SKIP: "left alone: not a rewind",
}
Row = list[Cell | str]


def folded_table(steps: Sequence[Step]) -> Table[Any] | None:
    """None for a kind of change whose rows do not fold."""
    if resets := of_kind(steps, ResetStep):
        return _moves(resets)
    if trims := of_kind(steps, TrimStep):
        return _effects([step.what_if for step in trims])
    if configs := [step for step in of_kind(steps, ConfigStep) if step.changes_limits]:
        return _effects([step.what_if for step in configs if not step.may_destroy_any])
    if topics := of_kind(steps, DeleteTopicStep):
        return text_table(["Topic", ">Offsets", "Still unread by"], [*map(_topic_row, topics)])
    if isinstance(steps[0], DeleteGroupStep | DeleteOffsetsStep):
        rows = [[s.subject, f"{len(s.changes()):,}", units.names(s.topic_ids, 2)] for s in steps]
        return text_table(["Group", ">Partitions", "Topics"], rows)
    return None


def _some(names: Iterable[str], noun: str) -> str:
    distinct = set(names)
    return min(distinct) if len(distinct) == 1 else units.count(len(distinct), noun)


def _where(tps: Sequence[TopicPartition]) -> Row:
    if len(tps) == 1:
        return [str(tps[0]), "1"]
    return [_some((tp.topic for tp in tps), "topic"), units.number(len(tps))]


def _moves(steps: Sequence[ResetStep]) -> Table[Any]:
    """Those that skip come first. Those without an effect fold over topics and groups too."""
    alike: dict[Hashable, list[tuple[str, Move]]] = {}
    names_topics = sum(len(step.ids) for step in steps) <= MOST_ROWS
    for step in steps:
        for move in step.moves:
            topic = move.tp.topic if names_topics or move.skipped else None
            subject = (step.subject, topic) if move.skipped or move.replayed else None
            key = subject, bool(move.skipped), move.adjustment, move.old is None
            alike.setdefault(key, []).append((step.subject, move))
    rows = []
    for own in sorted(
        alike.values(), key=lambda own: (not own[0][1].skipped, not own[0][1].replayed)
    ):
        moves = [move for _, move in own]
        effect = Cell("none", Tone.DIM)
        if skipped := sum(move.skipped for move in moves):
            verb = "may skip ≤" if any(move.skip_is_bound for move in moves) else "skips "
            effect = Cell(f"! {verb}{skipped:,}", Tone.BAD)
        elif again := sum(move.replayed for move in moves):
            effect = Cell(f"reads {again:,} again", Tone.WARN)
        elif moves[0].old is None and moves[0].writes:
            effect = Cell("gets a commit")
        note = Cell(
            _ADJUSTMENTS[moves[0].adjustment], Tone.DIM if moves[0].left_alone else Tone.WARN
        )
        groups = [_some((name for name, _ in own), "group")] if len(steps) > 1 else []
        rows.append([*groups, *_where([move.tp for move in moves]), effect, note])
    titles = ["Group", "Topic", ">Partitions", "Effect", "Note"]
    return text_table(titles if len(steps) > 1 else titles[1:], rows)


def _effects(what_ifs: Sequence[WhatIf]) -> Table[Any]:
    """Those with a loss come first. Those from which nothing goes fold over topics too."""
    alike: dict[tuple[bool, bool, bool, str], list[Effect]] = {}
    for effect in (effect for what_if in what_ifs for effect in what_if.effects):
        is_known, stays = effect.earliest_after is not None, not effect.at_stake
        is_named = effect.losses or not is_known or (not stays and len(what_ifs) <= MOST_ROWS)
        topic = effect.view.tp.topic if is_named else ""
        alike.setdefault((not effect.losses, is_known, stays, topic), []).append(effect)
    rows = [_effect_row(own) for _, own in sorted(alike.items())]
    return text_table(["Topic", ">Partitions", ">Deletes", ">Frees", "Loses unread records"], rows)


def _effect_row(effects: Sequence[Effect]) -> Row:
    where = _where([each.view.tp for each in effects])
    if effects[0].earliest_after is None:
        return [*where, UNKNOWN, UNKNOWN, Cell("unknown", Tone.WARN)]
    offsets = sum(deleted.length for each in effects if (deleted := each.at_stake))
    if not offsets:
        return [*where, Cell("nothing", Tone.DIM), NOTHING, NOTHING]
    sign = "" if all(each.certainty is Certainty.EXACT for each in effects) else "≤"
    sizes, losses = [each.bytes_freed for each in effects], dict[str, int]()
    for each in effects:
        for name, count in each.losses.items():
            losses[name] = losses.get(name, 0) + count
    about = "~" if any(each.sizes_estimated for each in effects) else ""
    freed = UNKNOWN if None in sizes else about + units.size(sum(filter(None, sizes)))
    losers = units.names((f"{name} {count:,}" for name, count in sorted(losses.items())), 2)
    return [*where, f"{sign}{offsets:,}", freed, Cell(losers, Tone.BAD) if losses else NOTHING]


def _topic_row(step: DeleteTopicStep) -> Row:
    unread = units.names((f"{name} {count:,}" for name, count in step.topic.unread().items()), 2)
    least = "≥" if step.topic.unreadable else ""
    return [step.subject, f"{least}{step.stored:,}", unread or NOTHING]


def folded_notes(steps: Sequence[Step], previews: Sequence[Preview]) -> list[Cell]:
    """Each once, the gravest first. One that does not hold for all steps names its own."""
    subjects: dict[Cell, list[str]] = {}
    for step, preview in zip(steps, previews, strict=True):
        for note in preview.notes:
            if not isinstance(note, Tally):
                subjects.setdefault(note, []).append(step.subject)
    noun, notes = "group" if steps[0].kind.of_groups else "topic", []
    for note, own in subjects.items():
        whose = units.names(own) if len(own) <= 2 else units.count(len(own), noun)
        notes.append(note if len(own) == len(steps) else Cell(f"{whose}: {note.text}", note.tone))
    order = [Tone.BAD, Tone.STRONG, Tone.WARN]
    return sorted(notes, key=lambda note: order.index(note.tone) if note.tone in order else 3)
