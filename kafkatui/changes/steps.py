"""For each kind of step, how it is planned again and how it is written."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from kafkatui.changes import commits, config, groups, produce, topics, trim
from kafkatui.changes.outcome import Written
from kafkatui.changes.pending import unsettled
from kafkatui.changes.plans.config import ConfigStep, TopicGoneStep
from kafkatui.changes.plans.groups import DeleteGroupStep, DeleteOffsetsStep, ResetStep
from kafkatui.changes.plans.plan import Plan, Step
from kafkatui.changes.plans.produce import ProduceStep
from kafkatui.changes.plans.topics import CreateStep, DeleteTopicStep
from kafkatui.changes.plans.trim import TrimStep
from kafkatui.model.problem import Code, Failure
from kafkatui.session.session import Session

_OF_THE_WHOLE = (Code.USAGE, Code.BAD_INPUT, Code.UNKNOWN_TOPIC, Code.UNKNOWN_GROUP)
"""Mistakes in what was asked, which the user will want to correct before anything is changed."""


def plan_of(session: Session, steps: Iterable[Step]) -> Plan:
    """One change out of steps of one kind."""
    own = tuple(steps)
    return Plan(own, session.now(), session.settings.read_only, unsettled=unsettled(session, own))


def plan_each(session: Session, subjects: Sequence[str], planner: Callable[[str], Step]) -> Plan:
    """A subject that cannot be planned is passed over, and named, unless that is all of them."""
    steps, passed_over = [], {}
    for name in subjects:
        try:
            steps.append(planner(name))
        except Failure as failure:
            if failure.problem.code in _OF_THE_WHOLE:
                raise
            passed_over[name] = failure.problem
    if not steps:
        raise Failure.of(passed_over[subjects[0]])
    return replace(plan_of(session, steps), passed_over=passed_over)


def settled(session: Session, plan: Plan, settle_ms: int) -> Plan:
    """Waits until its groups have been watched for so long since the preview.

    If a commit moves meanwhile, that group's step comes back blocked.
    """
    kinds = ResetStep, DeleteGroupStep, DeleteOffsetsStep
    standings = {step.subject: step.standing for step in plan.ready if isinstance(step, kinds)}
    doubtful = {name: each for name, each in standings.items() if each.may_hide_reader}
    deadline = time.monotonic() + (plan.as_of_ms + settle_ms - session.now()) / 1000
    if plan.read_only or not commits.watch(session, doubtful, deadline):
        return plan
    pairs = zip(plan.steps, refreshed(session, plan).steps, strict=True)
    return replace(plan, steps=tuple(fresh if fresh.blocker else step for step, fresh in pairs))


def refreshed(session: Session, plan: Plan) -> Plan:
    steps = tuple(plan_again(session, step) for step in plan.steps)
    return replace(plan, steps=steps, as_of_ms=session.now())


def plan_again(session: Session, step: Step) -> Step:
    match step:
        case ResetStep():
            return groups.plan_reset(session, step.request, step.standing, step)
        case DeleteGroupStep():
            return groups.plan_delete_group(session, step.subject, step.standing)
        case DeleteOffsetsStep():
            return groups.plan_delete_offsets(session, step.subject, step.selections, step.standing)
        case TopicGoneStep():
            return config.plan_topic_gone(session, step.topic, step.topic_id)
        case ConfigStep():
            return config.plan_config(session, step.request)
        case TrimStep():
            return trim.plan_trim(session, step.request, step)
        case ProduceStep():
            return produce.plan_produce(session, step.request, step)
        case CreateStep():
            return topics.check_create(session, step)
        case DeleteTopicStep():
            return topics.plan_delete_topic(session, step.subject)
    raise TypeError(step)


def write(session: Session, step: Step, fresh: Step, linger_s: float) -> Written:
    """Only `apply` calls this. A reset waits `linger_s` before it reads back."""
    match step, fresh:
        case ResetStep(), _:
            return groups.write_reset(session, step, linger_s)
        case DeleteGroupStep(), _:
            return groups.write_delete_group(session, step)
        case DeleteOffsetsStep(), _:
            return groups.write_delete_offsets(session, step)
        case TopicGoneStep(), _:
            return Written.whole(step)
        case ConfigStep(), _:
            return config.write_config(session, step)
        case TrimStep(), TrimStep():
            return trim.write_trim(session, step, fresh)
        case ProduceStep(), ProduceStep():
            return produce.write_produce(session, step, fresh)
        case CreateStep(), _:
            return topics.write_create(session, step)
        case DeleteTopicStep(), DeleteTopicStep():
            return topics.write_delete_topic(session, step, fresh)
    raise TypeError(step)
