"""The preview of a change of settings."""

from collections.abc import Iterator

from kafkatui.changes.plans.config import (
    ConfigStep,
    RestoresSettings,
    SavesGroup,
    ShortestSafe,
    TopicGoneStep,
)
from kafkatui.model import units
from kafkatui.model.forecast import Certainty
from kafkatui.present import catalogue
from kafkatui.present.changes import whatif
from kafkatui.present.changes.preview import Preview, tool_command
from kafkatui.present.changes.side_effects import side_effect_note
from kafkatui.present.groups import among
from kafkatui.present.table import Cell, Json, Tone
from kafkatui.present.traps import trap_sentence
from kafkatui.settings.settings import Settings


def config_preview(step: ConfigStep, settings: Settings) -> Preview:
    verb = "Restore" if isinstance(step.request.purpose, RestoresSettings) else "Change"
    return Preview(
        title=f"{verb} the settings of {step.subject}",
        notes=list(_notes(step)),
        table=whatif.effect_table(step.what_if) if _has_what_if(step) else None,
        rows=_rows(step),
        commands=[_command(step, settings)],
        picture=whatif.picture_of(step.what_if),
    )


def _has_what_if(step: ConfigStep) -> bool:
    """That retention deletes nothing is no news to give, if a side effect removes records."""
    has_limits = step.changes_limits or step.changes_local_limits
    return has_limits and (bool(step.what_if.at_stake) or not step.may_destroy_any)


def _rows(step: ConfigStep) -> list[Json]:
    rows = whatif.effect_rows(step.what_if)
    if not step.may_destroy_any:
        return rows
    return [
        {**row, "certainty": Certainty.UNKNOWN, "lost": effect.view.unread()}
        for row, effect in zip(rows, step.what_if.effects, strict=True)
    ]


def topic_gone_preview(step: TopicGoneStep) -> Preview:
    words = f"'{step.topic}' was deleted, so nothing is left to restore. This closes the entry."
    return Preview(title=f"Close the temporary change of {step.topic}", notes=[Cell(words)])


def config_summary(step: ConfigStep) -> str:
    return f"{step.subject}: {', '.join(_arrow(step, key) for key in step.request.values)}"


def _arrow(step: ConfigStep, key: str) -> str:
    old = catalogue.human(key, step.values_before.get(key))
    new = catalogue.human(key, step.values_after.get(key))
    return f"{key} {old} → {new}"


def _notes(step: ConfigStep) -> Iterator[Cell]:
    restores = isinstance(step.request.purpose, RestoresSettings)
    for key, value in step.request.values.items():
        was = catalogue.origin(step.config[key])
        becomes = "no override" if value is None else f"override {value}"
        yield Cell(f"{_arrow(step, key)}   (now: {was}; then: {becomes})", Tone.STRONG)
    yield from _purpose(step)
    if step.already_set:
        yield Cell("The topic already has these settings.", Tone.DIM)
    if _has_what_if(step):
        yield from whatif.retention_notes(step.what_if, step.retention_before, step.retention_after)
    if step.later and step.later_losers:
        words = (
            f"Within {units.duration(step.later.after_ms)}, later checks can overtake "
            f"{units.names(step.later_losers)}, unless reading goes on."
        )
        yield Cell(words, Tone.WARN)
    yield from map(side_effect_note, step.side_effects)
    if step.may_destroy_any and (unread := step.topic.unread()):
        counts = units.names(f"{name} ({count:,})" for name, count in unread.items())
        yield Cell(f"These groups have unread offsets, and may lose some: {counts}.", Tone.BAD)
    if step.topic.topic.internal and step.irreversible:
        yield Cell("This is one of Kafka's own topics: the cluster's state is in it.", Tone.BAD)
    if step.pending_id and not step.request.temporary and not restores:
        words = f"The temporary change {step.pending_id} of the same setting is not over yet."
        yield Cell(f"{words} Its guardian may put the old value back.", Tone.WARN)
    for trap in step.new_traps:
        yield Cell(trap_sentence(trap), Tone.WARN)
    if temporary := step.request.temporary:
        when = f"after {units.duration(temporary.limit_ms(step.topic))}"
        if temporary.until_deleted:
            when = f"once the deletion is seen, or {when}"
        yield Cell(
            f"Temporary: it is put back {when}, or sooner if kafkatui ends. Until then, each "
            "check deletes the segments that are past the limit by then."
        )


def _purpose(step: ConfigStep) -> Iterator[Cell]:
    match step.request.purpose:
        case ShortestSafe(limit_ms, margin_ms):
            effect = "keeps what is written meanwhile"
            if step.topic.groups:
                effect = f"costs {among(len(step.topic.groups), step.what_if.snapshot)} nothing"
            else:
                words = "No visible group reads this topic, so kafkatui cannot know who needs it."
                yield Cell(words, Tone.WARN)
            words = (
                f"{units.duration(limit_ms)} is the shortest retention that {effect} over the "
                f"next {units.age(margin_ms)}. Unread records get older, so make it temporary."
            )
            if step.retention_after.bytes is not None:
                words += " retention.bytes goes on deleting as before."
            yield Cell(words)
        case SavesGroup(group):
            yield Cell(
                f"This keeps what '{group}' has not yet read, and gives it time to catch up. "
                "It cannot bring back what is already deleted."
            )
        case RestoresSettings(deleted_topics=deleted):
            words = "Only the settings come back: whatever was deleted meanwhile does not."
            yield Cell(words, Tone.DIM)
            if deleted:
                yield Cell(f"Deleted since, and left out: {units.names(deleted)}.", Tone.WARN)
            if step.overwrites_later_change:
                words = "These settings were changed again since; this overwrites that."
                yield Cell(words, Tone.WARN)


def _command(step: ConfigStep, settings: Settings) -> str:
    added, removed = [], []
    for key, value in step.request.values.items():
        if value is None:
            removed.append(key)
        else:
            added.append(f"{key}=[{value}]" if "," in value else f"{key}={value}")
    words = ["--alter", "--entity-type", "topics", "--entity-name", step.subject]
    if added:
        words += ["--add-config", ",".join(added)]
    if removed:
        words += ["--delete-config", ",".join(removed)]
    return tool_command(settings, "kafka-configs.sh", *words)
