"""What a change means for a share or a streams group, beyond what it means for any group."""

from collections.abc import Iterator

from kafkatui.changes.plans.groups import ResetStep, Restore, Standing
from kafkatui.model import units
from kafkatui.model.groups import SHARE, STREAMS, Group
from kafkatui.present.table import Cell, Tone


def offset_noun(group_type: str) -> str:
    return "start offset" if group_type == SHARE else "commit"


def reset_policy(group_type: str) -> str:
    """The setting that places a reader which has no offset."""
    return "share.auto.offset.reset" if group_type == SHARE else "auto.offset.reset"


def reset_notes(step: ResetStep) -> Iterator[Cell]:
    target = step.request.target
    restores_streams = isinstance(target, Restore) and target.group_type == STREAMS
    if step.group_type == SHARE and not step.idle:
        yield from _share_reset_notes(step)
    elif step.group_type == STREAMS and not step.idle:
        yield from _streams_reset_notes(step)
    elif restores_streams and not step.standing.group.exists:
        words = (
            "Only its application can make a streams group, and give it a topology. Until that "
            "starts and takes these commits over, it is listed as a classic group. State stores "
            "are not restored."
        )
        yield Cell(words, Tone.WARN)


def _share_reset_notes(step: ResetStep) -> Iterator[Cell]:
    words = (
        "A share group forgets its delivery counts, and which later records it has finished. "
        "Undo cannot bring those back."
    )
    if isinstance(step.request.target, Restore):
        words = (
            "Delivery counts do not come back, and records that were finished after the restored "
            "offset are delivered again."
        )
    yield Cell(words, Tone.WARN)
    shares = [(move.tp, move.share) for move in step.moves if move.share and move.writes]
    if untold := [str(tp) for tp, share in shares if share.lag is None]:
        words = (
            f"The broker does not tell the lag on {units.names(untold)}. "
            "So Old is the start offset, and the group may have finished more."
        )
        yield Cell(words, Tone.WARN)
    if earlier := [
        f"{each.resume:,} on {tp}" for tp, each in shares if each.resume < each.position
    ]:
        words = f"Unfinished records may lie as far back as {units.names(earlier)}."
        yield Cell(f"{words} Undo goes back to there.", Tone.WARN)


def _streams_reset_notes(step: ResetStep) -> Iterator[Cell]:
    group = step.standing.group
    words = "State stores are not reset, so records that are read again are counted again."
    yield Cell(words, Tone.WARN)
    yield from map(Cell, _internal_topics(group, "keep their records"))
    written = {move.tp.topic for move in step.moves if move.writes}
    if moved := sorted(written.intersection(group.repartition_topics)):
        words = f"This moves the group on {units.names(moved)}, which it writes itself."
        if not isinstance(step.request.target, Restore):
            words += " To leave that alone, name the input topics."
        yield Cell(words, Tone.WARN)


def way_back(standing: Standing) -> str:
    """What undo brings back of deleted offsets."""
    if not standing.group.is_share:
        return "The commits are journalled, and undo puts them back."
    words = (
        "The start offsets are journalled, and undo puts them back, but not the delivery counts. "
        "Records that were finished after a start offset are then delivered again."
    )
    if any(each.lag is None for each in standing.shares.values()):
        words += " That undo needs Kafka 4.2."
    return words


def deletion_notes(standing: Standing) -> Iterator[Cell]:
    group, words = standing.group, way_back(standing)
    if group.type == STREAMS:
        yield from map(Cell, _internal_topics(group, "are not deleted"))
        words += " Its topology comes back only when the application starts."
    yield Cell(words, Tone.DIM)


def _internal_topics(group: Group, fate: str) -> Iterator[str]:
    for kind, topics in (
        ("repartition", group.repartition_topics),
        ("changelog", group.changelog_topics),
    ):
        if topics:
            yield f"Its {kind} topics {fate}: {units.names(topics)}."
