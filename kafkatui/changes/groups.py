"""Gathers what a change of a group needs, and writes it."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from kafkatui.changes import commits
from kafkatui.changes.entry import Change
from kafkatui.changes.outcome import Written, state_of_changes
from kafkatui.changes.plans.groups import (
    SHOWN_RECORDS,
    DeleteGroupStep,
    DeleteOffsetsStep,
    ResetRequest,
    ResetStep,
    Restore,
    Standing,
    reset_step,
)
from kafkatui.changes.plans.plan import Step
from kafkatui.changes.reading_back import write_and_read_back
from kafkatui.cluster import groups, metadata, offsets, points, shares, writes
from kafkatui.cluster.link import read_timeout_s
from kafkatui.model.decoded import DecodedRecord
from kafkatui.model.globs import is_glob
from kafkatui.model.groups import SHARE
from kafkatui.model.points import Answers, AtCommit, AtOffsets
from kafkatui.model.problem import Code, Failure, inapplicable, require
from kafkatui.model.reset import Move
from kafkatui.model.topology import (
    OffsetRange,
    Partition,
    Range,
    Selection,
    TopicPartition,
    selections_of,
)
from kafkatui.records import export
from kafkatui.records.child import Child
from kafkatui.records.export import Export, ExportPart
from kafkatui.session.export import local_log_dirs
from kafkatui.session.names import topics_named
from kafkatui.session.session import Session

SAMPLED_PARTITIONS = 3


def plan_resets(
    session: Session, requests: Sequence[ResetRequest], settle_ms: int = 0
) -> list[ResetStep]:
    """All the groups share one wait of `settle_ms` for a reader that has not joined them."""
    before = commits.settle(session, [request.group for request in requests], settle_ms)
    return [plan_reset(session, request, before[request.group]) for request in requests]


def plan_reset(
    session: Session,
    request: ResetRequest,
    before: Standing | None = None,
    previewed: ResetStep | None = None,
) -> ResetStep:
    """The records that were `previewed` are not fetched again, unless the reset has shifted."""
    brokers = session.brokers
    standing = commits.standing(session, request.group, before)
    selections = _selections(session, request, standing)
    known = metadata.topology(brokers, {each.topic for each in selections}).topics
    topic_ids, partitions = {}, []
    for selection in selections:
        topic = known.get(selection.topic) or metadata.topic(brokers, selection.topic)
        topic_ids[topic.name] = topic.id
        partitions += metadata.select(topic, selection)
    answers = _answers(session, request, standing, partitions)
    found = offsets.ranges(brokers, partitions)
    ranges = {partition: require(found[partition.tp]) for partition in partitions}
    step = reset_step(request, standing, topic_ids, ranges, answers)
    if step.group_type == SHARE:
        step = replace(step, supported=shares.can_be_reset(brokers, request.group))
    if export_of_skipped := _export_of_skipped(session, step):
        export_of_skipped.refuse_bad_target()
    if previewed and _starts(previewed) == _starts(step):
        skipped, coming = previewed.skipped_records, previewed.next_records
    else:
        # One more than is shown, to tell whether there are more.
        skipped = _first_records(session, step.at_stake, step.most_skipped_shown + 1)
        coming = _first_records(session, step.to_read, SHOWN_RECORDS)
    step = replace(step, skipped_records=skipped, next_records=coming)
    if request.of_all_commits:
        stored = (each for topic in known.values() for each in topic.partitions)
        others = offsets.ranges(brokers, [each for each in stored if each not in ranges])
        waiting = [tp for tp, at in others.items() if not isinstance(at, Range) or at.span]
        step = replace(step, without_commit=sorted(waiting))
    return step


def _starts(step: ResetStep) -> object:
    skipped = [(each.partition.tp, each.start) for each in step.at_stake]
    return step.ids, skipped, [(each.partition.tp, each.start) for each in step.to_read]


def _selections(session: Session, request: ResetRequest, standing: Standing) -> Sequence[Selection]:
    target = request.target
    if isinstance(target, Restore):
        return selections_of(target.commits)
    if isinstance(target.point, AtOffsets):
        return selections_of(target.point.offsets)
    read: Collection[TopicPartition] = standing.commits
    if target.copies and isinstance(target.point, AtCommit):
        read = _commits_to_copy(session, target.point.group, request.group)
    selections = _matched(session, request.group, request.selections, read) or selections_of(read)
    if not selections and standing.group.of_known_type:
        raise inapplicable(f"'{request.group}' has no commits yet. Name a topic.")
    return selections


def _commits_to_copy(session: Session, source: str, group: str) -> Collection[TopicPartition]:
    if source == group:
        raise inapplicable(f"'{group}' is the group to copy from. Name another.")
    if not (found := commits.standing(session, source).commits):
        raise Failure(Code.UNKNOWN_GROUP, f"'{source}' has no commits to copy.")
    return found


def _matched(
    session: Session, group: str, patterns: Sequence[Selection], read: Collection[TopicPartition]
) -> list[Selection]:
    """A glob matches only topics with a commit, if there is any: it must not add topics."""
    topics, found = {tp.topic for tp in read}, []
    for pattern in patterns:
        own = topics_named(session, [pattern], most=None)
        if is_glob(pattern.topic) and topics:
            own = [each for each in own if each.topic in topics]
        found += own
    if patterns and not found:
        message = f"'{group}' has no commit on a topic that matches {patterns[0].topic}."
        raise inapplicable(message)
    return found


def _answers(
    session: Session, request: ResetRequest, standing: Standing, partitions: Sequence[Partition]
) -> Answers:
    if isinstance(request.target, Restore):
        return {}
    if request.target.point == AtCommit(request.group):
        if request.target.shift is not None:
            return {tp: standing.reached(tp) for tp in standing.commits}
        return {tp: standing.way_back(tp).offset for tp in standing.commits}
    return points.ask(session.brokers, request.target.point, partitions)


def _first_records(
    session: Session, ranges: Sequence[OffsetRange], count: int
) -> list[DecodedRecord]:
    """Empty if they cannot be read: a reset does not depend on them."""
    if not ranges:
        return []
    selection = ranges[0].partition.tp.selection
    own = [each for each in ranges if each.partition.tp.topic == selection.topic]
    limits = {each.partition: Range(each.start, each.end) for each in own[:SAMPLED_PARTITIONS]}
    starts = {partition: at.earliest for partition, at in limits.items()}
    patience_s = read_timeout_s(session.settings)
    try:
        with session.browser(selection, committed=False, patience_s=patience_s) as browser:
            records = browser.forward(limits, starts, count).records
    except Failure:
        return []
    return list(map(session.decoder(selection.topic).decode, records))


def _export_of_skipped(session: Session, step: ResetStep) -> Export | None:
    if step.request.save_skipped is None or not step.at_stake:
        return None
    topic, parts = step.at_stake[0].partition.tp.topic, [ExportPart(each) for each in step.at_stake]
    path = Path(os.path.expanduser(step.request.save_skipped))
    found = metadata.topic(session.brokers, topic)
    shape = step.ids[topic], len(found.partitions)
    return Export(topic, *shape, parts, path, committed=False, log_dirs=local_log_dirs(session))


def write_reset(session: Session, step: ResetStep, linger_s: float) -> Written:
    saved_records = None
    if export_of_skipped := _export_of_skipped(session, step):
        *_, done = Child(export.run, session.settings, export_of_skipped)
        if done.missed:
            raise Failure(Code.CHANGED, "Not all that would be skipped could be saved.")
        saved_records = done.records
    moves = [move for move in step.moves if move.writes]
    group = commits.GroupWriter(session.brokers, step.subject, step.group_type, step.ids)
    changes = commits.write_moves(group, moves, group.reset, linger_s)
    _note_written(session, step, moves, changes)
    return Written(step, state_of_changes(changes), changes, saved_records=saved_records)


def _note_written(
    session: Session, step: Step, moves: Sequence[Move], changes: Sequence[Change]
) -> None:
    written = [move for move, change in zip(moves, changes, strict=True) if change.error is None]
    session.memory.note_change(step.subject, step.topic_ids, written)


def plan_delete_group(
    session: Session, name: str, before: Standing | None = None
) -> DeleteGroupStep:
    standing = commits.standing(session, name, before)
    if not standing.group.exists:
        raise Failure(Code.UNKNOWN_GROUP, f"There is no group '{name}'.")
    topics = metadata.topology(session.brokers, {tp.topic for tp in standing.commits}).topics
    return DeleteGroupStep(standing, {topic.name: topic.id for topic in topics.values()})


def write_delete_group(session: Session, step: DeleteGroupStep) -> Written:
    brokers, name = session.brokers, step.subject
    write_and_read_back(
        session.settings,
        lambda: writes.delete_group(brokers, name, step.topic_ids),
        lambda: not groups.look_up(brokers, name)[0].exists,
        "The deletion",
    )
    deleted = [Move(tp, None, None, Range(0, 0)) for tp in step.standing.commits]
    session.memory.note_change(name, step.topic_ids, deleted)
    return Written.whole(step)


def plan_delete_offsets(
    session: Session, name: str, selections: Sequence[Selection], before: Standing | None = None
) -> DeleteOffsetsStep:
    standing = commits.standing(session, name, before)
    if not standing.group.exists:
        raise Failure(Code.UNKNOWN_GROUP, f"There is no group '{name}'.")
    topic_ids: dict[str, str] = {}
    partitions: set[Partition] = set()
    selections = _matched(session, name, selections, standing.commits)
    for selection in selections:
        topic = metadata.topic(session.brokers, selection.topic)
        own = [each for each in metadata.select(topic, selection) if each.tp in standing.commits]
        if not own:
            raise Failure(Code.REFUSED, f"'{name}' has no commit on {selection}.")
        topic_ids[topic.name] = topic.id
        partitions.update(own)
    left = {tp for tp in standing.shares if tp.topic in topic_ids} - {p.tp for p in partitions}
    if left:
        message = f"Kafka deletes a share group's offsets for a whole topic: name {min(left).topic}"
        raise Failure(Code.REFUSED, f"{message} without partitions.")
    ranges = offsets.ranges(session.brokers, list(partitions))
    moves = [
        Move(tp, standing.commits[tp], None, require(ranges[tp]), share=standing.shares.get(tp))
        for tp in sorted(ranges)
    ]
    return DeleteOffsetsStep(selections, standing, topic_ids, moves)


def write_delete_offsets(session: Session, step: DeleteOffsetsStep) -> Written:
    group = commits.GroupWriter(session.brokers, step.subject, step.standing.group.type, step.ids)
    changes = commits.write_moves(group, step.moves, group.delete, linger_s=0)
    _note_written(session, step, step.moves, changes)
    return Written(step, state_of_changes(changes), changes)
