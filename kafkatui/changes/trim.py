"""Gathers what a trim needs, and writes it."""

from kafkatui.changes.entry import with_problem
from kafkatui.changes.outcome import Written, state_of_changes
from kafkatui.changes.plans.trim import SlowestGroup, TrimRequest, TrimStep, trim_step
from kafkatui.cluster import offsets, points, writes
from kafkatui.model.points import Answers
from kafkatui.model.problem import Code, Problem
from kafkatui.model.topology import Range, TopicPartition
from kafkatui.session.session import Session
from kafkatui.session.topics import look_at_topic


def plan_trim(
    session: Session, request: TrimRequest, previewed: TrimStep | None = None
) -> TrimStep:
    to = request.to
    snapshot, topic = look_at_topic(
        session, request.selection, members=isinstance(to, SlowestGroup)
    )
    if previewed:
        return trim_step(request, snapshot, {}, previewed.targets)
    answers: Answers = {}
    if not isinstance(to, SlowestGroup):
        answers = points.ask(session.brokers, to, [view.partition for view in topic.partitions])
    return trim_step(request, snapshot, answers)


def write_trim(session: Session, step: TrimStep, fresh: TrimStep) -> Written:
    partitions = {view.tp: view.partition for view in fresh.what_if.topic.partitions}
    wanted = {partitions[each.partition.tp]: each.end for each in step.at_stake}
    refused = writes.delete_records(session.brokers, wanted)
    found = offsets.ranges(session.brokers, list(wanted))
    earliest = {tp: at.earliest for tp, at in found.items() if isinstance(at, Range)}
    changes = []
    for change in step.changes():
        tp, problem = TopicPartition(change.topic, change.partition), None
        if tp not in earliest or earliest[tp] < change.new:
            unread = Problem(Code.UNCONFIRMED, f"{tp}: accepted, but not read back.")
            problem = refused.get(tp, unread)
        changes.append(with_problem(change, problem))
    return Written(step, state_of_changes(changes), changes, earliest=earliest)
