"""Changes of whatever names, globs or marked rows stand for."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from kafkatui.changes import commits
from kafkatui.changes.config import plan_config
from kafkatui.changes.groups import plan_delete_group, plan_reset
from kafkatui.changes.plans.config import ConfigRequest, ConfigStep, check_interval_ms
from kafkatui.changes.plans.groups import ResetRequest
from kafkatui.changes.plans.plan import Plan
from kafkatui.changes.plans.trim import TrimRequest
from kafkatui.changes.steps import plan_each
from kafkatui.changes.topics import plan_delete_topic
from kafkatui.changes.trim import plan_trim
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.topology import Selection
from kafkatui.session.names import topics_named
from kafkatui.session.session import Session


def _names(session: Session, patterns: Sequence[str]) -> list[str]:
    return [each.topic for each in topics_named(session, [Selection(p) for p in patterns])]


def plan_settings(
    session: Session, patterns: Sequence[str], request_for: Callable[[str], ConfigRequest]
) -> Plan:
    names = _names(session, patterns)
    plan = plan_each(session, names, lambda name: plan_config(session, request_for(name)))
    _refuse_uneven_waits([step for step in plan.steps if isinstance(step, ConfigStep)])
    return plan


def _refuse_uneven_waits(steps: Sequence[ConfigStep]) -> None:
    """All are restored together, so a topic that is checked sooner would be checked many times."""
    waiting = [s for s in steps if s.request.temporary and s.request.temporary.until_deleted]
    by_interval = {check_interval_ms(step.topic): step.subject for step in waiting}
    if len(by_interval) > 1:
        quick, slow = by_interval[min(by_interval)], by_interval[max(by_interval)]
        raise Failure(
            Code.REFUSED,
            f"Kafka checks '{quick}' more often than '{slow}', so it would lose more than a "
            "preview shows while the other is waited for. Change them separately.",
        )


def plan_trims(session: Session, patterns: Sequence[Selection], like: TrimRequest) -> Plan:
    chosen: dict[str, Selection] = {}
    for each in topics_named(session, patterns):
        if chosen.setdefault(each.topic, each) != each:
            raise Failure(Code.USAGE, f"Name '{each.topic}' once, like {each.topic}:0,2.")
    plan = plan_each(
        session, [*chosen], lambda name: plan_trim(session, replace(like, selection=chosen[name]))
    )
    # A topic that was named in full was expected to be trimmed.
    named = plan.passed_over.keys() & {each.topic for each in patterns}
    refused = {n: Problem(plan.passed_over[n].code, plan.passed_over[n].message) for n in named}
    return replace(plan, passed_over={**plan.passed_over, **refused})


def plan_topic_deletions(session: Session, patterns: Sequence[str]) -> Plan:
    names = _names(session, patterns)
    return plan_each(session, names, lambda name: plan_delete_topic(session, name))


def plan_group_resets(session: Session, requests: Sequence[ResetRequest], settle_ms: int) -> Plan:
    own = {request.group: request for request in requests}
    before = commits.settle(session, own, settle_ms)
    return plan_each(session, [*own], lambda name: plan_reset(session, own[name], before[name]))


def plan_group_deletions(session: Session, names: Sequence[str], settle_ms: int) -> Plan:
    before = commits.settle(session, names, settle_ms)
    return plan_each(session, names, lambda name: plan_delete_group(session, name, before[name]))


def topics_read_by(session: Session, group: str) -> list[str]:
    standing = commits.standing(session, group)
    if not standing.commits:
        message = f"'{group}' has no commits. `kafkatui groups` lists those that have."
        raise Failure(Code.UNKNOWN_GROUP, message)
    return sorted({tp.topic for tp in standing.commits})
