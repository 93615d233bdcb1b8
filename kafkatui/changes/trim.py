"""Gathers what a trim needs, and writes it."""

import contextlib

from kafkatui.changes.entry import with_problem
from kafkatui.changes.outcome import Written, state_of_changes
from kafkatui.changes.plans.trim import ReadSegments, SlowestGroup, TrimRequest, TrimStep, trim_step
from kafkatui.changes.reading_back import READ_BACK_S, comes_true, late_write_s
from kafkatui.cluster import metadata, offsets, points, writes
from kafkatui.model.points import Answers
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.scope import Reach
from kafkatui.model.topology import Range, TopicPartition
from kafkatui.session.session import Session
from kafkatui.session.topics import look_at_topic, probe_further


def plan_trim(
    session: Session, request: TrimRequest, previewed: TrimStep | None = None
) -> TrimStep:
    to = request.to
    look = look_at_topic(session, request.selection, members=True, skims=True)
    if previewed:
        return trim_step(request, look.snapshot, {}, previewed.targets)
    answers: Answers = {}
    if not isinstance(to, SlowestGroup | ReadSegments):
        partitions = [view.partition for view in look.topic.partitions]
        answers = points.ask(session.brokers, to, partitions)
    step = trim_step(request, look.snapshot, answers)
    reaches = {each.partition.tp: Reach(each.end - 1) for each in step.at_stake}
    return trim_step(request, probe_further(session, look, reaches).snapshot, {}, step.targets)


def write_trim(session: Session, step: TrimStep, fresh: TrimStep) -> Written:
    brokers = session.brokers
    partitions = {view.tp: view.partition for view in fresh.what_if.topic.partitions}
    wanted = {each.partition.tp: each.end for each in step.at_stake}
    by_leader = {partitions[tp]: end for tp, end in wanted.items()}
    refused = writes.delete_records(brokers, by_leader, step.topic_ids)
    in_doubt = {tp for tp, problem in refused.items() if problem.code is Code.UNCONFIRMED}
    earliest: dict[TopicPartition, int] = {}

    def is_trimmed(tp: TopicPartition) -> bool:
        return tp in earliest and earliest[tp] >= wanted[tp]

    def all_show() -> bool:
        topic = metadata.same_topics(brokers, step.topic_ids)[step.subject]
        found = offsets.ranges(brokers, [each for each in topic.partitions if each.tp in wanted])
        earliest.update({tp: at.earliest for tp, at in found.items() if isinstance(at, Range)})
        return all(is_trimmed(tp) for tp in wanted if tp in in_doubt or tp not in refused)

    with contextlib.suppress(Failure):  # Then those partitions are not read back.
        if in_doubt or len(refused) < len(wanted):
            comes_true(all_show, late_write_s(session.settings) if in_doubt else READ_BACK_S)
    changes = []
    for change in step.changes():
        tp, problem = TopicPartition(change.topic, change.partition), None
        if not is_trimmed(tp):
            unread = Problem(Code.UNCONFIRMED, f"{tp}: accepted, but not read back.")
            problem = refused.get(tp, unread)
        changes.append(with_problem(change, problem))
    return Written(step, state_of_changes(changes), changes, earliest=earliest)
